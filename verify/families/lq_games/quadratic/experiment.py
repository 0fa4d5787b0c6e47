"""The figure of each scheme against its predicted rate."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from flint import ctx

from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.theory.families.lq_games.claims.shared import solvable
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.curves import Experiment, Panel, Series, spread
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.engine.instance import Instance, View
from lemmalab.verify.errors import NoSolution
from lemmalab.verify.families.lq_games import findings
from lemmalab.verify.families.lq_games.quadratic import agreement, best_responses, extremum_seeking
from lemmalab.verify.families.lq_games.quadratic.solution import G
from lemmalab.verify.kernel import scalars, square
from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, NoValue

_MOST_SEEKING_STEPS = 40_000


def _run(case: Case, schemes: Sequence[str], steps: int, rng: np.random.Generator) -> dict[str, Array]:
    """The errors of each of these schemes. A third of the asynchronous runs use the slowest schedule allowed."""
    view, curves = Instance(case).view, {}
    with ctx.workprec(case.family.precisions[1]), np.errstate(all="ignore"):
        for scheme in schemes:
            with suppress(NoValue):
                curves[scheme] = np.exp(best_responses.logarithms(view, scheme, steps, rng))
        with suppress(NoValue):
            curves["stale"] = best_responses.asynchronous(view, rng, slowest=rng.random() < 1 / 3)
    return curves


def _responses(view: View, runs: Sequence[Mapping[str, Array]]) -> Panel:
    series = []
    for scheme in (each for each in claims.SCHEMES if each in runs[0]):
        ball, times = view[claims.rates[scheme]], np.arange(1, len(runs[0][scheme]) + 1)
        rate, name = float(scalars.upper(ball)), "rate" if findings.is_quotable(ball) else "rate at most"
        label = "random (mean square)" if scheme == "random" else scheme
        series.append(spread(label, times.tolist(), [run[scheme] for run in runs]))
        series.append(Series(f"{name} {rate:.3f}", times.tolist(), (rate**times).tolist(), role="bound"))
    return Panel("best responses", "step", "error", tuple(series), floor=1e-14)


def _asynchronous(view: View, runs: Sequence[Mapping[str, Array]]) -> Panel:
    if "stale" not in runs[0]:
        raise GaveUp("the stale runs could not be made")
    times, rules = np.arange(len(runs[0]["stale"])), view.data.asynchronous
    bound = float(scalars.upper(view[claims.modulus])) ** (times // (rules.window + rules.delay))
    label = "bound" if view[claims.contracts].holds else "modulus (no contraction)"
    series = (
        spread("runs", times.tolist(), [run["stale"] for run in runs]),
        Series(label, times.tolist(), bound.tolist(), role="bound"),
    )
    return Panel("stale responses", "step", "error in the Perron norm", series, floor=1e-14)


def _seeking(view: View) -> Panel:
    seeker = extremum_seeking.Seeker(view)
    count, period = len(seeker.H), len(seeker.sines)
    ball = square.sharp_radius(Matrix.identity(count) - view[G] * scalars.exact(seeker.step))
    rate, name = float(scalars.upper(ball)), "rate" if findings.is_quotable(ball) else "bound on the rate"
    periods = int(min(_MOST_SEEKING_STEPS, 10 / max(1 - rate, 1e-9)) // period + 2)
    error, sizes = np.linspace(1, -0.5, count)[None], []
    for _ in range(periods):
        path = error + seeker.period(error, seeker.step)
        error = path[-1]
        sizes.append(float(np.abs(path).max()))
    every = max(periods // 40, 1)
    times, floor = (
        np.arange(0, periods, every) * period,
        seeker.step * max(map(float, view[extremum_seeking.oscillation])),
    )
    series = (
        Series("run", times.tolist(), sizes[::every]),
        Series(f"{name} of I - step G", times.tolist(), (rate**times).tolist(), role="bound"),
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
    schemes = [each for each in claims.SCHEMES if view.aside(claims.rates[each]) is not None]
    runs, panels, summary = (
        options.repeated(_run, view.instance.case, schemes, options.rounds or 30),
        [],
        dict[str, float](),
    )
    makers: list[Callable[[], Panel]] = [partial(each, view, runs) for each in (_responses, _asynchronous)]
    makers += [partial(_seeking, view), partial(_agreement, view)]
    with np.errstate(all="ignore"):
        for make in makers:
            with suppress(NoValue):
                panels.append(make())
    for scheme in claims.SCHEMES:
        with suppress(NoValue):
            summary |= findings.quoted(f"{scheme}: predicted rate", view[claims.rates[scheme]])
            summary[f"{scheme}: fitted rate"] = float(view[claims.run_rates[scheme]])
    return Experiment(tuple(panels), options.runs, (), summary)
