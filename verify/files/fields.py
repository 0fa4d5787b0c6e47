"""The field types from which a family builds the schema of its case files."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify.files import numbers
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.files.references import array_in
from lemmalab.verify.kernel import definiteness, scalars, spectrum
from lemmalab.verify.kernel.doubles import two_sum
from lemmalab.verify.kernel.matrix import FloatRows, Matrix

# Entries that mirror each other may differ by this much, relative to their scale, through rounding alone.
_ROUNDING = Fraction(1, 10**13)
_SYMMETRISED = "{} was unsymmetric by rounding alone, and its symmetric part is used"


class FieldError(ValueError):
    """A fault that a table's validator finds in one of the keys below it."""

    def __init__(self, location: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.location = location


class NotWhole(ValueError):
    """A key that takes whole numbers was given a fraction."""


class Table(BaseModel):
    """A TOML table. An unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        known = [info.alias or name for name, info in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise ValueError(unknown("key", key, known))
        return data


def note(info: ValidationInfo, text: str) -> None:
    """Tells the user, in the scope of each verdict, how a validator has changed the data."""
    if info.context is not None:
        info.context.notes.append(text)


def _array(value: Any, info: ValidationInfo) -> tuple[Rows, bool]:
    """The rows, and whether they were written as a flat list, which is given as a column."""
    if isinstance(value, dict):
        return _from_file(value, info)
    if isinstance(value, numbers.FloatTable):
        numbers.check_entries(value.array.size)
        return FloatRows(value.array), False
    if isinstance(value, str):
        return numbers.matlab_rows(value), False
    if not isinstance(value, list | tuple):
        return numbers.rows_of([[value]]), False
    if all(isinstance(row, list | tuple) for row in value):
        return numbers.rows_of([list(row) for row in value]), False
    return numbers.rows_of([[entry] for entry in value]), True


def _from_file(reference: dict[str, Any], info: ValidationInfo) -> tuple[Rows, bool]:
    array = array_in(reference, info.context, numbers.check_entries)
    if array.ndim > 2:
        raise ValueError(f"{reference['file']}: holds a {array.ndim}-dimensional array, not a matrix")
    if array.ndim == 2 and array.size and array.dtype.kind == "f" and array.itemsize <= 8 and np.isfinite(array).all():
        return FloatRows(np.array(array, float, order="C")), False
    return numbers.rows_of((array if array.ndim == 2 else array.reshape(-1, 1)).tolist()), array.ndim == 1


def _matrix(value: Any, info: ValidationInfo) -> Rows:
    rows, flat = _array(value, info)
    if flat and len(rows) > 1:
        if isinstance(value, dict):
            raise ValueError(
                f"{value['file']}: has one axis, so it could be a row or a column; "
                "save array.reshape(1, -1) for a row or array.reshape(-1, 1) for a column"
            )
        raise ValueError("a flat list could be a row or a column; write [[1, 2]] for a row or [[1], [2]] for a column")
    return rows


def _matrices(value: Any, info: ValidationInfo) -> tuple[Rows, ...]:
    """One matrix, or a list of matrices. A list of rows of numbers is one matrix."""

    def is_row(each: Any) -> bool:
        return isinstance(each, list | tuple) and not any(isinstance(entry, list | tuple) for entry in each)

    if not isinstance(value, list | tuple) or all(map(is_row, value)):
        return (_matrix(value, info),)
    return tuple(_matrix(each, info) for each in value)


def _vector(value: Any, info: ValidationInfo) -> Rows:
    rows, _ = _array(value, info)
    if len(rows) > 1 and len(rows[0]) > 1:
        raise ValueError(f"expected a vector such as [1, 0], but found a {len(rows)} by {len(rows[0])} matrix")
    return tuple((entry,) for row in rows for entry in row)


def _symmetric(rows: Rows, info: ValidationInfo) -> Rows:
    size = len(rows)
    if size != len(rows[0]):
        raise ValueError(f"must be square, but is {size} by {len(rows[0])}")
    if isinstance(rows, FloatRows) and (part := _symmetric_in_doubles(rows)) is not None:
        if part is not rows:
            note(info, _SYMMETRISED.format(info.field_name))
        return part
    unequal = [(i, j) for i in range(size) for j in range(i) if rows[i][j] != rows[j][i]]
    for i, j in unequal:
        if (rows[i][j] - rows[j][i]) ** 2 > _ROUNDING**2 * max(abs(rows[i][i] * rows[j][j]), rows[i][j] ** 2):
            entries = [f"({a + 1}, {b + 1}) is {_short(rows[a][b])}" for a, b in ((j, i), (i, j))]
            caveat = numbers.rounding_caveat(rows[i][j] - rows[j][i], rows[i][j])
            raise ValueError(
                f"must be symmetric, but entry {entries[0]} and entry {entries[1]}{caveat}; make them equal"
            )
    if not unequal:
        return rows
    note(info, _SYMMETRISED.format(info.field_name))
    return tuple(tuple((rows[i][j] + rows[j][i]) / 2 for j in range(size)) for i in range(size))


@np.errstate(all="ignore")
def _symmetric_in_doubles(rows: FloatRows) -> FloatRows | None:
    """The exact symmetric part of an array that is well within the tolerance. None leaves the question to fractions."""
    S = rows.mid
    if np.array_equal(S, S.T):
        return rows
    half, roots = S / 2, np.sqrt(np.abs(np.diagonal(S)))
    close = np.abs(S - S.T) / float(_ROUNDING / 2) <= np.maximum(np.outer(roots, roots), np.abs(S))
    return FloatRows(*two_sum(half, half.T)) if close.all() and np.array_equal(2 * half, S) else None


def _short(value: Fraction) -> str:
    return f"{scalars.decimal(scalars.exact(value)).normalize():.15g}"


def _semidefinite(rows: Rows, *, strictly: bool = False) -> Rows:
    if definiteness.is_clearly_definite(Matrix.rational(rows)):
        return rows
    least = spectrum.lambda_min(Matrix.rational(rows))
    if least > 0 or (least >= 0 and not strictly):
        return rows
    value, scale = scalars.decimal(least), max(abs(entry) for row in rows for entry in row)
    advice = "raise its diagonal" if strictly else "add at least that much to its diagonal"
    raise ValueError(
        f"must be positive {'definite' if strictly else 'semidefinite'}, but has the eigenvalue "
        f"{value:.3g}{numbers.rounding_caveat(Fraction(value), scale)}; check its signs, or {advice}"
    )


def satisfying(test: Callable[[Fraction], bool], requirement: str) -> AfterValidator:
    """The validator of a `Real` that passes a test. The `requirement` completes "must ..."."""

    def validate(value: Fraction) -> Fraction:
        if not test(value):
            raise ValueError(f"must {requirement}, but is {_short(value)}")
        return value

    return AfterValidator(validate)


def whole(least: int, most: int = 10**30) -> PlainValidator:
    """The validator of a whole number within limits, which may be written as 1e6."""

    def validate(value: Any) -> int:
        result = numbers.number(value)
        if result.denominator != 1 or not least <= result <= most:
            fault = ValueError if result.denominator == 1 else NotWhole
            raise fault(f"must be a whole number from {least} to {most:g}, but is {_short(result)}")
        return int(result)

    return PlainValidator(validate)


def one_of(*words: str) -> PlainValidator:
    """The validator of one of these words, in any letter case."""

    def validate(value: Any, info: ValidationInfo) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(unknown(str(info.field_name), value, words))
        return word

    return PlainValidator(validate)


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > 200:
        raise ValueError('must be a name in quotes, such as "a", of at most 200 characters')
    return normalize("NFC", value.strip())


def _as_rows(rows: Rows) -> list[list[str]]:
    return [[str(entry) for entry in row] for row in rows]


def _as_matrices(matrices: tuple[Rows, ...]) -> list[Any]:
    return _as_rows(matrices[0]) if len(matrices) == 1 else list(map(_as_rows, matrices))


_AS_ROWS = PlainSerializer(_as_rows)

Name = Annotated[str, PlainValidator(_name)]
Real = Annotated[Fraction, PlainValidator(numbers.number), PlainSerializer(lambda value: str(value))]
NotNegative = Annotated[Real, satisfying(lambda value: value >= 0, "not be negative")]
Positive = Annotated[Real, satisfying(lambda value: value > 0, "be positive")]
Probability = Annotated[Real, satisfying(lambda value: 0 < value < 1, "lie strictly between 0 and 1")]
AnyMatrix = Annotated[Rows, PlainValidator(_matrix), _AS_ROWS]
Vector = Annotated[Rows, PlainValidator(_vector), _AS_ROWS]  # held as a column
Symmetric = Annotated[AnyMatrix, AfterValidator(_symmetric)]
Semidefinite = Annotated[Symmetric, AfterValidator(_semidefinite)]
Definite = Annotated[Symmetric, AfterValidator(lambda rows: _semidefinite(rows, strictly=True))]
Matrices = Annotated[tuple[Rows, ...], PlainValidator(_matrices), PlainSerializer(_as_matrices)]  # one, or a list
SemidefiniteMatrices = Annotated[
    Matrices, AfterValidator(lambda each, info: tuple(_semidefinite(_symmetric(rows, info)) for rows in each))
]


def of_kind(value: Any, kind: str, shape: tuple[int, ...], info: ValidationInfo) -> Rows:
    """The vector or matrix of a declared kind and shape. So a flat list is no riddle, and 0 has any shape."""
    rows, flat = _array(value, info)
    height, width = (*shape, 1)[:2]
    if rows == ((Fraction(0),),):
        rows = ((Fraction(0),) * width,) * height
    elif not shape[1:]:
        rows = _vector(value, info)
    elif flat and height == 1:
        rows = (tuple(row[0] for row in rows),)
    if not shape[1:] and len(rows) != height:
        raise ValueError(f"has {len(rows)} entries, but is declared with {height}")
    check_shape((), rows, (height, width), "as it is declared")
    rows = _symmetric(rows, info) if kind in ("symmetric", "psd", "pd") else rows
    return _semidefinite(rows, strictly=kind == "pd") if kind in ("psd", "pd") else rows


def check_shape(location: tuple[str | int, ...], rows: Rows | None, shape: tuple[int, int], why: str) -> None:
    """Raises a `FieldError` unless the matrix is absent or has the shape."""
    if rows is not None and (len(rows), len(rows[0])) != shape:
        found = f"{len(rows)} by {len(rows[0])}"
        hint = " (a number stands for a 1 by 1 matrix only)" if len(rows) == len(rows[0]) == 1 else ""
        turned = "; is it transposed?" if len(rows[0]) == shape[0] != len(rows) else ""
        raise FieldError(location, f"is {found}{hint}, but must be {shape[0]} by {shape[1]}, {why}{turned}")


def check_count(location: tuple[str | int, ...], count: int, most: int, things: str) -> None:
    """Raises a `FieldError` if a key has too many states, rows or the like."""
    if count > most:
        raise FieldError(location, f"has {count} {things}, and the limit is {most}")


def check_names(key: str, tables: Sequence[Any]) -> None:
    """Raises a `FieldError` unless each table of an array has its own name."""
    first: dict[str, int] = {}
    for i, table in enumerate(tables):
        if first.setdefault(table.name, i) != i:
            raise FieldError((key, i, "name"), f"is already taken; give each {key.replace('_', ' ')} its own name")
