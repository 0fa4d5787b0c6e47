"""Values, equilibria and potentials.

The talk's test for an equilibrium has its two terms swapped. Two tempting shortcuts to a potential are false.
"""

from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import Derived, Fact, ForEach, Relation, argued, equal, up_to
from lemmalab.theory.core.terms import Term
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games.claims.sources import talk
from lemmalab.theory.families.markov_games.derivations.topics import TOPICS

_NASH, _POTENTIAL = talk("Mathematical Framework for MARL"), talk("Markov Potential Games")
_AT_POLICY = "judged at the case's policy alone"
_CHANGE = g.performance_difference(g.deviation_visits, g.deviation_advantage)
_STAGES = Twin("it is the stage games that have potentials", Fact(g.stages_potential))


def _changes_by(amount: Term) -> Relation:
    return equal(g.deviation_gain, amount, "change of value = weighted advantage")


_IDENTITY = argued(
    _changes_by(_CHANGE),
    "the two sides are identical wherever the values solve their Bellman equations",
    Derived(TOPICS["markov-values"]),
)


PERFORMANCE_DIFFERENCE = claim(
    "mpg.performance-difference",
    "the performance difference lemma",
    "A player who deviates alone changes her value by the mean of her old averaged advantage, under her new "
    "policy and its visitation, over 1 - gamma.",
    source=talk("Independent PMD"),
    conclusion=ForEach(g.i, _IDENTITY),
    twin=Twin("the factor 1/(1 - gamma) is left out", ForEach(g.i, _changes_by(_CHANGE * (1 - g.gamma)))),
    reading=("each player goes from the case's policy to her `deviation`, or else to a best response",),
)

NASH = claim(
    "mpg.nash",
    "the policy is an epsilon-Nash equilibrium",
    "No player gains more than epsilon by deviating alone from the case's policy.",
    kind="property",
    standing="repaired",
    source=_NASH,
    conclusion=Relation(g.settled_gap, "<=", g.epsilon, "Nash gap", witness=g.settled_deviation),
    twin=Twin("the gap is at most half of epsilon", up_to(g.nash_gap, g.epsilon / 2, "Nash gap")),
)

NASH_AS_PRINTED = claim(
    "mpg.nash-as-printed",
    "the printed test for an equilibrium",
    "If V(pi) - V(pi_i', pi_-i) <= epsilon for every deviation, the Nash gap is at most epsilon.",
    kind="false in general",
    standing="as printed",
    source=_NASH,
    conclusion=up_to(g.nash_gap, g.printed_epsilon, "Nash gap", g.best_deviation),
    twin=Twin("the gap is at most half of it", up_to(g.nash_gap, g.printed_epsilon / 2, "Nash gap")),
    reading=(f"{_AT_POLICY}, with the least epsilon that passes the printed test",),
)

IS_POTENTIAL = claim(
    "mpg.is-potential",
    "the game has a Markov potential",
    "In every state, one function of the policies changes as the value of any player who deviates alone.",
    kind="property",
    standing="as printed",
    source=_POTENTIAL,
    conclusion=Fact(g.is_potential),
    twin=_STAGES,
)

STAGES_SUFFICE = claim(
    "mpg.stage-potential-suffices",
    "potential stage games suffice",
    "If every stage game is an exact potential game, the game is a Markov potential game.",
    kind="false in general",
    source=_POTENTIAL,
    hypotheses=given(g.stages_potential),
    conclusion=Fact(g.is_potential),
    twin=Twin("then there is no potential", equal(g.is_mpg, 0, "is_mpg = 0")),
    reading=("a tempting shortcut, which the source does not claim",),
)

PURE_CYCLES_SUFFICE = claim(
    "mpg.pure-cycles-suffice",
    "deterministic four-cycles suffice",
    "If every four-cycle of deterministic policies sums to zero, the game is a Markov potential game.",
    kind="false in general",
    source=_POTENTIAL,
    hypotheses=given(g.pure_cycles_vanish),
    conclusion=Fact(g.is_potential),
    twin=_STAGES,
    reading=STAGES_SUFFICE.reading,
)

STRUCTURED = claim(
    "mpg.structured-equals-dense",
    "load laws agree with the dense table",
    "The laws of the loads give each player the same averaged rewards and transitions as the table.",
    source=talk("Example: Dynamic load balancing"),
    hypotheses=given(g.small),
    conclusion=equal(g.dense_averages, g.structured_averages, "dense = structured"),
    twin=Twin("they differ by the discount", equal(g.dense_averages, g.gamma * g.structured_averages, "dense")),
    reading=(f"{_AT_POLICY}, for one member of each population",),
)
