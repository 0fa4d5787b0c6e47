"""Several senders who commit at once, before one receiver."""

from dataclasses import replace

import sympy

from lemmalab.theory.core.claim import Hypothesis, Twin, given
from lemmalab.theory.core.conclusions import ForEach, Provided, Relation, at_most, below, up_to
from lemmalab.theory.core.terms import Call, Index, Symbol
from lemmalab.theory.families.signaling.claims.shared import derived, signaling_claim
from lemmalab.theory.families.signaling.gaussian import one_stage, reacts

senders = Symbol("senders", "[m]", "the senders")
i = Index("i", senders, sympy.Symbol("m", integer=True, positive=True))
several = Symbol("several", "", "there are several senders")

cost = Symbol("sender_cost", "J_{#1}", "a sender's cost", indices=[i])
gain = Symbol("deviation_gain", r"\epsilon_{#1}", "what a sender saves by its best deviation", indices=[i])
gain_bounds = Symbol("gain bounds", gain.latex, "proved bounds on that saving", indices=[i])
tolerance = Symbol("gain tolerance", r"\tau_{#1}", "the saving that is not counted", indices=[i])
stage_gain = Symbol(
    "stage_gain",
    r"\epsilon^{\mathrm{stage}}_{#1}",
    "the most that it saves in a stage by that stage's signal",
    indices=[i],
)
deviation = Symbol("deviation", "", "a signal that saves it nearly that", indices=[i])
receiver_cost = Symbol("receiver_cost", "J_R", "the receiver's cost")
cooperative = Symbol("cooperative_cost", r"J_{\mathrm{coop}}", "the least weighted sum of the senders' costs")
cooperative_range = Symbol(
    "cooperative_receiver_cost_range",
    r"J_{R,\mathrm{coop}}",
    "least and greatest cost of the receiver under cooperation",
    (2,),
)
_worst = Call("max_entry", cooperative_range)
_NO_GAIN = ForEach(i, Relation(gain_bounds, "<=", tolerance, "saving by deviating", witness=deviation))

EQUILIBRIUM = signaling_claim(
    "sit.senders-equilibrium",
    "the senders' signals are an equilibrium",
    "No sender lowers its cost by any other rule, linear or not, while the others keep theirs.",
    _NO_GAIN,
    Twin("each deviation costs something", ForEach(i, below(gain, 0, "saving by deviating"))),
    hypotheses=given(reacts),
    kind="property",
    reading=(
        "with one stage any saving counts; with several, only one above `width` times the number of stages times the "
        "size of one stage's cost",
    ),
)
MYOPIC = Twin(
    "it is enough that no sender can lower the current stage's cost",
    Provided(ForEach(i, at_most(stage_gain, 0, "saving in one stage")), _NO_GAIN),
)
EQUILIBRIUM = replace(EQUILIBRIUM, twins=(*EQUILIBRIUM.twins, MYOPIC))

FULL_DISCLOSURE = signaling_claim(
    "sit.senders-full-disclosure",
    "full disclosure by all is an equilibrium",
    "If another sender discloses the state, a sender's cost does not depend on its own signal.",
    *derived("senders", "the other sender's signal is only half decoded", share=sympy.Rational(1, 2)),
    hypotheses=given(several),
)

COMPETITION = signaling_claim(
    "sit.competition-helps-receiver",
    "competition helps the receiver",
    "In this equilibrium the receiver's cost is no more than if the senders cooperated.",
    up_to(receiver_cost, _worst, "the receiver's cost"),
    Twin("the inequality is reversed", at_most(_worst, receiver_cost, "under cooperation")),
    hypotheses=(*given(reacts, one_stage), Hypothesis("the signals are an equilibrium", _NO_GAIN)),
    kind="false in general",
    reading=("where cooperative optima tie, the one that is worst for the receiver counts",),
)
