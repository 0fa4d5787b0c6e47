"""Compiled ZSO against batched numpy that uses the same structure, on the chain of three scalar populations.

Run it with `python benchmarks/zso.py`. Times are the least CPU time of several tries, on one thread.
"""

from timing import seconds

# isort: split
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np

from lemmalab.verify.families.mean_field.algorithms import zso
from lemmalab.verify.families.mean_field.algorithms.drifted import Means, Problem
from lemmalab.verify.families.mean_field.algorithms.game import Agent, Parameters
from lemmalab.verify.families.mean_field.algorithms.learn import exact_update

HORIZON = 100


def chain() -> Problem:
    """The middle population of `chain3`, against the equilibrium's F."""
    one = np.ones((1, 1))
    rows = [
        (0.5, 1, [0.5, 0.25, 0], [0, -1, 0]),
        (0.6, 1, [0.25, 0.5, 0.25], [1, 0, -2]),
        (0.7, 0.8, [0, 0.25, 0.5], [0, 2, 0]),
    ]
    game = tuple(
        Agent(
            "", a * one, b * one, one, one, one, one, 0 * one, np.reshape(CZ, (3, 1, 1)), np.reshape(beta, (3, 1)) * 1.0
        )
        for a, b, CZ, beta in rows
    )
    return Problem(game[1], Means(game, exact_update(game, 30, 0).F[-1], np.zeros(3)))


def exact_costs(problem: Problem):
    """The same ratio of polynomials as the compiled code, with a gain in each column."""
    cost = zso.gain_cost(problem)
    a, b, CU, W, S = cost[:5]
    stacked, weights = np.vstack([*np.array(cost.terms).mT, cost.covariance]), 2 * np.array(cost.CZ)

    def costs(K, rng):
        c, tracking = a - b * K[0], K[1:]
        first, second, third, spread = (stacked @ tracking).reshape(4, 3, -1)
        cross = (first + c * (second + c * third)) * (-b / (((cost.q[3] * c + cost.q[2]) * c + cost.q[1]) * c + 1))
        mixed, power = np.einsum("is,is->s", tracking, cross), np.einsum("is,is->s", tracking, spread)
        zz = (W - 2 * b * c * mixed + b * b * power) / (1 - c * c)
        total = (S + CU * K[0] * K[0]) * zz + CU * (2 * K[0] * mixed + power) - weights @ cross + cost.constant
        return np.where(np.abs(c) < 1, total, np.inf)

    return costs


def rollout_costs(problem: Problem):
    """All of a batch's paths step together."""
    cost = zso.rollout_cost(problem, None, HORIZON)
    dynamics, _, noise = np.hsplit(np.array(cost.dynamics), [4, 5])
    deviations, Q, pull = np.diag(noise)[:, None], np.array(cost.form)[:4, :4].copy(), np.array(cost.pull[:4])
    dynamics, b, CU = dynamics.copy(), problem.agent.B.item(), problem.agent.CU.item()

    def costs(K, rng):
        X, total, shocks = np.zeros_like(K), np.zeros(K.shape[1]), np.empty_like(K)
        for _ in range(HORIZON):
            u = np.einsum("is,is->s", K, X)
            total += np.einsum("is,is->s", X, Q @ X) + pull @ X + CU * u * u
            X = dynamics @ X
            X += deviations * rng.standard_normal(out=shocks)
            X[0] -= b * u
        return total / HORIZON + cost.constant

    return costs


def numpy_run(costs, start, given: Parameters, rng):
    """ZSO with a whole batch in each call."""
    K = start.ravel().copy()
    for _ in range(given.R):
        e = rng.standard_normal((len(K), int(given.k)))
        e *= given.r / np.sqrt(np.einsum("is,is->s", e, e))
        K -= given.eta * given.Dim / (given.k * given.r**2) * (e @ costs(K[:, None] + e, rng))
    return K


def main() -> None:
    """The baseline draws from SFC64, numpy's fastest generator. Both must learn about the same gain."""
    problem, rng = chain(), np.random.Generator(np.random.SFC64(0))
    print("ZSO on a gain, k = 1500    numpy   compiled   ratio   gains differ by   (ns a sample)")
    for name, baseline, horizon, R in (
        ("exact cost", exact_costs, None, 1500),
        (f"rollouts of {HORIZON}", rollout_costs, HORIZON, 60),
    ):
        given = Parameters(0.2, 1e-3, 1500, R, 3)
        works = (
            partial(numpy_run, baseline(problem), problem.start, given, rng),
            partial(zso.learn_gain, problem, given, rng, horizon),
        )
        apart = np.linalg.norm(works[0]() - works[1]().ravel())
        slow, fast = (time * 1e9 / (given.k * given.R) for time in seconds(*works))
        print(f"  {name:<20} {slow:9.1f} {fast:10.1f} {slow / fast:7.1f} {apart:14.3f}")
    for k, R in ((10**3, 10), (10**6, 10), (10**3, 10**4)):
        tracemalloc.start()
        zso.learn_gain(problem, replace(given, k=k, R=R), rng)
        print(f"  peak memory at k = {k:.0e}, R = {R:.0e}: {tracemalloc.get_traced_memory()[1] / 1024:.0f} kB")
        tracemalloc.stop()


if __name__ == "__main__":
    main()
