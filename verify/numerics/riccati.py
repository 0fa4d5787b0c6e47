"""Approximate solutions of Riccati equations in floats, improved by Newton steps to the working precision."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce

import numpy as np
from flint import arb, ctx
from numpy.typing import NDArray

from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lyapunov import Lyapunov
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import Undecided, Undefined
from lemmalab.verify.numerics import doubling

Array = NDArray[np.float64]
_ROOT = "stabilizing Riccati solution"


@contextmanager
def solver(goal: str) -> Iterator[None]:
    """A solver's failure proves nothing, and its warnings are moot because the kernel checks the result."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            yield
        except (np.linalg.LinAlgError, ValueError, Undefined):
            raise Undecided(f"the floating-point solver found no {goal}") from None


def stein_solver(U: Array, V: Array) -> Callable[[Array], Array]:
    """The map from X to roughly sum_j U^j X V^j, by doubling."""
    powers: list[tuple[Array, Array]] = []
    while len(powers) < 64 and np.abs(U).max(initial=0) * np.abs(V).max(initial=0) > 1e-18:
        powers.append((U, V))
        U, V = U @ U, V @ V
    return lambda X: reduce(lambda Y, pair: Y + pair[0] @ Y @ pair[1], powers, X)


def stable_root(problem: Regulator, *, polished: bool = True) -> Matrix:
    """A candidate for `lq.regulator.enclose`. It has double precision unless it is `polished`.

    Newton's steps start from doubling, which spares loading scipy. If that fails, as for a singular R, scipy solves.
    """
    n = problem.A.shape[0]
    if doubling.is_zero_the_root(problem):
        return Matrix.zeros(n, n)
    if polished:
        with suppress(Undecided), solver(_ROOT):
            return _polished(problem, Matrix.point(doubling.root_in_floats(problem)))
    import scipy.linalg  # slow to load

    with solver(_ROOT):
        # The equation is homogeneous in the weights, and scipy is most accurate when Q is near 1.
        scale = np.abs(problem.Q.floats).max() or np.abs(problem.R.floats).max() or 1.0
        A, B = np.hsplit(problem.damped(beside(problem.A, problem.B)).floats, [n])
        Q, R = ((each.floats + each.floats.T) / (2 * scale) for each in (problem.Q, problem.R))
        solve = scipy.linalg.solve_continuous_are if problem.continuous else scipy.linalg.solve_discrete_are
        P = Matrix.point(solve(A, B, Q, R, s=problem.N.floats / scale) * scale)
        return _polished(problem, P) if polished else P


def _polished(problem: Regulator, P: Matrix) -> Matrix:
    """The root near P, by Newton's steps with residuals in balls and corrections in floats."""
    last = None
    for _ in range(ctx.prec // 8):
        K = problem.gain(P).midpoint()
        residual = problem.residual(P, K).midpoint()
        if residual.is_zero:
            return doubling.snapped(P)
        summed = Lyapunov(problem.loop(K).floats, continuous=problem.continuous)
        step = Matrix.point(summed((residual * (1 / residual.size)).floats)) * residual.size
        P = order.symmetrised(P + step).midpoint()
        stalled = last is not None and not step.size < last / 4  # as it must at the radius of the data
        if step.size <= P.size * arb(2) ** (-ctx.prec // 2 if stalled else 32 - ctx.prec):
            return doubling.snapped(P)
        if stalled:
            break
        last = step.size
    raise Undecided(f"the floating-point solver found no {_ROOT}")


def separating_factors(left: Matrix, right: Matrix) -> Matrix:
    """The `factors` for `count_pencil_roots`, with one more column: 1 in the rows for roots inside."""
    import scipy.linalg

    with solver("splitting of the roots"):
        parts = []
        for side, top, bottom in (("iuc", left.floats, right.floats), ("ouc", right.floats, left.floats)):
            _, _, alpha, beta, _, vectors = scipy.linalg.ordqz(left.floats, right.floats, sort=side)
            count = np.sum(np.abs(alpha) < np.abs(beta) if side == "iuc" else np.abs(alpha) > np.abs(beta))
            image = bottom @ vectors[:, :count]
            motion = np.linalg.lstsq(image, top @ vectors[:, :count])[0]
            weight = stein_solver(motion.T, motion)(np.eye(count))
            parts.append(image @ np.linalg.inv(np.linalg.cholesky(weight).T))
        factors = np.linalg.inv(np.hstack(parts))
    return beside(Matrix.point(factors), Matrix.point(1.0 * (np.arange(len(factors)) < parts[0].shape[1])))
