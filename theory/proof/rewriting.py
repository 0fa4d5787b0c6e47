"""Reduction modulo relations, with Buchberger's completion for words under a budget.

Every rule is a sum of multiples u r v of the relations r, so whatever reduces to zero is zero wherever the relations
hold, in all dimensions. The converse fails: no procedure decides every such question.
"""

import heapq
from collections.abc import Iterator

from lemmalab.theory.proof import words
from lemmalab.theory.proof.words import ONE, Alphabet, Polynomial, Word


class Rules:
    """Relations, each solved for its highest word."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self.rules: dict[Word, Polynomial] = {}
        self._overlaps: list[tuple[tuple[int, Word], Word, Word]] = []

    def relate(self, relation: Polynomial) -> None:
        """Take it that the polynomial, and so its transpose, is zero."""
        self._insert(relation)
        self._insert(self._alphabet.transpose(relation))

    def reduce(self, polynomial: Polynomial) -> Polynomial:
        """An equal polynomial to which no rule applies."""
        lengths = sorted({len(lead) for lead in self.rules})
        while True:
            self._alphabet.budget.spend(sum(5 + len(word) * len(lengths) / 2 for word in polynomial))
            rewritten = [(self._rewrite(word, lengths), word, value) for word, value in polynomial.items()]
            if all(result is None for result, _, _ in rewritten):
                return polynomial
            self._alphabet.budget.spend(sum(4 * len(result or ()) for result, _, _ in rewritten))
            polynomial = words.collected(
                (new, value * factor)
                for result, word, value in rewritten
                for new, factor in ({word: ONE} if result is None else result).items()
            )

    def complete(self, budget: int) -> bool:
        """Resolve up to `budget` overlaps of two rules, lowest first. False if there was none left."""
        if not self._overlaps:
            return False
        while self._overlaps and budget:
            (_, word), first, second = heapq.heappop(self._overlaps)
            if first in self.rules and second in self.rules:
                budget -= 1
                one_way = words.between((), self.rules[first], word[len(first) :])
                other_way = words.between(word[: -len(second)], self.rules[second], ())
                self._insert(words.subtract(one_way, other_way))
        return True

    def relations(self) -> list[Polynomial]:
        """The rules as polynomials that are zero, the highest word first."""
        return [words.subtract({lead: ONE}, rest) for lead, rest in self.rules.items()]

    def _rewrite(self, word: Word, lengths: list[int]) -> Polynomial | None:
        for length in lengths:
            for start in range(len(word) - length + 1):
                rest = self.rules.get(word[start : start + length])
                if rest is not None:
                    return words.between(word[:start], rest, word[start + length :])
        return None

    def _insert(self, relation: Polynomial) -> None:
        pending = [relation]
        while pending:
            relation = self.reduce(pending.pop())
            lead = max(relation, key=self._alphabet.rank, default=())
            # Dropping a relation only proves less. One that says I = 0 would prove everything, so it is dropped too.
            if not lead or not self._alphabet.is_invertible(relation[lead]):
                continue
            self._alphabet.budget.spend(len(self.rules) * (6 + 2 * len(lead)))
            for longer in [other for other in self.rules if _contains(other, lead)]:
                pending.append(words.subtract({longer: ONE}, self.rules.pop(longer)))
            rest = {word: value for word, value in relation.items() if word != lead}
            self.rules[lead] = words.scale(-ONE / relation[lead], rest)
            for other in self.rules:
                for first, second in {(lead, other), (other, lead)}:
                    for word in _overlapping(first, second):
                        heapq.heappush(self._overlaps, (self._alphabet.rank(word), first, second))


def _contains(word: Word, part: Word) -> bool:
    return any(word[start : start + len(part)] == part for start in range(len(word) - len(part) + 1))


def _overlapping(first: Word, second: Word) -> Iterator[Word]:
    for shared in range(1, min(len(first), len(second))):
        if first[-shared:] == second[:shared]:
            yield first + second[shared:]
