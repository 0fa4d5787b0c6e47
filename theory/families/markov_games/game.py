"""A discounted Markov game at one product policy, and the constants of a potential game. Values have no 1 - gamma."""

import sympy

from lemmalab.theory.core.terms import Index, Symbol, Term

S, A, groups, pairs, steps = sympy.symbols("S A groups pairs steps", integer=True, positive=True)


def fact(name: str, meaning: str) -> Symbol:
    """A yes-or-no quantity."""
    return Symbol(name, "", meaning)


i = Index("i", Symbol("members", "", "the names of the players, populations or agents"), groups)
states = Symbol("S", r"|\mathcal{S}|", "number of states")
actions = Symbol("A", r"|\mathcal{A}_{#1}|", "number of actions", (), [i])
N = Symbol("N", "N", "number of players")
A_sum = Symbol("A_sum", r"A_\Sigma", "number of actions, summed over the players")
gamma = Symbol("gamma", r"\gamma", "discount factor")
rho = Symbol("rho", r"\rho", "law of the first state", (S,))
epsilon = Symbol("epsilon", r"\varepsilon", "Nash gap or regret that is allowed")
policy = Symbol("policy", r"\pi_{#1}", "policy", (S, A), [i])
valid = fact("valid", "the data are valid")

value = Symbol("value", "V_{#1}", "value of the policy, by state", (S,), [i])
q_avg = Symbol("q_avg", r"\bar{Q}_{#1}", "action values, averaged over the others", (S, A), [i])
best_response_value = Symbol("best_response_value", r"V^\ast_{#1}", "value of a best response", (S,), [i])
gap = Symbol("gap", r"\mathrm{gap}_{#1}", "gain from a best response", (), [i])
nash_gap = Symbol("nash_gap", r"\mathrm{gap}", "largest gain of one player from deviating")
settled_gap = Symbol("settled_gap", nash_gap.latex, f"{nash_gap.meaning}, exactly if it is near epsilon")
best_deviation = Symbol("best deviation", "", "the player who gains most, and her best response")
settled_deviation = Symbol("settled_deviation", "", best_deviation.meaning)
printed_epsilon = Symbol("printed epsilon", r"\varepsilon_0", "least epsilon that passes the printed test")

deviation_gain = Symbol("deviation gain", r"\Delta_{#1}", "change of value from a deviation", (), [i])
deviation_visits = Symbol("deviation visits", "d'_{#1}", "visitation under the deviation", (S,), [i])
deviation_advantage = Symbol("deviation advantage", r"\bar{A}'_{#1}", "mean advantage of the deviation", (S,), [i])


def performance_difference(visits: Term, advantage: Term) -> Term:
    """The change of value that the lemma predicts."""
    return visits @ advantage / (1 - gamma)


is_potential = fact("is potential", "the game is a Markov potential game")
stages_potential = fact("stages potential", "every stage game is an exact potential game")
pure_cycles_vanish = fact("pure cycles vanish", "every four-cycle of deterministic policies sums to zero")
is_mpg = Symbol("is_mpg", r"\mathrm{MPG}", "1 if the game is a Markov potential game")
stage_games_potential = Symbol("stage_games_potential", r"\mathrm{SPG}", "1 if every stage game has a potential")
phi_span = Symbol("phi_span", r"\phi_{\mathrm{span}}", "least span of a stage potential")
L = Symbol("L", "L", "bound on the span of the potential, and on every gap")
kappa_tilde = Symbol("kappa_tilde", r"\tilde\kappa", "mismatch of the visitations against the best law")
kappa = Symbol("kappa", r"\kappa", "mismatch of the visitations against the start law")

small = fact("small", "the dense table is small enough to be written out")
structured_averages = Symbol("structured averages", "", "averaged rewards and transitions, from load laws", (pairs,))
dense_averages = Symbol("dense averages", "", "averaged rewards and transitions, from the dense table", (pairs,))

FORMULAS = {L: phi_span / (1 - gamma)}
