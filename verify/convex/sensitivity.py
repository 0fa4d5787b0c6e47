"""Whether rounding of the data could overturn what was proved, judged to first order from the proof itself."""

from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq

from lemmalab.verify.convex.system import Side, System, errors_at, sizes, values
from lemmalab.verify.kernel.conic import Optimum, Proposal
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO
from lemmalab.verify.kernel.sparse import objects

_CLEARANCE = 3  # times the errors, by which a Farkas certificate must hold
_DAMPINGS = (2.0**-30, 2.0**-80, 2.0**-190)  # of least squares; the first that comes near enough is used
SMALL = 2.0**-11  # an error beside the data: far above the rounding of a float32, and far below 1


def _solution(system: System, proof: Proposal, *, direction: bool = False) -> list[Any]:
    """The sizes of the point and of the multipliers. A part that is missing counts as zero."""
    parts = (values(part or (), direction=direction) for part in (proof.point, proof.multipliers))
    return [
        sizes(np.concatenate([part, np.full(length - len(part), ZERO)]))
        for part, length in zip(parts, system.table.shape[::-1], strict=True)
    ]


def curvature_error(system: System, proof: Proposal) -> arb:
    """How far the errors of the data move the objective's quadratic part at this point."""
    if not system.squares:
        return arb(0)
    x = _solution(system, proof)[0]
    return errors_at(system.squares[1], x) @ x


def value_error(system: System, proof: Proposal) -> arb:
    """How far the errors of the data move the Lagrangian at this point and these multipliers."""
    x, y = _solution(system, proof)
    return (errors_at(system.errors, x) @ y + curvature_error(system, proof)).mid()


def is_moderate(system: System, proof: Proposal, small: float, *, unpriced_only: bool = False) -> bool:
    """Whether the errors of the coefficients, at this solution, stay small beside the largest constant or cost.

    A solution that exists only because equations are not quite dependent is about as large as 1 over their error.
    `unpriced_only` leaves out the forms that have a multiplier, since `value_error` counts theirs.
    """
    x, y = _solution(system, proof, direction=True)
    for side, at, prices in ((system.primal, x, y), (system.dual, y, x)):
        large = errors_at(side.errors, at) > small * side.largest_constant
        if side.largest_constant > 0 and (large & (prices == 0) if unpriced_only else large)[1:].any():
            return False
    return True


def _nearest_sizes(side: Side, other: Side, weights: Any, gap: fmpq) -> Any:
    """The sizes of a small point that violates all constraints of a Farkas certificate by about one distance.

    An unknown whose weighted coefficients do not all but cancel is held by its sign, which is such a constraint too.
    An entry of a semidefinite matrix is not: it can be large where the matrix of those coefficients is nearly singular.
    """
    rows = weights.nonzero()[0]
    forms, prices = side.table.picked(rows), objects(map(arb, weights[rows]))
    forms = forms.where(forms.columns > 0)
    terms = forms.adjoint.values * prices[forms.adjoint.columns]
    net, gross = np.abs(forms.adjoint.sums(terms)), forms.adjoint.sums(np.abs(terms))
    held = (net > sizes(gross) * SMALL) & (other.kinds != "semidefinite")
    slopes = objects(arb(slope or ONE) for slope in side.slopes[rows])
    distance = gap / (slopes @ np.abs(prices) + net[held].sum())
    rest = side.constants[rows] - forms.times(np.where(held, ONE, ZERO)) * distance
    b = arb_mat(len(rows), 1, (-rest / slopes - objects(price.sgn() for price in prices) * distance).tolist())
    free = forms.where(~held[forms.columns])
    unknowns, columns = np.unique(free.columns, return_inverse=True)
    A = arb_mat(len(rows), len(unknowns))
    for i, k, entry in zip(free.rows.tolist(), columns.tolist(), free.values / slopes[free.rows], strict=True):
        A[i, k] = entry
    tall = len(unknowns) < len(rows)  # the smaller of the two Gram matrices gives the same point
    gram = A.transpose() * A if tall else A * A.transpose()
    for damping in _DAMPINGS:
        damped = gram + Matrix.identity(gram.nrows()).balls * damping
        point = damped.solve(A.transpose() * b if tall else b, algorithm="approx")
        point = point if tall else A.transpose() * point
        if all(abs(miss.mid()) < 16 * distance for miss in (A * point - b).entries()):
            break
    found = np.where(held, distance, ZERO)
    found[0], found[unknowns] = ONE, objects(point.entries())
    return sizes(found)


def _is_clear(side: Side, other: Side, weights: Any) -> bool:
    """Whether a Farkas certificate holds by more than the errors of its forms, at the point that is nearest to them."""
    gap, E = -(side.constants @ weights), side.errors
    rounded_coefficients = weights.astype(bool)[E.rows[E.columns > 0]].any()
    at = _nearest_sizes(side, other, weights, gap) if rounded_coefficients else sizes([1] + [0] * (E.shape[1] - 1))
    return gap > _CLEARANCE * (errors_at(E, at) @ sizes(weights)).mid()


def is_stable(system: System, found: Optimum, small: float) -> bool:
    """Whether the same proof would serve wherever rounding had put the data, with a small change of the value."""
    proof = found.proof
    if proof.conflict is not None:
        return _is_clear(system.primal, system.dual, values(proof.conflict, direction=True))
    signed = found.lower is not None and found.upper is not None and not found.lower <= 0 <= found.upper
    if not is_moderate(system, proof, small, unpriced_only=signed and system.is_linear):
        return False
    if proof.ray is not None:
        return _is_clear(system.dual, system.primal, values(proof.ray, direction=True))
    if found.upper is None or not signed:
        return True
    # Terms that cancel in both objectives make the value sensitive, but are no sign of dependent constraints.
    x, y = _solution(system, proof)
    costs, payments = sizes(system.dual.constants) @ x, sizes(system.primal.constants) @ y
    return value_error(system, proof) < small * costs.min(payments).max(abs(arb(found.upper)))
