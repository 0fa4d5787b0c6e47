"""Ties between the sides of a strict inequality. Balls cannot certify one, so it only keeps the claim from passing."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from flint import ctx

from lemmalab.theory.language.conditions import premises
from lemmalab.theory.language.statement import Link
from lemmalab.verify.kernel import entries
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.numerics.values.logic import excess
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.local_search import Explorer
from lemmalab.verify.search.newton import BITS, toward_tie
from lemmalab.verify.search.points import Point

_MOST_REFINED = 16  # entries of a point
_ACTIVE = 1e-3  # the relative slack of a hypothesis that may hold with equality at a tie nearby


def _converge_inside(examine: Examiner, iterates: list[Point], active: list[Link]) -> bool:
    """Whether the iterates settle at an admissible point. Sides may meet at infinity, or at an end that is excluded."""
    start, end = iterates[len(iterates) // 2 - (len(iterates) == 2)], iterates[-1]
    if any(abs(end[x] - start[x]).max() > max(abs(at[x]).max() for at in (iterates[0], start)) / 10 for x in start):
        return False
    others = (link for link in premises(examine.instance(start)) if link not in active)
    if any(examine.fails(link, end, BITS) for link in others):
        return False
    with ctx.workprec(BITS), suppress(NoValue):
        strict = [link for link in premises(examine.instance(start)) if link.sign == "<"]
        margins = (zip(*(entries.of(examine.residual([x], at)) for at in (start, end)), strict=True) for x in strict)
        return all(2 * after < before for pairs in margins for before, after in pairs)
    return False


def _refined(examine: Examiner, link: Link, start: Point, active: list[Link]) -> Iterator[Point]:
    """The iterates at which the claim fails, and the last if a strict link ties there."""
    iterates, vanished = toward_tie(examine, link, active, start)
    yield from (point for point in iterates[1:4] + iterates[-1:] if examine(point, BITS)[0].status == "fails")
    if vanished and link.sign == "<" and _converge_inside(examine, iterates, active):
        yield iterates[-1]


def ties(examine: Examiner, explorer: Explorer) -> Iterator[tuple[Link, Point]]:
    """Yields points at which the claim fails by less than doubles show, or at which the sides of a strict link
    cannot be separated or converge to each other."""
    assumed = [link for line in explorer.space.statement.assumptions for link in line if link.sign in ("<=", "==")]
    for link, closest in zip(explorer.space.statement.claim, explorer.found.closest, strict=True):
        for _, values in closest:
            for point in examine.near(explorer.probe, values):
                rows = examine(point)[0].comparisons
                status = next((row.status for row in rows if row.label == link.text), None)
                if status == "fails" or (
                    status == "undecided" and link.sign == "<" and examine.is_ordinary(link, point)
                ):
                    yield link, point
            if sum(map(np.size, point.values())) <= _MOST_REFINED and examine.is_ordinary(link, point):
                walk = explorer.space.walker(values)
                active = [each for each in assumed if abs(excess(each, walk)[0]) < _ACTIVE]
                for boundary in ([], active) if active else ([],):
                    yield from ((link, found) for found in _refined(examine, link, point, boundary))
