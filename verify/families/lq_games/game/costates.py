"""Open-loop equilibria over an infinite horizon, from the Riccati equation of the costates.

Paths are square summable once the discount is folded in. With a leader, the state z holds x and the leader's
multiplier on each follower's costate equation.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from flint import arb, ctx, fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.game.feedback import refuse_impossible
from lemmalab.verify.families.lq_games.game.open_loop import OpenLoop
from lemmalab.verify.families.lq_games.stacking import repeated
from lemmalab.verify.kernel import control, order, riccati, series
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.lq import existence
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Undecided, Undefined
from lemmalab.verify.lq.feedback import stabilising
from lemmalab.verify.numerics import doubling

MOST_COSTATES = 200
_MOST_SEARCH_BITS = 256  # a search that fails with this precision is not tried again with far more


@dataclass(frozen=True)
class _OwnControl:
    """A player's data on its own control, with the discount folded in."""

    B: Matrix
    Q: Matrix
    R: Matrix

    @property
    def reach(self) -> Matrix:
        """B R^-1 B'."""
        return self.B @ self.R.inverse() @ self.B.T


def _bordered(corner: Matrix, sides: Sequence[Matrix], rest: arb | int = 0) -> Matrix:
    """[[corner, sides], [sides', rest I]]."""
    side = beside(*sides)
    return above(beside(corner, side), beside(side.T, Matrix.identity(side.shape[1]) * rest))


def _require_convex(view: View, game: DynamicGame, i: int) -> None:
    """Raises unless player i's cost is strictly convex in its own control path, on the subspace that it can reach."""
    alone = game.facing(i, game.players[0].B.T * 0)
    reached = control.reachable(alone.A, alone.B)
    if definite(alone.R) and (reached is None or order.is_semidefinite(reached[0] @ alone.Q @ reached[0].T)):
        return
    failure = f"the cost of player '{game.roles.names[i]}' is not strictly convex in its own path"
    if reached is None:
        raise Undefined(failure)
    basis, at = reached
    B = alone.B.picked(at)
    part = Regulator(alone.A.picked(at) @ basis.T, B, basis @ alone.Q @ basis.T, B * 0, alone.R, alone.discount)
    try:
        stabilising(view, f"convexity/{i + 1}", part)
    except Undefined:
        # If there is no solution even with a little more cost, some periodic path has a negative cost.
        for bits in (10, 60):
            more = [each + Matrix.identity(each.shape[0]) * fmpq(1, 2**bits) for each in (part.Q, part.R)]
            if existence.obstacle(replace(part, Q=more[0], R=more[1])):
                raise Undefined(failure) from None
        raise GaveUp(f"the cost of player '{game.roles.names[i]}' is at the edge of convexity; add a horizon") from None


def _require_convex_leader(view: View, A: Matrix, lead: _OwnControl, followers: Sequence[_OwnControl]) -> None:
    """Proves that the leader's cost is strictly convex in its plan, by a dissipation inequality.

    The storage function W is a quadratic form in x and the followers' costates. If the stage cost plus the change of W
    is positive definite, and W is positive where x = 0, then every change of plan costs more. The candidate for W comes
    from the same game with slightly less cost."""
    if definite(lead.R) and order.is_semidefinite(lead.Q):
        return None
    (n, m), count = lead.B.shape, len(followers)
    k, zero, state, late = n * count, Matrix.zeros, slice(n), slice(n, None)
    following = above(
        beside(A, lead.B, *(-each.reach for each in followers)), beside(zero(k, n + m), Matrix.identity(k))
    )
    present = above(
        beside(Matrix.identity(n), zero(n, m + k)),
        beside(above(*(each.Q for each in followers)), zero(k, m), repeated(A.T, count)),
    )

    def propose(margin: arb) -> Matrix:
        less = _OwnControl(lead.B, lead.Q - Matrix.identity(n) * margin, lead.R * (1 - margin))
        G = _bordered(less.reach, [each.reach for each in followers], margin)
        wide = repeated(A, count + 1)
        Pi = doubling.horizon_limit(wide, wide.T, G, _bordered(less.Q, [each.Q for each in followers], -margin))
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


def infinite(view: View, *, led: bool) -> OpenLoop:
    """The stabilising limit of the recursion. Raises `Undefined` only if there is certainly no equilibrium."""
    data = view.data
    game = data.game(led=led and len(data.player) > 1)
    first, roles, n, count = game.players[0], game.roles, len(data.A), len(data.player)
    if not data.own_weights or n * count > MOST_COSTATES:
        raise GaveUp(f"open loop with no horizon needs own weights only, and at most {MOST_COSTATES} costates")
    A, selectors = first.damped(first.A), [roles.selector([i]) for i in range(count)]
    owns = [
        _OwnControl(first.damped(first.B @ c.T), each.Q, c @ each.R @ c.T)
        for each, c in zip(game.players, selectors, strict=True)
    ]
    for i in roles.followers:
        _require_convex(view, game, i)
    if any(each.R.raw.det() == 0 for each in owns):
        raise GaveUp("open loop with no horizon needs every R to be invertible; add a horizon")
    ranked = [*([] if roles.leader is None else [roles.leader]), *roles.followers]
    parts = [[owns[i].reach for i in ranked], [owns[i].Q for i in ranked], [data.terminal()[i] for i in ranked]]
    if roles.leader is None:
        ahead, G, M, end = A, beside(*parts[0]), above(*parts[1]), above(*parts[2])
    else:
        ahead, (G, M, end) = repeated(A, count), (_bordered(each[0], each[1:]) for each in parts)
    back = repeated(A.T, count)

    def check(candidate: Matrix) -> riccati.Dichotomy:
        if candidate.shape != M.shape:
            raise Undecided("the approximate solution has the wrong shape")
        found = riccati.enclose_near(*riccati.linearise(ahead, G, M, candidate.midpoint(), back))
        if not series.is_stable(found.F):
            raise GaveUp("the limit of the recursion does not stabilize the system")
        return found

    def propose() -> Matrix:
        try:
            return doubling.horizon_limit(ahead, back, G, M, None if end.is_zero else end)
        except Undecided:
            if ctx.prec < _MOST_SEARCH_BITS:
                raise
        raise GaveUp("the recursion reaches no stabilizing limit; that does not prove that no equilibrium exists")

    view.instance.work += 100
    try:
        found = view.checked("costate-map", propose, check)
    except NoValue as error:
        refuse_impossible(view, game)
        raise (Undecided(str(error)) if isinstance(error, Undefined) else error) from None
    if roles.leader is not None:
        _require_convex_leader(view, A, owns[ranked[0]], [owns[i] for i in ranked[1:]])
    costates = {i: found.Pi[place * n : (place + 1) * n, :] for place, i in enumerate(ranked)}
    return _along(found.F, A, owns, costates, roles.leader, data.start())


def _along(
    F: Matrix, A: Matrix, owns: Sequence[_OwnControl], costates: dict[int, Matrix], leader: int | None, x0: Matrix
) -> OpenLoop:
    """The costs along z+ = F z, and the residuals of the dynamics and of each player's costate equation."""
    n, one = A.shape[0], Matrix.identity(F.shape[0])
    X, z0 = one[:n, :], one[:, :n] @ x0
    gains = [-(own.R.inverse() @ own.B.T @ costates[i] @ F) for i, own in enumerate(owns)]
    motion = sum((own.B @ U for own, U in zip(owns, gains, strict=True)), A @ X - X @ F)
    visits, costs, slopes = series.stein(F, z0 @ z0.T, F.T), [], []
    for i, (own, U) in enumerate(zip(owns, gains, strict=True)):
        costs.append((X.T @ own.Q @ X + U.T @ own.R @ U).inner(visits))
        residuals = [motion, own.Q @ X + A.T @ costates[i] @ F - costates[i]]
        for place, j in enumerate(costates) if i == leader else ():
            if j != i:
                multiplier = one[place * n : (place + 1) * n, :]
                residuals[1] += owns[j].Q @ multiplier
                residuals.append(A @ multiplier - owns[j].reach @ costates[i] @ F - multiplier @ F)
        slopes.append(above(*residuals))
    return OpenLoop(above(*gains) @ z0, costs, slopes)
