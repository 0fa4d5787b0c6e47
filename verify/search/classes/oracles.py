"""An unknown in a performance-estimation problem: the points at which it was asked, and their interpolation conditions.

The methods have the names of the operations and properties. A vector is its weights, and a scalar its row.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, permutations
from typing import Any

import numpy as np

from lemmalab.verify.numerics.gram import Array
from lemmalab.verify.search.classes.combinations import Combinations, NotLinear, constant, inner

_LOOSE = 10.0  # the Lipschitz constant of a table whose class asks for none
Written = Callable[[Array], Any]  # the JSON of a vector or a scalar at a solution


def short_fraction(value: float, inward: int = 0) -> str:
    """A simple fraction that is the float but for rounding; or else 13 decimals, moved in the direction `inward`."""
    simple = Fraction(value).limit_denominator(10**4)
    if abs(simple - value) <= 1e-15 * max(1, abs(value)):
        return str(simple)
    return str(Fraction(f"{value + inward * 1e-13 * max(1, abs(value)):.13f}"))


def _is_same(a: Array, b: Array) -> bool:
    return bool(np.abs(a - b).max() < 1e-13)


class Oracle:
    """The points at which one unknown was queried. `equations` collects the combinations that must vanish.

    `mu` and `L` bound the curvature of a function, or the sector of an operator.
    """

    def __init__(self, arithmetic: Combinations, equations: list[Array]) -> None:
        self._arithmetic, self._equations = arithmetic, equations
        self.points, self._outputs = list[Array](), list[Array]()
        self.mu, self.L, self._bound = -math.inf, math.inf, math.inf

    def convex(self, mu: float = 0) -> None:
        self.mu = max(self.mu, mu)

    def smooth(self, L: float) -> None:
        self.mu, self.L = max(self.mu, -L), min(self.L, L)

    def diameter(self, bound: float) -> None:
        self._bound = min(self._bound, bound)

    monotone = strongly_monotone = strongly_convex = convex

    @property
    def _scale(self) -> float:
        """About the length of a gradient or an image, where the points have length 1."""
        return float(f"{next((abs(x) for x in (self.L, self._bound, self.mu) if 0 < abs(x) < math.inf), 1):.1g}")

    def _place(self, x: Array, output: Array | None = None) -> int:
        """The row of this point, which is added if it is new. With an `output`, that must be its own."""
        place = next((i for i, point in enumerate(self.points) if _is_same(point, x)), len(self.points))
        if place == len(self.points):
            self.points.append(x)
            self._outputs.append(self._arithmetic.new_vector(self._scale) if output is None else output)
        elif output is not None:
            self._equations.append(self._outputs[place] - output)
        return place

    @property
    def is_rooted(self) -> bool:
        """Whether the gradient or the image vanishes at the first point."""
        return bool(self._outputs) and not self._outputs[0].any()

    def image(self, x: Array) -> Array:
        place = self._place(x)
        return self._outputs[place]

    def vanishes(self, x: Array) -> None:
        self._place(x, 0 * x)

    def conditions(self) -> Iterator[Array]:
        """The rows that are nonnegative if and only if a member of the class passes through the points."""
        raise NotImplementedError

    def table(self, written: Written) -> dict[str, Any]:
        """The table, as a witness holds it."""
        raise NotImplementedError


class FunctionOracle(Oracle):
    def __init__(self, arithmetic: Combinations, equations: list[Array]) -> None:
        super().__init__(arithmetic, equations)
        self._values, self._minimisers = dict[int, Array](), list[int]()

    subgradient = derivative = Oracle.image
    lipschitz = Oracle.diameter

    def value(self, x: Array) -> Array:
        if (place := self._place(x)) not in self._values:
            self._values[place] = self._arithmetic.new_scalar(self._scale)
        return self._values[place]

    def prox(self, gamma: float, x: Array) -> Array:
        for point, gradient in zip(self.points, self._outputs, strict=True):
            if _is_same(point + gamma * gradient, x):
                return point
        gradient = self._arithmetic.new_vector(self._scale)
        self._place(x - gamma * gradient, gradient)
        return x - gamma * gradient

    def minimizes(self, x: Array) -> None:
        self._minimisers.append(self._place(x, 0 * x))

    def minimizes_over(self, x: Array, within: "SetOracle") -> None:
        if self.mu < 0:
            self.minimizes(x)
        within.add(x, -self.subgradient(x))

    def conditions(self) -> Iterator[Array]:
        """A class with no exact condition is narrowed to one that has one."""
        if self._bound < math.inf or self.mu == -math.inf:
            self.convex()
        if self.mu >= self.L or (self.mu > 0 and self._bound < math.inf):
            raise NotLinear
        if self.mu < 0 and math.inf == self.L:
            self.L = _LOOSE * self._scale
        rows = [(x, self.value(x), g) for x, g in zip(self.points, self._outputs, strict=True)]
        for (x, f, g), (y, h, k) in permutations(rows, 2):
            change = g - k - self.mu * (x - y)
            yield f - h - inner(x - y, k + self.mu / 2 * (x - y)) - inner(change, change / (2 * (self.L - self.mu)))
        for _, f, g in rows:
            if self._bound < math.inf:
                yield constant(self._bound**2) - inner(g, g)
            if self.mu < 0 and self._minimisers:
                yield f - inner(g, g) / (2 * self.L) - self._values[self._minimisers[0]]

    def table(self, written: Written) -> dict[str, Any]:
        values = [self._values[place] for place in range(len(self.points))]
        columns = {"points": self.points, "values": values, "gradients": self._outputs}
        ends = {"mu": short_fraction(self.mu, 1), "L": "inf" if math.inf == self.L else short_fraction(self.L, -1)}
        return {"table": "function", **ends, **{name: list(map(written, own)) for name, own in columns.items()}}


class OperatorOracle(Oracle):
    """Its class is the widest sector that has all its properties. So monotone and Lipschitz becomes cocoercive."""

    lipschitz = Oracle.smooth

    def cocoercive(self, beta: float) -> None:
        self.mu, self.L = max(self.mu, 0), min(self.L, 1 / beta if beta > 0 else math.inf)

    def conditions(self) -> Iterator[Array]:
        self.smooth(self.L if math.inf > self.L else _LOOSE * self._scale)
        for (x, Fx), (y, Fy) in combinations(zip(self.points, self._outputs, strict=True), 2):
            yield inner(Fx - Fy - self.mu * (x - y), self.L * (x - y) - Fx + Fy)

    def table(self, written: Written) -> dict[str, Any]:
        columns = {"points": list(map(written, self.points)), "images": list(map(written, self._outputs))}
        return {"table": "operator", "mu": short_fraction(self.mu, 1), "L": short_fraction(self.L, -1), **columns}


class SetOracle(Oracle):
    def __init__(self, arithmetic: Combinations, equations: list[Array]) -> None:
        super().__init__(arithmetic, equations)
        self._normals = list[tuple[Array, Array]]()

    def add(self, x: Array, normal: Array) -> None:
        """Adds a point of the set, with a vector of its normal cone."""
        self.points += [] if any(_is_same(point, x) for point in self.points) else [x]
        self._normals.append((x, normal))

    def contains(self, x: Array) -> None:
        self.add(x, 0 * x)

    def proj(self, x: Array) -> Array:
        for point, normal in self._normals:
            if _is_same(point + normal, x) or _is_same(point, x):
                return point
        point = self._arithmetic.new_vector()
        self.add(point, x - point)
        return point

    image = proj

    def conditions(self) -> Iterator[Array]:
        yield from (inner(normal, x - y) for x, normal in self._normals for y in self.points)
        if self._bound < math.inf:
            yield from (constant(self._bound**2) - inner(x - y, x - y) for x, y in combinations(self.points, 2))

    def table(self, written: Written) -> dict[str, Any]:
        return {"table": "convex_set", "points": list(map(written, self.points))}


ORACLES = {"function": FunctionOracle, "operator": OperatorOracle, "convex_set": SetOracle}
