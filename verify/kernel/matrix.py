"""Matrices that are exact or enclosed. A vector is a matrix of one column.

A result is exact if all its operands are; otherwise it contains the true result for every choice within the balls.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat
from numpy.typing import ArrayLike, NDArray

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import note_approximation
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undecided, Undefined

Array = NDArray[Any]  # of doubles
_MOST_EXACT_BITS = 2**17
_MOST_LISTED = 16  # rows or columns, up to which FLINT makes zeros and the identity at once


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
        if isinstance(rows, FloatRows):
            return Arrayed(rows.mid, rows.low)
        return Matrix.of([list(map(_exact, row)) for row in rows])

    @staticmethod
    def point(floats: ArrayLike) -> Matrix:
        """Exactly these floats. Outside a solver or a checker, they make the quantity a floating-point result."""
        return Matrix(Arrayed.point_of(floats).balls)

    def alike(self, other: Matrix) -> Matrix:
        """The other matrix, in this one's arithmetic if that is not exact."""
        return other if self.exact else Matrix(other.balls)

    @property
    def coarse(self) -> Matrix:
        """The matrix for a bound that needs few digits. Only doubles have a cheaper arithmetic for that."""
        return self

    def kept(self) -> Matrix:
        """The same enclosure, for arithmetic in balls."""
        return self

    @staticmethod
    def zeros(rows: int, columns: int = 1) -> Matrix:
        """The zero matrix."""
        return (
            Arrayed(np.zeros((rows, columns))) if max(rows, columns) > _MOST_LISTED else Matrix(fmpq_mat(rows, columns))
        )

    @staticmethod
    def identity(size: int) -> Matrix:
        """The identity matrix."""
        if size > _MOST_LISTED:
            return Arrayed(np.eye(size))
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
        return bool(self.raw == fmpq_mat(*self.shape)) if self.exact else scalars.is_zero(self.frobenius)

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

    def row_lengths(self) -> Matrix:
        """A column of points at or above the Euclidean norms of the rows."""
        return Matrix(arb_mat([[arb(self.picked([i]).size).upper()] for i in range(self.shape[0])]))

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


class Arrayed(Matrix):
    """A matrix held in arrays of doubles: its entries are within `rad` of `mid` + `low`. With no `rad` it is exact.

    FLINT's matrix is made when arithmetic first needs it. Entries are moved about without it.
    """

    def __init__(self, mid: Array, low: Array | None = None, rad: Array | None = None) -> None:
        self.mid, self.low, self.rad = mid, low, rad
        self.exact, self.shape = rad is None, mid.shape

    @classmethod
    def of_layers(cls, mid: Array, low: Array | None, rad: Array | None) -> Arrayed:
        """The matrix of this kind with these arrays."""
        return cls(mid, low, rad)

    @staticmethod
    def point_of(floats: ArrayLike) -> Arrayed:
        """Exactly these floats, which are an approximation of something."""
        note_approximation()
        array = np.asarray(floats, dtype=float)
        if not np.isfinite(array).all():
            raise Undecided("a floating-point approximation is not finite")
        return Arrayed(array.reshape(len(array), -1))

    @cached_property
    def raw(self) -> fmpq_mat | arb_mat:
        """FLINT's matrix."""
        if not self.exact:
            return self.balls
        total = _rational(self.mid)
        return total if self.low is None else total + _rational(self.low)

    @cached_property
    def balls(self) -> arb_mat:
        """The entries as balls."""
        if not all(each is None or np.isfinite(each).all() for each in (self.mid, self.low, self.rad)):
            raise Undecided("an enclosure is past the range of double precision")
        entries = self.mid.ravel().tolist()
        total = arb_mat(*self.shape, entries if self.rad is None else [*map(arb, entries, self.rad.ravel().tolist())])
        return total if self.low is None else total + arb_mat(*self.shape, self.low.ravel().tolist())

    @cached_property
    def _floats(self) -> Array:
        return self.mid + (0.0 if self.low is None else self.low)

    @cached_property
    def is_zero(self) -> bool:
        """Whether every entry is certainly 0."""
        return not (self._floats.any() if self.rad is None else self.rad.any() or self._floats.any())

    @cached_property
    def radius(self) -> Scalar:
        """The largest radius of an entry."""
        return ZERO if self.rad is None else scalars.finite(arb(float(self.rad.max(initial=0))))

    def arranged(self, move: Callable[[Array], Array]) -> Arrayed:
        """The entries in other places. `move` may only copy entries."""
        low, rad = (None if each is None else move(each) for each in (self.low, self.rad))
        return self.of_layers(move(self.mid), low, rad)

    @cached_property
    def T(self) -> Matrix:
        """The transpose."""
        return self.arranged(np.transpose)

    def __getitem__(self, where: tuple[slice, slice]) -> Matrix:
        return self.arranged(lambda x: x[where])

    def picked(self, rows: Sequence[int] | None = None, columns: Sequence[int] | None = None) -> Matrix:
        """The rows and columns at these positions; by default, all. There may be none."""
        down, across = (slice(None) if own is None else list(own) for own in (rows, columns))
        return self.arranged(lambda x: x[down][:, across])

    def reshaped(self, rows: int, columns: int) -> Matrix:
        """The same entries, read row by row."""
        return self.arranged(lambda x: x.reshape(rows, columns))


class FloatRows(Sequence[tuple[Fraction, ...]]):
    """The rows of the exact matrix `mid` + `low`, which become fractions only if they are read."""

    def __init__(self, mid: Array, low: Array | None = None) -> None:
        self.mid, self.low, self._read = mid, low, dict[int, tuple[Fraction, ...]]()

    def __len__(self) -> int:
        return len(self.mid)

    def __getitem__(self, where: Any) -> Any:
        if isinstance(where, slice):
            return tuple(self[i] for i in range(len(self))[where])
        if where not in self._read:
            row = [*map(Fraction, self.mid[where].tolist())]
            lows = [] if self.low is None else self.low[where].tolist()
            self._read[where] = tuple([x + Fraction(y) for x, y in zip(row, lows, strict=False)] or row)
        return self._read[where]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FloatRows | tuple) and len(self) == len(other) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


def _rational(array: Array) -> fmpq_mat:
    raw, places = fmpq_mat(*array.shape), np.nonzero(array)
    for i, j, entry in zip(*(each.tolist() for each in (*places, array[places])), strict=True):
        raw[i, j] = fmpq(*entry.as_integer_ratio())
    return raw


def _joined(parts: Sequence[Matrix], axis: int) -> Matrix | None:
    """The parts joined in arrays, if all are held so."""
    held = [part for part in parts if isinstance(part, Arrayed)]
    if len(held) < len(parts):
        return None

    def layer(arrays: Sequence[Array | None]) -> Array | None:
        filled = [np.zeros(part.shape) if own is None else own for part, own in zip(held, arrays, strict=True)]
        return None if all(own is None for own in arrays) else np.concatenate(filled, axis)

    kind = next((part for part in held if type(part) is not Arrayed), held[0])
    mid = np.concatenate([part.mid for part in held], axis)
    return kind.of_layers(mid, layer([part.low for part in held]), layer([part.rad for part in held]))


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
    if (joined := _joined(parts, 0)) is not None:
        return joined
    entries = list(chain.from_iterable(part.raw.entries() for part in parts))
    return _filled(sum(part.shape[0] for part in parts), parts[0].shape[1], entries)


def beside(*parts: Matrix) -> Matrix:
    """The parts side by side."""
    if (joined := _joined(parts, 1)) is not None:
        return joined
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
