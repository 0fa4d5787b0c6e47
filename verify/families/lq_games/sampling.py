"""Small random matrices with short entries, for `falsify`, and the ways to make a case smaller."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.verify.engine.reduction import one_fewer, without

Document = dict[str, Any]
_ROWS = {"A", "B", "D", "Q", "QT", "N", "x0", "Gamma", "eta", "target", "Sigma0"}
_COLUMNS = {"A", "Q", "QT", "K", "K0", "Gamma", "Sigma0"}


def states(rng: Generator, progress: float) -> int:
    """From 1 to 3, more as the search goes on."""
    return int(rng.integers(1, 3 + (progress > 0.3)))


def entries(rng: Generator, *shape: int, most: int = 2, unit: float = 1) -> Any:
    """Multiples of the unit."""
    return (rng.integers(-most, most + 1, shape) * unit).tolist()


def inputs(rng: Generator, rows: int, columns: int) -> Any:
    """An input matrix with no column of zeros."""
    B = rng.integers(-2, 3, (rows, columns))
    B[0] += ~B.any(axis=0)
    return B.tolist()


def weight(rng: Generator, size: int, floor: int) -> Any:
    """At least `floor` times the identity, and often no more in some directions."""
    root = rng.integers(-2, 3, (size, rng.choice([1, size])))
    return (root @ root.T + floor * np.eye(size, dtype=int)).tolist()


def smaller(case: Document) -> Iterator[Document]:
    """The case with one player, one state or one stage fewer."""
    yield from one_fewer(case, "player")
    yield from (without(case, state, _ROWS, _COLUMNS) for state in range(len(case["A"])) if len(case["A"]) > 1)
    if case.get("horizon", 1) > 1:
        yield {**case, "horizon": case["horizon"] - 1}
