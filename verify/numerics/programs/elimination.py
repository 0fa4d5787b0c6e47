"""Exact solutions of sparse linear equations: substitution wherever it serves, and one dense solve for the rest."""

from typing import Any

import numpy as np
import scipy.linalg
from flint import fmpq_mat

from lemmalab.verify.kernel.scalars import ZERO, GaveUp
from lemmalab.verify.kernel.sparse import Sparse, objects
from lemmalab.verify.numerics.programs.conversion import in_floats

_MOST_DENSE = 1200  # equations
_LEAST_PIVOT = 1e-3  # beside the largest in its row, if there is a choice


class Elimination:
    """An order in which to solve A x = r. Unless A is square, unknowns that are not needed stay 0.

    An equation with one unknown is solved first, and an unknown that is in one equation is solved last.
    """

    def __init__(self, A: Sparse) -> None:
        self._A, self._first, self._last = A, list[Sparse](), list[Sparse]()
        square, rest = A.shape[0] == A.shape[1], A.sizes
        places = Sparse(A.rows, A.columns, np.arange(len(A.rows)), A.shape)
        largest = np.zeros(A.shape[0])
        np.maximum.at(largest, A.rows, rest.values)
        usable = square | (rest.values >= _LEAST_PIVOT * largest[A.rows])
        while True:
            in_row, in_column = np.bincount(places.rows), np.bincount(places.columns)
            lone, steps = (in_column[places.columns] == 1) & usable[places.values], self._last
            if not lone.any():
                lone, steps = in_row[places.rows] == 1, self._first
            if not lone.any():
                break
            pivots = places.where(lone)
            pivots = pivots.where(np.argsort(-rest.values[pivots.values], kind="stable"))
            shared = pivots.rows if steps is self._last else pivots.columns
            steps.append(A.where(np.sort(pivots.values[np.unique(shared, return_index=True)[1]])))
            places = places.where(~np.isin(places.rows, steps[-1].rows) & ~np.isin(places.columns, steps[-1].columns))
        self._rows, self._columns = np.unique(places.rows), np.unique(places.columns)

    @property
    def dense_size(self) -> int:
        """How many equations substitution leaves."""
        return len(self._rows)

    def _block(self, rows: Any, columns: Any) -> Sparse:
        return self._A.picked(rows).adjoint.picked(columns).adjoint

    def _independent(self) -> tuple[Any, Any]:
        """Rows and columns that make a regular and well-conditioned part of the rest, by QR with pivoting."""
        rest = in_floats(self._block(self._rows, self._columns)).toarray()
        rest /= np.maximum(np.abs(rest).max(axis=1, keepdims=True), 1e-300)
        R, columns = scipy.linalg.qr(rest, mode="r", pivoting=True)
        rank = int((np.abs(R.diagonal()) > 1e-13 * abs(R[0, 0])).sum())
        rows = (
            scipy.linalg.qr(rest[:, columns[:rank]].T, mode="r", pivoting=True)[1]
            if rank < len(rest)
            else np.arange(rank)
        )
        return self._rows[rows[:rank]], self._columns[columns[:rank]]

    def solved(self, r: Any) -> Any:
        """A solution, if there is one. The caller checks it."""
        x = np.full(self._A.shape[1], ZERO)

        def missing(rows: Any) -> Any:
            own = self._A.picked(rows)
            return r[rows] - own.where(x[own.columns].astype(bool)).times(x)

        def dense(rows: Any, columns: Any) -> None:
            sides = fmpq_mat(len(rows), 1, missing(rows).tolist())
            x[columns] = objects(self._block(rows, columns).table.raw.solve(sides).entries())

        if min(len(self._rows), len(self._columns)) > _MOST_DENSE:
            raise GaveUp(f"an exact solution needs more than {_MOST_DENSE} equations to be solved at once")
        for pivots in self._first:
            x[pivots.columns] = missing(pivots.rows) / pivots.values
        try:
            dense(self._rows, self._columns)
        except (ZeroDivisionError, ValueError):
            try:
                dense(*self._independent())
            except ZeroDivisionError:
                raise GaveUp("the solver's basis is singular") from None
        for pivots in reversed(self._last):
            x[pivots.columns] = missing(pivots.rows) / pivots.values
        return x
