"""The least value of a quadratic function on a polyhedron, exactly. It need not be convex.

Pivoting only proposes: its optimality conditions, or its proof that nothing is feasible, are checked here.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, product

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from lemmalab.verify.kernel import order, scalars, subspaces
from lemmalab.verify.kernel.conic import linear_program
from lemmalab.verify.kernel.definiteness import is_clearly_definite
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, NoValue, Scalar
from lemmalab.verify.numerics.pivoting import Complementary, lemke
from lemmalab.verify.numerics.programs import vertices

MOST_FACES = 100_000
_SHORT = 32  # bits


@dataclass(frozen=True)
class Polyhedron:
    """C x <= d."""

    C: Matrix
    d: Matrix

    def __and__(self, other: Polyhedron) -> Polyhedron:
        return Polyhedron(above(self.C, other.C), above(self.d, other.d))

    def contains(self, x: Matrix) -> bool:
        """Whether the polyhedron contains the point."""
        return all(slack >= 0 for slack in (self.d - self.C @ x).raw.entries())

    def along(self, slope: Matrix, start: Matrix) -> Polyhedron:
        """The y for which slope y + start is in it."""
        return Polyhedron(self.C @ slope, self.d - self.C @ start)

    @property
    def faces(self) -> int:
        """An upper bound on the number of faces."""
        return sum(math.comb(self.C.shape[0], k) for k in range(self.C.shape[1] + 1))

    def point(self) -> Matrix | None:
        """The polyhedron's point nearest to the origin, or None if it is empty."""
        return equilibrium(Matrix.identity(self.C.shape[1]), Matrix.zeros(self.C.shape[1]), self)


def _affine_subspace(A: Matrix, b: Matrix | None = None) -> Polyhedron:
    """A x = b."""
    b = b or Matrix.zeros(A.shape[0])
    return Polyhedron(above(A, -A), above(b, -b))


@dataclass(frozen=True)
class Quadratic:
    """x'M x / 2 + g'x + c."""

    M: Matrix
    g: Matrix
    c: fmpq

    def __call__(self, x: Matrix) -> fmpq:
        return x.inner(self.M @ x) / 2 + self.g.inner(x) + self.c

    def slope(self, x: Matrix) -> Matrix:
        """The gradient."""
        return self.M @ x + self.g

    def along(self, slope: Matrix, start: Matrix) -> Quadratic:
        """The function of y at slope y + start."""
        return Quadratic(slope.T @ self.M @ slope, slope.T @ self.slope(start), self(start))


@dataclass(frozen=True)
class Minimum:
    """The least `value` of a function, a `point` that attains it, and whether that point is `unique`."""

    value: fmpq
    point: Matrix
    unique: bool = True


class Unbounded(Exception):
    """The function decreases without bound from `start` along `direction`, inside the polyhedron."""

    def __init__(self, start: Matrix, direction: Matrix) -> None:
        super().__init__()
        self.start, self.direction = start, direction


def kkt_matrix(G: Matrix, active: Matrix) -> Matrix:
    """The matrix [G, C'; C, 0] of the optimality conditions, where C has the active rows."""
    return above(beside(G, active.T), beside(active, Matrix.zeros(active.shape[0], active.shape[0])))


def _pivoted(inverse: Matrix, g: Matrix, C: Matrix, d: Matrix) -> Complementary:
    return lemke(C @ inverse @ C.T, d + C @ inverse @ g)


def _shortened(matrix: Matrix) -> Matrix:
    with ctx.workprec(_SHORT):
        return Matrix(arb_mat(matrix.raw) * arb(1)).rational_midpoint()


def _proposals(G: Matrix, g: Matrix, region: Polyhedron) -> Iterator[tuple[Matrix, Matrix]]:
    """Points x with multipliers z. Either G x + g + C'z = 0, or z is meant to show that the region is empty.

    Pivoting on long numbers is slow, so rounded ones first give the active rows.
    """
    inverse, C, d, size = G.inverse(), region.C, region.d, G.shape[0]
    data = inverse, g, C, d
    if any(entry.height_bits() > 2 * _SHORT for each in data for entry in each.raw.entries()):
        with suppress(GaveUp):
            found = _pivoted(*map(_shortened, data))
            rows = [i for i, price in enumerate(found.z.raw.entries()) if price > 0]
            active, bounds = C.picked(rows), d.picked(rows)
            if found.solved:
                both = subspaces.solution(kkt_matrix(G, active), above(-g, bounds))
            else:
                prices = subspaces.solution(beside(active, bounds).T, above(g * 0, -Matrix.identity(1)))
                both = prices and above(g * 0, prices)
            if both:
                prices = both.picked(range(size, both.shape[0]))
                yield both.picked(range(size)), subspaces.placed(prices, rows, C.shape[0])
    multipliers = _pivoted(*data).z
    yield -(inverse @ (g + C.T @ multipliers)), multipliers


def equilibrium(G: Matrix, g: Matrix, region: Polyhedron) -> Matrix | None:
    """Solves the variational inequality of x -> G x + g on the region, or returns None if the region is empty.

    G + G' must be definite, unless there is no constraint. For symmetric G, x minimises x'G x / 2 + g'x.
    """
    for x, multipliers in _proposals(G, g, region):
        if all(price >= 0 for price in multipliers.raw.entries()):
            push = region.C.T @ multipliers
            if push.is_zero and multipliers.inner(region.d) < 0:
                return None
            if (G @ x + g + push).is_zero and region.contains(x) and multipliers.inner(region.d - region.C @ x) == 0:
                return x
    raise GaveUp("exact pivoting gave an answer that failed its check")


def _stationary(function: Quadratic, region: Polyhedron) -> Iterator[Matrix]:
    """The candidates for a minimum: on the affine hull of each face, the stationary point if it is unique and feasible.

    Each extreme point of the hull of the optimal points is among them: on a line of stationary points through it, the
    value would not change.
    """
    if region.faces > MOST_FACES:
        raise GaveUp(f"a piece that is not strictly convex has {region.faces:.3g} faces, and the limit is {MOST_FACES}")
    count, size = region.C.shape
    for rows in (rows for k in range(size + 1) for rows in combinations(range(count), k)):
        system = kkt_matrix(function.M, region.C.picked(rows))
        if system.raw.det() != 0:
            x = Matrix(system.raw.solve(above(-function.g, region.d.picked(rows)).raw)).picked(range(size))
            if region.contains(x):
                yield x


def _on_faces(function: Quadratic, region: Polyhedron, *, unique: bool = True) -> Minimum:
    points = [(function(x), x) for x in _stationary(function, region)]
    value, best = min(points, key=lambda each: each[0])
    return Minimum(value, best, unique and all(x.raw == best.raw for other, x in points if other == value))


def _convex(function: Quadratic, region: Polyhedron, start: Matrix) -> Minimum:
    """Minimises a convex function. It is bounded below unless it falls along a recession direction with M d = 0."""
    recession = Polyhedron(region.C, region.d * 0) & _affine_subspace(function.M)
    if descent := (recession & Polyhedron(function.g.T, -Matrix.identity(1))).point():
        raise Unbounded(start, descent)
    basis, nullity = above(function.M, region.C).raw.numer_denom()[0].nullspace()
    lines = Matrix(fmpq_mat(basis)).picked(columns=range(nullity))
    inward = Matrix.of([[fmpq(1)] * (region.C.shape[0] + 1)]) @ above(region.C, Matrix.zeros(1, region.C.shape[1]))
    other_optimum = (recession & _affine_subspace(function.g.T) & Polyhedron(inward, -Matrix.identity(1))).point()
    return _on_faces(function, region & _affine_subspace(lines.T), unique=not nullity and other_optimum is None)


def _check_growth(function: Quadratic, region: Polyhedron, start: Matrix) -> None:
    """Raises unless the function grows in every direction in which the region is unbounded."""
    size = region.C.shape[1]
    one, flat = Matrix.identity(size), []
    directions = Polyhedron(region.C, region.d * 0) & Polyhedron(above(one, -one), Matrix.of([[fmpq(1)]] * 2 * size))
    for i, sign in product(range(size), (1, -1)):
        slope, corner = one.picked(columns=[k for k in range(size) if k != i]), one.picked(columns=[i]) * sign
        side = directions.along(slope, corner)
        if side.point() is not None:
            least = _on_faces(Quadratic(function.M, function.g * 0, ZERO).along(slope, corner), side)
            if least.value < 0:
                raise Unbounded(start, slope @ least.point + corner)
            if least.value == 0:
                flat.append(slope @ least.point + corner)
    for direction in flat:
        # Along it the slope is linear in the start, so a linear program finds the steepest.
        steep = Polyhedron((function.M @ direction).T, Matrix.of([[-function.g.inner(direction) - 1]]))
        found = vertices.optimum(
            linear_program(function.M @ direction, ("nonnegative", -region.C, region.d), signed=False)
        )
        x = (region & steep).point() if found.unbounded else found.proof.point and found.proof.point[0]
        if x and function.slope(x).inner(direction) < 0:
            raise Unbounded(x, direction)
    if flat:
        raise GaveUp(
            "the leader's cost is not convex on an unbounded piece, and is flat in a direction of it; bound the action"
        )


def is_strictly_convex(function: Quadratic) -> bool:
    """Whether M is positive definite."""
    return is_clearly_definite(function.M) or order.is_definite(function.M)


def lower_bound(function: Quadratic, region: Polyhedron) -> Scalar | None:
    """A point at or below a strictly convex function on the region, if balls show one. It needs no long fraction.

    For multipliers z >= 0 and w = g + C'z, the Lagrangian's least value is c - z'd - w'M^-1 w / 2.
    """
    with suppress(NoValue):
        inverse = Matrix(function.M.balls).inverse()
        z = _pivoted(*map(_shortened, (inverse, function.g, region.C, region.d))).z
        if all(price >= 0 for price in z.raw.entries()):
            w = function.g + Matrix(region.C.balls).T @ z
            return scalars.lower(function.c - z.inner(Matrix(region.d.balls)) - w.inner(inverse @ w) / 2)
    return None


def least(function: Quadratic, region: Polyhedron) -> Minimum | None:
    """Minimizes the function on the region. Returns None if that is empty, and raises `Unbounded` or `GaveUp`."""
    if is_strictly_convex(function):
        x = equilibrium(function.M, function.g, region)
        return Minimum(function(x), x) if x else None
    if (start := region.point()) is None:
        return None
    if order.is_semidefinite(function.M):
        return _convex(function, region, start)
    _check_growth(function, region, start)
    return _on_faces(function, region)
