"""Relations under a trace, where a word may also be rotated and transposed.

Rewriting alone misses these: tr(P W) = tr(Q S) for two Lyapunov equations needs a longer word on the way. So the
equations tr(r w) = 0 are gathered, for the relations r that match part of a given word, and solved by elimination.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lemmalab.theory.algebra import words
from lemmalab.theory.algebra.words import ONE, Coefficient, Polynomial, Word
from lemmalab.theory.proof.rewriting import Multiple, NormalForm

_MOST_EQUATIONS = 3000


@dataclass(frozen=True)
class _Pivot:
    """`equation` is the trace of `source`, less multiples of the equations of `earlier` pivots, all times `scale`."""

    equation: Polynomial
    source: Multiple
    earlier: Polynomial
    scale: Coefficient


class TraceEquations:
    """Linear equations between traces. A polynomial here means its trace, except that the empty word means 1."""

    def __init__(self, form: NormalForm, cycles: Iterable[Word]) -> None:
        self._form, self._alphabet, self._relations = form, form.alphabet, form.rules.relations()
        self._pivots: dict[Word, _Pivot] = {}
        self._tried: set[tuple[int, Word]] = set()
        self._known: dict[Word, None] = {}
        self._descend(list(cycles))

    def widen(self) -> None:
        """Add the equations in which any word of a relation, not only its leading one, matches a known word."""
        self._descend([word for cycle in list(self._known) for word in self._gather(cycle, backwards=True)])

    def reduce(self, traces: Polynomial) -> tuple[Polynomial, Polynomial]:
        """An equal sum of traces in which no word can be eliminated, and how much of each pivot was subtracted."""
        subtracted = {}
        while pivots := [word for word in traces if word in self._pivots]:
            word = max(pivots, key=self._alphabet.rank)
            self._alphabet.budget.spend(4 * (len(traces) + 2 * len(self._pivots[word].equation) + len(pivots)))
            subtracted[word] = traces[word]
            traces = words.add(traces, words.scale(-traces[word], self._pivots[word].equation))
        return traces, subtracted

    def sources(self, subtracted: Polynomial) -> Iterator[Multiple]:
        """The multiples of relations whose traces add up to these multiples of pivots."""
        for word, pivot in reversed(self._pivots.items()):
            if word in subtracted:
                factor = words.tidy(subtracted[word] * pivot.scale)
                subtracted = words.add(subtracted, words.scale(-factor, pivot.earlier))
                yield pivot.source._replace(coefficient=factor)

    def _descend(self, pending: list[Word]) -> None:
        while pending:
            cycle = pending.pop()
            if cycle not in self._known:
                self._known[cycle] = None
                pending.extend(self._gather(cycle, backwards=False))

    def _gather(self, cycle: Word, *, backwards: bool) -> Iterator[Word]:
        for start in range(len(cycle)):
            self._alphabet.budget.spend(sum(map(len, self._relations.values())))
            turned = cycle[start:] + cycle[:start]
            for number, relation in self._relations.items():
                for word in relation if backwards else [next(iter(relation))]:
                    rest = turned[len(word) :]
                    fresh = (number, rest) not in self._tried and len(self._tried) < _MOST_EQUATIONS
                    if word and fresh and turned[: len(word)] == word:
                        self._tried.add((number, rest))
                        size = self._form.size(self._alphabet.letters[word[0]].rows)
                        equation = self._alphabet.traced(words.between((), relation, rest), size)
                        self._insert(equation, Multiple(ONE, (), number, False, rest))
                        yield from equation

    def _insert(self, equation: Polynomial, source: Multiple) -> None:
        equation, earlier = self.reduce(equation)
        lead = max(equation, key=self._alphabet.rank, default=())
        if lead and self._alphabet.is_invertible(equation[lead]):
            scale = ONE / equation[lead]
            self._pivots[lead] = _Pivot(words.scale(scale, equation), source, earlier, scale)
