"""A quadratic leader and its followers, in exact arithmetic."""
