"""The tutorial's numerical experiment: the algorithm at practical parameters, far below the prescribed ones."""

from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.conclusions import Fact, all_of, below
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field import observed as seen
from lemmalab.theory.families.mean_field.claims.hypotheses import EQUILIBRIUM, LEARNABLE

PRACTICAL = claim(
    "mfg.zso-practical",
    "the algorithm at practical sizes",
    "Algorithm 1 with the printed estimator, at the parameters of the case's [learning] table, stays stable and "
    "ends with mean errors below F_tolerance in F and C_tolerance in C.",
    kind="property",
    source=Source(BASAR_TUTORIAL, 'the slide "Numerical Analysis"'),
    hypotheses=(EQUILIBRIUM, *LEARNABLE),
    conclusion=all_of(
        Fact(seen.runs_stable),
        below(seen.F_error_sampled, seen.F_tolerance, "error of F"),
        below(seen.C_error_sampled, seen.C_tolerance, "error of C"),
    ),
    twin=Twin("the error of F is a hundredth", below(seen.F_error_sampled, seen.F_tolerance / 100, "error of F")),
    reading=("seeded floating-point runs on the exact cost: they test the algorithm, not the lemmas",),
)
