"""Exact vertices of a linear program, from HiGHS's simplex method with iterative refinement.

HiGHS's basis is solved in rationals. If that vertex or its multipliers miss a constraint, the program is shifted
to it and magnified until HiGHS sees the miss, and the simplex method goes on from the same basis.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import add
from typing import Any

import highspy
import numpy as np
import scipy.sparse
from flint import arb, fmpq, fmpq_mat

from lemmalab.verify.kernel.conic import Program, Proposal, assembled, coordinates
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp

_MOST_ROUNDS = 12
_FAR = 1e7  # a magnified bound or cost is cut off here
_Status = highspy.HighsBasisStatus


@dataclass(frozen=True)
class _Standard:
    """Minimise c'x subject to A x + b = 0, with x_j >= 0 where `signed`. A is kept as sparse columns."""

    columns: list[dict[int, fmpq]]
    b: list[fmpq]
    c: list[fmpq]
    signed: list[bool]

    def extended(self, columns: list[dict[int, fmpq]], costs: list[fmpq]) -> _Standard:
        """With more nonnegative variables."""
        return _Standard(self.columns + columns, self.b, self.c + costs, self.signed + [True] * len(columns))

    def vertex(self, basic: list[int], rows: list[int]) -> tuple[list[fmpq], list[fmpq]]:
        """The point that meets these rows with the basic variables, and multipliers that leave those no reduced cost.

        A variable that costs nothing and occurs in one row only, such as a slack, stays out of the dense system.
        """
        lone = {i: j for j in basic if len(self.columns[j]) == 1 and not self.c[j] for i in self.columns[j]}
        core = sorted(set(basic) - set(lone.values()))
        place = {i: k for k, i in enumerate(i for i in rows if i not in lone)}
        B = fmpq_mat(len(place), len(core))
        for k, j in enumerate(core):
            for i in self.columns[j].keys() & place.keys():
                B[place[i], k] = self.columns[j][i]
        try:
            values = B.solve(fmpq_mat(len(place), 1, [-self.b[i] for i in place])).entries()
            prices = B.transpose().solve(fmpq_mat(len(core), 1, [self.c[j] for j in core])).entries()
        except (ZeroDivisionError, ValueError):
            raise GaveUp("the solver's basis is singular") from None
        x, y = [ZERO] * len(self.c), [ZERO] * len(self.b)
        for j, value in zip(core, values, strict=True):
            x[j] = value
        for i, price in zip(place, prices, strict=True):
            y[i] = price
        residuals = self.residuals(x)
        for i, j in lone.items():
            x[j] = -residuals[i] / self.columns[j][i]
        return x, y

    @cached_property
    def _table(self) -> tuple[list[int], fmpq_mat]:
        """The columns of more than one entry, as a matrix: FLINT multiplies it over a common denominator."""
        positions = [j for j, column in enumerate(self.columns) if len(column) > 1]
        table = fmpq_mat(len(self.b), len(positions))
        for k, j in enumerate(positions):
            for i, entry in self.columns[j].items():
                table[i, k] = entry
        return positions, table

    @cached_property
    def singles(self) -> list[tuple[int, int, fmpq]]:
        """The row, the position and the entry of each column that has just one."""
        return [(i, j, entry) for j, own in enumerate(self.columns) if len(own) == 1 for i, entry in own.items()]

    def residuals(self, x: list[fmpq]) -> list[fmpq]:
        """A x + b."""
        positions, table = self._table
        sums = (table * fmpq_mat(len(positions), 1, [x[j] for j in positions])).entries()
        for i, j, entry in self.singles:
            sums[i] += entry * x[j]
        return list(map(add, sums, self.b))

    def reduced_costs(self, y: list[fmpq]) -> list[fmpq]:
        """c - A'y."""
        (positions, table), costs = self._table, list(self.c)
        for j, price in zip(positions, (fmpq_mat(1, len(y), y) * table).entries(), strict=True):
            costs[j] -= price
        for i, j, entry in self.singles:
            costs[j] -= entry * y[i]
        return costs


def _standard(program: Program) -> _Standard:
    """The program's variables, and then a slack for each inequality."""
    starts = list(accumulate((cone.size for cone in program.variables), initial=0))
    columns, slacks, b = [dict[int, fmpq]() for _ in range(starts[-1])], list[dict[int, fmpq]](), list[fmpq]()
    for constraint in program.constraints:
        for variable, term in constraint.terms.items():
            for i, row in enumerate(term.table.rows, len(b)):
                for j, entry in enumerate(row, starts[variable]):
                    if entry:
                        columns[j][i] = entry
        if constraint.cone.kind == "nonnegative":
            slacks += [{len(b) + i: -ONE} for i in range(constraint.cone.size)]
        b += constraint.constant.raw.entries()
    signed = [cone.kind != "free" for cone in program.variables for _ in range(cone.size)]
    own = _Standard(columns, b, coordinates(program.variables, program.costs), signed)
    return own.extended(slacks, [ZERO] * len(slacks))


def _floats(values: Sequence[fmpq]) -> Any:
    array = np.array([float(arb(value)) for value in values])
    if not np.isfinite(array).all():
        raise GaveUp("the data are beyond the range of floating point")
    return array


def _equilibrated(standard: _Standard) -> tuple[Any, Any, Any]:
    """diag(down) A diag(across) in floats, with entries of at most 1, and those two factors."""
    rows = np.array([i for column in standard.columns for i in column], dtype=int)
    counts = np.array([len(column) for column in standard.columns])
    columns = np.repeat(np.arange(len(counts)), counts)
    values = _floats([entry for column in standard.columns for entry in column.values()])

    def factors(positions: Any, sizes: Any, length: int) -> Any:
        largest = np.zeros(length)
        np.maximum.at(largest, positions, np.abs(sizes))
        return 1 / np.where(largest > 1e-300, largest, 1)

    # A slack can take any scale, so it does not set that of its row.
    down = factors(rows, values * (counts[columns] > 1), len(standard.b))
    across = factors(columns, values * down[rows], len(counts))
    shape = len(down), len(across)
    return scipy.sparse.csc_array((values * down[rows] * across[columns], (rows, columns)), shape=shape), down, across


def _magnified(values: Any, misses: Any) -> Any:
    """The values divided by the largest violation, or by their own least size if nothing is violated."""
    unit = misses.max(initial=0) or np.abs(values[values != 0]).min(initial=1e200)
    with np.errstate(over="ignore"):
        return np.clip(values / unit, -_FAR, _FAR)


def _solved(standard: _Standard) -> tuple[list[fmpq], list[fmpq]] | None:
    """An optimal vertex and its multipliers, or None if HiGHS finds that there is none."""
    (A, down, across), signed = _equilibrated(standard), np.array(standard.signed)
    solver, model, basis = highspy.Highs(), highspy.HighsLp(), highspy.HighsBasis()
    for name, value in (("output_flag", False), ("small_matrix_value", 1e-12), ("simplex_iteration_limit", 10**5)):
        solver.setOptionValue(name, value)
    model.num_row_, model.num_col_ = A.shape
    model.a_matrix_.start_, model.a_matrix_.index_, model.a_matrix_.value_ = A.indptr, A.indices, A.data
    # Slacks start in the basis, so that HiGHS's own variable for a row stays there only if the row is dependent.
    lone = {i: j for i, j, _ in standard.singles}
    basis.row_status = [_Status.kLower if i in lone else _Status.kBasic for i in range(len(down))]
    resting = [_Status.kLower if sign else _Status.kZero for sign in standard.signed]
    starting = set(lone.values())
    basis.col_status = [_Status.kBasic if j in starting else status for j, status in enumerate(resting)]
    x, y = [ZERO] * len(across), [ZERO] * len(down)
    for _ in range(_MOST_ROUNDS):
        residuals, reduced = standard.residuals(x), standard.reduced_costs(y)
        if not any(residuals) and all(
            value >= 0 and cost >= 0 if sign else not cost
            for value, cost, sign in zip(x, reduced, standard.signed, strict=True)
        ):
            return x, y
        missed, floor, costs = _floats(residuals) * down, _floats(x) / across * signed, _floats(reduced) * across
        sides = _magnified(-np.concatenate([missed, floor]), np.concatenate([np.abs(missed), -floor]))
        model.row_lower_ = model.row_upper_ = sides[: len(down)]
        model.col_lower_, model.col_upper_ = np.where(signed, sides[len(down) :], -np.inf), np.full(len(x), np.inf)
        model.col_cost_ = _magnified(costs, np.where(signed, -costs, np.abs(costs)))
        solver.passModel(model)
        solver.setBasis(basis)
        solver.run()
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        basis = solver.getBasis()
        basic = [j for j, status in enumerate(basis.col_status) if status == _Status.kBasic]
        rows = [i for i, status in enumerate(basis.row_status) if status != _Status.kBasic]
        x, y = standard.vertex(basic, rows)
    raise GaveUp("the solver's vertex failed the exact check")


def solution(program: Program) -> Proposal:
    """An optimal pair, a Farkas certificate, or a feasible point with a ray."""
    standard, count = _standard(program), sum(cone.size for cone in program.variables)
    height, width = len(standard.b), len(standard.c)
    if pair := _solved(standard):
        return Proposal(assembled(program.variables, pair[0][:count]), assembled(program.multiplier_cones, pair[1]))
    # The first phase: minimise the sum of the residuals' sizes.
    artificial = [{i: -ONE if side > 0 else ONE} for i, side in enumerate(standard.b)]
    free_of_cost = _Standard(standard.columns, standard.b, [ZERO] * width, standard.signed)
    nearest = _solved(free_of_cost.extended(artificial, [ONE] * height))
    if nearest and any(nearest[0][width:]):
        return Proposal(conflict=assembled(program.multiplier_cones, nearest[1]))
    # Minimise c'd subject to A d = 0 and c'd >= -1.
    columns = [
        {**column, height: cost} if cost else column for column, cost in zip(standard.columns, standard.c, strict=True)
    ]
    rays = _Standard(columns, [*[ZERO] * height, ONE], standard.c, standard.signed)
    steepest = _solved(rays.extended([{height: -ONE}], [ZERO]))
    if not (nearest and steepest):
        raise GaveUp("the solver HiGHS failed")
    return Proposal(
        assembled(program.variables, nearest[0][:count]), ray=assembled(program.variables, steepest[0][:count])
    )
