"""Searching the classes of functions, operators and sets that a statement ranges over."""
