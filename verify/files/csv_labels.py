"""Titles, headers and row labels in a table of text.

Words are labels. Numbers are labels for certain only by an empty corner, or in R's quotes. Numbers that count up, as
pandas' and R's own labels do, may be labels or data.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

MISSING = re.compile(r"-?nan|<?na>?|n/a|null|none|missing|#[a-z/0]+[!?]|#n/a|[-.?]", re.IGNORECASE)
_NUMBER_OR_SLIP = re.compile(r"[^\w#]*\d(?!.*[^\W\d_]{3}).*|[+\-−]?inf(inity)?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """The cells of one line."""

    line: int
    text: str
    cells: list[str]

    @property
    def quoted(self) -> tuple[bool, bool]:
        """Whether the first cell is in quotes, and whether the last is."""
        return self.text.startswith('"'), self.text.endswith('"')

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]


def is_word(cell: str) -> bool:
    """Whether the cell can only be a label."""
    return bool(cell) and not (_NUMBER_OR_SLIP.fullmatch(cell) or MISSING.fullmatch(cell))


def _counts(cells: Sequence[str], *starts: int) -> bool:
    return any(all(cell == str(k) for k, cell in enumerate(cells, start)) for start in starts)


@dataclass(frozen=True)
class Table:
    """`body` runs from the first row with a number. `names` is the row of words above it, if that names its columns.

    Both have one cell for each column that is not empty. `split` is whether the separator occurs in the body.
    """

    names: Row | None
    body: list[Row]
    split: bool

    def below(self, header: bool) -> list[Row]:
        """The rows of numbers."""
        return self.body[1:] if header and self.names is None else self.body

    def headers(self, row_labels: bool | None) -> list[bool]:
        """The possible answers to whether there is a header."""
        if self.names or len(self.body) == 1:
            return [self.names is not None]
        first, second = self.body[:2]
        (corner, *names), column = first.cells, [row.cells[0] for row in self.body[1:]]
        worded = all(map(is_word, column))
        if all(first.quoted) and not second.quoted[1] and _counts(first.filled, 0, 1):
            return [True]
        if names and not corner:
            return [worded or bool(row_labels) or _counts(names, 0) or (_counts(names, 1) and _counts(column, 0, 1))]
        if names and is_word(corner):
            if worded:
                return [False, True] if _counts(names, 0, 1) else [False]
            return [_counts(names, 0) and _counts(column, 0, 1)]
        return [False, True] if _counts(first.cells, 0) or (all(first.quoted) and not second.quoted[1]) else [False]

    def row_labels(self, header: bool) -> list[bool]:
        """The possible answers to whether the first column holds labels."""
        rows = self.below(header)
        if not rows or len(rows[0].cells) == 1:
            return [False]
        column = [row.cells[0] for row in rows]
        counts, quoted = _counts(column, 0, 1), all(row.quoted == (True, False) for row in rows)
        if all(map(is_word, column)) or (counts and quoted):
            return [True]
        top = self.names or (self.body[0] if header else None)
        if top is None:
            return [False, True] if _counts(column, 0) or (quoted and "," not in "".join(column)) else [False]
        if not top.cells[0]:
            return [True] if counts or _counts(top.cells[1:], 0) or quoted else [False, True]
        if not top.cells[-1]:  # `write.table` gives the labels' column no name
            return [True] if quoted else [False, True]
        if top is not self.names:
            return [is_word(top.cells[0])]
        return [False, True] if _counts(column, 0) or (counts and len(rows) > 1) else [False]


def table_of(rows: Sequence[Row], delimiter: str, row_labels: bool | None) -> Table:
    """Sets aside the rows of words at the top, and the columns with neither a number nor a name."""
    start = next((k for k, row in enumerate(rows) if not _is_title(row, rows[-1], delimiter)), None)
    if start is None:
        raise ValueError("holds no numbers")
    body, names = rows[start:], rows[start - 1] if start else None
    columns = {j for row in body for j, cell in enumerate(row.cells) if cell}
    labelled = bool(row_labels) or _counts([row.cells[0] for row in body], 1)
    if names and not _is_header(names, len(columns), delimiter, labelled=labelled):
        names = None
    if names and delimiter != " " and len(names.filled) > 1:
        columns |= {j for j, cell in enumerate(names.cells) if cell and j < max(len(row.cells) for row in body)}
    kept = sorted(columns)

    def fitted(row: Row) -> Row:
        return replace(row, cells=[row.cells[j] if j < len(row.cells) else "" for j in kept])

    return Table(names and fitted(names), list(map(fitted, body)), any(len(row.cells) > 1 for row in body))


def _is_title(row: Row, last: Row, delimiter: str) -> bool:
    """Whether it is a row of words or a comment. Between spaces, a title such as "Stage 1 of 2" falls into cells."""
    first, *others = row.filled
    if is_word(first) and (first.startswith("#") or all(map(is_word, others))):
        return True
    could_be_data = len(row.filled) == len(last.filled) and not any(map(is_word, others))
    return delimiter == " " and is_word(first) and not could_be_data and not is_word(last.filled[0])


def _is_header(row: Row, width: int, delimiter: str, *, labelled: bool) -> bool:
    """Whether a row of words has about a name for each column, where a title has one cell.

    If the rows may be `labelled`, their first column needs no name.
    """
    if row.text.startswith("#"):
        return False
    if len(row.filled) == 1 and width > 1:
        return width == 2 and (labelled or row.quoted[0] or not row.cells[0])
    return delimiter != " " or len(row.cells) in (width - 1, width)
