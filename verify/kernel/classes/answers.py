"""Asking a witness's function, operator or set for a value or a property."""

from typing import Any

from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.members import general_answer, written_out
from lemmalab.theory.operations.classes import QUERIES
from lemmalab.verify.kernel.classes.witnesses import Formula
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.scalars import GaveUp

_PASSES_FOR_A_ROW = 4


def is_explicit(walk: Walker, term: Term) -> bool:
    """Whether the term asks an explicit member. Any arithmetic can then read it with `answer`."""
    return term.record in QUERIES and isinstance(walk(term.operands[0]), Formula)


def expanded(walk: Walker, term: Term) -> tuple[Walker, Term]:
    """The formula by which an explicit member answers, and the walker in which its symbols have their values."""
    if term.operation == "minimizes_over":
        return walk, written_out(term)
    member, *values = map(walk, term.operands)
    general = member.member.general(term.operands[0].shape)
    operands, formula = general_answer(general, term.operation, *(each.shape for each in term.operands[1:]))
    symbols = (*vars(general).values(), *operands)
    return walk.given(dict(zip(symbols, (*member.parameters, *values), strict=True))), formula


def answer(walk: Walker, term: Term) -> Any:
    """A member's formula is evaluated in the walker's own arithmetic, so a quadratic is a polynomial there."""
    if term.operation == "minimizes_over" or is_explicit(walk, term):
        inner, formula = expanded(walk, term)
        return inner(formula)
    table, *values = map(walk, term.operands)
    if not hasattr(table, term.operation):
        raise GaveUp("a table gives no second derivatives, and no bounds on a set")
    walk.arithmetic.pay_for_passes(_PASSES_FOR_A_ROW * len(table.points))
    found = getattr(table, term.operation)(*values)
    return walk.arithmetic.truth(found) if term.record.truth else found
