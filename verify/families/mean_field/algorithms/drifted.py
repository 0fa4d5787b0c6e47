"""One population's problem against given means, in floating point: costs, gradients and best responses."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from lemmalab.verify.families.mean_field.algorithms.game import Agent, Array, Destabilised, Populations


def is_stable(A: Array) -> bool:
    """Whether a matrix is finite, with spectral radius below 1."""
    return bool(np.isfinite(A).all() and np.abs(np.linalg.eigvals(A)).max() < 1)


def _squares(A: Any) -> list[Any]:
    """A, its square, its fourth power and so on, until the next is negligible. Raises `Destabilised` if none is."""
    powers = [A]
    while not (size := np.vdot(A, A).real) < 1e-18:
        if not size < 1e100 or len(powers) > 64:
            raise Destabilised("the gain is not stabilising")
        powers.append(A := A @ A)
    return powers


def _stein(left: Iterable[Any], X: Any, right: Iterable[Any]) -> Any:
    """sum_j U^j X V^j, by doubling, from the `_squares` of U and of V."""
    for U, V in zip(left, right, strict=False):
        X = X + U @ X @ V
    return X


def _transposed(powers: list[Any]) -> list[Any]:
    return [power.mT for power in powers]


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
    def powers(self) -> list[Array]:
        """F, its square, its fourth power and so on, until they are negligible."""
        return _squares(self.F)

    @cached_property
    def covariance(self) -> Array:
        """The stationary covariance."""
        return _stein(self.powers, self.noise, _transposed(self.powers))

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

    def closed(self, K: Any) -> Any:
        """The closed loop of the own state."""
        return self.agent.A - self.agent.B @ K[..., : self.m]

    def check(self, K: Array) -> None:
        """Raises `Destabilised` unless the gain stabilises."""
        if not (np.isfinite(K).all() and is_stable(self.closed(K))):
            raise Destabilised("the gain is not stabilising")

    def linear_cost(self, K: Array) -> float:
        """J1, the part of the cost that the noise causes."""
        return float(_Loop(self, K).cost())

    def gradient(self, K: Any) -> Any:
        """The gradient of J1 in the gain."""
        return _Loop(self, K).gradient()

    def expansion(self, K: Array) -> tuple[float, Array, Array]:
        """J1, with its gradient and its Hessian in the gain's entries, the latter by complex steps."""
        loop = _Loop(self, K + 1e-30j * np.eye(K.size).reshape(-1, *K.shape))
        slopes = loop.gradient().reshape(K.size, -1)
        return loop.cost()[0].real, slopes[0].real, (slopes.imag + slopes.imag.T) * 0.5e30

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
        slope = _stein(_squares((A - B @ own).T), self.CZ, self.means.powers)
        return np.hstack([own, -np.linalg.solve(Lam, B.T @ slope @ F)])

    def gap(self, K: Array) -> float:
        """J1(K) less its minimum, as a weighted square, which has no cancellation."""
        error = K - self.best_gain
        return float(np.sum(self._curvature[0] @ error * _Loop(self, K).times_covariance(error)))

    def offset_cost(self, K: Array) -> Quadratic:
        """The whole cost as a function of the offset, with the gain held."""
        agent, Z = self.agent, self.means.limit
        response = np.linalg.solve(np.eye(self.m) - self.closed(K), agent.B)
        passed = np.eye(len(K)) - K[:, : self.m] @ response
        hessian = 2 * (response.T @ self.S @ response + passed.T @ agent.CU @ passed)
        targets = Z.reshape(-1, self.m) + agent.beta
        v = -2 * np.linalg.solve(hessian, response.T @ np.einsum("kij,kj->i", agent.CZ, targets))
        steady = np.einsum("ki,kij,kj->", targets, agent.CZ, targets) - v @ hessian @ v / 2
        return Quadratic(self.linear_cost(K) + float(steady), v - K[:, self.m :] @ Z, hessian)


class _Loop:
    """z+ = closed z + push Z under a gain, and the blocks zz and zZ of its stationary covariance."""

    def __init__(self, problem: Problem, K: Any) -> None:
        self.problem, self.K, means = problem, K, problem.means
        self.closed, self.push = problem.closed(K), -problem.agent.B @ K[..., problem.m :]
        self.powers, pushed = _squares(self.closed), self.push @ means.covariance
        self.cross = _stein(self.powers, pushed @ means.F.T, _transposed(means.powers))
        mixed = self.closed @ self.cross @ self.push.mT
        noise = problem.agent.W + mixed + mixed.mT + pushed @ self.push.mT
        self.zz = _stein(self.powers, noise, _transposed(self.powers))

    def times_covariance(self, D: Any) -> Any:
        own, tracking, means = D[..., : self.problem.m], D[..., self.problem.m :], self.problem.means.covariance
        return np.concatenate([own @ self.zz + tracking @ self.cross.mT, own @ self.cross + tracking @ means], axis=-1)

    def cost(self) -> Any:
        problem, axes = self.problem, (-2, -1)
        effort = (problem.agent.CU @ self.K * self.times_covariance(self.K)).sum(axes)
        return (problem.S * self.zz).sum(axes) - 2 * (problem.CZ * self.cross).sum(axes) + problem.means_cost + effort

    def gradient(self) -> Any:
        problem, back = self.problem, _transposed(self.powers)
        m, means, weighted = problem.m, problem.means, problem.agent.CU @ self.K
        squares = self.K[..., :m].mT @ weighted
        zz = _stein(back, problem.S + squares[..., :m], self.powers)
        pushed = zz @ self.push
        cross = _stein(back, squares[..., m:] - problem.CZ + self.closed.mT @ pushed, means.powers)
        ahead = np.concatenate([zz @ self.closed, pushed + cross @ means.F], axis=-1)
        return 2 * self.times_covariance(weighted - problem.agent.B.T @ ahead)
