"""Exact solutions of linear programs: the vertex that HiGHS points to, or else pivoting."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from lemmalab.verify.kernel import subspaces
from lemmalab.verify.kernel.conic import Cone, Linear, Optimum, Program, Proposal, assembled, verified
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ONE, GaveUp
from lemmalab.verify.numerics.pivoting import lemke
from lemmalab.verify.numerics.programs.flat import all_constraints, stacked

_PIVOT_FIRST = 60  # rows and columns together; up to this, pivoting on short numbers is quicker than cvxpy
_MOST_PIVOTED = 800


def optimum(program: Program) -> Optimum:
    """The exact value, or a proof that the program is infeasible or unbounded."""
    size = sum(cone.size for cone in (*program.variables, *program.multiplier_cones))
    tables = (term.table for each in program.constraints for term in each.terms.values())
    short = all(entry.height_bits() < 20 for table in tables for entry in table.raw.entries())
    for propose in (_vertex, _conflict) if size > (_PIVOT_FIRST if short else _PIVOT_FIRST // 3) else ():
        with suppress(GaveUp):
            found = verified(program, propose(program))
            if found.infeasible or (found.upper is not None and found.lower == found.upper):
                return found
    if size > _MOST_PIVOTED:
        raise GaveUp(
            f"the solver's vertex failed the exact check, and exact pivoting takes at most {_MOST_PIVOTED} "
            f"variables and constraints together, where there are {size}"
        )
    return verified(program, _pivoted(program))


def _vertex(program: Program) -> Proposal:
    """The point where the tightest independent constraints meet, and multipliers on those that the solver priced."""
    from lemmalab.verify.numerics.programs.floating import solution

    constraints = all_constraints(program)
    near, (A, b), cost = solution(program), stacked(program, constraints), above(*program.costs)
    assert near.point is not None
    assert near.multipliers is not None
    signed = [
        R
        for R, cone in zip(program.reduced_costs(near.multipliers), program.variables, strict=True)
        if cone.kind != "free"
    ]
    x, y = above(*near.point), above(*near.multipliers, *signed).floats.ravel()
    equation = np.array([each.cone.kind == "zero" for each in constraints for _ in each.cone.places])
    slack = np.abs((A @ x + b).floats.ravel()) / (np.abs(A.floats).max(axis=1) + 1e-300)
    ranked = np.lexsort((slack, np.abs(y) <= 1e-9 * np.abs(y).max(), ~equation))
    tight = ranked[slack[ranked] <= 1e-7 * np.abs(x.floats).max()].tolist()
    rows = [tight[k] for k in subspaces.independent_columns(A.picked(rows=tight).T)]
    basis = A.picked(rows=rows)
    move, prices = subspaces.solution(basis, -(basis @ x + b.picked(rows=rows))), subspaces.solution(basis.T, cost)
    if move is None or prices is None:
        raise GaveUp("the solver's point is not near a vertex")
    return Proposal(
        assembled(program.variables, (x + move).raw.entries()),
        assembled(program.multiplier_cones, subspaces.placed(prices, rows, A.shape[0]).raw.entries()),
    )


def _conflict(program: Program) -> Proposal:
    """The multipliers of the program that loosens all inequalities by the least amount."""
    last = len(program.variables)
    loosened = [
        replace(each, terms={**each.terms, last: Linear(column([ONE] * each.cone.size))})
        if each.cone.kind == "nonnegative"
        else each
        for each in program.constraints
    ]
    costs = [*(cost * 0 for cost in program.costs), column([ONE])]
    return Proposal(
        conflict=_vertex(Program([*program.variables, Cone("nonnegative", 1)], costs, loosened)).multipliers
    )


def _as_differences(kinds: list[str]) -> Matrix:
    """The matrix that makes a vector from nonnegative numbers: a free entry is the difference of two."""
    one = Matrix.identity(len(kinds))
    return beside(one, -one.picked(columns=[i for i, kind in enumerate(kinds) if kind == "free"]))


def _pivoted(program: Program) -> Proposal:
    """The optimality conditions of the primal and the dual are one complementarity problem."""
    cones = program.variables, program.multiplier_cones
    X, Y = (_as_differences([cone.kind for cone in each for _ in cone.places]) for each in cones)
    A, b = stacked(program, program.constraints)
    A, b, cost = Y.T @ A @ X, Y.T @ b, X.T @ above(*program.costs)
    m, n = A.shape
    M = above(beside(Matrix.zeros(n, n), -A.T), beside(A, Matrix.zeros(m, m)))

    def parts(z: Matrix) -> tuple[list[Matrix], list[Matrix]]:
        x, y = X @ z.picked(rows=range(n)), Y @ z.picked(rows=range(n, n + m))
        return assembled(cones[0], x.raw.entries()), assembled(cones[1], y.raw.entries())

    found = lemke(M, above(cost, b))
    if found.solved:
        return Proposal(*parts(found.z))
    feasible = lemke(M, above(cost * 0, b))
    if feasible.solved:
        return Proposal(point=parts(feasible.z)[0], ray=parts(found.z)[0])
    return Proposal(conflict=parts(feasible.z)[1])
