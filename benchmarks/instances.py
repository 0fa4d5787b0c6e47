"""Random cases of every model at any size, in the doubles that a user's own script would give."""

from fractions import Fraction

import numpy as np


class Draws:
    """Each method that takes a size alone, and gives a dict, gives the keys of a case."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def normal(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape)

    def dynamics(self, n: int, radius: float = 0.9) -> np.ndarray:
        A = self.normal(n, n)
        return radius * A / np.abs(np.linalg.eigvals(A)).max()

    def laws(self, *shape: int) -> np.ndarray:
        return self.rng.dirichlet(np.ones(shape[-1]), shape[:-1])

    def plant(self, n: int, radius: float = 0.9) -> dict:
        return {"A": self.dynamics(n, radius), "B": self.normal(n, 2), "Q": np.eye(n), "R": np.eye(2)}

    def regulator(self, n: int) -> dict:
        return self.plant(n, 1.1)

    def feedback_game(self, n: int) -> dict:
        players = [
            {"name": name, "B": self.normal(n, 1), "Q": np.diag(self.rng.uniform(1, 3, n)), "R": np.eye(1)}
            for name in "ab"
        ]
        return {"A": self.dynamics(n), "player": players}

    def zero_sum(self, n: int) -> dict:
        return {**self.plant(n), "D": self.normal(n, 1), "gamma": 40 * n}

    def own_model(self, n: int) -> dict:
        return {
            "time": "discrete",
            "solution": "optimal",
            "vars": ["n, m: integer in [1, 200]", "A: matrix(n, n)", "B: matrix(n, m)", "Q: pd(n)", "R: pd(m)"],
            "state": "x: vector(n)",
            "control": "u: vector(m)",
            "dynamics": "A @ x + B @ u",
            "cost": "x @ Q @ x + u @ R @ u",
            "data": {"n": n, "m": 2, **self.regulator(n)},
            "claim": "(R + B.T @ P @ B) @ K == B.T @ P @ A",
        }

    def lemmas(self, n: int) -> dict:
        """A lemma that is proved, one that is only searched, and a false one."""
        claims = {
            "routine": "trace(X @ Y) <= lambda_max(X) * trace(Y)",
            "searched": "trace(expm(X + Y)) <= trace(expm(X) @ expm(Y))",
            "false": "X @ X << (X + Y) @ (X + Y)",
        }
        declared = [f"n: integer in [1, {n}]", "X, Y: pd(n)"]
        return {"vars": declared, "claim": [{"id": name, "claim": claim} for name, claim in claims.items()]}

    def oligopoly(self, N: int) -> dict:
        slopes, prices = self.rng.uniform(1, 3, (2, N))
        forms = [np.add.outer(e, e) / N + c * np.outer(e, e) for e, c in zip(np.eye(N), slopes, strict=True)]
        return {"player": [{"name": f"firm {k}", "H": forms[k], "h": -prices[k] * np.eye(N)[k]} for k in range(N)]}

    def crowd(self, horizon: int) -> dict:
        coupling = {"D": np.eye(2) / 16, "Gamma": np.eye(2) / 2}
        return {**self.plant(2), **coupling, "x0": [1, 1], "horizon": horizon, "agents": 100}

    def risk_averse_crowd(self, horizon: int) -> dict:
        return {**self.crowd(horizon), "theta": 0.5}

    def led_crowd(self, horizon: int) -> dict:
        return {**self.crowd(horizon), "leader": {"B": self.normal(2, 1), "Q": np.eye(2), "R": 1}}

    def team(self, states: int, key: str) -> dict:
        reward = self.rng.uniform(size=(states, 9))
        members = [{"name": name, "actions": 3, "reward": reward} for name in "ab"]
        return {"P": self.laws(states, 9, states), key: members}

    def markov_team(self, states: int) -> dict:
        return {**self.team(states, "player"), "gamma": 0.9}

    def networked_team(self, states: int) -> dict:
        return self.team(states, "agent")

    def congestion(self, N: int) -> dict:
        rewards = np.stack([self.rng.uniform(1, 3, (2, 3)), -self.rng.uniform(1, 2, (2, 3)) / N], axis=-1)
        people = [{"name": "all", "count": N}]
        return {"gamma": 0.5, "facilities": 3, "P": self.laws(2, 2), "reward_poly": rewards, "population": people}

    def crowd_averse(self, n: int) -> dict:
        tables = {"P": self.laws(n, 2, n), "reward": self.rng.uniform(size=(n, 2)), "coupling": -np.eye(n) / 4}
        return {"gamma": 0.5, "temperature": 4, **tables}

    def ring(self, L: int) -> dict:
        own, uniform = {"B": 1, "Q": 1, "CU": 1, "W": 1, "N": 100}, self.rng.uniform
        links = [{"from": str(k), "to": str((k + 1) % L), "CZ": uniform(0.1, 0.4), "beta": 1} for k in range(L)]
        return {"population": [{"name": str(k), "A": uniform(0.3, 0.7), **own} for k in range(L)], "coupling": links}

    def sender(self, n: int) -> dict:
        return {"Sigma": np.eye(n), "QS": self.normal(2, n), "RS": np.eye(2)}

    def receiver(self, n: int) -> dict:
        return {"Q": self.normal(2, n), "R": np.eye(2)}

    def persuasion(self, horizon: int) -> dict:
        source = {"A": self.dynamics(3), "W": np.eye(3), "horizon": horizon}
        return {**self.sender(3), "QR": self.normal(2, 3), "RR": np.eye(2), **source}

    def sensor(self, horizon: int) -> dict:
        weights = {"QS": np.diag([3, 1, 0]), "RS": 1, "QR": np.diag([0, 1, 3]), "RR": 1}
        source = {"Sigma": np.eye(3), "A": self.dynamics(3), "B": self.normal(3, 1), "W": np.eye(3)}
        return {**source, "horizon": horizon, **weights}

    def online(self, rounds: int) -> dict:
        types = [{"name": name, **self.receiver(3)} for name in "abc"]
        return {**self.sender(3), "rounds": rounds, "sequence": ["a", "b", "b", "c"], "receiver_type": types}

    def senders(self, n: int) -> dict:
        tables = [{"name": name, **self.receiver(n), "L": self.normal(1, n)} for name in "abc"]
        return {"Sigma": np.eye(n), "QR": self.normal(2, n), "RR": np.eye(2), "sender": tables}

    def cheap_talk(self, intervals: int) -> dict:
        return {"bias": str(Fraction(1, 2 * intervals**2))}

    def bimatrix(self, n: int) -> dict:
        return {"leader": self.normal(n, n), "follower": self.normal(n, n)}

    def finite_persuasion(self, n: int) -> dict:
        return {"prior": self.laws(n), "sender": self.normal(n, n), "receiver": self.normal(n, n)}


# What grows, its usual size, and the keys at a size.
MODELS = {
    "statement": ("dimensions", 4, Draws.lemmas),
    "dynamic-game": ("states", 4, Draws.own_model),
    "lqr": ("states", 4, Draws.regulator),
    "lq-game": ("states", 4, Draws.feedback_game),
    "lq-zero-sum": ("states", 3, Draws.zero_sum),
    "quadratic-game": ("players", 3, Draws.oligopoly),
    "risk-mfg": ("stages", 10, Draws.risk_averse_crowd),
    "stackelberg-mfg": ("stages", 10, Draws.led_crowd),
    "markov-game": ("states", 3, Draws.markov_team),
    "congestion-game": ("players", 100, Draws.congestion),
    "networked-mdp": ("states", 3, Draws.networked_team),
    "tabular-mfg": ("states", 5, Draws.crowd_averse),
    "lq-mean-field": ("populations", 2, Draws.ring),
    "gaussian-signaling": ("stages", 10, Draws.persuasion),
    "lqg-signaling": ("stages", 10, Draws.sensor),
    "online-signaling": ("rounds", 1000, Draws.online),
    "multi-sender-signaling": ("states", 3, Draws.senders),
    "cheap-talk": ("intervals", 10, Draws.cheap_talk),
    "bimatrix-stackelberg": ("actions each", 3, Draws.bimatrix),
    "finite-persuasion": ("states and actions", 3, Draws.finite_persuasion),
    "quadratic-stackelberg": ("players", 3, Draws.oligopoly),
}
