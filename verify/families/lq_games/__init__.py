"""Linear-quadratic control and games."""

MODELS = ("lqr", "lq-game", "lq-zero-sum", "quadratic-game", "risk-mfg", "stackelberg-mfg", "dynamic-game")
