"""A networked MDP under the average reward, its critics, and lazy gradients."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.markov_games.game import A, S, fact, i, pairs, steps

joint, k = sympy.symbols("joint k", integer=True, positive=True)
joint_actions = Symbol("joint", r"|\mathcal{A}|", "number of joint actions")
feature_count = Symbol("k", "k", "number of features")

stationary = Symbol("stationary", "d", "stationary law of the state", (S,))
average_reward = Symbol("average_reward", "J", "long-run average of the mean reward")
relative_q = Symbol("relative_q", "Q", "relative action values of the mean reward", (S, joint))
policy_gradient = Symbol("policy_gradient", r"\nabla_{#1} J", "gradient in the softmax logits", (S, A), [i])
SCORED = {
    name: Symbol(f"scored {name}", "", f"mean of the score times {name}", (S, A), [i])
    for name in ("Q", "the advantage", "the local advantage", "the agent's own Q")
}

X = Symbol("features", "X", "features", (pairs, k))
ZX = Symbol("weighted features", "X_Z", "features, times the stationary law of the pairs", (pairs, k))
MX = Symbol("next features", "X_M", "mean features of the next pair", (pairs, k))
excess = Symbol("excess reward", r"\tilde{r}", "mean reward less its average", (pairs,))
projected = Symbol("projected fixed point", r"\omega^\ast", "projected Bellman fixed point", (k,))
central_rest = Symbol("central rest point", "", "where the mean update of one critic vanishes", (k,))
critic_limit = Symbol("critic_limit", r"\omega_C", "limit of the consensus critic", (k,))
actor_drift = Symbol("actor_drift", "g_{#1}", "mean step of the actor at that limit", (S, A), [i])
consensus_rate = Symbol("consensus_rate", r"\rho_C", "rate at which disagreement shrinks in mean square")
EXACT = {
    each: Symbol(f"exact {each.name}", "", f"{each.meaning}, in rationals however long", (S, A), [i])
    for each in (policy_gradient, actor_drift, *SCORED.values())
}

independent = fact("independent", "the features and the constant are linearly independent")
agreeing = fact("agreeing", "the powers of the mean of C tend to a matrix of equal rows")
column_stochastic = fact("column stochastic", "the mean of C is column stochastic")
critic_steps = fact("critic steps", "the critic's steps sum to infinity, and their squares do not")
actor_steps = fact("actor steps", "the actor's steps sum to infinity, and their squares do not")
actor_slower = fact("actor slower", "the actor's steps are o(the critic's)")
critic_slower = fact("critic slower", "the critic's steps are o(the actor's)")

tolerance = Symbol("tolerance", "", "error that a sampled run may end with")
VARIANTS = ("central", "consensus", "one-entry")
ERROR = {name: Symbol(f"{name} error", "", "relative error of the sampled critics") for name in VARIANTS}
SENT = {name: Symbol(f"numbers_sent_{name.replace('-', '_')}", "", "numbers sent to neighbours") for name in VARIANTS}
own_average_error = Symbol("own average error", "", "relative error of each agent's estimate of her own average")
entry_rates = Symbol("entry rates", "", "measured consensus rate of each coordinate, less rounding", (k,))
entry_chances = Symbol("entry chances", "q", "chance that each coordinate is mixed", (k,))
every_entry = Symbol("every entry", r"\mathbf{1}", "ones", (k,))
drift_left = Symbol("drift left", "", "relative size of the exact drift at the end of the coupled run")
tracking_error = Symbol("tracking error", "", "relative error of the critics at the end of the coupled run")
ALLOWED: dict[Symbol, Term] = {drift_left: tolerance / 50, tracking_error: 2 * tolerance}

alpha = Symbol("alpha", r"\alpha", "step of the lazy gradient method")
xi = Symbol("xi", r"\xi", "weight in its trigger")
smoothness = Symbol("smoothness", r"\Lambda", "bound on the curvature of J")
lazy_K = Symbol("lazy steps", "K", "number of its steps")
rise, slope_along, moved, moved_before, gradient_square = (
    Symbol(name, "", f"{name}, at each step", (steps,))
    for name in ("rise of J", "first-order rise", "squared step", "squared step before", "squared gradient")
)
uploads = Symbol("uploads", "", "gradients that were sent")
uploads_eager = Symbol("uploads_if_eager", "", "gradients that sending at every step would take")

FORMULAS: dict[Symbol, Term] = {projected: fn.inverse(ZX.T @ (X - MX)) @ (ZX.T @ excess)}
