"""Arithmetic and elementary functions, on scalars and on each entry of a vector."""

import operator
from functools import reduce

import numpy as np

from lemmalab.verify.numerics.batched_linear import Batch, is_count, only, total
from lemmalab.verify.numerics.values.rule import Rule


def _power(x: Batch, y: Batch) -> Batch:
    return np.power(x, y) + 0 * x  # numpy takes NaN to the power 0 for 1


def _factorial(k: Batch) -> Batch:
    table = np.cumprod(np.maximum(np.arange(172.0), 1))  # its last entry overflows
    return only(is_count(k), table[np.where(is_count(k), np.minimum(k, 171), 0).astype(int)])


def _binomial(x: Batch, k: Batch) -> Batch:
    result = only(is_count(k), 1 + 0 * x)
    for j in range(int(np.where(is_count(k), k, 0).max())):
        result = np.where(j < k, result * (x - j) / (j + 1), result)
    return result


_ELEMENTARY = {
    "divide": Rule(np.divide, has_poles=True),
    "power": Rule(_power, has_poles=True),
    "abs": Rule(np.abs),
    "sqrt": Rule(np.sqrt),
    "exp": Rule(np.exp, has_poles=True),
    "log": Rule(np.log, has_poles=True),
    "pos": Rule(lambda x: np.maximum(x, 0), "none"),
    **{name: Rule(getattr(np, name), "none") for name in ("sign", "floor", "ceil")},
    **{name: Rule(getattr(np, name), has_poles=True) for name in ("sin", "cos", "sinh", "cosh", "tanh")},
    "atan": Rule(np.arctan),
    "min": Rule(lambda *values: reduce(np.minimum, values), "none"),
    "max": Rule(lambda *values: reduce(np.maximum, values), "none"),
}
RULES = {
    **_ELEMENTARY,
    **{f"entrywise_{name}": rule for name, rule in _ELEMENTARY.items()},
    "add": Rule(lambda *terms: reduce(operator.add, terms), "none on integers"),
    "negate": Rule(operator.neg, "none"),
    "times": Rule(lambda *factors: reduce(operator.mul, factors), "none on integers"),
    "entrywise_times": Rule(operator.mul),
    "hadamard": Rule(operator.mul),
    "min_entry": Rule(lambda x: x.min(axis=1, keepdims=True)),
    "max_entry": Rule(lambda x: x.max(axis=1, keepdims=True)),
    "sum": Rule(total),
    "prod": Rule(lambda x: x.prod(axis=1, keepdims=True)),
    "mod": Rule(np.mod, "none on integers"),
    "factorial": Rule(_factorial, "none on integers", has_poles=True),
    "binomial": Rule(_binomial, "none on integers", has_poles=True),
}
