r"""The plain text behind each `\text{...}` in a case's formulas, for a report that is not in LaTeX."""

import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from lemmalab.theory.language.names import latex_name
from lemmalab.theory.latex.text import escape
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.vocabulary import QuantityAt, member_latex


def quoted_text(case: Case) -> dict[str, str]:
    """Maps LaTeX to the text that it was made from: users' names, and the words for a quantity that has no letter."""
    names = {name for line in _lines(case.claim_keys) for name in re.findall(r"\w+", normalize("NFC", line))}
    members = {member for each in case.quantities if isinstance(each, QuantityAt) for member in each.members}
    unlettered = (each.symbol for each in case.quantities if not each.symbol.latex)
    words = {word for symbol in unlettered for word in (symbol.meaning or symbol.name).split()}
    return {
        **{rf"\text{{{escape(word)}}}": word for word in words if escape(word) != word},
        **{latex_name(name): name for name in names if r"\textit" in latex_name(name)},
        **{member_latex(member): member for member in members},
    }


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _lines(each)
