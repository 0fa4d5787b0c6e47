"""The enclosure of the root of any Riccati equation, near an approximation that is not trusted."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import arb_mat

from lemmalab.verify.kernel import scalars, series
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undecided


@dataclass(frozen=True)
class Dichotomy:
    """A solution of Pi = M + D Pi F, or a point near one, with its loop F = (I + G Pi)^-1 A.

    `adjoint` is D (I + Pi G)^-1 and `reach` is (I + G Pi)^-1 G. The roots of det [[xI - A, xG], [M, xD - I]] are the
    eigenvalues of F and the inverses of those of `adjoint`: if both are stable, only F's lie in the closed disc.
    """

    Pi: Matrix
    F: Matrix
    adjoint: Matrix
    reach: Matrix


def enclose_near(near: Dichotomy, residual: Matrix) -> Dichotomy:
    """Encloses a solution near the point `near.Pi`, and the matrices that go with it.

    With the point's F, D = adjoint and N = reach, the correction X obeys X - D X F = residual - D X N X
    (I + N X)^-1 F. The right side, put through the inverse of the left, maps a small ball of the spectral norm into
    itself (Brouwer). If the equation and the point are symmetric, it keeps X symmetric, so the solution is symmetric.
    Its loop is then stable too: it is within t |F| of F, with t < 1, and |sum F'^k F^k| |F|^2 (2 t + t^2) < 1.
    Otherwise stability is not tested.
    """
    moves = near.F.stretch * near.adjoint.stretch
    for gain, spread in _inverse_bounds(near.adjoint, near.F):
        x = scalars.upper(2 * gain * residual.size)
        turn = near.reach.stretch * x
        if 2 * turn < 1 and 3 * gain * moves * (t := turn / (1 - turn)) < 1:
            # F, reach and adjoint change by the factor (I + N X)^-1 on the left, or (I + X N)^-1 on the right.
            moved = [part.widened(part.stretch * t) for part in (near.F, near.adjoint, near.reach)]
            right = scalars.around(0, residual.size + moves * x * t)
            return Dichotomy(near.Pi.widened(x) if spread is None else near.Pi + spread * right, *moved)
    raise Undecided("the approximate solution is not accurate enough to be certified")


def _inverse_bounds(D: Matrix, F: Matrix) -> Iterator[tuple[Scalar, Matrix | None]]:
    """Bounds on the spectral norm of sum_t D^t E F^t for |E| = 1, and perhaps on each entry. The quickest is first.

    If D = F', the sum lies between -X and X for any X >= sum_t F'^t F^t, so entry (i, j) is within sqrt(X_ii X_jj).
    """
    if D is F.T and (X := _gramian(F)) is not None:
        roots = arb_mat([[X.balls[i, i].abs_upper().sqrt()] for i in range(X.shape[0])])
        yield X.size, Matrix(roots * roots.transpose())
    yield series.stein_gain(D, F), None
    yield series.gramian_gain(D, F), None


@checker
def _gramian(F: Matrix) -> Matrix | None:
    """An X >= sum_t F'^t F^t, from doubling in floating point. Any semidefinite X with X - F'X F >= I is one."""
    power, X = F.floats, np.eye(F.shape[0])
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, Undecided):
        for _ in range(64):
            X, power = X + power.T @ X @ power, power @ power
            if not np.abs(power).max() > 1e-12:
                break
        factor = Matrix.point(np.linalg.cholesky((X + X.T) / 2))
        square, moved = factor @ factor.T, F.T @ factor
        miss = (square - moved @ moved.T - Matrix.identity(F.shape[0])).size
        if 2 * miss < 1:
            return square * (1 / (1 - miss))
    return None
