"""Bounds that come from writing a formula as a combination of products: of norms, or of what is not negative."""
