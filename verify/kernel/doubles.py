"""Balls in double precision, as numpy arrays of midpoints and radii, for bounds that need speed and few digits.

They rest on IEEE arithmetic alone: a sum of k products, added in any order, is off by at most k 2^-52 times the sum
of their sizes, and by underflow. Every radius but an exact zero's is at least `_FLOOR`, which covers that.
A complex entry stands for a disc; a sum of k complex products is off by at most twice as much as a real one.
An overflow gives an infinity or a NaN, with which no upper bound passes a test.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.matrix import Array as Array
from lemmalab.verify.kernel.matrix import Arrayed, Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undecided

_UNIT, _FLOOR = 2.0**-52, 1e-100


def _raised(value: Any, operations: int) -> Any:
    """At or above the true result of so many additions and multiplications of numbers that are not negative."""
    raised = value * (1 + (operations + 4) * _UNIT)
    raised += _FLOOR
    return raised


def frobenius(array: Array) -> Scalar:
    """A point at or above the Frobenius norm of a real array."""
    return scalars.finite(arb(float(_raised(np.vdot(array, array), array.size + 4)))).sqrt().upper()


def _whole(matrix: Matrix) -> Array | None:
    """The entries, if they are exactly whole numbers that doubles hold, as those of a selection matrix are."""
    if not matrix.exact:
        return None
    top, bottom = matrix.raw.numer_denom()
    entries = list(map(int, top.entries())) if bottom == 1 else [2**53]
    return np.array(entries, float).reshape(matrix.shape) if max(map(abs, entries), default=0) < 2**53 else None


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and exactly what it lacks (Knuth). That holds under underflow too."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@dataclass(frozen=True)
class Doubles:
    """Contains every array whose entries are within `rad` of `mid`."""

    mid: Array
    rad: Array

    @staticmethod
    @checker
    def of(matrix: Matrix) -> Doubles:
        """Contains all that the matrix does."""
        if isinstance(matrix, Arrayed):
            return Doubles.within(matrix.mid, matrix.rad) if matrix.low is None else Extended.of(matrix).plain
        if (whole := _whole(matrix)) is not None:
            return Doubles.point(whole)
        return Doubles(matrix.floats, _raised(np.abs(matrix.floats) * 2 * _UNIT + float(matrix.radius), 4))

    @staticmethod
    def point(array: Array) -> Doubles:
        """Contains these floats."""
        return Doubles(array, np.full(array.shape, _FLOOR))

    @staticmethod
    def within(mid: Array, rad: Array | None) -> Doubles:
        """Contains every array within `rad` of `mid`, for a radius that may be too small or absent."""
        return Doubles.point(mid) if rad is None else Doubles(mid, np.maximum(rad, _FLOOR))

    @property
    def T(self) -> Doubles:
        """The transpose."""
        return Doubles(self.mid.T, self.rad.T)

    def __neg__(self) -> Doubles:
        return Doubles(-self.mid, self.rad)

    def __matmul__(self, other: Doubles) -> Doubles:
        terms, size = self.mid.shape[-1], np.abs(other.mid)
        if "c" in (self.mid.dtype.kind, other.mid.dtype.kind):
            terms = 2 * terms + 8  # the 8 covers the rounding of the moduli
        spread = np.abs(self.mid) @ (other.rad + (terms + 2) * _UNIT * size) + self.rad @ (size + other.rad)
        return Doubles(self.mid @ other.mid, _raised(spread, terms + 4))

    def __add__(self, other: Doubles) -> Doubles:
        mid = self.mid + other.mid
        return Doubles(mid, _raised(self.rad + other.rad + _UNIT * np.abs(mid), 3))

    def shifted(self, point: Array) -> Doubles:
        """Plus these floats."""
        mid = self.mid + point
        return Doubles(mid, _raised(self.rad + _UNIT * np.abs(mid), 2))

    def times(self, number: Doubles) -> Doubles:
        """Times the one entry of `number`."""
        size, rad = abs(number.mid.item()), number.rad.item()
        spread = np.abs(self.mid) * (rad + _UNIT * size) + self.rad * (size + rad)
        return Doubles(self.mid * number.mid.item(), _raised(spread, 6))

    def scaled(self, factor: float | Array) -> Doubles:
        """Times a power of two, or one for each entry, which is exact but for underflow."""
        return Doubles(self.mid * factor, _raised(self.rad * factor, 1))

    def inverse(self) -> Doubles:
        """For any R with D = I - R M of norm below 1, the inverse of M is R + D (I - D)^-1 R."""
        try:
            R = Doubles.point(np.linalg.inv(self.mid))
        except np.linalg.LinAlgError:
            raise Undecided("a matrix cannot be told from a singular one in double precision") from None
        misses = (R @ self).shifted(-np.eye(len(self.mid))).each_row_sum
        if not misses.max() < 1:
            raise Undecided("a matrix cannot be told from a singular one in double precision")
        return Doubles(R.mid, _raised(np.outer(misses, np.abs(R.mid).max(axis=0)) / (1 - misses.max()), 8))

    def arranged(self, move: Callable[[Array], Array]) -> Doubles:
        """The entries in other places. `move` may only copy entries, and add zeros."""
        return Doubles(move(self.mid), move(self.rad))

    def joined(self, other: Doubles) -> Doubles:
        """One after the other, along the first axis."""
        return Doubles(np.concatenate([self.mid, other.mid]), np.concatenate([self.rad, other.rad]))

    def widened(self, radius: float) -> Doubles:
        """With at least this much more radius."""
        return Doubles(self.mid, _raised(self.rad + radius, 2))

    @property
    def squares(self) -> float:
        """At or above the sum of the squares of the entries."""
        sizes = (np.abs(self.mid) + self.rad).ravel()
        return float(_raised(sizes @ sizes, sizes.size + 4))

    def product_error(self, other: Doubles, roundings: int) -> Scalar:
        """Bounds the Frobenius distance from any real product to the midpoints', with so many roundings an entry."""
        a, r, b, s = map(frobenius, (self.mid, self.rad, other.mid, other.rad))
        return a * (s + b * (roundings * _UNIT)) + r * (b + s)

    @property
    def row_lengths(self) -> Array:
        """At or above the Euclidean norm of each row."""
        sizes = np.abs(self.mid) + self.rad
        return _raised(np.sqrt(_raised(np.vecdot(sizes, sizes), sizes.shape[1] + 4)), 1)

    @property
    def each_row_sum(self) -> Array:
        """At or above the sum of the sizes in each row."""
        return _raised((np.abs(self.mid) + self.rad).sum(axis=1), self.mid.shape[1] + 2)

    @property
    def row_sums(self) -> float:
        """At or above the largest of those."""
        return float(self.each_row_sum.max())

    @property
    def stretch(self) -> Scalar:
        """At or above the spectral norm: the root of the largest row sum times the largest column sum."""
        return scalars.finite(arb(self.row_sums) * self.T.row_sums).sqrt().upper()


@dataclass(frozen=True)
class Extended:
    """Contains `head` plus all that the small `tail` does. It keeps about forty more bits than doubles."""

    head: Array
    tail: Doubles

    @staticmethod
    @checker
    def of(matrix: Matrix) -> Extended:
        """Contains all that the matrix does."""
        if isinstance(matrix, Arrayed):
            low = np.zeros(matrix.shape) if matrix.low is None else matrix.low
            return Extended(matrix.mid, Doubles.within(low, matrix.rad))
        if (whole := _whole(matrix)) is not None:
            return Extended.point(whole)
        return Extended(matrix.floats, Doubles.of(matrix - Matrix.point(matrix.floats)))

    @staticmethod
    def point(array: Array) -> Extended:
        """Contains these floats."""
        return Extended(array, Doubles.point(np.zeros(array.shape)))

    @cached_property
    def plain(self) -> Doubles:
        """Contains the same, in doubles."""
        return self.tail.shifted(self.head)

    def __neg__(self) -> Extended:
        return Extended(-self.head, -self.tail)

    def __add__(self, other: Extended) -> Extended:
        head, rest = two_sum(self.head, other.head)
        return Extended(head, (self.tail + other.tail).shifted(rest))

    def __matmul__(self, other: Extended) -> Extended:
        """With a + r and b + s for the operands, the product is a b + a s + r (b + s).

        In a b = a1 b1 + (a1 b2 + a2 b1) + a2 b2, the first two terms have no rounding. All others are small, so the
        lengths of rows and columns bound their errors well enough.
        """
        rounding = (self.head.shape[1] + 4) * _UNIT
        (a, a1, a2, r, (A, A2, R, left)), (b, b1, b2, s, (B, B2, S, right)) = self._split, other.T._split
        head, rest = two_sum(a1 @ b1.T, a1 @ b2.T + a2 @ b1.T)
        rest += a2 @ b2.T + a @ s.T + r @ (b + s).T
        rows = [A + R, A, R, A2, left]
        columns = [right, rounding * S + _UNIT**2 * B, rounding * (B + S), rounding * B2, B + S + right]
        return Extended(head, Doubles(rest, _raised(np.array(rows).T @ np.array(columns), 14)))

    @cached_property
    def T(self) -> Extended:
        """The transpose."""
        return Extended(self.head.T, self.tail.T)

    @cached_property
    def _split(self) -> tuple[Array, Array, Array, Array, Array]:
        """The leading bits of each row, their two halves (Ozaki's splitting), the rounded rest, and the lengths of the
        leading bits, their second half, the rest and the radii.

        In a row the first halves are multiples of one power of two, by whole numbers up to the root of 2^53 over
        the number of terms. The second halves are at most half as many of a smaller one. So in a product every partial
        sum is a multiple of one power of two above 2^-1000, by at most 2^53, and is exact in any order.
        """
        terms = self.head.shape[1]
        exponents = np.frexp(np.abs(self.head).max(axis=1, keepdims=True, initial=2.0**-400))[1]
        bits = (53 - terms.bit_length()) // 2
        unit, finer = np.ldexp(1.0, exponents - bits), np.ldexp(1.0, exponents - 2 * bits)
        first, leading = np.rint(self.head / unit) * unit, np.rint(self.head / finer) * finer
        second, rest = leading - first, (self.head - leading) + self.tail.mid
        squares = np.array([np.vecdot(each, each) for each in (leading, second, rest, self.tail.rad)])
        return leading, first, second, rest, np.sqrt(_raised(squares, terms + 4))

    def times(self, number: Extended) -> Extended:
        """Times the one entry of `number`."""
        one = np.eye(self.head.shape[1])
        return self @ Extended(one * number.head, Doubles.within(one * number.tail.mid, one * number.tail.rad))

    def scaled(self, factor: float | Array) -> Extended:
        """Times a power of two. The tail's least radius covers the head's underflow too."""
        return Extended(self.head * factor, self.tail.scaled(factor))
