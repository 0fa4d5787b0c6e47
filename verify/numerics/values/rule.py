"""How an operation is computed in floats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from lemmalab.verify.numerics.batched_linear import Batch


@dataclass(frozen=True)
class Rule:
    """`compute` gives NaN where the value is undefined. If it `has_poles`, it may give an infinity there instead.

    `error` is its rounding error. A normwise one is relative to the operand's norm, however small the result.
    """

    compute: Callable[..., Batch]
    error: Literal["none", "none on integers", "relative", "normwise", "symmetric normwise"] = "relative"
    has_poles: bool = False
