"""Models of every kind of solution, written in every way that the language has."""

from itertools import product

import numpy as np

_RNG = np.random.default_rng(7)


def _random(*shape, scale=1):
    return (_RNG.integers(-4, 5, shape) / 8 * scale).tolist()


def _weight(size):
    root = np.array(_random(size, size))
    return (root @ root.T + np.eye(size)).tolist()


_PLANT = {"n": 3, "m": 2, "A": _random(3, 3), "d": _random(3), "x0": _random(3), "W": _weight(3)}
_SHARED = ["n, m: integer in [1, 3]", "A: matrix(n, n)", "d, x0: vector(n)", "W: psd(n)"]
_OF_A_VECTOR = {"state": "x: vector(n)", "noise": "W", "initial": "x0"}
_ALL = ["1", "2", "3"]

ONE_CONTROL = {
    "matrices": {
        **_OF_A_VECTOR,
        "vars": [*_SHARED, "B, S: matrix(n, m)", "C: matrix(m, n)", "R: matrix(m, m)", "g: vector(m)"],
        "let": ["y = C @ x - g", "size(v) = norm(v)^2"],
        "control": "u: vector(m)",
        "dynamics": "A @ x + B @ u + d",
        "cost": "size(y) + x @ x + u @ (2 * eye(m) + R) @ u + x @ S @ u / 2",
        "terminal": "size(x - d)",
        "data": {**_PLANT, "B": _random(3, 2), "S": _random(3, 2), "C": _random(2, 3), "R": _random(2, 2), "g": [1, 2]},
    },
    "scalars": {
        "vars": ["a, b: real", "q, r: positive"],
        "state": "x: real",
        "control": "u: real",
        "dynamics": "a * x + b * u + 1",
        "cost": "q * (x - 1)^2 + r * u^2 + 0.1 * x * u",
        "terminal": "x^2 / 2",
        "noise": "0.04",
        "initial": "2",
        "data": {"a": 1.25, "b": 0.5, "q": 2, "r": 3},
    },
    "entries": {
        "vars": ["k, c: positive"],
        "state": "x: vector(2)",
        "control": "u: real",
        "dynamics": "[x[2], u - k * x[1] - c * x[2] + 1]",
        "cost": "(x[1] - 1)^2 + sum(x^2) + x[2] * u / 4 + u^2",
        "terminal": "x[1]^2",
        "initial": "[1, 0]",
        "data": {"k": 0.5, "c": 0.25},
    },
    "a scalar state": {
        "vars": ["m: integer in [1, 3]", "b, w: vector(m)"],
        "state": "x: real",
        "control": "u: vector(m)",
        "dynamics": "x + b @ u",
        "cost": "x^2 + w @ (u * u) + sum(u) * x / 8",
        "terminal": "3 * x^2",
        "initial": "1",
        "data": {"m": 2, "b": [1, -0.5], "w": [1, 2]},
    },
}
GAMES = {
    "a family": {
        **_OF_A_VECTOR,
        "vars": [
            *_SHARED,
            "N: integer in [1, 3]",
            "B[i]: matrix(n, m) for i in 1..N",
            "Q[i]: pd(n) for i in 1..N",
            "g[i]: vector(n) for i in 1..N",
            "C[i, j]: matrix(m, m) for i in 1..N for j in 1..N if j != i",
        ],
        "let": ["e[i] = x - g[i] for i in 1..N"],
        "control": "u[i]: vector(m) for i in 1..N",
        "dynamics": "A @ x + sum(B[i] @ u[i] for i in 1..N) + d",
        "cost": "e[i] @ Q[i] @ e[i] + 2 * u[i] @ u[i] + sum(u[i] @ C[i, j] @ u[j] for j in 1..N if j != i)"
        " + (norm(u[i] - u[i - 1])^2 / 4 if i > 1 else 0) + x[i] * u[1][1] / 8 for i in 1..N",
        "terminal": "e[i] @ e[i] for i in 1..N",
        "data": {
            **_PLANT,
            "N": 3,
            "B": {i: _random(3, 2) for i in _ALL},
            "Q": {i: _weight(3) for i in _ALL},
            "g": {i: _random(3) for i in _ALL},
            "C": {f"{i},{j}": _random(2, 2) for i, j in product(_ALL, _ALL) if i != j},
        },
    },
    "a list": {
        **_OF_A_VECTOR,
        "vars": [*_SHARED, "B: matrix(n, m)", "b: vector(n)", "Q[i]: pd(n) for i in 1..2"],
        "control": ["u: vector(m)", "v: real"],
        "dynamics": "A @ x + B @ u + b * v",
        "cost": ["x @ Q[1] @ x + u @ u + v * sum(u) / 4 + d @ x", "x @ Q[2] @ x + 2 * v^2 + u @ u / 2 + v * u[1] / 4"],
        "terminal": "x @ Q[i] @ x for i in 1..2",
        "data": {**_PLANT, "B": _random(3, 2), "b": _random(3), "Q": [_weight(3), _weight(3)]},
    },
    "a market": {
        "vars": ["N: integer in [2, 5]", "c[i]: positive for i in 1..N"],
        "state": "p: real",
        "control": "q[i]: real for i in 1..N",
        "dynamics": "(4 - sum(q[j] for j in 1..N) / N - p) / 2",
        "cost": "c[i] * q[i] + q[i]^2 - p * q[i] + p^2 + norm([q[j] for j in 1..N])^2 / 16 for i in 1..N",
        "initial": "1",
        "data": {"N": 3, "c": {"1": 0.5, "default": 1}},
    },
    "a family with listed costs": {
        "vars": ["N: integer in [2, 3]", "b[i]: vector(2) for i in 1..N"],
        "state": "x: vector(2)",
        "control": "u[i]: real for i in 1..N",
        "dynamics": "x / 2 + sum(b[j] * u[j] for j in 1..N)",
        "cost": ["x @ x + u[1]^2", "2 * x[2]^2 + x[1]^2 + u[2]^2 + u[1] * u[2] / 2"],
        "initial": "[1, 1]",
        "data": {"N": 2, "b": [[1, 0.5], [0.25, 1]]},
    },
}
SADDLES = {
    "matrices": {
        **_OF_A_VECTOR,
        "vars": [*_SHARED, "B: matrix(n, m)", "D: matrix(n, n)", "S: matrix(m, n)", "gamma: positive"],
        "control": ["u: vector(m)", "w: vector(n)"],
        "dynamics": "A @ x + B @ u + D @ w + d",
        "cost": "x @ x + u @ u + u @ S @ w - gamma^2 * w @ w",
        "terminal": "x @ x",
        "data": {**_PLANT, "B": [[1, 0], [0, 1], [1, 1]], "D": _random(3, 3), "S": _random(2, 3), "gamma": 8},
    },
    "scalars": {
        "vars": ["gamma: positive"],
        "state": "x: real",
        "control": ["u: real", "w: real"],
        "dynamics": "x + u + w",
        "cost": "x^2 + x * u / 2 + u^2 - gamma^2 * w^2",
        "terminal": "x^2",
        "initial": "1",
        "data": {"gamma": 3},
    },
}
MEAN_FIELDS = {
    "one population": {
        **_OF_A_VECTOR,
        "vars": [*_SHARED, "B, D: matrix(n, m)", "G: matrix(n, n)", "Lam: matrix(m, m)"],
        "control": "u: vector(m)",
        "dynamics": "A @ x + B @ u + G @ mean(x) / 4 + D @ mean(u) / 4 + d",
        "cost": "norm(x - G @ mean(x) - d)^2 + u @ u + u @ Lam @ mean(u) + x @ D @ (u - mean(u)) / 4",
        "terminal": "norm(x - mean(x) / 2)^2 + d @ x",
        "data": {**_PLANT, "B": [[1, 0], [0, 1], [1, 1]], "D": _random(3, 2), "G": _random(3, 3), "Lam": _random(2, 2)},
    },
    "populations": {
        "vars": [
            *_SHARED,
            "L: integer in [1, 3]",
            "B[l]: matrix(n, m) for l in 1..L",
            "G[l, j]: matrix(n, n) for l in 1..L for j in 1..L",
        ],
        "let": ["crowd = sum(mean(u[j]) for j in 1..L) / L"],
        "state": "z[l]: vector(n) for l in 1..L",
        "control": "u[l]: vector(m) for l in 1..L",
        "dynamics": "A @ z[l] + B[l] @ u[l] + sum(G[l, j] @ mean(z[j]) for j in 1..L) / 8 + l * d for l in 1..L",
        "cost": "norm(z[l] - mean(z[1]) / 2)^2 + u[l] @ (u[l] + crowd / 2) for l in 1..L",
        "terminal": "z[l] @ (z[l] + G[l, l] @ mean(z[l])) for l in 1..L",
        "noise": "W for l in 1..L",
        "initial": "l * x0 for l in 1..L",
        "data": {
            **_PLANT,
            "L": 2,
            "B": [[[1, 0], [0, 1], [1, 1]], [[1, 1], [0, 1], [1, 0]]],
            "G": {f"{l},{j}": _random(3, 3) for l, j in product("12", "12")},
        },
    },
    "scalars": {
        "vars": ["a: real"],
        "state": "x: real",
        "control": "u: real",
        "dynamics": "a * x + u + mean(x) / 8",
        "cost": "(x - mean(x) / 2 - 1)^2 + u^2 + u * mean(u) / 2",
        "terminal": "x^2",
        "noise": "1",
        "initial": "1",
        "data": {"a": 0.5},
    },
    "entries": {
        "state": "x: vector(2)",
        "control": "u: real",
        "dynamics": "[x[2], u - x[2] / 2]",
        "cost": "(x[1] - mean(x)[1] / 2 - 1)^2 + u^2",
        "terminal": "x[2] * (x[2] - mean(x)[2] / 2)",
        "initial": "[0, 1]",
    },
}
_WRITTEN = {
    "optimal": ONE_CONTROL,
    "feedback-nash": GAMES,
    "open-loop-nash": GAMES,
    "feedback-stackelberg": GAMES,
    "saddle": SADDLES,
    "mean-field": MEAN_FIELDS,
}
TIMINGS = {
    "stages": {"time": "discrete", "horizon": 3, "discount": "9/10"},
    "discounted": {"time": "discrete", "discount": "3/4"},
    "averaged": {"time": "discrete"},
    "an interval": {"time": "continuous", "horizon": "1/2", "discount_rate": "1/4"},
    "a rate": {"time": "continuous", "discount_rate": "1/2"},
    "averaged in continuous time": {"time": "continuous"},
}
ALL = [
    (solution, way, timing)
    for solution, ways in _WRITTEN.items()
    for way, timing in product(ways, TIMINGS)
    if solution != "feedback-stackelberg" or TIMINGS[timing]["time"] == "discrete"
]


def keys(solution, way, timing):
    """The keys of one case."""
    found = {**_WRITTEN[solution][way], **TIMINGS[timing], "solution": solution}
    left_out = [*([] if "horizon" in found else ["terminal"]), *(["noise"] if solution == "open-loop-nash" else [])]
    return {key: value for key, value in found.items() if key not in left_out}
