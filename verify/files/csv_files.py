"""The ways in which a CSV file can be read as a matrix.

Every separator and every placing of labels that the text allows gives a reading, and none is preferred. If there are
several, the model's shapes or the user's keys must leave exactly one.
"""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from lemmalab.verify.files import numbers
from lemmalab.verify.files.csv_labels import MISSING, Row, Table, table_of
from lemmalab.verify.files.numbers import Rows

DELIMITERS = (",", ";", "\t", " ")
# By decimal mark: a number whose thousands are set off by the other one.
_GROUPED = {
    decimal: re.compile(rf"[+\-−]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+([{decimal}][0-9]*)?")
    for decimal, group in (".,", ",.")
}
_DIGITS = re.compile(r"[+\-−]?[0-9.,]*[0-9]([eE][+-]?[0-9]+)?")
# Row labels that show a line split at the wrong mark, or a spreadsheet's row of totals.
_DOUBTFUL_LABEL = re.compile(r".*[,;\t][+\-−]?[0-9.]+|(grand )?totals?|sum", re.IGNORECASE)
# What pandas calls a column of row labels that it has read back as data.
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")


@dataclass(frozen=True)
class Layout:
    """What the keys beside `file` say. None leaves it to the text."""

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    row_labels: bool | None = None


class _DecimalsOrThousands(ValueError):
    """Two readings of one shape, which only the key `decimal` can settle."""


def readings(text: str, layout: Layout, check: Callable[[int], None]) -> dict[Rows, Mapping[str, Any]]:
    """Each matrix that the text may stand for, with the keys that choose it. `check` is given the count of entries.

    If there is none, the fault that is raised is that of the separator under which the most cells are numbers.
    """
    found: dict[Rows, Mapping[str, Any]] = {}
    faults: list[tuple[float, ValueError]] = []
    for delimiter in [layout.delimiter] if layout.delimiter else DELIMITERS:
        rows: list[Row] = []
        try:
            rows = _rows(text, delimiter)
            table = table_of(rows, delimiter, layout.row_labels)
            if layout.delimiter or _may_separate(delimiter, table, layout):
                for matrix, keys in _matrices(table, delimiter, layout, check):
                    found.setdefault(matrix, keys)
        except _DecimalsOrThousands:
            raise
        except ValueError as error:
            cells = [cell for row in rows[-50:] for cell in row.filled]
            faults.append((sum(bool(_DIGITS.fullmatch(cell)) for cell in cells) / max(len(cells), 1), error))
    if not found:
        raise max(faults, key=lambda fault: fault[0])[1]
    return found


def _rows(text: str, delimiter: str) -> list[Row]:
    """Those that are not empty. Unless it is the separator, a semicolon may end a row, as in MATLAB."""
    lines = [line.strip(" ") for line in text.splitlines()]
    lines = lines if delimiter == ";" else [line.removesuffix(";") for line in lines]
    reader, rows, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], 0
    try:
        for cells in reader:
            rows.append(Row(start + 1, lines[start], [cell.strip() for cell in cells]))
            start = reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {start + 1}: {error}") from None
    return [row for row in rows if any(row.cells)]


def _may_separate(delimiter: str, table: Table, layout: Layout) -> bool:
    """A separator must occur among the numbers. In a single column none does, so `1,5` is two entries, unless the comma
    is declared a decimal mark or the column has one name in quotes, as from R's `write.csv2`."""
    if delimiter == ",":
        return layout.decimal != "," or any("," in cell for row in table.body for cell in row.cells)
    named = table.names is not None and table.names.quoted[0] and not table.body[0].quoted[0]
    return table.split or (delimiter == ";" and (named or layout.decimal == ","))


def _matrices(
    table: Table, delimiter: str, layout: Layout, check: Callable[[int], None]
) -> list[tuple[Rows, Mapping[str, Any]]]:
    """The readings with one separator. A fault in any of them is raised, since that may be the one that is meant."""
    found: list[tuple[Rows, Mapping[str, Any]]] = []
    for header in table.headers(layout.row_labels) if layout.header is None else [layout.header]:
        for labelled in table.row_labels(header) if layout.row_labels is None else [layout.row_labels]:
            rows = table.below(header)
            for row in rows if labelled and layout.row_labels is None else ():
                if _DOUBTFUL_LABEL.fullmatch(row.cells[0]):
                    raise ValueError(
                        f"line {row.line}: {row.cells[0][:40]!r} may not label a row of the matrix; "
                        "correct the line, or add row_labels = true if it does"
                    )
            for name in table.names.cells[labelled:] if table.names and layout.row_labels is None else ():
                if _SAVED_INDEX.fullmatch(name):
                    raise ValueError(
                        f"the column {name!r} may hold pandas' row labels; delete it, or say whether the first column "
                        "holds labels with row_labels = true or row_labels = false"
                    )
            rows = [replace(row, cells=row.cells[1:]) for row in rows] if labelled else rows
            check(sum(len(row.cells) for row in rows))
            if not (rows and rows[0].cells):
                raise ValueError("holds labels, but no numbers")
            keys = {"delimiter": delimiter, "header": header, "row_labels": labelled}
            found.append((_numbers(rows, layout.decimal or _decimal_mark(rows, delimiter), keys), keys))
    return found


def _numbers(rows: Sequence[Row], decimal: str, keys: Mapping[str, Any]) -> Rows:
    matrix: list[tuple[Fraction, ...]] = []
    for row in rows:
        entries: list[Fraction] = []
        try:
            entries.extend(_number(cell, decimal) for cell in row.cells)
        except ValueError as error:
            first = {"header": not matrix, "row_labels": not entries}
            mends = [f"{key} = true" for key in first if first[key] and not keys[key]]
            advice = f"; if this is a label, add {' or '.join(mends)} beside the key file" if mends else ""
            raise ValueError(f"line {row.line}: {error}{advice}") from None
        matrix.append(tuple(entries))
    return tuple(matrix)


def _decimal_mark(rows: Sequence[Row], delimiter: str) -> str:
    """Raises if a mark may also set off thousands: a point between semicolons, or a comma between anything else."""
    marked = {
        mark: [(row.line, cell) for row in rows for cell in row.cells if mark in cell and _DIGITS.fullmatch(cell)]
        for mark in ".,"
    }
    usual, other = ",." if delimiter == ";" else ".,"
    if not marked[other]:
        return usual
    grouped = all(_GROUPED[usual].fullmatch(cell) for _, cell in marked[other])
    if grouped or marked[usual]:
        line, cell = marked[other][0]
        raise (_DecimalsOrThousands if grouped else ValueError)(
            f"line {line}: the '{other}' in {cell[:40]} may mark decimals or thousands; "
            f'add decimal = "{other}" for the first, or decimal = "{usual}" for the second'
        )
    return other


def _number(cell: str, decimal: str) -> Fraction:
    if not cell:
        raise ValueError("a cell is empty; write 0 if that is meant")
    if MISSING.fullmatch(cell):
        raise ValueError(f"{cell!r} marks a missing value; give the number")
    group = "." if decimal == "," else ","
    if group in cell and _DIGITS.fullmatch(cell) and not _GROUPED[decimal].fullmatch(cell):
        raise ValueError(f'{cell[:40]!r} is not a number with decimal = "{decimal}"')
    return numbers.number(cell.replace(group, "").replace(decimal, ".") if _DIGITS.fullmatch(cell) else cell)
