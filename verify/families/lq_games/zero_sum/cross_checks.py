"""Independent floating-point computations of the risk-sensitive cost and of the breakdown level."""

from contextlib import suppress

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims import zero_sum as claims
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games import programs
from lemmalab.verify.families.lq_games.solvers.attenuation import FloatPlant
from lemmalab.verify.families.lq_games.trusted.attenuation import Plant, gain_at
from lemmalab.verify.families.lq_games.zero_sum.solution import level, plant, saddle
from lemmalab.verify.kernel import scalars, subspaces
from lemmalab.verify.kernel.conic import Cone, Constraint, Program
from lemmalab.verify.kernel.lq.normal_form import blocks
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided
from lemmalab.verify.kernel.sparse import Sparse
from lemmalab.verify.numerics import units

_MOST_ANGLES = 2**18
_MOST_DENSE, _MOST_STATES = 6, 40  # states, up to which the program goes to the general solver, and is solved at all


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


def _in_basis(own: Plant, star: Scalar) -> Plant:
    """The same plant in a basis in which the value at twice the breakdown level is near I, if floats find that."""
    found = FloatPlant.of(own).value(4 * float(star) ** 2) if star > 0 else None
    with suppress(np.linalg.LinAlgError):
        if found is not None:
            root = np.linalg.inv(np.linalg.cholesky(found[0] + np.eye(len(found[0])) * found[0].max() / 10**6)).T
            unit = 2.0 ** (np.floor(np.log2(root.diagonal())) - 6)  # short entries keep the exact inverse short
            back = (T := Matrix.point(np.round(root / unit) * unit).rational_midpoint()).inverse()
            return Plant(back @ own.A @ T, back @ own.B, back @ own.D, T.T @ own.Q @ T, own.R)
    return own


def _with_transpose(*terms: tuple[Matrix, Matrix]) -> Sparse:
    """The map from X to M + M', where M is the sum of L X R' over the pairs (L, R)."""
    (size, rows), columns, parts = terms[0][0].shape, terms[0][1].shape[1], []
    for L, R in (map(Sparse.dense, pair) for pair in terms):
        places = np.add.outer(L.columns * columns, R.columns).ravel()
        values = np.multiply.outer(L.values, R.values).ravel()
        for down, across in ((size, 1), (1, size)):
            parts.append((np.add.outer(L.rows * down, R.rows * across).ravel(), places, values))
    return Sparse.of((size * size, rows * columns), *parts)


def _bounded_real(own: Plant) -> Program:
    """Minimizes g over X >= 0 and Y, subject to [[X, 0, .], [0, g I, .], [(A X - B Y; C X; Y), (D; 0; 0), E]] >= 0.

    E is the block diagonal matrix of X, W and R^-1. Q is written as C'W^-1 C, so that no square root is needed.
    """
    (n, m), q, seen = own.B.shape, own.D.shape[1], subspaces.independent_columns(own.Q) or [0]
    C, W = own.Q.picked(seen), own.Q.picked(seen, seen) if not own.Q.is_zero else Matrix.identity(1)
    one, half = Matrix.identity(2 * n + q + len(seen) + m), fmpq(1, 2)
    x, w, ahead, y, u = (one.picked(columns=part) for part in blocks([n, q, n, len(seen), m]))
    pushed = ahead @ own.D @ w.T
    constant = pushed + pushed.T + y @ W @ y.T + u @ own.R.inverse() @ u.T
    terms = (
        _with_transpose((x * half + ahead @ own.A + y @ C, x), (ahead * half, ahead)),
        _with_transpose((u - ahead @ own.B, x)),
        Sparse.dense((w @ w.T).reshaped(one.shape[0] ** 2, 1)),
    )
    cones = [Cone("semidefinite", n), Cone("free", m * n), Cone("nonnegative", 1)]
    inequality = Constraint(Cone("semidefinite", one.shape[0]), constant, dict(enumerate(terms)))
    return Program(cones, [Matrix.zeros(n, n), Matrix.zeros(m * n), Matrix.identity(1)], [inequality])


def _sdp_error(view: View) -> Scalar:
    """The relative distance of gamma_star^2 from the least gamma^2 that meets the bounded-real inequality.

    The response at one frequency is a dual solution of rank 2. The solver loses digits just where that is optimal.
    """
    from lemmalab.verify.engine.programs import optimum
    from lemmalab.verify.numerics.programs import enclosing, sparse_programs  # scipy is slow to load

    if len(view.data.A) > _MOST_STATES:
        raise GaveUp(f"the semidefinite program is only solved for up to {_MOST_STATES} states")
    own, star = _rescaled(view[plant], view[model.gamma_star])
    unit = arb(star * star).upper().fmpq() if star > 0 else ONE
    goal = enclosing.Goal(ZERO, unit * programs.GAP * 99 / 100)
    if len(view.data.A) <= _MOST_DENSE:
        found = optimum(view, "program", _bounded_real(own), goal)
    else:
        view.instance.work += 3000
        found, _ = sparse_programs.optimum(_bounded_real(_in_basis(own, star)), goal)
    lower = found.lower or ZERO
    with suppress(Undecided, np.linalg.LinAlgError):
        lower = max(lower, scalars.lower(gain_at(own, arb(FloatPlant.of(own).peak()[0])) ** 2))
    return programs.distance(lower, found.upper, star * star, unit)


QUANTITIES = (
    Quantity(claims.entropy, _entropy, floating=True),
    Quantity(shared.sdp_error, _sdp_error, floating=True, id="sdp"),
)
