"""The exact algebra of scalars, set against mpmath on random formulas and on constants that floats get wrong."""

import random
from fractions import Fraction

import mpmath
import pytest

from lemmalab.theory.algebra.scalars import ScalarAlgebra
from lemmalab.theory.algebra.signs import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE, ZERO
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import Budget, OutOfWork
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.terms import Call, Number, Symbol
from lemmalab.theory.proof.builder import Proof
from lemmalab.theory.proof.inequalities import has_sign

p, q, w, x, y = (Symbol(name, name, "") for name in "pqwxy")
KNOWN = {p: POSITIVE, q: POSITIVE, w: NONNEGATIVE}
NUMBERS = [Fraction(each) for each in ("0", "1", "-1", "2", "-2", "3", "1/2", "-1/2", "3/4", "1/3", "4")]


class NoRealValue(Exception):
    pass


def real_power(base, exponent):
    if (base < 0 and exponent != int(exponent)) or (base == 0 and exponent < 0) or abs(exponent) > 100:
        raise NoRealValue
    return base**exponent


def real(function, allowed):
    def apply(value):
        if not allowed(value):
            raise NoRealValue
        return function(value)

    return apply


MPMATH = {
    "add": lambda *parts: mpmath.fsum(parts),
    "times": lambda *parts: mpmath.fprod(parts),
    "negate": lambda value: -value,
    "divide": lambda top, bottom: top / bottom,
    "power": real_power,
    "abs": abs,
    "sqrt": real(mpmath.sqrt, lambda value: value >= 0),
    "log": real(mpmath.log, lambda value: value > 0),
    "exp": real(mpmath.exp, lambda value: abs(value) < 40),
    "min": min,
    "max": max,
}


def value(term, at):
    """In 300 digits. What is left of a cancellation counts as zero."""
    if isinstance(term, Number):
        return mpmath.mpf(term.value.numerator) / term.value.denominator
    if isinstance(term, Symbol):
        return at[term]
    result = MPMATH[term.operation](*(value(each, at) for each in term.operands))
    return mpmath.chop(result, mpmath.mpf(10) ** -250)


def formula(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([p, q, w, x, y, Number(rng.choice(NUMBERS))])
    operation = rng.choice([*MPMATH, "times", "power", "sqrt"])
    first = formula(rng, depth - 1)
    if operation == "power":
        return first ** (rng.choice(NUMBERS) if rng.random() < 0.85 else formula(rng, 1))
    two = operation in ("add", "times", "divide", "min", "max")
    return Call(operation, first, formula(rng, depth - 1)) if two else Call(operation, first)


def points(rng):
    for _ in range(12):
        at = {each: mpmath.mpf(rng.choice([1, 2, 0.25, rng.random() * 3])) for each in (p, q, w, x, y)}
        yield at | {w: at[w] * rng.choice([0, 1]), **{each: at[each] * rng.choice([0, 1, -1, -1]) for each in (x, y)}}


def test_every_value_and_sign_that_the_algebra_gives_is_right_wherever_the_formula_is_defined():
    rng, compared, signed = random.Random(1), 0, 0
    with mpmath.workdps(300):
        for _ in range(400):
            term = formula(rng, 3)
            algebra = ScalarAlgebra(KNOWN, Budget(1e5), expand=rng.random() < 0.5)
            try:
                same, signs = algebra.term(algebra.of(term)), algebra.signs(algebra.of(term))
            except (ZeroDivisionError, OutOfWork):
                continue
            wanted = rng.choice([NONNEGATIVE, NONPOSITIVE, POSITIVE])
            signs &= wanted if has_sign(term, wanted, KNOWN) else signs
            for at in points(rng):
                try:
                    expected = value(term, at)
                    found = value(same, at)
                except (NoRealValue, ZeroDivisionError):
                    continue
                assert mpmath.almosteq(found, expected, 1e-40, 1e-40), plain(term)
                assert mpmath.sign(expected) in signs, plain(term)
                compared, signed = compared + 1, signed + (len(signs) < 3)
    assert compared > 2200
    assert signed > 1100


@pytest.mark.parametrize("digits", [10, 20, 80, 400])
def test_the_sign_of_a_constant_is_not_taken_from_floats(digits):
    """By Taylor's theorem each difference is e / 2 or e / 4, to first order."""
    e = Number(Fraction(1, 10**digits))
    for difference in (fn.log(1 + e) - e / 2, fn.exp(e) - 1 - e / 2, fn.sqrt(1 + e) - 1 - e / 4):
        assert has_sign(difference, POSITIVE, {})
        assert not has_sign(difference, NONPOSITIVE, {})
        assert has_sign(fn.absolute(difference) - difference, ZERO, {})
        assert has_sign(-p * difference, NEGATIVE, KNOWN)
        assert Proof("").bound(difference, "<=", 0, "").check == "rejected"
        roots = fn.sqrt(difference), fn.sqrt(-difference)
        assert [len(Proof("").bound(root, ">=", 0, "").side_conditions) for root in roots] == [0, 1]


@pytest.mark.parametrize(
    ("difference", "zero"),
    [
        (fn.sqrt(p * q) - fn.sqrt(p) * fn.sqrt(q), True),
        (p ** Fraction(1, 4) * p ** Fraction(1, 4) - fn.sqrt(p), True),
        (fn.log(6 * p**2) - fn.log(2 * p) - fn.log(3 * p), True),
        (fn.exp(x) * fn.exp(x) - fn.exp(2 * x), True),
        (p ** (x + 1) - p * p**x, True),
        (fn.sqrt(x**2) - fn.absolute(x), True),
        (fn.sqrt(x**2) - x, False),
        (fn.sqrt(w**2 * x**2) - w * x, False),
        (fn.log(x**2) - 2 * fn.log(fn.absolute(x) + 1), False),
        (w**x, False),  # 0^0 is 1
    ],
)
def test_identities_of_roots_logarithms_and_powers(difference, zero):
    assert has_sign(difference, ZERO, KNOWN) is zero
