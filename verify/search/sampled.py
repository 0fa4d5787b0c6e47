"""What a search may conclude where it had to sample."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.language.conditions import relation
from lemmalab.verify.kernel.sampling import SAMPLED
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.local_search import Explorer
from lemmalab.verify.search.points import Point

_AT_EACH_SIZE = 6


def _drawn(examine: Examiner, explorers: Sequence[Explorer]) -> Iterator[Point]:
    for explorer in explorers:
        explorer.probe.space.budget = Budget(SECOND / 20)
        with suppress(OutOfWork):
            yield from (next(examine.near(explorer.probe, values)) for values in explorer.sample(_AT_EACH_SIZE))


def sampling_doubt(examine: Examiner, explorers: Sequence[Explorer], points: Sequence[Point], reads: set[str]) -> str:
    """Names a sampled comparison that is at no point seen to hold. The examiner records what it reads in `reads`.

    That it was nowhere rejected is not enough, since sampling cannot tell an equality from a near miss.
    """
    unclear = dict.fromkeys(link.text for link in examine.statement.claim)
    for point in chain(points, _drawn(examine, explorers)):
        for link in examine.instance(point).claim:
            if (text := (link.origin or link).text) in unclear:
                reads.discard(SAMPLED)
                outcome, _ = examine.decide(relation(link), point, 256)
                if outcome.status == "holds" or (outcome.comparisons and SAMPLED not in reads):
                    del unclear[text]
        if not unclear:
            return ""
    return f"sampling cannot tell the sides of {next(iter(unclear))} apart"
