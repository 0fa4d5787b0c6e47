"""All stabilising feedback Nash equilibria of a scalar game, exactly.

With y_i = b_i k_i, s_i = b_i^2 q_i / r_i and a > 0, they are y_i = h +- sqrt(h^2 - s_i), for the h >= sqrt(max s_i) at
which (p - 1) h - a + sqrt(h^2 + 1 / discount) + sum_i +- sqrt(h^2 - s_i) vanishes. The product of that over all signs
is a polynomial in h. Players with equal s form a group, in which only the sum of the signs matters.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cmp_to_key
from itertools import combinations, product
from math import comb, lcm, prod

from flint import arb, ctx, fmpq, fmpq_mpoly_ctx, fmpq_poly

from lemmalab.verify.families.lq_games.game.schema import LqGame
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar

MOST_FACTORS, MOST_EQUILIBRIA, _MOST_BITS = 256, 4096, 2**19
Sums = tuple[int, ...]


def is_scalar(data: LqGame) -> bool:
    """Whether the game is of the kind that can be listed."""
    if len(data.A) > 1 or any(len(each.B[0]) > 1 for each in data.player) or not data.own_weights:
        return False
    players = data.game().players
    return all(x.Q.trace() > 0 and x.R.raw[i, i] > 0 and x.B.raw[0, i] != 0 for i, x in enumerate(players))


@dataclass(frozen=True)
class _Equation:
    """slope h - a + sum_g c_g sqrt(h^2 - levels_g), with c_g a sum of `counts_g` signs; levels_0 is -1 / discount."""

    slope: int
    a: fmpq
    levels: Sequence[fmpq]
    counts: Sequence[int]

    def polynomial(self) -> fmpq_poly:
        t, h, r = fmpq_mpoly_ctx.get(("t", "h", "r"), "lex").gens()
        total, last = t, len(self.levels) - 1
        for place, (level, count) in enumerate(zip(self.levels, self.counts, strict=True)):
            base, factors = self.slope * h - self.a if place == last else t, []
            for c in range(count, -1, -2):
                # With the shifted polynomial as even + r odd, its product with its mirror is even^2 - r^2 odd^2.
                halves: list[dict[tuple[int, ...], fmpq]] = [{}, {}]
                for (i, j, k), value in total.compose(base + c * r, h, r).to_dict().items():
                    halves[k % 2][i, j, k // 2] = value
                even, odd = (t.context().from_dict(each).compose(t, h, h * h - level) for each in halves)
                factors.append(even * even - (h * h - level) * odd * odd if c else even)
            total = prod(factors)
        terms = total.to_dict()
        return fmpq_poly([terms.get((0, j, 0), 0) for j in range(total.degrees()[1] + 1)])

    def radicals(self, factor: fmpq_poly, h: arb) -> list[Scalar] | None:
        """Each sqrt(h^2 - level) at a positive root h of an irreducible factor, or None if one is not real."""
        squares = [ZERO if fmpq_poly([-level, 0, 1]) % factor == 0 else h * h - level for level in self.levels]
        if any(each < 0 for each in squares):
            return None
        return [scalars.sqrt(each) for each in squares]

    def vanishing(self, factor: fmpq_poly, place: int) -> list[Sums]:
        """The sums of signs, the first being +1, at which the equation holds at a real root of the factor.

        Some factor of the product vanishes, so if balls exclude all but one, that one does. Among several, an algebraic
        integer is zero if it is below the inverse of the product of its conjugates' bounds.
        """
        scale = int(factor.numer().leading_coefficient()) * lcm(*(int(x.q) for x in (self.a, *self.levels)))
        reach = 1 + max(abs(x) for x in factor.coeffs()) / abs(factor.leading_coefficient())
        bound = abs(scale) * ((self.slope + sum(self.counts)) * (reach + 1 + max(map(abs, self.levels))) + self.a)
        separation = (bound.ceil().bit_length() + 1) * (factor.degree() << len(self.levels)) + 2
        bits = ctx.prec
        while bits <= _MOST_BITS:
            with ctx.workprec(bits):
                h, bits = _real_roots(factor)[place], 4 * bits
                try:
                    if h <= 0 or (radicals := self.radicals(factor, h)) is None:
                        return []
                except scalars.Undecided:
                    continue
                choices = ([0] if r == 0 else range(-c, c + 1, 2) for r, c in zip(radicals, self.counts, strict=True))
                values = {
                    sums: self.slope * h - self.a + sum(c * r for c, r in zip(sums, radicals, strict=True))
                    for sums in product(*choices)
                }
                left = {sums: value for sums, value in values.items() if not (value > 0 or value < 0)}
                wanted = [sums for sums in left if sums[0] == 1]
                if h > 0 and (len(left) == 1 or all(abs(left[sums]) < arb(2) ** -separation for sums in wanted)):
                    return wanted
        raise GaveUp("two equilibria could not be told apart within the limit on precision")


def _real_roots(factor: fmpq_poly) -> list[arb]:
    """In ascending order, which FLINT keeps at every precision."""
    return [root.real for root, _ in factor.complex_roots() if root.imag == 0]


def _patterns(groups: Sequence[Sequence[int]], sums: Sums, radicals: Sequence[Scalar]) -> Iterator[dict[int, Scalar]]:
    """Each player's signed radical, in every way that gives the sums."""
    raised = [0 if r == 0 else (len(g) + c) // 2 for g, c, r in zip(groups, sums, radicals, strict=True)]
    if prod(comb(len(group), count) for group, count in zip(groups, raised, strict=True)) > MOST_EQUILIBRIA:
        raise GaveUp(f"there are more than {MOST_EQUILIBRIA} equilibria")
    for chosen in product(*map(combinations, groups, raised)):
        yield {i: r if i in up else -r for group, up, r in zip(groups, chosen, radicals, strict=True) for i in group}


def equilibria(data: LqGame) -> list[Matrix]:
    """The joint gains, in ascending lexicographic order."""
    players = data.game().players
    a, b, size = players[0].A.trace(), players[0].B.rows[0], len(players)
    if a == 0:
        return [Matrix.zeros(size)]
    levels = [b[i] ** 2 * each.Q.trace() / each.R.raw[i, i] for i, each in enumerate(players)]
    counts = Counter(levels)
    if 2 * prod(count + 1 for count in counts.values()) > MOST_FACTORS:
        raise GaveUp("the equilibria are listed for up to 7 distinct players, or more if some are identical")
    equation = _Equation(size - 1, abs(a), [-1 / players[0].discount, *counts], [1, *counts.values()])
    groups, found = [[i for i in range(size) if levels[i] == level] for level in counts], []
    with ctx.workprec(2 * ctx.prec):
        for factor, _ in equation.polynomial().factor()[1]:
            for place, h in enumerate(_real_roots(factor)):
                for sums in equation.vanishing(factor, place) if not (h <= 0 or h * h < max(levels)) else ():
                    for signed in _patterns(groups, sums[1:], (equation.radicals(factor, h) or [])[1:]):
                        found.append(Matrix.of([[(h + signed[i]) / b[i] * (1 if a > 0 else -1)] for i in range(size)]))
                if len(found) > MOST_EQUILIBRIA:
                    raise GaveUp(f"there are more than {MOST_EQUILIBRIA} equilibria")

    def compare(one: Matrix, other: Matrix) -> int:
        return next((1 if x > 0 else -1 for x in (one - other).raw.entries() if x > 0 or x < 0), 0)

    return sorted(found, key=cmp_to_key(compare))
