"""Feedback equilibria, and what each player can save against any gains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lemmalab.theory.families.lq_games import model
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.engine.quantities import checked_by, finding, require
from lemmalab.verify.families.lq_games import optimal_control
from lemmalab.verify.families.lq_games.findings import position
from lemmalab.verify.families.lq_games.game.schema import LqGame
from lemmalab.verify.families.lq_games.tables import record
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq import existence, horizon
from lemmalab.verify.kernel.lq.precision import sharpened, shortened
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, reaction
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Undefined
from lemmalab.verify.lq.feedback import UNSTABILISABLE, Kind, quadratic_terms, stabilising

_stabilisable = record("stabilizable")
_sometimes_positive = record("stage cost sometimes positive", indices=[model.i])


@dataclass(frozen=True)
class Feedback:
    """The joint gain and each player's value at t = 0."""

    K: Matrix
    values: Sequence[Matrix]


def _work(data: LqGame) -> int:
    size = len(data.A) + data.blocks[-1].stop
    return 4 * int(data.horizon or 1) * len(data.player) * size**3


def backwards(data: LqGame, *, led: bool) -> tuple[list[Matrix], list[Sequence[Matrix]]]:
    """The gains K_0, ..., K_(T-1), and the values P_0, ..., P_T."""
    steps = list(horizon.backwards(data.game(led=led), data.terminal(), data.horizon))[::-1]
    return [K for K, _ in steps], [*(values for _, values in steps), data.terminal()]


def refuse_impossible(view: View, game: DynamicGame) -> None:
    """Raises `Undefined` if no stabilising equilibrium exists. Its causes are facts that all concepts share."""
    require(view, _stabilisable)
    for follower in game.roles.followers:
        require(view.at(model.i, game.roles.names[follower]), _sometimes_positive)


def _is_sometimes_positive(view: View) -> Finding:
    cause = existence.never_convex(view.data.game(), position(view))
    return finding(cause is None, cause or "")


def stable_and_convex(game: DynamicGame, i: int, K: Matrix, value: Matrix) -> bool:
    """True only if the gains stabilise, and player i's curvature in its own control is definite at its value."""
    own, player = game.roles.blocks[i], game.players[i]
    return bool(definite(player.stage(value)[0].picked(own, own))) and player.stabilises(K)


def solution(view: View, *, led: bool) -> Feedback:
    """The feedback equilibrium, Stackelberg if `led`.

    Raises `Undefined` only if there is certainly none, or if some stage game has no unique solution.
    """
    data = view.data
    step = "riccati" if len(data.player) == 1 else "coupled-riccati"
    try:
        kind: Kind = "feedback-stackelberg" if led else "feedback-nash"
        return Feedback(*quadratic_terms(view, data.normal_form(), kind, step, data.roles(led=led)))
    except Undefined:
        if len(data.player) > 1 and not data.horizon:
            refuse_impossible(view, data.game(led=led))
        raise


def infinite_horizon_response(
    view: View, game: DynamicGame, i: int, K: Matrix, value: Matrix, step: str = "best-response"
) -> tuple[Matrix, Matrix]:
    """Player i's best response to the others' rows of K. Returns its saving, as a quadratic form, and the gain."""
    try:
        best = stabilising(view, f"{step}/{i + 1}", game.facing(i, K))
    except Undefined as error:
        raise Undefined(f"player '{game.roles.names[i]}' has no best response: {error}") from None
    return value - best.P, best.K


def finite_response(data: LqGame, i: int, gains: Callable[[], Sequence[Matrix]]) -> tuple[Matrix, Matrix]:
    """Player i's saving and best response at t = 0, over a finite horizon, against the others' gains."""
    if data.continuous:
        raise GaveUp("deviations over a horizon are only computed in discrete time")

    def run() -> tuple[Matrix, Matrix, Matrix]:
        game, path, terminal = data.game(), gains(), data.terminal()[i]
        best, K = optimal_control.best_against(
            [game.facing(i, each) for each in path], terminal, f"player '{data.names[i]}'"
        )
        value = terminal
        for each in reversed(path):
            value = shortened(game.players[i].backup(value, each))
        return value, best, K

    value, best, K = sharpened(run, tuple, 2 * _work(data))
    return value - best, K


def leader_saving(data: LqGame, found: Feedback) -> Matrix:
    """What the leader saves by its best move at each stage, with the followers reacting, summed over the stages."""

    def at(game: DynamicGame, K: Matrix, values: Sequence[Matrix]) -> Matrix:
        forms = [player.stage(P) for player, P in zip(game.players, values, strict=True)]
        (E, _), (G, F) = reaction(forms, game.roles), forms[data.lead]
        slope = E.T @ (G @ K - F)
        return slope.T @ (E.T @ G @ E).inverse() @ slope

    def run() -> tuple[Matrix, Matrix]:
        game, (gains, values) = data.game(led=True), backwards(data, led=True)
        savings = [at(game, K, later) for K, later in zip(gains, values[1:], strict=True)]
        return sum(savings[1:], savings[0]), gains[0]

    return sharpened(run, tuple, _work(data))[0] if data.horizon else at(data.game(led=True), found.K, found.values)


QUANTITIES = (
    checked_by(
        _stabilisable,
        lambda view: existence.is_stabilisable(view.data.game().players[0]),
        UNSTABILISABLE,
    ),
    Quantity(_sometimes_positive, _is_sometimes_positive),
)
