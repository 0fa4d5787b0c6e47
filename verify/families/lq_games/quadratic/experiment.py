"""The figure of each scheme against its predicted rate."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.theory.families.lq_games.claims.stating import solvable
from lemmalab.verify.engine.curves import Experiment, Panel, Series
from lemmalab.verify.engine.errors import NoSolution
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.quadratic import agreement, responses, seeking
from lemmalab.verify.families.lq_games.quadratic.solution import G
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.scalars import NoValue

_MOST_SEEKING_STEPS = 40_000


def _band(label: str, times: Array, curves: Array) -> Series:
    return Series(label, times.tolist(), *(how(curves, axis=0).tolist() for how in (np.median, np.min, np.max)))


def _responses(view: View, options: RunOptions, rng: np.random.Generator) -> Panel:
    times, series = np.arange(1, (options.rounds or 30) + 1), []
    for scheme in claims.SCHEMES:
        with suppress(NoValue):
            rate = float(view[claims.rates[scheme]])
            curves = np.exp([responses.logarithms(view, scheme, len(times), rng) for _ in range(options.runs)])
            series.append(_band(scheme + " (mean square)" * (scheme == "random"), times, curves))
            series.append(Series(f"rate {rate:.3f}", times.tolist(), (rate**times).tolist(), role="bound"))
    return Panel("best responses", "step", "error", tuple(series), floor=1e-14)


def _asynchronous(view: View, options: RunOptions, rng: np.random.Generator) -> Panel:
    curves = np.array([responses.asynchronous(view, rng, slowest=run == 0) for run in range(options.runs)])
    times, rules = np.arange(curves.shape[1]), view.data.asynchronous
    bound = float(view[claims.modulus]) ** (times // (rules.window + rules.delay))
    label = "bound" if view[claims.contracts].holds else "modulus (no contraction)"
    series = (_band("runs", times, curves), Series(label, times.tolist(), bound.tolist(), role="bound"))
    return Panel("stale responses", "step", "error in the Perron norm", series, floor=1e-14)


def _seeking(view: View) -> Panel:
    seeker = seeking.Seeker(view)
    count, period = len(seeker.H), len(seeker.sines)
    rate = np.abs(np.linalg.eigvals(np.eye(count) - seeker.step * view[G].floats)).max()
    periods = int(min(_MOST_SEEKING_STEPS, 10 / max(1 - rate, 1e-9)) // period + 2)
    error, sizes = np.linspace(1, -0.5, count)[None], []
    for _ in range(periods):
        path = error + seeker.period(error, seeker.step)
        error = path[-1]
        sizes.append(float(np.abs(path).max()))
    every = max(periods // 40, 1)
    times, floor = np.arange(0, periods, every) * period, seeker.step * max(map(float, view[seeking.swing]))
    series = (
        Series("run", times.tolist(), sizes[::every]),
        Series("rate of I - step G", times.tolist(), (rate**times).tolist(), role="bound"),
        Series("predicted residual", times.tolist(), [floor] * len(times), role="bound"),
    )
    return Panel("extremum seeking", "step", "largest error in a period", series, floor=floor / 10)


def _agreement(view: View) -> Panel:
    found, most = [float(each) for each in view[agreement.distances]], float(view[claims.signals] + 1)
    series = (
        Series("exact run", list(range(len(found))), found),
        Series("bound on the count", [most, most], [0, max(found)], role="bound"),
    )
    return Panel("agreement", "announcements", "squared gap to the pooled estimate", series, log_y=False)


def experiment(view: View, options: RunOptions) -> Experiment:
    """A scheme that does not apply has no panel. A fitted rate stands beside each predicted one."""
    if not view[solvable].holds:
        raise NoSolution(view[solvable].reason)
    rng, panels, summary = np.random.default_rng(options.seed), [], {}
    makers: list[Callable[[], Panel]] = [partial(each, view, options, rng) for each in (_responses, _asynchronous)]
    makers += [partial(_seeking, view), partial(_agreement, view)]
    with np.errstate(all="ignore"):
        for make in makers:
            with suppress(NoValue):
                panels.append(make())
    for scheme in claims.SCHEMES:
        with suppress(NoValue):
            summary[f"{scheme}: predicted rate"] = float(view[claims.rates[scheme]])
            summary[f"{scheme}: fitted rate"] = float(view[claims.run_rates[scheme]])
    for _ in range(options.runs):
        options.advance()
    return Experiment(tuple(panels), options.runs, (), summary)
