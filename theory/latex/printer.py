"""Formulas as LaTeX, in the order in which they were written and with no more brackets than they need.

Each operation's form is in its record. The layouts that several of them share are here.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from lemmalab.theory.core.terms import Compound, Defined, Over, Symbol, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex.layout import Binding, Height, Piece, at_least, enclosed, gap, joined, literal, scripted
from lemmalab.theory.latex.leaves import leaf

_LONG_PRODUCT = 24  # characters


def latex(term: Term) -> str:
    """The formula, for math mode. It needs amsmath."""
    return DISPLAYED(term).solid


@dataclass(frozen=True)
class Printer:
    """`flat` writes fractions with a slash, as suits running text, exponents and the parts of another fraction."""

    flat: bool

    def __call__(self, term: Term) -> Piece:
        if isinstance(term, Over):
            return _over(self, term)
        if isinstance(term, Defined):
            return function(self(term.name).solid)(self, *term.range) if term.range else self(term.name)
        return term.record.latex(self, *term.operands) if isinstance(term, Compound) else leaf(term, flat=self.flat)

    def factors(self, *terms: Term) -> list[Piece]:
        """The factors of a product, whatever the grouping."""
        return [
            factor for term in terms for factor in (self.factors(*term.operands) if _is_product(term) else [self(term)])
        ]


DISPLAYED, FLAT = Printer(flat=False), Printer(flat=True)


def _is_product(term: Term) -> bool:
    return is_call(term, "times", "matmul")


def _over(show: Printer, over: Over) -> Piece:
    index, body = over.index, show(over.body)
    if over.operation in ("above", "diagonal"):
        name = "col" if over.operation == "above" else "diag"
        return joined([rf"\operatorname{{{name}}}_{{{index.letter}}}", enclosed(body)], Binding.PRODUCT)
    name = "sum" if over.operation == "add" else over.operation
    return big_operator(show, rf"\{name}_{{{index.letter} \in {latex(index.members)}}}", body)


def big_operator(show: Printer, operator: str, body: Piece) -> Piece:
    """An operator such as a sum, which takes in whatever follows it."""
    body = at_least(body, Binding.OPEN)
    # TeX leaves no space between an operator and an opening bracket.
    space = r"\," if re.match(r"\(|\\lVert|\\[bB]ig", body.text) else " "
    height = Height.SCRIPTS if show.flat else Height.OPERATOR
    return joined([Piece(operator + space, Binding.ATOM, 4, height), body], Binding.OPEN)


def product(factors: Sequence[Piece]) -> Piece:
    """The factors side by side."""
    *early, last = factors
    closed = [*(at_least(each, Binding.PRODUCT) for each in early), at_least(last, Binding.OPEN)]
    space = gap(2) if sum(each.width for each in closed) > _LONG_PRODUCT else ""
    parts: list[Piece | str] = [closed[0]]
    for before, each in pairwise(closed):
        # Side by side, these would read as one numeral or as a mixed number.
        numeral = re.match(r"\d|\\tfrac", each.text) or (before.text.isdigit() and re.match(r"\\frac\{\d", each.text))
        parts += [space + (r" \cdot " if numeral else " "), each]
    return joined(parts, Binding.OPEN if last.binding == Binding.OPEN else Binding.PRODUCT)


def transposed(show: Printer, term: Term) -> Piece:
    """The formula with the sign of a transpose."""
    base = show(term)
    if isinstance(term, Symbol) and base.binding == Binding.SCRIPTED and re.search(r"\^\{(#\d)+\}$", term.latex):
        # A superscript that only holds indices takes the sign in, as in B^{l\top}.
        return replace(base, text=base.text[:-1] + r"\top}", width=base.width + 1)
    return scripted(base, r"\top")


def norm(show: Printer, term: Term, kind: str = "") -> Piece:
    """The formula between double bars, followed by a subscript."""
    return joined([enclosed(show(term), r"\lVert", r"\rVert"), kind], Binding.ATOM)


def function(name: str) -> Callable[..., Piece]:
    """The form name(a, b)."""

    def form(show: Printer, first: Term, *others: Term) -> Piece:
        parts = [show(first), *(part for each in others for part in (literal("," + gap() + " "), show(each)))]
        return joined([name, enclosed(joined(parts, Binding.SUM))], Binding.ATOM)

    return form


def named(name: str) -> Callable[..., Piece]:
    """The form name(a, b), for a name that is set upright."""
    return function(r"\operatorname{" + name.replace("_", r"\_") + "}")


def between(sign: str) -> Callable[..., Piece]:
    """The form of a binary operator with no agreed precedence."""

    def form(show: Printer, *operands: Term) -> Piece:
        first, *others = (at_least(show(each), Binding.SCRIPTED) for each in operands)
        return joined([first, *(part for each in others for part in (f"{gap(1)} {sign} ", each))], Binding.INFIX)

    return form
