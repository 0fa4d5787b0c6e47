"""An open-loop leader's problem: its Lagrangian, and proofs that its cost is convex in its plan."""

from collections.abc import Sequence
from contextlib import suppress

from flint import arb, ctx

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.lq import boundary, costate_form
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import GaveUp, Undecided, Undefined
from lemmalab.verify.numerics import doubling

_MOST_SEARCH_BITS = 256  # a search that fails with this precision is not tried again with far more


def lagrangian(game: DynamicGame, leader: int, terminal: Sequence[Matrix]) -> tuple[Regulator, Matrix]:
    """The leader's Lagrangian, as one stage cost and one terminal cost.

    The state ends in the multipliers on the followers' costate equations, which start at 0, and the control in those
    on the conditions of their controls.
    """
    lead, others = game.players[leader], game.roles.followers
    rest = costate_form.of_players([game.players[i] for i in others], [game.roles.blocks[i] for i in others])
    Q, R = _bordered(lead.Q, [rest.Q.T]), _bordered(lead.R, [rest.R.T])
    N = above(beside(lead.N, rest.S.T), beside(rest.N, rest.own_B * 0))
    problem = Regulator(diagonal(lead.A, rest.own_A), diagonal(lead.B, rest.own_B), Q, N, R, lead.discount)
    return problem, _bordered(terminal[leader], [terminal[i] for i in others])


def _bordered(corner: Matrix, sides: Sequence[Matrix], rest: arb | int = 0) -> Matrix:
    """[[corner, sides], [sides', rest I]]."""
    side = beside(*sides)
    return above(beside(corner, side), beside(side.T, Matrix.identity(side.shape[1]) * rest))


def require_convex_for_ever(view: View, game: DynamicGame, leader: int) -> None:
    """Proves that the leader's cost is strictly convex in its plan, by a dissipation inequality.

    The storage function W is a quadratic form in x and the followers' costates. If the stage cost plus the change of W
    is positive definite, and W is positive where x = 0, then every change of plan costs more. The candidate for W comes
    from the same game with slightly less cost."""
    owns = [game.facing(i, game.players[0].B.T * 0) for i in (leader, *game.roles.followers)]
    (lead, *followers), A = owns, owns[0].damped(owns[0].A)
    if definite(lead.R) and order.is_semidefinite(lead.Q):
        return None
    if any(each.R.raw.det() == 0 for each in owns):
        raise GaveUp("the leader's cost is not shown to be convex in its plan if an R is singular; add a horizon")
    (n, m), count = lead.B.shape, len(followers)
    reach, *reaches = (each.B @ each.R.inverse() @ each.B.T * each.discount for each in owns)
    k, zero, state, late = n * count, Matrix.zeros, slice(n), slice(n, None)
    following = above(
        beside(A, lead.damped(lead.B), *(-each for each in reaches)), beside(zero(k, n + m), Matrix.identity(k))
    )
    present = above(
        beside(Matrix.identity(n), zero(n, m + k)),
        beside(above(*(each.Q for each in followers)), zero(k, m), diagonal(*[A.T] * count)),
    )

    def propose(margin: arb) -> Matrix:
        less, G = lead.Q - Matrix.identity(n) * margin, _bordered(reach * (1 / (1 - margin)), reaches, margin)
        wide = diagonal(*[A] * (count + 1))
        Pi = doubling.horizon_limit(wide, wide.T, G, _bordered(less, [each.Q for each in followers], -margin))
        gap = beside(-Pi[late, state], Matrix.identity(k))
        return (diagonal(Pi[state, state], zero(k, k)) - gap.T @ Pi[late, late].inverse() @ gap).midpoint()

    def check(W: Matrix) -> None:
        if W.shape != (n + k, n + k):
            raise Undecided("the storage function has the wrong shape")
        W = order.symmetrised(W)
        gain = diagonal(lead.Q, lead.R, zero(k, k)) + following.T @ W @ following - present.T @ W @ present
        if not (definite(gain) and definite(W[late, late])):
            raise Undecided("the storage function does not satisfy its dissipation inequality")

    for bits in (20, 40, 80):
        with suppress(Undecided, Undefined):
            return view.checked(f"storage/{bits}", lambda bits=bits: propose(arb(2) ** -bits), check)  # type: ignore[misc]
    raise (GaveUp if ctx.prec > _MOST_SEARCH_BITS else Undecided)(
        "the leader's cost could not be shown to be convex in its plan"
    )


def plan(problem: Regulator, end: Matrix, T: int, multipliers: int, name: str) -> boundary.Eliminated:
    """The stationary path of the Lagrangian over a horizon, with so many `multipliers` at each stage.

    Raises `Undefined` unless it is a strict minimum.
    """
    failure = f"the cost of the leader '{name}' is not strictly convex, given the response over the whole horizon"
    found = boundary.eliminate([costate_form.of_players([problem])] * T, end, failure)
    found.require_minimum(multipliers * T, failure)
    return found
