"""Eigenvalues of symmetric matrices, and the spectral norm.

The matrix that a ball stands for must be symmetric; the ball itself need not be.
"""

from bisect import bisect_left

import mpmath
import numpy as np
from flint import arb, ctx, fmpq, fmpq_poly

from lemmalab.verify.kernel import entries, roots, scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar, Undecided, Undefined

_DOUBLE_PRECISION_UP_TO = 128  # bits of working precision
_LARGEST_EXACT = 4  # rows; up to this, rational eigenvalues are always found exactly, which settles ties
_LARGEST_REFINED = 12  # rows; above this, eigenvectors are only ever found in double precision


@checker
def eigenvalues(S: Matrix) -> list[Scalar]:
    """Enclosures of the eigenvalues in ascending order. For exact S, the sign of each is decided.

    For any nearly orthogonal V, the k-th eigenvalue of V'SV is within the norm of its off-diagonal part of its k-th
    diagonal entry (Weyl), and is that of S times a factor within |V'V - I| of 1 (Ostrowski). No gap is needed.
    """
    size = S.shape[0]
    if size == 1:
        return [S.trace()]
    if S.exact and S.raw == diagonal_part(S).raw:
        return sorted(S.raw[i, i] for i in range(size))
    V = approximate_eigenvectors(S)
    rotated = V.T @ S @ V
    centres = diagonal_part(rotated.midpoint())
    shift, stretch = (rotated - centres).size, (V.T @ V - Matrix.identity(size)).size
    if not stretch < 1:
        raise Undecided("the approximate eigenvectors are not independent")
    values = [
        scalars.around(centre, shift) / scalars.around(1, stretch)
        for centre in sorted(centres.raw[i, i] for i in range(size))
    ]
    unsure = not all(value > 0 or value < 0 for value in values)
    return _sharpened(values, S.raw.charpoly()) if S.exact and (unsure or size <= _LARGEST_EXACT) else values


def diagonal_part(S: Matrix) -> Matrix:
    """The matrix with zeros off its diagonal."""
    raw = type(S.raw)(*S.shape)
    for i in range(S.shape[0]):
        raw[i, i] = S.raw[i, i]
    return Matrix(raw)


def approximate_eigenvectors(S: Matrix) -> Matrix:
    """A point whose columns are nearly orthonormal eigenvectors. Only a checker may use it."""
    if S.is_zero:
        return Matrix.identity(S.shape[0])
    unit = ((S + S.T) * arb(ONE / S.size).mid()).midpoint()
    if ctx.prec <= _DOUBLE_PRECISION_UP_TO or S.shape[0] > _LARGEST_REFINED:
        return Matrix.point(np.linalg.eigh(unit.floats)[1])
    with mpmath.workprec(ctx.prec):
        vectors = mpmath.eigsy(mpmath.matrix([[mpmath.mpf(entry) for entry in row] for row in unit.rows]))[1]
        return Matrix.of([[arb(entry) for entry in row] for row in vectors.tolist()]).midpoint()


def _sharpened(values: list[Scalar], polynomial: fmpq_poly) -> list[Scalar]:
    """Rational eigenvalues exactly, and the others in balls that exclude zero."""
    size = len(values)
    for root, count in roots.rational_roots(polynomial):
        end = size - roots.roots_above(polynomial, root)
        values[end - count : end] = [root] * count
    bits = 2 * polynomial.numer().height_bits() + 2  # no root but zero is further from 1 than 2^bits
    for k in (k for k in range(size) if not (values[k] > 0 or values[k] < 0 or values[k] == 0)):
        sign = 1 if size - roots.roots_above(polynomial, ZERO) <= k else -1

        def passed(exponent: int, k: int = k, sign: int = sign) -> bool:
            return (size - roots.roots_above(polynomial, sign * fmpq(2) ** exponent) > k) == (sign > 0)

        exponent = bisect_left(range(-bits, bits), True, key=passed) - bits
        values[k] = sign * scalars.hull(fmpq(2) ** (exponent - 1), fmpq(2) ** exponent)
    return values


def lambda_min(S: Matrix) -> Scalar:
    """The least eigenvalue."""
    return eigenvalues(S)[0]


def lambda_max(S: Matrix) -> Scalar:
    """The greatest eigenvalue."""
    return eigenvalues(S)[-1]


def norm(A: Matrix) -> Scalar:
    """The largest singular value."""
    return A.frobenius if min(A.shape) == 1 or A.is_zero else singular_values(A)[0]


def singular_values(A: Matrix) -> list[Scalar]:
    """In descending order."""
    rows, columns = A.shape
    gram = A @ A.T if rows <= columns else A.T @ A
    # A large singular Gram matrix would send an exact one to its characteristic polynomial, for no gain.
    squares = eigenvalues(gram if gram.shape[0] <= _LARGEST_REFINED else Matrix(gram.balls))
    return [scalars.root_of_nonnegative(square) for square in reversed(squares)]


@checker
def square_root(S: Matrix) -> Matrix:
    """The semidefinite square root of a semidefinite matrix.

    For any semidefinite R, |sqrt S - R| is at most sqrt|S - R^2|, and at most |S - R^2| / sqrt(lambda_min(S)).
    """
    size = S.shape[0]
    if size == 1 or (S.exact and S.raw == diagonal_part(S).raw):
        return entries.diagonal(scalars.root_of_nonnegative(S.raw[i, i]) for i in range(size))
    V = approximate_eigenvectors(S)
    rotated = (V.T @ S @ V).midpoint()
    R = V @ entries.diagonal(abs(rotated.raw[i, i]).sqrt().mid() for i in range(size)) @ V.T
    error, least = (S - R @ R).size, lambda_min(S)
    bounds = [scalars.root_of_nonnegative(error), *([error / scalars.sqrt(least)] if least > 0 else [])]
    return R.widened(scalars.minimum(*bounds))


def cholesky(S: Matrix) -> Matrix:
    """The lower triangular L with L L' = S, for positive definite S."""
    size = S.shape[0]
    L: list[list[Scalar]] = [[ZERO] * size for _ in range(size)]
    for i in range(size):
        for j in range(i + 1):
            rest = S.rows[i][j] - sum((L[i][k] * L[j][k] for k in range(j)), ZERO)
            if i == j and scalars.is_zero(rest):
                raise Undefined("the Cholesky factor of a singular matrix")
            L[i][j] = scalars.sqrt(rest) if i == j else scalars.divide(rest, L[j][j])
    return Matrix.of(L)
