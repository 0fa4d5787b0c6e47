"""What the case files of all six models share."""

from fractions import Fraction
from typing import Annotated, Any

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.files.fields import Positive, check_count, check_shape, satisfying, whole
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.kernel.matrix import Matrix

MOST_STATES = 200  # and controls
MOST_STAGES = 5000
TOLERANCE = Fraction(1, 10**6)


Discount = Annotated[Positive, satisfying(lambda value: value <= 1, "be at most 1")]
Horizon = Annotated[int, whole(1, MOST_STAGES)]


def check_states(A: Rows) -> int:
    """Checks that A is square and within the limit, and returns the number of states."""
    check_shape(("A",), A, (len(A), len(A)), "since it must be square")
    check_count(("A",), len(A), MOST_STATES, "states")
    return len(A)


def check_input(location: tuple[str | int, ...], B: Rows, states: int) -> int:
    """Checks the shape of an input matrix, and returns its number of columns."""
    check_shape(location, B, (states, len(B[0])), "with one row for each row of A")
    check_count(location, len(B[0]), MOST_STATES, "columns")
    return len(B[0])


def check_system(case: Any) -> tuple[int, int]:
    """The numbers of states and of controls, if A, B, Q, R, x0 and any D fit them."""
    n = check_states(case.A)
    m = check_input(("B",), case.B, n)
    if hasattr(case, "D"):
        check_input(("D",), case.D, n)
    check_shape(("Q",), case.Q, (n, n), "like A")
    check_shape(("R",), case.R, (m, m), "with one row for each column of B")
    check_shape(("x0",), case.x0, (n, 1), "with one entry for each state")
    return n, m


def matrix(rows: Rows | None, *shape: int) -> Matrix:
    """The exact matrix, or zeros of the shape if the key is absent."""
    return Matrix.zeros(*shape) if rows is None else Matrix.rational(rows)


def record(name: str, **more: Any) -> Symbol:
    """A symbol for an intermediate result that several quantities read."""
    return Symbol(name, "", name, **more)
