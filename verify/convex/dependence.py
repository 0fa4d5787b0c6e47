"""Equations that follow from the others up to rounding, on the primal side and on the dual side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from lemmalab.verify.convex.system import Side, System, errors_at, sizes, values
from lemmalab.verify.kernel.conic import Cone, Proposal
from lemmalab.verify.kernel.layout import split
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO

_NOISE = 2.0**-48  # of a factorisation in doubles, relative to a row
_MOST_ENTRIES = 10**7  # of the equations as a dense matrix

Dependent = Mapping[int, tuple[Any, Any]]  # an equation, the others that make it, and the sizes of their weights


def _dependent(side: Side) -> Dependent:
    """Finds dependent equations by QR with pivoting. Each is scaled by its error, so the most exact ones are kept."""
    places = np.flatnonzero(side.kinds == "zero")
    T, E = side.table.picked(places), side.errors.picked(places)
    unknowns = np.flatnonzero(np.bincount(np.concatenate([T.columns, E.columns]))[1:]) + 1
    if not E.rows.size or not 0 < len(places) * len(unknowns) <= _MOST_ENTRIES:
        return {}
    A, errors = np.zeros((2, len(places), len(unknowns)))
    for dense, own in ((A, T.where(T.columns > 0)), (errors, E.where(E.columns > 0))):
        dense[own.rows, unknowns.searchsorted(own.columns)] = own.floats
    with np.errstate(all="ignore"):
        across = np.maximum((np.abs(A) + errors).max(axis=0), 1e-300)
        down = np.maximum(np.linalg.norm((errors + _NOISE * np.abs(A)) / across, axis=1), 1e-300)
        scaled = A / across / down[:, None]
    if not np.isfinite(scaled).all() or _is_clearly_independent(scaled):
        return {}
    R, order = scipy.linalg.qr(scaled.T, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(R)) > np.sqrt(len(places))).sum())
    weights = np.abs(scipy.linalg.solve_triangular(R[:rank, :rank], R[:rank, rank:])) if rank else R[:0]
    kept = order[:rank]
    return {
        int(places[row]): (places[kept], column * down[row] / down[kept])
        for row, column in zip(order[rank:], weights.T, strict=True)
    }


def _is_clearly_independent(scaled: Any) -> bool:
    """Whether the least singular value is far above what the QR test asks, which is quicker to see."""
    if len(scaled) > scaled.shape[1]:
        return False
    gram = scaled @ scaled.T
    return not scipy.linalg.lapack.dpotrf(gram - np.diag(len(gram) + 1e-10 * gram.diagonal()))[1]


def _misses(side: Side, dependent: Dependent, part: Sequence[Matrix] | None, *, direction: bool) -> list[bool]:
    """For each dependent equation that these values do not meet exactly, whether rounding accounts for that."""
    if part is None or not dependent:
        return []
    at = values(part, direction=direction)
    errors, misses = errors_at(side.errors, sizes(at)), side.table.picked(np.array(list(dependent))).times(at)
    return [
        abs(miss) <= (errors[row] + (errors[others] * weights).sum()).mid()
        for miss, (row, (others, weights)) in zip(misses, dependent.items(), strict=True)
        if miss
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
        table = system.table
        _ = table.floats  # for both sides, and for the solver. The dual's signs do not change what is dependent.
        return Reduction(system, _dependent(system.primal), _dependent(replace(system.dual, table=table.adjoint)))

    @cached_property
    def system(self) -> System:
        """The reduced system. It keeps the shapes of the whole one, with zeros for what is left out."""
        if not (self.rows or self.columns):
            return self.whole

        table, errors = (
            T.where(~np.isin(T.rows, list(self.rows)) & ~np.isin(T.columns, list(self.columns)))
            for T in (self.whole.table, self.whole.errors)
        )
        return replace(self.whole, table=table, errors=errors)

    def restored(self, proof: Proposal) -> Proposal:
        """The proposal with zeros for the dropped variables and multipliers, which a solver may set freely."""

        def cleared(part: Sequence[Matrix] | None, cones: Sequence[Cone], places: Dependent) -> Sequence[Matrix] | None:
            if part is None or not places:
                return part
            entries = values(part)
            entries[list(places)] = ZERO
            return split(cones, entries[1:])

        return Proposal(
            cleared(proof.point, self.whole.variables, self.columns),
            cleared(proof.multipliers, self.whole.cones, self.rows),
            cleared(proof.ray, self.whole.variables, self.columns),
            cleared(proof.conflict, self.whole.cones, self.rows),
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
