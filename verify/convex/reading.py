"""The answer to a problem whose data may be rounded.

The kernel proves every answer, of the problem as it is read or of one within rounding of it. Which of those is given,
and whether any is, depends on estimates of the rounding. An answer that those could overturn is not given.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from flint import arb, fmpq

from lemmalab.verify.convex import instability
from lemmalab.verify.convex.dependence import Reduction
from lemmalab.verify.convex.loosening import loosened_optimum
from lemmalab.verify.convex.rounding import SINGLE
from lemmalab.verify.convex.sensitivity import SMALL, curvature_error, is_moderate, is_stable, value_error
from lemmalab.verify.convex.system import System
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.conic import Optimum, Proposal
from lemmalab.verify.kernel.scalars import ZERO, GaveUp
from lemmalab.verify.numerics.programs import sparse_programs, vertices
from lemmalab.verify.numerics.programs.enclosing import Goal
from lemmalab.verify.numerics.programs.work import newton_work

_MOST_LOOSENED = 10**7  # work in a step of a semidefinite program, which then needs high precision
_MOST_PIVOTED = 80  # variables and constraints of a loosened linear program, which is solved several times
_NOTHING = Optimum(None, None, False, False, Proposal())
_DEPENDENT = "equations that are dependent up to rounding of the data were treated as dependent"
_LOOSENED = (
    "constraints and costs that are dependent up to rounding of the data were treated as dependent, by loosening each "
    "by its rounding error"
)


@dataclass(frozen=True)
class Answer:
    """What was proved, the `obstacle` to proving more, and the `changes` made to the problem before it was solved."""

    found: Optimum
    obstacle: str = ""
    changes: tuple[str, ...] = ()
    error: fmpq = ZERO  # how far rounding of the data may move the value


def is_settled(found: Optimum, goal: Goal) -> bool:
    """Whether the program is proved infeasible or unbounded, or its value is enclosed narrowly enough."""
    return found.infeasible or found.unbounded or goal.met(found)


def _solved(system: System, goal: Goal, *, exact_multipliers: bool = False) -> Answer:
    special = partial(instability.infeasible, system)
    return Answer(*sparse_programs.optimum(system.program, goal, exact_multipliers=exact_multipliers, special=special))


def _attempt(system: System, goal: Goal, *, exact_multipliers: bool = False) -> Answer:
    """Solves the system without long exact pivoting, since rounding often decides what HiGHS cannot solve."""
    if not system.is_linear:
        return _solved(system, goal, exact_multipliers=exact_multipliers)
    try:
        return Answer(vertices.quick_optimum(system.program, exact_multipliers=exact_multipliers))
    except GaveUp as error:
        return Answer(_NOTHING, str(error))


def _direct(system: System, goal: Goal) -> tuple[Answer, System]:
    """Solves the system without its dependent equations, or with them if that solution violates one by too much."""
    reduction = Reduction.of(system)
    answer = _attempt(reduction.system, goal, exact_multipliers=bool(reduction.columns))
    found = replace(answer.found, proof=reduction.restored(answer.found.proof))
    by_rounding = reduction.misses(found.proof)
    if not all(by_rounding):
        return _attempt(system, goal), system
    return replace(answer, found=found, changes=(_DEPENDENT,) if by_rounding else ()), reduction.system


def _loose(system: System, goal: Goal) -> Optimum | None:
    def solve(loosened: System) -> Optimum | None:
        found = _attempt(loosened, goal).found
        if loosened.is_linear and not is_settled(found, goal) and vertices.size(loosened.program) <= _MOST_PIVOTED:
            found = vertices.optimum(loosened.program)
        return found if is_settled(found, goal) else None

    if not system.is_linear and newton_work(system.program) > _MOST_LOOSENED:
        return None
    found = loosened_optimum(system, solve)
    if found is None:
        return None
    if found.infeasible or found.unbounded:
        # This certificate may only just hold. One of a system that is loosened far more holds with room to spare.
        if not is_stable(system, found, SMALL):
            found = loosened_optimum(system, solve, 16)
        return found if found and (found.infeasible or found.unbounded) and is_stable(system, found, SMALL) else None
    # Loosening shifts the value. Where that shows, as it does for float32, a part of the errors may be enough.
    if 16 * (error := value_error(system, found.proof)) > goal.tolerance(found):
        closer = loosened_optimum(system, solve, 1 / 8)
        return closer if closer and _agree(found, closer, error) else found
    return found


def _agree(one: Optimum, other: Optimum, error: arb) -> bool:
    if one.lower is None or one.upper is None or other.lower is None or other.upper is None:
        return False
    return max(one.lower - other.upper, other.lower - one.upper) <= 4 * error


def is_confirmed(answer: Answer, guessed: Answer, goal: Goal) -> bool:
    """Whether two readings give one status, and values of one sign that differ by no more than their rounding."""
    one, other = answer.found, guessed.found
    if one.upper is None or other.upper is None or one.unbounded or other.unbounded:
        return (one.infeasible and other.infeasible) or (one.unbounded and other.unbounded)
    return _agree(one, other, arb(min(guessed.error, abs(other.upper) / 8) + goal.tolerance(other)))


def _with_error(answer: Answer, system: System, proof: Proposal, goal: Goal) -> Answer:
    """Adds the value's rounding error to the answer, and withholds a sign that this error could change."""
    found, error = answer.found, value_error(system, proof).fmpq()
    if found.lower is None or found.upper is None:
        return answer
    widened = replace(found, lower=found.lower - 2 * error, upper=found.upper + 2 * error)
    if found.lower <= 0 <= found.upper:
        return replace(answer, error=error)
    # The errors of doubles leave room for many roundings, which only loosening uses in full.
    noise = 2 * error if answer.changes or system.precision == SINGLE else error / 16
    if min(abs(found.lower), abs(found.upper)) > noise:
        room = answer.changes and 16 * error <= goal.tolerance(found) and goal.met(widened)
        return replace(answer, found=widened if room else found, error=error)
    if answer.changes and goal.met(found) and arb(error) < SMALL and is_moderate(system, proof, SMALL):
        changes = (*answer.changes, "a value that is 0 up to rounding of the data was taken as 0")
        return Answer(replace(found, lower=ZERO, upper=ZERO), "", changes, error)
    if answer.changes:
        return Answer(_NOTHING, _doubt(found))
    obstacle = f"rounding of the data may move it by {scalars.rounded(error, 1, up=True)}, and so decides its sign"
    return Answer(widened, obstacle, error=error)


def _rests_on_rounded_squares(system: System, found: Optimum) -> bool:
    return found.upper is not None and curvature_error(system, found.proof) > SMALL * abs(arb(found.upper)) > 0


def answered(system: System, goal: Goal, evident: Callable[[], System]) -> Answer:
    """Solves a problem whose data may be rounded. `system` has every possible error, and `evident` the visible ones.

    A tiny constant may be a rounded zero, so it must not make the problem infeasible. But it may well be the value.
    """
    if system.is_exact:
        return _solved(system, goal)

    def as_read(answer: Answer, proof: Proposal) -> Answer:
        judged = _with_error(answer, system, proof, goal)
        plain = answer.changes or judged.error <= goal.tolerance(answer.found)
        return judged if plain else _with_error(answer, evident(), proof, goal)

    direct, solved = _direct(system, goal)
    if is_settled(direct.found, goal) and is_stable(solved, direct.found, system.precision**0.5):
        return as_read(direct, direct.found.proof)
    # Loosening leaves the squares as they are, so it says nothing of a solution that only their rounding makes.
    if (loose := _loose(system, goal)) and not _rests_on_rounded_squares(system, loose):
        if loose.infeasible or (loose.unbounded and direct.found.unbounded and not direct.changes):
            return Answer(loose if loose.infeasible else direct.found)
        if goal.met(direct.found) and _agree(direct.found, loose, value_error(system, loose.proof)):
            return as_read(direct, loose.proof)
        return _with_error(Answer(loose, changes=(_LOOSENED,)), system, loose.proof, goal)
    if system.is_linear and not is_settled(direct.found, goal):
        direct, solved = _solved(system, goal), system
    if is_stable(solved, direct.found, SMALL):
        return as_read(direct, direct.found.proof)
    return Answer(_NOTHING, "; ".join(filter(None, [_doubt(direct.found), direct.obstacle])))


def _doubt(found: Optimum) -> str:
    if found.infeasible or found.unbounded:
        return (
            f"as it is read the problem is {'infeasible' if found.infeasible else 'unbounded'}, but by so little that "
            "rounding of the data may be the cause; pass rounding='none' if the data are exact"
        )
    return "rounding of the data may decide it, since some constraints or variables are nearly dependent"
