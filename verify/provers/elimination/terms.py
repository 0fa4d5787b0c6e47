"""The term of a sum, multiplied out and bracketed so that all that does not depend on the index comes out."""

from collections.abc import Callable, Sequence

from lemmalab.theory.algebra.words import Word
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.deduction.sequent import normal
from lemmalab.verify.provers.squares.polynomials import Key, Ring, exponents, product, total


class Summand:
    """A normal form for the terms of sums. The factors of a monomial that vary with the index get one spelling."""

    def __init__(self, varies: Callable[[Term], bool], budget: Budget) -> None:
        self._varies, self._ring = varies, Ring((), budget)
        self._letters, self._mirrored = self._ring.letters, self._ring.form.alphabet.mirrored

    def arranged(self, term: Term) -> Term:
        """Multiplies the formula out, and brackets the factors that vary in each monomial."""
        poly, denominator = self._ring.of(term)
        below = [] if denominator == 1 else [1 / self._ring.scalar_term(denominator)]
        return normal(total([self._monomial([Number(x), *below], key, term) for key, x in poly.items()], term))

    def _monomial(self, scalars: list[Term], key: Key, like: Term) -> Term:
        ring, (word, cycles, monomial) = self._ring, key
        scalars += ring.powers(monomial)
        opened = None if self._span(word) else next(filter(self._span, cycles), None)
        scalars += [self._cycle(each, []) for i, each in enumerate(cycles) if each != opened or each in cycles[:i]]
        fixed, moving = ([x for x in scalars if self._varies(x) == own] for own in (False, True))
        moving.sort(key=plain)
        if self._span(word):
            return product([*fixed, self._array(word, moving)])
        array = ring.array_factor(word, like)
        return product([*fixed, self._cycle(opened, moving) if opened else product(moving), *array])

    def _span(self, word: Word) -> range:
        """From the first letter that varies to the last."""
        places = [i for i, each in enumerate(word) if self._varies(self._letters[each].term)]
        return range(places[0], places[-1] + 1) if places else range(0)

    def _spelling(self, word: Word) -> list[tuple[bool, str]]:
        return [(self._letters[each].flipped, plain(self._letters[each].term)) for each in word]

    def _vectors(self, word: Word) -> list[int]:
        return [i for i, each in enumerate(word) if len(self._letters[each].term.shape) == 1]

    def _array(self, word: Word, scalars: Sequence[Term]) -> Term:
        """A vector or a matrix, with the scalars that vary beside the letters that do."""
        span, term = self._span(word), self._ring.word_term
        if not span or self._vectors(word[:-1]):
            return product([*scalars, term(word)])
        before, middle, after = word[: span.start], word[span.start : span.stop], word[span.stop :]
        own = middle if self._vectors(middle) else min(middle, self._mirrored(middle), key=self._spelling)
        value = product([*scalars, term(own)])
        value = value if own == middle else value.T
        value = Call("matmul", term(before), value) if before else value
        return Call("matmul", value, term(after)) if after else value

    def _cycle(self, cycle: Word, scalars: Sequence[Term]) -> Term:
        """A trace or an inner product, opened where the fewest letters stay under the sum."""
        turns = [x[start:] + x[:start] for x in (cycle, self._mirrored(cycle)) for start in range(len(cycle))]
        if not self._vectors(cycle):
            return fn.trace(self._array(min(turns, key=lambda x: (len(self._span(x)), self._spelling(x))), scalars))
        rows = (x for x in turns if self._vectors(x[:1]) and self._letters[x[0]].flipped)
        word = min(rows, key=lambda x: (bool(self._span(x[:1])), self._spelling(x)))
        row = self._ring.word_term(self._mirrored(word[:1]))
        if self._varies(row):
            return product([*scalars, Call("dot", row, self._ring.word_term(word[1:]))])
        return Call("dot", row, self._array(word[1:], scalars))

    def is_symmetric(self, term: Term) -> bool:
        """Whether it is a matrix each of whose monomials is its own transpose."""
        square = len(term.shape) == 2 and term.shape[0] == term.shape[1]
        return square and all(word == self._mirrored(word) for word, _, _ in self._ring.of(term)[0])

    def solved(self, unknown: Term, zero: Term) -> Term | None:
        """Solves zero == 0 for the unknown, if that occurs in just one term, times a number or a monomial."""
        ring = self._ring
        ((word, _, power),) = ring.of(unknown)[0]
        poly, denominator = ring.of(zero)
        letters, slots = {*word, *self._mirrored(word)}, dict(exponents(power)).keys()
        own = [x for x in poly if letters & {*x[0], *sum(x[1], ())} or slots & dict(exponents(x[2])).keys()]
        if (
            denominator != 1
            or len(own) != 1
            or own[0][:2] != (word, ())
            or slots & dict(exponents(own[0][2] - power)).keys()
        ):
            return None
        factor, shift = poly.pop(own[0]), own[0][2] - power
        return normal(ring.term({(*key[:2], key[2] - shift): -x / factor for key, x in poly.items()}, unknown))
