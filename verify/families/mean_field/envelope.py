"""Bounds on one run of ZSO at any batch size: an upper bound (the envelope), and a lower one from sampling noise.

Both are lemmas proved on paper (docs/lemmas.md). Here their conditions are checked and their bounds evaluated, in
balls, at whatever parameters the view gives. A view must be at one population.
"""

from collections.abc import Callable

from flint import arb

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import Conclusion, all_of, at_most, below
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.equilibrium import Lam
from lemmalab.theory.families.mean_field.model import l
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.evidence import Chance
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, NoValue, Scalar, Undecided

GAIN_CITES = ("the regularity constants of J1", "the envelope of a run on the gain")
NOISE_CITES = ("the noise floor of the last update, by the Berry-Esseen theorem",)
OFFSET_CITES = ("the envelope of a run on the offset",)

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


def _require(view: View, conditions: Conclusion) -> None:
    outcome = decide(conditions, view, Context())
    if outcome.status != "holds" or not outcome.rigorous:
        raise (Undecided if outcome.retry else GaveUp)(f"the envelope does not apply ({outcome.reason})")


def gap_after_gain_run(view: View) -> Scalar:
    """With probability 1 - risk, the run on the gain ends with a cost gap of at most this."""
    _require(view, _GAIN_CONDITIONS)
    return view[inner.gap_envelope]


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
