"""Proposition 1: an equilibrium exists and is unique.

It is false as printed. The smallest counterexample has two populations with two states each.
"""

from dataclasses import replace

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Hypothesis, Twin, given
from lemmalab.theory.core.conclusions import AnyOf, Fact
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.equilibrium import CZ_all, M, S
from lemmalab.theory.families.mean_field.model import l

_STANDARD = given(observed.controllable, observed.observable)

PRINTED = claim(
    "mfg.prop1",
    "Proposition 1: one equilibrium exists",
    "If each (A, B) is controllable and each (A, sqrt Q) observable, an equilibrium exists and is unique.",
    kind="false in general",
    standing="as printed",
    source=Source(BASAR_TUTORIAL, "Proposition 1"),
    hypotheses=_STANDARD,
    conclusion=Fact(observed.unique_equilibrium),
    twin=Twin("the coupling to the means is ten times as strong", setting={M: fn.diagonal_over(l, S) - 10 * CZ_all}),
    reading=(
        '"exists and is unique" is read as: every initial mean has exactly one bounded equilibrium, all with one '
        "limit; the best response is the tracking solution, since an average cost ignores transients",
    ),
)

REPAIRED = replace(
    PRINTED,
    id="mfg.prop1-repaired",
    title="Proposition 1, with a coupling condition",
    statement=(
        "Proposition 1 holds if also the states are scalars, or if some D = diag(w_l I) > 0 and c > 0 give "
        "D M + M'D >= c D Q, as symmetric weights do."
    ),
    kind="theorem",
    standing="repaired",
    hypotheses=(
        *_STANDARD,
        Hypothesis(
            "the states are scalars, or D M + M'D >= c D Q for some weights",
            AnyOf((Fact(observed.scalar_states), Fact(observed.balanced))),
        ),
    ),
)
