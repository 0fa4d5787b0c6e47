"""The keys of `bimatrix-stackelberg` and `finite-persuasion` case files."""

from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import model_validator

from lemmalab.verify.files.fields import AnyMatrix, FieldError, NotNegative, Table, check_shape, one_of
from lemmalab.verify.files.tensors import AS_TEXTS, check_axes, tensor

Law = Annotated[Any, tensor("[row]", laws=True), AS_TEXTS]
Laws = Annotated[Any, tensor("[state][signal]", laws=True), AS_TEXTS]
Sense = Annotated[str, one_of("min", "max")]
MOST_ACTIONS = 100  # of each player of a bimatrix game
MOST_COEFFICIENTS = 10**6  # of the linear program of persuasion


class Mixture(Table):
    """`[candidate]`: the user's own mixture of rows."""

    mixture: Law
    tolerance: NotNegative = Fraction(0)


class Bimatrix(Table):
    """A `bimatrix-stackelberg` case."""

    leader: AnyMatrix
    follower: AnyMatrix
    sense: Sense = "min"
    candidate: Mixture | None = None

    @model_validator(mode="after")
    def _shapes(self) -> Self:
        shape = len(self.leader), len(self.leader[0])
        if max(shape) > MOST_ACTIONS:
            raise FieldError(
                ("leader",), f"is {shape[0]} by {shape[1]}, and the limit is {MOST_ACTIONS} actions a player"
            )
        check_shape(("follower",), self.follower, shape, "like leader")
        if self.candidate:
            check_axes(("candidate", "mixture"), self.candidate.mixture, shape[:1], "one entry for each row")
        return self


class Signal(Table):
    """`[candidate]`: the chance of each of the user's signals, in a row for each state."""

    signal: Laws
    tolerance: NotNegative = Fraction(0)


class Persuasion(Table):
    """A `finite-persuasion` case."""

    prior: Law
    sender: AnyMatrix
    receiver: AnyMatrix
    sense: Sense = "min"
    candidate: Signal | None = None

    @model_validator(mode="after")
    def _shapes(self) -> Self:
        shape = len(self.prior), len(self.sender[0])
        if shape[0] * shape[1] * (shape[0] + shape[1] ** 2) > MOST_COEFFICIENTS:
            raise FieldError(
                ("sender",),
                f"has {shape[0]} states and {shape[1]} actions; states x actions x (states + actions^2) may be at most "
                f"{MOST_COEFFICIENTS:.0e}",
            )
        check_shape(("sender",), self.sender, shape, "with one row for each state of the prior")
        check_shape(("receiver",), self.receiver, shape, "like sender")
        if own := self.candidate:
            check_axes(("candidate", "signal"), own.signal, (shape[0], len(own.signal[0])), "one row for each state")
        return self
