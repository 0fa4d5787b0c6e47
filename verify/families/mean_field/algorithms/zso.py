"""Sampled ZSO: setting up the compiled loop for a problem and a kind of cost."""

from typing import Any

import numpy as np
import scipy.linalg
from numpy.random import Generator

from lemmalab.verify.families.mean_field.algorithms.drifted import Problem
from lemmalab.verify.families.mean_field.algorithms.game import Array, Destabilised, Parameters
from lemmalab.verify.numerics import zso_kernels as kernels

_MOST_UNROLLED_COST, _MOST_UNROLLED_ROLLOUT = 3, 4  # populations; the unrolled cost of 4 is not vectorised


def _plain(*values: Any) -> list[Any]:
    """Arrays in one layout, so that the kernels are compiled once."""
    return [np.array(value, dtype=float, order="C") if np.ndim(value) else value for value in values]


def _nested(array: Any) -> Any:
    return tuple(map(_nested, array)) if np.ndim(array) else float(array)


def gain_cost(problem: Problem) -> kernels.ScalarCost | kernels.SchurCost | kernels.GainCost:
    """The exact cost of a gain with no offset, against means with no drift."""
    agent, F, covariance = problem.agent, problem.means.F, problem.means.covariance
    own, constant = (agent.A, agent.B, agent.CU, agent.W, problem.S), problem.means_cost + problem.offsets_cost
    if agent.B.size == 1 and len(F) <= _MOST_UNROLLED_COST:
        # (I - c F')^-1 is sum_j c^j N_j over det(I - c F), where N_j = F' N_(j-1) + q_j I.
        q, terms = np.poly(F).real, [np.eye(len(F))]
        for coefficient in q[1:-1]:
            terms.append(F.T @ terms[-1] + coefficient * np.eye(len(F)))
        shared = (problem.CZ[0], covariance, covariance @ F.T @ np.array(terms), q, constant)
        return kernels.ScalarCost(*map(_nested, (*(each.item() for each in own), *shared)))
    if agent.B.size == 1:
        root = np.linalg.cholesky(covariance)
        triangle, turn = scipy.linalg.schur(np.linalg.solve(root, F @ root))
        turned = (problem.CZ[0] @ root @ turn, (root @ turn).T, triangle, constant)
        return kernels.SchurCost(*_plain(*(each.item() for each in own), *turned))
    return kernels.GainCost(*_plain(*own, problem.CZ, covariance, np.array(problem.means.powers), constant))


def rollout_cost(problem: Problem, held: Array | None, horizon: int) -> kernels.RolloutCost | kernels.ScalarRollout:
    """The mean cost of one simulated path from zero: of a gain, or of an offset if a gain is `held`."""
    agent, means, n = problem.agent, problem.means, len(problem.means.F)
    errors = np.hstack([np.tile(np.eye(problem.m), (len(agent.CZ), 1)), -np.eye(n)])
    weights = scipy.linalg.block_diag(*agent.CZ)
    Q = errors.T @ weights @ errors + scipy.linalg.block_diag(agent.Q, np.zeros((n, n)))
    inputs = np.vstack([-agent.B, np.zeros((n, len(agent.CU)))])
    noise = np.linalg.cholesky(scipy.linalg.block_diag(agent.W, means.noise))
    dynamics = np.hstack([scipy.linalg.block_diag(agent.A, means.F), inputs, noise])
    drift, form = np.concatenate([np.zeros(problem.m), means.C]), scipy.linalg.block_diag(Q, agent.CU)
    pull = np.concatenate([-2 * errors.T @ weights @ agent.beta.ravel(), np.zeros(len(agent.CU))])
    # A quadratic form needs only one triangle.
    arrays = (dynamics, drift, np.tril(form) + np.tril(form, -1), pull, problem.start if held is None else held)
    if agent.B.size == 1 and n <= _MOST_UNROLLED_ROLLOUT:
        return kernels.ScalarRollout._make([*map(_nested, arrays), problem.offsets_cost, horizon, held is None])
    return kernels.RolloutCost(*_plain(*arrays, problem.offsets_cost, horizon, held is None))


def _descend(cost: kernels.Cost, start: Array, given: Parameters, rng: Generator) -> Array:
    x = np.array(start, dtype=float).ravel()
    done = kernels.descend(cost, x, kernels.seeded(rng), given.r, given.eta * given.Dim, int(given.k), given.R)
    if done < given.R:
        raise Destabilised(f"update {done + 1} probed a policy whose cost is not finite")
    return x.reshape(start.shape)


def learn_gain(problem: Problem, parameters: Parameters, rng: Generator, horizon: int | None = None) -> Array:
    """A run from K0."""
    cost = rollout_cost(problem, None, horizon) if horizon else gain_cost(problem)
    K = _descend(cost, problem.start, parameters, rng)
    problem.check(K)  # the last update is never probed
    return K


def learn_offset(
    problem: Problem, K: Array, parameters: Parameters, rng: Generator, horizon: int | None = None
) -> Array:
    """A run from the offset 0, with the gain held."""
    if horizon:
        return _descend(rollout_cost(problem, K, horizon), np.zeros(len(K)), parameters, rng)
    exact = problem.offset_cost(K)
    cost = kernels.OffsetCost(*_plain(exact.best, exact.hessian, exact.least))
    return _descend(cost, np.zeros(len(K)), parameters, rng)
