"""Members of classes of functions, operators and sets, as a witness gives them."""
