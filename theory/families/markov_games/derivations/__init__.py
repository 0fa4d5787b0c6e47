"""Derivations for Markov games: values, mirror descent and networked learning."""
