"""Linear-quadratic control and games, in discrete time."""

MODELS = ("lqr", "lq-game", "lq-zero-sum", "quadratic-game", "risk-mfg", "stackelberg-mfg")
