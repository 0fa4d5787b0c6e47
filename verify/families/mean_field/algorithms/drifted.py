"""One population's problem against given means, in floating point: costs, gradients and best responses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from lemmalab.verify.families.mean_field.algorithms.game import Agent, Array, Destabilised, Populations
from lemmalab.verify.numerics.riccati import stein_solver


def is_stable(A: Array) -> bool:
    """Whether a matrix is finite, with spectral radius below 1."""
    return bool(np.isfinite(A).all() and np.abs(np.linalg.eigvals(A)).max() < 1)


@dataclass(frozen=True)
class Means:
    """Z+ = F Z + C + the simulator's noise, for stable F."""

    game: Populations
    F: Array
    C: Array

    @cached_property
    def noise(self) -> Array:
        """The noise's covariance."""
        return scipy.linalg.block_diag(*(agent.omega for agent in self.game))

    @cached_property
    def covariance(self) -> Array:
        """The stationary covariance."""
        return stein_solver(self.F, self.F.T)(self.noise)

    @cached_property
    def limit(self) -> Array:
        """The stationary mean."""
        return np.linalg.solve(np.eye(len(self.F)) - self.F, self.C)


@dataclass(frozen=True)
class Quadratic:
    """The cost in the offset x: least + (x - best)' hessian (x - best) / 2."""

    least: float
    best: Array
    hessian: Array


class Problem:
    """One population's problem. A gain is p by m + n, on its state and then the means. Complex stacks work too."""

    def __init__(self, agent: Agent, means: Means) -> None:
        self.agent, self.means, self.m = agent, means, len(agent.A)
        self.S, self.CZ = agent.Q + agent.CZ.sum(axis=0), np.hstack(list(agent.CZ))
        self.start = np.hstack([agent.K0, np.zeros((len(agent.K0), len(means.F)))])
        blocks = means.covariance.reshape(len(agent.CZ), self.m, -1, self.m)
        self.means_cost = float(np.einsum("kij,kikj->", agent.CZ, blocks))  # of the means' own noise
        self.offsets_cost = float(np.einsum("ki,kij,kj->", agent.beta, agent.CZ, agent.beta))

    def _loop(self, K: Any) -> tuple[Any, Any]:
        return self.agent.A - self.agent.B @ K[..., : self.m], -self.agent.B @ K[..., self.m :]

    def check(self, K: Array) -> None:
        """Raises `Destabilised` unless the gain stabilises."""
        if not (np.isfinite(K).all() and is_stable(self._loop(K)[0])):
            raise Destabilised("the gain is not stabilising")

    def _covariance(self, K: Any) -> tuple[Any, Any]:
        (closed, push), F = self._loop(K), self.means.F
        cross = stein_solver(closed, F.T)(push @ self.means.covariance @ F.T)
        mixed = closed @ cross @ push.mT
        noise = self.agent.W + mixed + mixed.mT + push @ self.means.covariance @ push.mT
        return stein_solver(closed, closed.mT)(noise), cross

    def _times_covariance(self, D: Any, blocks: tuple[Any, Any]) -> Any:
        (zz, cross), own, tracking = blocks, D[..., : self.m], D[..., self.m :]
        return np.concatenate([own @ zz + tracking @ cross.mT, own @ cross + tracking @ self.means.covariance], axis=-1)

    def linear_cost(self, K: Array) -> float:
        """J1, the part of the cost that the noise causes."""
        zz, cross = self._covariance(K)
        effort = np.sum(self.agent.CU @ K * self._times_covariance(K, (zz, cross)))
        return float(np.sum(self.S * zz) - 2 * np.sum(self.CZ * cross) + self.means_cost + effort)

    def gradient(self, K: Any) -> Any:
        """The gradient of J1 in the gain."""
        (closed, push), CU, own = self._loop(K), self.agent.CU, K[..., : self.m]
        zz = stein_solver(closed.mT, closed)(self.S + own.mT @ CU @ own)
        cross = stein_solver(closed.mT, self.means.F)(own.mT @ CU @ K[..., self.m :] - self.CZ + closed.mT @ zz @ push)
        ahead = np.concatenate([zz @ closed, zz @ push + cross @ self.means.F], axis=-1)
        return 2 * self._times_covariance(CU @ K - self.agent.B.T @ ahead, self._covariance(K))

    def slope_and_curvature(self, K: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian of J1 in the gain's entries, the latter by complex steps."""
        slopes = self.gradient(K + 1e-30j * np.eye(K.size).reshape(-1, *K.shape)).reshape(K.size, -1)
        return slopes[0].real, (slopes.imag + slopes.imag.T) * 0.5e30

    @cached_property
    def _curvature(self) -> tuple[Array, Array]:
        agent = self.agent
        P = scipy.linalg.solve_discrete_are(agent.A, agent.B, self.S, agent.CU)
        return agent.CU + agent.B.T @ P @ agent.B, P

    @cached_property
    def best_gain(self) -> Array:
        """The minimiser of J1."""
        (Lam, P), A, B, F = self._curvature, self.agent.A, self.agent.B, self.means.F
        own = np.linalg.solve(Lam, B.T @ P @ A)
        return np.hstack([own, -np.linalg.solve(Lam, B.T @ stein_solver((A - B @ own).T, F)(self.CZ) @ F)])

    def gap(self, K: Array) -> float:
        """J1(K) less its minimum, as a weighted square, which has no cancellation."""
        error = K - self.best_gain
        return float(np.sum(self._curvature[0] @ error * self._times_covariance(error, self._covariance(K))))

    def offset_cost(self, K: Array) -> Quadratic:
        """The whole cost as a function of the offset, with the gain held."""
        agent, Z = self.agent, self.means.limit
        response = np.linalg.solve(np.eye(self.m) - self._loop(K)[0], agent.B)
        passed = np.eye(len(K)) - K[:, : self.m] @ response
        hessian = 2 * (response.T @ self.S @ response + passed.T @ agent.CU @ passed)
        targets = Z.reshape(-1, self.m) + agent.beta
        v = -2 * np.linalg.solve(hessian, response.T @ np.einsum("kij,kj->i", agent.CZ, targets))
        steady = np.einsum("ki,kij,kj->", targets, agent.CZ, targets) - v @ hessian @ v / 2
        return Quadratic(self.linear_cost(K) + float(steady), v - K[:, self.m :] @ Z, hessian)
