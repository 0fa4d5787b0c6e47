"""Markov games by routes that share nothing with the package: enumeration, and plain numpy in floats."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np

import lemmalab
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files.case_files import BUNDLED, load_case, parse_case


def bundled(name, **changes):
    return parse_case({**load_case(BUNDLED / "markov-games" / f"{name}.toml").document(), **changes}, name)


def verdict(case, claim):
    return Judge(case)(case.claim(claim)).verdict


def numbers(table):
    return np.vectorize(lambda entry: float(Fraction(entry)))(table)


def laws(rng, *shape):
    weights = rng.integers(1, 9, shape).astype(object)
    return np.vectorize(Fraction, otypes=[object])(weights, weights.sum(-1, keepdims=True))


def dense_case(gamma, P, rewards, actions, policies=None, **keys):
    players = [
        {"name": f"p{k}", "actions": count, "reward": rewards[k], **({"policy": policies[k]} if policies else {})}
        for k, count in enumerate(actions)
    ]
    return lemmalab.case("markov-game", gamma=gamma, P=P, player=players, **keys)


class Game:
    """A dense game in floats, from a case's document."""

    def __init__(self, document):
        self.gamma, self.P = float(Fraction(document["gamma"])), numbers(document["P"])
        self.S, self.actions = len(self.P), [player["actions"] for player in document["player"]]
        self.rho = numbers(document.get("rho", [f"1/{self.S}"] * self.S))
        self.rewards = np.array([numbers(player["reward"]) for player in document["player"]])
        self.policy = [
            numbers(player["policy"]) if "policy" in player else np.full((self.S, count), 1 / count)
            for player, count in zip(document["player"], self.actions, strict=True)
        ]
        self.joint = np.array(list(product(*map(range, self.actions))))

    def law(self, policy):
        return np.prod([own[:, self.joint[:, k]] for k, own in enumerate(policy)], axis=0)

    def values(self, policy):
        law = self.law(policy)
        chain = np.einsum("sa,sat->st", law, self.P)
        return np.linalg.solve(np.eye(self.S) - self.gamma * chain, (self.rewards * law).sum(-1).T).T

    def best(self, policy, k):
        pure = (np.eye(self.actions[k])[list(choice)] for choice in product(range(self.actions[k]), repeat=self.S))
        return np.max([self.values([*policy[:k], own, *policy[k + 1 :]])[k] for own in pure], axis=0)

    def nash_gap(self, policy):
        return max(self.rho @ (self.best(policy, k) - own) for k, own in enumerate(self.values(policy)))

    def q(self, policy, k):
        full = self.rewards[k] + self.gamma * self.P @ self.values(policy)[k]
        fixed = ([*policy[:k], np.tile(row, (self.S, 1)), *policy[k + 1 :]] for row in np.eye(self.actions[k]))
        return np.array([(self.law(each) * full).sum(1) for each in fixed]).T

    def regret(self, method, eta, T):
        policy, gaps = self.policy, []
        for _ in range(T):
            pushes = [eta * self.q(policy, k) for k in range(len(policy))]
            policy = [_STEPS[method](own, push) for own, push in zip(policy, pushes, strict=True)]
            gaps.append(self.nash_gap(policy))
        return np.mean(gaps)

    def largest_cycle(self, rng):
        worst = 0
        for i, j in list(combinations(range(len(self.actions)), 2)) * 3:
            old, new = ([rng.dirichlet(np.ones(count), self.S) for count in self.actions] for _ in range(2))
            corners = [
                [new[k] if k in moved else old[k] for k in range(len(old))] for moved in ((), (i,), (j,), (i, j))
            ]
            D = [self.values(corner)[i] - self.values(corner)[j] for corner in corners]
            worst = max(worst, np.abs(D[0] - D[1] - D[2] + D[3]).max())
        return worst


def _by_bisection(policy, push):
    point = policy + push
    low, high = point.min(1, keepdims=True) - 1, point.max(1, keepdims=True)
    for _ in range(60):
        level = (low + high) / 2
        heavy = np.maximum(point - level, 0).sum(1, keepdims=True) > 1
        low, high = np.where(heavy, level, low), np.where(heavy, high, level)
    return np.maximum(point - low, 0)


def _reweighted(policy, push):
    weights = policy * np.exp(push - push.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


_STEPS = {"kl": _reweighted, "euclidean": _by_bisection}


def written_out(document):
    """The dense document of a congestion game, one joint action at a time."""
    members = [each for each in document["population"] for _ in range(each["count"])]
    F, S = document["facilities"], len(document["P"])
    joint = list(product(range(F), repeat=len(members)))

    def paid(s, f, k):
        table = document["reward_table"][s][f]
        return sum(Fraction(a) * k**d for d, a in enumerate(document["reward_poly"][s][f])) + Fraction(
            table[min(k, len(table)) - 1]
        )

    def moves(s, picks):
        over = "threshold" in document and max(map(picks.count, range(F))) > document["threshold"][s]
        return document["P_over" if over else "P"][s]

    players = [
        {
            "name": f"p{k}",
            "actions": F,
            "policy": member["policy"],
            "reward": [[str(paid(s, picks[k], picks.count(picks[k]))) for picks in joint] for s in range(S)],
        }
        for k, member in enumerate(members)
    ]
    P = [[moves(s, picks) for picks in joint] for s in range(S)]
    return {"model": "markov-game", "gamma": document["gamma"], "P": P, "player": players}
