"""What the records of operations say for algebra: their defining equations, and their forms as sums and products."""

from collections.abc import Callable, Mapping

from lemmalab.theory.core.records import operations
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.core.traversal import is_truth, rebuilt

# The operations whose value X is known through an equation X = f(X, operands).
EQUATIONS: Mapping[str, Callable[..., Term]] = {
    name: each.equation for name, each in operations().items() if each.equation
}


def right_side(call: Term, value: Term) -> Term:
    """f(value), where the call's value solves X = f(X)."""
    return EQUATIONS[call.operation](value, *call.operands)


def _expanded(term: Term) -> Term:
    rule = term.record.expanded if isinstance(term, Call) else None
    return (rule(*term.operands) if rule else None) or term


def algebraic(term: Term) -> Term:
    """The formula with no guards, and with powers and squared norms written as products.

    A relation is left as it is, since with A^0 written as I it could become true where it had no value.
    """
    if term.known_algebraic is None:
        parts = None if is_truth(term) else list(map(algebraic, term.operands))
        term.known_algebraic = term if parts is None else _expanded(rebuilt(term, parts))
    return term.known_algebraic
