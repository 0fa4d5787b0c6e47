"""Signaling to a receiver whose type changes from round to round."""
