"""The search for a proof of an identity in all dimensions; `theory.checkers.identities` says what one is."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from lemmalab.theory.algebra import words
from lemmalab.theory.algebra.rational_functions import RationalFunction
from lemmalab.theory.algebra.words import ONE, Coefficient, Polynomial, Word
from lemmalab.theory.checkers.identities import Vanishes, numerator
from lemmalab.theory.checkers.theorem import Rejected, checking
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Term
from lemmalab.theory.proof.ideals import combination
from lemmalab.theory.proof.rewriting import Multiple, NormalForm, Rules
from lemmalab.theory.proof.traces import TraceEquations

_OVERLAPS = (0, 10, 30, 60, 150, 250, 500, 1000)  # how many more critical pairs are resolved before each attempt
_USUAL = 5  # attempts
_WIDENINGS = 2  # calls of `TraceEquations.widen` in one attempt
_MOST_WORK = 5 * SECOND


def identity_proof(goal: Vanishes, budget: Budget | None = None) -> Any:
    """A proof of the goal as JSON data, or None if none is found within the budget."""
    try:
        return IdentitySearch(goal.positive, Budget(_MOST_WORK, budget)).proof(goal)
    except OutOfWork:
        return None


def vanishes(
    term: Term, zeros: Iterable[Term] = (), positive: Collection[Term] = (), budget: Budget | None = None
) -> bool:
    """Whether a proof is found and checked that `term` is zero wherever it is defined and all of `zeros` are zero."""
    goal = Vanishes(term, tuple(zeros), positive)
    if (proof := identity_proof(goal, budget)) is None:
        return False
    try:
        with checking() as allowed:
            goal.check(proof, allowed)
    except Rejected:
        return False
    return True


class IdentitySearch(NormalForm):
    """A normal form that records what each reduction subtracts. Letters with great `weights` are eliminated first."""

    def __init__(self, positive: Collection[Term], budget: Budget, weights: Mapping[Term, int] | None = None) -> None:
        super().__init__(positive, budget)
        self._reductions: list[list[Multiple]] = []
        self._weights, self._used = weights or {}, set[int]()
        self.rules = Rules(self.alphabet, self._is_unit)

    def _leaf(self, key: Hashable, term: Term, *, symmetric: bool = False) -> Any:
        letters, known = self.alphabet.letters, len(self.alphabet.letters)
        value = super()._leaf(key, term, symmetric=symmetric)
        letters[known:] = [replace(each, weight=self._weights.get(term, each.weight)) for each in letters[known:]]
        return value

    def has_used(self, zero: Term) -> bool:
        """Whether the proof that was found subtracts a multiple of this zero. Of a scalar, it may."""
        return not zero.shape or any(self.relations[number].polynomial is self.of(zero) for number in self._used)

    def reduced(self, polynomial: Polynomial, shape: Shape) -> Polynomial:
        polynomial, subtracted = self.rules.reduce(polynomial)
        self._reductions.append(subtracted)
        return self.alphabet.in_order(polynomial)

    def proof(self, goal: Vanishes, attempts: int = _USUAL) -> Any:
        """A proof as JSON data, or None if so many attempts find none. Raises `OutOfWork`."""
        remainder, zeros = goal.expanded(self)
        self._reductions.append([])
        for overlaps in _OVERLAPS[:attempts]:
            if overlaps and not self.rules.complete(overlaps):
                break
            remainder, subtracted = self.rules.reduce(remainder)
            self._reductions[-1] += subtracted
            values = [self.field.constant(1) * each for each in self.alphabet.in_order(remainder).values()]
            if found := self._vanishing(values, zeros):
                return self._written(*found)
        return None

    def _vanishing(
        self, values: list[RationalFunction], zeros: list[RationalFunction]
    ) -> tuple[dict[Word, list[Multiple]], list[list[RationalFunction]]] | None:
        """Trace equations, and multipliers of the `zeros`, that reduce all the `values` to 0; or None."""
        occurring = {number for value in (*values, *zeros) for number in value.degrees()} if values else set()
        cycles = {number: word for number, word in self.cycles.items() if number in occurring}
        equations = TraceEquations(self, cycles.values())
        for widening in range(_WIDENINGS + 1):
            if widening:
                equations.widen()
            reduced = {number: equations.reduce({word: ONE}) for number, word in cycles.items()}
            substitution = {number: self.field.constant(1) * self.scalar(rest) for number, (rest, _) in reduced.items()}
            divisors = [numerator(zero, substitution) for zero in zeros]
            multipliers = []
            for value in values:
                if (quotients := combination(numerator(value, substitution), divisors, self._is_unit)) is None:
                    break
                multipliers.append(quotients)
            else:
                return {
                    cycles[i]: list(equations.sources(used)) for i, (_, used) in reduced.items() if used
                }, multipliers
        return None

    def _is_unit(self, value: Coefficient) -> bool:
        """Whether the coefficient is never zero: each of its factors is of one sign, or is a divisor in a formula."""
        if self.alphabet.is_invertible(value := words.tidy(value)):
            return True
        if not isinstance(value, RationalFunction) or not self.divisors:
            return False
        known = [x for each in self.divisors if len(factors := each.factors()[1]) == 1 for x, k in factors if k == 1]
        return all(x in known or self.alphabet.is_invertible(x) for x, _ in value.top.factors()[1])

    def _written(self, traces: dict[Word, list[Multiple]], multipliers: list[list[RationalFunction]]) -> Any:
        """The proof as JSON data, with only the lemmas that it needs."""
        needed = {each.relation for sums in (*self._reductions, *traces.values()) for each in sums}
        for number in range(-len(self.rules.lemmas), 0):
            if number in needed:
                needed.update(each.relation for each in self.rules.lemmas[-1 - number])
        self._used = {number for number in needed if number >= 0}
        kept = sorted((number for number in needed if number < 0), reverse=True)
        renumbered = {number: -1 - position for position, number in enumerate(kept)}

        def written(multiples: list[Multiple]) -> list[Any]:
            self.field.budget.spend(10 * len(multiples))
            return [
                [self._coefficient(c), list(u), renumbered.get(r, r), int(transposed), list(v)]
                for c, u, r, transposed, v in multiples
            ]

        return {
            "lemmas": [written(self.rules.lemmas[-1 - number]) for number in kept],
            "reductions": {str(call): written(each) for call, each in enumerate(self._reductions) if each},
            "traces": [[list(word), [written([each]) for each in sums]] for word, sums in traces.items()],
            "multipliers": [list(map(self._coefficient, quotients)) for quotients in multipliers],
        }

    def _coefficient(self, value: Coefficient) -> Any:
        value = words.tidy(value)
        if not isinstance(value, RationalFunction):
            return str(value)
        names: dict[int, Any] = {number: list(word) for number, word in self.cycles.items()}
        names |= {number: position for position, number in enumerate(self.scalars)}
        return [
            [[str(number), [[names[i], power] for i, power in monomial]] for monomial, number in part.terms()]
            for part in (value.top, value.bottom)
        ]
