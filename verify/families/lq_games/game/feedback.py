"""Feedback equilibria, and what each player can save against any gains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from lemmalab.theory.families.lq_games import model
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.engine.quantities import checked_by, finding, require
from lemmalab.verify.families.lq_games import optimal_control
from lemmalab.verify.families.lq_games.findings import position
from lemmalab.verify.families.lq_games.game.schema import LqGame
from lemmalab.verify.families.lq_games.tables import record
from lemmalab.verify.kernel import control, order, series
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq import coupled, equilibrium
from lemmalab.verify.kernel.lq.precision import sharpened, shortened
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, reaction, static_step
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Undecided, Undefined
from lemmalab.verify.lq.feedback import stabilising
from lemmalab.verify.numerics import equilibria as proposals

_stabilisable = record("stabilizable")
_sometimes_positive = record("stage cost sometimes positive", indices=[model.i])
_UNSTABILISABLE = "the system is not stabilizable: A has an unstable mode that no player can move"


@dataclass(frozen=True)
class Feedback:
    """The joint gain and each player's value at t = 0."""

    K: Matrix
    values: Sequence[Matrix]


def _work(data: LqGame) -> int:
    size = len(data.A) + data.blocks[-1].stop
    return 4 * (data.horizon or 1) * len(data.player) * size**3


def backwards(data: LqGame, *, led: bool) -> tuple[list[Matrix], list[list[Matrix]]]:
    """The gains K_0, ..., K_(T-1), and the values P_0, ..., P_T."""
    game, gains, values = data.game(led=led), [], [data.terminal()]
    for time in reversed(range(data.horizon or 0)):
        pairs = list(zip(game.players, values[-1], strict=True))
        gains.append(static_step([player.stage(P) for player, P in pairs], game.roles, f" at t = {time}"))
        values.append([shortened(player.backup(P, gains[-1])) for player, P in pairs])
    return gains[::-1], values[::-1]


def refuse_impossible(view: View, game: DynamicGame) -> None:
    """Raises `Undefined` if no stabilising equilibrium exists. Its causes are facts that all concepts share."""
    require(view, _stabilisable)
    for follower in game.roles.followers:
        require(view.at(model.i, game.roles.names[follower]), _sometimes_positive)


def _is_stabilisable(view: View) -> bool:
    first = view.data.game().players[0]
    return control.is_stabilisable(first.A, first.B, first.discount)


def _is_sometimes_positive(view: View) -> Finding:
    weights = view.data.game().players[position(view)].weights
    failure = f"the cost of player '{view.member(model.i)}' is not strictly convex: its stage cost is never positive"
    return finding(not order.is_semidefinite(-weights), failure)


def disjoint(one: Matrix, other: Matrix) -> bool:
    """Whether the two enclosures are disjoint, so that the matrices certainly differ."""
    return any(entry > 0 or entry < 0 for entry in (one - other).raw.entries())


def stable_and_convex(game: DynamicGame, i: int, K: Matrix, value: Matrix) -> bool:
    """True only if the gains stabilise, and player i's curvature in its own control is definite at its value."""
    own, player = game.roles.blocks[i], game.players[i]
    return bool(definite(player.stage(value)[0].picked(own, own))) and series.is_stable(player.loop(K))


def solution(view: View, *, led: bool) -> Feedback:
    """The feedback equilibrium, Stackelberg if `led`.

    Raises `Undefined` only if there is certainly none, or if some stage game has no unique solution.
    """
    data = view.data
    view.instance.work += 100
    if data.horizon:
        gains, values = sharpened(lambda: backwards(data, led=led), lambda run: [run[0][0], *run[1][0]], _work(data))
        return Feedback(gains[0], values[0])
    game = data.game(led=led)
    if len(game.players) == 1:
        alone = stabilising(view, "riccati", game.players[0])
        return Feedback(alone.K, [alone.P])
    system = coupled.conditions(game)
    if (unknowns := system.target.shape[0] * len(data.A)) > equilibrium.MOST_UNKNOWNS:
        raise GaveUp(f"the gains have {unknowns} unknown entries, and the limit is {equilibrium.MOST_UNKNOWNS}")

    propose = partial(proposals.limit, system, data.terminal())

    def check(candidate: Matrix) -> equilibrium.Equilibrium:
        """Encloses the root at which the backward recursion settles. A stored candidate for another root is refused."""
        offered = equilibrium.enclose(system, candidate)
        if view.instance.stored is None:
            return offered
        meant = equilibrium.enclose(system, propose())
        if disjoint(offered.K, meant.K):
            raise Undecided("the candidate is not the root at which the backward recursion settles")
        return meant

    try:
        found = view.checked("coupled-riccati", propose, check)
    except NoValue as error:
        refuse_impossible(view, game)
        raise (Undecided(str(error)) if isinstance(error, Undefined) else error) from None
    return Feedback(found.K, found.values)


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
    checked_by(_stabilisable, _is_stabilisable, _UNSTABILISABLE),
    Quantity(_sometimes_positive, _is_sometimes_positive),
)
