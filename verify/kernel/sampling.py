"""Random numbers for sampled draws, and confidence intervals for what was sampled.

A sample is *widened* if some of its rows come from a law with much more weight in the tails, near zero and on rare
values. Importance weights make up for that. So a mean is not missed because rare outcomes carry it.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.draws import Label
from lemmalab.verify.kernel.scalars import Scalar

Floats = NDArray[Any]
LEVEL = fmpq(1, 10**9)  # the chance that the interval for a probability misses it on a given side
STANDARD_ERRORS = 6  # the radius of the interval for any other mean
FEWEST_EFFECTIVE = 100  # rows that carry the variance of a sample, for the normal approximation
PERIOD = 8  # of the widened rows in a sample for a mean


@dataclass(frozen=True)
class Block:
    """So many rows of random numbers, which the `seed` fixes. One row in each `period` is widened, unless that is 0.

    A widened normal coordinate has one of the `scales`, each as likely as the others.
    """

    seed: tuple[int, ...]
    rows: int
    period: int
    scales: tuple[float, ...] = (4, 1, 1e-2, 1e-4)

    @property
    def widened(self) -> Floats:
        """Which rows are widened."""
        return np.arange(self.rows) % self.period == 1 if self.period else np.zeros(self.rows, bool)

    def generator(self, label: Label) -> np.random.Generator:
        """The random numbers of one draw."""
        key = [len(label), *((each or 0) % 2**32 for each in label)]
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def weights(self, ratios: Floats) -> Floats:
        """Importance weights, from the widened density over the true one."""
        return 1 / (1 + (np.nan_to_num(ratios) - 1) / self.period) if self.period else np.ones_like(ratios)


SURE = Block((0,), 256, 2)  # the outcomes at which a relation is tried, if it must hold almost surely
FAR = Block((4,), 64, 2, (1e6, 100, 1))  # further ones, far out in the tails, which only balls can take

# What the scope of a verdict says.
SAMPLED = (
    f"sampled: a mean that is not exact is taken to lie within {STANDARD_ERRORS} standard errors of a fresh sample's, "
    f"and a probability within Chernoff's bounds at level {float(LEVEL):.0e}"
)
TESTED = f"sampled: a probability was tested on fresh draws in balls, at level {float(LEVEL):.0e} on each side"
TRIED = f"sampled: a relation that must hold almost surely was tried at {SURE.rows} outcomes"
NOTES = (SAMPLED, TESTED, TRIED)


@lru_cache(maxsize=256)
def _levels(block: Block, label: Label) -> tuple[Floats, Floats]:
    return block.generator(label).random(block.rows), block.widened


def picks(block: Block, label: Label, rows: Any, p: Floats) -> tuple[Floats, Floats]:
    """A position from 0 at each of some rows, by that row of p; and its widened probability over its true one.

    The widened law is uniform on the positions that are possible.
    """
    levels, widened = (each[rows, None] for each in _levels(block, label))
    even = (p > 0) / np.maximum((p > 0).sum(axis=1, keepdims=True), 1)
    sums = np.where(widened, np.cumsum(even, axis=1), np.cumsum(p, axis=1))
    chosen = (sums[:, :-1] <= levels * sums[:, -1:]).sum(axis=1, keepdims=True)
    ratios = np.where(p > 0, even / np.where(p > 0, p, 1), 1)
    return chosen[:, 0], np.take_along_axis(ratios, chosen, axis=1)[:, 0]


@lru_cache(maxsize=256)
def normals(block: Block, label: Label, law: str, size: int) -> tuple[Floats, Floats]:
    """Normal coordinates in each row, and their widened density over the standard one.

    The sphere is their direction. The ball is the direction of two more, with the last two left out.
    """
    rng, widened = block.generator(label), block.widened
    z = rng.standard_normal((block.rows, size + 2 if law == "ball" else size))
    z[widened] *= rng.choice(block.scales, z[widened].shape)
    ratios = np.mean([np.exp((z * z * (1 - scale**-2) / 2).clip(-700, 700)) / scale for scale in block.scales], axis=0)
    return z, np.exp(np.minimum(np.log(ratios).sum(axis=1), 700))


def mean_and_error(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The weighted mean along the first axis, its standard error, and the number of rows that carry its variance."""
    shares = weights / weights.sum(axis=0)
    mean = (shares * values).sum(axis=0)
    deviations = shares * (values - mean)
    unit = np.abs(deviations).max(axis=0)
    squares = (deviations / np.where(unit > 0, unit, 1)) ** 2
    effective = squares.sum(axis=0) ** 2 / np.maximum((squares**2).sum(axis=0), 1)
    constant = np.ptp(values, axis=0) <= 1e-12 * np.abs(mean)
    return mean, np.where(constant, 0, unit * np.sqrt(squares.sum(axis=0))), effective


def _least_probability(count: int, runs: int) -> Scalar:
    """By Chernoff's bound, a probability p below count / runs gives so many with chance at most exp(-runs KL)."""
    seen = fmpq(count, runs)
    low, high = fmpq(0), seen
    for _ in range(30 if count else 0):
        p = (low + high) / 2
        divergence = sum(a * arb(a / b).log() for a, b in ((seen, p), (1 - seen, 1 - p)) if a)
        low, high = (p, high) if runs * divergence > -arb(LEVEL).log() else (low, p)
    return low


def probability_interval(certain: int, possible: int, runs: int) -> Scalar:
    """A confidence interval for the probability of an event that occurred between so many times in so many runs."""
    return scalars.hull(_least_probability(certain, runs), 1 - _least_probability(runs - possible, runs))
