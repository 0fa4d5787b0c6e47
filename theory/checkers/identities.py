"""An identity in all dimensions, as a sum of multiples of the equations that are known.

A *sum* is a list of terms [c, u, r, transposed, v], and stands for the sum of c u R v. Here u and v are words, and R is
relation r of the expansion or, for r < 0, lemma -1 - r, transposed if it says so. A proof has these keys:

- `lemmas`: sums, each in the relations and the earlier lemmas;
- `reductions`: for each time that the expansion may be reduced, counted from 0, the sum to subtract there, if any;
- `traces`: for a cycle g, sums S_i with g = g - sum tr(S_i), to put in for it;
- `multipliers`: for each coefficient that remains, the q_j for which it is the sum of q_j times the j-th scalar zero.

A coefficient is a rational string, or the terms of its numerator and of its denominator.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from flint import fmpq

from lemmalab.theory.algebra import words
from lemmalab.theory.algebra.expansion import Expansion, Relation
from lemmalab.theory.algebra.rational_functions import RationalFunction
from lemmalab.theory.algebra.words import Coefficient, Polynomial, Word, as_matrix
from lemmalab.theory.checkers.theorem import picked, require
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.shapes import Shape, same
from lemmalab.theory.core.terms import Term


@dataclass(frozen=True)
class Vanishes:
    """`term` is zero wherever it is defined, all of `zeros` are zero, and all of `positive` are positive."""

    term: Term
    zeros: Sequence[Term] = ()
    positive: Collection[Term] = ()

    def expanded(self, expansion: Expansion) -> tuple[Polynomial, list[RationalFunction]]:
        """The term as a polynomial, and the scalar zeros. The other zeros become relations of the expansion."""
        value, scalars = expansion.of(self.term), []
        for zero in self.zeros:
            if zero.shape:
                expansion.relate(expansion.of(zero), zero.shape)
            else:
                scalars.append(expansion.field.constant(1) * expansion.of(zero))
        return value if self.term.shape else words.collected([((), value)]), scalars

    def check(self, proof: Any, budget: Budget) -> None:
        """Raises unless what is left after the proof's subtractions is nothing."""
        replay = _Replay(self.positive, budget, proof)
        value, zeros = self.expanded(replay)
        remainder = replay.reduced(value, self.term.shape)
        traces = {}
        for word, sums in proof["traces"]:
            cycle = replay.cycle(replay.word(word))
            traces[max(cycle.degrees())] = cycle - sum(map(replay.trace_of, sums), fmpq())
        known = [numerator(zero, traces) for zero in zeros]
        for coefficient, multipliers in zip(remainder.values(), proof["multipliers"], strict=True):
            rest = numerator(replay.field.constant(1) * coefficient, traces)
            for multiplier, zero in zip(multipliers, known, strict=True):
                rest -= zero * replay.coefficient(multiplier)
            require(rest == 0, "the two sides do not agree once its multiples are subtracted")


def numerator(value: RationalFunction, substitutes: dict[int, RationalFunction]) -> RationalFunction:
    """The numerator of the value, with equal functions put in for some generators. It is zero where the value is."""

    def power(number: int, exponent: int) -> RationalFunction:
        return substitutes[number] ** exponent if number in substitutes else value.field.monomial(((number, exponent),))

    return value.top.evaluated(power, value.field.constant(1)).top


class _Replay(Expansion):
    def __init__(self, positive: Collection[Term], budget: Budget, proof: Any) -> None:
        super().__init__(positive, budget)
        self._proof, self._calls, self._lemmas = proof, count(), list[Relation]()

    def reduced(self, polynomial: Polynomial, shape: Shape) -> Polynomial:
        if terms := self._proof["reductions"].get(str(next(self._calls))):
            zero = self._sum_of(terms, len(self._proof["lemmas"]))
            require(same(zero.shape, as_matrix(shape)), "it subtracts a matrix of another shape")
            polynomial = words.subtract(polynomial, zero.polynomial)
        return self.alphabet.in_order(polynomial)

    def trace_of(self, terms: Any) -> Coefficient:
        zero = self._sum_of(terms, len(self._proof["lemmas"]))
        require(same(zero.shape[:1], zero.shape[1:]), "it takes the trace of a matrix that is not square")
        return self.trace(zero.polynomial, zero.shape[0])

    def _relation(self, number: Any, lemmas: int) -> Relation:
        if number >= 0:
            return picked(self.relations, number)
        picked(range(lemmas), -1 - number)
        while len(self._lemmas) <= -1 - number:
            self._lemmas.append(self._sum_of(self._proof["lemmas"][len(self._lemmas)], len(self._lemmas)))
        return self._lemmas[-1 - number]

    def _sum_of(self, terms: Any, lemmas: int) -> Relation:
        """A sum that may use so many lemmas. It is zero, since each of its terms is a product with a zero factor."""
        parts, shapes = [], set()
        for coefficient, left, number, transposed, right in terms:
            relation, before, after = self._relation(number, lemmas), self.word(left), self.word(right)
            zero = self.alphabet.transpose(relation.polynomial) if transposed else relation.polynomial
            rows, columns = relation.shape[::-1] if transposed else relation.shape
            shapes.add((self._across(self.alphabet.mirrored(before), rows), self._across(after, columns)))
            self.field.budget.spend(20 + len(zero) * (5 + len(before) + len(after)))
            parts.append(words.scale(self.coefficient(coefficient), words.between(before, zero, after)))
        shape = shapes.pop()
        require(all(same(shape, other) for other in shapes), "it adds matrices of different shapes")
        return Relation(words.add(*parts), shape)

    def _across(self, word: Word, rows: Any) -> Any:
        """The columns of a word that must have these rows."""
        for letter in (self.alphabet.letters[number] for number in word):
            require(same((rows,), (letter.rows,)), "it multiplies matrices that do not fit")
            rows = letter.columns
        return rows

    def word(self, numbers: Any) -> Word:
        return tuple(picked(range(len(self.alphabet.letters)), number) for number in numbers)

    def coefficient(self, data: Any) -> Coefficient:
        """A rational function whose denominator is never zero."""
        if isinstance(data, str):
            return fmpq(data)
        top, bottom = map(self._polynomial, data)
        rest = bottom
        for divisor in (each for each in self.divisors if each != 0):
            while rest.number is None and (shorter := (rest / divisor).top).degrees() != rest.degrees():
                rest = shorter
        require(self.alphabet.is_invertible(words.tidy(rest)), "it divides by something that may be zero")
        return words.tidy(top / bottom)

    def _polynomial(self, terms: Any) -> RationalFunction:
        """Each term is a rational string and its factors. A factor names a scalar by its position, or a cycle."""
        total, scalars = self.field.constant(0), list(self.scalars)
        for number, factors in terms:
            product = self.field.constant(fmpq(number))
            for name, exponent in factors:
                base = (
                    self.cycle(self.word(name))
                    if isinstance(name, list)
                    else self.field.monomial(((picked(scalars, name), 1),))
                )
                product *= base ** picked(range(1, 1000), exponent - 1)
            total += product
        return total
