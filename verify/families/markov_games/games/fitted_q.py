"""Decentralized fitted Q, run in exact arithmetic with its errors measured in every round.

Each agent samples her targets, fits them by least squares, mixes the fit with her neighbours', and rounds it.
"""

from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import competition as c
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import scalar_at
from lemmalab.verify.families.markov_games import arrays, consensus
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games import zero_sum
from lemmalab.verify.families.markov_games.games.evaluation import GAME
from lemmalab.verify.families.markov_games.games.forms import Dense
from lemmalab.verify.kernel import subspaces
from lemmalab.verify.kernel.scalars import ONE, GaveUp

_RUN = Symbol("the fitted Q run", "", "the run")
TEAM = Symbol("the team", "", "the agents' rewards and their mixing matrix")
_KEPT_BITS = 48
_SMALL_GAME = 8**4  # exact pivoting takes about the fourth power of the number of actions
_MOST_GAMES, _MOST_DRAWS = 20_000, 2 * 10**7


@dataclass(frozen=True)
class Run:
    """`last` is [agent][state][joint action]. `rounds` has the error, the disagreement and the spread of each."""

    last: Array
    rounds: Array


def _team(view: View) -> tuple[Array, Array]:
    """The agents' rewards and mixing matrix. By default three agents lie on a path, and the first gets everything."""
    keys, reward = view.data.fitted_q, view[GAME].rewards[0]
    agents = next((len(table) for table in (keys.rewards, keys.C) if table is not None), 3)
    rewards = arrays.pure(0, agents)[:, None, None] * reward * agents if keys.rewards is None else keys.rewards
    return rewards, consensus.path(agents) if keys.C is None else keys.C


def _sampled(P: Array, samples: int, rng: Random) -> Array:
    """The empirical law of so many next states, from each state and joint action."""
    counts = np.empty_like(P)
    for row in np.ndindex(P.shape[:2]):
        edges = np.cumsum(arrays.floats(P[row]))[:-1]
        drawn = np.searchsorted(edges, [rng.random() for _ in range(samples)], side="right")
        counts[row] = [fmpq(int(count), samples) for count in np.bincount(drawn, minlength=len(P))]
    return counts


def _fitted(targets: Array, features: Array | None) -> Array:
    if features is None:
        return targets
    basis = features[:, subspaces.independent_columns(arrays.matrix(features))]
    if not basis.size:
        return targets * 0
    weights = arrays.solve(basis.T @ basis, basis.T @ targets.reshape(len(targets), -1).T)
    return (basis @ weights).T.reshape(targets.shape)


def first_q(view: View) -> Array:
    """The table that every agent starts from."""
    return view[GAME].rewards[0] * 0 if view.data.fitted_q.start is None else view.data.fitted_q.start


def _run(view: View) -> Run:
    view[c.shapley_value]
    game, keys, (rewards, C) = view[GAME], view.data.fitted_q, view[TEAM]
    games = keys.K * len(C) * len(game.P) * max(1, min(sum(game.actions), 40) ** 4 // _SMALL_GAME)
    if games > _MOST_GAMES or keys.K * keys.samples * game.rewards[0].size > _MOST_DRAWS:
        raise GaveUp("fitted Q is past the limit on work; lower fitted_q.K or fitted_q.samples")
    first = first_q(view)
    q, rng, rounds = np.stack([first] * len(C)), Random(keys.seed), []
    unit = (max(np.abs(rewards).max(), np.abs(first).max()) or ONE) / 2**_KEPT_BITS
    mixing, seen = np.linalg.matrix_power(C, keys.mixings), game.P
    for k in range(keys.K):
        solvers = (zero_sum.certified(view, f"round/{k}/agent/{j}") for j in range(len(C)))
        values = [zero_sum.stage_games(game, own, solver)[0] for own, solver in zip(q, solvers, strict=True)]
        if keys.samples and not (k and keys.batch):
            seen = _sampled(game.P, keys.samples, rng)
        exact, sampled = (rewards + np.stack([P @ own for own in values]) * game.gamma for P in (game.P, seen))
        fits = _fitted(sampled, keys.features)
        mixed, mean = np.tensordot(mixing, fits, 1), fits.sum(0) / len(C)
        q = zero_sum.rounded(mixed, unit)
        error = np.abs(q - exact.sum(0) / len(C)).max()
        rounds.append([error, ((mixed - mean) ** 2).max(), ((fits - mean) ** 2).sum(0).max()])
    return Run(q, np.array(rounds))


def optimal_q(view: View) -> Array:
    """Encloses Q* = r + gamma P V*."""
    return zero_sum.backed_up(view[GAME], arrays.vector(view[c.shapley_value]))


def _loss(view: View) -> Any:
    game: Dense = view[GAME]
    tables = enumerate(view[_RUN].last)
    policies = [zero_sum.stage_games(game, own, zero_sum.certified(view, f"agent/{j}"))[1] for j, own in tables]
    guaranteed = np.stack([zero_sum.lower_value(game, x) for x in policies])
    return arrays.largest(arrays.vector(view[c.shapley_value]) - guaranteed)


QUANTITIES = (
    Quantity(TEAM, _team),
    Quantity(_RUN, _run, id="fitted-q"),
    scalar_at(c.K, "fitted_q.K"),
    scalar_at(c.mixings, "fitted_q.mixings"),
    Quantity(c.team_rate, lambda v: consensus.rate(v[TEAM][1][None])),
    Quantity(c.first_error, lambda v: zero_sum.distance(first_q(v), optimal_q(v))),
    Quantity(c.last_error, lambda v: zero_sum.distance(v[_RUN].last, optimal_q(v))),
    Quantity(c.round_errors, lambda v: arrays.matrix(v[_RUN].rounds[:, 0])),
    Quantity(c.disagreement, lambda v: arrays.matrix(v[_RUN].rounds[:, 1])),
    Quantity(c.spread, lambda v: arrays.matrix(v[_RUN].rounds[:, 2])),
    Quantity(c.rounds_left, lambda v: arrays.matrix(np.array([v[GAME].gamma ** k for k in range(int(v[c.K]))][::-1]))),
    Quantity(c.maximin_loss, _loss, id="maximin-loss"),
)
