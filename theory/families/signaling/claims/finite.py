"""Finite games: a leader who commits to a mixture of rows, and a sender who commits to a signal.

Relations compare costs, so with `sense = "max"` their two sides are the payoffs' negatives.
"""

from dataclasses import replace

import sympy

from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import Fact, Relation, at_most, below, equal
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.signaling.claims import gaussian
from lemmalab.theory.families.signaling.claims.shared import signaling_claim, stackelberg_claim
from lemmalab.theory.families.signaling.gaussian import allowance, offered, shortfall
from lemmalab.theory.families.stackelberg import cvxpy_agrees, cvxpy_distance

rows, columns = sympy.symbols("rows columns", integer=True, positive=True)
sense = Symbol("sense", "s", "1 for costs, and -1 for payoffs")

optimistic = Symbol("optimistic_value", r"v_{\mathrm{opt}}", "the value if ties go to the one who commits")
pessimistic = Symbol("pessimistic_value", r"v_{\mathrm{pess}}", "the value if ties go against that player")
candidate_value = Symbol("candidate_value", r"v_{\mathrm{c}}", "the value of your candidate, with ties in its favour")
better = Symbol("better", "", "an optimal commitment, with its value")

mixture = Symbol("mixture", "x", "an optimal mixture of rows, if ties go to the leader", (rows,))
reply = Symbol("reply", "y", "the follower's reply to it, as a mixture of columns", (columns,))
wished = Symbol("wished reply", "", "the column that is then best for the leader, likewise", (columns,))
attained = Symbol("pessimistic_attained", r"\chi", "1 if a mixture attains the pessimistic value, and else 0")
attainment = Symbol("attainment", "", "a mixture attains the pessimistic value")
pure_optimistic = Symbol("pure_optimistic_value", r"w_{\mathrm{opt}}", "the optimistic value over pure rows")
pure_pessimistic = Symbol("pure_pessimistic_value", r"w_{\mathrm{pess}}", "the pessimistic value over pure rows")
passing = Symbol("passing", "", "the worst guarantee of a row that passes the printed inequality")
passing_pair = Symbol("passing_pair", "", "that row, and the column that it passes with")
correlated = Symbol("correlated", "", "the leader's least cost in any correlated equilibrium")
has_pure_nash = Symbol("has_pure_nash", "", "there is a Nash equilibrium in pure strategies")
pure_nash = Symbol("pure_nash", "", "the leader's least cost in a pure Nash equilibrium")
pure_nash_pair = Symbol("pure_nash_pair", "", "that equilibrium")

scheme = Symbol("signal", r"\pi", "an optimal signal: the chance of each recommendation in each state", (rows, columns))
none = Symbol("no_information_value", r"v_{\mathrm{none}}", "the sender's value if nothing is disclosed")
full = Symbol("full_information_value", r"v_{\mathrm{full}}", "the sender's value if all is disclosed")
scheme_value = Symbol("signal_value", "", "the value of that signal, when the receiver replies to each posterior")
dual = Symbol("dual_value", "", "the value of the dual linear program")


def _cost(value: Term) -> Term:
    return sense * value


_COSTS = 'with sense = "max", the two sides are the negatives of payoffs'

DEFINITION = stackelberg_claim(
    "stackelberg.definition-as-printed",
    "the printed definition is the pessimistic one",
    "If a row and a column cost the leader no more than any row's worst reply does, that row is "
    "pessimistically optimal.",
    Relation(passing, "<=", _cost(pure_pessimistic), "guarantee of a row that passes", witness=passing_pair),
    Twin("the inequality is strict", below(passing, _cost(pure_pessimistic), "guarantee of a row that passes")),
    kind="false in general",
    reading=("strategies are pure", _COSTS),
    standing="as printed",
)

VALUES_AGREE = stackelberg_claim(
    "stackelberg.values-agree",
    "ties do not matter",
    "The optimistic and the pessimistic value are equal.",
    equal(optimistic, pessimistic, "optimistic = pessimistic"),
    Twin("the optimistic one is strictly better", below(_cost(optimistic), _cost(pessimistic), "optimistic cost")),
    kind="false in general",
)

ATTAINED = stackelberg_claim(
    "stackelberg.pessimistic-attained",
    "a pessimistic equilibrium exists",
    "Some mixture of rows attains the pessimistic value, which is an infimum.",
    Fact(attainment),
    Twin("none does", equal(attained, 0, "attained")),
    kind="false in general",
)

BEATS_NASH = stackelberg_claim(
    "stackelberg.leader-beats-nash",
    "leading never costs, if ties go to the leader",
    "The optimistic leader's cost is at most its cost in every Nash equilibrium, and even in every correlated one.",
    at_most(_cost(optimistic), correlated, "the leader's cost"),
    Twin("the inequality is reversed", at_most(correlated, _cost(optimistic), "in an equilibrium")),
    reading=(_COSTS,),
)

PESSIMIST_BEATS_NASH = stackelberg_claim(
    "stackelberg.pessimist-beats-nash",
    "leading never costs, even if ties go against the leader",
    "Over pure strategies, the pessimistic leader's cost is at most its cost in every Nash equilibrium.",
    Relation(_cost(pure_pessimistic), "<=", pure_nash, "the leader's cost", witness=pure_nash_pair),
    Twin("the inequality is reversed", at_most(pure_nash, _cost(pure_pessimistic), "in an equilibrium")),
    hypotheses=given(has_pure_nash),
    kind="false in general",
    reading=(_COSTS,),
)

distance = cvxpy_distance()
CVXPY_AGREES = cvxpy_agrees(
    distance,
    Twin("the follower takes the column that the leader likes best", setting={reply: wished}),
    (),
    "the leader plays its optimistic mixture, and cvxpy solves a linear program over the follower's mixtures",
)

LEADER_CANDIDATE = stackelberg_claim(
    "stackelberg.candidate-optimal",
    "your own commitment is optimal",
    "What [candidate] commits to falls short of the optimistic value by at most its `tolerance`, which is 0 by "
    "default.",
    Relation(shortfall, "<=", allowance, "shortfall", witness=better),
    Twin("it beats the optimum", below(shortfall, 0, "shortfall")),
    hypotheses=given(offered),
    kind="property",
)
SENDER_CANDIDATE = replace(
    LEADER_CANDIDATE, id=gaussian.CANDIDATE.id, title=gaussian.CANDIDATE.title, source=gaussian.CANDIDATE.source
)

PERSUASION_VALUE = signaling_claim(
    "sit.finite-persuasion-value",
    "the primal and dual values agree",
    "The value of the signal that the linear program gives, found from the receiver's replies, equals that of "
    "the dual.",
    equal(scheme_value, dual, "signal's value = dual value"),
    Twin("the dual has the other sign", equal(scheme_value, -dual, "signal's value = dual value")),
)

COMMITMENT = signaling_claim(
    gaussian.COMMITMENT.id,
    gaussian.COMMITMENT.title,
    "The sender's cost with commitment is at most its cost when it babbles, which is always a Nash equilibrium.",
    at_most(_cost(optimistic), _cost(none), "with commitment"),
    Twin("the inequality is reversed", at_most(_cost(none), _cost(optimistic), "when it babbles")),
    reading=(_COSTS,),
)
