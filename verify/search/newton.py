"""Newton's method at an exact point, with the kernel's values, for questions that doubles cannot settle."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat, ctx

from lemmalab.theory.language.statement import Link
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import NoValue, as_fraction
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.points import Point, in_domain

BITS = 1024
_STEP = Fraction(1, 2**640)  # of a finite difference, relative to the variable
_MOST_ITERATIONS = 40


class _Residual:
    """Some function of the point that is to become zero, by moving the entries of some variables."""

    def __init__(self, value: Callable[[Point], Matrix], variables: Sequence[Variable], start: Point) -> None:
        self.value = value
        self._moves = [
            (each, place, Fraction(abs(start[each.symbol]).max() or 1))
            for each in variables
            for place in np.ndindex(start[each.symbol].shape)
            if not each.symbol.symmetric or place[0] <= place[1]
        ]

    def moved(self, point: Point, amounts: Sequence[Fraction]) -> Point:
        arrays = {each: point[each.symbol].copy() for each, _, _ in self._moves}
        for (each, place, unit), amount in zip(self._moves, amounts, strict=True):
            arrays[each][place] += unit * amount
        return {**point, **{each.symbol: in_domain(each, array) for each, array in arrays.items()}}

    def step(self, point: Point) -> list[Fraction]:
        """The least move that makes the linearised residual zero."""
        base, count = self.value(point), len(self._moves)
        nudged = (self.moved(point, [_STEP * (i == j) for j in range(count)]) for i in range(count))
        slopes = beside(*((self.value(each) - base) * _STEP.denominator for each in nudged)).midpoint()
        normal = (slopes @ slopes.T).midpoint()
        damped = normal + Matrix.identity(base.shape[0]) * (normal.size * arb(2) ** -160)
        move = -(slopes.T @ damped.midpoint().inverse() @ base.midpoint())
        with ctx.workprec(256):
            short = Matrix(arb_mat(move.raw.mid() * 1)).rational_midpoint()
        return [as_fraction(entry) for entry in short.raw.entries()]

    def size(self, point: Point) -> arb:
        return arb(self.value(point).size)

    def descend(self, point: Point, multiplicities: Sequence[Fraction | int]) -> Iterator[Point]:
        """The iterates, for as long as the residual falls. A root of order m needs m times Newton's step."""
        try:
            for _ in range(_MOST_ITERATIONS if self._moves else 0):
                step = self.step(point)
                best = min((self.moved(point, [m * each for each in step]) for m in multiplicities), key=self.size)
                if not self.size(best) < self.size(point):
                    return
                yield (point := best)
        except NoValue:
            return


def onto_equations(
    examine: Examiner, equations: Sequence[Link], unknowns: Sequence[Variable], point: Point
) -> Point | None:
    """Refines the point until it meets the equations far better than doubles can. Returns None if it does not
    converge."""
    residual = _Residual(lambda at: examine.residual(equations, at), unknowns, point)
    with ctx.workprec(BITS):
        goal = residual.size(point) * arb(2) ** -60
        for iterate in residual.descend(point, (1,)):
            if residual.size(iterate) <= goal:
                return iterate
    return None


def toward_tie(examine: Examiner, link: Link, active: Sequence[Link], point: Point) -> tuple[list[Point], bool]:
    """Runs Newton's method to make the link's sides equal and the `active` hypotheses tight. Returns the iterates,
    starting with the point, and whether the sides came closer by many digits."""

    def gaps(at: Point) -> Matrix:
        nearest = (min(examine.residual([x], at).raw.entries(), key=lambda each: abs(arb(each)).mid()) for x in links)
        return Matrix.of([[gap] for gap in nearest])

    links, iterates = [link, *active], [point]
    residual = _Residual(gaps, [each for each in examine.instance(point).variables if each.kind != "integer"], point)
    with ctx.workprec(BITS):
        start = residual.size(point)
        for iterate in residual.descend(point, (1, 2, 4, Fraction(1, 2))):
            iterates.append(iterate)
            if residual.size(iterate) < start * arb(2) ** -250:
                return iterates, True
        return iterates, len(iterates) > _MOST_ITERATIONS and bool(residual.size(iterates[-1]) < start * arb(2) ** -30)
