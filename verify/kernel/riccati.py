"""Enclosures of the solutions of Riccati equations, from approximate solutions that are not trusted."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from flint import arb_mat

from lemmalab.verify.kernel import scalars, series, spectrum
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided


def approximate_gain(A: Matrix, B: Matrix, R: Matrix, P: Matrix) -> tuple[Matrix, Matrix]:
    """A point near (R + B'PB)^-1 B'PA, and an enclosure of R + B'PB."""
    BP = B.T @ P
    curvature = R + BP @ B
    try:
        return Matrix(curvature.balls.solve((BP @ A).balls, algorithm="approx")).midpoint(), curvature
    except ZeroDivisionError:
        raise Undecided("the approximate Riccati solution leaves the input without a cost") from None


def enclose_stabilising(A: Matrix, B: Matrix, Q: Matrix, R: Matrix, candidate: Candidate[Matrix]) -> Matrix:
    """Encloses the one symmetric P = Q + A'PA - A'PB K, K = (R + B'PB)^-1 B'PA, for which A - B K is stable.

    Q and R must stand for symmetric matrices. For any gain K, with Ac = A - B K, S = R + B'PB and G = RK - B'P Ac,
    the right side is Q + K'RK + Ac'P Ac - G'S^-1 G, and it is monotone in P where S > 0. We show that it maps the
    order interval P0 +- e X into itself, so the interval holds a solution, and that X is a Lyapunov matrix for every
    closed loop that the interval allows. The cost is O(n^3).
    """
    return candidate.checked_by(partial(_order_interval, A, B, Q, R))


def _order_interval(A: Matrix, B: Matrix, Q: Matrix, R: Matrix, candidate: Matrix) -> Matrix:
    if candidate.shape != A.shape:
        raise Undecided("the approximate Riccati solution has the wrong shape")
    P0 = ((candidate + candidate.T) * scalars.exact(0.5)).midpoint()
    K, curvature = approximate_gain(A, B, R, P0)
    closed = A - B @ K
    pushed, effort = P0 @ closed, R @ K
    r = (Q + K.T @ effort + closed.T @ pushed - P0).size
    g = (effort - B.T @ pushed).size
    factor = _lyapunov_factor(closed)
    X, moved = factor @ factor.T, closed.T @ factor  # semidefinite by construction, and definite once c > 0
    c = 1 - (X - moved @ moved.T - Matrix.identity(A.shape[0])).size
    s0 = scalars.lower(spectrum.lambda_min(curvature))
    if not (c > 0 and s0 > 0):
        raise Undecided("the approximate Riccati solution does not stabilise with a provable margin")
    e = scalars.upper(2 * (r + g * g / s0) / c)
    s = s0 - e * B.size * B.size * X.size
    h = g + e * B.size * X.size * closed.size
    d = B.size * h / s
    if not (s > 0 and e * c >= r + h * h / s and c > X.size * (2 * closed.size * d + d * d)):
        raise Undecided("the approximate Riccati solution is not accurate enough to be certified")
    roots = arb_mat([[X.balls[i, i].abs_upper().sqrt()] for i in range(A.shape[0])])
    return P0 + Matrix(roots * (roots * scalars.around(0, e)).transpose())


def _lyapunov_factor(closed: Matrix) -> Matrix:
    """A point Z for which X = Z Z' roughly solves X = I + closed' X closed, by doubling in floating point."""
    power, X = closed.floats, np.eye(closed.shape[0])
    with np.errstate(all="ignore"):
        for _ in range(64):
            X = X + power.T @ X @ power
            power = power @ power
            if not np.abs(power).max() > 1e-12:
                break
        try:
            return Matrix.point(np.linalg.cholesky((X + X.T) / 2))
        except np.linalg.LinAlgError:
            raise Undecided("the approximate Riccati solution does not stabilise") from None


@dataclass(frozen=True)
class Dichotomy:
    """Encloses a solution of Pi = M + A'Pi F, with F = (I + G Pi)^-1 A, for which F and `adjoint` are both stable.

    `adjoint` is A'(I + Pi G)^-1 and `reach` is (I + G Pi)^-1 G. The roots of det [[xI - A, xG], [M, xA' - I]] are the
    eigenvalues of F and the inverses of those of `adjoint`: so exactly half lie inside the unit circle and none on it.
    """

    Pi: Matrix
    F: Matrix
    adjoint: Matrix
    reach: Matrix


def linearise(A: Matrix, G: Matrix, M: Matrix, Pi: Matrix, back: Matrix | None = None) -> tuple[Dichotomy, Matrix]:
    """The matrices that go with any Pi, stable or not, and the residual of its equation. `back` stands for A'."""
    back = A.T if back is None else back
    inverse = (Matrix.identity(A.shape[0]) + G @ Pi).inverse()
    F, reach, pulled = inverse @ A, inverse @ G, back @ Pi
    return Dichotomy(Pi, F, back - pulled @ reach, reach), M + pulled @ F - Pi


def enclose_near(near: Dichotomy, residual: Matrix) -> Dichotomy:
    """Encloses a solution near the point `near.Pi`, and the matrices that go with it. Their stability is not tested.

    With the point's F, D = adjoint and N = reach, the correction X obeys X - D X F = residual - D X N X
    (I + N X)^-1 F. The right side, put through the inverse of the left, maps a small ball into itself (Brouwer).
    If the equation and the point are symmetric, it maps symmetric X to symmetric X, so the solution is symmetric too.
    """
    for bound in (series.stein_gain, series.gramian_gain):
        gain = bound(near.adjoint, near.F)
        x = scalars.upper(2 * gain * residual.size)
        turn = near.reach.stretch * x
        if 2 * turn < 1:
            remainder = near.adjoint.stretch * x * turn * near.F.stretch / (1 - turn)
            if gain * (residual.size + remainder) <= x:
                # F, reach and adjoint change by the factor (I + N X)^-1 on the left, or (I + X N)^-1 on the right.
                moved = [part.widened(part.stretch * turn / (1 - turn)) for part in (near.F, near.adjoint, near.reach)]
                return Dichotomy(near.Pi.widened(x), *moved)
    raise Undecided("the approximate solution is not accurate enough to be certified")


def enclose_dichotomy(A: Matrix, G: Matrix, M: Matrix, candidate: Matrix) -> Dichotomy:
    """Encloses the solution near the candidate. M need not be symmetric, nor A invertible."""
    if candidate.shape != A.shape:
        raise Undecided("the approximate solution has the wrong shape")
    solution = enclose_near(*linearise(A, G, M, candidate.midpoint()))
    if not (series.is_stable(solution.F) and series.is_stable(solution.adjoint)):
        raise Undecided("the approximate solution is not the stable one")
    return solution
