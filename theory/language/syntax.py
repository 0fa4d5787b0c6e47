"""From text to a syntax tree whose nodes know where they stand. Nothing here knows what a name means."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NoReturn

LONGEST_LINE = 4000  # characters
DEEPEST = 50  # brackets and operators inside one another
_MOST_DIGITS = 400
_LARGEST_EXPONENT = 400

RELATIONS = ("<", "<=", ">", ">=", "==", "<<", ">>")
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_SPELLINGS = {
    **dict.fromkeys("≤⩽≦", "<="),
    **dict.fromkeys("≥⩾≧", ">="),
    **dict.fromkeys("⪯≼", "<<"),
    **dict.fromkeys("⪰≽", ">>"),
    **dict.fromkeys("−–‐", "-"),
    **dict.fromkeys("×·⋅∗", "*"),
    **{"**": "^", "∈": "in", "∞": "inf", "÷": "/", "ᵀ": ".T", "^⊤": ".T", "⊤": ".T", ":=": "="},
}
_HINTS = {
    "'": "write the transpose as A.T",
    "’": "write the transpose as A.T",
    "|": "write abs(x) or norm(x)",
    "‖": "write norm(x), or norm(A, 2) for a matrix",
    "√": "write sqrt(x)",
    "≺": "write a strict order as lambda_min(Y - X) > 0",
    "≻": "write a strict order as lambda_min(X - Y) > 0",
    "≠": "write abs(x - y) > 0",
    "!": "write x != y as abs(x - y) > 0",
    "{": "group with round brackets",
    "\\": "this is not LaTeX: write names such as alpha, and functions such as sqrt(x)",
    ".": "the only use of a dot after a value is A.T; products of vectors with * are already entrywise",
    ";": "write a matrix by rows, as [[a, b], [c, d]]",
}
_PASTED = "".join(key for key in _SPELLINGS if len(key) == 1)
_LETTER = rf"(?![{_SUPERSCRIPTS}ᵀ])\w"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+(?:\.(?!T)[0-9]*)?|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<superscript>[{_SUPERSCRIPTS}]+)
    |(?P<mark>\.T(?!\w)|\^⊤|\*\*|<=|>=|==|<<|>>|:=|[-+*/@^<>=(),:\[\]{_PASTED}])
    |(?P<name>(?!\d){_LETTER}(?:{_LETTER}|[\u0300-\u036f])*)
    |(?<![\w)\]])(?P<text>'[^']*'|"[^"]*"|‘[^’]*’|“[^”]*”)
    |(?P<space>[\s\u200b\ufeff]+)""",
    re.VERBOSE,
)


class LanguageError(ValueError):
    """A fault in a line, shown with the place marked."""

    def __init__(self, message: str, line: str, start: int, end: int) -> None:
        first = max(0, start - 40)
        shown = "".join(" " if each.isspace() else each for each in line[first : first + 72])
        marks = " " * (start - first) + "^" * max(1, min(end, first + 72) - start)
        super().__init__(f"{message}\n    {shown}\n    {marks}")


@dataclass(frozen=True)
class Node:
    """`text` is the name, the string, the operator or the number as written. For a chain, it lists the operators."""

    kind: Literal[
        "number", "name", "text", "mark", "end", "call", "list", "index", "chain", "negate", "power", "transpose"
    ]
    text: str
    line: str
    start: int
    end: int
    parts: tuple["Node", ...] = ()

    def fail(self, message: str) -> NoReturn:
        """Raises the error of a fault at this place."""
        raise LanguageError(message, self.line, self.start, self.end)

    def number(self) -> Fraction:
        """The value of a number, exactly."""
        digits, _, exponent = self.text.lower().partition("e")
        if len(self.text) > _MOST_DIGITS or abs(int(exponent or 0)) > _LARGEST_EXPONENT:
            self.fail(f"a number may have at most {_MOST_DIGITS} digits, and an exponent up to {_LARGEST_EXPONENT}")
        return Fraction(digits) * Fraction(10) ** int(exponent or 0)


def _tokens(line: str) -> list[Node]:
    if len(line) > LONGEST_LINE:
        message = f"the line has {len(line)} characters, and the limit is {LONGEST_LINE}; name its parts under let"
        raise LanguageError(message, line, LONGEST_LINE, LONGEST_LINE + 1)
    tokens, position = [], 0
    while position < len(line):
        match = _TOKEN.match(line, position)
        if match is None:
            hint = _HINTS.get(line[position], "it has no meaning here")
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


def _refuse_spaced_entries(item: Node) -> None:
    """MATLAB reads [x -y] as two entries."""
    for before, after in pairwise(item.parts if item.kind == "chain" else ()):
        if re.fullmatch(r"[)\s]*\s[-+−]\(*", item.line[before.end : after.start]):
            item.fail("this could be one entry or two; put a comma before the sign, or a space after it")


class Parser:
    """Reads one line from left to right."""

    def __init__(self, line: str) -> None:
        self._tokens, self._position, self._depth = _tokens(line), 0, 0

    @property
    def next(self) -> Node:
        """The token that has not been read yet."""
        return self._tokens[self._position]

    def take(self, *marks: str) -> Node | None:
        """Reads the next token if it is one of these marks."""
        return self._advance() if self.next.kind == "mark" and self.next.text in marks else None

    def expect(self, *marks: str) -> Node:
        """Reads one of these marks."""
        return self.take(*marks) or self._unexpected(" or ".join(f"'{mark}'" for mark in marks))

    def name(self) -> Node:
        """Reads a name."""
        return self._advance() if self.next.kind == "name" else self._unexpected("a name")

    def finish(self) -> None:
        """Checks that nothing is left."""
        if self.next.kind != "end":
            self._unexpected("the end of the line")

    def _advance(self) -> Node:
        self._position += 1
        return self._tokens[self._position - 1]

    def _unexpected(self, wanted: str) -> NoReturn:
        token, hint = self.next, ""
        after_value = self._position and (last := self._tokens[self._position - 1]).text not in (*"+-*/@^(,[:=", "in")
        if token.text == "=":
            hint = "; write equality as ==, and an inequality as <= or >="
        elif token.text in ("and", "or"):
            hint = "; write one relation on each line"
        elif after_value and last.text not in RELATIONS and (token.kind in ("name", "number") or token.text == "("):
            hint = "; write a product with * or @"
        found = "the end of the line" if token.kind == "end" else f"'{token.text[:30]}'"
        token.fail(f"expected {wanted}, but found {found}{hint}")

    def _joined(
        self,
        kind: Literal["call", "list", "index", "chain", "negate", "power", "transpose"],
        text: str,
        first: Node,
        *parts: Node,
    ) -> Node:
        return Node(kind, text, first.line, first.start, self._tokens[self._position - 1].end, parts)

    def _chain(self, operators: tuple[str, ...], level: int) -> Node:
        levels = (self._product, self._unary, self.expression)
        parts, marks = [levels[level]()], []
        while mark := self.take(*operators):
            marks.append(mark.text)
            parts.append(levels[level]())
        return self._joined("chain", " ".join(marks), parts[0], *parts) if marks else parts[0]

    def relation(self) -> Node:
        """Reads expressions with relation signs between them."""
        node = self._chain(RELATIONS, 2)
        if node.kind != "chain" or node.text.split()[0] not in RELATIONS:
            if node.kind == "call" and node.text == "stabilizable":
                return node
            self._unexpected("a relation such as <=, == or <<")
        return node

    def expression(self) -> Node:
        """Reads a sum."""
        return self._chain(("+", "-"), 0)

    def _product(self) -> Node:
        return self._chain(("*", "/", "@"), 1)

    def _unary(self) -> Node:
        self._depth += 1
        if self._depth > DEEPEST:
            self.next.fail(f"the formula is nested more than {DEEPEST} deep; name its parts under let")
        if sign := self.take("-", "+"):
            operand = self._unary()
            node = self._joined("negate", "-", sign, operand) if sign.text == "-" else operand
        else:
            node = self._transposed()
            if self.take("^"):
                node = self._joined("power", "^", node, node, self._unary())
        self._depth -= 1
        return node

    def _transposed(self) -> Node:
        node = self._atom()
        for _ in range(DEEPEST):
            if not self.take(".T"):
                break
            node = self._joined("transpose", ".T", node, node)
        return node

    def _atom(self) -> Node:
        if self.take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if opening := self.take("["):
            items = self._items("]")
            for item in items:
                _refuse_spaced_entries(item)
            return self._joined("list", "", opening, *items)
        if self.next.kind not in ("name", "number", "text"):
            self._unexpected("a name, a number or a bracket")
        token = self._advance()
        if token.kind == "name" and (opening := self.take("(", "[")):
            items = self._items(")" if opening.text == "(" else "]")
            return self._joined("call" if opening.text == "(" else "index", token.text, token, *items)
        return token

    def _items(self, closing: str) -> list[Node]:
        items = [self.expression()]
        while self.expect(",", closing).text == ",":
            items.append(self.expression())
        return items
