"""Printed pieces of a formula: how tightly they bind, how large they are, and where a line may break in them.

Brackets have fixed sizes rather than \\left and \\right, so that TeX can break a line inside them. Each place for a
break is marked with its depth, and costs more the deeper it lies.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

_MARK = re.compile("\0(\\d)")
_SIZES = ("", r"\big", r"\Big", r"\bigg", r"\Bigg")
_INVISIBLE = re.compile(r"\\(bar|hat|tilde|underline|math[a-z]+|operatorname|text|[bB]igg?[lr]|[,;!])|[{}^_ ]|\0\d")
_SCRIPT = re.compile(r"[_^]\{((?:[^{}]|\{[^{}]*\})*)\}")


class Height(IntEnum):
    """How tall a piece is, as the place in `_SIZES` of the brackets that fit it."""

    LINE = 0
    SCRIPTS = 1
    OPERATOR = 2
    FRACTION = 3
    MATRIX = 4


class Binding(IntEnum):
    """How tightly a piece holds together, loosest first."""

    SUM = 0
    NEGATED = 1
    INFIX = 2  # an operator with no agreed precedence over a product, such as the Kronecker product
    OPEN = 3  # a big operator, which takes in whatever follows it
    PRODUCT = 4
    SCRIPTED = 5  # it carries a superscript, or is a fraction: another superscript needs brackets
    ATOM = 6


@dataclass(frozen=True)
class Piece:
    """LaTeX with marks for breaks. `width` is an estimate, in characters."""

    text: str
    binding: Binding
    width: float
    height: Height = Height.LINE

    @property
    def solid(self) -> str:
        """The LaTeX with no places for breaks."""
        return _tidied(_MARK.sub("", self.text))

    @property
    def breakable(self) -> str:
        """The LaTeX with a penalty at each place for a break."""
        return _tidied(_MARK.sub(lambda mark: rf"\penalty{100 + 300 * int(mark[1])} ", self.text))


def _tidied(text: str) -> str:
    """Drops needless spaces. One that ends a run of words is needed."""
    return re.sub(r"(\\text\{[^{}]* \})| +(?=[ _^)}])", r"\1", text).strip()


def literal(text: str, binding: Binding = Binding.ATOM) -> Piece:
    """A piece with no parts."""
    scripts = "".join(_SCRIPT.findall(text))
    return Piece(text, binding, _length(_SCRIPT.sub("", text)) + 0.6 * _length(scripts))


def _length(text: str) -> int:
    return len(re.sub(r"\\[a-zA-Z]+", "x", _INVISIBLE.sub("", text)))


def gap(depth: int = 0) -> str:
    """A place where a line may break."""
    return f"\0{depth}"


def joined(parts: Sequence[Piece | str], binding: Binding) -> Piece:
    """The parts side by side."""
    pieces = [literal(part) if isinstance(part, str) else part for part in parts]
    spaces = sum(_MARK.sub("", part).strip() in ("+", "-") for part in parts if isinstance(part, str))
    width = sum(piece.width for piece in pieces) + spaces
    return Piece("".join(piece.text for piece in pieces), binding, width, max(piece.height for piece in pieces))


def enclosed(inner: Piece, left: str = "(", right: str = ")") -> Piece:
    """The piece in brackets that are tall enough, and larger than the round ones inside it."""
    nested = inner.height == Height.LINE and left == "(" and "(" in _SCRIPT.sub("", inner.text)
    height = Height.SCRIPTS if nested else inner.height
    opening, closing = (f"{_SIZES[height]}{side}" if height else "" for side in "lr")
    deeper = _MARK.sub(lambda mark: gap(min(int(mark[1]) + 1, 9)), inner.text)
    space = " " if left[-1].isalpha() else ""
    return Piece(f"{opening}{left}{space}{deeper}{closing}{right}{space}", Binding.ATOM, inner.width + 2, height)


def at_least(piece: Piece, binding: Binding) -> Piece:
    """The piece, in brackets if it binds more loosely than this."""
    return piece if piece.binding >= binding else enclosed(piece)


def scripted(base: Piece, script: str) -> Piece:
    """The piece with a superscript."""
    base = at_least(base, Binding.ATOM)
    return replace(base, text=f"{base.text}^{{{script}}}", binding=Binding.SCRIPTED, width=base.width + 1)
