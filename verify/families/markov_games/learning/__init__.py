"""Networked and mean-field learning."""
