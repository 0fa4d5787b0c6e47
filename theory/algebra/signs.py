"""What is known of the sign of a real number: the set of signs that it may have."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from flint import arb, ctx

Signs: TypeAlias = frozenset[int]

ZERO, POSITIVE, NEGATIVE = frozenset({0}), frozenset({1}), frozenset({-1})
NONNEGATIVE, NONPOSITIVE, NONZERO = ZERO | POSITIVE, ZERO | NEGATIVE, POSITIVE | NEGATIVE
ANY = ZERO | NONZERO
OF_SLACK = {"<": POSITIVE, "<=": NONNEGATIVE, "<<": NONNEGATIVE, "==": ZERO}  # of right - left, by the relation
_PRECISIONS = (128, 1024, 8192)


def of_sum(parts: Iterable[Signs]) -> Signs:
    """The signs that a sum may have."""
    parts = list(parts)
    nonzero = frozenset().union(*parts) - ZERO
    return nonzero | ZERO if nonzero == NONZERO or all(0 in part for part in parts) else nonzero


def of_product(powers: Iterable[tuple[Signs, int]]) -> Signs:
    """The signs that a product of powers may have. A factor with a negative exponent is not zero."""
    result = POSITIVE
    for signs, exponent in powers:
        result = frozenset(a * b ** abs(exponent) for a in result for b in signs if b or exponent >= 0) or ANY
    return result


def of_constant(enclose: Callable[[], arb]) -> Signs:
    """The signs that a constant may have, from enclosures at rising precision."""
    for bits in _PRECISIONS:
        with ctx.workprec(bits):
            ball = enclose()
            if ball > 0 or ball < 0 or ball == 0:
                return POSITIVE if ball > 0 else NEGATIVE if ball < 0 else ZERO
    return ANY
