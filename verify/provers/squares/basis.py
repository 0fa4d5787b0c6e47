"""The squares that may occur in a proof. They grow from the goal, by matching words.

A square is m s u'g u, or m s tr(u'g u h): m is a monomial that is not negative, s a product of scalar facts, and g and
h are semidefinite. A candidate is kept if enough of its terms, times some m, occur in the goal or in an earlier square.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations

import sympy

from lemmalab.theory.algebra.words import ONE, Word
from lemmalab.theory.core.terms import Identity, Number, Term
from lemmalab.theory.deduction.inference import Inference
from lemmalab.verify.provers.squares.polynomials import UNIT, Body, Key, Poly, Ring, add_to, exponents, packed, scaled

_LONGEST_ROOT = 60  # terms of a formula that serves as a u
_LONGEST_PRODUCT = 64  # terms of u'g u h before it is reduced; ten times as many in a wide search


@dataclass(frozen=True, eq=False)
class Constraint:
    """A polynomial that the `premises` show to be not negative, or zero. It equals the `factors` times `term`."""

    poly: Poly
    term: Term
    premises: tuple[Inference, ...]
    factors: tuple[Term, ...] = ()
    strict: bool = False

    @property
    def has_traces(self) -> bool:
        return any(cycles for _, cycles, _ in self.poly)


@dataclass(frozen=True, eq=False)
class Root:
    """The u of a square. `columns` is None for a vector or a scalar, and `rows` is None for a row or a scalar."""

    poly: Poly
    rows: sympy.Expr | None
    columns: sympy.Expr | None
    term: Callable[[], Term]  # u as a formula, or its transpose if u is a row
    cost: float


@dataclass(frozen=True)
class Weights:
    """What the squares of one Gram matrix share. A g or h that is None is the identity."""

    rows: sympy.Expr | None
    columns: sympy.Expr | None
    g: Constraint | None
    h: Constraint | None
    scalars: tuple[Constraint, ...]
    odd: int  # the monomial m without its square part


@dataclass(frozen=True)
class Limits:
    """The size of one search: its rounds of growth, its kinds of u, and the most scalar facts in one square."""

    rounds: int
    roots: int  # 0: letters and parts of the formulas; 1: also parts of words; 2: also a letter times any of those
    scalars: int
    most_unknowns: int
    wide: bool = True  # whether it takes long products, and the facts that are not `near`


@dataclass
class Constraints:
    """The facts that a search may use."""

    matrices: list[Constraint] = field(default_factory=list)
    scalars: list[Constraint] = field(default_factory=list)
    equations: list[Constraint] = field(default_factory=list)
    near: set[Constraint] = field(default_factory=set)  # the matrices that are most likely to matter


class Basis:
    """The squares for one goal. `size` is its number of rows, or None if it is a scalar.

    `sign(slot)` is 2 for a scalar that is positive, 1 if it is not negative, and otherwise 0.
    """

    def __init__(
        self, ring: Ring, size: sympy.Expr | None, facts: Constraints, parts: Sequence[Term], sign: Callable[[int], int]
    ) -> None:
        self._ring, self._size, self._facts, self._parts, self._sign = ring, size, facts, parts, sign
        self.blocks = dict[Weights, dict[tuple[Root, int], None]]()
        self.free = dict[tuple[Constraint, Key], Poly]()
        self._support, self._roots = dict[Body, dict[int, None]](), dict[object, Root]()
        self._left, self._square = cache(self._left_part), cache(self._product)
        self.scalar, self._split = cache(self._scalar_product), cache(self._split_monomial)

    def start(self, goal: Poly) -> None:
        """Forgets all squares, but not the products that were computed."""
        self.blocks, self.free, self._support = {}, {}, {}
        self._cover(goal, 0)

    def _cover(self, poly: Poly, shift: int) -> None:
        for word, cycles, monomial in poly:
            self._support.setdefault((word, cycles), {})[monomial + shift] = None

    def _left_part(self, g: Constraint | None, u: Root) -> Poly:
        transposed = self._ring.transposed(u.poly)
        return self._ring.times(transposed, g.poly) if g else transposed

    def _product(self, g: Constraint | None, h: Constraint | None, u: Root, v: Root) -> Poly:
        """u'g v, and its transpose too unless u is v; for a scalar goal, their trace with h."""
        ring = self._ring
        poly = ring.times(self._left(g, u), v.poly)
        if self._size is not None:
            return poly if u is v else add_to(ring.times(self._left(g, v), u.poly), poly)
        if u.columns is not None:
            poly = ring.trace(ring.times(poly, h.poly) if h else poly, u.columns)
        return poly if u is v else add_to({}, poly, 2 * ONE)

    def _scalar_product(self, scalars: tuple[Constraint, ...]) -> Poly:
        return scaled(scalars[0].poly, self.scalar(scalars[1:])) if scalars else UNIT

    def entry(self, weights: Weights, first: tuple[Root, int], second: tuple[Root, int]) -> Poly:
        """Returns the polynomial that the Gram matrix's entry for these two elements multiplies."""
        poly = self._square(weights.g, weights.h, first[0], second[0])
        poly = scaled(self.scalar(weights.scalars), poly) if weights.scalars else poly
        self._ring.budget.spend(5 + 2 * len(poly))
        twice = first[0] is second[0] and first != second
        return add_to({}, poly, 2 * ONE if twice else ONE, weights.odd + first[1] + second[1])

    def _split_monomial(self, monomial: int) -> tuple[int, int] | None:
        """m as its odd part and the root of the rest, if it is evidently defined and not negative."""
        powers = exponents(monomial)
        if any(abs(k) > 12 or self._sign(slot) < (2 if k < 0 else k % 2) for slot, k in powers):
            return None
        return packed((slot, k % 2) for slot, k in powers), packed((slot, k // 2) for slot, k in powers)

    def _word_root(self, word: Word) -> Root:
        if word not in self._roots:
            ring, first, last = self._ring, self._ring.letters[word[0]], self._ring.letters[word[-1]]
            rows = None if len(first.term.shape) == 1 and first.flipped else first.rows
            columns = None if len(last.term.shape) == 1 and not last.flipped else last.columns
            written = ring.form.alphabet.mirrored(word) if rows is None else word
            self._roots[word] = Root(ring.word(word), rows, columns, lambda: ring.word_term(written), 1 + len(word) / 4)
        return self._roots[word]

    def _term_root(self, term: Term, row: bool = False) -> Iterator[Root]:
        if (term, row) not in self._roots:
            poly, denominator = self._ring.of(term)
            shape = (None, term.shape[0]) if row else (*term.shape, None, None)[:2]
            poly = self._ring.transposed(poly) if row else poly
            self._roots[term, row] = Root(poly if denominator == 1 else {}, shape[0], shape[1], lambda: term, 1.1)
        if 0 < len(self._roots[term, row].poly) <= _LONGEST_ROOT:
            yield self._roots[term, row]

    def _candidate_roots(self, level: int) -> list[Root]:
        letters, words = self._ring.letters, dict[Word, None]()
        sizes = {size: None for part in self._parts for size in part.shape}
        found = [*(x for size in sizes for x in self._term_root(Identity(size))), *self._term_root(Number(1))]
        for part in self._parts:
            found += self._term_root(part)
            found += self._term_root(part.T) if len(part.shape) == 2 else self._term_root(part, row=True)
        for word, cycles in self._support:
            for start in range(len(word)) if level else ():
                words[word[start:]] = words[self._ring.form.alphabet.mirrored(word[: start + 1])] = None
            for cycle in cycles if self._size is None else ():
                for own in (cycle, self._ring.form.alphabet.mirrored(cycle)):
                    ends = range(1, min(len(own), len(own) // 2 + 2) + 1 if level else 2)
                    words |= {(own[start:] + own[:start])[:end]: None for start in range(len(own)) for end in ends}
        words |= {(number,): None for number in range(len(letters))}
        words |= {self._ring.form.alphabet.mirrored(word): None for word in words if self._size is None}
        if level > 1:
            fitting = [(x, word) for word in words for x, own in enumerate(letters) if len(own.term.shape) == 2]
            words |= {(x, *word): None for x, word in fitting if letters[x].columns == letters[word[0]].rows}

        found += (self._word_root(word) for word in words if self._can_be_root(word))
        wanted = (
            x
            for x in found
            if (x.rows is not None or x.columns is None if self._size is None else x.columns == self._size)
        )
        distinct = {
            _up_to_scale(each.poly, each.rows, each.columns): each for each in reversed(list(wanted)) if each.poly
        }
        return list(distinct.values())[::-1]

    def _can_be_root(self, word: Word) -> bool:
        """Whether the word has at most one vector, and that at its proper end."""
        letters = [self._ring.letters[each] for each in word]
        vectors = [place for place, each in enumerate(letters) if len(each.term.shape) == 1]
        return not vectors or (
            len(vectors) == 1 and vectors[0] == (0 if letters[vectors[0]].flipped else len(word) - 1)
        )

    def _candidates(
        self, limits: Limits
    ) -> Iterator[tuple[Root, Constraint | None, Constraint | None, tuple[Constraint, ...]]]:
        facts = self._facts
        simple = [each for each in facts.scalars if not each.has_traces and len(each.poly) <= 6]
        pairs = [*combinations(simple, 2)] if limits.scalars > 1 and len(simple) <= 8 else []
        products = [(), *((each,) for each in simple if limits.scalars), *pairs]
        matrices = [each for each in facts.matrices if limits.wide or each in facts.near]
        places = {each: place for place, each in enumerate((None, *matrices))}
        for u in self._candidate_roots(limits.roots):
            if u.rows is None and u.columns is None:
                others = [each for each in facts.scalars if each not in simple]
                yield from ((u, None, None, own) for own in products)
                yield from ((u, None, None, (each,)) for each in simple if not limits.scalars)
                yield from ((u, None, None, (each, *own)) for each in others for own in products)
                continue
            lefts, rights = ([None, *(x for x in matrices if x.term.shape[0] == n)] for n in (u.rows, u.columns))
            for g in lefts:
                for h in rights if self._size is None else [None]:
                    # tr(u'g u h) is also tr(u h u'g).
                    twin = self._size is None and u.columns is not None and places[g] < places[h]
                    length = len(u.poly) ** 2 * len(g.poly if g else UNIT) * len(h.poly if h else UNIT)
                    if twin or length > (_LONGEST_PRODUCT * 10 if limits.wide else _LONGEST_PRODUCT):
                        continue
                    poly = self._square(g, h, u, u)
                    if any(key[:2] in self._support for key in poly):
                        yield from ((u, g, h, own) for own in products)
                    if self._size is not None and g is None and u.poly == UNIT:
                        yield from ((u, g, h, (each,)) for each in facts.scalars if each not in simple)

    def grow(self, limits: Limits, *, plain: bool = False) -> bool:
        """Adds one round of squares, only unweighted ones if `plain`. Returns whether anything was added."""
        found = list[tuple[float, Weights, tuple[Root, int], Poly, int]]()
        for u, g, h, scalars in self._candidates(Limits(1, limits.roots, 0, 0, limits.wide) if plain else limits):
            if plain and (g or h or scalars):
                continue
            poly = self._square(g, h, u, u)
            poly = scaled(self.scalar(scalars), poly) if scalars else poly
            shifts = Counter(own - key[2] for key in poly for own in self._support.get(key[:2], ()))
            self._ring.budget.spend(10 + 2 * len(poly) + shifts.total())
            bodies = Counter(key[2] for key in poly)
            needed = 1 if len(poly) <= 5 or u.rows is None else min(len(poly), max(bodies.values())) / 2
            for shift, count in shifts.items():
                if count >= needed and (parts := self._split(shift)):
                    weights = Weights(u.rows, u.columns, g, h, scalars, parts[0])
                    if (u, parts[1]) not in self.blocks.get(weights, ()):
                        score = count / len(poly) - (u.cost + len(scalars)) / 20
                        found.append((score, weights, (u, parts[1]), poly, shift))
        columns = [] if plain else list(self._multiples())
        unknowns, added = sum(len(each) * (len(each) + 1) // 2 for each in self.blocks.values()), bool(columns)
        for _, weights, element, poly, shift in sorted(found, key=lambda each: -each[0]):
            if unknowns < limits.most_unknowns * (1.5 if plain else 1):
                self.blocks.setdefault(weights, {})[element] = None
                unknowns, added = unknowns + len(self.blocks[weights]), True
                self._cover(poly, shift)
        for fact, key in columns[: limits.most_unknowns // 4]:
            self.free[fact, key] = self._ring.times(fact.poly, {key: ONE})
            self._cover(self.free[fact, key], 0)
        return added

    def _multiples(self) -> Iterator[tuple[Constraint, Key]]:
        """The multiples of scalar equations that have a term in the support."""
        for fact in self._facts.equations:
            telling = [key for key in fact.poly if key[1] or key[2]]
            self._ring.budget.spend(len(telling) * sum(map(len, self._support.values())) * 3)
            for (word, cycles), monomials in self._support.items():
                # A constant matches every term, so it counts only against the scalars, as in u'u = 1.
                for _, own, part in fact.poly if fact.has_traces and not word and not cycles else telling:
                    if not Counter(own) - Counter(cycles):
                        rest = tuple(sorted((Counter(cycles) - Counter(own)).elements()))
                        for monomial in monomials:
                            present = dict(exponents(monomial))
                            divides = all(present.get(slot, 0) * k >= k * k for slot, k in exponents(part))
                            defined = all(k > 0 or self._sign(slot) == 2 for slot, k in exponents(monomial - part))
                            if divides and defined and (fact, (word, rest, monomial - part)) not in self.free:
                                yield fact, (word, rest, monomial - part)


def _up_to_scale(poly: Poly, *shape: object) -> object:
    """The same for all multiples of a polynomial by a number and a monomial."""
    lead = min(poly)
    return frozenset(((*key[:2], key[2] - lead[2]), value / poly[lead]) for key, value in poly.items()), shape
