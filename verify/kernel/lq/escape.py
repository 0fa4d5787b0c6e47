"""The Riccati differential equation over an interval: its solution, or the time at which it escapes to infinity.

A formula for the end of an interval jumps over poles, so each step is shown to hold none. Time runs backwards here:
dV/ds = H + A'V + V A - V G V, with G, H and V symmetric, and G of any sign.
"""

from contextlib import suppress

from flint import arb, fmpq

from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.lq.segments import Flow, halvings
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.order import symmetrised
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided, Undefined

_MOST_STEPS = 3000
_NEAR, _TOO_NEAR = fmpq(1, 2**26), fmpq(1, 2**90)  # steps, as parts of the time gone, that suggest a pole


def solved(flow: Flow, bound: Matrix, V: Matrix, horizon: Scalar) -> Matrix:
    """Encloses the solution from V, after showing that it exists throughout. Raises `Undefined` if it escapes.

    The states past the size of `bound` must be constants, which no other state and no control moves. On the others,
    -bound <= G <= bound. The steps are as long as V is steady, however stiff the data are.
    """
    n, gone, part = bound.shape[0], ZERO, ZERO  # the times are parts of the horizon
    for _ in range(_MOST_STEPS):
        V, reached = _step(flow, bound, V, horizon * (1 - gone), horizon * part)
        if reached == 1:
            return V
        part = reached * (1 - gone)
        gone += part
        if part < gone * _NEAR:
            length = horizon * min(16 * part, 1 - gone)
            if _passes_a_pole(leading(flow, n), V[:n, :n], length, arb(part / gone).sqrt()):
                raise Undefined(f"the Riccati equation escapes to infinity at {_time(horizon, gone)}")
            if part < gone * _TOO_NEAR:
                break
    raise GaveUp(f"the Riccati equation was neither solved nor shown to escape; it exists up to {_time(horizon, gone)}")


def _time(horizon: Scalar, gone: fmpq) -> str:
    back = scalars.decimal(horizon * gone)
    time = round(float(horizon * (1 - gone)), 5 - back.adjusted())
    return f"t = {time:.12g}, which is {float(back):.6g} before the horizon"


def leading(flow: Flow, n: int) -> Flow:
    """The flow of the first n states."""
    return Flow(flow.A[:n, :n], flow.G[:n, :n], flow.H[:n, :n], flow.D[:n, :n])


def _step(flow: Flow, bound: Matrix, V: Matrix, most: Scalar, expected: Scalar) -> tuple[Matrix, fmpq]:
    """The solution after a step with no pole, and that step as a part of `most`. `expected` only guides the work.

    Let (A_s, G_s, H_s) be the segment of length s for the difference from a point near V. We keep a matrix Γ with
    -Γ <= G_s <= Γ for all s <= h. If θ = |Γ^½ H_h Γ^½| < 1, then I + G_s H_h is invertible for all those s, so there
    is no pole up to 2h, and Γ + A_h Γ A_h' / (1 - θ) serves that far.

    To start, let ν = |A| + sqrt(|G| |H|) and h ν <= 1/8. Then |H_s| <= 2 h |H| and |A_s - I| <= 2 h ν, and G_s is the
    integral of A_s G A_s'.
    """
    n, centre = bound.shape[0], symmetrised(V).midpoint()
    near, error = flow.around(centre), V - centre
    own = leading(near, n)
    rate = own.A.size + scalars.root_of_nonnegative(own.G.size * own.H.size)
    count = halvings(4 * rate * most * (1 + 2 * rate * expected))
    h = most / 2**count
    reach = (bound + Matrix.identity(n) * (4 * h * h * rate * rate * bound.size)) * (2 * h)
    segment = near.briefly(h)
    while count and (theta := _relative_size(segment.H[:n, :n], reach)) < fmpq(3, 4):
        A = segment.A[:n, :n]
        reach, segment, count = reach + A @ reach @ A.T * (1 / (1 - theta)), segment.then(segment), count - 1
    if not _relative_size(error[:n, :n], reach) < fmpq(1, 1024):
        raise Undecided("the solution of the Riccati equation has lost too many digits")
    return centre + segment.carry(error), ONE / 2**count


def _relative_size(H: Matrix, reach: Matrix) -> Scalar:
    """A point at or above the norm of Γ^½ H Γ^½."""
    product = reach @ H
    return scalars.upper(scalars.root_of_nonnegative(scalars.finite((product @ product).trace())))


def _passes_a_pole(flow: Flow, V: Matrix, length: Scalar, part: Scalar) -> bool:
    """True only if the solution from V escapes within this length. `part` of |V| is the σ that is tried.

    U = (V - σI)^-1 obeys a Riccati equation too. If it has no pole in a step and its inertia changes, then it is
    singular on the way, which no finite V allows. So two eigenvalues may escape at once.
    """
    one = Matrix.identity(V.shape[0])
    shift = one * arb(V.size * part).mid()
    near = flow.around(shift)
    with suppress(Undecided):
        U = (V - shift).inverse()
        after, _ = _step(Flow(-near.D, near.H, near.G, -near.A), one * near.H.size, U, length, ZERO)
        pairs = zip(spectrum.eigenvalues(U), spectrum.eigenvalues(after), strict=True)
        return any(first * last < 0 for first, last in pairs)
    return False
