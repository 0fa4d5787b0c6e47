"""Open-loop equilibria, from the costate form. A leader's is the stationary path of its Lagrangian."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flint import fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.game import leader
from lemmalab.verify.families.lq_games.game.feedback import refuse_impossible
from lemmalab.verify.kernel import series
from lemmalab.verify.kernel.lq import boundary, costate_form
from lemmalab.verify.kernel.lq.normal_form import Timing, blocks
from lemmalab.verify.kernel.lq.precision import sharpened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, NoValue, Scalar, Undefined
from lemmalab.verify.lq import convexity, costate_roots, feedback

MOST_COSTATES = 200


@dataclass(frozen=True)
class OpenLoop:
    """The first joint control, and each player's cost and the residual of its optimality conditions."""

    u0: Matrix
    costs: Sequence[Scalar]
    slopes: Sequence[Matrix]
    path: Sequence[Matrix]  # the joint controls; with no horizon (F, U, s), for the discounted controls U F^t s


def solution(view: View, *, led: bool) -> OpenLoop:
    """Raises `Undefined` only if there is certainly no equilibrium, or with a horizon no one that is strict."""
    data = view.data
    led = led and len(data.player) > 1
    game, T, n = data.game(led=led), data.horizon, len(data.A)
    if not T and (n * len(data.player) > MOST_COSTATES or (led and not data.own_weights)):
        raise GaveUp(f"open loop with no horizon needs at most {MOST_COSTATES} costates, and a leader own weights only")
    for i in game.roles.followers:
        player, own, who = game.players[i], game.roles.blocks[i], f"player '{game.roles.names[i]}'"
        timing = Timing(False, player.discount, fmpq(T) if T else None)
        alone = convexity.own_regulator(timing, player.A, player.B.picked(columns=own), player, data.terminal()[i], own)
        if not T:
            convexity.require_convex(view, f"convexity/{i + 1}", alone, who)
        elif not convexity.is_plainly_convex(alone):
            try:
                feedback.solve(view, alone, "optimal")
            except Undefined as error:
                raise Undefined(f"{who} has no one best path over the whole horizon: {error}") from None
    if not T:
        return _infinite(view, game)
    return sharpened(
        lambda: _finite(data.game(led=led), data.terminal(), data.start(), T),
        lambda found: [found.u0, Matrix.of([found.costs]), *found.slopes],
        8 * T * (len(data.player) * (n + data.blocks[-1].stop)) ** 3,
    )


def _infinite(view: View, game: DynamicGame) -> OpenLoop:
    roles, (n, m) = game.roles, game.players[0].B.shape
    form = costate_form.of_players(game.players, roles.blocks)
    if roles.leader is not None:
        form = costate_form.of_players([leader.lagrangian(game, roles.leader, view.data.terminal())[0]])
    try:
        root = costate_roots.least_root(view, "costate-map", form, unique=False)
    except NoValue as error:
        refuse_impossible(view, game)
        # The count of the roots speaks of almost every start, and x0 may be an exception.
        raise (GaveUp(str(error)) if isinstance(error, Undefined) else error) from None
    if roles.leader is not None:
        leader.require_convex_for_ever(view, game, roles.leader)
    near, one = form.linearised(root.Pi), Matrix.identity(form.A.shape[0])
    start, play = one[:, :n] @ view.data.start(), above(one[:n, :], -near.K[:m, :])
    visits = play @ series.stein(root.F, start @ start.T, root.F.T) @ play.T
    # A leader's conditions include its followers', whose costates come after its own.
    rows = dict(zip(reversed(roles.followers), reversed(blocks([n] * len(roles.names))), strict=False))
    slopes = [near.residual.picked(rows.get(i)) for i in range(len(roles.names))]
    return OpenLoop(
        play[n:, :] @ start, [each.weights.inner(visits) for each in game.players], slopes, (root.F, play[n:, :], start)
    )


def _finite(game: DynamicGame, terminal: Sequence[Matrix], x0: Matrix, T: int) -> OpenLoop:
    roles, (n, m) = game.roles, game.players[0].B.shape
    moved = [row for i in roles.followers for row in roles.blocks[i]]
    form = costate_form.of_players(
        [game.players[i] for i in roles.followers], [roles.blocks[i] for i in roles.followers]
    )
    form = replace(form, B=form.B.picked(columns=moved), N=form.N.picked(columns=moved), R=form.R.picked(columns=moved))
    found, start = boundary.eliminate([form] * T, above(*(terminal[i] for i in roles.followers))), x0
    if roles.leader is not None:  # so far it is shown that the followers have one response to each plan
        whole, end = leader.lagrangian(game, roles.leader, terminal)
        found = leader.plan(whole, end, T, len(moved), roles.names[roles.leader])
        start = Matrix.identity(end.shape[0])[:, :n] @ x0
    controls = found.path(start)[1]
    joint = [u[:m, :] for u in controls]
    costs, gradients = zip(
        *(_played(*pair, x0, joint) for pair in zip(game.players, terminal, strict=True)), strict=True
    )
    slopes = [
        _played(whole, end, start, controls)[1] if i == roles.leader else each.picked(roles.blocks[i])
        for i, each in enumerate(gradients)
    ]
    return OpenLoop(joint[0], costs, slopes, joint)


def _played(player: Regulator, terminal: Matrix, x0: Matrix, controls: Sequence[Matrix]) -> tuple[Scalar, Matrix]:
    """The cost of a run, and half its gradient in the control of each stage, by the chain rule."""
    states, cost, gradient = [x0], ZERO, []
    for t, u in enumerate(controls):
        both = above(states[-1], u)
        cost += (both.T @ player.weights @ both).trace() * player.discount**t
        states.append(player.A @ states[-1] + player.B @ u)
    costate = terminal @ states[-1] * player.discount ** len(controls)
    cost += (states[-1].T @ costate).trace()
    for t in reversed(range(len(controls))):
        x, u, factor = states[t], controls[t], player.discount**t
        gradient.append((player.R @ u + player.N.T @ x) * factor + player.B.T @ costate)
        costate = (player.Q @ x + player.N @ u) * factor + player.A.T @ costate
    return cost, beside(*reversed(gradient))
