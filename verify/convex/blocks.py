"""The matrices that a program keeps semidefinite, and other forms written in terms of one of them."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lemmalab.verify.convex.forms import WIDTH, Forms
from lemmalab.verify.convex.system import System
from lemmalab.verify.kernel.layout import starts
from lemmalab.verify.kernel.scalars import ONE
from lemmalab.verify.kernel.sparse import Sparse

_MOST_ALIKE = 16  # blocks of one size; more of them stand for norms and powers


def lower_places(n: int) -> Any:
    """For each entry of a symmetric matrix, its place in the lower triangle, when all entries are read row by row."""
    places = np.arange(n * n).reshape(n, n)
    return np.maximum(places, places.T)


def _rows(system: System) -> Forms:
    """The objective, and then the entries of the constraints."""
    height = system.table.shape[0]
    table, errors = (replace(T, shape=(height, WIDTH)) for T in (system.table, system.errors))
    return Forms(table, errors, (height,))


@dataclass(frozen=True)
class Block:
    """A semidefinite variable or constraint of a system, with its position among those."""

    matrix: Forms
    is_variable: bool
    position: int

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.matrix.shape[0]

    @cached_property
    def _inverse(self) -> Sparse | None:
        """Each unknown as a form of the matrix, if each entry has an unknown of its own, as in P - I."""
        T, lower = self.matrix.table, np.unique(lower_places(self.size))
        own = T.where((T.columns > 0) & (lower_places(self.size).ravel()[T.rows] == T.rows))
        if not np.array_equal(own.rows, lower) or len(np.unique(own.columns)) < len(lower):
            return None
        slopes, first = np.full(len(lower), ONE) / own.values, np.zeros(1, int)
        offsets = own.columns, lower * 0, -T.column(0)[lower] * slopes
        return Sparse.of((WIDTH, WIDTH), (first, first, np.full(1, ONE)), offsets, (own.columns, 1 + lower, slopes))

    def in_entries(self, forms: Sparse) -> tuple[Sparse, Any]:
        """The rows that depend on this matrix alone, as forms of 1 and of its entries; and which rows those are."""
        if self._inverse is None:
            return forms.where(slice(0)), np.zeros(forms.shape[0], bool)
        others = forms.rows[~np.isin(forms.columns, self._inverse.rows)]
        inside = np.bincount(others, minlength=forms.shape[0]) == 0
        return forms.where(inside[forms.rows]) @ self._inverse, inside


def blocks(system: System) -> list[Block]:
    """The semidefinite variables and constraints, but for a size of which there are many."""
    found, rows = [], _rows(system)
    for is_variable, cones in ((True, system.variables), (False, system.cones)):
        counts = Counter(cones)
        for position, (cone, start) in enumerate(zip(cones, starts(cones) + 1, strict=False)):
            if cone.kind == "semidefinite" and counts[cone] <= _MOST_ALIKE:
                places = start + lower_places(cone.size)
                found.append(Block(Forms.unknowns(places) if is_variable else rows.at(places), is_variable, position))
    return found


def coefficients(row: Sparse, n: int) -> Any:
    """The symmetric W for which one row of `in_entries` is a constant plus <W, matrix>."""
    W = row.adjoint.picked(np.arange(1, n * n + 1)).column(0).reshape(n, n)
    return (W + W.T) / 2
