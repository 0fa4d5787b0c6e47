"""Where the roots of a rational polynomial lie, exactly."""

from dataclasses import dataclass
from itertools import pairwise

from flint import fmpq, fmpq_poly

from lemmalab.verify.kernel.scalars import GaveUp

_MOST_WORK = 3 * 10**9  # the degree cubed, times the bits of a coefficient
_X = fmpq_poly([0, 1])


@dataclass(frozen=True)
class RootCount:
    """How many roots lie strictly inside the unit circle, and on it, with multiplicity."""

    inside: int
    on: int


def count_roots(polynomial: fmpq_poly) -> RootCount:
    """The exact count, for a polynomial that is not zero. x = (1 + s) / (1 - s) maps a half-plane to the disc."""
    _require_affordable(polynomial)
    on = 0
    while polynomial(-1) == 0:
        polynomial, on = polynomial // (_X + 1), on + 1
    q, below = fmpq_poly([]), fmpq_poly([1])
    for coefficient in reversed(polynomial.coeffs()):
        q, below = q * (1 + _X) + coefficient * below, below * (1 - _X)
    count = _count_left(q)
    return RootCount(count.inside, on + count.on)


def count_left(polynomial: fmpq_poly) -> RootCount:
    """How many roots lie strictly to the left of the imaginary axis, and on it."""
    _require_affordable(polynomial)
    return _count_left(polynomial)


def _require_affordable(polynomial: fmpq_poly) -> None:
    if polynomial.degree() ** 3 * polynomial.numer().height_bits() > _MOST_WORK:
        raise GaveUp("the polynomial is too large for its roots to be counted exactly")


def _count_left(q: fmpq_poly) -> RootCount:
    """With q(iw) = U(w) + i V(w), the roots on the axis are the real roots of gcd(U, V), and a Cauchy index is the left
    ones less the right ones. No root is isolated, so clusters cost nothing."""
    degree = q.degree()
    U, V = (fmpq_poly([q[k] * (-1) ** (k // 2) if k % 2 == odd else 0 for k in range(degree + 1)]) for odd in (0, 1))
    axis = sum(count * _cauchy_index(factor.derivative(), factor) for factor, count in U.gcd(V).factor_squarefree()[1])
    surplus = _cauchy_index(U, V) if degree % 2 else -_cauchy_index(V, U)
    return RootCount((degree - axis + surplus) // 2, axis)


def count_discounted(polynomial: fmpq_poly, discount: fmpq) -> RootCount:
    """The count for the roots times sqrt(discount). It goes by their squares, so that all stays rational."""
    if discount == 1:
        return count_roots(polynomial)
    squares = fmpq_poly((polynomial * polynomial(-_X)).coeffs()[::2])
    return count_roots(squares(_X / discount))


def _cauchy_index(top: fmpq_poly, bottom: fmpq_poly) -> int:
    """The jumps of top / bottom from -inf to inf along the real line, less those the other way, by Sturm's chain."""
    index = 0
    while top != 0:
        if (bottom.degree() - top.degree()) % 2:
            index += 1 if bottom.leading_coefficient() * top.leading_coefficient() > 0 else -1
        bottom, top = top, -(bottom % top)
        top = top / abs(top.leading_coefficient()) if top != 0 else top
    return index


def roots_above(polynomial: fmpq_poly, point: fmpq) -> int:
    """How many roots exceed the point, for a polynomial whose roots are all real: Descartes' rule is then exact."""
    signs = [coefficient > 0 for coefficient in polynomial(_X + point).coeffs() if coefficient != 0]
    return sum(a != b for a, b in pairwise(signs))


def rational_roots(polynomial: fmpq_poly) -> list[tuple[fmpq, int]]:
    """With their multiplicities."""
    return [(-factor[0] / factor[1], count) for factor, count in polynomial.factor()[1] if factor.degree() == 1]
