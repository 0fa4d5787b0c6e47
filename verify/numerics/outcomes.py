"""Many outcomes of the draws at many points, in floats. A batch runs through the points at each outcome."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import cubature, sampling
from lemmalab.verify.kernel.cubature import Standard
from lemmalab.verify.kernel.degrees import TOTAL, Degrees, Polynomial, joined
from lemmalab.verify.kernel.draws import MOST_OUTCOMES, Label, Outcome, Outside, TooManyOutcomes
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.expectations import Laws, affordable
from lemmalab.verify.kernel.sampling import Block
from lemmalab.verify.kernel.scalars import ONE
from lemmalab.verify.numerics.batched_linear import Batch, only

_LONGEST_BATCH = 2**14


class _MorePoints(Exception):
    """A value from outside has shown how many points there are."""


class Rows(Outcome):
    """A range of the outcomes, at all points. `factors` holds what each draw that was read adds to their weights."""

    def __init__(self) -> None:
        self.points, self.rows, self.factors = 1, slice(0, 1), dict[Label, Batch]()

    def spread(self, values: Batch) -> Batch:
        """One value for each outcome in the range, at all points."""
        return np.repeat(values, self.points, axis=0)

    def _repeated(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or len(value) == 1:
            return value
        if len(value) > self.points:
            self.points = len(value)
            raise _MorePoints
        return np.tile(value, (self.rows.stop - self.rows.start, 1, 1))

    def walked(self, walk: Walker, arithmetic: Any, body: Term, count: int) -> Iterator[tuple[Any, Batch]]:
        """The value and the product of the factors in each range. Their axes are outcomes, points, rows, columns."""
        done = 0
        while done < count:
            size = min(count - done, max(1, _LONGEST_BATCH // self.points))
            self.rows, self.factors = slice(done, done + size), {}
            arithmetic.pay_for_passes(6 + size * self.points // 500)
            try:
                value = Outside(walk, arithmetic, self._repeated).given({OUTCOME: self})(body)
            except _MorePoints:
                continue
            done += size
            factor = prod(self.factors.values(), start=np.ones(size * self.points)).reshape(size, -1, 1, 1)
            if not isinstance(value, Polynomial):
                value = np.broadcast_to(value, (size * self.points, *value.shape[1:]))
                value = value.reshape(size, self.points, *value.shape[1:])
            yield value, factor


def _joined(parts: list[tuple[Batch, Batch]]) -> tuple[Batch, Batch]:
    """An early range may have read nothing that differs from point to point."""
    values, factors = (
        np.concatenate([np.broadcast_to(x, (len(x), *side[-1].shape[1:])) for x in side])
        for side in zip(*parts, strict=True)
    )
    return values, factors


class _Grid(Rows):
    """All values of the finite draws that have been met, each with all nodes of a rule for the other draws."""

    def __init__(self, signs: bool) -> None:
        super().__init__()
        self.signs, self.counts, self.met, self.laws = signs, dict[Label, int](), dict[Label, int](), Laws()
        self.nodes: dict[Label, Batch] = {}

    def choice(self, label: Label, probabilities: Batch) -> Batch:
        count = self.met[label] = probabilities.shape[1]
        if label not in self.counts:
            return np.ones((1, 1, 1))
        stride = prod(list(self.counts.values())[: list(self.counts).index(label)])
        chosen = self.spread(np.arange(self.rows.start, self.rows.stop) // stride % count)[:, None, None]
        p = np.take_along_axis(probabilities, chosen, axis=1)
        self.factors[label] = np.where(p >= 0, p * count, 1).ravel()
        return only(p >= 0, chosen + 1.0)

    def standard(self, label: Label, law: str, size: int) -> Any:
        if not self.nodes:
            self.laws[label] = law, (ONE,) * size
            return Polynomial(Counter([label, TOTAL]))
        return self.spread(self.nodes[label][np.arange(self.rows.start, self.rows.stop) // prod(self.counts.values())])


@lru_cache(maxsize=64)
def _table(draws: tuple[Standard, ...], degree: int) -> tuple[list[Batch], Batch]:
    """Each draw's value at each node of the rule, and their weights."""
    rule = cubature.rule(draws, degree)
    values = [np.zeros((len(rule), len(each.variances), 1)) for each in draws]
    for row, (node, _) in enumerate(rule):
        for (place, i), value in node.items():
            values[place][row, i] = float(value)
    return values, np.array([float(weight) for _, weight in rule])


def all_outcomes(walk: Walker, body: Term, signs: bool) -> tuple[Batch, Batch]:
    """Values and weights that give the expectation exactly. Raises `NotPolynomial` or `TooManyOutcomes`."""
    grid, degrees = _Grid(signs), Degrees(walk.arithmetic)
    while True:
        count = prod(grid.counts.values())
        parts = list(grid.walked(walk, degrees, body, count))
        if len(grid.met) == len(grid.counts):
            break
        grid.counts = dict(grid.met)
        if prod(grid.counts.values()) > MOST_OUTCOMES:
            raise TooManyOutcomes
    if not (random := [value for value, _ in parts if isinstance(value, Polynomial)]):
        values, factors = _joined(parts)
        return values, factors / count
    draws, weights = _table(*affordable(grid.laws, joined(random), MOST_OUTCOMES / count))
    grid.nodes = dict(zip(grid.laws, draws, strict=True))
    values, factors = _joined(list(grid.walked(walk, walk.arithmetic, body, count * len(weights))))
    return values, factors * np.repeat(weights, count)[:, None, None, None] / count


class _Sample(Rows):
    """The rows of a block, which all points share. The factors are widened densities over the true ones."""

    def __init__(self, block: Block, pay: Callable[[int], None]) -> None:
        super().__init__()
        self._block, self._pay = block, pay

    def choice(self, label: Label, probabilities: Batch) -> Batch:
        rows = self.spread(np.arange(self.rows.start, self.rows.stop))
        self._pay(4 + len(rows) // 100)
        chosen, self.factors[label] = sampling.picks(self._block, label, rows, probabilities[:, :, 0])
        return only(probabilities[:, :1] >= 0, chosen[:, None, None] + 1.0)

    def standard(self, label: Label, law: str, size: int) -> Batch:
        z, ratios = (each[self.rows] for each in sampling.normals(self._block, label, law, size))
        self._pay(4 + z.size // 100)
        self.factors[label] = self.spread(ratios)
        scale = 1 if law == "normal" else np.linalg.norm(z, axis=1, keepdims=True)
        return self.spread((z[:, :size] / scale)[:, :, None])


def sampled_outcomes(walk: Walker, body: Term, block: Block) -> tuple[Batch, Batch]:
    """The values at the rows of a block, and their importance weights."""
    sample = _Sample(block, walk.arithmetic.pay_for_passes)
    values, ratios = _joined(list(sample.walked(walk, walk.arithmetic, body, block.rows)))
    return values, block.weights(ratios)
