"""The error that sampled runs on the gain end with, and its prediction from the linearised dynamics."""

import numpy as np

from lemmalab.verify.families.mean_field.algorithms.drifted import Problem
from lemmalab.verify.families.mean_field.algorithms.game import Parameters
from lemmalab.verify.families.mean_field.algorithms.gaussian_limit import block, follow_gain, step_and_noise


def observed_error(problem: Problem, parameters: Parameters, runs: int, rng: np.random.Generator) -> float:
    """The root mean square of |K - K*|F over sampled runs from K0. Raises `Destabilised` if any run does."""
    from lemmalab.verify.families.mean_field.algorithms.zso import learn_gain

    errors = [learn_gain(problem, parameters, rng) - problem.best_gain for _ in range(runs)]
    return float(np.linalg.norm(errors) / np.sqrt(runs))


def predicted_error(problem: Problem, parameters: Parameters) -> float:
    """Combines the error of the mean path, the shift of the smoothed cost's minimum, and the sampling noise.

    Smoothing over a ball of radius r adds r^2 / (2 (d + 2)) times the Laplacian to the cost.
    """
    best, r = problem.best_gain, parameters.r
    cost, slope, hessian = problem.expansion(best)
    moves = 1e-4 * np.eye(best.size).reshape(-1, *best.shape)
    differences = problem.gradient(best + moves) + problem.gradient(best - moves) - 2 * slope.reshape(best.shape)
    laplacian = differences.sum(axis=0) / 1e-8  # of the gradient
    sampled = cost + problem.offsets_cost + r * r * np.trace(hessian) / (2 * best.size)
    step, noise = step_and_noise(parameters, best, sampled)
    response, spread = block(*np.linalg.eigh(hessian), step, parameters.R)
    shift = r * r / (2 * (best.size + 2)) * response @ laplacian.ravel()
    remainder = (follow_gain(problem, parameters, None) - best).ravel()
    return float(np.hypot(np.linalg.norm(remainder + shift), noise * np.linalg.norm(spread)))
