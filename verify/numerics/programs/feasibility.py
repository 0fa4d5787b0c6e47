"""Feasible points, certificates of infeasibility and rays, from a first phase that maximises the least slack."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from flint import arb

from lemmalab.theory.core.budget import Budget
from lemmalab.verify.kernel import entries, subspaces
from lemmalab.verify.kernel.conic import Cone, Constraint, Linear, Optimum, Program, Proposal, assembled, verified
from lemmalab.verify.kernel.flat import spreading, stacked
from lemmalab.verify.kernel.matrix import Matrix, above, diagonal
from lemmalab.verify.kernel.scalars import ONE, GaveUp
from lemmalab.verify.numerics.programs import balls, vertices
from lemmalab.verify.numerics.programs.frames import plain_frames
from lemmalab.verify.numerics.programs.work import newton_work

_IN_DOUBLES, _IN_LONG_FLOATS = 10**10, 5 * 10**5  # multiplications in one step of the interior-point method


def _first_phase(program: Program, *, strict_only: bool) -> Program:
    """Minimise s >= -1, where each inequality, or each strict one, gains s times the centre of its cone."""
    last, one = len(program.variables), Matrix.identity(1)

    def relaxed(each: Constraint) -> Constraint:
        if each.cone.kind == "zero" or (strict_only and not each.strict):
            return each
        gain = Linear(entries.column(entries.of(each.cone.centre)))
        return Constraint(each.cone, each.constant, {**each.terms, last: gain})

    floor = Constraint(Cone("nonnegative", 1), one, {last: Linear(one)})
    costs = [*program.without_objective.costs, one]
    return Program([*program.variables, Cone("free", 1)], costs, [*map(relaxed, program.constraints), floor])


def _solutions(program: Program, budget: Budget) -> Iterator[Proposal]:
    """Ever better ones."""
    if program.is_polyhedral:
        with suppress(GaveUp):
            found = vertices.optimum(program).proof
            yield replace(found, multipliers=found.multipliers or found.conflict)
        return
    from lemmalab.verify.numerics.programs import precisions, refining

    frames, work = plain_frames(program), newton_work(program)
    framed, unit = frames.applied(program)
    for algebra, most in ((precisions.Doubles(), _IN_DOUBLES), (precisions.Long(), _IN_LONG_FLOATS)):
        for found in refining.proposals(framed, algebra, arb(0.01), arb(1e-4), budget) if work <= most else ():
            yield frames.restored(found, unit)


def _inconsistent(program: Program) -> Proposal:
    """Multipliers of the equations alone that combine them to 0 = -1, if there are any."""
    cones = program.multiplier_cones
    A, b = stacked(program, program.constraints)
    spread = diagonal(*(spreading(cone) * int(cone.kind == "free") for cone in cones))
    y = subspaces.solution(above(A.T, b.T) @ spread, above(Matrix.zeros(A.shape[1]), -Matrix.identity(1)))
    return Proposal(conflict=None if y is None else assembled(cones, entries.of(y)))


def _candidates(program: Program, budget: Budget) -> Iterator[Proposal]:
    yield Proposal([Matrix.zeros(*cone.shape) for cone in program.variables])
    if not program.is_polyhedral and any(each.cone.kind == "zero" for each in program.constraints):
        yield _inconsistent(program)
    from lemmalab.verify.numerics.programs.repair import Repair, roundings  # scipy is slow to load

    repair = Repair(program)
    for strict_only in (False, True) if any(each.strict for each in program.constraints) else (False,):
        for found in _solutions(_first_phase(program, strict_only=strict_only), budget):
            own = Proposal(found.point and found.point[:-1], found.multipliers and found.multipliers[:-1])
            for each in [own] if program.is_polyhedral else map(repair, (own, *roundings(program, own))):
                yield Proposal(each.point, conflict=each.multipliers)


def decided(program: Program, budget: Budget | None = None) -> Proposal:
    """A feasible point or a conflict that passes the check, or else nothing. Constraints may be strict."""
    for candidate in _candidates(balls.centre(program.without_objective), budget or Budget()):
        found = verified(program, candidate)
        if found.upper is not None or found.infeasible:
            return found.proof
    return Proposal()


def of_no_value(program: Program, best: Optimum, budget: Budget) -> Proposal:
    """A conflict, or a feasible point with a ray, where the bounds so far leave room for one."""
    found = decided(program, budget) if best.upper is None else best.proof
    if found.point is None or best.lower is not None:
        return found
    slopes = {i: Linear(-entries.column(entries.of(cost)).T) for i, cost in enumerate(program.costs)}
    descent = Constraint(Cone("nonnegative", 1), Matrix.of([[-ONE]]), slopes)
    rays = program.recession
    return Proposal(found.point, ray=decided(replace(rays, constraints=[*rays.constraints, descent]), budget).point)
