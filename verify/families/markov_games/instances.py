"""Random cases with small rational entries, for `falsify`, and the ways to make a case smaller."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.files.tensors import texts

Document = dict[str, Any]
_ACTIONS = ((2, 2), (2, 2), (2, 3), (3, 3), (2, 2, 2), (3, 2, 2))
_fractions = np.frompyfunc(Fraction, 1, 1)


def _wholes(rng: Generator, *shape: int) -> Array:
    return _fractions(rng.integers(-2, 3, shape).astype(object))


def _laws(rng: Generator, *shape: int, least: int = 0) -> Array:
    """Random laws along the last axis, from weights of at least `least`. If that is 0, half the tables are pure."""
    weights = rng.integers(least, 4, shape) * (1 if least > 0 or rng.random() < 0.5 else 0)
    weights += rng.integers(shape[-1], size=shape[:-1])[..., None] == np.arange(shape[-1])
    return _fractions(weights.astype(object)) / weights.sum(-1, keepdims=True).astype(object)


def _discount(rng: Generator) -> Fraction:
    return Fraction(int(rng.choice([0, 5, 5, 5, 8, 9])), 10)


def _descent(rng: Generator) -> Document:
    """A random `[pmd]`. Half the time the step sizes are left to their defaults."""
    steps = {key: str(rng.choice(["1/100", "1/5", "3"])) for key in ("eta_kl", "eta_euclidean")}
    return {"T": int(rng.choice([1, 4, 12])), **(steps if rng.random() < 0.5 else {})}


def _members(rng: Generator, rewards: Array, actions: tuple[int, ...], least: int) -> list[Document]:
    return [
        {"name": name, "actions": n, "reward": texts(own), "policy": texts(_laws(rng, len(own), n, least=least))}
        for name, n, own in zip("abc", actions, rewards, strict=False)
    ]


def _stage_potential(rng: Generator, states: int, actions: tuple[int, ...]) -> Array:
    """One reward for all, plus for each player a term that her own action does not change."""
    common = _wholes(rng, states, *actions)
    free = (_wholes(rng, states, *actions).take([0], k + 1) for k in range(len(actions)))
    return np.stack([(common + own).reshape(states, -1) for own in free])


def _hidden_from_pure_policies(rng: Generator, P: Array, gamma: Fraction, actions: tuple[int, ...]) -> Array:
    """Rewards under which player 1's value ignores her action against pure opponents only. It changes P in place."""
    P[0, :, 0] = rng.integers(2, size=P.shape[1]).astype(object)
    P[0, :, 1], P[1:], P[0, :, 2:] = 1 - P[0, :, 0], np.eye(len(P), dtype=int)[1].astype(object), 0
    rewards = np.zeros((len(actions), *P.shape[:2]), dtype=object)
    rewards[0, 0] = np.tile(_wholes(rng, math.prod(actions[1:])), actions[0]) * (1 - gamma * P[0, :, 0])
    return rewards


def markov_game(rng: Generator, progress: float) -> Document:
    """A random game. Generic games have no potential, so most are teams with shaping, zero-sum games or near misses."""
    kind = rng.choice(["team", "team", "stages", "zero-sum", "general", "cyclic", "hidden"])
    actions: tuple[int, ...] = _ACTIONS[int(rng.integers(int(2 + 5 * progress)))]
    actions = (3, 3) if kind == "cyclic" else actions[:2] if kind == "zero-sum" else actions
    states = 1 if kind == "cyclic" else int(rng.integers(1 + (kind == "hidden"), int(3 + 2 * progress)))
    gamma, P, pmd = _discount(rng), _laws(rng, states, math.prod(actions), states), _descent(rng)
    rewards = _wholes(rng, len(actions), *P.shape[:2])
    if kind == "team":
        rewards = np.stack([rewards[0] + h[:, None] - P @ h * gamma for h in _wholes(rng, len(actions), states)])
    elif kind == "stages":
        rewards, P = _stage_potential(rng, states, actions), P if rng.random() < 0.5 else P[:, [0] * P.shape[1]]
    elif kind == "zero-sum":
        rewards[1] = states % 2 - rewards[0]
    elif kind == "cyclic":
        wins = np.roll(np.eye(3, dtype=int), 1, axis=0) * rng.integers(1, 3)
        rewards, pmd = np.stack([wins, wins.T]).reshape(2, 1, 9), {"T": 200, "eta_kl": "1/4"}
    elif kind == "hidden":
        rewards = _hidden_from_pure_policies(rng, P, gamma, actions)
    players = _members(rng, rewards, actions, int(kind == "cyclic" or rng.random() < 0.8))
    if any("0" in row for player in players for row in player["policy"]):
        pmd.pop("eta_kl", None)
    fit = {"K": int(rng.integers(1, 5)), "mixings": int(rng.integers(3)), "samples": int(rng.choice([0, 4]))}
    fit["batch"] = len(P) % 2 == 0
    start = {"gamma": str(gamma), "rho": texts(_laws(rng, states)), "P": texts(P)}
    return {**start, "player": players, "pmd": pmd, "fitted_q": fit}


def congestion_game(rng: Generator, progress: float) -> Document:
    """A random game with unequal policies and nonlinear rewards, so that the whole law of each load matters."""
    states, facilities = int(rng.integers(1, 3)), int(rng.integers(2, int(3 + 2 * progress)))
    counts = rng.integers(1, int(3 + 2 * progress), int(rng.integers(1, 4)))
    populations = [
        {"name": name, "count": int(count), "policy": texts(_laws(rng, states, facilities, least=1))}
        for name, count in zip("abc", counts, strict=False)
    ]
    game = {
        "gamma": str(_discount(rng)),
        "facilities": facilities,
        "P": texts(_laws(rng, states, states)),
        "reward_poly": texts(_wholes(rng, states, facilities, int(rng.integers(1, 4)))),
        "reward_table": texts(_wholes(rng, states, facilities, int(rng.integers(1, 5)))),
    }
    if rng.random() < 0.4:
        game["threshold"] = rng.integers(counts.sum() + 1, size=states).tolist()
        game["P_over"] = texts(_laws(rng, states, states))
    return {**game, "population": populations, "pmd": _descent(rng)}


def networked_mdp(rng: Generator, progress: float) -> Document:
    """A random MDP. Half the mixing matrices are only row stochastic."""
    actions = ((2,), *_ACTIONS)[int(rng.integers(int(3 + 4 * progress)))]
    states, joint, agents = int(rng.integers(1, int(3 + 2 * progress))), math.prod(actions), len(actions)
    C = _laws(rng, agents, agents, least=1)
    if rng.random() < 0.5:
        shuffles = [np.eye(agents, dtype=int)[rng.permutation(agents)] for _ in range(3)]
        C = np.tensordot(_laws(rng, 3, least=1), shuffles, 1)
    return {
        "P": texts(_laws(rng, states, joint, states, least=1)),
        "C": texts(C),
        "features": texts(_wholes(rng, states * joint, int(rng.integers(1, min(4, states * joint))))),
        "agent": _members(rng, _wholes(rng, agents, states, joint), actions, 1),
        "learning": {"steps": 200_000},
        "lazy": {"K": 8, "xi": str(rng.choice(["0", "1/2", "9/10"]))},
    }


def mean_field_game(rng: Generator, progress: float) -> Document:
    """A random game. For most, the equilibrium map is a contraction."""
    states, actions = (int(rng.integers(2, int(3 + 3 * progress))) for _ in range(2))
    return {
        "gamma": str(_discount(rng)),
        "temperature": str(rng.choice(["1/4", "1", "2"])),
        "P": texts(_laws(rng, states, actions, states, least=1)),
        "reward": texts(_wholes(rng, states, actions) / 2),
        "coupling": texts(_wholes(rng, states, states) / int(rng.choice([2, 20]))),
        "learning": {"steps": 200_000},
    }


def smaller_dense(case: Document) -> Iterator[Document]:
    """The case without one action of a member, or without a member who has only one."""
    key = "player" if "player" in case else "agent"
    members, states = case[key], len(case["P"])
    actions = [member["actions"] for member in members]
    for k, member in enumerate(members):
        if actions[k] == 1 and len(members) > 1:
            yield {**{name: value for name, value in case.items() if name != "C"}, key: members[:k] + members[k + 1 :]}
        for action in range(actions[k]) if actions[k] > 1 else ():
            kept = np.delete(np.arange(math.prod(actions)).reshape(actions), action, k).ravel()
            cut = [{**each, "reward": np.array(each["reward"])[:, kept].tolist()} for each in members]
            cut[k] = {"name": member["name"], "actions": actions[k] - 1, "reward": cut[k]["reward"]}
            smaller = {**case, "P": np.array(case["P"])[:, kept].tolist(), key: cut}
            if "features" in case:
                table = np.array(case["features"]).reshape(states, math.prod(actions), -1)[:, kept]
                smaller["features"] = table.reshape(states * len(kept), -1).tolist()
            yield smaller


def smaller_congestion(case: Document) -> Iterator[Document]:
    """The case with one player fewer."""
    populations = case["population"]
    for k, own in enumerate(populations):
        fewer = [{**own, "count": own["count"] - 1}] if own["count"] > 1 else []
        yield {**case, "population": populations[:k] + fewer + populations[k + 1 :]}


def smaller_mean_field(case: Document) -> Iterator[Document]:
    """The case without one action."""
    for action in range(len(case["reward"][0])):
        yield {**case, **{key: np.delete(case[key], action, 1).tolist() for key in ("P", "reward")}}
