"""The `lemmalab` command."""
