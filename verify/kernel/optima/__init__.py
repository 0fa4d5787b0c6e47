"""Optima and quantifiers over a set, inside a formula."""
