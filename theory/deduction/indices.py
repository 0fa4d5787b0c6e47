"""Indices and bound variables in one spelling, so that formulas that differ only in those are the same tree.

A bound variable is named "#h", where h is the depth of the binders in its own. A *local* variable is one that a proof
brings in to stand for any value: "#index k" for any whole number, and "#point k" for anything of its shape.
"""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import count
from math import prod

from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Call, Number, Size, Symbol, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.names import latex_name

INDEX, POINT = "#index ", "#point "
_RENAMED = ("for", "for_onward", "for_in", "iterate")
Affine = Mapping[Term, Fraction]  # the coefficient of each part, and that of ONE; none is zero
ONE = Number(1)


def is_local(term: Term, kind: str | tuple[str, ...] = (INDEX, POINT)) -> bool:
    """Whether the formula is a local variable."""
    return isinstance(term, Symbol) and term.name.startswith(kind)


def own_latex(name: str) -> str:
    """How a symbol of a proof is printed, unless the printer picks a letter that the statement leaves free."""
    if not name.startswith("#"):
        return latex_name(re.sub(r"\W", "", name.split()[0]))
    letter = "k" if name.startswith(INDEX) else "v" if name.startswith(POINT) else "j"
    return f"{letter}_{{{re.sub('[^0-9]', '', name)}}}"


@lru_cache(20_000)
def affine(term: Term) -> Affine:
    """A scalar as a rational combination of its parts."""
    if isinstance(term, Number):
        return {ONE: term.value} if term.value else {}
    if isinstance(term, Size):
        pairs = term.args[0].as_coefficients_dict().items()
        return {ONE if part == 1 else Size(part): Number(number).value for part, number in pairs if number}
    if is_call(term, "add"):
        parts = list(map(affine, term.operands))
        sums = {x: sum((each.get(x, Fraction()) for each in parts), Fraction()) for own in parts for x in own}
        return {part: number for part, number in sums.items() if number}
    others = [each for each in term.operands if not isinstance(each, Number)]
    if is_call(term, "negate", "times") and len(others) < 2:
        numbers = (each.value for each in term.operands if isinstance(each, Number))
        factor = prod(numbers, start=Fraction(-1 if term.operation == "negate" else 1))
        return {part: factor * number for part, number in affine(others[0] if others else ONE).items() if factor}
    return {term: Fraction(1)}


def constant_value(term: Term) -> Fraction | None:
    """The value of a scalar whose other parts cancel."""
    return affine(term).get(ONE, Fraction()) if affine(term).keys() <= {ONE} else None


def collected(index: Term) -> Term:
    """The index with like terms collected and in order, as in T - t - 1."""
    if index.shape:
        return index
    if (value := constant_value(index)) is not None:
        return Number(value)
    parts = []
    for part, number in sorted(affine(index).items(), key=lambda x: (x[0] == ONE, x[1] < 0, _rank(x[0]))):
        size = Number(abs(number)) if part == ONE else part if abs(number) == 1 else Call("times", abs(number), part)
        parts.append(size if number > 0 else -size)
    return Call("add", *parts) if parts[1:] else parts[0]


def _rank(part: Term) -> tuple[object, ...]:
    return (part.name if isinstance(part, Symbol) else str(part.args[:1]), *map(_rank, part.operands))


def with_collected_indices(term: Term) -> Term:
    """The same member of a family, label of a draw or range of a loop, with `collected` indices."""
    fixed = 1 if is_call(term, "member", "label") else 2
    if fixed == 1 or is_call(term, "for", "for_onward"):
        return term.with_operands([*term.operands[:fixed], *map(collected, term.operands[fixed:])])
    return term


def with_nested_sums(term: Term) -> Term:
    """A sum or product over two ranges as one inside another."""
    loop = term.operands[0] if is_call(term, "sum_of", "prod_of") else term
    if loop is not term and is_call(loop, "for") and is_call(loop.body, "for"):
        return Call(term.operation, Bind("for", loop.variables, loop.range, Call(term.operation, loop.body)))
    return term


@lru_cache(20_000)
def _depth(term: Term) -> int:
    if is_call(term, "recursion"):
        return 0
    if isinstance(term, Bind) and term.kind in _RENAMED:
        return max(len(term.variables) + _depth(term.body), *map(_depth, term.range))
    return max(map(_depth, term.operands), default=0)


def with_standard_names(term: Term) -> Term:
    """The same loop or iteration, with the names that its depth gives to its variables."""
    if not isinstance(term, Bind) or term.kind not in _RENAMED:
        return term
    taken = {each.name for each in free_symbols(term)}
    names = (name for number in count(_depth(term.body) + 1) if (name := f"#{number}") not in taken)
    new = [Symbol(next(names), x.latex, "", x.shape, symmetric=x.symmetric) for x in term.variables]
    changes = {old: own for old, own in zip(term.variables, new, strict=True) if old != own}
    return Bind(term.kind, new, term.range, substitute(term.body, changes)) if changes else term
