"""Random games with small whole entries, for `falsify`, and the ways to make a game smaller."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.verify.engine.reduction import without

# Populations and states, in the order in which they are tried.
_SIZES = ((1, 1), (2, 1), (1, 2), (3, 1), (2, 2), (2, 2), (2, 2), (3, 2), (3, 2), (2, 3))


def draw(rng: Generator, progress: float) -> dict[str, Any]:
    """A random game, often with weights of low rank and strong couplings. Half are stable without control."""
    L, m = _SIZES[int(progress * len(_SIZES))]
    stable, strength = rng.random() < 0.5, rng.choice([1, 8, 32, 128])

    def weight(size: int, scale: int, floor: int) -> Any:
        root = rng.integers(-3, 4, (size, rng.choice([1, 1, 1, size])))
        return (scale * root @ root.T + floor * np.eye(size, dtype=int)).tolist()

    populations = []
    for name in "abc"[:L]:
        p = int(rng.choice([1, m, m, m + 2]))
        if stable:
            A = rng.integers(-3, 4, (m, m)) / (4 * m if m < 3 else 16)
        else:
            A = rng.integers(-2, 3, (m, m)) / 2 + np.eye(m)
        B = rng.integers(-1, 2, (m, p)) + np.eye(m, p, dtype=int)
        own = {"name": name, "A": A.tolist(), "B": B.tolist(), "N": int(rng.choice([2, 10]))}
        own |= {"Q": weight(m, 16, 1), "CU": weight(p, 0, 1), "W": weight(m, 0, 1)}
        populations.append({**own, "CZ": weight(m, int(rng.integers(2)), 0)})
    couplings = [
        {"from": one, "to": other, "CZ": weight(m, strength, 0), "beta": rng.integers(-2, 3, m).tolist()}
        for one in "abc"[:L]
        for other in "abc"[:L]
        if one != other and rng.random() < 0.9
    ]
    learning = {"epsilon": f"1e-{rng.choice([1, 2, 2, 4, 20])}", "runs": 1, "k1": 300, "k2": 300}
    return {"population": populations, "coupling": couplings, "learning": learning}


def reduce(game: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The game without one population, one state, or one input of one population."""
    populations, couplings = game["population"], game.get("coupling", [])
    for gone in populations if len(populations) > 1 else ():
        kept = [each for each in couplings if gone["name"] not in (each["from"], each["to"])]
        yield {**game, "population": [each for each in populations if each is not gone], "coupling": kept}
    square, m = ("A", "Q", "W", "CZ", "omega"), len(populations[0]["A"])
    for state in range(m) if m > 1 else ():
        yield without(game, state, (*square, "B", "beta"), (*square, "K0"))
    for own in populations:
        for column in range(len(own["CU"])) if len(own["CU"]) > 1 else ():
            smaller = without(own, column, ("CU", "K0"), ("CU", "B"))
            yield {**game, "population": [smaller if each is own else each for each in populations]}
