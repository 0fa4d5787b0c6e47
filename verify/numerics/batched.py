"""The arithmetic in which the search evaluates formulas: floating point, on many points at once.

Every value has three axes: points, rows, columns. A scalar is 1 by 1 and a vector has one column; a constant has one
point, and is broadcast. A value that is undefined at a point, or overflows there, is NaN.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

import numpy as np

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.discovery import gathered
from lemmalab.theory.core.records import Cost, operations
from lemmalab.verify.kernel.structure import STRUCTURE
from lemmalab.verify.numerics.batched_linear import Batch, T, is_count, only
from lemmalab.verify.numerics.values.indexing import nearest_whole

RULES = gathered("lemmalab.verify.numerics.values", "RULES")
_LAZY = {**STRUCTURE, **gathered("lemmalab.verify.numerics.values", "LAZY")}
_PASS = 15  # the work of one pass of a loop, without its body
_MOST_INDICES = 1000  # different values of one index in a batch
_JITTER = 2.0**-46
PRODUCT = 0.12  # the work of one product of 4 by 4 matrices, in the units of a budget
_CALL = 60  # however few the points, an operation takes as long as on so many more


def cost(operation: str, entries: int) -> float:
    """The time of an operation at one point, in products of 4 by 4 matrices, if its largest value has these entries."""
    record = operations().get(operation)
    return (record.cost.floats if record else Cost.floats) * max(0.1, (entries / 16) ** 0.75, (entries / 16) ** 1.25)


@cache
def _prices(operation: str, shapes: tuple[tuple[int, ...], ...]) -> tuple[float, float]:
    """The work of an operation on operands of these shapes: for the call, and for each point."""
    operation = "frobenius" if operation == "norm" and 1 in shapes[0] else operation
    sizes = [rows * columns for rows, columns in shapes]
    entries = sizes[0] * sizes[1] if operations()[operation].cost.entries == "all pairs" else max(sizes)
    each = PRODUCT * cost(operation, entries) * max(1, len(shapes) / 2)
    return 1 + len(shapes) + PRODUCT * _CALL * cost(operation, 16), each


@dataclass(frozen=True)
class Batched:
    """With `jitter`, each result is disturbed by some 60 rounding errors: what survives that is not an artefact.

    Each operation is paid for from the `budget` before it is done, or raises `OutOfWork`.
    """

    jitter: np.random.Generator | None = None
    budget: Budget = field(default_factory=Budget)
    lazy = _LAZY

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
        rule = RULES[operation]
        if self.jitter and rule.error in ("normwise", "symmetric normwise"):
            noise = self.jitter.standard_normal(operands[0].shape)
            noise = noise if rule.error == "normwise" else noise + T(noise)
            operands = [operands[0] + _JITTER * np.abs(operands[0]).max(axis=(1, 2), keepdims=True) * noise]
        result = rule.compute(*operands)
        if self.jitter and rule.error != "none":
            disturbed = result * (1 + _JITTER * self.jitter.standard_normal(result.shape))
            # A small whole number is most likely exact, and may be a count or an exponent.
            result = (
                np.where(is_count(np.abs(result)), result, disturbed) if rule.error == "none on integers" else disturbed
            )
        return only(np.isfinite(result), result) if rule.has_poles else result

    def _pay(self, operation: str, operands: Sequence[Batch]) -> None:
        call, each = _prices(operation, tuple([operand.shape[1:] for operand in operands]))
        self.budget.spend(call + each * max(map(len, operands)) + (15 if self.jitter else 0))

    def repeat(self, step: Callable[[Batch, Batch], Batch], state: Batch, count: Batch) -> Batch:
        """Each point's state after its own number of steps."""
        state, count = only(is_count(count), state), np.where(is_count(count), count, 0)
        for time in range(int(count.max())):
            self._pay("iterate", [state, count])
            state = np.where(time < count, step(state, self.number(time)), state)
        return state

    def truth(self, holds: bool) -> Batch:
        """The widest margin."""
        return self.number(-1 if holds else 1)

    def certain(self, truth: Batch) -> bool | None:
        """Whether a relation is true; None if that differs from point to point."""
        return True if (truth < 0).all() else False if (truth >= 0).all() else None

    def whole(self, value: Batch) -> int | None:
        """The scalar, if it is one whole number at all points."""
        first = float(value.flat[0])
        return int(first) if first.is_integer() and (value == first).all() else None

    def integers(self, value: Batch) -> list[tuple[int, Batch]]:
        """Each whole number that an index takes, with the truth value that says where."""
        value = nearest_whole(value)
        taken = np.unique(value[np.isfinite(value)])[:_MOST_INDICES]
        return [(int(each), np.where(value == each, -1.0, 1.0)) for each in taken]

    def where(self, truth: Batch, then: Batch, otherwise: Batch) -> Batch:
        """At each point, one of two values."""
        self._pay("when", [truth, then, otherwise])
        return np.where(truth < 0, then, only(truth >= 0, otherwise))

    def undefined(self, reason: str, zero: Batch) -> Batch:
        """NaN."""
        return zero + np.nan

    def kept(self, value: Batch) -> Batch:
        """The value itself."""
        return value

    def pay_for_passes(self, count: int) -> None:
        """Charges so many passes of a loop to the budget."""
        self.budget.spend(_PASS * count)
