"""Points at which inequalities about the cost are tried, and the cost at them. The points are exact but arbitrary."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed as seen
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.mean_field import costs, envelope
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar

Array = NDArray[np.float64]
_INSIDE = 0.999  # points keep just inside the sets, whose edges balls could not decide


def _count(view: View) -> int:
    return max(2, min(16, 200 // len(view.data.population)))


def _direction(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """A random direction of norm 1. Half are coordinate directions, along which a constant is more often attained."""
    direction = rng.standard_normal(shape)
    if rng.random() < 0.5:
        direction *= np.abs(direction) == np.abs(direction).max()
    return direction / np.linalg.norm(direction)


def _gain_pairs(view: View) -> Trials:
    """Pairs of nearby gains in the sublevel set: one at the initial gain, and others in random directions."""
    rng, best, gap = view.generator(), view[inner.K_best].floats, view[inner.Gap1]
    farthest, radius = float(envelope.distance_within_gap(view, gap)), _INSIDE * float(view[inner.rho1])
    moves = [_INSIDE * (view[inner.K_start].floats - best)]
    moves += [farthest * rng.choice([1, 1, 0.1]) * _direction(rng, best.shape) for _ in range(_count(view) - 1)]
    pairs = []
    for move in moves:
        for scale in 0.8 ** np.arange(60):
            K = best + scale * move
            found = view.given({seen.K_tried: Matrix.point(K)}).aside(seen.gap_tried)
            if found is not None and found <= gap:
                pairs.append((Matrix.point(K), Matrix.point(K + radius * _direction(rng, best.shape))))
                break
    return Trials(pairs)


def _offset_pairs(view: View) -> Trials:
    rng, best, hessian = view.generator(), view[seen.offset_best].floats, view[inner.hessian].floats
    pairs = []
    for _ in range(_count(view)):
        move = _direction(rng, best.shape)
        offset = best + _INSIDE * move * np.sqrt(2 * float(view[inner.Gap2]) / (move.T @ hessian @ move))
        near = offset + _INSIDE * float(view[inner.rho2]) * _direction(rng, best.shape)
        pairs.append((Matrix.point(offset), Matrix.point(near)))
    return Trials(pairs)


def _gains_near_best(view: View) -> Trials:
    """The best gain to a few decimals, with its first entry on the means moved by 0.01, 0.001 and so on."""
    best, gains = view[inner.K_best].floats, []
    for digits in range(2, 13):
        rows = [[round(Fraction(entry), digits + 2) for entry in row] for row in best.tolist()]
        rows[0][len(view.data.population[0].A)] += Fraction(1, 10**digits)
        gains.append((Matrix.rational(rows),))
    return Trials(gains)


def _gap(gain: Symbol) -> Callable[[View], Scalar]:
    return lambda view: costs.faced(view, gain).linear_cost() - view[inner.J_least1]


def _offset_gap(offset: Term) -> Callable[[View], Scalar]:
    def rule(view: View) -> Scalar:
        loop, Z = costs.held(view), costs.limit(view)
        return loop.steady_cost(view[offset], Z) - loop.steady_cost(view[seen.offset_best], Z)

    return rule


QUANTITIES = (
    Quantity(seen.gain_pairs, _gain_pairs, floating=True),
    Quantity(seen.offset_pairs, _offset_pairs, floating=True),
    Quantity(seen.gains_near_best, _gains_near_best, floating=True),
    Quantity(seen.gap_tried, _gap(seen.K_tried)),
    Quantity(seen.gap_near, _gap(seen.K_near)),
    Quantity(seen.gradient_tried, lambda view: costs.faced(view, seen.K_tried).gradient()),
    Quantity(seen.gradient_near, lambda view: costs.faced(view, seen.K_near).gradient()),
    Quantity(seen.covariance_tried, lambda view: costs.faced(view, seen.K_tried).covariance_norm()),
    Quantity(seen.offset_gap_tried, _offset_gap(seen.offset_tried)),
    Quantity(seen.offset_gap_near, _offset_gap(seen.offset_near)),
    Quantity(seen.offset_gap_between, _offset_gap((seen.offset_tried + seen.offset_near) / 2)),
)
