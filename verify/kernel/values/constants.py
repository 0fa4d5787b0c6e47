"""Bounds on a scalar that hold for every value of its unnamed constants at which it is defined.

They come from interval arithmetic in which an end may be infinite. A product with an exact zero is zero.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from itertools import product
from typing import Any

from lemmalab.theory.core.generators import unpacked
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evaluate import Lazy, Walker
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar
from lemmalab.verify.kernel.structure import passes

Bounds = tuple[Any, Any]  # each end is a scalar, or None for the infinity on its own side
_ANYTHING: Bounds = None, None


def _sum(*terms: Bounds) -> Bounds:
    low, high = ([each[side] for each in terms] for side in (0, 1))
    low_end, high_end = (None if any(x is None for x in ends) else sum(ends, ZERO) for ends in (low, high))
    return low_end, high_end


def _negated(x: Bounds) -> Bounds:
    return (None if x[1] is None else -x[1]), (None if x[0] is None else -x[0])


def _is_nonnegative(x: Bounds) -> bool:
    return x[0] is not None and bool(x[0] >= 0)


def _product(x: Bounds, y: Bounds) -> Bounds:
    if any(all(end is not None and scalars.is_zero(end) for end in each) for each in (x, y)):
        return ZERO, ZERO
    if all(end is not None for end in (*x, *y)):
        corners = [scalars.multiply(a, b) for a, b in product(x, y)]
        return scalars.minimum(*corners), scalars.maximum(*corners)
    for first, second in ((x, y), (y, x)):
        if not _is_nonnegative(first) and _is_nonnegative(_negated(first)):
            return _negated(_product(_negated(first), second))
    return (scalars.multiply(x[0], y[0]), None) if _is_nonnegative(x) and _is_nonnegative(y) else _ANYTHING


def _reciprocal(x: Bounds) -> Bounds:
    if not _is_nonnegative(x):
        return _negated(_reciprocal(_negated(x))) if _is_nonnegative(_negated(x)) else _ANYTHING
    low, high = (None if end is None or not end > 0 else scalars.divide(ONE, end) for end in reversed(x))
    return ZERO if low is None else low, high


def _increasing(function: Callable[[Scalar], Scalar], x: Bounds) -> Bounds:
    """For a function that is nonnegative, and increasing wherever it is defined."""
    low, high = (None if end is None else function(end) for end in x)
    return ZERO if low is None else low, high


def _power(x: Bounds, y: Bounds) -> Bounds:
    if not _is_nonnegative(x):
        return _ANYTHING
    fixed = y[0] is not None and y[0] is y[1] and y[0] >= 0
    return _increasing(lambda end: scalars.power(end, y[0]), x) if fixed else (ZERO, None)


def _least(*terms: Bounds) -> Bounds:
    highs = [high for _, high in terms if high is not None]
    low = None if any(low is None for low, _ in terms) else scalars.minimum(*(low for low, _ in terms))
    return low, scalars.minimum(*highs) if highs else None


def _greatest(*terms: Bounds) -> Bounds:
    return _negated(_least(*map(_negated, terms)))


_RULES: Mapping[str, Callable[..., Bounds]] = {
    "add": _sum,
    "negate": _negated,
    "times": lambda *factors: reduce(_product, factors),
    "divide": lambda top, bottom: _product(top, _reciprocal(bottom)),
    "order": lambda constant, x: _product(constant, _greatest(x, _negated(x), (ZERO, ZERO))),
    "exp": partial(_increasing, scalars.exp),
    "sqrt": lambda x: _increasing(scalars.sqrt, _greatest(x, (ZERO, ZERO))),
    "power": _power,
    "min": _least,
    "max": _greatest,
}


def _bounds(walk: Walker, term: Term, constants: Mapping[Term, Bounds]) -> Bounds:
    if term.shape:
        return _ANYTHING
    if free_symbols(term).isdisjoint(constants):
        return (value := walk(term)), value
    if term in constants:
        return constants[term]
    if term.operation == "sum_of":
        loops, element = unpacked(term.operands[0])
        if all(free_symbols(part).isdisjoint(constants) for loop in loops for part in loop.parts):
            return _sum(*(_bounds(inner, element, constants) for _, inner in passes(walk, loops)))
    rule = _RULES.get(term.operation)
    return rule(*(_bounds(walk, each, constants) for each in term.operands)) if rule else _ANYTHING


def _bound(side: int, walk: Walker, term: Term) -> Any:
    value, *others = term.operands
    ends = [(None if x.low is None else walk(x.low), None if x.high is None else walk(x.high)) for x in others[1::2]]
    if (end := _bounds(walk, value, dict(zip(others[::2], ends, strict=True)))[side]) is None:
        raise GaveUp("no bound was found that holds for every value of the constants")
    return end


VALUES = {"order": lambda constant, value: scalars.multiply(constant, scalars.absolute(value))}
LAZY: Mapping[str, Lazy] = {"bound_below": partial(_bound, 0), "bound_above": partial(_bound, 1)}
