"""Discounted Markov decision problems, several at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.kernel import scalars

_MOST_IMPROVEMENTS = 1000


@dataclass(frozen=True)
class Mdps:
    """`reward` is [problem][state][action], and `moves` is [problem][state][action][next state].

    If no action matters to the next state, `moves` may have one problem and one action.
    """

    reward: Array
    moves: Array

    def backed_up(self, values: Array, gamma: Any) -> Array:
        """The action values that go with these values of the next state."""
        return self.reward + (self.moves @ values[:, None, :, None])[..., 0] * gamma

    def chain(self, problem: int, policy: Array) -> Array:
        """The transition matrix of one problem under a policy."""
        if self.moves.shape[2] == 1:
            return self.moves[0, :, 0]
        return (policy[:, None, :] @ self.moves[problem])[:, 0]

    def opposed(self) -> "Mdps":
        """The problems with the rewards negated, whose optimum minimizes the reward."""
        return Mdps(-self.reward, self.moves)


def discounted(chain: Array, gamma: Any, reward: Array) -> Array:
    """(I - gamma P)^-1 times a vector, or times each column of a matrix."""
    return arrays.solve(arrays.identity(chain.shape[-1], chain) - chain * gamma, reward)


def optimal(problems: Mdps, gamma: Any, guess: Array | None = None) -> tuple[Array, Array]:
    """The optimal values [problem][state], and the actions that policy iteration ends with, from any `guess`.

    Those actions bound the values from below, and their Bellman residual over 1 - gamma bounds what is left. On exact
    data that residual is zero.
    """
    reward, moves = problems.reward, problems.moves
    choice, floating = reward.argmax(-1) if guess is None else guess, arrays.is_float(reward)
    if moves.shape[2] == 1:
        return discounted(moves[0, :, 0], gamma, arrays.largest(reward, -1).T).T, choice
    for _ in range(_MOST_IMPROVEMENTS):
        chains, paid = np.take_along_axis(moves, choice[..., None, None], 2)[:, :, 0], arrays.picked(reward, choice)
        if floating:
            values = discounted(chains, gamma, paid[..., None])[..., 0]
        else:
            values = np.array([discounted(chain, gamma, own) for chain, own in zip(chains, paid, strict=True)])
        q = problems.backed_up(values, gamma)
        best = q.argmax(-1)
        better = arrays.picked(q, best) > arrays.picked(q, choice) + (1e-14 * np.abs(q).max() if floating else 0)
        if not better.any():
            break
        choice = np.where(better, best, choice)
    for own, action_values in zip(values, q, strict=True) if not floating else ():
        residual = scalars.upper(scalars.finite(arrays.largest(action_values - own[:, None])))
        if residual > 0:
            own += scalars.hull(0, residual / (1 - gamma))
    return values, choice
