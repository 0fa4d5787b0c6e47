"""A polynomial with sums over indices as an author would write it, with common factors taken out.

None of this is trusted: whoever prints the formula multiplies it out again.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import takewhile
from operator import matmul, mul
from typing import TypeAlias

from lemmalab.theory.algebra.indexed_sums import IndexedAlgebra, Letter, Monomial, Polynomial, Word, is_unit
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.generators import Loop, bound_by, generator
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Defined, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call

Terms: TypeAlias = Sequence[tuple[Monomial, Fraction]]
Signed: TypeAlias = tuple[bool, Term]  # whether it is subtracted, and the formula


def _is_free(term: Term, monomial: Monomial) -> bool:
    return free_symbols(term).isdisjoint(bound_by(monomial.loops))


def _free_conditions(monomial: Monomial) -> tuple[Term, ...]:
    return tuple(each for each in monomial.conditions if _is_free(each, monomial))


def _without(monomial: Monomial, conditions: Sequence[Term]) -> Monomial:
    return replace(monomial, conditions=tuple(each for each in monomial.conditions if each not in conditions))


def _end(monomial: Monomial, *, right: bool, vector: bool) -> Word:
    """The letters at one end, outermost first, that can be taken out of the monomial's sums."""
    letters = monomial.word[::-1] if right else monomial.word
    return tuple(takewhile(lambda x: _is_free(x.term, monomial) and (not x.is_vector or (right and vector)), letters))


def _common(words: Sequence[Word]) -> Word:
    return tuple(each[0] for each in takewhile(lambda x: len(set(x)) == 1, zip(*words, strict=False)))


def _groups(terms: Terms, key: Callable[[Monomial], Hashable]) -> list[Terms]:
    groups: dict[Hashable, list[tuple[Monomial, Fraction]]] = {}
    for each in terms:
        if own := key(each[0]):
            groups.setdefault(own, []).append(each)
    return list(groups.values())


def _common_number(terms: Terms) -> Fraction:
    """The size that all coefficients share, or 1; with a minus if all have one."""
    sizes = {abs(value) for _, value in terms}
    size = sizes.pop() if len(sizes) == 1 else Fraction(1)
    return size if any(value > 0 for _, value in terms) else -size


def _number(value: Fraction) -> Term:
    """A decimal, where that is shorter than the fraction."""
    if (value.denominator % 10 and value.denominator % 25) or 10**9 % value.denominator:
        return Number(value)
    digits = f"{Decimal(value.numerator) / value.denominator:f}"
    return Defined(Symbol(digits, digits, ""), (), (), Number(value))


def _product(factors: Sequence[Term]) -> Term:
    return reduce(mul, factors) if factors else Number(1)


def _joined(parts: Sequence[Signed]) -> Term:
    """Papers open a sum with a positive term."""
    first = next((part for part in parts if not part[0]), None)
    ordered = [-term if negative else term for negative, term in sorted(parts, key=lambda part: part is not first)]
    return Call("add", *ordered) if ordered[1:] else ordered[0]


@dataclass(frozen=True)
class Factoring:
    """`letters` are the unused ones, for the indices of sums. `lateness` orders the scalars of a product.

    Unless it is `eager`, only terms with equal words are gathered.
    """

    algebra: IndexedAlgebra
    letters: Sequence[str]
    lateness: Callable[[Term], int]
    eager: bool = True

    def formula(self, polynomial: Polynomial, shape: Shape) -> Term:
        """The formula of this shape that the polynomial stands for."""
        terms = [(self._with_closed_sums(monomial), value) for monomial, value in polynomial.items()]
        return _joined(self._parts(terms, shape)) if terms else Zero(*shape)

    def _with_closed_sums(self, monomial: Monomial) -> Monomial:
        """If each sum runs over its own stretch of the word, and there are other factors, it becomes one letter."""
        word, indices = list(monomial.word), bound_by(monomial.loops)
        others = (*monomial.terms[: len(monomial.terms) - len(word)], *(end for x in monomial.loops for end in x.parts))
        if not all(_is_free(each, monomial) for each in others):
            return monomial
        for loop, index in zip(monomial.loops, indices, strict=True):
            places = [place for place, letter in enumerate(word) if index in free_symbols(letter.term)] or [-1]
            conditions = tuple(each for each in monomial.conditions if index in free_symbols(each))
            own = Monomial((loop,), conditions, word=tuple(word[places[0] : places[-1] + 1]))
            held = {x for each in (*own.terms, *conditions) for x in free_symbols(each)}.intersection(indices)
            if (
                held != {index}
                or places[0] < 0
                or own.word == monomial.word
                or any(x.is_vector and x.flipped for x in own.word)
            ):
                return monomial
            shape = (_matrix(own.word[0]).shape[0], *_matrix(own.word[-1]).shape[1:])
            word[places[0] : places[-1] + 1] = [Letter(self._sum([(own, Fraction(1))], shape)[1])]
        return replace(monomial, loops=(), conditions=_free_conditions(monomial), word=tuple(word))

    def _parts(self, terms: Terms, shape: Shape) -> list[Signed]:
        """Each group stands where its first term stood."""
        places, parts = {monomial: place for place, (monomial, _) in enumerate(terms)}, []
        while terms:
            group, part = next(self._first_group(terms, shape))
            parts.append((places[group[0][0]], part))
            terms = [each for each in terms if each not in group]
        return [part for _, part in sorted(parts, key=lambda each: each[0])]

    def _first_group(self, terms: Terms, shape: Shape) -> Iterator[tuple[Terms, Signed]]:
        """Ways to write some of the terms as one product, the best first."""
        for group in _groups(terms, _free_conditions):
            conditions = _free_conditions(group[0][0])
            negative, body = self._factored([(_without(x, conditions), a) for x, a in group], shape)
            yield group, (negative, Call("when", fn.conjunction(*conditions), body, Zero(*shape)))
        shared = list[tuple[int, Terms]]()
        for right in (True, False) if self.eager else ():
            ends = {x: _end(x, right=right, vector=len(shape) == 1) for x, _ in terms}
            for group in _groups(terms, lambda x, ends=ends: ends[x][:1]):  # type: ignore[misc]
                shared.append(((len(group) - 1) * len(_common([ends[x] for x, _ in group])), group))
        saving, group = max(shared, key=lambda each: each[0], default=(0, []))
        same_words = _groups(
            terms, lambda x: not x.loops and (x.word or x.inner_products) and (x.word, x.inner_products)
        )
        same_scalar = _groups(terms, lambda x: next((each for each in x.powers if _is_free(each[0], x)), None))
        same_unknown = _groups(terms, lambda x: self.eager and self._last_scalar(x))
        for own in (
            *([group] if saving else []),
            *(each for each in (*same_words, *same_unknown) if each[1:]),
            *(each for each in same_scalar if each[2:]),
        ):
            yield own, self._factored(own, shape)
        for own in _groups(terms, lambda x: x.loops and not self._has_free_factor(x, shape) and _outer_sum(x)):
            yield own, self._sum(own, shape)
        yield terms[:1], self._factored(terms[:1], shape)

    def _last_scalar(self, monomial: Monomial) -> Hashable:
        """The monomial's last scalar, unless that is a constant or is summed over."""
        own = [each for each in monomial.powers if self.lateness(each[0]) and _is_free(each[0], monomial)]
        return max(own, key=lambda each: self.lateness(each[0]), default=None)

    def _has_free_factor(self, monomial: Monomial, shape: Shape) -> bool:
        ends = (_end(monomial, right=right, vector=len(shape) == 1) for right in (False, True))
        return any(ends) or any(_is_free(base, monomial) for base, _ in monomial.powers)

    def _factored(self, terms: Terms, shape: Shape) -> Signed:
        """The terms as a product of all that they share, and of the sum of the rest."""
        (first, value), monomials = terms[0], [x for x, _ in terms]
        if not terms[1:] and not first.loops:
            scalars = [self._inner_product(each) for each in first.inner_products]
            return self._scaled(value, first.powers, scalars, self._word(first.word, shape))
        is_whole = len({x.word for x in monomials}) == 1 and not any(x.loops for x in monomials)
        after = (
            first.word if is_whole else _common([_end(x, right=True, vector=len(shape) == 1) for x in monomials])[::-1]
        )
        monomials = [replace(x, word=x.word[: len(x.word) - len(after)]) for x in monomials]
        before = _common([_end(x, right=False, vector=False) for x in monomials])
        powers = [x for x in first.powers if all(x in each.powers and _is_free(x[0], each) for each in monomials)]
        inner = [] if first.loops or len({x.inner_products for x in monomials}) > 1 else first.inner_products
        number = _common_number(terms)
        rest = [
            (
                replace(
                    x,
                    word=x.word[len(before) :],
                    powers=tuple(each for each in x.powers if each not in powers),
                    inner_products=() if inner else x.inner_products,
                ),
                a / number,
            )
            for x, (_, a) in zip(monomials, terms, strict=True)
        ]
        scalars = list(map(self._inner_product, inner))
        if not any(x.word for x, _ in rest) and (before or after):
            middle = _joined(self._parts(rest, ()))
            return self._scaled(number, powers, [middle, *scalars], self._word(before + after, shape))
        rows = _matrix(before[-1]).shape[1:] if before else shape[:1]
        columns = _matrix(after[0]).shape[:1] if after else shape[1:]
        middle = _joined(self._parts(rest, (*rows, *columns)))
        if not shape:
            return self._scaled(number, powers, [*scalars, middle], None)
        factors = [*map(_matrix, before), middle, *map(_matrix, after)]
        return self._scaled(number, powers, scalars, reduce(matmul, factors))

    def _sum(self, terms: Terms, shape: Shape) -> Signed:
        letter, *others = self.letters
        index, loop = Symbol(f"{letter} bound summed", letter, ""), terms[0][0].loops[0]
        number, inside = _common_number(terms), []
        for monomial, value in terms:
            own = replace(monomial, loops=monomial.loops[1:]).at(dict.fromkeys(bound_by(monomial.loops[:1]), index))
            conditions = _free_conditions(own)
            inside.append((_without(own, conditions), value / number))
        loops = [Loop("for", index, loop.parts), *(Loop("if", None, (each,)) for each in conditions)]
        body = _joined(replace(self, letters=others or [letter + "'"])._parts(inside, shape))
        return self._scaled(number, (), [], Call("sum_of", generator(loops, body)))

    def _scaled(
        self, value: Fraction, powers: Sequence[tuple[Term, int]], scalars: Sequence[Term], body: Term | None
    ) -> Signed:
        powers = sorted(powers, key=lambda each: self.lateness(each[0]))
        top, bottom = ([x if k * sign == 1 else x ** (k * sign) for x, k in powers if k * sign > 0] for sign in (1, -1))
        if bottom:
            top = [*([Number(abs(value.numerator))] if abs(value.numerator) != 1 else []), *top]
            bottom = [*([Number(value.denominator)] if value.denominator != 1 else []), *bottom]
            factors = [_product(top) / _product(bottom)]
        else:
            factors = [*([_number(abs(value))] if abs(value) != 1 else []), *top]
        return value < 0, _product([*factors, *scalars, *([] if body is None else [body])])

    def _word(self, word: Word, shape: Shape) -> Term | None:
        if not word:
            return Identity(shape[0]) if shape else None
        row = next((place for place, each in enumerate(word) if each.is_vector and each.flipped), None)
        if row is None:
            return reduce(matmul, map(_matrix, word))
        column, other = (reduce(matmul, map(_matrix, x)) for x in (word[:row], self.algebra.mirrored(word[row:])))
        return Call("outer", column, other)

    def _inner_product(self, word: Word) -> Term:
        word = self.algebra.mirrored(word) if is_unit(word[-1].term) and not is_unit(word[0].term) else word
        first, column = word[0].term, reduce(matmul, map(_matrix, word[1:]))
        if not is_unit(first):
            return first @ column if len(word) != 3 else first @ _matrix(word[1]) @ word[2].term
        if is_call(column, "matmul") and is_unit(last := column.operands[1]):
            matrix, indices = column.operands[0], (first.operands[1], last.operands[1])
            transposed = is_call(matrix, "transpose")
            return Call("matrix_entry", *((matrix.operands[0], *indices[::-1]) if transposed else (matrix, *indices)))
        return Call("entry", column, first.operands[1])


def _outer_sum(monomial: Monomial) -> Hashable:
    """The range of the outermost sum, with its conditions."""
    rest = replace(monomial, loops=monomial.loops[1:])
    own = rest.at(dict.fromkeys(bound_by(monomial.loops[:1]), Symbol("#outermost", "j", "")))
    return monomial.loops[0].parts, _free_conditions(own)


def _matrix(letter: Letter) -> Term:
    return letter.term.T if letter.flipped else letter.term
