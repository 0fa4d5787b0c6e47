"""Where a claim has no value, and whether that set is thin.

A point from a continuous law misses every thin set. So the set is not thin if the claim is undefined at such a point,
or if an operation's requirement fails with room to spare. Each value of an integer counts as more than thin.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

from numpy.random import Generator

from lemmalab.theory.algebra.signs import NONNEGATIVE
from lemmalab.theory.checkers.side_conditions import Hypotheses
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.traversal import is_call, is_lazy, subterms
from lemmalab.theory.language import conditions
from lemmalab.theory.language.domains import Requirement, requirements
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.operations import infinite
from lemmalab.theory.proof.inequalities import has_sign
from lemmalab.verify.kernel.scalars import NoValue, Undecided, Undefined
from lemmalab.verify.kernel.values.infinite import Unsettled
from lemmalab.verify.search.coordinates import interior
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.points import Point, floats, in_domain, rounded

_SHARES = (Fraction(1, 10**3), Fraction(1, 10**12))  # of the way toward a random point


@dataclass(frozen=True)
class Gap:
    """An admissible point at which the claim has no value, with the cause and a hypothesis that would exclude it."""

    point: Point
    reason: str
    hypothesis: str
    thin: bool


def has_partial_operations(statement: Statement) -> bool:
    """Whether the claim could be undefined at all."""
    parts = subterms(*(side for link in statement.claim for side in (link.left, link.right)))
    return any(is_lazy(part) or requirements(part) for part in parts)


def open_requirements(statement: Statement, budget: Budget) -> Statement:
    """A statement that claims the domain conditions of the claim's operations, with their boundaries allowed.

    It leaves out those that are hypotheses, follow from signs, or fail only on a thin set.
    """
    free = {each.symbol for each in statement.variables}
    known = {(link.left, link.right) for link in conditions.premises(statement)}
    signs = conditions.signs(statement)

    def is_open(link: Link) -> bool:
        if (link.left, link.right) in known or not free_symbols(link.left - link.right) <= free:
            return False
        return bool(link.left.shape) or not has_sign(link.right - link.left, NONNEGATIVE, signs, budget=budget)

    parts = subterms(*(side for link in statement.claim for side in (link.left, link.right)))
    given = Hypotheses(conditions.premises(conditions.plain_part(statement)), signs).give
    needed = dict.fromkeys(x.closure for part in parts for x in requirements(part) if not x.thin and not given(x.link))
    return replace(statement, claim=tuple(filter(is_open, needed)))


def gap_at(examine: Examiner, point: Point) -> Gap | None:
    """The gap at a point, if it is one. It counts as thin unless a requirement fails with room to spare."""
    fault = examine.fault(point) if examine(point, 256)[0].undefined else None
    if not isinstance(fault, Undefined):
        return None
    needed, names = requirements(fault.term), examine.instance(point).names
    if not free_symbols(fault.term) <= point.keys():
        hypothesis = " and ".join(each.text(names) for each in needed)
        return Gap(point, str(fault), f"{hypothesis} at every step" if needed else "", thin=True)

    failed: list[Requirement] = [each for each in needed if examine.fails(each.link, point)][:1] or needed
    thick = any(not each.thin and examine.fails(each.closure, point) for each in failed)
    return Gap(point, str(fault), " and ".join(each.text(names) for each in failed), thin=not thick)


def gap_off_equations(statement: Statement, needs: Examiner, point: Point) -> Gap:
    """The gap at a point where an operation's requirement fails, and which meets the equations only very nearly."""
    failing = [link for link in needs.instance(point).claim if needs.fails(link, point)]
    hypothesis = " and ".join(Requirement(link).text(statement.names) for link in failing[:1])
    return Gap(point, "an argument is outside its operation's domain", hypothesis, thin=False)


def _inseparable(examine: Examiner, point: Point) -> Gap | None:
    """The gap at an ordinary point where something that must not be zero cannot be told from zero."""
    outcome, _ = examine(point, 256)
    fault = examine.fault(point) if outcome.status == "undecided" and not outcome.comparisons else None
    if not isinstance(fault, Undecided) or not free_symbols(fault.term) <= point.keys():
        return None
    for needed in (each for each in requirements(fault.term) if each.link.sign == "<"):
        rows = examine.decide(conditions.relation(needed.link), point)[0].comparisons
        if rows and rows[0].status == "undecided" and examine.is_ordinary(needed.link, point):
            return Gap(point, str(fault), needed.text(examine.instance(point).names), thin=False)
    return None


def _moved(variables: Iterable[Variable], point: Point, share: Fraction, rng: Generator) -> Point:
    """The point, with these variables a share of the way toward a random one."""
    moved = dict(point)
    for each in (each for each in variables if each.kind != "integer"):
        here = point[each.symbol]
        target = in_domain(each, rounded(interior(each, floats([point])[each.symbol], rng)[0], 9))
        moved[each.symbol] = here + share * (target - here)
    return moved


def _unsettled(examine: Examiner, variables: Iterable[Variable], point: Point, rng: Generator) -> Gap | None:
    """The gap where an infinite sum, a limit or an integral does not settle, if many random points are in it.

    Slow convergence, as at a discount near 1, affects only a few.
    """

    def fault(at: Point) -> NoValue | None:
        outcome, _ = examine(at, 128)
        found = examine.fault(at) if outcome.status == "undecided" and not outcome.comparisons else None
        return found if isinstance(found, Unsettled) else None

    if not any(is_call(part, each.name) for part in subterms(*examine.statement.sides) for each in infinite.RECORDS):
        return None
    plain = point | {x.symbol: in_domain(x, 0 * point[x.symbol] + 1) for x in variables if x.kind != "integer"}
    others = (_moved(variables, plain, Fraction(1), rng) for _ in range(12))
    if (own := fault(point)) and sum(fault(other) is not None for other in others) >= 3:
        return Gap(point, str(own), "", thin=False)
    return None


def gap_near(examine: Examiner, probe: Probe, point: Point, rng: Generator) -> Gap | None:
    """Looks for a gap at or near a point, and tests at random neighbours whether it is thin."""
    own, variables, admissible = gap_at(examine, point), probe.space.statement.variables, False
    own = own or _unsettled(examine, variables, point, rng)
    if own and not own.thin:
        return own
    # An equation may have several branches, each reached by solving for another variable.
    for share in _SHARES[:1] if not own else _SHARES * (4 if probe.equations else 1):
        neighbour = examine.solved(probe, _moved(variables, point, share, rng), rng)
        if near := gap_at(examine, neighbour) or _inseparable(examine, neighbour):
            return replace(own if own and own.hypothesis == near.hypothesis else near, thin=False)
        admissible = admissible or examine(neighbour, 256)[0].status != "left out"
    if own and probe.equations and not admissible:
        # No exact point nearby meets the equations. The set is then thin only if moving the other variables leaves it.
        tied = {symbol for link, _ in probe.equations for symbol in free_symbols(link.left - link.right)}
        others = (each for each in variables if each.symbol not in tied)
        return replace(own, thin=gap_at(examine, _moved(others, point, _SHARES[0], rng)) is None)
    return own
