"""Functions of the entries of vectors and matrices, exact or enclosed."""

from collections.abc import Callable, Iterable
from itertools import accumulate

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar


def of(value: Matrix) -> list[Scalar]:
    """The entries, row by row."""
    return value.raw.entries()


def column(values: Iterable[Scalar]) -> Matrix:
    """The vector of these entries."""
    return Matrix.of([[scalars.finite(value)] for value in values])


def entrywise(function: Callable[..., Scalar]) -> Callable[..., Matrix]:
    """The function of scalars, applied to each entry of a vector. A further operand is a vector or a scalar."""

    def apply(first: Matrix, *others: Matrix | Scalar) -> Matrix:
        spread = [of(other) if isinstance(other, Matrix) else [other] * first.shape[0] for other in others]
        return column(map(function, of(first), *spread))

    return apply


def largest_row_sum(A: Matrix) -> Scalar:
    """Of the absolute values."""
    return scalars.maximum(*(scalars.signed_like(sum(map(abs, row), ZERO)) for row in A.rows))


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


def projection_on_simplex(x: Matrix) -> Matrix:
    """max(x - t, 0), where t is the largest over k of (the sum of the k largest entries, less 1) / k."""
    sums = accumulate(reversed(scalars.ordered(of(x))))
    threshold = scalars.maximum(*((total - 1) / k for k, total in enumerate(sums, start=1)))
    return column(scalars.maximum(entry - threshold, ZERO) for entry in of(x))


def row_maxima(values: Matrix, states: Matrix) -> Matrix:
    """The maximum of each of so many runs of equal length as `states` has entries."""
    entries, actions = of(values), values.shape[0] // states.shape[0]
    return column(scalars.maximum(*entries[start : start + actions]) for start in range(0, len(entries), actions))
