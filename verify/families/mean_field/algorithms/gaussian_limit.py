"""ZSO with batches too large to draw: each update is x -= step (gradient + sqrt(d) cost xi / (r sqrt k)), xi normal.

The steps are tiny, so they are taken many at a time: while the gradient is as good as linear, their sum and the sum of
their noise have closed forms. A block is shortened until the gradient at its end bears that out; less
closely if the later updates forget the block.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lemmalab.verify.families.mean_field.algorithms.drifted import Problem
from lemmalab.verify.families.mean_field.algorithms.game import Array, Destabilised, NotAllowed, Parameters, Populations
from lemmalab.verify.families.mean_field.algorithms.learn import Run, rounds

MOST_UPDATES = 10**6
MOST_WORK = 2e6  # see `_work`
_TOLERANCE = 1e-3  # of a block's error, relative to the distance that is left
_FORGOTTEN_TOLERANCE = 0.1  # the same, where the later updates shrink that distance to far below their noise
_ABOVE_ROUNDING = 16  # one update's noise, in units of the last place
Plan = Sequence[Sequence[Parameters | None]]


@dataclass(frozen=True)
class Errors:
    """The cost gap and the distance to the best response; infinite if the run diverged."""

    gap: float
    distance: float


def step_and_noise(parameters: Parameters, x: Array, cost: float) -> tuple[float, float]:
    """The effective step, and the deviation that one update's sampling adds to each entry."""
    step = parameters.eta * parameters.Dim / x.size
    return step, float(step * np.sqrt(x.size) * cost / (parameters.r * np.sqrt(parameters.k)))


def block(values: Array, vectors: Array, step: float, count: int) -> tuple[Array, Array]:
    """For `count` gradient steps on a quadratic whose Hessian has these eigenvalues and eigenvectors: the matrix that
    maps the first gradient to their total move, and a factor of the covariance of unit noises."""
    with np.errstate(all="ignore"):
        q = (1 - step * values) ** np.array([[1], [2]])
        sums = np.where(np.abs(1 - q) > 1e-14, (1 - q**count) / (1 - q), count)
        return vectors * (-step * sums[0]) @ vectors.T, vectors * np.sqrt(sums[1])


def _require_faithful(parameters: Parameters, best: Array, cost: float) -> None:
    noise = step_and_noise(parameters, best, cost)[1]
    if parameters.R > MOST_UPDATES or noise < _ABOVE_ROUNDING * np.spacing(np.abs(best).max()):
        raise NotAllowed("there are too many updates, or their noise is lost in rounding")


def follow_gain(problem: Problem, parameters: Parameters, rng: Generator | None) -> Array:
    """The gain after a run from K0; with no generator, its mean path."""
    K, left, count = problem.start, parameters.R, 128
    at_best = np.linalg.eigvalsh(problem.expansion(problem.best_gain)[2])
    while left > 0:
        cost, slope, hessian = problem.expansion(K)
        step, noise = step_and_noise(parameters, K, cost + problem.offsets_cost)
        values, vectors = np.linalg.eigh(hessian)
        rate = min(1, np.abs(1 - step * np.append(values, at_best)).max())
        while True:
            taken = min(count, left)
            remainder = rate ** (left - taken) * np.linalg.norm(K - problem.best_gain)
            tolerance = _FORGOTTEN_TOLERANCE if rng and rate < 1 and remainder < _TOLERANCE * noise else _TOLERANCE
            response, spread = block(values, vectors, step, taken)
            error = _relative_error(problem, K, slope, hessian, response) / tolerance
            # A block's error grows as the cube of its length.
            count = max(1, int(taken * min(4, max(1 / 4, 0.9 / (error + 1e-9) ** (1 / 3)))))
            if taken == 1 or error <= 1:
                break
        K = K + (response @ slope + (noise * spread @ rng.standard_normal(K.size) if rng else 0)).reshape(K.shape)
        left -= taken
    problem.check(K)
    return K


def _relative_error(problem: Problem, K: Array, slope: Array, hessian: Array, response: Array) -> float:
    """How far a block would move on the gradient's departure from linearity at its end, over the distance left."""
    move = response @ slope
    moved = K + move.reshape(K.shape)
    try:
        error = np.linalg.norm(response @ (problem.gradient(moved).ravel() - slope - hessian @ move))
    except Destabilised:
        return np.inf
    distance = np.linalg.norm(moved - problem.best_gain) + 1e-11 * np.linalg.norm(moved)
    return float(error / (distance + 1e-300)) if np.isfinite(error) else np.inf


def _gain(problem: Problem, parameters: Parameters, rng: Generator) -> Array:
    _require_faithful(parameters, problem.best_gain, problem.linear_cost(problem.best_gain) + problem.offsets_cost)
    return follow_gain(problem, parameters, rng)


def _offset(problem: Problem, K: Array, parameters: Parameters, rng: Generator) -> Array:
    """The cost is quadratic, so one block is exact; its noise is taken at the least cost."""
    cost = problem.offset_cost(K)
    _require_faithful(parameters, cost.best, cost.least)
    step, noise = step_and_noise(parameters, cost.best, cost.least)
    response, spread = block(*np.linalg.eigh(cost.hessian), step, parameters.R)
    return noise * spread @ rng.standard_normal(len(spread)) - response @ cost.hessian @ cost.best


def _work(game: Populations, runs: int) -> float:
    """Roughly the arithmetic of the Hessians in so many runs on a gain."""
    m, L = len(game[0].A), len(game)
    return runs * max(agent.B.size for agent in game) * (L + 1) * m * (m * L) ** 2


def gain_run(problem: Problem, parameters: Parameters, rng: Generator) -> Errors:
    """One run on the gain, from K0."""
    if _work(problem.means.game, len(problem.means.game)) > MOST_WORK:
        raise NotAllowed("the game is too large")
    try:
        K = _gain(problem, parameters, rng)
    except Destabilised:
        return Errors(np.inf, np.inf)
    return Errors(problem.gap(K), float(np.linalg.norm(K - problem.best_gain)))


def offset_run(problem: Problem, K: Array, parameters: Parameters, rng: Generator) -> Errors:
    """One run on the offset, from 0, with the gain held."""
    cost = problem.offset_cost(K)
    error = _offset(problem, K, parameters, rng) - cost.best
    if not np.abs(error).max() < 1e100:
        return Errors(np.inf, np.inf)
    return Errors(float(error @ cost.hessian @ error / 2), float(np.linalg.norm(error)))


def algorithm_run(game: Populations, gains: Plan, offsets: Plan, rng: Generator) -> Run:
    """Algorithm 1, with parameters for each round and population; None makes no update."""
    if _work(game, len(gains) * len(game)) > MOST_WORK:
        raise NotAllowed("the game is too large")
    return rounds(
        game,
        len(gains) + 1,
        len(offsets),
        lambda s, l, problem: _gain(problem, given, rng) if (given := gains[s][l]) else problem.start,
        lambda s, l, problem, K: _offset(problem, K, given, rng) if (given := offsets[s][l]) else np.zeros(len(K)),
    )
