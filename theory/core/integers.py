"""Formulas in integers alone, such as indices, the ends of ranges and conditions on them, in Python's own numbers."""

import math
import operator
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from typing import Any

from lemmalab.theory.core.terms import Call, Number, Term

Exact = int | Fraction  # a condition's value is a bool
Leaves = Callable[[Term], int | None]

_KEEP_WHOLE: Mapping[str, Callable[..., Any]] = {
    "add": lambda *terms: sum(terms),
    "negate": operator.neg,
    "times": lambda *factors: math.prod(factors),
    "abs": abs,
    "min": min,
    "max": max,
}
_ROUNDINGS: Mapping[str, Callable[..., Any]] = {"floor": math.floor, "ceil": math.ceil}
_CONDITIONS: Mapping[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
    "not": operator.not_,
}
_MOST_BITS = 2048  # of a power


def _power(base: Exact, exponent: Exact) -> Exact | None:
    bits = max(abs(base.numerator), base.denominator).bit_length() * abs(exponent.numerator)
    if exponent.denominator != 1 or bits > _MOST_BITS or (exponent < 0 and base == 0):
        return None
    return base ** int(exponent) if exponent >= 0 else Fraction(base) ** int(exponent)


_RULES: Mapping[str, Callable[..., Any]] = {
    **_KEEP_WHOLE,
    **_ROUNDINGS,
    **_CONDITIONS,
    "divide": lambda top, bottom: Fraction(top, bottom) if bottom else None,
    "mod": lambda top, bottom: top % bottom if bottom > 0 else None,
    "power": _power,
}


def exact_value(term: Term, leaves: Leaves) -> Exact | None:
    """The value, or None if a part has none here. `leaves` gives the value of a scalar that is not arithmetic."""
    if isinstance(term, Number):
        return term.args[0].p if term.args[0].q == 1 else term.value
    if term.shape:
        return None
    if not isinstance(term, Call) or (rule := _RULES.get(term.operation)) is None:
        return leaves(term)
    values = []
    for operand in term.operands:
        if (value := exact_value(operand, leaves)) is None:
            return None
        values.append(value)
    return rule(*values)


def whole_value(term: Term, leaves: Leaves) -> int | None:
    """The same, if it is a whole number."""
    value = exact_value(term, leaves)
    return None if value is None or value.denominator != 1 else int(value)


def is_fixed(term: Term, integers: Collection[Term], *, whole: bool = True) -> bool:
    """Whether the values of these integers give the formula a value; and with `whole`, a whole number or a truth.

    Only a power may still fail to: it is a fraction if its exponent is negative, and has no value if it is very large.
    """
    if not isinstance(term, Call):
        return term in integers or (isinstance(term, Number) and (term.value.denominator == 1 or not whole))
    name, last = term.operation, term.operands[-1]
    if name in ("divide", "mod"):
        allowed = isinstance(last, Number) and last.value > 0 and (name == "mod" or not whole)
    else:
        allowed = name in _RULES
    whole = whole and name not in _ROUNDINGS and name not in _CONDITIONS
    return allowed and all(is_fixed(each, integers, whole=whole) for each in term.operands)
