"""A minimiser who samples the state every h at a price λ, against a maximiser who keeps its saddle policy.

Between samples the error of prediction moves by E, and costs φ(s) = tr(M ∫_0^s e^(Et) W e^(E't) dt) at the time s
after one. So sensing adds (λ + ∫_0^h φ)/h to the average cost, which is least where h φ(h) - ∫_0^h φ = λ.
"""

from contextlib import suppress
from dataclasses import dataclass

from flint import ctx, fmpq

from lemmalab.verify.kernel import continuous, scalars, series
from lemmalab.verify.kernel.lq import affine
from lemmalab.verify.kernel.lq.normal_form import Game, Stage
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undecided, Undefined

_MOST_DOUBLINGS = 200
_SPLITS = (fmpq(1, 2), fmpq(3, 8))  # the second serves if the first is too near the root


def _gramians(A: Matrix, W: Matrix, h: Scalar) -> tuple[Matrix, Matrix, Matrix]:
    """e^(Ah), X(h) = ∫_0^h e^(At) W e^(A't) dt, and ∫_0^h X.

    For a short time they are blocks of one exponential (Van Loan). The time is then doubled, so that nothing cancels.
    """
    n, doublings = A.shape[0], int(continuous.scale_above(A.size * h)).bit_length()
    t, one, zero = h / 2**doublings, Matrix.identity(n), A * 0
    whole = continuous.expm(above(beside(-A, one, zero), beside(zero, -A, W), beside(zero, zero, A.T)) * t)
    flow = whole[2 * n :, 2 * n :].T
    X, Y = flow @ whole[n : 2 * n, 2 * n :], flow @ whole[:n, 2 * n :]
    for _ in range(doublings):
        flow, X, Y, t = flow @ flow, X + flow @ X @ flow.T, Y + X * t + flow @ Y @ flow.T, 2 * t
    return flow, X, Y


@dataclass(frozen=True)
class Schedule:
    """The best period, which is None if it is best never to sense; and what sensing then adds to the average cost."""

    period: Scalar | None
    added: Scalar


def best_schedule(E: Matrix, W: Matrix, M: Matrix, price: Scalar) -> Schedule:
    """Bisects h φ(h) - ∫_0^h φ, which increases from 0. For a stable E it tends to ∫_0^∞ s φ'(s) ds."""
    if W.is_zero or M.is_zero:
        return Schedule(None, ZERO)
    with suppress(Undefined, Undecided):
        steady = continuous.lyap(E, W)
        if M.inner(continuous.lyap(E, steady)) <= price:
            return Schedule(None, M.inner(steady))

    def excess(h: fmpq) -> Scalar:
        _, X, Y = _gramians(E, W, h)
        return M.inner(X * h - Y) - price

    low, high = ZERO, 1 / continuous.scale_above(E.size)
    for _ in range(_MOST_DOUBLINGS):
        if (found := excess(high)) > 0:
            break
        low, high = high if found < 0 else low, 2 * high
    else:
        raise Undecided("no period of sensing is shown to be best, and neither is never sensing")
    while high - low > high / 2 ** (ctx.prec // 2):
        trials = ((h, excess(h)) for h in (low + (high - low) * share for share in _SPLITS))
        if (decided := next(((h, x > 0) for h, x in trials if x > 0 or x < 0), None)) is None:
            break
        low, high = (low, decided[0]) if decided[1] else (decided[0], high)
    if not low > 0:
        raise GaveUp("the best period of sensing cannot be told from zero")
    # φ increases, so its values at the ends enclose that at the root.
    return Schedule(scalars.hull(low, high), scalars.hull(*(M.inner(_gramians(E, W, h)[1]) for h in (low, high))))


def periodic_cost(game: Game, stage: Stage, price: Scalar, h: Scalar) -> Scalar:
    """The average cost from the game's own data: that of the rest point, and of the periodic covariance about it.

    The state z is x and its prediction, and a sample sets the second to the first.
    """
    n, (own, other) = game.A.shape[0], stage.policies
    one, zero = Matrix.identity(n), game.A * 0
    gain, state, sampled = (
        above(beside(own.K * 0, own.K), beside(other.K, other.K * 0)),
        beside(one, zero),
        above(one, one),
    )
    motion = above(game.A @ state - game.B @ gain, beside(zero, stage.F))
    flow, X, Y = _gramians(motion, diagonal(game.W, zero), h)
    step = state @ flow @ sampled
    start = sampled @ series.stein(step, state @ X @ state.T, step.T) @ sampled.T
    play = above(state, -gain)
    varying = (play.T @ affine.regulator(game, 0).weights @ play).inner(_gramians(motion, start, h)[1] + Y)
    rest = above(-stage.F.inverse() @ stage.f, Matrix.identity(1))
    resting = affine.augmented(game, 0).weight(above(*(beside(each.K, each.k) for each in stage.policies)))
    return rest.inner(resting @ rest) + (price + varying) / h
