"""The keys of `risk-mfg` and `stackelberg-mfg` case files."""

from fractions import Fraction
from typing import Annotated, Self

from pydantic import model_validator

from lemmalab.verify.families.lq_games import tables
from lemmalab.verify.files.fields import AnyMatrix, FieldError, Real, Symmetric, Table, Vector, check_shape, whole

MOST_UNKNOWNS = 5000  # the horizon, times the states or the controls


class RiskMeanFieldCase(Table):
    """A `risk-mfg` case. A `stackelberg-mfg` case has these keys too."""

    horizon: tables.Horizon
    A: AnyMatrix
    B: AnyMatrix
    D: AnyMatrix
    Q: Symmetric
    R: Symmetric
    Gamma: AnyMatrix
    x0: Vector
    eta: Vector | None = None
    theta: Real = Fraction(0)
    agents: Annotated[int, whole(2, 10**15)] | None = None

    @model_validator(mode="after")
    def _shapes(self) -> Self:
        n, m = tables.check_system(self)
        check_shape(("Gamma",), self.Gamma, (n, n), "like A")
        check_shape(("eta",), self.eta, (n, 1), "with one entry for each state")
        self._check_length(max(n, m))
        return self

    def _check_length(self, width: int) -> None:
        if self.horizon * width > MOST_UNKNOWNS:
            raise FieldError(("horizon",), f"times {width} states or controls is past the limit of {MOST_UNKNOWNS}")


class Leader(Table):
    """`[leader]`."""

    B: AnyMatrix
    Q: Symmetric
    R: Symmetric
    target: Vector | None = None


class StackelbergMeanFieldCase(RiskMeanFieldCase):
    """A `stackelberg-mfg` case."""

    leader: Leader

    @model_validator(mode="after")
    def _leader(self) -> Self:
        n = len(self.A)
        m = tables.check_input(("leader", "B"), self.leader.B, n)
        check_shape(("leader", "Q"), self.leader.Q, (n, n), "like A")
        check_shape(("leader", "R"), self.leader.R, (m, m), "with one row for each column of its B")
        check_shape(("leader", "target"), self.leader.target, (n, 1), "with one entry for each state")
        self._check_length(m)
        if self.theta:
            raise FieldError(("theta",), "must be 0, since a leader's followers are risk-neutral; remove it")
        return self
