"""Approximate Riccati solutions by doubling the horizon: at the working precision, or in floats for a large problem.

They need no library solver, so a certificate need not store them.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.candidates import note_approximation
from lemmalab.verify.kernel.lq.regulator import Expansion, Regulator
from lemmalab.verify.kernel.matrix import Array, Arrayed, Matrix
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import NoValue, Undecided, as_fraction

_MOST_SNAPPED = 8  # states


def snapped(P: Matrix) -> Matrix:
    """P rounded to fractions with small denominators, if that changes only its last bits; otherwise P itself."""
    if P.shape[0] > _MOST_SNAPPED:
        return P
    rows = P.rational_midpoint().rows
    short = Matrix.rational([as_fraction(x).limit_denominator(10**4) for x in row] for row in rows)
    return short if (short - P).size <= P.size * arb(2) ** (24 - ctx.prec) else P


def is_zero_the_root(problem: Regulator) -> bool:
    """Whether P = 0 is the stabilising root, which no iteration would reach to a relative accuracy."""
    if problem.N.is_zero and not problem.Q.is_zero:
        return False
    with suppress(NoValue):
        K = problem.gain(Matrix.zeros(*problem.A.shape))
        return problem.weight(K).is_zero and problem.stabilises(K)
    return False


def stable_root(problem: Regulator, *, detectable: bool = False) -> Matrix:
    """A candidate for `lq.regulator.enclose`: the limit of long horizons, refined by starting again from it.

    The first terminal cost is a multiple of the identity, so that the limit stabilises even the modes that the cost
    does not see. If the problem is known to be `detectable`, it is zero, and then no digits cancel that need refining.
    """
    note_approximation()
    n = problem.A.shape[0]
    if is_zero_the_root(problem):
        return Matrix.zeros(n, n)
    P = (Matrix.identity(n) * (0 if detectable else _terminal_size(problem))).midpoint()
    for _ in range(1 if detectable else 5):
        F, reach, residual = Expansion(problem, P).correction()
        step = horizon_limit(F, F.T, reach, residual)
        P = order.symmetrised(P + step).midpoint()
        if step.size <= P.size * arb(2) ** (-ctx.prec // 2):
            break
    return snapped(P) if problem.exact else P


def _terminal_size(problem: Regulator) -> arb:
    sizes = (problem.Q.size, problem.R.size / problem.B.size**2 if problem.B.size > 0 else 0, 1)
    return arb(next(each for each in sizes if each > 0)) * arb(2).sqrt()


def root_in_floats(problem: Regulator) -> Array:
    """The limit of long horizons with no terminal cost. Raises `Undecided` unless its loop seems stable."""
    P = _solved_in_floats(*_without_terminal_cost(problem), continuous=problem.continuous)
    return (P + P.T) / 2


def root_in_doubles(problem: Regulator) -> Matrix:
    """A candidate for a problem in doubles. The terminal cost is 0, or else a multiple of I."""
    with suppress(np.linalg.LinAlgError, Undecided):
        return _point(root_in_floats(problem))
    return corrected(Expansion(problem, _point(np.eye(problem.A.shape[0]) * float(_terminal_size(problem)))))


def corrected(near: Expansion) -> Matrix:
    """A better candidate in doubles: the limit of long horizons from the point of the expansion."""
    parts = (each.floats for each in (near.F, near.reach, near.residual))
    return near.P + _point(_solved_in_floats(*parts, continuous=near.problem.continuous))


def is_promising(near: Expansion) -> bool:
    """Whether the enclosure around this point may have ten digits. Its relative width is roughly |P| |residual|^2, in
    units of the stage cost."""
    P, residual, Q = (np.abs(each.floats).max() for each in (near.P, near.residual, near.problem.Q))
    return bool(Q == 0 or P / Q * (len(near.P.floats) * residual / Q) ** 2 < 1e-11)


def is_lopsided(near: Expansion) -> bool:
    """Whether P is so far above the stage cost that doubles are unlikely to show its loop to be stable."""
    return bool(np.abs(near.P.floats).max() > 2e7 * np.abs(near.problem.Q.floats).max() > 0)


def _point(X: Array) -> Matrix:
    return Rounded.of_matrix(Arrayed.point_of((X + X.T) / 2))


def _without_terminal_cost(problem: Regulator) -> tuple[Array, Array, Array]:
    """The loop, the reach and the residual of the `Expansion` at P = 0, in floats."""
    A, B, Q, N, R = (getattr(problem, key).floats for key in "ABQNR")
    inverse, discount = np.linalg.inv(R), float(problem.discount)
    G = B @ inverse @ B.T
    if N.any():
        A, Q = A - B @ inverse @ N.T, Q - N @ inverse @ N.T
    return (A - np.eye(len(A)) * (discount / 2), G, Q) if problem.continuous else (A * discount**0.5, G * discount, Q)


def _solved_in_floats(A: Array, G: Array, Q: Array, *, continuous: bool) -> Array:
    """In continuous time, the Cayley transform's shift is the geometric mean of the Hamiltonian's rates."""
    if not continuous:
        return _limit_in_floats(A, G, Q)
    one, shift = np.eye(len(A)), np.exp(np.linalg.slogdet(np.block([[A, G], [Q, -A.T]]))[1] / (2 * len(A)))
    inverse = np.linalg.inv(A := A - one * shift)
    W = np.linalg.inv(A.T + Q @ (moved := inverse @ G)) * (2 * shift)
    return _limit_in_floats(one + W.T, moved @ W, W @ Q @ inverse)


def _limit_in_floats(A: Array, G: Array, M: Array) -> Array:
    """The limit of P <- M + A'P (I + G P)^-1 A from 0."""
    one = np.eye(len(A))
    for _ in range(40):
        inverse = np.linalg.inv(one + G @ M)
        ahead = inverse @ A
        M, power = M + A.T @ (M @ ahead), A @ ahead
        if (size := np.vdot(power, power)) < 1e-15:
            return M
        if not size < 1e100:
            break
        A, G = power, G + A @ (inverse @ G) @ A.T
    raise Undecided("the Riccati recursion has no stabilizing limit that could be found")


def stabilising_gain(problem: Regulator) -> Matrix:
    """The optimal gain for Q = I and R = I, which stabilises if any gain does."""
    n, m = problem.B.shape
    plain = replace(problem, Q=Matrix.identity(n), N=Matrix.zeros(n, m), R=Matrix.identity(m)).fresh()
    with ctx.workprec(2 * ctx.prec):
        return plain.gain(stable_root(plain, detectable=True)).midpoint()


def horizon_limit(A: Matrix, back: Matrix, G: Matrix, M: Matrix, start: Matrix | None = None) -> Matrix:
    """The limit of Pi <- M + back Pi (I + G Pi)^-1 A from the start or from 0, by doubling the horizon.

    Pi may be rectangular, and G and M indefinite.
    """
    note_approximation()
    small, one, before, still = arb(2) ** (4 - ctx.prec), Matrix.identity(A.shape[0]), None, 0
    with ctx.workprec(ctx.prec + 64):
        A, back, G, M = (each.midpoint() for each in (A, back, G, M))
        for doublings in range(ctx.prec // 2):
            Pi = M if start is None else (M + back @ start @ (one + G @ start).midpoint().inverse() @ A).midpoint()
            still = still + 1 if before is not None and (Pi - before).size <= small * Pi.size else 0
            # Behind a delay or a weak input Pi may stall early, so the terminal cost's influence must contract too.
            if still and A.size * back.size < 1:
                return Pi
            if not A.size * back.size < arb(2) ** (8 * ctx.prec) and doublings:
                break
            inverse = (one + G @ M).midpoint().inverse().midpoint()
            ahead, reach, pulled = inverse @ A, inverse @ G, back @ M
            A, back, G, M, before = (
                each.midpoint()
                for each in (A @ ahead, (back - pulled @ reach) @ back, G + A @ reach @ back, M + pulled @ ahead, Pi)
            )
    raise Undecided("the Riccati recursion has no stabilizing limit that could be found")


def stein_sum(F: Matrix, X: Matrix) -> Matrix:
    """Roughly sum_t F'^t X F^t, at the working precision."""
    note_approximation()
    F, X = F.midpoint(), X.midpoint()
    for _ in range(ctx.prec):
        if F.size * F.size < arb(2) ** -ctx.prec:
            return X
        if not F.size < arb(2) ** (4 * ctx.prec):
            break
        F, X = F.squared.midpoint(), (X + F.T @ X @ F).midpoint()
    raise Undecided("an approximate closed loop is not stable")
