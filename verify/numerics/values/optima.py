"""Optima and quantifiers over a set. Where a problem is not convex, the value is that of the best point found."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from typing import Any

import numpy as np

from lemmalab.theory.core.generators import bound_by, unpacked
from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.inner_problems import OPERATIONS, regrouped
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.optima import closed_forms, reading
from lemmalab.verify.kernel.optima.forms import Condition
from lemmalab.verify.kernel.optima.problems import Problem
from lemmalab.verify.kernel.optima.tables import Tables, joined
from lemmalab.verify.kernel.scalars import OneSided
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics import batched_programs as solvers
from lemmalab.verify.numerics.batched_linear import Batch, T, only, total
from lemmalab.verify.numerics.batched_programs import largest
from lemmalab.verify.numerics.inner_points import best_points

_TIE, _AT_A_TIE = 1e-11, 1e-9
_NO_INTERIOR = 1e-5  # the margin of a matrix inequality that is feasible at most barely, which only the kernel can tell
_TRIES, _ROUNDS = 6, 5


def _factor(H: Batch) -> tuple[Any, Batch, Batch]:
    kept = np.flatnonzero((H != 0).any(axis=(0, 1)))
    own = H[:, kept][:, :, kept]
    convex = ~(linear.eigenvalues(own)[:, :1] < -1e-13 * largest(own))[:, 0, 0] if len(kept) else np.ones(1, bool)
    return convex, linear.square_root(H)[:, kept], np.eye(len(kept))[None]


class _Solver:
    """Solves one problem at all points. `convex` says at which of them that was right."""

    def __init__(self, walk: Walker) -> None:
        self._arithmetic: Any = walk.arithmetic
        self.convex = np.ones((1, 1, 1), bool)

    def _tables(self, problem: Problem, conditions: list[Condition], objective: Any) -> Tables:
        tables = Tables(problem.reader, objective, conditions, np.asarray, _factor)
        self.convex = self.convex & tables.convex[:, None, None]
        if not self.convex.any():
            raise OneSided("it is not shown to be convex")
        self._free = np.array([k not in problem.reader.signed for k in range(tables.size)])
        return tables

    def _noisy(self, value: Batch, error: Any) -> Batch:
        jitter = self._arithmetic.jitter
        return value + error * jitter.standard_normal(value.shape) if jitter else value

    def _stacked(self, tables: Tables, kind: str) -> Batch:
        table = joined([np.zeros((1, 0, tables.size + 1)), *(x.table for x in tables.rows if x.kind == kind)], 1)
        return table[:, (table != 0).any(axis=(0, 2))] if kind == "zero" else table

    def _polyhedral(self, tables: Tables, c: Batch, point: bool) -> Batch:
        equations, rows = self._stacked(tables, "zero"), self._stacked(tables, "nonnegative")
        H = np.zeros((1, tables.size, tables.size)) if tables.hessian is None else tables.hessian
        x, budget = np.full((1, 1, 1), np.nan), self._arithmetic.budget
        if self._free.all() and not rows.shape[1]:
            x = solvers.stationary(H, c, equations[:, :, 1:], equations[:, :, :1], budget)
        if np.isfinite(x).all():
            return x
        rows = joined([rows, equations, -equations], 1)
        solve = partial(solvers.pivoted, H, c, rows[:, :, 1:], rows[:, :, :1], self._free, budget)
        tilt = 1e-10 * (np.arange(tables.size)[:, None] < self._own)
        found = solve(tilt if point else 0)[0]
        if point:
            moved = (solve(-tilt)[0] - found)[:, : self._own]
            found = only(largest(moved + 1e-300) <= 1e-6 * largest(found[:, : self._own]) + 1e-13, found)
        return np.where(np.isfinite(x), x, found)

    def _blocks(self, tables: Tables) -> list[Batch]:
        """The coefficients of each inequality, as matrices whose entries are at most 1."""
        signs = np.eye(tables.size + 1)[None, 1:][:, ~self._free]
        rows = joined([self._stacked(tables, "nonnegative"), signs], 1)
        blocks = [*(x.table for x in tables.rows if x.kind == "semidefinite"), *rows.swapaxes(0, 1)[:, :, None]]
        return [T(x / largest(x)).reshape(len(x), -1, *[isqrt(x.shape[1])] * 2) for x in blocks]

    def minimum(self, problem: Problem, conditions: list[Condition], objective: Any, point: bool) -> Batch:
        tables, self._own = self._tables(problem, conditions, objective), problem.own
        c = tables.cost[:, 1:, None]
        c = self._noisy(c, 1e-12 * largest(c))
        if tables.is_polyhedral:
            x, error = self._polyhedral(tables, c, point), np.array(1e-12)
        else:
            equations = self._stacked(tables, "zero")
            F = _diagonal(self._blocks(tables), max(len(c), len(equations)))
            x, error = solvers.interior(
                c / largest(c), F, equations / largest(equations, 2), self._arithmetic.budget, 1e-9
            )
            error = np.sqrt(error) if point else error
        x = self._noisy(x, error * (largest(x) if tables.is_polyhedral else 1 + largest(x)))
        if point:
            for each in (each for each in tables.rows if each.strict and each.kind == "nonnegative"):
                slack = each.table[:, :, :1] + each.table[:, :, 1:] @ x
                x = only((slack > _TIE * largest(each.table[:, :, 1:] * T(x), 2)).all(axis=(1, 2), keepdims=True), x)
            return x
        curved = 0 if tables.hessian is None else total(x * (tables.hessian @ x)) / 2
        return tables.cost[:, :1, None] + total(c * x) + curved

    def satisfiable(self, problem: Problem, conditions: list[Condition]) -> Batch:
        """Minimises the s that must be added to each inequality. It is negative if they have an interior."""
        tables = self._tables(problem, conditions, self._arithmetic.number(0))
        equations, budget = self._stacked(tables, "zero"), self._arithmetic.budget
        equations = equations / largest(equations, 2)
        if not tables.is_polyhedral:
            return self._noisy(_least_shift(self._blocks(tables), equations, budget), 1e-9)
        # With s = shift - 1 and shift >= 0, the program is bounded.
        rows = self._stacked(tables, "nonnegative")
        rows, unit = rows / largest(rows, 2), np.eye(tables.size + 1)[None, :, -1:]
        gains = np.repeat([1.0, 0], [rows.shape[1], 2 * equations.shape[1]])[None, :, None]
        rows = joined([rows, equations, -equations], 1)
        A, free = joined([rows[:, :, 1:], gains], 2), np.append(self._free, False)
        x, empty = solvers.pivoted(0 * unit * T(unit), unit, A, rows[:, :, :1] - gains, free, budget)
        s, tie = x[:, -1:] - 1, _AT_A_TIE if any(each.strict for each in tables.rows) else -_AT_A_TIE
        return np.where(empty, 1, np.where(np.abs(s) < _TIE, tie, s))


def _diagonal(blocks: list[Batch], points: int = 1) -> Batch:
    size, start = sum(block.shape[2] for block in blocks), 0
    F = np.zeros((max(points, *map(len, blocks)), blocks[0].shape[1], size, size))
    for block in blocks:
        F[:, :, start : start + block.shape[2], start : start + block.shape[2]] = block
        start += block.shape[2]
    return F


def _least_shift(blocks: list[Batch], equations: Batch, budget: Any) -> Batch:
    """Minimises s subject to F(x) + s I >> 0. The problem is homogenised, so that the trace of F can be fixed at 1."""
    F = _diagonal([*blocks, np.eye(blocks[0].shape[1])[:1, :, None, None]], len(equations))
    one, traces = np.eye(F.shape[2])[None, None], np.einsum("pkii->pk", F)[:, None]
    zeros = np.zeros((1, equations.shape[1], 1))
    E = joined([joined([zeros, equations, zeros], 2), joined([-one[0, :, :1, :1], traces, 0 * traces[:, :, :1]], 2)], 1)
    unit = np.eye(F.shape[1] + 1)[None, :, -1:]
    x, error = solvers.interior(unit, joined([0 * one, F, one], 1), E, budget, 1e-8)
    return np.where(np.abs(x[:, -1:]) < 3 * error, _NO_INTERIOR, x[:, -1:])


def _sampled(walk: Walker, term: Term) -> Batch:
    name = OPERATIONS[term.operation]
    history, score = best_points(walk, term, _TRIES, _ROUNDS)
    if name.startswith("arg"):
        return history[-1][bound_by(unpacked(term.operands[0])[0])[0]] + 0 * score
    return score if name in ("min", "any") else -score


def _value(walk: Walker, term: Term) -> Batch:
    if regrouped(term) != term:
        return walk(regrouped(term))
    solver = _Solver(walk)
    try:
        if OPERATIONS[term.operation] in ("all", "any"):
            found = reading.quantifier(walk, term, solver.satisfiable)
        else:
            found = reading.optimum(walk, term, solver.minimum, formulas=[closed_forms.over_an_ellipsoid])
    except OneSided:
        return _sampled(walk, term)
    return found if solver.convex.all() else np.where(solver.convex, found, _sampled(walk, term))


LAZY: dict[str, Callable[[Walker, Term], Batch]] = dict.fromkeys(OPERATIONS, _value)
