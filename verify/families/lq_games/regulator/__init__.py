"""The model `lqr`."""
