"""Claims about a user's own randomised algorithm: a function of an instance and a generator that returns a number.

The number of runs is fixed before the first, and each run has its own stream of random numbers. A run that returns NaN
or infinity, or raises an `ArithmeticError` or `LinAlgError`, has diverged and counts as a failure.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from statistics import NormalDist
from typing import Any

import numpy as np
import sympy

from lemmalab.theory.core import conclusions as form
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.terms import Index, Number, Symbol
from lemmalab.verify.engine.check import Result, check_alone
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.errors import InvalidInput, whole_argument
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding, Sample
from lemmalab.verify.kernel.scalars import GaveUp

Algorithm = Callable[[Any, np.random.Generator], float]
PerInstance = float | Callable[[Any], float]
Instances = Sequence[Any] | Mapping[str, Any]

_ROUNDING = 1e-12  # a run may pass its bound by this much, relatively
_SLACK = 0.05  # in the exponent of an order of growth
_RESOLUTION = 0.3  # an excess exponent that must be ruled out for an order to be supported
_DIVERGED = scalars.exact(10**309)  # stands for a run that diverged, and is above every bound

_names = Symbol("instances", "", "the instances")
_each = Index("i", _names, sympy.Symbol("count"))
_observed, _bound = (Symbol(name, name, name, indices=[_each]) for name in ("observed", "bound"))


def _exact(value: float, what: str, *, probability: bool = False) -> Fraction:
    """The decimal that the float prints as, so that 0.05 is 1/20."""
    if not math.isfinite(value) or (probability and not 0 < value < 1):
        raise InvalidInput(
            f"{what} must {'lie strictly between 0 and 1' if probability else 'be finite'}, but is {value}"
        )
    return Fraction(repr(float(value)))


def _real(value: Any, what: str) -> float:
    """The value as a float. numpy's own conversion would drop an imaginary part."""
    if not isinstance(value, complex | np.complexfloating):
        return float(value)
    number = complex(value)
    if abs(number.imag) > _ROUNDING * abs(number.real):
        raise InvalidInput(f"{what} must be real, but is {value}; take its absolute value or its real part")
    return math.nan if math.isnan(number.imag) else number.real


def _draws(algorithm: Algorithm, instances: Iterable[Any], runs: int, seed: int) -> list[list[float]]:
    def run(instance: Any, *key: int) -> float:
        try:
            value = algorithm(instance, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key)))
            number = _real(value, "a run")
        except (ArithmeticError, np.linalg.LinAlgError):
            return math.inf
        return number if math.isfinite(number) else math.inf

    runs, seed = whole_argument("runs", runs, 1), whole_argument("seed", seed, 0)
    return [[run(instance, i, number) for number in range(runs)] for i, instance in enumerate(instances)]


def _judged(
    algorithm: Algorithm, statement: str, conclusion: form.Conclusion, quantities: list[Quantity], scope: str
) -> Result:
    name = getattr(algorithm, "__name__", "algorithm")
    claim = Claim("claim", statement, statement, "theorem", "yours", None, (), conclusion, ())
    return check_alone(name, claim, quantities, scope)


def _on_each(
    algorithm: Algorithm,
    instances: Instances,
    bound: PerInstance,
    runs: int,
    seed: int,
    statement: str,
    body: form.Conclusion,
    observed: Callable[[list[float], Any, int], Any],
    *,
    floating: bool = False,
) -> Result:
    """`observed` is given one instance's draws, the instance, and the number of instances."""
    named = instances if isinstance(instances, Mapping) else {f"instance {i}": each for i, each in enumerate(instances)}
    if not named:
        raise InvalidInput("there are no instances; give at least one")
    if len(set(map(str, named))) < len(named):
        raise InvalidInput("two instances have names that print alike; give each its own")
    bounds = {str(name): _value(bound, each, "the bound") for name, each in named.items()}
    draws = _draws(algorithm, named.values(), runs, seed)
    seen = {str(name): observed(own, each, len(named)) for (name, each), own in zip(named.items(), draws, strict=True)}
    quantities = [
        Quantity(_names, lambda view: tuple(bounds)),
        Quantity(_bound, lambda view: bounds[view.member(_each)]),
        Quantity(_observed, lambda view: seen[view.member(_each)], floating=floating),
    ]
    scope = f"{len(named)} instances, with {runs} floating-point runs of each from seed {seed}"
    return _judged(algorithm, statement, form.ForEach(_each, body), quantities, scope)


def _value(given: PerInstance, instance: Any, what: str) -> scalars.Scalar:
    value = _real(given(instance) if callable(given) else given, what)
    _exact(value, what)
    return scalars.exact(value)


def _allowing_rounding(label: str) -> form.Relation:
    slack = Number(Fraction(repr(_ROUNDING)))
    return form.at_most(_observed, _bound + slack * fn.absolute(_bound), label)


def always(algorithm: Algorithm, instances: Instances, bound: PerInstance, *, runs: int = 100, seed: int = 0) -> Result:
    """Tests that no run exceeds the bound. A floating-point run that does is `suspect`, and never `refuted`."""

    def worst(draws: list[float], *_: Any) -> float | scalars.Scalar:
        return max(draws) if math.isfinite(max(draws)) else _DIVERGED

    body = _allowing_rounding("the worst run")
    return _on_each(
        algorithm, instances, bound, runs, seed, "every run is within the bound", body, worst, floating=True
    )


def with_probability(
    algorithm: Algorithm,
    instances: Instances,
    bound: PerInstance,
    *,
    delta: float,
    runs: int | None = None,
    level: float = 0.01,
    seed: int = 0,
) -> Result:
    """Tests that on each instance P(run <= bound) >= 1 - delta, by exact binomial tests.

    A true claim is `refuted`, and a false one `supported`, with probability at most `level` each. By default there
    are three times as many runs as it takes to support the claim with no failure.
    """
    allowed, risk = _exact(delta, "delta", probability=True), scalars.exact(_exact(level, "level", probability=True))
    count = 3 * math.ceil(math.log(level) / math.log1p(-delta)) if runs is None else runs
    if runs is None and count > 10**6:
        raise InvalidInput(f"delta = {delta} would take {count} runs; pass runs=... to go ahead")
    body = form.WithProbability(Number(allowed), _allowing_rounding("runs above the bound"))
    statement = f"a run is within the bound with probability 1 - {delta}"
    return _on_each(
        algorithm, instances, bound, count, seed, statement, body, lambda draws, _, tests: Sample(draws, risk, tests)
    )


def in_expectation(
    algorithm: Algorithm,
    instances: Instances,
    bound: PerInstance,
    *,
    low: PerInstance | None = None,
    high: PerInstance | None = None,
    runs: int = 1000,
    level: float = 0.01,
    seed: int = 0,
) -> Result:
    """Tests that on each instance the mean of a run is at most the bound.

    `low` and `high` promise that no run can fall outside them. With `low`, such as 0 for an error, the test against the
    claim is valid for every distribution and can refute. Without it, the normal approximation gives only `suspect`.
    """
    risk = scalars.exact(_exact(level, "level", probability=True))

    def sample(draws: list[float], instance: Any, tests: int) -> Sample:
        least, most = (None if end is None else _value(end, instance, "an end of the range") for end in (low, high))
        for draw in map(scalars.exact, filter(math.isfinite, draws)):
            if (least is not None and draw < least) or (most is not None and draw > most):
                raise InvalidInput(f"a run gave {float(draw)}, which is outside the range that low and high promise")
        return Sample(draws, risk, tests, least, most)

    body = form.InExpectation(_allowing_rounding("the mean"))
    return _on_each(algorithm, instances, bound, runs, seed, "the mean of a run is within the bound", body, sample)


def of_order(
    algorithm: Algorithm,
    sizes: Sequence[float],
    rate: Callable[[Any], float],
    *,
    runs: int = 50,
    level: float = 0.01,
    seed: int = 0,
) -> Result:
    """Tests that E|run| = O(rate(size)), as the size tends in the direction of the list.

    It fits the exponent by which mean / rate grows over the later half of the sizes. Finite data can only support
    this or make it suspect.
    """
    _exact(level, "level", probability=True)
    logs = np.log([_exact(size, "a size") * 1.0 if size > 0 else np.nan for size in sizes])
    steps, rates = np.diff(logs), np.array([float(rate(size)) for size in sizes])
    if (
        len(sizes) < 4
        or runs < 2
        or not ((steps > 0).all() or (steps < 0).all())
        or not (np.isfinite(rates) & (rates > 0)).all()
    ):
        raise InvalidInput(
            "an order needs 4 or more positive sizes that rise or fall, a positive rate, and 2 or more runs"
        )
    draws = np.abs(_draws(algorithm, sizes, runs, seed))

    def finding() -> Finding:
        if not np.isfinite(draws).all():
            return Finding(False, f"{int((~np.isfinite(draws)).sum())} runs diverged")
        return _growth(np.abs(logs - logs[0]), draws, rates, level)

    fits = Symbol("the fit", "", "the mean grows no faster than the rate")
    scope = f"the sizes from {sizes[0]} to {sizes[-1]} only, with {runs} floating-point runs of each from seed {seed}"
    quantities = [Quantity(fits, lambda view: finding(), floating=True)]
    return _judged(algorithm, "the mean is of the order of the rate", form.Fact(fits), quantities, scope)


@np.errstate(all="ignore")
def _growth(distances: Any, draws: Any, rates: Any, level: float) -> Finding:
    """`draws` has a row of runs for each size. The slope's standard error comes from those of the rows' means."""
    units = draws.max(axis=1)
    scaled = draws / np.where(units > 0, units, 1)[:, None]  # so that no square or quotient leaves the range of floats
    means, later = scaled.mean(axis=1), slice((len(draws) - 1) // 2, None)
    constant = float((means * units / rates).max())
    implied = f"the implied constant is {constant:.3g}"
    if not means[-1]:
        return Finding(True, implied, {"constant": constant})
    if not means[later].all():
        raise GaveUp("the mean is zero at some sizes and not at the last; more runs may decide it")
    centred = distances[later] - distances[later].mean()
    weights = centred / (centred @ centred)
    slope = float(weights @ (np.log(means) + np.log(units) - np.log(rates))[later])
    relative_errors = scaled[later].std(axis=1, ddof=1) / means[later] / math.sqrt(draws.shape[1])
    margin = -NormalDist().inv_cdf(level) * float(np.linalg.norm(weights * relative_errors))
    fitted = f"mean / rate grows with the exponent {slope:.2f} +/- {margin:.2f} at level {level}, and {implied}"
    if slope - margin <= _SLACK and slope + margin > _RESOLUTION:
        raise GaveUp(f"{fitted}; more runs or a wider range may decide it")
    return Finding(slope - margin <= _SLACK, fitted, {"exponent": slope, "constant": constant})
