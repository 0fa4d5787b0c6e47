"""Eigenvalues of symmetric matrices, and the spectral norm.

The matrix that a ball stands for must be symmetric; the ball itself need not be.
"""

import mpmath
import numpy as np
from flint import arb, ctx, fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar, Undecided, Undefined

_DOUBLE_PRECISION_UP_TO = 128  # bits of working precision
_LARGEST_REFINED = 12  # rows; above this, eigenvectors are only ever found in double precision


def eigenvalues(S: Matrix) -> list[Scalar]:
    """Enclosures of the eigenvalues in ascending order. For exact S, the sign of each is decided.

    For any nearly orthogonal V, the k-th eigenvalue of V'SV is within the norm of its off-diagonal part of its k-th
    diagonal entry (Weyl), and is that of S times a factor within |V'V - I| of 1 (Ostrowski). No gap is needed.
    """
    size = S.shape[0]
    if size == 1:
        return [S.trace()]
    if S.exact and S.raw == _diagonal_part(S).raw:
        return sorted(S.raw[i, i] for i in range(size))
    V = _approximate_eigenvectors(S)
    rotated = V.T @ S @ V
    centres = _diagonal_part(rotated.midpoint())
    shift, stretch = (rotated - centres).size, (V.T @ V - Matrix.identity(size)).size
    if not stretch < 1:
        raise Undecided("the approximate eigenvectors are not independent")
    values = [
        scalars.around(centre, shift) / scalars.around(1, stretch)
        for centre in sorted(centres.raw[i, i] for i in range(size))
    ]
    return _exact_eigenvalues(S) if S.exact and not all(value > 0 or value < 0 for value in values) else values


def _diagonal_part(S: Matrix) -> Matrix:
    raw = type(S.raw)(*S.shape)
    for i in range(S.shape[0]):
        raw[i, i] = S.raw[i, i]
    return Matrix(raw)


def _approximate_eigenvectors(S: Matrix) -> Matrix:
    if S.is_zero:
        return Matrix.identity(S.shape[0])
    unit = ((S + S.T) * arb(ONE / S.size).mid()).midpoint()
    if ctx.prec <= _DOUBLE_PRECISION_UP_TO or S.shape[0] > _LARGEST_REFINED:
        return Matrix.point(np.linalg.eigh(unit.floats)[1])
    with mpmath.workprec(ctx.prec):
        vectors = mpmath.eigsy(mpmath.matrix([[mpmath.mpf(entry) for entry in row] for row in unit.rows]))[1]
        return Matrix.of([[arb(entry) for entry in row] for row in vectors.tolist()]).midpoint()


def _exact_eigenvalues(S: Matrix) -> list[Scalar]:
    """From the characteristic polynomial: rational roots exactly, the others in balls that exclude zero."""
    values: list[Scalar] = []
    for factor, multiplicity in S.raw.charpoly().factor()[1]:
        roots = [-factor[0] / factor[1]] if factor.degree() == 1 else [z.real for z, _ in factor.complex_roots()]
        values += roots * multiplicity
    # The k-th smallest value lies between the k-th smallest lower end and the k-th smallest upper end.
    lows, highs = (sorted(_rational(end(value)) for value in values) for end in (scalars.lower, scalars.upper))
    return [low if low == high else scalars.hull(low, high) for low, high in zip(lows, highs, strict=True)]


def _rational(point: Scalar) -> fmpq:
    return point if isinstance(point, fmpq) else point.fmpq()


def lambda_min(S: Matrix) -> Scalar:
    """The least eigenvalue."""
    return eigenvalues(S)[0]


def lambda_max(S: Matrix) -> Scalar:
    """The greatest eigenvalue."""
    return eigenvalues(S)[-1]


def norm(A: Matrix) -> Scalar:
    """The largest singular value."""
    rows, columns = A.shape
    if min(rows, columns) == 1 or A.is_zero:
        return A.frobenius
    gram = A @ A.T if rows <= columns else A.T @ A
    # A large singular Gram matrix would send an exact one to its characteristic polynomial, for no gain.
    return scalars.root_of_nonnegative(lambda_max(gram if gram.shape[0] <= _LARGEST_REFINED else Matrix(gram.balls)))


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
