"""The learning algorithm in floating point. Nothing here can certify or refute."""
