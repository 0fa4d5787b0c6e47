"""Several senders who commit at once, before one receiver."""

import sympy

from lemmalab.theory.core.claim import Hypothesis, Twin, given
from lemmalab.theory.core.conclusions import ForEach, Relation, at_most, below, up_to
from lemmalab.theory.core.terms import Call, Index, Number, Symbol
from lemmalab.theory.families.signaling.claims.shared import derived, signaling_claim
from lemmalab.theory.families.signaling.gaussian import reacts

senders = Symbol("senders", "[m]", "the senders")
i = Index("i", senders, sympy.Symbol("m", integer=True, positive=True))
several = Symbol("several", "", "there are several senders")

cost = Symbol("sender_cost", "J_{#1}", "a sender's cost", indices=[i])
gain = Symbol("deviation_gain", r"\epsilon_{#1}", "what a sender saves by its best deviation", indices=[i])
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
_NO_GAIN = ForEach(i, Relation(gain, "<=", Number(0), "saving by deviating", witness=deviation))

EQUILIBRIUM = signaling_claim(
    "sit.senders-equilibrium",
    "the senders' signals are an equilibrium",
    "No sender lowers its cost by any other rule, linear or not, while the others keep theirs.",
    _NO_GAIN,
    Twin("each deviation costs something", ForEach(i, below(gain, 0, "saving by deviating"))),
    hypotheses=given(reacts),
    kind="property",
)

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
    hypotheses=(*given(reacts), Hypothesis("the signals are an equilibrium", _NO_GAIN)),
    kind="false in general",
    reading=("where cooperative optima tie, the one that is worst for the receiver counts",),
)
