"""The one walker of formulas, in any arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, Protocol

import sympy

from lemmalab.theory.core.terms import Call, Identity, Index, Number, Over, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import mentioned
from lemmalab.verify.kernel.scalars import NoValue


class Arithmetic(Protocol):
    """How values are held and combined."""

    def number(self, value: int | Fraction, /) -> Any:
        """A scalar."""

    def identity(self, size: int, /) -> Any:
        """An identity matrix."""

    def zeros(self, rows: int, columns: int = 1, /) -> Any:
        """A zero vector or matrix."""

    def apply(self, operation: str, operands: Sequence[Any]) -> Any:
        """An operation of `theory.core.shapes`."""

    def repeat(self, step: Callable[[Any, Any], Any], state: Any, count: Any) -> Any:
        """The state after so many steps."""


class Values(Protocol):
    """Where the walker finds what a formula does not hold."""

    @property
    def arithmetic(self) -> Arithmetic:
        """The arithmetic that the values are in."""

    def symbol(self, symbol: Symbol) -> Any:
        """The symbol's value at the current members of its indices."""

    def size(self, size: sympy.Expr) -> int:
        """The value of a size."""

    def each(self, index: Index) -> Iterable[Values]:
        """The same values, with the index at each of its members in turn."""


class Walker:
    """Evaluates formulas at one set of values, and each distinct part only once."""

    def __init__(self, values: Values, bound: Mapping[Term, Any] | None = None, outer: Walker | None = None) -> None:
        self._values, self._arithmetic = values, values.arithmetic
        self._bound, self._outer = bound or {}, outer
        self._known: dict[Term, Any] = dict(self._bound)

    def __call__(self, term: Term) -> Any:
        if term not in self._known:
            inherited = self._outer if self._outer and mentioned(term).isdisjoint(self._bound) else None
            try:
                self._known[term] = inherited(term) if inherited else self._value(term)
            except NoValue as error:
                error.term = term if error.term is None else error.term
                raise
        return self._known[term]

    def _value(self, term: Term) -> Any:
        values, arithmetic = self._values, self._arithmetic
        match term:
            case Call(operation="iterate"):
                return self._iterate(*term.operands)
            case Call(operation="gradient"):
                return self._gradient(*term.operands)
            case Call():
                return arithmetic.apply(term.operation, list(map(self, term.operands)))
            case Symbol():
                return values.symbol(term)
            case Number():
                return arithmetic.number(term.value)
            case Size():
                return arithmetic.number(values.size(term.args[0]))
            case Identity():
                return arithmetic.identity(values.size(term.shape[0]))
            case Zero():
                return arithmetic.zeros(*map(values.size, term.shape)) if term.shape else arithmetic.number(0)
            case Over():
                return arithmetic.apply(term.operation, [Walker(each)(term.body) for each in values.each(term.index)])
        raise TypeError(f"{type(term).__name__} is not a formula")

    def _with(self, bound: Mapping[Term, Any]) -> Walker:
        """A walker that binds more symbols, and leaves to this one the parts that hold none of the new ones."""
        return Walker(self._values, bound, self)

    def _iterate(self, state: Term, time: Term, body: Term, start: Term, steps: Term) -> Any:
        return self._arithmetic.repeat(lambda x, t: self._with({state: x, time: t})(body), self(start), self(steps))

    def _gradient(self, direction: Term, change: Term, value: Term) -> Any:
        """Each entry is the change along one unit direction. It is undefined wherever the value is."""
        arithmetic, sizes = self._arithmetic, list(map(self._values.size, direction.shape))

        def assembled(entries: list[Any]) -> Any:
            if len(sizes) < 2:
                return arithmetic.apply("vector", entries) if sizes else entries[0]
            starts = range(0, len(entries), sizes[1])
            return arithmetic.apply("rows", [arithmetic.apply("vector", entries[i : i + sizes[1]]) for i in starts])

        count, nothing = int(sympy.prod(sizes)), arithmetic.apply("times", [arithmetic.number(0), self(value)])
        units = (assembled([arithmetic.number(int(i == j)) for j in range(count)]) for i in range(count))
        return assembled([arithmetic.apply("add", [self._with({direction: unit})(change), nothing]) for unit in units])
