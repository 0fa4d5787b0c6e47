"""Formulas as LaTeX, in the order in which they were written and with no more brackets than they need."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from lemmalab.theory.core.terms import Call, Identity, Number, Over, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call
from lemmalab.theory.latex.leaves import leaf
from lemmalab.theory.latex.pieces import Binding, Height, Piece, at_least, enclosed, gap, joined, literal, scripted

# In characters. A fraction or a root cannot break across lines, so a wider one is written on the line.
_WIDEST = 36
_LONG_PRODUCT = 24
_SHORT_ARGUMENT = 16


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
        return FORMS[term.operation](self, *term.operands) if isinstance(term, Call) else leaf(term, flat=self.flat)

    def factors(self, *terms: Term) -> list[Piece]:
        """The factors of a product, whatever the grouping."""
        return [
            factor for term in terms for factor in (self.factors(*term.operands) if _is_product(term) else [self(term)])
        ]


DISPLAYED, FLAT = Printer(flat=False), Printer(flat=True)


def _is_product(term: Term) -> bool:
    return is_call(term, "times") or is_call(term, "matmul")


def _over(show: Printer, over: Over) -> Piece:
    index, body = over.index, show(over.body)
    if over.operation in ("above", "diagonal"):
        name = "col" if over.operation == "above" else "diag"
        return joined([rf"\operatorname{{{name}}}_{{{index.letter}}}", enclosed(body)], Binding.PRODUCT)
    name = "sum" if over.operation == "add" else over.operation
    return _big(show, rf"\{name}_{{{index.letter} \in {latex(index.members)}}}", body)


def _big(show: Printer, operator: str, body: Piece) -> Piece:
    body = at_least(body, Binding.OPEN)
    # TeX leaves no space between an operator and an opening bracket.
    space = r"\," if re.match(r"\(|\\lVert|\\[bB]ig", body.text) else " "
    height = Height.SCRIPTS if show.flat else Height.OPERATOR
    return joined([Piece(operator + space, Binding.ATOM, 4, height), body], Binding.OPEN)


def _add(show: Printer, first: Term, *others: Term) -> Piece:
    parts: list[Piece | str] = [show(first)]
    for each in others:
        sign, size = (" - ", each.operands[0]) if is_call(each, "negate") else (" + ", each)
        parts += [gap() + sign, at_least(show(size), Binding.OPEN)]
    return joined(parts, Binding.SUM)


def _product(factors: Sequence[Piece]) -> Piece:
    *early, last = factors
    closed = [*(at_least(each, Binding.PRODUCT) for each in early), at_least(last, Binding.OPEN)]
    space = gap(2) if sum(each.width for each in closed) > _LONG_PRODUCT else ""
    parts: list[Piece | str] = [closed[0]]
    for before, each in pairwise(closed):
        # Side by side, these would read as one numeral or as a mixed number.
        numeral = re.match(r"\d|\\tfrac", each.text) or (before.text.isdigit() and re.match(r"\\frac\{\d", each.text))
        parts += [space + (r" \cdot " if numeral else " "), each]
    return joined(parts, Binding.OPEN if last.binding == Binding.OPEN else Binding.PRODUCT)


def _divide(show: Printer, top: Term, bottom: Term) -> Piece:
    upper, lower = FLAT(top), FLAT(bottom)
    width = max(upper.width, lower.width)
    if show.flat or width > _WIDEST or upper.height == Height.MATRIX:
        upper, lower = at_least(show(top), Binding.PRODUCT), at_least(show(bottom), Binding.SCRIPTED)
        return joined([upper, gap(2) + "/", lower], Binding.OPEN)
    return Piece(rf"\frac{{{upper.solid}}}{{{lower.solid}}}", Binding.SCRIPTED, width + 1, Height.FRACTION)


def _power(show: Printer, base: Term, exponent: Term) -> Piece:
    if is_call(base, "log") and isinstance(exponent, Number) and exponent.value > 0:
        name = rf"\log^{{{FLAT(exponent).solid}}}"
        return replace(_logarithm(show, base.operands[0], name), binding=Binding.SCRIPTED)
    return scripted(show(base), FLAT(exponent).solid)


def _root(show: Printer, term: Term) -> Piece:
    inner = show(term)
    if inner.width > _WIDEST:
        return scripted(inner, "1/2")
    return Piece(rf"\sqrt{{{inner.solid}}}", Binding.SCRIPTED, inner.width + 2, max(inner.height, Height.SCRIPTS))


def _transpose(show: Printer, term: Term) -> Piece:
    base = show(term)
    if isinstance(term, Symbol) and base.binding == Binding.SCRIPTED and re.search(r"\^\{(#\d)+\}$", term.latex):
        # A superscript that only holds indices takes the sign in, as in B^{l\top}.
        return replace(base, text=base.text[:-1] + r"\top}", width=base.width + 1)
    return scripted(base, r"\top")


def _dot(show: Printer, left: Term, right: Term) -> Piece:
    if left == right:
        return scripted(_norm(show, left), "2")
    if is_call(right, "matmul"):
        weight, vector = right.operands
        if vector == left and isinstance(weight, Symbol) and weight.symmetric:
            return scripted(_norm(show, left, f"_{{{latex(weight)}}}"), "2")
    if is_call(left, "matmul") and is_call(left.operands[0], "transpose"):
        # This is how x @ M @ y is stored.
        transposed, vector = left.operands
        return _product([_transpose(show, vector), *show.factors(*transposed.operands, right)])
    return _product([_transpose(show, left), *show.factors(right)])


def _norm(show: Printer, term: Term, kind: str = "") -> Piece:
    return joined([enclosed(show(term), r"\lVert", r"\rVert"), kind], Binding.ATOM)


def _function(name: str) -> Callable[..., Piece]:
    def form(show: Printer, first: Term, *others: Term) -> Piece:
        parts = [show(first), *(part for each in others for part in (literal("," + gap() + " "), show(each)))]
        return joined([name, enclosed(joined(parts, Binding.SUM))], Binding.ATOM)

    return form


def _logarithm(show: Printer, term: Term, name: str = r"\log") -> Piece:
    return _function(name)(FLAT if FLAT(term).width <= _SHORT_ARGUMENT else show, term)


def _blocks(rows: Sequence[Sequence[Term]]) -> Piece:
    cells = [[FLAT(each) for each in row] for row in rows]
    body = r" \\[2pt] ".join(" & ".join(cell.solid for cell in row) for row in cells)
    width = max(sum(cell.width + 2 for cell in row) for row in cells)
    height = Height.MATRIX if len(rows) > 1 else max(Height.SCRIPTS, *(cell.height for cell in cells[0]))
    if len(cells[0]) > 10:  # more columns than amsmath's matrices take
        text = rf"\left[\begin{{array}}{{{'c' * len(cells[0])}}} {body} \end{{array}}\right]"
        return Piece(text, Binding.ATOM, width, height)
    return Piece(rf"\begin{{bmatrix}} {body} \end{{bmatrix}}", Binding.ATOM, width, height)


def _above(show: Printer, *terms: Term) -> Piece:
    rows = [each.operands if is_call(each, "beside") else (each,) for each in terms]
    aligned = len({tuple(cell.shape[1:] for cell in row) for row in rows}) == 1
    return _blocks(rows if aligned else [(each,) for each in terms])


def _series(show: Printer, *factors: Piece) -> Piece:
    return _big(show, r"\sum_{j \ge 0}", _product(factors))


def _jth(show: Printer, base: Term) -> list[Piece]:
    return [] if base == Number(1) else [scripted(show(base), "j")]


def _power_norms(show: Printer, left: Term, base: Term, right: Term) -> Piece:
    before = [] if isinstance(left, Identity) else show.factors(left)
    inner = _product([*before, *_jth(show, base), *show.factors(right)])
    return enclosed(inner, r"\lVert", r"\rVert")


def _between(sign: str) -> Callable[..., Piece]:
    def form(show: Printer, left: Term, right: Term) -> Piece:
        sides = [at_least(show(each), Binding.SCRIPTED) for each in (left, right)]
        return joined([sides[0], f"{gap(1)} {sign} ", sides[1]], Binding.OPEN)

    return form


def _applied(show: Printer, name: Term, *arguments: Term) -> Piece:
    return _function(show(name).solid)(show, *arguments)


# Each takes the printer and the operands.
_FORMS: Mapping[str, Callable[..., Piece]] = {
    "add": _add,
    "negate": lambda show, term: joined(["-", at_least(show(term), Binding.OPEN)], Binding.NEGATED),
    "times": lambda show, *terms: _product(show.factors(*terms)),
    "matmul": lambda show, *terms: _product(show.factors(*terms)),
    "divide": _divide,
    "power": _power,
    "dot": _dot,
    "outer": lambda show, left, right: _product([*show.factors(left), _transpose(show, right)]),
    "transpose": _transpose,
    "inverse": lambda show, term: scripted(show(term), "-1"),
    "beside": lambda show, *terms: _blocks([terms]),
    "above": _above,
    "abs": lambda show, term: enclosed(show(term), r"\lvert", r"\rvert"),
    "ceil": lambda show, term: enclosed(show(term), r"\lceil", r"\rceil"),
    "sqrt": _root,
    "log": _logarithm,
    **{name: _function(f"\\{name}") for name in ("exp", "min", "max")},
    **{name: _function(rf"\operatorname{{{name}}}") for name in ("dlyap", "dare")},
    "trace": _function(r"\operatorname{tr}"),
    "cholesky": _function(r"\operatorname{chol}"),
    "lambda_min": _function(r"\lambda_{\min}"),
    "lambda_max": _function(r"\lambda_{\max}"),
    "norm": _norm,
    "frobenius": lambda show, term: _norm(show, term, "_F"),
    "stein": lambda show, U, X, V: _series(show, *_jth(show, U), *show.factors(X), *_jth(show, V)),
    "power_norms": _power_norms,
    "series": lambda show, terms, ratio: _series(show, *_jth(show, ratio), show(terms)),
    "weighted_series": lambda show, terms, ratio: _series(show, literal("(j + 1)"), *_jth(show, ratio), show(terms)),
    **{
        name: _function(r"\operatorname{" + name.replace("_", r"\_") + "}")
        for name in ("sum", "diag", "softmax", "proj_simplex", "policy_matrix", "svdvals", "eigvalsh", "stabilizable")
    },
    **{
        name: _function(text)
        for name, text in {
            "det": r"\det",
            "min_entry": r"\min",
            "max_entry": r"\max",
            "spectral_radius": r"\operatorname{spr}",
            "sigma_min": r"\sigma_{\min}",
            "entropy": r"\operatorname{H}",
            "kl": r"\operatorname{KL}",
        }.items()
    },
    **dict.fromkeys(("symmetric", "semidefinite", "definite"), lambda show, term: show(term)),
    "entrywise_times": _between(r"\odot"),
    "entrywise_divide": _between(r"\oslash"),
    "kron": _between(r"\otimes"),
    "entrywise_power": lambda show, base, exponent: scripted(show(base), rf"\odot {FLAT(exponent).solid}"),
    "mpow": lambda show, base, exponent: scripted(show(base), FLAT(exponent).solid),
    "sqrtm": lambda show, term: scripted(show(term), "1/2"),
    "norm_one": lambda show, term: _norm(show, term, "_1"),
    "norm_infinity": lambda show, term: _norm(show, term, r"_\infty "),
    "nuclear": lambda show, term: _norm(show, term, "_*"),
    "ones": lambda show, like: literal(r"\mathbf{1}"),
    "seq": lambda show, like: literal(r"(1, 2, \dots)"),
    "rowmax": lambda show, values, states: _function(r"\operatorname{rowmax}")(show, values),
    "vector": lambda show, *entries: _blocks([[entry] for entry in entries]),
    "rows": lambda show, *rows: _blocks([children(row) or (row,) for row in rows]),
    "apply": _applied,
    "iterated": lambda show, name, start, steps: _function(rf"{{{show(name).solid}}}^{{\circ {FLAT(steps).solid}}}")(
        show, start
    ),
    "iterate": lambda show, state, time, body, start, steps: _function(r"\operatorname{iterate}")(
        show, body, start, steps
    ),
    "nabla": lambda show, value, at: _big(show, rf"\nabla_{{{FLAT(at).solid}}}", show(value)),
    "gradient": lambda show, direction, change, value: _big(show, r"\nabla", show(value)),
}
FORMS = {**_FORMS, **{f"entrywise_{name}": _FORMS[name] for name in ("abs", "sqrt", "exp", "log")}}
