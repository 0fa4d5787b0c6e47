"""Enclosures that serve this family alone. Its verdicts rest on them, as they do on the kernel."""
