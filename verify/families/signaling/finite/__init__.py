"""Bimatrix Stackelberg games and finite persuasion, by exact linear programs."""
