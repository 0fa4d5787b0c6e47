"""Unnamed constants in floats: O(e), bounds over their intervals, and the least effort at which a relation holds."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import islice, product

import numpy as np

from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics.batched_linear import Batch, only
from lemmalab.verify.numerics.values.rule import Rule

_FAR = 1e9
_MOST_CORNERS = 16
_LEAST, _GREATEST, _BISECTIONS = -30.0, 70.0, 14  # the logarithms of the efforts tried
Body = Callable[[Sequence[Batch]], Batch]  # a formula, as a function of the symbols that an operation varies


def varied(term: Term) -> tuple[Sequence[Term], Term]:
    """The symbols that one of the `VARYING` operations gives many values, and the formula that it evaluates at them."""
    first, *others = term.operands
    return ([first], others[0]) if term.operation == "least_effort" else (others[::2], first)


def _near_ends(domain: Term) -> list[Batch]:
    low, high = (
        np.full((1, 1, 1), sign * _FAR if x is None else float(min(max(x.value, -1e300), 1e300)))
        for x, sign in ((domain.low, -1), (domain.high, 1))
    )
    step = np.minimum(high - low, 1) / _FAR
    return [low + step * domain.low_open, high - step * domain.high_open]


def _bound(extreme: np.ufunc, body: Body, term: Term) -> Batch:
    return reduce(extreme, map(body, islice(product(*map(_near_ends, term.operands[2::2])), _MOST_CORNERS)))


def _least_effort(relation: Body, term: Term) -> Batch:
    """The greatest effort that bisection finds too small; 0 if none is, and NaN if the relation never has a value."""
    low, width, defined = np.full((1, 1, 1), _LEAST), _GREATEST - _LEAST, np.zeros((1, 1, 1), bool)
    for _ in range(_BISECTIONS):
        width /= 2
        margin = relation([np.exp(low + width)])
        low, defined = np.where(margin > 0, low + width, low), defined | np.isfinite(margin)
    return only(defined, np.where(low > _LEAST, np.exp(low), 0))


def _walked(walk: Walker, term: Term) -> Batch:
    symbols, body = varied(term)
    return VARYING[term.operation](lambda values: walk.given(dict(zip(symbols, values, strict=True)))(body), term)


VARYING: dict[str, Callable[[Body, Term], Batch]] = {
    "bound_below": partial(_bound, np.fmin),
    "bound_above": partial(_bound, np.fmax),
    "least_effort": _least_effort,
}
RULES = {"order": Rule(lambda constant, value: constant * np.abs(value))}
LAZY = dict.fromkeys(VARYING, _walked)
