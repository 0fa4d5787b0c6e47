"""Rational functions of roots, exponentials, logarithms and unknowns: their parts, their values, and their formulas."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.algebra.rational_functions import Monomial
from lemmalab.theory.algebra.scalars import Function
from lemmalab.theory.algebra.signs import Signs
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.scalars import SignedAlgebra
from lemmalab.verify.provers.scalars.samples import ScalarSamples, is_elementary
from lemmalab.verify.provers.squares.polynomials import product, total

ZERO, ONE = Number(0), Number(1)
_TOLERANCE = 1e-9  # relative to the sum of the sizes of the terms


def quotient(top: list[Term], bottom: list[Term]) -> Term:
    """One product over another, with no factor 1."""
    return product(top) if product(bottom) == ONE else Call("divide", product(top), product(bottom))


def length(value: Function) -> int:
    """The number of terms of the numerator."""
    return len(value.parts[0])


class Polynomials(SignedAlgebra):
    """The algebra of one search, which also evaluates signs at the samples and writes values as formulas."""

    def __init__(self, samples: ScalarSamples, budget: Budget) -> None:
        super().__init__(budget)
        self.samples, self._spellings, self._values = samples, dict[int, Term](), dict[int, Any]()
        self.sampled, self._termwise = cache(self._sampled), cache(self._termwise)  # type: ignore[method-assign]

    reduced, in_roots = SignedAlgebra._reduced, SignedAlgebra._in_roots

    def assume(self, fact: Proposition) -> None:
        super().assume(fact)
        self._termwise.cache_clear()  # type: ignore[attr-defined]

    def resign(self, number: int, signs: Signs) -> None:
        """Gives an atom the signs that it would have had, had all that is now assumed been known when it was made."""
        if signs < self.atoms[number].signs:
            self.atoms[number] = replace(self.atoms[number], signs=signs)
            self._termwise.cache_clear()  # type: ignore[attr-defined]

    def _compute(self, term: Term) -> Function:
        value = super()._compute(term)
        if value.number is None and self._lone(value):
            self._spellings.setdefault(max(value.degrees()), term)
        return value

    def kind(self, number: int) -> str:
        """The operation of an atom, or "" for an unknown. A root of an exponential counts as an exponential."""
        atom = self.atoms[number]
        if atom.operation == "root" and (base := self._lone(atom.operands[0])):
            return "exp" if self.kind(max(base.value.degrees())) == "exp" else "root"
        if isinstance(atom.operation, str):
            return atom.operation
        return atom.operation.operation if is_elementary(atom.operation) else ""

    def among(self, value: Function, *kinds: str) -> list[int]:
        """The atoms of these kinds that occur."""
        return [number for number in value.degrees() if self.kind(number) in kinds]

    def grouped(self, value: Function, atoms: Collection[int]) -> list[tuple[Monomial, Function]]:
        """Groups the numerator's terms by their powers of some atoms, the lowest first. Each keeps the denominator."""
        (top, bottom), groups = value.parts, dict[Monomial, dict[Any, fmpq]]()
        self.field.budget.spend(20 + 5 * len(top))
        for powers, number in top.terms():
            groups.setdefault(tuple((i, int(powers[i])) for i in atoms if powers[i]), {})[powers] = number
        return [
            (key, Function(self.field, self.field.context.from_dict(groups[key]), bottom)) for key in sorted(groups)
        ]

    def by_sign(self, polynomial: Function) -> tuple[Function, Function]:
        """Returns N and P with positive coefficients such that the polynomial is P - N."""
        positive = {powers: number for powers, number in polynomial.parts[0].terms() if number > 0}
        above = Function(self.field, self.field.context.from_dict(positive))
        return above - polynomial, above

    def _sampled(self, value: Function) -> Any:
        """The sign at each of the samples where it is known; it is 0 where the terms cancel to within rounding."""
        result = np.ones(self.samples.count)
        for side, part in enumerate((value,) if value.bottom == 1 else (value.top, value.bottom)):
            own = size = np.zeros(self.samples.count)
            for monomial, number in part.terms():
                self.field.budget.spend(6 + 4 * len(monomial))
                each = self.samples.of(Number(number)) if number.height_bits() > 900 else float(number)
                for i, power in monomial:
                    if i not in self._values:
                        self._values[i] = self.samples.of(self._atom_term(i))
                    each = each * (self._values[i] if power == 1 else self._values[i] ** power)
                own, size = own + each, size + abs(each)
            result *= np.where(
                abs(own) > _TOLERANCE * size + 1e-200,
                np.sign(own),
                np.where(size == 0, 0, np.nan) + (np.nan if side else 0),
            )
        return result[np.isfinite(result)]

    def may_hold(self, value: Function, sign: str = "<=") -> bool:
        """Whether no sample is against `0 sign value`."""
        signs = self.sampled(value)
        return not (signs <= 0 if sign == "<" else signs < 0 if sign == "<=" else signs != 0).any()

    def term(self, value: Function) -> Term:
        """The value as a formula, with the positive terms first."""
        if value.bottom != 1:
            return self.factored(value)
        parts = []
        for monomial, number in sorted(value.terms(), key=lambda pair: pair[1] < 0):
            powers = [self._atom_term(i) if k == 1 else self._atom_term(i) ** k for i, k in monomial]
            own = quotient([Number(abs(number.p)), *powers], [Number(number.q)]) if powers else Number(abs(number))
            parts.append(own if number > 0 else -own)
        return total(parts, ZERO)

    def oriented(self, value: Function) -> tuple[fmpq, list[tuple[Function, int]]]:
        """Factors the value into a number and powers of polynomials, negating each that seems to be never positive."""
        number, factors = self.in_roots(value).factors()
        found = []
        for factor, power in factors:
            known = self.evident(factor := self.reduced(factor))
            flip = 1 not in known or (-1 in known and not (self.sampled(factor) > 0).any() and self.samples.count > 0)
            found.append((-factor if flip else factor, power))
            if flip and power % 2:
                number = -number
        return number, found

    def _is_exponential(self, value: Function) -> bool:
        number = max(value.degrees(), default=0)
        return bool(self._lone(value)) and self.kind(number) == "exp" and not is_call(self._atom_term(number), "power")

    def factored(self, value: Function) -> Term:
        """The value as a quotient of products, with one exponential for all."""
        if value == 0:
            return ZERO
        number, factors = self.oriented(value)
        if len(own := [(x, k) for x, k in factors if self._is_exponential(x)]) > 1 or any(k != 1 for _, k in own):
            exponent = sum((self._log(x) * k for x, k in own), value * 0)
            rest = self.factored(value / prod(x**k for x, k in own))
            return product([rest, Call("exp", self.factored(exponent))])
        top, bottom = (
            [self.term(x) ** abs(k) if abs(k) > 1 else self.term(x) for x, k in factors if k * side > 0]
            for side in (1, -1)
        )
        whole = quotient([Number(abs(number.p)), *top], [Number(number.q), *bottom])
        return -whole if number < 0 else whole

    def comparison(self, polynomial: Function, sign: Any) -> Proposition:
        """`0 sign polynomial`, with the negative terms on the left."""
        below, above = self.by_sign(polynomial)
        return Proposition(self.term(below), sign, self.term(above))

    def _atom_term(self, number: int) -> Term:
        if number not in self._spellings:
            term, atom = super()._atom_term(number), self.atoms[number]
            if is_call(term, "sqrt") and all(power == 2 for _, power in atom.operands[0].factors()[1]):
                roots = [self.term(factor) for factor, _ in atom.operands[0].factors()[1]]
                term = Call("abs", product(roots)) if atom.operands[0].factors()[0] == 1 else term
            logs = self.among(atom.operands[0], "log") if atom.operation == "exp" else []
            if len(logs) == 1 and logs[0] not in (exponent := atom.operands[0] / self.atoms[logs[0]].value).degrees():
                term = self.term(self.atoms[logs[0]].operands[0]) ** self.term(exponent)
            self._spellings[number] = term
        return self._spellings[number]

    def atom_term(self, number: int) -> Term:
        """An atom as a formula, in the spelling in which it was first met."""
        return self._atom_term(number)
