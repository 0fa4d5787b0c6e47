"""Trusted code that only the family of mean-field games uses. It follows the rules of the kernel."""
