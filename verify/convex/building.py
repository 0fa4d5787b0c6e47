"""A program under construction: its variables, its constraints, and the variables that stand for convex atoms.

A convex atom becomes a new variable above it, and a concave one a variable below it. That leaves the value as it is
if nothing gains by moving the variable away, which is checked on the exact coefficients: cvxpy's signs are rounded.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.verify.convex.forms import WIDTH, Forms, bordered, joined, pairs
from lemmalab.verify.convex.system import System
from lemmalab.verify.kernel.conic import Cone, Kind
from lemmalab.verify.kernel.layout import kinds
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.kernel.sparse import Sparse

MOST_ENTRIES = 10**5  # of all variables, and of all constraints
HALF, UNIT = Forms.number(fmpq(1, 2)), Forms.number(1)
_MOST_QUADRATIC = 2500  # unknowns of a quadratic program, whose Hessian is kept with its zeros
WRONG_SIGN = "the problem is not shown to be convex: an atom has a weight or an argument of the wrong sign"


def check_size(variables: int, constraints: int) -> None:
    """Refuses a problem whose variables or constraints have too many entries."""
    if max(variables, constraints) > MOST_ENTRIES:
        raise GaveUp(
            f"the problem's variables have {variables} entries, and its constraints {constraints}; the limits are "
            f"{MOST_ENTRIES} for each"
        )


class Builder:
    """Columns and rows are counted from 1, as in a `System`. `changes` say where the data were not taken as read."""

    def __init__(self) -> None:
        self._variables, self._cones, self._rows = list[Cone](), list[Cone](), list[Forms]()
        self._width = self._height = 1
        self._atoms: list[tuple[Any, int, range]] = []  # the columns of each, 1 if it is convex, and its defining rows
        self._of_atoms, self.changes = set[int](), dict[str, None]()
        self._squares: list[tuple[Forms, Forms, Forms | None]] = []  # the variable, the argument and the matrix of each

    def new(self, shape: tuple[int, ...], kind: Kind = "free") -> Forms:
        """A variable."""
        first, count = self._width, math.prod(shape)
        check_size(first + count - 1, self._height - 1)
        self._variables += [Cone(kind, shape[0] if kind == "semidefinite" else count)] if count else []
        self._width += count
        columns = np.arange(first, first + count).reshape(shape)
        return Forms.unknowns(np.maximum(columns, columns.T) if kind == "semidefinite" else columns)

    def symmetric(self, size: int) -> Forms:
        """A symmetric matrix of free variables."""
        i, j = np.sort(np.indices((size, size)), axis=0)
        return self.new((size * (size + 1) // 2,)).at(j * (j + 1) // 2 + i)

    def require(self, kind: Kind, forms: Forms) -> None:
        """Adds the constraint. Of an array of matrices, each one's symmetric part must be semidefinite."""
        if not forms.size:
            return
        check_size(self._width - 1, self._height + forms.size - 1)
        if kind == "semidefinite" and (size := forms.shape[-1]) > 1:
            self._cones += [Cone(kind, size)] * (forms.size // size**2)
            self._rows.append(forms.symmetrised())
        else:
            self._cones.append(Cone("zero" if kind == "zero" else "nonnegative", forms.size))
            self._rows.append(forms)
        self._height += forms.size

    @contextmanager
    def defining(self, variable: Forms, side: int = 1) -> Iterator[Forms]:
        """The block's constraints keep the variable above a convex function (side 1), or below a concave one (-1)."""
        first = self._height
        yield variable
        self._atoms.append((variable.table.columns, side, range(first, self._height)))
        self._of_atoms.update(variable.table.columns.tolist())

    def holds_atom(self, forms: Forms) -> bool:
        """Whether the forms have a variable that stands for an atom."""
        return not self._of_atoms.isdisjoint(forms.table.columns.tolist())

    def square(self, x: Forms, P: Forms | None = None) -> Forms:
        """The square of each entry of x, or else x'Px for a semidefinite P."""
        variable = self.new(x.shape)
        self._squares.append((variable, x, P))
        self._of_atoms.update(variable.table.columns.tolist())
        return variable if P is None else variable[0]

    def _as_epigraphs(self) -> None:
        """By Schur's complement, t >= x'Px where [[t, x'P], [Px, P]] is semidefinite."""
        for t, x, P in self._squares:
            with self.defining(t):
                blocks = pairs(t, x, UNIT) if P is None else bordered(t[:1, None], (P @ x).T, P)
                self.require("semidefinite", blocks)

    def _as_products(self, objective: Forms) -> tuple[Forms, tuple[Sparse, Sparse]]:
        """The linear and the quadratic part. The variable that stood for a square then stands for its argument."""
        costs, parts = _by_column(objective), list[tuple[Any, Any, Forms]]()
        for variable, x, P in self._squares:
            self.require("zero", variable - x)
            own = variable.table.columns
            weights = costs.at(own if P is None else own[:1])
            if (weights.table.values < 0).any():
                raise GaveUp(WRONG_SIGN)
            rows, columns = (own, own) if P is None else (own.repeat(len(own)), np.tile(own, len(own)))
            parts.append((rows, columns, weights if P is None else weights * P))
        rows, columns = (np.concatenate([part[k] for part in parts]) for k in (0, 1))
        Q, shape = joined([part[2] for part in parts])[0], (self._width, self._width)
        table, errors = (Sparse.of(shape, (rows[T.rows], columns[T.rows], T.values)) for T in (Q.table, Q.errors))
        linear, moved = (T.where(~np.isin(T.columns, rows)) for T in (objective.table, objective.errors))
        return Forms(linear, moved, ()), (table, errors)

    def _is_quadratic(self) -> bool:
        """Whether the squares are in the objective alone, no cone is semidefinite, and the program is not too large."""
        squares = np.concatenate([variable.table.columns for variable, _, _ in self._squares])
        inside = np.concatenate([forms.table.columns for forms in (*self._rows, *(x for _, x, _ in self._squares))])
        semidefinite = any(cone.kind == "semidefinite" for cone in (*self._variables, *self._cones))
        return not (semidefinite or self._width > _MOST_QUADRATIC or np.isin(squares, inside).any())

    def _check_sides(self, table: Sparse) -> None:
        """Moving an atom's variable to the atom's value must not raise the objective or reduce a slack."""
        sides, firsts, ends = np.zeros((3, self._width), int)
        for columns, side, rows in self._atoms:
            sides[columns], firsts[columns], ends[columns] = side, rows.start, rows.stop
        T = table.where(sides[table.columns] != 0)
        T = T.where((T.rows < firsts[T.columns]) | (T.rows >= ends[T.columns]))
        ordered = np.append(True, kinds(self._cones) == "nonnegative")[T.rows]
        if not (ordered & ((T.values > 0) == ((T.rows == 0) == (sides[T.columns] > 0)))).all():
            raise GaveUp(WRONG_SIGN)

    def system(self, objective: Forms, precision: float, *, conic: bool) -> System:
        """The finished program, which minimises the objective. If `conic`, the objective is linear."""
        if not self._variables:
            raise GaveUp("the problem has no variable")
        squares = None
        if self._squares and not conic and self._is_quadratic():
            objective, squares = self._as_products(objective)
        else:
            self._as_epigraphs()
        whole, shape = joined([objective, *self._rows])[0], (self._height, self._width)
        self._check_sides(whole.table)
        errors = replace(whole.errors, shape=shape, values=np.nan_to_num(whole.errors.values))
        return System(self._variables, self._cones, replace(whole.table, shape=shape), errors, precision, squares)


def _by_column(form: Forms) -> Forms:
    """The coefficients of one form, as constants at the places of their columns."""
    table, errors = (Sparse(T.columns, T.rows, T.values, (WIDTH, WIDTH)) for T in (form.table, form.errors))
    return Forms(table, errors, (WIDTH,))
