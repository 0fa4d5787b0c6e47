"""The exact solution of a convex quadratic program, on the active set that Clarabel's solution shows."""

import numpy as np

from lemmalab.verify.kernel.conic import Program, Proposal
from lemmalab.verify.kernel.layout import entries, kinds, split, whole
from lemmalab.verify.kernel.scalars import ONE, ZERO
from lemmalab.verify.kernel.sparse import Sparse
from lemmalab.verify.numerics.programs import floating
from lemmalab.verify.numerics.programs.elimination import Elimination

_MOST_CORRECTIONS = 6


def solution(program: Program) -> Proposal:
    """A row that the exact point violates joins the active set, and one with a negative multiplier leaves it.

    The conditions H x + c = A'y and A x + b = 0 are solved for a change of the solver's values. Where solutions are
    many, one that is near the solver's stays feasible.
    """
    found, (A, b) = floating.solution(program), whole(program)
    assert program.curvature is not None
    H, c, (height, size) = Sparse.dense(program.curvature), entries(program.costs), A.shape
    x, y, active = entries(found.point or ()), entries(found.multipliers or ()), None
    signed = np.flatnonzero(kinds(program.variables) != "free")
    y, b = np.append(y, (H.times(x) + c - A.adjoint.times(y))[signed]), np.append(b, np.full(len(signed), ZERO))
    A = Sparse.of((len(b), size), A.moved(), (height + np.arange(len(signed)), signed, np.full(len(signed), ONE)))
    equal = np.append(kinds(program.multiplier_cones) == "free", np.zeros(len(signed), bool))
    for _ in range(_MOST_CORRECTIONS):
        slacks = A.times(x) + b
        before, active = active, np.flatnonzero(equal | (y >= slacks))
        if before is not None and np.array_equal(active, before):
            break
        rows, prices, y = A.picked(active), y[active], np.full(len(b), ZERO)
        K = Sparse.of((size + len(active),) * 2, H.moved(), (-rows.adjoint).moved(0, size), rows.moved(size))
        change = Elimination(K).solved(np.append(rows.adjoint.times(prices) - H.times(x) - c, -slacks[active]))
        x, y[active] = x + change[:size], prices + change[size:]
    return Proposal(split(program.variables, x), split(program.multiplier_cones, y))
