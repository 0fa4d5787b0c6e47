"""The model `lq-zero-sum`."""
