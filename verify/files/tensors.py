"""Field types for exact tables with any number of axes, and for tables whose rows are probability laws."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from lemmalab.verify.files import numbers
from lemmalab.verify.files.fields import FieldError, note
from lemmalab.verify.files.references import array_in
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import as_fraction

MOST_ENTRIES = 2_000_000
_ROUNDING = 1e-12  # of the sum of a row of doubles
_NEAR = fmpq(1, 50)  # a row whose sum is this near to 1 is taken for one of rounded decimals
_NORMALISED = "missed a sum of 1 by binary rounding alone, and were normalised"


def check_entries(count: int) -> None:
    """Refuses a table that is past the limit, before it is built."""
    if count > MOST_ENTRIES:
        raise numbers.TooLarge(f"has {count} entries, and the limit is {MOST_ENTRIES}")


def place(position: Sequence[int | np.integer]) -> str:
    """Such as `[1][0]`."""
    return "".join(f"[{each}]" for each in position)


def _cells(value: Any, info: ValidationInfo) -> Any:
    """The entries as they were written."""
    if isinstance(value, dict):
        return array_in(value, info.context, check_entries)
    if isinstance(value, str):
        return np.array(numbers.matlab_rows(value), dtype=object)
    level, shape = [value], list[int]()
    while level and isinstance(level[0], list | tuple) and len(shape) < 8:
        for k, row in enumerate(level):
            if not isinstance(row, list | tuple) or len(row) != len(level[0]):
                first, here = place([0] * len(shape)), place(np.unravel_index(k, shape))
                raise ValueError(f"row {here} must be a list of {len(level[0])} entries, as row {first} is")
        shape.append(len(level[0]))
        check_entries(len(level) * shape[-1])
        level = [entry for row in level for entry in row]
    return np.fromiter(level, dtype=object, count=len(level)).reshape(shape)


def _exact(cells: Any, layouts: Sequence[str]) -> Any:
    """An array of `fmpq`. A number stands for a table of one entry, and a vector may come as a row or a column."""
    if not cells.size:
        raise ValueError("is empty; give at least one entry")
    axes = [layout.count("[") for layout in layouts]
    if cells.ndim not in axes and (cells.size == 1 or (axes == [1] and cells.size in cells.shape)):
        cells = cells.reshape([-1] + [1] * (axes[0] - 1))
    if cells.ndim not in axes:
        raise ValueError(f"has brackets {cells.ndim} deep, but must be laid out as {' or '.join(layouts)}")
    entries = cells.ravel().tolist()
    for k, entry in enumerate(entries):
        try:
            is_double = type(entry) is float and math.isfinite(entry)
            entries[k] = scalars.exact(entry if is_double else numbers.number(entry))
        except ValueError as error:
            raise ValueError(f"entry {place(np.unravel_index(k, cells.shape))}: {error}") from None
    return np.fromiter(entries, dtype=object, count=cells.size).reshape(cells.shape)


def _rounding(kind: type) -> fmpq:
    """How far a probability, or the sum of a row, may be off by rounding in this type of number. Decimals are exact."""
    if not issubclass(kind, float | np.floating):
        return fmpq(0)
    return scalars.exact(min(max(_ROUNDING, 16 * float(np.finfo(kind).eps)), 2e-3))


def _slack(cells: Any) -> fmpq:
    """The rounding tolerance of the least precise number type in the table."""
    return max(map(_rounding, set(map(type, cells.flat)) if cells.dtype.hasobject else [cells.dtype.type]))


def _clip_negatives(table: Any, cells: Any, info: ValidationInfo) -> None:
    """Sets to 0 each binary float that is negative by rounding alone."""
    for k in np.flatnonzero(table < 0):
        if -table.flat[k] <= _rounding(type(cells.flat[k])):
            table.flat[k] = fmpq(0)
            note(info, f"entries of {info.field_name} were below 0 by binary rounding alone, and were set to 0")


def _advice_on_sum(row: Any) -> str:
    """What to change in a row that does not sum to 1. It suggests the fractions that rounded decimals may stand for."""
    guess = [as_fraction(entry).limit_denominator(max(12, len(row))) for entry in row]
    if abs(row.sum() - 1) > _NEAR:
        return "make it a probability law"
    if (
        sum(guess) == 1
        and len(row) <= 12
        and all(abs(scalars.exact(g) - x) < _NEAR / 4 for g, x in zip(guess, row, strict=True))
    ):
        return "decimals are read exactly, so write fractions in quotes: [" + ", ".join(f'"{g}"' for g in guess) + "]"
    return 'decimals are read exactly, so write fractions in quotes, such as "1/3", or adjust one entry'


def _normalised_rows(table: Any, slack: fmpq, info: ValidationInfo) -> Any:
    """Checks that each row is a probability law. An error of at most `slack` in its sum goes into its largest entry."""
    for position in np.ndindex(table.shape[:-1]):
        row, name = table[position], f"row {place(position)} " if position else ""
        if min(row) < 0:
            entry = f"{scalars.decimal(min(row)).normalize():.3g}"
            raise ValueError(f"{name}has a negative entry, {entry} at {row.argmin()}; make it a probability law")
        if excess := row.sum() - 1:
            if abs(excess) > slack:
                total = f"1 {'+' if excess > 0 else '-'} {scalars.decimal(abs(excess)):.1g}"
                total = total if abs(excess) < fmpq(1, 10**9) else f"{scalars.decimal(excess + 1).normalize():.10g}"
                raise ValueError(f"{name}sums to {total}, not to 1; {_advice_on_sum(row)}")
            row[row.argmax()] -= excess
            note(info, f"rows of {info.field_name} {_NORMALISED} in their largest entry")
    return table


def _doubly_stochastic(square: Any, slack: fmpq) -> Any | None:
    """An exactly doubly stochastic matrix near this one, if all its sums are within `slack` of 1; otherwise None.

    The entries are the edges of a bipartite graph on the rows and columns. Each sum is corrected in one entry of a
    maximum spanning tree, from the leaves to the root.
    """
    from scipy.sparse import csgraph

    size, corrected = len(square), square.copy()
    lines = [*corrected, *corrected.T]
    if square.min() < 0 or max(abs(line.sum() - 1) for line in lines) > slack:
        return None
    graph = np.zeros((2 * size, 2 * size))
    graph[:size, size:] = -np.frompyfunc(float, 1, 1)(square).astype(float)
    forest = csgraph.minimum_spanning_tree(graph)
    for root in np.unique(csgraph.connected_components(forest, directed=False)[1], return_index=True)[1]:
        order, parents = csgraph.breadth_first_order(forest, root, directed=False)
        for node in order[:0:-1]:
            lines[node][parents[node] % size] -= lines[node].sum() - 1
    return corrected if corrected.min() >= 0 and all(line.sum() == 1 for line in lines) else None


def _normalised_weights(table: Any, slack: fmpq, info: ValidationInfo) -> Any:
    """Makes each nearly doubly stochastic matrix exactly so, which normalising its rows alone would not do."""
    for square in table.reshape(-1, *table.shape[-2:]) if slack and table.shape[-1] == table.shape[-2] else ():
        if (corrected := _doubly_stochastic(square, slack)) is not None and (corrected != square).any():
            square[:] = corrected
            note(info, f"rows and columns of {info.field_name} {_NORMALISED}")
    return table


def tensor(*layouts: str, laws: bool = False, mixing: bool = False, advice: str = "") -> PlainValidator:
    """The validator of a table laid out as one of `layouts`, such as "[state][action]".

    The rows of `laws` sum to 1. So do those of `mixing` weights, and their columns too if they nearly do. `advice` is
    appended to the error for a table that is too large.
    """

    def validate(value: Any, info: ValidationInfo) -> Any:
        try:
            cells = _cells(value, info)
        except numbers.TooLarge as error:
            raise numbers.TooLarge(f"{error}{advice}") from None
        table = _exact(cells, layouts)
        if not (laws or mixing):
            return table
        _clip_negatives(table, cells, info)
        table = _normalised_weights(table, _slack(cells), info) if mixing else table
        return _normalised_rows(table, _slack(cells), info)

    return PlainValidator(validate)


def texts(table: Any) -> Any:
    """Nested lists of rational strings."""
    return np.frompyfunc(str, 1, 1)(table).tolist()


AS_TEXTS = PlainSerializer(texts)


def check_axes(location: tuple[str | int, ...], table: Any, shape: Sequence[int], why: str) -> None:
    """Raises a `FieldError` unless the table is absent or has the shape."""
    if table is not None and table.shape != tuple(shape):
        found, wanted = (" by ".join(map(str, each)) for each in (table.shape, shape))
        raise FieldError(location, f"has the shape {found}, but must have {wanted}: {why}")
