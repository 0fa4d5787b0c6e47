"""Arithmetic and elementary functions, on scalars and on each entry of a vector."""

import operator
from functools import reduce

import numpy as np

from lemmalab.verify.numerics.batched_linear import (
    Batch,
    total,
)
from lemmalab.verify.numerics.values.rule import Rule


def _power(x: Batch, y: Batch) -> Batch:
    return np.power(x, y) + 0 * x  # numpy takes NaN to the power 0 for 1


_ELEMENTARY = {
    "divide": Rule(np.divide, has_poles=True),
    "power": Rule(_power, has_poles=True),
    "abs": Rule(np.abs),
    "sqrt": Rule(np.sqrt),
    "exp": Rule(np.exp, has_poles=True),
    "log": Rule(np.log, has_poles=True),
}
RULES = {
    **_ELEMENTARY,
    **{f"entrywise_{name}": rule for name, rule in _ELEMENTARY.items()},
    "add": Rule(lambda *terms: reduce(operator.add, terms), "none on integers"),
    "negate": Rule(operator.neg, "none"),
    "times": Rule(lambda *factors: reduce(operator.mul, factors), "none on integers"),
    "entrywise_times": Rule(operator.mul),
    "ceil": Rule(np.ceil, "none"),
    "min": Rule(lambda *values: reduce(np.minimum, values)),
    "max": Rule(lambda *values: reduce(np.maximum, values)),
    "min_entry": Rule(lambda x: x.min(axis=1, keepdims=True)),
    "max_entry": Rule(lambda x: x.max(axis=1, keepdims=True)),
    "sum": Rule(total),
}
