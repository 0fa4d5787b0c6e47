"""Rules with rational nodes and signed weights that give the expectation of a polynomial in independent draws.

Each standard law is unchanged when a coordinate changes sign, so only the even part of the polynomial counts, which is
a polynomial in the squares of the coordinates. Newton's formula interpolates that exactly on the grid points whose
multi-indices are its possible exponents, and the rule is the expectation of the interpolant. Nodes may lie outside
the support of the law.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from math import prod

from flint import fmpq, fmpq_poly

from lemmalab.verify.kernel.scalars import ONE, ZERO

Exponents = tuple[tuple[int, int], ...]  # the coordinates whose square has a positive exponent, with that exponent
Node = dict[tuple[int, int], fmpq]  # the entries that are not zero, by draw and coordinate


@dataclass(frozen=True)
class Standard:
    """A draw in which the polynomial has at most this degree.

    The law is `sphere`, `ball`, `rademacher`, or `normal` with independent coordinates. A uniform draw is a ball of
    dimension 1. Each coordinate has an entry in `variances`, which is 1 unless the law is normal.
    """

    law: str
    variances: tuple[fmpq, ...]
    degree: int

    def moment(self, exponents: Exponents) -> fmpq:
        """The expectation of the product of the squares of coordinates, each to its exponent."""
        size, total = len(self.variances), sum(k for _, k in exponents)
        normal = prod((prod(range(1, 2 * k, 2)) * self.variances[i] ** k for i, k in exponents), start=ONE)
        if self.law == "normal":
            return normal
        if self.law == "rademacher":
            return ONE
        on_sphere = normal / prod(range(size, size + 2 * total, 2))
        return on_sphere if self.law == "sphere" else on_sphere * size / (size + 2 * total)

    @property
    def order(self) -> int:
        """The degree in the squares. The square of a sign is 1, so two nodes serve for any degree."""
        return min(self.degree // 2, 1) if self.law == "rademacher" else self.degree // 2

    def node(self, number: int) -> fmpq:
        """A grid point of one coordinate. Those of a bounded law stay in [0, 1], which limits cancellation."""
        return fmpq(number, 1 if self.law == "normal" else max(self.order, 1))


def _exponents(size: int, most: int, first: int = 0) -> Iterator[Exponents]:
    yield ()
    for i, k in product(range(first, size), range(1, most + 1)):
        yield from (((i, k), *others) for others in _exponents(size, most - k, i + 1))


@lru_cache(maxsize=4096)
def _term(draw: Standard, exponents: Exponents) -> list[tuple[Exponents, fmpq]]:
    """One term of Newton's formula, as weights: the mean of its basis polynomial times its divided difference."""
    squares = [draw.node(j) ** 2 for j in range(draw.order + 1)]
    bases = [prod((fmpq_poly([-y, 1]) for y in squares[:k]), start=fmpq_poly([1])).coeffs() for _, k in exponents]
    below = list(product(*(range(k + 1) for _, k in exponents)))

    def sparse(numbers: Sequence[int]) -> Exponents:
        return tuple((i, j) for (i, _), j in zip(exponents, numbers, strict=True) if j)

    def spread(numbers: Sequence[int]) -> fmpq:
        pairs = zip(exponents, numbers, strict=True)
        return prod((squares[j] - squares[m] for (_, k), j in pairs for m in range(k + 1) if m != j), start=ONE)

    mean = sum((draw.moment(sparse(js)) * prod(c[j] for c, j in zip(bases, js, strict=True)) for js in below), ZERO)
    return [(sparse(js), mean / spread(js)) for js in below] if mean else []


@cache
def _counts(size: int, order: int) -> list[int]:
    """The number of nodes of one draw, by the sum of their multi-index."""
    return [int(each) for each in fmpq_poly([1] + [2] * order).pow_trunc(size, order + 1).coeffs()]


def count(draws: Sequence[Standard], degree: int) -> int:
    """At least the number of nodes of the rule."""
    counts = prod((fmpq_poly(_counts(len(each.variances), each.order)) for each in draws), start=fmpq_poly([1]))
    return int(sum(counts.coeffs()[: degree // 2 + 1]))


@lru_cache(maxsize=64)
def rule(draws: tuple[Standard, ...], degree: int) -> list[tuple[Node, fmpq]]:
    """Nodes and weights that are exact up to this total degree, and up to each draw's own degree in that draw."""
    # A grid point in the draws so far, with the degree in the squares that its terms have used.
    partial: dict[tuple[tuple[tuple[int, int, int], ...], int], fmpq] = {((), 0): ONE}
    for place, draw in enumerate(draws):
        own = defaultdict[tuple[Exponents, int], fmpq](fmpq)
        for exponents in _exponents(len(draw.variances), min(draw.order, degree // 2)):
            for point, weight in _term(draw, exponents):
                own[point, sum(k for _, k in exponents)] += weight
        earlier, partial = partial, defaultdict(fmpq)
        for (start, used), first in earlier.items():
            for (point, more), second in own.items():
                if used + more <= degree // 2:
                    partial[(*start, *((place, i, j) for i, j in point)), used + more] += first * second
    weights = defaultdict[tuple[tuple[int, int, int], ...], fmpq](fmpq)
    for (grid, _), weight in partial.items():
        weights[grid] += weight
    return [
        (
            {(k, i): sign * draws[k].node(j) for (k, i, j), sign in zip(grid, signs, strict=True)},
            weight / 2 ** len(grid),
        )
        for grid, weight in weights.items()
        if weight
        for signs in product((1, -1), repeat=len(grid))
    ]
