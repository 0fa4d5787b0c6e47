"""Which variable drives the growth of the value needed, and how fast."""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.search.coordinates import double
from lemmalab.verify.search.space import Values
from lemmalab.verify.search.unnamed.climbing import SHELLS, Peak, clipped_to_shell

_MOST_DRIVERS = 40
_MILDER = 8  # the factor by which a variable is moved to see what it does
_LOGARITHMIC = 0.17  # over the scales that doubles reach, a logarithm looks like a power below this


def rate(measure: str, power: float, *, upward: bool) -> str:
    """The rate in words. `upward` says that the measure grows."""
    if abs(power) < _LOGARITHMIC:
        return f"like log({measure})" if upward else f"like log(1 / {measure})"
    return f"like {measure}" if round(power, 1) == 1 else f"like {measure}^{round(power, 1):g}"


def _extremes(variable: Variable, value: Batch) -> Iterator[tuple[str, float]]:
    """Each point from which the value is extremely near or far, with the formula of that distance."""
    name, ends = variable.symbol.name, variable.interval
    for end, form in ((ends.high, "({end} - {name})"), (ends.low, "({name} - {end})")):
        if end and not variable.symbol.shape and 0 < abs(double(end) - value.item()) < 1 / _MILDER:
            yield form.format(end=end, name=name), double(end)
    size = np.linalg.norm(value)
    if size and abs(log(size)) > log(_MILDER) and variable.kind not in ("simplex", "stochastic", "stable"):
        yield f"norm({name})" if variable.symbol.shape else name, 0.0


def driver_and_rate(peaks: Sequence[Peak]) -> tuple[str, str]:
    """Given three rising peaks, names the variable on whose extreme value the middle one depends most, and the rate.

    A scalar counts double. Its rate is that from the first peak to the last, if it moves all the way.
    """
    climber, space, options = peaks[1].climber, peaks[1].climber.probe.space, []
    space.budget = Budget()
    first, values, last = (climber.values(peak.coordinates, [peak.group]) for peak in peaks)
    free = (x for x in space.statement.variables if x.symbol in space.blocks)
    variables = [x for x in free if x.kind != "integer" or x.interval.high is None][:_MOST_DRIVERS]
    written = [x for x in variables if "." not in x.symbol.name]  # the others are parameters of an unknown function

    def fall(changed: Values) -> float:
        effort = climber.probe(values | changed, everywhere=True).left[0, 0]
        return float(np.nan_to_num(np.log(peaks[1].effort / effort), posinf=0))

    for x, value in ((each, values[each.symbol]) for each in written):
        for measure, anchor in _extremes(x, value):
            factor = _MILDER if np.linalg.norm(value - anchor) < 1 else 1 / _MILDER
            own = fall({x.symbol: anchor + factor * (value - anchor)})
            moved = np.log(np.linalg.norm(last[x.symbol] - anchor) / np.linalg.norm(first[x.symbol] - anchor))
            steady = not x.symbol.shape and 2 < -moved * np.sign(log(factor)) < np.inf
            if steady and not own:
                own = 0.2  # past a threshold, a milder value needs no effort at all
            power = log(peaks[2].effort / peaks[0].effort) / moved if steady else -own / log(factor)
            options.append((own * (1 if x.symbol.shape else 2), x.symbol.name, rate(measure, power, upward=factor < 1)))
    if options and max(options)[0] > 0.1:
        return max(options)[1:]
    tame = climber.values(clipped_to_shell(space, peaks[1].coordinates, SHELLS[0]), [peaks[1].group])
    name = max(((fall({x.symbol: tame[x.symbol]}), x.symbol.name) for x in variables), default=(0, "the point"))[1]
    name = name.partition(".")[0]
    return name, f"as {name} nears a degenerate value"
