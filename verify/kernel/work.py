"""The work of an operation in exact or ball arithmetic, estimated from its operands before it is done.

The figures were fitted to timings, in the units of `theory.core.budget`. They need only be right to a small factor.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flint import ctx, fmpq

from lemmalab.verify.kernel.matrix import Matrix


def _eigenvalues(n: int, words: float, precision: float) -> float:
    refined = 130 * n**3 if precision > 1 and n <= 12 else 0
    return 600 + 6 * n**2 + refined + 0.05 * n**3.5 * words


# Each takes the number of rows, the cost of one exact product of entries, and the precision in units of 128 bits.
_CUBIC: Mapping[str, Callable[[int, float, float], float]] = {
    "matmul": lambda n, words, precision: 0.01 * n**3 * (words + precision),
    "mpow": lambda n, words, precision: 50 * n**2 + n**3 * (words + precision),
    "det": lambda n, words, precision: 0.05 * n**3 * (words + precision),
    "inverse": lambda n, words, precision: 0.03 * n**4 * words + 0.1 * n**3 * precision,
    "stabilizable": lambda n, words, precision: 200 + 0.1 * n**4 * words,
    "dlyap": lambda n, words, precision: 1500 + 20 * n**2 + 0.1 * n**3 * precision**1.8 + 400 * words * (n <= 4),
    "dare": lambda n, words, precision: 1500 + 40 * n**2 * precision + 2 * n**3 * precision**1.5,
    "spectral_radius": lambda n, words, precision: precision * (2000 + 40 * n**2 + 1.5 * n**3 * precision**1.3),
    **dict.fromkeys(("norm", "nuclear", "sigma_min", "svdvals", "sqrtm", "semidefinite", "definite"), _eigenvalues),
    **dict.fromkeys(("eigvalsh", "lambda_min", "lambda_max"), _eigenvalues),
}


def _words(value: Any) -> float:
    """The cost of multiplying two numbers as long as its exact entries, relative to two machine words."""
    if isinstance(value, Matrix):
        exact = value.raw.entries() if value.exact else []
    else:
        exact = [value] if isinstance(value, fmpq) else []
    return float(max((entry.height_bits() for entry in exact), default=0) / 64) ** 1.3


def work(operation: str, operands: Sequence[Any]) -> float:
    """For an operation of `theory.core.shapes` at the working precision."""
    precision, words = ctx.prec / 128, max(map(_words, operands))
    shapes = [operand.shape for operand in operands if isinstance(operand, Matrix)]
    entries = [rows * columns for rows, columns in shapes] or [1]
    count = entries[0] * entries[1] if operation in ("kron", "outer") else sum(entries)
    if operation in ("diag", "policy_matrix"):
        count *= shapes[0][0]
    each = 15 if operation.startswith("entrywise") or operation in ("kl", "entropy", "softmax", "proj_simplex") else 1
    total = 10 * len(operands) + count * (each * precision + words / 4)
    if operation in _CUBIC and min(shapes[0]) > 1:
        total += _CUBIC[operation](max(shapes[0]), words, precision)
    return total
