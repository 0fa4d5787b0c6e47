"""Lemma 2: one run of ZSO learns the offset.

As printed, the estimator's factor m L lengthens the step by m L / p, which can overshoot.
"""

from dataclasses import replace

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import ForEach, Provided, Relation, WithProbability, all_of, below
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.claims.hypotheses import EQUILIBRIUM, EXACT_COST, OUR_CONSTANTS
from lemmalab.theory.families.mean_field.inner_loop import Gap2, eps2, nu
from lemmalab.theory.families.mean_field.model import delta, l
from lemmalab.theory.families.mean_field.observed import SIMULATED, noisy, offset_best, offset_distance, offset_gap

_BOUNDS = all_of(
    Relation(offset_gap, "<=", eps2 / 2, "cost gap", SIMULATED[offset_gap], trivial=Gap2),
    Relation(
        offset_distance, "<=", fn.sqrt(eps2 / nu), "offset error", SIMULATED[offset_distance], fn.norm(offset_best)
    ),
)
_CONCLUSION = ForEach(
    l, Provided(below(eps2, 4 * Gap2, "epsilon < 4 Gap, so that R2 > 0"), WithProbability(delta, _BOUNDS))
)

PRINTED = claim(
    "mfg.lemma2",
    "Lemma 2: the offset",
    "At the printed r2, eta2, k2 and R2, the cost gap ends at most eps2/2 and the offset's error at most "
    "sqrt(eps2/nu), with probability 1 - delta2 R2.",
    kind="false in general",
    standing="as printed",
    source=Source(BASAR_TUTORIAL, "Lemma 2"),
    hypotheses=(EQUILIBRIUM, *given(noisy)),
    conclusion=_CONCLUSION,
    twin=Twin("the learning rate is a tenth", setting={inner.step2: inner.ENVELOPE[inner.step2] / 10}),
    reading=(
        OUR_CONSTANTS,
        EXACT_COST,
        "each population starts from offset 0 at the equilibrium's F, C and gain, with eps2 = epsilon, "
        "delta2 = delta/R2",
    ),
    shown=(inner.k2, inner.R2),
)

REPAIRED = replace(
    PRINTED,
    id="mfg.lemma2-repaired",
    title="Lemma 2, repaired",
    statement="Lemma 2 holds with the offset's true dimension p for m L in the estimator, and for m in k2.",
    kind="theorem",
    standing="repaired",
    setting=inner.REPAIRED,
)
