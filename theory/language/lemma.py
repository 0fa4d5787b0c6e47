"""A statement as a paper would print it, so that its author sees what was understood; and a witness against it."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from itertools import groupby
from typing import Any

import sympy

from lemmalab.theory.core.terms import Defined, Number
from lemmalab.theory.core.traversal import children, is_call
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.statement import Line, Statement
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.theory.latex.claims import DISPLAY
from lemmalab.theory.latex.layout import Piece
from lemmalab.theory.latex.printer import DISPLAYED, FLAT, latex
from lemmalab.theory.latex.text import escape

_SIGNS = {"<": ("<", ">"), "<=": (r"\le", r"\ge"), "==": ("=", "="), "<<": (r"\preceq", r"\succeq")}
_WORDS = {
    "symmetric": "symmetric",
    "psd": "symmetric positive semidefinite",
    "pd": "symmetric positive definite",
    "stable": "of spectral radius below 1",
    "simplex": "nonnegative with sum 1",
    "stochastic": "nonnegative with row sums 1",
}


def _size(size: sympy.Expr) -> str:
    return sympy.latex(size, symbol_names={letter: latex_name(letter.name) for letter in size.free_symbols})


def _end(value: Fraction) -> str:
    return (
        str(float(value))
        if 10**6 % value.denominator == 0 and value.denominator > 4 and abs(value) >= 0.0001
        else FLAT(Number(value)).solid
    )


def _range(ends: Interval) -> str:
    opening = "(" if ends.low is None or ends.low_open else "["
    closing = ")" if ends.high is None or ends.high_open else "]"
    low = r"-\infty" if ends.low is None else _end(ends.low)
    high = r"\infty" if ends.high is None else _end(ends.high)
    return f"{opening}{low}, {high}{closing}"


def _declaration(variables: list[Variable]) -> str:
    first = variables[0]
    numbers = r"\mathbb{R}" if first.interval == Interval() else _range(first.interval)
    if first.kind == "integer":
        numbers = r"\mathbb{Z}" if first.interval == Interval() else rf"\mathbb{{Z}} \cap {numbers}"
    sizes = r" \times ".join(map(_size, first.symbol.shape))
    names = ", ".join(latex(each.symbol) for each in variables)
    return rf"${names} \in {numbers}{f'^{{{sizes}}}' if sizes else ''}$ {_WORDS.get(first.kind, '')}".rstrip()


def _relation(line: Line, text: Callable[[Piece], str]) -> str:
    written = [link.written or link for link in line]
    if is_call(pair := written[0].right, "stabilizable"):
        return "(" + ", ".join(text(DISPLAYED(each)) for each in children(pair)) + r") \text{ is stabilizable}"
    parts = [text(DISPLAYED(written[0].right if line[0].flipped else written[0].left))]
    for link, sides in zip(line, written, strict=True):
        parts += [_SIGNS[sides.sign][link.flipped], text(DISPLAYED(sides.left if link.flipped else sides.right))]
    return " ".join(parts)


def _definition(use: Defined, text: Callable[[Piece], str]) -> str:
    return f"{latex(Defined(use.name, use.variables, use.variables, use.body))} := {text(DISPLAYED(use.body))}"


def _paragraphs(statement: Statement, display: str, text: Callable[[Piece], str]) -> Iterator[str]:
    """`display` is the template of a displayed formula."""
    alike = groupby(statement.variables, lambda each: (each.kind, each.interval, each.symbol.shape))
    if declared := [_declaration(list(group)) for _, group in alike]:
        yield f"Let {'; '.join(declared)}."
    if statement.definitions:
        yield "Define"
        yield from (display.replace("@", _definition(each, text)) for each in statement.definitions)
    if statement.assumptions:
        yield "Assume that"
        yield from (display.replace("@", _relation(line, text)) for line in statement.assumptions)
    if declared or statement.definitions or statement.assumptions:
        yield "Then"
    yield display.replace("@", _relation(statement.claim, text))


def lemma(title: str, statement: Statement) -> str:
    """LaTeX that breaks its long formulas."""
    body = "\n".join(_paragraphs(statement, DISPLAY, lambda piece: piece.breakable))
    return f"\\par\\medskip\\noindent\\textbf{{Lemma}} ({escape(title)}).\n{body}\\par"


def markdown(statement: Statement) -> str:
    """The lemma as Markdown, for a notebook."""
    return "\n\n".join(_paragraphs(statement, "$$@$$", lambda piece: piece.solid))


def marked(statement: Statement) -> str:
    """The lemma on one line for a report, with its formulas between dollar signs."""
    return " ".join(_paragraphs(statement, "$$@$$", lambda piece: piece.breakable))


def as_text(text: str) -> str:
    """Anyone's text, for a notebook: every sign is a character reference, so none is markup or mathematics."""
    return "".join(each if each.isalnum() or each in " ,.;" else f"&#{ord(each)};" for each in text).replace(
        "&#36;", "<span>&#36;</span>"
    )


def _value(value: Any) -> str:
    if not isinstance(value, list):
        return FLAT(Number(Fraction(value))).solid
    rows = [row if isinstance(row, list) else [row] for row in value]
    body = r" \\ ".join(" & ".join(map(_value, row)) for row in rows)
    return rf"\left[\begin{{array}}{{{'r' * len(rows[0])}}} {body} \end{{array}}\right]"


def witness_formulas(statement: Statement, witness: Mapping[str, Any]) -> list[str]:
    """One equation for each variable, for math mode."""
    return [f"{latex(each.symbol)} = {_value(witness[each.symbol.name])}" for each in statement.variables]


def counterexample(statement: Statement, witness: Mapping[str, Any]) -> str:
    """A paragraph of LaTeX, which needs amsmath."""
    values = ", \\quad\n".join(f"${formula}$" for formula in witness_formulas(statement, witness))
    where = f" at\n{values}" if values else ""
    return f"{{\\raggedright\\noindent\\textbf{{Counterexample.}} The claim fails{where}.\\par}}\n"
