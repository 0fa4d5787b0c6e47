"""Networked actor-critic and its variants.

A rest point is compared exactly. Convergence is a seeded run, which can support a claim and cannot count against it.
"""

from dataclasses import replace

from lemmalab.theory.core.claim import Hypothesis, Twin, given
from lemmalab.theory.core.conclusions import (
    AllOf,
    Derived,
    Fact,
    ForEach,
    Relation,
    all_of,
    argued,
    at_most,
    below,
    equal,
    up_to,
)
from lemmalab.theory.core.derivation import deferred
from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.markov_games import network as n
from lemmalab.theory.families.markov_games.claims.sources import tutorial
from lemmalab.theory.families.markov_games.game import i

_DECENTRALIZED, _EFFICIENT = tutorial("Decentralized MARL AC"), tutorial("MARL with Efficient Communication")
_CONTRACTS = Hypothesis("rho_C < 1", below(n.consensus_rate, 1, "rho_C < 1"))
_CONSENSUS = (*given(n.independent, n.column_stochastic), _CONTRACTS)
_SAMPLED = (
    "the hypotheses are ours; the rest point is compared exactly, and convergence by one seeded run, averaged over "
    "its second half"
)
_FORMS = list(n.SCORED.items())


def _same(left: Symbol, right: Symbol, label: str) -> Relation:
    """On a large chain the two are balls, which can only show them apart. If they do not, both are found exactly."""
    exactly = equal(n.EXACT[left], n.EXACT[right], label)
    return argued(equal(left, right, label), "both sides are computed again in exact arithmetic", exactly)


def _gradient_is(*forms: tuple[str, Symbol]) -> ForEach:
    return ForEach(
        i, all_of(*(_same(n.policy_gradient, form, f"gradient = score times {name}") for name, form in forms))
    )


POLICY_GRADIENT = claim(
    "marl.policy-gradient",
    "the multi-agent policy gradient theorem",
    "The gradient of J is the mean of the score times Q, times the advantage, and times the local advantage.",
    standing="as printed",
    source=_DECENTRALIZED,
    conclusion=_gradient_is(*_FORMS[:3]),
    twin=Twin("Q belongs to the agent's own reward", _gradient_is(_FORMS[3])),
    reading=("the policy is a tabular softmax, and Q solves Poisson's equation, so the chain may be periodic",),
)

STEP_SIZES = claim(
    "marl.step-sizes",
    "the two time scales",
    "Both step sizes sum to infinity and their squares do not, the actor's are o(the critic's), and successive "
    "steps have ratios that tend to 1.",
    kind="property",
    standing="as printed",
    source=tutorial("MA AC Algorithm Features"),
    conclusion=all_of(Fact(n.critic_steps), Fact(n.actor_steps), Fact(n.actor_slower)),
    twin=Twin("the critic is the slower", Fact(n.critic_slower)),
    reading=("the steps are a (t + t0)^-p log(t + t0)^-q as in [learning], for which the ratios always tend to 1",),
)


def _rests(point: Term, *, minor: bool = True) -> Relation:
    return replace(equal(point, n.projected, "rest point = projected Bellman fixed point"), minor=minor)


def _converges(point: Term, variant: str, *more: Relation) -> AllOf:
    return AllOf((_rests(point), at_most(n.ERROR[variant], n.tolerance, "error of the sampled critics"), *more), True)


_OPPOSITE = Twin("the reward enters with the other sign", setting={n.projected: -n.FORMULAS[n.projected]})
_CENTRAL, _AGREED = _rests(n.central_rest), _rests(n.critic_limit, minor=False)
_VANISHES = Derived(deferred("markov_games.derivations.learning", "rest_point"))
_UNIQUE = "the mean update vanishes at omega*, and enclosing a rest point proves that it is the only one"
_UNIFORM = "with a doubly stochastic mean of C, consensus has the rest point of the mean reward"

REST_POINT = claim(
    "marl.rest-point",
    "the critics' rest point",
    "The mean update of one critic, and that of the consensus critics, vanishes only at omega*.",
    source=_DECENTRALIZED,
    hypotheses=_CONSENSUS,
    conclusion=all_of(
        argued(_CENTRAL, _UNIQUE, _VANISHES), argued(_AGREED, _UNIFORM, Fact(n.column_stochastic), _VANISHES)
    ),
    twin=replace(_OPPOSITE, conclusion=all_of(_CENTRAL, _AGREED)),
)

CRITIC = claim(
    "marl.critic-limit",
    "one critic converges",
    "At a fixed policy, one critic of the mean reward tends to the projected Bellman fixed point omega*.",
    source=tutorial("Convergence of AC Algorithms"),
    hypotheses=given(n.independent, n.critic_steps),
    conclusion=_converges(n.central_rest, "central"),
    twin=_OPPOSITE,
    reading=(_SAMPLED,),
    shown=(n.SENT["central"],),
)

CONSENSUS = replace(
    CRITIC,
    id="marl.consensus-critic",
    title="consensus critics converge",
    statement="Every agent's critic tends to omega* for the mean reward, and her mu to her own average reward.",
    source=_DECENTRALIZED,
    hypotheses=(*_CONSENSUS, *given(n.critic_steps)),
    conclusion=_converges(
        n.critic_limit, "consensus", replace(at_most(n.own_average_error, n.tolerance, "error of mu"), minor=True)
    ),
    shown=(n.SENT["consensus"],),
)

_ENTRY_RATES = at_most(n.entry_rates, n.every_entry - (1 - n.consensus_rate) * n.entry_chances, "rate of a coordinate")
ONE_ENTRY = replace(
    CONSENSUS,
    id="marl.one-entry",
    title="mixing one entry suffices",
    statement=(
        "If all agents mix only one common coordinate k, drawn with chance q_k, that coordinate has the rate "
        "1 - q_k (1 - rho_C), and the limit is still omega*."
    ),
    source=_EFFICIENT,
    conclusion=_converges(n.critic_limit, "one-entry", replace(_ENTRY_RATES, minor=True)),
    shown=(n.SENT["one-entry"], n.SENT["consensus"]),
)

ROW_STOCHASTIC = replace(
    CONSENSUS,
    id="marl.row-stochastic-suffices",
    title="row stochastic weights suffice",
    statement="If rho_C < 1, the critics tend to omega* for the mean reward even if C is not column stochastic.",
    kind="false in general",
    hypotheses=(*given(n.independent), _CONTRACTS, *given(n.critic_steps)),
    reading=(_SAMPLED, "a tempting weakening, which the source does not claim"),
)

ACTOR_UNBIASED = claim(
    "marl.actor-unbiased",
    "the actor follows the gradient",
    "With the critic at its limit, the actor's mean step is the gradient of J.",
    kind="false in general",
    source=_DECENTRALIZED,
    hypotheses=given(n.independent, n.agreeing),
    conclusion=ForEach(i, _same(n.actor_drift, n.policy_gradient, "mean step = gradient")),
    twin=Twin("it is twice the gradient", ForEach(i, equal(n.actor_drift, 2 * n.policy_gradient, "mean step"))),
    reading=("a tempting reading, which the source does not claim; it holds if the features and a constant span Q",),
)


def _settles(nearer: int) -> AllOf:
    return all_of(
        at_most(n.drift_left, n.ALLOWED[n.drift_left] / nearer, "exact drift of a logit"),
        at_most(n.tracking_error, n.ALLOWED[n.tracking_error] / nearer, "error of the critics at the last policy"),
    )


COUPLED = claim(
    "marl.actor-critic",
    "the coupled loop settles",
    "The critics track their limit, and the policy nears a zero of the actor's drift within a box of logits.",
    kind="property",
    source=tutorial("Further on the MA AC Algorithm"),
    hypotheses=(*_CONSENSUS, *given(n.critic_steps, n.actor_steps, n.actor_slower)),
    conclusion=_settles(1),
    twin=Twin("the final error is a thousandth", _settles(1000)),
    reading=(
        "one seeded run, with rewards scaled to a span of 1; a zero of the drift need not be one of the gradient",
    ),
)

_GAIN = n.rise - n.xi / (2 * n.alpha) * (n.moved - n.moved_before)
_CURVATURE = Call("max_entry", n.slope_along - n.rise - n.smoothness / 2 * n.moved)


def _gains(share: Term) -> AllOf:
    least, total = Call("min_entry", n.gradient_square), Call("sum", n.rise)
    return all_of(
        up_to(Call("max_entry", share * n.gradient_square - _GAIN), 0, "guaranteed less actual gain"),
        up_to(least, total / (share * n.lazy_K), "least squared gradient"),
    )


LAZY = claim(
    "marl.lazy-gradient",
    "lazy gradients still ascend",
    "If alpha Lambda + xi <= 1, then J - xi |last step|^2/(2 alpha) gains at least (alpha/2) |grad J|^2 in each "
    "step, so the least squared gradient is at most 2 (J_K - J_0)/(alpha K).",
    source=_EFFICIENT,
    hypotheses=(
        Hypothesis("alpha Lambda + xi <= 1", at_most(n.alpha * n.smoothness + n.xi, 1, "alpha Lambda + xi <= 1")),
        Hypothesis("Lambda bounds the curvature along each step", up_to(_CURVATURE, 0, "the descent inequality")),
    ),
    conclusion=_gains(n.alpha / 2),
    twin=Twin("the gain is three times as large", _gains(3 * n.alpha / 2)),
    reading=("our version, with exact gradients; Lambda is tested along this run only, and no saving is promised",),
    shown=(n.uploads, n.uploads_eager, n.smoothness, n.alpha),
)
