"""The exact solution of a convex quadratic program, on the active set that Clarabel's solution shows."""

from lemmalab.verify.kernel import entries, subspaces
from lemmalab.verify.kernel.active_sets import Rows
from lemmalab.verify.kernel.conic import Program, Proposal, assembled
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.numerics.programs import floating

_MOST_CORRECTIONS = 6


def _nearby_solution(K: Matrix, r: Matrix, near: Matrix) -> Matrix:
    """Where solutions are many, one that is near the solver's stays feasible."""
    try:
        return Matrix(K.raw.solve(r.raw))
    except ZeroDivisionError:
        change = subspaces.solution(K, r - K @ near)
    if change is None:
        raise GaveUp("the solver's active set has no stationary point")
    return near + change


def solution(program: Program) -> Proposal:
    """A row that the exact point violates joins the active set, and one with a negative multiplier leaves it."""
    found, rows = floating.solution(program), Rows(program)
    assert found.point is not None
    assert found.multipliers is not None
    x, y, active = above(*found.point), rows.multipliers(found.point, found.multipliers), None
    for _ in range(_MOST_CORRECTIONS):
        pairs = zip(rows.is_equation, entries.of(y), entries.of(rows.A @ x + rows.b), strict=True)
        before, active = active, [i for i, (equation, price, slack) in enumerate(pairs) if equation or price >= slack]
        if active == before:
            break
        both = _nearby_solution(*rows.conditions(active), above(x, y.picked(rows=active)))
        x, prices = both.picked(rows=range(rows.size)), both.picked(rows=range(rows.size, both.shape[0]))
        y = subspaces.placed(prices, active, y.shape[0])
    return Proposal(assembled(program.variables, entries.of(x)), assembled(program.multiplier_cones, entries.of(y)))
