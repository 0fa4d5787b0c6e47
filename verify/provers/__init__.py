"""Provers for users' statements."""
