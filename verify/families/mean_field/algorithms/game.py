"""The game and the algorithm's parameters, in floating point."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Agent:
    """One population. K0 is p by m. CZ, L by m by m, and beta, L by m, are zero for those that it does not track."""

    name: str
    A: Array
    B: Array
    Q: Array
    CU: Array
    W: Array
    omega: Array
    K0: Array
    CZ: Array
    beta: Array


Populations = tuple[Agent, ...]


@dataclass(frozen=True)
class Parameters:
    """One run of ZSO: radius, learning rate, batch size, updates, and the estimator's dimension factor."""

    r: float
    eta: float
    k: float
    R: int
    Dim: int


@dataclass(frozen=True)
class Schedule:
    """Algorithm 1 makes S1 - 1 rounds on the gains, then S2 on the offsets."""

    gain: Parameters
    offset: Parameters
    S1: int
    S2: int


class Destabilised(ArithmeticError):
    """A gain that was probed or reached does not stabilise, or a cost is not finite."""


class NotAllowed(ValueError):
    """The Gaussian limit cannot be simulated faithfully, or quickly, at these parameters."""
