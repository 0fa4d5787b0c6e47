"""Symbols, numbers and sizes as LaTeX."""

import re

import sympy

from lemmalab.theory.core.terms import Identity, Number, Size, Symbol, Term
from lemmalab.theory.latex.layout import Binding, Piece, joined, literal
from lemmalab.theory.latex.text import escape

_GROUP = re.compile(r"\{[^{}]*\}|\([^()]*\)|\[[^\[\]]*\]|\\lVert.*?\\rVert")


def leaf(term: Term, *, flat: bool) -> Piece:
    """A formula with no operands. `flat` writes a fraction with a slash."""
    if isinstance(term, Symbol):
        return _symbol(term)
    if isinstance(term, Number):
        return _number(term, flat)
    if isinstance(term, Size):
        return _size(sympy.factor(term.args[0]))
    return literal("I" if isinstance(term, Identity) else "0")


def _symbol(symbol: Symbol) -> Piece:
    if not symbol.latex:  # a quantity with no letter of its own is named in words, between which a line may break
        words = (rf"\text{{{escape(word)}}}" for word in (symbol.meaning or symbol.name).split())
        return literal("(" + r"\ \allowbreak ".join(words) + ")")

    def letter(mark: re.Match[str]) -> str:
        command, place = mark[1], int(mark[2]) - 1
        return (f"{command} " if command else "") + "".join(index.letter for index in symbol.indices[place : place + 1])

    text = outline = re.sub(r"(\\[a-zA-Z]+)?#(\d)", letter, symbol.latex)
    # What is left outside all groups, brackets and norms says how the symbol binds.
    while (flatter := _GROUP.sub("x", outline)) != outline:
        outline = flatter
    if re.search(r"[+-]", outline):
        return literal(text, Binding.SUM)
    if re.match(r"\\(nabla|max|min)(?![a-zA-Z])", text):
        return literal(text, Binding.PRODUCT)
    return literal(text, Binding.SCRIPTED if re.search(r"[\^']", outline) else Binding.ATOM)


def _number(number: Number, flat: bool) -> Piece:
    value = abs(number.value)
    size = literal(str(value), Binding.ATOM if value.denominator == 1 else Binding.OPEN)
    if value.denominator != 1 and not flat:
        size = literal(rf"\tfrac{{{value.numerator}}}{{{value.denominator}}}", Binding.SCRIPTED)
    return joined(["-", size], Binding.NEGATED) if number.value < 0 else size


def _size(size: sympy.Expr) -> Piece:
    if not size.is_Mul:
        return literal(
            sympy.latex(size), Binding.SUM if size.is_Add else Binding.ATOM if size.is_Atom else Binding.PRODUCT
        )
    factors = sorted(size.args, key=lambda each: (not each.is_number, each.is_Add, str(each).swapcase()))
    texts = [f"({sympy.latex(each)})" if each.is_Add else sympy.latex(each) for each in factors]
    return literal(" ".join(texts), Binding.NEGATED if size.could_extract_minus_sign() else Binding.PRODUCT)
