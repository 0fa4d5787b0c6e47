"""The linear and constant terms of a game: its offsets, and the value of a given affine loop, in either time.

On the state (x, 1) a game is homogeneous, with the gain [K k] and the value [[P, p], [p', c]]. So the equations of
`Regulator` give G, [H h], the cost [[Q°, q°], [q°', s°]] under a policy, and the equations of P, p and c, less the
noise. A policy is that of the joint control.
"""

from collections.abc import Sequence
from contextlib import suppress

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.lq.normal_form import Game, Policy, Terminal, Value
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, Roles, static_step
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided, Undefined


def regulator(game: Game, player: int) -> Regulator:
    """The player's quadratic terms, as a regulator in the joint control."""
    cost, timing = game.costs[player], game.timing
    return Regulator(game.A, game.B, cost.Q, cost.N, cost.R, timing.discount, timing.continuous)


def quadratic_part(game: Game, roles: Roles) -> DynamicGame:
    """The game without its linear and constant terms, which has the same K and P."""
    return DynamicGame([regulator(game, player) for player in range(len(game.costs))], roles)


def bordered(P: Matrix, p: Matrix, c: Scalar | None) -> Matrix:
    """The form x'P x + 2 p'x + c, on the state (x, 1)."""
    return above(beside(P, p), beside(p.T, Matrix.of([[ZERO if c is None else c]])))


def unbordered(V: Matrix) -> Value:
    """P, p and c of a form on the state (x, 1)."""
    n = V.shape[0] - 1
    return Value(V[:n, :n], V[:n, n:], V.raw[n, n])


def augmented(game: Game, player: int) -> Regulator:
    """All the player's terms, as a regulator in the state (x, 1) and the joint control."""
    cost, timing, (n, m) = game.costs[player], game.timing, game.B.shape
    constant = Matrix.of([[ZERO] * n + [ZERO if timing.continuous else ONE]])
    A, B = above(beside(game.A, game.d), constant), above(game.B, Matrix.zeros(1, m))
    Q, N = bordered(cost.Q, cost.q, cost.s), above(cost.N, cost.r.T)
    return Regulator(A, B, Q, N, cost.R, timing.discount, timing.continuous)


def has_linear_terms(game: Game) -> bool:
    """False only if there is no drift, and no cost has a linear or a constant term. The noise does not count."""
    parts: list[Matrix] = [game.d, *(each.r for each in game.costs)]
    forms: list[Terminal] = [*(Terminal(each.Q, each.q, each.s) for each in game.costs), *game.terminals]
    return not (all(each.is_zero for each in parts) and all(f.q.is_zero and scalars.is_zero(f.s) for f in forms))


def closed_loop(game: Game, policy: Policy) -> tuple[Matrix, Matrix]:
    """F = A - B K and f = d - B k."""
    return game.A - game.B @ policy.K, game.d - game.B @ policy.k


def noise_cost(game: Game, P: Matrix) -> Scalar:
    """What the noise adds to the equation of c: δ tr P W, or in continuous time tr P W."""
    return P.inner(game.W) * (ONE if game.timing.continuous else game.timing.discount)


def backup(game: Game, player: int, policy: Policy, value: Value) -> Value:
    """The right sides of the equations of P, p and c under the policy. A missing c counts as 0.

    In discrete time that is the value one step before `value`. In continuous time it is ρ V - dV/dt at V = `value`.
    """
    V = augmented(game, player).backup(bordered(value.P, value.p, value.c), beside(policy.K, policy.k))
    found = unbordered(V)
    return Value(found.P, found.p, found.c + noise_cost(game, value.P))


def _resolvent(game: Game, K: Matrix) -> Matrix:
    """(I - δ F')^-1 or (ρ I - F')^-1, which solves the equation of p. It exists if the gain stabilises."""
    back, one, discount = (game.A - game.B @ K).T, Matrix.identity(game.A.shape[0]), game.timing.discount
    return (one * discount - back if game.timing.continuous else one - back * discount).inverse()


def loop_value(game: Game, player: int, policy: Policy, P: Matrix | None = None) -> tuple[Value, Scalar | None]:
    """The value of a stabilising policy with no horizon, and its average cost if there is no discount.

    `P` is the value of the gain, if it is known. Without it, `Undefined` is raised unless the gain stabilises.
    """
    P, p = regulator(game, player).value(policy.K) if P is None else P, Matrix.zeros(game.A.shape[0])
    if linear := has_linear_terms(game) or not policy.k.is_zero:
        p = _resolvent(game, policy.K) @ backup(game, player, policy, Value(P, p)).p
    flow = backup(game, player, policy, Value(P, p)).c if linear else noise_cost(game, P)
    timing = game.timing
    if timing.averaged:
        return Value(P, p, None if linear or not game.W.is_zero else ZERO), flow
    return Value(P, p, scalars.divide(flow, timing.discount if timing.continuous else 1 - timing.discount)), None


def offsets(game: Game, roles: Roles, K: Matrix, values: Sequence[Matrix]) -> Matrix:
    """The offset k that goes with stationary gains K and their values P.

    The equation of p gives p = L (b + E'k), with L the resolvent, b its right side at k = p = 0, and E = G K - H. So
    each player's h is affine in k, and so is the equilibrium of the stage game, whose fixed point k is.
    """
    n, m = game.B.shape
    if not has_linear_terms(game):
        return Matrix.zeros(m)
    pull = game.B.T @ _resolvent(game, K) * (ONE if game.timing.continuous else game.timing.discount)
    forms, idle = [], beside(K, Matrix.zeros(m))
    for player, P in enumerate(values):
        problem, V = augmented(game, player), bordered(P, Matrix.zeros(n), ZERO)
        (G, H), b = problem.stage(V), problem.backup(V, idle)[:n, n:]
        forms.append((G, beside(H[:, n:] + pull @ b, pull @ (G @ K - H[:, :n]).T)))
    response = static_step(forms, roles)
    try:
        return (Matrix.identity(m) - response[:, 1:]).inverse() @ response[:, :1]
    except (Undecided, Undefined) as error:
        failure = "the equations of the offsets are not shown to have one solution at these gains"
        raise (Undecided if isinstance(error, Undecided) else GaveUp)(failure) from None


def steady_state(game: Game, F: Matrix, f: Matrix) -> Matrix | None:
    """The rest point of a loop, if it is shown to be stable without the discount."""
    with suppress(Undecided, GaveUp):
        if regulator(game, 0).is_stable(F):
            moved = -F if game.timing.continuous else Matrix.identity(F.shape[0]) - F
            return f if f.is_zero else moved.inverse() @ f
    return None


def costs_from(x: Matrix | None, values: Sequence[Value]) -> tuple[Scalar, ...] | None:
    """Each player's cost, if there is a start and all are finite."""
    if x is None or any(value.c is None for value in values):
        return None
    return tuple(cost_from(x, value) for value in values)


def cost_from(x: Matrix, value: Value) -> Scalar:
    """x'P x + 2 p'x + c."""
    return x.inner(value.P @ x + value.p * 2) + value.c
