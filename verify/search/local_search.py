"""The search for violations at one choice of sizes: sampling, bisection to the edges of hypotheses, hill climbing,
and sequential quadratic programming."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.traversal import mentioned
from lemmalab.theory.language.statement import Link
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
_MOST_CONSTRAINTS = 24  # that the optimiser sees; more are joined by their maximum
_LONGEST_PASS = SECOND / 2  # the most work for the points of one pass, which also bounds their memory
_MOST_BATCHES = 120  # that a pass can use
_TIE = 1e-7
_FIRST_POINTS = 3000  # among which the plainest are kept
_NEIGHBOURS, _MOST_LOOKS = 64, 12  # undefined points whose neighbours are looked at in one batch, and such batches
_TIGHT_ENOUGH = 0.9999  # a ratio that needs no more improving
Kept = list[tuple[float, Values]]  # points with their scores, best first
_INADMISSIBLE, _NOISE, _UNDEFINED = -100.0, -50.0, -1000.0  # merits; noise is a violation that rounding explains


def _stretched(excess: Batch) -> Batch:
    """The logarithm of left / right, for positive sides; so it is not flat where one is far below the other."""
    return 2 * np.arctanh(np.clip(excess, -1 + 1e-15, 1 - 1e-15))


def _tightness(ratios: Batch, plainness: Batch) -> Batch:
    """Scores points by their ratios. Of equal ratios, that of the plainer point wins."""
    return ratios + 1e-6 * np.abs(ratios) * plainness


def _at(values: Values, chosen: Any) -> Values:
    return {symbol: value[chosen] for symbol, value in values.items()}


def _keep_best(kept: Kept, scores: Batch, values: Values, count: int = _KEPT) -> None:
    """Adds the points of the highest finite scores to those that are kept, and keeps the best of all."""
    kept += [(float(scores[i]), _at(values, [i])) for i in np.argsort(-scores)[:count] if np.isfinite(scores[i])]
    kept[:] = sorted(kept, key=lambda pair: -pair[0])[:count]


def has_ratio(link: Link) -> bool:
    """Whether it is an inequality between scalars."""
    return link.sign in ("<", "<=") and not (link.left.shape or link.is_logical)


class Explorer:
    """Searches one space in floats, and keeps candidates for the kernel.

    `lines` has the links of each written line of the claim: one for each pass of its loops. `violations` seem to
    violate the claim. For each line, `tightest` has the largest ratios of its sides. For a strict link, `closest` has
    the near ties. `ordinary` and `undefined` are points of moderate scale with and without a value.
    A batch takes the work `overhead`, and `per_point` more for each point.
    """

    def __init__(self, probe: Probe, rng: Generator) -> None:
        self.probe, self.space, self._rng = probe, probe.space, rng
        self._links = links = self.space.statement.claim
        self.lines = [list(own) for _, own in groupby(range(len(links)), lambda i: id(links[i].origin or links[i]))]
        self._recording_work = 300 + 60 * len(self.lines) + 15 * len(self.space.blocks), (4 + self.space.dimension) / 20
        self.overhead, self.per_point = np.add(probe.measured(rng), self._recording_work)
        self._thresholds = np.array([VIOLATED[link.sign] for link in self._links])
        self.points = self.admissible = self.unevaluated = 0
        self.violations: Kept = []
        self.tightest: list[Kept] = [[] for _ in self.lines]
        # Near ties matter if a link is strict, or if a constant may put a violation below what doubles show.
        signs = ("<", "<=") if self.space.constants.beyond_doubles else ("<",)
        self._closest = {i: (Kept(), Kept()) for x in self.lines for i in (*x[:2], x[-1]) if links[i].sign in signs}
        self.ordinary: Kept = []
        self._undefined: tuple[Kept, Kept] = [], []  # at a point and nearby too, and at the point alone
        self.refused: Kept = []  # seeming violations at which the kernel found no value
        self._looks, self._hints = 0, list[Batch]()
        self._aim: int | None = None  # the line whose ratio is being maximised, if it is not the violation
        self._best: dict[int | None, tuple[float, Batch]] = {}  # for each aim, the highest merit short of a tie

    @property
    def promise(self) -> float:
        """How near the search has come to a violation, without counting ties."""
        return self._best[None][0] if None in self._best else -np.inf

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

    def learn_from(self, others: list["Explorer"]) -> None:
        """The next sample starts with the best points at other horizons, or with other numbers of members."""
        known = (each for each in others if each is not self and None in each._best)
        self._hints = [x for each in known for x in self.space.extended(each.space, each._best[None][1])]

    def sample(self, count: int) -> list[Values]:
        """Random points that seem admissible."""
        values = self.probe.values(self.space.draw(self._rng, 4 * count))
        admissible = self.probe.admissible(values, counted=False)
        return [_at(values, [i]) for i in np.flatnonzero(admissible)[:count]] if values else [{}]

    def tighten(self, line: int, evaluations: int, work: float) -> Iterator[None]:
        """Explores for the largest ratio of a line's sides, until it is 1 or has stopped rising."""
        self._aim, stalled, budget = line, 0, self.space.budget
        end, last = self.probe.evaluations + evaluations, budget.spent + 0.9 * work
        try:
            while self.tightest[line] and stalled < 2 and self.space.dimension and self.probe.evaluations < end:
                before = self.tightest[line][0][0]
                if before > _TIGHT_ENOUGH or budget.spent > last:
                    return
                yield from self.explore(min(end - self.probe.evaluations, 8000), last - budget.spent)
                stalled = stalled + 1 if self.tightest[line][0][0] < before + 1e-4 * abs(before) else 0
        finally:
            self._aim = None

    def explore(self, evaluations: int, work: float) -> Iterator[None]:
        """Spends about so many evaluations or so much work, and pauses often so that violations can be examined."""
        budget = self.space.budget
        end, last = self.probe.evaluations + evaluations, budget.spent + work
        longest = np.clip(_LONGEST_PASS / self.per_point, 2000, 40_000)
        while self.probe.evaluations < end and (left := last - budget.spent) > work / 8:
            if self.points and not self.space.dimension:
                return
            # Half of the work goes to points, or more if they are so costly that the batches hardly count.
            affordable = max(left / 2, left - _MOST_BATCHES * self.overhead) / self.per_point + 1
            count = min(max(end - self.probe.evaluations, LEAST_CALL), longest, affordable)
            for _ in self._pass(int(count), int((left - count * self.per_point) / self.overhead)):
                yield
                if budget.spent > last + work / 4:
                    return

    def _pass(self, count: int, batches: int) -> Iterator[None]:
        """Samples, climbs and optimises, with about so many points in at most about so many batches."""
        rng, stop = self._rng, self.probe.evaluations + count
        count = count if self.space.dimension else 1
        only_sampling = batches < 10 or count < 20
        points = self.space.draw(rng, count if only_sampling else max(LEAST_CALL, count * 3 // 10))
        best = [self._best[self._aim][1]] if self._aim in self._best else []
        hints = [*best, *reversed(self._hints)][: len(points) // 2]
        points[: len(hints)], self._hints = np.reshape(hints, (len(hints), points.shape[1])), []
        # Some points attend to one link alone, since the others may hide it behind their ties.
        links = np.where(rng.random(len(points)) < 0.5, self._some_links(len(points)), -1)
        merit = self._merit(points, links)
        yield
        if only_sampling:
            return
        if batches > 4 * _BISECTIONS and count > 200 and (scales := self._scale_coordinates()):
            edges = self._to_edges(points[: max(2, count // (8 * _BISECTIONS))], scales)
            points, merit = np.vstack([points, edges]), np.append(merit, self._merit(edges, links[: len(edges)]))
            links, batches = np.append(links, links[: len(edges)]), batches - _BISECTIONS
            yield
        generations = min(_GENERATIONS, batches // 3, count // 8)
        starts = self._choose(merit, max(2, count // (4 * generations)))
        points, merit, links = points[starts], merit[starts], links[starts]
        for _ in range(generations):
            points, merit = self._climb(points, merit, links)
            yield
        left, steps = stop - self.probe.evaluations, min(_MOST_ITERATIONS, (batches - generations) // 2)
        moves = self._moves(int(np.clip(left // 6, 4, _MOST_FREE)))
        each = evaluations_per_step(len(moves))
        if steps := min(steps, left // each):
            starts = self._choose(merit, max(1, left // (each * min(steps, _MOST_ITERATIONS // 2))))
            yield from self._optimise(points[starts], links[starts], moves, steps)

    def _some_links(self, count: int) -> Batch:
        """Random links of random lines, or of the line that is aimed at. The last pass of a line is the likeliest."""
        lines = self._rng.integers(len(self.lines), size=count) if self._aim is None else np.full(count, self._aim)
        first, last = np.array([(line[0], line[-1]) for line in self.lines])[lines].T
        return np.where(self._rng.random(count) < 0.4, last, self._rng.integers(first, last + 1))

    def _choose(self, merit: Batch, count: int) -> np.typing.NDArray[np.intp]:
        """Chooses starting points at random, with a bias toward high merit. Ties rank last, as they are plateaus.

        Points near a tie would crowd out the others, so half of the choice takes a wider band for a tie.
        """
        keys = []
        for band in (_TIE, 10 ** self._rng.uniform(-3, -0.7)):
            ranks = np.argsort(np.argsort(-np.where(np.abs(merit) < band, _NOISE, merit)))
            keys.append(np.log(ranks + count / 4) + 1.5 * self._rng.standard_normal(len(ranks)))
        return np.argsort(np.minimum(*keys))[:count]

    def _merit(self, points: Batch, links: Batch) -> Batch:
        values = self.probe.values(points)
        return self._record(points, values, self.probe(values), links)

    def _by_line(self, ratios: Batch) -> Batch:
        """The largest ratio of each line, or minus infinity."""
        finite = np.where(np.isfinite(ratios), ratios, -np.inf)
        return np.maximum.reduceat(finite, [line[0] for line in self.lines], axis=1)

    def _record(self, points: Batch, values: Values, found: Margins, links: Batch) -> Batch:
        """Records the best points. Returns each one's merit: how near it is to a violation, or else to admissible.

        That is a violation of the point's own link, or of any if that is -1.
        """
        self.space.budget.spend(self._recording_work[0] + self._recording_work[1] * len(points))
        known = found.admissible[:, None] & np.isfinite(found.claim)
        defined, plainness = np.asarray(known.all(axis=1)), -self._log_scale(values)
        self.points += len(defined)
        self.admissible += int(found.admissible.sum())
        self.unevaluated += int((found.admissible & ~defined).sum())
        if self.points < _FIRST_POINTS or len(self.ordinary) < _KEPT:
            _keep_best(self.ordinary, np.where(defined, plainness, -np.inf), values, 2 * _KEPT)
        self._record_undefined(values, np.where(found.admissible & ~defined, plainness, -np.inf))
        claim = np.where(known, found.claim, -1)
        for i, (plain, least) in self._closest.items():
            distance = np.abs(found.left - found.right)[:, i]
            gap = np.fmin(np.abs(claim[:, i]), distance)
            _keep_best(plain, np.where(defined, plainness - np.log10(1e-9 + gap) / 2, -np.inf), values)
            _keep_best(least, np.where(defined, -np.log(1e-300 + distance), -np.inf), values, 1)
        failing = np.asarray((claim > self._thresholds).any(axis=1))
        untied = np.where((np.abs(claim) < _TIE) & ~failing[:, None], -1, claim).max(axis=1)
        merit = np.where(failing | (links < 0), untied, claim[np.arange(len(claim)), links])
        merit = np.where(known.any(axis=1), _stretched(merit), _UNDEFINED)
        ratios = self._by_line(np.where(defined[:, None], found.ratios, np.nan))
        doubtful = failing | (ratios[:, self._aim] > 0 if self._aim is not None else False)
        for i, kept in enumerate(self.tightest):
            better = np.where(failing, -np.inf, _tightness(ratios[:, i], plainness))
            best = np.argsort(-np.nan_to_num(better, nan=-np.inf))[:_KEPT]
            doubtful[best[better[best] > (kept[0][0] + 1e-5 if len(kept) == _KEPT else -np.inf)]] = True
        if doubtful.any():
            chosen = np.flatnonzero(doubtful)
            firm, firm_ratios = self.probe.firm(_at(values, chosen), found.at(chosen), self._rng)
            ratios[chosen] = self._by_line(np.where(defined[chosen, None], firm_ratios, np.nan))
            real = self._keep(_at(values, chosen), claim[chosen], firm, ratios[chosen], plainness[chosen])
            merit[chosen[failing[chosen] & ~real]] = _NOISE
        if self._aim is not None:
            merit = np.maximum(np.arcsinh(ratios[:, self._aim]), _NOISE + 1)
        shortfall = np.nan_to_num(np.maximum(_stretched(found.hypotheses), 0), nan=100).sum(axis=1)
        merit = np.where(found.admissible, merit, _INADMISSIBLE - shortfall)
        scores = np.where((merit > -100 * _TIE) & (self._aim is None), -np.inf, merit)
        if scores.max() > self._best.get(self._aim, (-np.inf,))[0]:
            self._best[self._aim] = scores.max(), points[scores.argmax()]
        return merit

    def _record_undefined(self, values: Values, scores: Batch) -> None:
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
        _keep_best(lasting, np.where(still, scores[chosen], -np.inf), here)
        _keep_best(passing, np.where(still, -np.inf, scores[chosen]), here)

    def _keep(self, values: Values, claim: Batch, firm: Batch, ratios: Batch, plainness: Batch) -> Batch:
        """Records violations and ratios. Returns which points violate the claim beyond rounding, or tie a strict
        link."""
        tied = (self._thresholds < 0) & (np.abs(claim) < 1e-14) & (firm > -1e-9)
        real = np.asarray(((firm > self._thresholds) | tied).any(axis=1))
        size = np.nan_to_num(firm, nan=-1).max(axis=1)
        preference = np.where(real, np.log(np.clip(size, 1e-16, 1e-3)) + plainness / 4, -np.inf)
        self.violations += [(float(size[i]), _at(values, [i])) for i in np.argsort(-preference)[:_KEPT] if real[i]]
        for i, kept in enumerate(self.tightest):
            _keep_best(kept, np.nan_to_num(_tightness(ratios[:, i], plainness), nan=-np.inf, neginf=-np.inf), values)
        return real

    @staticmethod
    def _log_scale(values: Values) -> Batch:
        """How far the variables' scales are from 1."""
        sizes = [np.abs(value).max(axis=(1, 2)) for value in values.values()] or [np.ones(1)]
        return np.abs(np.log(np.where(np.array(sizes) > 0, sizes, 1))).sum(axis=0)

    def _scale_coordinates(self) -> list[int]:
        """Returns the scale coordinate of each variable in a hypothesis that is not solved for a variable."""
        links = [each for each in self.probe.hypotheses if each not in self.probe.bounds]
        present = frozenset().union(*(mentioned(link.left) | mentioned(link.right) for link in links))
        return [block.stop - 1 for symbol, block in self.space.blocks.items() if symbol in present]

    def _to_edges(self, points: Batch, scales: list[int]) -> Batch:
        """Scales one variable of each point until the hypotheses only just hold, by bisection.

        That makes a perturbation as large as it may be, and also finds the admissible scale of one that is too large.
        """
        rows, column = np.arange(len(points)), self._rng.choice(scales, len(points))

        def met(scale: Batch) -> np.typing.NDArray[np.bool_]:
            points[rows, column] = scale
            return self.probe.admissible(self.probe.values(points))

        points, own = points.copy(), points[rows, column]
        start, low = met(own), met(np.full(len(points), -EDGE / 2))
        other = np.where(low != start, -EDGE / 2, EDGE / 2)
        inside, outside = np.where(start, own, other), np.where(start, other, own)
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            holds = met(middle)
            inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
        points[rows, column] = inside
        return points

    def _climb(self, points: Batch, merit: Batch, links: Batch) -> tuple[Batch, Batch]:
        """Each point tries a random step, in a few coordinates or in all, and keeps it if it helps."""
        rng, together, count = self._rng, self.space.together, len(points)
        self.space.budget.spend(150 + points.size / 20)

        def random_steps(width: int) -> Batch:
            share = rng.choice([1.5 / width, 0.3, 1], (count, 1))
            return rng.standard_normal((count, width)) * (rng.random((count, width)) < share)

        steps = random_steps(points.shape[1])
        if len(together) < self.space.smooth:
            steps = np.where(rng.random((count, 1)) < 0.5, random_steps(len(together)) @ together, steps)
        steps *= 10 ** rng.uniform(-2, 0.5, (count, 1))
        steps *= np.where(rng.random((count, 1)) < 0.3, np.minimum(np.abs(points), 1), 1)  # small stays small
        tried = np.clip(points + steps, -LIMIT, LIMIT)
        found = self._merit(tried, links)
        return np.where((found > merit)[:, None], tried, points), np.maximum(found, merit)

    def _moves(self, most: int) -> Batch:
        """Directions for the optimiser: each coordinate if they are few, and else first those that move families."""
        space, rng = self.space, self._rng
        joint = rng.permutation(space.together)[: most if space.smooth > most else 0]
        single = rng.permutation(space.smooth)[: most - len(joint)]
        return np.vstack([joint, single[:, None] == np.arange(space.dimension)])

    def _optimise(self, starts: Batch, links: Batch, moves: Batch, steps: int) -> Iterator[None]:
        """From each start, maximises the excess of one link subject to the hypotheses."""
        rng, probe, count = self._rng, self.probe, len(starts)
        links = np.where(links < 0, self._some_links(count), links)
        inequalities = [i for i, each in enumerate(probe.hypotheses) if each.sign != "=="]
        joined = np.arange(0, len(inequalities), len(inequalities) // _MOST_CONSTRAINTS + 1)
        # Where the sides differ in sign, their relative excess is flat, and their plain difference is the guide.
        plain = np.array(list(map(has_ratio, self._links)))[links] & (rng.random(count) < 0.2)

        def table(points: Batch, numbers: Batch, *, keep: bool = False) -> Batch:
            values = probe.values(points)
            found = probe(values, everywhere=True)
            self.space.budget.spend((350 if inequalities else 250) + len(points) * (len(moves) + len(joined)) / 60)
            goals = np.where(plain[numbers, None], np.arcsinh(found.left - found.right), _stretched(found.claim))
            goal = goals[np.arange(len(points)), links[numbers]]
            if self._aim is not None:
                goal = np.arcsinh(self._by_line(found.ratios)[:, self._aim] - 1)
            if keep:
                goal[self._record(points, values, found, links[numbers]) == _NOISE] = np.nan
            # A hypothesis that a bound holds at equality is no constraint on the coordinates.
            limits = _stretched(found.hypotheses[:, inequalities])
            limits = np.where((limits < 0) & (limits > -2e-9), -1, limits)
            return np.column_stack([goal, np.maximum.reduceat(limits, joined, axis=1)])

        # A start that is free in all directions often slides to a tie, such as where one term outweighs all others.
        units = np.where(rng.random((count, 1)) < 0.3, np.clip(np.abs(starts), 1e-3, 1), 1)
        for symbol, block in self.space.blocks.items():
            units[rng.random(count) < _HELD, block.stop - 1 if symbol.shape else block] = 0
        return ascend(
            table, partial(table, keep=True), starts, moves, units @ moves.T / moves.sum(axis=1) ** 1.5, steps
        )
