"""Formulas as LaTeX, in the order in which they were written and with no more brackets than they need."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import sympy

from lemmalab.theory.core.terms import Call, Identity, Number, Over, Size, Symbol, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex.pieces import (
    FRACTION,
    MATRIX,
    Binding,
    Piece,
    at_least,
    enclosed,
    gap,
    joined,
    literal,
    scripted,
)

# A fraction or a root cannot break across lines, so one wider than this, in characters, is written on the line.
_WIDEST = 36
_LONG_PRODUCT = 24


def latex(term: Term) -> str:
    """The formula, for math mode. It needs amsmath."""
    return piece(term).solid


def piece(term: Term) -> Piece:
    """The formula with what is needed to lay it out."""
    if isinstance(term, Symbol):
        return _symbol(term)
    if isinstance(term, Number):
        return _number(term)
    if isinstance(term, Size):
        size = sympy.factor(term.args[0])
        loose = Binding.SUM if size.is_Add else Binding.ATOM if size.is_Atom else Binding.PRODUCT
        return literal(_size(size), loose)
    if isinstance(term, Over):
        return _over(term)
    if isinstance(term, Call):
        return FORMS[term.operation](*term.operands)
    return literal("I" if isinstance(term, Identity) else "0")


def _size(size: sympy.Expr) -> str:
    if not size.is_Mul:
        return sympy.latex(size)
    factors = sorted(size.args, key=lambda each: (not each.is_number, each.is_Add, str(each).swapcase()))
    return " ".join(f"({sympy.latex(each)})" if each.is_Add else sympy.latex(each) for each in factors)


def _symbol(symbol: Symbol) -> Piece:
    def letter(mark: re.Match[str]) -> str:
        place = int(mark[2]) - 1
        return (f"{mark[1]} " if mark[1] else "") + (
            symbol.indices[place].letter if place < len(symbol.indices) else ""
        )

    text = outline = re.sub(r"(\\[a-zA-Z]+)?#(\d)", letter, symbol.latex)
    # What is left outside all groups, brackets and norms says how the symbol binds.
    while (flatter := re.sub(r"\{[^{}]*\}|\([^()]*\)|\[[^\[\]]*\]|\\lVert.*?\\rVert", "x", outline)) != outline:
        outline = flatter
    if re.search(r"[+-]", outline):
        return literal(text, Binding.SUM)
    if re.match(r"\\(nabla|max|min|mathrm\{d\})(?![a-zA-Z])", text):
        return literal(text, Binding.PRODUCT)
    return literal(text, Binding.SCRIPTED if re.search(r"[\^']", outline) else Binding.ATOM)


def _number(number: Number) -> Piece:
    value = abs(number.value)
    size = literal(str(value))
    if value.denominator != 1:
        size = literal(rf"\tfrac{{{value.numerator}}}{{{value.denominator}}}", Binding.SCRIPTED)
    return joined(["-", size], Binding.NEGATED) if number.value < 0 else size


def _over(over: Over) -> Piece:
    index, body = over.index, piece(over.body)
    members = f"{index.letter} \\in {latex(index.members)}"
    if over.operation in ("above", "diagonal"):
        name = "col" if over.operation == "above" else "diag"
        return joined([rf"\operatorname{{{name}}}_{{{index.letter}}}", enclosed(body)], Binding.PRODUCT)
    return _big(f"\\{'sum' if over.operation == 'add' else over.operation}_{{{members}}} ", body)


def _big(operator: str, body: Piece) -> Piece:
    return joined([Piece(operator, Binding.ATOM, 4, FRACTION), at_least(body, Binding.OPEN)], Binding.OPEN)


def _add(*terms: Term) -> Piece:
    parts: list[Piece | str] = [piece(terms[0])]
    for each in terms[1:]:
        negated = is_call(each, "negate")
        parts += [
            gap() + (" - " if negated else " + "),
            at_least(piece(each.operands[0] if negated else each), Binding.OPEN),
        ]
    return joined(parts, Binding.SUM)


def _factors(term: Term) -> list[Piece]:
    """The factors of a product, whatever the grouping."""
    if is_call(term, "times") or is_call(term, "matmul"):
        return [factor for each in term.operands for factor in _factors(each)]
    return [piece(term)]


def _product(factors: Sequence[Piece]) -> Piece:
    *early, last = factors
    closed = [*(at_least(each, Binding.PRODUCT) for each in early), at_least(last, Binding.OPEN)]
    space = gap(2) if sum(each.width for each in closed) > _LONG_PRODUCT else ""
    parts: list[Piece | str] = [closed[0]]
    for before, each in zip(closed, closed[1:], strict=False):
        numeral = re.match(r"\d|\\tfrac", each.text) or (before.text.isdigit() and each.text.startswith(r"\frac"))
        parts += [space + (r" \cdot " if numeral else " "), each]
    return joined(parts, Binding.OPEN if last.binding == Binding.OPEN else Binding.PRODUCT)


def _multiply(*terms: Term) -> Piece:
    return _product([factor for each in terms for factor in _factors(each)])


def _divide(top: Term, bottom: Term) -> Piece:
    upper, lower = piece(top), piece(bottom)
    width = max(upper.width, lower.width)
    if width > _WIDEST or upper.height == MATRIX:
        parts = [at_least(upper, Binding.PRODUCT), gap(1) + r"\big/", at_least(lower, Binding.SCRIPTED)]
        return joined(parts, Binding.OPEN)
    tall = max(upper.height, lower.height) >= FRACTION
    return Piece(rf"\frac{{{upper.solid}}}{{{lower.solid}}}", Binding.SCRIPTED, width + 1, FRACTION + tall)


def _root(term: Term) -> Piece:
    inner = piece(term)
    if inner.width > _WIDEST:
        return scripted(inner, "1/2")
    return Piece(
        rf"\sqrt{{{inner.solid}}}", Binding.SCRIPTED, inner.width + 2, inner.height + (inner.height == FRACTION)
    )


def _transpose(term: Term) -> Piece:
    base = piece(term)
    if isinstance(term, Symbol) and re.search(r"\^\{(#\d)+\}$", term.latex):
        # A superscript that only holds indices takes the sign in, as in B^{l\top}.
        return replace(base, text=base.text[:-1] + r"\top}", width=base.width + 1)
    return scripted(base, r"\top")


def _dot(left: Term, right: Term) -> Piece:
    if is_call(right, "matmul"):
        weight, vector = right.operands
        if vector == left and isinstance(weight, Symbol) and weight.symmetric:
            return scripted(_norm(left, f"_{{{latex(weight)}}}"), "2")
    return _product([_transpose(left), *_factors(right)])


def _norm(term: Term, kind: str = "") -> Piece:
    return joined([enclosed(piece(term), r"\lVert", r"\rVert"), kind or " "], Binding.ATOM)


def _function(name: str) -> Callable[..., Piece]:
    def form(first: Term, *others: Term) -> Piece:
        parts = [piece(first), *(part for each in others for part in ("," + gap() + " ", piece(each)))]
        return joined([name, enclosed(joined(parts, Binding.SUM))], Binding.ATOM)

    return form


def _blocks(rows: Sequence[Sequence[Term]]) -> Piece:
    cells = [[piece(each) for each in row] for row in rows]
    body = r" \\ ".join(" & ".join(cell.solid for cell in row) for row in cells)
    width = max(sum(cell.width + 2 for cell in row) for row in cells)
    height = MATRIX if len(rows) > 1 else max(1, *(cell.height for cell in cells[0]))
    return Piece(rf"\begin{{bmatrix}} {body} \end{{bmatrix}}", Binding.ATOM, width, height)


def _above(*terms: Term) -> Piece:
    rows = [each.operands if is_call(each, "beside") else (each,) for each in terms]
    aligned = len({tuple(cell.shape[1:] for cell in row) for row in rows}) == 1
    return _blocks(rows if aligned else [(each,) for each in terms])


def _power_of(term: Term) -> Piece:
    return scripted(piece(term), "j")


def _series(*factors: Piece) -> Piece:
    return _big(r"\sum_{j \ge 0} ", _product(factors))


def _power_norms(left: Term, base: Term, right: Term) -> Piece:
    before = [] if isinstance(left, Identity) else _factors(left)
    return enclosed(_product([*before, _power_of(base), *_factors(right)]), r"\lVert", r"\rVert")


def _weights(ratio: Term) -> list[Piece]:
    return [] if ratio == Number(1) else [_power_of(ratio)]


FORMS: Mapping[str, Callable[..., Piece]] = {
    "add": _add,
    "negate": lambda term: joined(["-", at_least(piece(term), Binding.OPEN)], Binding.NEGATED),
    "times": _multiply,
    "matmul": _multiply,
    "divide": _divide,
    "power": lambda base, exponent: scripted(piece(base), latex(exponent)),
    "dot": _dot,
    "outer": lambda left, right: _product([*_factors(left), _transpose(right)]),
    "transpose": _transpose,
    "inverse": lambda term: scripted(piece(term), "-1"),
    "beside": lambda *terms: _blocks([terms]),
    "above": _above,
    "abs": lambda term: enclosed(piece(term), r"\lvert", r"\rvert"),
    "ceil": lambda term: enclosed(piece(term), r"\lceil", r"\rceil"),
    "sqrt": _root,
    **{name: _function(f"\\{name}") for name in ("exp", "log", "min", "max")},
    **{name: _function(rf"\operatorname{{{name}}}") for name in ("dlyap", "dare")},
    "trace": _function(r"\operatorname{tr}"),
    "cholesky": _function(r"\operatorname{chol}"),
    "lambda_min": _function(r"\lambda_{\min}"),
    "lambda_max": _function(r"\lambda_{\max}"),
    "norm": _norm,
    "frobenius": lambda term: _norm(term, "_F"),
    "stein": lambda left, middle, right: _series(_power_of(left), *_factors(middle), _power_of(right)),
    "power_norms": _power_norms,
    "series": lambda terms, ratio: _series(*_weights(ratio), piece(terms)),
    "weighted_series": lambda terms, ratio: _series(literal("(j + 1)"), *_weights(ratio), piece(terms)),
}
