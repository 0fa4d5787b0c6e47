"""Sparse matrices of exact rationals, as linear maps of a program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz

from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp

MOST_TERMS = 4 * 10**6  # of a product, before equal places are added
# With one entry in so many, FLINT's dense product is the quicker. It is so sooner for a vector with so many bits.
_DENSE, _DENSE_IF_LONG, _LONG = 2, 12, 1000


def objects(values: Iterable[Any]) -> Any:
    """The vector of these rationals or balls."""
    return np.fromiter(values, dtype=object)


def rationals(floats: Any) -> Any:
    """Exactly these floats."""
    if not np.isfinite(floats).all():
        raise GaveUp("a solver's result is not finite")
    fractions, exponents = np.frexp(floats)
    distinct, places = np.unique(exponents, return_inverse=True)
    units = objects(fmpq(2) ** (exponent - 53) for exponent in distinct.tolist())
    return units[places] * np.ldexp(fractions, 53).astype(np.int64).astype(object)


def rounded(values: Any) -> Any:
    """The floats nearest to rationals, and infinite beyond their range."""
    try:
        return values.astype(float)
    except OverflowError:
        return objects(map(arb, values.flat)).astype(float).reshape(values.shape)


def check_terms(count: int) -> None:
    """Refuses an array before it is formed."""
    if count > MOST_TERMS:
        raise GaveUp(f"an expression in the problem has {count} terms; the limit is {MOST_TERMS}")


def _firsts(keys: Any) -> Any:
    """Where each run of equal keys begins."""
    return np.concatenate([keys[:1] >= 0, keys[1:] != keys[:-1]]).nonzero()[0]


@dataclass(frozen=True, eq=False)
class Sparse:
    """The entries that are not zero, in the order of rows and then of columns. Only a solver's values are floats."""

    rows: Any
    columns: Any
    values: Any
    shape: tuple[int, int]

    @staticmethod
    def of(shape: tuple[int, int], *parts: Sequence[Any]) -> Sparse:
        """The sum of the parts. Each has rows, columns and values, in any order and with repeats."""
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True)) if len(parts) > 1 else parts[0]
        keys = rows * shape[1] + columns
        if not (keys[1:] > keys[:-1]).all():
            order = np.argsort(keys, kind="stable")
            firsts = _firsts(keys[order])
            rows, columns, values = rows[order[firsts]], columns[order[firsts]], np.add.reduceat(values[order], firsts)
        kept, summed = values.nonzero()[0], Sparse(rows, columns, values, shape)
        return summed if len(kept) == len(values) else summed.where(kept)

    @staticmethod
    def assembled(shape: tuple[int, int], blocks: Sequence[tuple[Sparse, int, int]]) -> Sparse:
        """The matrix of rationals that has each block so far down and across. They must not overlap."""
        none = np.zeros(0, int)
        parts = [(none, none, objects(())), *(block.moved(down, across) for block, down, across in blocks)]
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        whole, order = Sparse(rows, columns, values, shape), np.argsort(rows * shape[1] + columns, kind="stable")
        if any("floats" in vars(block) for block, _, _ in blocks):
            vars(whole)["floats"] = np.concatenate([np.zeros(0), *(block.floats for block, _, _ in blocks)])
        return whole.placed(rows[order], columns[order], order, shape)

    @staticmethod
    def dense(matrix: Matrix) -> Sparse:
        """The entries of an exact matrix."""
        values = objects(matrix.raw.entries())
        places = values.nonzero()[0]
        return Sparse(places // max(matrix.shape[1], 1), places % max(matrix.shape[1], 1), values[places], matrix.shape)

    def moved(self, down: int = 0, across: int = 0) -> tuple[Any, Any, Any]:
        """The entries as a part of a larger matrix."""
        return self.rows + down, self.columns + across, self.values

    def where(self, kept: Any) -> Sparse:
        """With zeros for the other entries."""
        return self.placed(self.rows[kept], self.columns[kept], kept, self.shape)

    def column(self, position: int) -> Any:
        """One column, as a vector."""
        own, vector = self.columns == position, np.full(self.shape[0], ZERO if self.values.dtype == object else 0.0)
        vector[self.rows[own]] = self.values[own]
        return vector

    def picked(self, rows: Any) -> Sparse:
        """The rows at these positions. A position of -1 gives zeros."""
        starts = self.rows.searchsorted(rows)
        counts = self.rows.searchsorted(rows, side="right") - starts
        check_terms(total := counts.sum())
        own = np.arange(total) + (starts - counts.cumsum() + counts).repeat(counts)
        return self.placed(np.arange(len(rows)).repeat(counts), self.columns[own], own, (len(rows), self.shape[1]))

    def __neg__(self) -> Sparse:
        return replace(self, values=-self.values)

    def __matmul__(self, other: Sparse) -> Sparse:
        terms = other.picked(self.columns)
        products = self.values[terms.rows]
        if not all(value is ONE for value in other.values):  # the coefficients of a plain variable are
            products = products * terms.values
        return Sparse.of((self.shape[0], other.shape[1]), (self.rows[terms.rows], terms.columns, products))

    def sums(self, terms: Any) -> Any:
        """The sum in each row, given a term for each entry."""
        totals, firsts = np.full(self.shape[0], ZERO if terms.dtype == object else 0.0), _firsts(self.rows)
        totals[self.rows[firsts]] = np.add.reduceat(terms, firsts)
        return totals

    def times(self, x: Any) -> Any:
        """The product with a vector of rationals."""
        return objects(self(Matrix(fmpq_mat(len(x), 1, x.tolist())), (self.shape[0], 1)).raw.entries())

    def __call__(self, X: Matrix, shape: tuple[int, int]) -> Matrix:
        X, spread = X.reshaped(self.shape[1], 1), self.shape[0] * self.shape[1] / max(len(self.values), 1)
        if spread <= _DENSE:
            return (self.table @ X).reshaped(*shape)
        if not X.exact:
            return Matrix(arb_mat(*shape, self.sums(objects(X.raw.entries())[self.columns] * self.values).tolist()))
        if len(self.values) < self.shape[1]:
            x, denominator = objects(X.raw[k, 0] for k in self.columns.tolist()), fmpz(1)
        else:  # over one denominator, the sums need no long gcd
            numerators, denominator = X.raw.numer_denom()
            x = objects(numerators.entries())[self.columns]
        if spread <= _DENSE_IF_LONG and denominator.bit_length() > _LONG:
            return (self.table @ X).reshaped(*shape)
        return Matrix(fmpq_mat(*shape, self.sums(self.values * x).tolist()) / denominator)

    @cached_property
    def adjoint(self) -> Sparse:
        """The transpose."""
        order = np.argsort(self.columns, kind="stable")
        return self.placed(self.columns[order], self.rows[order], order, self.shape[::-1])

    @cached_property
    def table(self) -> Matrix:
        """The same matrix, with its zeros."""
        if len(self.values) == self.shape[0] * self.shape[1]:
            return Matrix(fmpq_mat(*self.shape, self.values.tolist()))
        raw = fmpq_mat(*self.shape)
        for place, value in zip(
            zip(self.rows.tolist(), self.columns.tolist(), strict=True), self.values.tolist(), strict=True
        ):
            raw[place] = value
        return Matrix(raw)

    @cached_property
    def floats(self) -> Any:
        """The values, rounded. That is slow, so the parts of a matrix inherit them."""
        return rounded(self.values)

    @cached_property
    def sizes(self) -> Sparse:
        """The absolute values, in floats."""
        return replace(self, values=np.abs(self.floats))

    def placed(self, rows: Any, columns: Any, own: Any, shape: tuple[int, int]) -> Sparse:
        """The matrix that has the values at the positions `own`, in these rows and columns."""
        part = Sparse(rows, columns, self.values[own], shape)
        if "floats" in vars(self):
            vars(part)["floats"] = self.floats[own]
        return part
