"""Looking for violations on one space: sampling, moving to the hypotheses' edges, hill climbing, and SLSQP."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.traversal import mentioned
from lemmalab.verify.families.statement.search.coordinates import EDGE, LIMIT
from lemmalab.verify.families.statement.search.margins import VIOLATED, Margins, Probe
from lemmalab.verify.families.statement.search.space import Values
from lemmalab.verify.numerics.batched_linear import Batch

_KEPT = 3  # points of each sort that are kept for the kernel
_BISECTIONS = 14
_GENERATIONS = 24
_MOST_ITERATIONS = 60
_CALL = 48  # evaluations that one call of the optimiser counts as, at least
_LARGEST_BATCH = 2**24  # numbers held at once, roughly
_INADMISSIBLE, _NOISE, _UNDEFINED = -100.0, -50.0, -1000.0


class _Spent(Exception):
    """The optimiser has used its share of the budget, or has found a violation."""


def _stretched(excess: Batch) -> Batch:
    """The logarithm of left / right, for positive sides; so it is not flat where one is far below the other."""
    return 2 * np.arctanh(np.clip(excess, -1 + 1e-15, 1 - 1e-15))


def _at(values: Values, chosen: Any) -> Values:
    return {symbol: value[chosen] for symbol, value in values.items()}


class Explorer:
    """Keeps the likeliest violations, the tightest points of each link, and points where the claim has no value."""

    def __init__(self, probe: Probe, rng: Generator) -> None:
        self.probe, self.space, self._rng = probe, probe.space, rng
        self._links = self.space.statement.claim
        self._thresholds = np.array([VIOLATED[link.sign] for link in self._links])
        self.points = self.admissible = self.unevaluated = 0
        self.violations: list[tuple[float, Values]] = []
        self.tightest: list[list[tuple[float, Values]]] = [[] for _ in self._links]
        self.undefined: list[Values] = []
        self.ordinary: list[Values] = []

    def explore(self, evaluations: int) -> Iterator[None]:
        """Spends about so many evaluations, and pauses after each stage so that violations can be examined."""
        end = self.probe.evaluations + evaluations
        while self.probe.evaluations < end:
            share = min(end - self.probe.evaluations, 4 * _LARGEST_BATCH // self.space.footprint, 40_000)
            stop = self.probe.evaluations + share
            points = self.space.draw(self._rng, max(2, share * 3 // 10))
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
            for start in self._choose(merit, len(merit)):
                if self.probe.evaluations >= stop:
                    break
                self._optimise(points[start], stop)
                yield

    def _choose(self, merit: Batch, count: int) -> np.typing.NDArray[np.intp]:
        """Good points in random order of preference. Ties are last: they are plateaus that lead nowhere."""
        ranks = np.argsort(np.argsort(-np.where(np.abs(merit) < 1e-7, _NOISE, merit)))
        return np.argsort(np.log(ranks + count / 4) + 1.5 * self._rng.standard_normal(len(ranks)))[:count]

    def _merit(self, points: Batch) -> Batch:
        values = self.probe.values(points)
        return self._note(values, self.probe(values))

    def _note(self, values: Values, found: Margins) -> Batch:
        """Keeps what is worth keeping. Returns how near each point is to a violation, or else to being admissible."""
        defined = found.admissible & np.isfinite(found.claim).all(axis=1)
        self.points += len(defined)
        self.admissible += int(found.admissible.sum())
        self.unevaluated += int((found.admissible & ~defined).sum())
        for examples, which in ((self.undefined, found.admissible & ~defined), (self.ordinary, defined)):
            examples += self._plainest(values, which, 2 if len(examples) < 2 * _KEPT else 0)
        claim = np.where(found.admissible[:, None], found.claim, np.nan)
        merit = np.where(defined, _stretched(claim).max(axis=1), _UNDEFINED)
        shortfall = np.nan_to_num(np.maximum(_stretched(found.hypotheses), 0), nan=100).sum(axis=1)
        merit = np.where(found.admissible, merit, _INADMISSIBLE - shortfall)
        ratios = np.where(defined[:, None] & (found.right > 0), found.left / found.right, -np.inf)
        ratios -= 1e-6 * np.abs(ratios) * self._wildness(values)[:, None]  # of equal ratios, the plainer point wins
        failing = defined & (claim > self._thresholds).any(axis=1)
        doubtful = failing.copy()
        for i, kept in enumerate(self.tightest):
            better = np.where(failing, -np.inf, ratios[:, i])
            best = np.argsort(-better)[:_KEPT]
            doubtful[best[better[best] > (kept[-1][0] + 1e-7 if len(kept) == _KEPT else -np.inf)]] = True
        if doubtful.any():
            chosen = np.flatnonzero(doubtful)
            firm = self.probe.firm(_at(values, chosen), claim[chosen], self._rng)
            real = self._keep(_at(values, chosen), claim[chosen], firm, ratios[chosen])
            merit[chosen[failing[chosen] & ~real]] = _NOISE
        return merit

    def _keep(self, values: Values, claim: Batch, firm: Batch, ratios: Batch) -> np.typing.NDArray[np.bool_]:
        """Returns which points violate the claim by more than rounding. A tie does, if the claim is strict."""
        tied = (self._thresholds < 0) & (np.abs(claim) < 1e-14) & (firm > -1e-9)
        real = np.asarray(((firm > self._thresholds) | tied).any(axis=1))
        size = np.nan_to_num(firm, nan=-1).max(axis=1)
        preference = np.where(real, np.log(np.clip(size, 1e-16, 1e-3)) - self._wildness(values) / 4, -np.inf)
        self.violations += [(float(size[i]), _at(values, [i])) for i in np.argsort(-preference)[:_KEPT] if real[i]]
        for i, kept in enumerate(self.tightest):
            steady = np.where(np.abs(firm[:, i] - claim[:, i]) < 1e-6, ratios[:, i], -np.inf)
            kept += [(float(steady[j]), _at(values, [j])) for j in np.argsort(-steady)[:_KEPT] if steady[j] > -np.inf]
            kept[:] = sorted(kept, key=lambda pair: -pair[0])[:_KEPT]
        return real

    @staticmethod
    def _wildness(values: Values) -> Batch:
        """How far the variables' scales are from 1."""
        sizes = [np.abs(value).max(axis=(1, 2)) for value in values.values()] or [np.ones(1)]
        return np.abs(np.log(np.where(np.array(sizes) > 0, sizes, 1))).sum(axis=0)

    def _plainest(self, values: Values, which: np.typing.NDArray[np.bool_], count: int) -> list[Values]:
        if not count or not which.any():
            return []
        return [
            _at(values, [i]) for i in np.argsort(np.where(which, self._wildness(values), np.inf))[:count] if which[i]
        ]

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

    def _optimise(self, start: Batch, stop: int) -> None:
        """Maximises one link's excess subject to the hypotheses, with all the finite differences in one batch."""
        from scipy.optimize import minimize

        rng, probe = self._rng, self.probe
        link, free = (
            rng.integers(len(self._links)),
            np.sort(rng.permutation(len(start))[: min(200, 8 + _LARGEST_BATCH // self.space.footprint)]),
        )
        inequalities = [i for i, each in enumerate(probe.hypotheses) if each.sign != "=="]
        # Where the sides differ in sign, their relative excess is flat, and their plain difference is the guide.
        plain = not self._links[link].left.shape and self._links[link].sign != "==" and rng.random() < 0.2
        latest: dict[bytes, tuple[Batch, Batch]] = {}

        def sampled(x: Batch) -> tuple[Batch, Batch]:
            if x.tobytes() not in latest:
                if probe.evaluations >= stop + 20 * len(free) or len(self.violations) > 4 * _KEPT:
                    raise _Spent
                points = np.tile(start, (len(free) + 1, 1))
                points[:, free] = np.clip(x, -LIMIT, LIMIT) + 1e-6 * np.eye(len(free) + 1, len(free), -1)
                values = probe.values(points)
                found = probe(values, everywhere=True)
                probe.spend(max(0, _CALL - max(len(points), 16)))
                first = Margins(*(part[:1] for part in vars(found).values()))
                if self._note(_at(values, [0]), first)[0] == _NOISE:
                    raise _Spent
                goal = np.arcsinh(found.left - found.right)[:, link] if plain else _stretched(found.claim[:, link])
                table = np.column_stack([goal, _stretched(found.hypotheses[:, inequalities]) + 1e-8])
                slopes = np.nan_to_num((table[1:] - table[0]).T / 1e-6, nan=0, posinf=0, neginf=0)
                latest.clear()
                latest[x.tobytes()] = (
                    -np.where(np.isfinite(table[0]), table[0], [-80, *[80] * len(inequalities)]),
                    -slopes,
                )
            return latest[x.tobytes()]

        constraints = {"type": "ineq", "fun": lambda x: sampled(x)[0][1:], "jac": lambda x: sampled(x)[1][1:]}
        with contextlib.suppress(_Spent), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            minimize(
                lambda x: sampled(x)[0][0],
                start[free],
                jac=lambda x: sampled(x)[1][0].copy(),
                method="SLSQP",
                constraints=[constraints] if inequalities else [],
                options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-9},
            )
