"""The derivation of a user's model, and the equations that hold at its solutions."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.generators import generator, unpacked
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Zero
from lemmalab.theory.families.lq_games.own import solutions
from lemmalab.theory.families.lq_games.own.affine import Ansatz
from lemmalab.theory.families.lq_games.own.model import Model, Player
from lemmalab.theory.families.lq_games.own.names import Names
from lemmalab.theory.families.lq_games.own.statement import state_model
from lemmalab.theory.families.lq_games.own.writer import Derived, Writer
from lemmalab.theory.language.statement import Link
from lemmalab.theory.language.variables import Variable

_TITLES = {
    "optimal": "Optimal control",
    "feedback-nash": "Feedback Nash equilibrium",
    "open-loop-nash": "Open-loop Nash equilibrium",
    "feedback-stackelberg": "Feedback Stackelberg equilibrium",
    "saddle": "Saddle point",
    "mean-field": "Mean-field equilibrium",
}
_LEGEND = (
    r"Each step gives its reason and the steps that it uses. A tick (\checkmark) means that a machine has multiplied "
    "the printed formula out again, for all sizes and all numbers of players, and found the terms that it stands for. "
    "Unmarked steps state the model or name something. Costs are minimised, and carry no factor $1/2$."
)
# A solution may lack these. An equation for one of them says nothing where it does.
_OPTIONAL = {"c": ("c", "c_next", "c_dot", "cost"), **{x: (x,) for x in ("cost", "average_cost", "steady_state")}}


@dataclass(frozen=True)
class Equations:
    """What `derive` prints for a model, and all that is `derived` of its solutions."""

    names: Names
    derivation: Derivation
    derived: tuple[Derived, ...]

    @property
    def auxiliary(self) -> list[Variable]:
        """The variables that the equations hold beside those of `Names.declare`: the reactions to a leader."""
        return list(self.names.variables("reaction")) if self.names.model.solution == "feedback-stackelberg" else []

    def in_force(self, mentioned: Collection[str]) -> list[tuple[Derived, Link]]:
        """All that holds wherever there is a solution that has the quantities of these roles, as hypotheses."""
        wanted = (x for x in self._links if x[0].role not in _OPTIONAL or set(_OPTIONAL[x[0].role]) & set(mentioned))
        return list(wanted)

    @cached_property
    def _links(self) -> list[tuple[Derived, Link]]:
        return [(each, self._link(each)) for each in self.derived]

    def _link(self, derived: Derived) -> Link:
        statement, loops = derived.statement, derived.loops
        relation = Call(statement.sign, statement.left, statement.right)
        written = Call("all_of", generator(loops, relation)) if loops else relation
        left, right = map(self.names.in_variables, (statement.left, statement.right))
        text = f"{plain(statement.left)} {statement.sign} {plain(statement.right)}"
        passes = unpacked(self.names.model.judged(generator(loops, Zero())))[0]
        return Link(left, statement.sign, right, text, written=written, loops=passes)  # type: ignore[arg-type]


def derive(model: Model) -> Equations:
    """Raises `Rejected` if a step fails its check, and `TooLarge` if there are too many terms."""
    writer = Writer(model)
    players = state_model(writer)
    ansatz = Ansatz(writer, _has_offsets(model))
    if model.solution == "mean-field":
        solutions.mean_field(ansatz, players)
    elif model.solution == "open-loop-nash":
        solutions.open_loop(ansatz, players)
    else:
        solutions.feedback_solution(ansatz, players)
    _admissibility(ansatz, players)
    title = f"{_TITLES[model.solution]} in {'continuous' if model.continuous else 'discrete'} time"
    return Equations(writer.names, Derivation(title, tuple(writer.blocks), legend=_LEGEND), tuple(writer.derived))


def _has_offsets(model: Model) -> bool:
    """Whether there is a drift, or a linear term in a cost."""
    lowest = (("dynamics", 0), ("cost", 1), ("terminal", 1))
    return any(
        model.homogeneous_part(getattr(x.formulas, key), degree) for x in model.players for key, degree in lowest
    )


def _admissibility(ansatz: Ansatz, players: list[Player]) -> None:
    """Says which solution of the equations is meant, and records what else holds there."""
    writer, model, names = ansatz.writer, ansatz.writer.model, ansatz.writer.names
    for requirement, _ in model.requirements:
        writer.in_force("", requirement)
    zero = (
        []
        if ansatz.offsets
        else [role for role in names.roles if role.removesuffix(names.suffix) in ("k", "p", "pi", "f")]
    )
    for role in (*zero, *(["c"] if model.is_averaged and not model.means else [])):
        for player in writer.each(players if names.index_count(role) else [replace(players[0], loops=())]):
            writer.in_force(role, Proposition(names(role, player.index), "==", Zero(*names(role, player.index).shape)))
    if model.horizon is not None:
        writer.say("The equations are solved backwards in time from the horizon.")
        return
    for player in writer.each(players if model.state.is_family else [replace(players[0], loops=())]):
        rest = names("steady_state", player.index)
        motion = ansatz.affine("F", "f", lambda index: names("steady_state", index))(player.index)
        writer.in_force("steady_state", Proposition(Zero(*rest.shape) if model.continuous else rest, "==", motion))
    if not model.state.is_family:
        F = names("F")
        if model.continuous:
            writer.in_force("F", Proposition(Call("spectral_abscissa", F) if F.shape else F, "<", model.discount / 2))
        else:
            radius = Call("spectral_radius" if F.shape else "abs", F)
            growth = radius if model.is_averaged else model.discount * radius**2
            writer.in_force("F", Proposition(growth, "<", Number(1)))
    which = {
        "saddle": ", also when the maximiser does nothing",
        "feedback-nash": ". There may be several such solutions",
        "feedback-stackelberg": ". There may be several such solutions",
        "open-loop-nash": ". Its roots are the slowest-growing of the conditions",
    }
    writer.say(f"The solution that is meant keeps the discounted path square summable{which.get(model.solution, '')}.")
