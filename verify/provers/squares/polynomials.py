"""Polynomials in words, traces and scalars, in a form that is quick to multiply and to reduce by equations.

A term is keyed by (word, cycles, monomial): a product of letters, of traces of words, and of powers of scalars. The
monomial packs one signed exponent into each byte of an integer, so that a product is a sum of integers.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import sympy
from flint import fmpq

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.algebra.rational_functions import RationalFunction
from lemmalab.theory.algebra.words import ONE, Word
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import subterms
from lemmalab.theory.deduction.sequent import normal
from lemmalab.theory.proof.rewriting import NormalForm
from lemmalab.theory.proof.traces import TraceEquations

Body: TypeAlias = tuple[Word, tuple[Word, ...]]
Key: TypeAlias = tuple[Word, tuple[Word, ...], int]
Poly: TypeAlias = dict[Key, Any]
UNIT: Poly = {((), (), 0): ONE}
_OVERLAPS, _FOR_OVERLAPS = 40, 30_000


def add_to(total: Poly, poly: Poly, factor: Any = ONE, shift: int = 0, cycles: tuple[Word, ...] = ()) -> Poly:
    """Adds a multiple of a polynomial in place."""
    for (word, own, monomial), value in poly.items():
        key = (word, tuple(sorted(own + cycles)) if cycles else own, monomial + shift)
        if updated := total.get(key, 0) + factor * value:
            total[key] = updated
        else:
            total.pop(key, None)
    return total


def scaled(scalar: Poly, poly: Poly) -> Poly:
    """The product of a polynomial with no words and any other."""
    total: Poly = {}
    for (_, cycles, monomial), value in scalar.items():
        add_to(total, poly, value, monomial, cycles)
    return total


@cache
def exponents(monomial: int) -> tuple[tuple[int, int], ...]:
    """Each scalar's slot, and its exponent if that is not 0."""
    found, slot = [], 0
    while monomial:
        exponent = (monomial + 128) % 256 - 128
        found += [(slot, exponent)] if exponent else []
        monomial, slot = (monomial - exponent) >> 8, slot + 1
    return tuple(found)


def packed(powers: Iterable[tuple[int, int]]) -> int:
    """The inverse of `exponents`."""
    return sum(exponent << 8 * slot for slot, exponent in powers)


def product(factors: Sequence[Term]) -> Term:
    """Multiplies scalars and at most one array. It drops factors of 1, and keeps each factor whole."""
    factors = [each for each in factors if each != Number(1)]
    return Number(1) if not factors else factors[0] if len(factors) == 1 else Call("times", *factors)


def total(parts: Sequence[Term], like: Term) -> Term:
    """Adds formulas of the shape of `like`, and keeps each whole."""
    return normal(Zero(*like.shape)) if not parts else parts[0] if len(parts) == 1 else Call("add", *parts)


class Ring:
    """The polynomials of one search. Give all its formulas to `expand`, then call `settle`, and only then multiply."""

    def __init__(self, invertible: Collection[Term], budget: Budget) -> None:
        self.form, self.budget = NormalForm({algebraic(each) for each in invertible}, budget), budget
        self.letters = self.form.alphabet.letters
        self._slots, self._originals = dict[int, int](), dict[Term, Term]()
        self._rules, self._lengths = dict[Word, Poly](), list[int]()
        self._traces: TraceEquations | None = None
        self.word, self.cycle = cache(self._word), cache(self._cycle)
        self._size = cache(lambda size: self._cleared({(): self.form.size(size)})[0])
        self._canonical = cache(self.form.alphabet.cycle)

    @classmethod
    def settled_for(cls, terms: Sequence[Term], budget: Budget) -> "Ring":
        """Returns the ring of these formulas, with no equations, in which each scalar symbol is invertible."""
        ring = cls([x for x in subterms(*terms) if isinstance(x, Symbol) and not x.shape], budget)
        for each in terms:
            ring.expand(each)
        ring.settle()
        return ring

    def expand(self, term: Term) -> Any:
        """The formula multiplied out."""
        for part in subterms(term):
            self._originals.setdefault(algebraic(part), part)
        return self.form.of(algebraic(term))

    def relate(self, zero: Term) -> None:
        """Adds the equation that this vector or matrix is zero."""
        self.form.relate(self.expand(zero), zero.shape)

    def settle(self) -> None:
        """Fixes the rules by which words and traces are reduced."""
        start = self.budget.spent
        for _ in range(_OVERLAPS):  # a Lyapunov equation in continuous time has no finite completion
            if self.budget.spent - start > _FOR_OVERLAPS or not self.form.rules.complete(1):
                break
        for lead, rest in self.form.rules.rules.items():
            poly, denominator = self._cleared(rest)
            if denominator == 1:
                self._rules[lead] = poly
        self._lengths = sorted({len(lead) for lead in self._rules})
        if self._rules and self.form.cycles:
            self._traces = TraceEquations(self.form, list(self.form.cycles.values()))
            self._traces.widen()

    def of(self, term: Term) -> tuple[Poly, RationalFunction]:
        """Returns the formula as a reduced polynomial over a denominator. Single scalars that divide become negative
        exponents, so the denominator has none as a factor."""
        value = self.expand(term)
        poly, denominator = self._cleared(value if term.shape else {(): value})
        return self.reduced(poly), denominator

    def reduced(self, poly: Poly) -> Poly:
        """An equal polynomial to which no rule applies."""
        result: Poly = {}
        for (word, cycles, monomial), value in poly.items():
            own = self.word(word)
            for cycle in cycles:
                own = scaled(self.cycle(cycle), own)
            add_to(result, own, value, monomial)
        return result

    def _cleared(self, polynomial: dict[Word, Any]) -> tuple[Poly, RationalFunction]:
        one = common = self.form.field.constant(1)
        values = {word: one * value for word, value in polynomial.items()}
        for value in values.values():
            common *= (common * value).bottom
        content = min((dict(monomial) for monomial, _ in common.terms()), key=len)
        for monomial, _ in common.terms():
            content = {i: min(k, dict(monomial).get(i, 0)) for i, k in content.items() if i not in self.form.cycles}
        shift, poly = self._monomial(content.items())[1], {}
        for word, value in values.items():
            for monomial, number in (value * common).terms():
                cycles, own = self._monomial(monomial)
                poly[word, cycles, own - shift] = number
        return poly, common / self.form.field.monomial(tuple(content.items()))

    def _monomial(self, powers: Iterable[tuple[int, int]]) -> tuple[tuple[Word, ...], int]:
        cycles, monomial = list[Word](), 0
        for number, exponent in powers:
            if number in self.form.cycles:
                cycles += [self.form.cycles[number]] * exponent
            else:
                monomial += exponent << 8 * self._slots.setdefault(number, len(self._slots))
        return tuple(sorted(cycles)), monomial

    def _vectors(self, word: Word) -> list[tuple[int, bool]]:
        return [(i, self.letters[x].flipped) for i, x in enumerate(word) if len(self.letters[x].term.shape) == 1]

    def _rewrites(self, word: Word, starts: Iterable[int]) -> Iterator[Poly]:
        for start in starts:
            for length in self._lengths:
                if start + length <= len(word) and (rule := self._rules.get(word[start : start + length])) is not None:
                    yield {(word[:start] + own + word[start + length :], c, m): x for (own, c, m), x in rule.items()}

    def _word(self, word: Word) -> Poly:
        self.budget.spend(5 + len(word) * (1 + len(self._lengths) / 3))
        for rewritten in self._rewrites(word, range(len(word))):
            return self.reduced(rewritten)
        for (start, row), (end, next_row) in pairwise(self._vectors(word)):
            if row and not next_row:
                return scaled(self.cycle(word[start : end + 1]), self.word(word[:start] + word[end + 1 :]))
        return {(word, (), 0): ONE}

    def _cycle(self, word: Word) -> Poly:
        """The trace of a word that is not empty."""
        if (canonical := self._canonical(word)) != word:
            return self.cycle(canonical)
        rank, size = self.form.alphabet.rank, self.letters[word[0]].rows
        if len(vectors := self._vectors(word)) > 2:
            start = next(place for place, row in vectors if row)
            return self.trace(self.word(word[start:] + word[:start]), sympy.S.One)
        for start in range(len(word) if self._rules else 0):
            self.budget.spend(3 + len(self._lengths))
            turned, size = word[start:] + word[:start], self.letters[word[start]].rows
            for rewritten in self._rewrites(turned, [0]):
                if all(not own or rank(self._canonical(own)) < rank(word) for own, _, _ in rewritten):
                    return self.reduced(self.trace(rewritten, size))
        if self._traces and (solved := self._traces.reduce({word: ONE}))[1]:
            poly, denominator = self._cleared(solved[0])
            if denominator == 1:
                return {((), tuple(sorted((*c, w))) if w else c, m): x for (w, c, m), x in poly.items()}
        return {((), (word,), 0): ONE}

    def trace(self, poly: Poly, size: sympy.Expr) -> Poly:
        """The trace of a polynomial with so many rows."""
        result: Poly = {}
        for (word, cycles, monomial), value in poly.items():
            own = self.cycle(word) if word else self._size(size)
            add_to(result, own, value, monomial, cycles)
        return result

    def times(self, left: Poly, right: Poly) -> Poly:
        """The reduced product."""
        self.budget.spend(3 + 1.5 * len(left) * len(right))
        result: Poly = {}
        for (u, c, m), a in left.items():
            for (v, d, n), b in right.items():
                add_to(result, self.word(u + v), a * b, m + n, c + d)
        return result

    def transposed(self, poly: Poly) -> Poly:
        """The reduced transpose."""
        return self.reduced({(self.form.alphabet.mirrored(word), c, m): x for (word, c, m), x in poly.items()})

    def scalar(self, slot: int) -> Term:
        """The scalar in a slot of the monomials."""
        term = self.form.scalars[list(self._slots)[slot]]
        return self._originals.get(term, term)

    def powers(self, monomial: int) -> list[Term]:
        """The scalar factors of a monomial, as formulas."""
        return [self.scalar(slot) if k == 1 else self.scalar(slot) ** k for slot, k in exponents(monomial)]

    def array_factor(self, word: Word, like: Term) -> list[Term]:
        """The word as a list of one formula. The empty word is the identity, or no factor if `like` is a scalar."""
        return [self.word_term(word)] if word else [Identity(like.shape[0])] if like.shape else []

    def word_term(self, word: Word) -> Term:
        """A word that is not empty and not a row, as a formula."""
        return normal(self._restored(self.form.word_term(word)))

    def _restored(self, term: Term) -> Term:
        if term in self._originals or not term.operands:
            return self._originals.get(term, term)
        return term.with_operands(list(map(self._restored, term.operands)))

    def cycle_term(self, cycle: Word) -> Term:
        """The trace of a word as a formula, which is a dot product if the word has vectors."""
        if not self._vectors(cycle):
            return fn.trace(self.word_term(cycle))
        x, rest = self._opened(cycle)
        return Call("dot", x, self.word_term(rest))

    def bilinear_form(self, cycle: Word) -> tuple[Term, Term, Term]:
        """Returns the x, M and y of a cycle x'M y."""
        x, rest = self._opened(cycle)
        y = self.word_term(rest[-1:])
        return x, self.word_term(rest[:-1]) if rest[:-1] else Identity(y.shape[0]), y

    def _opened(self, cycle: Word) -> tuple[Term, Word]:
        """Rotates a cycle to x'w, and returns x and w."""
        start = next(place for place, row in self._vectors(cycle) if row)
        return self.word_term((self.letters[cycle[start]].mirror,)), cycle[start + 1 :] + cycle[:start]

    def multiple(self, number: Any, monomial: int, *factors: Term) -> Term:
        """A rational times a monomial times some formulas, with the sign in front and one fraction."""
        powers = [(self.scalar(slot), exponent) for slot, exponent in exponents(monomial)]
        above, below = ([x if abs(k) == 1 else x ** abs(k) for x, k in powers if k * side > 0] for side in (1, -1))
        top, bottom = product([Number(abs(fmpq(number).p)), *above]), product([Number(fmpq(number).q), *below])
        value = product([top if bottom == Number(1) else Call("divide", top, bottom), *factors])
        return -value if number < 0 else value

    def term(self, poly: Poly, like: Term) -> Term:
        """The polynomial as a formula with the shape of another."""
        parts = []
        for (word, cycles, monomial), value in sorted(poly.items(), key=lambda item: item[1] < 0):
            array = self.array_factor(word, like)
            parts.append(self.multiple(value, monomial, *map(self.cycle_term, cycles), *array))
        return total(parts, like)

    def coefficient(self, poly: Poly) -> Term:
        """Returns the scalar c of a polynomial c w, all of whose terms have the same word w."""
        return self.term({((), *key[1:]): value for key, value in poly.items()}, Number(1))

    def scalar_term(self, value: RationalFunction) -> Term:
        """A polynomial coefficient as a formula."""
        return self.term(self._cleared({(): value})[0], Number(1))
