"""The largest effort that the constants need at one choice of sizes, among ever more extreme points.

The *effort* is one number that moves every constant toward the end of its interval that helps the claim. A *shell* is a
bound on the coordinates and a grid spacing. Most coordinates are logarithms, so wider shells show an effort that is
unbounded toward an open end or infinity, and finer grids show one that is unbounded toward a singularity.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import OutOfWork
from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.search.coordinates import PROBABILITIES
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.space import Space, Values

Shell = tuple[float, float]
SHELLS: tuple[Shell, ...] = ((2, 2.0**-3), (4, 2.0**-8), (7, 2.0**-16), (12, 2.0**-26))
GROUPS = 3  # populations, each with its own values of the variables on which the constants may depend
_POPULATION, _PARENTS, _FIRST_DRAWS = 64, 12, 512


def clipped_to_shell(space: Space, points: Batch, shell: Shell) -> Batch:
    """The nearest points of the shell. Probabilities are not sharpened by their last coordinate."""
    most = np.full(space.dimension, float(shell[0]))
    for each in space.statement.variables:
        if each.kind in PROBABILITIES:
            most[space.blocks[each.symbol].stop - 1] = 0
    return np.round(np.clip(points, -shell[0], most) / shell[1]) * shell[1]


@dataclass(frozen=True)
class Peak:
    """The point of a group and a shell that needs the most effort. It is `blurred` if rounding hid higher ones."""

    climber: "Climber"
    effort: float
    group: int
    coordinates: Batch
    blurred: bool = False


class Climber:
    """An evolutionary search on one space. The `held` variables keep one value in each group, stored in `settings`."""

    def __init__(self, probe: Probe, held: Collection[str], settings: dict[Symbol, Batch], rng: Generator) -> None:
        self.probe, self._rng, self._settings = probe, rng, settings
        self._held = [x for x in probe.space.blocks if x.name.partition("[")[0] in held]
        self.holds_variables, self._blurred = bool(self._held), np.zeros(GROUPS)
        self.points, self.admissible, self.finished = 0, 0, False

    def values(self, points: Batch, groups: Sequence[int] | Batch) -> Values:
        """The variables at these points of these groups."""
        return self.probe.values(points) | {x: self._settings[x][groups] for x in self._held}

    def on(self, probe: Probe) -> "Climber":
        """A climber for another statement with the same variables and sizes, which holds the same values."""
        return Climber(probe, {x.name.partition("[")[0] for x in self._held}, self._settings, self._rng)

    def efforts(self, points: Batch, shell: Shell = SHELLS[-1]) -> Batch:
        """The effort needed at points of the shape (groups, points, coordinates); -1 where it is not known.

        The edge of a strict hypothesis is an open end too, so only the last shell comes right up to it.
        """
        groups = np.repeat(np.arange(GROUPS), points.shape[1])
        values = self.values(points.reshape(len(groups), -1), groups)
        found = self.probe(values)
        plain, jittered = (each.left[:, 0] for each in (found, self.probe(values, self._rng, everywhere=True)))
        self.points, self.admissible = self.points + len(groups), self.admissible + int(found.admissible.sum())
        strict = [link.sign == "<" and shell != SHELLS[-1] for link in self.probe.hypotheses]
        inside = found.admissible & (found.hypotheses[:, np.array(strict, bool)] < -shell[1] / 16).all(axis=1)
        plain = np.broadcast_to(np.where(inside & np.isfinite(plain), plain, -1), len(groups))
        steady = np.abs(plain - jittered) <= 0.05 * plain
        np.maximum.at(self._blurred, groups, np.where(steady, 0, plain))
        return np.broadcast_to(np.where(steady, plain, -1), groups.shape).reshape(points.shape[:2])

    def _start(self) -> Batch:
        points = self.probe.space.draw(self._rng, _FIRST_DRAWS)
        if unset := [x for x in self._held if x not in self._settings]:
            values = self.probe.values(clipped_to_shell(self.probe.space, points, (1.5, 2.0**-8)))
            chosen = np.argsort(~self.probe.admissible(values), kind="stable")[:GROUPS]
            self._settings |= {x: values[x][chosen] for x in unset}
        return np.tile(points, (GROUPS, 1, 1))

    def _children(self, parents: Batch, shell: Shell) -> Batch:
        """Random steps in some coordinates, steps along the difference of two parents, and moves outward."""
        rng, shape = self._rng, (GROUPS, _POPULATION, 1)
        one, other, third = (parents[:, rng.integers(parents.shape[1], size=_POPULATION)] for _ in range(3))
        length = np.exp(rng.uniform(np.log(shell[1]), np.log(shell[0]), shape))
        moving = rng.random(one.shape) < rng.choice([1.5 / max(1, one.shape[2]), 0.3, 1], shape)
        options = [
            one + length * rng.standard_normal(one.shape) * moving,
            one + rng.uniform(0, 2, shape) * (other - third),
            one * np.where(moving | (np.abs(one) > rng.uniform(0, shell[0], shape)), rng.uniform(1, 3, shape), 1),
        ]
        return np.choose(rng.choice(3, shape, p=[0.5, 0.25, 0.25]), options)

    def _best(self, points: Batch, efforts: Batch) -> tuple[Batch, Batch]:
        order = np.argsort(-efforts, axis=1, kind="stable")[:, :_PARENTS]
        return np.take_along_axis(points, order[:, :, None], 1), np.take_along_axis(efforts, order, 1)

    def _climbed(self, points: Batch, shell: Shell, generations: int) -> tuple[Batch, Batch]:
        points = clipped_to_shell(self.probe.space, points, shell)
        points, efforts = self._best(points, self.efforts(points, shell))
        for _ in range(generations if points.shape[2] else 0):
            children = clipped_to_shell(self.probe.space, self._children(points, shell), shell)
            found = self.efforts(children, shell)
            points, efforts = self._best(np.hstack([points, children]), np.hstack([efforts, found]))
        return points, efforts

    def peaks(self, shells: Sequence[Shell], work: float) -> list[list[Peak]]:
        """For each group, its peak in each shell; none if the work does not reach.

        What the last shell finds is tried in the earlier ones, so that slow climbing is not taken for growth.
        """
        budget, found = self.probe.space.budget, list[tuple[Batch, Batch, Batch]]()
        with suppress(OutOfWork):
            start, before = self._start(), budget.spent
            self.efforts(start[:, :_POPULATION])
            affordable = work / (budget.spent - before) / len(shells) - 4
            generations, start = int(np.clip(affordable, 1, 24)), start[:, : None if affordable > 2 else _POPULATION]
            points = start
            for shell in shells:
                self._blurred[:] = 0
                points, efforts = self._climbed(points, shell, generations)
                found.append((points, efforts, self._blurred > 1.5 * efforts[:, 0]))
                points = np.hstack([points, start[:, self._rng.integers(start.shape[1], size=_POPULATION)]])
            for place in reversed(range(len(shells) - 1)):
                both = np.hstack([found[place][0], found[place + 1][0]])
                found[place] = (*self._climbed(both, shells[place], generations // 4), found[place][2])
            self.finished = True
            return [[Peak(self, e[g, 0], g, p[g, :1], bool(b[g])) for p, e, b in found] for g in range(GROUPS)]
        return []
