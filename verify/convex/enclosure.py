"""`lemmalab.enclose`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, get_args

import cvxpy
import numpy as np
from flint import ctx

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Fact
from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.convex.reading import Answer, answered, is_confirmed, is_settled
from lemmalab.verify.convex.rounding import SINGLE, Rounding
from lemmalab.verify.convex.translate import Translation
from lemmalab.verify.engine.check import check_alone
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.conic import Optimum
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, as_fraction
from lemmalab.verify.kernel.sparse import rounded
from lemmalab.verify.kernel.verdict import Verdict
from lemmalab.verify.numerics.programs.enclosing import Goal

_narrow = Symbol("the enclosure", "", "the value is enclosed to the width that was asked for")
_CLAIM = Claim("claim", _narrow.meaning, _narrow.meaning, "property", "yours", None, (), Fact(_narrow), ())
_READ = (
    "constants are read as the doubles that cvxpy holds, and combined exactly; so 0.1, 1 / 3, a Fraction, a Decimal, a "
    "long double and an integer beyond 2^53 are each rounded to the nearest double"
)


@dataclass(frozen=True)
class Enclosure:
    """lower <= the value <= upper, whatever the verdict. An end is an exact fraction, or else infinite.

    `scope` says how the data were read, and what was put down to their rounding. `exact_point` gives each variable its
    value, as an array of fractions, at a point that is proved feasible in that reading. `point` is that in floats.
    The exact value of a complex variable has a new first axis, for its real and its imaginary part.
    """

    verdict: Verdict = field(repr=False)
    lower: Fraction | float
    upper: Fraction | float
    point: Mapping[Any, Any] = field(repr=False)
    scope: tuple[str, ...]
    exact_point: Mapping[Any, Any] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        return "\n  scope: ".join([f"{self.verdict.word}: {self.verdict.reason}", *self.scope])


def enclose(
    problem: cvxpy.Problem, *, width: float = 1e-6, absolute: float = 1e-30, rounding: Rounding = "double"
) -> Enclosure:
    """Proves bounds on the value of a linear, convex quadratic, second-order cone or semidefinite cvxpy problem.

    The verdict is `certified` if they are within `width` of the value's size or within `absolute`, or if the problem
    is proved infeasible or unbounded. Otherwise it is `inconclusive`, with the reason. Constraints that are dependent
    up to rounding of the data are treated as dependent, and the scope says so. `rounding` is that of doubles, or
    "none" for exact data, or "coarse" for data that were float32 or have lost digits. The problem is not changed.
    """
    if not isinstance(problem, cvxpy.Problem):
        raise InvalidInput(f"enclose takes a cvxpy.Problem, but was given a {type(problem).__name__}")
    if not (0 <= width < 1 and 0 <= absolute < math.inf):
        raise InvalidInput("width must be from 0 to below 1, and absolute must be finite and not negative")
    if not isinstance(rounding, str) or rounding not in get_args(Rounding):
        raise InvalidInput("rounding must be 'none', 'double' or 'coarse'")
    goal, point, scope = Goal(scalars.exact(float(width)), scalars.exact(float(absolute))), {}, [_READ]
    ends: list[Fraction | float] = [-math.inf, math.inf]
    try:
        with ctx.workprec(256):
            translation, answer = _answered(problem, goal, "none" if rounding == "none" else "coarse")
            if rounding == "double" and (translation.changes or answer.changes) and is_settled(answer.found, goal):
                translation, answer = _without_guesses(problem, goal, translation, answer)
    except NoValue as error:
        settled, reason = False, str(error)
    else:
        found = answer.found
        ends = _ends(found, translation.sign)
        point = translation.values(found.proof.point) if found.proof.point else {}
        settled, reason = is_settled(found, goal), _in_words(found, translation.sign)
        reason += ", up to rounding of the data" if translation.changes or answer.changes else ""
        reason += "" if settled else f"; {answer.obstacle}"
        scope += [*translation.notes, *translation.changes, *answer.changes]
        if (translation.changes or answer.changes) and translation.system.precision == SINGLE:
            scope.append(f"constants that fit a float32 were taken to be off by {SINGLE:.1e} of their size")
        if answer.error > goal.tolerance(found):
            scope.append(f"rounding of the data may move the value by {scalars.rounded(answer.error, 1, up=True)}")

    def finding(view: View) -> Finding:
        if not settled:
            raise GaveUp(reason)
        return Finding(True, reason)

    verdict = check_alone("problem", _CLAIM, [Quantity(_narrow, finding)], "this problem").verdict
    floats = {variable: rounded(value) for variable, value in point.items()}
    floats |= {z: parts[0] + 1j * parts[1] for z, parts in floats.items() if z.is_complex()}
    fractions = {variable: np.vectorize(as_fraction, otypes=[object])(value) for variable, value in point.items()}
    return Enclosure(verdict, ends[0], ends[1], floats, tuple(scope), fractions)


def _answered(problem: cvxpy.Problem, goal: Goal, rounding: Rounding) -> tuple[Translation, Answer]:
    """Before a problem is said to have no value, it is solved again with room for a hidden cancellation."""
    translation = Translation(problem, rounding, wary=True)
    answer = answered(translation.system, goal, lambda: Translation(problem, rounding, wary=False).system)
    found, system = answer.found, translation.system
    no_value = found.infeasible or found.unbounded or (system.is_linear and found.upper is None)
    if no_value and rounding == "coarse" and not system.is_exact:
        wider = Translation(problem, rounding, wary=True, cancelling=True)
        if not wider.system.has_errors_of(system):
            return wider, answered(wider.system, goal, lambda: Translation(problem, rounding, wary=False).system)
    return translation, answer


def _without_guesses(
    problem: cvxpy.Problem, goal: Goal, coarse: Translation, guessed: Answer
) -> tuple[Translation, Answer]:
    """A problem that was changed by coarse errors gets the answer that needs none, if the two answers agree."""
    try:
        if Translation(problem, "double", wary=True).system.has_errors_of(coarse.system):
            return coarse, guessed
        translation, answer = _answered(problem, goal, "double")
    except NoValue as error:
        plain = str(error)
    else:
        if is_confirmed(answer, guessed, goal):
            return translation, replace(answer, error=max(answer.error, guessed.error))
        plain = _in_words(answer.found, coarse.sign) if is_settled(answer.found, goal) else "nothing is certified"
    cause = "were rounded to float32" if coarse.system.precision == SINGLE else "are differences of far larger numbers"
    found = guessed.found
    other = _in_words(found, coarse.sign)
    if found.lower is not None and found.upper is not None:
        other = f"the value is about {scalars.rounded(coarse.sign * found.upper, 6, up=True)}"
    raise GaveUp(
        f"rounding of the data may decide it: in double precision {plain}, but some constants look as if they {cause}, "
        f"and then {other}; pass rounding='none' if the data are exact, or "
        "rounding='coarse' if they have lost digits"
    )


def _ends(found: Optimum, sign: int) -> list[Fraction | float]:
    if found.infeasible or found.unbounded:
        return [sign * (math.inf if found.infeasible else -math.inf)] * 2
    return sorted(
        sign * (missing if end is None else as_fraction(end))
        for end, missing in ((found.lower, -math.inf), (found.upper, math.inf))
    )


def _in_words(found: Optimum, sign: int) -> str:
    ends = _ends(found, sign)
    if found.infeasible or found.unbounded:
        return f"the problem is {'infeasible' if found.infeasible else 'unbounded'}"
    if ends[0] == ends[1] and max(map(abs, ends[0].as_integer_ratio())) < 10**12:
        return f"the value is exactly {ends[0]}"
    low, high = (
        str(end) if isinstance(end, float) else scalars.rounded(scalars.exact(end), 12, up=bool(side))
        for side, end in enumerate(ends)
    )
    return f"the value lies in [{low}, {high}]"
