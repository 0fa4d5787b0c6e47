"""Searching all sizes of a statement for a witness, in rounds of growing effort."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.conditions import relation
from lemmalab.theory.language.instances import at_sizes
from lemmalab.verify.kernel.outcome import Outcome
from lemmalab.verify.kernel.scalars import GaveUp, NoValue
from lemmalab.verify.numerics.values.logic import excess
from lemmalab.verify.search.exact import Examiner, Point, floats
from lemmalab.verify.search.extremes import pushed
from lemmalab.verify.search.local_search import Explorer
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.newton import onto_equations
from lemmalab.verify.search.scales import Constants
from lemmalab.verify.search.space import Space, size_choices

_ROUNDS = (0.01, 0.07, 0.3, 0.62)
_MOST_EXAMINED = 60
_CLEAR = 1e-6  # a relative violation that rounding the point cannot explain


@dataclass(frozen=True)
class Witness:
    """A point at which the kernel finds the claim false at this precision, and the probe of its sizes."""

    probe: Probe
    point: Point
    bits: int


class Search:
    """One explorer for each choice of sizes. The floating-point `work` is shared out among them.

    `doubt` says why the claim cannot be supported, and `suspected` is a violation that could not be made exact.
    """

    def __init__(self, examine: Examiner, constants: Constants, work: float, rng: Generator) -> None:
        self.examine, statement = examine, examine.statement
        spaces = [Space(at_sizes(statement, sizes), sizes, rng, constants) for sizes in size_choices(statement)]
        self.explorers = [Explorer(Probe(space), rng) for space in spaces]
        costs = np.array([explorer.probe.cost() for explorer in self.explorers])
        self.shares = 1 / np.sqrt(costs) / np.sum(1 / np.sqrt(costs))
        self.mean_cost = float(self.shares @ costs) or 1.0
        for space, share, cost in zip(spaces, self.shares, costs, strict=True):
            space.budget = Budget(work * (share * cost / self.mean_cost + 1 / len(spaces)) / 2)
        self.witness: Witness | None = None
        self.doubt = ""
        self.suspected: Point | None = None
        self._examined = self._dismissed = 0
        self._refining = copy(examine).allowing(SECOND)

    @property
    def evaluations(self) -> int:
        """The number of evaluations so far, at all sizes."""
        return sum(explorer.probe.evaluations for explorer in self.explorers)

    def run(self, total: float, is_proved: Callable[[], bool] = bool) -> None:
        """Searches in rounds, within `total` evaluations.

        Once a witness is found, only smaller sizes are searched, for two more rounds. If two rounds find none and a
        prover succeeds, the search ends.
        """
        last, count = len(_ROUNDS), len(self.explorers)
        for number in range(len(_ROUNDS)):
            if number == 2 and not self.witness and is_proved():
                return
            for position, explorer in enumerate(self.explorers[:count] if number <= last else []):
                due = total * self.shares[position] * sum(_ROUNDS[: number + 1]) - explorer.probe.evaluations
                if due > 0 and self.follow(explorer, explorer.explore(int(due) + 1), total - self.evaluations):
                    last, count = min(last, number + 2), position
                    break

    def follow(self, explorer: Explorer, stages: Iterator[None], evaluations: float) -> bool:
        """Runs the stages, within so many evaluations, until one of their violations is confirmed."""
        explorer.probe.allowed = explorer.probe.evaluations + evaluations
        try:
            return any(self._confirm(explorer) for _ in stages)
        except OutOfWork:
            return self._confirm(explorer)
        finally:
            explorer.probe.allowed = np.inf

    def tried(self, probe: Probe, point: Point, most_bits: int = 2**20) -> tuple[Outcome, int]:
        """The kernel's outcome at a point, and its precision. The point is kept if it is a witness."""
        outcome, bits = self.examine(point, most_bits)
        if outcome.status == "fails":
            self.witness = Witness(probe, point, bits)
        return outcome, bits

    def try_exactly(self, explorer: Explorer, count: int, rng: Generator) -> None:
        """Has the kernel decide random points with no screening, for effects that are lost in double precision.

        Most are first made extreme. Sizes and counts of steps stay as they were drawn.
        """
        space, probe = explorer.space, explorer.probe
        free = [each for each in space.statement.variables if each.symbol in space.blocks.keys() - space.counts]
        drawn = [next(self.examine.near(probe, values)) for values in explorer.sample(count // 3 + 1)]
        for number, point in enumerate(islice(cycle(drawn), count if free else 1)):
            if free and (number % 3 or not space.constants.beyond_doubles):
                point = self.examine.solved(probe, pushed(point, free, space.constants, rng), rng)
            if self.tried(probe, point)[0].status == "fails":
                return

    def _confirm(self, explorer: Explorer) -> bool:
        candidates, explorer.violations = explorer.violations, []
        for size, values in candidates[:3] if self._examined < _MOST_EXAMINED else []:
            self._examined += 10 if self.doubt else 1
            for point in self.examine.near(explorer.probe, values):
                outcome, _ = self.tried(explorer.probe, point, 2**20 if size > _CLEAR else 256)
                if outcome.status == "fails":
                    return True
            if outcome.undefined:
                explorer.refused.append((size, values))
            elif size > _CLEAR:
                self._dismissed += outcome.status != "undecided"
                with suppress(NoValue, OutOfWork):
                    self._explain(explorer.probe, point, outcome)
        return False

    def _explain(self, probe: Probe, point: Point, outcome: Outcome) -> None:
        """Raises doubt about a clear violation in floats that the kernel could neither confirm nor dismiss."""
        fault = self.examine.fault(point) if outcome.status == "undecided" else None
        # Work that ran out on dismissing artefacts of rounding is no reason for doubt.
        if (isinstance(fault, GaveUp) and not self._dismissed) or (fault and is_call(fault.term, "symmetric")):
            self.doubt = self.doubt or f"a violation in floating point could not be certified: {fault}"
        unmet = [link for link, _ in probe.equations if not self._refining.residual(link, point).is_zero]
        if unmet and (root := self._violating_root(probe, point)):
            self.doubt = self.doubt or (
                f"a violation was seen in floating point, but no rational point was found with {unmet[0].text}"
            )
            walk = probe.space.walker(floats([root]))
            if all(excess(link, walk)[0] < -_CLEAR for link in probe.hypotheses if link.sign == "<"):
                self.suspected = self.suspected or root

    def _violating_root(self, probe: Probe, point: Point) -> Point | None:
        """The point refined onto the equations, if the violation is still there and as large.

        In doubles, cancellation can make an equation seem to hold far from its root, and so can a multiple root.
        """
        examine, equations = self._refining, [link for link, _ in probe.equations]
        unknowns = [
            each for each in probe.space.statement.variables if any(each.symbol == x for _, x in probe.equations)
        ]
        root = onto_equations(examine, equations, unknowns, point)
        if root is None:
            return None
        others = [link for link in probe.hypotheses if link not in equations]
        if any(examine.decide(relation(link), root)[0].status == "fails" for link in others):
            return None
        failing = [
            link for link in probe.space.statement.claim if examine.decide(relation(link), root)[0].status == "fails"
        ]
        sizes = [[examine.residual(link, at).size for at in (point, root)] for link in failing]
        return root if any(2 * after > before for before, after in sizes) else None
