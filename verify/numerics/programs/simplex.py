"""Exact vertices of a linear program, from HiGHS's simplex method with iterative refinement.

HiGHS's basis is solved in rationals. If that vertex or its multipliers miss a constraint, the program is shifted
to it and magnified until HiGHS sees the miss, and the simplex method goes on from the same basis.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import highspy
import numpy as np
import scipy.sparse

from lemmalab.verify.kernel import corrected
from lemmalab.verify.kernel.conic import Optimum, Program, Proposal, verified
from lemmalab.verify.kernel.layout import entries, kinds, split, whole
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp
from lemmalab.verify.kernel.sparse import Sparse
from lemmalab.verify.numerics.programs.conversion import floats
from lemmalab.verify.numerics.programs.elimination import Elimination, block

_MOST_ROUNDS = 12
_DENSE = 16  # places for each entry, up to which multipliers are enclosed in doubles
_FAR = 1e7  # a magnified bound or cost is cut off here
_CLEAR = 1e-10  # a sum in floats, beside the sizes of its terms
_DUAL, _PRIMAL = 1, 4  # HiGHS's simplex strategies
_Status = highspy.HighsBasisStatus


@dataclass(frozen=True)
class _Standard:
    """Minimise c'x subject to A x + b = 0, with x_j >= 0 where `signed`."""

    A: Sparse
    b: Any
    c: Any
    signed: Any

    def extended(self, rows: Any, values: Any, cost: Any) -> _Standard:
        """With one more nonnegative variable in each of these rows."""
        (height, width), count = self.A.shape, len(rows)
        added = Sparse(rows, np.arange(count), values, (height, count))
        A = Sparse.assembled((height, width + count), [(self.A, 0, 0), (added, 0, width)])
        return _Standard(
            A, self.b, np.append(self.c, np.full(count, cost)), np.append(self.signed, np.ones(count, bool))
        )

    @cached_property
    def counts(self) -> Any:
        """The number of entries in each column."""
        return np.bincount(self.A.columns, minlength=self.A.shape[1])


def _standard(program: Program) -> _Standard:
    """The program's variables, and then a slack for each inequality."""
    (A, b), signed = whole(program), kinds(program.variables) != "free"
    rows = np.flatnonzero(kinds(program.multiplier_cones) == "nonnegative")
    return _Standard(A, b, entries(program.costs), signed).extended(rows, np.full(len(rows), -ONE), ZERO)


def _equilibrated(standard: _Standard) -> tuple[Any, Any, Any]:
    """diag(down) A diag(across) in floats, with entries of at most 1, and those two factors."""
    rows, columns, values = standard.A.rows, standard.A.columns, floats(standard.A.floats)

    def factors(positions: Any, sizes: Any, length: int) -> Any:
        largest = np.zeros(length)
        np.maximum.at(largest, positions, np.abs(sizes))
        return 1 / np.where(largest > 1e-300, largest, 1)

    # A slack can take any scale, so it does not set that of its row.
    down = factors(rows, values * (standard.counts[columns] > 1), len(standard.b))
    across = factors(columns, values * down[rows], len(standard.c))
    scaled = values * down[rows] * across[columns]
    return scipy.sparse.csc_array((scaled, (rows, columns)), shape=standard.A.shape), down, across


def _magnified(values: Any, misses: Any) -> Any:
    """The values divided by the largest violation, or by their own least size if nothing is violated."""
    unit = misses.max(initial=0) or np.abs(values[values != 0]).min(initial=1e200)
    with np.errstate(over="ignore"):
        return np.clip(values / unit, -_FAR, _FAR)


def _solved(standard: _Standard, suffices: Callable[[Any], object] = lambda _: False) -> tuple[Any, Any] | None:
    """An optimal vertex and its multipliers, or None if HiGHS finds none. One that `suffices` needs no multipliers."""
    (A, down, across), signed = _equilibrated(standard), standard.signed
    solver, model, basis = highspy.Highs(), highspy.HighsLp(), highspy.HighsBasis()
    for name, value in (("output_flag", False), ("small_matrix_value", 1e-12), ("simplex_iteration_limit", 10**5)):
        solver.setOptionValue(name, value)
    model.num_row_, model.num_col_ = A.shape
    model.a_matrix_.start_, model.a_matrix_.index_, model.a_matrix_.value_ = A.indptr, A.indices, A.data
    # Slacks start in the basis, so that HiGHS's own variable for a row stays there only if the row is dependent.
    singles = standard.A.where(standard.counts[standard.A.columns] == 1)
    lone = dict(zip(singles.rows.tolist(), singles.columns.tolist(), strict=True))
    basis.row_status = [_Status.kLower if i in lone else _Status.kBasic for i in range(len(down))]
    resting = [_Status.kLower if sign else _Status.kZero for sign in standard.signed]
    starting = set(lone.values())
    basis.col_status = [_Status.kBasic if j in starting else status for j, status in enumerate(resting)]
    x, y, residuals, reduced = np.full(len(across), ZERO), np.full(len(down), ZERO), standard.b, standard.c
    for _ in range(_MOST_ROUNDS):
        if not (any(residuals) or any(reduced[~signed]) or (x[signed] < 0).any() or (reduced[signed] < 0).any()):
            return x, y
        missed, floor, costs = floats(residuals) * down, floats(x) / across * signed, floats(reduced) * across
        sides = _magnified(-np.concatenate([missed, floor]), np.concatenate([np.abs(missed), -floor]))
        model.row_lower_ = model.row_upper_ = sides[: len(down)]
        model.col_lower_, model.col_upper_ = np.where(signed, sides[len(down) :], -np.inf), np.full(len(x), np.inf)
        model.col_cost_ = _magnified(costs, np.where(signed, -costs, np.abs(costs)))
        for strategy in _DUAL, _PRIMAL:  # the dual method can stop with an error on badly scaled data
            solver.setOptionValue("simplex_strategy", strategy)
            solver.passModel(model)
            solver.setBasis(basis)
            if solver.run() != highspy.HighsStatus.kError:
                break
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        basis = solver.getBasis()
        basic, slack = (
            np.array([status == _Status.kBasic for status in own], bool) for own in (basis.col_status, basis.row_status)
        )
        B = block(standard.A, np.flatnonzero(~slack), np.flatnonzero(basic))
        x, y = np.full(len(x), ZERO), np.full(len(y), ZERO)
        x[basic] = Elimination(B).solved(-standard.b[~slack])
        if suffices(x):
            return x, y
        y[~slack] = Elimination(B.adjoint).solved(standard.c[basic])
        if not slack.any() and (x[signed] >= 0).all() and signed[~basic].all():
            # Clearly positive reduced costs need no exact product here, since the kernel forms one.
            prices, own = floats(y) / down, floats(standard.c) * across
            if (own - A.T @ prices > _CLEAR * (np.abs(own) + abs(A).T @ np.abs(prices)))[~basic].all():
                return x, y
        residuals, reduced = standard.A.times(x) + standard.b, standard.c - standard.A.adjoint.times(y)
    raise GaveUp("the solver's vertex failed the exact check")


def _steepest(standard: _Standard) -> Any:
    """Minimises c'd subject to A d = 0 and |d|_1 <= 1. The bound keeps d moderate even if its slope is tiny."""
    (height, width), free = standard.A.shape, np.flatnonzero(~standard.signed)
    count = width + len(free) + 1  # with the negative parts of the free variables, and a slack
    lengths = np.full(count, height), np.arange(count), np.full(count, ONE)
    A = Sparse.of(
        (height + 1, count), standard.A.moved(), (-standard.A.adjoint.picked(free)).adjoint.moved(0, width), lengths
    )
    c = np.concatenate([standard.c, -standard.c[free], [ZERO]])
    if not (pair := _solved(_Standard(A, np.append(np.full(height, ZERO), -ONE), c, np.ones(count, bool)))):
        return None
    pair[0][free] -= pair[0][width:-1]
    return pair[0]


def optimum(program: Program, *, exact_multipliers: bool) -> Optimum:
    """What an optimal pair, a Farkas certificate, or a feasible point with a ray proves."""
    standard = _standard(program)
    found, is_dense = None, _DENSE * len(standard.A.rows) > math.prod(standard.A.shape)

    def suffices(x: Any) -> Optimum | None:
        nonlocal found
        if is_dense and not exact_multipliers:
            found = corrected.at_vertex(program, split(program.variables, x))
        return found

    if pair := _solved(standard, suffices):
        proposal = Proposal(split(program.variables, pair[0]), split(program.multiplier_cones, pair[1]))
        return found or verified(program, proposal)
    return verified(program, _without_value(program, standard))


def _without_value(program: Program, standard: _Standard) -> Proposal:
    height, width = standard.A.shape
    # The first phase: minimise the sum of the residuals' sizes.
    free_of_cost = replace(standard, c=np.full(width, ZERO))
    nearest = _solved(free_of_cost.extended(np.arange(height), np.where(standard.b > 0, -ONE, ONE), ONE))
    if nearest and any(nearest[0][width:]):
        return Proposal(conflict=split(program.multiplier_cones, nearest[1]))
    if not nearest or (ray := _steepest(standard)) is None:
        raise GaveUp("the solver HiGHS failed")
    return Proposal(split(program.variables, nearest[0]), ray=split(program.variables, ray))
