"""Whether the value that the constants need stays bounded as scales and sizes are pushed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from math import log, prod
from typing import Any

import numpy as np

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.integers import exact_value
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.core.traversal import subterms
from lemmalab.theory.language.instances import Sizes, at_sizes, size_variables
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.unnamed import EFFORT, has_constant, measuring, toward_end, with_values
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.points import rounded
from lemmalab.verify.search.scales import NO_CONSTANTS, with_case
from lemmalab.verify.search.sizes import size_at, size_choices
from lemmalab.verify.search.space import Space
from lemmalab.verify.search.unnamed.climbing import GROUPS, SHELLS, Climber, Peak, Shell, clipped_to_shell
from lemmalab.verify.search.unnamed.rates import driver_and_rate, rate

EXTREME = Fraction(10**30)  # an effort that stands for any
_RISE = 1.25  # from one shell to the next. A logarithm rises by about 2.
_MOST_SPACES = 8
_DOUBLINGS = (2, 4, 8, 16, 32, 64, 128, 256, 512)  # above a size's lower end
_LEAST_DOUBLINGS, _MOST_ENTRIES = 5, 1024


@dataclass(frozen=True)
class Need:
    """The kernel finds the claim false at this JSON point, where the constants have the values of `effort`."""

    effort: Fraction
    witness: Mapping[str, Any]


@dataclass(frozen=True)
class Growth:
    """The effort needed grows along these points, with this variable and at this rate."""

    variable: str
    rate: str
    points: tuple[Need, ...]


class Efforts:
    """The constants of a statement as functions of one effort, each of which moves toward the end that helps."""

    def __init__(self, statement: Statement, view: View) -> None:
        self.statement, self.view, self.rng = statement, view, view.generator()
        self.choices = size_choices(statement)
        self._upward = {
            each: self._margin(each, 1000) <= self._margin(each, Fraction(1, 1000)) for each in statement.constants
        }

    @property
    def are_thresholds(self) -> bool:
        """Whether a hypothesis has a constant, so that more effort admits fewer points."""
        return any(has_constant(self.statement, link) for line in self.statement.assumptions for link in line)

    def probe(self, statement: Statement, sizes: Sizes, work: Budget) -> Probe:
        """Evaluates a statement with no constants."""
        space = Space(at_sizes(statement, sizes), sizes, self.rng, with_case(NO_CONSTANTS, statement, self.view))
        space.budget = work
        return Probe(space)

    def _margin(self, moved: Variable, effort: Fraction | int) -> float:
        """The mean margin by which the claim fails, with one constant at this effort and the others in the middle."""
        values = {
            x.symbol: toward_end(x, Number(effort if x is moved else 1), high=True) for x in self.statement.constants
        }
        margins, statement = [], measuring(self.statement, values, least_effort=False)
        for sizes in self.choices[:4]:
            with suppress(OutOfWork, TooLarge):
                probe = self.probe(statement, sizes, Budget(SECOND / 20))
                found = probe(
                    probe.values(
                        clipped_to_shell(probe.space, probe.space.draw(np.random.default_rng(0), 128), SHELLS[0])
                    )
                )
                margins += list(found.left[found.admissible & np.isfinite(found.left[:, 0]), 0])
        return float(np.mean(margins)) if margins else 0

    def formulas(self, effort: Term, held: frozenset[str] | None = None) -> dict[Symbol, Term]:
        """The constants at an effort. One that may depend on more than the `held` variables is at its extreme."""
        return {
            x.symbol: toward_end(
                x, effort if held is None or self.dependencies(x) <= held else Number(EXTREME), high=upward
            )
            for x, upward in self._upward.items()
        }

    def values(self, effort: Fraction, held: frozenset[str] | None = None) -> dict[str, Fraction]:
        """The same as numbers, by name."""
        formulas = self.formulas(Number(effort), held)
        return {symbol.name: Fraction(exact_value(term, lambda _: None) or 0) for symbol, term in formulas.items()}

    def fixed(self, effort: Fraction, held: frozenset[str] | None = None) -> Statement:
        """The statement with those numbers."""
        values = self.values(effort, held)
        return with_values(self.statement, {x.symbol: Number(values[x.symbol.name]) for x in self.statement.constants})

    def dependencies(self, unnamed: Variable) -> frozenset[str]:
        """The variables on which a constant may depend, with the sizes of those."""
        named = [x for x in self.statement.variables if x.symbol.name in (unnamed.may_depend_on or ())]
        sizes = {letter.name for x in named for size in x.symbol.shape for letter in size.free_symbols}
        ranges = {symbol.name for x in named if x.members is not None for symbol in free_symbols(x.members)}
        return frozenset({*(x.symbol.name for x in named), *sizes, *ranges})


def _three_digits(number: float) -> Fraction:
    """The number to three digits."""
    return Fraction(rounded([[float(number)]], 3)[0, 0])


class Trend:
    """Measures the effort needed as all variables but the `held` ones become extreme. `doubt` says what it could
    not."""

    def __init__(self, efforts: Efforts, held: frozenset[str], work: float) -> None:
        self._efforts, self.held, self._work = efforts, held, work
        statement = measuring(efforts.statement, efforts.formulas(EFFORT, held), least_effort=True)
        # The search solves hypotheses for the latest variables, which must not be those that are held.
        first = [x for x in statement.variables if x.kind == "integer" or x.symbol.name in held]
        self._measured = replace(statement, variables=(*first, *(x for x in statement.variables if x not in first)))
        self._settings: dict[tuple[int, ...], dict[Symbol, Batch]] = {}
        self._highest: list[Peak] = []
        self.climbers: list[Climber] = []
        self.doubt = ""

    def _climb(self, sizes: Sizes, shells: Sequence[Shell], work: float) -> list[list[Peak]]:
        """For each group, its peak in each shell; none if the sizes are past the limits or the work."""
        settings = self._settings.setdefault(tuple(sizes[name] for name in sorted(self.held & sizes.keys())), {})
        try:
            probe = self._efforts.probe(self._measured, sizes, Budget(2 * work))
        except TooLarge:
            return []
        self.climbers.append(Climber(probe, self.held, settings, self._efforts.rng))
        peaks = self.climbers[-1].peaks(shells, work)
        self._highest += [peak for group in peaks for peak in group if peak.effort > 0]
        return peaks

    def certified(self, peak: Peak) -> Need | None:
        """Has the kernel confirm that the claim fails near the peak with 99% of the peak's effort."""
        climber, effort = peak.climber, _three_digits(0.99 * peak.effort)
        climber.probe.space.budget = Budget(SECOND / 4)
        if effort <= 0:
            return None
        examine = Examiner(self._efforts.fixed(effort, self.held), self._efforts.view).allowing(SECOND / 2)
        with suppress(OutOfWork, NoValue):
            for point in examine.near(climber.probe, climber.values(peak.coordinates, [peak.group])):
                if examine(point, 256)[0].status == "fails":
                    return Need(effort, examine.json(point))
        return None

    def largest(self) -> Need | None:
        """The greatest need that the kernel confirms, of the few greatest in floats."""
        self._highest.sort(key=lambda peak: -peak.effort)
        return next(filter(None, (self.certified(peak) for peak in self._highest[::GROUPS][:6])), None)

    def served(self, effort: Fraction) -> Mapping[str, Any] | None:
        """A JSON point that the kernel finds admissible at this effort, and at which the claim holds.

        There is none if the claim often has no value at moderate points that are admissible.
        """
        efforts, work = self._efforts, Budget(SECOND / 2)
        fixed = replace(efforts.fixed(effort), variables=self._measured.variables)
        examine = Examiner(fixed, efforts.view).allowing(SECOND / 2)
        for earlier in (each for each in self.climbers if each.finished):
            with suppress(OutOfWork, NoValue):
                climber = earlier.on(probe := efforts.probe(fixed, earlier.probe.space.sizes, work))
                points = clipped_to_shell(probe.space, probe.space.draw(efforts.rng, 256), SHELLS[2])
                found = probe(values := climber.values(points, np.arange(256) % GROUPS))
                worst = found.claim.max(axis=1, initial=-1)
                if np.isnan(worst[found.admissible]).sum() > found.admissible.sum() / 10:
                    return None
                for row in np.flatnonzero(found.admissible & (worst <= 0))[:3]:
                    for point in examine.near(probe, {x: value[[row]] for x, value in values.items()}):
                        if examine(point, 256)[0].status == "holds":
                            return examine.json(point)
        return None

    def growth(self) -> Growth | None:
        """Looks for a direction, in scale or in size, in which the effort needed grows without apparent bound."""
        choices = self._efforts.choices
        free = [x for x in size_variables(self._measured) if x.symbol.name not in self.held]
        upward, downward = [x for x in free if x.interval.high is None], [x for x in free if x.interval.low is None]
        ladders = [*(([x], 1) for x in upward), *(([x], -1) for x in downward), *([(upward, 1)] if upward[1:] else [])]
        spread = np.unique(np.geomspace(1, len(choices), _MOST_SPACES // (2 if ladders else 1)).round()) - 1
        work = self._work / (2 if ladders else 1)
        for sizes in (choices[int(place)] for place in spread):
            groups = self._climb(sizes, SHELLS, work / len(spread))
            if found := next(filter(None, map(self._in_scale, groups)), None):
                return found
        if not any(climber.finished for climber in self.climbers):
            self.doubt = "measuring the value that the constants need takes more work than the budget allows"
        return next(filter(None, (self._in_sizes(*each, work / len(ladders)) for each in ladders)), None)

    def _in_scale(self, peaks: Sequence[Peak]) -> Growth | None:
        if peaks[-1].blurred and peaks[-1].effort < _RISE * peaks[-2].effort:
            peaks = peaks[:-1]
        if not all(0 < _RISE * a.effort < b.effort for a, b in pairwise(peaks[-3:])):
            return None
        needs = [self.certified(peak) for peak in peaks[-3:]]
        return Growth(*driver_and_rate(peaks[-3:]), tuple(filter(None, needs))) if all(needs) else None

    def _doubled_sizes(self, pushed: Sequence[Variable], direction: int) -> Iterator[Sizes]:
        """Yields sizes at which the pushed ones double, upward or downward. The others stay near their lower ends."""
        base = dict[str, int]()
        for each in size_variables(self._measured):
            low, high = each.interval.low, each.interval.high
            start = int(min(high or 0, 0) if low is None else low)
            base[each.symbol.name] = start + 1 if each not in pushed and (high is None or high > start) else start
        shapes, names = {part.shape for part in subterms(*self._measured.sides)}, [x.symbol.name for x in pushed]
        for step in _DOUBLINGS:
            sizes = base | {name: direction * (max(direction * base[name] - 2, 0) + step) for name in names}
            if any(prod(size_at(size, sizes) for size in shape) > _MOST_ENTRIES for shape in shapes):
                return
            yield sizes

    def _in_sizes(self, pushed: Sequence[Variable], direction: int, work: float) -> Growth | None:
        """The sizes are doubled for as long as the need rises by as much each time, as even a logarithm does.

        A threshold may be needed only late, so for one they are doubled as far as the work goes.
        """
        name, climbed = pushed[0].symbol.name, list[tuple[int, list[Peak]]]()
        rising: list[int] = []
        for sizes in self._doubled_sizes(pushed, direction):
            groups = self._climb(sizes, SHELLS[1::2], work / _LEAST_DOUBLINGS)
            if not groups:
                break
            peaks = [max(group, key=lambda peak: peak.effort) for group in groups]
            if rising and max(peak.effort for peak in peaks) <= 0 and not self._efforts.are_thresholds:
                break  # the climb found nothing at these sizes
            pooled = peaks if peaks[0].climber.holds_variables else [max(peaks, key=lambda peak: peak.effort)] * GROUPS
            climbed.append((abs(sizes[name]), pooled))
            rising = [g for g in range(GROUPS) if _keeps_rising([each[g].effort for _, each in climbed[-4:]])]
            if len(climbed) >= _LEAST_DOUBLINGS and not rising and not self._efforts.are_thresholds:
                return None
        for group in rising if self.climbers[-1].holds_variables else rising[:1]:
            # The largest sizes may be too much for the kernel.
            found = [(size, need) for size, peaks in climbed[-4:] if (need := self.certified(peaks[group]))][-3:]
            if len(needs := [need for _, need in found]) == 3:
                first, middle, last = (float(each.effort) for each in needs)
                power = (
                    log(last / first) / log(found[-1][0] / found[0][0]) if last - middle > 1.1 * (middle - first) else 0
                )
                return Growth(name, rate(name if direction > 0 else f"abs({name})", power, upward=True), tuple(needs))
        if rising or len(climbed) < _LEAST_DOUBLINGS - 1:
            end = "upper" if direction > 0 else "lower"
            self.doubt = (
                f"{name} has no {end} end, and could not be pushed far enough to see how the value needed grows"
            )
        return None


def _keeps_rising(efforts: Sequence[float]) -> bool:
    """Whether the effort still rises after three doublings. For convergence like 1 / sqrt(n), the rises halve in
    two."""
    rises = np.diff(efforts)
    return len(rises) == 3 and min(efforts) > 0 and min(rises) > 0.02 * efforts[0] and rises[2] > 0.75 * rises[0]
