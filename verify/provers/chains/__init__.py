"""Bounds from writing a formula as a combination of products, either of norms or of nonnegative factors."""
