"""Gaussian persuasion, solved and certified, against the usual cvxpy script in the same run.

Run it with `python benchmarks/signaling.py`. Times are CPU time on one thread. Each measurement has its own process,
whose imports are not timed.
"""

import timing  # noqa: F401

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from peers import gaussian_persuasion

import lemmalab

STATES, ACTIONS = 10, 3


def game(seed: int, horizon: int) -> dict:
    """A random source with spectral radius 0.9, and random targets."""
    rng = np.random.default_rng(seed)
    A, (QS, QR) = rng.normal(size=(STATES, STATES)), rng.normal(size=(2, ACTIONS, STATES))
    source = {"A": 0.9 * A / np.abs(np.linalg.eigvals(A)).max(), "W": np.eye(STATES), "Sigma": np.eye(STATES)}
    return {**source, "horizon": horizon, "QS": QS, "QR": QR, "RS": np.eye(ACTIONS), "RR": np.eye(ACTIONS)}


def usual(keys: dict) -> str:
    return f"{gaussian_persuasion(**keys):.6f}"


def certified(keys: dict) -> str:
    """From the arrays to the verdict."""
    case = lemmalab.case("gaussian-signaling", **keys, claim=[{"id": "value", "claim": "sender_cost >= 0"}])
    width, value = (each.verdict for each in lemmalab.check(case, ["sit.sdp-value", "value"]))
    return (
        f"{value.headline.bound:.6f} {width.word}, relative width {width.headline.observed / value.headline.bound:.0e}"
    )


def measured(work, keys: dict) -> tuple[float, float, str]:
    """Seconds, the growth of the peak memory in MB, and the answer."""
    warnings.simplefilter("ignore")
    work(game(0, 2))
    start, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    answer = work(keys)
    return time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024, answer


if __name__ == "__main__":
    for seed, horizon in ((0, 200), (1, 200), (2, 200), (0, 50), (0, 100), (0, 400), (0, 800)):
        times = []
        for work in (usual, certified)[horizon != 200 :]:
            with ProcessPoolExecutor(1) as pool:
                seconds, memory, answer = pool.submit(measured, work, game(seed, horizon)).result()
            times.append(seconds)
            ratio = f", ratio {times[1] / times[0]:.2f}" if len(times) > 1 else ""
            print(
                f"seed {seed}, horizon {horizon}, {work.__name__}: {seconds:.1f} s{ratio}, {memory:.0f} MB, {answer}",
                flush=True,
            )
