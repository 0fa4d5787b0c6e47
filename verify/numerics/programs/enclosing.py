"""The attempts that are made on a program, in order of cost, until its enclosure is narrow enough."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce

from flint import arb, fmpq

from lemmalab.theory.core.budget import Budget
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.conic import Optimum, Program, Proposal, verified
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar
from lemmalab.verify.numerics.programs import balls, feasibility
from lemmalab.verify.numerics.programs.frames import Frames, plain_frames
from lemmalab.verify.numerics.programs.work import newton_work

_MARGIN = 1e-8
# Multiplications in one step of the refinement. In high precision, it then takes about a second, or a minute.
_CHEAP, _AFFORDABLE = 5 * 10**5, 3 * 10**7
_AFFORDABLE_IN_DOUBLES = 10**10
_AIMS = (fmpq(1, 10**10), fmpq(2, 10**8))  # of an eager goal, up to the first two of those
_MOST_ROUNDED = 400  # coordinates


@dataclass(frozen=True)
class Goal:
    """A width relative to the value, or else absolute. If `eager`, a narrower one is sought where that is cheap."""

    relative: Scalar
    absolute: Scalar = ZERO
    eager: bool = False

    def narrowed(self, relative: Scalar) -> "Goal":
        """The goal at that width, if it is eager."""
        return replace(self, relative=min(relative, self.relative)) if self.eager else self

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


ANY_WIDTH = Goal(ZERO, fmpq(10**100))


def better(one: Optimum, other: Optimum) -> Optimum:
    """Combines two results, taking the better lower bound and the better upper bound."""
    if other.upper is not None and (one.upper is None or other.upper < one.upper):
        one = replace(one, upper=other.upper, proof=replace(one.proof, point=other.proof.point))
    if other.lower is not None and (one.lower is None or other.lower > one.lower):
        one = replace(one, lower=other.lower, proof=replace(one.proof, multipliers=other.proof.multipliers))
    return one


class _Attempts:
    """The best that has been proved of a semidefinite program so far, and what stood in the way."""

    def __init__(self, program: Program, frames: Frames, best: Optimum) -> None:
        self.program, self.frames, self.best, self.obstacles = program, frames, best, list[str]()
        from lemmalab.verify.numerics.programs.repair import Repair  # scipy is slow to load, and recheck needs none

        self.repair, (self.framed, self.unit) = Repair(program), frames.applied(program)

    def tried(self, found: Proposal) -> Optimum:
        """What one solution proves, as it is or rounded."""
        found = self.frames.restored(found, self.unit)
        small = sum(len(cone.places) for cone in self.program.variables) <= _MOST_ROUNDED
        from lemmalab.verify.numerics.programs.repair import roundings

        proposals = (found, *(roundings(self.program, found) if small else ()))
        latest = reduce(better, (verified(self.program, self.repair(each)) for each in proposals))
        self.best = better(self.best, latest)
        return latest

    def by_cvxpy(self, goal: Goal, margin: float, tries: int) -> None:
        """Solves with cvxpy at a margin inside the cones. The margin grows if a bound fails, and else shrinks."""
        from lemmalab.verify.numerics.programs import floating

        for _ in range(tries):
            try:
                latest = self.tried(floating.solution(self.framed, margin))
                margin *= 10 if latest.lower is None or latest.upper is None else 0.1
            except GaveUp as error:
                self.obstacles.append(str(error))
                margin /= 5
            if goal.met(self.best):
                return

    def by_refining(self, goal: Goal, budget: Budget, *, long: bool) -> None:
        from lemmalab.verify.numerics.programs import precisions, refining

        algebra = precisions.Long() if long else precisions.Doubles()
        for found in refining.proposals(
            self.framed, algebra, arb(goal.relative), arb(goal.absolute / self.unit), budget
        ):
            self.tried(found)
            if goal.met(self.best):
                return


@checker
def enclosed(
    program: Program,
    goal: Goal,
    frames: Callable[[], Frames] | None = None,
    guesses: Iterable[Proposal] = (),
    budget: Budget | None = None,
) -> tuple[Optimum, str]:
    """The best that was proved, and what stood in the way of more. A linear or quadratic program is solved exactly."""
    obstacles, work, budget = [], newton_work(program), budget or Budget()
    if not program.is_convex:
        return verified(program, Proposal()), "the objective is not shown to be convex"
    if program.is_polyhedral:
        try:
            return balls.optimum(program), ""
        except GaveUp as error:
            if program.hessian is not None:
                return verified(program, Proposal()), str(error)
            obstacles.append(str(error))
    unpriced = Proposal(multipliers=[Matrix.zeros(*cone.shape) for cone in program.multiplier_cones])
    best = reduce(better, (verified(program, guess) for guess in (unpriced, *guesses)))
    aim = goal.narrowed(_AIMS[0] if work <= _CHEAP else _AIMS[1] if work <= _AFFORDABLE else goal.relative)
    if aim.met(best):
        return best, ""
    attempts = _Attempts(program, frames() if frames else plain_frames(program), best)
    attempts.by_cvxpy(goal, _MARGIN if work > _AFFORDABLE else _MARGIN / 5, 1 if work <= _CHEAP else 2)
    if not aim.met(attempts.best) and work <= _AFFORDABLE_IN_DOUBLES:
        attempts.by_refining(aim, budget, long=False)
    if attempts.best.lower is None or attempts.best.upper is None:
        found = verified(program, feasibility.of_no_value(program, attempts.best, budget))
        if found.infeasible or found.unbounded:
            return found, ""
    last = aim if work <= _CHEAP else goal
    if not last.met(attempts.best) and work <= _AFFORDABLE:
        attempts.by_refining(last, budget, long=True)
    best, obstacles = attempts.best, obstacles + attempts.obstacles
    if goal.met(best):
        return best, ""
    if work > _AFFORDABLE:
        obstacles.append("the program is too large to be refined in high precision")
    elif best.upper is None or best.lower is None:
        obstacles.append(
            f"{'it' if best.upper is None else 'its dual'} may be infeasible, or have no strictly feasible point"
        )
    else:
        obstacles.append("refinement in high precision did not close the gap")
    return best, "; ".join(dict.fromkeys(obstacles))
