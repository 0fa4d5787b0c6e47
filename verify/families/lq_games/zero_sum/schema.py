"""The keys of an `lq-zero-sum` case file."""

from typing import Annotated, Self

from pydantic import model_validator

from lemmalab.verify.families.lq_games import tables
from lemmalab.verify.families.lq_games.trusted.attenuation import Plant
from lemmalab.verify.files import fields
from lemmalab.verify.files.fields import AnyMatrix, Definite, FieldError, Positive, Table, check_shape
from lemmalab.verify.kernel.lq import existence
from lemmalab.verify.kernel.scalars import GaveUp


class Gradient(Table):
    """`[gradient]`: runs of policy gradient. The last two keys are those of its derivative-free form."""

    K0: AnyMatrix | None = None
    step: Positive | None = None
    steps: Annotated[int, fields.whole(1, 100)] = 6
    Sigma0: Definite | None = None
    radius: Positive | None = None
    batch: Annotated[int, fields.whole(1, 10**6)] = 256


class ZeroSum(tables.Timed):
    """A whole case."""

    A: AnyMatrix
    B: AnyMatrix
    D: AnyMatrix
    Q: fields.Semidefinite
    R: Definite
    gamma: Positive
    x0: fields.Vector | None = None
    gradient: Gradient = Gradient()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        n, m = tables.check_system(self)
        check_shape(("gradient", "K0"), self.gradient.K0, (m, n), "like the transpose of B")
        check_shape(("gradient", "Sigma0"), self.gradient.Sigma0, (n, n), "like A")
        if self.continuous and "gradient" in self.model_fields_set:
            raise FieldError(("gradient",), "belongs to discrete time; remove the table")
        try:
            detectable = existence.is_stabilisable((own := self.plant()).control, own.A.T, own.Q)
        except GaveUp as error:
            raise FieldError(
                ("Q",), f"is not shown to see every unstable mode, since {error}; make it definite"
            ) from None
        if not detectable:
            raise FieldError(("Q",), "must see every unstable mode, so that (A, Q) is detectable; give each a weight")
        return self

    def plant(self) -> Plant:
        """The exact data."""
        A, B, D, Q, R = map(tables.matrix, (self.A, self.B, self.D, self.Q, self.R))
        return Plant(A, B, D, Q, R, self.continuous)
