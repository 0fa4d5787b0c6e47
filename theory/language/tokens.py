"""A line as tokens that know where they stand, and the error that marks a place in it."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from typing import NoReturn

LONGEST_LINE = 4000  # characters
_MOST_DIGITS = 400
_LARGEST_EXPONENT = 400

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_SPELLINGS = {
    **dict.fromkeys("≤⩽≦", "<="),
    **dict.fromkeys("≥⩾≧", ">="),
    **dict.fromkeys("⪯≼", "<<"),
    **dict.fromkeys("⪰≽", ">>"),
    **dict.fromkeys("−–‐", "-"),
    **dict.fromkeys("×·⋅∗", "*"),
    **{"**": "^", "∈": "in", "∞": "inf", "÷": "/", "ᵀ": ".T", "^⊤": ".T", "⊤": ".T", ":=": "="},
    **dict.fromkeys("⇒⟹", "implies"),
    **dict.fromkeys("⇔⟺", "iff"),
    **{"≠": "!=", "∼": "~"},
}
_HINTS = {
    **dict.fromkeys("'’′", "write the transpose as A.T"),
    "‖": "write norm(x), or norm(A, 2) for a matrix",
    "√": "write sqrt(x)",
    "≺": "write a strict order as lambda_min(Y - X) > 0",
    "≻": "write a strict order as lambda_min(X - Y) > 0",
    **dict.fromkeys("!¬", "write a negation with not, and a factorial as factorial(k)"),
    **dict.fromkeys("&∧", "write and"),
    "∨": "write or",
    "→": "write A implies B, or limit(x[t] for t in 0..inf)",
    "↔": "write A iff B",
    "∀": "the variables under vars are for all their values; or end the line with `for t in 0..T`",
    "∃": 'declare a constant as exists = ["C: positive"], or write any(RELATION for y in KIND)',
    "∑": "write sum(e for i in 1..N)",
    "∏": "write prod(e for i in 1..N)",
    "∫": "write integral(e for s in [a, b])",
    **dict.fromkeys("∇∂", "write grad(expression, X), or grad(f, point)"),
    **dict.fromkeys("⟨〈", "write an inner product as x @ y"),
    "⊗": "write kron(A, B)",
    **dict.fromkeys("⊙∘", "write x * y for vectors, and hadamard(A, B) for matrices"),
    "⌊": "write floor(x)",
    "⌈": "write ceil(x)",
    "%": "write mod(a, b)",
    "?": "write cases as a if RELATION else b",
    "…": "write a range as a..b",
    "{": "group with round brackets; an index is x[t+1], and a range 1..N",
    "\\": "this is not LaTeX: write names such as alpha, and functions such as sqrt(x)",
    ".": "write a range as a..b, a transpose as A.T, and functions with no prefix; * on vectors is already entrywise",
    ";": "write a matrix by rows, as [[a, b], [c, d]], and one vector above another as stack(x, y)",
}
_COMMANDS = {  # of LaTeX, by the sign that each stands for
    **{"sum": "∑", "prod": "∏", "int": "∫", "forall": "∀", "exists": "∃", "nabla": "∇", "langle": "⟨", "sqrt": "√"},
    **{"succ": "≻", "prec": "≺", "otimes": "⊗", "top": "'", "implies": "→", "iff": "↔", "lVert": "‖"},
}
_PASTED = "".join(key for key in _SPELLINGS if len(key) == 1)
_LETTER = rf"(?![{_SUPERSCRIPTS}ᵀ])\w"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+(?:\.(?![T.])[0-9]*)?|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<superscript>[{_SUPERSCRIPTS}]+)
    |(?P<mark>\.\.|\.T(?!\w)|!=|\^⊤|\*\*|<=|>=|==|<<|>>|:=|[-+*/@^<>=~|(),:\[\]{_PASTED}])
    |(?P<name>(?!\d){_LETTER}(?:{_LETTER}|[\u0300-\u036f])*)
    |(?<![\w)\]])(?P<text>'[^']*'|"[^"]*"|‘[^’]*’|“[^”]*”)
    |(?P<space>[\s\u200b\ufeff]+)""",
    re.VERBOSE,
)


class LanguageError(ValueError):
    """A fault in a line, shown with the place marked."""

    def __init__(self, message: str, line: str, start: int, end: int) -> None:
        first = max(0, start - 40)
        shown = "".join(" " if each.isspace() or each == "\b" else each for each in line[first : first + 72])
        marks = " " * (start - first) + "^" * max(1, min(end, first + 72) - start)
        super().__init__(f"{message}\n    {shown}\n    {marks}")
        self.line, self.end = line, end


@dataclass(frozen=True)
class Node:
    """A token, or a part of a syntax tree, whose kinds are described in `syntax`. A token's `text` is as written."""

    kind: str
    text: str
    line: str
    start: int
    end: int
    parts: tuple["Node", ...] = ()

    @property
    def source(self) -> str:
        """The text that it was read from, with single spaces."""
        return " ".join(self.line[self.start : self.end].split())

    @property
    def bare_name(self) -> "Node":
        """The name with which a call or an index begins."""
        return Node("name", self.text, self.line, self.start, self.start + len(self.text))

    def names(self) -> list["Node"]:
        """All names in it, apart from those that are called."""
        return [self] if self.kind == "name" else [name for part in self.parts for name in part.names()]

    def fail(self, message: str) -> NoReturn:
        """Raises the error of a fault at this place."""
        raise LanguageError(message, self.line, self.start, self.end)

    def number(self) -> Fraction:
        """The value of a number, exactly."""
        digits, _, exponent = self.text.lower().partition("e")
        if len(self.text) > _MOST_DIGITS or abs(int(exponent or 0)) > _LARGEST_EXPONENT:
            self.fail(f"a number may have at most {_MOST_DIGITS} digits, and an exponent up to {_LARGEST_EXPONENT}")
        return Fraction(digits) * Fraction(10) ** int(exponent or 0)


def tokens_of(line: str) -> list[Node]:
    """The tokens of a line, and then one of the kind "end"."""
    if len(line) > LONGEST_LINE:
        message = f"the line has {len(line)} characters, and the limit is {LONGEST_LINE}; name its parts under let"
        raise LanguageError(message, line, LONGEST_LINE, LONGEST_LINE + 1)
    if escape := re.search(r"[\x08\f](?=[a-z])", line):  # TOML and Python read \beta and \frac as escapes
        raise LanguageError("cannot read a backslash: " + _HINTS["\\"], line, *escape.span())
    tokens, position = [], 0
    while position < len(line):
        match = _TOKEN.match(line, position)
        if match is None:
            command = re.match(r"\\([a-zA-Z]+)", line[position:])
            sign = _COMMANDS.get(command[1], "\\") if command else line[position]
            hint = _HINTS.get(sign, "it has no meaning here")
            raise LanguageError(f"cannot read {line[position]!r}: {hint}", line, position, position + 1)
        text, span = match[0], match.span()
        if match["number"]:
            tokens.append(Node("number", text.replace("−", "-"), line, *span))
        elif match["superscript"]:
            exponent = unicodedata.normalize("NFKC", text.removeprefix("⁻"))
            if not exponent.isdigit():
                raise LanguageError("a superscript must be a whole number", line, *span)
            if line[match.end() :].lstrip().startswith(("^", "**")):
                raise LanguageError("a power of a superscript could be read in two ways; add brackets", line, *span)
            tokens += [Node("mark", mark, line, *span) for mark in ("^-" if text.startswith("⁻") else "^")]
            tokens.append(Node("number", exponent, line, *span))
        elif match["text"]:
            tokens.append(Node("text", unicodedata.normalize("NFC", text[1:-1]), line, *span))
        elif not match["space"]:
            # The micro sign and the Greek mu look the same, and keyboards give either.
            text = _SPELLINGS.get(text) or unicodedata.normalize("NFC", text).replace("\u00b5", "\u03bc")
            tokens.append(
                Node("name" if text == "inf" or (match["name"] and text != "in") else "mark", text, line, *span)
            )
        position = match.end()
    return [*tokens, Node("end", "", line, len(line), len(line) + 1)]
