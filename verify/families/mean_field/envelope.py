"""Bounds on one run of ZSO at any batch size: upper bounds (the envelopes), and lower ones from noise and overshoot.

All are lemmas proved on paper (docs/lemmas.md). Here their conditions are checked and their bounds evaluated, in
balls, at whatever parameters the view gives. A view must be at one population.
"""

from collections.abc import Callable
from contextlib import suppress

from flint import arb, fmpq

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import AllOf, Relation, all_of, at_most, below
from lemmalab.theory.core.terms import Identity, Symbol
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.equilibrium import Lam
from lemmalab.theory.families.mean_field.model import l, p
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.evidence import Chance
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, NoValue, Scalar, Undecided

GAIN_CITES = ("the regularity constants of J1", "the envelope of a run on the gain")
NOISE_CITES = ("the noise floor of the last update, by the Berry-Esseen theorem",)
OFFSET_CITES = ("the envelope of a run on the offset",)
SHARP_CITES = ("the sharper envelopes",)
OVERSHOOT_CITES = ("the overshoot of a run on the offset, by the Berry-Esseen theorem",)

_STAGES = 32
_SHARES = (fmpq(1), fmpq(1, 2), fmpq(1, 8))  # the values of a that are tried in 2 |g'e| <= a |g|^2 + |e|^2 / a
_FAR_PAST = 50
_MOST_COUNTS = 8  # the most values of R2 that are followed one by one

_GAIN_CONDITIONS = all_of(
    below(0, inner.R1, "R1 > 0"),
    at_most(inner.r1, inner.rho1, "r1 <= rho1"),
    at_most(inner.step1 * inner.phi1, 1, "step phi1 <= 1"),
    at_most(inner.step1 * (inner.lambda1 + inner.err1), inner.rho1, "step (lambda1 + err) <= rho1"),
    at_most(inner.err1**2, inner.mu * inner.Gap1, "err^2 <= mu Gap"),
)
_OFFSET_CONDITIONS = all_of(
    below(0, inner.R2, "R2 > 0"),
    below(inner.rate2, 1, "an exact step contracts"),
    at_most(inner.drift2, inner.reach2, "the noise keeps the offset near its start"),
)


def _require(view: View, conditions: AllOf) -> None:
    """Raises unless all the inequalities hold. Where they do not all hold strictly, the kernel decides them."""
    with suppress(NoValue):
        if all(isinstance(each, Relation) and view[each.left] < view[each.right] for each in conditions.parts):
            return
    outcome = decide(conditions, view, Context())
    if outcome.status != "holds" or not outcome.rigorous:
        raise (Undecided if outcome.retry else GaveUp)(f"the envelope does not apply ({outcome.reason})")


def gap_after_gain_run(view: View) -> Scalar:
    """With probability 1 - risk, the run on the gain ends with a cost gap of at most this."""
    _require(view, _GAIN_CONDITIONS)
    return view[inner.gap_envelope]


def domination(view: View) -> Callable[[Scalar], Scalar]:
    """For a cost gap, a gradient domination constant of the gains within it. It grows as the gap falls."""
    mu, sigma, least = (scalars.lower(view[each]) for each in (inner.mu, inner.sigma, fn.lambda_min(Lam)))
    gamma = scalars.upper(view[inner.gamma])

    def constant(gap: Scalar) -> Scalar:
        return scalars.maximum(mu, scalars.lower(4 * sigma * least / (1 + gamma * scalars.sqrt(gap / sigma)) ** 2))

    return constant


def gap_by_stages(view: View) -> Scalar:
    """A sharper bound on the same event. Each stage of the run uses the domination constant of the gap that is left."""
    _require(view, _GAIN_CONDITIONS)
    gap, error, longest = (scalars.upper(view[each]) for each in (inner.Gap1, inner.err1, inner.step1))
    step = scalars.lower(view[inner.step1])
    t = scalars.minimum(ONE, scalars.upper(view[inner.step1 * inner.phi1]))
    updates = scalars.maximum(ZERO, scalars.lower(view[inner.R1]) / _STAGES - 1)
    dominating = domination(view)
    factors = [(1 - t / 2 - (1 - t) * a / 2, (t / 2 + (1 - t) / (2 * a)) * error**2) for a in _SHARES]
    for _ in range(_STAGES):
        constant, ends = dominating(gap), []
        for descent, noise in factors:
            decay = descent * constant
            floor = noise * (longest + 1 / decay)
            ends.append(floor + scalars.exp(-step * decay * updates) * gap)
        gap = scalars.upper(scalars.minimum(gap, *ends))
    return gap


def distance_within_gap(view: View, gap: Scalar) -> Scalar:
    """A gain with this cost gap is at most this far from the best one, in the Frobenius norm."""
    return scalars.root_of_nonnegative(scalars.divide(gap, view[inner.sigma * fn.lambda_min(Lam)]))


def noise_floor(view: View) -> tuple[Scalar, Scalar] | None:
    """(a, b) such that, given the envelope up to the last update, the gain's component along any one unit direction
    falls within t of any one number with probability at most a + b t. None if that cannot be shown."""
    try:
        _require(view, _GAIN_CONDITIONS)
        batch = inner.dispersion * fn.sqrt(inner.k1)
        deviation = view[inner.step1 * inner.dispersion / fn.sqrt(inner.k1)]
        return view[2 * inner.d1 * inner.f_max1 / (inner.r1 * batch)], scalars.divide((2 / arb.pi()).sqrt(), deviation)
    except NoValue:
        return None


def distance_after_offset_run(view: View) -> tuple[Scalar, Scalar]:
    """With probability 1 - risk, the run on the offset ends between these distances from the best offset."""
    _require(view, _OFFSET_CONDITIONS)
    R, drift, start = view[inner.R2], view[inner.drift2], view[fn.norm(observed.offset_best)]
    most = scalars.minimum(start, view[fn.sqrt(2 * inner.Gap2 / inner.nu)])
    # The factors of an exact step lie between these two, so none is smaller unless they differ in sign.
    ends = [1 - view[inner.step2] * view[curvature] for curvature in (inner.nu, inner.phi2)]
    least = scalars.minimum(*map(abs, ends)) if ends[0] * ends[1] > 0 else ZERO
    floor = _power(scalars.lower(least), scalars.upper(R)) * start - drift if least > 0 else ZERO
    return scalars.maximum(scalars.lower(floor), ZERO), _contraction(view) * most + drift


def offset_left(view: View) -> tuple[Matrix, Scalar]:
    """M and d such that, with probability 1 - risk, the run ends within d of (I - M) times the best offset.

    M encloses the product of the exact steps, which need not contract."""
    low, high = (int(scalars.decimal(end(view[inner.R2]))) for end in (scalars.lower, scalars.upper))
    if not 0 < low <= high < min(low + _MOST_COUNTS, 2**40):
        raise GaveUp("the number of updates of the offset is not known closely enough")
    growth = _power(scalars.maximum(ONE, scalars.upper(view[inner.rate2])), fmpq(high))
    farthest = growth * view[fn.norm(observed.offset_best)]
    view = view.given({inner.reach2: 2 * farthest + 1})
    rate = scalars.upper(view[inner.rate2])
    total = scalars.minimum(fmpq(high), 1 / (1 - rate)) if rate < 1 else high * growth
    drift = total * view[inner.step2 * inner.err2]
    if not drift <= farthest + 1:
        raise GaveUp("the steps on the offset overshoot until the sampling noise is larger than the offset")
    exact = view[Identity(p) - inner.step2 * inner.hessian]
    first, *others = (Matrix(exact.balls**count) for count in range(low, high + 1))
    spread = scalars.maximum(ZERO, *((each - first).frobenius for each in others))
    return first, drift + spread * view[fn.norm(observed.offset_best)]


def overshoot(view: View, far: Scalar) -> tuple[Scalar, Scalar]:
    """(d, risk) such that, but for that risk, the run ends at least d from the best offset; d is at most `far`.

    Every exact step must expand. The noise may be of any size: if it is small it cannot undo a step, and if it is large
    it is unlikely to end near the best offset."""
    least, start = scalars.lower(view[inner.step2 * inner.nu]) - 1, scalars.lower(view[fn.norm(observed.offset_best)])
    if not (least > 1 and start > 0 and view[8 * inner.r2**2 * inner.phi2] <= view[inner.J_least2]):
        raise GaveUp("the steps on the offset are not shown to overshoot")
    count, spare = scalars.upper(view[inner.R2]), (least - 1) / 2
    turn = _FAR_PAST * count * far  # below this distance Chebyshev's inequality is used, and above it Berry-Esseen
    cost = view[inner.J_least2] / scalars.minimum(start, far) + view[inner.phi2] * turn / 2
    small = (fmpq(21, 16) * view[inner.step2 * fn.sqrt(inner.d2 / inner.k2) / inner.r2] * cost / spare) ** 2
    large = 5 * view[fn.sqrt(inner.d2 / inner.k2)] + far / (2 * (turn - far))
    reached = start * _power(1 + spare, scalars.lower(view[inner.R2]))
    return scalars.lower(scalars.minimum(far, reached)), scalars.upper(count * scalars.maximum(small, large))


def _contraction(view: View) -> Scalar:
    """A bound on the factor by which all the exact steps together shrink the offset's error."""
    return _power(scalars.upper(view[inner.rate2]), scalars.lower(view[inner.R2]))


def _power(base: Scalar, exponent: Scalar) -> Scalar:
    return scalars.power(arb(base), exponent)


def _random(symbol: Symbol, run: str, bounds: Callable[[View], Chance], cites: tuple[str, ...]) -> Quantity:
    """A random quantity whose bounds hold on the event that the run stays in its envelope."""

    def rule(view: View) -> Chance:
        events = {f"the run of {view.member(l)} on the {run} stays in its envelope": view[inner.risk]}
        try:
            found = bounds(view)
        except GaveUp as error:
            return Chance(events, why=str(error))
        cap = found.cap and (found.cap[0] + view[inner.risk], found.cap[1])
        return Chance(events, found.ceiling, found.floor, cap)

    return Quantity(symbol, rule, cites=cites)


def _gain_distance(view: View) -> Chance:
    return Chance({}, distance_within_gap(view, gap_after_gain_run(view)), cap=noise_floor(view))


def _offset_distance(view: View) -> Chance:
    floor, ceiling = distance_after_offset_run(view)
    return Chance({}, ceiling, floor)


def _offset_gap(view: View) -> Chance:
    """An exact step also contracts the root of the gap itself, which is sharper if the Hessian is ill-conditioned."""
    floor, ceiling = distance_after_offset_run(view)
    root = _contraction(view) * view[fn.sqrt(inner.Gap2)] + view[inner.drift2 * fn.sqrt(inner.phi2 / 2)]
    most = scalars.minimum(view[inner.phi2] * ceiling * ceiling / 2, root * root)
    return Chance({}, most, view[inner.nu] * floor * floor / 2)


QUANTITIES = (
    _random(observed.gain_gap, "gain", lambda view: Chance({}, gap_after_gain_run(view)), GAIN_CITES),
    _random(observed.gain_distance, "gain", _gain_distance, GAIN_CITES + NOISE_CITES),
    _random(observed.offset_gap, "offset", _offset_gap, OFFSET_CITES),
    _random(observed.offset_distance, "offset", _offset_distance, OFFSET_CITES),
)
