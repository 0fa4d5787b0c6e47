"""Statements: a lemma of the user's own, searched for a counterexample and, where that is in reach, proved."""

MODELS = ("statement",)
