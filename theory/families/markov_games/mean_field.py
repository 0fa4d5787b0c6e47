"""A tabular mean-field game and its Boltzmann equilibrium."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.markov_games.game import S, gamma

choices = Symbol("choices", r"|\mathcal{A}|", "number of actions")
temperature = Symbol("temperature", r"\tau", "temperature of the softmax")
mixing = Symbol("delta", r"\delta", "largest total variation distance between two rows of P")
strength = Symbol("strength", r"\max|G|", "largest size of an entry of the coupling")
contraction = Symbol("contraction", "q", "Lipschitz constant of the equilibrium map")
mean_field = Symbol("mean_field", r"\mu^\ast", "law of the state in equilibrium", (S,))
policy = Symbol("policy", r"\pi^\ast", "Boltzmann policy", (S, sympy.Symbol("choices", integer=True, positive=True)))
exploitability = Symbol("exploitability", r"\mathrm{expl}", "gain from a best response to the equilibrium")
stretch = Symbol("stretch", "", "largest factor by which the map moves two of the laws tried apart")
path_error = Symbol("path error", "", "distance of the learnt law from the equilibrium")

FORMULAS: dict[Symbol, Term] = {contraction: mixing * (1 + strength / (temperature * (1 - gamma)))}
EXPLOITABLE: Term = temperature * fn.log(choices) / (1 - gamma)
