"""Reading case files and the matrix files beside them, and writing output whole."""
