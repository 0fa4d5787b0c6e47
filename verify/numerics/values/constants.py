"""O(e), and the bounds on a formula over its unnamed constants, from values near the ends of their intervals."""

from functools import partial, reduce
from itertools import product

import numpy as np

from lemmalab.theory.core.terms import Domain, Term
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.values.rule import Rule

_FAR = 1e9
_MOST_CORNERS = 16


def toward_end(walk: Walker, domain: Domain, effort: Batch, *, high: bool) -> Batch:
    """A value in the interval that nears one end as the positive `effort` grows, and the other as it falls to 0."""
    t = effort if high else 1 / effort
    if domain.low is None or domain.high is None:
        value = (
            t - 1 / t
            if domain.low is domain.high
            else walk(domain.high) - 1 / t
            if domain.low is None
            else walk(domain.low) + t
        )
    else:
        value = walk(domain.low) + (walk(domain.high) - walk(domain.low)) / (1 + 1 / t)
    return np.round(value) if domain.kind == "integer" else value


def _bound(extreme: np.ufunc, walk: Walker, term: Term) -> Batch:
    value, *others = term.operands
    far = np.full((1, 1, 1), _FAR)
    ends = ([toward_end(walk, domain, far, high=high) for high in (True, False)] for domain in others[1::2])
    corners = (
        dict(zip(others[::2], corner, strict=True))
        for corner, _ in zip(product(*ends), range(_MOST_CORNERS), strict=False)
    )
    return reduce(extreme, (walk.given(corner)(value) for corner in corners))


RULES = {"order": Rule(lambda constant, value: constant * np.abs(value))}
LAZY = {"bound_below": partial(_bound, np.fmin), "bound_above": partial(_bound, np.fmax)}
