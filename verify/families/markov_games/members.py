"""The quantities that every model reads straight from its data."""

from collections.abc import Callable
from typing import Any

from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import game as g
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding

_POSITIONS = Symbol("positions", "", "the place of each name in the case")


def position(view: View) -> int:
    """The place of the current player, population or agent in the case."""
    return view[_POSITIONS][view.member(g.i)]


def finding(holds: Any, otherwise: str) -> Finding:
    """A yes, or a no with its reason."""
    return Finding(bool(holds), "" if holds else otherwise)


def guarded(symbol: Symbol, missing: Callable[[Any], str]) -> Quantity:
    """A copy of a quantity for `solve`, which is absent where `missing` gives a reason from the case's data."""

    def rule(view: View) -> Any:
        if reason := missing(view.data):
            raise scalars.Undefined(reason)
        return view[symbol]

    return Quantity(Symbol(f"{symbol.name}, asked", symbol.latex, symbol.meaning, symbol.shape, symbol.indices), rule)


QUANTITIES = (
    Quantity(g.i.members, lambda v: tuple(member.name for member in v.data.members)),
    Quantity(_POSITIONS, lambda v: {name: k for k, name in enumerate(v[g.i.members])}),
    Quantity(g.states, lambda v: fmpq(len(v.data.P))),
    Quantity(g.gamma, lambda v: scalars.exact(v.data.gamma)),
)
