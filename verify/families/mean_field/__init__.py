"""Multi-population linear-quadratic mean-field games."""

MODELS = {"lq-mean-field": "family"}
