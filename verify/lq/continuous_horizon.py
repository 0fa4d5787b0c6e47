"""Optimal control and saddle points on an interval of continuous time.

The constant 1 is appended to the state, so that V = [[P, p], [p', c]] obeys one Riccati differential equation.
"""

from flint import ctx

from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.lq import escape
from lemmalab.verify.kernel.lq.noise import noise_cost
from lemmalab.verify.kernel.lq.normal_form import Game, Policy, Solution, Stage, Value, blocks
from lemmalab.verify.kernel.lq.segments import Flow
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undecided, Undefined


def solve(game: Game, kind: str) -> Solution:
    """The solution at t = 0, with the Riccati equation shown to have no pole in [0, T]. It needs no candidate."""
    if kind != "saddle" and len(game.sizes) > 1:
        raise GaveUp(
            "the coupled Riccati differential equations of several players are not solved in continuous time; "
            "drop the horizon, or use discrete time"
        )
    quadrature_bits = 2 * ctx.prec // 5
    with ctx.workprec(2 * ctx.prec):
        return _solved(game, quadrature_bits)


def _solved(game: Game, quadrature_bits: int) -> Solution:
    n, m = game.B.shape
    cost, end, rate, horizon = game.costs[0], game.terminals[0], game.timing.discount, game.timing.horizon
    assert horizon is not None
    # With own blocks R_1 > 0 and -R_2 > 0, the inverse of R lies between plus and minus that of diag(R_1, R_2).
    bound = game.B @ diagonal(*_own_weights(game)).inverse() @ game.B.T
    A, B = above(beside(game.A, game.d), Matrix.zeros(1, n + 1)), above(game.B, Matrix.zeros(1, m))
    N, inverse = above(cost.N, cost.r.T), cost.R.inverse()
    A -= B @ inverse @ N.T + Matrix.identity(n + 1) * (rate / 2)
    flow = Flow(A, B @ inverse @ B.T, _bordered(cost.Q, cost.q, cost.s) - N @ inverse @ N.T, A.T)
    V = escape.solved(flow, bound, _bordered(end.Q, end.q, end.s), horizon)
    noise = ZERO
    if not game.W.is_zero:
        noise = noise_cost(escape.leading(flow, n), end.Q, game.W, rate, horizon, quadrature_bits)

    def values(whole: Matrix, added: Scalar) -> tuple[Value, ...]:
        P, p, c = whole[:n, :n], whole[:n, n:], whole.rows[n][n] + added
        return (Value(P, p, c), Value(-P, -p, -c))[: len(game.sizes)]

    gains = inverse @ (N.T + B.T @ V)
    K, k = gains[:, :n], gains[:, n:]
    stage = Stage(
        tuple(Policy(K.picked(rows), k.picked(rows)) for rows in blocks(game.sizes)),
        values(V, noise),
        game.A - game.B @ K,
        game.d - game.B @ k,
        values(-flow.slope(V), rate * noise - game.W.inner(V[:n, :n])),
    )
    costs = None
    if game.initial is not None:
        start = above(game.initial, Matrix.identity(1))
        total = start.inner(V @ start) + noise
        costs = (total, -total)[: len(game.sizes)]
    return Solution([stage], "the Riccati differential equation has a solution on the whole interval", costs)


def _bordered(Q: Matrix, q: Matrix, s: Scalar) -> Matrix:
    return above(beside(Q, q), beside(q.T, Matrix.of([[s]])))


def _own_weights(game: Game) -> list[Matrix]:
    """Each player's weight on its own control, after showing that all are positive definite."""
    weights = [cost.R.picked(rows, rows) for cost, rows in zip(game.costs, blocks(game.sizes), strict=True)]
    least = [spectrum.lambda_min(R) for R in weights]
    for i, value in enumerate(least):
        if value < 0:
            shape = (
                "concave in the maximiser's"
                if i
                else "convex in the minimiser's"
                if len(least) > 1
                else "convex in the"
            )
            raise Undefined(f"the cost is not {shape} control")
    if any(map(scalars.is_zero, least)):
        raise GaveUp("the weight on a control is singular, and continuous time needs it to be definite")
    if not all(value > 0 for value in least):
        raise Undecided("the weight on a control cannot be told from a singular one")
    return weights
