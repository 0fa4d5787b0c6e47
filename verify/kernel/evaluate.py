"""The one walker of formulas, in any arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, Protocol

import sympy

from lemmalab.theory.core.integers import exact_value, whole_value
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Call, Compound, Identity, Index, Number, Over, Size, Symbol, Term, Zero
from lemmalab.verify.kernel.scalars import NoValue

Lazy = Callable[["Walker", Term], Any]  # the rule of an operation that decides for itself what is evaluated


class Arithmetic(Protocol):
    """How values are held and combined. A value may stand for many points at once."""

    @property
    def lazy(self) -> Mapping[str, Lazy]:
        """The rules that are given the walker and the formula, in place of the operands' values."""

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

    def truth(self, holds: bool, /) -> Any:
        """The value of a relation that is true, or false."""

    def certain(self, truth: Any, /) -> bool | None:
        """Whether a relation is true; None if that differs from point to point."""

    def whole(self, value: Any, /) -> int | None:
        """The scalar, if it is one whole number at all points."""

    def integers(self, value: Any, /) -> Iterable[tuple[int, Any]]:
        """Each whole number that an index takes, with the truth value that says where."""

    def where(self, truth: Any, then: Any, otherwise: Any, /) -> Any:
        """At each point, one of two values."""

    def undefined(self, reason: str, zero: Any, /) -> Any:
        """No value of the shape of this zero: it raises `Undefined`, or returns what stands for that."""

    def kept(self, value: Any, /) -> Any:
        """The value in the form in which a recursion goes on with it."""

    def pay_for_passes(self, count: int, /) -> None:
        """Charges so many passes of a loop to the budget."""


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
        self.values, self.arithmetic = values, values.arithmetic
        self._bound, self._outer = bound or {}, outer
        self._known: dict[Term, Any] = dict(self._bound)
        self._integers: dict[Term, int | None] = {}

    def __call__(self, term: Term) -> Any:
        if term not in self._known:
            inherited = self._outer if self._outer and free_symbols(term).isdisjoint(self._bound) else None
            try:
                self._known[term] = inherited(term) if inherited else self._value(term)
            except NoValue as error:
                error.term = term if error.term is None else error.term
                raise
        return self._known[term]

    def given(self, bound: Mapping[Term, Any]) -> Walker:
        """The walker for the body of a binder whose variables have these values."""
        return Walker(self.values, bound, self)

    def at(self, integers: Mapping[Symbol, int]) -> Walker:
        """The same for the variables of loops."""
        inner = self.given({symbol: self.arithmetic.number(value) for symbol, value in integers.items()})
        inner._integers.update(integers.items())
        return inner

    def whole(self, term: Term) -> int | None:
        """The value of an index, if it is one whole number at all points."""
        if term not in self._integers:
            if self._outer and free_symbols(term).isdisjoint(self._bound):
                value = self._outer.whole(term)
            else:
                value = whole_value(term, self._integer_symbol) if isinstance(term, Call | Number) else None
                value = self.arithmetic.whole(self(term)) if value is None else value
            self._integers[term] = value
        return self._integers[term]

    def _integer_symbol(self, term: Term) -> int | None:
        return self.whole(term) if isinstance(term, Symbol) else None

    def certain(self, condition: Term) -> bool | None:
        """Whether a relation is true; None if that differs from point to point."""
        value = exact_value(condition, self._integer_symbol)
        return self.arithmetic.certain(self(condition)) if value is None else bool(value)

    def zero(self, like: Term) -> Any:
        """The zero of a formula's shape."""
        return self.arithmetic.zeros(*map(self.values.size, like.shape)) if like.shape else self.arithmetic.number(0)

    def undefined(self, reason: str, like: Term) -> Any:
        """No value, in place of one of a formula's shape."""
        return self.arithmetic.undefined(reason, self.zero(like))

    def _value(self, term: Term) -> Any:
        values, arithmetic = self.values, self.arithmetic
        match term:
            case Compound() if rule := arithmetic.lazy.get(term.operation):
                return rule(self, term)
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
                return self.zero(term)
            case Over():
                members = [Walker(each, self.in_scope())(term.body) for each in values.each(term.index)]
                return arithmetic.apply(term.operation, members)
            case Bind(kind="iterate"):
                return self._iterate(*term.operands)
            case Bind(kind="gradient"):
                return self._gradient(*term.operands)
        raise TypeError(f"{type(term).__name__} has no value until it is unfolded")

    def in_scope(self) -> Mapping[Term, Any]:
        """The values of the variables of all enclosing binders."""
        return {**self._outer.in_scope(), **self._bound} if self._outer else self._bound

    def _iterate(self, state: Term, time: Term, body: Term, start: Term, steps: Term) -> Any:
        return self.arithmetic.repeat(lambda x, t: self.given({state: x, time: t})(body), self(start), self(steps))

    def _gradient(self, direction: Term, change: Term, value: Term) -> Any:
        """Each entry is the change along one unit direction. It is undefined wherever the value is."""
        arithmetic, sizes = self.arithmetic, list(map(self.values.size, direction.shape))

        def assembled(entries: list[Any]) -> Any:
            if len(sizes) < 2:
                return arithmetic.apply("vector", entries) if sizes else entries[0]
            starts = range(0, len(entries), sizes[1])
            return arithmetic.apply("rows", [arithmetic.apply("vector", entries[i : i + sizes[1]]) for i in starts])

        count, nothing = int(sympy.prod(sizes)), arithmetic.apply("times", [arithmetic.number(0), self(value)])
        units = (assembled([arithmetic.number(int(i == j)) for j in range(count)]) for i in range(count))
        return assembled([arithmetic.apply("add", [self.given({direction: unit})(change), nothing]) for unit in units])
