"""The tutorial's experiment: repeated runs of Algorithm 1, beside the exact update and the contraction's bounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from lemmalab.verify.engine.curves import Experiment, Panel, Series
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.families.mean_field.algorithms.drifted import Means, Problem, is_stable
from lemmalab.verify.families.mean_field.algorithms.game import Array, Populations, Schedule
from lemmalab.verify.families.mean_field.algorithms.learn import (
    exact_update,
    learn,
    simulated_drift,
    simulated_dynamics,
)


@dataclass(frozen=True)
class Target:
    """The equilibrium's F or C, and the modulus of its update where that is known."""

    name: str
    value: Array
    modulus: float | None


def _errors(iterates: Sequence[Array], target: Array, count: int) -> list[float]:
    """NaN for the rounds that a destabilised run did not reach."""
    return [float(np.linalg.norm(each - target)) for each in iterates] + [np.nan] * (count - len(iterates))


def _panel(
    target: Target, paths: list[Sequence[Array]], exact: Sequence[Array], update: Callable[[Array], Array], count: int
) -> Panel:
    rounds, errors = list(range(count)), np.ma.masked_invalid([_errors(path, target.value, count) for path in paths])
    mean, deviation = errors.mean(axis=0).filled(np.nan), errors.std(axis=0).filled(np.nan)
    low = np.maximum(mean - deviation, errors.min(axis=0).filled(np.nan))
    series = [
        Series("ZSO: mean and standard deviation", rounds, mean.tolist(), low.tolist(), (mean + deviation).tolist()),
        Series("exact update", rounds, _errors(exact, target.value, count), role="reference"),
    ]
    modulus, first = target.modulus, float(np.linalg.norm(target.value))
    if modulus is not None and modulus < 1:
        misses = ([new - update(old) for old, new in pairwise(path)] for path in paths)
        slips = [_errors(each, 0 * target.value, count - 1) for each in misses]
        inner = np.ma.masked_invalid(slips).mean(axis=0).filled(np.nan).tolist()
        chained = list(accumulate(inner, lambda error, slip: modulus * error + slip, initial=first))
        predicted = [first * modulus**s for s in rounds]
        series += [
            Series(f"predicted bound for the exact update, T = {modulus:.2f}", rounds, predicted, role="bound"),
            Series("that bound, with the measured errors of ZSO added", rounds, chained, role="bound"),
        ]
    floor = float(np.nanmin([*mean[mean > 0], 1])) / 30
    label = f"distance to the equilibrium's {target.name}"
    return Panel(f"error of {target.name}", "outer iteration", label, tuple(series), floor=floor)


def experiment(game: Populations, schedule: Schedule, F: Target, C: Target, options: RunOptions) -> Experiment:
    """A run that destabilises counts in the curves for as long as it lasted, and is listed."""
    runs = options.repeated(partial(learn, horizon=options.rollout), game, schedule)

    def best_dynamics(old: Array) -> Array:
        if not is_stable(old):
            return np.nan * old
        means = Means(game, old, 0 * C.value)
        return simulated_dynamics(game, [Problem(agent, means).best_gain for agent in game])

    def best_drift(old: Array) -> Array:
        problems = [Problem(agent, Means(game, F.value, old)) for agent in game]
        return simulated_drift(game, [problem.offset_cost(problem.best_gain).best for problem in problems])

    exact = exact_update(game, schedule.S1, schedule.S2)
    panels = (
        _panel(F, [run.F for run in runs], exact.F, best_dynamics, schedule.S1),
        _panel(C, [run.C for run in runs], exact.C, best_drift, schedule.S2 + 1),
    )
    failures = tuple(f"run {number}, {run.failure}" for number, run in enumerate(runs, start=1) if run.failure)
    survivors = " in the runs that lasted" if failures else ""
    summary = {f"mean final {panel.title}{survivors}": panel.series[0].y[-1] for panel in panels}
    return Experiment(panels, options.runs, failures, summary, "destabilised")
