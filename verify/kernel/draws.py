"""Walking a formula at one outcome of its draws, in any arithmetic."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy

from lemmalab.theory.core.chance import OUTCOME, expectation
from lemmalab.theory.core.generators import defined_family, generator, unpacked
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Call, Index, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.verify.kernel.evaluate import Lazy, Values, Walker
from lemmalab.verify.kernel.structure import RecursiveFamily

MOST_OUTCOMES = 2**13  # of one expectation that is computed exactly
Label = tuple[int | None, ...]


class NotExact(Exception):
    """An expectation cannot be computed exactly."""


class NotPolynomial(NotExact):
    """The formula is not known to be a polynomial in the continuous draws."""


class TooManyOutcomes(NotExact):
    """It would take more than `MOST_OUTCOMES` evaluations."""


@dataclass(frozen=True)
class _InArithmetic:
    values: Values
    arithmetic: Any

    def symbol(self, symbol: Symbol) -> Any:
        raise TypeError("symbols are read outside")

    def size(self, size: sympy.Expr) -> int:
        return self.values.size(size)

    def each(self, index: Index) -> Iterable[Values]:
        raise TypeError("a sum over members holds no draw")


class Outside(Walker):
    """The outer walker for a body that is evaluated in another arithmetic.

    It leaves each formula to `walk`, and converts the value by `lift`.
    """

    def __init__(self, walk: Walker, arithmetic: Any, lift: Callable[[Any], Any] = lambda value: value) -> None:
        super().__init__(_InArithmetic(walk.values, arithmetic))
        self._walk, self._lift = walk, lift

    def __call__(self, term: Term) -> Any:
        if term not in self._known:
            self._known[term] = self._lifted(self._walk(term))
        return self._known[term]

    def _lifted(self, value: Any) -> Any:
        return (lambda key: self._lifted(value(key))) if callable(value) else self._lift(value)

    def whole(self, term: Term) -> int | None:
        return self._walk.whole(term)

    def in_scope(self) -> Mapping[Term, Any]:
        return self._walk.in_scope()


class Outcome(ABC):
    """The value of `OUTCOME`: what each draw gives, in terms of standard ones. With `signs`, Rademacher's is one."""

    signs: bool = False

    @abstractmethod
    def choice(self, label: Label, probabilities: Any) -> Any:
        """A position in the vector, counted from 1."""

    @abstractmethod
    def standard(self, label: Label, law: str, size: int) -> Any:
        """A vector from the standard `normal` law, or from the unit `sphere` or `ball`."""

    def noise(self, walk: Walker, label: Label, root: Term) -> Any:
        """A normal vector of mean zero, from the formula for the square root of its variance or covariance."""
        standard = self.standard(label, "normal", walk.values.size(root.shape[0]) if root.shape else 1)
        return walk.arithmetic.apply("matmul" if root.shape else "times", [walk(root), standard])


def _draw(walk: Walker, term: Term) -> Any:
    apply, number = walk.arithmetic.apply, walk.arithmetic.number
    outcome, label = walk(OUTCOME), tuple(map(walk.whole, term.operands[1].operands))
    first, prepared = term.operands[2], term.operands[-1]
    match term.operation.removeprefix("draw_"):
        case "categorical":
            return outcome.choice(label, walk(prepared))
        case "bernoulli":
            return apply("add", [outcome.choice(label, walk(prepared)), number(-1)])
        case "rademacher" if outcome.signs:
            return apply("sum", [outcome.standard(label, "rademacher", 1)])
        case "rademacher":
            return apply("add", [apply("times", [number(2), outcome.choice(label, walk(prepared))]), number(-3)])
        case "normal":
            noise = outcome.noise(walk, label, prepared)
            return apply("add", [walk(first), noise if term.shape else apply("sum", [noise])])
        case "uniform":
            share = apply("add", [apply("sum", [outcome.standard(label, "ball", 1)]), number(1)])
            return apply("add", [walk(first), apply("times", [number(Fraction(1, 2)), walk(prepared), share])])
        case law:
            return outcome.standard(label, law, walk.values.size(term.shape[0]))


DRAWS: Mapping[str, Lazy] = {
    f"draw_{law}": _draw for law in ("normal", "sphere", "ball", "uniform", "bernoulli", "rademacher", "categorical")
}


@lru_cache(maxsize=4096)
def _substituted(term: Term, pairs: tuple[tuple[Symbol, int | tuple[Term, int]], ...]) -> Term:
    return substitute(term, {x: Number(to) if isinstance(to, int) else defined_family(*to) for x, to in pairs})


def _detached(walk: Walker, average: Term) -> Term:
    """An average inside another, with its loops' variables at their values and its sequences written out.

    A sequence whose clauses hold the average must be built again at each of the average's own outcomes. What is left
    no longer depends on the outer outcome, so the walker computes it only once.
    """
    if OUTCOME not in (scope := walk.in_scope()):
        return average
    pairs = list[tuple[Symbol, int | tuple[Term, int]]]()
    for symbol in free_symbols(average).intersection(scope):
        if isinstance(value := scope[symbol], RecursiveFamily) and OUTCOME in free_symbols(value.recursion):
            pairs.append((symbol, (value.recursion, value.position)))
        elif not symbol.shape and not callable(value) and (whole := walk.whole(symbol)) is not None:
            pairs.append((symbol, whole))
    if any(isinstance(to, tuple) for _, to in pairs):
        walk(average.body)  # so that earlier members come first, and a member that needs its own mean has no value
    return _substituted(average, tuple(pairs))


@lru_cache(maxsize=256)
def _has_signs(term: Term) -> bool:
    """Whether the formula has a draw from the Rademacher law."""
    return any(is_call(part, "draw_rademacher") for part in subterms(term))


@lru_cache(maxsize=256)
def _by_linearity(body: Term) -> Term | None:
    """The expectation of a sum, or of a fixed multiple, in terms of those of its parts; None for any other body."""
    random = [each for each in body.operands if OUTCOME in free_symbols(each)]
    scaled = is_call(body, "times") or (is_call(body, "divide") and random[0] == body.operands[0])
    if is_call(body, "add", "negate") or (scaled and len(random) == 1):
        return body.with_operands([expectation(each) if each in random else each for each in body.operands])
    if is_call(body, "sum_of"):
        loops, element = unpacked(body.operands[0])
        if not any(OUTCOME in free_symbols(part) for loop in loops for part in loop.parts):
            return Call("sum_of", generator(loops, expectation(element)))
    return None


def rules(exact: Callable[[Walker, Term, bool], Any], sampled: Callable[[Walker, Term], Any]) -> dict[str, Lazy]:
    """The lazy rules for draws and expectations, from an arithmetic's two ways to the mean of a body.

    Random signs are first taken for variables of a polynomial, which needs few nodes, and then for finite draws.
    """

    def rule(walk: Walker, term: Term) -> Any:
        if (alone := _detached(walk, term)) != term:
            return walk(alone)
        if _has_signs(term.body):
            with suppress(NotExact):
                return exact(walk, term.body, True)
        try:
            return exact(walk, term.body, False)
        except NotExact as fault:
            parts = _by_linearity(term.body) if isinstance(fault, TooManyOutcomes) else None
        return sampled(walk, term.body) if parts is None else walk(parts)

    return {**DRAWS, "expectation": rule}
