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
from lemmalab.theory.core.constants import TooLarge, constant
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.language.instances import Sizes, at_sizes, size_variables
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.unnamed import EFFORT, measuring, toward_end, with_values
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.search.case_values import with_case
from lemmalab.verify.search.exact import Examiner, rounded
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.scales import NO_CONSTANTS
from lemmalab.verify.search.space import Space, size_choices
from lemmalab.verify.search.unnamed.climbing import GROUPS, SHELLS, Climber, Peak, within

EXTREME = Fraction(10**30)  # an effort that stands for any
_RISE = 1.25  # from one shell to the next. A logarithm rises by about 2.
_MOST_SPACES = 8
_RUNGS = (2, 4, 8, 16, 32, 64, 128, 256, 512)  # above a size's lower end
_LEAST_RUNGS, _MOST_ENTRIES = 5, 1024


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
        self.choices = size_choices(with_values(statement, {x.symbol: Number(1) for x in statement.constants}))
        self._upward = {each: self._margin(each, 1000) <= self._margin(each, Fraction(1, 1000)) for each in statement.constants}

    def probe(self, statement: Statement, sizes: Sizes, work: float) -> Probe:
        """Evaluates a statement with no constants."""
        space = Space(at_sizes(statement, sizes), sizes, self.rng, with_case(NO_CONSTANTS, statement, self.view))
        space.budget = Budget(work)
        return Probe(space)

    def _margin(self, moved: Variable, effort: Fraction | int) -> float:
        """The mean margin by which the claim fails, with one constant toward its upper end and the others in the middle."""
        values = {x.symbol: toward_end(x, Number(effort if x is moved else 1), high=True) for x in self.statement.constants}
        margins, statement = [], measuring(self.statement, values, least_effort=False)
        for sizes in self.choices[:4]:
            with suppress(OutOfWork, TooLarge):
                probe = self.probe(statement, sizes, SECOND / 20)
                found = probe(probe.values(within(probe.space.draw(np.random.default_rng(0), 128), SHELLS[0])))
                margins += list(found.left[found.admissible & np.isfinite(found.left[:, 0]), 0])
        return float(np.mean(margins)) if margins else 0

    def formulas(self, effort: Term, held: frozenset[str] | None = None) -> dict[Symbol, Term]:
        """The constants at an effort. One that may depend on more than the `held` variables is at its extreme."""
        return {
            x.symbol: toward_end(x, effort if held is None or self.dependencies(x) <= held else Number(EXTREME), high=upward)
            for x, upward in self._upward.items()
        }

    def values(self, effort: Fraction, held: frozenset[str] | None = None) -> dict[str, Fraction]:
        """The same as numbers, by name."""

        def number(term: Term) -> Fraction:
            value = constant(term)
            return Fraction(-(-number(term.operands[0]) // 1)) if value is None else value

        return {symbol.name: number(term) for symbol, term in self.formulas(Number(effort), held).items()}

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


def short(number: float) -> Fraction:
    """The number to three digits."""
    return Fraction(rounded([[float(number)]], 3)[0, 0])


class Trend:
    """Pushes all variables but the `held` ones. `largest` is the greatest need seen, and `doubt` what was not pushed."""

    def __init__(self, efforts: Efforts, held: frozenset[str], work: float) -> None:
        self._efforts, self._held, self._work = efforts, held, work
        statement = measuring(efforts.statement, efforts.formulas(EFFORT, held), least_effort=True)
        # The search solves hypotheses for the latest variables, which must not be those that are held.
        first = [x for x in statement.variables if x.kind == "integer" or x.symbol.name in held]
        self._measured = replace(statement, variables=(*first, *(x for x in statement.variables if x not in first)))
        self._settings: dict[tuple[int, ...], dict[Symbol, Batch]] = {}
        self._highest: list[tuple[Peak, Climber]] = []
        self.climbers: list[Climber] = []
        self.doubt = ""

    def _climb(self, sizes: Sizes, shells: Sequence[tuple[float, float]], work: float) -> tuple[Climber, list[list[Peak]]]:
        settings = self._settings.setdefault(tuple(sizes[name] for name in sorted(self._held & sizes.keys())), {})
        climber = Climber(self._efforts.probe(self._measured, sizes, 2 * work), self._held, settings, self._efforts.rng)
        peaks = climber.peaks(shells, work)
        self.climbers.append(climber)
        self._highest += [(peak, climber) for group in peaks for peak in group if peak.effort >= 0]
        return climber, peaks

    def certified(self, climber: Climber, peak: Peak, share: float = 0.97) -> Need | None:
        """The kernel's word that a little less than the peak's effort is not enough near its point."""
        effort, climber.probe.space.budget = short(peak.effort * share), Budget(SECOND / 4)
        if effort <= 0:
            return None
        examine = Examiner(self._efforts.fixed(effort, self._held), self._efforts.view).allowing(SECOND / 2)
        with suppress(OutOfWork, NoValue):
            for point in examine.near(climber.probe, climber.values(peak.coordinates, [peak.group])):
                if examine(point, 256)[0].status == "fails":
                    return Need(effort, examine.json(point))
        return None

    def largest(self) -> Need | None:
        """The greatest need that the kernel confirms, of the few greatest in floats."""
        self._highest.sort(key=lambda pair: -pair[0].effort)
        return next(filter(None, (self.certified(climber, peak) for peak, climber in self._highest[:: GROUPS][:6])), None)

    def growth(self) -> Growth | None:
        """A way in which the need grows without apparent bound."""
        choices = self._efforts.choices
        unbounded = [x for x in size_variables(self._measured) if x.interval.high is None and x.symbol.name not in self._held]
        spread = np.unique(np.geomspace(1, len(choices), _MOST_SPACES // (2 if unbounded else 1)).round()) - 1
        work = self._work / (2 if unbounded else 1)
        for sizes in (choices[int(place)] for place in spread):
            climber, groups = self._climb(sizes, SHELLS, work / len(spread))
            if found := next(filter(None, (self._in_scale(climber, peaks) for peaks in groups)), None):
                return found
        ladders = [[each] for each in unbounded] + ([unbounded] if unbounded[1:] else [])
        return next(filter(None, (self._in_sizes(each, work / len(ladders)) for each in ladders)), None)

    def _in_scale(self, climber: Climber, peaks: Sequence[Peak]) -> Growth | None:
        if peaks[-1].blurred and peaks[-1].effort < _RISE * peaks[-2].effort:
            peaks = peaks[:-1]
        if not all(0 < _RISE * a.effort < b.effort for a, b in pairwise(peaks[-3:])):
            return None
        needs = [self.certified(climber, peak) for peak in peaks[-3:]]
        return Growth(*self._driver(climber, peaks[-1]), tuple(filter(None, needs))) if all(needs) else None

    def _driver(self, climber: Climber, peak: Peak) -> tuple[str, str]:
        """The variable without whose extreme value the need falls most, a scalar if one comes close; and the rate."""
        space, climber.probe.space.budget = climber.probe.space, Budget()
        variables = [x for x in space.statement.variables if x.symbol in space.blocks]
        tamed = np.tile(peak.coordinates, (len(variables), 1))
        for row, each in zip(tamed, variables, strict=True):
            row[space.blocks[each.symbol]] = within(row[space.blocks[each.symbol]], SHELLS[0])
        efforts = climber.efforts(np.tile(tamed, (GROUPS, 1, 1)))[peak.group]
        falls = np.where(efforts > 0, np.log(peak.effort / np.maximum(efforts, 1e-300)), 0)
        place = int(np.argmax(falls * [1 if x.symbol.shape else 2 for x in variables]))
        driver = variables[place]
        before, after = (climber.values(at, [peak.group])[driver.symbol] for at in (tamed[[place]], peak.coordinates))
        for text, scales in _measures(driver, before, after):
            if all(scales) and abs(moved := log(scales[1] / scales[0])) > 2:
                return driver.symbol.name, _rate(text, falls[place] / moved, upward=moved > 0)
        return driver.symbol.name, f"as {driver.symbol.name} nears a degenerate value"

    def _rungs(self, pushed: Sequence[Variable]) -> Iterator[Sizes]:
        """The other sizes stay just above their lower ends."""
        base = {x.symbol.name: int(x.interval.low or 0) for x in size_variables(self._measured)}
        for each in (x for x in size_variables(self._measured) if x not in pushed):
            base[each.symbol.name] += 1 if each.interval.high is None or each.interval.high > base[each.symbol.name] else 0
        for rung in _RUNGS:
            sizes = base | {x.symbol.name: max(base[x.symbol.name] - 2, 0) + rung for x in pushed}
            with suppress(TooLarge):
                instance = at_sizes(self._measured, sizes)
                space = Space(replace(instance, variables=(), assumptions=(), claim=()), sizes, self._efforts.rng)
                if sum(prod(map(space.size, x.symbol.shape)) for x in instance.variables) <= _MOST_ENTRIES * 4:
                    yield sizes
                    continue
            return

    def _in_sizes(self, pushed: Sequence[Variable], work: float) -> Growth | None:
        """The sizes are doubled for as long as the need rises by as much each time, as even a logarithm does."""
        name, climbed = pushed[0].symbol.name, list[tuple[int, Climber, list[Peak]]]()
        rising: list[int] = []
        for sizes in self._rungs(pushed):
            climber, groups = self._climb(sizes, SHELLS[1::2], work / _LEAST_RUNGS)
            if not groups:
                break
            peaks = [max(group, key=lambda peak: peak.effort) for group in groups]
            pooled = peaks if climber.holds_variables else [max(peaks, key=lambda peak: peak.effort)] * GROUPS
            climbed.append((sizes[name], climber, pooled))
            rising = [g for g in range(GROUPS) if _keeps_rising([each[g].effort for _, _, each in climbed[-4:]])]
            if len(climbed) >= _LEAST_RUNGS and not rising:
                return None
        for group in rising:
            needs = list(filter(None, (self.certified(climber, peaks[group]) for _, climber, peaks in climbed[-3:])))
            if len(needs) == 3:
                first, middle, last = (float(each.effort) for each in needs)
                power = log(last / first) / log(climbed[-1][0] / climbed[-3][0]) if last - middle > 1.1 * (middle - first) else 0
                return Growth(name, _rate(name, power, upward=True), tuple(needs))
        if rising or len(climbed) < _LEAST_RUNGS - 1:
            self.doubt = f"{name} has no upper end, and could not be pushed far enough to see how the value needed grows"
        return None


def _keeps_rising(efforts: Sequence[float]) -> bool:
    """Over three doublings. The rises of something that converges like 1 / sqrt(n) halve over two."""
    rises = np.diff(efforts)
    return len(rises) == 3 and min(efforts) > 0 and min(rises) > 0.02 * efforts[0] and rises[2] > 0.75 * rises[0]


def _measures(variable: Variable, *values: Batch) -> Iterator[tuple[str, list[float]]]:
    """Ways to say how extreme a variable is, each with its values."""
    name, ends = variable.symbol.name, variable.interval
    for end, form in ((ends.high, "({end} - {name})"), (ends.low, "({name} - {end})")):
        if end and not variable.symbol.shape:
            yield form.format(end=end, name=name), [abs(float(end) - value.item()) for value in values]
    yield f"norm({name})" if variable.symbol.shape else name, [float(np.linalg.norm(value)) for value in values]


def _rate(measure: str, power: float, *, upward: bool) -> str:
    if abs(power) < 0.17:
        return f"like log({measure})" if upward else f"like log(1 / {measure})"
    return f"like {measure}" if round(power, 1) == 1 else f"like {measure}^{round(power, 1):g}"
