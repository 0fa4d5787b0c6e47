"""Polynomials in letters that do not commute, with coefficients that do.

A letter is a matrix, or a vector read as one column. A word is a product of letters, and the empty word is the
identity. A coefficient is a fraction, or a sympy expression in symbols that stand for scalars.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

from lemmalab.theory.core.terms import Term

Word: TypeAlias = tuple[int, ...]
Coefficient: TypeAlias = Any
Polynomial: TypeAlias = dict[Word, Coefficient]

ONE = Fraction(1)


def tidy(value: Coefficient) -> Coefficient:
    """The coefficient in a form that is the fraction 0 whenever it is zero as a rational function."""
    if isinstance(value, Fraction):
        return value
    value = sympy.expand(value)
    if any(power.exp.is_negative and power.base.is_Add for power in value.atoms(sympy.Pow)):
        value = sympy.cancel(value)
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


def invertible(value: Coefficient) -> bool:
    """Whether the coefficient is never zero, so that a relation may be divided by it."""
    return bool(value) if isinstance(value, Fraction) else value.is_nonzero is True


def collected(terms: Iterable[tuple[Word, Coefficient]]) -> Polynomial:
    """The sum of the terms, with words in the order of their first appearance."""
    total: Polynomial = {}
    for word, value in terms:
        total[word] = total[word] + value if word in total else value
    return {word: tidied for word, value in total.items() if (tidied := tidy(value)) != 0}


def add(*polynomials: Polynomial) -> Polynomial:
    return collected(item for polynomial in polynomials for item in polynomial.items())


def scale(factor: Coefficient, polynomial: Polynomial) -> Polynomial:
    return collected((word, factor * value) for word, value in polynomial.items())


def subtract(left: Polynomial, right: Polynomial) -> Polynomial:
    return add(left, scale(-ONE, right))


def multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    return collected((u + v, a * b) for u, a in left.items() for v, b in right.items())


def between(before: Word, polynomial: Polynomial, after: Word) -> Polynomial:
    return {before + word + after: value for word, value in polynomial.items()}


@dataclass(frozen=True)
class Letter:
    """`term` is what the letter stands for, or its transpose if `flipped`; `mirror` is the letter of the transpose."""

    term: Term
    flipped: bool
    mirror: int
    weight: int

    @property
    def rows(self) -> sympy.Expr:
        return (*self.term.shape, sympy.S.One)[self.flipped]


class Alphabet:
    """The letters of one calculation, numbered as they are met."""

    def __init__(self) -> None:
        self.letters: list[Letter] = []

    def new(self, term: Term, *, symmetric: bool, weight: int = 1) -> int:
        """A new letter, and one for its transpose unless it is symmetric."""
        number = len(self.letters)
        self.letters.append(Letter(term, False, number + (not symmetric), weight))
        if not symmetric:
            self.letters.append(Letter(term, True, number, weight))
        return number

    def mirrored(self, word: Word) -> Word:
        return tuple(self.letters[letter].mirror for letter in reversed(word))

    def transpose(self, polynomial: Polynomial) -> Polynomial:
        return {self.mirrored(word): value for word, value in polynomial.items()}

    def rank(self, word: Word) -> tuple[int, Word]:
        """A well-order on words that products preserve, so that rewriting towards lower ranks ends."""
        return sum(self.letters[letter].weight for letter in word), word

    def cycle(self, word: Word) -> Word:
        """One representative of all the words that have this word's trace by rotation and transposition."""
        return min(each[start:] + each[:start] for each in (word, self.mirrored(word)) for start in range(len(word)))
