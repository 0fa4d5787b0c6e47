"""Lemma 1: one run of ZSO learns the gain.

Two things are wrong as printed. The estimator's factor m L is not the number of entries of the gain, and the bound on
the gain's error lacks a square: the cost gap bounds the squared norm.
"""

from dataclasses import replace

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.conclusions import (
    ForAll,
    ForEach,
    Provided,
    Relation,
    WithProbability,
    all_of,
    at_most,
    below,
)
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Term
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed as seen
from lemmalab.theory.families.mean_field.claims.hypotheses import EXACT_COST, LEARNABLE, OUR_CONSTANTS
from lemmalab.theory.families.mean_field.inner_loop import Gap1, eps1, sigma
from lemmalab.theory.families.mean_field.model import CU, delta, l

_PRINTED_RANGE = below(eps1, 2 * Gap1, "epsilon < 2 Gap, so that R1 > 0")
_REPAIRED_RANGE = at_most(eps1, fn.minimum(1, Gap1), "epsilon <= min(1, Gap)")
_NORM_BOUND = eps1 / (2 * sigma * fn.lambda_min(CU))


def _gap(bound: Term) -> Relation:
    return Relation(seen.gain_gap, "<=", bound, "cost gap", seen.SIMULATED[seen.gain_gap], trivial=Gap1)


def _distance(bound: Term) -> Relation:
    start = fn.frobenius(inner.K_start - inner.K_best)
    return Relation(seen.gain_distance, "<=", bound, "gain error", seen.SIMULATED[seen.gain_distance], trivial=start)


def _each_run(allowed: Relation, *parts: Relation) -> ForEach:
    return ForEach(l, Provided(allowed, WithProbability(delta, all_of(*parts))))


_STEP_BOUND = seen.gap_tried / (sigma * fn.lambda_min(CU))


def _for_all_gains(bound: Term) -> ForEach:
    step = at_most(fn.frobenius(seen.K_tried - inner.K_best), bound, "gain error <= gap/(sigma_min sigma_min)")
    return ForEach(l, ForAll((seen.K_tried,), seen.gains_near_best, step))


GAP = claim(
    "mfg.lemma1-gap",
    "Lemma 1: the cost gap",
    "At the printed r1, eta1, k1 and R1, the cost gap ends at most eps1/2, with probability 1 - delta1 R1.",
    kind="false in general",
    standing="as printed",
    source=Source(BASAR_TUTORIAL, "Lemma 1"),
    hypotheses=LEARNABLE,
    conclusion=_each_run(_PRINTED_RANGE, _gap(eps1 / 2)),
    twin=Twin("the run makes a hundredth of the updates", setting={inner.R1: fn.ceil(inner.PRINTED[inner.R1] / 100)}),
    reading=(
        OUR_CONSTANTS,
        EXACT_COST,
        "each population starts from K0 against F = 0, with eps1 = epsilon, delta1 = delta/R1",
    ),
    shown=(inner.k1, inner.R1),
)

NORM_STEP = claim(
    "mfg.lemma1-norm-step",
    "Lemma 1: from gap to gain error",
    "For every stabilising gain, |K - K*|_F is at most its cost gap over sigma_min(Sigma) sigma_min(CU).",
    kind="false in general",
    standing="as printed",
    source=Source(BASAR_TUTORIAL, "the step between the two inequalities of Lemma 1"),
    hypotheses=LEARNABLE,
    conclusion=_for_all_gains(_STEP_BOUND),
    twin=Twin("the bound is ten times as large", _for_all_gains(10 * _STEP_BOUND)),
    reading=("the source gives no proof: this is the step that its two bounds imply, here against F = 0",),
)

NORM = replace(
    GAP,
    id="mfg.lemma1-norm",
    title="Lemma 1: the gain error",
    statement="At the same parameters, |K - K*|_F ends at most eps1/(2 sigma_min(Sigma) sigma_min(CU)).",
    conclusion=_each_run(_PRINTED_RANGE, _distance(_NORM_BOUND)),
    twins=(Twin("the bound is raised to the fifth power", _each_run(_PRINTED_RANGE, _distance(_NORM_BOUND**5))),),
    rests_on=(NORM_STEP,),
)

REPAIRED = replace(
    GAP,
    id="mfg.lemma1-repaired",
    title="Lemma 1, repaired",
    statement=(
        "With the gain's true dimension p m (L + 1) for m L, and eps1 <= min(1, Gap), the cost gap ends at most eps1/2 "
        "and the squared error |K - K*|_F^2 at most eps1/(2 sigma_min(Sigma) sigma_min(CU))."
    ),
    kind="theorem",
    standing="repaired",
    conclusion=_each_run(_REPAIRED_RANGE, _gap(eps1 / 2), _distance(fn.sqrt(_NORM_BOUND))),
    twins=(Twin("the norm has the power 1/5 for 2", _each_run(_REPAIRED_RANGE, _distance(_NORM_BOUND**5))),),
    setting=inner.REPAIRED,
)
