"""Facial reduction: an equivalent program that has an interior, where a constraint leaves a matrix none.

If S and W are semidefinite and <W, S> <= 0, then S W = 0. So S = V Y V', where the columns of V span the null space of
W, and Y is a principal submatrix of S. Graph partitioning has such a constraint, with all ones for W.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lemmalab.verify.convex.blocks import Block, blocks, coefficients
from lemmalab.verify.convex.building import UNIT, Builder
from lemmalab.verify.convex.forms import Forms, joined
from lemmalab.verify.convex.system import System
from lemmalab.verify.kernel import layout, subspaces
from lemmalab.verify.kernel.conic import Cone
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO
from lemmalab.verify.kernel.sparse import Sparse, rounded

_CLEAR = 1e-6  # an eigenvalue beside the largest; rounding of the data may have made a smaller one from 0


@dataclass(frozen=True)
class _Face:
    """S F = 0, where F is the identity in the rows `pivots`. That says all that these `rows` of the system say."""

    F: Forms
    pivots: Sequence[int]
    rows: Sequence[int]

    @property
    def kept(self) -> Any:
        return np.setdiff1d(np.arange(self.F.shape[0]), self.pivots)

    def variable(self, model: Builder) -> Forms:
        """V Y V' for a new semidefinite Y."""
        if not len(self.kept):  # the program must keep a variable
            return model.new(()) * Forms.number(0).spread(self.F.shape)
        S, order = model.new((len(self.kept),) * 2, "semidefinite"), np.argsort([*self.kept, *self.pivots])
        for _ in range(2):
            S = joined([S, -self.F[self.kept].T @ S])[0].reshaped(len(order), -1)[order].T
        return S

    def require(self, model: Builder, S: Forms) -> None:
        """By symmetry, the equations in the rows `pivots` come in pairs, of which one is enough."""
        model.require("semidefinite", S[np.ix_(self.kept, self.kept)])
        needed = np.ones(self.F.shape, bool)
        needed[self.pivots] = np.tri(len(self.pivots), dtype=bool)
        model.require("zero", (S @ self.F)[needed])


def _least_positive_eigenvalue(W: Any) -> float:
    """That eigenvalue over the largest diagonal entry, if W is semidefinite and its rank is clear. Else 0."""
    used = np.flatnonzero(W.astype(bool).any(axis=0))
    W = W[np.ix_(used, used)] / W.diagonal().max()
    if not (np.abs(floats := rounded(W)) <= 1).all() or (spectrum := np.linalg.eigvalsh(floats))[0] < -_CLEAR:
        return 0
    exact, positive = Matrix.of(W.tolist()), spectrum[spectrum > _CLEAR]
    return positive[0] if subspaces.rank(exact) == len(positive) and Cone("semidefinite", len(W)).holds(exact) else 0


def _relative_error(system: System, rows: Any) -> float:
    """The largest rounding error in these rows, each over its row's largest coefficient."""
    E = system.errors.picked(rows)
    return float((E.values / rounded(system.primal.slopes[rows[E.rows]])).max(initial=0)) if E.rows.size else 0


def _diagonal(forms: Sparse, n: int) -> Sparse:
    return forms.where((forms.columns - 1) % (n + 1) == 0)


def _sums(system: System, T: Sparse, n: int) -> Sparse:
    """The weights that give each row of T, and then one sum of the equations of each constraint.

    The equations S a = 0, each times its trace, add up to a'S a = 0.
    """
    traces, height = _diagonal(T, n), T.shape[0]
    traces, each = traces.where(system.primal.kinds[traces.rows] == "zero"), np.arange(height)
    sums = height + layout.starts(system.cones).searchsorted(traces.rows) - 1, traces.rows, traces.values
    return Sparse.of((height + len(system.cones), height), (each, each, np.full(height, ONE)), sums)


def _range(W: Any, error: float) -> tuple[Forms, Sequence[int]]:
    """A basis of the range of W, and its pivots. Its other rows may be off by `error` times its largest entry."""
    basis, pivots = subspaces.range_basis(Matrix.of(W.tolist()))
    F = Forms.exactly(basis)
    inexact = F.table.where(~np.isin(F.table.rows // len(pivots), pivots) & (error > 0))
    errors = np.full(len(inexact.rows), error * np.abs(F.table.floats).max())
    return replace(F, errors=replace(inexact, values=errors)), pivots


def _face(system: System, block: Block) -> _Face | None:
    """The face to which the rows -<W, S> >= 0 and <W, S> = 0 confine the block S, or None if there are no such rows."""
    n, kinds = block.size, system.primal.kinds
    if not system.cones:
        return None
    T = block.in_entries(system.table.where(np.isin(kinds, ("zero", "nonnegative"))[system.table.rows]))[0]
    if not (T := T.where(~T.column(0).astype(bool)[T.rows])).rows.size:
        return None
    sums, kinds = _sums(system, T, n), np.append(kinds, ["zero"] * len(system.cones))
    T, rows, total = sums @ T, [], np.full((n, n), ZERO)
    diagonal = _diagonal(T, n)
    up, down = (np.bincount(diagonal.rows, own, len(kinds)) > 0 for own in (diagonal.values > 0, diagonal.values < 0))
    for row in np.flatnonzero((up != down) & (down | (kinds == "zero"))):
        W = coefficients(T.picked(np.array([row])), n) * (1 if up[row] else -1)
        if _least_positive_eigenvalue(W):
            rows.append(int(row))
            total += W / W.trace()
    if not rows or not (gap := _least_positive_eigenvalue(total)):
        return None
    # Rounding turns the null space of W by about its error over that gap.
    return _Face(*_range(total, _relative_error(system, sums.picked(np.array(rows)).columns) / gap), rows)


def reduced(system: System) -> tuple[System, Forms] | None:
    """The system on the first face that is found, and the old unknowns as forms of the new; or None."""
    block, face = next(((each, face) for each in blocks(system) if (face := _face(system, each))), (None, None))
    if block is None or face is None:
        return None
    model, parts = Builder(), [UNIT]
    for k, cone in enumerate(system.variables):
        own = block.is_variable and k == block.position
        parts.append(face.variable(model) if own else model.new(cone.shape, cone.kind))
    unknowns = joined(parts)[0]
    rows = unknowns.mapped(system.table, system.errors, system.table.shape[:1])
    needed = np.setdiff1d(rows.table.rows, face.rows)
    for k, (cone, among) in enumerate(zip(system.cones, layout.places(system.cones), strict=True)):
        places = 1 + among
        if not block.is_variable and k == block.position:
            face.require(model, rows.at(places))
        else:
            model.require(cone.kind, rows.at(places if cone.kind == "semidefinite" else np.intersect1d(places, needed)))
    return model.system(rows.at(np.array(0)), system.precision, conic=True), unknowns
