"""Hypotheses and readings that several claims share."""

from lemmalab.theory.core.claim import given
from lemmalab.theory.families.mean_field import observed

(EQUILIBRIUM,) = given(observed.unique_equilibrium)
LEARNABLE = given(observed.noisy, observed.starts_stable)

OUR_CONSTANTS = "the source does not define mu, nu, lambda, phi, rho and theta: they are ours, and others may differ"
EXACT_COST = "ZSO evaluates the exact cost; R, S and k are rounded up, and delta in k is read as delta_i"
