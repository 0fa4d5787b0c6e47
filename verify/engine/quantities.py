"""The kinds of quantity that every family declares: formulas, keys of the case, sizes, facts and guarded values."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

import sympy
from flint import fmpq

from lemmalab.theory.core.terms import Index, Symbol, Term
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undefined

Rule = Term | Callable[[View], Any]


def by_formula(*tables: Mapping[Symbol, Term]) -> tuple[Quantity, ...]:
    """The quantities that these formulas define."""
    return tuple(Quantity(symbol, formula) for table in tables for symbol, formula in table.items())


def matrix_at(symbol: Symbol) -> Quantity:
    """The matrix at the case's key of the symbol's name. It is zero if the key is absent."""

    def rule(view: View) -> Matrix:
        rows = getattr(view.data, symbol.name)
        return Matrix.zeros(*map(view.size, symbol.shape)) if rows is None else Matrix.rational(rows)

    return Quantity(symbol, rule)


def scalar_at(symbol: Symbol, key: str | None = None) -> Quantity:
    """The number at a key of the case, such as `learning.epsilon`. By default the key is the symbol's name."""
    return Quantity(symbol, lambda view: scalars.exact(attrgetter(key or symbol.name)(view.data)))


def number(size: sympy.Symbol, rule: Callable[[View], int], *indices: Index) -> Quantity:
    """The value of a letter that stands for a size."""
    return Quantity(Symbol(size.name, size.name, "", indices=indices), lambda view: fmpq(rule(view)))


def finding(holds: Any, otherwise: str) -> Finding:
    """A yes, or a no with its reason."""
    return Finding(True) if holds else Finding(False, otherwise)


def checked_by(fact: Symbol, test: Callable[[View], Any], otherwise: str) -> Quantity:
    """A yes-or-no quantity, with the reason to give if it is false."""
    return Quantity(fact, lambda view: finding(test(view), otherwise))


def require(view: View, fact: Symbol, otherwise: str = "") -> None:
    """Raises `Undefined` unless the fact holds. The reason is by default the fact's own."""
    if not view[fact].holds:
        raise Undefined(otherwise or view[fact].reason)


def required(view: View, key: str) -> Any:
    """The value at an optional key, such as `x0` or `[candidate]`. Raises `Undefined` if the case has none."""
    if (value := attrgetter(key.strip("[]"))(view.data)) is None:
        raise Undefined(f"the case has no {key}")
    return value


def provided(condition: Symbol | str, rule: Rule, otherwise: str = "") -> Rule:
    """The rule, restricted to cases in which a fact holds or which have an optional key. Elsewhere it is undefined."""

    def guarded(view: View) -> Any:
        if isinstance(condition, str):
            required(view, condition)
        else:
            require(view, condition, otherwise)
        return view[rule] if isinstance(rule, Term) else rule(view)

    return guarded


def on_request(symbol: Symbol, key: str) -> Quantity:
    """A copy of a quantity for `solve`, which is absent unless the case has the key. Claims use a default instead."""
    copy = Symbol(f"{symbol.name}, asked", symbol.latex, symbol.meaning, symbol.shape, symbol.indices)
    return Quantity(copy, provided(key, symbol))
