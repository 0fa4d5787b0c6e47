"""Equations that follow from other equations of matrices, also under sums and at other indices."""
