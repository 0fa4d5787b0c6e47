"""Asking a witness's function, operator or set for a value or a property."""

from typing import Any

from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.members import general_answer, written_out
from lemmalab.theory.operations.classes import QUERIES
from lemmalab.verify.kernel.classes.witnesses import Formula
from lemmalab.verify.kernel.evaluate import Walker

_PASSES_FOR_A_ROW = 4


def is_explicit(walk: Walker, term: Term) -> bool:
    """Whether the term asks an explicit member. Any arithmetic can then read it with `answer`."""
    return term.record in QUERIES and isinstance(walk(term.operands[0]), Formula)


def answer(walk: Walker, term: Term) -> Any:
    """A member's formula is evaluated in the walker's own arithmetic, so a quadratic is a polynomial there."""
    if term.operation == "minimizes_over":
        return walk(written_out(term))
    member, *values = map(walk, term.operands)
    if not isinstance(member, Formula):
        walk.arithmetic.pay_for_passes(_PASSES_FOR_A_ROW * len(member.points))
        found = getattr(member, term.operation)(*values)
        return walk.arithmetic.truth(found) if term.record.truth else found
    general = member.member.general(term.operands[0].shape)
    operands, formula = general_answer(general, term.operation, *(each.shape for each in term.operands[1:]))
    inner = walk.given(dict(zip((*vars(general).values(), *operands), (*member.parameters, *values), strict=True)))
    return inner(formula)
