"""Reduction of noncommutative polynomials modulo relations, with Buchberger's completion under a budget.

Every rule is kept with the sum of multiples u r v of relations and earlier rules that it came from, so a reduction
gives its own proof. Failing to reach zero shows nothing, since the word problem is undecidable.
"""

import heapq
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from lemmalab.theory.algebra import words
from lemmalab.theory.algebra.expansion import Expansion
from lemmalab.theory.algebra.words import ONE, Alphabet, Coefficient, Polynomial, Word
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Term


class Multiple(NamedTuple):
    """c u R v, where R is a relation of the expansion by its number r >= 0, or the lemma -1 - r."""

    coefficient: Coefficient
    before: Word
    relation: int
    transposed: bool
    after: Word


def scaled(factor: Coefficient, multiples: list[Multiple]) -> list[Multiple]:
    """Each multiple times the factor."""
    return [each._replace(coefficient=words.tidy(factor * each.coefficient)) for each in multiples]


class Rules:
    """Rewrite rules from a leading word to lower ones. The lemma `number[lead]` says that lead - rules[lead] = 0."""

    def __init__(self, alphabet: Alphabet, may_divide: Callable[[Coefficient], bool] | None = None) -> None:
        self._alphabet, self._may_divide = alphabet, may_divide or alphabet.is_invertible
        self.rules: dict[Word, Polynomial] = {}
        self.number: dict[Word, int] = {}
        self.lemmas: list[list[Multiple]] = []
        self._overlaps: list[tuple[tuple[int, Word], Word, Word]] = []

    def relate(self, relation: Polynomial, number: int) -> None:
        """Add the relations that the polynomial and its transpose are zero."""
        self._insert(relation, [Multiple(ONE, (), number, False, ())])
        self._insert(self._alphabet.transpose(relation), [Multiple(ONE, (), number, True, ())])

    def reduce(self, polynomial: Polynomial) -> tuple[Polynomial, list[Multiple]]:
        """An equal polynomial to which no rule applies, and what was subtracted to get it."""
        lengths, subtracted = sorted({len(lead) for lead in self.rules}), list[Multiple]()
        while True:
            self._alphabet.budget.spend(sum(5 + len(word) * len(lengths) / 2 for word in polynomial))
            terms, count = list[tuple[Word, Coefficient]](), len(subtracted)
            for word, value in polynomial.items():
                if found := self._match(word, lengths):
                    before, lead, after = found
                    self._alphabet.budget.spend(4 * len(self.rules[lead]))
                    subtracted.append(Multiple(value, before, self.number[lead], False, after))
                    terms += [(before + new + after, value * factor) for new, factor in self.rules[lead].items()]
                else:
                    terms.append((word, value))
            if len(subtracted) == count:
                return polynomial, subtracted
            polynomial = words.collected(terms)

    def complete(self, count: int) -> bool:
        """Resolve up to `count` critical pairs (overlaps of two leading words), lowest first. False if none is left."""
        if not self._overlaps:
            return False
        while self._overlaps and count:
            (_, word), first, second = heapq.heappop(self._overlaps)
            if first in self.rules and second in self.rules:
                count -= 1
                head, tail = word[: -len(second)], word[len(first) :]
                one_way = words.between((), self.rules[first], tail)
                other_way = words.between(head, self.rules[second], ())
                source = [
                    Multiple(ONE, head, self.number[second], False, ()),
                    Multiple(-ONE, (), self.number[first], False, tail),
                ]
                self._insert(words.subtract(one_way, other_way), source)
        return True

    def relations(self) -> dict[int, Polynomial]:
        """The rules as polynomials that are zero, the highest word first, by their numbers."""
        return {self.number[lead]: words.subtract({lead: ONE}, rest) for lead, rest in self.rules.items()}

    def _match(self, word: Word, lengths: list[int]) -> tuple[Word, Word, Word] | None:
        for length in lengths:
            for start in range(len(word) - length + 1):
                if word[start : start + length] in self.rules:
                    return word[:start], word[start : start + length], word[start + length :]
        return None

    def _insert(self, relation: Polynomial, source: list[Multiple]) -> None:
        pending = [(relation, source)]
        while pending:
            relation, source = pending.pop()
            relation, subtracted = self.reduce(relation)
            lead = max(relation, key=self._alphabet.rank, default=())
            # Dropping a relation only proves less. One that says I = 0 would prove everything, so it is dropped too.
            if not lead or not self._may_divide(relation[lead]):
                continue
            self._alphabet.budget.spend(len(self.rules) * (6 + 2 * len(lead)))
            for longer in [other for other in self.rules if _contains(other, lead)]:
                whole = words.subtract({longer: ONE}, self.rules.pop(longer))
                pending.append((whole, [Multiple(ONE, (), self.number[longer], False, ())]))
            scale = ONE / relation[lead]
            self.lemmas.append(scaled(scale, source) + scaled(-scale, subtracted))
            self.number[lead] = -len(self.lemmas)
            self.rules[lead] = words.scale(-scale, {word: value for word, value in relation.items() if word != lead})
            for other in self.rules:
                for first, second in {(lead, other), (other, lead)}:
                    for word in _overlapping(first, second):
                        heapq.heappush(self._overlaps, (self._alphabet.rank(word), first, second))


class NormalForm(Expansion):
    """An expansion that rewrites each product by the relations that it has met."""

    def __init__(self, positive: Collection[Term] = (), budget: Budget | None = None) -> None:
        super().__init__(positive, budget)
        self.rules = Rules(self.alphabet)

    def relate(self, polynomial: Polynomial, shape: Shape) -> None:
        super().relate(polynomial, shape)
        self.rules.relate(polynomial, len(self.relations) - 1)

    def reduced(self, polynomial: Polynomial, shape: Shape) -> Polynomial:
        return self.rules.reduce(polynomial)[0]


def _contains(word: Word, part: Word) -> bool:
    return any(word[start : start + len(part)] == part for start in range(len(word) - len(part) + 1))


def _overlapping(first: Word, second: Word) -> Iterator[Word]:
    for shared in range(1, min(len(first), len(second))):
        if first[-shared:] == second[:shared]:
            yield first + second[shared:]
