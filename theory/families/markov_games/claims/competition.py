"""Zero-sum games and no-regret play. The tutorial names these results and gives no formula, so the bounds are ours."""

from dataclasses import replace

from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import (
    AllOf,
    Fact,
    Provided,
    Relation,
    WithProbability,
    all_of,
    argued,
    at_most,
    equal,
    up_to,
)
from lemmalab.theory.core.functions import max_over
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Term
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.markov_games import competition as c
from lemmalab.theory.families.markov_games.claims.sources import tutorial
from lemmalab.theory.families.markov_games.game import epsilon, gamma, i

_COMPETITIVE = tutorial("Competitive MARL & Finite-sample Analysis")
_CORRELATED = Source(BASAR_TUTORIAL, "the mention of correlated equilibria")


def _enclosed(error: Term) -> AllOf:
    relations = (
        replace(up_to(c.guaranteed, c.shapley_value, "guaranteed <= value"), minor=True),
        replace(up_to(c.shapley_value, c.conceded, "value <= conceded"), minor=True),
        up_to(c.value_error, error, "distance from the value"),
    )
    summary = "the two best responses agree exactly, so the policies are a saddle point and have the game's value"
    saddle = equal(c.guaranteed, c.conceded, "guaranteed = conceded")
    return all_of(*(argued(relation, summary, saddle) for relation in relations))


SHAPLEY = claim(
    "marl.shapley-value",
    "best responses enclose the value",
    "The value lies between the best responses to any two stationary policies, and any V is within "
    "|TV - V|/(1 - gamma) of it.",
    source=_COMPETITIVE,
    hypotheses=given(c.constant_sum),
    conclusion=_enclosed(c.shapley_residual / (1 - gamma)),
    twin=Twin("the factor 1/(1 - gamma) is left out", _enclosed(c.shapley_residual)),
    reading=("the policies are the case's, and V is their value",),
)

FITTED_Q = claim(
    "marl.fitted-q",
    "errors of decentralized fitted Q",
    "The last error e_K is at most gamma^K e_0 + sum_k gamma^(K-1-k) eps_k, and a maximin policy loses at most "
    "2 e_K/(1 - gamma). Mixing l times leaves at most rho_C^(l/2) of the agents' spread.",
    source=_COMPETITIVE,
    hypotheses=given(c.constant_sum),
    conclusion=all_of(
        up_to(c.last_error, c.PROPAGATED, "error of Q"),
        replace(up_to(c.maximin_loss, 2 * c.last_error / (1 - gamma), "loss of the maximin policy"), minor=True),
        replace(up_to(c.disagreement, c.team_rate**c.mixings * c.spread, "squared error of mixing"), minor=True),
    ),
    twin=Twin("the rounds add no error", up_to(c.last_error, gamma**c.K * c.first_error, "error of Q")),
    reading=(
        "each eps_k is measured on the run of [fitted_q], and need not stay bounded",
        "the first player is a team that can correlate its members' actions",
    ),
)

FITTED_Q_SAMPLES = claim(
    "marl.fitted-q-samples",
    "the sample bound of tabular fitted Q",
    "With probability 1 - delta, the last error e_K is at most gamma^K e_0 + (gamma span(V*) "
    "sqrt(log(2 Z b/delta)/(2n)) + sigma^l sqrt(N) R/(2(1 - gamma)))/(1 - gamma).",
    source=_COMPETITIVE,
    hypotheses=given(c.constant_sum, c.sampled, c.tabular),
    conclusion=all_of(
        Provided(Fact(c.few_counts), at_most(c.failure_chance, c.delta, "chance of failure")),
        Provided(
            Fact(c.many_counts), WithProbability(c.delta, at_most(c.sampled_errors, c.sample_bound, "error of Q"))
        ),
    ),
    twin=Twin("there is no square root", setting={c.sampling_error: c.HOEFFDING * gamma * c.value_span}),
    reading=(
        "each of Z entries has n samples; b is 1 for one batch and K for fresh draws; N agents mix l times a round",
        "sigma = |C - 11'/N|, and R is the span of the agents' rewards together with 1 - gamma times the start",
        "the network is fixed, and the algorithm does not round",
    ),
    shown=(c.sample_bound,),
)


def _violated(by: Term, bound: Term, label: str) -> Relation:
    return Relation(by, "<=", bound, label, trivial=max_over(i, c.reward_span), attained=True)


NO_REGRET_CCE = claim(
    "marl.no-regret-cce",
    "Hedge nears a coarse correlated equilibrium",
    "The time average of Hedge's product laws violates the coarse correlated conditions by at most "
    "max_i log(1/min pi_i)/(eta T) + eta span(r_i)^2/8.",
    source=_CORRELATED,
    hypotheses=given(c.one_state, c.interior),
    conclusion=_violated(c.cce_violation, c.HEDGE, "CCE violation"),
    twin=Twin("the bound is divided by T", _violated(c.cce_violation, c.HEDGE / c.hedge_T, "CCE violation")),
    reading=("Hedge is the KL run of [pmd] from the case's policy, and the average is over iterates 0 to T - 1",),
    shown=(c.hedge_eta, c.hedge_T),
)

NO_REGRET_CE = replace(
    NO_REGRET_CCE,
    id="marl.no-regret-ce",
    title="Hedge nears a correlated equilibrium",
    statement="The same bound holds for the violation of the correlated conditions.",
    kind="false in general",
    conclusion=_violated(c.ce_violation, c.HEDGE, "CE violation"),
    twins=(Twin("the bound is divided by T", _violated(c.ce_violation, c.HEDGE / c.hedge_T, "CE violation")),),
    reading=(*NO_REGRET_CCE.reading, "a tempting extension, which the source does not claim"),
)

JOINT = claim(
    "marl.coarse-correlated",
    "the joint policy is an epsilon-CCE",
    "No player gains more than epsilon by leaving the case's joint_policy for a policy of her own.",
    kind="property",
    source=_CORRELATED,
    conclusion=up_to(c.joint_gap, epsilon, "gain from leaving", c.joint_deviation),
    twin=Twin("the gain is at most half of epsilon", up_to(c.joint_gap, epsilon / 2, "gain from leaving")),
)
