"""Definiteness with three answers, by Schur complements, so that no scaling of the coordinates matters.

The matrix that a ball stands for must be symmetric; the ball itself need not be.
"""

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import order, scalars, spectrum
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undecided, Undefined

_MOST_ELIMINATED = 2  # rows, up to which elimination is quicker than a factorisation in doubles


@checker
@np.errstate(all="ignore")
def is_clearly_definite(S: Matrix) -> bool:
    """True only if S is positive definite: Y S Y' is within less than 1 of the identity, for some Y."""
    try:
        entries = Doubles.of(S)
        Y = Doubles.point(np.linalg.inv(np.linalg.cholesky(entries.mid)))
    except (np.linalg.LinAlgError, Undecided):
        return False
    return (Y @ entries @ Y.T).shifted(-np.eye(S.shape[0])).squares < 1


def definite(S: Matrix) -> bool | None:
    """Whether S is positive definite. An exact matrix is decided unless its minors grow too long."""
    size = S.shape[0]
    if size == 1:
        return scalars.less(0, S.trace())
    if size > _MOST_ELIMINATED and is_clearly_definite(S):
        return True
    head, tail = slice(size // 2), slice(size // 2, size)
    answer = definite(S[head, head])
    if answer:
        try:
            answer = definite(S[tail, tail] - S[tail, head] @ S[head, head].inverse() @ S[head, tail])
        except Undecided:
            answer = None
    return False if answer is None and any(S.raw[i, i] <= 0 for i in range(size)) else answer


def require_definite(S: Matrix, failure: str) -> None:
    """Raises `Undefined` if S is not positive definite, and `Undecided` if that cannot be told."""
    answer = definite(S)
    if answer is None:
        raise Undecided(f"cannot rule out that {failure}")
    if not answer:
        raise Undefined(failure)


def excess(S: Matrix) -> Scalar:
    """Encloses the greatest eigenvalue, or 0 if that is negative. It stays narrow where S is singular."""
    top = spectrum.lambda_max(S)
    if top > 0 or top <= 0:
        return scalars.maximum(top, ZERO)
    shift = arb(4 * S.shape[0] * S.radius + S.size * arb(2) ** (8 - ctx.prec)).upper()
    if shift < top.upper() / 2**20 and order.is_semidefinite(Matrix.identity(S.shape[0]) * shift - S):
        return scalars.hull(0, shift)
    return scalars.hull(0, top.upper())
