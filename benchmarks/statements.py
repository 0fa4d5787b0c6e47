"""The search on labelled statements, the speed of batched evaluation, and the false alarms of the statistical tests.

Run it with `python benchmarks/statements.py`, or name some of: speed, recursion, search, alarms. All of it takes about
an hour. `search papers --seeds 0 1` scores one set on two seeds; a set is a name under tests/statements or a folder.
"""

from timing import seconds

# isort: split
import argparse
import json
import math
import time
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.linalg

import lemmalab
from lemmalab.theory.language.instances import at_sizes
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.space import Space

STATEMENTS = Path(__file__).parents[1] / "tests" / "statements"
SETS = ("reference", "steps", "papers", "fresh", "near_misses", "constants", "unseen", "unseen_steps")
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


def played(A, x0, B, K):
    """The cost of 30 rounds in which five players feed the state back, and a bound on it."""
    x, cost = x0, 0
    for _ in range(30):
        inputs = [gain @ x for gain in K]
        cost += x @ x + sum(u @ u for u in inputs)
        x = A @ x - sum(b @ u for b, u in zip(B, inputs, strict=True))
    return cost, 100 * x0 @ x0


def recursion() -> None:
    """The search's evaluation of a recursion with a sum over players, against a loop over the same points."""
    case = lemmalab.statement(
        vars=[
            "n, m: integer in [1, 4]",
            "A: matrix(n, n)",
            "x0: vector(n)",
            "B[i]: matrix(n, m) for i in 1..5",
            "K[i]: matrix(m, n) for i in 1..5",
        ],
        let=[
            "x[0] = x0",
            "u[i, t] = K[i] @ x[t] for i in 1..5 for t in 0..29",
            "x[t+1] = A @ x[t] - sum(B[i] @ u[i, t] for i in 1..5) for t in 0..29",
        ],
        claim="sum(x[t] @ x[t] + sum(u[i, t] @ u[i, t] for i in 1..5) for t in 0..29) <= 100 * x0 @ x0",
    )
    rng, count = np.random.default_rng(0), 2000
    print("30 steps, 5 players     loop    batched   ratio   largest difference   (microseconds a point)")
    for n, m in ((1, 1), (2, 1), (3, 2), (4, 4)):
        statement = at_sizes(case.written[0].statement, sizes := {"n": n, "m": m})
        A, x0, B, K = (rng.normal(0, 0.2, (count, *shape)) for shape in ((n, n), (n,), (5, n, m), (5, m, n)))
        arrays = [A, x0[:, :, None], *B.swapaxes(0, 1).copy(), *K.swapaxes(0, 1).copy()]
        values = dict(zip((each.symbol for each in statement.variables[2:]), arrays, strict=True))
        probe = Probe(Space(statement, sizes, rng))
        works = (
            (lambda points=(A, x0, B, K): np.array(list(map(played, *points)))),
            (lambda probe=probe, values=values: probe(values)),
        )
        difference = np.abs(works[1]().left[:, 0] / works[0]()[:, 0] - 1).max()
        slow, fast = (each * 1e6 / count for each in seconds(*works, tries=3))
        print(f"  n = {n}, m = {m} {slow:13.0f} {fast:9.1f} {slow / fast:8.0f} {difference:15.0e}")


def labelled(name: str) -> Iterator[tuple[str, object, dict[str, str]]]:
    """Each case of a set, with the best verdict of each claim; "supported" also stands for a better one."""
    place = Path(name) if Path(name, "labels.json").exists() else STATEMENTS / name
    if place.is_dir():
        labels = json.loads((place / "labels.json").read_text(encoding="utf-8"))
    else:
        labels = tomllib.loads(place.with_suffix(".toml").read_text(encoding="utf-8"))
    for title, label in labels.items():
        lines = {key: label[key] for key in label.keys() & {"vars", "random", "exists", "let", "assume", "claim"}}
        truths = label.get("claims") or {"claim": label["true"]}
        best = {claim: "supported" if true else label.get("best", "refuted") for claim, true in truths.items()}
        yield title, lemmalab.statement(**lines) if lines else place / f"{title}.toml", best


def search(sets: Sequence[str], seeds: Sequence[int]) -> None:
    """At the default budget: the cases with a false claim on each seed, and the others on the first."""
    for name in sets:
        for truth, seed in (*((False, seed) for seed in seeds), (True, seeds[0])):
            words, missed, times = Counter(), [], []
            for title, case, best in labelled(name):
                if truth == (set(best.values()) == {"supported"}):
                    start = time.process_time()
                    found = {each.claim: each.verdict.word for each in lemmalab.check(case, seed=seed)}
                    times.append((time.process_time() - start) / len(best))
                    words.update(found.values())
                    for claim, wanted in best.items():
                        word = found.get(claim, "not judged")
                        if wanted != ("supported" if word in ("proved", "certified") else word):
                            missed.append(f"{title}.{claim}: {word}")
            if times:
                print(f"{name}, {truth}, seed {seed}: {dict(words)}, missed {missed};", end=" ")
                print(f"median {np.median(times):.1f} s, longest {max(times):.1f} s a claim", flush=True)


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
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help="parts, and sets for the search")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    parts = {"speed": speed, "recursion": recursion, "search": lambda: search(sets, given.seeds), "alarms": alarms}
    sets = [name for name in given.names if name not in parts] or SETS
    for name in [name for name in given.names if name in parts] or (["search"] if given.names else parts):
        parts[name]()
