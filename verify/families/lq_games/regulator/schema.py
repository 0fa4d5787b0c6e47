"""The keys of an `lqr` case file."""

from typing import Self

from pydantic import model_validator

from lemmalab.verify.families.lq_games import tables
from lemmalab.verify.files.fields import AnyMatrix, NotNegative, Symmetric, Vector, check_shape
from lemmalab.verify.kernel.lq.normal_form import Game
from lemmalab.verify.kernel.matrix import Matrix


class Lqr(tables.Discounted):
    """A whole case."""

    A: AnyMatrix
    B: AnyMatrix
    Q: Symmetric
    R: Symmetric
    N: AnyMatrix | None = None
    QT: Symmetric | None = None
    x0: Vector | None = None
    K: AnyMatrix | None = None
    tolerance: NotNegative = tables.TOLERANCE
    K0: AnyMatrix | None = None
    root: Symmetric | None = None

    @model_validator(mode="after")
    def _shapes(self) -> Self:
        n, m = tables.check_system(self)
        for key in ("QT", "root"):
            check_shape((key,), getattr(self, key), (n, n), "like A")
        for key in ("K", "K0"):
            check_shape((key,), getattr(self, key), (m, n), "like the transpose of B")
        check_shape(("N",), self.N, (n, m), "like B")
        return self

    def normal_form(self) -> Game:
        """The exact data."""
        A, B, Q, R = map(tables.matrix, (self.A, self.B, self.Q, self.R))
        return self.game_of(A, B, [len(self.R)], [(Q, tables.matrix(self.N, *B.shape), R, self.terminal())])

    def terminal(self) -> Matrix:
        """QT, which is zero by default."""
        return tables.matrix(self.QT, len(self.A), len(self.A))
