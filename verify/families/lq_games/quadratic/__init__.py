"""The model `quadratic-game`."""
