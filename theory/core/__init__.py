"""Formulas, claims, derivations and citations, as plain immutable data."""
