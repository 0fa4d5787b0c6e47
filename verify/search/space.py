"""The points of a statement at one choice of its sizes, as rows of coordinates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, product
from math import prod
from typing import NoReturn

import numpy as np
import sympy
from numpy.random import Generator

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, mentioned, subterms
from lemmalab.theory.language.instances import at_sizes, size_variables
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics.batched import PRODUCT, Batched, cost
from lemmalab.verify.numerics.batched_linear import Batch, T
from lemmalab.verify.numerics.values.control import stabilising_gain
from lemmalab.verify.search.coordinates import coordinates_of
from lemmalab.verify.search.scales import NO_CONSTANTS, Constants

MOST_SPACES = 24
_UNBOUNDED_SIZES = 16  # how far above its lower end a size with no upper end is tried
_MOST_ENTRIES = 1024  # of any value, at any sizes but the smallest
_UNBOUNDED_STEPS, _BOUNDED_STEPS = 100, 1000
_LARGEST_WHOLE = 1e12
_HEATS = (0, 0.5, 1, 1, 2, 2, 3, 5)
Values = dict[Symbol, Batch]


def size_choices(statement: Statement) -> list[dict[str, int]]:
    """Values of the integers that serve as sizes, smallest first: all of them if they are few, else a spread."""
    shapes = {term.shape for term in subterms(*statement.sides, *(each.symbol for each in statement.variables))}
    sizes = {size for shape in shapes for size in shape}
    named = {int(part.value) for part in subterms(*statement.sides) if isinstance(part, Number)}
    ranges = {}
    for variable in size_variables(statement):
        low = int(variable.interval.low or 0)
        high = low + _UNBOUNDED_SIZES - 1 if variable.interval.high is None else int(variable.interval.high)
        spread = {*range(low, low + 6), *(low - 1 + int(2 ** (k / 2)) for k in range(6, 19)), high}
        spread |= set(range(low, high)) if high - low < _UNBOUNDED_SIZES - 1 else named
        ranges[variable.symbol.name] = sorted(value for value in spread if low <= value <= high)
    while prod(map(len, ranges.values())) > 1024:
        longest = max(ranges.values(), key=len)
        del longest[-2 if len(longest) > 2 else -1]

    def fits(values: tuple[int, ...], most: float) -> bool:
        given = {
            sympy.Symbol(name, integer=True): sympy.Integer(value) for name, value in zip(ranges, values, strict=True)
        }
        known = {size: int(size.xreplace(given)) for size in sizes}
        return all(size >= 1 for size in known.values()) and all(
            prod(known[size] for size in shape) <= most for shape in shapes
        )

    choices = sorted(product(*ranges.values()), key=lambda values: (sum(values), max(values, default=0), values))
    choices = [each for place, each in enumerate(choices) if fits(each, _MOST_ENTRIES if place else np.inf)]
    if len(choices) > MOST_SPACES:
        first = MOST_SPACES // 2
        choices = choices[:first] + [
            choices[round(i)] for i in np.geomspace(first, len(choices) - 1, MOST_SPACES - first)
        ]
    chosen = [dict(zip(ranges, values, strict=True)) for values in dict.fromkeys(choices)]
    return [each for each in chosen if _claims_something(statement, each)]


def _claims_something(statement: Statement, sizes: Mapping[str, int]) -> bool:
    """Whether the statement is within the limits at these sizes, and some line of its claim is not empty."""
    try:
        return bool(at_sizes(statement, sizes).claim)
    except TooLarge:
        return False


@dataclass(frozen=True)
class Floats:
    """Values of the variables at many points, for the walker."""

    space: "Space"
    values: Values
    arithmetic: Batched

    def symbol(self, symbol: Symbol) -> Batch:
        return self.values[symbol]

    def size(self, size: sympy.Expr) -> int:
        return self.space.size(size)

    def each(self, index: object) -> NoReturn:
        raise TypeError("a statement has no indices")


@dataclass(frozen=True)
class _Feedback:
    """A formula needs `drift` - `sign` `inputs` `gain` to be stable, or the same with the product reversed."""

    gain: Symbol
    drift: Term
    inputs: Term
    sign: int
    reversed: bool


def _feedbacks(statement: Statement) -> Iterator[_Feedback]:
    free = {
        each.symbol for each in statement.variables if each.kind == "matrix" and each.interval.low is each.interval.high
    }
    for part in subterms(*statement.sides):
        loop = children(part)[0] if is_call(part, "spectral_radius") or is_call(part, "dlyap") else part
        while loop is not part and (is_call(loop, "transpose") or is_call(loop, "times")):
            loop = next(each for each in children(loop) if each.shape)
        if loop is part or not is_call(loop, "add"):
            continue
        *others, last = children(loop)
        pushed, sign = (children(last)[0], 1) if is_call(last, "negate") else (last, -1)
        for place in (1, 0) if is_call(pushed, "matmul") else ():
            gain, inputs, drift = children(pushed)[place], children(pushed)[1 - place], Call("add", *others)
            if isinstance(gain, Symbol) and gain in free and gain not in mentioned(drift) | mentioned(inputs):
                free.remove(gain)
                yield _Feedback(gain, drift, inputs, sign, reversed=not place)
                break


class Space:
    """A gain that must stabilise has two more coordinates: whether it starts from a best gain, and for which effort.

    All floating-point work on the space is charged to its `budget`.
    """

    def __init__(
        self, statement: Statement, sizes: Mapping[str, int], rng: Generator, constants: Constants = NO_CONSTANTS
    ) -> None:
        self.constants, self.budget = constants, Budget()
        self.statement, self.sizes, self._sizes = statement, sizes, dict[sympy.Expr, int]()
        counts = [children(part)[-1] for part in subterms(*statement.sides) if is_call(part, "iterate")]
        self.counts = counted = frozenset().union(*map(mentioned, counts))
        self._free = {
            each.symbol: coordinates_of(
                each,
                tuple(map(self.size, each.symbol.shape)),
                (_BOUNDED_STEPS if each.interval.high else _UNBOUNDED_STEPS)
                if each.symbol in counted
                else _LARGEST_WHOLE * np.exp(max(constants.units, default=0)),
                () if each.symbol in counted else constants.units,
            )
            for each in statement.variables
            if each.symbol.name not in sizes
        }
        ends = [0, *accumulate(coordinates.draw(rng, np.ones((1, 1))).shape[1] for coordinates in self._free.values())]
        self.blocks = {symbol: slice(*ends[i : i + 2]) for i, symbol in enumerate(self._free)}
        self.feedbacks = list(_feedbacks(statement))
        self.dimension = ends[-1] + 2 * len(self.feedbacks)
        self._cost = sum(PRODUCT * cost("inverse", block.stop - block.start) for block in self.blocks.values())
        self.footprint = 4 * self.dimension + sum(
            prod(map(self.size, part.shape)) for part in subterms(*statement.sides)
        )

    def size(self, size: sympy.Expr) -> int:
        """A size's value here."""
        if size not in self._sizes:
            values = {letter: sympy.Integer(self.sizes[letter.name]) for letter in size.free_symbols}
            self._sizes[size] = int(size.xreplace(values))
        return self._sizes[size]

    def walker(self, values: Values, jitter: Generator | None = None) -> Walker:
        """Evaluates formulas at these points."""
        return Walker(Floats(self, values, Batched(jitter, self.budget)), self.constants.values)

    def draw(self, rng: Generator, count: int) -> Batch:
        """Random points. Some variables are small perturbations of earlier ones of their kind."""
        self.budget.spend(300 * len(self._free) + count * self._cost)
        heat, drawn = rng.choice(_HEATS, (count, 1)), dict[Symbol, Batch]()
        for symbol, coordinates in self._free.items():
            own = coordinates.draw(rng, heat)
            for earlier in [each for each in drawn if self._free[each] == coordinates][-2:]:
                near = drawn[earlier] + 10 ** rng.uniform(-4, 0, (count, 1)) * rng.standard_normal(own.shape)
                own = np.where(rng.random((count, 1)) < 0.1, near, own)
            drawn[symbol] = own
        extra = [rng.normal((0.5, 0), (1, 3), (count, 2)) for _ in self.feedbacks]
        return np.hstack([np.zeros((count, 0)), *drawn.values(), *extra])

    def values(self, points: Batch) -> Values:
        """The variables at these points."""
        self.budget.spend(60 * len(self._free) + len(points) * self._cost)
        values = {symbol: self._free[symbol].value(points[:, block]) for symbol, block in self.blocks.items()}
        for variable in self.statement.variables:
            if variable.symbol.name in self.sizes:
                values[variable.symbol] = np.full((len(points), 1, 1), float(self.sizes[variable.symbol.name]))
        for i, feedback in enumerate(self.feedbacks):
            gate, effort = points[:, self.dimension - 2 * (i + 1) :][:, :2].T
            if (gate > 0).any():
                walk = self.walker({symbol: value[gate > 0] for symbol, value in values.items()})
                flip = T if feedback.reversed else np.asarray
                A, B = flip(walk(feedback.drift)), flip(walk(feedback.inputs))
                unit = np.abs(B).max(axis=(1, 2), keepdims=True) + 1e-300
                best = flip(stabilising_gain(A, B / unit, np.exp(effort[gate > 0, None, None])))
                values[feedback.gain][gate > 0] = (feedback.sign * best + walk(feedback.gain) / 8) / unit
        return values
