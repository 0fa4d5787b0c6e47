"""An error that contracts while it is disturbed: e+ <= rate e + forcing."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.proof.builder import Proof
from lemmalab.theory.proof.sympy_scalars import Scalars

_UNKNOWN = Symbol("unknown", "x", "")


def resting_level(proof: Proof, rate: Term, forcing: Term) -> tuple[Term, Step]:
    """The level x = rate x + forcing, solved for and checked. By induction, e_n <= rate^n e_0 + x."""
    level = Scalars(proof.positive).solve((1 - rate) * _UNKNOWN, forcing, _UNKNOWN)
    return level, proof.bound(rate * level + forcing, "==", level, "solve for the level of rest")


def rounds_needed(proof: Proof, decay: Term, ratio: Term) -> Term:
    """The n at which exp(-decay n) ratio = 1. Since 1 - x <= exp(-x), it suffices for a rate of 1 - decay."""
    return Scalars(proof.positive).solve(decay * _UNKNOWN, Number(1), _UNKNOWN) * fn.log(ratio)
