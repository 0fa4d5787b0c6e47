"""The keys of a `quadratic-game` case file."""

from fractions import Fraction
from functools import cached_property
from typing import Annotated, Self

from pydantic import ValidationInfo, model_validator

from lemmalab.verify.families.lq_games.tables import MOST_STATES
from lemmalab.verify.files import fields
from lemmalab.verify.files.fields import FieldError, Positive, Table, Vector, check_shape, whole
from lemmalab.verify.kernel.lq.normal_form import blocks

MOST_MEMORY, MOST_SIGNALS = 20, 24


class Player(Table):
    """One `[[player]]`."""

    name: fields.Name
    H: fields.Symmetric
    h: Vector
    c: fields.Real = Fraction(0)
    size: Annotated[int, whole(1, MOST_STATES)] = 1


class Seeking(Table):
    """`[seeking]`: the dithers of extremum seeking."""

    step: Positive
    period: Annotated[int, whole(3, 2000)]
    harmonic: Vector
    amplitude: Vector

    @model_validator(mode="after")
    def _dithers(self) -> Self:
        harmonics = [row[0] for row in self.harmonic]
        if len(set(harmonics)) < len(harmonics) or any(n % 1 or not 0 < 2 * n < self.period for n in harmonics):
            raise FieldError(("harmonic",), "must be distinct whole numbers, above 0 and below half the period")
        if any(row[0] <= 0 for row in self.amplitude):
            raise FieldError(("amplitude",), "must be positive")
        return self


class Asynchronous(Table):
    """`[asynchronous]`: everyone moves in any `window` steps, on data at most `delay` steps old."""

    window: Annotated[int, whole(1, 100)] = 2
    delay: Annotated[int, whole(0, 100)] = 1


class Agreement(Table):
    """`[agreement]`: the covariance of (x, y1, y2), and the length of y1."""

    covariance: fields.Semidefinite
    first: Annotated[int, whole(1, MOST_SIGNALS)]

    @model_validator(mode="after")
    def _sizes(self) -> Self:
        if not self.first + 2 <= len(self.covariance) <= MOST_SIGNALS + 1:
            raise FieldError(("covariance",), f"must have from {self.first + 2} to {MOST_SIGNALS + 1} rows: x, y1, y2")
        return self


class QuadraticGame(Table):
    """A whole case."""

    player: list[Player]
    relaxation: Positive = Fraction(1)
    memory: Vector = ((Fraction(1),),)
    seeking: Seeking | None = None
    asynchronous: Asynchronous = Asynchronous()
    agreement: Agreement | None = None

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        m = sum(each.size for each in self.player)
        if not 1 <= m <= MOST_STATES:
            raise FieldError(("player",), f"there are {m} actions, but there must be from 1 to {MOST_STATES}")
        fields.check_names("player", self.player)
        for i, player in enumerate(self.player):
            check_shape(("player", i, "H"), player.H, (m, m), "since the players' sizes add up to that")
            check_shape(("player", i, "h"), player.h, (m, 1), "with one entry for each row of H")
        total = sum((row[0] for row in self.memory), Fraction(0))
        if abs(total - 1) * 10**14 > 1 or len(self.memory) > MOST_MEMORY:
            raise FieldError(
                ("memory",), f'must be at most {MOST_MEMORY} weights that sum to 1; write a third as "1/3"'
            )
        if total != 1:
            fields.note(
                info, "memory missed a sum of 1 by binary rounding alone, and was normalised in its first weight"
            )
        if self.seeking is not None:
            if m != len(self.player):
                raise FieldError(("seeking",), "needs scalar actions; remove it, or give every player size = 1")
            for key in ("harmonic", "amplitude"):
                check_shape(("seeking", key), getattr(self.seeking, key), (m, 1), "with one entry for each player")
        return self

    @cached_property
    def names(self) -> list[str]:
        """The players' names, in the order of the file."""
        return [each.name for each in self.player]

    @cached_property
    def blocks(self) -> list[range]:
        """Each player's entries of the joint action."""
        return blocks([each.size for each in self.player])

    @property
    def weights(self) -> list[Fraction]:
        """The weights of the memory. The first is adjusted so that they sum to exactly 1."""
        later = [row[0] for row in self.memory[1:]]
        return [1 - sum(later, Fraction(0)), *later]
