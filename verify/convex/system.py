"""A program as one table that knows its errors, and the two sides of it: the primal and the dual."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mat

from lemmalab.verify.convex.rounding import DOUBLE, DUST
from lemmalab.verify.kernel.conic import Cone, Constraint, Program
from lemmalab.verify.kernel.layout import kinds, split, starts
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, exact
from lemmalab.verify.kernel.sparse import Sparse, objects, rounded

_RANGE = 1e150  # the product of two floats within this neither overflows nor underflows


def values(parts: Sequence[Matrix], *, direction: bool = False) -> Any:
    """1 and then the entries of a point or of multipliers. A direction has 0 first, since constants do not count."""
    return objects(chain([ZERO if direction else ONE], *(part.raw.entries() for part in parts)))


def sizes(entries: Any) -> Any:
    """The absolute values, as balls, which have no limit to their range."""
    return objects(map(arb.mid, map(abs, map(arb, entries))))


def errors_at(errors: Sparse, at: Any) -> Any:
    """The rounding error of each row, where the unknowns have these sizes."""
    floats = at.astype(float)
    both = np.concatenate([floats[at != 0], errors.values])
    in_range = ((both > 1 / _RANGE) & (both < _RANGE)).all()
    return sizes(errors.sums((floats if in_range else at)[errors.columns] * errors.values).tolist())


@dataclass(frozen=True)
class Side:
    """The primal or the dual. Row 0 is the objective, the others lie in `cones`, and column 0 has the constants."""

    table: Sparse
    errors: Sparse
    cones: Sequence[Cone]

    @cached_property
    def kinds(self) -> Any:
        """The kind of each row's cone."""
        return np.concatenate([["objective"], kinds(self.cones)])

    @cached_property
    def constants(self) -> Any:
        """The constant term of each row."""
        return self.table.column(0)

    @cached_property
    def slopes(self) -> Any:
        """The largest absolute value of a coefficient in each row."""
        own, largest = self.table.where(self.table.columns > 0), np.full(self.table.shape[0], ZERO)
        np.maximum.at(largest, own.rows, np.abs(own.values))
        return largest

    @cached_property
    def largest_constant(self) -> arb:
        """The largest absolute value of a constraint's constant term."""
        return arb(np.abs(self.constants[1:]).max(initial=ZERO)).mid()


@dataclass(frozen=True)
class System:
    """The table is [[offset, c'], [b, A]]: minimise offset + c'x + x'Qx, with x in `variables` and A x + b in `cones`.

    Matrices are read row by row, and a symmetric variable has its coefficients on its lower triangle.
    `squares` is Q with its errors, in the table's columns.
    """

    variables: Sequence[Cone]
    cones: Sequence[Cone]
    table: Sparse
    errors: Sparse
    precision: float = DOUBLE  # of the coarsest constants
    squares: tuple[Sparse, Sparse] | None = None

    def _terms(self) -> list[dict[int, Sparse]]:
        """The block of A for each constraint and each variable that occurs in it."""
        down, across = starts(self.cones) + 1, starts(self.variables) + 1
        A, terms = self.table.where((self.table.rows > 0) & (self.table.columns > 0)), [{} for _ in self.cones]  # type: ignore[var-annotated]
        keys = (down.searchsorted(A.rows, "right") - 1) * len(across) + across.searchsorted(A.columns, "right") - 1
        order = np.argsort(keys, kind="stable")
        blocks, firsts = np.unique(keys[order], return_index=True)
        for key, (first, end) in zip(blocks.tolist(), pairwise([*firsts, len(keys)]), strict=True):
            (i, j), own = divmod(key, len(across)), order[first:end]
            shape = math.prod(self.cones[i].shape), math.prod(self.variables[j].shape)
            terms[i][j] = A.placed(A.rows[own] - down[i], A.columns[own] - across[j], own, shape)
        return terms

    @cached_property
    def program(self) -> Program:
        """The system as a conic program for the kernel."""
        constants, hessian = self.primal.constants, None
        if self.squares:
            Q, hessian = self.squares[0], fmpq_mat(*[self.table.shape[1] - 1] * 2)
            for i, j, entry in zip(Q.rows.tolist(), Q.columns.tolist(), Q.values, strict=True):
                hessian[i - 1, j - 1] = 2 * entry
        return Program(
            self.variables,
            split(self.variables, self.dual.constants[1:]),
            list(map(Constraint, self.cones, split(self.cones, constants[1:]), self._terms())),
            constants[0],
            None if hessian is None else Matrix(hessian),
        )

    @cached_property
    def is_linear(self) -> bool:
        """Whether no cone is semidefinite."""
        return all(cone.kind != "semidefinite" for cone in (*self.variables, *self.cones))

    @property
    def is_exact(self) -> bool:
        """Whether no constant may have been rounded."""
        return not (self.errors.rows.size or (self.squares and self.squares[1].rows.size))

    def has_errors_of(self, other: System) -> bool:
        """Whether two readings of one problem allow for the same rounding."""
        own, others = ([each.errors, *(each.squares or ())[1:]] for each in (self, other))
        pairs = zip(chain(*map(Sparse.moved, own)), chain(*map(Sparse.moved, others)), strict=False)
        return self.precision == other.precision and all(np.array_equal(*pair) for pair in pairs)

    @cached_property
    def primal(self) -> Side:
        """The constraints, as forms of the variables."""
        return Side(self.table, self.errors, self.cones)

    @cached_property
    def dual(self) -> Side:
        """The reduced costs, as forms of the multipliers. A variable in a square puts no constraint on those."""
        T = self.table.adjoint
        table = replace(T, values=np.negative(T.values, out=T.values.copy(), where=T.columns > 0))
        curved = set(starts(self.variables).searchsorted(self.squares[0].rows) - 1) if self.squares else set()
        cones = [cone if i in curved else cone.dual for i, cone in enumerate(self.variables)]
        return Side(table, self.errors.adjoint, cones)

    def with_dust(self) -> System:
        """The system with an error on each constant or cost that is tiny beside the others, and may be a rounded zero.

        A constant with no other beside it is set against 1. Several that are all tiny are in small units.
        """
        T, E = self.table, self.errors

        def tiny(own: Any, lone: fmpq | None) -> Any:
            entries = np.abs(T.values[own])
            largest = entries.max(initial=ZERO)
            largest = lone if lone and (entries == largest).all() else largest
            return own.nonzero()[0][entries <= min(ONE, largest) * exact(DUST)]

        constants, costs = (T.rows > 0) & (T.columns == 0), (T.rows == 0) & (T.columns > 0)
        dust = T.where(np.concatenate([tiny(costs, None), tiny(constants, ONE)]))
        if not dust.rows.size:
            return self
        others = E.where(~np.isin(E.rows * E.shape[1] + E.columns, dust.rows * E.shape[1] + dust.columns))
        doubts = dust.rows, dust.columns, 2 * np.abs(rounded(dust.values))
        return replace(self, errors=Sparse.of(E.shape, others.moved(), doubts))
