"""The work of an operation in exact or ball arithmetic, estimated from its operands before it is done."""

from collections.abc import Sequence
from typing import Any

from flint import ctx, fmpq

from lemmalab.theory.core.records import operations
from lemmalab.verify.kernel.matrix import Matrix


def _words(value: Any) -> float:
    """The cost of multiplying two numbers as long as its exact entries, relative to two machine words."""
    if isinstance(value, Matrix):
        exact = value.raw.entries() if value.exact else []
    else:
        exact = [value] if isinstance(value, fmpq) else []
    return float(max((entry.height_bits() for entry in exact), default=0) / 64) ** 1.3


def work(operation: str, operands: Sequence[Any]) -> float:
    """The work at the current precision, in the units of a budget, by the cost in the operation's record."""
    cost, precision, words = operations()[operation].cost, ctx.prec / 128, max(map(_words, operands))
    shapes = [operand.shape for operand in operands if isinstance(operand, Matrix)]
    entries = [rows * columns for rows, columns in shapes] or [1]
    count = entries[0] * entries[1] if cost.entries == "all pairs" else sum(entries)
    if cost.entries == "block diagonal":
        count *= shapes[0][0]
    total = 10 * len(operands) + count * (cost.per_entry * precision + words / 4)
    if cost.cubic and min(shapes[0]) > 1:
        total += cost.cubic(max(shapes[0]), words, precision)
    return total
