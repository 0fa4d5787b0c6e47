"""The operations of formulas in floating point, on many points at once.

Every value has three axes: points, rows, columns. A scalar is 1 by 1 and a vector has one column; a constant has one
point, and is broadcast. A value that is undefined at a point, or overflows there, is NaN.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.language.limits import MOST_STEPS
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import Batch, T, only


def _total(x: Batch) -> Batch:
    return x.sum(axis=(1, 2), keepdims=True)


def _joined(axis: int) -> Callable[..., Batch]:
    def join(*parts: Batch) -> Batch:
        points = max(map(len, parts))
        return np.concatenate([np.broadcast_to(part, (points, *part.shape[1:])) for part in parts], axis)

    return join


def _largest_sum(axis: int) -> Callable[[Batch], Batch]:
    return lambda A: np.abs(A).sum(axis, keepdims=True).max(axis=(1, 2), keepdims=True)


def _frobenius(A: Batch) -> Batch:
    return np.sqrt(_total(A * A))


def _norm(A: Batch) -> Batch:
    return _frobenius(A) if 1 in A.shape[1:] else linear.singular_values(A)[:, :1]


def _power(x: Batch, y: Batch) -> Batch:
    return np.power(x, y) + 0 * x  # numpy takes NaN to the power 0 for 1


def _divergence(p: Batch, q: Batch) -> Batch:
    return _total(only((p >= 0) & (q >= 0), np.where(p > 0, p * np.log(p / q), 0)))


def _softmax(x: Batch) -> Batch:
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    return weights / _total(weights)


def _projection(x: Batch) -> Batch:
    means = (np.cumsum(-np.sort(-x, axis=1), axis=1) - 1) / np.arange(1, x.shape[1] + 1)[:, None]
    return np.maximum(x - means.max(axis=1, keepdims=True), 0)


def _kronecker(A: Batch, B: Batch) -> Batch:
    product = A[:, :, None, :, None] * B[:, None, :, None, :]
    return product.reshape(len(product), A.shape[1] * B.shape[1], -1)


def _policy_matrix(policy: Batch) -> Batch:
    states = policy.shape[1]
    return (np.eye(states)[:, :, None] * policy[:, :, None, :]).reshape(len(policy), states, -1)


def _is_count(count: Batch) -> Any:
    return (count >= 0) & (count <= MOST_STEPS) & (count == np.round(count))


def _matrix_power(A: Batch, exponent: Batch) -> Batch:
    left = np.where(_is_count(exponent), exponent, 0).astype(int)
    result = only(_is_count(exponent), 0 * A + np.eye(A.shape[1]))
    while left.any():
        result = np.where(left & 1, result @ A, result)
        A, left = A @ A, left >> 1
    return result


_ELEMENTARY: Mapping[str, Callable[..., Batch]] = {
    "times": lambda *factors: reduce(operator.mul, factors),
    "divide": np.divide,
    "power": _power,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
}
_OPERATIONS: Mapping[str, Callable[..., Batch]] = {
    **_ELEMENTARY,
    **{f"entrywise_{name}": function for name, function in _ELEMENTARY.items()},
    "add": lambda *terms: reduce(operator.add, terms),
    "negate": operator.neg,
    "ceil": np.ceil,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "matmul": operator.matmul,
    "dot": lambda x, y: _total(x * y),
    "outer": lambda x, y: x * T(y),
    "transpose": T,
    "above": _joined(1),
    "vector": _joined(1),
    "beside": _joined(2),
    "rows": lambda *rows: T(_joined(2)(*rows)),
    "ones": np.ones_like,
    "seq": lambda like: np.cumsum(like + 1, axis=1),
    "sum": _total,
    "min_entry": lambda x: x.min(axis=1, keepdims=True),
    "max_entry": lambda x: x.max(axis=1, keepdims=True),
    "trace": lambda A: np.einsum("pii->p", A)[:, None, None] + 0 * _total(A),
    "diag": lambda x: x * np.eye(x.shape[1]),
    "kron": _kronecker,
    "norm": _norm,
    "frobenius": _frobenius,
    "norm_one": _largest_sum(1),
    "norm_infinity": _largest_sum(2),
    "kl": _divergence,
    "entropy": lambda p: -_divergence(p, np.ones_like(p)),
    "softmax": _softmax,
    "proj_simplex": _projection,
    "policy_matrix": _policy_matrix,
    "rowmax": lambda values, states: values.reshape(len(values), states.shape[1], -1).max(axis=2, keepdims=True),
    "mpow": _matrix_power,
    "inverse": linear.inverse,
    "det": linear.determinant,
    "svdvals": linear.singular_values,
    "sigma_min": lambda A: linear.singular_values(A)[:, -1:],
    "nuclear": lambda A: _total(linear.singular_values(A)),
    "eigvalsh": linear.eigenvalues,
    "lambda_min": lambda S: linear.eigenvalues(S)[:, :1],
    "lambda_max": lambda S: linear.eigenvalues(S)[:, -1:],
    "spectral_radius": linear.spectral_radius,
    "sqrtm": linear.square_root,
    "symmetric": lambda S: only(_frobenius(S - T(S)) <= 1e-9 * _frobenius(S), S),
    "semidefinite": lambda S: only(linear.eigenvalues(S)[:, :1] >= -1e-12 * _frobenius(S), S),
    "definite": lambda S: only(linear.eigenvalues(S)[:, :1] > 0, S),
    "dlyap": linear.lyapunov,
    "dare": linear.riccati,
    "stabilizable": linear.stabilisable,
}
# These only move entries or signs, or make whole numbers.
_FREE_OF_ROUNDING = frozenset(
    {"negate", "transpose", "above", "vector", "beside", "rows", "ones", "seq", "diag", "policy_matrix", "ceil"}
    | {"stabilizable", "symmetric", "semidefinite", "definite"}
)
# The error of these is relative to their operand's norm, however small the result.
_NORMWISE = frozenset({"eigvalsh", "lambda_min", "lambda_max", "svdvals", "sigma_min", "det", "inverse", "sqrtm"})
_JITTER = 2.0**-46
# The time of an operation on one small matrix, in products of 4 by 4 matrices.
_COSTS = {
    **dict.fromkeys(("inverse", "det"), 5),
    **dict.fromkeys(("eigvalsh", "lambda_min", "lambda_max", "semidefinite", "definite", "mpow"), 10),
    **dict.fromkeys(("norm", "svdvals", "sigma_min", "nuclear", "sqrtm", "spectral_radius", "dlyap"), 20),
    **{"stabilizable": 40, "dare": 90},
}
PRODUCT = 0.12  # the work of one such product, in the units of a budget
_CALL = 60  # however few the points, an operation takes as long as on so many more


def cost(operation: str, entries: int) -> float:
    """The time of an operation at one point, in products of 4 by 4 matrices, if its largest value has these entries."""
    return _COSTS.get(operation, 0.5) * max(0.1, (entries / 16) ** 0.75, (entries / 16) ** 1.25)


@dataclass(frozen=True)
class Batched:
    """With `jitter`, each result is disturbed by some 60 rounding errors: what survives that is not an artefact.

    Each operation is paid for from the `budget` before it is done, or raises `OutOfWork`.
    """

    jitter: np.random.Generator | None = None
    budget: Budget = field(default_factory=Budget)

    def number(self, value: int | Fraction) -> Batch:
        """A constant scalar."""
        self.budget.spend(4)
        return np.full((1, 1, 1), float(value) if -1e308 < value < 1e308 else np.nan)

    def identity(self, size: int) -> Batch:
        """A constant identity matrix."""
        return np.eye(size)[None]

    def zeros(self, rows: int, columns: int = 1) -> Batch:
        """A constant zero."""
        return np.zeros((1, rows, columns))

    def apply(self, operation: str, operands: Sequence[Batch]) -> Batch:
        """The result. Call it under `numpy.errstate(all="ignore")`."""
        self._pay(operation, operands)
        if self.jitter and operation in _NORMWISE:
            noise = self.jitter.standard_normal(operands[0].shape)
            noise = noise if operation in ("svdvals", "sigma_min") else noise + T(noise)
            operands = [operands[0] + _JITTER * np.abs(operands[0]).max(axis=(1, 2), keepdims=True) * noise]
        result = _OPERATIONS[operation](*operands)
        if operation in _FREE_OF_ROUNDING:
            return result
        if self.jitter:
            # A small whole number is most likely exact, and may be a count or an exponent.
            whole = (result == np.round(result)) & (np.abs(result) <= MOST_STEPS) & (operation in ("add", "times"))
            result = np.where(whole, result, result * (1 + _JITTER * self.jitter.standard_normal(result.shape)))
        return (
            only(np.isfinite(result), result) if operation.endswith(("divide", "log", "power", "exp", "kl")) else result
        )

    def _pay(self, operation: str, operands: Sequence[Batch]) -> None:
        sizes = [operand.shape[1] * operand.shape[2] for operand in operands]
        entries = sizes[0] * sizes[1] if operation in ("kron", "outer") else max(sizes)
        points, calls = max(map(len, operands)), len(operands) + (4 if self.jitter else 1)
        self.budget.spend(2 * calls + PRODUCT * (points * cost(operation, entries) + _CALL * cost(operation, 16)))

    def repeat(self, step: Callable[[Batch, Batch], Batch], state: Batch, count: Batch) -> Batch:
        """Each point's state after its own number of steps."""
        state, count = only(_is_count(count), state), np.where(_is_count(count), count, 0)
        for time in range(int(count.max())):
            self._pay("iterate", [state, count])
            state = np.where(time < count, step(state, self.number(time)), state)
        return state
