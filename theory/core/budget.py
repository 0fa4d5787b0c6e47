"""Budgets of work. They count operations and never read a clock, so a run repeats on every machine."""

from __future__ import annotations

import math

# A unit of work is meant to take about a microsecond.
SECOND = 1_000_000


class OutOfWork(Exception):
    """A method has used all the work that it was allowed."""


class Budget:
    """So many units of work. What is spent here is spent from the budget that this one is `within`, too."""

    def __init__(self, limit: float = math.inf, within: Budget | None = None) -> None:
        self.limit, self.spent, self._within = limit, 0.0, within

    @property
    def left(self) -> float:
        """The units that may still be spent."""
        return min(self.limit - self.spent, self._within.left if self._within else math.inf)

    def spend(self, units: float) -> None:
        """Counts work that is about to be done, or raises `OutOfWork` and counts nothing."""
        if self.spent + units > self.limit:
            raise OutOfWork
        if self._within:
            self._within.spend(units)
        self.spent += units
