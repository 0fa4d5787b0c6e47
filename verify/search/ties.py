"""Ties between the sides of a strict inequality. Balls cannot show one, so it can only keep the claim from passing."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from flint import arb, ctx

from lemmalab.theory.core.terms import Term
from lemmalab.theory.core.traversal import mentioned, subterms
from lemmalab.theory.language.conditions import premises
from lemmalab.theory.language.statement import Link
from lemmalab.verify.kernel import entries
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.search.exact import Examiner, Point
from lemmalab.verify.search.local_search import Explorer
from lemmalab.verify.search.newton import BITS, toward_tie

_EXTREME = 256  # the binary exponent of a value beside which a real gap may be too small to see
_MOST_REFINED = 16  # entries of a point


def _is_ordinary(examine: Examiner, link: Link, point: Point) -> bool:
    """Whether all parts of the link have moderate values. 1 - exp(-x) < 1 is true, though no ball shows it at 1e6."""

    def is_extreme(part: Term) -> bool:
        value = walk(part)
        sizes = [abs(arb(entry)) for entry in (entries.of(value) if isinstance(value, Matrix) else [value])]
        return any(size > arb(2) ** _EXTREME or 0 < size < arb(2) ** -_EXTREME for size in sizes)

    with ctx.workprec(BITS), suppress(NoValue):
        walk = examine.walker(point)
        return not any(is_extreme(part) for part in subterms(link.left, link.right) if mentioned(part) <= point.keys())
    return False


def _stays_inside(examine: Examiner, start: Point, end: Point) -> bool:
    """Whether a move is short, and keeps half the margin of each strict hypothesis. Sides may meet on its boundary."""
    if any(abs(end[x] - start[x]).max() > abs(start[x]).max() / 10 for x in start):
        return False
    with ctx.workprec(BITS), suppress(NoValue):
        strict = [link for link in premises(examine.statement) if link.sign == "<"]
        margins = (zip(*(entries.of(examine.residual(x, at)) for at in (start, end)), strict=True) for x in strict)
        return all(2 * after < before for pairs in margins for before, after in pairs)
    return False


def ties(examine: Examiner, explorer: Explorer) -> Iterator[tuple[Link, Point]]:
    """Admissible points at which a strict link fails, or its sides cannot be separated, or meet on refining."""
    for link, closest in zip(examine.statement.claim, explorer.closest, strict=True):
        for _, values in closest if link.sign == "<" else ():
            start = None
            for point in examine.near(explorer.probe, values):
                outcome, _ = examine(point)
                status = next((row.status for row in outcome.comparisons if row.label == link.text), None)
                if status == "fails" or (status == "undecided" and _is_ordinary(examine, link, point)):
                    yield link, point
                start = point if status == "holds" else start
            if start and sum(map(np.size, start.values())) <= _MOST_REFINED and _is_ordinary(examine, link, start):
                end = toward_tie(examine, link, start)
                if end and _stays_inside(examine, start, end) and examine(end)[0].comparisons:
                    yield link, end
