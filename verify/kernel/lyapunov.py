"""Lyapunov equations in discrete or continuous time: solved in floats by doubling, and bounded from such solutions."""

from contextlib import suppress
from functools import reduce

import numpy as np
from flint import arb

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.continuous import central_rate
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.matrix import Arrayed, Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undecided


class Lyapunov:
    """Solves X = Y + F'X F, or F'X + X F + Y = 0, as the sum of (E S^t)'Y (E S^t). F must be stable.

    E is the identity and S is F, or in continuous time they come from the Cayley transform of F, by default at
    its `central_rate`. The sum ends at the first power whose squared norm is below `small`.
    """

    def __init__(
        self, F: Array, *, continuous: bool, most_squarings: int = 64, small: float = 1e-18, shift: float = 0
    ) -> None:
        self.continuous = continuous
        self.entry: Array = np.eye(len(F))
        self.squares: list[Array] = []
        if continuous:
            shift = shift or central_rate(F)
            M = np.linalg.inv(shift * self.entry - F)
            self.entry, F = M * np.sqrt(2 * shift), 2 * shift * M - self.entry
        while not (size := np.vdot(F, F)) < small:
            if not size < 1e100 or len(self.squares) > most_squarings:
                raise Undecided("the closed loop is unstable, or too slow for double precision")
            self.squares.append(F)
            F = F @ F

    def __call__(self, Y: Array) -> Array:
        """X, for one Y or a stack of them."""
        start = self.entry.T @ Y @ self.entry if self.continuous else Y
        return reduce(lambda X, power: X + power.T @ X @ power, self.squares, start)


class Gramian:
    """Proves that every F in an enclosure is stable, and bounds the solution L(Y) of its equation, for symmetric Y.

    If X = C C' and X - F'X F, or -F'X - X F, is at least I, then L(I) <= X. So -X <= L(Y) <= X for |Y| <= 1, and
    L(Y) = C Z C' with |Z| <= 1, in the spectral norm. `factor` holds such a C, and `gain` is at least |X|.
    Raises `Undecided` if floats find no such X.
    """

    @checker
    @np.errstate(all="ignore")
    def __init__(self, F: Matrix, *, continuous: bool) -> None:
        self.F, self.continuous, n = F.coarse, continuous, F.shape[0]
        try:
            self.summed = Lyapunov(F.floats, continuous=continuous, small=1e-10)
            X = self.summed(np.eye(n))
            factor = self.F.alike(Arrayed.point_of(np.linalg.cholesky((X + X.T) / 2)))
        except np.linalg.LinAlgError:
            raise Undecided("the closed loop is not shown to be stable in double precision") from None
        miss = self._residual(square := factor @ factor.T, Matrix.identity(n)).size
        if not 2 * miss < 1:
            raise Undecided("the closed loop is not shown to be stable in double precision")
        self.factor = factor * (scale := (1 / arb(1 - miss)).sqrt().upper())
        self.gain: Scalar = (scale * scale * square.stretch).upper()

    def _residual(self, X: Matrix, Y: Matrix) -> Matrix:
        """The W for which L(Y) = X + L(W), for symmetric X."""
        pushed = X @ self.F
        return Y + (pushed + pushed.T if self.continuous else self.F.T @ pushed - X)

    def spread(self, size: Scalar, left: Matrix | None = None, right: Matrix | None = None) -> Matrix:
        """Contains `left` L(Y) `right` for every Y of at most this norm. A side that is None is the identity."""
        rows = (self.factor if left is None else left @ self.factor).row_lengths()
        columns = (self.factor if right is None else right.T @ self.factor).row_lengths()
        return (rows * scalars.around(0, size)) @ columns.T

    @checker
    @np.errstate(all="ignore")
    def solved(self, Y: Matrix) -> tuple[Matrix, Scalar]:
        """A symmetric point X and a number w such that L(Y) = X + L(W), for some W of norm at most w."""
        with suppress(Undecided):
            sum_ = self.summed(Y.floats)
            X = self.F.alike(Arrayed.point_of((sum_ + sum_.T) / 2))
            if (left := self._residual(X, Y).size) < Y.size:
                return X, left
        return Matrix.zeros(*Y.shape), Y.size
