"""Policy gradient in balls: each iterate is enclosed, and tested for robustness by its own Riccati equation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import zero_sum as claims
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by
from lemmalab.verify.families.lq_games import findings, tables
from lemmalab.verify.families.lq_games.solvers.attenuation import FloatPlant
from lemmalab.verify.families.lq_games.zero_sum import h_infinity
from lemmalab.verify.families.lq_games.zero_sum.learning import Landscape
from lemmalab.verify.families.lq_games.zero_sum.solution import level, plant
from lemmalab.verify.kernel import scalars, series, spectrum
from lemmalab.verify.kernel.candidates import note_approximation
from lemmalab.verify.kernel.evidence import Bracket, Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undecided, Undefined

METHODS = ("natural", "Gauss-Newton", "plain")
_RUN_IDS = dict(zip(METHODS, ("natural-run", "gauss-newton-run", "plain-run"), strict=True))
MOST_STATES = 30
_DIRECTIONS = np.random.SeedSequence(0, spawn_key=(1558570282,))  # fixed, since they define the first gain
first_gain, first = tables.record("first gain"), tables.record("at the first gain")
runs = {method: tables.record(f"{method} run") for method in METHODS}


@dataclass(frozen=True)
class _Point:
    """A robust gain, with its value, worst-case loop, curvature and residual."""

    K: Matrix
    P: Matrix
    F: Matrix
    G: Matrix
    E: Matrix


def _start_weight(view: View) -> Matrix:
    given = view.data.gradient.Sigma0
    return Matrix.identity(len(view.data.A)) if given is None else tables.matrix(given)


def landscape(view: View) -> Landscape:
    """The same problem in floating point."""
    return Landscape(FloatPlant.of(view[plant]), float(level(view)), _start_weight(view).floats)


def _first_gain(view: View) -> Matrix:
    if len(view.data.A) > MOST_STATES:
        raise GaveUp(f"policy gradient is only enclosed for up to {MOST_STATES} states")
    if view.data.gradient.K0 is not None:
        return tables.matrix(view.data.gradient.K0)
    best = view[model.K]
    if not best.radius * 10**12 <= 1 + best.size:
        raise Undecided("the optimal gain is not enclosed tightly enough to define a first gain")

    @cache
    def propose() -> Matrix:
        try:
            return Matrix.point(landscape(view).near_boundary(best.floats, np.random.default_rng(_DIRECTIONS)))
        except np.linalg.LinAlgError:
            raise GaveUp("no first gain was found; give one as gradient.K0") from None

    def check(K: Matrix) -> Matrix:
        """The first gain defines the run that is judged, so a stored one must be the one that the case gives."""
        ours = propose()
        if K.shape != ours.shape or not (K - ours).size <= ours.size / 10**9:
            raise Undecided("the stored first gain is not the one that this case starts from; give it as gradient.K0")
        return ours.rational_midpoint()

    return view.checked("gain", propose, check)


def _at(view: View, K: Matrix) -> _Point:
    """Encloses the value and the gradient's factors at K. Raises `Undefined` only if K is certainly not robust."""
    own, loop = view[plant], view[plant].under(K)
    view.instance.work += 100
    if not series.is_stable(loop.A):
        raise Undefined("it is not stable")
    root = h_infinity.admissible(loop, level(view))
    pushed = own.D.T @ root.P @ own.B
    G = own.R + own.B.T @ root.P @ own.B + pushed.T @ own.concavity(level(view), root.P).inverse() @ pushed
    return _Point(K, root.P, root.F, G, own.R @ K - own.B.T @ root.P @ root.F)


def _longest_step(view: View) -> Scalar:
    return 1 / (2 * spectrum.lambda_max(view[first].G))


def _step(view: View) -> fmpq:
    if view.data.gradient.step is not None:
        return scalars.exact(view.data.gradient.step)
    longest = _longest_step(view)
    with ctx.workprec(24):
        return (arb(scalars.lower(longest)) * (1 - arb(2) ** -20)).lower().fmpq()


def _small_step(view: View) -> bool:
    answer = scalars.at_most(view[claims.step], _longest_step(view))
    if answer is None:
        raise Undecided("the step cannot be told from 1 / (2 |G|)")
    return answer


def _run(method: str, view: View) -> tuple[list[_Point], Matrix | None]:
    """The robust iterates, and the one after them if it is not robust."""
    points, step = [view[first]], view[claims.step]
    for count in range(view.data.gradient.steps):
        last = points[-1]
        if method == "plain":
            K = last.K - last.E @ series.dlyap(last.F, _start_weight(view)) * (2 * step)
        else:
            K = last.K - (last.E * (2 * step) if method == "natural" else last.G.inverse() @ last.E)
        try:
            points.append(_at(view, K))
        except Undefined:
            return points, K
        except Undecided:
            if h_infinity.norm(view, f"peak/{count}", view[plant].under(K), view[model.gamma]).high is None:
                return points, K
            raise
    return points, None


def _robust(method: str, view: View) -> Finding:
    points, outside = view[runs[method]]
    return Finding(True) if outside is None else Finding(False, f"{method} iterate {len(points)} is not robust")


def _plain_stable(view: View) -> Finding:
    points, outside = view[runs["plain"]]
    if outside is None or series.is_stable(view[plant].under(outside).A):
        return Finding(True)
    return Finding(False, f"iterate {len(points)} is not even stable", view[claims.plain_run])


def _plain_norm(view: View) -> Bracket:
    points, outside = view[runs["plain"]]
    gains = [point.K for point in points[1:]] if outside is None else [outside]
    norms = [h_infinity.norm(view, f"peak/{k}", view[plant].under(K), view[model.gamma]) for k, K in enumerate(gains)]
    highs = [each.high for each in norms if each.high is not None]
    low = scalars.maximum(*(each.low or ZERO for each in norms))
    return Bracket(low, scalars.maximum(*highs) if len(highs) == len(norms) else None, "the norm is only bracketed")


def _start_settled(view: View) -> Finding:
    """Holds rigorously only if the case gives gradient.K0. A run from our own start can only support the claim."""
    if view.data.gradient.K0 is not None:
        return Finding(True)
    if view.instance.stored:
        raise GaveUp(
            "this run stays robust, but its start is not the case's gradient.K0, so it only supports the claim"
        )
    note_approximation()
    return Finding(True, "no run was found that leaves the robust set; give gradient.K0 to certify one run")


def _plain_run(view: View) -> Mapping[str, Any]:
    points, outside = view[runs["plain"]]
    last = points[-1].K if outside is None else outside
    step = f"{scalars.decimal(view[claims.step]):.7g}"
    return {"K0": findings.shown(points[0].K), "step": step, "steps": len(points), "K": findings.shown(last)}


QUANTITIES = (
    Quantity(first_gain, _first_gain, id="first-gain"),
    Quantity(first, lambda view: _at(view, view[first_gain])),
    Quantity(claims.robust_start, lambda view: view[first_gain] and findings.existence(view, first, "")),
    Quantity(claims.first_value, lambda view: view[first].P),
    Quantity(claims.step, _step),
    checked_by(claims.small_step, _small_step, "gradient.step exceeds 1 / (2 |G|)"),
    *(Quantity(symbol, partial(_run, method), id=_RUN_IDS[method]) for method, symbol in runs.items()),
    Quantity(claims.natural_robust, partial(_robust, "natural")),
    Quantity(claims.newton_robust, partial(_robust, "Gauss-Newton")),
    Quantity(claims.residuals, lambda view: sum((each.E.inner(each.E) for each in view[runs["natural"]][0]), ZERO)),
    Quantity(claims.plain_stable, _plain_stable),
    Quantity(claims.plain_norm, _plain_norm, id="plain-norm"),
    Quantity(claims.plain_run, _plain_run),
    Quantity(claims.start_settled, _start_settled),
)
