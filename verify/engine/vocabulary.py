"""The names that a case offers to a user's claim: its data, and the quantities that `solve` reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from flint import ctx
from numpy.typing import NDArray

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.latex.text import escape
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.family import Reported
from lemmalab.verify.engine.instance import Instance, Quantity, View
from lemmalab.verify.kernel.entries import as_matrix
from lemmalab.verify.kernel.scalars import NoValue


@dataclass(frozen=True)
class QuantityAt(Quantity):
    """One of a case's quantities, at the `members` that a claim names."""

    members: tuple[str, ...] = ()


def case_values(statement: Statement, view: View) -> dict[Symbol, NDArray[np.float64]]:
    """The data and quantities of the case that a statement mentions, as matrices of doubles."""
    own = (x for x in symbols(*statement.sides) if isinstance(view.instance.quantities.get(x.name), QuantityAt))
    return {x: as_matrix(view[x]).floats for x in own}


def member_latex(member: str) -> str:
    """The name as a subscript. Empty groups stop the printer from reading #1 as an index, or dropping a space."""
    text = escape(member).replace("#", "#{}").replace(" )", " {})")
    return rf"\text{{{text}}}"


class CaseVocabulary:
    """Resolves names for the parser. A use such as `K['a']` becomes a new quantity, of fixed members and shape."""

    def __init__(self, case: Case) -> None:
        self._view, self._bits, self._solvable = Instance(case).view, case.precisions[0], case.family.solvable
        self._items = {
            item.name: item for item in (*(Reported(x.name, x) for x in case.family.data), *case.family.reported)
        }
        self._data = {symbol.name for symbol in case.family.data}
        self.quantities: dict[Symbol, Quantity] = {}
        self._solved: set[Symbol] = set()

    def names(self) -> Sequence[str]:
        return list(self._items)

    def value(self, name: str, members: tuple[str, ...]) -> Term:
        item, view = self._items[name], self._view
        indices = item.symbol.indices
        if len(members) > len(indices) or (indices and not members):
            example = ", ".join(repr(view[indices[0].members][0]) for _ in indices)
            raise ValueError(
                f"write it as {name}[{example}]" if indices else f"{name} is one value; write it with no [...]"
            )
        members += members[-1:] * (len(indices) - len(members))
        for index, member in zip(indices, members, strict=True):
            if member not in view[index.members]:
                raise ValueError(unknown("name", member, view[index.members]))
            view = view.at(index, member)
        latex = item.symbol.latex
        for place, member in enumerate(members, start=1):
            comma = "," if place > 1 else ""
            latex = latex.replace(f"#{place}", f"{{{comma}{member_latex(member)}}}")
        try:
            with ctx.workprec(self._bits):
                shape = tuple(map(view.size, item.symbol.shape))
        except NoValue as error:
            raise ValueError(f"{name} has no value in this case: {error}") from None
        symbol = Symbol(f"{name}{list(members)}", latex, "", shape, symmetric=item.symbol.symmetric)

        def rule(at: View) -> object:
            whole = at.instance.view  # in which no variable of the claim hides a name of the model's own
            placed = reduce(lambda each, pair: each.at(*pair), zip(indices, members, strict=True), whole)
            return placed.given(item.setting or {})[item.symbol]

        self.quantities[symbol] = QuantityAt(symbol, rule, members=members)
        if name not in self._data:
            self._solved.add(symbol)
        return symbol

    def presupposed(self, used: Iterable[Symbol]) -> tuple[Symbol, ...]:
        """The fact that the case has a solution, if any of these symbols is part of that solution."""
        return (self._solvable,) if self._solvable and not self._solved.isdisjoint(used) else ()
