"""Searching all sizes of a statement for a witness, in rounds of growing effort."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.instances import at_sizes
from lemmalab.verify.kernel.outcome import Outcome
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, OneSided
from lemmalab.verify.numerics.values.logic import excess
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.extremes import pushed
from lemmalab.verify.search.local_search import Explorer
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.newton import onto_equations
from lemmalab.verify.search.points import Point, floats
from lemmalab.verify.search.scales import Constants
from lemmalab.verify.search.sizes import choices_by_priority, total_size
from lemmalab.verify.search.space import Space

_ROUND_SHARES = (0.01, 0.07, 0.3, 0.62)
_FINALISTS = 8  # choices of sizes that go on to the last round
_FOR_MEASURING, _FOR_ONE = 0.4, 0.12  # the largest shares of the work for measuring all choices, and one
_MOST_EXAMINED = 60
_CLEAR = 1e-6  # a relative violation that rounding the point cannot explain


@dataclass(frozen=True)
class Witness:
    """A point at which the kernel finds the claim false at this precision, and the probe of its sizes."""

    probe: Probe
    point: Point
    bits: int


def _total_size(explorer: Explorer) -> tuple[int, ...]:
    return total_size(explorer.space.sizes.values())


def _shares(explorers: list[Explorer]) -> dict[Explorer, float]:
    """Divides the work. A size that costs four times as much gets twice the work, and so half the evaluations."""
    weights = np.sqrt([each.overhead + 300 * each.per_point for each in explorers])
    return dict(zip(explorers, weights / weights.sum(), strict=True))


class RoundSearch:
    """One explorer for each choice of sizes, in the order of their priority, as far as the floating-point `work` goes.

    `doubt` says why the claim cannot be supported, and `suspected` is a violation that could not be made exact.
    `too_costly` has the choices that could not be evaluated.
    `floating` is a point at which the claim fails by a result that the kernel has only in floating point.
    """

    def __init__(self, examine: Examiner, constants: Constants, work: float, rng: Generator) -> None:
        self.examine, self._constants, self._rng, self._work = examine, constants, rng, work
        self.explorers: list[Explorer] = []
        self.too_costly: list[Mapping[str, int]] = []
        self._measuring = Budget(work)
        for sizes in choices_by_priority(examine.statement):
            if any(all(abs(sizes[name]) >= abs(other[name]) for name in sizes) for other in self.too_costly):
                continue
            try:
                if probe := self.probe_at(sizes, Budget(work * (_FOR_ONE if self.explorers else 1), self._measuring)):
                    self.explorers.append(Explorer(probe, rng))
            except OutOfWork:
                self.too_costly.append(sizes)
            if self._measuring.spent > work * (_FOR_MEASURING if self.explorers else 0.9):
                break
        self.floating: Witness | None = None
        self.witness: Witness | None = None
        self.doubt = ""
        self.suspected: Point | None = None
        self._examined = self._dismissed = 0
        self._refining = copy(examine).allowing(SECOND)

    @property
    def evaluations(self) -> int:
        """The number of evaluations so far, at all sizes."""
        return sum(explorer.probe.evaluations for explorer in self.explorers)

    def probe_at(self, sizes: Mapping[str, int], budget: Budget) -> Probe | None:
        """None if the statement is past the limits at these sizes, or every line of its claim is empty."""
        try:
            instance = at_sizes(self.examine.statement, sizes)
        except TooLarge:
            return None
        budget.spend(1000 + 500 * (len(instance.links) + len(instance.variables) / 4))
        if not instance.claim:
            return None
        space = Space(instance, sizes, self._rng, self._constants)
        space.budget = budget
        return Probe(space)

    @property
    def by_size(self) -> list[Explorer]:
        """The explorers, smallest sizes first."""
        return sorted(self.explorers, key=_total_size)

    @property
    def affordable(self) -> float:
        """About how many evaluations the work allows."""
        return sum(share * self._work / x.per_point / 2 for x, share in _shares(self.explorers).items())

    def run(self, total: float, is_proved: Callable[[], bool] = bool, factor: float = 1) -> None:
        """Searches in rounds, smallest sizes first, within `total` evaluations and the work times a factor.

        The last round is for the most promising sizes and those of highest priority. Once a witness is found, only
        smaller sizes are searched, for two more rounds. If two rounds find none and a prover succeeds, the search ends.
        """
        work = max(self._work * factor - self._measuring.spent, self._work / 2)
        budget, running, last = Budget(1.3 * work), self.explorers, len(_ROUND_SHARES)
        for number in range(len(_ROUND_SHARES)):
            if number > last or (number >= 2 and not self.witness and self._has_point() and is_proved()):
                return
            if number == len(_ROUND_SHARES) - 1:
                promising = sorted(running, key=lambda each: -each.found.promise)[: _FINALISTS // 3]
                running = list(dict.fromkeys([*promising, *running]))[:_FINALISTS]
            done, shares = sum(_ROUND_SHARES[: number + 1]), _shares(self.explorers if self.witness else running)
            rate = sum(share / each.per_point for each, share in shares.items())
            count, due = (
                total * done - self.evaluations,
                max(work * done - budget.spent, work * _ROUND_SHARES[number] / 2),
            )
            if self.witness:
                count, due = total * _ROUND_SHARES[number], work * _ROUND_SHARES[number]
            for explorer in sorted(running, key=_total_size):
                explorer.space.budget, share = budget, shares[explorer]
                with suppress(OutOfWork):
                    explorer.learn_from(self.explorers)
                stages = explorer.explore(int(count * share / explorer.per_point / rate) + 1, due * share)
                if self.follow(explorer, stages, total - self.evaluations):
                    running = [each for each in running if _total_size(each) < _total_size(explorer)]
                    last = min(last, number + 2)
                    break

    def _has_point(self) -> bool:
        """Whether a point seems admissible. Without one, a proof gives no verdict."""
        return any(each.found.ordinary or each.found.undefined for each in self.explorers)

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
        if outcome.status == "fails" and outcome.rigorous:
            self.witness = Witness(probe, point, bits)
        elif outcome.status == "fails":
            self.floating = self.floating or Witness(probe, point, bits)
        return outcome, bits

    def try_exactly(self, explorer: Explorer, count: int, rng: Generator) -> None:
        """Has the kernel decide random points with no screening, for effects that are lost in double precision.

        Most are first made extreme. Sizes and counts of steps stay as they were drawn.
        """
        space, probe = explorer.space, explorer.probe
        free = [each for each in space.statement.variables if each.symbol in space.blocks.keys() - space.counts]
        drawn = (next(self.examine.near(probe, values)) for values in explorer.sample(count // 3 + 1))
        for number, point in enumerate(islice(cycle(drawn), count if free else 1)):
            if free and (number % 3 or not space.constants.beyond_doubles):
                point = self.examine.solved(probe, pushed(point, free, space.constants, rng), rng)
            if self.examine.is_spent or self.tried(probe, point)[0].status == "fails":
                return

    def _confirm(self, explorer: Explorer) -> bool:
        """Gives the explorer's best violations in floats to the kernel. Returns whether one is a witness."""
        candidates, explorer.found.violations = explorer.found.violations, []
        for size, values in candidates[:3] if self._examined < _MOST_EXAMINED else []:
            self._examined += 10 if self.doubt else 1
            for point in self.examine.near(explorer.probe, values):
                outcome, _ = self.tried(explorer.probe, point, 2**20 if size > _CLEAR else 256)
                if outcome.status == "fails" and outcome.rigorous:
                    return True
                if outcome.status == "fails":
                    self._examined += 10
                    return False
            if outcome.undefined:
                explorer.found.refused.append((size, values))
            elif size > _CLEAR:
                self._dismissed += outcome.status != "undecided" or bool(outcome.comparisons)
                with suppress(NoValue, OutOfWork):
                    self._explain(explorer.probe, point, outcome)
        return False

    def _explain(self, probe: Probe, point: Point, outcome: Outcome) -> None:
        """Raises doubt about a clear violation in floats that the kernel could neither confirm nor dismiss."""
        enclosed = {row.label for row in outcome.comparisons} >= {link.text for link in probe.space.statement.claim}
        fault = self.examine.fault(point) if outcome.status == "undecided" and not enclosed else None
        # Floats only guess at such a value, so what they show is no sign that the claim is false.
        if isinstance(fault, OneSided) or (fault and is_call(fault.term, "symmetric")):
            self.doubt = self.doubt or f"the claim cannot be decided at some admissible points: {fault}"
        elif isinstance(fault, GaveUp) and not self._dismissed:  # work spent on dismissing artefacts is no cause
            self.doubt = self.doubt or f"a violation in floating point could not be certified: {fault}"
        unmet = [link for link, _ in probe.equations if not self._refining.residual([link], point).is_zero]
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
        if any(examine.fails(link, root) for link in others):
            return None
        failing = [link for link in probe.space.statement.claim if examine.fails(link, root)]
        sizes = [[examine.residual([link], at).size for at in (point, root)] for link in failing]
        return root if any(2 * after > before for before, after in sizes) else None
