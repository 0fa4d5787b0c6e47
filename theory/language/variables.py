"""Declarations of variables: "names: kind" or "names: kind in interval"."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import sympy

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node, Parser

Kind = Literal["real", "integer", "vector", "matrix", "symmetric", "psd", "pd", "stable", "simplex", "stochastic"]

# For each kind, which of its written sizes each axis has.
_AXES = {
    **dict.fromkeys(("real", "integer", "positive"), ()),
    **dict.fromkeys(("vector", "simplex"), (0,)),
    **dict.fromkeys(("matrix", "stochastic"), (0, 1)),
    **dict.fromkeys(("symmetric", "psd", "pd", "stable"), (0, 0)),
}
_BOUNDABLE = ("real", "integer", "vector", "matrix")


@dataclass(frozen=True)
class Interval:
    """An end that is None is infinite. The ends of an integer's interval are whole and closed."""

    low: Fraction | None = None
    high: Fraction | None = None
    low_open: bool = False
    high_open: bool = False

    @property
    def signs(self) -> frozenset[int]:
        """The signs of its numbers."""
        below = self.low is None or self.low < 0
        above = self.high is None or self.high > 0
        zero = (below or (self.low == 0 and not self.low_open)) and (above or (self.high == 0 and not self.high_open))
        return frozenset(sign for sign, present in ((-1, below), (0, zero), (1, above)) if present)


@dataclass(frozen=True)
class Variable:
    """A symbol, and the values that it ranges over."""

    symbol: Symbol
    kind: Kind
    interval: Interval = Interval()


def declarations(line: str, size: Callable[[Node], sympy.Expr]) -> list[tuple[Node, Variable]]:
    """The variables of one line, each with the place of its name. `size` reads a size."""
    parser = Parser(line)
    names = [parser.name()]
    while parser.expect(",", ":", "in").text == ",":
        names.append(parser.name())
    written = parser.expression()
    if written.kind not in ("name", "call"):
        written.fail(f"expected a kind: one of {', '.join(_AXES)}")
    if written.text not in _AXES:
        written.fail(unknown("kind", written.text, _AXES))
    axes = _AXES[written.text]
    if len(written.parts) != len(set(axes)):
        written.fail(f"write it as {written.text}{('', '(n)', '(m, n)')[len(set(axes))]}")
    shape = tuple(size(written.parts[axis]) for axis in axes)
    interval = Interval(Fraction(0), low_open=True) if written.text == "positive" else Interval()
    if word := parser.take("in"):
        if written.text not in _BOUNDABLE:
            word.fail(f"only {', '.join(_BOUNDABLE)} take an interval; put other limits under assume")
        interval = _interval(parser, whole=written.text == "integer")
    parser.finish()
    kind: Kind = "real" if written.text == "positive" else written.text  # type: ignore[assignment]
    symmetric = kind in ("symmetric", "psd", "pd")
    return [
        (name, Variable(Symbol(name.text, latex_name(name.text), "", shape, symmetric=symmetric), kind, interval))
        for name in names
    ]


def _interval(parser: Parser, *, whole: bool) -> Interval:
    opening = parser.expect("[", "(")
    low = _end(parser, infinite=-1)
    parser.expect(",")
    high = _end(parser, infinite=1)
    low_open, high_open = opening.text == "(", parser.expect("]", ")").text == ")"
    if whole:
        low = None if low is None else Fraction(low // 1 + 1 if low_open else -(-low // 1))
        high = None if high is None else Fraction(-(-high // 1) - 1 if high_open else high // 1)
        low_open = high_open = False
    if low is not None and high is not None and (low > high or (low == high and (low_open or high_open))):
        opening.fail("the interval is empty")
    return Interval(low, high, low_open, high_open)


def _end(parser: Parser, infinite: int) -> Fraction | None:
    """A number or a fraction; None for the infinity of this sign."""
    node = parser.expression()
    if (node.kind, node.text) == ("name", "inf") and infinite > 0:
        return None
    if node.kind == "negate" and (node.parts[0].kind, node.parts[0].text) == ("name", "inf") and infinite < 0:
        return None
    return _constant(node)


def _constant(node: Node) -> Fraction:
    if node.kind == "number":
        return node.number()
    if node.kind == "negate":
        return -_constant(node.parts[0])
    if node.kind != "chain" or node.text != "/" or not _constant(node.parts[1]):
        node.fail("an end is a number, a fraction, or -inf or inf on its own side; put other limits under assume")
    return _constant(node.parts[0]) / _constant(node.parts[1])
