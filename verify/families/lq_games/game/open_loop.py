"""Open-loop equilibria over a finite horizon: one static step in all controls at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from lemmalab.verify.families.lq_games import stacking
from lemmalab.verify.families.lq_games.game.schema import LqGame
from lemmalab.verify.kernel.lq.precision import sharpened, shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import Roles, reaction, static_step
from lemmalab.verify.kernel.matrix import Matrix, above, diagonal
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar

MOST_CONTROLS = 600  # of all players at all times


@dataclass(frozen=True)
class OpenLoop:
    """The first joint control, and each player's cost and the residual of its optimality conditions."""

    u0: Matrix
    costs: Sequence[Scalar]
    slopes: Sequence[Matrix]


def _form(player: Regulator, terminal: Matrix, free: Matrix, forced: Matrix, T: int) -> tuple[Matrix, Matrix]:
    """(G, F) such that the cost is U'G U + 2 U'F and a constant."""
    factors = [player.discount**t for t in range(T + 1)]
    weights = [*(player.Q * factor for factor in factors[:-1]), terminal * factors[-1]]
    G, F = forced.T @ stacking.blockwise(weights, forced), forced.T @ stacking.blockwise(weights, free)
    if not player.N.is_zero:
        crosses = [player.N.T * factor for factor in factors[:-1]]
        cross = stacking.blockwise(crosses, forced)
        G, F = G + cross + cross.T, F + stacking.blockwise(crosses, free)
    return shortened(G + diagonal(*(player.R * factor for factor in factors[:-1]))), F


def _played(player: Regulator, terminal: Matrix, x0: Matrix, controls: Sequence[Matrix]) -> tuple[Scalar, Matrix]:
    """The cost of a run, and half its gradient in all controls, by the chain rule backwards along the run."""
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
    return cost, above(*reversed(gradient))


def finite(data: LqGame, *, led: bool) -> OpenLoop:
    """Raises `Undefined` unless each cost is strictly convex in the whole own path, and the solution is unique."""
    T, m = data.horizon or 0, data.blocks[-1].stop
    if T * m > MOST_CONTROLS:
        raise GaveUp(f"the horizon has {T * m} controls in all, and the limit in open loop is {MOST_CONTROLS}")

    def run() -> OpenLoop:
        game, x0 = data.game(led=led), data.start()
        pairs = list(zip(game.players, data.terminal(), strict=True))
        free, forced = stacking.stacked(pairs[0][0].A, pairs[0][0].B, x0, T)
        forms = [_form(*pair, free, shortened(forced), T) for pair in pairs]
        blocks = [[t * m + row for t in range(T) for row in block] for block in game.roles.blocks]
        roles = Roles(data.names, blocks, game.roles.leader)
        U = -static_step(forms, roles, " over the whole horizon")
        controls = [U[t * m : (t + 1) * m, :] for t in range(T)]
        costs, gradients = zip(*(_played(*pair, x0, controls) for pair in pairs), strict=True)
        slopes = [
            reaction(forms, roles)[0].T @ each if i == roles.leader else each.picked(blocks[i])
            for i, each in enumerate(gradients)
        ]
        return OpenLoop(controls[0], costs, slopes)

    work = len(data.player) * (T * m) ** 2 * T * (m + len(data.A))
    return sharpened(run, lambda found: [found.u0, Matrix.of([found.costs]), *found.slopes], work)
