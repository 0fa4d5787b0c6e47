"""Sequential quadratic programming from many starts in step, so that one walk of the formulas serves them all."""

from collections.abc import Callable, Iterator

import numpy as np

from lemmalab.verify.numerics.batched_linear import Batch, T, inverse
from lemmalab.verify.search.coordinates import LIMIT

_DIFFERENCE = 1e-6
_LENGTHS = np.array([4, 1, 0.4, 0.1, 0.01, 0.001])  # of the steps that are tried, as multiples of the model's
_LONGEST = 3.0  # a step of the model, in any coordinate
_ACTIVE_SET_STEPS = 4
_INSIDE = 1e-7  # how far inside its constraints a point is steered
_STALLED = 1e-7  # a gain in one step, from a point that meets the constraints
# For points and the numbers of their starts: a column to maximise, then columns that must not be positive.
Table = Callable[[Batch, Batch], Batch]


def evaluations_per_step(free: int) -> int:
    """The evaluations that one step from one start takes, with so many coordinates free."""
    return free + len(_LENGTHS)


def _multipliers(metric: Batch, slopes: Batch, excess: Batch) -> Batch:
    """Returns the multipliers of a quadratic program, by a primal-dual active set method.

    It maximises g'p - p' inv(metric) p / 2 subject to excess + J p <= 0, where the slopes are g' above J.
    """
    products = slopes[:, 1:] @ metric @ T(slopes)
    M, q = products[:, :, 1:], products[:, :, :1] + excess[:, :, None]
    one, multipliers = np.eye(M.shape[1]), np.zeros_like(q)
    for _ in range(_ACTIVE_SET_STEPS if M.shape[1] else 0):
        active = np.where(multipliers != 0, multipliers, q - M @ multipliers) > 0
        multipliers = inverse(M * (active & T(active)) + one * (1e-9 * M + 1e-12 + ~active)) @ (q * active)
    return np.nan_to_num(multipliers[:, :, 0]).clip(0, 1e6)


def _updated(metric: Batch, step: Batch, change: Batch) -> Batch:
    """The BFGS update of an inverse Hessian, for the starts at which the curvature along the step is above noise."""
    s, y = step[:, :, None], change[:, :, None]
    curvature, image = T(s) @ y, metric @ y
    weight = np.where(curvature > 1e-8 * np.sqrt(T(s) @ s * (T(y) @ y + 1)), 1 / curvature, 0)
    cross = weight * s @ T(image - (1 + weight * (T(y) @ image)) * s / 2)
    return metric - cross - T(cross)


def ascend(table: Table, try_out: Table, points: Batch, moves: Batch, units: Batch, steps: int) -> Iterator[None]:
    """Moves each point in the span of the rows of `moves`, and pauses after each step. One that stalls is dropped.

    `table` is called for finite differences and `try_out` for points that may be kept; they give the same values.
    `units` has the length of a first step along each move from each start, and a zero rules that move out.
    """
    starts = np.arange(len(points))
    metric, here = units[:, :, None] ** 2 * np.eye(len(moves)), try_out(points, starts)
    penalty, earlier = np.ones_like(here[:, 1:]), None

    def around(function: Table, nearby: Batch) -> Batch:
        values = function(nearby.reshape(-1, points.shape[1]), np.repeat(starts, nearby.shape[1]))
        return values.reshape(*nearby.shape[:2], -1)

    for _ in range(steps):
        differences = around(table, points[:, None] + _DIFFERENCE * moves) - here[:, None]
        slopes = T(np.nan_to_num(differences / _DIFFERENCE, posinf=0, neginf=0))
        if earlier:
            step, weights, old = earlier
            metric = _updated(metric, step, (weights @ (old - slopes))[:, 0])
        # Once the goal is positive, some of it is given up to get safely inside the constraints.
        margin = _INSIDE + np.nan_to_num(here[:, :1]).clip(0, 1) / (8 * penalty.sum(axis=1, keepdims=True) + 1)
        multipliers = _multipliers(metric, slopes, np.nan_to_num(here[:, 1:]) + margin)
        weights = np.hstack([np.ones((len(points), 1)), -multipliers])[:, None]
        direction = np.nan_to_num(weights @ slopes @ metric, posinf=0, neginf=0)
        direction /= np.maximum(1, np.abs(direction).max(axis=2, keepdims=True) / _LONGEST)
        tried = np.clip(points[:, None] + _LENGTHS[:, None] * direction @ moves, -LIMIT, LIMIT)
        found = np.concatenate([around(try_out, tried), here[:, None]], axis=1)
        yield
        penalty = np.maximum(1.5 * multipliers, (penalty + multipliers) / 2)
        merit = found[:, :, 0] - (penalty[:, None] * np.maximum(found[:, :, 1:] + margin[:, None], 0)).sum(axis=2)
        merit = np.nan_to_num(merit, nan=-np.inf)
        best = merit[:, :-1].argmax(axis=1)
        feasible = (here[:, 1:] <= 0).all(axis=1)
        going = np.flatnonzero(merit[:, :-1].max(axis=1) > merit[:, -1] + _STALLED * feasible)
        if not len(going):
            return
        earlier = _LENGTHS[best[going], None] * direction[going, 0], weights[going], slopes[going]
        points, here = tried[going, best[going]], found[going, best[going]]
        starts, metric, penalty = starts[going], metric[going], penalty[going]
