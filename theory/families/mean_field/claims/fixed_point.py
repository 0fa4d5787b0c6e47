"""The equations that characterise the equilibrium, and the condition under which iterating them converges."""

from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.conclusions import Derived, Fact, all_of, below
from lemmalab.theory.core.derivation import deferred
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field.claims.hypotheses import EQUILIBRIUM
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.equilibrium import FORMULAS, K2, T1, T2
from lemmalab.theory.families.mean_field.observed import has_ball

WRONG_FIXED_POINT = deferred(
    "mean_field.derivations.fixed_point", "fixed_point", formulas={**FORMULAS, K2: -FORMULAS[K2]}
)

FIXED_POINT = claim(
    "mfg.fixed-point",
    "the equilibrium equations",
    "Against means that move by Z+ = F Z + C, the policy u = -K1 (z, Z) - K2 is a best response, and the means "
    "that it produces are those means exactly when F = H + E Y(F) F and C = E (I - H')^-1 (Y C + b).",
    source=Source(BASAR_TUTORIAL, "the form of the equilibrium in Proposition 1"),
    conclusion=Derived(TOPICS["fixed-point"]),
    twin=Twin("one sign is changed", Derived(WRONG_FIXED_POINT)),
)

CONTRACTION = claim(
    "mfg.contraction",
    "the updates of F and C contract",
    "The map on F takes a ball of radius F_ball < 1 into itself with modulus T1 < 1, and T2 < 1.",
    kind="property",
    source=Source(BASAR_TUTORIAL, "the constants T1 and T2 of Theorem 3"),
    hypotheses=(EQUILIBRIUM,),
    conclusion=all_of(Fact(has_ball), below(T1, 1, "T1 < 1"), below(T2, 1, "T2 < 1")),
    twin=Twin("T2 is ten times as large", below(10 * T2, 1, "10 T2 < 1")),
    reading=("the source does not define T1 and T2: they are ours, and sufficient for convergence but not necessary",),
)
