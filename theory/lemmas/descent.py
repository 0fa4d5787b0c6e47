"""One step of gradient descent with an inexact gradient, on a smooth and gradient-dominated cost."""

import sympy

from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.lemmas.quadratic import signed_sum
from lemmalab.theory.proof.builder import Proof

_d = sympy.Symbol("d", integer=True, positive=True)
_gradient = Symbol("true gradient", "g", "", (_d,))
_estimate = Symbol("estimated gradient", r"\hat{g}", "", (_d,))


def inexact_descent(
    proof: Proof, gap: Symbol, gap_next: Symbol, step: Term, domination: Term, error: Term, *hypotheses: Step
) -> tuple[Term, Term, Step]:
    """Derives gap_next <= rate gap + forcing, and returns the rate, the forcing and that step.

    The hypotheses must give step <= 1 / L, and keep the next iterate in the region where the cost is L-smooth.
    """
    g, deviation = _gradient, _estimate - _gradient
    proof.say("Write the gradient @ and its estimate @ as vectors.", g, _estimate)
    change = step / 2 * (_estimate @ _estimate) - step * (g @ _estimate)
    smooth = proof.argue(gap_next, "<=", signed_sum(gap, change), "descent lemma", *hypotheses)
    completed = step / 2 * (deviation @ deviation) - step / 2 * (g @ g)
    square = proof.prove(change, completed, "complete the square")
    after = gap + completed.xreplace({deviation @ deviation: error**2, g @ g: domination * gap})
    scalars = proof.scalars()
    rate = scalars.slope(after, gap)
    forcing = scalars.term(sympy.expand(scalars.expression(after - rate * gap)))
    return rate, forcing, proof.argue(gap_next, "<=", rate * gap + forcing, "gradient domination", smooth, square)
