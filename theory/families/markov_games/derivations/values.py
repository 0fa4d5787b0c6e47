"""The performance difference lemma and shaping, from the definition of a value."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Identity, Symbol, Term
from lemmalab.theory.families.markov_games.game import S, gamma, performance_difference, rho
from lemmalab.theory.proof.builder import Proof

_P = Symbol("P", r"P_\pi", "transition matrix under the policy", (S, S))
_P_new = Symbol("P new", r"P_{\sigma}", "transition matrix after one player's deviation", (S, S))
_r = Symbol("r", r"r_\pi", "her mean reward under the policy", (S,))
_r_new = Symbol("r new", r"r_{\sigma}", "her mean reward after the deviation", (S,))
_V = Symbol("V", r"V_\pi", "her value under the policy", (S,))
_V_new = Symbol("V new", r"V_{\sigma}", "her value after the deviation", (S,))
_advantage = Symbol("advantage", r"a_{\sigma}", "mean of her old advantage under the deviation", (S,))
_visits = Symbol("visits", r"d_{\sigma}", "visitation after the deviation", (S,))
_h = Symbol("h", "h", "any function of the state", (S,))


def _resolvent(chain: Term) -> Term:
    return fn.inverse(Identity(S) - gamma * chain)


def values() -> Derivation:
    """Both identities hold for any number of states."""
    proof = Proof("Markov games: performance difference and shaping", positive=[1 - gamma])
    proof.say("One player deviates alone, which changes the joint policy from $\\pi$ to $\\sigma$.")
    proof.define(_V, _resolvent(_P) @ _r)
    proof.define(_V_new, _resolvent(_P_new) @ _r_new)
    proof.define(_advantage, _r_new + gamma * (_P_new @ _V) - _V)
    proof.define(_visits, (1 - gamma) * (_resolvent(_P_new).T @ rho))
    proof.prove(_V_new - _V, _resolvent(_P_new) @ _advantage, "factor out the new resolvent")
    proof.prove(rho @ (_V_new - _V), performance_difference(_visits, _advantage), "average over the start")
    proof.say(
        "Shaping a stage function by @ adds the same amount to its value under every policy. So a stage potential is "
        "not unique, and we use the least span over all shapings.",
        _h,
    )
    proof.prove(_resolvent(_P) @ (_r + _h - gamma * (_P @ _h)), _V + _h, "shaping")
    return proof.derivation()
