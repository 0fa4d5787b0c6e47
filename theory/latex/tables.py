"""Tables whose columns are fixed shares of the line, and the table of notation."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.latex.printer import latex
from lemmalab.theory.latex.text import escape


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
    lines = [" & ".join(row) + r" \\" + gap for row in rows]
    opening = rf"{{\footnotesize\setlength{{\tabcolsep}}{{3pt}}\begin{{longtable}}{{{columns}}}"
    return "\n".join([opening, rf"\toprule {head} \endhead \bottomrule \endfoot", *lines, r"\end{longtable}}"])


def meaning(symbol: Symbol) -> str:
    """The symbol's meaning, less a closing formula in plain text, which the steps give properly."""
    return escape(re.sub(r":[^:]*[=_][^:]*$", "", symbol.meaning))


def notation(symbols: Iterable[Symbol]) -> str:
    """The symbols that have a meaning, in two columns: Latin letters first, then Greek, each in order."""
    first = {symbol.name: symbol for symbol in reversed(list(symbols)) if symbol.meaning}
    entries = sorted({(latex(symbol), meaning(symbol)) for symbol in first.values()}, key=_alphabetical)
    cells = [rf"\lemmalabsymbol{{{text}}}{words}" for text, words in entries]
    return table((), (0.5, 0.5), zip_longest(cells[::2], cells[1::2], fillvalue=""), gap="[1pt]")


def _alphabetical(entry: tuple[str, str]) -> tuple[bool, str, tuple[str, str]]:
    bare = re.sub(r"\\(bar|hat|tilde|underline|math[a-z]+|lVert|nabla)(?![a-z])|[{} ]", "", entry[0])
    return bare.startswith("\\"), bare.replace(r"\var", "\\").lower(), entry
