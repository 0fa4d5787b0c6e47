"""Mixing matrices. A stack [draw][agent][agent] stands for one matrix drawn uniformly at each step."""

import numpy as np
from flint import fmpq

from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.kernel import spectrum
from lemmalab.verify.kernel.scalars import Scalar


def disagreement(stack: Array) -> Array:
    """The mean of C'(I - 11'/N)C."""
    centred = stack - stack.sum(1, keepdims=True) / stack.shape[1]
    return (centred.swapaxes(1, 2) @ centred).sum(0) / len(stack)


def rate(stack: Array) -> Scalar:
    """rho_C, the spectral norm of `disagreement`. Whether it is below, at or above 1 is decided exactly."""
    square = arrays.matrix(disagreement(stack))
    top = spectrum.lambda_max(square)
    if top < 1 or top > 1:
        return top
    slack = spectrum.lambda_min(square.identity(stack.shape[1]) - square)  # its sign is decided exactly
    return 1 - slack


def reachable(support: Array) -> Array:
    """Whether some path of at least n^2 steps, of one length for all, leads from each node to each other."""
    for _ in range((len(support) ** 2).bit_length()):
        support = support.astype(float) @ support.astype(float) > 0
    return support


def weights(stack: Array) -> Array | None:
    """The law p such that the powers of the mean matrix tend to 1p', if they do."""
    mean = stack.sum(0) / len(stack)
    if not reachable(mean != 0).all(0).any():
        return None
    return stationary(mean)


def stationary(chain: Array) -> Array:
    """The stationary law of a chain with one closed class."""
    return arrays.solve((arrays.identity(len(chain), chain) - chain + 1).T, arrays.filled(len(chain), 1, chain))


def path(agents: int) -> Array:
    """Doubly stochastic weights of a third between neighbours on a path."""
    near = np.abs(np.subtract.outer(range(agents), range(agents))) == 1
    links = np.where(near, fmpq(1, 3), fmpq(0))
    return links + arrays.identity(agents, links) * (1 - links.sum(1))
