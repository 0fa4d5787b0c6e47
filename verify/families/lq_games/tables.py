"""What the case files of the models with fixed keys share."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.files.fields import (
    FieldError,
    NotNegative,
    Positive,
    Table,
    check_count,
    check_shape,
    one_of,
    satisfying,
    whole,
)
from lemmalab.verify.files.numbers import Rows, number
from lemmalab.verify.kernel.lq.normal_form import Cost, Game, Terminal, Timing
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, exact
from lemmalab.verify.lq.feedback import MOST_STAGES

MOST_STATES = 200  # and controls
TOLERANCE = Fraction(1, 10**6)

_STAGES = whole(1, MOST_STAGES)
Horizon = Annotated[int, _STAGES]


def _horizon(value: Any, info: ValidationInfo) -> int | Fraction | None:
    """A number of stages, or in continuous time the length of an interval."""
    if value is None or info.data.get("time") != "continuous":
        return None if value is None else _STAGES.func(value)  # type: ignore[call-arg]
    if not (length := number(value)) > 0:
        raise ValueError("must be positive")
    return length


class Timed(Table):
    """A case in discrete or in continuous time."""

    time: Annotated[str, one_of("discrete", "continuous")] = "discrete"

    @property
    def continuous(self) -> bool:
        """Whether A x + B u is dx/dt."""
        return self.time == "continuous"


class Discounted(Timed):
    """A case that may have a discount and a horizon."""

    discount: Annotated[Positive, satisfying(lambda value: value <= 1, "be at most 1")] = Fraction(1)
    discount_rate: NotNegative = Fraction(0)
    horizon: Annotated[
        Any, PlainValidator(_horizon), PlainSerializer(lambda T: str(T) if isinstance(T, Fraction) else T)
    ] = None

    @model_validator(mode="after")
    def _one_discount(self) -> Self:
        wrong, right = ("discount", "discount_rate") if self.continuous else ("discount_rate", "discount")
        if wrong in self.model_fields_set:
            raise FieldError((wrong,), f'does not belong to time = "{self.time}"; write {right}, or change the time')
        return self

    @property
    def timing(self) -> dict[str, bool]:
        """Whether it is in continuous time, is discounted, and has a horizon."""
        discounted = self.discount != 1 or self.discount_rate != 0
        return {"continuous": self.continuous, "discounted": discounted, "horizon": self.horizon is not None}

    def game_of(self, A: Matrix, B: Matrix, sizes: Sequence[int], weights: Sequence[Sequence[Matrix]]) -> Game:
        """The normal form, from each player's Q, N, R and QT."""
        (n, m), zero = B.shape, Matrix.zeros
        discount = exact(self.discount_rate if self.continuous else self.discount)
        timing = Timing(self.continuous, discount, self.horizon and exact(self.horizon))
        costs = tuple(Cost(Q, N, R, zero(n), zero(m), ZERO) for Q, N, R, _ in weights)
        terminals = tuple(Terminal(QT, zero(n), ZERO) for *_, QT in weights)
        return Game(timing, A, B, zero(n), zero(n, n), tuple(sizes), costs, terminals)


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
