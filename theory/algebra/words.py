"""Polynomials in letters that do not commute, with coefficients that do.

A letter is a matrix, or a vector read as one column. A word is a product of letters, and the empty word is the
identity. A coefficient is a rational number, or a rational function whose generators stand for scalars.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy
from flint import fmpq

from lemmalab.theory.algebra.rational_functions import RationalFunction
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Term

Word: TypeAlias = tuple[int, ...]
Coefficient: TypeAlias = Any
Polynomial: TypeAlias = dict[Word, Coefficient]

ONE = fmpq(1)


def as_matrix(shape: Shape) -> Shape:
    """The shape with a vector read as one column, and a scalar as one entry."""
    return (*shape, sympy.S.One, sympy.S.One)[:2]


def tidy(value: Coefficient) -> Coefficient:
    """The coefficient as a number, if it is constant."""
    number = value.number if isinstance(value, RationalFunction) else value
    return value if number is None else number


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
        return as_matrix(self.term.shape)[1 if self.flipped else 0]

    @property
    def columns(self) -> sympy.Expr:
        return as_matrix(self.term.shape)[0 if self.flipped else 1]


class Alphabet:
    """The letters of one calculation, numbered as they are met; its budget; and its generators that are positive."""

    def __init__(self, budget: Budget) -> None:
        self.letters: list[Letter] = []
        self.positive: set[int] = set()
        self.budget = budget

    def multiply(self, left: Polynomial, right: Polynomial) -> Polynomial:
        """The product."""
        longest = max(map(len, left), default=0) + max(map(len, right), default=0)
        self.budget.spend(len(left) * len(right) * (4 + longest / 8))
        return collected((u + v, a * b) for u, a in left.items() for v, b in right.items())

    def is_invertible(self, value: Coefficient) -> bool:
        """Whether the coefficient is never zero, so that a relation may be divided by it."""
        if not isinstance(value, RationalFunction):
            return bool(value)
        return all(
            self.positive.issuperset(part.degrees()) and len({number > 0 for _, number in part.terms()}) == 1
            for part in (value.top, value.bottom)
        )

    def new(self, term: Term, *, symmetric: bool, weight: int = 1) -> int:
        """A new letter, and one for its transpose unless it is symmetric."""
        number = len(self.letters)
        self.letters.append(Letter(term, False, number if symmetric else number + 1, weight))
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
        self.budget.spend(5 + len(word) * (1 + len(word) / 50))
        return min(each[start:] + each[:start] for each in (word, self.mirrored(word)) for start in range(len(word)))

    def traced(self, polynomial: Polynomial, size: Coefficient) -> Polynomial:
        """The trace of a polynomial with `size` rows: each word becomes its cycle, and the identity `size` times 1."""
        return collected(
            (self.cycle(word), value) if word else ((), value * size) for word, value in polynomial.items()
        )

    def in_order(self, polynomial: Polynomial) -> Polynomial:
        """The same polynomial, with its words in an order that does not depend on how it was computed."""
        return dict(sorted(polynomial.items(), key=lambda item: item[0]))
