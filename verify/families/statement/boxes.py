"""Proving a scalar inequality on a bounded box, by subdivision in ball arithmetic.

Balls cannot show a bound where it is attained. So where the difference is monotone along an axis, only one face of
the box is examined, with that variable put in exactly; and a derivative's own sign is found in the same way.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, NoReturn

import sympy
from flint import ctx

from lemmalab.theory.core.scalars import Scalars, from_sympy
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import mentioned
from lemmalab.theory.language.statement import Link
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.operations import Rigorous
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Scalar

MOST_ENCLOSURES = 12_000  # for each form of the difference
_MOST_DERIVATIVES = 4
_MOST_OPERATIONS = 300
_NARROWEST = Fraction(1, 10**12)
Box = Mapping[sympy.Symbol, tuple[Fraction, Fraction]]


def _unavailable(*_: object) -> NoReturn:
    raise GaveUp("only scalars have values on a box")


@dataclass(frozen=True)
class _Balls:
    """The variables as balls, for the walker."""

    values: Mapping[Term, Scalar]
    arithmetic = Rigorous(_unavailable)
    size = each = staticmethod(_unavailable)

    def symbol(self, symbol: Symbol) -> Scalar:
        return self.values[symbol]


def boxes_needed(link: Link, variables: Sequence[Variable], assumptions: Sequence[Link]) -> int | None:
    """How many boxes prove the link, on the closed box of these variables; None if it was not proved."""
    if link.sign not in ("<", "<=") or any(None in (each.interval.low, each.interval.high) for each in variables):
        return None
    translation = Scalars()
    left, right = translation.expression(link.left), translation.expression(link.right)
    letters = {translation.expression(each.symbol): each for each in variables}
    usable = {each.symbol for each in variables}
    known = [
        each for each in assumptions if not each.left.shape and mentioned(each.left) | mentioned(each.right) <= usable
    ]
    box: Any = {letter: (each.interval.low, each.interval.high) for letter, each in letters.items()}
    # The difference of logarithms says the same only where every factor is positive, also one that cancels in it.
    bases: list[sympy.Expr] = []
    forms = [(right - left, []), (_logarithm(right, bases) - _logarithm(left, bases), bases)]
    with ctx.workprec(128):
        for form, positive in forms[
            :: -1 if any(each.exp.free_symbols for each in (right - left).atoms(sympy.Pow)) else 1
        ]:
            prover = _Prover(letters)
            if prover.covers(form, box, known, positive, strict=link.sign == "<"):
                return prover.boxes
    return None


def _logarithm(product: sympy.Expr, bases: list[sympy.Expr]) -> sympy.Expr:
    """The logarithm as a sum, if all that is added to `bases` is positive."""
    if product.is_Mul:
        return sympy.Add(*(_logarithm(factor, bases) for factor in product.args))
    if product.is_Pow:
        return product.exp * _logarithm(product.base, bases)
    if product.func is sympy.exp:
        return product.args[0]
    bases.append(product)
    return sympy.log(product)


class _Prover:
    def __init__(self, letters: Mapping[sympy.Symbol, Variable]) -> None:
        self._letters, self._enclosures, self.boxes = letters, 0, 0
        self._term, self._derivative, self._face = cache(self._convert), cache(_derivative), cache(_face)

    def _convert(self, expression: sympy.Expr) -> Term | None:
        if expression.count_ops() > _MOST_OPERATIONS or expression.has(sympy.oo, -sympy.oo, sympy.zoo, sympy.nan):
            return None
        try:
            return from_sympy(expression, {letter: each.symbol for letter, each in self._letters.items()})
        except KeyError:  # such as the derivative of a maximum, or the logarithm of a negative constant
            return None

    def _value(self, term: Term | None, box: Box) -> Scalar | None:
        self._enclosures += 1
        values: dict[Term, Scalar] = {
            self._letters[letter].symbol: scalars.exact(low)
            if low == high
            else scalars.hull(*map(scalars.exact, (low, high)))
            for letter, (low, high) in box.items()
        }
        try:
            return None if term is None else Walker(_Balls(values))(term)
        except NoValue:
            return None

    def covers(
        self, f: sympy.Expr, box: Box, assumptions: Sequence[Link], positive: Sequence[sympy.Expr], *, strict: bool
    ) -> bool:
        """Whether f >= 0, or f > 0, and all of `positive` are so, wherever in the box no assumption fails."""
        if any(each.is_number and not each.is_positive for each in positive):
            return False
        pending, positive = [box], list(dict.fromkeys(each for each in positive if not each.is_number))
        while pending:
            box = pending.pop()
            if self._enclosures > MOST_ENCLOSURES:
                return False
            if any(self._fails(link, box) for link in assumptions):
                self.boxes += 1
                continue
            unsigned = next((each for each in positive if not self._shown(each, box, 0, True)), None)
            if unsigned is None and self._shown(sympy.factor_terms(f), box, 0, strict):
                self.boxes += 1
            elif halves := list(self._halves(f if unsigned is None else unsigned, box, assumptions)):
                pending += halves
            else:
                return False
        return True

    def _fails(self, link: Link, box: Box) -> bool:
        excess = self._value(link.left - link.right, box)
        return excess is not None and bool(excess > 0)

    def _shown(self, f: sympy.Expr, box: Box, order: int, strict: bool) -> bool:
        """Whether f >= 0, or f > 0, on the whole box, without dividing it."""
        for letter in f.free_symbols:
            if box[letter][0] == box[letter][1]:
                return self._shown(self._face(f, letter, box[letter][0]), box, order, strict)
        value = self._value(self._term(f), box)
        if value is None or value < 0:
            return False
        if value > 0 or (value >= 0 and not strict):
            return True
        for factor in f.args if f.is_Mul else ():
            if factor != -1 and (size := self._value(self._term(factor), box)) is not None and (size > 0 or size < 0):
                return self._shown(
                    f.func(*(each for each in f.args if each != factor)) * (1 if size > 0 else -1), box, order, strict
                )
        if not order and self._mean_value(f, box):
            return True
        # f is finite on the box, and so is any derivative that is shown to have a sign: then f is monotone.
        return order < _MOST_DERIVATIVES and any(
            self._shown(self._face(f, letter, end), box, order, strict)
            and self._shown(self._derivative(f, letter) * sign, box, order + 1, False)
            for letter in sorted(f.free_symbols, key=str)
            for end, sign in zip(box[letter], (1, -1), strict=True)
            if self._enclosures <= MOST_ENCLOSURES
        )

    def _mean_value(self, f: sympy.Expr, box: Box) -> bool:
        centre = {letter: ((low + high) / 2,) * 2 for letter, (low, high) in box.items()}
        total = self._value(self._term(f), centre)
        for letter in f.free_symbols:
            slope = self._value(self._term(self._derivative(f, letter)), box)
            if total is None or slope is None:
                return False
            total -= abs(slope) * scalars.exact((box[letter][1] - box[letter][0]) / 2)
        return total is not None and bool(total > 0)

    def _halves(self, f: sympy.Expr, box: Box, assumptions: Sequence[Link]) -> Iterator[Box]:
        """Cuts the widest side at a simple number, since that is where a bound tends to be attained."""

        def share(letter: sympy.Symbol) -> Fraction:
            whole: Any = self._letters[letter].interval
            return (box[letter][1] - box[letter][0]) / (whole.high - whole.low or 1)

        moving = [letter for letter in box if assumptions or letter in _unsigned_part(f).free_symbols] or list(box)
        letter = max(moving, key=share, default=None)
        if letter is None or share(letter) < _NARROWEST:
            return
        low, high = box[letter]
        if self._letters[letter].kind == "integer":
            middle = Fraction(math.floor((low + high) / 2))
            yield from ({**box, letter: ends} for ends in ((low, middle), (middle + 1, high)))
        else:
            middle = _simplest(low + (high - low) / 4, high - (high - low) / 4)
            yield from ({**box, letter: ends} for ends in ((low, middle), (middle, high)))


@cache
def _unsigned_part(f: sympy.Expr) -> sympy.Expr:
    """Without its factors that are single variables, whose ranges need no dividing."""
    return sympy.Mul(*(factor for factor in sympy.Mul.make_args(sympy.factor_terms(f)) if not factor.is_Symbol))


def _derivative(f: sympy.Expr, letter: sympy.Symbol) -> sympy.Expr:
    return sympy.factor_terms(f.diff(letter))


def _face(f: sympy.Expr, letter: sympy.Symbol, end: Fraction) -> sympy.Expr:
    """NaN, which proves nothing, where working out a power exactly would take long."""
    value = {letter: sympy.Rational(end)}
    exponents = [power.exp.xreplace(value) for power in f.atoms(sympy.Pow)]
    if any(each.is_Rational and max(abs(each.p), each.q) > 1000 for each in exponents):
        return sympy.nan
    return f.xreplace(value)


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator between two numbers."""
    if low <= 0 <= high:
        return Fraction(0)
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low) if low > 0 else math.floor(high))
    whole = math.floor(low)
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))
