"""Exact values as JSON: rational strings, in lists for vectors and in lists of rows for matrices."""

import re
from typing import Any

from flint import arb, fmpq, fmpz

from lemmalab.theory.core.shapes import Shape
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar

_RATIONAL = re.compile(r"(-?[0-9]{1,20000})(?:/([1-9][0-9]{0,20000}))?")


def to_json(value: Scalar | Matrix, shape: Shape | None = None) -> Any:
    """An exact value, or a ball with no radius. A column is a flat list if `shape` is that of a vector."""
    if not isinstance(value, Matrix):
        return str(value.fmpq() if isinstance(value, arb) else value)
    rows = [[to_json(entry) for entry in row] for row in value.rows]
    return [row[0] for row in rows] if shape is not None and len(shape) == 1 else rows


def from_json(data: Any) -> fmpq | Matrix:
    """The exact value. Anything that `to_json` does not write raises ValueError."""
    if isinstance(data, list) and data:
        rows = [row if isinstance(row, list) else [row] for row in data]
        if not rows[0] or any(len(row) != len(rows[0]) for row in rows):
            raise ValueError("a matrix has rows of unequal length")
        return Matrix.of([[_rational(entry) for entry in row] for row in rows])
    return _rational(data)


def _rational(text: Any) -> fmpq:
    if type(text) is int:
        return fmpq(text)
    match = _RATIONAL.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f'{str(text)[:40]!r} is not a rational string such as "-3/7"')
    return fmpq(fmpz(match[1]), fmpz(match[2] or 1))
