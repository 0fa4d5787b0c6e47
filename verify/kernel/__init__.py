"""The trusted base: exact and ball arithmetic, enclosures, and the rules that give a verdict."""
