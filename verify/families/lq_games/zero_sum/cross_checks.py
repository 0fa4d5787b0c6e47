"""Independent floating-point computations of the risk-sensitive cost and of the breakdown level."""

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims import zero_sum as claims
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games import programs
from lemmalab.verify.families.lq_games.solvers.attenuation import FloatPlant
from lemmalab.verify.families.lq_games.trusted.attenuation import Plant
from lemmalab.verify.families.lq_games.zero_sum.solution import level, plant, saddle
from lemmalab.verify.kernel import scalars, subspaces
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar
from lemmalab.verify.numerics import units

_MOST_ANGLES = 2**18


def _entropy(view: View) -> Scalar:
    """The loop's entropy integral, by the midpoint rule, which converges geometrically on a periodic function."""
    loop, square, before, count = FloatPlant.of(view[plant].under(view[model.K])), float(level(view)), np.inf, 64
    if not view[model.risk_cost] > 0:
        return ZERO
    if not min(view[model.risk_cost], view[model.risk_cost] / level(view)) > arb(10) ** -290:
        raise GaveUp("the cost is too small for the integral to be taken in floating point")
    while count * len(loop.A) ** 2 <= 16 * _MOST_ANGLES and count <= _MOST_ANGLES:
        mean = -square * np.log1p(-loop.spectra((np.arange(count) + 0.5) * np.pi / count) / square).sum() / count
        # A slow pole can hide a narrow peak between the points.
        if abs(mean - before) <= 1e-10 * abs(mean) and _slowest(view, loop) ** count < 1e-6:
            return scalars.exact(float(mean))
        before, count = mean, 2 * count
    raise GaveUp("the integral over the unit circle did not converge: a pole is too near it")


def _slowest(view: View, loop: FloatPlant) -> float:
    return max(np.abs(np.linalg.eigvals(each)).max() for each in (loop.A, view[saddle].F.floats))


def _rescaled(own: Plant, star: Scalar) -> tuple[Plant, Scalar]:
    """The same plant, and its breakdown level, in units in which that level, R and the states are near 1."""
    scale = fmpq(2) ** round(float(scalars.log(star)) / np.log(2)) if star > 0 else ONE
    effort = 2.0 ** np.round(np.log2(np.diag(own.R.floats)) / 2) / float(scale)
    unit = units.balanced(
        own.A.floats, np.hstack([own.B.floats / effort, own.D.floats]), own.Q.floats / float(scale**2)
    )
    T, U = (Matrix.point(np.diag(each)).rational_midpoint() for each in (unit, 1 / effort))
    back, Q, R = T.inverse(), T @ own.Q @ T * scale**-2, U @ own.R @ U * scale**-2
    return Plant(back @ own.A @ T, back @ own.B @ U, back @ own.D, Q, R), star / scale


def _sdp_error(view: View) -> Scalar:
    """The relative distance of gamma_star^2 from the least gamma^2 that meets the bounded-real inequality.

    Q is written as C'W^-1 C, so that no square root is needed.
    """
    own, star = _rescaled(view[plant], view[model.gamma_star])
    (n, m), q, seen = own.B.shape, own.D.shape[1], subspaces.independent_columns(own.Q) or [0]
    C, W = own.Q.picked(seen), own.Q.picked(seen, seen) if not own.Q.is_zero else Matrix.identity(1)
    outputs, zero = diagonal(W, own.R.inverse()), Matrix.zeros

    def block(X: Matrix, Y: Matrix, square: Scalar, one: int) -> Matrix:
        lower = above(beside(own.A @ X - own.B @ Y, own.D * one), beside(above(C @ X, Y), zero(len(seen) + m, q)))
        first, last = diagonal(X, Matrix.identity(q) * square), diagonal(X, outputs * one)
        return above(beside(first, lower.T), beside(lower, last))

    X0, Y0, units = zero(n, n), zero(m, n), Matrix.identity(m * n)
    unknowns = [
        *((block(X, Y0, ZERO, 0), ZERO) for X in programs.symmetric_basis(n)),
        *((block(X0, units.picked([j]).reshaped(m, n), ZERO, 0), ZERO) for j in range(m * n)),
        (block(X0, Y0, ONE, 0), ONE),
    ]
    return programs.distance(view, block(X0, Y0, ZERO, 1), unknowns, star * star, star * star)


QUANTITIES = (
    Quantity(claims.entropy, _entropy, floating=True),
    Quantity(shared.sdp_error, _sdp_error, floating=True, id="sdp"),
)
