"""Balls in double precision, as numpy arrays of midpoints and radii, for bounds that need speed and few digits.

They rest on IEEE arithmetic alone: a sum of k products, added in any order, is off by at most k 2^-52 times the sum
of their sizes, and by underflow. Every radius but an exact zero's is at least `_FLOOR`, which covers that.
A complex entry stands for a disc; a sum of k complex products is off by at most twice as much as a real one.
An overflow gives an infinity or a NaN, with which no upper bound passes a test.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided

Array = NDArray[Any]  # of doubles
_UNIT, _FLOOR = 2.0**-52, 1e-100


def _raised(value: Any, operations: int) -> Any:
    """At or above the true result of so many additions and multiplications of numbers that are not negative."""
    return value * (1 + (operations + 4) * _UNIT) + _FLOOR


@dataclass(frozen=True)
class Doubles:
    """Contains every array whose entries are within `rad` of `mid`."""

    mid: Array
    rad: Array

    @staticmethod
    @checker
    def of(matrix: Matrix) -> Doubles:
        """Contains all that the matrix does."""
        return Doubles(matrix.floats, _raised(np.abs(matrix.floats) * 2 * _UNIT + float(matrix.radius), 4))

    @staticmethod
    def point(array: Array) -> Doubles:
        """Contains these floats."""
        return Doubles(array, np.full(array.shape, _FLOOR))

    def __matmul__(self, other: Doubles) -> Doubles:
        terms, size = self.mid.shape[-1], np.abs(other.mid)
        if np.iscomplexobj(self.mid) or np.iscomplexobj(other.mid):
            terms = 2 * terms + 8  # the 8 covers the rounding of the moduli
        spread = np.abs(self.mid) @ (other.rad + (terms + 2) * _UNIT * size) + self.rad @ (size + other.rad)
        return Doubles(self.mid @ other.mid, _raised(spread, terms + 4))

    def __add__(self, other: Doubles) -> Doubles:
        mid = self.mid + other.mid
        return Doubles(mid, _raised(self.rad + other.rad + _UNIT * np.abs(mid), 3))

    def scaled(self, factor: float) -> Doubles:
        """Times a power of two, which is exact but for underflow."""
        return Doubles(self.mid * factor, _raised(self.rad * factor, 1))

    def inverse(self) -> Doubles:
        """For any R with D = I - R M of norm below 1, the inverse of M is R + D (I - D)^-1 R."""
        try:
            R = Doubles.point(np.linalg.inv(self.mid))
        except np.linalg.LinAlgError:
            raise Undecided("a matrix cannot be told from a singular one in double precision") from None
        misses = (R @ self + Doubles.point(-np.eye(len(self.mid)))).each_row_sum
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

    @property
    def each_row_sum(self) -> Array:
        """At or above the sum of the sizes in each row."""
        return _raised((np.abs(self.mid) + self.rad).sum(axis=1), self.mid.shape[1] + 2)

    @property
    def row_sums(self) -> float:
        """At or above the largest of those."""
        return float(self.each_row_sum.max())
