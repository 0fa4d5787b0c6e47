"""Functions of probability vectors and of policies."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any

from lemmalab.verify.kernel import matrix, scalars
from lemmalab.verify.kernel.entries import column, of
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar


def divergence(p: Matrix, q: Matrix) -> Scalar:
    """The sum of p log(p/q) over the positive entries of p."""
    total = ZERO
    for a, b in zip(of(p), of(q), strict=True):
        for entry in (a, b):
            scalars.require(scalars.at_most(0, entry), "kl or entropy of a negative entry")
        if not scalars.is_zero(a):
            scalars.require(scalars.less(0, b), "kl(p, q) where q is zero and p is not")
            total += a * scalars.log(a / b)
    return total


def softmax(x: Matrix) -> Matrix:
    """exp(x) / sum(exp(x)), worked out from differences so that nothing overflows."""
    top = scalars.upper(scalars.maximum(*of(x)))
    weights = [scalars.exp(entry - top) for entry in of(x)]
    total = sum(weights, ZERO)
    return column(scalars.divide(weight, total) for weight in weights)


def log_sum_exp(x: Matrix) -> Scalar:
    """log(sum(exp(x))), worked out from differences so that nothing overflows."""
    top = scalars.upper(scalars.maximum(*of(x)))
    return top + scalars.log(sum((scalars.exp(entry - top) for entry in of(x)), ZERO))


def projection_on_simplex(x: Matrix) -> Matrix:
    """max(x - t, 0), where t is the largest over k of (the sum of the k largest entries, less 1) / k."""
    sums = accumulate(reversed(scalars.ordered(of(x))))
    threshold = scalars.maximum(*((total - 1) / k for k, total in enumerate(sums, start=1)))
    return column(scalars.maximum(entry - threshold, ZERO) for entry in of(x))


def row_maxima(values: Matrix, states: Matrix) -> Matrix:
    """Each state's maximum over its actions. Only the length of `states` is read."""
    q, actions = of(values), values.shape[0] // states.shape[0]
    return column(scalars.maximum(*q[start : start + actions]) for start in range(0, len(q), actions))


VALUES: Mapping[str, Callable[..., Any]] = {
    "kl": divergence,
    "entropy": lambda p: -divergence(p, Matrix.rational([[1]] * p.shape[0])),
    "softmax": softmax,
    "logsumexp": log_sum_exp,
    "proj_simplex": projection_on_simplex,
    "policy_matrix": lambda policy: matrix.diagonal(*(Matrix.of([row]) for row in policy.rows)),
    "rowmax": row_maxima,
}
