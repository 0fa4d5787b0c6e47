"""Arrays of exact affine functions of a program's variables."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, GaveUp
from lemmalab.verify.kernel.sparse import Sparse, check_terms, objects, rationals, rounded

WIDTH = 2**18  # more columns than any program has


def _constant_column(size: int, places: Any, values: Any) -> Sparse:
    return Sparse.of((size, WIDTH), (places, np.zeros_like(places), values))


@dataclass(frozen=True)
class Forms:
    """A row of `table` for each entry, read row by row. Column 0 has the constant, and the others the coefficients.

    `errors` says, in floats, how far rounding of the data may have moved each of those numbers.
    """

    table: Sparse
    errors: Sparse
    shape: tuple[int, ...]

    @staticmethod
    def constants(shape: tuple[int, ...], places: Any, doubles: Any, errors: Any) -> Forms:
        """Exactly these floats at these places, with these errors."""
        size, values = math.prod(shape), rationals(doubles)
        return Forms(_constant_column(size, places, values), _constant_column(size, places, errors), shape)

    @staticmethod
    def exactly(matrix: Matrix) -> Forms:
        """A matrix of rationals, with no errors."""
        entries = objects(matrix.raw.entries())
        places = np.arange(len(entries))
        table = _constant_column(len(entries), places, entries)
        return Forms(table, Sparse(places[:0], places[:0], np.zeros(0), table.shape), matrix.shape)

    @staticmethod
    def unknowns(columns: Any, factor: fmpq = ONE) -> Forms:
        """The factor times the unknowns of these columns."""
        rows, shape = np.arange(columns.size), (columns.size, WIDTH)
        table = Sparse.of(shape, (rows, columns.ravel(), np.full(columns.size, factor)))
        return Forms(table, Sparse(rows[:0], rows[:0], np.zeros(0), shape), columns.shape)

    @staticmethod
    def number(value: int | fmpq) -> Forms:
        """An exact constant."""
        return Forms.unknowns(np.array(0), fmpq(value))

    @property
    def size(self) -> int:
        """The number of entries."""
        return self.table.shape[0]

    @property
    def places(self) -> Any:
        """The array of the entries' rows."""
        check_terms(self.size)
        return np.arange(self.size).reshape(self.shape)

    @property
    def is_constant(self) -> bool:
        """Whether no entry has an unknown."""
        return not self.table.columns.any()

    def at(self, places: Any) -> Forms:
        """The array of the entries at these places. A place of -1 gives 0."""
        rows = np.ravel(places)
        return Forms(self.table.picked(rows), self.errors.picked(rows), np.shape(places))

    def __getitem__(self, key: Any) -> Forms:
        return self.at(self.places[key])

    def reshaped(self, *shape: int) -> Forms:
        """The same entries, read row by row."""
        return replace(self, shape=self.places.reshape(shape).shape)

    def spread(self, shape: tuple[int, ...]) -> Forms:
        """Broadcast to the shape."""
        if shape == self.shape:
            return self
        check_terms(math.prod(shape))
        return self.at(np.broadcast_to(self.places, shape))

    @property
    def T(self) -> Forms:
        """The transpose of each matrix."""
        *batch, m, n = self.shape

        def flipped(T: Sparse) -> Sparse:
            k, i, j = np.unravel_index(T.rows, (max(math.prod(batch), 1), max(m, 1), max(n, 1)))
            return Sparse.of(T.shape, ((k * n + j) * m + i, T.columns, T.values))

        return Forms(flipped(self.table), flipped(self.errors), (*batch, n, m))

    def symmetrised(self) -> Forms:
        """The symmetric part of each matrix."""
        own, other = self.table, self.T
        same = all(map(np.array_equal, own.moved(), other.table.moved()))
        errors = Sparse.of(own.shape, self.errors.moved(), other.errors.moved())
        if not same:
            own = Sparse.of(own.shape, own.moved(), other.table.moved())
            own = replace(own, values=own.values / 2)
        return Forms(own, replace(errors, values=errors.values / 2), self.shape)

    def gathered(self, targets: Any, shape: tuple[int, ...]) -> Forms:
        """The array in which each entry is added at the place that is its target."""
        rows, size = np.broadcast_to(targets, self.shape).ravel(), (math.prod(shape), WIDTH)
        table, errors = (Sparse.of(size, (rows[T.rows], T.columns, T.values)) for T in (self.table, self.errors))
        return Forms(table, errors, shape)

    def sum(self, axis: Any = None) -> Forms:
        """The sums along the axes, which stay with a length of 1."""
        shape = self.places.sum(axis=axis, keepdims=True).shape
        return self.gathered(np.arange(math.prod(shape)).reshape(shape), shape)

    def trace(self) -> Forms:
        """The trace of each matrix."""
        return self.at(self.places.diagonal(axis1=-2, axis2=-1)).sum(-1).reshaped(*self.shape[:-2])

    def diagonal(self, offset: int = 0) -> Forms:
        """The matrix with these entries on a diagonal."""
        return self.at(np.diag(self.places.ravel() + 1, offset) - 1)

    def __add__(self, other: Forms) -> Forms:
        return total([self, other])

    def __neg__(self) -> Forms:
        return replace(self, table=-self.table)

    def __sub__(self, other: Forms) -> Forms:
        return self + -other

    def mapped(self, weights: Sparse, errors: Sparse, shape: tuple[int, ...]) -> Forms:
        """Combinations of the entries, with weights that have errors of their own."""
        moved = [(weights.sizes @ self.errors).moved()] if self.errors.rows.size else [self.errors.moved()]
        moved += [(errors @ self.table.sizes).moved()] if errors.rows.size else []
        size = math.prod(shape), WIDTH
        return Forms(replace(weights @ self.table, shape=size), Sparse.of(size, *moved), shape)

    def __mul__(self, other: Forms) -> Forms:
        if not (self.is_constant or other.is_constant):
            raise GaveUp("the problem multiplies two variables")
        shape = np.broadcast_shapes(self.shape, other.shape)
        factor, forms = (each.spread(shape) for each in ((self, other) if self.is_constant else (other, self)))
        parts = (T.where(T.columns == 0) for T in (factor.table, factor.errors))
        weights, errors = (Sparse(T.rows, T.rows, T.values, (forms.size, forms.size)) for T in parts)
        return forms.mapped(weights, errors, shape)

    def __truediv__(self, other: Forms) -> Forms:
        if not other.is_constant or other.table.rows.size < other.size:
            raise GaveUp("the problem divides by a variable or by zero")
        inverses = np.full(other.size, ONE) / other.table.values
        factors = rounded(inverses)[other.errors.rows]
        errors = replace(other.errors, values=other.errors.values * factors * factors)
        return self * Forms(replace(other.table, values=inverses), errors, other.shape)

    def __matmul__(self, other: Forms) -> Forms:
        """numpy's `matmul`. An axis of length 1 stands where a vector has none."""
        left = self if len(self.shape) > 1 else self.reshaped(1, self.size)
        right = other if len(other.shape) > 1 else other.reshaped(other.size, 1)
        if not left.is_constant:
            if not right.is_constant:
                raise GaveUp("the problem multiplies two variables")
            return (right.T @ left.T).T
        batch, (m, k), n = np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2:], right.shape[-1]
        left, right = left.spread((*batch, m, k)), right.spread((*batch, k, n))

        def weights(factor: Sparse) -> Sparse:
            factor = factor.where(factor.columns == 0)
            check_terms(factor.rows.size * n)
            row, inner = np.divmod(factor.rows[:, None], max(k, 1))
            targets, sources = row * n + np.arange(n), (row // max(m, 1) * k + inner) * n + np.arange(n)
            shape = math.prod(batch) * m * n, right.size
            return Sparse.of(shape, (targets.ravel(), sources.ravel(), factor.values.repeat(n)))

        return right.mapped(weights(left.table), weights(left.errors), (*batch, m, n))


def total(parts: Sequence[Forms]) -> Forms:
    """The sum, with broadcasting."""
    shape = np.broadcast_shapes(*{part.shape for part in parts})
    parts, size = [part.spread(shape) for part in parts], (math.prod(shape), WIDTH)
    table = Sparse.of(size, *(part.table.moved() for part in parts))
    return Forms(table, Sparse.of(size, *(part.errors.moved() for part in parts)), shape)


def joined(parts: Sequence[Forms]) -> tuple[Forms, list[Any]]:
    """The vector of all entries, and each part's places in it."""
    starts = np.cumsum([0, *(part.size for part in parts)]).tolist()
    pairs, size = list(zip(parts, starts, strict=False)), (starts[-1], WIDTH)
    table = Sparse.of(size, *(part.table.moved(start) for part, start in pairs))
    errors = Sparse.of(size, *(part.errors.moved(start) for part, start in pairs))
    return Forms(table, errors, size[:1]), [part.places + start for part, start in pairs]


def stack(parts: Sequence[Forms]) -> Forms:
    """The parts along a new first axis, with broadcasting."""
    whole, places = joined(parts)
    return whole.at(np.stack(np.broadcast_arrays(*places)))


def bordered(A: Forms, B: Forms, C: Forms) -> Forms:
    """The matrix [[A, B], [B', C]]."""
    whole, (a, b, c) = joined([A, B, C])
    return whole.at(np.block([[a, b], [b.T, c]]))


def pairs(a: Forms, b: Forms, c: Forms) -> Forms:
    """The matrices [[a, b], [b, c]], one for each entry. They are semidefinite if b^2 <= a c, with a, c >= 0."""
    entries = stack([a, b, c]).reshaped(3, -1)
    return entries.at(entries.places.T[:, [[0, 1], [1, 2]]])
