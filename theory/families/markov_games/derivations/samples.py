"""The sample bound of tabular fitted Q."""

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import competition as c
from lemmalab.theory.families.markov_games.game import S, gamma, pairs
from lemmalab.theory.lemmas.recursion import steady_state_error
from lemmalab.theory.proof.builder import Proof

_reward = Symbol("team reward", r"\bar r", "mean of the agents' rewards", (pairs,))
_P = Symbol("transitions", "P", "law of the next state, for each entry", (pairs, S))
_seen = Symbol("empirical law", r"\hat P", "empirical law of the samples", (pairs, S))
_mean = Symbol("mean value", r"\bar V", "mean of the values of the agents' tables", (S,))
_target = Symbol("mean target", "y", "mean of the agents' targets", (pairs,))
_best = Symbol("Q_star", r"Q^\ast", "the game's action values", (pairs,))


def samples() -> Derivation:
    """The mean target's error splits into a contraction and a sampling error at the fixed V*."""
    proof, V = Proof("The sample bound of tabular fitted Q", positive=(gamma, 1 - gamma)), c.shapley_value
    proof.define(_best, _reward + gamma * (_P @ V), "Shapley's equation")
    proof.define(_target, _reward + gamma * (_seen @ _mean), "the algorithm")
    proof.prove(_target - _best, gamma * (_seen @ (_mean - V)) + gamma * ((_seen - _P) @ V), "substitute")
    proof.say(
        "The first term is at most @ times the worst agent's error. In the second @ is fixed, so Hoeffding's "
        "inequality and a union over the entries and batches bound it by @, with probability @.",
        gamma, V, c.sampling_error, 1 - c.delta,
    )  # fmt: skip
    proof.define(c.sampling_error, c.FORMULAS[c.sampling_error])
    proof.say(
        "The agents' targets lie in an interval of length @. So mixing leaves each within @ of their mean.",
        c.reward_range / (1 - gamma), c.mixing_error,
    )  # fmt: skip
    proof.define(c.mixing_error, c.FORMULAS[c.mixing_error])
    level, _ = steady_state_error(proof, gamma, c.sampling_error + c.mixing_error)
    proof.say("By induction, the last error is at most @.", gamma**c.K * c.first_error + level)
    return proof.derivation()
