"""What a search in floats has found at one choice of sizes, and the merit of each point that it evaluates."""

from itertools import groupby
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.search.coordinates import interior
from lemmalab.verify.search.margins import VIOLATED, Margins, Probe
from lemmalab.verify.search.space import Values

_KEPT = 3  # points of each sort that are kept for the kernel
TIE = 1e-7
_FIRST_POINTS = 3000  # among which the plainest are kept
_NEIGHBOURS, _MOST_LOOKS = 64, 12  # undefined points whose neighbours are looked at in one batch, and such batches
Kept = list[tuple[float, Values]]  # points with their scores, best first
_INADMISSIBLE, NOISE, _UNDEFINED = -100.0, -50.0, -1000.0  # merits; noise is a violation that rounding explains


def stretched(excess: Batch) -> Batch:
    """The logarithm of left / right, for positive sides; so it is not flat where one is far below the other."""
    return 2 * np.arctanh(np.clip(excess, -1 + 1e-15, 1 - 1e-15))


def _tightness(ratios: Batch, plainness: Batch) -> Batch:
    """Scores points by their ratios. Of equal ratios, that of the plainer point wins."""
    return ratios + 1e-6 * np.abs(ratios) * plainness


def values_at(values: Values, chosen: Any) -> Values:
    """Selects some points of a batch."""
    return {symbol: value[chosen] for symbol, value in values.items()}


def _keep_best(kept: Kept, scores: Batch, values: Values, count: int = _KEPT) -> None:
    """Adds the points of the highest finite scores to those that are kept, and keeps the best of all."""
    kept += [(float(scores[i]), values_at(values, [i])) for i in np.argsort(-scores)[:count] if np.isfinite(scores[i])]
    kept[:] = sorted(kept, key=lambda pair: -pair[0])[:count]


class Findings:
    """The best points so far, of each sort that the kernel may be asked about.

    `lines` has the links of each written line of the claim: one for each pass of its loops. `violations` seem to
    violate the claim. For each line, `tightest` has the largest ratios of its sides. For a strict link, `closest` has
    the near ties. `ordinary` and `undefined` are points of moderate scale with and without a value.
    """

    def __init__(self, probe: Probe, rng: Generator) -> None:
        self.probe, self.space, self._rng = probe, probe.space, rng
        self._links = links = self.space.statement.claim
        self.lines = [list(own) for _, own in groupby(range(len(links)), lambda i: id(links[i].origin or links[i]))]
        # The work of recording a batch, and each point in it.
        self.work = 300 + 60 * len(self.lines) + 15 * len(self.space.blocks), (4 + self.space.dimension) / 20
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
        self._looks = 0
        self.aim: int | None = None  # the line whose ratio is being maximised, if it is not the violation
        self.best: dict[int | None, tuple[float, Batch]] = {}  # for each aim, the highest merit short of a tie

    @property
    def promise(self) -> float:
        """How near the search has come to a violation, without counting ties."""
        return self.best[None][0] if None in self.best else -np.inf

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

    def by_line(self, ratios: Batch) -> Batch:
        """The largest ratio of each line, or minus infinity."""
        finite = np.where(np.isfinite(ratios), ratios, -np.inf)
        return np.maximum.reduceat(finite, [line[0] for line in self.lines], axis=1)

    def record(self, points: Batch, values: Values, found: Margins, links: Batch) -> Batch:
        """Records the best points. Returns each one's merit: how near it is to a violation, or else to admissible.

        That is a violation of the point's own link, or of any if that is -1.
        """
        self.space.budget.spend(self.work[0] + self.work[1] * len(points))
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
        untied = np.where((np.abs(claim) < TIE) & ~failing[:, None], -1, claim).max(axis=1)
        merit = np.where(failing | (links < 0), untied, claim[np.arange(len(claim)), links])
        merit = np.where(known.any(axis=1), stretched(merit), _UNDEFINED)
        ratios = self.by_line(np.where(defined[:, None], found.ratios, np.nan))
        doubtful = failing | (ratios[:, self.aim] > 0 if self.aim is not None else False)
        for i, kept in enumerate(self.tightest):
            better = np.where(failing, -np.inf, _tightness(ratios[:, i], plainness))
            best = np.argsort(-np.nan_to_num(better, nan=-np.inf))[:_KEPT]
            doubtful[best[better[best] > (kept[0][0] + 1e-5 if len(kept) == _KEPT else -np.inf)]] = True
        if doubtful.any():
            chosen = np.flatnonzero(doubtful)
            firm, firm_ratios = self.probe.firm(values_at(values, chosen), found.at(chosen), self._rng)
            ratios[chosen] = self.by_line(np.where(defined[chosen, None], firm_ratios, np.nan))
            real = self._keep(values_at(values, chosen), claim[chosen], firm, ratios[chosen], plainness[chosen])
            merit[chosen[failing[chosen] & ~real]] = NOISE
        if self.aim is not None:
            merit = np.maximum(np.arcsinh(ratios[:, self.aim]), NOISE + 1)
        shortfall = np.nan_to_num(np.maximum(stretched(found.hypotheses), 0), nan=100).sum(axis=1)
        merit = np.where(found.admissible, merit, _INADMISSIBLE - shortfall)
        scores = np.where((merit > -100 * TIE) & (self.aim is None), -np.inf, merit)
        if scores.max() > self.best.get(self.aim, (-np.inf,))[0]:
            self.best[self.aim] = scores.max(), points[scores.argmax()]
        return merit

    def _record_undefined(self, values: Values, scores: Batch) -> None:
        """Classifies moderate points where the claim has no value, by whether it has none at a random neighbour."""
        lasting, passing = self._undefined
        chosen = np.argsort(-scores)[:_NEIGHBOURS]
        chosen = chosen[scores[chosen] > (lasting[-1][0] + 1 if len(lasting) == _KEPT else -np.inf)]
        if not len(chosen) or self._looks == _MOST_LOOKS:
            return
        self._looks += 1
        here = values_at(values, chosen)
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
        self.violations += [
            (float(size[i]), values_at(values, [i])) for i in np.argsort(-preference)[:_KEPT] if real[i]
        ]
        for i, kept in enumerate(self.tightest):
            _keep_best(kept, np.nan_to_num(_tightness(ratios[:, i], plainness), nan=-np.inf, neginf=-np.inf), values)
        return real

    @staticmethod
    def _log_scale(values: Values) -> Batch:
        """How far the variables' scales are from 1."""
        sizes = [np.abs(value).max(axis=(1, 2)) for value in values.values()] or [np.ones(1)]
        return np.abs(np.log(np.where(np.array(sizes) > 0, sizes, 1))).sum(axis=0)
