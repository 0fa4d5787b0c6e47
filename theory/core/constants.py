"""The exact value of a formula that holds only numbers."""

import math
from fractions import Fraction
from math import prod

from lemmalab.theory.core.terms import Call, Number, Term

_MOST_CONSTANT_BITS = 2**16


class TooLarge(ValueError):
    """A formula passes a limit on its size."""


def constant(term: Term) -> Fraction | None:
    """The value of a formula in numbers and arithmetic alone, if it is rational."""
    if isinstance(term, Number):
        return term.value
    if not isinstance(term, Call) or term.operation not in ("add", "negate", "times", "divide", "power"):
        return None
    values = []
    for operand in term.operands:
        if (value := constant(operand)) is None:
            return None
        values.append(value)
    bits = [max(abs(value.numerator), value.denominator).bit_length() - 1 for value in values]
    if (bits[0] * abs(values[1]) if term.operation == "power" else sum(bits)) > _MOST_CONSTANT_BITS:
        raise TooLarge(
            f"this constant would have more than {int(_MOST_CONSTANT_BITS * math.log10(2))} digits, which is the limit"
        )
    if term.operation == "power":
        return values[0] ** int(values[1]) if values[1].denominator == 1 and values[0] else None
    if term.operation == "divide":
        return values[0] / values[1] if values[1] else None
    return Fraction(
        prod(values) if term.operation == "times" else sum(values) if term.operation == "add" else -values[0]
    )
