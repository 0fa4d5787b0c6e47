"""An error that contracts while it is disturbed: e+ <= rate e + forcing."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.scalars import Scalars
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.proof.builder import Proof

_LEVEL = Symbol("level of rest", "x", "")


def resting_level(proof: Proof, rate: Term, forcing: Term) -> tuple[Term, Step]:
    """The level x = rate x + forcing, solved for and checked. By induction, e_n <= rate^n e_0 + x."""
    level = Scalars((*proof.positive, 1 - rate)).solve((1 - rate) * _LEVEL, forcing, _LEVEL)
    if rate not in proof.positive:
        level = Scalars(proof.positive).solve(rate * _LEVEL + forcing, _LEVEL, _LEVEL)
    return level, proof.bound(rate * level + forcing, "=", level, "the level of rest")


def rounds_needed(proof: Proof, decay: Term, ratio: Term) -> Term:
    """The n at which exp(-decay n) ratio = 1. Since 1 - x <= exp(-x), it suffices for a rate of 1 - decay."""
    return Scalars((*proof.positive, decay, fn.log(ratio))).solve(decay * _LEVEL, fn.log(ratio), _LEVEL)
