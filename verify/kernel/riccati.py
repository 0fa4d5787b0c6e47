"""The enclosure of the root of any Riccati equation, near an approximation that is not trusted."""

from dataclasses import dataclass

from lemmalab.verify.kernel import scalars, series
from lemmalab.verify.kernel.lyapunov import Gramian
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, Scalar, Undecided

_INACCURATE = "the approximate solution is not accurate enough to be certified"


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
    for bound in (series.stein_gain, series.gramian_gain):
        gain = bound(near.adjoint, near.F)
        x = scalars.upper(2 * gain * residual.size)
        if (t := _turn(x, near.reach, gain * moves)) is not None:
            # F, reach and adjoint change by the factor (I + N X)^-1 on the left, or (I + X N)^-1 on the right.
            moved = [part.widened(part.stretch * t) for part in (near.F, near.adjoint, near.reach)]
            return Dichotomy(near.Pi.widened(x), *moved)
    raise Undecided(_INACCURATE)


def symmetric_correction(F: Matrix, reach: Matrix, residual: Matrix, *, continuous: bool) -> Matrix:
    """Encloses the X of `enclose_near` for a symmetric equation, more narrowly, if floats can solve for its loop.

    In continuous time the equation is F'X + X F + residual = X N X. Its last term is at most x t, and the loop F - N X
    is stable if 2 t times the gain is below 1. So the same tests do, with 1 in the place of |F|^2.
    """
    gramian = Gramian(F, continuous=continuous)
    moves, (step, left) = ONE if continuous else F.stretch * F.stretch, gramian.solved(residual)
    x = scalars.upper(2 * (step.size + gramian.gain * left))
    if (t := _turn(x, reach, gramian.gain * moves)) is None:
        raise Undecided(_INACCURATE)
    return step + gramian.spread(left + moves * x * t)


def _turn(x: Scalar, reach: Matrix, growth: Scalar) -> Scalar | None:
    """A bound t on |N X (I + N X)^-1| for |X| <= x, if the quadratic term then adds less than x / 3 to X."""
    turn = reach.stretch * x
    return t if 2 * turn < 1 and 3 * growth * (t := turn / (1 - turn)) < 1 else None
