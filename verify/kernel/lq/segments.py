"""The conditions of optimality over an interval of time, as a map from the first state and the last costate.

Unlike a matrix exponential, this form stays bounded over long intervals and on stiff data. Two intervals join at the
cost of one inverse, so a horizon T takes about log T steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq

from lemmalab.verify.kernel.continuous import expm, scale_above
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import Scalar


@dataclass(frozen=True)
class Segment:
    """The last state is A x - G y, and the first costate is H x + D y, for the first state x and the last costate y."""

    A: Matrix
    G: Matrix
    H: Matrix
    D: Matrix

    def carry(self, V: Matrix) -> Matrix:
        """The map from state to costate at the start, if it is V at the end."""
        return self.H + self.D @ V @ (Matrix.identity(V.shape[1]) + self.G @ V).inverse() @ self.A

    def then(self, later: Segment) -> Segment:
        """This interval, followed by another."""
        inverse = (Matrix.identity(self.A.shape[0]) + self.G @ later.H).inverse()
        ahead, reach, pulled = inverse @ self.A, inverse @ self.G @ later.D, self.D @ later.H
        return Segment(
            later.A @ ahead, later.G + later.A @ reach, self.H + pulled @ ahead, self.D @ later.D - pulled @ reach
        )


@dataclass(frozen=True)
class Flow:
    """dx/dt = A x - G y and -dy/dt = H x + D y. So y = V x, where -dV/dt = H + D V + V A - V G V."""

    A: Matrix
    G: Matrix
    H: Matrix
    D: Matrix

    def slope(self, V: Matrix) -> Matrix:
        """-dV/dt."""
        return self.H + self.D @ V + V @ (self.A - self.G @ V)

    def around(self, V: Matrix) -> Flow:
        """The flow of the difference from a constant V."""
        return Flow(self.A - self.G @ V, self.G, self.slope(V), self.D - V @ self.G)

    @property
    def generator(self) -> Matrix:
        """The derivative of (x, y) is this matrix times (x, y)."""
        return above(beside(self.A, -self.G), beside(-self.H, -self.D))

    def briefly(self, length: Scalar) -> Segment:
        """An interval that is short enough for the exponential to lose few digits."""
        n, E = self.A.shape[0], expm(self.generator * -length)
        A, lower = E[:n, :n].inverse(), E[n:, :n]
        G = A @ E[:n, n:]
        return Segment(A, G, lower @ A, E[n:, n:] - lower @ G)

    def over(self, length: Scalar, weights: Sequence[Matrix] = ()) -> tuple[Segment, list[Matrix]]:
        """An interval of any length, by doubling, and the integral over it of each quadratic form in (x, y).

        The integrals are forms in the first state and the last costate. They start from Van Loan's exponential.
        """
        M, n, count = self.generator, self.A.shape[0], halvings(self.generator.size * length)
        size, segment, forms = M.shape[0], self.briefly(length / 2**count), []
        x, y = Matrix.identity(size)[:n, :], Matrix.identity(size)[n:, :]
        for C in weights:
            E = expm(above(beside(-M.T, C), beside(M * 0, M)) * (length / 2**count))
            first = above(x, beside(segment.H, segment.D))
            forms.append(first.T @ E[size:, size:].T @ E[:size, size:] @ first)
        for _ in range(count):
            if forms:
                inverse = (Matrix.identity(n) + segment.G @ segment.H).inverse()
                middle = inverse @ beside(segment.A, -segment.G @ segment.D)
                early, late = above(x, segment.H @ middle + segment.D @ y), above(middle, y)
                forms = [early.T @ C @ early + late.T @ C @ late for C in forms]
            segment = segment.then(segment)
        return segment, forms


def halvings(size: Scalar) -> int:
    """A number of halvings that brings the size below 1/2."""
    return 0 if size < fmpq(1, 2) else scale_above(size).p.bit_length() - 1
