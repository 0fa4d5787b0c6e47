"""The arithmetic of performance estimation: combinations of a basis, and scalars linear in its Gram matrix.

Parameters are floats, as in the search. What is not linear is made so by a constraint: a case is chosen, or a
quantity is pinned to a number. That narrows the problem, and so loses witnesses but admits no wrong one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, NoReturn

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import Budget
from lemmalab.verify.kernel.evaluate import Lazy
from lemmalab.verify.numerics.batched import RULES
from lemmalab.verify.numerics.gram import Array

MOST_VECTORS, MOST_SCALARS = 48, 64
_GRAM = MOST_VECTORS**2
_TIES = {"<": 1e-12, "<=": -1e-12, "==": -1e-12}


class NotLinear(Exception):
    """The statement has no performance-estimation problem here, or that is past the limits."""


@dataclass(frozen=True)
class Vector:
    """A combination of the basis."""

    weights: Array


@dataclass(frozen=True)
class Scalar:
    """A row (Q, l, c), as in `GramProgram`."""

    weights: Array


@dataclass(frozen=True)
class Root:
    """The square root of a `Scalar`, such as a norm."""

    weights: Array


def inner(a: Array, b: Array) -> Array:
    """The row of an inner product."""
    row, product = constant(0), np.outer(a, b)
    row[:_GRAM] = (product + product.T).ravel() / 2
    return row


def constant(value: float) -> Array:
    """The row of a number."""
    row = np.zeros(_GRAM + MOST_SCALARS + 1)
    row[-1] = value
    return row


def _is_number(value: Any) -> bool:
    return isinstance(value, np.ndarray)


class Combinations:
    """The arithmetic for the walker. The rows of `nonnegative` and `zero` are the constraints so far.

    A relation's value is a `Scalar` that is negative where it holds. With no `rng`, the last case is always chosen.
    """

    def __init__(self, lazy: Mapping[str, Lazy], rng: Generator | None, budget: Budget) -> None:
        self.lazy, self._rng, self.budget = lazy, rng, budget
        self.vectors = self.scalars = 0
        self.nonnegative, self.zero = list[Array](), list[Array]()
        self.has_chosen, self._pinned = False, dict[bytes, float]()

    def new_vector(self, scale: float = 1) -> Array:
        """The next vector of the basis, times a scale. The last one is kept spare."""
        if self.vectors == MOST_VECTORS - 1:
            raise NotLinear
        self.vectors += 1
        return scale * np.eye(MOST_VECTORS)[self.vectors - 1]

    def new_scalar(self, scale: float = 1) -> Array:
        """The next scalar unknown, times a scale."""
        if self.scalars == MOST_SCALARS:
            raise NotLinear
        row = constant(0)
        row[_GRAM + self.scalars], self.scalars = scale, self.scalars + 1
        return row

    def choose(self, count: int) -> int:
        """One of so many cases."""
        self.has_chosen |= count > 1
        return int(self._rng.integers(count)) if self._rng and self._rng.random() < 0.7 else count - 1

    def weights(self, vector: Any) -> Array:
        """Returns the weights of a `Vector` or of a constant zero, and raises `NotLinear` for anything else."""
        if not isinstance(vector, Vector) and (not _is_number(vector) or vector.any()):
            raise NotLinear
        return vector.weights if isinstance(vector, Vector) else np.zeros(MOST_VECTORS)

    def row(self, scalar: Any) -> Array:
        """The row of any scalar."""
        return scalar.weights if isinstance(scalar, Scalar) else constant(self.pinned(scalar))

    def pinned(self, scalar: Any) -> float:
        """Returns the scalar as a number. If it depends on the unknowns, a new constraint fixes its value."""
        if isinstance(scalar, Vector) or (_is_number(scalar) and (scalar.size > 1 or not np.isfinite(scalar).all())):
            raise NotLinear
        if _is_number(scalar) or not scalar.weights[:-1].any():
            value = float(scalar.item() if _is_number(scalar) else scalar.weights[-1])
        elif (value := self._pinned.get(scalar.weights.tobytes(), np.nan)) is np.nan:
            value = float(np.exp(self._rng.normal(0, 1.5))) if self._rng and self._pinned else 1.0
            self._pinned[scalar.weights.tobytes()], self.has_chosen = value, True
            self.zero.append(scalar.weights - constant(value))
        return abs(value) ** 0.5 if isinstance(scalar, Root) else value

    def number(self, value: float | Fraction) -> Array:
        return np.full((1, 1, 1), float(value) if -1e308 < value < 1e308 else np.nan)

    def identity(self, size: int) -> Array:
        return np.eye(size)[None]

    def zeros(self, rows: int, columns: int = 1) -> Array:
        return np.zeros((1, rows, columns))

    def apply(self, operation: str, operands: Sequence[Any]) -> Any:
        self.budget.spend(25 * len(operands))
        if operation in ("<", "<=", "==", ">", ">=", "!="):
            return self._compared(operation, *operands)
        if all(map(_is_number, operands)) and operation in RULES:
            return RULES[operation].compute(*operands)
        match operation, operands:
            case ("holds", [only]):
                return only
            case ("add", _) if any(isinstance(each, Vector) for each in operands):
                return Vector(reduce(np.add, map(self.weights, operands)))
            case ("add", _):
                return Scalar(reduce(np.add, map(self.row, operands)))
            case ("negate" | "not", [only]):
                return self._times(self.number(-1), only)
            case ("times", _):
                return reduce(self._times, operands)
            case ("divide", [top, bottom]):
                return self._times(1 / self.number(self.pinned(bottom)), top)
            case ("dot", [a, b]):
                return Scalar(inner(self.weights(a), self.weights(b)))
            case ("norm", [Vector(weights)]):
                return Root(inner(weights, weights))
            case ("sqrt", [Scalar(weights)]):
                return Root(weights)
            case ("power", [Root(weights), exponent]) if self.pinned(exponent) == 2:
                return Scalar(weights)
            case ("abs", [Root() as only]):
                return only
            case ("abs", [only]):
                return self._extreme("max", [self.apply("negate", [only]), only])
            case ("min" | "max", _):
                return self._extreme(operation, operands)
            case ("and" | "or", _):
                settling = [x for x in operands if _is_number(x) and self.certain(x) == (operation == "or")]
                open_parts = [x for x in operands if not _is_number(x)]
                return settling[0] if settling else self._extreme("max" if operation == "and" else "min", open_parts)
        return RULES[operation].compute(*(self.number(self.pinned(each)) for each in operands))

    def _times(self, a: Any, b: Any) -> Any:
        if isinstance(a, Root) and isinstance(b, Root) and np.array_equal(a.weights, b.weights):
            return Scalar(a.weights)
        if isinstance(a, Vector) or (_is_number(b) and b.size == 1):
            a, b = b, a
        factor = self.pinned(a)
        if _is_number(b):
            return factor * b
        if isinstance(b, Root):
            return Root(factor**2 * b.weights) if factor >= 0 else self.number(factor * self.pinned(b))
        return type(b)(factor * b.weights)

    def _squared(self, values: Sequence[Any]) -> list[Array] | None:
        """The rows of the squares, if each is a root or a number from 0 up."""
        if all(isinstance(x, Root) or (_is_number(x) and self.pinned(x) >= 0) for x in values):
            return [x.weights if isinstance(x, Root) else constant(x.item() ** 2) for x in values]
        return None

    def _extreme(self, name: str, values: Sequence[Any]) -> Any:
        squares = self._squared(values)
        rows = squares or list(map(self.row, values))
        chosen, sign = rows[self.choose(len(rows))], 1 if name == "max" else -1
        self.nonnegative += [sign * (chosen - row) for row in rows]
        return Root(chosen) if squares else Scalar(chosen)

    def _compared(self, sign: str, left: Any, right: Any) -> Any:
        if ">" in sign:
            return self._compared(sign.replace(">", "<"), right, left)
        if sign == "!=":
            return self.apply("not", [self._compared("==", left, right)])
        if _is_number(left) and _is_number(right):
            return (np.abs(left - right) if sign == "==" else left - right).max(keepdims=True) + _TIES[sign]
        if isinstance(left, Vector) or isinstance(right, Vector):
            if sign != "==":
                raise NotLinear
            return Scalar(inner(*[self.weights(left) - self.weights(right)] * 2))
        difference = Scalar(self.difference(left, right))
        return self.apply("abs", [difference]) if sign == "==" else difference

    def difference(self, left: Any, right: Any) -> Array:
        """A row with the sign of left - right."""
        first, second = self._squared([left, right]) or map(self.row, (left, right))
        return first - second

    def repeat(self, step: Callable[[Any, Any], Any], state: Any, count: Any) -> Any:
        return reduce(lambda x, time: step(x, self.number(time)), range(int(self.pinned(count))), state)

    def truth(self, holds: bool) -> Array:
        return self.number(-1 if holds else 1)

    def certain(self, truth: Any) -> bool:
        if _is_number(truth):
            return self.pinned(truth) < 0
        holds = bool(self.choose(2))
        self.nonnegative.append(-truth.weights if holds else truth.weights)
        return holds

    def whole(self, value: Any) -> int | None:
        return round(self.pinned(value))

    def integers(self, value: Any) -> NoReturn:
        raise NotLinear

    def where(self, truth: Any, then: Any, otherwise: Any) -> Any:
        return then if self.certain(truth) else otherwise

    def undefined(self, reason: str, zero: Any) -> NoReturn:
        raise NotLinear

    def kept(self, value: Any) -> Any:
        return value

    def pay_for_passes(self, count: int) -> None:
        self.budget.spend(30 * count)
