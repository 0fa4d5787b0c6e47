"""Whether a player's cost is convex in its own path, so that its costate equations give its best response.

The own regulator is the problem of one player, with the others' controls and all means set to 0.
"""

from collections.abc import Sequence
from dataclasses import replace

from flint import fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import control, order
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.lq import affine, existence
from lemmalab.verify.kernel.lq.normal_form import Cost, Game, Solution, Terminal, Timing
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, NoValue, Undefined
from lemmalab.verify.lq import feedback


def own_regulator(
    timing: Timing, A: Matrix, B: Matrix, cost: Cost | Regulator, end: Matrix, own: Sequence[int]
) -> Game:
    """The quadratic terms in the first states, which A moves, and in the controls `own`, which B takes."""
    (n, m), zeros = B.shape, Matrix.zeros
    x = range(n)
    alone = Cost(cost.Q.picked(x, x), cost.N.picked(x, own), cost.R.picked(own, own), zeros(n), zeros(m), ZERO)
    return Game(timing, A, B, zeros(n), zeros(n, n), (m,), (alone,), (Terminal(end.picked(x, x), zeros(n), ZERO),))


def solved(view: View, step: str, alone: Game, who: str) -> Solution:
    """The solution of an own regulator. It raises `Undefined` only if the cost is shown not to be convex."""
    try:
        return feedback.solve(view, alone, "optimal", step)
    except Undefined as error:
        if _has_a_descent(view, alone):
            raise Undefined(
                f"the cost of {who} has no minimum over its own path, where it is not strictly convex: {error}"
            ) from None
        raise GaveUp(
            f"the cost of {who} is shown neither to be strictly convex in its own path nor to be past the edge of "
            f"convexity: {error}"
        ) from None


def require_convex(view: View, step: str, alone: Game, who: str) -> None:
    """Raises unless the cost is strictly convex. With no horizon, only the states that the player can reach count."""
    if alone.timing.horizon is None:
        alone = _reachable_part(alone)
    if not is_plainly_convex(alone):
        solved(view, step, alone, who)


def is_plainly_convex(alone: Game) -> bool:
    """True only if R is definite, and the stage cost and the terminal cost are semidefinite."""
    problem = affine.regulator(alone, 0)
    return bool(definite(problem.R)) and all(map(order.is_semidefinite, (problem.weights, alone.terminals[0].Q)))


def _reachable_part(alone: Game) -> Game:
    """The problem on the states that a deviation can reach. If there are none, it has one that is idle and stable."""
    if not (alone.A.exact and alone.B.exact):
        return alone
    cost, (n, m) = alone.costs[0], alone.B.shape
    if reached := control.reachable(alone.A, alone.B):
        basis, at = reached
        A, B = alone.A.picked(at) @ basis.T, alone.B.picked(at)
    else:
        basis, A, B = Matrix.zeros(1, n), Matrix.identity(1) * -int(alone.timing.continuous), Matrix.zeros(1, m)
    seen = replace(cost, Q=basis @ cost.Q @ basis.T, N=basis @ cost.N)
    return own_regulator(alone.timing, A, B, seen, A * 0, range(m))


def _has_a_descent(view: View, alone: Game) -> bool:
    """True only if some deviation has a negative cost, as it has if even a little more cost is not strictly convex."""
    if alone.timing.horizon is None:
        if not (alone.A.exact and alone.B.exact):
            return False
        alone = _reachable_part(alone)
    cost = alone.costs[0]
    for bits in (10, 60):
        Q, R = (each + Matrix.identity(each.shape[0]) * fmpq(1, 2**bits) for each in (cost.Q, cost.R))
        more = replace(alone, costs=(replace(cost, Q=Q, R=R),))
        if more.timing.horizon is None:
            if (more.timing.continuous and definite(R) is False) or existence.obstacle(affine.regulator(more, 0)):
                return True
            continue
        try:
            feedback.solve(view, more, "optimal")
        except NoValue as error:
            if isinstance(error, Undefined):
                return True
    return False
