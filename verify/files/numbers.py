"""Numbers as users write them, read exactly."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

import numpy as np

Rows = Sequence[tuple[Fraction, ...]]

MOST_DIGITS = 2000
_LONGEST, _LARGEST = 10**MOST_DIGITS, Fraction(10**400)
_LIMITS = f"a number must be 0 or from 1e-400 to 1e400 in size, with at most {MOST_DIGITS} digits as a fraction"
MOST_ENTRIES = 250_000
_SHORT = 2**10  # a float with no larger denominator is taken to be meant exactly
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[+-]?(nan|inf|infinity)", re.IGNORECASE)
# Numbers that are plainly within the limits, as nearly all entries of a large file are.
_FEW_BITS, _SHORT_DECIMAL = 1000, re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{0,40})?([eE][+-]?[0-9]{1,2})?")


class TooLarge(ValueError):
    """A table or a file is past the limit on its size."""


class FloatTable(list[list[float]]):
    """The rows of a matrix of finite doubles. It keeps a copy of the array, so no reader needs to visit each entry."""

    def __init__(self, array: Any) -> None:
        super().__init__(array.tolist())
        self.array = np.array(array, order="C")
        self.array.flags.writeable = False


def number(value: Any) -> Fraction:
    """An integer, a decimal, a binary float, or a string such as "0.1" or "1/3". Its own `str` is always accepted."""
    if type(value) is float and math.isfinite(value):  # every double is within the limits
        return Fraction(value)
    if type(value) is Fraction and max(value.numerator.bit_length(), value.denominator.bit_length()) < _FEW_BITS:
        return value
    if isinstance(value, str):
        if _SHORT_DECIMAL.fullmatch(value):
            return Fraction(*Decimal(value).as_integer_ratio())
        parts = [part.strip() for part in value.replace("−", "-").split("/")]
        if len(parts) > 2 or not all(map(_DECIMAL.fullmatch, parts)):
            raise ValueError(
                f'{value[:40]!r} is not a number; write a decimal with a point, as 0.25, or a fraction, as "1/3"'
            )
        top, *bottom = (_exactly(decimal(part)) for part in parts)
        if bottom == [0]:
            raise ValueError(f"{value[:40]!r} divides by zero")
        value = top / bottom[0] if bottom else top
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        value = _exactly(Decimal(value))
    elif isinstance(value, np.floating):
        value = Fraction(*value.as_integer_ratio()) if np.isfinite(value) else _exactly(Decimal(float(value)))
    elif not isinstance(value, Fraction):
        raise ValueError(f"expected a number, but found {_kind(value)}")
    if max(abs(value.numerator), value.denominator) >= _LONGEST or (
        value and not 1 / _LARGEST <= abs(value) <= _LARGEST
    ):
        raise ValueError(_LIMITS)
    return value


def _exactly(value: Decimal) -> Fraction:
    if not value.is_finite():
        raise ValueError(f"{str(value).lower()} is not a finite number; give a finite value")
    if value and max(len(value.as_tuple().digits), abs(value.adjusted())) > MOST_DIGITS:
        raise ValueError(_LIMITS)
    return Fraction(value) if value else Fraction(0)


def is_rounded(value: Any) -> bool:
    """Whether it is or holds a binary float that looks rounded, as 0.1 does and 0.5 does not."""
    if isinstance(value, float | np.floating):
        return math.isfinite(value) and value.as_integer_ratio()[1] > _SHORT
    if isinstance(value, FloatTable):
        units = np.modf(value.array)[0] * _SHORT
        return bool((units != np.rint(units)).any())
    if isinstance(value, dict | list | tuple):
        return any(map(is_rounded, value.values() if isinstance(value, dict) else value))
    return False


def rounding_caveat(gap: Fraction, scale: Fraction) -> str:
    """For the message on data that miss a condition by `gap`, if that is within the rounding of single precision."""
    return ", which rounding alone can cause" if 0 < abs(gap) * 10**6 <= abs(scale) else ""


def decimal(text: str) -> Decimal:
    """The decimal that a literal spells."""
    try:
        return Decimal(text)
    except InvalidOperation:
        raise ValueError(f"the exponent of {text[:40]} is too large") from None


def rows_of(cells: list[list[Any]]) -> Rows:
    """A rectangular table of numbers."""
    if not cells or not cells[0]:
        raise ValueError("the matrix is empty; give at least one entry")
    check_entries(sum(map(len, cells)))
    for position, row in enumerate(cells, start=1):
        if len(row) != len(cells[0]):
            raise ValueError(f"row {position} has {len(row)} entries but row 1 has {len(cells[0])}; make them equal")
    return tuple(tuple(map(number, row)) for row in cells)


def check_entries(count: int) -> None:
    """Refuses a matrix that is past the limit, before it is converted."""
    if count > MOST_ENTRIES:
        raise TooLarge(f"the matrix has {count} entries, and the limit is {MOST_ENTRIES}")


def matlab_rows(text: str) -> Rows:
    """A matrix such as "[1 0; 0 1]", or one number."""
    text = text.strip()
    if not (text.startswith("[") and text.endswith("]")):
        if re.search(r"[\[(]|\.(csv|mat|np[yz])$", text, re.IGNORECASE):
            raise ValueError(
                f'{text[:40]!r} is not a number or a matrix; write its entries, as "[1 0; 0 1]", '
                'or a file as {file = "m.csv"}'
            )
        return ((number(text),),)
    if "[" in text[1:]:
        raise ValueError('in quotes, write a matrix as "[1 0; 0 1]"; or drop the quotes from [[1, 0], [0, 1]]')
    lines = [line.strip() for line in re.split(r"[;\n]", text[1:-1]) if line.strip()]
    for line in lines:
        if re.search(r"[0-9],[0-9]", line) and re.search(r"[^,\s]\s+[^,\s]", line):
            raise ValueError(f"{line[:40]!r} separates entries by both spaces and commas; write decimals with a point")
    return rows_of([re.split(r"\s*,\s*|\s+", line.rstrip(", ")) for line in lines])


def _kind(value: Any) -> str:
    return {bool: "true or false", list: "a list", dict: "a table"}.get(type(value), f"a {type(value).__name__}")
