"""Proving a scalar inequality on a bounded box, by subdivision in ball arithmetic.

Balls cannot show a bound where it is attained. So where the difference is monotone along an axis, only one face of
the box is examined, with that variable put in exactly; and a derivative's own sign is found in the same way.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from operator import mul
from typing import Any, NoReturn

from flint import ctx

from lemmalab.theory.algebra.scalars import ScalarAlgebra
from lemmalab.theory.algebra.signs import Signs
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, mentioned, subterms, unfold
from lemmalab.theory.language.statement import Link
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.proof.calculus import NotDifferentiable, differential
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.operations import Rigorous
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Scalar

_MOST_WORK = 2 * SECOND  # for each form of the difference
_MOST_DERIVATIVES = 4
_NARROWEST = Fraction(1, 10**12)
Box = Mapping[Symbol, tuple[Fraction, Fraction]]
Factors = list[tuple[Term, int]]


def _unavailable(*_: object) -> NoReturn:
    raise GaveUp("only scalars have values on a box")


@dataclass(frozen=True)
class _Balls:
    """The variables as balls, for the walker."""

    values: Mapping[Symbol, Scalar]
    arithmetic: Rigorous
    size = each = staticmethod(_unavailable)

    def symbol(self, symbol: Symbol) -> Scalar:
        return self.values[symbol]


def boxes_needed(link: Link, variables: Sequence[Variable], assumptions: Sequence[Link], budget: Budget) -> int | None:
    """How many boxes prove the link, on the closed box of these variables; None if it was not proved."""
    if link.sign not in ("<", "<=") or any(None in (each.interval.low, each.interval.high) for each in variables):
        return None
    box: Any = {each.symbol: (each.interval.low, each.interval.high) for each in variables}
    known = [each for each in assumptions if not each.left.shape and mentioned(each.left - each.right) <= box.keys()]
    # The difference of logarithms says the same only where every factor is positive, also one that cancels in it.
    bases: list[Term] = []
    forms = [(link.right - link.left, []), (_logarithm(link.right, bases) - _logarithm(link.left, bases), bases)]
    if any(is_call(part, "power") and mentioned(children(part)[1]) for part in subterms(link.left, link.right)):
        forms.reverse()
    with ctx.workprec(128):
        for form, positive in forms:
            prover = _Prover(variables, known, Budget(_MOST_WORK, budget))
            try:
                if prover.covers(form, box, list(dict.fromkeys(positive)), strict=link.sign == "<"):
                    return prover.boxes
            except OutOfWork:
                continue
    return None


def _logarithm(product: Term, bases: list[Term]) -> Term:
    """The logarithm as a sum, if all that is added to `bases` is positive."""
    parts = children(product)
    match getattr(product, "operation", ""):
        case "times":
            return Call("add", *(_logarithm(factor, bases) for factor in parts))
        case "divide":
            return _logarithm(parts[0], bases) - _logarithm(parts[1], bases)
        case "power":
            return parts[1] * _logarithm(parts[0], bases)
        case "sqrt":
            return _logarithm(parts[0], bases) / 2
        case "exp":
            return parts[0]
    bases.append(product)
    return fn.log(product)


class _Prover:
    def __init__(self, variables: Sequence[Variable], assumptions: Sequence[Link], budget: Budget) -> None:
        self._variables, self._assumptions = {each.symbol: each for each in variables}, assumptions
        self._budget, self.boxes = budget, 0
        self._signs: dict[Term, Signs] = {each.symbol: each.interval.closed.signs for each in variables}
        self._factors, self._derivative = cache(self._factored), cache(self._differentiated)
        self._face = cache(self._put_in)

    def _factored(self, f: Term) -> Factors:
        """Powers whose product is f wherever that is defined. The first is a number."""
        found = []
        for expand in (False, True):
            algebra = ScalarAlgebra(self._signs, Budget(_MOST_WORK / 20, self._budget), expand=expand)
            try:
                number, factors = algebra.of(f).factors()
                found.append([(Number(number), 1), *((algebra.term(factor), power) for factor, power in factors)])
            except (OutOfWork, ZeroDivisionError):
                continue
        unfactored: Factors = [(Number(1), 1), (f, 1)]
        return min(found, key=lambda each: max(len(list(subterms(x))) for x, _ in each), default=unfactored)

    def _differentiated(self, f: Term, variable: Symbol) -> Term | None:
        self._budget.spend(150 * len(list(subterms(f))))
        try:
            return differential(f, {variable: Number(1)})
        except NotDifferentiable:
            return None

    def _put_in(self, f: Term, variable: Symbol, value: Fraction) -> Term:
        self._budget.spend(30 * len(list(subterms(f))))
        return unfold(f, {variable: Number(value)})

    def _value(self, term: Term | None, box: Box) -> Scalar | None:
        """An enclosure on the box. If there is one, the formula is defined and continuous on the whole box."""
        self._budget.spend(20 * (1 + len(box)))
        values = {
            symbol: scalars.exact(low) if low == high else scalars.hull(*map(scalars.exact, (low, high)))
            for symbol, (low, high) in box.items()
        }
        try:
            return None if term is None else Walker(_Balls(values, Rigorous(_unavailable, self._budget)))(term)
        except NoValue:
            return None

    def covers(self, f: Term, box: Box, positive: Sequence[Term], *, strict: bool) -> bool:
        """Whether f >= 0, or f > 0, and all of `positive` are so, wherever in the box no assumption fails."""
        pending = [box]
        while pending:
            box = pending.pop()
            if any(self._fails(link, box) for link in self._assumptions):
                self.boxes += 1
                continue
            unsigned = next((each for each in positive if not self._shown(each, box, 0, True)), None)
            if unsigned is None and self._shown(f, box, 0, strict):
                self.boxes += 1
            elif halves := list(self._halves(f if unsigned is None else unsigned, box)):
                pending += halves
            else:
                return False
        return True

    def _fails(self, link: Link, box: Box) -> bool:
        excess = self._value(link.left - link.right, box)
        return excess is not None and bool(excess > 0)

    def _shown(self, f: Term | None, box: Box, order: int, strict: bool) -> bool:
        """Whether f is defined, and f >= 0 or f > 0, on the whole box, without dividing it."""
        if f is None:
            return False
        for variable in box:
            if box[variable][0] == box[variable][1] and variable in mentioned(f):
                f = self._face(f, variable, box[variable][0])
        value = self._value(f, box)
        if value is None or value < 0:
            return False
        if value > 0 or (value >= 0 and not strict):
            return True
        # Each factor that has a sign is taken out.
        sign, rest = 1, []
        for factor, power in self._factors(f):
            size = self._value(factor, box)
            if size is not None and (size > 0 or size < 0 or (not strict and (size >= 0 or size <= 0))):
                if scalars.is_zero(size):
                    return True
                sign *= 1 if size >= 0 else (-1) ** abs(power)
            elif power % 2:
                rest.append(factor)
            elif strict:
                rest += [factor, factor]
        if not rest:
            return sign > 0
        return self._monotone(reduce(mul, rest, Number(sign)), box, order, strict)

    def _monotone(self, f: Term, box: Box, order: int, strict: bool) -> bool:
        """The sign from the mean value theorem, or from one face of the box and the sign of a derivative."""
        if self._value(f, box) is None:
            return False
        if not order and self._mean_value(f, box):
            return True
        return order < _MOST_DERIVATIVES and any(
            self._shown(self._face(f, variable, end), box, order, strict)
            and (slope := self._derivative(f, variable)) is not None
            and self._shown(slope if sign > 0 else -slope, box, order + 1, False)
            for variable in box
            if variable in mentioned(f)
            for end, sign in zip(box[variable], (1, -1), strict=True)
        )

    def _mean_value(self, f: Term, box: Box) -> bool:
        total = self._value(f, {variable: ((low + high) / 2,) * 2 for variable, (low, high) in box.items()})
        for variable in (each for each in box if each in mentioned(f)):
            slope = self._value(self._derivative(f, variable), box)
            if total is None or slope is None:
                return False
            total -= abs(slope) * scalars.exact((box[variable][1] - box[variable][0]) / 2)
        return total is not None and bool(total > 0)

    def _halves(self, f: Term, box: Box) -> Iterator[Box]:
        """Cuts the widest side at a simple number, since that is where a bound tends to be attained."""

        def share(variable: Symbol) -> Fraction:
            whole: Any = self._variables[variable].interval
            return (box[variable][1] - box[variable][0]) / (whole.high - whole.low or 1)

        # A variable that is only a factor needs no dividing.
        inside = {x for factor, _ in self._factors(f) if not isinstance(factor, Symbol) for x in mentioned(factor)}
        moving = [each for each in box if share(each) >= _NARROWEST]
        variable = max(
            [each for each in moving if self._assumptions or each in inside] or moving, key=share, default=None
        )
        if variable is None or any(0 < share(each) < _NARROWEST for each in box):
            return
        low, high = box[variable]
        if self._variables[variable].kind == "integer":
            middle = Fraction(math.floor((low + high) / 2))
            yield from ({**box, variable: ends} for ends in ((low, middle), (middle + 1, high)))
        else:
            middle = _simplest(low + (high - low) / 4, high - (high - low) / 4)
            yield from ({**box, variable: ends} for ends in ((low, middle), (middle, high)))


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator between two numbers."""
    if low <= 0 <= high:
        return Fraction(0)
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low) if low > 0 else math.floor(high))
    whole = math.floor(low)
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))
