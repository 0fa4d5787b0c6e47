"""Linear-quadratic control and games."""

MODELS = {
    "lqr": "regulator.family",
    "lq-game": "game.family",
    "lq-zero-sum": "zero_sum.family",
    "quadratic-game": "quadratic.family",
    "risk-mfg": "mean_field.family",
    "stackelberg-mfg": "mean_field.family",
    "dynamic-game": "own.family",
}
