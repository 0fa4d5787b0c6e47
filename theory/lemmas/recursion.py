"""The linear error recursion e_{n+1} <= rate e_n + forcing."""

from lemmalab.theory.arguments.builder import Argument, by, not_negative
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.proof.builder import Proof


def steady_state_error(proof: Proof, rate: Term, forcing: Term) -> tuple[Term, Step]:
    """The fixed point x = rate x + forcing, and the step that checks it. By induction, e_n <= rate^n e_0 + x."""
    level = proof.scalars().preimage(lambda x: (1 - rate) * x, forcing)
    return level, proof.bound(rate * level + forcing, "==", level, "fixed point of the recursion")


def rounds_needed(proof: Proof, decay: Term, ratio: Term) -> Term:
    """The n at which exp(-decay n) ratio = 1. Since 1 - x <= exp(-x), it suffices for a rate of 1 - decay."""
    return proof.scalars().preimage(lambda n: decay * n, Number(1)) * fn.log(ratio)


def decayed(proof: Argument, rate: Term, count: Term, start: Term, target: Term, reached: Step, *using: Step) -> Step:
    """Checks rate^count start <= target, given the step (1 - rate) count >= x, where exp(-x) start <= target."""
    logarithm = reached.statement.right
    via = [by("power-below-exp", x=rate, p=count), by("exp-is-monotone", a=count * (rate - 1), b=-logarithm)]
    given = not_negative(rate, count)
    power = proof.deduce(
        rate**count, "<=", fn.exp(-logarithm), "the exponential is above its tangent", reached, given=given, via=via
    )
    left = proof.bound(fn.exp(-logarithm) * start, "<=", target, "sign of the difference", *using)
    return proof.deduce(rate**count * start, "<=", target, "combine", power, left)
