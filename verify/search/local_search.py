"""The search for violations at one choice of sizes: sampling, bisection to the edges of hypotheses, hill climbing,
and sequential quadratic programming."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.traversal import mentioned
from lemmalab.theory.language.statement import Link
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.search.ascent import ascend, evaluations_per_step
from lemmalab.verify.search.coordinates import EDGE, LIMIT
from lemmalab.verify.search.findings import NOISE, TIE, Findings, stretched, values_at
from lemmalab.verify.search.margins import LEAST_CALL, Probe
from lemmalab.verify.search.space import Values

_BISECTIONS = 14
_GENERATIONS = 24
_MOST_ITERATIONS = 30
_MOST_FREE = 120  # coordinates that the optimiser moves at once
_HELD = 0.3  # the share of starts from which the optimiser leaves the scale of a variable alone
_MOST_CONSTRAINTS = 24  # that the optimiser sees; more are joined by their maximum
_LONGEST_PASS = SECOND / 2  # the most work for the points of one pass, which also bounds their memory
_MOST_BATCHES = 120  # that a pass can use
_TIGHT_ENOUGH = 0.9999  # a ratio that needs no more improving


def has_ratio(link: Link) -> bool:
    """Whether it is an inequality between scalars."""
    return link.sign in ("<", "<=") and not (link.left.shape or link.is_logical)


class Explorer:
    """Searches one space in floats, and keeps candidates for the kernel in `found`.

    A batch takes the work `overhead`, and `per_point` more for each point.
    """

    def __init__(self, probe: Probe, rng: Generator) -> None:
        self.probe, self.space, self._rng = probe, probe.space, rng
        self.found, self._hints = Findings(probe, rng), list[Batch]()
        self.overhead, self.per_point = np.add(probe.measured(rng), self.found.work)

    def learn_from(self, others: list["Explorer"]) -> None:
        """The next sample starts with the best points at other horizons, or with other numbers of members."""
        known = (each for each in others if each is not self and None in each.found.best)
        self._hints = [x for each in known for x in self.space.extended(each.space, each.found.best[None][1])]

    def sample(self, count: int) -> list[Values]:
        """Random points that seem admissible."""
        values = self.probe.values(self.space.draw(self._rng, 4 * count))
        admissible = self.probe.admissible(values, counted=False)
        return [values_at(values, [i]) for i in np.flatnonzero(admissible)[:count]] if values else [{}]

    def tighten(self, line: int, evaluations: int, work: float) -> Iterator[None]:
        """Explores for the largest ratio of a line's sides, until it is 1 or has stopped rising."""
        self.found.aim, stalled, budget = line, 0, self.space.budget
        end, last = self.probe.evaluations + evaluations, budget.spent + 0.9 * work
        try:
            while self.found.tightest[line] and stalled < 2 and self.space.dimension and self.probe.evaluations < end:
                before = self.found.tightest[line][0][0]
                if before > _TIGHT_ENOUGH or budget.spent > last:
                    return
                yield from self.explore(min(end - self.probe.evaluations, 8000), last - budget.spent)
                stalled = stalled + 1 if self.found.tightest[line][0][0] < before + 1e-4 * abs(before) else 0
        finally:
            self.found.aim = None

    def explore(self, evaluations: int, work: float) -> Iterator[None]:
        """Spends about so many evaluations or so much work, and pauses often so that violations can be examined."""
        budget = self.space.budget
        end, last = self.probe.evaluations + evaluations, budget.spent + work
        longest = np.clip(_LONGEST_PASS / self.per_point, 2000, 40_000)
        while self.probe.evaluations < end and (left := last - budget.spent) > work / 8:
            if self.found.points and not self.space.dimension:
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
        best = [self.found.best[self.found.aim][1]] if self.found.aim in self.found.best else []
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
        lines = (
            self._rng.integers(len(self.found.lines), size=count)
            if self.found.aim is None
            else np.full(count, self.found.aim)
        )
        first, last = np.array([(line[0], line[-1]) for line in self.found.lines])[lines].T
        return np.where(self._rng.random(count) < 0.4, last, self._rng.integers(first, last + 1))

    def _choose(self, merit: Batch, count: int) -> np.typing.NDArray[np.intp]:
        """Chooses starting points at random, with a bias toward high merit. Ties rank last, as they are plateaus.

        Points near a tie would crowd out the others, so half of the choice takes a wider band for a tie.
        """
        keys = []
        for band in (TIE, 10 ** self._rng.uniform(-3, -0.7)):
            ranks = np.argsort(np.argsort(-np.where(np.abs(merit) < band, NOISE, merit)))
            keys.append(np.log(ranks + count / 4) + 1.5 * self._rng.standard_normal(len(ranks)))
        return np.argsort(np.minimum(*keys))[:count]

    def _merit(self, points: Batch, links: Batch) -> Batch:
        values = self.probe.values(points)
        return self.found.record(points, values, self.probe(values), links)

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
        plain = np.array(list(map(has_ratio, self.space.statement.claim)))[links] & (rng.random(count) < 0.2)

        def table(points: Batch, numbers: Batch, *, keep: bool = False) -> Batch:
            values = probe.values(points)
            found = probe(values, everywhere=True)
            self.space.budget.spend((350 if inequalities else 250) + len(points) * (len(moves) + len(joined)) / 60)
            goals = np.where(plain[numbers, None], np.arcsinh(found.left - found.right), stretched(found.claim))
            goal = goals[np.arange(len(points)), links[numbers]]
            if self.found.aim is not None:
                goal = np.arcsinh(self.found.by_line(found.ratios)[:, self.found.aim] - 1)
            if keep:
                goal[self.found.record(points, values, found, links[numbers]) == NOISE] = np.nan
            # A hypothesis that a bound holds at equality is no constraint on the coordinates.
            limits = stretched(found.hypotheses[:, inequalities])
            limits = np.where((limits < 0) & (limits > -2e-9), -1, limits)
            return np.column_stack([goal, np.maximum.reduceat(limits, joined, axis=1)])

        # A start that is free in all directions often slides to a tie, such as where one term outweighs all others.
        units = np.where(rng.random((count, 1)) < 0.3, np.clip(np.abs(starts), 1e-3, 1), 1)
        for symbol, block in self.space.blocks.items():
            units[rng.random(count) < _HELD, block.stop - 1 if symbol.shape else block] = 0
        return ascend(
            table, partial(table, keep=True), starts, moves, units @ moves.T / moves.sum(axis=1) ** 1.5, steps
        )
