"""Expectations from samples: in floats, which can only suspect; or a probability in balls, by a valid test."""

from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.chance import OUTCOME, event_of
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import entries, sampling, scalars
from lemmalab.verify.kernel.candidates import APPROXIMATE, note
from lemmalab.verify.kernel.draws import MOST_OUTCOMES, Label, Outcome, Outside
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.sampling import Block, Floats
from lemmalab.verify.kernel.scalars import GaveUp, Scalar, Undecided
from lemmalab.verify.kernel.values.logic import FALSE, TRUE

_WIDTH = 2.0**-44  # of the ball around a sampled coordinate, relative to it
_ROWS = 4096  # of a block in floats
_FLOAT_WORK = SECOND / 6000  # of a sample in floats, for each bit of precision up to 512
_TEST_WORK, _MOST_RUNS = 1.5 * SECOND, 20_000  # of a sample in balls
_PILOT, _FRESH = Block((2,), 2, 0), (3,)


class _Row(Outcome):
    """One row of a block. Each continuous draw is a small ball, so the outcomes in it have positive probability."""

    def __init__(self, block: Block, row: int) -> None:
        self._block, self._row = block, row

    def choice(self, label: Label, probabilities: Matrix) -> fmpq:
        p = np.array([[float(each) for each in entries.of(probabilities)]])
        (chosen,), _ = sampling.picks(self._block, label, slice(self._row, self._row + 1), p)
        if not probabilities.rows[chosen][0] > 0:
            raise Undecided("a probability cannot be told from zero")
        return fmpq(int(chosen) + 1)

    def standard(self, label: Label, law: str, size: int) -> Matrix:
        z = [arb(each, abs(each) * _WIDTH) for each in sampling.normals(self._block, label, law, size)[0][self._row]]
        if law == "sphere" and size == 1:
            return entries.column([fmpq(1 if z[0] > 0 else -1)])
        return entries.column(z[:size]) * (1 if law == "normal" else 1 / entries.column(z).frobenius)


def at_row(walk: Walker, block: Block, row: int) -> Walker:
    """The walker at one sampled outcome."""
    walk.arithmetic.pay_for_passes(6)
    return Outside(walk, walk.arithmetic).given({OUTCOME: _Row(block, row)})


def _tested(walk: Walker, event: Term, budget: Budget) -> Scalar:
    """A confidence interval from fresh draws. The work of a run that is not used fixes their number."""
    for row in range(_PILOT.rows):
        before = budget.spent
        at_row(walk, _PILOT, row)(event)
    block = Block(_FRESH, int(min(_MOST_RUNS, 1 + _TEST_WORK / (budget.spent - before))), 0)
    truths = [at_row(walk, block, row)(event) for row in range(block.rows)]
    note(sampling.TESTED)
    return sampling.probability_interval(truths.count(TRUE), block.rows - truths.count(FALSE), block.rows)


def _sample(walk: Walker, body: Term, arithmetic: Any, period: int) -> tuple[Floats, Floats]:
    """Values and weights. A higher precision buys more of them."""
    budget, blocks = Budget(within=arithmetic.budget), list[tuple[Floats, Floats]]()
    while budget.spent < _FLOAT_WORK * min(ctx.prec, 512):
        block = Block((1, len(blocks)), _ROWS, period)
        blocks.append(arithmetic.sampler(walk, body, block, budget))
        if len(faults := np.flatnonzero(~np.isfinite(blocks[-1][0]).all(axis=(1, 2, 3)))):
            at_row(walk, block, int(faults[0]))(body)
            raise Undecided("a sample overflows in floating point")
    values, weights = map(np.concatenate, zip(*blocks, strict=True))
    return values, weights


def mean(walk: Walker, body: Term) -> Scalar | Matrix:
    """A confidence interval for each entry of an expectation that cannot be computed exactly."""
    arithmetic: Any = walk.arithmetic
    event = event_of(body)
    if arithmetic.sampler is None and event is not None and arithmetic.budget:
        return _tested(walk, event, arithmetic.budget)
    if arithmetic.sampler is None:
        raise GaveUp(f"an expectation is no polynomial in its continuous draws, or has over {MOST_OUTCOMES} outcomes")
    note(APPROXIMATE)
    note(sampling.SAMPLED)
    values, weights = _sample(walk, body, arithmetic, sampling.PERIOD if event is None else 0)
    if event is not None:
        counts = values.sum(axis=0)
        return sampling.probability_interval(int(counts.min()), int(counts.max()), len(values))
    with np.errstate(all="ignore"):
        centres, errors, effective = sampling.mean_and_error(values, weights)
    if not errors.any() or not np.isfinite(errors).all() or (effective[errors > 0] < sampling.FEWEST_EFFECTIVE).any():
        raise Undecided("a few sampled outcomes carry an expectation, or none that was sampled differs from the others")
    # An entry that seems constant may differ at rare outcomes. Further points show what wide balls in the body do.
    errors = np.where(errors > 0, errors, errors.max()).max(axis=0)
    radii = sampling.STANDARD_ERRORS * errors + 2 * np.ptp(centres, axis=0) + 1e-12 * np.abs(centres[0])
    found = Matrix.of([list(map(arb, *pair)) for pair in zip(centres[0].tolist(), radii.tolist(), strict=True)])
    return found if body.shape else scalars.finite(found.trace())
