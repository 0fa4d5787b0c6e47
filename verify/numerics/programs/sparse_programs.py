"""The attempts on a program with exact and sparse data, which may have large blocks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from lemmalab.verify.kernel import corrected
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.conic import Optimum, Program, Proposal, verified
from lemmalab.verify.kernel.layout import entries, split, starts, whole
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.kernel.sparse import objects, rationals
from lemmalab.verify.numerics.programs import interior, vertices
from lemmalab.verify.numerics.programs.conversion import floats, in_floats
from lemmalab.verify.numerics.programs.enclosing import ANY_WIDTH, Goal, better, enclosed
from lemmalab.verify.numerics.programs.repair import Repair

_MOST_TRIES = 3  # iterates that are checked
_TINY, _MOST_DENSE = 200, 5 * 10**6  # entries of a table, with its zeros


def _proposals(program: Program, goal: Goal) -> Iterator[Proposal]:
    (A, b), cones = whole(program), [each.cone for each in program.constraints]
    offset, relative, absolute = floats(objects([program.offset, goal.relative, goal.absolute]))
    rounded = interior.Floats(in_floats(A), floats(b), floats(entries(program.costs)), offset, program.variables, cones)
    for x, y in islice(interior.solutions(rounded, relative, absolute), _MOST_TRIES):
        yield Proposal(split(program.variables, rationals(x)), split(cones, rationals(y)))


def _without_value(program: Program, best: Optimum, last: Proposal) -> Optimum:
    """The multipliers of an infeasible program grow along a conflict, and the point of an unbounded one along a ray."""
    feasibility = program.without_objective
    repair = Repair(feasibility)
    found = verified(program, Proposal(conflict=repair.dual.met(last.multipliers) if best.upper is None else None))
    if found.infeasible or best.lower is not None:
        return found
    # The last point is so large that rounding would move it.
    first = next(_proposals(feasibility, ANY_WIDTH), Proposal())
    return verified(
        program, Proposal(repair.primal.met(first.point), ray=Repair(program.recession).primal.met(last.point))
    )


def _in_doubles(program: Program, goal: Goal, *, exact_multipliers: bool) -> Optimum:
    best, repair, found = verified(program, Proposal()), Repair(program), Proposal()
    for found in _proposals(program, goal):
        best, lower = better(best, corrected.at_point(program, repair.primal.met(found.point))), None
        if not exact_multipliers and repair.dual.is_dense:
            near = repair.dual.met(found.multipliers, exactly=False)
            lower = corrected.lower_bound(program, near or ())
            best = better(best, Optimum(lower, None, False, False, Proposal(multipliers=near)))
        if lower is None:
            best = better(best, verified(program, Proposal(multipliers=repair.dual.met(found.multipliers))))
        if goal.met(best):
            return best
    other = _without_value(program, best, found)
    return other if other.infeasible or other.unbounded else best


@checker
def optimum(
    program: Program,
    goal: Goal,
    *,
    exact_multipliers: bool = False,
    special: Callable[[], Optimum | None] = lambda: None,
) -> tuple[Optimum, str]:
    """As `enclosed`, with an attempt in doubles. A tiny program often has a solution in simple fractions.

    Unless `exact_multipliers`, those of the result may only be near the ones that prove the lower bound.
    `special` may settle the program by its structure, and is asked before the slow attempts.
    """
    height, width = starts(program.multiplier_cones)[-1], starts(program.variables)[-1]
    best, obstacles = verified(program, Proposal()), list[str]()
    if program.is_polyhedral:
        try:
            return vertices.optimum(program, exact_multipliers=exact_multipliers), ""
        except GaveUp as error:
            obstacles.append(str(error))
    elif (height + width) * width <= _TINY:
        return (found, "") if (found := special()) else enclosed(program, goal)
    try:
        best = _in_doubles(program, goal, exact_multipliers=exact_multipliers) if program.hessian is None else best
    except GaveUp as error:
        obstacles.append(str(error))
    if best.infeasible or best.unbounded or goal.met(best):
        return best, ""
    if best.upper is None and (found := special()):
        return found, ""
    if program.is_polyhedral or max(height, width) ** 2 > _MOST_DENSE:
        return best, "; ".join(
            obstacles
        ) or "double precision did not close the gap, and the program is too large for more"
    found, obstacle = enclosed(program, goal, guesses=[replace(best.proof, multipliers=None)])
    return found if found.infeasible or found.unbounded else better(found, best), obstacle
