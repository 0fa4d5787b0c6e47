"""The derivation of a user's model, and the equations that hold at its solutions."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.generators import generator, unpacked
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Defined, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rewriter
from lemmalab.theory.families.lq_games.own.affine import Ansatz, only, zeros
from lemmalab.theory.families.lq_games.own.costates import Costates
from lemmalab.theory.families.lq_games.own.feedback import Feedback
from lemmalab.theory.families.lq_games.own.matrices import with_named_matrices
from lemmalab.theory.families.lq_games.own.model import Model, Player, Values, with_values
from lemmalab.theory.families.lq_games.own.names import Names
from lemmalab.theory.families.lq_games.own.notation import cost_symbol, motion_symbol, whom
from lemmalab.theory.families.lq_games.own.writer import Derived, Writer, applied, total
from lemmalab.theory.language import lemma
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
    r"Each step gives its reason and the steps that it uses. A tick (\checkmark) means that a machine has multiplied the "
    "printed formula out again, for all sizes and all numbers of players, and found the terms that it stands for. "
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
    players = _statement(writer)
    ansatz = Ansatz(writer, _has_offsets(model))
    if model.solution == "mean-field":
        _mean_field(ansatz, players)
    elif model.solution == "open-loop-nash":
        _open_loop(ansatz, players)
    else:
        _feedback(ansatz, players)
    _admissibility(ansatz, players)
    title = f"{_TITLES[model.solution]} in {'continuous' if model.continuous else 'discrete'} time"
    return Equations(writer.names, Derivation(title, tuple(writer.blocks), legend=_LEGEND), tuple(writer.derived))


def _each(writer: Writer, players: list[Player], *, costs: bool = False) -> Iterator[Player]:
    """Each player in turn, with its index free. With `costs`, only the first of those that share one."""
    for player in players[:1] if costs and writer.model.solution == "saddle" else players:
        writer.loops = player.loops
        yield player
    writer.loops = ()


def _has_offsets(model: Model) -> bool:
    """Whether there is a drift, or a linear term in a cost."""
    lowest = (("dynamics", 0), ("cost", 1), ("terminal", 1))
    return any(
        model.homogeneous_part(getattr(x.formulas, key), degree) for x in model.players for key, degree in lowest
    )


def _statement(writer: Writer) -> list[Player]:
    """States the model, and returns the players with named matrices in place of single entries."""
    model, stated, players = writer.model, set[Term](), []
    writer.heading("The model")
    if setting := lemma.body(model.setting, {}, where_defined=False):
        writer.say(setting.replace("@", r"\char64{}"))
    named = {}
    for player in _each(writer, list(model.players)):
        formulas, mark = player.formulas, f"({player.index.value})" if isinstance(whom(model, player), Number) else ""
        last = writer.symbol("terminal_cost", r"\phi", "terminal cost", index=whom(model, player))
        keys = {
            "dynamics": (motion_symbol(writer, player), "the dynamics", ""),
            "cost": (cost_symbol(writer, player), "the stage cost", mark),
        }
        keys |= {} if model.horizon is None else {"terminal": (last, "the terminal cost", "T" + mark)}
        for key, (left, reason, own) in keys.items():
            if left not in stated:
                stated.add(left)
                step = writer.define(left, getattr(player.written, key), reason)
                named[left] = with_named_matrices(writer, key, getattr(formulas, key), left, own, step)
            formulas = replace(formulas, **{key: named[left]})
        players.append(replace(player, formulas=formulas))
    writer.say(*_objective(writer))
    return players


def _objective(writer: Writer) -> tuple:  # type: ignore[type-arg]
    """The sentences that say what is minimised, as a template and its parts."""
    model, first, parts = writer.model, writer.model.players[0], list[object]()

    def put(*terms: Term) -> str:
        parts.extend(
            Proposition(x.name, "==", x.body)
            if isinstance(x, Defined) and x.name.name in ("discount", "discount_rate", "horizon")
            else x
            for x in terms
        )
        return "@"

    who = {
        "optimal": "The control minimises",
        "mean-field": "Each agent minimises",
        "saddle": "The first control minimises, and the second maximises,",
    }
    whole = "integral" if model.continuous else "sum"
    aim = "the average over time of the stage cost" if model.is_averaged else f"the {whole} over time of the stage cost"
    sentences = [f"{who.get(model.solution, 'Each player minimises')} {aim}"]
    if model.horizon is not None:
        sentences[0] += f" up to the horizon {put(model.horizon)}, plus the terminal cost"
    if model.discount != Number(0 if model.continuous else 1):
        sentences[0] += f", discounted {'at the rate' if model.continuous else 'by the factor'} {put(model.discount)}"
    if not isinstance(first.written.noise, Zero):
        per = "per unit of time" if model.continuous else "at each stage"
        sentences.append(
            f"Independent noise of covariance {put(first.written.noise)} {per} is added to the state, and costs are expected values"
        )
    for player in (each for each in model.players if each.loops and each.index is not None):
        sentences.append(
            f"An equation with the index {put(player.index)} holds for each from {put(player.loops[0].parts[0])} to {put(player.loops[0].parts[1])}"
        )  # type: ignore[arg-type]
    if model.means:
        sentences.append("A bar marks the mean over infinitely many agents, of whom none moves it")
    return (". ".join(sentences) + ".", *parts)


def _announce(ansatz: Ansatz, text: str, *forms: Proposition) -> None:
    """Says in which form the solution is sought."""
    model = ansatz.writer.model
    if not ansatz.offsets:
        text += " There is no drift and no linear term in a cost, so all offsets are zero."
    if model.horizon is not None:
        text += (
            " A dot marks a derivative in time." if model.continuous else " A plus marks the value at the next stage."
        )
    ansatz.writer.say(text, *forms)


def _closed_loop(ansatz: Ansatz, player: Player, costates: Costates) -> list[Step]:
    writer = ansatz.writer

    def equate(role: str, state: Values, *probes: Symbol) -> Proposition:
        loop = ansatz.affine("F", "f", state)(player.index)
        return writer.compared(loop, costates.on_the_path(player.formulas.dynamics, state), *probes)

    writer.loops = player.loops if writer.model.means else ()
    return ansatz.match(("F", "f"), equate, "of the closed loop")


def _feedback(ansatz: Ansatz, players: list[Player]) -> None:
    writer, model, feedback = ansatz.writer, ansatz.writer.model, Feedback(ansatz)
    typical = players[-1] if model.control.is_family else players[0]
    policy = Proposition(model.control(typical.index), "==", ansatz.policy("K", model.state)(typical.index))
    writer.heading("The policies")
    text = "We seek policies such as @, and a cost from the current state of the form @."
    if model.solution == "feedback-stackelberg":
        text += (
            " Player 1 leads at each stage, and $"
            + writer.names.unused("E")
            + "$ is the derivative of a follower's control in the leader's."
        )
    _announce(ansatz, text, policy, ansatz.value(typical.index, model.state(None), constant=not model.is_averaged))  # type: ignore[arg-type]
    bellman = {whom(model, each): feedback.introduce(each) for each in _each(writer, players, costs=True)}
    leader_last = [*players[1:], players[0]] if model.solution == "feedback-stackelberg" else players
    for player in _each(writer, leader_last):
        feedback.first_order(player, bellman[whom(model, player)])
        if model.solution not in ("optimal", "saddle"):
            feedback.explicit_gain(player)
    writer.heading("The closed loop and the costs")
    loop = _closed_loop(ansatz, players[0], Costates(ansatz))
    for player in _each(writer, players, costs=True):
        feedback.values(player, bellman[whom(model, player)], *loop)
        if model.horizon is not None:
            feedback.last_values(player)
    if model.solution in ("optimal", "saddle"):
        feedback.riccati(players, bellman[None])


def _open_loop(ansatz: Ansatz, players: list[Player]) -> None:
    writer, model, costates, feedback = ansatz.writer, ansatz.writer.model, Costates(ansatz), Feedback(ansatz)
    index = players[0].index
    control = Proposition(model.control(index), "==", ansatz.policy("K", model.state)(index))
    costate = Proposition(
        Call("member", costates.symbol, index or 1), "==", ansatz.affine("Pi", "pi", model.state)(index)
    )
    writer.heading("The controls and the costates")
    _announce(
        ansatz,
        "Each player takes the others' controls as fixed paths. Along the equilibrium, we seek controls such as @ and costates such as @.",
        control,
        costate,
    )
    loop = _closed_loop(ansatz, players[0], costates)
    for player in _each(writer, players):
        costates.conditions(player)
    writer.heading("The costs")
    for player in _each(writer, players):
        feedback.values(player, feedback.introduce(player, r"\mathcal{C}"), *loop)
        if model.horizon is not None:
            feedback.last_values(player)


def _mean_field(ansatz: Ansatz, players: list[Player]) -> None:
    writer, model, names = ansatz.writer, ansatz.writer.model, ansatz.writer.names
    regulator, costates, index = (
        Feedback(Ansatz(writer, offsets=False), regulator=True),
        Costates(ansatz),
        players[0].index,
    )
    writer.heading("An agent's own regulator")
    writer.say("An agent's distance from its mean is regulated as if all means, drifts and linear terms were zero.")
    for player in _each(writer, players):
        alone = {}
        for key, degree in (("dynamics", 1), ("cost", 2), ("terminal", 2)):
            formula = with_values(getattr(player.formulas, key), {x: zeros(x) for x in model.means})
            alone[key] = writer.formula(model.homogeneous_part(formula, degree), formula.shape)
        own = replace(player, formulas=replace(player.formulas, **alone))
        bellman = regulator.introduce(own, r"\mathcal{C}")
        regulator.first_order(own, bellman)
        regulator.riccati([own], bellman)
        if model.horizon is not None:
            regulator.last_values(own)
    writer.heading("The means")
    mean_state, mean_control = model.means
    control = Proposition(mean_control(index), "==", ansatz.policy("mean_gain", mean_state)(index))
    text = "Each agent differentiates with the means fixed, and only then is set to its mean. We seek mean controls @, and mean costates of the form @."
    _announce(ansatz, text, control, ansatz.affine("mean_costate", "p", mean_state)(index))  # type: ignore[arg-type]
    first = len(writer.derived)
    for player in _each(writer, players):
        _closed_loop(ansatz, player, costates)
        costates.conditions(player)
    writer.heading("An agent's policy and cost")
    x, other = model.state(index), model.indices[0] if model.state.is_family else None
    policy = total(
        -applied(names("K", index), x),
        -ansatz.linear("KZ", index, mean_state),
        *([-names("k", index)] * ansatz.offsets),
    )
    cross = total(ansatz.linear("PZ", index, mean_state), ansatz.offset("p", index))
    cost = applied(x, applied(names("P", index), x)) + 2 * applied(x, cross)
    writer.say(
        "The policy is @, and the cost is @ plus terms without the agent's own state.",
        Proposition(model.control(index), "==", policy),
        cost,
    )
    for role, (whole, own) in {"KZ": ("mean_gain", "K"), "PZ": ("mean_costate", "P")}.items():
        diagonal = only(index, names(own, index), model.state)(other)
        writer.define(names(role, index, other), names(whole, index, other) - diagonal, "the part that the means add")
    writer.derived[first:] = [_in_reported_names(writer, each) for each in writer.derived[first:]]


def _in_reported_names(writer: Writer, derived: Derived) -> Derived:
    """The equation with K + KZ for the gain of the mean control, and P + PZ for that of the mean costate."""
    names, model = writer.names, writer.model
    roles = {"mean_gain": ("K", "KZ"), **{"mean_costate" + x: ("P" + x, "PZ" + x) for x in ("", names.suffix)}}
    parts = {names.symbols(role, as_matrices=False)[0]: own for role, own in roles.items()}

    def replaced(part: Term) -> Term:
        symbol, *indices = part.operands if is_call(part, "member") else (part,)
        if symbol not in parts or bool(indices) != model.state.is_family:
            return part
        own, added = parts[symbol]
        first, second = indices or (None, None)
        return only(first, names(own, first), model.state)(second) + names(added, first, second)

    sides = [rewriter(replaced)(side) for side in (derived.statement.left, derived.statement.right)]
    writer.loops = derived.loops
    left, right = map(writer.coefficient, sides) if model.state.is_family else sides
    writer.loops = ()
    return Derived(roles.get(derived.role, ("", derived.role))[1], Proposition(left, "==", right), derived.loops)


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
        for player in _each(writer, players if names.index_count(role) else [replace(players[0], loops=())]):
            writer.in_force(role, Proposition(names(role, player.index), "==", Zero(*names(role, player.index).shape)))
    if model.horizon is not None:
        writer.say("The equations are solved backwards in time from the horizon.")
        return
    for player in _each(writer, players if model.state.is_family else [replace(players[0], loops=())]):
        rest = names("steady_state", player.index)
        motion = ansatz.affine("F", "f", lambda index: names("steady_state", index))(player.index)
        writer.in_force("steady_state", Proposition(Zero(*rest.shape) if model.continuous else rest, "==", motion))
    if not model.state.is_family:
        F = names("F")
        if model.continuous:
            writer.in_force("F", Proposition(Call("spectral_abscissa", F) if F.shape else F, "<", model.discount / 2))
        else:
            radius = Call("spectral_radius" if F.shape else "abs", F)
            writer.in_force("F", Proposition(model.discount * radius**2, "<", Number(1)))
    which = {
        "saddle": ", also when the maximiser does nothing",
        "feedback-nash": ". There may be several such solutions",
        "feedback-stackelberg": ". There may be several such solutions",
        "open-loop-nash": ". Its roots are the slowest-growing of the conditions",
    }
    writer.say(f"The solution that is meant keeps the discounted path square summable{which.get(model.solution, '')}.")
