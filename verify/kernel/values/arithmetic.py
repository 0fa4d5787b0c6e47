"""Arithmetic and elementary functions, on scalars and on each entry of a vector."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from flint import arb, fmpq, fmpz

from lemmalab.verify.kernel import scalars, square
from lemmalab.verify.kernel.entries import column, of
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar


def add(*terms: Scalar | Matrix) -> Scalar | Matrix:
    """The sum. If all its terms have one sign, so has the enclosure."""
    return scalars.signed_like(reduce(operator.add, terms), *terms)


def _times(*factors: Scalar | Matrix) -> Scalar | Matrix:
    number = reduce(scalars.multiply, (factor for factor in factors if not isinstance(factor, Matrix)))
    return next((factor * number for factor in factors if isinstance(factor, Matrix)), number)


def _divide(top: Scalar | Matrix, bottom: Scalar) -> Scalar | Matrix:
    return top * scalars.divide(ONE, bottom) if isinstance(top, Matrix) else scalars.divide(top, bottom)


def _entrywise(function: Callable[..., Scalar]) -> Callable[..., Matrix]:
    """The function of scalars, applied to each entry of a vector. A further operand is a vector or a scalar."""

    def apply(first: Matrix, *others: Matrix | Scalar) -> Matrix:
        spread = [of(other) if isinstance(other, Matrix) else [other] * first.shape[0] for other in others]
        return column(map(function, of(first), *spread))

    return apply


def _floor(x: Scalar) -> Scalar:
    return -scalars.ceil(-x)


def _sign(x: Scalar) -> Scalar:
    low, high = (fmpq(bool(end > 0) - bool(end < 0)) for end in (scalars.lower(x), scalars.upper(x)))
    return low if low == high else scalars.hull(low, high)


def _analytic(function: Callable[[arb], arb], at_zero: fmpq) -> Callable[[Scalar], Scalar]:
    """One of arb's functions that are defined on the whole line, with its exact value at zero."""
    return lambda x: at_zero if scalars.is_zero(x) else scalars.finite(function(arb(x)))


def _binomial(x: Scalar, k: Scalar) -> Scalar:
    return reduce(operator.mul, ((x - j) / (j + 1) for j in range(square.natural(k))), ONE)


_ELEMENTARY: Mapping[str, Callable[..., Scalar]] = {
    "power": scalars.power,
    "abs": scalars.absolute,
    "sqrt": scalars.sqrt,
    "exp": scalars.exp,
    "log": scalars.log,
    "pos": lambda x: scalars.maximum(x, ZERO),
    "sign": _sign,
    "floor": _floor,
    "ceil": scalars.ceil,
    "min": scalars.minimum,
    "max": scalars.maximum,
    **{name: _analytic(getattr(arb, name), ZERO) for name in ("sin", "sinh", "tanh", "atan")},
    **{name: _analytic(getattr(arb, name), ONE) for name in ("cos", "cosh")},
}
VALUES: Mapping[str, Callable[..., Any]] = {
    **_ELEMENTARY,
    **{f"entrywise_{name}": _entrywise(function) for name, function in _ELEMENTARY.items()},
    "add": add,
    "negate": operator.neg,
    "times": _times,
    "divide": _divide,
    "entrywise_times": _entrywise(scalars.multiply),
    "entrywise_divide": _entrywise(scalars.divide),
    "min_entry": lambda x: scalars.minimum(*of(x)),
    "max_entry": lambda x: scalars.maximum(*of(x)),
    "sum": lambda x: add(*of(x)),
    "prod": lambda x: _times(*of(x)),
    "hadamard": lambda A, B: column(map(scalars.multiply, of(A), of(B))).reshaped(*A.shape),
    "mod": lambda a, b: a - b * _floor(scalars.divide(a, b)),
    "factorial": lambda k: fmpq(fmpz.fac_ui(square.natural(k))),
    "binomial": _binomial,
}
