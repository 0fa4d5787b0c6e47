"""The symbolic half: formulas, claims, derivations and their LaTeX. Nothing here computes with data."""
