"""Tables whose columns are fixed shares of the line, and the table of notation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.latex.printer import latex
from lemmalab.theory.latex.text import escape

# In a meaning, a letter on its own, or the name of a small parameter, is mathematics.
_LETTER = re.compile(r"([B-HJ-Zb-z]|epsilon|delta)(-th|[,.;:]?)")


def table(
    header: Sequence[str], shares: Sequence[float], rows: Iterable[Sequence[str]], *, right: int = 99, gap: str = ""
) -> str:
    """A table of LaTeX cells that may run over pages. Columns from number `right` on are set flush right."""
    columns = "".join(
        rf">{{\ragged{'left' if place >= right else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr{share - 0.001:.3f}\linewidth-2\tabcolsep}}"
        for place, share in enumerate(shares)
    )
    head = " & ".join(header) + r" \\ \midrule" if header else ""
    body = f" \\\\{gap}\n".join(" & ".join(row) for row in rows)
    opening = r"{\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.25}"
    opening += rf"\begin{{longtable}}{{{columns}}}"
    return "\n".join([opening, rf"\toprule {head} \endhead \bottomrule \endfoot", body + r" \\", r"\end{longtable}}"])


def meaning(symbol: Symbol) -> str:
    """The symbol's meaning, less a closing formula in plain text, which the steps give properly."""

    def word(text: str) -> str:
        match = _LETTER.fullmatch(text)
        if match is None:
            return escape(text)
        return rf"$\{match[1]}${match[2]}" if len(match[1]) > 1 else f"${match[1]}${match[2]}"

    return " ".join(map(word, re.sub(r":[^:]*[=_][^:]*$", "", symbol.meaning).split()))


def notation(sections: Mapping[str, Sequence[Symbol]]) -> str:
    """The symbols that have a meaning, each under the title of the section in which it first appears."""
    rows: list[Sequence[str]] = []
    seen: set[str] = set()
    for title, symbols in sections.items():
        fresh = {symbol.name: symbol for symbol in reversed(symbols) if symbol.meaning and symbol.name not in seen}
        ordered = sorted(fresh.values(), key=symbols.index)
        seen.update(fresh)
        cells = [rf"\lemmalabsymbol{{{latex(symbol)}}}{meaning(symbol)}" for symbol in ordered]
        if cells and len(sections) > 1:
            span = r"p{\dimexpr0.998\linewidth-2\tabcolsep}"
            heading = rf"\multicolumn{{2}}{{{span}}}{{\rule{{0pt}}{{12pt}}\emph{{{escape(title)}}}}} \\* "
            cells[0] = heading + cells[0]
        rows += zip_longest(cells[::2], cells[1::2], fillvalue="")
    return table((), (0.5, 0.5), rows)
