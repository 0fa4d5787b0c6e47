"""O(e); bounds over unnamed constants, from values near their intervals' ends; and how large they need to be."""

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


def _near_ends(walk: Walker, domain: Term) -> list[Batch]:
    low, high = (
        np.full((1, 1, 1), sign * _FAR) if x is None else walk(x) for x, sign in ((domain.low, -1), (domain.high, 1))
    )
    step = np.minimum(high - low, 1) / _FAR
    return [low + step * domain.low_open, high - step * domain.high_open]


def _bound(extreme: np.ufunc, walk: Walker, term: Term) -> Batch:
    value, *others = term.operands
    corners = islice(product(*(_near_ends(walk, domain) for domain in others[1::2])), _MOST_CORNERS)
    return reduce(extreme, (walk.given(dict(zip(others[::2], corner, strict=True)))(value) for corner in corners))


def _least_effort(walk: Walker, term: Term) -> Batch:
    """The greatest effort that bisection finds too small; 0 if none is, and NaN if the relation never has a value."""
    effort, relation = term.operands
    low, width, defined = np.full((1, 1, 1), _LEAST), _GREATEST - _LEAST, np.zeros((1, 1, 1), bool)
    for _ in range(_BISECTIONS):
        width /= 2
        margin = walk.given({effort: np.exp(low + width)})(relation)
        low, defined = np.where(margin > 0, low + width, low), defined | np.isfinite(margin)
    return only(defined, np.where(low > _LEAST, np.exp(low), 0))


RULES = {"order": Rule(lambda constant, value: constant * np.abs(value))}
LAZY = {"bound_below": partial(_bound, np.fmin), "bound_above": partial(_bound, np.fmax), "least_effort": _least_effort}
