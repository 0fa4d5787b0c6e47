"""Matrices whose arithmetic is in doubles, with bounds on the rounding. A formula in `Matrix` runs on them as it is.

The coarsest operand sets the arithmetic of a result: plain doubles, else doubles with a tail, else FLINT's. A midpoint
has a tail, so residuals at it are accurate. Inverses and widened matrices are plain, and `coarse` makes any so.
"""

from __future__ import annotations

import operator
from functools import cached_property, lru_cache
from typing import Any

from flint import arb, fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.doubles import Doubles, Extended
from lemmalab.verify.kernel.matrix import Array, Arrayed, Matrix
from lemmalab.verify.kernel.scalars import Scalar


class Rounded(Arrayed):
    """Contains every matrix that `value` does. Python asks it first also as a right operand, since it is a subclass."""

    def __init__(self, value: Doubles | Extended) -> None:
        self.value = value
        if isinstance(value, Doubles):
            super().__init__(value.mid, None, value.rad)
        else:
            super().__init__(value.head, value.tail.mid, value.tail.rad)

    @staticmethod
    def of_matrix(matrix: Matrix) -> Matrix:
        """The matrix in doubles with a tail. An exact zero stays as it is, as arithmetic with it costs nothing."""
        return matrix if isinstance(matrix, Rounded) or _is_exact_zero(matrix) else Rounded(Extended.of(matrix))

    @classmethod
    def of_layers(cls, mid: Array, low: Array | None, rad: Array | None) -> Rounded:
        """Contains all that `Arrayed` does with these arrays."""
        if low is None and rad is not None:
            return Rounded(Doubles.within(mid, rad))
        return Rounded(Extended.of(Arrayed(mid, low, rad)))

    def alike(self, other: Matrix) -> Rounded:
        """The other matrix, in this one's arithmetic."""
        return Rounded(_entries(other, plain=self.low is None))

    def kept(self) -> Matrix:
        """The same enclosure, for arithmetic in balls."""
        return Arrayed(self.mid, self.low, self.rad)

    @cached_property
    def coarse(self) -> Rounded:
        """The matrix in plain doubles."""
        return Rounded(self.value.plain) if isinstance(self.value, Extended) else self

    @property
    def plain(self) -> Doubles:
        """Its entries in plain doubles."""
        return self.value.plain if isinstance(self.value, Extended) else self.value

    def _with_operand(self, other: Matrix) -> tuple[Any, Any]:
        """The entries of both, in the coarser arithmetic."""
        plain = self.low is None or (isinstance(other, Rounded) and other.low is None)
        return self.plain if plain else self.value, _entries(other, plain=plain)

    def __add__(self, other: Matrix) -> Matrix:
        if self.shape != other.shape:
            raise ValueError("the matrices differ in shape")
        return self if _is_exact_zero(other) else Rounded(operator.add(*self._with_operand(other)))

    __radd__ = __add__

    def __sub__(self, other: Matrix) -> Matrix:
        return self + (other if _is_exact_zero(other) else -other)

    def __rsub__(self, other: Matrix) -> Matrix:
        return -self + other

    def __matmul__(self, other: Matrix) -> Matrix:
        if _is_exact_zero(other):
            return Matrix.zeros(self.shape[0], other.shape[1])
        left, right = self._with_operand(other)
        return Rounded(left @ right)

    def __rmatmul__(self, other: Matrix) -> Matrix:
        if _is_exact_zero(other):
            return Matrix.zeros(other.shape[0], self.shape[1])
        right, left = self._with_operand(other)
        return Rounded(left @ right)

    @cached_property
    def T(self) -> Rounded:
        """The transpose."""
        return Rounded(self.value.T)

    def __neg__(self) -> Rounded:
        return Rounded(-self.value)

    def __mul__(self, factor: Scalar | int) -> Matrix:
        if factor == 1 or factor == 0:
            return self if factor == 1 else Matrix.zeros(*self.shape)
        if isinstance(factor, int | fmpq) and factor in (2, fmpq(1, 2)):
            return Rounded(self.value.scaled(float(factor)))
        entries, number = self._with_operand(Matrix.of([[factor]]) if isinstance(factor, arb) else _constant(factor))
        return Rounded(entries.times(number))

    def row_lengths(self) -> Rounded:
        """A column of points at or above the Euclidean norms of the rows."""
        return Rounded(Doubles.point(self.plain.row_lengths[:, None]))

    def inverse(self) -> Rounded:
        """The inverse."""
        return Rounded(self.plain.inverse())

    def midpoint(self) -> Rounded:
        """A point near the centre. It has the least radius of doubles."""
        return Rounded.of_layers(self.mid, self.low, None)

    def widened(self, radius: Scalar) -> Rounded:
        """Contains every matrix whose entries are each within `radius` of this one's."""
        return Rounded(self.plain.widened(float(arb(radius).abs_upper())))

    @cached_property
    def size(self) -> Scalar:
        """A point at or above both the Frobenius and the spectral norm."""
        return scalars.finite(arb(self.plain.squares)).sqrt().upper()

    @cached_property
    def squared(self) -> Matrix:
        """The square, in plain doubles."""
        return self.coarse @ self.coarse

    @cached_property
    def stretch(self) -> Scalar:
        """A point at or above the spectral norm."""
        return min(self.size, self.plain.stretch)


@lru_cache(maxsize=8)
def _constant(number: fmpq | int) -> Matrix:
    """A number such as a discount, which many products share."""
    return Rounded.of_matrix(Matrix.of([[fmpq(number)]]))


def _is_exact_zero(matrix: Matrix) -> bool:
    return matrix.exact and matrix.is_zero


def _entries(matrix: Matrix, *, plain: bool) -> Doubles | Extended:
    if isinstance(matrix, Rounded):
        return matrix.plain if plain else matrix.value
    return Doubles.of(matrix) if plain else Extended.of(matrix)
