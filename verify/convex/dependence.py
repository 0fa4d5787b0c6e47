"""Equations that follow from the others up to rounding, on the primal side and on the dual side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from flint import arb

from lemmalab.verify.convex.forms import CONSTANT, Affine, Place, Sizes
from lemmalab.verify.convex.sensitivity import weighted
from lemmalab.verify.convex.system import Side, System, sizes, values
from lemmalab.verify.kernel.conic import Proposal
from lemmalab.verify.kernel.matrix import Matrix

_NOISE = 2.0**-48  # of a factorisation in doubles, relative to a row

Dependent = Mapping[Place, Sizes]  # an equation, and the sizes of the weights that make it from the others


def _dependent(side: Side) -> Dependent:
    """Finds dependent equations by QR with pivoting. Each is scaled by its error, so the most exact ones are kept."""
    equations = {place: form for place, form in side.forms.items() if side.cones[place[0]].kind == "zero"}
    unknowns = {place for form in equations.values() for place in (*form.coefficients, *form.errors)} - {CONSTANT}
    if not unknowns or not any(form.errors for form in equations.values()):
        return {}
    columns = {place: k for k, place in enumerate(sorted(unknowns))}
    A, errors = np.zeros((2, len(equations), len(columns)))
    for row, form in enumerate(equations.values()):
        for table, entries in ((A, form.coefficients), (errors, form.errors)):
            for place in entries.keys() - {CONSTANT}:
                table[row, columns[place]] = float(arb(entries[place]))
    with np.errstate(all="ignore"):
        across = np.maximum((np.abs(A) + errors).max(axis=0), 1e-300)
        down = np.maximum(np.linalg.norm((errors + _NOISE * np.abs(A)) / across, axis=1), 1e-300)
        scaled = A / across / down[:, None]
    if not np.isfinite(scaled).all():
        return {}
    R, order = scipy.linalg.qr(scaled.T, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(R)) > np.sqrt(len(equations))).sum())
    weights = np.abs(scipy.linalg.solve_triangular(R[:rank, :rank], R[:rank, rank:])) if rank else R[:0]
    places, kept = list(equations), order[:rank]
    return {
        places[row]: {places[k]: arb(weight) for k, weight in zip(kept, column * down[row] / down[kept], strict=True)}
        for row, column in zip(order[rank:], weights.T, strict=True)
    }


def _misses(side: Side, dependent: Dependent, part: Sequence[Matrix] | None, *, direction: bool) -> list[bool]:
    """For each dependent equation that these values do not meet exactly, whether rounding accounts for that."""
    if part is None or not dependent:
        return []
    at = values(part, direction=direction)
    errors = side.errors_at(sizes(at))
    return [
        abs(miss) <= errors.get(place, 0) + weighted(errors, weights)
        for place, weights in dependent.items()
        if (miss := side.forms[place].at(at))
    ]


@dataclass(frozen=True)
class Reduction:
    """A system without its dependent equations. On the dual side, such an equation is the column of a free variable."""

    whole: System
    rows: Dependent
    columns: Dependent

    @staticmethod
    def of(system: System) -> Reduction:
        """Finds the dependent equations of the primal and of the dual. There may be none."""
        return Reduction(system, _dependent(system.primal), _dependent(system.dual))

    @cached_property
    def system(self) -> System:
        """The reduced system. It keeps the shapes of the whole one, with zeros for what is left out."""
        if not (self.rows or self.columns):
            return self.whole

        def kept(form: Affine) -> Affine:
            coefficients, errors = (
                {place: entry for place, entry in entries.items() if place not in self.columns}
                for entries in (form.coefficients, form.errors)
            )
            return Affine(form.constant, coefficients, errors)

        constraints = [
            (cone, [Affine() if (i, k) in self.rows else kept(form) for k, form in enumerate(forms)])
            for i, (cone, forms) in enumerate(self.whole.constraints)
        ]
        return System(self.whole.variables, constraints, kept(self.whole.objective), products=self.whole.products)

    def restored(self, proof: Proposal) -> Proposal:
        """The proposal with zeros for the dropped variables and multipliers, which a solver may set freely."""

        def cleared(part: Sequence[Matrix] | None, places: Dependent) -> Sequence[Matrix] | None:
            if part is None or not places:
                return part
            copies = [each.raw * 1 for each in part]
            for i, k in places:
                copies[i][k, 0] = 0
            return list(map(Matrix, copies))

        return Proposal(
            cleared(proof.point, self.columns),
            cleared(proof.multipliers, self.rows),
            cleared(proof.ray, self.columns),
            cleared(proof.conflict, self.rows),
        )

    def misses(self, proof: Proposal) -> list[bool]:
        """For each dropped equation that the proposal violates, whether rounding of the data explains the violation."""
        primal, dual = self.whole.primal, self.whole.dual
        return [
            *_misses(primal, self.rows, proof.point, direction=False),
            *_misses(primal, self.rows, proof.ray, direction=True),
            *_misses(dual, self.columns, proof.multipliers, direction=False),
            *_misses(dual, self.columns, proof.conflict, direction=True),
        ]
