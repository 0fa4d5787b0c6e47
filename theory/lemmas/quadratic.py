"""Quadratic functions of vectors: their coefficients, and completing the square."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from lemmalab.theory.core.terms import Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.proof.collect import Collector


def squared(vector: Term, weight: Term) -> Term:
    """vector' weight vector."""
    return vector @ (weight @ vector)


def signed_sum(*parts: Term) -> Term:
    """The sum of the parts that are not zero, with no brackets around those that are sums."""
    terms = [each for part in parts for each in (part.operands if is_call(part, "add") else (part,))]
    return reduce(lambda left, right: left + right, [each for each in terms if not isinstance(each, Zero)] or terms[:1])


def twice_product(collector: Collector, variable: Term, coefficient: Term) -> Term:
    """2 variable' coefficient, with the minus in front if every term of the coefficient has one."""
    if isinstance(coefficient, Zero):
        return Zero()
    parts = coefficient.operands if is_call(coefficient, "add") else (coefficient,)
    if all(is_call(part, "negate") for part in parts):
        return -(2 * (variable @ collector.expand(-coefficient)))
    return 2 * (variable @ coefficient)


def by_coefficients(collector: Collector, function: Term, variables: Sequence[Symbol], constant: Term) -> Term:
    """The quadratic function, written as its pure squares, then its cross and linear terms, then `constant`."""
    squares, products = [], []
    for place, variable in enumerate(variables):
        weight, rest = collector.quadratic(function, variable)
        for earlier in variables[:place]:
            rest = collector.split(rest, earlier)[1]
        squares.append(Zero() if isinstance(weight, Zero) else squared(variable, weight))
        products.append(twice_product(collector, variable, rest))
    return signed_sum(*squares, *products, constant)


@dataclass(frozen=True)
class Square:
    """A function u'curvature u + 2 u'(slope x + shift) + ... of an input u and a state x."""

    curvature: Term
    slope: Term
    shift: Term


def square_in(collector: Collector, function: Term, control: Symbol, state: Symbol) -> Square:
    """The function's coefficients in the control. Its minimum is at u = -curvature^-1 (slope x + shift)."""
    curvature, rest = collector.quadratic(function, control)
    return Square(curvature, *collector.split(rest, state))
