"""Random data of moderate size for a model, as exact points."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import cycle, permutations

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.language.instances import at_sizes, size_variables
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.verify.search.coordinates import PROBABILITIES
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.points import Array, Point, exact_identity, in_domain
from lemmalab.verify.search.scales import constants
from lemmalab.verify.search.sizes import shape_at
from lemmalab.verify.search.space import Space

_SCALES = (Fraction(1), Fraction(1), Fraction(1, 2), Fraction(1, 5))  # small couplings meet more hypotheses


def _nearest(ends: Interval, wanted: int) -> int:
    """Clips an integer to the interval, after shifting it up by as much as the lower end exceeds 2."""
    value = wanted + max(0, int(ends.low or 0) - 2)
    return int(min(max(value, value if ends.low is None else ends.low), value if ends.high is None else ends.high))


def _scalar(variable: Variable, rng: Generator) -> Fraction:
    ends = variable.interval
    if variable.kind == "integer":
        return Fraction(_nearest(ends, int(rng.integers(1, 5))))
    closed = [
        x for x, is_open in ((ends.low, ends.low_open), (ends.high, ends.high_open)) if x is not None and not is_open
    ]
    if closed and rng.random() < 0.15:
        return closed[int(rng.integers(len(closed)))]
    if ends.low is not None and ends.high is not None:
        return ends.low + (ends.high - ends.low) * Fraction(int(rng.integers(5, 96)), 100)
    size = Fraction(int(rng.integers(10, 100)), 100) * int(rng.choice([1, 2, 2, 10]))
    if ends.low is None and ends.high is None:
        return min(size, 1 + size / 10) * int(rng.choice([-1, 1]))
    return ends.low + size if ends.low is not None else (ends.high or 0) - size


def _array(variable: Variable, shape: tuple[int, ...], rng: Generator) -> Array:
    """Entries have two decimals, so that no coincidence hides a fault. A semidefinite matrix is definite."""
    kind, scale = variable.kind, _SCALES[int(rng.integers(len(_SCALES)))]
    if not variable.symbol.shape or variable.interval != Interval():
        return np.array([[_scalar(variable, rng) for _ in range(shape[1])] for _ in range(shape[0])])
    array = (rng.integers(1, 100, shape) * rng.choice([-1, 1], shape)).astype(object) * Fraction(1, 100)
    one = exact_identity(shape[0], shape[1])
    if kind in ("psd", "pd"):
        return array @ array.T + one * scale
    if kind in PROBABILITIES:
        return abs(array) / abs(array).sum(axis=1 if kind == "stochastic" else 0, keepdims=True)
    if kind in ("stable", "hurwitz"):
        return array / shape[0] - one if kind == "hurwitz" else array / shape[0]
    return in_domain(variable, array * scale)


class Draws:
    """Points for the variables of a statement. Those that are `fixed` keep their values, and so their sizes."""

    def __init__(self, examine: Examiner, rng: Generator, fixed: Point) -> None:
        self._examine, self._rng, self._fixed = examine, rng, fixed
        self._probes = dict[tuple[int, ...], Probe]()

    def sizes(self) -> Iterator[dict[str, int]]:
        """Yields sizes without end. Unequal ones above 1 come first, since they expose a missing transpose."""
        variables = size_variables(self._examine.statement)
        patterns = [(3, 2, 2), (2, 3, 2), (2, 2, 3), (1, 1, 1), (2, 2, 2), *permutations((1, 2, 3)), (4, 3, 2)]
        given = {x.name: int(value[0, 0]) for x, value in self._fixed.items() if not x.shape}
        for count, pattern in enumerate(cycle(patterns)):
            wanted = cycle(pattern) if count < len(patterns) else map(int, self._rng.integers(1, 4, len(variables)))
            yield {x.symbol.name: given.get(x.symbol.name, _nearest(x.interval, next(wanted))) for x in variables}

    def point(self, sizes: Mapping[str, int], near: Point | None = None, step: Fraction = Fraction(1)) -> Point | None:
        """A random point, or one that lies this far on the way to it from another. None if the sizes allow none."""
        point = Point()
        with suppress(TooLarge):
            for each in at_sizes(self._examine.statement, sizes).variables:
                x, shape = each.symbol, shape_at(each.symbol, sizes)
                if min(shape) < 1:
                    return None
                if x in self._fixed:
                    continue
                point[x] = np.array([[Fraction(sizes[x.name])]]) if x.name in sizes else _array(each, shape, self._rng)
                if near is not None:
                    point[x] = near[x] if each.kind == "integer" else near[x] + (point[x] - near[x]) * step
            return self.on_equations(point | self._fixed)
        return None

    def on_equations(self, point: Point) -> Point:
        """The point, moved so that it meets the equations among the hypotheses, where that can be done exactly."""
        examine, sizes = self._examine.allowing(SECOND), self._examine.sizes(point)
        instance, key = examine.instance(point), tuple(sizes.values())
        if all(link.sign != "==" for line in instance.assumptions for link in line):
            return point
        with suppress(OutOfWork):
            if key not in self._probes:
                space = Space(instance, sizes, self._rng, constants(examine.statement, examine.walker({})))
                space.budget = Budget()
                self._probes[key] = Probe(space)
            point = examine.solved(self._probes[key], point, self._rng)
        return point | self._fixed
