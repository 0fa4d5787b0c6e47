"""A formula as a rational combination of given products, by a linear program over the words that they expand to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from typing import Any, TypeAlias

import numpy as np

from lemmalab.theory.algebra.rational_functions import RationalFunction
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Identity, Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import evaluated_parts, normal
from lemmalab.theory.deduction.squares import slack
from lemmalab.verify.provers.prover import Prover
from lemmalab.verify.provers.squares.polynomials import Poly, Ring, scaled, total

# Scalars, and then arrays. Where a scalar is wanted, the arrays are a dot product if the first is a vector, or a trace.
Product: TypeAlias = tuple[Term, ...]
Weights: TypeAlias = list[tuple[Fraction, Product]]
_MOST_ZEROS = 600


def is_bilinear(term: Term) -> bool:
    """Whether a scalar holds a dot product, a trace or a sum of entries, other than inside a function."""
    if is_call(term, "add", "negate", "times", "divide"):
        return any(map(is_bilinear, term.operands[: 1 if term.operation == "divide" else None]))
    return is_call(term, "dot", "trace", "sum")


def multipliers(*terms: Term) -> list[Term]:
    """The scalars, other than numbers, by which these formulas multiply arrays, dot products or traces."""
    found = list[Term]()
    for part in (each for each in evaluated_parts(*terms) if each.shape or is_bilinear(each)):
        if is_call(part, "times"):
            found += [each for each in part.operands if not each.shape and (part.shape or not is_bilinear(each))]
        elif is_call(part, "divide") and not isinstance(part.operands[1], Number):
            found.append(1 / part.operands[1])
    plain = (each.operands[0] if is_call(each, "negate") else each for each in found)
    return [each for each in dict.fromkeys(plain) if not isinstance(each, Number)]


class Combinations:
    """Writes the `target` as a combination of products of the `parts`, modulo multiples of the `equations`."""

    def __init__(self, prover: Prover, target: Term, parts: Sequence[Term], equations: Sequence[Inference]) -> None:
        self._prover, self._target, self._parts = prover, target, [each for each in parts if each.shape]
        self._equations = {slack(each.conclusion): each for each in equations}
        self._ring = Ring.settled_for([target, *parts, *self._equations], prover.budget)
        self.of, self._chain, self._value = cache(self._ring.of), cache(self._multiplied), cache(self._closed)
        self._scalar = cache(lambda value: self.of(self._ring.scalar_term(value))[0])

    def _multiplied(self, factors: Product) -> tuple[Poly, RationalFunction]:
        if len(factors) < 2:
            return self.of(factors[0] if factors else Number(1))
        (left, a), (right, b) = self.of(factors[0]), self._chain(factors[1:])
        left = self._ring.transposed(left) if len(factors[0].shape) == 1 else left
        return self._ring.times(left, right), b if a == 1 else a * b

    def _closed(self, factors: Product) -> tuple[Poly, RationalFunction]:
        poly, denominator = self._chain(factors)
        first = next((each for each in factors if each.shape), None)
        is_trace = first is not None and len(first.shape) == 2 and not self._target.shape
        return self._ring.trace(poly, first.shape[0]) if first and is_trace else poly, denominator

    def written(self, weight: Fraction, factors: Product) -> Term:
        """A multiple of a product as a formula, nested to the right."""
        parts = [each for each in factors if each.shape]
        arrays = [reduce(lambda right, left: left @ right, reversed(parts))] if parts else []
        arrays = [fn.trace(x) if x.shape and not self._target.shape else x for x in arrays]
        scalars = [*([Number(abs(weight))] if abs(weight) != 1 else []), *(x for x in factors if not x.shape)]
        whole = reduce(lambda right, left: Call("times", left, right), reversed([*scalars, *arrays] or [Number(1)]))
        return -whole if weight < 0 else whole

    def _zeros(self, support: set[Any]) -> Iterator[Product]:
        """Yields products that are zero by an equation, have the target's shape, and have a word in the support."""
        shape, letters = self._target.shape, {x for key in support for word in (key[0], *key[1]) for x in word}
        letters |= {self._ring.letters[each].mirror for each in letters}
        parts = [x for x in self._parts if not isinstance(x, Identity)]
        parts = list(dict.fromkeys([*parts, *(normal(each.T) for each in parts if len(each.shape) == 2)]))
        for zero in self._equations:
            words = [sum(cycles, word) for word, cycles, _ in self.of(zero)[0]]
            if not any(word and set(word) <= letters for word in words):
                continue
            own: list[Product] = [(zero,), *([(zero.T,)] if len(zero.shape) == 2 else [])]
            own += [(*x, y) for x in own for y in parts if x[0].shape[1:] == y.shape[:1]]
            own += [(y, *x) for x in own for y in parts if y.shape[1:] == x[0].shape[:1] != ()]
            if not shape:
                own += [(y, *x) for x in own for y in parts if y.shape == x[0].shape[:1] and len(x[-1].shape) == 1]
            for factors in own:
                ends = (*factors[0].shape[:1], *factors[-1].shape[1:])
                closed = not ends or ends == ends[:1] * 2 or (len(factors) > 1 and len(factors[0].shape) == 1)
                if (ends == shape if shape else closed) and any(x[:2] in support for x in self._value(factors)[0]):
                    yield factors

    def program(self, products: Sequence[Product], scalars: Sequence[Product]) -> "Program | None":
        """Matches coefficients between the target and a combination of the products and of the zeros times these
        scalars. Returns None if some word of the target cannot be matched."""
        import scipy.sparse

        target, below = self.of(self._target)
        values = list(map(self._value, products))
        support = {key[:2] for poly in (target, *(poly for poly, _ in values)) for key in poly}
        found = list(self._zeros(support))
        zeros = [(*own, *each) for own in scalars for each in found][:_MOST_ZEROS]
        values += map(self._value, zeros)
        for denominator in dict.fromkeys(own for _, own in values):
            below *= (below / denominator).bottom
        polys = [poly if own == below else scaled(self._scalar(below / own), poly) for poly, own in values]
        target = scaled(self._scalar(below / self.of(self._target)[1]), target) if below != 1 else target
        self._prover.budget.spend(100 + 4 * sum(map(len, polys)))
        kept, count = [i for i, poly in enumerate(polys) if poly], 0
        while len(kept) != count:  # drops each product with a word that nothing can cancel
            uses, count = Counter(key for poly in (target, *(polys[i] for i in kept)) for key in poly), len(kept)
            kept = [i for i in kept if all(uses[key] > 1 for key in polys[i])]
        if not kept or any(uses[key] < 2 for key in target):
            return None
        rows = {key: row for row, key in enumerate(uses)}
        entries = [(float(x), rows[key], column) for column, i in enumerate(kept) for key, x in polys[i].items()]
        numbers, *places = zip(*entries, strict=True)
        matrix = scipy.sparse.csc_array((numbers, places), shape=(len(rows), len(kept)))
        right = np.array([float(target.get(key, 0)) for key in rows])
        return Program(self._prover, matrix, right, kept, len(products), [*products, *zeros])

    def equation(self, value: Term, zeros: Weights) -> Inference | None:
        """Proves target == value, where the two differ by this combination of zeros."""
        prover, goal = self._prover, Proposition(self._target, "==", value)
        rest = total([self.written(*each) for each in zeros], value)
        used = [fact for zero, fact in self._equations.items() if any({zero, _flipped(zero)} & {*x} for _, x in zeros)]
        return prover.by_squares(goal, -rest if zeros else rest, used)


def _flipped(term: Term) -> Term:
    return term.T if len(term.shape) == 2 else term


class Program:
    """`matrix` times the weights is `right`. Its columns are the `kept` products, which are zero past `count`."""

    def __init__(
        self, prover: Prover, matrix: Any, right: Any, kept: list[int], count: int, products: Sequence[Product]
    ) -> None:
        self._prover, self._matrix, self._right, self._products = prover, matrix, right, products
        self._kept, self._count = np.array(kept), count

    def solve(
        self, costs: Any, sizes: Any = None, *, signed: bool = True, exactly: bool = False
    ) -> tuple[list[tuple[Fraction, int]], Weights] | None:
        """Returns the cheapest weights of the products, by position, and of the zeros, if all are simple fractions.

        Each row of `sizes` times the absolute weights is to be at most 1, or `exactly` 1.
        """
        import scipy.optimize
        import scipy.sparse

        is_zero, count = self._kept >= self._count, len(self._kept)
        own = np.where(is_zero, 0, self._kept)
        cost = np.where(is_zero, [1e-3 * len(self._products[i]) for i in self._kept], np.append(costs, 0)[own])
        matrix, right, limits = scipy.sparse.hstack([self._matrix, -self._matrix]), self._right, {}
        if sizes is not None:
            rows = np.tile(np.where(is_zero | (sizes[:, own] < 1e-9), 0, sizes[:, own]), 2)
            if exactly:
                matrix, right = scipy.sparse.vstack([matrix, rows]), np.append(right, np.ones(len(rows)))
            else:
                limits = {"A_ub": rows, "b_ub": np.ones(len(rows))}
        ends = np.column_stack(
            [np.zeros(2 * count), np.append([np.inf] * count, np.where(is_zero | signed, np.inf, 0))]
        )
        self._prover.budget.spend(3000 + 10 * matrix.nnz + (0 if sizes is None else 3 * count * len(sizes)))
        found = scipy.optimize.linprog(
            np.tile(cost, 2), A_eq=matrix, b_eq=right, bounds=ends, method="highs-ds", **limits
        )
        if found.status != 0:
            return None
        numbers = found.x[:count] - found.x[count:]
        weights = [Fraction(x).limit_denominator(1000) if abs(x) > 1e-5 else 0 for x in numbers]
        if np.abs(self._matrix @ np.array(weights, dtype=float) - self._right).max() > 1e-9:
            return None
        chosen = [(Fraction(x), int(i)) for x, i in zip(weights, self._kept, strict=True) if x]
        zeros = [(x, self._products[i]) for x, i in chosen if i >= self._count]
        return [(x, i) for x, i in chosen if i < self._count], zeros
