"""Counting the roots of a matrix pencil in balls, by the inertia of a Stein inequality."""

from lemmalab.verify.kernel import spectrum
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.roots import RootCount
from lemmalab.verify.kernel.scalars import Undecided


def count_pencil_roots(left: Matrix, right: Matrix, factors: Matrix, inside: int) -> RootCount:
    """Proves that det(x right - left) has `inside` roots inside the circle and none on it.

    Let X be U'U - V'V, where U is the first `inside` rows of the square matrix `factors` and V the rest. If
    right'X right - left'X left is positive definite, no root is on the circle, X is positive on the image of the
    stable subspace and negative on that of the unstable one. It has room for no more than `inside` and the rest.
    """
    size = left.shape[0]
    if factors.shape != (size, size) or not 0 <= inside <= size:
        raise Undecided("the proposed factors do not fit the pencil")
    signed = Matrix.of([row if i < inside else [-entry for entry in row] for i, row in enumerate(factors.rows)])
    X = Matrix(factors.balls).T @ signed
    if not spectrum.lambda_min(right.T @ X @ right - left.T @ X @ left) > 0:
        raise Undecided("the roots could not be separated from the unit circle")
    return RootCount(inside, 0)
