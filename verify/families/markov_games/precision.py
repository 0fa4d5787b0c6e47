"""Enclosing a trajectory. Radii grow at every step, so a run that gets too wide is repeated with more bits.

A run that is too long for that is made twice in floats, from nearby starts, and counts only if the two agree.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from flint import arb, ctx

from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.kernel.scalars import GaveUp

T = TypeVar("T")
MOST_WORK = 8 * 10**7  # operations on short balls, which is about half a minute
AGREEMENT = 1e-6  # of two runs in floats
SENSITIVE = "the run is past the limit on work for balls, and too sensitive to rounding for floating point"
_NUDGE = 1e-13  # relative, and so some hundreds of roundings
Watch = Callable[[int, Array], None]


class _TooWide(Exception):
    def __init__(self, steps: int) -> None:
        self.steps = steps


def nudged(policy: list[Array]) -> list[Array]:
    """A policy in floats that differs from this one by a little more than rounding, and has none of its symmetries."""
    rng = np.random.default_rng(0)
    moved = [laws * (1 + _NUDGE * rng.uniform(-1, 1, laws.shape)) for laws in policy]
    return [laws / laws.sum(-1, keepdims=True) for laws in moved]


def enclosed(view: View, run: Callable[[Watch], T], steps: int, work: int, most: int = MOST_WORK) -> T:
    """The result of a run whose radii stay far below the working precision. Raises `GaveUp` past the limit on work.

    The run must make its balls afresh, and call `watch(steps done, state)` after each step. One step costs `work`.
    """
    kept, spare, spent = ctx.prec + 64, 192, 0.0
    widest = arb(2) ** -kept

    def watch(done: int, state: Array) -> None:
        if not arrays.width(state) < widest:
            raise _TooWide(done)

    while spent + (each := work * (1 + ((kept + spare) / 2500) ** 1.6)) * steps <= most:
        try:
            with ctx.workprec(kept + spare):
                result = run(watch)
        except _TooWide as failure:
            spent += each * failure.steps
            spare = int(spare * min(8, max(2, 1.2 * steps / failure.steps)))
        else:
            view.instance.work += int(spent + each * steps) // 250
            return result
    raise GaveUp("enclosing the whole run is past the limit on work")
