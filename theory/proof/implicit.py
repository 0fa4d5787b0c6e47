"""The operations whose value X is known through an equation X = f(X), and what each operation needs to be defined."""

from collections.abc import Callable, Collection, Mapping, Sequence

from lemmalab.theory.algebra.signs import POSITIVE
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.derivation import Prose, condition
from lemmalab.theory.core.records import operations
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.proof.inequalities import has_sign

EQUATIONS: Mapping[str, Callable[..., Term]] = {
    name: each.equation for name, each in operations().items() if each.equation
}

# What must hold of the operand in each place.
_NEEDS: Mapping[str, Mapping[int, str]] = {
    "inverse": {0: "invertible"},
    "stein": {0: "stable", 2: "stable"},
    "dlyap": {0: "stable"},
    "divide": {1: "not zero"},
    "power": {0: "positive"},
    "sqrt": {0: "not negative"},
    "log": {0: "positive"},
    "cholesky": {0: "positive definite"},
}


def right_side(call: Term, value: Term) -> Term:
    """f(value), where the call's value solves X = f(X)."""
    return EQUATIONS[call.operation](value, *call.operands)


def conditions(terms: Sequence[Term], positive: Collection[Term] = (), budget: Budget | None = None) -> list[Prose]:
    """What must hold for the formulas to be defined, and which of their parts are taken to be positive."""
    found = []
    for part in subterms(*terms):
        if part in positive:
            found.append(condition("@ is positive", part))
        if is_call(part, "dare"):
            found.append(condition("@ exists", part))
        if not isinstance(part, Call) or (part.operation == "power" and _natural(part.operands[1])):
            continue
        for place, need in _NEEDS.get(part.operation, {}).items():
            operand = part.operands[place]
            if operand.shape or not has_sign(operand, POSITIVE, dict.fromkeys(positive, POSITIVE), budget=budget):
                found.append(condition(f"@ is {need}", operand))
    return list(dict.fromkeys(found))


def _natural(term: Term) -> bool:
    return isinstance(term, Number) and term.value >= 0 and term.value.denominator == 1
