"""Extremum seeking: the residual that averaging predicts, and the orbit that runs settle on."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, required
from lemmalab.verify.families.lq_games import tables
from lemmalab.verify.families.lq_games.findings import position
from lemmalab.verify.families.lq_games.quadratic.schema import Seeking
from lemmalab.verify.families.lq_games.quadratic.solution import G, action, cost_at, forms
from lemmalab.verify.kernel import entries, scalars, series
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import GaveUp, Scalar, Undefined

oscillation, limit = tables.record("residual over the step"), tables.record("limit of the runs")
_MOST_WORK = 2 * 10**7  # the period, times the players cubed


def dithers(view: View) -> Seeking:
    """The case's `[seeking]`. By default: odd harmonics of amplitude 1/2, and a step that is small for these costs."""
    count = len(view.data.player)
    if count != view.data.blocks[-1].stop:
        raise Undefined("extremum seeking needs scalar actions")
    if view.data.seeking is not None:
        return view.data.seeking
    size = view[G].size + max(abs(cost_at(view, k, view[action])) for k in range(count))
    step = Fraction(f"{scalars.decimal(1 / (100 * size)):.0e}")
    harmonics = list(range(1, 2 * count, 2))
    return Seeking.model_validate(
        {"step": step, "period": 4 * count + 2, "harmonic": harmonics, "amplitude": ["1/2"] * count}
    )


def _oscillation(view: View) -> list[Scalar]:
    """max_t |r_t| for each player, where r+ = r - phi_t(u*) and the sum of Phi_t r_t over a period is zero."""
    given, count = dithers(view), len(view.data.player)
    if given.period * count**3 > _MOST_WORK:
        raise GaveUp("the period times the players cubed is past the limit of 2e7")
    amplitudes, pushes, slopes = [scalars.exact(row[0]) for row in given.amplitude], [], []
    for t in range(given.period):
        sines = [arb.sin_pi_fmpq(fmpq(2 * int(row[0]) * t, given.period)) for row in given.harmonic]
        u = view[action] + entries.column(a * sine for a, sine in zip(amplitudes, sines, strict=True))
        factors = [2 * sine / a for a, sine in zip(amplitudes, sines, strict=True)]
        pushes.append(entries.column(factor * cost_at(view, k, u) for k, factor in enumerate(factors)))
        slopes.append(above(*((H @ u + h).T * factor for (H, h), factor in zip(view[forms], factors, strict=True))))
    path = list(accumulate(pushes[:-1], Matrix.__sub__, initial=Matrix.zeros(count)))
    total = sum(map(Matrix.__matmul__, slopes, path), Matrix.zeros(count))
    shift = view[G].inverse() @ total * fmpq(1, given.period)
    return [scalars.maximum(*(abs((r - shift).raw[k, 0]) for r in path)) for k in range(count)]


def _residual(view: View) -> Scalar:
    return scalars.exact(required(view, "[seeking]").step) * view[oscillation][position(view)]


def _seekable(view: View) -> bool:
    """Whether actions are scalar and the averaged dynamics are stable.

    The Cayley transform takes the right half-plane to the unit disc, where stability is decided.
    """
    if len(view.data.player) != view.data.blocks[-1].stop:
        return False
    one = Matrix.identity(len(view.data.player))
    return (one + view[G]).raw.det() != 0 and series.is_stable((one - view[G]) @ (one + view[G]).inverse())


class Seeker:
    """The iteration itself, on the error of the estimates. Each player sees only the value of its own cost."""

    def __init__(self, view: View) -> None:
        given, centre = dithers(view), view[action]
        self.H = np.array([H.floats for H, _ in view[forms]])
        self.h = np.array([(H @ centre + h).floats[:, 0] for H, h in view[forms]])
        self.c = np.array([float(cost_at(view, k, centre)) for k in range(len(self.H))])
        harmonics, self.amplitudes = (np.array(rows, dtype=float)[:, 0] for rows in (given.harmonic, given.amplitude))
        self.sines = np.sin(2 * np.pi * np.outer(np.arange(given.period), harmonics) / given.period)
        self.step = float(given.step)

    def period(self, errors: Array, step: float) -> Array:
        """The change of each row of errors after 0, 1, ... steps, over one period of the dither."""
        moved = [np.zeros_like(errors)]
        for sines in self.sines:
            played = errors + moved[-1] + self.amplitudes * sines
            costs = np.vecdot(played @ self.H, played).T / 2 + played @ self.h.T + self.c
            moved.append(moved[-1] - step * 2 / self.amplitudes * sines * costs)
        return np.array(moved)

    def orbit(self, step: float) -> tuple[Array, float] | None:
        """Each player's largest error on the attracting orbit, and the exponent a step, by shooting over a period."""
        count = len(self.H)
        error, probes = np.zeros(count), np.vstack([np.zeros(count), np.eye(count), -np.eye(count)]) * 1e-2
        for _ in range(12):
            moved = self.period(error + probes * self.amplitudes, step)
            if not np.isfinite(moved).all():
                return None
            slope = (moved[-1, 1 : count + 1] - moved[-1, count + 1 :]).T / (2e-2 * self.amplitudes)
            change = np.linalg.lstsq(slope, moved[-1, 0])[0]
            sizes, error = np.abs(error + moved[:, 0]).max(axis=0), error - change
            if (np.abs(change) <= 1e-5 * sizes).all():
                exponent = _exponent(slope) / len(self.sines)
                return (sizes, exponent) if exponent < 0 else None
        return None


def _exponent(change: Array) -> float:
    """The logarithm of the spectral radius of I + change."""
    roots = np.linalg.eigvals(change)
    return float(np.log1p(2 * roots.real + np.abs(roots) ** 2).max() / 2)


@dataclass(frozen=True)
class Trend:
    """For each of a falling sequence of step sizes, the observed residuals and exponent over the predicted ones."""

    residuals: list[Array]
    exponents: list[float]


def _trend(view: View) -> Trend:
    """Runs the iteration with falling step sizes, until the ratios of observed to predicted values converge."""
    predicted, seeker, trend = np.array([float(each) for each in view[oscillation]]), Seeker(view), Trend([], [])
    view.instance.work += 500
    for step in seeker.step / 4.0 ** np.arange(16):
        if found := seeker.orbit(step):
            trend.residuals.append(found[0] / (step * predicted))
            trend.exponents.append(found[1] / _exponent(-step * view[G].floats))
            late = np.column_stack([trend.residuals, np.array(trend.exponents) / 5])[-3:]
            if len(late) == 3 and np.abs(np.diff(late, axis=0)).max() < 4e-3:
                return trend
    raise GaveUp("the orbits did not settle before the step was too short for floating point")


QUANTITIES = (
    Quantity(oscillation, _oscillation),
    Quantity(claims.seeking_residual, _residual),
    checked_by(claims.seekable, _seekable, "an action is not scalar, or the averaged dynamics are not stable"),
    Quantity(limit, _trend, floating=True),
    Quantity(claims.orbit_ratio, lambda view: float(view[limit].residuals[-1][position(view)]), floating=True),
    Quantity(claims.exponent_ratio, lambda view: float(view[limit].exponents[-1]), floating=True),
)
