"""Hypotheses and readings that several claims share."""

from lemmalab.theory.core.claim import Hypothesis
from lemmalab.theory.core.conclusions import Fact
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field import observed


def fact(symbol: Symbol) -> Hypothesis:
    """The hypothesis that a yes-or-no quantity is true."""
    return Hypothesis(symbol.meaning, Fact(symbol))


EQUILIBRIUM = fact(observed.unique_equilibrium)
LEARNABLE = (fact(observed.noisy), fact(observed.starts_stable))

OUR_CONSTANTS = "the source does not define mu, nu, lambda, phi, rho and theta: they are ours, and others may differ"
EXACT_COST = "ZSO evaluates the exact cost; R, S and k are rounded up, and delta in k is read as delta_i"
