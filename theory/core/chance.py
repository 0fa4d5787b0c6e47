"""Draws and averages as formulas.

A draw is `Call("draw_<law>", OUTCOME, label, parameters..., prepared)`. Its label tells it from all other draws, and
`prepared` is what the law needs of its parameters, under the guard of their domain. An average binds `OUTCOME`. So all
that does not depend on a draw is computed once, and a formula with `OUTCOME` free is random.
"""

from lemmalab.theory.core.terms import Bind, Call, Compound, Number, Symbol, Term

# This symbol is never renamed: an average in a definition also averages over the definition's arguments.
OUTCOME = Symbol("outcome of the draws", r"\omega", "")
FINITE_LAWS = ("bernoulli", "rademacher", "categorical")


def is_draw(term: Term) -> bool:
    """Whether the formula is a draw from a law."""
    return isinstance(term, Call) and term.operation.startswith("draw_")


def is_continuous_draw(term: Term) -> bool:
    """Whether the formula is a draw from a law with infinitely many outcomes."""
    return is_draw(term) and term.operation.removeprefix("draw_") not in FINITE_LAWS


def sign_of_definition(value: Term) -> str:
    """The LaTeX between a name and what defines it."""
    return r" \sim " if is_draw(value) else " := "


def expectation(value: Term) -> Term:
    """The average over all draws."""
    return Bind("expectation", [OUTCOME], [], value)


def variance(value: Term) -> Term:
    """The expectation of the squared deviation from the mean."""
    return expectation(Call("add", value, -expectation(value)) ** 2)


def probability(event: Term) -> Term:
    """The expectation of an indicator."""
    return expectation(Call("when", event, 1, 0))


def event_of(body: Term) -> Term | None:
    """The relation of which the formula is the indicator, if it is one."""
    cases = isinstance(body, Compound) and body.operation == "when"
    return body.operands[0] if cases and body.operands[1:] == (Number(1), Number(0)) else None
