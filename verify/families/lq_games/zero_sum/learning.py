"""Policy gradient in floating point, exact and derivative-free, and the search for a first gain near instability."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lemmalab.verify.families.lq_games.solvers.attenuation import FloatPlant
from lemmalab.verify.kernel.doubles import Array

_DIRECTIONS = 6


@dataclass(frozen=True)
class Derivatives:
    """The cost at a robust gain, and the factors of its gradient 2 E Sigma.

    G is the curvature, E the natural gradient over 2, and `visits` the state covariance Sigma under the worst
    disturbance.
    """

    cost: float
    G: Array
    E: Array
    visits: Array

    def direction(self, method: str) -> Array:
        """The method's descent direction: a step of size eta takes K to K - eta times it."""
        turned = {"natural": self.E, "plain": self.E @ self.visits, "Gauss-Newton": np.linalg.solve(self.G, self.E)}
        return 2 * turned[method]

    @property
    def step(self) -> float:
        """The largest step size of the theorem, 1 / (2 |G|)."""
        return float(1 / (2 * np.linalg.norm(self.G, 2)))


@dataclass(frozen=True)
class Landscape:
    """The cost tr(P start) of a gain against the worst disturbance."""

    plant: FloatPlant
    level: float
    start: Array

    def at(self, K: Array) -> Derivatives | None:
        """The cost and its derivatives at K, or None if K is outside the robust set."""
        plant, found = self.plant, self.plant.under(K).value(self.level)
        if found is None:
            return None
        (P, F), visits = found, self.start
        tilted = P @ np.linalg.inv(np.eye(len(P)) - plant.D @ plant.D.T @ P / self.level)
        E = plant.R @ K - plant.B.T @ P @ F
        for _ in range(40):
            visits, F = visits + F @ visits @ F.T, F @ F
            if np.abs(F).max() < 1e-9:
                break
        return Derivatives(float(np.vdot(P, self.start)), plant.R + plant.B.T @ tilted @ plant.B, E, visits)

    def near_boundary(self, best: Array, rng: Generator) -> Array:
        """A robust gain near the boundary of the robust set; if possible, one whose plain gradient step leaves it."""
        tried = []
        for turn in range(_DIRECTIONS if best.size > 1 else 2):
            direction = (-1) ** (turn + 1) * (np.ones_like(best) if turn < 2 else rng.standard_normal(best.shape))
            low, high = 1e-12 * (np.abs(best).max() or 1), 1e3 * (1 + np.abs(best).max())
            for _ in range(16):
                middle = np.sqrt(low * high)
                low, high = (low, middle) if self.at(best + middle * direction) is None else (middle, high)
            for share in (0.8, 0.975, 0.998):
                K = best + share * low * direction
                if local := self.at(K):
                    tried.append(K)
                    if self.at(K - local.step * local.direction("plain")) is None:
                        return K
        return tried[0] if tried else best

    def run(self, K: Array, steps: int, move: Callable[[Array, Derivatives], Array]) -> list[Array]:
        """The iterates, up to and with the first that is not robust."""
        gains = [K]
        while len(gains) <= steps and (local := self.at(gains[-1])):
            gains.append(gains[-1] - move(gains[-1], local))
        return gains

    def sampled(self, K: Array, local: Derivatives, radius: float, batch: int, rng: Generator) -> Array:
        """The natural direction, with the gradient estimated by ZSO from costs on a sphere of gains.

        The sphere shrinks until all of it is robust.
        """
        from lemmalab.verify.numerics import zso_kernels

        own = self.plant
        arrays = (np.array(each, order="C") for each in (own.A, own.B, own.D, own.Q, own.R, self.start))
        cost = zso_kernels.RobustCost(*arrays, self.level, local.cost)  # type: ignore[call-arg, arg-type]
        for halvings in range(12):
            moved = K.ravel().copy()
            if zso_kernels.descend(cost, moved, zso_kernels.seeded(rng), radius / 2**halvings, float(K.size), batch, 1):
                return np.linalg.solve(local.visits, (K - moved.reshape(K.shape)).T).T.astype(float)
        return np.full_like(K, np.nan)
