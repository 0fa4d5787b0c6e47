"""Candidates for `lq.regulator.enclose`: from scipy, or by policy iteration at the working precision."""

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import order, series
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided, as_fraction
from lemmalab.verify.numerics import doubling

_MOST_SNAPPED = 8  # states


def snapped(P: Matrix) -> Matrix:
    """P rounded to fractions with small denominators, if that changes only its last bits; otherwise P itself."""
    if P.shape[0] > _MOST_SNAPPED:
        return P
    rows = P.rational_midpoint().rows
    short = Matrix.rational([as_fraction(x).limit_denominator(10**4) for x in row] for row in rows)
    return short if (short - P).size <= P.size * arb(2) ** (24 - ctx.prec) else P


def from_scipy(problem: Regulator) -> Matrix:
    """scipy's solution, improved by Newton steps whose residual is in balls and whose correction is in floats."""
    import scipy.linalg

    from lemmalab.verify.numerics.riccati import solver, stein_solver

    zero = Matrix.zeros(*problem.A.shape)
    if definite(problem.R) and problem.weight(K := problem.gain(zero)).is_zero and series.is_stable(problem.loop(K)):
        return zero  # iterating to a relative accuracy would never reach it
    with solver("stabilizing Riccati solution"):
        scale = np.abs(problem.weights.floats).max() or 1.0
        A, B = (problem.damped(each).floats for each in (problem.A, problem.B))
        Q, R = ((each.floats + each.floats.T) / (2 * scale) for each in (problem.Q, problem.R))
        P = Matrix.point(scipy.linalg.solve_discrete_are(A, B, Q, R, s=problem.N.floats / scale) * scale)
        last = None
        for _ in range(ctx.prec // 8):
            if not definite(problem.stage(P)[0]):
                break
            K = problem.gain(P).midpoint()
            F, residual = problem.loop(K).floats, (problem.backup(P, K) - P).midpoint()
            if residual.is_zero:
                return snapped(P)
            step = Matrix.point(stein_solver(F.T, F)((residual * (1 / residual.size)).floats)) * residual.size
            P = order.symmetrised(P + step).midpoint()
            if last is not None and not step.size < last / 4:  # as far as the data's own radius allows
                if step.size <= P.size * arb(2) ** (-ctx.prec // 2):
                    return snapped(P)
                break
            if step.size <= P.size * arb(2) ** (32 - ctx.prec):
                return snapped(P)
            last = step.size
    raise Undecided("the floating-point solver found no stabilizing Riccati solution")


def stabiliser(problem: Regulator) -> Matrix:
    """The optimal gain for Q = I and R = I, which stabilises if any gain does."""
    n, m = problem.B.shape
    plain = Regulator(
        problem.A, problem.B, Matrix.identity(n), Matrix.zeros(n, m), Matrix.identity(m), problem.discount
    )
    with ctx.workprec(2 * ctx.prec):
        A, B = (problem.damped(Matrix(each.raw)) for each in (problem.A, problem.B))
        return plain.gain(doubling.horizon_limit(A, A.T, B @ B.T, plain.Q)).midpoint()


def by_policy_iteration(problem: Regulator) -> Matrix:
    """Policy iteration from any stabilising gain. If the solution exists, every step is convex and stabilises."""
    K, P, small = stabiliser(problem), None, arb(2) ** (-2 * ctx.prec // 3)
    for _ in range(ctx.prec):
        before, P = P, order.symmetrised(doubling.stein_sum(problem.loop(K), problem.weight(K))).midpoint()
        if not definite(problem.stage(P)[0]):
            break
        if before is not None and (P - before).size <= small * P.size:
            return snapped(P)
        K = problem.gain(P).midpoint()
    raise Undecided("policy iteration did not reach a stabilizing solution with R + B'PB positive definite")
