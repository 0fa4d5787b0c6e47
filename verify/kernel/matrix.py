"""Matrices that are exact or enclosed. A vector is a matrix of one column.

A result is exact if all its operands are; otherwise it contains the true result for every choice within the balls.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat
from numpy.typing import ArrayLike, NDArray

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import note_approximation
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undecided, Undefined

_MOST_EXACT_BITS = 2**17


class Matrix:
    """An immutable matrix. `@` is the product; `*` takes a scalar."""

    def __init__(self, raw: fmpq_mat | arb_mat) -> None:
        self.raw = raw
        self.exact = isinstance(raw, fmpq_mat)
        self.shape: tuple[int, int] = (raw.nrows(), raw.ncols())

    @staticmethod
    def of(rows: Sequence[Sequence[Scalar]]) -> Matrix:
        """The matrix with these rows."""
        return _filled(len(rows), len(rows[0]), list(chain.from_iterable(rows)))

    @staticmethod
    def rational(rows: Iterable[Iterable[Fraction | int]]) -> Matrix:
        """The exact matrix with these rows of Python numbers."""
        return Matrix.of([list(map(_exact, row)) for row in rows])

    @staticmethod
    def point(floats: ArrayLike) -> Matrix:
        """Exactly these floats. Outside a solver or a checker, they make the quantity a floating-point result."""
        note_approximation()
        array = np.asarray(floats)
        if not np.isfinite(array).all():
            raise Undecided("a floating-point approximation is not finite")
        return Matrix(arb_mat(array.reshape(len(array), -1).tolist()))

    @staticmethod
    def zeros(rows: int, columns: int = 1) -> Matrix:
        """The zero matrix."""
        return Matrix(fmpq_mat(rows, columns))

    @staticmethod
    def identity(size: int) -> Matrix:
        """The identity matrix."""
        raw = fmpq_mat(size, size)
        for i in range(size):
            raw[i, i] = 1
        return Matrix(raw)

    @cached_property
    def balls(self) -> arb_mat:
        """The entries as balls."""
        return arb_mat(self.raw) if self.exact else self.raw

    @cached_property
    def rows(self) -> list[list[Scalar]]:
        """The entries, row by row."""
        return self.raw.tolist()

    @property
    def floats(self) -> NDArray[np.float64]:
        """The midpoints, rounded. Outside a solver or a checker, they make the quantity a floating-point result."""
        note_approximation()
        return self._floats

    @cached_property
    def _floats(self) -> NDArray[np.float64]:
        return np.array(list(map(float, self.balls.entries()))).reshape(self.shape)

    @cached_property
    def T(self) -> Matrix:
        """The transpose."""
        return Matrix(self.raw.transpose())

    @cached_property
    def squared(self) -> Matrix:
        """The square, in balls. It is kept, so that series in one matrix share its powers."""
        return Matrix(self.balls * self.balls)

    @cached_property
    def frobenius(self) -> Scalar:
        """The Frobenius norm."""
        line = type(self.raw)(1, self.shape[0] * self.shape[1], self.raw.entries())
        return scalars.root_of_nonnegative(scalars.finite((line * line.transpose())[0, 0]))

    @property
    def size(self) -> Scalar:
        """A point at or above both the Frobenius and the spectral norm."""
        return scalars.upper(self.frobenius)

    @cached_property
    def stretch(self) -> Scalar:
        """A point at or above the spectral norm. For a large, nearly sparse matrix it is far below `size`."""
        rows, columns = self.shape
        if min(rows, columns) <= 2:
            return self.size
        sizes = arb_mat(rows, columns, [entry.abs_upper() for entry in self.balls.entries()])
        sums = (sizes * arb_mat(columns, 1, [1] * columns), arb_mat(1, rows, [1] * rows) * sizes)
        across, down = (max(scalars.finite(total).upper() for total in line.entries()) for line in sums)
        return min((across * down).sqrt().upper(), arb(self.size).upper())

    @property
    def is_zero(self) -> bool:
        """Whether every entry is certainly 0."""
        return scalars.is_zero(self.frobenius)

    def _with(self, other: Matrix) -> tuple[fmpq_mat, fmpq_mat] | tuple[arb_mat, arb_mat]:
        return (self.raw, other.raw) if self.exact and other.exact else (self.balls, other.balls)

    def __add__(self, other: Matrix) -> Matrix:
        left, right = self._with(other)
        return Matrix(left + right)

    def __sub__(self, other: Matrix) -> Matrix:
        left, right = self._with(other)
        return Matrix(left - right)

    def __matmul__(self, other: Matrix) -> Matrix:
        left, right = self._with(other)
        return Matrix(left * right)

    def __neg__(self) -> Matrix:
        return Matrix(-self.raw)

    def __mul__(self, factor: Scalar | int) -> Matrix:
        if not isinstance(factor, fmpq | arb | int):
            raise TypeError(f"a matrix cannot be scaled by {type(factor).__name__}")
        return Matrix((self.balls if isinstance(factor, arb) else self.raw) * factor)

    def __getitem__(self, where: tuple[slice, slice]) -> Matrix:
        return Matrix.of([row[where[1]] for row in self.rows[where[0]]])

    def picked(self, rows: Sequence[int] | None = None, columns: Sequence[int] | None = None) -> Matrix:
        """The rows and columns at these positions; by default, all. There may be none."""
        down, across = (
            range(size) if own is None else own for own, size in zip((rows, columns), self.shape, strict=True)
        )
        return Matrix(type(self.raw)(len(down), len(across), [self.rows[i][j] for i in down for j in across]))

    def reshaped(self, rows: int, columns: int) -> Matrix:
        """The same entries, read row by row."""
        return self if self.shape == (rows, columns) else Matrix(type(self.raw)(rows, columns, self.raw.entries()))

    def inner(self, other: Matrix) -> Scalar:
        """The sum of the products of entries, which is the trace of self' other."""
        count = self.shape[0] * self.shape[1]
        return (self.reshaped(1, count) @ other.reshaped(count, 1)).trace()

    def trace(self) -> Scalar:
        """The sum of the diagonal; for a 1 by 1 matrix, its entry."""
        return sum((self.raw[i, i] for i in range(self.shape[0])), ZERO)

    def inverse(self) -> Matrix:
        """The inverse."""
        try:
            return Matrix(self.raw.inv()).tamed()
        except ZeroDivisionError:
            if self.exact:
                raise Undefined("the inverse of a singular matrix") from None
            raise Undecided("a matrix cannot be told from a singular one") from None

    def tamed(self) -> Matrix:
        """The same matrix; in balls if it is exact and its entries have grown too long to go on with."""
        grown = self.exact and any(entry.height_bits() > _MOST_EXACT_BITS for entry in self.raw.entries())
        return Matrix(self.balls) if grown else self

    def midpoint(self) -> Matrix:
        """A point near the centre, with no radius."""
        return Matrix(self.balls.mid())

    def rational_midpoint(self) -> Matrix:
        """A point near the centre, as an exact matrix."""
        if self.exact:
            return self
        return Matrix(fmpq_mat(*self.shape, [scalars.finite(entry).mid().fmpq() for entry in self.raw.entries()]))

    def widened(self, radius: Scalar) -> Matrix:
        """Contains every matrix whose entries are each within `radius` of this one's."""
        if scalars.is_zero(radius):
            return self
        rows, columns = self.shape
        return Matrix(self.balls + arb_mat(rows, columns, [scalars.around(0, radius)] * (rows * columns)))

    @cached_property
    def radius(self) -> Scalar:
        """The largest radius of an entry."""
        return ZERO if self.exact else max(entry.rad() for entry in self.raw.entries())


def _exact(number: Fraction | int) -> fmpq:
    if isinstance(number, float):
        note_approximation()
    return scalars.exact(number)


def _filled(rows: int, columns: int, entries: list[Scalar]) -> Matrix:
    kinds = set(map(type, entries))
    if kinds <= {fmpq}:
        return Matrix(fmpq_mat(rows, columns, entries))
    if any(issubclass(kind, float) for kind in kinds):
        note_approximation()
    return Matrix(arb_mat(rows, columns, entries))


def above(*parts: Matrix) -> Matrix:
    """The parts one above the other."""
    entries = list(chain.from_iterable(part.raw.entries() for part in parts))
    return _filled(sum(part.shape[0] for part in parts), parts[0].shape[1], entries)


def beside(*parts: Matrix) -> Matrix:
    """The parts side by side."""
    entries = [entry for rows in zip(*(part.rows for part in parts), strict=True) for entry in chain(*rows)]
    return _filled(parts[0].shape[0], sum(part.shape[1] for part in parts), entries)


def diagonal(*parts: Matrix) -> Matrix:
    """The block diagonal matrix of the parts."""
    width, start, rows = sum(part.shape[1] for part in parts), 0, []
    for part in parts:
        rows += [[ZERO] * start + row + [ZERO] * (width - start - len(row)) for row in part.rows]
        start += part.shape[1]
    return Matrix.of(rows)


def kronecker(left: Matrix, right: Matrix) -> Matrix:
    """The Kronecker product."""
    return Matrix.of([[a * b for a in upper for b in lower] for upper in left.rows for lower in right.rows])
