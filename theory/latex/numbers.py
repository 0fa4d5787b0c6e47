"""The numbers of one case, and their layout in tables that stay inside the page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.latex.printer import latex
from lemmalab.theory.latex.tables import meaning, table
from lemmalab.theory.latex.text import escape

_MOST_MEMBERS = 12  # shown for one quantity
_MOST_ROWS = 10
_MATRIX_WIDTH = 58  # in digits: what fits on the narrow page of the plain article class
_LONGEST_NAME = 40
_DECIMAL = re.compile(r"([+-]?\d*\.?\d+\.?)(?:[eE]([+-]?\d+))?")


@dataclass(frozen=True)
class Entry:
    """One value, as rows of decimal strings: a scalar is 1 by 1 and a vector one column.

    `members` name the members of the symbol's indices. `radius` bounds the error of each entry, or is None for a
    float that nothing has verified.
    """

    symbol: Symbol
    members: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    radius: str | None


@dataclass(frozen=True)
class Numbers:
    """The values of a case. `title` and `note` are plain text."""

    title: str
    entries: tuple[Entry, ...]
    note: str = ""


def numbers_section(numbers: Numbers) -> Iterator[str]:
    """The paragraphs and tables that show the numbers."""
    if numbers.note:
        yield rf"{{\raggedright {escape(numbers.note)}\par}}"
    if not numbers.entries:
        return
    everyone = list(dict.fromkeys(name for entry in numbers.entries for name in entry.members))
    shown = everyone[:_MOST_MEMBERS]
    yield (
        r"\noindent Values are rounded to the digits shown, and a radius bounds their error before that rounding. "
        "A dagger marks a value that is not verified."
        + (f" Values are shown for the first {len(shown)} of {len(everyone)} names." if shown != everyone else "")
    )
    entries = [entry for entry in numbers.entries if set(entry.members) <= set(shown)]
    scalars = [entry for entry in entries if len(entry.rows) == 1 == len(entry.rows[0]) and len(entry.members) < 2]
    if single := [entry for entry in scalars if not entry.members]:
        rows = [(f"${latex(e.symbol)}$", meaning(e.symbol), _value(e), _radius([e])) for e in single]
        yield table(("", "Meaning", "Value", "Radius"), (0.16, 0.44, 0.25, 0.15), rows, right=2)
    for start in range(0, len(shown), 3):
        yield from _by_member([entry for entry in scalars if entry.members], shown[start : start + 3])
    for symbol, group in _by_symbol([entry for entry in entries if entry not in scalars]).items():
        items = "\n\\hspace{2em plus 1em}".join(map(_array, group))
        heading = rf"\medskip ${latex(symbol)}$: {meaning(symbol)}\par\nobreak\smallskip"
        yield rf"{{\small\raggedright\lineskip=4pt\lineskiplimit=4pt{heading} {items}\par}}"


def _by_symbol(entries: Sequence[Entry]) -> dict[Symbol, list[Entry]]:
    groups: dict[Symbol, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.symbol, []).append(entry)
    return groups


def _by_member(entries: Sequence[Entry], names: Sequence[str]) -> Iterator[str]:
    rows = []
    for symbol, group in _by_symbol([entry for entry in entries if entry.members[0] in names]).items():
        values = {entry.members[0]: _value(entry) for entry in group}
        rows.append((f"${latex(symbol)}$", *(values.get(name, "") for name in names), _radius(group)))
    if rows:
        yield table(("", *map(_name, names), "Radius"), (0.19, *[0.22] * len(names), 0.15), rows, right=1)


def _name(name: str) -> str:
    return escape(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…", narrow=len(name) > 6)


def _decimal(text: str) -> str:
    """A decimal string for math mode."""
    match = _DECIMAL.fullmatch(text)
    if match is None:
        return {"inf": r"\infty", "-inf": r"-\infty"}.get(text, rf"\text{{{escape(text)}}}")
    return match[1] if match[2] is None else rf"{match[1]}{{\cdot}}10^{{{int(match[2])}}}"


def _value(entry: Entry) -> str:
    # A very long decimal may break between digits.
    digits = re.sub(r"(\d{6})(?=\d{4})", r"\1\\allowbreak ", _decimal(entry.rows[0][0]))
    return f"${digits}$" + (r"\rlap{$^\dagger$}" if entry.radius is None else "")


def _radius(entries: Sequence[Entry]) -> str:
    radii = [entry.radius for entry in entries if entry.radius is not None]
    return f"${_decimal(max(radii, key=Decimal))}$" if radii else ""


def _array(entry: Entry) -> str:
    """A matrix with its name and radius, cut to its top left corner if it is too large."""
    height, width = len(entry.rows), len(entry.rows[0])
    rows, used, columns = entry.rows[:_MOST_ROWS], 0, 0
    while columns < width:
        used += max(len(row[columns]) + ("e" in row[columns]) for row in rows) + 2
        if columns and used > _MATRIX_WIDTH:
            break
        columns += 1
    dots = [r"\cdots"] if columns < width else []
    lines = [[*map(_decimal, row[:columns]), *dots] for row in rows]
    if len(rows) < height:
        lines.append([r"\vdots"] * columns)
    body = r" \\ ".join(" & ".join(line) for line in lines)
    text = rf"$\left[\begin{{array}}{{@{{\,}}{'r' * len(lines[0])}@{{\,}}}} {body} \end{{array}}\right]"
    text += r"^\dagger$" if entry.radius is None else rf"\penalty200{{}}\pm {_decimal(entry.radius)}$"
    if (len(rows), columns) != (height, width):
        text += rf" \mbox{{(the first ${len(rows)} \times {columns}$ of ${height} \times {width}$ entries)}}"
    return (", ".join(map(_name, entry.members)) + r":\penalty300\ " if entry.members else "") + text
