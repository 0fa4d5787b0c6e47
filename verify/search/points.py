"""Exact points, as arrays of fractions: how they are rounded from floats, and kept in their variables' domains."""

from collections.abc import Callable
from decimal import Context as Rounding
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.search.coordinates import PROBABILITIES
from lemmalab.verify.search.space import Values

Array = Any  # a numpy array of fractions, with two axes
Point = dict[Symbol, Array]


def exact_identity(rows: int, columns: int | None = None) -> Array:
    """An identity matrix whose arithmetic with fractions is exact."""
    return np.eye(rows, columns, dtype=int).astype(object)


def rounded(array: Any, digits: int) -> Array:
    """Rationals with so many significant digits. Below 13, entries far smaller than the largest become zero."""
    entries, rounding = np.nan_to_num(array), Rounding(prec=digits)
    if digits < 13:
        entries = np.where(abs(entries) * 10 ** (digits + 1) < abs(entries).max(), 0, entries)

    def short(entry: Fraction | float) -> Fraction:
        top, bottom = (Fraction(repr(entry)) if isinstance(entry, float) else entry).as_integer_ratio()
        return Fraction(rounding.divide(top, bottom))

    return np.array([list(map(short, row)) for row in entries.tolist()])


def in_domain(variable: Variable, array: Array) -> Array:
    """Moves a rounded array back into the variable's domain."""
    ends, array = variable.interval, array.copy()
    if variable.kind in PROBABILITIES:
        for row in array.T if variable.kind == "simplex" else array:
            row[np.argmax(row)] += 1 - row.sum()
    if variable.symbol.symmetric:
        array = np.triu(array) + np.triu(array, 1).T
    return array.clip(ends.low, ends.high) if (ends.low, ends.high) != (None, None) else array


def _small_fractions(array: Any) -> Array:
    """Entries that are close to fractions such as 1/3 become those, and the others keep three digits."""
    exact, short = rounded(array, 17), rounded(array, 3)
    simple = np.array([[entry.limit_denominator(60) for entry in row] for row in exact])
    return np.where(abs(simple - exact) <= abs(exact) / 10**4, simple, short)


# From short to long. Each comes with the digits for a variable that is put at its bound, or 0 to leave it.
ROUNDINGS: tuple[tuple[int, Callable[[Any], Array]], ...] = (
    (3, partial(rounded, digits=3)),
    (0, _small_fractions),
    (11, partial(rounded, digits=13)),
    (0, partial(rounded, digits=17)),
)


def kernel_values(point: Point) -> dict[Symbol, Any]:
    """The point as the kernel's values. A matrix caches its balls, so call this again at each precision."""
    return {x: Matrix.rational(array) if x.shape else Matrix.rational(array).trace() for x, array in point.items()}


def floats(points: list[Point]) -> Values:
    """The points as one batch."""
    return {x: np.array([point[x].clip(-(10**307), 10**307) for point in points], dtype=float) for x in points[0]}
