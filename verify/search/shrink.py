"""Making a witness simple: by variable, then by entry. Floats screen each change, and the kernel decides."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import numpy as np

from lemmalab.theory.core.budget import OutOfWork
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.search.exact import Array, Examiner, Point, floats, in_domain, rounded
from lemmalab.verify.search.margins import Probe

_PASSES = 4
_MOST_DECISIONS = 400
_MOST_ENTRIES = 150  # of a variable that is shrunk entry by entry
_VISIBLE = 1e-4  # a violation that is at least this large, relatively, is kept so


def _length(array: Array) -> float:
    """Roughly the digits needed to write the entries."""
    return sum(_digits(entry) for entry in map(Fraction, array.flat))


def _digits(number: Fraction) -> float:
    parts = (abs(number.numerator), number.denominator)
    plain = sum(math.log10(int(str(part).rstrip("0") or 1)) for part in parts)
    return (plain + sum(math.log10(part or 1) for part in parts) / 2 + 0.2 + 0.1 * (number < 0)) if number else 0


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
    one, largest = np.eye(len(array), array.shape[1], dtype=int).astype(object), max(abs(array).flat)
    yield from (0 * one, one, 0 * one + 1, 0 * one + Fraction(1, max(array.shape)), array * one)
    if largest:
        yield one * rounded([[largest]], 1)[0, 0]
        for scale in (1, *(Fraction(size) / largest for size in (1, 2, 3, 5, 10, 30, 100, 1000))):
            yield np.array([[Fraction(round(entry * scale)) for entry in row] for row in array])
        for scale in (1, 1 / largest, 10, Fraction(1, 10), 1000, Fraction(1, 1000)):
            yield from (rounded(array * scale, digits) for digits in (1, 2, 3, 4, 6, 9))


class _Shrinker:
    def __init__(self, examine: Examiner, probe: Probe, point: Point, bits: int) -> None:
        self._examine, self._probe, self.point, self.bits, self._decisions = examine, probe, point, bits, 0
        self._start = point

    @cached_property
    def _visible(self) -> float:
        """The least violation in floats that a change must keep. If floats see none, only the kernel can tell."""
        excess = float(self._excess([self._start])[0])
        return min(_VISIBLE, excess / 4) if excess >= 0 else -np.inf

    def _excess(self, points: list[Point]) -> np.typing.NDArray[np.float64]:
        return np.nan_to_num(self._probe(floats(points), everywhere=True).claim, nan=-1).max(axis=1)

    def attempt(self, changes: list[Point]) -> bool:
        """Takes the simplest of these changes that leaves a witness."""
        size = sum(array.size for array in self.point.values())
        self._probe.space.budget.spend(
            len(changes) * (20 * sum(map(np.size, changes[0].values())) + 5 * size) if changes else 0
        )
        options = [{**self.point, **change} for change in changes]
        options = [self._examine.solved(self._probe, option) for option in options]
        lengths = [
            sum(_length(option[x]) - _length(self.point[x]) for x in option if option[x] is not self.point[x])
            for option in options
        ]
        options = [options[i] for i in np.argsort(lengths, kind="stable") if lengths[i] < -1e-9]
        if not options or self._decisions > _MOST_DECISIONS:
            return False
        seems = (self._excess(options) >= self._visible - 1e-14) & self._probe.admissible(floats(options))
        for option in [option for option, promising in zip(options, seems, strict=True) if promising][:12]:
            outcome, bits = self._examine(option, max(self.bits, 256))
            self._decisions += outcome.status != "left out"
            if outcome.status == "fails":
                self.point, self.bits = option, bits
                return True
        return False

    def whole(self, variable: Variable) -> bool:
        return self.attempt(
            [{variable.symbol: in_domain(variable, x)} for x in _simpler_arrays(self.point[variable.symbol])]
        )

    def entry(self, variable: Variable, place: tuple[int, ...]) -> bool:
        options = []
        for number in _simpler_numbers(Fraction(self.point[variable.symbol][place])):
            array = self.point[variable.symbol].copy()
            array[place] = number
            options.append({variable.symbol: in_domain(variable, array)})
        return self.attempt(options)


def shrink(examine: Examiner, probe: Probe, point: Point, bits: int) -> tuple[Point, int]:
    """A witness with the same sizes and shorter numbers, and the precision that certifies it."""
    variables = [each for each in probe.space.statement.variables if each.symbol.name not in probe.space.sizes]
    if not variables:
        return point, bits
    shrinker = _Shrinker(examine, probe, point, bits)
    with suppress(OutOfWork):
        _simplify(shrinker, variables)
    return shrinker.point, shrinker.bits


def _simplify(shrinker: _Shrinker, variables: list[Variable]) -> None:
    for _ in range(_PASSES):
        together = [
            {x.symbol: in_domain(x, rounded(shrinker.point[x.symbol], digits)) for x in variables}
            for digits in range(1, 10)
        ]
        changed = [shrinker.attempt(list(together)), *map(shrinker.whole, variables)]
        for variable in variables:
            array = shrinker.point[variable.symbol]
            places = [at for at in np.ndindex(array.shape) if not variable.symbol.symmetric or at[0] <= at[1]]
            changed += [shrinker.entry(variable, place) for place in places if len(places) <= _MOST_ENTRIES]
        if not any(changed):
            break
