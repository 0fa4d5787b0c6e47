"""The search for a statement with unnamed constants."""
