"""The objectives and the costs of `gaussian-signaling`."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import accumulate

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.stage import PERSUASION, Sigma, W, p, r, s, t
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import by_formula, number, require
from lemmalab.verify.families.signaling.gaussian import source
from lemmalab.verify.families.signaling.gaussian.schema import at
from lemmalab.verify.families.signaling.gaussian.source import Objective, position
from lemmalab.verify.families.signaling.players import Player, gain_and_weight, unique_responses
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.kernel import scalars, subspaces
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undefined

senders = Symbol("senders", "", "the sender at each stage")
types = Symbol("receivers", "", "the receiver of each type at each stage; none if there are several receivers")
DATA = tuple(
    Symbol(key, f"{key[0]}_{{{key[1]},#1}}", "", shape, [g.k])
    for key, shape in {"QS": (s, p), "RS": (s, r), "QR": (t, p), "RR": (t, r)}.items()
)


def staged(view: View, Q: tuple[Rows, ...], R: tuple[Rows, ...]) -> list[Player]:
    """The player at each stage. If its data are constant, one object serves all stages, so its work is done once."""
    players = [Player.of(at(Q, k), at(R, k)) for k in range(max(len(Q), len(R)))]
    return players * (view.data.horizon // len(players))


def _types(view: View) -> dict[str, list[Player]]:
    data = view.data
    if data.QR:
        return {"RR": staged(view, data.QR, data.RR)}
    return {f"R of the type '{kind.name}'": staged(view, kind.Q, kind.R) for kind in data.receiver_type}


def _blocks(view: View) -> Iterator[tuple[str, Player, Matrix]]:
    """Each of several receivers, with its own columns of its R."""
    for one, end in zip(view.data.receiver, accumulate(one.size for one in view.data.receiver), strict=True):
        player = Player.of(one.Q, one.R)
        yield f"the own part of R of '{one.name}'", player, player.R.picked(columns=range(end - one.size, end))


def _conditions(view: View) -> tuple[Matrix, Matrix]:
    """(G, F): the receivers' first-order conditions are G u = F estimate."""
    rows = [(own.T @ player.R, own.T @ player.Q) for _, player, own in _blocks(view)]
    return above(*(G for G, _ in rows)), above(*(F for _, F in rows))


def _reacts(view: View) -> Finding:
    if view[types]:
        return unique_responses(
            (name if stages[0] is stages[-1] else f"{name} at stage {k + 1}", player.R)
            for name, stages in view[types].items()
            for k, player in enumerate(stages[:1] if stages[0] is stages[-1] else stages)
        )
    each = unique_responses((name, own) for name, _, own in _blocks(view))
    G = _conditions(view)[0]
    if each.holds and subspaces.rank(G) < G.shape[0]:
        reason = "the receivers have no Nash reaction, or several: their first-order conditions are singular"
        return Finding(False, reason, {"rank": subspaces.rank(G), "columns": G.shape[0]})
    return each


def _objective(view: View, responses: Sequence[Player | Matrix]) -> Objective:
    @cache
    def of_stage(sender: Player, response: Player | Matrix) -> tuple[Matrix, Matrix, Matrix]:
        return *gain_and_weight(view, sender, response), sender.Q.T @ sender.Q

    K, V, none, full = [], [], ZERO, ZERO
    for sender, response, prior in zip(view[senders], responses, view[source.priors], strict=True):
        gain, weight, target = of_stage(sender, response)
        K.append(gain)
        V.append(weight)
        none, full = none + target.inner(prior), full + (target + weight).inner(prior)
    return Objective(K, V, none, full)


def _objectives(view: View) -> list[Objective]:
    require(view, g.reacts)
    if not view[types]:
        G, F = _conditions(view)
        return [_objective(view, [G.inverse() @ F] * view.data.horizon)]
    return [_objective(view, stages) for stages in view[types].values()]


def _costs(view: View) -> source.Costs:
    stages, priors, against = view[senders], view[source.priors], view[source.objectives]
    receivers = list(view[types].values())

    def costs(errors: Sequence[Matrix]) -> tuple[Scalar, Scalar | None]:
        def total(players: Sequence[Player], objective: Objective) -> Scalar:
            return sum(map(Player.cost, players, objective.K, priors, errors), ZERO)

        worst = scalars.maximum(*(total(stages, objective) for objective in against))
        return worst, total(receivers[0], against[0]) if len(receivers) == 1 else None

    return costs


def only_receiver(view: View) -> list[Player]:
    """The receiver's cost matrices at each stage, if there is one receiver of one type."""
    if len(view[types]) != 1:
        raise Undefined("it needs one receiver, of one type")
    return next(iter(view[types].values()))


def _datum(key: str, view: View) -> Matrix:
    return getattr((view[senders] if key[1] == "S" else only_receiver(view))[position(view)], key[0])


def _one_stage_cost(view: View) -> Scalar:
    """The scale of the sender's costs in one stage.

    It adds the mean squares of the sender's target and of a fully informed receiver's action, at the stage where the
    sum is greatest.
    """
    pairs = {(sender, K) for each in view[source.objectives] for sender, K in zip(view[senders], each.K, strict=True)}
    sides = (above(sender.Q, sender.R @ K) for sender, K in pairs)
    return max((side.T @ side).inner(view[Sigma] + view[W]) for side in sides)


QUANTITIES = (
    *by_formula(PERSUASION),
    *(Quantity(symbol, partial(_datum, symbol.name)) for symbol in DATA),
    number(r, lambda view: view[DATA[1]].shape[1], g.k),
    number(s, lambda view: view[DATA[0]].shape[0], g.k),
    number(t, lambda view: view[DATA[2]].shape[0], g.k),
    Quantity(senders, lambda view: staged(view, view.data.QS, view.data.RS)),
    Quantity(types, _types),
    Quantity(g.reacts, _reacts),
    Quantity(source.objectives, _objectives),
    Quantity(source.costs, _costs),
    Quantity(source.one_stage_cost, _one_stage_cost),
)
