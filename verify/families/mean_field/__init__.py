"""Multi-population linear-quadratic mean-field games."""

MODELS = dict.fromkeys(("lq-mean-field",), "family")
