"""Linear-quadratic control and games, in discrete time."""
