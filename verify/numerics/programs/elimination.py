"""Exact solutions of sparse linear equations: substitution wherever it serves, and one dense solve for the rest."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg
from flint import fmpq_mat

from lemmalab.verify.kernel.scalars import ZERO, GaveUp
from lemmalab.verify.kernel.sparse import Sparse, objects
from lemmalab.verify.numerics.programs.conversion import in_floats

_FEW, _MOST_DENSE = 30, 1200  # equations
_LEAST_PIVOT = 1e-3  # beside the largest in its row, if there is a choice


def block(A: Sparse, rows: Any, columns: Any) -> Sparse:
    """The part in these rows, and in these columns, which are in order."""
    A = A.picked(rows)
    own = np.isin(A.columns, columns)
    return A.placed(A.rows[own], columns.searchsorted(A.columns[own]), own, (len(rows), len(columns)))


def _product(A: Sparse, B: Sparse) -> Sparse:
    terms = np.bincount(B.rows, minlength=B.shape[0])[A.columns].sum()
    return A @ B if terms < 3 * (A.shape[0] + B.shape[0]) * B.shape[1] else Sparse.dense(A.table @ B.table)


def _unit_pivots(A: Sparse) -> Sparse:
    """Entries of 1 or -1 in short rows and columns, such that their rows and columns meet nowhere else."""
    units, chosen = np.flatnonzero(A.sizes.values == 1), []
    work = np.bincount(A.rows)[A.rows[units]] * np.bincount(A.columns)[A.columns[units]]
    rows, columns = (np.zeros(size, bool) for size in A.shape)
    for k in units[np.argsort(work, kind="stable")]:
        i, j = A.rows[k], A.columns[k]
        if not (rows[i] or columns[j]):
            chosen.append(k)
            columns[A.columns[slice(*A.rows.searchsorted([i, i + 1]))]] = True
            rows[A.adjoint.columns[slice(*A.adjoint.rows.searchsorted([j, j + 1]))]] = True
    return A.where(np.array(sorted(chosen), int))


def _independent(A: Sparse) -> tuple[Any, Any]:
    """Rows and columns that make a regular and well-conditioned part of full rank, by QR with pivoting."""
    table = in_floats(A).toarray()
    table /= np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-300)
    R, columns = scipy.linalg.qr(table, mode="r", pivoting=True)
    rank = int((np.abs(R.diagonal()) > 1e-13 * abs(R[0, 0])).sum())
    rows = scipy.linalg.qr(table[:, columns[:rank]].T, mode="r", pivoting=True)[1]
    return rows[:rank], np.sort(columns[:rank])


def _dense(A: Sparse, r: Any) -> Any:
    return objects(A.table.raw.solve(fmpq_mat(len(r), 1, r.tolist())).entries())


def _rest(A: Sparse, r: Any) -> Any:
    """Solves what substitution leaves. Unit pivots go first if they are many, since they make no denominators."""
    x, (height, width) = np.full(A.shape[1], ZERO), A.shape
    if height > _FEW and 8 * len((pivots := _unit_pivots(A)).rows) > height:
        rows, columns = np.setdiff1d(np.arange(height), pivots.rows), np.setdiff1d(np.arange(width), pivots.columns)
        B, C = block(A, pivots.rows, columns), A.picked(rows).adjoint.picked(pivots.columns).adjoint
        B, sides = replace(B, values=-B.values / pivots.values[B.rows]), r[pivots.rows] / pivots.values
        schur = Sparse.of((len(rows), len(columns)), block(A, rows, columns).moved(), _product(C, B).moved())
        x[columns] = Elimination(schur).solved(r[rows] - C.times(sides))
        x[pivots.columns] = sides + B.times(x[columns])
        return x
    if min(A.shape) > _MOST_DENSE or height * width > 10 * _MOST_DENSE**2:
        raise GaveUp(f"an exact solution needs {height} equations in {width} unknowns to be solved at once")
    try:
        if height == width:
            with suppress(ZeroDivisionError):
                return _dense(A, r)
        rows, columns = _independent(A)
        x[columns] = _dense(block(A, rows, columns), r[rows])
    except ZeroDivisionError:
        raise GaveUp("the solver's basis is singular") from None
    return x


def _lone_entries(places: Sparse, merits: Any, least: float) -> tuple[list[Any], Sparse]:
    """Takes out entries that are alone in their rows, with their columns, round after round. Also returns the rest.

    The values of `places` are positions in `merits`. Of several entries in a column, that of most merit is taken.
    """
    counts, columns, rounds = np.bincount(places.rows), np.ones(places.shape[1], bool), []
    rows = np.flatnonzero(counts == 1)
    while len(rows):
        lone = places.picked(rows)
        lone = lone.where(columns[lone.columns] & ~(merits[lone.values] < least))
        lone = lone.where(np.argsort(-merits[lone.values], kind="stable"))
        taken, best = np.unique(lone.columns, return_index=True)
        rounds.append(np.sort(lone.values[best]))
        columns[taken], rows = False, places.adjoint.picked(taken).columns
        np.subtract.at(counts, rows, 1)
        rows = np.unique(rows[counts[rows] == 1])
    return rounds, places.where(columns[places.columns])


class Elimination:
    """An order in which to solve A x = r. Unknowns that are not needed stay 0.

    An equation with one unknown is solved first, and an unknown that is in one equation is solved last.
    `rows` are the equations that are then left.
    """

    def __init__(self, A: Sparse) -> None:
        places, largest = replace(A, values=np.arange(len(A.rows))), np.zeros(A.shape[0])
        np.maximum.at(largest, A.rows, A.sizes.values)
        with np.errstate(all="ignore"):
            merits = A.sizes.values / largest[A.rows]
        last, left = _lone_entries(places.adjoint, merits, 0 if A.shape[0] == A.shape[1] else _LEAST_PIVOT)
        first, left = _lone_entries(left.adjoint, merits, 0)
        self._A, self._first, self._last = A, list(map(A.where, first)), list(map(A.where, last))
        self.rows, self._columns = (np.flatnonzero(np.bincount(own)) for own in (left.rows, left.columns))

    def solved(self, r: Any) -> Any:
        """A solution, if there is one. The caller checks it."""
        x, known = np.full(self._A.shape[1], ZERO), np.zeros(self._A.shape[1], bool)

        def missing(rows: Any) -> Any:
            own = self._A.picked(rows)
            own = own.where(known[own.columns])
            return r[rows] - (own.times(x) if len(own.rows) > len(x) else own.sums(x[own.columns] * own.values))

        for pivots in (*self._first, None, *reversed(self._last)):
            columns = self._columns if pivots is None else pivots.columns
            if pivots is not None:
                x[columns] = missing(pivots.rows) / pivots.values
            elif len(columns):
                x[columns] = _rest(block(self._A, self.rows, columns), missing(self.rows))
            known[columns] = x[columns].astype(bool)
        return x
