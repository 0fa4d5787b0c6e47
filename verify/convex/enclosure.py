"""`lemmalab.enclose`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import cvxpy
from flint import ctx

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Fact
from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.convex.translate import Translation
from lemmalab.verify.engine.check import check_alone
from lemmalab.verify.engine.errors import InvalidInput
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import GaveUp, NoValue
from lemmalab.verify.kernel.verdict import Verdict
from lemmalab.verify.numerics.programs.enclosing import Goal, enclosed

_narrow = Symbol("the enclosure", "", "the value is enclosed to the width that was asked for")
_CLAIM = Claim("claim", _narrow.meaning, _narrow.meaning, "property", "yours", None, (), Fact(_narrow), ())


@dataclass(frozen=True)
class Enclosure:
    """lower <= the value <= upper, whatever the verdict. An end is an exact fraction, or else infinite.

    `point` gives each variable its value at a point that is proved feasible, rounded to floats.
    """

    verdict: Verdict = field(repr=False)
    lower: Fraction | float
    upper: Fraction | float
    point: Mapping[Any, Any] = field(repr=False)

    def __repr__(self) -> str:
        return f"{self.verdict.word}: {self.verdict.reason}"


def enclose(problem: cvxpy.Problem, *, width: float = 1e-6, absolute: float = 1e-30) -> Enclosure:
    """Proves bounds on the value of a linear or semidefinite cvxpy problem, whose constants are read exactly.

    The verdict is `certified` if they are within `width` of the value's size or within `absolute`, or if the problem
    is proved infeasible or unbounded. Otherwise it is `inconclusive`, with the reason. The problem is not changed.
    """
    if not isinstance(problem, cvxpy.Problem):
        raise InvalidInput(f"enclose takes a cvxpy.Problem, but was given a {type(problem).__name__}")
    if not (0 <= width < 1 and 0 <= absolute < math.inf):
        raise InvalidInput("width must be from 0 to below 1, and absolute must be finite and not negative")
    goal, point = Goal(scalars.exact(float(width)), scalars.exact(float(absolute))), {}
    ends: list[Fraction | float] = [-math.inf, math.inf]
    try:
        with ctx.workprec(256):
            translation = Translation(problem)
            found, obstacle = enclosed(translation.program, goal)
    except NoValue as error:
        settled, reason = False, str(error)
    else:
        for side, end in enumerate((found.lower, found.upper)):
            ends[side] = ends[side] if end is None else Fraction(int(end.p), int(end.q))
        if found.infeasible or found.unbounded:
            ends = [math.inf if found.infeasible else -math.inf] * 2
        ends = sorted(translation.sign * end for end in ends)
        point = translation.values(list(found.proof.point)) if found.proof.point else {}
        settled = found.infeasible or found.unbounded or goal.met(found)
        reason = _in_words(ends) + ("" if settled else f"; {obstacle}")
        if found.infeasible or found.unbounded:
            reason = f"the problem is {'infeasible' if found.infeasible else 'unbounded'}"

    def finding(view: View) -> Finding:
        if not settled:
            raise GaveUp(reason)
        return Finding(True, reason)

    verdict = check_alone("problem", _CLAIM, [Quantity(_narrow, finding)], "this problem").verdict
    return Enclosure(verdict, ends[0], ends[1], point)


def _in_words(ends: list[Fraction | float]) -> str:
    low, high = (
        str(end) if isinstance(end, float) else scalars.rounded(scalars.exact(end), 12, up=bool(side))
        for side, end in enumerate(ends)
    )
    if ends[0] == ends[1] and len(str(ends[0])) < 25:
        return f"the value is exactly {ends[0]}"
    return f"the value lies in [{low}, {high}]"
