"""The points of a statement at one choice of its sizes, as rows of coordinates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NoReturn

import numpy as np
import sympy
from numpy.random import Generator
from scipy.linalg import block_diag

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.terms import Member, Symbol, Term
from lemmalab.theory.core.traversal import is_call, mentioned, subterms
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics.batched import PRODUCT, Batched, cost
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.batched_tape import Replay, Tape
from lemmalab.verify.search.coordinates import LIMIT, PROBABILITIES, Coordinates, coordinates_of
from lemmalab.verify.search.scales import NO_CONSTANTS, Constants
from lemmalab.verify.search.sizes import size_at
from lemmalab.verify.search.structure import feedbacks, perturbations

_UNBOUNDED_STEPS, _BOUNDED_STEPS = 100, 1000
_LARGEST_WHOLE = 1e12
_HEATS = (0, 0.5, 1, 1, 2, 2, 3, 5)
_APART = -12.0  # the closeness of a variable that is not a perturbation of another
_MOST_PERTURBED = 6  # variables that may be perturbations of others
Values = dict[Symbol, Batch]


@dataclass(frozen=True)
class Floats:
    """Values of the variables at many points, for the walker."""

    size_of: Callable[[sympy.Expr], int]
    values: Values
    arithmetic: Batched

    def symbol(self, symbol: Symbol) -> Batch:
        return self.values[symbol]

    def size(self, size: sympy.Expr) -> int:
        return self.size_of(size)

    def each(self, index: object) -> NoReturn:
        raise TypeError("a statement has no indices")


def family_of(variable: Variable) -> str:
    """The name of the family that it is a member of, or else its own."""
    return variable.symbol.name.rpartition("[")[0] if isinstance(variable.symbol, Member) else variable.symbol.name


@dataclass(frozen=True)
class _Group:
    """A variable, or the members of a family, with `width` coordinates for each."""

    symbols: Sequence[Symbol]
    coordinates: Coordinates
    width: int

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        """Along one of their indices, members are often equal, alternate, switch once or have one that stands out."""
        count, members = len(heat), len(self.symbols)
        own = self.coordinates.draw(rng, np.repeat(heat, members, axis=0)).reshape(count, members, -1)
        if members == 1:
            return own[:, 0]
        keys = np.array([each.key for each in self.symbols if isinstance(each, Member)]).T
        ranks = np.array([np.unique(axis, return_inverse=True)[1] for axis in keys])
        index = ranks[rng.integers(len(keys), size=count)]
        mark = rng.integers(index.max(axis=1) + 1)[:, None]
        mark = np.where(rng.random((count, 1)) < 0.3, index.max(axis=1, keepdims=True), mark)
        two = [index * 0, index % 2, index >= mark, index == mark, rng.integers(2, size=index.shape)]
        style = rng.integers(len(two) + 3, size=(count, 1))
        labels = np.choose(style, [*two, index, np.arange(members), np.arange(members)])
        opposed = (rng.random(count) < 0.4) & (style[:, 0] < len(two))
        own[opposed, 1, :-1] = -own[opposed, 0, :-1]
        own = np.take_along_axis(own, labels[:, :, None], axis=1)
        # One scale for all members, which may grow or decay along the index.
        slope = rng.standard_normal((count, 1)) * rng.choice([0, 0, 0.1, 0.7], (count, 1))
        own[:, :, -1] = np.where(rng.random((count, 1)) < 0.6, own[:, :1, -1] + slope * index, own[:, :, -1])
        own += rng.choice([0, 0, 0, 1e-3, 0.03, 0.3], (count, 1, 1)) * rng.standard_normal(own.shape)
        return np.clip(own, -LIMIT, LIMIT).reshape(count, -1)


class Space:
    """A parametrisation of the variables at fixed sizes by real coordinates.

    The coordinates of the variables come first, in `blocks`. There are three more sorts, in this order:

    - for a variable that may be a perturbation of another, minus the logarithm of its size, if that is positive;
    - for a gain that must stabilise, whether it starts from an optimal gain, with which decay rate and control weight;
    - for each line of hypotheses, the mode of its `Bound`s. These alone are not among the `smooth` coordinates.

    Each row of `together` moves one coordinate of a variable, or of all members of a family at once.
    All floating-point work on the space is charged to its `budget`.
    """

    def __init__(
        self, statement: Statement, sizes: Mapping[str, int], rng: Generator, constants: Constants = NO_CONSTANTS
    ) -> None:
        self.constants, self.budget = constants, Budget()
        self.statement, self.sizes, self._sizes = statement, sizes, dict[sympy.Expr, int]()
        counts = [part.operands[-1] for part in subterms(*statement.sides) if is_call(part, "iterate")]
        self.counts = frozenset().union(*map(mentioned, counts))
        self._fixed = {
            x.symbol: np.full((1, 1, 1), float(sizes[x.symbol.name]))
            for x in statement.variables
            if x.symbol.name in sizes
        }
        self._tape = Tape(self.size, constants.values | self._fixed)
        free = (each for each in statement.variables if each.symbol not in self._fixed)
        self._groups = [self._group(list(each), rng) for _, each in groupby(free, family_of)]
        ends = [0, *accumulate(group.width for group in self._groups for _ in group.symbols)]
        symbols = (symbol for group in self._groups for symbol in group.symbols)
        self.blocks = {symbol: slice(*ends[i : i + 2]) for i, symbol in enumerate(symbols)}
        self._perturbed = list(perturbations(statement))[:_MOST_PERTURBED]
        self._gains, self._gates = list(feedbacks(statement)), ends[-1]
        self.smooth = self._gates + len(self._perturbed) + 2 * len(self._gains)
        self.dimension = self.smooth + len(statement.assumptions) if self.smooth else 0
        tiles = [np.tile(np.eye(group.width), len(group.symbols)) for group in self._groups]
        self.together = block_diag(*tiles, np.eye(self.smooth - self._gates, self.dimension - self._gates))
        self._cost = sum(PRODUCT * cost("inverse", block.stop - block.start) for block in self.blocks.values())

    def _group(self, variables: list[Variable], rng: Generator) -> _Group:
        first, units = variables[0], self.constants.units
        shape, reach = tuple(map(self.size, first.symbol.shape)), _LARGEST_WHOLE * np.exp(max(units, default=0))
        if first.symbol in self.counts:
            reach, units = _BOUNDED_STEPS if first.interval.high else _UNBOUNDED_STEPS, ()
        coordinates = coordinates_of(first, shape, reach, units)
        return _Group([each.symbol for each in variables], coordinates, coordinates.draw(rng, np.ones((1, 1))).shape[1])

    def size(self, size: sympy.Expr) -> int:
        """A size's value here."""
        if size not in self._sizes:
            self._sizes[size] = size_at(size, self.sizes)
        return self._sizes[size]

    def walker(self, values: Values, jitter: Generator | None = None) -> Walker:
        """Evaluates formulas at these points."""
        return Replay(Floats(self.size, values, Batched(jitter, self.budget)), self._tape, self.constants.values)

    def reads(self, term: Term) -> frozenset[Symbol]:
        """The variables on which a formula's value depends."""
        self._tape.floats = Batched(None, self.budget)
        return self._tape.reads(term)

    def draw(self, rng: Generator, count: int) -> Batch:
        """Random points. Some variables have nearly the coordinates of earlier ones of their kind."""
        self.budget.spend(300 * len(self._groups) + count * self._cost)
        heat, drawn = rng.choice(_HEATS, (count, 1)), list[tuple[Coordinates, Batch]]()
        for group in self._groups:
            own = group.draw(rng, heat)
            for earlier in [x for kind, x in drawn if kind == group.coordinates and x.shape == own.shape][-2:]:
                near = earlier + 10 ** rng.uniform(-4, 0, (count, 1)) * rng.standard_normal(own.shape)
                own = np.where(rng.random((count, 1)) < 0.1, near, own)
            drawn.append((group.coordinates, own))
        shape = count, len(self._perturbed)
        # Perturbations lie near ties and tend to win the ranking, so some batches have none.
        often = rng.choice([0, 0, 0.3, 0.6], (count, 1)) * (rng.random() < 0.6)
        closeness = np.where(rng.random(shape) < often, rng.uniform(0, 7, shape), _APART)
        gains = [rng.normal((0.5, 0), (1, 3), (count, 2)) for _ in self._gains]
        lines = self.statement.assumptions if self.dimension else ()
        modes = [rng.normal(*((1, 0.6) if len(line) > 2 else (0, 1.3)), (count, 1)) for line in lines]
        return np.hstack([*(own for _, own in drawn), closeness, *gains, *modes])

    def extended(self, other: "Space", point: Batch) -> Iterator[Batch]:
        """Carries a point over from a space with other lengths of families, once by repeating each and once by
        stretching."""
        if [x.coordinates for x in self._groups] != [x.coordinates for x in other._groups] or not self._groups:
            return
        self.budget.spend(30 * len(self._groups))
        own = [point[other._span(x)].reshape(-1, x.width) for x in other._groups]
        counts = [(np.arange(len(mine.symbols)), len(rows)) for mine, rows in zip(self._groups, own, strict=True)]
        rest = np.append(np.full(self.dimension, _APART), point[other._gates :])[self._gates - self.dimension :]
        for places in ([i % had for i, had in counts], [i * had // len(i) for i, had in counts]):
            parts = [rows[place].ravel() for rows, place in zip(own, places, strict=True)]
            yield np.concatenate([*parts, rest])[: self.dimension]

    def _span(self, group: _Group) -> slice:
        return slice(self.blocks[group.symbols[0]].start, self.blocks[group.symbols[-1]].stop)

    def values(self, points: Batch) -> Values:
        """The variables at these points."""
        self.budget.spend(40 * len(self._groups) + 2 * len(self.blocks) + len(points) * self._cost)
        values = {symbol: np.repeat(value, len(points), axis=0) for symbol, value in self._fixed.items()}
        for group in self._groups:
            own = points[:, self._span(group)]
            members = group.coordinates.value(
                own.reshape(len(points), -1, group.width).swapaxes(0, 1).reshape(-1, group.width)
            )
            values |= zip(group.symbols, members.reshape(-1, len(points), *members.shape[1:]), strict=True)
        gates = iter(points[:, self._gates :].T[:, :, None, None])
        for (each, base), closeness in zip(self._perturbed, gates, strict=False):
            # In a cone the step need not lead toward the variable's own value, whose scale is then that of the step.
            t, cone = np.exp(-closeness), each.interval == Interval() and each.kind not in PROBABILITIES
            near = (1 - (t * t if cone else t)) * values[base] + t * values[each.symbol]
            values[each.symbol] = np.where(closeness > 0, near, values[each.symbol])
        for feedback, gate, weight in zip(self._gains, gates, gates, strict=False):
            if (chosen := gate.ravel() > 0).any():
                walk = self.walker({symbol: value[chosen] for symbol, value in values.items()})
                self.budget.spend(PRODUCT * (60 + chosen.sum()) * cost("dare", walk(feedback.drift)[0].size))
                decay = np.expm1(1.5 * np.clip(gate[chosen] - 0.5, 0, 4))
                values[feedback.gain][chosen] = feedback.near_optimal(walk, np.exp(weight[chosen]), decay)
        return values
