"""The enclosure of the root of any Riccati equation, near an approximation that is not trusted."""

from collections.abc import Callable
from dataclasses import dataclass

from lemmalab.verify.kernel import scalars, series
from lemmalab.verify.kernel.lyapunov import Gramian
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undecided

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


def symmetric_correction(F: Matrix, reach: Matrix, residual: Matrix, *, continuous: bool) -> Callable[..., Matrix]:
    """The X of `enclose_near` for a symmetric equation, as a function that encloses `left` X `right`.

    In continuous time the equation is F'X + X F + residual = X N X. With the Gramian C C' of F, take X = C Z C' with
    |Z| <= x, and let t bound |C'N C Z (I + C'N C Z)^-1|. The quadratic term has a norm of at most x t |C C'|, since
    F'C C'F <= C C' in discrete time. If 3 t |C C'| < 1, these X are mapped into themselves, and C C' shows that their
    loops are stable too. The root differs from Newton's step by the solution for that term and the step's residual.
    """
    gramian, x = Gramian(F, continuous=continuous), 2 * residual.size
    if (t := _turn(x, gramian.factor.T @ reach @ gramian.factor, gramian.gain)) is None:
        raise Undecided(_INACCURATE)
    step, rest = gramian.solved(residual)
    rest += gramian.gain * x * t
    return lambda left=None, right=None: between(step, left, right) + gramian.spread(rest, left, right)


def between(X: Matrix, left: Matrix | None = None, right: Matrix | None = None) -> Matrix:
    """`left` X `right`. A side that is None is the identity."""
    X = X if left is None else left @ X
    return X if right is None else X @ right


def _turn(x: Scalar, reach: Matrix, growth: Scalar) -> Scalar | None:
    """A bound t on |N X (I + N X)^-1| for |X| <= x, if the quadratic term then adds less than x / 3 to X."""
    turn = reach.stretch * x
    return t if 2 * turn < 1 and 3 * growth * (t := turn / (1 - turn)) < 1 else None
