"""Time and peak memory of every model, at a usual size and at ten times that.

Run it with `python benchmarks/sizes.py [MODEL...]`. Each figure is from a fresh process: the CPU time of `solve`, then
of `check` on all claims, and the peak memory of both.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import resource
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from fractions import Fraction

import numpy as np

import lemmalab

rng = np.random.default_rng(0)


def entries(*shape: int) -> np.ndarray:
    return rng.integers(-64, 65, shape) / 64


def dynamics(n: int, radius: float = 0.9) -> np.ndarray:
    A = entries(n, n)
    return np.round(1024 * radius * A / np.abs(np.linalg.eigvals(A)).max()) / 1024


def laws(*shape: int) -> np.ndarray:
    return (rng.multinomial(1024 - shape[-1], np.ones(shape[-1]) / shape[-1], shape[:-1]) + 1) / 1024


def plant(n: int, radius: float = 0.9) -> dict:
    return {"A": dynamics(n, radius), "B": entries(n, 2), "Q": np.eye(n), "R": np.eye(2)}


def lq_game(n: int) -> dict:
    players = [{"name": name, "B": entries(n, 1), "Q": np.diag(rng.integers(1, 4, n)), "R": 1} for name in "ab"]
    return {"A": dynamics(n), "player": players}


def oligopoly(N: int) -> dict:
    one = np.eye(N)
    forms = [(np.outer(e, np.ones(N)) + np.outer(np.ones(N), e)) / N + 2 * np.outer(e, e) for e in one]
    return {"player": [{"name": f"firm {k}", "H": forms[k], "h": -one[k]} for k in range(N)]}


def crowd(horizon: int) -> dict:
    return {**plant(2), "D": np.eye(2) / 4, "Gamma": np.eye(2) / 2, "x0": [1, 1], "horizon": horizon, "agents": 100}


def team(states: int, key: str) -> dict:
    reward = entries(states, 9)
    return {"P": laws(states, 9, states), key: [{"name": name, "actions": 3, "reward": reward} for name in "ab"]}


def congestion(N: int) -> dict:
    rewards = [[[1 + f, Fraction(-1 - s, N)] for f in range(3)] for s in range(2)]
    people = [{"name": "all", "count": N}]
    return {"gamma": 0.5, "facilities": 3, "P": laws(2, 2), "reward_poly": rewards, "population": people}


def crowd_averse(n: int) -> dict:
    return {"gamma": 0.5, "temperature": 4, "P": laws(n, 2, n), "reward": entries(n, 2), "coupling": -np.eye(n) / 4}


def ring(L: int) -> dict:
    own = {"A": 0.5, "B": 1, "Q": 1, "CU": 1, "W": 1, "N": 100}
    links = [{"from": str(k), "to": str((k + 1) % L), "CZ": 0.25, "beta": 1} for k in range(L)]
    return {"population": [{"name": str(k), **own} for k in range(L)], "coupling": links}


def sender(n: int) -> dict:
    return {"Sigma": np.eye(n), "QS": entries(2, n), "RS": np.eye(2)}


def receiver(n: int) -> dict:
    return {"Q": entries(2, n), "R": np.eye(2)}


def persuasion(horizon: int) -> dict:
    return {**sender(3), "QR": entries(2, 3), "RR": np.eye(2), "A": dynamics(3), "W": np.eye(3), "horizon": horizon}


def sensor(horizon: int) -> dict:
    weights = {"QS": np.diag([3, 1, 0]), "RS": 1, "QR": np.diag([0, 1, 3]), "RR": 1}
    return {"Sigma": np.eye(3), "A": dynamics(3), "B": entries(3, 1), "W": np.eye(3), "horizon": horizon, **weights}


def online(rounds: int) -> dict:
    types = [{"name": name, **receiver(3)} for name in "abc"]
    return {**sender(3), "rounds": rounds, "sequence": ["a", "b", "b", "c"], "receiver_type": types}


def senders(n: int) -> dict:
    tables = [{"name": name, **receiver(n), "L": entries(1, n)} for name in "abc"]
    return {"Sigma": np.eye(n), "QR": entries(2, n), "RR": np.eye(2), "sender": tables}


# What grows, its usual size, and the case's keys at a size.
MODELS = {
    "lqr": ("states", 4, lambda n: plant(n, 1.1)),
    "lq-game": ("states", 4, lq_game),
    "lq-zero-sum": ("states", 3, lambda n: {**plant(n), "D": entries(n, 1), "gamma": 40 * n}),
    "quadratic-game": ("players", 3, oligopoly),
    "risk-mfg": ("stages", 10, lambda T: {**crowd(T), "theta": 0.5}),
    "stackelberg-mfg": ("stages", 10, lambda T: {**crowd(T), "leader": {"B": [[1], [0]], "Q": np.eye(2), "R": 1}}),
    "markov-game": ("states", 3, lambda n: {**team(n, "player"), "gamma": 0.875}),
    "congestion-game": ("players", 100, congestion),
    "networked-mdp": ("states", 3, lambda n: team(n, "agent")),
    "tabular-mfg": ("states", 5, crowd_averse),
    "lq-mean-field": ("populations", 2, ring),
    "gaussian-signaling": ("stages", 10, persuasion),
    "lqg-signaling": ("stages", 10, sensor),
    "online-signaling": ("rounds", 1000, online),
    "multi-sender-signaling": ("states", 3, senders),
    "cheap-talk": ("intervals", 10, lambda k: {"bias": Fraction(1, 2 * k * k)}),
    "bimatrix-stackelberg": ("actions each", 3, lambda n: {"leader": entries(n, n), "follower": entries(n, n)}),
    "finite-persuasion": (
        "states and actions",
        3,
        lambda n: {"prior": laws(n), "sender": entries(n, n), "receiver": entries(n, n)},
    ),
    "quadratic-stackelberg": ("players", 3, oligopoly),
}


def measure(model: str, size: int) -> str:
    start = time.process_time()
    case = lemmalab.case(model, **MODELS[model][2](size))
    with suppress(lemmalab.NoSolution):
        dict(lemmalab.solve(case))
    middle = time.process_time()
    words = Counter(result.verdict.word for result in lemmalab.check(case))
    times = f"{middle - start:.1f} s | {time.process_time() - middle:.1f} s"
    return f"{times} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB | {words['inconclusive']}"


def main() -> None:
    print("| model | size | solve | check | memory | inconclusive |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for model in sys.argv[1:] or MODELS:
            what, usual, _ = MODELS[model]
            for size in (usual, 10 * usual):
                print(f"| `{model}` | {size} {what} | {pool.submit(measure, model, size).result()} |", flush=True)


if __name__ == "__main__":
    main()
