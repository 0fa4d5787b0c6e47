"""Users' names as LaTeX."""

import re
import unicodedata

from lemmalab.theory.latex.text import GREEK, escape

_LETTERS = {
    **{name: name for name in (*GREEK.values(), "varepsilon", "varphi", "ell")},
    **GREEK,
    "eps": "varepsilon",
    "ε": "varepsilon",
    "ϵ": "epsilon",
}


def latex_name(name: str) -> str:
    """Such as \\alpha_{t} for alpha_t, or K_{1} for K1. Whatever is not a plain letter or a Greek one stays text."""
    if member := re.fullmatch(r"(\w+)\[([-\d,]+)\]", name):
        return f"{{{latex_name(member[1])}}}_{{{member[2]}}}"
    match = re.fullmatch(r"([^\W\d_]+?)(?:_([^\W_]+)|([0-9₀-₉]+))?", name)
    if match is None:
        return rf"\textit{{{escape(name)}}}"
    stem, below = match[1], match[2] or match[3]
    letter = _word(stem, "mathit")
    # Spaced like an operator, a name of several letters stands apart from its neighbours in a product.
    letter = rf"\mathop{{{letter}}}\nolimits" if letter.startswith(r"\mathit") else letter
    if below == "star":
        return letter + r"_{\star}"
    return letter + (f"_{{{_word(unicodedata.normalize('NFKC', below), 'mathrm')}}}" if below else "")


def _word(word: str, font: str) -> str:
    if word in _LETTERS:
        return "\\" + _LETTERS[word]
    if word.isascii() and word.isalnum():
        return word if len(word) == 1 or word.isdigit() else rf"\{font}{{{word}}}"
    return rf"\textit{{{escape(word)}}}"
