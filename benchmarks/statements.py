"""The search on labelled statements, the speed of batched evaluation, and the false alarms of the statistical tests.

Run it with `python benchmarks/statements.py`, or name some of: speed, search, alarms. All of it takes about 20 minutes.
"""

from certificates import seconds  # first, since it limits the threads

# isort: split
import json
import math
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.linalg

import lemmalab
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.space import Space

STATEMENTS = Path(__file__).parents[1] / "tests" / "statements"
TRIALS = 2000


def per_point(A, B, Q, R, W, K):
    """The two sides of gradient domination for LQR, as one would write them, with nothing computed twice."""
    closed = A - B @ K
    if np.abs(np.linalg.eigvals(closed)).max() >= 1:
        return np.nan, np.nan
    lyapunov, best = scipy.linalg.solve_discrete_lyapunov, scipy.linalg.solve_discrete_are(A, B, Q, R)
    gain = np.linalg.solve(R + B.T @ best @ B, B.T @ best @ A)
    P, best_loop = lyapunov(closed.T, Q + K.T @ R @ K), A - B @ gain
    gradient = 2 * ((R + B.T @ P @ B) @ K - B.T @ P @ A) @ lyapunov(closed, W)
    gap = np.trace(P @ W) - np.trace(lyapunov(best_loop.T, Q + gain.T @ R @ gain) @ W)
    floor = 4 * np.linalg.eigvalsh(W)[0] ** 2 * np.linalg.eigvalsh(R)[0]
    return gap, np.linalg.norm(lyapunov(best_loop, W), 2) * np.sum(gradient**2) / floor


def speed() -> None:
    """Both evaluate the hypothesis and both sides at the same 2000 admissible points."""
    statement, rng, count = (
        load_case(STATEMENTS / "reference" / "s23.toml").written[0].statement,
        np.random.default_rng(0),
        2000,
    )
    print("Gradient domination     loop    batched   ratio   largest difference   (microseconds a point)")
    for n, m in ((1, 1), (2, 2), (4, 2), (4, 4)):
        roots = [rng.standard_normal((count, size, size)) for size in (n, m, n)]
        closed, B, K = (rng.standard_normal((count, *shape)) for shape in ((n, n), (n, m), (m, n)))
        closed *= rng.uniform(0.1, 0.99, (count, 1, 1)) / np.abs(np.linalg.eigvals(closed)).max(axis=1)[:, None, None]
        arrays = [closed + B @ K, B, *(root @ root.mT + np.eye(root.shape[1]) for root in roots), K]
        values = dict(zip((each.symbol for each in statement.variables[2:]), arrays, strict=True))
        probe = Probe(Space(statement, {"n": n, "m": m}, rng))
        works = (
            (lambda arrays=arrays: np.array(list(map(per_point, *arrays)))),
            (lambda probe=probe, values=values: probe(values)),
        )
        with np.errstate(all="ignore"):
            difference = np.abs(works[1]().right[:, 0] / works[0]()[:, 1] - 1).max()
            slow, fast = (each * 1e6 / count for each in seconds(*works, tries=3))
        print(f"  n = {n}, m = {m} {slow:13.0f} {fast:9.1f} {slow / fast:8.0f} {difference:15.0e}")


def search() -> None:
    """At the default budget: the false statements on three seeds, and the true ones on one."""
    labels = json.loads((STATEMENTS / "reference" / "labels.json").read_text())
    fresh = tomllib.loads((STATEMENTS / "fresh.toml").read_text(encoding="utf-8"))
    keys = {"vars", "let", "assume", "claim"}
    sets = {
        "reference": {name: (each["true"], STATEMENTS / "reference" / f"{name}.toml") for name, each in labels.items()},
        "fresh": {
            name: (each["true"], lemmalab.statement(**{key: each[key] for key in each.keys() & keys}))
            for name, each in fresh.items()
        },
    }
    for title, statements in sets.items():
        for truth, seed in ((False, 0), (False, 1), (False, 2), (True, 0)):
            words, times = {}, []
            for name in (name for name, (true, _) in statements.items() if true == truth):
                start = time.process_time()
                words[name] = lemmalab.check(statements[name][1], seed=seed)[0].verdict.word
                times.append(time.process_time() - start)
            missed = [name for name, word in words.items() if (word in ("refuted", "suspect")) == truth]
            print(f"{title}, {truth}, seed {seed}: {dict(Counter(words.values()))}, missed {missed};", end=" ")
            print(f"median {np.median(times):.1f} s, longest {max(times):.1f} s", flush=True)


def alarms() -> None:
    """Each claim is true, with equality, so every `refuted` or `suspect` is a false alarm. The level is 0.01."""

    def mean_of(draw, bound, **ends):
        return lambda seed: lemmalab.in_expectation(lambda _, rng: draw(rng), [0], bound, runs=200, seed=seed, **ends)

    claims = {
        "with probability 0.95": lambda seed: lemmalab.with_probability(
            lambda _, rng: rng.random(), [0], 0.95, delta=0.05, seed=seed
        ),
        "the same on 3 instances": lambda seed: lemmalab.with_probability(
            lambda _, rng: rng.random(), [0] * 3, 0.95, delta=0.05, seed=seed
        ),
        "mean of an exponential, low = 0": mean_of(lambda rng: rng.exponential(), 1, low=0),
        "mean of a rare jump, low = 0": mean_of(lambda rng: 50.0 * (rng.random() < 0.02), 1, low=0),
        "mean of a normal, no range": mean_of(lambda rng: rng.standard_normal(), 0),
        "mean of a negated exponential, no range": mean_of(lambda rng: -rng.exponential(), -1),
        "order 1/sqrt(n)": lambda seed: lemmalab.of_order(
            lambda n, rng: rng.normal(0, n**-0.5), [10, 100, 1000, 10**4], lambda n: n**-0.5, seed=seed
        ),
    }
    for title, claim in claims.items():
        words = Counter(claim(seed).verdict.word for seed in range(TRIALS))
        rate = (words["refuted"] + words["suspect"]) / TRIALS
        print(f"{title:<42} {rate:.4f} +/- {math.sqrt(rate / TRIALS):.4f}   {dict(words)}", flush=True)


if __name__ == "__main__":
    for part in (speed, search, alarms):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
