"""A formula as an author would write it. The result has the same value wherever the formula has one.

Signs and scalars come out of products, transposes go onto their factors, and a part that has a name becomes the name.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, reduce
from typing import Any

from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.terms import Call, Defined, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rebuilt
from lemmalab.theory.deduction.indices import constant_value
from lemmalab.theory.deduction.squares import is_zero
from lemmalab.theory.latex.printer import FLAT

_SHORT_FACTOR = 8  # characters. A wider one stands beside a fraction, and not on top of it.


def width(term: Term) -> float:
    """About how many characters the formula takes in print."""
    return FLAT(term).width


def summands(term: Term) -> Sequence[Term]:
    """The operands of a sum; or else the formula alone."""
    return term.operands if is_call(term, "add") else (term,)


def array_factors(term: Term) -> list[Term]:
    """The factors of a product of arrays."""
    return [each for part in term.operands for each in array_factors(part)] if is_call(term, "matmul") else [term]


def multiplied(factors: Sequence[Term]) -> Term:
    """The inverse of `array_factors`."""
    return reduce(lambda left, right: Call("matmul", left, right), factors)


def _joined(operation: str, parts: Sequence[Term]) -> Term:
    return Call(operation, *parts) if len(parts) > 1 else parts[0] if parts else Number(1)


def _negated(term: Term) -> Term:
    return term.operands[0] if is_call(term, "negate") else -term


def net(term: Term) -> dict[Term, int]:
    """Counts each summand with its sign, once all brackets are opened."""
    if is_call(term, "negate"):
        return {part: -count for part, count in net(term.operands[0]).items()}
    counts = Counter({term: int(not is_call(term, "add") and not is_zero(term))})
    for each in term.operands if is_call(term, "add") else ():
        counts.update(net(each))
    return {part: count for part, count in counts.items() if count}


def _plainness(term: Term) -> tuple[int, str]:
    """The key by which the simpler of a matrix and its transpose is chosen: fewer transposes come first."""
    return plain(term).count("'"), plain(term)


@dataclass
class Product:
    """A number, times powers of scalars, times a product of arrays."""

    number: Fraction = Fraction(1)
    scalars: dict[Term, int] = field(default_factory=dict)
    arrays: list[Term] = field(default_factory=list)

    def term(self) -> Term:
        """As a formula, with one fraction."""
        powers = [(base if abs(k) == 1 else base ** abs(k), k) for base, k in self.scalars.items() if k]
        above, below = ([power for power, k in powers if k * sign > 0] for sign in (1, -1))
        above.sort(key=lambda each: not isinstance(each, Symbol))
        top, bottom = ([Number(x)] if x != 1 else [] for x in (abs(self.number.numerator), self.number.denominator))
        if below:
            short = [each for each in above if width(each) <= _SHORT_FACTOR]
            fraction = _joined("times", [*top, *short]) / _joined("times", [*bottom, *below])
            factors = [fraction, *(each for each in above if each not in short)]
        else:
            factors = [*([Number(abs(self.number))] if top or bottom else []), *above]
        whole = _joined("times", [*factors, *([multiplied(self.arrays)] if self.arrays else [])])
        return -whole if self.number < 0 else whole


class Tidier:
    """Simplifies formulas for print. `is_symmetric` says whether a square matrix, which may hold names, is
    symmetric."""

    def __init__(self, is_symmetric: Callable[[Term], bool]) -> None:
        self._is_symmetric = is_symmetric
        self._names, self._words = dict[object, Term](), list[tuple[list[Term], Term]]()
        self.tidy, self._orders = cache(self._tidy), dict[frozenset[Any], list[Any]]()

    def name(self, name: Term, formula: Term) -> Term:
        """Writes the name for this formula from now on. Returns the formula, in the names that came before."""
        value = self.tidy(formula)
        product = self.product(value)
        if value.operands and not isinstance(value, Defined) and width(name) <= width(value) + 2:
            self._names |= {formula: name, _key(value): name}
            if is_call(value, "add"):
                self._names.setdefault(frozenset(map(_negated, value.operands)), -name)
            if is_call(value, "transpose"):
                self._names.setdefault(_key(value.operands[0]), name.T)
            if len(product.arrays) > 1 and not product.scalars and abs(product.number) == 1:
                signed = name if product.number > 0 else -name
                self._words.append((product.arrays, signed))
                self._words += [(self.mirrored(product.arrays), signed.T)] if len(name.shape) == 2 else []
            self.tidy.cache_clear()
        return value

    def _tidy(self, term: Term) -> Term:
        if term in self._names:
            return self._names[term]
        if is_call(term, "add"):
            return self._oriented(self._sum([self.tidy(each) for each in term.operands], term))
        product = self.product(term)
        result = product.term() if product.number else Zero(*term.shape) if term.shape else Number(0)
        return self._names.get(result, result)

    def side(self, term: Term) -> Term:
        """The tidy formula, to stand alone: b - a, and not -(a - b)."""
        tidy = self.tidy(term)
        factors = array_factors(_negated(tidy)) if is_call(tidy, "negate") else []
        for i, factor in enumerate(factors):
            if is_call(factor, "add") and (len(factors) == 1 or i * 2 + 1 == len(factors)):
                opposite = self._sum(list(map(_negated, factor.operands)), factor)
                if not is_call(opposite, "negate"):
                    return multiplied([*factors[:i], opposite, *factors[i + 1 :]])
        return tidy

    def _sum(self, parts: Sequence[Term], like: Term) -> Term:
        alike = dict[Term, list[Term]]()  # the terms that differ only in their numbers
        for each in (each for part in parts for each in summands(part) if not is_zero(each)):
            alike.setdefault(replace(self.product(each), number=Fraction(1)).term(), []).append(each)
        totals = {core: sum(self.product(each).number for each in own) for core, own in alike.items()}
        flat = [
            own[0] if len(own) == 1 else replace(self.product(core), number=Fraction(totals[core])).term()
            for core, own in alike.items()
            if totals[core]
        ]
        if len(flat) < 2:
            return flat[0] if flat else self.tidy(Zero(*like.shape))
        if len(set(flat)) == len(flat):  # one order for each sum, so that it is known again
            if frozenset(flat) in self._names:
                return self._names[frozenset(flat)]
            flat = self._orders.setdefault(frozenset(flat), flat)
        first = next((i for i, each in enumerate(flat) if not is_call(each, "negate")), None)
        if first is None:
            return -Call("add", *map(_negated, flat))
        return Call("add", flat[first], *flat[:first], *flat[first + 1 :])

    def _oriented(self, total: Term) -> Term:
        """A sum of matrices as it is, or as the transpose of a plainer one; so that u'Gu shows as such."""
        if not is_call(total, "add") or len(total.shape) != 2 or self._flipped(total) == total:
            return total
        mirror = self._sum([self.tidy(each.T) for each in total.operands], total.T)
        is_named = not is_call(mirror, "add") and not is_call(_negated(mirror), "add")
        return self.tidy(mirror.T) if is_named else min((total, mirror.T), key=lambda x: _plainness(_untransposed(x)))

    def _flipped(self, matrix: Term) -> Term:
        if is_call(matrix, "transpose"):
            return matrix.operands[0]
        return matrix if matrix.shape[0] == matrix.shape[1] and self._is_symmetric(matrix) else matrix.T

    def mirrored(self, matrices: Sequence[Term]) -> list[Term]:
        """The factors of the transpose of their product."""
        return [self._flipped(each) for each in reversed(matrices)]

    def product(self, term: Term) -> Product:
        """The formula as a product of tidy factors."""
        found = Product()
        arrays = list(self._factors(term, 1, found))
        for root, power in [each for each in found.scalars.items() if is_call(each[0], "sqrt") and each[1] % 2 == 0]:
            del found.scalars[root]
            list(self._factors(root.operands[0], power // 2, found))
        found.arrays = [each for each in arrays if not isinstance(each, Identity)] or arrays[:1]
        for i, factor in reversed(list(enumerate(found.arrays))):
            if is_call(factor, "inverse") and found.arrays[i + 1 : i + 3] == [factor.operands[0], factor]:
                del found.arrays[i + 1 : i + 3]
            elif is_call(factor, "sqrtm") and found.arrays[i : i + 2] == [factor, factor]:
                found.arrays[i : i + 2] = self._factors(factor.operands[0], 1, found)
        found.scalars = dict(self._orders.setdefault(frozenset(found.scalars.items()), [*found.scalars.items()]))
        for own, name in self._words:
            for i in range(len(found.arrays)):
                if found.arrays[i : i + len(own)] == own:
                    found.arrays[i : i + len(own)] = self._factors(name, 1, found)
        return found

    def _factors(self, term: Term, power: int, found: Product) -> Iterator[Term]:
        """Yields the arrays of a product, and multiplies what was found by this power of its scalars."""
        term = self._names.get(term, term)
        operation, parts = term.operation if isinstance(term, Call) else "", term.operands
        if isinstance(term, Number | Zero) and (power > 0 or not is_zero(term)):
            found.number *= term.value**power if isinstance(term, Number) else 0
            yield from [term] if term.shape else []
        elif operation in ("times", "matmul", "negate", "divide"):
            found.number *= -1 if operation == "negate" and power % 2 else 1
            for i, part in enumerate(parts):
                yield from self._factors(part, -power if operation == "divide" and i else power, found)
        elif operation == "transpose":
            yield from self.mirrored(list(self._factors(parts[0], power, found)))
        elif operation in ("log", "exp", "power", "abs") and (value := self._evident(term)) is not None:
            yield from self._factors(value, power, found)
        elif operation == "power" and (exponent := constant_value(parts[1])) and exponent in range(-8, 9):
            yield from self._factors(parts[0], power * int(exponent), found)
        elif operation == "add" and (is_call(total := self.tidy(term), "negate") or not is_call(total, "add")):
            yield from [total] if is_call(total, "transpose") else self._factors(total, power, found)
        else:
            factor = self.tidy(term) if operation == "add" else self._inside(term, power, found)
            yield from self._kept(self._names.get(factor, factor), power, found)

    def _evident(self, term: Term) -> Term | None:
        """The value of log(exp(x)), log(1), exp(0), x^0 or |1|."""
        last = self.tidy(term.operands[-1])
        if is_call(term, "log"):
            return last.operands[0] if is_call(last, "exp") else Number(0) if last == Number(1) else None
        return Number(1) if last == Number(1 if is_call(term, "abs") else 0) else None

    def _kept(self, factor: Term, power: int, found: Product) -> Iterator[Term]:
        if factor.shape:
            yield factor
        else:
            found.scalars[factor] = found.scalars.get(factor, 0) + power

    def _inside(self, term: Term, power: int, found: Product) -> Term:
        """Any other operation, on tidy operands. Scalars come out of those that are linear."""
        if isinstance(term, Defined):
            return term
        if is_call(term, "family"):
            own = term.operands[0].variables[int(term.operands[2].value)]
            return Symbol(own.name.split()[0], own.latex, "", term.shape, symmetric=own.symmetric)
        if not is_call(term, "trace", "dot", "outer"):
            return rebuilt(term, list(map(self.tidy, term.operands)))
        words = []
        for product in map(self.product, term.operands):
            words.append(product.arrays)
            list(self._factors(Product(product.number, product.scalars).term(), power, found))
        if term.operation == "dot" and words[0] == words[1]:
            list(self._kept(norm := Call("norm", multiplied(words[0])), power, found))
            return norm
        if term.operation != "dot" or len(words[0]) + len(words[1]) == 2:
            return Call(term.operation, *map(multiplied, words))
        (*left, x), (*right, y) = words
        return Call("dot", Call("matmul", multiplied([*self.mirrored(left), *right]).T, x), y)


def _untransposed(matrix: Term) -> Term:
    return matrix.operands[0] if is_call(matrix, "transpose") else matrix


def _key(tidy: Term) -> object:
    """The order of a sum does not count."""
    return frozenset(tidy.operands) if is_call(tidy, "add") and len(set(tidy.operands)) == len(tidy.operands) else tidy
