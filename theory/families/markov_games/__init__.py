"""Markov games, mirror descent and networked learning: symbols, formulas, claims and derivations."""
