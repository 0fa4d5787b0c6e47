"""Anyone's text as LaTeX that prints it, with pdflatex and its default fonts, and never runs it."""

import re
import unicodedata

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
_MATH = {
    **GREEK,
    **{"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "⪯": "preceq", "⪰": "succeq", "∈": "in", "∞": "infty"},
    **{"→": "to", "←": "leftarrow", "×": "times", "·": "cdot", "±": "pm", "∇": "nabla", "∂": "partial", "√": "surd"},
    **{"ϵ": "epsilon", "ϕ": "phi", "ς": "varsigma", "µ": "mu", "ℓ": "ell", "\\": "backslash", "~": "sim"},
}
_CHARACTERS = {
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _MATH.items()},
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: rf"\ensuremath{{{character}}}" for character in "<>|"},
    # A bracket or a star would be read as an argument of the command before it, and a backtick joins ! or ?.
    **{character: f"{{{character}}}" for character in "[]*`"},
    **{"^": r"\^{}", '"': "''", "–": "--{}", "—": "---{}", "−": r"\ensuremath{-}", "…": r"\dots{}"},
    **{"‘": "{`}", "’": "'", "“": "{``}", "”": "''", "²": r"\ensuremath{{}^2}", "³": r"\ensuremath{{}^3}"},
    **{
        character: rf"\{name}{{}}"
        for character, name in zip("ßøØæÆœŒłŁı", ("ss", "o", "O", "ae", "AE", "oe", "OE", "l", "L", "i"), strict=True)
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_LONGEST_WORD = 20


def escape(text: str, *, narrow: bool = False) -> str:
    """The text on one line. A character that the fonts lack is shown by its code point, as [U+4E2D].

    A very long word may break anywhere, and so may any word if the column is `narrow`.
    """
    escaped = []
    for word in unicodedata.normalize("NFC", text).split():
        pieces = list(map(_character, "“" + word[1:] if word.startswith('"') else word))
        breakable = narrow or len(word) > _LONGEST_WORD or any("U+" in piece for piece in pieces)
        joined = (r"\penalty500{}" if breakable else "").join(pieces)
        escaped.append(re.sub(r"-(?=-)", "-{}", joined) if "--" in word else joined)
    return " ".join(escaped)


def _character(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    if "!" <= character <= "~":
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and all(mark in _ACCENTS for mark in marks):
        for mark in marks:
            letter = rf"\{_ACCENTS[mark]}{{{letter}}}"
        return letter
    return f"{{[}}U+{ord(character):04X}{{]}}"
