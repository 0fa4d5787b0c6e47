"""Relations as formulas, the connectives, and definition by cases.

The value of a relation is a number that is negative if it is true. Each arithmetic says what else that number holds.
"""

from collections.abc import Callable
from typing import Any

from lemmalab.theory.core import shapes
from lemmalab.theory.core.generators import is_generator
from lemmalab.theory.core.records import (
    CASES,
    COMPARISON,
    CONJUNCTION,
    DISJUNCTION,
    NEGATION,
    Notation,
    Operation,
    infix,
)
from lemmalab.theory.core.shapes import SCALAR
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Height, Piece, enclosed, gap, joined
from lemmalab.theory.latex.printer import FLAT, Printer

SIGNS = {
    **{"<": "<", "<=": r"\le", ">": ">", ">=": r"\ge", "==": "=", "!=": r"\ne"},
    **{"<<": r"\preceq", ">>": r"\succeq"},
}
_NUMPY = {
    "==": "np.allclose({0}, {1}, rtol=1e-11, atol=1e-14)",
    "!=": "({0} != {1})",
    **dict.fromkeys(("<<", ">>"), "(la.eigvalsh({2})[0] >= 0)"),
}


def truth_record(name: str, latex: Callable[..., Piece], **others: Any) -> Operation:
    """The record of an operation whose value is true or false."""
    return Operation(name, lambda *operands: SCALAR, latex, "", truth=True, lazy=True, **others)


def _comparison(sign: str) -> Operation:
    """The semidefinite order has a third operand: the larger side less the smaller, under its guard of symmetry."""

    def latex(show: Printer, left: Term, right: Term, *_: Term) -> Piece:
        if is_call(right, "stabilizable"):
            return joined([printer.function("")(show, *right.operands), r" \text{ is stabilizable}"], Binding.SUM)
        return joined([show(left), f"{gap()} {SIGNS[sign]} ", show(right)], Binding.SUM)

    return truth_record(
        sign,
        latex,
        spelling=Notation(f"{{0}} {sign} {{1}}", COMPARISON),
        numpy=Notation(_NUMPY.get(sign, f"np.all({{0}} {sign} {{1}})")),
    )


def print_operand(show: Printer, part: Term) -> Piece:
    """A relation inside another, in brackets unless it is a plain comparison or predicate."""
    quantified = isinstance(part, Call) and any(map(is_generator, part.operands))
    compound = quantified or is_call(part, "and", "or", "implies", "iff", "when")
    return enclosed(show(part)) if compound else show(part)


def _connective(word: str, binding: int) -> Operation:
    def latex(show: Printer, first: Term, *others: Term) -> Piece:
        parts: list[Piece | str] = [print_operand(show, first)]
        for other in others:
            parts += [rf"{gap()}\ \text{{ {word} }}\ ", print_operand(show, other)]
        return joined(parts, Binding.SUM)

    return truth_record(word, latex, spelling=infix(word, binding), numpy=infix(word, binding))


def _print_chain(show: Printer, first: Term, *others: Term) -> Piece:
    parts: list[Piece | str] = [show(first)]
    for link in others:
        parts += [f"{gap()} {SIGNS[link.operation]} ", show(link.operands[1])]
    return joined(parts, Binding.SUM)


def _print_cases(show: Printer, condition: Term, then: Term, otherwise: Term) -> Piece:
    rows = [(FLAT(then), rf"\text{{if }} {FLAT(condition).solid}")]
    while is_call(otherwise, "when"):
        condition, then, otherwise = otherwise.operands
        rows.append((FLAT(then), rf"\text{{else if }} {FLAT(condition).solid}"))
    rows.append((FLAT(otherwise), r"\text{otherwise}"))
    body = r" \\ ".join(f"{value.solid} & {case}" for value, case in rows)
    width = max(value.width for value, _ in rows) + FLAT(condition).width + 6
    return Piece(rf"\begin{{cases}} {body} \end{{cases}}", Binding.OPEN, width, Height.MATRIX)


_CASES = Notation("{1} if {0} else {2}", CASES, DISJUNCTION, DISJUNCTION)
_NOT = Notation("not {0}", NEGATION, NEGATION)

RECORDS = (
    *map(_comparison, SIGNS),
    truth_record("chain", _print_chain),  # comparisons that share their sides, as a line is printed
    _connective("and", CONJUNCTION),
    _connective("or", DISJUNCTION),
    truth_record(
        "not", lambda show, part: joined([r"\text{not }", enclosed(show(part))], Binding.SUM), spelling=_NOT, numpy=_NOT
    ),
    # A relation as a number that is at most 0 where it is true, so that any relation can be a comparison.
    Operation(
        "holds",
        shapes.scalars,
        lambda show, relation: show(relation),
        "",
        lazy=True,
        spelling=Notation("{0}", CASES, CASES),
        numpy=Notation("{0}", CASES, CASES),
    ),
    # Only the branch that is taken needs a value. A condition has no derivative, so it must not vary.
    Operation(
        "when",
        lambda condition, then, otherwise: shapes.alike(then, otherwise),
        _print_cases,
        "",
        lazy=True,
        spelling=_CASES,
        numpy=_CASES,
        derivative=lambda term, _, then, otherwise: Call("when", term.operands[0], then, otherwise),
        symmetric=lambda is_symmetric, condition, then, otherwise: is_symmetric(then) and is_symmetric(otherwise),
    ),
)
