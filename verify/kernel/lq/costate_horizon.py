"""The costate form over a horizon, as a boundary problem on the state (X, 1), with the cost of its path.

Only the problem from t = 0 must have one solution from every start, so Π may be infinite at later times.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import factorial, prod

from flint import fmpq

from lemmalab.verify.kernel import square
from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.segments import Segment
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Scalar, Undecided, Undefined

NOT_ONE = "the boundary problem is singular: from almost any start there is no equilibrium, and from the rest several"
_LONGEST_LEAP = 40  # stages in a row from which the boundary problem is singular


@dataclass(frozen=True)
class Instant:
    """[Π π] at one time, and each player's cost of the path from there, as a form in (X, 1).

    `gains` has [K k], and then the gains on the same X of any singular stages that follow. `curvature` is the
    derivative of those stages' discounted conditions in their controls.
    """

    Pi: Matrix
    values: Sequence[Matrix]
    gains: Sequence[Matrix] = ()
    curvature: Matrix | None = None


def backwards(form: Costates, weights: Sequence[Matrix], end: Instant, horizon: int) -> dict[int, Instant]:
    """The solution at each time from which there is exactly one. `weights` are the stage costs, as forms in (X, U).

    A stage that is singular is solved together with the one before it.
    """
    found, known = {horizon: end}, horizon
    for time in reversed(range(horizon)):
        try:
            found[time], known = _leap(form, weights, found[known], known - time), time
        except (Undecided, Undefined) as error:
            if time == 0 or known - time >= _LONGEST_LEAP:
                raise _singular(error, time) from None
    return found


def _singular(error: NoValue, time: int) -> NoValue:
    if isinstance(error, Undecided):
        return Undecided(f"the boundary problem from t = {time} cannot be told from a singular one")
    return (
        GaveUp(f"the boundary problem is singular from {_LONGEST_LEAP} times in a row") if time else Undefined(NOT_ONE)
    )


def _leap(form: Costates, weights: Sequence[Matrix], later: Instant, length: int) -> Instant:
    """Solves so many stages at once. States and costates are first kept as maps of the first state and all controls."""
    (n, m), discount = form.B.shape, form.timing.discount
    one = Matrix.identity(n + length * m)
    states, controls = [one[:n, :]], [one[n + t * m : n + (t + 1) * m, :] for t in range(length)]
    for u in controls:
        states.append(form.A @ states[-1] + form.B @ u)
    costate, slopes = later.Pi @ states[-1], []
    for t, x, u in reversed(list(zip(range(length), states, controls, strict=False))):
        slopes.append((form.S @ x + form.R @ u + form.own_B.T @ costate * discount) * discount**t)
        costate = form.Q @ x + form.N @ u + form.own_A.T @ costate * discount
    system = above(*reversed(slopes))
    path = above(Matrix.identity(n), -system[:, n:].inverse() @ system[:, :n])
    last, visited = states.pop() @ path, [above(x, u) @ path for x, u in zip(states, controls, strict=True)]
    values = [last.T @ V @ last for V in later.values]
    for at in reversed(visited):
        values = [shortened(at.T @ C @ at + V * discount) for C, V in zip(weights, values, strict=True)]
    Pi = costate @ path
    if length == 1 and not later.Pi.exact:  # from a centre, the radius grows as an error does, and not far faster
        centre = later.Pi.midpoint()
        near = form.linearised(centre)
        Pi = centre + Segment(near.F, near.reach, near.residual, near.adjoint).carry(later.Pi - centre)
    return Instant(shortened(Pi), values, [-u @ path for u in controls], system[:, n:])


def at_start(form: Costates, players: Sequence[Regulator], end: Instant, horizon: Scalar) -> tuple[Instant, Instant]:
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
            raise Undefined(NOT_ONE) from None
        raise Undecided("the boundary problem cannot be told from a singular one") from None
    Pi, ends = centre + segment.H + segment.D @ gap @ last, above(Matrix.identity(n), gap @ last)
    values = [ends.T @ C @ ends + last.T @ V @ last for C, V in zip(forms, end.values, strict=True)]
    now = form.linearised(Pi)
    changes = [-player.residual(V, now.K) for player, V in zip(players, values, strict=True)]
    return Instant(Pi, values, [now.K]), Instant(-now.residual, changes)


def _is_singular(M: Matrix, V: Matrix) -> bool:
    """True only if the upper block of exp(M) (I; V) is singular. That is decided if M is exact and nilpotent."""
    size, n = M.shape[0], V.shape[1]
    if not (M.exact and V.exact and square.power(M, fmpq(size)).is_zero):
        return False
    exponential = sum((square.power(M, fmpq(k)) * fmpq(1, factorial(k)) for k in range(size)), M * 0)
    return bool((exponential[:n, :] @ above(Matrix.identity(n), V)).raw.det() == 0)
