"""Lyapunov equations in floating point, by doubling, in discrete or continuous time."""

from functools import reduce

import numpy as np

from lemmalab.verify.kernel.continuous import central_rate
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.scalars import Undecided


class Lyapunov:
    """Solves X = Y + F'X F, or F'X + X F + Y = 0, as the sum of (E S^t)'Y (E S^t). F must be stable.

    E is the identity and S is F, or in continuous time they come from the Cayley transform of F.
    """

    def __init__(self, F: Array, *, continuous: bool, most_squarings: int = 64) -> None:
        self.entry: Array = np.eye(len(F))
        self.squares: list[Array] = []
        if continuous:
            shift = central_rate(F)
            M = np.linalg.inv(shift * self.entry - F)
            self.entry, F = M * np.sqrt(2 * shift), 2 * shift * M - self.entry
        while not (size := np.vdot(F, F)) < 1e-18:
            if not size < 1e100 or len(self.squares) > most_squarings:
                raise Undecided("the closed loop is unstable, or too slow for double precision")
            self.squares.append(F)
            F = F @ F

    def __call__(self, Y: Array) -> Array:
        """X, for one Y or a stack of them."""
        return reduce(lambda X, power: X + power.T @ X @ power, self.squares, self.entry.T @ Y @ self.entry)
