"""Derive, certify and check the results of theory papers."""

__version__ = "0.1.0"
