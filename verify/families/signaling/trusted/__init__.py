"""Trusted code that only the family of signaling uses. It follows the rules of the kernel."""
