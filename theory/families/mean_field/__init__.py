"""Multi-population linear-quadratic mean-field games."""
