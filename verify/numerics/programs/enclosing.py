"""The attempts that are made on a program, in order of cost, until its enclosure is narrow enough."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from flint import arb

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.conic import Optimum, Program, Proposal, verified
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar
from lemmalab.verify.numerics.programs import refining, vertices
from lemmalab.verify.numerics.programs.frames import Frames, plain_frames
from lemmalab.verify.numerics.programs.repair import Repair, roundings

_MARGINS = (2e-9, 2e-7)
# Multiplications in one step of the refinement. In all, it then takes about a second, or a minute.
_CHEAP, _AFFORDABLE = 5 * 10**5, 3 * 10**7
_MOST_ROUNDED = 400  # coordinates


@dataclass(frozen=True)
class Goal:
    """A width that is relative to the value, or else absolute. `aim` is a narrower one, sought where that is cheap."""

    relative: Scalar
    absolute: Scalar = ZERO
    aim: Scalar | None = None

    def tolerance(self, found: Optimum) -> Scalar:
        """The width that is allowed, by the end that is nearer to zero."""
        if found.lower is None or found.upper is None:
            return self.absolute
        size = scalars.maximum(found.lower, -found.upper, ZERO)
        return scalars.lower(scalars.maximum(self.relative * size, self.absolute))

    def met(self, found: Optimum) -> bool:
        """Whether the enclosure is that narrow."""
        return (
            found.lower is not None and found.upper is not None and found.upper - found.lower <= self.tolerance(found)
        )


def _better(one: Optimum, other: Optimum) -> Optimum:
    """Ends from different attempts may be put together."""
    if other.upper is not None and (one.upper is None or other.upper < one.upper):
        one = replace(one, upper=other.upper, proof=replace(one.proof, point=other.proof.point))
    if other.lower is not None and (one.lower is None or other.lower > one.lower):
        one = replace(one, lower=other.lower, proof=replace(one.proof, multipliers=other.proof.multipliers))
    return one


def enclosed(
    program: Program, goal: Goal, frames: Frames | None = None, guesses: Iterable[Proposal] = ()
) -> tuple[Optimum, str]:
    """The best that was proved, and what stood in the way of more. A linear program is solved exactly."""
    best, obstacles = verified(program, Proposal()), []
    if all(cone.kind != "semidefinite" for cone in (*program.variables, *program.multiplier_cones)):
        try:
            return vertices.optimum(program), ""
        except GaveUp as error:
            obstacles.append(str(error))
    work = refining.work(program)
    aim = replace(goal, relative=min(goal.aim, goal.relative)) if goal.aim is not None and work <= _CHEAP else goal
    for guess in guesses:
        best = _better(best, verified(program, guess))
    if aim.met(best):
        return best, ""
    from lemmalab.verify.numerics.programs import floating

    frames, repair = frames or plain_frames(program), Repair(program)
    framed, unit = frames.applied(program)
    small = sum(len(cone.places) for cone in program.variables) <= _MOST_ROUNDED

    def tried(found: Proposal) -> Optimum:
        found, kept = frames.restored(found, unit), best
        for proposal in (found, *(roundings(program, found) if small else ())):
            kept = _better(kept, verified(program, repair(proposal)))
        return kept

    for margin in (*_MARGINS, 0):
        try:
            best = tried(floating.solution(framed, margin))
        except GaveUp as error:
            obstacles.append(str(error))
        if (best.lower is not None and best.upper is not None) or work <= _CHEAP:
            break
    if not aim.met(best) and work <= _AFFORDABLE:
        for found in refining.proposals(framed, arb(aim.relative), arb(aim.absolute / unit)):
            if aim.met(best := tried(found)):
                break
    if goal.met(best):
        return best, ""
    if work > _AFFORDABLE:
        obstacles.append("the program is too large to be refined in high precision")
    elif best.upper is None or best.lower is None:
        side = "it" if best.upper is None else "its dual"
        obstacles.append(f"{side} may be infeasible, or have no strictly feasible point")
    else:
        obstacles.append(f"refinement with {refining.BITS} bits did not close the gap")
    return best, "; ".join(dict.fromkeys(obstacles))
