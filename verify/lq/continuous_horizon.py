"""Optimal control and saddle points on an interval of continuous time.

The constant 1 is appended to the state, so that V = [[P, p], [p', c]] obeys one Riccati differential equation.
"""

from flint import ctx

from lemmalab.verify.kernel.lq import affine, escape
from lemmalab.verify.kernel.lq.noise import noise_cost
from lemmalab.verify.kernel.lq.normal_form import Game, Policy, Solution, Stage, Value, blocks
from lemmalab.verify.kernel.lq.segments import Flow
from lemmalab.verify.kernel.matrix import Matrix, diagonal
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar


def solve(game: Game, kind: str) -> Solution:
    """The solution at t = 0, with the Riccati equation shown to have no pole in [0, T]. It needs no candidate.

    Each player's weight on its own control must be known to be definite.
    """
    if kind != "saddle" and len(game.sizes) > 1:
        raise GaveUp(
            "the coupled Riccati differential equations of several players are only followed in a dynamic-game; "
            "write the game as one, drop the horizon, or use discrete time"
        )
    quadrature_bits = 2 * ctx.prec // 5
    with ctx.workprec(2 * ctx.prec):
        return _solved(game, quadrature_bits)


def _solved(game: Game, quadrature_bits: int) -> Solution:
    n, end, rate, horizon = game.A.shape[0], game.terminals[0], game.timing.discount, game.timing.horizon
    assert horizon is not None
    owns = [cost.R.picked(rows, rows) for cost, rows in zip(game.costs, blocks(game.sizes), strict=True)]
    # With own blocks R_1 > 0 and -R_2 > 0, the inverse of R lies between plus and minus that of diag(R_1, R_2).
    bound = game.B @ diagonal(*owns).inverse() @ game.B.T
    problem = affine.augmented(game, 0)
    idle = problem.gain(problem.A * 0)
    A = problem.loop(idle)
    flow = Flow(A, problem.B @ problem.R.inverse() @ problem.B.T, problem.weight(idle), A.T)
    V = escape.solved(flow, bound, affine.bordered(end.Q, end.q, end.s), horizon)
    noise = ZERO
    if not game.W.is_zero:
        noise = noise_cost(escape.leading(flow, n), end.Q, game.W, rate, horizon, quadrature_bits)

    def values(whole: Matrix, added: Scalar) -> tuple[Value, ...]:
        P, p, c = whole[:n, :n], whole[:n, n:], whole.rows[n][n] + added
        return (Value(P, p, c), Value(-P, -p, -c))[: len(game.sizes)]

    gains = problem.gain(V)
    K, k = gains[:, :n], gains[:, n:]
    stage = Stage(
        tuple(Policy(K.picked(rows), k.picked(rows)) for rows in blocks(game.sizes)),
        values(V, noise),
        *affine.closed_loop(game, Policy(K, k)),
        values(-flow.slope(V), rate * noise - game.W.inner(V[:n, :n])),
    )
    costs = affine.costs_from(game.initial, stage.values)
    return Solution([stage], "the Riccati differential equation has a solution on the whole interval", costs)
