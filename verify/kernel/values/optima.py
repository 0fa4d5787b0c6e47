"""Optima and quantifiers over a set. A convex problem is enclosed from both sides, and any other by its points."""

from typing import Any

from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.language.inner_problems import OPERATIONS, regrouped
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.optima import reading
from lemmalab.verify.kernel.scalars import OneSided
from lemmalab.verify.kernel.values import inner_bounds, inner_programs


def _value(walk: Walker, term: Term) -> Any:
    if regrouped(term) != term:
        return walk(regrouped(term))
    if OPERATIONS[term.operation] not in ("all", "any"):
        return reading.optimum(walk, term, inner_programs.minimum)
    try:
        return reading.quantifier(walk, term, inner_programs.satisfiable)
    except OneSided:
        return inner_bounds.by_a_point(walk, term)


def _bound(walk: Walker, term: Term) -> Any:
    formula, side = term.operands
    return inner_bounds.bound(walk, formula, inner_bounds.ABOVE if side == Number(1) else inner_bounds.BELOW)


LAZY = {
    **dict.fromkeys(OPERATIONS, _value),
    **dict.fromkeys(("<", "<=", ">", ">="), inner_bounds.compared),
    "bound": _bound,
}
