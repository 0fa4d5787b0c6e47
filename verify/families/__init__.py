"""One package a model: its case schema, solvers and observations."""
