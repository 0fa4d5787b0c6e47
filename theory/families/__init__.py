"""One package a model: its symbols, derivations and claims."""
