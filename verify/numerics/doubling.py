"""An approximate Riccati solution for a small, possibly ill-conditioned problem, at the working precision.

It needs no library solver, so a certificate need not store it.
"""

from flint import arb, ctx

from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided


def stabilising(A: Matrix, B: Matrix, Q: Matrix, R: Matrix) -> Matrix:
    """The cost of a horizon that doubles at each step, for semidefinite Q and definite R.

    A trace of the identity is added to Q, so that the limit stabilises even the modes that Q does not see.
    """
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
