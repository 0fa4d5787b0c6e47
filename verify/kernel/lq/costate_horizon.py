"""The costate form over a horizon, as a boundary problem on the state (X, 1), with the cost of its path."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import factorial, prod

from flint import fmpq

from lemmalab.verify.kernel import square
from lemmalab.verify.kernel.lq import boundary
from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import Scalar, Undecided, Undefined


@dataclass(frozen=True)
class Instant:
    """[Π π] at one time, and each player's cost of the path from there, as a form in (X, 1)."""

    Pi: Matrix
    values: Sequence[Matrix]


@dataclass(frozen=True)
class Played:
    """The gain [K k] at one time, the solution `now`, and that at t + 1 if there is one, or its derivative in t."""

    K: Matrix
    now: Instant
    later: Instant | None


def backwards(form: Costates, weights: Sequence[Matrix], end: Instant, horizon: int) -> dict[int, Played]:
    """The solution at each time from which there is exactly one. `weights` are the stage costs, as forms in (X, U)."""
    (n, m), found, time, later = form.B.shape, {}, horizon, end
    for block in reversed(boundary.eliminate([form] * horizon, end.Pi).blocks):
        values = [block.F.T @ V @ block.F for V in later.values]
        for at in (above(x, u) for x, u in reversed(block.visited(Matrix.identity(n)))):
            values = [shortened(at.T @ C @ at + V * form.timing.discount) for C, V in zip(weights, values, strict=True)]
        time, now = time - len(block.stages), Instant(block.Pi, values)
        found[time], later = Played(block.K[:m, :], now, None if block.stages[1:] else later), now
    return found


def at_start(form: Costates, players: Sequence[Regulator], end: Instant, horizon: Scalar) -> Played:
    """In continuous time, the solution at t = 0 and its derivative in t.

    The costates are measured from a generic Π, so that no part of the interval ends at a pole by coincidence.
    It is small, since a large one makes the flow stiff.
    """
    centre = form.generic() * fmpq(1, prod(form.Q.shape))
    near, (c, n) = form.linearised(centre), centre.shape
    play = above(beside(Matrix.identity(n), Matrix.zeros(n, c)), -beside(near.K, near.inverse @ form.own_B.T))
    flow, gap = form.flow(near), end.Pi - centre
    segment, forms = flow.over(horizon, [play.T @ player.weights @ play for player in players])
    try:
        last = (Matrix.identity(n) + segment.G @ gap).inverse() @ segment.A
    except (Undecided, Undefined):
        if _is_singular(flow.generator * -horizon, gap):
            raise Undefined(boundary.NOT_ONE) from None
        raise Undecided("the boundary problem cannot be told from a singular one") from None
    Pi, ends = centre + segment.H + segment.D @ gap @ last, above(Matrix.identity(n), gap @ last)
    values = [ends.T @ C @ ends + last.T @ V @ last for C, V in zip(forms, end.values, strict=True)]
    now = form.linearised(Pi)
    changes = [-player.residual(V, now.K) for player, V in zip(players, values, strict=True)]
    return Played(now.K, Instant(Pi, values), Instant(-now.residual, changes))


def _is_singular(M: Matrix, V: Matrix) -> bool:
    """True only if the upper block of exp(M) (I; V) is singular. That is decided if M is exact and nilpotent."""
    size, n = M.shape[0], V.shape[1]
    if not (M.exact and V.exact and square.power(M, fmpq(size)).is_zero):
        return False
    exponential = sum((square.power(M, fmpq(k)) * fmpq(1, factorial(k)) for k in range(size)), M * 0)
    return bool((exponential[:n, :] @ above(Matrix.identity(n), V)).raw.det() == 0)
