"""Derivations from the players' costs."""
