"""Looking for violations on one space: sampling, moving to the edges of hypotheses, hill climbing, and optimising."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.traversal import mentioned
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.search.ascent import ascend, evaluations_per_step
from lemmalab.verify.search.coordinates import EDGE, LIMIT, interior
from lemmalab.verify.search.margins import LEAST_CALL, VIOLATED, Margins, Probe
from lemmalab.verify.search.space import Values

_KEPT = 3  # points of each sort that are kept for the kernel
_BISECTIONS = 14
_GENERATIONS = 24
_MOST_ITERATIONS = 30
_MOST_FREE = 120  # coordinates that the optimiser moves at once
_HELD = 0.3  # the share of starts from which the optimiser leaves the scale of a variable alone
_LARGEST_BATCH = 2**24  # numbers held at once, roughly
_FIRST_POINTS = 3000  # among which the plainest are kept
_NEIGHBOURS, _MOST_LOOKS = 64, 12  # undefined points whose neighbours are looked at in one batch, and such batches
_SHARP = 0.9999  # a ratio that needs no more improving
Kept = list[tuple[float, Values]]  # points with their scores, best first
_INADMISSIBLE, _NOISE, _UNDEFINED = -100.0, -50.0, -1000.0


def _stretched(excess: Batch) -> Batch:
    """The logarithm of left / right, for positive sides; so it is not flat where one is far below the other."""
    return 2 * np.arctanh(np.clip(excess, -1 + 1e-15, 1 - 1e-15))


def _at(values: Values, chosen: Any) -> Values:
    return {symbol: value[chosen] for symbol, value in values.items()}


def _best(kept: Kept, scores: Batch, values: Values, count: int = _KEPT) -> None:
    """Adds the points of the highest finite scores to those that are kept, and keeps the best of all."""
    kept += [(float(scores[i]), _at(values, [i])) for i in np.argsort(-scores)[:count] if np.isfinite(scores[i])]
    kept[:] = sorted(kept, key=lambda pair: -pair[0])[:count]


class Explorer:
    """Searches one space in floats, and keeps candidates for the kernel.

    `violations` seem to violate the claim. For each link, `tightest` has the largest ratios of its sides, and `closest`
    the near ties if it is strict. `ordinary` and `undefined` are points of moderate scale with and without a value.
    """

    def __init__(self, probe: Probe, rng: Generator) -> None:
        self.probe, self.space, self._rng = probe, probe.space, rng
        self._links = self.space.statement.claim
        self._thresholds = np.array([VIOLATED[link.sign] for link in self._links])
        self.points = self.admissible = self.unevaluated = 0
        self.violations: Kept = []
        self.tightest: list[Kept] = [[] for _ in self._links]
        # Near ties matter if a link is strict, or if a constant may put a violation below what doubles show.
        signs = ("<", "<=") if self.space.constants.beyond_doubles else ("<",)
        self._closest = {i: (Kept(), Kept()) for i, link in enumerate(self._links) if link.sign in signs}
        self.ordinary: Kept = []
        self._undefined: tuple[Kept, Kept] = [], []  # at a point and nearby too, and at the point alone
        self.refused: Kept = []  # seeming violations at which the kernel found no value
        self._looks = 0
        self._aim: int | None = None  # the link whose ratio is being maximised, if it is not the violation

    @property
    def undefined(self) -> Kept:
        """Points where the claim has no value. Those that seem to lie in an open set of such points come first."""
        return [*self.refused[:_KEPT], *self._undefined[0], *self._undefined[1][:1]]

    @property
    def closest(self) -> list[Kept]:
        """For each link, points of moderate scale where its sides are close, and then the closest of all."""
        return [
            [*self._closest[i][0], *self._closest[i][1]] if i in self._closest else [] for i in range(len(self._links))
        ]

    def sample(self, count: int) -> list[Values]:
        """Random points that seem admissible."""
        values = self.probe.values(self.space.draw(self._rng, 4 * count))
        admissible = self.probe.admissible(values, counted=False)
        return [_at(values, [i]) for i in np.flatnonzero(admissible)[:count]] if values else [{}]

    def tighten(self, link: int, evaluations: int) -> Iterator[None]:
        """Explores for the largest ratio of a link's sides, until it is 1 or has stopped rising."""
        self._aim, stalled, end = link, 0, self.probe.evaluations + evaluations
        try:
            while self.tightest[link] and stalled < 2 and self.space.dimension and self.probe.evaluations < end:
                before = self.tightest[link][0][0]
                if before > _SHARP:
                    return
                yield from self.explore(min(end - self.probe.evaluations, 8000))
                stalled = stalled + 1 if self.tightest[link][0][0] < before + 1e-4 * abs(before) else 0
        finally:
            self._aim = None

    def explore(self, evaluations: int) -> Iterator[None]:
        """Spends about so many evaluations, and pauses after each stage so that violations can be examined."""
        end = self.probe.evaluations + evaluations
        while self.probe.evaluations < end:
            share = min(end - self.probe.evaluations, 4 * _LARGEST_BATCH // self.space.footprint, 40_000)
            stop = self.probe.evaluations + share
            points = self.space.draw(self._rng, max(LEAST_CALL, share * 3 // 10))
            merit = self._merit(points)
            yield
            if not self.space.dimension:
                return
            if self.probe.hypotheses:
                moved = self._to_edges(points[: max(2, share // (8 * _BISECTIONS))])
                points, merit = np.vstack([points, moved]), np.concatenate([merit, self._merit(moved)])
                yield
            starts = self._choose(merit, max(4, share // (4 * _GENERATIONS)))
            points, merit = self._climb(points[starts], merit[starts])
            yield
            each = evaluations_per_step(min(self.space.dimension, _MOST_FREE)) * _MOST_ITERATIONS // 2
            chosen = self._choose(merit, max(1, (stop - self.probe.evaluations) // each))
            yield from self._optimise(points[chosen], _MOST_ITERATIONS)

    def _choose(self, merit: Batch, count: int) -> np.typing.NDArray[np.intp]:
        """Good points in random order of preference. Ties are last: they are plateaus that lead nowhere."""
        ranks = np.argsort(np.argsort(-np.where(np.abs(merit) < 1e-7, _NOISE, merit)))
        return np.argsort(np.log(ranks + count / 4) + 1.5 * self._rng.standard_normal(len(ranks)))[:count]

    def _merit(self, points: Batch) -> Batch:
        values = self.probe.values(points)
        return self._note(values, self.probe(values))

    def _note(self, values: Values, found: Margins) -> Batch:
        """Records the best points. Returns each one's merit: how near it is to a violation, or else to admissible."""
        known = found.admissible[:, None] & np.isfinite(found.claim)
        defined, plainness = np.asarray(known.all(axis=1)), -self._log_scale(values)
        self.points += len(defined)
        self.admissible += int(found.admissible.sum())
        self.unevaluated += int((found.admissible & ~defined).sum())
        if self.points < _FIRST_POINTS or len(self.ordinary) < _KEPT:
            _best(self.ordinary, np.where(defined, plainness, -np.inf), values, 2 * _KEPT)
        self._note_undefined(values, np.where(found.admissible & ~defined, plainness, -np.inf))
        claim = np.where(known, found.claim, -1)
        for i, (plain, least) in self._closest.items():
            gap = np.fmin(np.abs(claim[:, i]), np.abs(found.left - found.right)[:, i])
            _best(plain, np.where(defined, plainness - np.log10(1e-9 + gap) / 2, -np.inf), values)
            _best(
                least, np.where(defined, -np.log(1e-300 + np.abs(found.left - found.right)[:, i]), -np.inf), values, 1
            )
        merit = np.where(known.any(axis=1), _stretched(claim).max(axis=1), _UNDEFINED)
        ratios = np.nan_to_num(
            np.where(defined[:, None], found.ratios, np.nan), nan=-np.inf, posinf=-np.inf, neginf=-np.inf
        )
        failing = np.asarray((claim > self._thresholds).any(axis=1))
        doubtful = failing | (ratios[:, self._aim] > 0 if self._aim is not None else False)
        for i, kept in enumerate(self.tightest):
            better = np.where(failing, -np.inf, ratios[:, i] + 1e-6 * np.abs(ratios[:, i]) * plainness)
            best = np.argsort(-np.nan_to_num(better, nan=-np.inf))[:_KEPT]
            doubtful[best[better[best] > (kept[-1][0] + 1e-7 if len(kept) == _KEPT else -np.inf)]] = True
        if doubtful.any():
            chosen = np.flatnonzero(doubtful)
            firm, firm_ratios = self.probe.firm(_at(values, chosen), found.at(chosen), self._rng)
            ratios[chosen] = np.where(defined[chosen, None] & np.isfinite(firm_ratios), firm_ratios, -np.inf)
            real = self._keep(_at(values, chosen), claim[chosen], firm, ratios[chosen], plainness[chosen])
            merit[chosen[failing[chosen] & ~real]] = _NOISE
        if self._aim is not None:
            merit = np.maximum(np.arcsinh(ratios[:, self._aim]), _NOISE + 1)
        shortfall = np.nan_to_num(np.maximum(_stretched(found.hypotheses), 0), nan=100).sum(axis=1)
        return np.where(found.admissible, merit, _INADMISSIBLE - shortfall)

    def _note_undefined(self, values: Values, scores: Batch) -> None:
        """Classifies moderate points where the claim has no value, by whether it has none at a random neighbour."""
        lasting, passing = self._undefined
        chosen = np.argsort(-scores)[:_NEIGHBOURS]
        chosen = chosen[scores[chosen] > (lasting[-1][0] + 1 if len(lasting) == _KEPT else -np.inf)]
        if not len(chosen) or self._looks == _MOST_LOOKS:
            return
        self._looks += 1
        here = _at(values, chosen)
        nearby = dict(here)
        for each in (each for each in self.space.statement.variables if each.kind != "integer"):
            nearby[each.symbol] = (
                here[each.symbol] + (interior(each, here[each.symbol], self._rng) - here[each.symbol]) / 1e6
            )
        still = np.isnan(self.probe(nearby, everywhere=True).claim).any(axis=1)
        _best(lasting, np.where(still, scores[chosen], -np.inf), here)
        _best(passing, np.where(still, -np.inf, scores[chosen]), here)

    def _keep(self, values: Values, claim: Batch, firm: Batch, ratios: Batch, plainness: Batch) -> Batch:
        """Returns which points violate the claim by more than rounding. A tie does, if the claim is strict."""
        tied = (self._thresholds < 0) & (np.abs(claim) < 1e-14) & (firm > -1e-9)
        real = np.asarray(((firm > self._thresholds) | tied).any(axis=1))
        size = np.nan_to_num(firm, nan=-1).max(axis=1)
        preference = np.where(real, np.log(np.clip(size, 1e-16, 1e-3)) + plainness / 4, -np.inf)
        self.violations += [(float(size[i]), _at(values, [i])) for i in np.argsort(-preference)[:_KEPT] if real[i]]
        for i, kept in enumerate(self.tightest):
            # Of equal ratios, the plainer point wins.
            _best(
                kept,
                np.nan_to_num(ratios[:, i] + 1e-6 * np.abs(ratios[:, i]) * plainness, nan=-np.inf, neginf=-np.inf),
                values,
            )
        return real

    @staticmethod
    def _log_scale(values: Values) -> Batch:
        """How far the variables' scales are from 1."""
        sizes = [np.abs(value).max(axis=(1, 2)) for value in values.values()] or [np.ones(1)]
        return np.abs(np.log(np.where(np.array(sizes) > 0, sizes, 1))).sum(axis=0)

    def _to_edges(self, points: Batch) -> Batch:
        """Scales one variable of each point until the hypotheses only just hold, by bisection.

        That makes a perturbation as large as it may be, and also finds the admissible scale of one that is too large.
        """
        present = frozenset().union(*(mentioned(link.left) | mentioned(link.right) for link in self.probe.hypotheses))
        knobs = [block.stop - 1 for symbol, block in self.space.blocks.items() if symbol in present]
        if not knobs:
            return points
        rows, knob = np.arange(len(points)), self._rng.choice(knobs, len(points))

        def met(scale: Batch) -> np.typing.NDArray[np.bool_]:
            points[rows, knob] = scale
            return self.probe.admissible(self.probe.values(points))

        points, own = points.copy(), points[rows, knob]
        start, low = met(own), met(np.full(len(points), -EDGE / 2))
        other = np.where(low != start, -EDGE / 2, EDGE / 2)
        inside, outside = np.where(start, own, other), np.where(start, other, own)
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            holds = met(middle)
            inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
        points[rows, knob] = inside
        return points

    def _climb(self, points: Batch, merit: Batch) -> tuple[Batch, Batch]:
        """Each point tries random steps, in a few coordinates or in all, and keeps those that help."""
        rng = self._rng
        for _ in range(_GENERATIONS):
            share = rng.choice([1.5 / points.shape[1], 0.3, 1], (len(points), 1))
            steps = rng.standard_normal(points.shape) * 10 ** rng.uniform(-2, 0.5, (len(points), 1))
            steps *= np.where(rng.random((len(points), 1)) < 0.3, np.minimum(np.abs(points), 1), 1)  # small stays small
            tried = np.clip(points + steps * (rng.random(points.shape) < share), -LIMIT, LIMIT)
            found = self._merit(tried)
            points, merit = np.where((found > merit)[:, None], tried, points), np.maximum(found, merit)
        return points, merit

    def _optimise(self, starts: Batch, steps: int) -> Iterator[None]:
        """From each start, maximises the excess of one link subject to the hypotheses."""
        rng, probe, count = self._rng, self.probe, len(starts)
        free = np.sort(rng.permutation(starts.shape[1])[:_MOST_FREE])
        links = rng.integers(len(self._links), size=count) if self._aim is None else np.full(count, self._aim)
        inequalities = [i for i, each in enumerate(probe.hypotheses) if each.sign != "=="]
        # Where the sides differ in sign, their relative excess is flat, and their plain difference is the guide.
        plain = np.array([not each.left.shape and each.sign != "==" for each in self._links])[links]
        plain &= rng.random(count) < 0.2

        def table(points: Batch, numbers: Batch, *, keep: bool = False) -> Batch:
            values = probe.values(points)
            found = probe(values, everywhere=True)
            self.space.budget.spend(200 + len(points) * len(free) / 50)
            goals = np.where(plain[numbers, None], np.arcsinh(found.left - found.right), _stretched(found.claim))
            goals = goals if self._aim is None else np.arcsinh(found.ratios)
            goal = goals[np.arange(len(points)), links[numbers]]
            if keep:
                goal[self._note(values, found) == _NOISE] = np.nan
            return np.column_stack([goal, _stretched(found.hypotheses[:, inequalities])])

        # A start that is free in all directions often slides to a tie, such as where one term outweighs all others.
        units = np.where(rng.random((count, 1)) < 0.3, np.clip(np.abs(starts), 1e-3, 1), 1)
        for block in self.space.blocks.values():
            units[rng.random(count) < _HELD, block.stop - 1] = 0
        return ascend(table, partial(table, keep=True), starts, free, units[:, free], steps)
