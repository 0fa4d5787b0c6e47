"""Expectations at many points: exact where that is affordable, and otherwise on common random numbers."""

from functools import partial

import numpy as np

from lemmalab.theory.core.chance import event_of
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import sampling
from lemmalab.verify.kernel.candidates import note
from lemmalab.verify.kernel.degrees import NotPolynomial
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.expectations import with_signs_either_way
from lemmalab.verify.kernel.outcomes import DRAWS, TooManyOutcomes, by_linearity, detached
from lemmalab.verify.kernel.sampling import Block
from lemmalab.verify.numerics.batched_linear import Batch, only, total
from lemmalab.verify.numerics.outcomes import all_outcomes, sampled_outcomes
from lemmalab.verify.numerics.values.rule import Rule

_ROWS = 1024
_FEWEST_EFFECTIVE = 8


def _sampled_mean(walk: Walker, body: Term) -> Batch:
    """Under jitter it moves by a standard error, so that the search takes no noise for a violation."""
    note(sampling.SAMPLED)
    is_event = event_of(body) is not None
    values, weights = sampled_outcomes(walk, body, Block((0,), _ROWS, 0 if is_event else sampling.PERIOD))
    walk.arithmetic.pay_for_passes(5 + values.size // 400)
    mean, error, effective = sampling.mean_and_error(values, weights)
    if (jitter := getattr(walk.arithmetic, "jitter", None)) is None:
        return mean
    unknown = np.where((error > 0) & (effective >= _FEWEST_EFFECTIVE), 0, 1e3 * (1 + np.abs(mean)))
    return mean + jitter.choice([-1, 1], mean.shape) * (error + (2 / _ROWS if is_event else unknown))


def _expectation(walk: Walker, term: Term) -> Batch:
    if (alone := detached(walk, term)) != term:
        return walk(alone)
    try:
        values, weights = with_signs_either_way(term.body, partial(all_outcomes, walk, term.body))
        return np.where(weights == 0, 0, weights * values).sum(axis=0)
    except TooManyOutcomes:
        if (parts := by_linearity(term.body)) is not None:
            return walk(parts)
    except NotPolynomial:
        pass
    return _sampled_mean(walk, term.body)


def _almost_surely(walk: Walker, term: Term) -> Batch:
    """The margin at the worst outcome."""
    try:
        margins, weights = all_outcomes(walk, term.body, False)
        margins = np.where(weights == 0, -1, margins)
    except (NotPolynomial, TooManyOutcomes):
        margins, _ = sampled_outcomes(walk, term.body, sampling.SURE)
    worst = np.fmax.reduce(margins)
    return np.where(worst >= 0, worst, margins.max(axis=0))


def _probabilities(p: Batch) -> Batch:
    return only((np.abs(total(p) - 1) < 1e-9) & (p.min(axis=1, keepdims=True) > -1e-12), np.maximum(p, 0))


RULES = {"width": Rule(lambda width: only(width >= 0, width), "none"), "probabilities": Rule(_probabilities, "none")}
LAZY = {**DRAWS, "expectation": _expectation, "almost_surely": _almost_surely}
