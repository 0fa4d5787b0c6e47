"""Real numbers that are exact (`fmpq`) or enclosed (`arb`).

Each function returns a number that contains the true result for every choice of its arguments within their balls,
and stays exact where that is cheap. A comparison has three answers: True, False, and None for "cannot tell".
"""

import operator
from collections.abc import Callable, Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import reduce
from itertools import product
from numbers import Rational
from typing import Any, NamedTuple, TypeAlias, cast

from flint import arb, fmpq

Scalar: TypeAlias = fmpq | arb

ZERO = fmpq(0)
ONE = fmpq(1)
_EXACT_POWER_BITS = 1 << 14
_LONGEST_EXPONENT = 1 << 14


class NoValue(ArithmeticError):
    """A formula has no value that can be vouched for. The message says why, and `term` is the part at fault."""

    term: Any = None


class Undefined(NoValue):
    """An argument is certainly outside the domain."""


class Undecided(NoValue):
    """The enclosures are too wide to go on. More precision may help."""


class GaveUp(NoValue):
    """The work is past a stated limit, or no method applies. More precision does not help."""


class OneSided(GaveUp):
    """An inner problem is not convex, or has no certificate. A point of it is evidence on one side only."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"an inner problem is known only from one side, by its points: {cause}")


def exact(value: int | Fraction | float) -> fmpq:
    """The rational that a Python number stands for."""
    return fmpq(*value.as_integer_ratio())


@Rational.register
class _InLowestTerms(NamedTuple):
    numerator: int
    denominator: int


def as_fraction(x: fmpq) -> Fraction:
    """The same rational as a Python number. `Fraction` copies a `Rational` with no gcd, which is slow on long ones."""
    return Fraction(cast(Rational, _InLowestTerms(int(x.p), int(x.q))))


def finite(x: Scalar) -> Scalar:
    """`x` itself. A ball that is NaN or infinite would overlap everything, so it is refused."""
    if isinstance(x, arb) and not x.is_finite():
        raise Undecided("an enclosure became infinite")
    return x


def less(a: Scalar | int, b: Scalar | int) -> bool | None:
    """Whether a < b."""
    if a < b:
        return True
    return False if a >= b else None


def at_most(a: Scalar | int, b: Scalar | int) -> bool | None:
    """Whether a <= b."""
    reverse = less(b, a)
    return None if reverse is None else not reverse


def equal(a: Scalar, b: Scalar) -> bool | None:
    """Whether a == b. Only points can be shown to be equal."""
    if a == b:
        return True
    return False if a < b or a > b else None


def is_zero(x: Scalar) -> bool:
    """Whether x is certainly 0."""
    return bool(x == 0)


def upper(x: Scalar) -> Scalar:
    """A point at or above x."""
    return x.upper() if isinstance(x, arb) else x


def lower(x: Scalar) -> Scalar:
    """A point at or below x."""
    return x.lower() if isinstance(x, arb) else x


def hull(a: Scalar | int, b: Scalar | int) -> arb:
    """A ball that contains a, b and everything between."""
    return signed_like(arb(a).union(arb(b)), a, b)


def signed_like(result: Scalar, *operands: Scalar | int) -> Scalar:
    """Cuts the result off at zero if no operand is negative. The operation must be one for which that is true."""
    if isinstance(result, arb) and not result >= 0 and all(operand >= 0 for operand in operands):
        return result.nonnegative_part()
    return result


def around(centre: Scalar | int, radius: Scalar) -> arb:
    """A ball that contains every number within `radius` of `centre`."""
    return arb(centre) + arb(0, arb(radius).abs_upper())


def _is_wide(x: Scalar) -> bool:
    return isinstance(x, arb) and x.rel_accuracy_bits() < 12


def _by_ends(function: Callable[..., arb], *operands: Scalar) -> arb:
    """For a function that is monotone in each operand. On a wide ball, this is far tighter than arb's own bound."""
    ends = [(arb(lower(x)), arb(upper(x))) if _is_wide(x) else (arb(x),) for x in operands]
    return reduce(hull, (function(*corner) for corner in product(*ends)))


def multiply(a: Scalar, b: Scalar) -> Scalar:
    """a b."""
    return signed_like(_by_ends(operator.mul, a, b) if _is_wide(a) and _is_wide(b) else a * b, a, b)


def divide(a: Scalar, b: Scalar) -> Scalar:
    """a / b."""
    if is_zero(b):
        raise Undefined("division by zero")
    if not (b > 0 or b < 0):
        raise Undecided("a divisor cannot be told from zero")
    return signed_like(_by_ends(operator.truediv, a, b) if _is_wide(b) else a / b, a, b)


def absolute(x: Scalar) -> Scalar:
    """|x|."""
    return signed_like(abs(x))


def root_of_nonnegative(x: Scalar) -> Scalar:
    """The square root of a number that is known not to be negative, though its ball may reach below zero."""
    if isinstance(x, fmpq):
        top, bottom = x.p.isqrt(), x.q.isqrt()
        return fmpq(top, bottom) if top * top == x.p and bottom * bottom == x.q else arb(x).sqrt()
    return _by_ends(arb.sqrt, x) if x > 0 else hull(0, x.abs_upper().sqrt())


def sqrt(x: Scalar) -> Scalar:
    """The square root."""
    require(at_most(0, x), "the square root of a negative number")
    return root_of_nonnegative(x)


def log(x: Scalar) -> Scalar:
    """The natural logarithm."""
    require(less(0, x), "the logarithm of a number that is not positive")
    if isinstance(x, fmpq) and 2 * abs(x - 1) < 1:
        return ZERO if x == 1 else arb(x - 1).log1p()
    return ZERO if x == 1 else _by_ends(arb.log, x)


def exp(x: Scalar) -> Scalar:
    """The exponential. It magnifies any radius, so the ends are always mapped."""
    return ONE if is_zero(x) else hull(arb(lower(x)).exp(), arb(upper(x)).exp())


def power(x: Scalar, y: Scalar) -> Scalar:
    """x^y, with 0^0 = 1. A negative x needs a whole y."""
    if isinstance(y, fmpq) and y.q == 1:
        return divide(ONE, _whole_power(x, -int(y))) if y < 0 else _whole_power(x, int(y))
    if is_zero(x) and y > 0:
        return ZERO
    if isinstance(y, arb) and not x > 0 and y.contains_integer():
        raise Undecided("a power whose base is not certainly positive")
    if x >= 0 and y > 0 and not x > 0:
        return hull(0, power(upper(x), y))
    if y == fmpq(1, 2):
        return sqrt(x)
    require(less(0, x), "a fractional power of a negative number, or a negative power of zero")
    return exp(multiply(y, log(x)))


def _whole_power(x: Scalar, exponent: int) -> Scalar:
    if isinstance(x, fmpq) and x.height_bits() * exponent <= _EXACT_POWER_BITS:
        return x**exponent
    x = arb(x)
    if exponent == 0 or x > 0 or x < 0:
        return _by_ends(lambda end: end**exponent, x)
    size = x.abs_upper() ** exponent  # arb gives NaN for a power of a ball around zero
    return hull(-size if exponent % 2 else 0, size)


def ceil(x: Scalar) -> Scalar:
    """The least whole number at or above x; a ball that holds all candidates if x straddles one."""
    if isinstance(x, fmpq):
        return fmpq(x.ceil())
    low, high = x.lower().ceil(), x.upper().ceil()
    return fmpq(low.unique_fmpz()) if low == high and abs(low) < 2**62 else hull(low, high)


def minimum(*values: Scalar) -> Scalar:
    """The least."""
    return signed_like(reduce(lambda a, b: a if a <= b else b if b <= a else arb(a).min(arb(b)), values), *values)


def maximum(*values: Scalar) -> Scalar:
    """The greatest."""
    greatest = -minimum(*(-value for value in values))
    return signed_like(greatest) if any(value >= 0 for value in values) else greatest


def ordered(values: Iterable[Scalar]) -> list[Scalar]:
    """Enclosures of the values in ascending order: the k-th lies between the k-th lower end and the k-th upper end."""
    ends = [[_rational_end(x, up=up) for up in (False, True)] for x in values]
    lows, highs = map(sorted, zip(*ends, strict=True))
    return [low if low == high else hull(low, high) for low, high in zip(lows, highs, strict=True)]


def _rational_end(x: Scalar, *, up: bool) -> fmpq:
    """A rational at or above x, or at or below it. A ball's own end can have more digits than memory holds."""
    end = (upper if up else lower)(finite(x))
    if isinstance(end, fmpq):
        return end
    if abs(end) > arb(2) ** _LONGEST_EXPONENT:
        raise GaveUp("a number is too large to be written as a fraction")
    if end != 0 and abs(end) < arb(2) ** -_LONGEST_EXPONENT:
        return ZERO if (end < 0) == up else fmpq(1 if up else -1, 2**_LONGEST_EXPONENT)
    return end.fmpq()


def require(allowed: bool | None, what: str) -> None:
    """Raises unless a condition of the domain certainly holds. `what` names its failure."""
    if allowed is None:
        raise Undecided(f"cannot rule out {what}")
    if not allowed:
        raise Undefined(what)


def decimal(x: Scalar) -> Decimal:
    """The midpoint to 17 digits, for display: unlike a float, it holds 1e400."""
    middle = arb(x).mid()
    if not abs(middle) > arb(2) ** -(10**6):
        return Decimal(0)
    if abs(middle) > arb(2) ** 10**6:
        return Decimal("inf" if middle > 0 else "-inf")
    return Decimal(middle.str(17, radius=False))


def rounded(x: Scalar, digits: int, *, up: bool) -> str:
    """A decimal at or above x, or at or below it, for display."""
    end = _rational_end(x, up=up)
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR)
    return f"{context.divide(Decimal(int(end.p)), Decimal(int(end.q))):g}"


def radius(x: Scalar) -> Scalar:
    """Half the width of the enclosure."""
    return x.rad() if isinstance(x, arb) else ZERO
