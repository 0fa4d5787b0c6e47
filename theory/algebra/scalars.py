"""Scalar formulas as rational functions in atoms, and their signs.

An atom is a symbol, a root, an exponential, a logarithm, or anything else that is not a sum, product or quotient.
Every statement here holds wherever the formulas are defined. The sign of a constant comes from Arb.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

import sympy
from flint import arb, fmpq, fmpz

from lemmalab.theory.algebra import signs
from lemmalab.theory.algebra.rational_functions import Field, Monomial, RationalFunction
from lemmalab.theory.algebra.signs import ANY, NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE, ZERO, Signs
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.terms import Call, Number, Size, Term, Zero

Function = RationalFunction

_HIGHEST_POWER = 32  # that is multiplied out
_HIGHEST_ROOT = 12
NEVER_NEGATIVE = ("norm", "frobenius", "norm_one", "norm_infinity", "nuclear", "sigma_min", "spectral_radius")
_BALLS: Mapping[str, Callable[..., arb]] = {
    "bracket": lambda value: value,
    "root": lambda value, degree: value ** (1 / degree),
    "power": pow,
    "exp": arb.exp,
    "log": arb.log,
    "ceil": arb.ceil,
    "min": lambda *values: reduce(arb.min, values),
    "max": lambda *values: reduce(arb.max, values),
}
ARITHMETIC = ("add", "negate", "times", "divide", "power", "abs", "sqrt", "exp", "log", "ceil", "min", "max")


def is_arithmetic(term: Term) -> bool:
    """Whether the formula's outermost operation takes scalars to a scalar."""
    return isinstance(term, Call) and not term.shape and term.operation in ARITHMETIC


def size_value(size: sympy.Expr, letter: Callable[[sympy.Expr], Function], field: Field) -> Function:
    """A size as a polynomial, given the value of each letter or minimum in it."""
    if size.is_Rational:
        return field.constant(fmpq(int(size.p), int(size.q)))
    if size.is_Pow and size.exp.is_Integer:
        return size_value(size.base, letter, field) ** int(size.exp)
    if size.is_Add or size.is_Mul:
        return reduce(add if size.is_Add else mul, (size_value(each, letter, field) for each in size.args))
    return letter(size)


def _primes(number: fmpq) -> list[tuple[fmpz, int]]:
    """Powers whose product is |number|. A base is prime, unless that would take long to find out."""
    found = []
    for side, whole in ((1, abs(number.p)), (-1, number.q)):
        factors = whole.factor_smooth(proved=0) if whole.bit_length() <= 512 else [(whole, 1)]
        found += [(base, side * power) for base, power in factors]
    return found


@dataclass(frozen=True)
class Atom:
    """A generator of the field: an operation of `_BALLS` on operands, or else a formula that is not looked into."""

    value: Function
    signs: Signs
    operation: str | Term
    operands: tuple[Function, ...]
    constant: bool


class ScalarAlgebra:
    """One calculation. A formula in `known` has those signs, and is not looked into.

    With `expand`, powers of sums are multiplied out and logarithms of products are split. That finds more identities,
    and hides that a square is not negative. Division by the zero function raises ZeroDivisionError.
    """

    def __init__(self, known: Mapping[Term, Signs], budget: Budget, *, expand: bool = True) -> None:
        self.field, self.atoms = Field(budget), list[Atom]()
        self._known, self._expand = known, expand
        self._done: dict[Hashable, Function] = {}

    def of(self, term: Term) -> Function:
        """The formula as a rational function of atoms."""
        if term not in self._done:
            self.field.budget.spend(30)
            self._done[term] = self._reduced(self._compute(term))
        return self._done[term]

    def evident(self, value: Function) -> Signs:
        """The signs that a value may have, by those of its terms alone."""
        return signs.of_product([(self._termwise(value.top), 1), (self._termwise(value.bottom), -1)])

    def signs(self, value: Function) -> Signs:
        """The signs that a value may have: that of its terms if they agree, or else that of its factors."""
        value = self._in_roots(self._reduced(value))
        evident = self.evident(value)
        if not evident >= signs.NONZERO:
            return evident
        number, factors = value.factors()
        known = [(self._termwise(factor), power) for factor, power in factors]
        return signs.of_product([(POSITIVE if number > 0 else NEGATIVE, 1), *known])

    def _compute(self, term: Term) -> Function:
        if isinstance(term, Number | Size):
            return size_value(term.args[0], self._letter, self.field)
        if isinstance(term, Zero):
            return self.field.constant(0)
        if term in self._known or not is_arithmetic(term):
            unsigned = isinstance(term, Call) and term.operation in NEVER_NEGATIVE
            return self._atom(term, (), self._known.get(term, NONNEGATIVE if unsigned else ANY))
        first, *others = operands = [self.of(each) for each in term.operands]
        match term.operation:
            case "add" | "times":
                return reduce(add if term.operation == "add" else mul, operands)
            case "negate":
                return -first
            case "divide":
                return first / others[0]
            case "power":
                return self._power(first, others[0])
            case "sqrt":
                return self._root(first, 2)
            case "abs":
                return self._root(first * first, 2)
            case "exp":
                return self._exp(first)
            case "log":
                return self._log(first)
        return self._choice(term.operation, operands)

    def _letter(self, letter: sympy.Expr) -> Function:
        declared = letter.is_Symbol and letter.assumptions0.get("positive")
        return self._atom(Size(letter), (), self._known.get(Size(letter), POSITIVE if declared else ANY))

    def _atom(self, operation: str | Term, operands: tuple[Function, ...], known: Signs) -> Function:
        if (operation, operands) not in self._done:
            inner = [self.atoms[number] for operand in operands for number in operand.degrees()]
            constant = bool(operands) and all(atom.constant for atom in inner)
            self.atoms.append(Atom(self.field.generator(), known, operation, operands, constant))
            self._done[operation, operands] = self.atoms[-1].value
        return self._done[operation, operands]

    def _choice(self, operation: str, operands: list[Function]) -> Function:
        """A minimum, a maximum or a ceiling."""
        each, numbers = [self.signs(operand) for operand in operands], [operand.number for operand in operands]
        if operation == "ceil":
            return self._atom("ceil", tuple(operands), each[0] | ZERO if -1 in each[0] else each[0])
        pick = min if operation == "min" else max
        if None not in numbers:
            return self.field.constant(pick(number for number in numbers if number is not None))
        possible = reduce(lambda left, right: frozenset(pick(a, b) for a in left for b in right), each)
        return self._atom(operation, tuple(operands), possible)

    def _power(self, base: Function, exponent: Function) -> Function:
        number = exponent.number
        if base == 1 or number == 0:
            return self.field.constant(1)
        if number is not None and abs(number.p) <= _HIGHEST_POWER and number.q <= _HIGHEST_ROOT:
            root = base if number.q == 1 else self._root(base, int(number.q))
            if not self._expand and abs(number.p) > 1 and max(map(len, root.parts)) > 1:
                root = self._atom("bracket", (root,), self.signs(root))
            return root ** int(number.p)
        known = self.signs(base)
        if number is None and known == POSITIVE:
            return self._exp(exponent * self._log(base))
        if number is not None and number.q == 1:
            known = signs.of_product([(known, int(number.p))])
        elif base == 0 and self.signs(exponent) == POSITIVE:
            return base
        else:
            known = known | POSITIVE if known <= NONNEGATIVE else ANY  # 0^0 is 1
        return self._atom("power", (base, exponent), known)

    def _nonnegative_factors(self, value: Function) -> list[tuple[Function, int]]:
        """Powers whose product is the value. Wherever the value is not negative, none of their bases is."""
        number, factors = value.factors()
        known = [self.signs(factor) for factor, _ in factors]
        signed = [each <= NONNEGATIVE or each <= NONPOSITIVE for each in known]
        all_signed = all(evident or not power % 2 for evident, (_, power) in zip(signed, factors, strict=True))
        found = [(self.field.constant(prime), power) for prime, power in _primes(number)]
        rest = self.field.constant(1 if number > 0 else -1)
        for each, evident, (factor, power) in zip(known, signed, factors, strict=True):
            # Where one factor is zero, the value tells nothing about the sign of the others.
            separable = all_signed or 0 not in each or power < 0
            if separable and evident:
                sign = 1 if each <= NONNEGATIVE else -1
                found.append((factor * sign, power))
                rest *= sign ** abs(power)
            elif separable and not power % 2:
                found.append((self._atom("root", (factor * factor, self.field.constant(2)), NONNEGATIVE), power))
            else:
                rest *= factor**power
        if rest == -1:
            return [(value, 1)]
        return found if rest == 1 else [*found, (rest, 1)]

    def _root(self, value: Function, degree: int) -> Function:
        """A root of composite degree is a root of a root, so that x^(1/2) and x^(1/4) are known to be related."""
        if value == 0:
            return value
        prime, result = int(fmpz(degree).factor()[0][0]), self.field.constant(1)
        for base, power in self._nonnegative_factors(value):
            if power % prime:
                known = POSITIVE if self.signs(base) == POSITIVE else NONNEGATIVE
                result *= self._atom("root", (base, self.field.constant(prime)), known) ** power
            else:
                result *= base ** (power // prime)
        return result if degree == prime else self._root(result, degree // prime)

    def _exp(self, value: Function) -> Function:
        """The exponential of a sum is a product, and that of a rational multiple of a logarithm is a power."""
        quotient, remainder = value.divided(value.bottom)
        result = self.field.constant(1)
        for top, bottom in ((quotient, 1), (remainder, value.bottom)):
            for monomial, coefficient in top.terms():
                part = self.field.monomial(monomial) / bottom
                if abs(coefficient.p) > _HIGHEST_POWER or coefficient.q > _HIGHEST_ROOT:
                    part, coefficient = part * abs(coefficient), coefficient / abs(coefficient)
                atom = self._lone(part)
                base = atom.operands[0] if atom and atom.operation == "log" else self._atom("exp", (part,), POSITIVE)
                result *= self._power(base, self.field.constant(coefficient))
        return result

    def _log(self, value: Function) -> Function:
        if value == 0:
            raise ZeroDivisionError("the logarithm of zero")
        total = self.field.constant(0)
        for base, power in self._nonnegative_factors(value) if self._expand else [(value, 1)]:
            atom = self._lone(base)
            if atom and atom.operation == "exp":
                total += atom.operands[0] * power
            elif atom and atom.operation == "root" and self.signs(atom.operands[0]) == POSITIVE:
                total += self._log(atom.operands[0]) * power / atom.operands[1]
            elif base != 1:
                total += self._atom("log", (base,), self.signs(base - 1)) * power
        return total

    def _lone(self, value: Function) -> Atom | None:
        """The atom that the value is, if it is one."""
        return next((self.atoms[number] for number in value.degrees() if self.atoms[number].value == value), None)

    def _with(self, value: Function, changed: int, power: Callable[[int], Function]) -> Function:
        """The value with something else for each power of one atom."""
        return value.evaluated(
            lambda number, exponent: power(exponent) if number == changed else self.atoms[number].value ** exponent,
            self.field.constant(1),
        )

    def _reduced(self, value: Function) -> Function:
        """The same value, with r^q replaced by b wherever r is the q-th root of b."""
        for number, degree in sorted(value.degrees().items(), reverse=True):
            atom = self.atoms[number]
            if atom.operation == "root" and degree >= (q := int(atom.operands[1].number or 0)):
                base, root = atom.operands[0], atom.value
                return self._reduced(self._with(value, number, lambda k: base ** (k // q) * root ** (k % q)))  # noqa: B023
        return value

    def _in_roots(self, value: Function) -> Function:
        """The same value, with r^q for each atom whose q-th root r occurs. So a + b - 2 sqrt(a b) becomes a square."""
        for atom in [self.atoms[number] for number in sorted(value.degrees())]:
            if atom.operation == "root" and (base := self._lone(atom.operands[0])):
                (number,), power = base.value.degrees(), atom.value ** int(atom.operands[1].number or 0)
                value = self._with(value, number, power.__pow__)
        return value

    def _termwise(self, polynomial: Function) -> Signs:
        """The terms that differ only in constant atoms are added first, in ball arithmetic."""
        groups: dict[Monomial, Function] = {}
        for monomial, coefficient in polynomial.terms():
            constant = tuple(pair for pair in monomial if self.atoms[pair[0]].constant)
            varying = tuple(pair for pair in monomial if pair not in constant)
            groups[varying] = self.field.monomial(constant) * coefficient + groups.get(varying, 0)
        return signs.of_sum(
            signs.of_product([(self._constant_signs(factor), 1), *((self.atoms[i].signs, k) for i, k in monomial)])
            for monomial, factor in groups.items()
        )

    def _constant_signs(self, value: Function) -> Signs:
        if value.number is not None:
            return POSITIVE if value.number > 0 else NEGATIVE
        return signs.of_constant(lambda: self._ball(value))

    def _ball(self, value: Function) -> arb:
        def power(number: int, exponent: int) -> arb:
            atom = self.atoms[number]
            self.field.budget.spend(200)
            return _BALLS[str(atom.operation)](*map(self._ball, atom.operands)) ** exponent

        return value.evaluated(power, arb(1))

    def term(self, value: Function) -> Term:
        """The value as a formula."""

        def polynomial(part: Function) -> Term:
            products = []
            for monomial, number in part.terms():
                powers = [self._atom_term(i) if k == 1 else self._atom_term(i) ** k for i, k in monomial]
                products.append(reduce(mul, powers if powers and number == 1 else [Number(number), *powers]))
            return reduce(add, products) if products else Number(0)

        return polynomial(value) if value.bottom == 1 else polynomial(value) / polynomial(value.bottom)

    def _atom_term(self, number: int) -> Term:
        atom = self.atoms[number]
        if isinstance(atom.operation, Term):
            return atom.operation
        first, *others = map(self.term, atom.operands)
        if atom.operation == "root":
            return Call("sqrt", first) if atom.operands[1] == 2 else first ** (1 / others[0])
        return first if atom.operation == "bracket" else Call(atom.operation, first, *others)
