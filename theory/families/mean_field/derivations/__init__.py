"""Derivations for mean-field games, computed from the dynamics and the cost."""
