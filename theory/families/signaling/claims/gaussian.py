"""Gaussian persuasion, and the sensor that informs a controller."""

from dataclasses import replace
from fractions import Fraction

from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import AllOf, Provided, Relation, all_of, argued, at_most, below, equal, up_to
from lemmalab.theory.core.terms import Call, Size, Term, Zero
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling import stage
from lemmalab.theory.families.signaling.claims.shared import derived, signaling_claim

_TOLERANCE = "the tolerance is `width` times the optimum, or times a millionth of one stage's cost if that is more"
_LEAST_INFORMATIVE = "where optimal rules tie, this is the least informative one"
_NEARLY = Fraction(999, 1000)
_BELOW_OPTIMUM = _NEARLY * g.optimum

COST_IDENTITY = signaling_claim(
    "sit.cost-identity",
    "the sender's cost is linear in the covariances",
    "Under any rule, the sender's cost is J_none + sum_k <V_k, S_k>, where S_k is the covariance of the estimate.",
    *derived("costs", "V has the other sign", formulas={**stage.PERSUASION, stage.V: -stage.PERSUASION[stage.V]}),
)
SENSOR_COST_IDENTITY = signaling_claim(
    COST_IDENTITY.id,
    COST_IDENTITY.title,
    "Under any linear-Gaussian sensor, its cost is J_full - sum_k <V_k, P_k>, where P_k is the covariance of the "
    "error.",
    *derived("sensor", "V has the other sign", formulas={**stage.SENSOR, stage.V: -stage.SENSOR[stage.V]}),
)

WEAK_DUALITY = signaling_claim(
    "sit.weak-duality",
    "the gap between the program and its dual",
    "The primal value less the dual value is sum_k <Z_k, D_k - P_k> + <Z_k - V_k - A'Z_{k+1}A, P_k>.",
    *derived("duality", "the dual value has the other sign", sign=-1),
)

SDP_VALUE = signaling_claim(
    "sit.sdp-value",
    "the optimum is enclosed to the width asked for",
    "The sender's least cost lies between the values of a feasible point and of a dual one, which are within the "
    "tolerance.",
    at_most(g.gap, g.tolerance, "primal less dual value"),
    Twin("the least cost is 0.1% below the program's value", at_most(g.J_best, _BELOW_OPTIMUM, "the optimum")),
    hypotheses=given(g.reacts),
    reading=(_TOLERANCE,),
)


def _enclosed(value: Term) -> AllOf:
    return all_of(
        up_to(value, g.upper_end, "eigenvalue formula <= primal value"),
        Relation(g.lower_end, "<=", value, "dual value <= eigenvalue formula", attained=True, minor=True),
    )


STATIC_EIGENVALUES = signaling_claim(
    "sit.static-eigenvalues",
    "one stage: the optimum from eigenvalues",
    "With one stage, J_none plus the negative eigenvalues of Sigma V lies in the enclosure of the program's value.",
    _enclosed(g.J_spectral),
    Twin("the eigenvalues are subtracted", _enclosed(2 * g.J_none - g.J_spectral)),
    hypotheses=given(g.reacts, g.one_stage, g.one_type),
    reading=(
        "with max_rank, only that many of the most negative eigenvalues count",
        "the enclosure must be no wider than the tolerance",
        _TOLERANCE,
    ),
)

_RULE = at_most(g.rule_excess, 2 * g.tolerance, "the rule's cost less the dual value")
NOISY_OPTIMAL = signaling_claim(
    "sit.linear-noisy-optimal",
    "a linear rule with noise is optimal",
    "The rule y_k = L_k x_k + noise that is recovered from the program costs at most twice the tolerance above "
    "the optimum.",
    _RULE,
    Twin("some rule costs 0.1% less than the optimum", at_most(g.linear_cost, _BELOW_OPTIMUM, "the best rule")),
    hypotheses=given(g.reacts),
    reading=(_TOLERANCE, "the rule's cost comes from a Kalman filter and the players' costs, and not from V"),
)

SENSOR_OPTIMAL = replace(
    NOISY_OPTIMAL,
    id="sit.lqg-linear-optimal",
    title="the optimum is the best among linear-Gaussian sensors",
    statement=(
        "No linear-Gaussian sensor costs less than the program's value, and in closed loop one comes within "
        "twice the tolerance."
    ),
    conclusion=all_of(
        _RULE, Relation(g.optimum - g.tolerance, "<=", g.rule_cost, "optimum <= closed-loop cost", minor=True)
    ),
    reading=(*NOISY_OPTIMAL.reading, "nothing is claimed against nonlinear sensors"),
)

NOISELESS_OPTIMAL = signaling_claim(
    "sit.linear-noiseless-optimal",
    "a linear rule without noise is optimal",
    "Some rule y_k = L_k x_k, with no noise, costs at most twice the tolerance above the optimum.",
    Relation(g.noiseless_cost, "<=", g.optimum + 2 * g.tolerance, "the best noiseless rule", witness=g.better_rule),
    Twin("it costs 0.1% less than the optimum", at_most(g.noiseless_cost, _BELOW_OPTIMUM, "the best noiseless rule")),
    hypotheses=given(g.reacts),
    kind="false in general",
    reading=(_TOLERANCE, 'this is the noiseless reading of "linear rules are optimal", which a paper need not intend'),
)


def _full_disclosure(curvature: Term) -> AllOf:
    optimal = argued(
        equal(g.J_best, g.J_full, "optimum = full disclosure"),
        "without its constant, which is the cost of full disclosure, the program has the value 0 exactly",
        equal(g.hiding_gain, 0, "gain of hiding"),
    )
    return all_of(
        Provided(at_most(curvature, 0, "every V <= 0"), optimal),
        Provided(below(0, curvature, "some V is not <= 0"), below(g.J_best, g.J_full, "optimum < full disclosure")),
    )


FULL_DISCLOSURE = signaling_claim(
    "sit.full-disclosure",
    "when full disclosure is optimal",
    "Full disclosure is optimal if and only if every V_k is negative semidefinite.",
    _full_disclosure(g.most_curved),
    Twin("the sign of V is changed", _full_disclosure(-g.most_curved)),
    hypotheses=given(g.reacts, g.one_type, g.any_rank, g.regular),
)

ROBUST_MINIMAX = signaling_claim(
    "sit.robust-minimax",
    "the worst weights on the types give the minimax value",
    "The least worst-case cost exceeds the least expected cost under the dual's type weights by at most thrice "
    "the tolerance.",
    at_most(g.minimax_excess, 3 * g.tolerance, "minimax less weighted value"),
    Twin("the weights are equal", setting={g.type_weights: Call("ones", Zero(g.types)) / Size(g.types)}),
    hypotheses=given(g.reacts, g.several_types),
    reading=(_TOLERANCE,),
)

COMMITMENT = signaling_claim(
    "sit.commitment-value",
    "commitment never costs the sender",
    "The sender's least cost with commitment is at most its cost in each Nash equilibrium that was found.",
    up_to(g.J_best, g.nash_cost, "with commitment"),
    Twin("the inequality is reversed", at_most(g.nash_cost, g.J_best, "in a Nash equilibrium")),
    hypotheses=given(g.reacts, g.one_stage, g.one_type),
    reading=(
        "the signals tried for equilibrium are none, the state, the receiver's action, and the sender's ideal one",
    ),
)

RULE_IS_NASH = signaling_claim(
    "sit.optimal-rule-is-nash",
    "the optimal rule needs no commitment",
    "The optimal rule and the reply to it form a Nash equilibrium: S Lambda'(Q_S Sigma - Lambda S) = 0.",
    equal(g.nash_residual, 0, "incentive to misreport"),
    Twin("the incentive is negative", below(g.nash_residual, 0, "incentive to misreport")),
    hypotheses=given(g.reacts, g.one_stage, g.one_type, g.any_rank),
    kind="false in general",
    reading=(_LEAST_INFORMATIVE,),
)

CANDIDATE = signaling_claim(
    "sit.candidate-optimal",
    "your own rule is optimal",
    "The rule in [candidate] costs the sender at most its `tolerance` more than the best rule.",
    Relation(g.shortfall_bounds, "<=", g.allowance, "shortfall", witness=g.better_rule),
    Twin("it beats the optimum by 0.1%", at_most(g.candidate_cost, _NEARLY * g.J_best, "its cost")),
    hypotheses=given(g.offered, g.reacts),
    kind="property",
    reading=("the default tolerance is twice that of the optimum", _TOLERANCE),
)
