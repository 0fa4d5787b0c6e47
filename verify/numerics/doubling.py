"""An approximate Riccati solution for a small, possibly ill-conditioned problem, at the working precision.

It needs no library solver, so a certificate need not store it.
"""

from flint import arb, ctx

from lemmalab.verify.kernel.candidates import note_approximation
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided


def stabilising(A: Matrix, B: Matrix, Q: Matrix, R: Matrix) -> Matrix:
    """The cost of a horizon that doubles at each step, for semidefinite Q and definite R.

    A trace of the identity is added to Q, so that the limit stabilises even the modes that Q does not see.
    """
    note_approximation()
    small, one = arb(2) ** -ctx.prec, Matrix.identity(A.shape[0])
    with ctx.workprec(2 * ctx.prec):
        G = (B @ R.midpoint().inverse() @ B.T).midpoint()
        A, P = A.midpoint(), (Q + one * (small * (1 if Q.is_zero else Q.size))).midpoint()
        for _ in range(ctx.prec):
            inverse = (one + G @ P).midpoint().inverse()
            step = (A.T @ P @ inverse @ A).midpoint()
            A, G, P = (each.midpoint() for each in (A @ inverse @ A, G + A @ inverse @ G @ A.T, P + step))
            if A.size < small:
                return P
            if not A.size < arb(2) ** (4 * ctx.prec):
                break
    raise Undecided("no stabilising Riccati solution was found")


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
