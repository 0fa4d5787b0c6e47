"""Candidates for `lq.regulator.enclose`: from scipy, or by policy iteration at the working precision."""

from flint import ctx

from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.numerics import doubling


def stabiliser(problem: Regulator) -> Matrix:
    """The optimal gain for Q = I and R = I, which stabilises if any gain does."""
    n, m = problem.B.shape
    plain = Regulator(
        problem.A, problem.B, Matrix.identity(n), Matrix.zeros(n, m), Matrix.identity(m), problem.discount
    )
    with ctx.workprec(2 * ctx.prec):
        A, B = (problem.damped(Matrix(each.raw)) for each in (problem.A, problem.B))
        return plain.gain(doubling.horizon_limit(A, A.T, B @ B.T, plain.Q)).midpoint()
