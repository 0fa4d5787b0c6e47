"""Certified answers to `lqr` and `lq-game`, from numpy arrays, against the unchecked ones of scipy and QuantEcon.

Run it with `python benchmarks/lq_games.py`. Times are the least CPU time of several tries, on one thread. Ours covers
`lemmalab.case`, `lemmalab.solve`, and reading the gains and the values with their radii. The column `all` is the ratio
when every quantity is read, which adds `spectral_radius` in discrete time.
"""

from timing import seconds

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
from peers import feedback_nash

import lemmalab

Problem = tuple[dict[str, Any], Callable[[], Any] | None]  # the keys of a case, and the peer's solver for its values


def weight(n: int, rng: np.random.Generator) -> np.ndarray:
    """A dense positive definite matrix."""
    root = rng.standard_normal((n, n))
    return root @ root.T / n + np.eye(n)


def regulator(n: int, m: int, time: str, rng: np.random.Generator) -> Problem:
    """An unstable A, and dense weights."""
    A, B = 1.2 * rng.standard_normal((n, n)) / np.sqrt(n), rng.standard_normal((n, m))
    data = {"A": A, "B": B, "Q": weight(n, rng), "R": weight(m, rng)}
    peer = scipy.linalg.solve_continuous_are if time == "continuous" else scipy.linalg.solve_discrete_are
    return {**data, "time": time}, partial(peer, *data.values())


def game(n: int, m: int, time: str, rng: np.random.Generator) -> Problem:
    """Two players with m inputs each. A is on the edge of stability, and there is a discount."""
    A, Bs = rng.standard_normal((n, n)), rng.standard_normal((2, n, m)) / np.sqrt(n)
    A, Qs = A / np.abs(np.linalg.eigvals(A)).max(), [weight(n, rng) for _ in Bs]
    players = [{"name": name, "B": B, "Q": Q, "R": np.eye(m)} for name, B, Q in zip("ab", Bs, Qs, strict=True)]
    if time == "continuous":
        return {"A": A - np.eye(n), "player": players, "time": time, "discount_rate": 0.05}, None
    keys = {"A": A, "player": players, "discount": 0.95}
    return keys, partial(feedback_nash, **keys)


def answer(model: str, keys: dict[str, Any]) -> tuple[list[np.ndarray], float]:
    """The values, and the largest radius of a value or a gain, relative to its largest entry."""
    solved = lemmalab.solve(lemmalab.case(model, **keys))
    P, K, *radii = (
        list(each.values()) if isinstance(each, dict) else [each]
        for each in (solved["P"], solved["K"], solved.radii["P"], solved.radii["K"])
    )
    return P, max(radius / np.abs(X).max() for X, radius in zip(P + K, radii[0] + radii[1], strict=True))


def everything(model: str, keys: dict[str, Any]) -> dict[str, Any]:
    """All that the command `solve` reports."""
    return dict(lemmalab.solve(lemmalab.case(model, **keys)))


def row(model: str, n: int, m: int, time: str, rng: np.random.Generator) -> None:
    """Prints the medians over five draws, and the largest radius. No peer solves a game in continuous time, so its
    baseline is `nnash` on a game of the same size in discrete time."""
    draw, times, radii = regulator if model == "lqr" else game, [], []
    for _ in range(5):
        keys, peer = draw(n, m, time, rng)
        values, radius = answer(model, keys)
        if peer:
            np.testing.assert_allclose(np.squeeze(values), peer(), atol=1e-6 * np.abs(values).max())
        calls = partial(answer, model, keys), partial(everything, model, keys)
        times.append(seconds(peer or draw(n, m, "discrete", rng)[1], *calls, tries=5))
        radii.append(radius)
    (base, ours, _), (_, ratio, whole) = (
        np.median(times, axis=0),
        np.median([np.divide(x, x[0]) for x in times], axis=0),
    )
    figures = f"{base * 1e3:8.1f} {ours * 1e3:8.1f} {ratio:6.2f} {whole:6.2f} {max(radii):7.0e}"
    print(f"{model:8} {time:11} {n:6} {m:6} {figures}")


def main() -> None:
    """Prints the table."""
    rng = np.random.default_rng()
    print("model    time        states inputs peer, ms ours, ms  ratio    all  radius")
    for time in ("discrete", "continuous"):
        few = ((25, 2), (50, 5), (150, 15)) if time == "continuous" else ((25, 1), (50, 2), (200, 5))
        for n, m in (*((n, n // 2) for n in (4, 20, 50, 100, 200)), *few):
            row("lqr", n, m, time, rng)
    for time in ("discrete", "continuous"):
        for n, m in ((4, 1), (20, 2), (20, 5), (50, 2), (50, 5)):
            row("lq-game", n, m, time, rng)


if __name__ == "__main__":
    main()
