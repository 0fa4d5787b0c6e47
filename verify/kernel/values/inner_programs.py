"""A convex inner problem as a conic program, and what a solver's proposals prove of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from math import isqrt
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.language.inner_problems import requirements
from lemmalab.verify.kernel import entries, order, scalars, spectrum, subspaces
from lemmalab.verify.kernel.active_sets import Stationary, verified_in_balls
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.conic import Cone, Constraint, Linear, Optimum, Program, coordinates, verified
from lemmalab.verify.kernel.flat import spreading
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.optima.forms import Condition
from lemmalab.verify.kernel.optima.problems import Problem
from lemmalab.verify.kernel.optima.tables import Array, Rows, Tables
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, OneSided, Scalar, Undecided, Undefined
from lemmalab.verify.kernel.values import logic

_NOT_UNIQUE = "an argmin or argmax that is not unique"


def _array(value: Any) -> Array:
    if not isinstance(value, Matrix | fmpq | arb):
        raise GaveUp("an inner problem with no closed form depends on a draw that is averaged exactly")
    return np.array([value.rows if isinstance(value, Matrix) else [[value]]], dtype=object)


def _exact(entry: Scalar | int) -> Scalar:
    short = isinstance(entry, arb) and entry.is_exact() and abs(scalars.finite(entry).man_exp()[1]) < 2**12
    return entry.fmpq() if short else fmpq(entry) if isinstance(entry, int) else entry  # type: ignore[union-attr]


def _matrix(array: Array) -> Matrix:
    return Matrix.of([list(map(_exact, row)) for row in array])


def _factor(H: Array) -> tuple[Array, Array, Array]:
    """Some rows of H, and their square part. That is definite, so that a strict inequality keeps its meaning."""
    whole = _matrix(H[0])
    kept = [i for i, row in enumerate(whole.rows) if not all(map(scalars.is_zero, row))]
    convex = not kept or (order.is_semidefinite if whole.exact else order.is_definite)(whole.picked(kept, kept))
    kept = subspaces.independent_columns(whole) if whole.exact else kept
    return np.array([convex]), H[:, kept], H[:, kept][:, :, kept]


def _forced_zeros(rows: Rows) -> Iterator[Rows]:
    """A semidefinite matrix with a zero on its diagonal has a zero row. Without these equations, an infeasible
    problem may have no certificate, as Lyapunov's inequality has none at a Jordan block."""
    size = isqrt(rows.table.shape[1]) if rows.kind == "semidefinite" else 0
    for i in (i for i in range(size) if (rows.table[0, i * size + i] == 0).all()):
        yield Rows("zero", strict=False, table=rows.table[:, i * size : (i + 1) * size] + rows.table[:, i::size])


def _program(problem: Problem, conditions: Sequence[Condition], objective: Any) -> tuple[Program, Tables]:
    """The objective's constant is left out."""
    tables = Tables(problem.reader, objective, conditions, _array, _factor)
    if not tables.convex.all():
        raise OneSided("it is not shown to be convex")
    starts = list(accumulate((len(cone.places) for cone in tables.cones), initial=1))

    def on_entries(table: Array) -> list[Matrix]:
        """The coefficient of a symmetric matrix's coordinate is shared among its entries."""
        blocks = [
            (_matrix(table[:, i:j]), spreading(cone))
            for i, j, cone in zip(starts, starts[1:], tables.cones, strict=False)
        ]
        return [block @ (S.T @ S).inverse() @ S.T for block, S in blocks]

    constraints = []
    for rows in (*tables.rows, *(zeros for each in tables.rows for zeros in _forced_zeros(each))):
        table = rows.table[0]
        if rows.kind == "zero":
            table = table[~(table == 0).all(axis=1)]
        if len(table):
            cone = Cone(rows.kind, isqrt(len(table)) if rows.kind == "semidefinite" else len(table))
            terms = {i: Linear(block) for i, block in enumerate(on_entries(table)) if not block.is_zero}
            constraints.append(Constraint(cone, _matrix(table[:, :1]).reshaped(*cone.shape), terms, rows.strict))
    costs = [cost.reshaped(*cone.shape) for cost, cone in zip(on_entries(tables.cost), tables.cones, strict=True)]
    hessian = None if tables.hessian is None else _matrix(tables.hessian[0])
    return Program(tables.cones, costs, constraints, hessian=hessian), tables


def _solved(problem: Problem, program: Program) -> Optimum:
    solver = problem.reader.base.inner  # type: ignore[attr-defined]
    if solver is None:
        raise GaveUp("no solver of inner problems is at hand")
    proposal = Candidate.from_solver(lambda: solver.proposal(program, problem.reader.budget))
    has_active_sets = program.is_polyhedral and not any(each.strict for each in program.constraints)
    return proposal.checked_by(partial(verified_in_balls if has_active_sets else verified, program))


def _feasibility(problem: Problem, program: Program) -> fmpq:
    found = _solved(problem, program.without_objective)
    return logic.FALSE if found.infeasible else logic.NONE_FOUND if found.upper is None else logic.TRUE


def satisfiable(problem: Problem, conditions: list[Condition]) -> fmpq:
    """Whether some point meets the conditions."""
    return _feasibility(problem, _program(problem, conditions, scalars.ZERO)[0])


def minimum(problem: Problem, conditions: list[Condition], objective: Any, point: bool) -> Any:
    """The infimum, or the coordinates of the one minimiser.

    A convex set that is not empty has the same infimum as its closure. It has one minimiser only if its closure has.
    """
    program, tables = _program(problem, conditions, objective)
    is_open = any(each.strict for each in program.constraints)
    if is_open and not logic.certain(_feasibility(problem, program)):
        raise Undefined("an optimum over an empty set")
    closed = replace(program, constraints=[replace(each, strict=False) for each in program.constraints])
    found = _solved(problem, closed)
    if found.infeasible or found.unbounded:
        raise Undefined("an optimum over an empty set" if found.infeasible else "an optimum that is infinite")
    if not point:
        return found.value + tables.cost[0, 0]
    x = _minimiser(problem, closed, found, tables)
    if is_open:
        at = problem.outer.given(dict.fromkeys(problem.variables, problem.placed(x)))
        # A condition that allows a tie holds at the minimiser, though balls may not show it.
        truth = max(map(at, requirements(problem.loops)))
        if truth != logic.TRUE_IF_TIED and not logic.certain(truth):
            raise Undefined("an argmin or argmax that is not attained")
    return x


def _minimiser(problem: Problem, program: Program, found: Optimum, tables: Tables) -> Matrix:
    own = range(problem.own)
    with suppress(NoValue):
        if found.proof.active is not None and (stationary := Stationary(program, found.proof.active)).is_only_solution:
            return stationary.x.picked(rows=own)
    if found.proof.point is None or found.lower is None or (upper := program.value_at(found.proof.point)) is None:
        raise Undecided("cannot tell whether an argmin or argmax is unique")
    x, gap = entries.column(coordinates(program.variables, found.proof.point)), scalars.upper(upper - found.lower)
    if tables.curvature is not None and (tables.curvature[0, : problem.own, problem.own :] == 0).all():
        # With this much curvature, f(x) - f(x*) >= least |x - x*|^2 / 2.
        least = spectrum.lambda_min(_matrix(tables.curvature[0, : problem.own, : problem.own]))
        if least > 0:
            return x.picked(rows=own).widened(scalars.root_of_nonnegative(2 * gap / least))
    if not (program.is_polyhedral and scalars.is_zero(gap)):
        raise (Undecided if program.is_polyhedral else GaveUp)("cannot tell whether an argmin or argmax is unique")
    _check_unique(problem, program, x)
    return x.picked(rows=own)


def _check_unique(problem: Problem, program: Program, x: Matrix) -> None:
    """The minimisers are the feasible points with the c'x and H x of one of them. No coordinate may vary there."""
    same = above(above(*program.costs).T, *([] if program.hessian is None else [program.hessian]))
    starts = list(accumulate((cone.size for cone in program.variables), initial=0))
    blocks = [range(*ends) for ends in pairwise(starts)]
    terms = {i: Linear(same.picked(columns=block)) for i, block in enumerate(blocks)}
    face = [*program.constraints, Constraint(Cone("zero", same.shape[0]), -same @ x, terms)]
    for k in range(problem.own):
        for sign in (1, -1):
            unit = Matrix.identity(x.shape[0]).picked(columns=[k]) * sign
            found = _solved(problem, Program(program.variables, [unit.picked(rows=block) for block in blocks], face))
            scalars.require(False if found.unbounded else scalars.at_most(unit.inner(x), found.value), _NOT_UNIQUE)
