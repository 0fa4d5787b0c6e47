"""Simplifies a witness: its sizes, then whole families and variables, then entries. The kernel decides each change."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import groupby

import numpy as np

from lemmalab.theory.core.budget import OutOfWork
from lemmalab.theory.language.instances import at_sizes, size_variables
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.search.exact import Examiner, within_bounds
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.points import Array, Point, exact_identity, floats, in_domain, rounded
from lemmalab.verify.search.sizes import shape_at
from lemmalab.verify.search.space import family_of

_PASSES = 4
_MOST_CUTS = 20  # that are tried, of one size
_MOST_DECISIONS = 400
_MOST_ENTRIES = 150  # of a variable that is shrunk entry by entry
_MOST_UNITS = 16  # entries of a variable in place of which each array with a single 1 is tried
_VISIBLE = 1e-4  # a violation that is at least this large, relatively, is kept so


def written_length(array: Array) -> float:
    """Roughly the digits needed to write the entries."""
    return sum(_digits(entry) for entry in map(Fraction, array.flat))


def _digits(number: Fraction) -> float:
    parts = (abs(number.numerator), number.denominator)
    plain = sum(math.log10(int(str(part).rstrip("0") or 1)) for part in parts)
    return (
        (plain + sum(math.log10(part or 1) for part in parts) / 2 + 0.2 + (0.1 if number < 0 else 0)) if number else 0
    )


def _simpler_numbers(value: Fraction) -> list[Fraction]:
    small = [Fraction(each) for each in ("0", "1", "-1", "2", "-2", "1/2", "-1/2", "3", "10", "1/10", "1/4", "3/4")]
    if not value:
        return []
    exponent = math.floor(math.log10(abs(value.numerator)) - math.log10(value.denominator))
    power = Fraction(10) ** exponent
    steps = [power * Fraction(10) ** -k for k in (-1, 0, 1, 2, 3, 5, 8)]
    near = [step * edge(value / step) for step in steps for edge in (math.floor, math.ceil)]
    return [
        *small,
        *near,
        value * 10,
        value / 10,
        *([Fraction(10) ** (exponent // 2)] if abs(exponent) > 20 else []),
        *(value.limit_denominator(k) for k in (3, 9, 50)),
    ]


def _simpler_arrays(array: Array) -> Iterator[Array]:
    one, largest = exact_identity(len(array), array.shape[1]), max(abs(array).flat)
    yield from (0 * one, one, 0 * one + 1, 0 * one + Fraction(1, max(array.shape)), array * one)
    if array.size <= _MOST_UNITS:
        yield from exact_identity(array.size).reshape(-1, *array.shape)
    if largest:
        yield one * rounded([[largest]], 1)[0, 0]
        for scale in (1, *(Fraction(size) / largest for size in (1, 2, 3, 5, 10, 30, 100, 1000))):
            yield np.array([[Fraction(round(entry * scale)) for entry in row] for row in array])
        for scale in (1, 1 / largest, 10, Fraction(1, 10), 1000, Fraction(1, 1000)):
            yield from (rounded(array * scale, digits) for digits in (1, 2, 3, 4, 6, 9))


class _Shrinker:
    def __init__(self, examine: Examiner, probe: Probe, point: Point, bits: int) -> None:
        self._examine, self._probe, self.point, self.bits, self._decisions = examine, probe, point, bits, 0
        self._floats, self._digits = floats([point]), 11

    @cached_property
    def _visible(self) -> float:
        """The least violation in floats that a change must keep. If floats see none, only the kernel can tell."""
        excess = float(np.nan_to_num(self._probe(self._floats, everywhere=True).claim, nan=-1).max())
        return min(_VISIBLE, excess / 4) if excess >= 0 else -np.inf

    def _saving(self, change: Point) -> float:
        return sum(
            written_length(self.point[x]) - written_length(array)
            for x, array in change.items()
            if array is not self.point[x]
        )

    def attempt(self, changes: list[Point], digits: int = 0) -> bool:
        """Takes the simplest of these changes that leaves a witness. `digits` are for variables at their bounds."""
        probe, visible = self._probe, self._visible
        probe.space.budget.spend(sum(100 + 30 * array.size for change in changes for array in change.values()))
        if self._examine.is_spent or self._decisions > _MOST_DECISIONS:
            raise OutOfWork
        savings = np.array(list(map(self._saving, changes)))
        changes = [changes[i] for i in np.argsort(-savings, kind="stable") if savings[i] > 1e-9]
        if not changes:
            return False
        before = {x: np.repeat(value, len(changes), axis=0) for x, value in self._floats.items()} | floats(changes)
        walk = probe.space.walker(self._floats)
        kept = () if digits else changes[0]  # a variable that is being simplified may leave its bound
        after = probe.settled(
            before, lambda x: np.minimum(x.mode_at(walk), 1 if x.variable.symbol in kept else 2), digits or self._digits
        )
        found = probe(after, everywhere=True)
        seems = found.admissible & (np.nan_to_num(found.claim, nan=-1).max(axis=1) >= visible - 1e-14)
        for row in np.flatnonzero(seems)[:12]:
            option = self._examine.solved(probe, within_bounds(probe, self.point | changes[row], before, after, row))
            probe.space.budget.spend(100 * len(option))
            if self._saving(option) < 1e-9:
                continue
            outcome, bits = self._examine(option, max(self.bits, 256))
            self._decisions += outcome.status != "left out"
            if outcome.status == "fails" and outcome.rigorous:
                self.point, self.bits = option, bits
                self._digits, self._floats = digits or self._digits, floats([option])
                return True
        return False

    def whole(self, *variables: Variable) -> bool:
        """Simplifies each of the variables in the same way."""
        changing = [each for each in variables if self.point[each.symbol].any()]
        ways = zip(*(_simpler_arrays(self.point[each.symbol]) for each in changing), strict=True)
        return self.attempt([{x.symbol: in_domain(x, a) for x, a in zip(changing, way, strict=True)} for way in ways])

    def entry(self, variable: Variable, place: tuple[int, ...]) -> bool:
        options = []
        for number in _simpler_numbers(Fraction(self.point[variable.symbol][place])):
            array = self.point[variable.symbol].copy()
            array[place] = number
            options.append({variable.symbol: in_domain(variable, array)})
        return self.attempt(options)


def cut_to(examine: Examiner, point: Point, sizes: dict[str, int], *, keep_last: bool) -> Point | None:
    """Truncates the point to smaller sizes, keeping the first or the last members and entries. May return None."""
    old, new = examine.instance(point).variables, at_sizes(examine.statement, sizes).variables
    cut, had = Point(), {name: [x.symbol for x in own] for name, own in groupby(old, family_of)}
    for name, own in ((name, list(own)) for name, own in groupby(new, family_of)):
        sources = had.get(name, [])[-len(own) :] if keep_last else [x.symbol for x in own if x.symbol in point]
        if len(sources) < len(own):
            return None
        for each, source in zip(own, sources, strict=True):
            shape = shape_at(source, sizes)
            array = point[source][-shape[0] :, -shape[1] :] if keep_last else point[source][: shape[0], : shape[1]]
            if array.shape != shape:
                return None
            cut[each.symbol] = np.array([[Fraction(sizes[name])]]) if name in sizes else in_domain(each, array)
    return cut


def at_smaller_sizes(examine: Examiner, point: Point, bits: int) -> tuple[Point, int]:
    """Lowers each size for as long as the truncated point is still a witness."""
    for variable in size_variables(examine.statement) * 2:
        name, low = variable.symbol.name, variable.interval.low
        step, steps = 0 if low is None else examine.sizes(point)[name] - int(low), 0
        while step and not examine.is_spent and (steps := steps + 1) < _MOST_CUTS:
            smaller = examine.sizes(point) | {name: examine.sizes(point)[name] - step}
            for option in filter(None, (cut_to(examine, point, smaller, keep_last=last) for last in (False, True))):
                outcome, needed = examine(option, max(bits, 256))
                if outcome.status == "fails" and outcome.rigorous:
                    point, bits, step = option, needed, min(step, smaller[name] - int(low or 0))
                    break
            else:
                step = (step + 1) // 2 if step > 1 else 0
    return point, bits


def shrink(examine: Examiner, probe: Probe, point: Point, bits: int) -> tuple[Point, int]:
    """A witness with the same sizes and shorter numbers, and the precision that certifies it."""
    given = {x.variable for x in probe.bounds.values() if x.link.sign == "==" and x.side == x.before}
    variables = [x for x in probe.space.statement.variables if x.symbol in probe.space.blocks and x not in given]
    if not variables:
        return point, bits
    shrinker = _Shrinker(examine, probe, point, bits)
    with suppress(OutOfWork):
        _simplify(shrinker, variables)
    return shrinker.point, shrinker.bits


def _simplify(shrinker: _Shrinker, variables: list[Variable]) -> None:
    families = [list(members) for _, members in groupby(variables, family_of)]
    for _ in range(_PASSES):
        changed = [
            any(
                shrinker.attempt([{x.symbol: in_domain(x, rounded(shrinker.point[x.symbol], k)) for x in variables}], k)
                for k in (1, 2, 3, 4, 6, 9)
            ),
            *(shrinker.whole(*members) for members in families if len(members) > 1),
            *map(shrinker.whole, variables),
        ]
        for variable in variables:
            array = shrinker.point[variable.symbol]
            places = [at for at in np.ndindex(array.shape) if not variable.symbol.symmetric or at[0] <= at[1]]
            changed += [shrinker.entry(variable, place) for place in places if len(places) <= _MOST_ENTRIES]
        if not any(changed):
            break
