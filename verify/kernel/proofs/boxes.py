"""A scalar inequality on a bounded box, by subdivision in ball arithmetic.

A proof lists the nodes of a tree of boxes, depth first: ["split", axis, point], ["excluded", an assumption that fails
throughout], or ["shown", a proof of each sign]. A sign is "evident" from enclosures of the formula or its factors, or
follows from the "mean value" theorem. Balls cannot show a bound where it is attained, so it may also be [axis, end, a
proof on that face, a proof that the derivative into the box is not negative].
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from operator import mul
from typing import Any, NoReturn

from flint import ctx, fmpq

from lemmalab.theory.algebra.calculus import NotDifferentiable, differential
from lemmalab.theory.algebra.scalars import ScalarAlgebra, is_arithmetic
from lemmalab.theory.checkers.theorem import check_one, picked, require
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, mentioned, rebuilt, subterms, unfold
from lemmalab.theory.deduction.derivatives import SMOOTH
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.replay import Setting
from lemmalab.theory.deduction.sequent import wholeness
from lemmalab.theory.language.variables import Interval
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.operations import Rigorous
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Scalar, as_fraction

BITS = 128
Box = Mapping[Symbol, tuple[Fraction, Fraction]]
Factors = list[tuple[Term, int]]


@dataclass(frozen=True)
class OnBox:
    """Each formula of `signs` is defined and not negative, or positive if strict, wherever no assumption fails."""

    signs: Sequence[tuple[Term, bool]]
    box: Box
    integers: frozenset[Symbol]
    assumptions: Sequence[Proposition]

    def check(self, proof: Any, budget: Budget) -> None:
        """Raises unless the leaves cover the box, and each is settled."""
        rules, pending = BoxRules(self, budget), [self.box]

        def sign(f: Term | None, box: Box, strict: bool, node: Any) -> None:
            rest = rules.unsigned_part(f, box, strict)
            if isinstance(rest, bool) or isinstance(node, str):
                settled = rest if isinstance(rest, bool) else node == "mean value" and rules.mean_value(rest, box)
                return require(settled, "a sign on a box is not shown")
            axis, end, face, slope = node
            variable = picked(list(box), axis)
            sign(rules.face(rest, variable, picked(box[variable], end)), box, strict, face)
            return sign(rules.inward_slope(rest, variable, end), box, False, slope)

        with ctx.workprec(BITS):
            for kind, *details in proof:
                box = pending.pop()
                if kind == "split":
                    pending += rules.halves(box, *details)
                elif kind == "excluded":
                    require(rules.fails(picked(self.assumptions, *details), box), "a box is not excluded")
                else:
                    for (f, strict), node in zip(self.signs, *details, strict=True):
                        sign(f, box, strict, node)
                    require(len(details) == 1, "a box has no proof")
        require(not pending, "its boxes do not cover the whole")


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


class BoxRules:
    """The rules of one goal."""

    def __init__(self, goal: OnBox, budget: Budget) -> None:
        self._goal, self._budget = goal, budget
        self.factors, self.face, self._derivative = cache(self._factors), cache(self._face), cache(self._differentiated)

    def halves(self, box: Box, axis: Any, point: Any) -> list[Box]:
        """Two boxes that hold all the points of this one."""
        variable, cut = picked(list(box), axis), fmpq(point)
        (low, high), middle = box[variable], as_fraction(cut)
        whole = variable in self._goal.integers
        require(low <= middle < high and (not whole or cut.q == 1), "a box is cut where it cannot be")
        return [{**box, variable: (low, middle)}, {**box, variable: (middle + 1 if whole else middle, high)}]

    def fails(self, assumption: Proposition, box: Box) -> bool:
        """Whether the left side is above the right throughout the box."""
        excess = self._value(assumption.left - assumption.right, box)
        return excess is not None and bool(excess > 0)

    def unsigned_part(self, f: Term | None, box: Box, strict: bool) -> Term | bool:
        """True if f is defined and has its sign on the box, or else a formula that is defined there and whose sign
        would give that of f; False if there is none."""
        for variable, (low, high) in box.items():
            if f is not None and low == high and variable in mentioned(f):
                f = self.face(f, variable, low)
        value = self._value(f, box)
        if f is None or value is None or value < 0:
            return False
        if value > 0 or (value >= 0 and not strict):
            return True
        sign, rest = 1, []
        for factor, power in self.factors(f):
            size = self._value(factor, box)
            if size is not None and (size > 0 or size < 0 or (not strict and (size >= 0 or size <= 0))):
                if scalars.is_zero(size):
                    return True
                sign *= 1 if size >= 0 else (-1) ** abs(power)
            elif power % 2 or strict:
                rest += [factor] if power % 2 else [factor, factor]
        product: Term = reduce(mul, rest, Number(sign))
        return sign > 0 if not rest else product if self._value(product, box) is not None else False

    def mean_value(self, f: Term, box: Box) -> bool:
        """Whether the value at the centre is above all that the derivatives could take from it."""
        total = self._value(f, {variable: ((low + high) / 2,) * 2 for variable, (low, high) in box.items()})
        for variable in (each for each in box if each in mentioned(f)):
            slope = self._value(self._derivative(f, variable), box)
            if total is None or slope is None:
                return False
            total -= abs(slope) * scalars.exact((box[variable][1] - box[variable][0]) / 2)
        return total is not None and bool(total > 0)

    def inward_slope(self, f: Term, variable: Symbol, end: int) -> Term | None:
        """The derivative along the axis, away from its lower end (0) or its upper one (1)."""
        slope = self._derivative(f, variable)
        return -slope if end and slope is not None else slope

    def _factors(self, f: Term) -> Factors:
        """Powers whose product is f wherever that is defined."""
        signs: Any = {variable: Interval(*ends).signs for variable, ends in self._goal.box.items()}
        found = []
        for expand in (False, True):
            algebra = ScalarAlgebra(signs, Budget(SECOND / 10, self._budget), expand=expand)
            try:
                number, factors = algebra.of(f).factors()
                found.append([(Number(number), 1), *((algebra.term(factor), power) for factor, power in factors)])
            except (OutOfWork, ZeroDivisionError):
                continue
        unfactored: Factors = [(f, 1)]
        return min(found, key=lambda each: max(len(list(subterms(x))) for x, _ in each), default=unfactored)

    def _differentiated(self, f: Term, variable: Symbol) -> Term | None:
        self._budget.spend(150 * len(list(subterms(f))))
        try:
            return differential(f, {variable: Number(1)})
        except NotDifferentiable:
            return None

    def _face(self, f: Term, variable: Symbol, value: Fraction) -> Term:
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


def _logarithm(product: Term, bases: list[Term]) -> Term:
    """The logarithm as a sum, if all that is added to `bases` is positive."""
    parts = product.operands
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


def on_boxes(goal: Proposition, known: Sequence[Proposition]) -> list[OnBox]:
    """Goals any one of which gives the inequality; none unless numbers are known to bound each of its unknowns."""
    letters = dict[Term, Symbol]()

    @cache
    def in_letters(term: Term) -> Term:
        if isinstance(term, Number) or is_arithmetic(term) or (isinstance(term, Call) and term.operation in SMOOTH):
            return rebuilt(term, list(map(in_letters, term.operands)))
        return letters.setdefault(term, Symbol(f"x{len(letters)}", "x", ""))

    if goal.left.shape or goal.sign not in ("<", "<=") or any(each.left.shape for each in known):
        return []
    left, right, box = in_letters(goal.left), in_letters(goal.right), dict[Symbol, tuple[Fraction, Fraction]]()
    for term, letter in letters.items():
        lows = [end for x in known if x.right == term and (end := constant(x.left)) is not None]
        highs = [end for x in known if x.left == term and (end := constant(x.right)) is not None]
        if not lows or not highs:
            return []
        box[letter] = (max(lows), min(highs))
    integers = frozenset(letter for term, letter in letters.items() if wholeness(term) in known)
    assumed = [Proposition(in_letters(each.left), each.sign, in_letters(each.right)) for each in known]
    assumed = [each for each in assumed if mentioned(each.left - each.right) <= box.keys()]
    # The difference of logarithms says the same only where every factor is positive, also one that cancels in it.
    bases: list[Term] = []
    logarithms, strict = _logarithm(right, bases) - _logarithm(left, bases), goal.sign == "<"
    forms = [[(right - left, strict)], [*((base, True) for base in dict.fromkeys(bases)), (logarithms, strict)]]
    if any(is_call(part, "power") and mentioned(part.operands[1]) for part in subterms(left, right)):
        forms.reverse()
    return [OnBox(signs, box, integers, assumed) for signs in forms]


def _boxes(step: Inference, setting: Setting) -> None:
    """The data is the position of a goal of `on_boxes`, and its proof."""
    check_one(on_boxes(step.conclusion, step.known), step.data, setting.budget)


METHODS = {"boxes": _boxes}
