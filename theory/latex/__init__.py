"""Formulas and derivations as LaTeX."""
