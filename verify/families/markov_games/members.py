"""The quantities that every model reads straight from its data."""

from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import game as g
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import scalar_at

_POSITIONS = Symbol("positions", "", "the place of each name in the case")


def position(view: View) -> int:
    """The place of the current player, population or agent in the case."""
    return view[_POSITIONS][view.member(g.i)]


QUANTITIES = (
    Quantity(g.i.members, lambda v: tuple(member.name for member in v.data.members)),
    Quantity(_POSITIONS, lambda v: {name: k for k, name in enumerate(v[g.i.members])}),
    Quantity(g.states, lambda v: fmpq(len(v.data.P))),
    scalar_at(g.gamma),
)
