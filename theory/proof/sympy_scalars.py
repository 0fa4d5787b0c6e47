"""Scalar formulas as ordinary sympy expressions, which commute and simplify, and back.

sympy takes the signs of constants from floats, so what it returns is only ever a proposal for a step that is checked.
"""

from collections.abc import Callable, Collection, Mapping
from functools import reduce

import sympy

from lemmalab.theory.algebra.scalars import is_arithmetic
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Call, Number, Size, Symbol, Term, Zero


# sympy evaluates its own Min, Max and ceiling by slow comparisons, so these stay unevaluated.
class _Choice(sympy.Function):
    def _eval_is_real(self) -> bool:
        return True

    def _eval_is_positive(self) -> bool | None:
        return (all if isinstance(self, Least) else any)(each.is_positive for each in self.args) or None


class Least(_Choice):
    """A minimum."""


class Greatest(_Choice):
    """A maximum."""


class Ceiling(_Choice):
    """A number rounded up."""


_FORWARDS: Mapping[str, Callable[..., sympy.Expr]] = {
    "add": sympy.Add,
    "negate": lambda value: -value,
    "times": sympy.Mul,
    "divide": lambda top, bottom: top / bottom,
    "power": sympy.Pow,
    "abs": sympy.Abs,
    "sqrt": sympy.sqrt,
    "exp": sympy.exp,
    "log": sympy.log,
    "ceil": Ceiling,
    "min": Least,
    "max": Greatest,
}
_BACKWARDS = {_FORWARDS[name]: name for name in ("abs", "exp", "log", "ceil", "min", "max")}
_NEVER_NEGATIVE = ("norm", "frobenius")


class Scalars:
    """Scalar algebra in sympy. Each symbol, norm, trace, sum or term in `positive` is one real symbol there."""

    def __init__(self, positive: Collection[Term] = ()) -> None:
        self._positive = positive
        self._symbols: dict[Term, sympy.Symbol] = {}

    def expression(self, term: Term) -> sympy.Expr:
        if isinstance(term, Number | Size):
            return term.args[0]
        if isinstance(term, Zero):
            return sympy.S.Zero
        if is_arithmetic(term) and term not in self._positive:
            return _FORWARDS[term.operation](*map(self.expression, term.operands))
        if term not in self._symbols:
            unsigned = isinstance(term, Call) and term.operation in _NEVER_NEGATIVE
            sign = "positive" if term in self._positive else "nonnegative" if unsigned else "real"
            self._symbols[term] = sympy.Symbol(f"scalar {len(self._symbols):04}", **{sign: True})
        return self._symbols[term]

    def term(self, expression: sympy.Expr) -> Term:
        return from_sympy(expression, {symbol: term for term, symbol in self._symbols.items()})

    def tidy(self, term: Term) -> Term:
        """An equal formula, with its factors gathered into one fraction."""
        return self.term(self.expression(term))

    def slope(self, term: Term, variable: Term) -> Term:
        """The derivative of a formula in one of the parts that became symbols."""
        return self.term(self.expression(term).diff(self.expression(variable)))

    def solve(self, left: Term, right: Term, unknown: Symbol) -> Term:
        """A value of the unknown at which the two sides are equal; of two opposite roots, the one with no minus."""
        equation = self.expression(left) - self.expression(right)
        solutions = sympy.solve(equation, self.expression(unknown), simplify=False, check=False)
        return self.term(sympy.factor(min(solutions, key=lambda each: each.could_extract_minus_sign())))

    def preimage(self, function: Callable[[Term], Term], value: Term) -> Term:
        """An x with function(x) = value, chosen as in `solve`."""
        x = Symbol("unknown", "x", "")
        return self.solve(function(x), value, x)


def from_sympy(expression: sympy.Expr, meanings: Mapping[sympy.Symbol, Term]) -> Term:
    """The expression as a formula, with one fraction bar and one root for each product."""

    def convert(part: sympy.Expr) -> Term:
        if part.is_Symbol:
            return meanings[part] if part in meanings else Size(part)
        if part.is_Add:
            ordered = sorted(part.as_ordered_terms(), key=lambda e: (e.could_extract_minus_sign(), not e.is_number))
            return reduce(lambda left, right: left + right, map(convert, ordered))
        if part.could_extract_minus_sign():
            return -convert(-part)
        if part.is_Rational:
            return Number(part)
        if part is sympy.E:
            return fn.exp(1)
        if part.is_Mul or part.is_Pow:
            return quotient(part)
        return Call(_BACKWARDS[part.func], *map(convert, part.args))

    def product(factors: list[tuple[sympy.Expr, sympy.Expr]]) -> Term:
        under_root = [convert(base) for base, exponent in factors if exponent == sympy.S.Half]
        parts = [convert(b) if e == 1 else convert(b) ** convert(e) for b, e in factors if e != sympy.S.Half and b != 1]
        if under_root:
            parts.append(fn.sqrt(reduce(lambda left, right: left * right, under_root)))
        return reduce(lambda left, right: left * right, parts) if parts else Number(1)

    def quotient(part: sympy.Expr) -> Term:
        number, rest = part.as_coeff_Mul()
        factors = [(f, sympy.S.One) if f.func is sympy.exp else f.as_base_exp() for f in rest.as_ordered_factors()]
        logarithms = [convert(b) for b, e in factors if b.func is sympy.log and e == 1]
        factors = [(b, e) for b, e in factors if not (b.func is sympy.log and e == 1)]
        top = product([(sympy.S(number.p), sympy.S.One), *((b, e) for b, e in factors if not e.is_negative)])
        bottom = product([(sympy.S(number.q), sympy.S.One), *((b, -e) for b, e in factors if e.is_negative)])
        lead = top if bottom == Number(1) else top / bottom
        return reduce(lambda left, right: left * right, logarithms if lead == Number(1) else [lead, *logarithms])

    return convert(expression)
