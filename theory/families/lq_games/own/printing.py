"""Copies of formulas that have the same value, and are better to read."""

from collections.abc import Sequence

from lemmalab.theory.algebra.indexed_sums import is_unit
from lemmalab.theory.core.terms import Call, Defined, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rebuilt
from lemmalab.theory.latex.printer import DISPLAYED

_WIDEST = 64  # characters of brackets or cases, which cannot break


def readable(term: Term, *, renames_identity: bool) -> Term:
    """The formula with indicators, with lists in place of brackets that are too wide, and perhaps with Id for I."""

    def visit(part: Term) -> Term:
        if isinstance(part, Identity) and renames_identity:
            return Defined(Symbol("Id", r"\mathrm{Id}", "identity matrix"), (), (), part)
        if isinstance(part, Defined) or is_unit(part) or not part.operands:
            return part
        if is_call(part, "vector", "rows") and DISPLAYED(part).width > _WIDEST:
            rows = (_listed("row", x.operands, x) if is_call(x, "vector") else visit(x) for x in part.operands)
            return _listed("col", list(rows), part)
        return _with_indicator(rebuilt(part, list(map(visit, part.operands))))

    return visit(term)


def _listed(name: str, entries: Sequence[Term], value: Term) -> Term:
    """The value, printed as name(entries)."""
    meaning = "entries side by side" if name == "row" else "entries or rows, one above the other"
    unused = [Symbol(f"#entry {k}", "", "", each.shape) for k, each in enumerate(entries)]
    return Defined(Symbol(name, rf"\operatorname{{{name}}}", meaning), unused, entries, value)


def _with_indicator(term: Term) -> Term:
    """Cases as multiples of indicators, if they are too wide or only ask whether two indices are equal."""
    if not is_call(term, "when"):
        return term
    condition, then, otherwise = term.operands
    first, is_wide = Call("when", condition, 1, 0) * then, DISPLAYED(term).width > _WIDEST
    if not isinstance(otherwise, Zero) and otherwise != Number(0):
        return first + Call("when", condition, 0, 1) * otherwise if is_wide else term
    return first if is_wide or (is_call(condition, "==") and all(map(_is_index, condition.operands))) else term


def _is_index(term: Term) -> bool:
    return isinstance(term, Symbol) and " bound " in term.name
