"""Expectations at many points: exact where that is affordable, and otherwise on common random numbers."""

import numpy as np

from lemmalab.theory.core.chance import event_of
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import sampling
from lemmalab.verify.kernel.candidates import note
from lemmalab.verify.kernel.draws import NotExact, rules
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.infinite.random_series import for_cubature
from lemmalab.verify.kernel.sampling import Block
from lemmalab.verify.numerics.batched_linear import Batch, only, total
from lemmalab.verify.numerics.outcomes import all_outcomes, sampled_outcomes
from lemmalab.verify.numerics.values.rule import Rule

_ROWS = 1024
_FEWEST_EFFECTIVE = 8


def _sampled_mean(walk: Walker, body: Term) -> Batch:
    """Estimates an expectation. Under jitter it moves by a standard error, so that noise is not taken for a
    violation; it is NaN if the error cannot be estimated."""
    note(sampling.SAMPLED)
    period = sampling.PERIOD if event_of(body) is None else 0
    values, weights = sampled_outcomes(walk, body, Block((0,), _ROWS, period))
    walk.arithmetic.pay_for_passes(5 + values.size // 400)
    mean, error, effective = sampling.mean_and_error(values, weights)
    if (jitter := getattr(walk.arithmetic, "jitter", None)) is None:
        return mean
    return only((error > 0) & (effective >= _FEWEST_EFFECTIVE), mean + jitter.choice([-1, 1], mean.shape) * error)


def _exact_mean(walk: Walker, body: Term, signs: bool) -> Batch:
    values, weights = all_outcomes(walk, for_cubature(body), signs)
    return np.where(weights == 0, 0, weights * values).sum(axis=0)


def _almost_surely(walk: Walker, term: Term) -> Batch:
    """The margin at the worst outcome."""
    try:
        margins, weights = all_outcomes(walk, term.body, False)
        margins = np.where(weights == 0, -1, margins)
    except NotExact:
        margins, _ = sampled_outcomes(walk, term.body, sampling.SURE)
    worst = np.fmax.reduce(margins)
    return np.where(worst >= 0, worst, margins.max(axis=0))


def _probabilities(p: Batch) -> Batch:
    return only((np.abs(total(p) - 1) < 1e-9) & (p.min(axis=1, keepdims=True) > -1e-12), np.maximum(p, 0))


RULES = {"width": Rule(lambda width: only(width >= 0, width), "none"), "probabilities": Rule(_probabilities, "none")}
LAZY = {**rules(_exact_mean, _sampled_mean), "almost_surely": _almost_surely}
