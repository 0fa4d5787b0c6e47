"""Relations under a trace, where a word may also be rotated and transposed.

Rewriting alone misses these: tr(P W) = tr(Q S) for two Lyapunov equations needs a longer word on the way. So the
equations tr(r w) = 0 are gathered, for the relations r that touch the words in hand, and solved by elimination.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from lemmalab.theory.proof import words
from lemmalab.theory.proof.words import ONE, Alphabet, Coefficient, Polynomial, Word

_MOST_EQUATIONS = 3000


class TraceEquations:
    """Linear equations between traces. A polynomial here means its trace, except that the empty word means 1."""

    def __init__(
        self,
        alphabet: Alphabet,
        relations: list[Polynomial],
        cycles: Iterable[Word],
        size: Callable[[Any], Coefficient],
    ) -> None:
        self._alphabet, self._relations, self._size = alphabet, relations, size
        self._pivots: dict[Word, Polynomial] = {}
        self._tried: set[tuple[int, Word]] = set()
        self._known: dict[Word, None] = {}
        self._descend(list(cycles))

    def widen(self) -> None:
        """Also use each relation backwards, once, on every word met so far."""
        self._descend([word for cycle in list(self._known) for word in self._gather(cycle, backwards=True)])

    def reduce(self, traces: Polynomial) -> Polynomial:
        """An equal sum of traces in which no word can be eliminated."""
        while pivots := [word for word in traces if word in self._pivots]:
            word = max(pivots, key=self._alphabet.rank)
            self._alphabet.budget.spend(4 * (len(traces) + 2 * len(self._pivots[word]) + len(pivots)))
            traces = words.add(traces, words.scale(-traces[word], self._pivots[word]))
        return traces

    def _descend(self, pending: list[Word]) -> None:
        while pending:
            cycle = pending.pop()
            if cycle not in self._known:
                self._known[cycle] = None
                pending.extend(self._gather(cycle, backwards=False))

    def _gather(self, cycle: Word, *, backwards: bool) -> Iterator[Word]:
        for start in range(len(cycle)):
            self._alphabet.budget.spend(sum(map(len, self._relations)))
            turned = cycle[start:] + cycle[:start]
            for number, relation in enumerate(self._relations):
                for word in relation if backwards else [next(iter(relation))]:
                    rest = turned[len(word) :]
                    fresh = (number, rest) not in self._tried and len(self._tried) < _MOST_EQUATIONS
                    if word and fresh and turned[: len(word)] == word:
                        self._tried.add((number, rest))
                        size = self._size(self._alphabet.letters[word[0]].rows)
                        equation = traced(self._alphabet, words.between((), relation, rest), size)
                        self._insert(equation)
                        yield from equation

    def _insert(self, equation: Polynomial) -> None:
        equation = self.reduce(equation)
        lead = max(equation, key=self._alphabet.rank, default=())
        if lead and self._alphabet.is_invertible(equation[lead]):
            self._pivots[lead] = words.scale(ONE / equation[lead], equation)


def traced(alphabet: Alphabet, polynomial: Polynomial, size: Coefficient) -> Polynomial:
    """The trace of a polynomial with `size` rows: each word becomes its cycle, and the identity counts `size` times."""
    return words.collected(
        (alphabet.cycle(word), value) if word else ((), value * size) for word, value in polynomial.items()
    )
