"""The quantities that are computed for a Gaussian sender's problem, over all its stages."""

import sympy

from lemmalab.theory.core.terms import Index, Symbol
from lemmalab.theory.families.signaling.stage import p, r

horizon, types, signals = sympy.symbols("horizon types signals", integer=True, positive=True)
stages = Symbol("stages", "[n]", "the stages")
k = Index("k", stages, horizon)

reacts = Symbol("reacts", "", "the receiver's reaction is unique")
one_stage = Symbol("one_stage", "", "there is one stage")
one_type = Symbol("one_type", "", "the receiver's type is known")
several_types = Symbol("several_types", "", "the receiver has several types")
any_rank = Symbol("any_rank", "", "the signal's rank is not bounded")
regular = Symbol("regular", "", "Sigma is positive definite, and so is W if there are several stages")
offered = Symbol("offered", "", "the case has a [candidate]")

K = Symbol("K", "K_{#1}", "the receiver's gain on its estimate", (r, p), [k])
V = Symbol("V", "V_{#1}", "weight on the covariance of the estimate", (p, p), [k], symmetric=True)
most_curved = Symbol("most_curved", r"\lambda_V", "the largest eigenvalue of any V")
J_none = Symbol("no_information_cost", r"J_{\mathrm{none}}", "the sender's cost if nothing is disclosed")
J_full = Symbol("full_information_cost", r"J_{\mathrm{full}}", "the sender's cost if all is disclosed")
J_best = Symbol("sender_cost", r"J^\star", "the sender's least cost")
least_or_bounds = Symbol("least_or_bounds", J_best.latex, "that cost, or bounds on it if it is only loosely enclosed")

# A certificate may hold any feasible points. So the optimum and the tolerance are enclosures, which poor points widen.
optimum = Symbol("program_value", r"J_{\mathrm{SDP}}", "the value of the semidefinite program")
gap = Symbol("gap", r"J_{\mathrm{P}} - J^\star", "how far the feasible point is from the optimum")
tolerance = Symbol("tolerance", r"\tau", "the width that was asked for, in units of cost")
upper_end = Symbol("upper_end", r"J_{\mathrm{P}}", "upper end of an enclosure of the optimum within the tolerance")
lower_end = Symbol("lower_end", r"J_{\mathrm{D}}", "lower end of that enclosure")
hiding_gain = Symbol("hiding_gain", r"J_{\mathrm{full}} - J^\star", "what the best rule saves over full disclosure")

L = Symbol("L", "L_{#1}", "an optimal rule, to the tolerance: y = L x + noise", (signals, p), [k])
N = Symbol("N", "N_{#1}", "covariance of that rule's noise", (signals, signals), [k], symmetric=True)
P = Symbol("P", "P_{#1}", "covariance of the receiver's error under that rule", (p, p), [k], symmetric=True)
receiver_cost = Symbol("receiver_cost", "J_R", "the receiver's cost under that rule")
rule_cost = Symbol("rule_cost", r"J_S", "the sender's cost under the rule that was recovered, by a Kalman filter")
rule_excess = Symbol("rule_excess", r"J_S - J^\star", "what that rule costs above the optimum")
linear_cost = Symbol("linear_cost", r"J_{\mathrm{noisy}}", "the least cost of linear rules with noise")
noiseless_cost = Symbol("noiseless_cost", r"J_{\mathrm{lin}}", "the least cost of noiseless linear rules")
better_rule = Symbol("better_rule", "", "the rule that was recovered, with its cost")

type_weights = Symbol("type_weights", r"\pi", "the worst weights on the receiver's types", (types,))
minimax_excess = Symbol("minimax_excess", r"J^\star - J^\star_\pi", "the minimax value less that under those weights")

eigenvalues = Symbol("eigenvalues", r"\lambda", "eigenvalues of Sigma V, ascending", (p,))
signal_rank = Symbol("signal_rank", r"\rho", "signals in the least informative optimal rule")
J_spectral = Symbol("spectral_cost", r"J_\lambda", "the no-information cost plus the negative eigenvalues")
S_best = Symbol(
    "estimate_covariance", "S", "the least informative optimal covariance of the estimate", (p, p), symmetric=True
)
receiver_range = Symbol("receiver_cost_range", "J_R", "least and greatest cost of the receiver over all optima", (2,))
nash_residual = Symbol("nash_residual", r"\Delta", "size of the sender's incentive to misreport")
nash_cost = Symbol(
    "least_nash_cost", r"J_{\mathrm{N}}", "the sender's least cost in the Nash equilibria that were found"
)

candidate_cost = Symbol("candidate_cost", r"J_{\mathrm{c}}", "the cost of your candidate")
shortfall = Symbol(
    "candidate_shortfall", r"J_{\mathrm{c}} - J^\star", "how far your candidate falls short of the optimum"
)
shortfall_bounds = Symbol("shortfall_bounds", "", "proved bounds on that shortfall")
allowance = Symbol("allowance", r"\tau_{\mathrm{c}}", "the shortfall that a candidate is allowed")
