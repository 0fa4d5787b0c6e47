"""Theorem 3: Algorithm 1 learns the equilibrium.

As printed, eps1 is linear in epsilon, which rests on the missing square in Lemma 1; it must be quadratic. The union
bound omits the L populations and the two phases, and the first loop makes one update fewer than S1 counts.
"""

from dataclasses import replace

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Hypothesis, Twin
from lemmalab.theory.core.conclusions import (
    Conclusion,
    Fact,
    ForEach,
    Provided,
    Relation,
    WithProbability,
    all_of,
    at_most,
    below,
)
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed as seen
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.claims import lemma1, lemma2
from lemmalab.theory.families.mean_field.claims.hypotheses import EQUILIBRIUM, EXACT_COST, LEARNABLE, OUR_CONSTANTS
from lemmalab.theory.families.mean_field.equilibrium import K1, K2, T2, C, F
from lemmalab.theory.families.mean_field.model import delta, epsilon, l

_HYPOTHESES = (
    EQUILIBRIUM,
    *LEARNABLE,
    Hypothesis(
        "the updates contract on the ball of radius f = F_ball + epsilon/2",
        all_of(
            Fact(seen.has_ball), below(outer.f, 1, "f < 1"), below(outer.T1_wide, 1, "T1 < 1"), below(T2, 1, "T2 < 1")
        ),
    ),
)
_READING = (
    OUR_CONSTANTS,
    "so are T1, T2 and D2 to D5",
    EXACT_COST,
    "the simulator is exact and starts from F = 0 and C = 0",
)


def _error(observed: Symbol, bound: Term, label: str, start: Term) -> Relation:
    return Relation(observed, "<=", bound, label, seen.SIMULATED[observed], trivial=fn.frobenius(start))


def _conclusion(*implied: Conclusion) -> Conclusion:
    return WithProbability(
        delta,
        all_of(
            _error(seen.F_error, epsilon, "error of F", F),
            ForEach(l, _error(seen.K1_error, outer.D2 * epsilon, "gain error", K1 - inner.K_start)),
            Relation(seen.F_largest, "<", Number(1), "spectral radius of each F", minor=True),
            Provided(
                at_most(epsilon, outer.EPSILON_CAP, "the bounds on C and the offsets: their cap on epsilon"),
                all_of(
                    _error(seen.C_error, outer.D4 * epsilon, "error of C", C),
                    ForEach(l, _error(seen.K2_error, outer.D5 * epsilon, "offset error", K2)),
                    *implied,
                ),
            ),
        ),
    )


# This only repeats the last two bounds. Where the steps overshoot, one of them fails, though no one can say which.
_BOTH = ForEach(l, Relation(seen.joint_error, "<=", epsilon, "errors of C and the offset together", minor=True))

PRINTED = claim(
    "mfg.thm3",
    "Theorem 3: the whole algorithm",
    "At the printed S_i, eps_i and delta_i, with probability 1 - delta, every F is stable, the last is within "
    "epsilon of F* and the gains within D2 epsilon; for small epsilon, C is within D4 epsilon and the offsets "
    "within D5 epsilon.",
    kind="false in general",
    standing="as printed",
    source=Source(BASAR_TUTORIAL, "Theorem 3"),
    hypotheses=(
        *_HYPOTHESES,
        Hypothesis(
            "the printed S1 and S2 are positive",
            all_of(
                below(epsilon, 2 * fn.frobenius(F), "epsilon < 2 |F*|"),
                below(epsilon, 2 * fn.norm(C), "epsilon < 2 |C*|"),
            ),
        ),
    ),
    conclusion=_conclusion(_BOTH),
    twin=Twin("there are only two rounds on the gains", setting={outer.S1: Number(2)}),
    setting=outer.PRINTED_RUNS,
    reading=(*_READING, "a run whose printed R is not positive makes no update"),
    shown=(outer.S1, outer.S2, seen.evaluations),
    rests_on=(lemma1.NORM_STEP, lemma2.PRINTED),
)

REPAIRED = replace(
    PRINTED,
    id="mfg.thm3-repaired",
    title="Theorem 3, repaired",
    statement=(
        "Theorem 3 holds with the repaired lemmas, eps1 = (1 - T1)^2 epsilon^2/(4 sum_l w_l |B_l|^2), "
        "delta_i = delta/(2 L S_i R_i), and two more rounds on the gains."
    ),
    kind="theorem",
    standing="repaired",
    hypotheses=_HYPOTHESES,
    conclusion=_conclusion(),
    setting=outer.REPAIRED,
    reading=(*_READING, "a run is skipped if its initial gap is at most eps_i/2"),
    rests_on=(lemma1.REPAIRED, lemma2.REPAIRED),
)
