"""Where a claim has no value, and whether that set is thin.

A point from a continuous law misses every thin set. So the set is not thin if the claim is undefined at such a point,
or if an operation's requirement fails with room to spare. Each value of an integer counts as more than thin.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.random import Generator

from lemmalab.theory.algebra.signs import NONNEGATIVE
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.traversal import subterms
from lemmalab.theory.language import conditions
from lemmalab.theory.language.domains import Requirement, requirements
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.proof.inequalities import has_sign
from lemmalab.verify.kernel.scalars import Undefined
from lemmalab.verify.search.coordinates import interior
from lemmalab.verify.search.exact import Examiner, Point, in_domain, rounded
from lemmalab.verify.search.margins import Probe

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
    return any(map(requirements, subterms(*(side for link in statement.claim for side in (link.left, link.right)))))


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
    needed = dict.fromkeys(each.closure for part in parts for each in requirements(part) if not each.thin)
    return replace(statement, claim=tuple(filter(is_open, needed)))


def gap_at(examine: Examiner, point: Point) -> Gap | None:
    """The gap at a point, if it is one. It counts as thin unless a requirement fails with room to spare."""
    fault = examine.fault(point) if examine(point, 256)[0].undefined else None
    if not isinstance(fault, Undefined):
        return None
    needed, names = requirements(fault.term), examine.statement.names
    if not free_symbols(fault.term) <= point.keys():
        return Gap(point, str(fault), " and ".join(each.text(names) for each in needed) + " at every step", thin=True)

    def fails(link: Link) -> bool:
        return examine.decide(conditions.relation(link), point)[0].status == "fails"

    failed: list[Requirement] = [each for each in needed if fails(each.link)][:1] or needed
    thick = any(not each.thin and fails(each.closure) for each in failed)
    return Gap(point, str(fault), " and ".join(each.text(names) for each in failed), thin=not thick)


def _generic_neighbours(examine: Examiner, probe: Probe, point: Point, rng: Generator) -> Iterator[Point]:
    for share in _SHARES:
        moved = dict(point)
        for each in (each for each in examine.statement.variables if each.kind != "integer"):
            here = point[each.symbol]
            target = in_domain(each, rounded(interior(each, np.array(here, dtype=float)[None], rng)[0], 9))
            moved[each.symbol] = here + share * (target - here)
        yield examine.solved(probe, moved)


def gap_near(examine: Examiner, probe: Probe, point: Point, rng: Generator) -> Gap | None:
    """The gap at or near a point: one that is not thin, if there is one."""
    own = gap_at(examine, point)
    if own and not own.thin:
        return own
    for neighbour in _generic_neighbours(examine, probe, point, rng):
        if near := gap_at(examine, neighbour):
            return replace(own if own and own.hypothesis == near.hypothesis else near, thin=False)
        if not own:
            break
    return own
