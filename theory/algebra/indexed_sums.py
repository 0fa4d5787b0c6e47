"""Formulas with sums over indices multiplied out, for all sizes and all numbers of members.

Each formula becomes a sum of monomials. A monomial is a word of matrices and vectors, times scalars, under conditions
and inside sums. A sum whose index must equal another is replaced by that one term, and bound indices have standard
names. So two formulas with the same monomials are equal wherever both are defined. Whatever is not a sum, a product, a
transpose, an entry or a choice of cases is a letter.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, reduce
from itertools import chain, count, permutations, product
from math import factorial, prod
from typing import Any, NamedTuple, TypeAlias

import sympy

from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.generators import Loop, bound_by, unpacked
from lemmalab.theory.core.integers import exact_value
from lemmalab.theory.core.scope import free_symbols, substitute, substitution
from lemmalab.theory.core.terms import Call, Defined, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms

MOST_MONOMIALS = 4000
MOST_LISTED = 64  # entries of a vector or matrix in brackets that is multiplied out
_MOST_PERMUTED, _MOST_ORDERS = 4, 720  # sums in one monomial that are tried in every order; orders of more sums
_HIGHEST_POWER = 64
_OPPOSITES = {"==": "!=", "!=": "=="}
_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}  # of left - right
Ranges: TypeAlias = Mapping[Term, Sequence[Term | None]]  # the least and the greatest value of some whole numbers


class Letter(NamedTuple):
    """A matrix or a column. If it is `flipped`, its transpose."""

    term: Term
    flipped: bool = False

    @property
    def is_vector(self) -> bool:
        return len(self.term.shape) == 1


Word: TypeAlias = tuple[Letter, ...]


@dataclass(frozen=True)
class Monomial:
    """The sum over `loops`, where the `conditions` hold, of the product of the other three.

    `powers` are scalars with their exponents. Each of the `inner_products` is a word from a row to a column. The empty
    `word` is 1, or an identity matrix.
    """

    loops: tuple[Loop, ...] = ()
    conditions: tuple[Term, ...] = ()
    powers: tuple[tuple[Term, int], ...] = ()
    inner_products: tuple[Word, ...] = ()
    word: Word = ()

    @property
    def terms(self) -> list[Term]:
        """Its scalars and letters."""
        letters = (letter.term for word in (*self.inner_products, self.word) for letter in word)
        return [*(base for base, _ in self.powers), *letters]

    def degree(self, symbol: Symbol) -> int:
        """How often the symbol is a factor."""
        return dict(self.powers).get(symbol, 0) if not symbol.shape else self.terms.count(symbol)

    def at(self, values: Mapping[Symbol, Term]) -> "Monomial":
        """The monomial with other formulas for some indices, also for those that its loops bind."""
        put = substitution(values)

        def word(own: Word) -> Word:
            return tuple(Letter(put(letter.term), letter.flipped) for letter in own)

        loops = (Loop("for", put(x.variable), tuple(map(put, x.parts))) for x in self.loops)  # type: ignore[arg-type]
        powers = tuple((put(base), exponent) for base, exponent in self.powers)
        conditions = tuple(map(put, self.conditions))
        return Monomial(tuple(loops), conditions, powers, tuple(map(word, self.inner_products)), word(self.word))


Polynomial: TypeAlias = dict[Monomial, Fraction]
ONE: Polynomial = {Monomial(): Fraction(1)}


def unit(size: sympy.Expr, position: Term | int) -> Term:
    """The vector with a 1 at this position, and 0 elsewhere."""
    return Call("column", Identity(size), position)


def is_unit(term: Term) -> bool:
    """Whether the formula is a `unit`."""
    return is_call(term, "column") and isinstance(term.operands[0], Identity)


def is_decimal(term: Term) -> bool:
    """Whether the formula is a number that was typed with a point or an exponent."""
    return isinstance(term, Defined) and isinstance(term.body, Number) and not term.name.name[0].isalpha()


def from_entries(listed: Term) -> Term:
    """A vector or matrix in brackets, as a sum of multiples of unit vectors."""
    parts = ((unit(listed.shape[0], place), each) for place, each in enumerate(listed.operands, start=1))
    return Call("add", *(Call("outer", own, each) if each.shape else each * own for own, each in parts))


def added(*polynomials: Polynomial) -> Polynomial:
    """The sum."""
    return _collected(item for polynomial in polynomials for item in polynomial.items())


def scaled(factor: Fraction | int, polynomial: Polynomial) -> Polynomial:
    """A multiple."""
    return _collected((monomial, factor * value) for monomial, value in polynomial.items())


def _collected(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    total: Polynomial = {}
    for monomial, value in terms:
        total[monomial] = total.get(monomial, 0) + value
    return {monomial: value for monomial, value in total.items() if value}


@cache
def _bound(position: int) -> Symbol:
    return Symbol(f"#sum {position}", "j", "")


def _taken_apart(term: Term) -> tuple[Any, ...]:
    return (term.operation, *term.operands) if isinstance(term, Call) else ()


def _conjuncts(condition: Term) -> Iterator[Term]:
    if is_call(condition, "and"):
        yield from (part for each in condition.operands for part in _conjuncts(each))
    elif is_call(condition, "not") and getattr(inner := condition.operands[0], "operation", "") in _OPPOSITES:
        yield Call(_OPPOSITES[inner.operation], *inner.operands) if not inner.operands[0].shape else condition
    else:
        yield condition


def _is_below(low: Term | None, high: Term | None, ranges: Ranges, *, strictly: bool) -> bool:
    """True only if the ranges show that the first is below the second, or at most that."""
    if low is None or high is None:
        return False
    if isinstance(low, Number) and isinstance(high, Number):
        return low.value < high.value if strictly else low.value <= high.value
    pairs = [
        *([(ranges[low][1], high)] if low in ranges else []),
        *([(low, ranges[high][0])] if high in ranges else []),
    ]
    return (low == high and not strictly) or any(_is_below(*pair, ranges, strictly=strictly) for pair in pairs)


class IndexedAlgebra:
    """One calculation. `ranges` has all its free indices, and `is_symmetric` says which letters are symmetric."""

    def __init__(self, ranges: Ranges, is_symmetric: Callable[[Term], bool]) -> None:
        self._ranges, self._is_symmetric = ranges, cache(is_symmetric)
        self._ranks: dict[Term, int] = {}
        self._names = count()
        self.of, self._normal = cache(self._of), cache(self._normalised)

    def part(self, term: Term, probes: Sequence[Symbol]) -> Polynomial:
        """The terms of the formula that are of first degree in each of these symbols."""
        return {x: value for x, value in self.of(term).items() if all(x.degree(probe) == 1 for probe in probes)}

    def coefficient(self, polynomial: Polynomial, probe: Symbol, *, scalar: bool) -> Polynomial:
        """The C for which a vector that is linear in the probe is C probe. For a `scalar`, it is C'probe."""

        def without(monomial: Monomial) -> Monomial:
            if not probe.shape:
                return replace(monomial, powers=tuple(each for each in monomial.powers if each[0] != probe))
            if monomial.word[-1:] == (Letter(probe),):
                return replace(monomial, word=monomial.word[:-1])
            own = next(word for word in monomial.inner_products if probe in (word[0].term, word[-1].term))
            row = (own if own[-1].term == probe else self.mirrored(own))[:-1]
            others = tuple(word for word in monomial.inner_products if word is not own)
            return replace(monomial, inner_products=others, word=self.mirrored(row) if scalar else monomial.word + row)

        return self._mapped(polynomial, without)

    def mirrored(self, word: Word) -> Word:
        """The transpose of a word."""
        return tuple(x if self._is_own_transpose(x.term) else Letter(x.term, not x.flipped) for x in reversed(word))

    def _is_own_transpose(self, term: Term) -> bool:
        return len(term.shape) == 2 and term.shape[0] == term.shape[1] and self._is_symmetric(term)

    def _mapped(self, polynomial: Polynomial, change: Callable[[Monomial], Monomial]) -> Polynomial:
        return added(*(scaled(value, self._normal(change(each))) for each, value in polynomial.items()))

    def _transposed(self, polynomial: Polynomial) -> Polynomial:
        return self._mapped(polynomial, lambda each: replace(each, word=self.mirrored(each.word)))

    def _product(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if len(left) * len(right) > MOST_MONOMIALS:
            raise TooLarge(f"multiplied out, it has over {MOST_MONOMIALS} terms; name its constant parts under let")

        def times(first: Monomial, second: Monomial) -> Monomial:
            if first.loops and second.loops:
                second = second.at({x: _bound(k) for k, x in enumerate(bound_by(second.loops), len(first.loops))})
            return Monomial(*(a + b for a, b in zip(vars(first).values(), vars(second).values(), strict=True)))

        pairs = ((times(x, y), a * b) for x, a in left.items() for y, b in right.items())
        return added(*(scaled(value, self._normal(monomial)) for monomial, value in pairs))

    def _of(self, term: Term) -> Polynomial:
        """The formula multiplied out. Raises `TooLarge`."""
        if isinstance(term, Number | Zero | Identity):
            return scaled(term.value if isinstance(term, Number) else int(isinstance(term, Identity)), ONE)
        if is_decimal(term):
            return self.of(term.body)
        match _taken_apart(term):
            case "add", *parts:
                return added(*map(self.of, parts))
            case "negate", part:
                return scaled(-1, self.of(part))
            case (("times" | "matmul"), *parts):
                return reduce(self._product, map(self.of, parts))
            case "dot", left, right:
                return self._product(self._transposed(self.of(left)), self.of(right))
            case "outer", left, right:
                return self._product(self.of(left), self._transposed(self.of(right)))
            case "transpose", part:
                return self._transposed(self.of(part))
            case "divide", top, bottom:
                return self._product(self.of(top), self._reciprocal(bottom))
            case "power", base, Number(value=power) if power in range(_HIGHEST_POWER):
                return reduce(self._product, [self.of(base)] * int(power), ONE)
            case "entry", vector, position:
                return self.of(unit(vector.shape[0], position) @ vector)
            case "matrix_entry", matrix, row, column:
                return self.of(unit(matrix.shape[0], row) @ (matrix @ unit(matrix.shape[1], column)))
            case (("vector" | "rows"), *_) if prod(term.shape) <= MOST_LISTED:
                return self.of(from_entries(term))
            case "when", condition, then, otherwise:
                return added(
                    self._where(condition, self.of(then)), self._where(Call("not", condition), self.of(otherwise))
                )
            case "sum_of", generator:
                return self._sum(generator)
        return self._normal(Monomial(word=(Letter(term),)) if term.shape else Monomial(powers=((term, 1),)))

    def _reciprocal(self, term: Term) -> Polynomial:
        if is_decimal(term) or (isinstance(term, Number) and term.value):
            return scaled(1 / term.value, ONE) if isinstance(term, Number) else self._reciprocal(term.body)
        match _taken_apart(term):
            case "times", *parts:
                return reduce(self._product, map(self._reciprocal, parts))
            case "negate", part:
                return scaled(-1, self._reciprocal(part))
            case "divide", top, bottom:
                return self._product(self._reciprocal(top), self.of(bottom))
            case "power", base, Number(value=power) if power in range(_HIGHEST_POWER):
                return reduce(self._product, [self._reciprocal(base)] * int(power), ONE)
        return self._normal(Monomial(powers=((term, -1),)))

    def _where(self, condition: Term, polynomial: Polynomial) -> Polynomial:
        return self._mapped(polynomial, lambda each: replace(each, conditions=(condition, *each.conditions)))

    def _sum(self, generator: Term) -> Polynomial:
        """The variables get new names first, so that none is captured."""
        loops, element = unpacked(generator)
        names = {x: Symbol(f"#new {next(self._names)}", "j", "") for x in bound_by(loops)}
        conditions = tuple(x.parts[0] for x in loops if not x.variable)
        outer = Monomial(tuple(x for x in loops if x.variable), conditions).at(names)
        return self._mapped(
            self.of(substitute(element, names)),
            lambda each: replace(each, loops=outer.loops + each.loops, conditions=outer.conditions + each.conditions),
        )

    def _normalised(self, monomial: Monomial) -> Polynomial:
        """A multiple of one monomial in its standard form, or zero."""
        monomial = _with_inner_products(monomial)
        ranges = dict(self._ranges)
        ranges.update((x.variable, x.parts) for x in monomial.loops if x.variable)
        conditions = {x: self._truth(x, ranges) for each in monomial.conditions for x in _conjuncts(each)}
        if False in conditions.values():
            return {}
        monomial = replace(monomial, conditions=tuple(x for x, truth in conditions.items() if truth is None))
        if numbers := [(x, k) for x, k in monomial.powers if isinstance(x, Number) and x.value]:  # once were indices
            rest = replace(monomial, powers=tuple(each for each in monomial.powers if each not in numbers))
            return scaled(prod(x.value**k for x, k in numbers), self._normal(rest))
        if (shorter := self._with_one_sum_fewer(monomial, ranges)) is not None:
            return shorter
        forms = (self._standard(replace(monomial, loops=x)) for x in self._orders(monomial) if _is_nested(x))
        return {min(forms, key=self._key): Fraction(1)}

    def _orders(self, monomial: Monomial) -> Iterable[tuple[Loop, ...]]:
        """The orders of the sums to try. Many sums are sorted by how their indices are used, and only ties move."""
        if len(monomial.loops) <= _MOST_PERMUTED:
            return permutations(monomial.loops)
        depths, alike = dict[Symbol, int](), dict[tuple[Any, ...], list[Loop]]()
        indices = bound_by(monomial.loops)
        for loop, index in zip(monomial.loops, indices, strict=True):
            depths[index] = 1 + max((depths.get(x, 0) for end in loop.parts for x in free_symbols(end)), default=0)
            put = substitution({x: _bound(-1 if x == index else -2) for x in indices})
            uses = (self._oriented(put(x)) for x in (*monomial.terms, *monomial.conditions) if index in free_symbols(x))
            ends = (self._rank(put(end)) for end in loop.parts)
            alike.setdefault((depths[index], *ends, *sorted(map(self._rank, uses))), []).append(loop)
        if prod(factorial(len(each)) for each in alike.values()) > _MOST_ORDERS:
            return [monomial.loops]
        return (tuple(chain(*each)) for each in product(*(permutations(alike[key]) for key in sorted(alike))))

    def _truth(self, condition: Term, ranges: Ranges) -> bool | None:
        """The truth of a comparison of scalars, if its form or the ranges settle it."""
        if (value := exact_value(condition, lambda _: None)) is not None:
            return bool(value)
        sign, *sides = _taken_apart(condition) or ("",)
        # A sum in a condition would take a standard name for its index, and might capture one of the monomial's.
        if sign not in _SIGNS or sides[0].shape or any(is_call(each, "sum_of") for each in subterms(condition)):
            return None
        left, right = sides
        if (gap := self.of(left - right)).keys() <= ONE.keys():
            possible = {(sum(gap.values()) > 0) - (sum(gap.values()) < 0)}
        else:
            possible = {
                *([] if _is_below(right, left, ranges, strictly=False) else [-1]),
                *([] if any(_is_below(a, b, ranges, strictly=True) for a, b in (sides, sides[::-1])) else [0]),
                *([] if _is_below(left, right, ranges, strictly=False) else [1]),
            }
        return True if possible <= _SIGNS[sign] else False if possible.isdisjoint(_SIGNS[sign]) else None

    def _with_one_sum_fewer(self, monomial: Monomial, ranges: Ranges) -> Polynomial | None:
        """An index that equals an earlier or a free one takes its value. One that nothing depends on is counted."""
        for place, loop in reversed(list(enumerate(monomial.loops))):
            (index,), (low, high), later = bound_by([loop]), loop.parts, bound_by(monomial.loops[place:])
            rest = replace(monomial, loops=monomial.loops[:place] + monomial.loops[place + 1 :])
            equations = (each.operands for each in rest.conditions if is_call(each, "==") and index in each.operands)
            for value in (side for sides in equations for side in sides if side not in later):
                if value in ranges or (isinstance(value, Number) and value.value.denominator == 1):
                    inside = (Call("<=", low, value), Call("<=", value, high))
                    return self._normal(replace(rest, conditions=(*rest.conditions, *inside)).at({index: value}))
            parts = (*rest.terms, *rest.conditions, *(end for each in rest.loops for end in each.parts))
            is_counted = low == Number(1) and not high.operands and _is_below(Number(0), high, ranges, strictly=False)
            if is_counted and not any(index in free_symbols(part) for part in parts):
                if high in bound_by(rest.loops):  # then it must stay inside its own sum
                    return self._normal(replace(rest, powers=(*rest.powers, (high, 1))))
                return self._product(self.of(high), self._normal(rest))
        return None

    def _standard(self, monomial: Monomial) -> Monomial:
        names = {x: _bound(k) for k, x in enumerate(bound_by(monomial.loops)) if x != _bound(k)}
        monomial, powers = monomial.at(names) if names else monomial, dict[Term, int]()
        for base, exponent in monomial.powers:
            powers[base] = powers.get(base, 0) + exponent
        inner = (min(word, self.mirrored(word), key=self._word_key) for word in monomial.inner_products)
        return replace(
            monomial,
            conditions=tuple(sorted(dict.fromkeys(map(self._oriented, monomial.conditions)), key=self._rank)),
            powers=tuple(sorted((each for each in powers.items() if each[1]), key=lambda each: self._rank(each[0]))),
            inner_products=tuple(sorted(inner, key=self._word_key)),
        )

    def _oriented(self, condition: Term) -> Term:
        """An equation has a bound index first, and a number last."""
        if getattr(condition, "operation", "") not in _OPPOSITES:
            return condition
        sides = sorted(condition.operands, key=lambda x: (isinstance(x, Number), x in self._ranges, self._rank(x)))
        return Call(condition.operation, *sides)

    def _rank(self, term: Term) -> int:
        return self._ranks.setdefault(term, len(self._ranks))

    def _word_key(self, word: Word) -> list[tuple[int, bool]]:
        return [(self._rank(letter.term), letter.flipped) for letter in word]

    def _key(self, monomial: Monomial) -> tuple[object, ...]:
        ends = [self._rank(end) for loop in monomial.loops for end in loop.parts]
        words = [self._word_key(word) for word in (monomial.word, *monomial.inner_products)]
        powers = [(self._rank(base), exponent) for base, exponent in monomial.powers]
        return ends, words, powers, list(map(self._rank, monomial.conditions))


def _is_nested(loops: Sequence[Loop]) -> bool:
    """Whether no range depends on a later loop."""
    ends = ((end, bound_by(loops[place:])) for place, loop in enumerate(loops) for end in loop.parts)
    return all(free_symbols(end).isdisjoint(later) for end, later in ends)


def _with_inner_products(monomial: Monomial) -> Monomial:
    """Each part of the word from a row to a column is a scalar. That of two unit vectors is a condition."""
    word, inner, conditions, row = list[Letter](), list[Word](), list(monomial.conditions), None
    for letter in monomial.word:
        word.append(letter)
        if letter.is_vector and letter.flipped:
            row = len(word) - 1
        elif letter.is_vector and row is not None:
            if len(word) - row == 2 and is_unit(word[row].term) and is_unit(letter.term):
                conditions.append(Call("==", word[row].term.operands[1], letter.term.operands[1]))
            else:
                inner.append(tuple(word[row:]))
            word, row = word[:row], None
    return Monomial(monomial.loops, tuple(conditions), monomial.powers, (*monomial.inner_products, *inner), tuple(word))
