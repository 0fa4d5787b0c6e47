"""Zero-sum games, decentralized fitted Q, and correlated equilibria."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.markov_games.game import S, fact, gamma, i, steps

constant_sum = fact("constant sum", "there are two players, whose rewards have a constant sum")
shapley_value = Symbol("shapley_value", r"V^\ast", "value of the constant-sum game for the first player", (S,))
guaranteed = Symbol("guaranteed", r"\underline{V}", "what the first player's policy guarantees her", (S,))
conceded = Symbol("conceded", r"\overline{V}", "the most that the second player's policy concedes", (S,))
value_error = Symbol("value error", "", "largest distance of the policies' value from the game's")
shapley_residual = Symbol("Shapley residual", "", "largest change of that value under Shapley's operator")

K = Symbol("K", "K", "rounds of fitted Q")
first_error = Symbol("first error", "e_0", "error of Q at the start")
last_error = Symbol("last error", "e_K", "largest error of an agent's Q at the end")
round_errors = Symbol("round errors", r"\epsilon", "measured error of each round", (steps,))
rounds_left = Symbol("rounds left", "", "the discount to the power of the rounds that follow each", (steps,))
maximin_loss = Symbol("maximin loss", "", "largest loss of an agent's maximin policy")
disagreement = Symbol("disagreement", "", "squared error that mixing leaves in each round", (steps,))
spread = Symbol("spread", "", "largest squared distance of the agents' fits from their mean", (steps,))
team_rate = Symbol("team rate", r"\rho_C", "consensus rate of the team")
mixings = Symbol("mixings", r"\ell", "consensus steps in a round")
PROPAGATED: Term = gamma**K * first_error + rounds_left @ round_errors

sampled = fact("sampled", "fitted Q samples the next states")
tabular = fact("tabular", "fitted Q keeps a table")
few_counts = fact("few counts", "the samples have few possible counts")
many_counts = fact("many counts", "the samples have many possible counts")
delta = Symbol("delta", r"\delta", "chance of failure that is allowed")
samples = Symbol("samples", "n", "next states drawn for each entry")
batches = Symbol("batches", "b", "1 if one batch is reused, and otherwise the number of rounds")
entries = Symbol("entries", "Z", "pairs of a state and a joint action")
agents = Symbol("agents", "N", "agents in the team")
reward_range = Symbol("reward range", "R", "span of the agents' rewards, and of those that would sum to the start")
value_span = Symbol("value span", r"\operatorname{span}(V^\ast)", "span of the game's value")
sampling_error = Symbol("sampling error", r"\epsilon_n", "bound on the error of sampling in a round")
mixing_error = Symbol("mixing error", r"\epsilon_\ell", "bound on the error of mixing in a round")
sample_bound = Symbol("sample_bound", "B", "bound on the last error of fitted Q, with probability 1 - delta")
failure_chance = Symbol("failure_chance", r"p_{\mathrm{fail}}", "chance that the last error exceeds that bound")
sampled_errors = Symbol("sampled errors", "e_K", "the last error, on random samples")
HOEFFDING: Term = fn.log(2 * entries * batches / delta) / (2 * samples)
FORMULAS: dict[Symbol, Term] = {
    sampling_error: gamma * value_span * fn.sqrt(HOEFFDING),
    mixing_error: fn.sqrt(team_rate**mixings * agents) * reward_range / (2 * (1 - gamma)),
    sample_bound: (sampling_error + mixing_error) / (1 - gamma) + gamma**K * first_error,
}

one_state = fact("one state", "the game has one state")
interior = fact("interior", "the policy gives every action a positive probability")
_ends = (sympy.Integer(2),)
ce_welfare = Symbol("ce_welfare", r"W_{\mathrm{CE}}", "least and most welfare of a correlated equilibrium", _ends)
cce_welfare = Symbol("cce_welfare", r"W_{\mathrm{CCE}}", "the same of a coarse correlated equilibrium", _ends)
hedge_eta = Symbol("hedge_eta", r"\eta", "step of Hedge")
hedge_T = Symbol("hedge_T", "T", "rounds of Hedge")
least_mass = Symbol("least mass", "m_{#1}", "least probability of an action at the start", (), [i])
reward_span = Symbol("reward span", "w_{#1}", "span of the reward", (), [i])
cce_violation = Symbol("CCE violation", "", "largest gain from a fixed action, against the average play")
ce_violation = Symbol("CE violation", "", "largest gain from swapping one action, against the average play")
HEDGE: Term = fn.max_over(i, fn.log(1 / least_mass) / (hedge_eta * hedge_T) + hedge_eta * reward_span**2 / 8)
joint_gap = Symbol("joint_gap", "", "largest gain from leaving the joint policy")
joint_deviation = Symbol("joint deviation", "", "the player who gains most, and her best response")
