"""A formula multiplied out: a polynomial in noncommuting letters, or a rational function for a scalar.

Transposes go to the leaves. An inverse is a new letter Y with S Y = Y S = I, and the value of `stein`, `dlyap` or
`dare` a new letter with its equation. A block matrix is a sum over inclusions J_i with J_i'J_j = I or 0 and
sum J_i J_i' = I. A trace or a dot product is a sum of generators, one for each cycle of letters. Whatever else is met
is an unknown function of the expansions of its operands.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import sympy
from flint import fmpq

from lemmalab.theory.algebra import implicit, stacking, words
from lemmalab.theory.algebra.rational_functions import Field, RationalFunction
from lemmalab.theory.algebra.scalars import size_value
from lemmalab.theory.algebra.words import ONE, Alphabet, Coefficient, Polynomial, Word, as_matrix
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Bind, Call, Identity, Index, Number, Over, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_constant, is_lazy, is_symmetric_unknown

# Heavier than a few symbols, so that a definition such as S = Q + sum_k C_k rewrites the sum and not the name.
_COMPOUND_WEIGHT = 2


@dataclass(frozen=True)
class Relation:
    """A polynomial that is zero, and the shape of the matrix that it stands for."""

    polynomial: Polynomial
    shape: Shape


class Expansion(ABC):
    """One calculation: its letters, the generators that stand for scalars and cycles, and the relations.

    `divisors` are polynomials that are not zero wherever the formulas are defined.
    """

    def __init__(self, positive: Collection[Term] = (), budget: Budget | None = None) -> None:
        self.alphabet = Alphabet(budget or Budget())
        self.field = Field(self.alphabet.budget)
        self.relations: list[Relation] = []
        self.divisors: list[RationalFunction] = []
        self.cycles: dict[int, Word] = {}
        self.scalars: dict[int, Term] = {}
        self._positive = positive
        self._named: dict[Hashable, Any] = {}
        # For a letter that is a sum over an index: the summand of its transpose, and its value if that is a scalar.
        self._summands: dict[int, Word] = {}
        self._numbers: dict[int, Term] = {}
        self._done: dict[Term, Any] = {}

    @abstractmethod
    def reduced(self, polynomial: Polynomial, shape: Shape) -> Polynomial:
        """The polynomial less some sum of multiples of the relations."""

    def relate(self, polynomial: Polynomial, shape: Shape) -> None:
        """Takes it that the polynomial is zero."""
        self.relations.append(Relation(polynomial, as_matrix(shape)))

    def of(self, term: Term) -> Any:
        """A `Polynomial` for a vector or a matrix, and a `Coefficient` for a scalar."""
        if (value := self._done.get(term)) is None:
            self.field.budget.spend(30)
            value = self._compute(term)
            value = self._done[term] = value if term.shape else words.tidy(value)
        return value

    def trace(self, polynomial: Polynomial, size: sympy.Expr) -> Coefficient:
        """The trace of a polynomial with so many rows."""
        return self.scalar(self.alphabet.traced(polynomial, self.size(size)))

    def size(self, size: sympy.Expr) -> Coefficient:
        """A size as a coefficient."""
        return words.tidy(size_value(size, lambda letter: self._leaf(Size(letter), Size(letter)), self.field))

    def scalar(self, traces: Polynomial) -> Coefficient:
        """A sum of cycles as a rational function."""
        return sum((value * self.cycle(word) if word else value for word, value in traces.items()), fmpq())

    def word_term(self, word: Word) -> Term:
        """The product of the letters as a formula. It must not be a row, for which there is no formula."""
        for place, number in enumerate(word):
            if number in self._numbers:
                others = word[:place] + word[place + 1 :]
                return self._numbers[number] * self.word_term(others) if others else self._numbers[number]
        letters = [self.alphabet.letters[letter] for letter in word]
        row = max((i for i, each in enumerate(letters) if each.flipped and len(each.term.shape) == 1), default=None)
        if row is None:
            return reduce(lambda left, right: left @ right, map(self._letter_term, word))
        if len(letters[-1].term.shape) == 2 or letters[-1].flipped:
            return Call("outer", self.word_term(word[:row]), self.word_term(self.alphabet.mirrored(word[row:])))
        product = letters[row].term @ self.word_term(word[row + 1 :])
        return product * self.word_term(word[:row]) if row else product

    def _letter_term(self, number: int) -> Term:
        letter = self.alphabet.letters[number]
        if letter.flipped and number in self._summands:
            return Over("add", letter.term.index, self.word_term(self._summands[number]))
        return letter.term.T if letter.flipped else letter.term

    def _compute(self, term: Term) -> Any:
        if isinstance(term, Number | Size):
            return self.size(term.args[0])
        if isinstance(term, Identity):
            return {(): ONE}
        if isinstance(term, Zero):
            return {} if term.shape else fmpq()
        if isinstance(term, Symbol):
            return self._leaf(term, term, symmetric=term.symmetric)
        if isinstance(term, Over):
            return self._over(term)
        if is_lazy(term):  # its operands need not be defined either
            return self._leaf(term, term, symmetric=is_symmetric_unknown(term))
        if isinstance(term, Bind):
            # A body that is never run need not be defined, so none of its relations may be taken.
            return self._leaf((term.kind, term.variables, term.body, *map(self._frozen, term.range)), term)
        operands = [self.of(each) for each in term.operands]
        if term.operation in implicit.EQUATIONS:
            return self._solution(term, operands)
        return _OPERATIONS.get(term.operation, Expansion._opaque)(self, term, *operands)

    def _leaf(self, key: Hashable, term: Term, *, symmetric: bool = False) -> Any:
        if key not in self._named:
            if term.shape:
                for size in term.shape:  # so that the generators of sizes do not depend on which traces are met
                    self.size(size)
                weight = 1 if isinstance(term, Symbol) else _COMPOUND_WEIGHT
                self._named[key] = {(self.alphabet.new(term, symmetric=symmetric, weight=weight),): ONE}
            else:
                declared = isinstance(term, Size) and term.args[0].assumptions0.get("positive")
                if declared or term in self._positive:
                    self.alphabet.positive.add(self.field.count)
                self.scalars[self.field.count] = term
                self._named[key] = self.field.generator()
        return self._named[key]

    def cycle(self, word: Word) -> RationalFunction:
        """The generator that stands for the trace of a word."""
        if ("cycle", word) not in self._named:
            self.cycles[self.field.count] = word
            self._named["cycle", word] = self.field.generator()
        return self._named["cycle", word]

    def _frozen(self, term: Term) -> Hashable:
        value = self.of(term)
        return frozenset(value.items()) if isinstance(value, dict) else value, term.shape

    def _key(self, term: Term) -> Hashable:
        head = term.args[:2] if isinstance(term, Over) else term.args[:1]
        return (*head, *map(self._frozen, term.operands))

    def _symmetric(self, square: Term) -> bool:
        return not self.reduced(words.subtract(self.of(square), self._flip(self.of(square))), square.shape)

    def _opaque(self, term: Term, *_: Any) -> Any:
        return self._leaf(self._key(term), term)

    def _inverse(self, term: Term, operand: Polynomial) -> Polynomial:
        key, mirror = (("inverse", term.shape, frozenset(each.items())) for each in (operand, self._flip(operand)))
        if key not in self._named:
            letter = self._leaf(key, term, symmetric=self._symmetric(term.operands[0]))
            self._named[mirror] = self._flip(letter)
            for product in (self.alphabet.multiply(letter, operand), self.alphabet.multiply(operand, letter)):
                self.relate(words.subtract(product, {(): ONE}), term.shape)
        return self._named[key]

    def _flip(self, polynomial: Polynomial) -> Polynomial:
        return self.alphabet.transpose(polynomial)

    def _solution(self, term: Term, operands: list[Polynomial]) -> Polynomial:
        key = self._key(term)
        if key not in self._named:
            symmetric = bool(term.record.symmetric and term.record.symmetric(self._symmetric, *term.operands))
            self._done[term] = self._leaf(key, term, symmetric=symmetric)
            self.relate(self.of(term - implicit.right_side(term, term)), term.shape)
        return self._named[key]

    def _inclusions(self, sizes: tuple[sympy.Expr, ...]) -> list[Polynomial]:
        if ("blocks", sizes) not in self._named:
            for size in sizes:
                self.size(size)
            columns = [
                Call("above", *(Identity(size) if i == j else Zero(other, size) for j, other in enumerate(sizes)))
                for i, size in enumerate(sizes)
            ]
            letters: list[Polynomial] = [{(self.alphabet.new(column, symmetric=False),): ONE} for column in columns]
            self._named["blocks", sizes] = letters
            for first, rows in zip(letters, sizes, strict=True):
                for second, across in zip(letters, sizes, strict=True):
                    product = self.alphabet.multiply(self._flip(first), second)
                    self.relate(words.subtract(product, {(): ONE} if first is second else {}), (rows, across))
            projections = (self.alphabet.multiply(each, self._flip(each)) for each in letters)
            self.relate(words.add({(): -ONE}, *projections), (sum(sizes), sum(sizes)))
        return self._named["blocks", sizes]

    def _above(self, term: Call, *blocks: Polynomial) -> Polynomial:
        inclusions = self._inclusions(tuple(each.shape[0] for each in term.operands))
        return words.add(*map(self.alphabet.multiply, inclusions, blocks))

    def _beside(self, term: Call, *blocks: Polynomial) -> Polynomial:
        inclusions = self._inclusions(tuple(each.shape[1] for each in term.operands))
        return words.add(*map(self.alphabet.multiply, blocks, map(self._flip, inclusions)))

    def _add(self, term: Call, *parts: Any) -> Any:
        return words.add(*parts) if term.shape else sum(parts, fmpq())

    def _negate(self, term: Call, value: Any) -> Any:
        return self._times(term, -ONE, value)

    def _transpose(self, term: Call, value: Polynomial) -> Polynomial:
        return self._flip(value)

    def _trace(self, term: Call, value: Polynomial) -> Coefficient:
        return self.trace(value, term.operands[0].shape[0])

    def _product(self, term: Call, left: Polynomial, right: Polynomial) -> Any:
        if term.operation == "dot":
            return self.trace(self.reduced(self.alphabet.multiply(self._flip(left), right), ()), sympy.S.One)
        product = self.alphabet.multiply(left, self._flip(right) if term.operation == "outer" else right)
        product = self.reduced(product, term.shape)
        return words.collected(self._without_scalars(word, value) for word, value in product.items())

    def _without_scalars(self, word: Word, value: Coefficient) -> tuple[Word, Coefficient]:
        """In x y'A z, the part from the row y' to the column z is a scalar, and joins the coefficient."""
        letters = [self.alphabet.letters[letter] for letter in word]
        vectors = [(place, each.flipped) for place, each in enumerate(letters) if len(each.term.shape) == 1]
        for (start, row), (end, next_row) in pairwise(vectors):
            if row and not next_row:
                inner = self.trace({word[start : end + 1]: ONE}, sympy.S.One)
                return self._without_scalars(word[:start] + word[end + 1 :], value * inner)
        return word, value

    def _times(self, term: Call, *factors: Any) -> Any:
        number = reduce(lambda a, b: a * b, (each for each in factors if not isinstance(each, dict)), ONE)
        return words.scale(number, next(each for each in factors if isinstance(each, dict))) if term.shape else number

    def _divide(self, term: Call, top: Any, bottom: Coefficient) -> Any:
        self.divisors.append((self.field.constant(1) * bottom).top)
        return self._opaque(term) if bottom == 0 else self._times(term, top, ONE / bottom)

    def _power(self, term: Call, base: Coefficient, exponent: Coefficient) -> Coefficient:
        whole = isinstance(exponent, fmpq) and exponent.q == 1 and abs(exponent) <= 16
        if not whole or base == 0:
            return self._opaque(term)
        base = self.field.constant(1) * base
        if exponent < 0:
            self.divisors.append(base.top)
        return base ** int(exponent)

    def _over(self, term: Over) -> Any:
        if term.operation == "add":
            return self._sum(term)
        pushed = stacking.push(term)
        if pushed is not term:
            return self.of(pushed)
        square = term.body.shape == term.body.shape[::-1]
        symmetric = term.operation == "diagonal" and len(term.shape) == 2 and square and self._symmetric(term.body)
        return self._leaf(self._key(term), term, symmetric=symmetric)

    def _sum(self, term: Over) -> Any:
        """A sum over an index is linear, and factors at either end that do not depend on the index come out."""
        body, parts = self.of(term.body), []
        if term.shape:
            for word, value in body.items():
                parts.append(self._summed(term.index, word) if isinstance(value, fmpq) else None)
            if None not in parts:
                return words.add(*(words.scale(a, part or {}) for a, part in zip(body.values(), parts, strict=True)))
            return self._opaque(term)
        if not isinstance(body, RationalFunction) or body.bottom != 1:
            return self._opaque(term)
        total = fmpq()
        for monomial, value in body.terms():
            word = self.cycles.get(monomial[0][0], ()) if sum(power for _, power in monomial) == 1 else ()
            turns = (word[start:] + word[:start] for start in range(len(word)))
            # Open the cycle so that the fewest letters stay inside the sum, but never between a row and its column.
            found = [(inside[1] - inside[0], each) for each in turns if (inside := self._inside(term.index, each))]
            if not found:
                return self._opaque(term)
            total += value * self.trace(self._summed(term.index, min(found)[1]) or {}, sympy.S.One)
        return total

    def _inside(self, index: Index, word: Word) -> tuple[int, int] | None:
        letters = [self.alphabet.letters[letter] for letter in word]
        places = [place for place, each in enumerate(letters) if not is_constant(each.term, index)]
        if not places or any(each.rows == 1 for each in letters[places[0] + 1 : places[-1] + 1]):
            return None
        return places[0], places[-1] + 1

    def _summed(self, index: Index, word: Word) -> Polynomial | None:
        inside = self._inside(index, word)
        if inside is None:
            return None
        middle = word[inside[0] : inside[1]]
        mirror = self.alphabet.mirrored(middle)
        if ("sum", index, middle) not in self._named:
            flip = self.alphabet.letters[middle[0]].rows == 1
            body = self.word_term(mirror if flip else middle)
            # A row times a column is a scalar, which takes part here as a letter with one entry.
            stands_for = Over("add", index, body)
            symmetric = middle == mirror or not body.shape
            term = stands_for if body.shape else stands_for * Identity(1)
            number = self.alphabet.new(term, symmetric=symmetric, weight=_COMPOUND_WEIGHT)
            self._summands[self.alphabet.letters[number].mirror] = middle if flip else mirror
            if not body.shape:
                self._numbers[number] = stands_for
            letter: Polynomial = {(number,): ONE}
            self._named["sum", index, mirror] = letter if flip else self._flip(letter)
            self._named["sum", index, middle] = self._flip(letter) if flip else letter
        return words.between(word[: inside[0]], self._named["sum", index, middle], word[inside[1] :])


_OPERATIONS: Mapping[str, Callable[..., Any]] = {
    "add": Expansion._add,
    "negate": Expansion._negate,
    "times": Expansion._times,
    "divide": Expansion._divide,
    "power": Expansion._power,
    "matmul": Expansion._product,
    "dot": Expansion._product,
    "outer": Expansion._product,
    "transpose": Expansion._transpose,
    "inverse": Expansion._inverse,
    "above": Expansion._above,
    "beside": Expansion._beside,
    "trace": Expansion._trace,
}
