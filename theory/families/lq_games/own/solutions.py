"""The steps of each kind of solution, in their order."""

from dataclasses import replace

from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rewriter
from lemmalab.theory.families.lq_games.own.affine import Ansatz, only, zeros
from lemmalab.theory.families.lq_games.own.costates import Costates
from lemmalab.theory.families.lq_games.own.feedback import Feedback
from lemmalab.theory.families.lq_games.own.model import Player, Values, with_values
from lemmalab.theory.families.lq_games.own.notation import whom
from lemmalab.theory.families.lq_games.own.writer import Derived, Writer, applied, quadratic_form, total


def _announce(ansatz: Ansatz, text: str, *forms: Term | Proposition) -> None:
    """Says in which form the solution is sought."""
    model = ansatz.writer.model
    if not ansatz.offsets:
        text += " There is no drift and no linear term in a cost, so all offsets are zero."
    if model.state.symbols[0].shape and not all(each.shape for each in model.control.symbols):
        text += " The gain of a scalar control is written as a column."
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


def feedback_solution(ansatz: Ansatz, players: list[Player]) -> None:
    """Optimal control, a saddle point, or a feedback Nash or Stackelberg equilibrium."""
    writer, model, feedback = ansatz.writer, ansatz.writer.model, Feedback(ansatz)
    typical = players[-1] if model.control.is_family else players[0]
    policy = Proposition(model.control(typical.index), "==", ansatz.policy("K", model.state)(typical.index))
    writer.heading("The policies")
    text = "We seek policies such as @, and a cost from the current state of the form @."
    if model.solution == "feedback-stackelberg":
        E = writer.names.unused("E")
        text += f" Player 1 leads at each stage, and ${E}$ is the derivative of a follower's control in the leader's."
    _announce(ansatz, text, policy, ansatz.value(typical.index, model.state(None), constant=not model.is_averaged))
    bellman = {whom(model, each): feedback.introduce(each) for each in writer.each(players, costs=True)}
    leader_last = [*players[1:], players[0]] if model.solution == "feedback-stackelberg" else players
    for player in writer.each(leader_last):
        feedback.first_order(player, bellman[whom(model, player)])
        if model.solution not in ("optimal", "saddle"):
            feedback.explicit_gain(player)
    writer.heading("The closed loop and the costs")
    loop = _closed_loop(ansatz, players[0], Costates(ansatz))
    for player in writer.each(players, costs=True):
        feedback.values(player, bellman[whom(model, player)], *loop)
        if model.horizon is not None:
            feedback.last_values(player)
    if model.solution in ("optimal", "saddle"):
        feedback.riccati(players, bellman[None])


def open_loop(ansatz: Ansatz, players: list[Player]) -> None:
    """The costates give the controls, and the closed loop then gives the costs."""
    writer, model, costates, feedback = ansatz.writer, ansatz.writer.model, Costates(ansatz), Feedback(ansatz)
    index = players[0].index
    control = Proposition(model.control(index), "==", ansatz.policy("K", model.state)(index))
    costate = Proposition(
        Call("member", costates.symbol, index or 1), "==", ansatz.affine("Pi", "pi", model.state)(index)
    )
    writer.heading("The controls and the costates")
    _announce(
        ansatz,
        "Each player takes the others' controls as fixed paths. "
        "The conditions below are necessary, and they suffice if each cost is convex in the player's own path. "
        "Along the equilibrium, we seek controls such as @ and costates such as @.",
        control,
        costate,
    )
    loop = _closed_loop(ansatz, players[0], costates)
    for player in writer.each(players):
        costates.conditions(player)
    writer.heading("The costs")
    for player in writer.each(players):
        feedback.values(player, feedback.introduce(player, as_cost=True), *loop)
        if model.horizon is not None:
            feedback.last_values(player)


def mean_field(ansatz: Ansatz, players: list[Player]) -> None:
    """An agent's own regulator gives P and K, and the costates of the means give the rest."""
    writer, model, names = ansatz.writer, ansatz.writer.model, ansatz.writer.names
    regulator, costates = Feedback(Ansatz(writer, offsets=False), regulator=True), Costates(ansatz)
    index = players[0].index
    writer.heading("An agent's own regulator")
    writer.say("An agent's distance from its mean is regulated as if all means, drifts and linear terms were zero.")
    for player in writer.each(players):
        alone = {}
        for key, degree in (("dynamics", 1), ("cost", 2), ("terminal", 2)):
            formula = with_values(getattr(player.formulas, key), {x: zeros(x) for x in model.means})
            alone[key] = writer.formula(model.homogeneous_part(formula, degree), formula.shape)
        own = replace(player, formulas=replace(player.formulas, **alone))
        bellman = regulator.introduce(own)
        regulator.first_order(own, bellman)
        regulator.riccati([own], bellman)
        if model.horizon is not None:
            regulator.last_values(own)
    writer.heading("The means")
    mean_state, mean_control = model.means
    control = Proposition(mean_control(index), "==", ansatz.policy("mean_gain", mean_state)(index))
    text = "Each agent differentiates with the means fixed, and only then is set to its mean. "
    text += "We seek mean controls @, and mean costates of the form @."
    _announce(ansatz, text, control, ansatz.affine("mean_costate", "p", mean_state)(index))
    first = len(writer.derived)
    for player in writer.each(players):
        _closed_loop(ansatz, player, costates)
        costates.conditions(player)
    writer.heading("An agent's policy and cost")
    x, other = model.state(index), model.indices[0] if model.state.is_family else None
    policy = total(
        -applied(names("K", index), x),
        ansatz.policy("KZ", mean_state)(index),
    )
    cross = total(ansatz.linear("PZ", index, mean_state), ansatz.offset("p", index))
    cost = quadratic_form(names("P", index), x) + 2 * applied(x, cross)
    writer.say(
        "The policy is @, and the cost is @ plus terms without the agent's own state.",
        Proposition(model.control(index), "==", policy),
        cost,
    )
    for role, (whole, part) in {"KZ": ("mean_gain", "K"), "PZ": ("mean_costate", "P")}.items():
        diagonal = only(index, names(part, index), model.state)(other)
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
