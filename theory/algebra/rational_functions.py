"""Quotients of polynomials with rational coefficients, always in lowest terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from lemmalab.theory.core.budget import Budget, OutOfWork

Monomial: TypeAlias = tuple[tuple[int, int], ...]  # each generator's number, and its exponent
Operand: TypeAlias = "RationalFunction | fmpq | int"

_MOST_GENERATORS = 1024
_LARGEST_FACTORED = 400  # terms
_HIGHEST_FACTORED = 48  # total degree


class Field:
    """The rational functions in any number of generators. All arithmetic on them is charged to the budget."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self.count = budget, 0
        self.context = fmpq_mpoly_ctx.get(("x", 8), "lex")

    def generator(self) -> RationalFunction:
        """A new generator, whose number is the `count` before this call."""
        if self.count == _MOST_GENERATORS:
            raise OutOfWork
        if self.count == self.context.nvars():
            self.context = fmpq_mpoly_ctx.get(("x", 2 * self.count), "lex")
        self.count += 1
        return self.monomial(((self.count - 1, 1),))

    def constant(self, value: fmpq | int) -> RationalFunction:
        """A rational number."""
        return RationalFunction(self, self.context.constant(value))

    def monomial(self, monomial: Monomial) -> RationalFunction:
        """A product of powers of generators."""
        product = self.context.constant(1)
        for number, exponent in monomial:
            product *= self.context.gen(number) ** exponent
        return RationalFunction(self, product)

    def product(self, first: fmpq_mpoly, second: fmpq_mpoly) -> fmpq_mpoly:
        """The product of two polynomials, charged by their numbers of terms and the length of their coefficients."""
        bits = first.leading_coefficient().height_bits() + second.leading_coefficient().height_bits()
        self.budget.spend(5 + len(first) * len(second) * (1 + bits / 256 + self.count / 32) / 2)
        return first * second


class RationalFunction:
    """top / bottom, where the two have no common factor and the leading coefficient of the bottom is 1."""

    def __init__(self, field: Field, top: fmpq_mpoly, bottom: fmpq_mpoly | None = None) -> None:
        if bottom is not None and not bottom.is_one():
            if bottom.is_zero():
                raise ZeroDivisionError("a rational function was divided by zero")
            field.budget.spend(20 + (len(top) + len(bottom)) * (4 + int(top.total_degree() + bottom.total_degree())))
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.field, self._top = field, top
        self._bottom = field.context.constant(1) if bottom is None else bottom

    @property
    def parts(self) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """The top and the bottom, in all the generators that the field has by now."""
        if self._top.context() is not self.field.context:
            self.field.budget.spend(self.field.count * (len(self._top) + self.field.count / 50))
            self._top, self._bottom = (p.project_to_context(self.field.context) for p in (self._top, self._bottom))
        return self._top, self._bottom

    @property
    def top(self) -> RationalFunction:
        """The numerator."""
        return RationalFunction(self.field, self.parts[0])

    @property
    def bottom(self) -> RationalFunction:
        """The denominator."""
        return RationalFunction(self.field, self.parts[1])

    @property
    def number(self) -> fmpq | None:
        """The value, if it is constant."""
        return self._top.leading_coefficient() if self._top.is_constant() and self._bottom.is_one() else None

    def _operand(self, other: Operand) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        return (other if isinstance(other, RationalFunction) else self.field.constant(other)).parts

    def __add__(self, other: Operand) -> RationalFunction:
        (a, b), (c, d), times = self.parts, self._operand(other), self.field.product
        self.field.budget.spend(5 + (len(a) + len(c)) / 8)
        if b == d:
            return RationalFunction(self.field, a + c, b)
        return RationalFunction(self.field, times(a, d) + times(c, b), times(b, d))

    def __mul__(self, other: Operand) -> RationalFunction:
        (a, b), (c, d) = self.parts, self._operand(other)
        return RationalFunction(self.field, self.field.product(a, c), self.field.product(b, d))

    def __rtruediv__(self, other: fmpq | int) -> RationalFunction:
        top, bottom = self.parts
        return RationalFunction(self.field, bottom * other, top)

    def __truediv__(self, other: Operand) -> RationalFunction:
        return self * (fmpq(1) / other)

    def __neg__(self) -> RationalFunction:
        return self * -1

    def __sub__(self, other: Operand) -> RationalFunction:
        return self + -other

    def __pow__(self, exponent: int) -> RationalFunction:
        result = self.field.constant(1)
        for bit in f"{abs(exponent):b}":
            result = result * result * self if bit == "1" else result * result
        return 1 / result if exponent < 0 else result

    __radd__, __rmul__ = __add__, __mul__

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, RationalFunction | fmpq | int) and self.parts == self._operand(other)

    def __hash__(self) -> int:
        return hash((len(self._top), self._top.leading_coefficient(), self._top.total_degree(), len(self._bottom)))

    def degrees(self) -> dict[int, int]:
        """For each generator that occurs, by its number, its highest exponent in the top or the bottom."""
        self.field.budget.spend(10 + self.field.count)
        pairs = zip(self._top.degrees(), self._bottom.degrees(), strict=True)
        return {number: int(max(pair)) for number, pair in enumerate(pairs) if max(pair) > 0}

    def terms(self) -> Iterator[tuple[Monomial, fmpq]]:
        """The terms of the numerator."""
        self.field.budget.spend(len(self._top) * (5 + self.field.count / 2))
        for exponents, coefficient in self._top.terms():
            yield tuple((number, int(power)) for number, power in enumerate(exponents) if power), coefficient

    def evaluated(self, power: Callable[[int, int], Any], one: Any) -> Any:
        """The value in another arithmetic, in which `power(number, exponent)` is that of a power of a generator."""

        def total(polynomial: RationalFunction) -> Any:
            result = one * 0
            for monomial, coefficient in polynomial.terms():
                value = one * int(coefficient.p) / int(coefficient.q)
                for number, exponent in monomial:
                    value = value * power(number, exponent)
                result = result + value
            return result

        return total(self) if self._bottom.is_one() else total(self) / total(self.bottom)

    def coefficient(self, number: int) -> RationalFunction:
        """The factor of a generator in which the function is affine."""
        top, bottom = self.parts
        return RationalFunction(self.field, top.derivative(number), bottom)

    def divided(self, divisor: RationalFunction) -> tuple[RationalFunction, RationalFunction]:
        """The quotient and the remainder of this numerator by that one."""
        (a, _), (b, _) = self.parts, divisor.parts
        self.field.budget.spend(10 + len(a) * len(b) * (2 + int(a.total_degree())))
        quotient, remainder = divmod(a, b)
        return RationalFunction(self.field, quotient), RationalFunction(self.field, remainder)

    def factors(self) -> tuple[fmpq, list[tuple[RationalFunction, int]]]:
        """A number and polynomials with exponents, whose product this is. A long polynomial is left nearly whole."""
        number, found = fmpq(1), []
        for polynomial, side in zip(self.parts, (1, -1), strict=True):
            if polynomial.is_constant():
                number *= polynomial.leading_coefficient() ** side
                continue
            shared = polynomial.term_content()
            rest = polynomial / shared
            content, factors = fmpq(1), [(rest, 1)]
            if len(rest) <= _LARGEST_FACTORED and rest.total_degree() <= _HIGHEST_FACTORED:
                self.field.budget.spend(50 + 10 * len(rest) * int(rest.total_degree()))
                content, factors = rest.factor()
            factors += [(self.field.context.gen(i), power) for i, power in enumerate(shared.degrees()) if power]
            number *= content**side
            found += [(RationalFunction(self.field, factor), side * int(power)) for factor, power in factors]
        return number, found
