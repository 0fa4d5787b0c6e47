"""Tests on samples. Only a test that keeps its level for every distribution can refute, and a test never certifies."""

import math
from dataclasses import replace
from statistics import NormalDist, stdev

from flint import arb, fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.compare import Sides
from lemmalab.verify.kernel.evidence import Sample
from lemmalab.verify.kernel.outcome import Outcome
from lemmalab.verify.kernel.scalars import Scalar, decimal

_STAKES = [fmpq(15, 16), *(fmpq(1, 2**k) for k in range(1, 8))]
_FEWEST_FOR_NORMAL = 30


def _at_most(count: int, runs: int, chance: Scalar) -> arb:
    """The binomial probability of at most so many failures."""
    term = total = arb(1 - chance) ** runs
    for k in range(count):
        term *= fmpq(runs - k, k + 1) * chance / (1 - chance)
        total += term
    return total if count >= 0 else arb(0)


def _level(level: Scalar) -> str:
    return f"level {float(level):.3g}"


def compare_frequency(sides: Sides, sample: Sample, allowed: Scalar) -> Outcome:
    """Whether the bound is exceeded with probability at most `allowed`, by exact binomial tests both ways."""
    runs, against = len(sample.draws), sample.level / sample.tests
    failures = sum(not (math.isfinite(draw) and scalars.exact(draw) <= sides.bound) for draw in sample.draws)
    diverged = sum(not math.isfinite(draw) for draw in sample.draws)
    seen = f"{failures} of {runs} runs exceed the bound {decimal(sides.bound):.3g}" + (
        f", {diverged} by diverging" if diverged else ""
    )
    rate, sides = fmpq(failures, runs), replace(sides, bound=allowed)
    if not allowed < 1:
        return replace(sides.outcome("holds", rate, "failure rate", seen), rigorous=False)
    if 1 - _at_most(failures - 1, runs, allowed) <= against:
        return sides.outcome(
            "fails", rate, "failure rate", f"{seen}; an exact binomial test rejects at {_level(against)}"
        )
    if _at_most(failures, runs, allowed) <= sample.level:
        outcome = sides.outcome(
            "holds", rate, "failure rate", f"{seen}; an exact binomial test at {_level(sample.level)}"
        )
        return replace(outcome, rigorous=False)
    needed = math.ceil(math.log(float(sample.level)) / math.log1p(-float(allowed)))
    advice = f"it takes {needed} clean runs" if runs < needed else "more runs may decide it"
    return sides.outcome(
        "undecided", rate, "failure rate", f"{seen}, which shows neither at {_level(sample.level)}; {advice}"
    )


def _evidence(ratios: list[Scalar]) -> arb:
    """The wealth from staking on ratios that are never negative. If their mean is at most 1, so is its own, and by
    Markov's inequality it reaches 1/level with probability at most the level."""
    return sum(
        (math.prod((1 - stake + stake * ratio for ratio in ratios), start=arb(1)) for stake in _STAKES), arb(0)
    ) / len(_STAKES)


def compare_mean(sides: Sides, sample: Sample) -> Outcome:
    """Whether the mean is at most the bound. A known end of the range makes the test on that side valid."""
    runs, bound, against = len(sample.draws), sides.bound, sample.level / sample.tests
    if diverged := sum(not math.isfinite(draw) for draw in sample.draws):
        return replace(sides.outcome("fails", None, "mean", f"{diverged} of {runs} runs diverged"), rigorous=False)
    draws, low, high = [arb(draw) for draw in sample.draws], sample.low, sample.high
    mean = float(sum(draws, arb(0)) / runs)  # a sum of floats may overflow
    error = stdev(sample.draws) / math.sqrt(runs) if runs >= _FEWEST_FOR_NORMAL else math.inf

    def normal(level: Scalar, side: int) -> bool:
        return side * (mean - float(bound)) > -NormalDist().inv_cdf(float(level)) * error

    def outcome(holds: bool, test: str, *, valid: bool = False) -> Outcome:
        found = sides.outcome("holds" if holds else "fails", arb(mean), "mean", f"the mean of {runs} runs, by {test}")
        return replace(found, rigorous=valid)

    if low is not None and not bound > low:
        if bound < low or (bound == low and any(draw > low for draw in draws)):
            return outcome(False, "the lower end of their range", valid=True)
    elif low is not None and _evidence([(draw - low) / (bound - low) for draw in draws]) * against >= 1:
        return outcome(False, f"a betting test that rejects at {_level(against)}", valid=True)
    if low is None and normal(against, 1):
        return outcome(False, f"the normal approximation at {_level(against)}; give `low` for a valid test")
    if high is not None and (
        high <= bound or _evidence([(high - x) / (high - bound) for x in draws]) * sample.level >= 1
    ):
        return outcome(True, f"a betting test at {_level(sample.level)}")
    if high is None and normal(sample.level, -1):
        return outcome(True, f"the normal approximation at {_level(sample.level)}")
    reason = f"the mean of {runs} runs is too near the bound to tell at {_level(sample.level)}; more runs may decide it"
    return sides.outcome("undecided", arb(mean), "mean", reason)
