"""Whether rounding of the data could overturn what was proved, judged to first order from the proof itself."""

from collections import defaultdict
from operator import mul

from flint import arb, arb_mat, fmpq

from lemmalab.verify.convex.forms import CONSTANT, Place, Sizes, Values
from lemmalab.verify.convex.system import Side, System, sizes, values
from lemmalab.verify.kernel.conic import Optimum, Proposal
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO

_CLEARANCE = 3  # times the errors, by which a Farkas certificate must hold
_DAMPINGS = (2.0**-30, 2.0**-80, 2.0**-190)  # of least squares; the first that comes near enough is used
SMALL = 2.0**-11  # an error beside the data: far above the rounding of a float32, and far below 1


def weighted(errors: Sizes, weights: Sizes) -> arb:
    """The sum of the products."""
    return sum((error * weights[place] for place, error in errors.items() if place in weights), arb(0)).mid()


def value_error(system: System, proof: Proposal) -> arb:
    """How far the errors of the data move the Lagrangian at this point and these multipliers."""
    x, y = (sizes(values(part or ())) for part in (proof.point, proof.multipliers))
    curvature = (each.errors.get(CONSTANT, 0) * x.get(i, 0) * x.get(j, 0) for (i, j), each in system.products.items())
    return sum(curvature, system.objective.error_at(x) + weighted(system.primal.errors_at(x), y)).mid()


def is_moderate(system: System, proof: Proposal, small: float, *, unpriced_only: bool = False) -> bool:
    """Whether the errors of the coefficients, at this solution, stay small beside the largest constant or cost.

    A solution that exists only because equations are not quite dependent is about as large as 1 over their error.
    `unpriced_only` leaves out the forms that have a multiplier, since `value_error` counts theirs.
    """
    x, y = (values(part or (), direction=True) for part in (proof.point, proof.multipliers))
    for side, at, prices in ((system.primal, x, y), (system.dual, y, x)):
        for place, error in side.errors_at(sizes(at)).items() if side.largest_constant > 0 else ():
            if error > small * side.largest_constant and not (unpriced_only and place in prices):
                return False
    return True


def _nearest_sizes(side: Side, weights: Values, gap: fmpq) -> Sizes:
    """The sizes of a small point that violates all constraints of a Farkas certificate by about one distance.

    An unknown whose weighted coefficients do not all but cancel is held by its sign, which is such a constraint too.
    """
    forms, terms = [side.forms[place] for place in weights], defaultdict[Place, list[arb]](list)
    prices = [arb(weight) for weight in weights.values()]
    for form, price in zip(forms, prices, strict=True):
        for place, entry in form.coefficients.items():
            terms[place].append(entry * price)
    held = {place: abs(sum(own)) for place, own in terms.items() if abs(sum(own)) > SMALL * sum(map(abs, own))}
    unknowns = [place for place in terms if place not in held]
    slopes = [arb(max(map(abs, form.coefficients.values()), default=ZERO) or ONE) for form in forms]
    distance = gap / sum(map(mul, slopes, map(abs, prices)), sum(held.values(), arb(0)))
    A, b = arb_mat(len(forms), len(unknowns)), arb_mat(len(forms), 1)
    for i, (form, slope, price) in enumerate(zip(forms, slopes, prices, strict=True)):
        rest = form.constant - distance * sum((x for place, x in form.coefficients.items() if place in held), ZERO)
        b[i, 0] = -rest / slope - distance * price.sgn()
        for k, place in enumerate(unknowns):
            A[i, k] = form.coefficients.get(place, ZERO) / slope
    gram, one = A * A.transpose(), Matrix.identity(len(forms)).balls
    for damping in _DAMPINGS:
        point = A.transpose() * (gram + one * damping).solve(b, algorithm="approx")
        if all(abs(miss.mid()) < 16 * distance for miss in (A * point - b).entries()):
            break
    found = {CONSTANT: arb(1), **dict.fromkeys(held, distance), **dict(zip(unknowns, point.entries(), strict=True))}
    return {place: abs(size.mid()) for place, size in found.items()}


def _is_clear(side: Side, weights: Values) -> bool:
    """Whether a Farkas certificate holds by more than the errors of its forms, at the point that is nearest to them."""
    gap = -sum((side.forms[place].constant * weight for place, weight in weights.items()), ZERO)
    rounded_coefficients = any(side.forms[place].errors.keys() - {CONSTANT} for place in weights)
    at = _nearest_sizes(side, weights, gap) if rounded_coefficients else {CONSTANT: arb(1)}
    return gap > _CLEARANCE * weighted(side.errors_at(at), sizes(weights))


def is_stable(system: System, found: Optimum, small: float) -> bool:
    """Whether the same proof would serve wherever rounding had put the data, with a small change of the value."""
    proof = found.proof
    if proof.conflict is not None:
        return _is_clear(system.primal, values(proof.conflict, direction=True))
    signed = found.lower is not None and found.upper is not None and not found.lower <= 0 <= found.upper
    if not is_moderate(system, proof, small, unpriced_only=signed and system.is_linear):
        return False
    if proof.ray is not None:
        return _is_clear(system.dual, values(proof.ray, direction=True))
    if found.upper is None or not signed:
        return True
    # Terms that cancel in both objectives make the value sensitive, but are no sign of dependent constraints.
    x, y = values(proof.point or ()), values(proof.multipliers or (), direction=True)
    costs = sum((abs(cost * x.get(place, ZERO)) for place, cost in system.objective.coefficients.items()), ZERO)
    payments = sum((abs(system.primal.forms[place].constant * price) for place, price in y.items()), ZERO)
    size = abs(system.objective.constant) + min(costs, payments)
    return value_error(system, proof) < small * arb(max(size, abs(found.upper)))
