"""The model `lq-game`."""
