"""What the case files of all six models share."""

from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.files.fields import FieldError, Positive, check_shape, whole
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.kernel.matrix import Matrix

MOST_STATES = 200  # and controls
MOST_STAGES = 5000
TOLERANCE = Fraction(1, 10**6)


def _at_most_one(value: Fraction) -> Fraction:
    if value > 1:
        raise ValueError("must be at most 1")
    return value


Discount = Annotated[Positive, AfterValidator(_at_most_one)]
Horizon = Annotated[int, whole(1, MOST_STAGES)]


def check_states(A: Rows) -> int:
    """The number of states."""
    check_shape(("A",), A, (len(A), len(A)), "since it must be square")
    if len(A) > MOST_STATES:
        raise FieldError(("A",), f"has {len(A)} states, and the limit is {MOST_STATES}")
    return len(A)


def check_input(location: tuple[str | int, ...], B: Rows, states: int) -> int:
    """The number of inputs."""
    check_shape(location, B, (states, len(B[0])), "with one row for each row of A")
    if len(B[0]) > MOST_STATES:
        raise FieldError(location, f"has {len(B[0])} columns, and the limit is {MOST_STATES}")
    return len(B[0])


def matrix(rows: Rows | None, *shape: int) -> Matrix:
    """The exact matrix, or zeros of the shape if the key is absent."""
    return Matrix.zeros(*shape) if rows is None else Matrix.rational(rows)


def key(symbol: Symbol) -> Quantity:
    """The top-level matrix of the symbol's name, which is zero if it is absent."""
    return Quantity(symbol, lambda view: matrix(getattr(view.data, symbol.name), *map(view.size, symbol.shape)))


def record(name: str, **more: Any) -> Symbol:
    """A symbol for an intermediate result that several quantities read."""
    return Symbol(name, "", name, **more)
