"""`lemmalab.enclose`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import cvxpy
import numpy as np
from flint import ctx

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Fact
from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.convex.reading import answered, is_settled
from lemmalab.verify.convex.rounding import SINGLE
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
    """

    verdict: Verdict = field(repr=False)
    lower: Fraction | float
    upper: Fraction | float
    point: Mapping[Any, Any] = field(repr=False)
    scope: tuple[str, ...]
    exact_point: Mapping[Any, Any] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        return "\n  scope: ".join([f"{self.verdict.word}: {self.verdict.reason}", *self.scope])


def enclose(problem: cvxpy.Problem, *, width: float = 1e-6, absolute: float = 1e-30) -> Enclosure:
    """Proves bounds on the value of a linear, convex quadratic, second-order cone or semidefinite cvxpy problem.

    The verdict is `certified` if they are within `width` of the value's size or within `absolute`, or if the problem
    is proved infeasible or unbounded. Otherwise it is `inconclusive`, with the reason. Constraints that are dependent
    up to rounding of the data are treated as dependent, and the scope says so. The problem is not changed.
    """
    if not isinstance(problem, cvxpy.Problem):
        raise InvalidInput(f"enclose takes a cvxpy.Problem, but was given a {type(problem).__name__}")
    if not (0 <= width < 1 and 0 <= absolute < math.inf):
        raise InvalidInput("width must be from 0 to below 1, and absolute must be finite and not negative")
    goal, point, scope = Goal(scalars.exact(float(width)), scalars.exact(float(absolute))), {}, [_READ]
    ends: list[Fraction | float] = [-math.inf, math.inf]
    try:
        with ctx.workprec(256):
            # Before a problem is said to have no value, it is solved again with room for a hidden cancellation.
            for cancelling in (False, True):
                translation = Translation(problem, wary=True, cancelling=cancelling)
                answer = answered(translation.system, goal, lambda: Translation(problem, wary=False).system)
                found, system = answer.found, translation.system
                no_value = found.infeasible or found.unbounded or (system.is_linear and found.upper is None)
                if system.is_exact or not no_value:
                    break
    except NoValue as error:
        settled, reason = False, str(error)
    else:
        found = answer.found
        ends = sorted(translation.sign * end for end in _ends(found))
        point = translation.values(found.proof.point) if found.proof.point else {}
        settled, reason = is_settled(found, goal), _in_words(found, ends)
        reason += ", up to rounding of the data" if translation.changes or answer.changes else ""
        reason += "" if settled else f"; {answer.obstacle}"
        scope += [*translation.notes, *translation.changes, *answer.changes]
        if (translation.changes or answer.changes) and system.precision == SINGLE:
            scope.append(f"constants that fit a float32 were taken to be off by {SINGLE:.1e} of their size")
        if answer.error > goal.tolerance(found):
            scope.append(f"rounding of the data may move the value by {scalars.rounded(answer.error, 1, up=True)}")

    def finding(view: View) -> Finding:
        if not settled:
            raise GaveUp(reason)
        return Finding(True, reason)

    verdict = check_alone("problem", _CLAIM, [Quantity(_narrow, finding)], "this problem").verdict
    floats = {variable: rounded(value) for variable, value in point.items()}
    fractions = {variable: np.vectorize(as_fraction, otypes=[object])(value) for variable, value in point.items()}
    return Enclosure(verdict, ends[0], ends[1], floats, tuple(scope), fractions)


def _ends(found: Optimum) -> list[Fraction | float]:
    if found.infeasible or found.unbounded:
        return [math.inf if found.infeasible else -math.inf] * 2
    return [
        missing if end is None else as_fraction(end)
        for end, missing in ((found.lower, -math.inf), (found.upper, math.inf))
    ]


def _in_words(found: Optimum, ends: list[Fraction | float]) -> str:
    if found.infeasible or found.unbounded:
        return f"the problem is {'infeasible' if found.infeasible else 'unbounded'}"
    if ends[0] == ends[1] and max(map(abs, ends[0].as_integer_ratio())) < 10**12:
        return f"the value is exactly {ends[0]}"
    low, high = (
        str(end) if isinstance(end, float) else scalars.rounded(scalars.exact(end), 12, up=bool(side))
        for side, end in enumerate(ends)
    )
    return f"the value lies in [{low}, {high}]"
