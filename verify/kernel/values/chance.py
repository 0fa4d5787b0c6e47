"""Expectations, and relations that must hold almost surely: exact where they can be, and otherwise sampled."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from flint import arb, fmpq

from lemmalab.theory.core.chance import event_of
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import entries, scalars
from lemmalab.verify.kernel.candidates import note
from lemmalab.verify.kernel.draws import NotExact, rules
from lemmalab.verify.kernel.evaluate import Lazy, Walker
from lemmalab.verify.kernel.expectations import branches, exact_mean
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.sampling import FAR, SURE, TRIED
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, NoValue, Scalar, Undecided
from lemmalab.verify.kernel.values import sampled
from lemmalab.verify.kernel.values.logic import FALSE, TRUE, TRUE_IF_TIED


def _value(walk: Walker, body: Term) -> Any:
    """The body's value. The indicator of an event that balls leave open is enclosed by [0, 1]."""
    if (event := event_of(body)) is None:
        return walk(body)
    return {TRUE: ONE, FALSE: ZERO}.get(walk(event), scalars.hull(0, 1))


def _almost_surely(walk: Walker, term: Term) -> Any:
    """It is true if it holds on all of the support, and false if it fails on a set of positive probability.

    If it only holds at sampled outcomes, the result is `TRUE_IF_TIED`, which violates no claim and meets no hypothesis.
    """
    with suppress(NotExact):
        return _least_true(inner(term.body) for _, inner in branches(walk))
    with suppress(NotExact, NoValue):
        if all(inner(term.body) == TRUE for _, inner in branches(walk, support=True)):
            return TRUE
    found = _least_true(sampled.at_row(walk, SURE, row)(term.body) for row in range(SURE.rows))
    for row in FAR.widened.nonzero()[0].tolist():
        with suppress(Undecided, GaveUp):
            found = FALSE if found == FALSE or sampled.at_row(walk, FAR, row)(term.body) == FALSE else found
    if found != FALSE:
        note(TRIED)
    return max(found, TRUE_IF_TIED)


def _least_true(truths: Iterable[fmpq]) -> fmpq:
    worst = TRUE
    for truth in truths:
        if (worst := max(worst, truth)) == FALSE:
            break
    return worst


def _width(value: Scalar) -> Scalar:
    scalars.require(scalars.at_most(0, value), "a uniform law whose upper end is below its lower end")
    return value


def _probabilities(p: Matrix) -> Matrix:
    """Balls cannot show that a sum is 1, as that of a softmax is. It is taken to be so if they put it within 2^-100."""
    for entry in entries.of(p):
        scalars.require(scalars.at_most(0, entry), "a negative probability")
    excess = abs(sum(entries.of(p), -ONE))
    near = excess < arb(2) ** -100 or None
    scalars.require(False if excess > 0 else near, "probabilities whose sum is not 1")
    return p


VALUES: Mapping[str, Callable[..., Any]] = {"width": _width, "probabilities": _probabilities}
LAZY: Mapping[str, Lazy] = {
    **rules(partial(exact_mean, value_of=_value), sampled.mean),
    "almost_surely": _almost_surely,
}
