"""Independent policy mirror descent. The talk gives two orders; every constant here is ours.

The regret bounds are often vacuous. The inequality for one step is the sharp test.
"""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Claim, Hypothesis, Twin, given
from lemmalab.theory.core.conclusions import Derived, Fact, Relation, all_of, argued, at_most, up_to
from lemmalab.theory.core.derivation import deferred
from lemmalab.theory.core.source import BARAKAT_TALK, Source
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.markov_games import descent
from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games.claims.sources import talk
from lemmalab.theory.families.markov_games.competition import interior
from lemmalab.theory.families.markov_games.derivations.topics import TOPICS
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, KL, Method, T, c

_ANALYSIS, _TABLE = talk("Nash Regret Analysis"), Source(BARAKAT_TALK, "Table 1")
_OURS = "the source gives orders only: the constants are ours, with phi_span for its phi_max"
_RUN = "the run starts from the case's policy; with no step in [pmd], it takes the largest that the regret bound allows"
_NEEDS = {KL: given(g.is_potential, interior), EUCLIDEAN: given(g.is_potential)}
_IN_RANGE = {
    KL: Hypothesis("eta <= 1/L", at_most(KL.eta * g.L, 1, "eta L <= 1")),
    EUCLIDEAN: Hypothesis("eta <= 2/(L A_sum)", at_most(EUCLIDEAN.eta * g.L * g.A_sum, 2, "eta L A_sum <= 2")),
}


def _gains(method: Method, promise: Term) -> Relation:
    label = "guaranteed less actual gain of the potential"
    return up_to(Call("max_entry", promise - method.gain), 0, label, method.worst_step)


def _improvement(method: Method, progress: str) -> Claim:
    gains = _gains(method, method.promise)
    if method is EUCLIDEAN:
        gains = argued(
            gains, "the iterates are rational, and the run is repeated exactly", at_most(descent.exact_shortfall, 0)
        )
    return claim(
        f"mpg.improvement-{method.name}",
        f"each {method.title} step gains potential",
        "For every step size and start law, a step raises the potential by at least the mean of G under the new "
        f"visitation, over 1 - gamma, where G = {progress}.",
        source=_ANALYSIS,
        hypotheses=_NEEDS[method],
        conclusion=gains,
        twin=Twin("the guaranteed gain is three times as large", _gains(method, 3 * method.promise)),
        reading=(_OURS, _RUN, "every start state is tested, which covers every start law"),
        shown=(method.tightness, method.eta, T),
    )


def _regret_below(method: Method, bound: Term) -> Relation:
    regret = Relation(method.regret, "<=", bound, "Nash regret", trivial=g.L, attained=True)
    return argued(
        regret, "the start is a fixed point of the step, so the regret is 0", Fact(descent.at_rest), at_most(0, bound)
    )


def _regret(method: Method, formula: str, *reading: str) -> Claim:
    return claim(
        f"mpg.regret-{method.name}",
        f"the {method.title} regret bound",
        f"If {_IN_RANGE[method].text}, the Nash regret is at most {formula}/(1 - gamma).",
        source=_ANALYSIS,
        hypotheses=(*_NEEDS[method], _IN_RANGE[method]),
        conclusion=_regret_below(method, method.bound),
        twin=Twin("the bound falls as 1/T^2", _regret_below(method, method.bound / (T * fn.sqrt(T)))),
        setting={c: descent.c_proved} if method is KL else {},
        reading=(_OURS, _RUN, *reading),
        shown=(method.eta, T),
    )


IMPROVEMENT = (
    _improvement(KL, "sum_i KL(pi_i, pi_i+)/eta + (1/eta - L) sum_i KL(pi_i+, pi_i)"),
    _improvement(EUCLIDEAN, "(1/eta - L A_sum/4) sum_i |pi_i+ - pi_i|^2"),
)
REGRET = (
    _regret(
        KL,
        "sqrt(2 kappa_tilde L/(c eta T))",
        "c is measured on the run; where balls cannot settle the greedy action, the least mass of a candidate is used",
    ),
    _regret(EUCLIDEAN, "sqrt(9 kappa_tilde L/(eta T))"),
)


def _altered(module: str, **changes: int) -> Derived:
    return Derived(deferred(f"markov_games.derivations.{module}", module, **changes))


TABLE_ORDERS = claim(
    "mpg.table-orders",
    "the talk's two orders",
    "At the steps 2/(L A_sum) and 1/(L sqrt N), our regret bounds reach epsilon after a constant times the talk's "
    "numbers of iterations. At the step 1/L the KL count needs no sqrt N.",
    source=_TABLE,
    conclusion=Derived(TOPICS["markov-orders"]),
    twin=Twin("the talk's counts have (1 - gamma)^3", _altered("orders", horizon=3)),
    reading=(_OURS, "what is proved is that the orders follow from the regret bounds, whose own proof is on paper"),
    rests_on=REGRET,
)

STEP_THRESHOLD = claim(
    "mpg.step-threshold",
    "the largest stable steps",
    "In the volunteer game, the multiplier of symmetric play at p = 1/N is 1 - 2 eta/eta*, with "
    "eta* = 4/(N (1 - 1/N)^(N-2)) for the Euclidean step and 2/(1 - 1/N)^(N-1) for the KL step.",
    source=_TABLE,
    conclusion=Derived(TOPICS["markov-thresholds"]),
    twin=Twin("both thresholds are doubled", _altered("thresholds", factor=2)),
    reading=("a fixed point attracts if its multiplier is below 1 in size, and repels if it is above",),
)


def _slopes(kl: Fraction) -> tuple[Relation, ...]:
    return tuple(
        at_most(
            fn.absolute(method.slope - slope), Fraction(1, 10), f"distance of the {method.title} slope from {slope}"
        )
        for method, slope in ((EUCLIDEAN, Fraction(-1)), (KL, kl))
    )


STEP_SLOPES = claim(
    "mpg.step-slopes",
    "stable steps against N, measured",
    "The volunteer game's largest stable step has the log-log slope -1 (Euclidean) or 0 (KL), to 0.1.",
    kind="property",
    source=_TABLE,
    conclusion=all_of(*_slopes(Fraction(0))),
    twin=Twin("the KL slope is -1/2", all_of(*_slopes(Fraction(-1, 2)))),
    reading=("runs in floating point on the volunteer game, with the numbers of players in pmd.sizes",),
    shown=(KL.slope, EUCLIDEAN.slope),
)
