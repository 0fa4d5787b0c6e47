"""Differentials by the rules of each operation. sympy's matrix derivatives are not used: some are wrong."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Call, Over, Symbol, Term, Zero
from lemmalab.theory.core.traversal import symbols


class NotDifferentiable(ValueError):
    """The formula varies inside an operation that has no rule here."""


def differential(term: Term, directions: Mapping[Symbol, Term]) -> Term:
    """The first-order change of the formula when each symbol moves by its direction."""
    if not any(symbol in directions for symbol in symbols(term)):
        return Zero(*term.shape)
    if isinstance(term, Symbol):
        return directions[term]
    if isinstance(term, Over) and term.operation in ("add", "above", "diagonal"):
        return Over(term.operation, term.index, differential(term.body, directions))
    if isinstance(term, Over) or term.operation not in _RULES:
        raise NotDifferentiable(f"there is no rule for the differential of {term.operation}")
    return _RULES[term.operation](term, *(differential(each, directions) for each in term.operands))


def _linear(term: Call, *changes: Term) -> Term:
    if term.operation == "add":
        return _sum([change for change in changes if not isinstance(change, Zero)], term)
    return Call(term.operation, *changes)


def _leibniz(term: Call, *changes: Term) -> Term:
    parts = [
        Call(term.operation, *term.operands[:place], change, *term.operands[place + 1 :])
        for place, change in enumerate(changes)
        if not isinstance(change, Zero)
    ]
    return _sum(parts, term)


def _sum(parts: Sequence[Term], like: Term) -> Term:
    return reduce(lambda left, right: left + right, parts) if parts else Zero(*like.shape)


def _power(term: Call, base_change: Term, exponent_change: Term) -> Term:
    base, exponent = term.operands
    along_base = exponent * base ** (exponent - 1) * base_change
    return along_base if isinstance(exponent_change, Zero) else along_base + term * fn.log(base) * exponent_change


def _stein(term: Call, dU: Term, dC: Term, dV: Term) -> Term:
    U, _, V = term.operands
    return fn.stein(U, dC + dU @ term @ V + U @ term @ dV, V)


def _lyapunov(term: Call, dA: Term, dQ: Term) -> Term:
    A = term.operands[0]
    return fn.dlyap(A, dQ + dA @ term @ A.T + A @ term @ dA.T)


_RULES: Mapping[str, Callable[..., Term]] = {
    **dict.fromkeys(("add", "negate", "transpose", "trace", "above", "beside"), _linear),
    **dict.fromkeys(("times", "matmul", "dot", "outer"), _leibniz),
    "divide": lambda term, top, bottom: (top - bottom * term) / term.operands[1],
    "power": _power,
    "inverse": lambda term, change: -(term @ change @ term),
    "sqrt": lambda term, change: change / (2 * term),
    "exp": lambda term, change: term * change,
    "log": lambda term, change: change / term.operands[0],
    "stein": _stein,
    "dlyap": _lyapunov,
}
