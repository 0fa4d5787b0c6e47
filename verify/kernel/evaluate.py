"""The one walker of formulas, in any arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, Protocol

import sympy

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Call, Identity, Index, Number, Over, Size, Symbol, Term, Zero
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
        """The value of an operation of `theory.operations`."""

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
    """Evaluates formulas at one set of values, and each distinct part only once.

    `bound` holds the values of the innermost binder's variables. A part that has none of them free is left to `outer`.
    """

    def __init__(self, values: Values, bound: Mapping[Term, Any] | None = None, outer: Walker | None = None) -> None:
        self._values, self._arithmetic = values, values.arithmetic
        self._bound, self._outer = bound or {}, outer
        self._known: dict[Term, Any] = dict(self._bound)

    def __call__(self, term: Term) -> Any:
        if term not in self._known:
            inherited = self._outer if self._outer and free_symbols(term).isdisjoint(self._bound) else None
            try:
                self._known[term] = inherited(term) if inherited else self._value(term)
            except NoValue as error:
                error.term = term if error.term is None else error.term
                raise
        return self._known[term]

    def _value(self, term: Term) -> Any:
        values, arithmetic = self._values, self._arithmetic
        match term:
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
                members = [Walker(each, self._in_scope())(term.body) for each in values.each(term.index)]
                return arithmetic.apply(term.operation, members)
            case Bind(kind="iterate"):
                return self._iterate(*term.operands)
            case Bind(kind="gradient"):
                return self._gradient(*term.operands)
        raise TypeError(f"{type(term).__name__} has no value until it is unfolded")

    def _in_scope(self) -> Mapping[Term, Any]:
        """The values of the variables of all enclosing binders."""
        return {**self._outer._in_scope(), **self._bound} if self._outer else self._bound

    def _with(self, bound: Mapping[Term, Any]) -> Walker:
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
