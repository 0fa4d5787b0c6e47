"""Functions, operators and sets that a finite table gives.

A table is read only if it meets an exact interpolation condition, in rationals. It then stands for one member of the
class that it names itself, whatever a statement assumes. Its methods answer for that member, by the names of the
operations. A property is True where the table's class has it; what the table does not settle raises `GaveUp`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any, NamedTuple

from flint import arb, fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undecided


def _nearest(points: Sequence[Matrix], x: Any) -> int:
    if not isinstance(x, Matrix):
        raise GaveUp("a table gives values only at single points")
    return min(range(len(points)), key=lambda i: arb((points[i] - x).frobenius).mid())


def _require_positive(slacks: list[Scalar]) -> None:
    if any(slack <= 0 for slack in slacks):
        raise GaveUp("the table gives no value at a point where one is needed")
    if not all(slack > 0 for slack in slacks):
        raise Undecided("a point cannot be placed in the table")


def _shown(holds: bool) -> bool:
    if not holds:
        raise GaveUp("the table does not show whether its interpolant has a property that is asked for")
    return True


def _require_distinct(points: Sequence[Matrix]) -> None:
    if any(a.raw == b.raw for a, b in combinations(points, 2)):
        raise ValueError("a table has two rows for one point")


class Row(NamedTuple):
    """A point, with the value and the gradient there."""

    x: Matrix
    f: Scalar
    g: Matrix


@dataclass(frozen=True)
class FunctionTable:
    """An f for which f - mu |x|^2 / 2 and L |x|^2 / 2 - f are convex. With mu >= 0, L may be None, for infinity.

    There is one through the rows if and only if `_slack` is nonnegative for every pair (Taylor, Hendrickx and Glineur).
    The table stands for the least such f if mu >= 0, and else for the greatest. Both are explicit: f - mu |x|^2 / 2 is
    the Moreau envelope of a maximum of affine functions, or the convex hull of a minimum of quadratics. So f is the
    quadratic of curvature mu, or L, through a row, wherever that quadratic meets the condition with the other rows.
    Points that are only enclosed, and so are in no table, are evaluated in this way.
    """

    rows: tuple[Row, ...]
    mu: fmpq
    L: fmpq | None

    def __post_init__(self) -> None:
        _require_distinct(self.points)
        if self.mu < 0 if self.L is None else self.mu >= self.L:
            raise ValueError("a table needs mu < L, and a finite L if mu is negative")
        if any(self._slack(a, b) < 0 for a, b in permutations(self.rows, 2)):
            raise ValueError("no function of the table's class passes through its rows")

    @property
    def points(self) -> list[Matrix]:
        return [row.x for row in self.rows]

    @property
    def _curvature(self) -> fmpq:
        return self.mu if self.mu >= 0 else self.L

    def _slack(self, a: Row, b: Row) -> Scalar:
        """f_a - f_b - g_b'd - mu |d|^2 / 2 - |g_a - g_b - mu d|^2 / (2 (L - mu)), where d = x_a - x_b."""
        d = a.x - b.x
        slack = a.f - b.f - d.inner(b.g + d * (self.mu / 2))
        if self.L is None:
            return slack
        change = a.g - b.g - d * self.mu
        return slack - change.inner(change) / (2 * (self.L - self.mu))

    def _at(self, x: Matrix, *, kink_allowed: bool = True) -> Row:
        """Away from the table's own points the condition must be strict, so that there is only one subgradient."""
        own = self.rows[_nearest(self.points, x)]
        d = x - own.x
        if d.is_zero and (kink_allowed or self.L is not None):
            return own
        return self._near(own, d)

    def _near(self, own: Row, d: Matrix) -> Row:
        new = Row(own.x + d, own.f + d.inner(own.g + d * (self._curvature / 2)), own.g + d * self._curvature)
        others = [row for row in self.rows if row is not own]
        _require_positive([self._slack(new, row) if self.mu >= 0 else self._slack(row, new) for row in others])
        return new

    def value(self, x: Matrix) -> Scalar:
        return self._at(x).f

    def subgradient(self, x: Matrix) -> Matrix:
        return self._at(x).g

    def derivative(self, x: Matrix) -> Matrix:
        return self._at(x, kink_allowed=False).g

    def prox(self, gamma: Scalar, x: Matrix) -> Matrix:
        """The y with y + gamma g(y) = x. It is the one minimiser, since the problem is strongly convex."""
        _shown(isinstance(gamma, fmpq | arb) and gamma > 0 and 1 + gamma * self.mu > 0)
        sources = [row.x + row.g * gamma for row in self.rows]
        i = _nearest(sources, x)
        d = (x - sources[i]) * scalars.divide(scalars.ONE, 1 + gamma * self._curvature)
        return self.rows[i].x if d.is_zero else self._near(self.rows[i], d).x

    def least_hessian(self) -> Matrix:
        return Matrix.identity(self.points[0].shape[0]) * self.mu

    def most_hessian(self) -> Matrix:
        _shown(self.L is not None)
        return Matrix.identity(self.points[0].shape[0]) * self.L

    def differentiable(self) -> bool:
        return _shown(self.L is not None)

    def convex(self) -> bool:
        return _shown(self.mu >= 0)

    def strongly_convex(self, mu: Scalar) -> bool:
        return _shown(self.mu >= mu)

    def smooth(self, L: Scalar) -> bool:
        return _shown(self.L is not None and self.L <= L and -self.mu <= L)

    def lipschitz(self, G: Scalar) -> bool:
        """With mu = 0, every subgradient of the least interpolant lies in the convex hull of those in the table."""
        return _shown(self.mu == 0 and all(row.g.frobenius <= G for row in self.rows))

    def minimizes(self, x: Matrix) -> bool:
        """With mu < 0, the greatest interpolant is nowhere below the least of f_i - |g_i|^2 / (2 L)."""
        at = self._at(x)
        if self.mu >= 0:
            return _shown(at.g.is_zero)
        L = self._curvature
        return _shown(L > 0 and all(row.f - row.g.inner(row.g) / (2 * L) >= at.f for row in self.rows))


@dataclass(frozen=True)
class OperatorTable:
    """An F with (dF - mu dx)'(L dx - dF) >= 0 for the differences between any two points.

    That says that F - (L + mu) x / 2 is (L - mu) / 2-Lipschitz, so Kirszbraun's theorem extends the table to the whole
    space. Every extension is enclosed by its Lipschitz constant and its value at the nearest point.
    """

    points: tuple[Matrix, ...]
    images: tuple[Matrix, ...]
    mu: fmpq
    L: fmpq

    def __post_init__(self) -> None:
        _require_distinct(self.points)
        changes = [(x - y, Fx - Fy) for (x, Fx), (y, Fy) in combinations(zip(self.points, self.images, strict=True), 2)]
        if self.mu > self.L or any((dF - dx * self.mu).inner(dx * self.L - dF) < 0 for dx, dF in changes):
            raise ValueError("no operator of the table's class passes through its rows")

    def image(self, x: Matrix) -> Matrix:
        i = _nearest(self.points, x)
        return self.images[i].widened(max(self.L, -self.mu) * (x - self.points[i]).size)

    def monotone(self) -> bool:
        return _shown(self.mu >= 0)

    def strongly_monotone(self, mu: Scalar) -> bool:
        return _shown(self.mu >= mu)

    def lipschitz(self, L: Scalar) -> bool:
        return _shown(max(self.L, -self.mu) <= L)

    def cocoercive(self, beta: Scalar) -> bool:
        return _shown(self.mu >= 0 and beta * self.L <= 1)


@dataclass(frozen=True)
class Polytope:
    """The convex hull of some points. It needs no condition."""

    points: tuple[Matrix, ...]

    def __post_init__(self) -> None:
        _require_distinct(self.points)

    def proj(self, x: Matrix) -> Matrix:
        """The nearest of the points, if x - y makes an obtuse angle with each edge from that point y."""
        own = self.points[_nearest(self.points, x)]
        if not (x - own).is_zero:
            _require_positive([(x - own).inner(own - other) for other in self.points if other is not own])
        return own

    def contains(self, x: Matrix) -> bool:
        return _shown((x - self.points[_nearest(self.points, x)]).is_zero)

    def diameter(self) -> Scalar:
        return scalars.maximum(ZERO, *((a - b).frobenius for a, b in combinations(self.points, 2)))


Table = FunctionTable | OperatorTable | Polytope
