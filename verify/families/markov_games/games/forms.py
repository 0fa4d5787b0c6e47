"""The two forms of a game. Each gives the decision problems that its players face against a product policy.

A policy is a list of blocks [member][state][action]: one block of all populations, or one block for each player.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array, Conversion
from lemmalab.verify.families.markov_games.games import load_distributions
from lemmalab.verify.families.markov_games.games.schema import CongestionGame, MarkovGame
from lemmalab.verify.families.markov_games.mdp import Mdps, discounted
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import ZERO

Policy: TypeAlias = list[Array]


@dataclass(frozen=True)
class Dense:
    """`P` is [state][joint action][next state], and `rewards` [player][state][joint action]."""

    gamma: Any
    rho: Array
    actions: tuple[int, ...]
    P: Array
    rewards: Array

    @property
    def counts(self) -> tuple[int, ...]:
        return (1,) * len(self.actions)

    @property
    def work(self) -> int:
        """Operations in one evaluation of a policy, roughly."""
        return 2 * len(self.actions) * (self.P.size + self.rewards[0].size + len(self.P) ** 3 // 4 + 600)

    def converted(self, convert: Conversion) -> Dense:
        return Dense(convert(self.gamma), convert(self.rho), self.actions, convert(self.P), convert(self.rewards))

    def split(self, table: Array, player: int) -> Array:
        """A table [state][joint action][...] as [state][own action][others' joint action][...]."""
        before, own, rest = math.prod(self.actions[:player]), self.actions[player], table.shape[2:]
        return table.reshape(len(table), before, own, -1, *rest).swapaxes(1, 2).reshape(len(table), own, -1, *rest)

    def against(self, player: int, others: Array) -> Mdps:
        """A player's problem, where the others' joint action has this law in each state."""
        reward = (self.split(self.rewards[player], player) @ others[:, :, None])[..., 0]
        return Mdps(reward[None], (others[:, None, None, :] @ self.split(self.P, player))[None, :, :, 0])

    def problem(self, player: int, policy: Policy) -> Mdps:
        others = [block[0] for k, block in enumerate(policy) if k != player]
        return self.against(player, arrays.product_law(others or [arrays.filled((len(self.P), 1), 1, self.P)]))

    def problems(self, policy: Policy) -> list[Mdps]:
        return [self.problem(player, policy) for player in range(len(policy))]

    def values(self, joint: Array) -> Array:
        """[player][state] under a law of the joint action in each state."""
        return discounted((joint[:, None, :] @ self.P)[:, 0], self.gamma, (self.rewards * joint).sum(-1).T).T


@dataclass(frozen=True)
class Congestion:
    """With K others on her facility, a player gets sum_j smooth[j] C(K, j) + local[K], where `local` ends in zeros.

    Both are [state][facility][entry]. `threshold` is None if no action matters to the next state.
    """

    gamma: Any
    rho: Array
    counts: tuple[int, ...]
    P: Array
    smooth: Array
    local: Array
    threshold: tuple[int, ...] | None
    P_over: Array

    @property
    def actions(self) -> tuple[int, ...]:
        return (self.smooth.shape[1],) * len(self.counts)

    @property
    def work(self) -> int:
        """Operations in one evaluation of a policy, roughly."""
        (states, facilities, _), lengths = self.smooth.shape, [self.smooth.shape[2], self.local.shape[2]]
        lengths += [min(max(self.threshold), sum(self.counts))] * 2 if self.threshold else []
        products = sum(3 + 2 * (n - 1).bit_length() for n in self.counts)
        tree = 2 * sum(self.counts) * len(self.counts).bit_length()
        joint = sum(load_distributions.joint_work(self.counts, facilities, limit) for limit in self.threshold or ())
        solves = len(self.counts) * states**2 * (facilities + states if self.threshold else facilities)
        marginals = states * facilities * sum(20 * products + 40 * min(len(self.counts) * n, tree) for n in lengths)
        return marginals + joint + solves

    def converted(self, convert: Conversion) -> Congestion:
        keys = ("gamma", "rho", "P", "smooth", "local", "P_over")
        return replace(self, **{key: convert(getattr(self, key)) for key in keys})

    def problems(self, policy: Policy) -> list[Mdps]:
        (own,), counts = policy, self.counts
        reward, one = np.empty_like(own), arrays.filled(len(own), 1, own)
        for s, f in np.ndindex(own.shape[1:]):
            p, smooth = own[:, s, f], self.smooth[s, f]
            mean = load_distributions.of_others(one, p, counts, smooth) if len(smooth) > 1 else smooth[0]
            reward[:, s, f] = load_distributions.of_others(1 - p, p, counts, self.local[s, f]) + mean
        if self.threshold is None:
            return [Mdps(reward, self.P[None, :, None])]
        over = np.stack(
            [load_distributions.overload(own[:, s], counts, limit) for s, limit in enumerate(self.threshold)], axis=1
        )
        return [Mdps(reward, self.P[:, None] + over[..., None] * (self.P_over - self.P)[:, None])]

    def rosenthal(self, policy: Policy) -> Array:
        """By state, the mean of the sum over facilities of w(1) + ... + w(load)."""
        (own,), total = policy, arrays.filled(len(self.P), 0, self.P)
        for s, f in np.ndindex(own.shape[1:]):
            p, local = own[:, s, f], self.local[s, f]
            smooth = np.concatenate([[local.sum()], self.smooth[s, f]])
            total[s] += load_distributions.of_all(arrays.filled(len(p), 1, p), p, self.counts, smooth)
            if len(local):
                total[s] -= load_distributions.of_all(1 - p, p, self.counts, np.cumsum(local[::-1])[::-1])
        return total


GameForm: TypeAlias = Dense | Congestion


def _start(data: MarkovGame | CongestionGame) -> tuple[fmpq, Array]:
    return scalars.exact(data.gamma), arrays.uniform(len(data.P)) if data.rho is None else data.rho


def dense(data: MarkovGame) -> Dense:
    actions = tuple(player.actions for player in data.player)
    return Dense(*_start(data), actions, data.P, np.stack([player.reward for player in data.player]))


def _written(data: CongestionGame) -> list[Array]:
    nothing = np.full((len(data.P), data.facilities, 1), ZERO, dtype=object)
    return [nothing if table is None else table for table in (data.reward_poly, data.reward_table)]


def _polynomial(coefficients: Array, loads: Array) -> Array:
    return coefficients @ np.array([loads.astype(object) ** degree for degree in range(coefficients.shape[-1])])


def by_load(data: CongestionGame, loads: Array) -> Array:
    """[state][facility][one of the loads]: the rewards as the case defines them."""
    poly, table = _written(data)
    return _polynomial(poly, loads) + table[..., np.minimum(loads, table.shape[2]) - 1]


def congestion(data: CongestionGame) -> Congestion:
    counts, (poly, table) = tuple(each.count for each in data.population), _written(data)
    players, table = sum(counts), table[..., : sum(counts)]
    samples = _polynomial(poly, np.arange(poly.shape[2]) + 1) + table[..., -1:]
    smooth = np.stack([np.diff(samples, j)[..., 0] for j in range(poly.shape[2])], axis=-1)  # Newton's differences
    game = Congestion(*_start(data), counts, data.P, smooth, table[..., :-1] - table[..., -1:], None, data.P)
    if data.threshold is None or data.P_over is None:
        return game
    limits, below, over = np.array(data.threshold)[:, None], np.asarray(data.P), np.asarray(data.P_over)
    P, P_over = np.where(limits * data.facilities < players, over, below), np.where(limits >= players, below, over)
    return replace(game, P=P, P_over=P_over, threshold=None if (P_over == P).all() else data.threshold)


def tabulated(data: CongestionGame, players: int, other_loads: Array) -> Dense:
    """The dense game of so many players, by definition. `other_loads` [state][facility] are those of the rest."""
    states, F = other_loads.shape
    picks = np.arange(F**players) // F ** np.arange(players)[::-1, None] % F
    load = other_loads[:, picks] + np.stack([(picks == own).sum(0) for own in picks])
    met, where = np.unique(load, return_inverse=True)
    rewards = by_load(data, met)[np.arange(states)[:, None, None], picks, where.reshape(load.shape)].swapaxes(0, 1)
    fullest = np.maximum(load.max(1), other_loads.max(1, keepdims=True))
    over = fullest > np.array(data.threshold or [fullest.max()] * states)[:, None]
    P = np.where(over[..., None], (data.P if data.P_over is None else data.P_over)[:, None], data.P[:, None])
    return Dense(*_start(data), (F,) * players, P, rewards)


def one_by_one(policy: Policy, counts: Sequence[int]) -> Policy:
    """The policy with one block for each player, in which a population repeats its policy."""
    return [own[None] for own, count in zip(members(policy), counts, strict=True) for _ in range(count)]


def members(blocks: Sequence[Array]) -> list[Array]:
    """Each member's array, in order, from blocks of them."""
    return [own for block in blocks for own in block]
