"""The keys of `gaussian-signaling` and `lqg-signaling` case files."""

from fractions import Fraction
from typing import Annotated, Self

from pydantic import Field, model_validator

from lemmalab.verify.families.signaling.players import Place, check_player
from lemmalab.verify.files.fields import (
    AnyMatrix,
    Definite,
    FieldError,
    Matrices,
    Name,
    NotNegative,
    Probability,
    Semidefinite,
    SemidefiniteMatrices,
    Table,
    check_names,
    check_shape,
    whole,
)
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.kernel import subspaces
from lemmalab.verify.kernel.matrix import Matrix

MOST_WORK = 2 * 10**7  # the horizon times the fourth power of the number of states
MOST_TYPES = 100
Horizon = Annotated[int, whole(1, 10**4)]


def at(matrices: tuple[Rows, ...], stage: int) -> Rows:
    """The matrix of a stage, counted from 0."""
    return matrices[stage if len(matrices) > 1 else 0]


class Candidate(Table):
    """`[candidate]`: the user's own rule, y = L x plus noise of covariance N."""

    L: Matrices
    N: SemidefiniteMatrices | None = None
    tolerance: NotNegative | None = None


class Source(Table):
    """The keys of the state and its stages."""

    horizon: Horizon = 1
    Sigma: Semidefinite
    A: AnyMatrix | None = None
    W: Semidefinite | None = None
    width: Probability = Fraction(1, 10**6)

    def _stages(self, *lists: tuple[Place, tuple[Rows, ...] | None]) -> range:
        """The stages that differ, once each list is found to have one matrix or one for each stage."""
        for place, matrices in lists:
            if matrices is not None and len(matrices) not in (1, self.horizon):
                raise FieldError(
                    place,
                    f"is a list of {len(matrices)} matrices, but the horizon is {self.horizon}; give one for all "
                    "stages or one for each, and write a row as [[1, 2]]",
                )
        return range(max(len(matrices or ()) for _, matrices in lists))

    @model_validator(mode="after")
    def _source(self) -> Self:
        p = len(self.Sigma)
        if self.horizon * p**4 > MOST_WORK:
            raise FieldError(
                ("Sigma" if self.horizon == 1 else "horizon",),
                f"there are {p} states and {self.horizon} stages; stages times states^4 may be at most {MOST_WORK:.0e}",
            )
        if self.A is None and self.horizon > 1:
            raise FieldError(("A",), "is missing; several stages need it")
        check_shape(("A",), self.A, (p, p), "like Sigma")
        check_shape(("W",), self.W, (p, p), "like Sigma")
        return self

    def _check_rule(self, table: Place, L: tuple[Rows, ...], N: tuple[Rows, ...] | None) -> None:
        """Raises a `FieldError` unless L x plus noise of covariance N makes sense at each stage."""
        for k in self._stages(((*table, "L"), L), ((*table, "N"), N)):
            signals = len(at(L, k))
            check_shape((*table, "L"), at(L, k), (signals, len(self.Sigma)), "with one column for each state")
            check_shape((*table, "N"), at(N, k) if N else None, (signals, signals), "with one row for each row of L")


class OneSender(Source):
    """The keys that the two models share."""

    candidate: Candidate | None = None

    @model_validator(mode="after")
    def _candidate(self) -> Self:
        if self.candidate:
            self._check_rule(("candidate",), self.candidate.L, self.candidate.N)
        return self


class ReceiverType(Table):
    """One `[[receiver_type]]`."""

    name: Name
    Q: Matrices
    R: Matrices


class Receiver(Table):
    """One `[[receiver]]`, who chooses the next `size` entries of the action."""

    name: Name
    size: Annotated[int, whole(1, 1000)] = 1
    Q: AnyMatrix
    R: AnyMatrix


class Persuasion(OneSender):
    """A `gaussian-signaling` case."""

    QS: Matrices
    RS: Matrices
    QR: Matrices | None = None
    RR: Matrices | None = None
    receiver_type: list[ReceiverType] = Field(default_factory=list, max_length=MOST_TYPES)
    receiver: list[Receiver] = Field(default_factory=list, max_length=MOST_TYPES)
    max_rank: Annotated[int, whole(0, 10**6)] | None = None

    @model_validator(mode="after")
    def _players(self) -> Self:
        if (self.QR is None) != (self.RR is None):
            raise FieldError(("RR" if self.RR is None else "QR",), "is missing; QR and RR go together")
        if [bool(self.QR), bool(self.receiver_type), bool(self.receiver)].count(True) != 1:
            raise ValueError("give the receiver in exactly one way: QR and RR, or [[receiver_type]], or [[receiver]]")
        check_names("receiver_type", self.receiver_type)
        check_names("receiver", self.receiver)
        pairs: list[tuple[tuple[Place, tuple[Rows, ...]], ...]] = [((("QS",), self.QS), (("RS",), self.RS))]
        if self.QR and self.RR:
            pairs.append(((("QR",), self.QR), (("RR",), self.RR)))
        for i, kind in enumerate(self.receiver_type):
            pairs.append(((("receiver_type", i, "Q"), kind.Q), (("receiver_type", i, "R"), kind.R)))
        for i, one in enumerate(self.receiver):
            pairs.append(((("receiver", i, "Q"), (one.Q,)), (("receiver", i, "R"), (one.R,))))
        for k in self._stages(*(each for pair in pairs for each in pair)):
            actions = len(at(self.RS, k)[0])
            if self.receiver and actions != (chosen := sum(one.size for one in self.receiver)):
                raise FieldError(("RS",), f"has {actions} columns, but the receivers' sizes add up to {chosen}")
            for (first, Q), (second, R) in pairs:
                check_player((first, second), at(Q, k), at(R, k), len(self.Sigma), actions)
        return self

    @model_validator(mode="after")
    def _rank(self) -> Self:
        if self.max_rank is not None:
            if self.horizon > 1 or len(self.receiver_type) > 1:
                raise FieldError(("max_rank",), "is not a convex bound over several stages or types; remove it")
            if self.candidate and subspaces.rank(Matrix.rational(self.candidate.L[0])) > self.max_rank:
                raise FieldError(("candidate", "L"), f"has a rank above max_rank, which is {self.max_rank}")
        return self


class Sensor(OneSender):
    """An `lqg-signaling` case."""

    A: AnyMatrix
    B: AnyMatrix
    QS: Semidefinite
    RS: Semidefinite
    QR: Semidefinite
    RR: Definite

    @model_validator(mode="after")
    def _weights(self) -> Self:
        p, r = len(self.Sigma), len(self.B[0])
        check_shape(("B",), self.B, (p, r), "with one row for each state of Sigma")
        for key in ("QS", "QR"):
            check_shape((key,), getattr(self, key), (p, p), "like Sigma: here it is a weight, and not a factor")
        for key in ("RS", "RR"):
            check_shape((key,), getattr(self, key), (r, r), "with one row for each column of B")
        return self
