"""What is to be plotted, as plain numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Series:
    """One curve, with a band from `low` to `high` if it has a spread."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None
    role: Literal["observed", "reference", "bound"] = "observed"


def spread(label: str, x: Sequence[float], runs: ArrayLike) -> Series:
    """The median and the range of runs, one in each row."""
    stack = np.asarray(runs)
    return Series(label, x, *(how(stack, axis=0).tolist() for how in (np.median, np.min, np.max)))


@dataclass(frozen=True)
class Panel:
    """One plot. A logarithmic vertical axis goes no lower than `floor`."""

    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    log_x: bool = False
    floor: float = 0
    log_y: bool = True


@dataclass(frozen=True)
class Experiment:
    """Repeated runs of an algorithm. Each one that failed has a line in `failures`."""

    panels: tuple[Panel, ...]
    runs: int
    failures: tuple[str, ...]
    summary: Mapping[str, float]
    failing: str = "failed"  # the word for such a run
