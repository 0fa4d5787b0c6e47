"""Linear-quadratic problems in one normal form, and the enclosures of their solutions."""
