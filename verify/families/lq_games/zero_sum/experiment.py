"""The figure of policy gradient: the cost and the norm of each method's iterates."""

import numpy as np

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import zero_sum as claims
from lemmalab.verify.engine.curves import Experiment, Panel, Series
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput, NoSolution
from lemmalab.verify.families.lq_games import findings
from lemmalab.verify.families.lq_games.solvers.attenuation import is_stable
from lemmalab.verify.families.lq_games.zero_sum import gradient
from lemmalab.verify.families.lq_games.zero_sum.learning import Landscape
from lemmalab.verify.kernel.doubles import Array


def _curves(land: Landscape, best: float, steps: int, gains: list[Array]) -> Array:
    """The cost above the best, and the norm, at each step. An unstable loop's norm is infinite; NaN is no value."""
    table = np.full((2, steps + 1), np.nan)
    for t, K in enumerate(gains):
        loop, local = land.plant.under(K), land.at(K)
        table[:, t] = local.cost - best if local else np.nan, loop.peak()[1] if is_stable(loop.A) else np.inf
    return table


def _derivative_free(
    land: Landscape, K0: Array, steps: int, step: float, radius: float, batch: int, rng: np.random.Generator
) -> list[Array]:
    return land.run(K0, steps, lambda K, at: step * land.sampled(K, at, radius, batch, rng))


def experiment(view: View, options: RunOptions) -> Experiment:
    """Each exact method runs once, and the derivative-free one as often as asked. One fails if it is not robust."""
    findings.refuse_continuous_run(view)
    if options.rollout:
        raise InvalidInput("--rollout: this model's runs use exact costs only; leave it out")
    if not (found := view[claims.admissible]).holds:
        raise NoSolution(found.reason)
    if not view[claims.robust_start].holds:
        raise InvalidInput("gradient, key K0: must be stable, with a norm below gamma; leave it out for one that is")
    land, settings, steps = gradient.landscape(view), view.data.gradient, options.rounds or 40
    K0, step = view[gradient.first_gain].floats, float(view[claims.step])
    best = float(np.vdot(view[model.P].floats, land.start))
    radius = float(settings.radius or np.linalg.norm(K0 - view[model.K].floats) / 100 or 1e-3)

    def exact(method: str) -> Array:
        size = 0.5 if method == "Gauss-Newton" else step
        return _curves(land, best, steps, land.run(K0, steps, lambda K, at: size * at.direction(method)))

    tables = {method: exact(method) for method in gradient.METHODS}
    paths = options.repeated(_derivative_free, land, K0, steps, step, radius, settings.batch)
    sampled = [_curves(land, best, steps, gains) for gains in paths]
    runs = tables | {f"derivative-free run {run}": each for run, each in enumerate(sampled, 1)}
    left = {name: np.isnan(each[0]).argmax() for name, each in runs.items() if np.isnan(each[0, -1])}
    failures = tuple(f"{name} left the robust set at step {t}" for name, t in left.items())
    tables["derivative-free natural (median)"], times = np.median(sampled, axis=0), list(range(steps + 1))
    named = {name + (f" (left at step {left[name]})" if name in left else ""): each for name, each in tables.items()}
    gaps, norms = ([Series(name, times, table[row].tolist()) for name, table in named.items()] for row in (0, 1))
    level = Series("gamma", times, [float(view[model.gamma])] * len(times), role="bound")
    panels = (
        Panel("cost", "step", "cost above the optimum", tuple(gaps), floor=1e-12),
        Panel("robustness", "step", "H-infinity norm of the loop", (*norms, level), log_y=False),
    )
    summary = {f"{name}: greatest norm": float(np.nanmax(table[1])) for name, table in tables.items()}
    summary |= {f"{name}: last gap": float(table[0, -1]) for name, table in tables.items() if table[0, -1] > -np.inf}
    return Experiment(panels, len(runs), failures, summary, "left the robust set")
