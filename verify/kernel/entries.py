"""The entries of vectors and matrices, exact or enclosed."""

from collections.abc import Iterable

from lemmalab.verify.kernel import matrix, scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar


def of(value: Matrix) -> list[Scalar]:
    """The entries, row by row."""
    return value.raw.entries()


def as_matrix(value: Matrix | Scalar) -> Matrix:
    """A scalar as a 1 by 1 matrix."""
    return value if isinstance(value, Matrix) else column([value])


def differ(one: Matrix | Scalar, other: Matrix | Scalar) -> bool:
    """True only if the values differ: their enclosures are disjoint in some entry."""
    return any(entry > 0 or entry < 0 for entry in of(as_matrix(one) - as_matrix(other)))


def column(values: Iterable[Scalar]) -> Matrix:
    """The vector of these entries."""
    return Matrix.of([[scalars.finite(value)] for value in values])


def diagonal(values: Iterable[Scalar]) -> Matrix:
    """The diagonal matrix of these entries."""
    return matrix.diagonal(*(column([value]) for value in values))


def largest_row_sum(A: Matrix) -> Scalar:
    """The largest sum of the absolute values in a row, which is the infinity norm."""
    return scalars.maximum(*(scalars.signed_like(sum(map(abs, row), ZERO)) for row in A.rows))
