"""Gradient descent with an inexact gradient, on a smooth and gradient-dominated cost."""

from dataclasses import dataclass

import sympy

from lemmalab.theory.arguments.builder import Argument, show
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Induction, Step
from lemmalab.theory.core.terms import Term
from lemmalab.theory.lemmas.quadratic import signed_sum
from lemmalab.theory.lemmas.recursion import steady_state_error


@dataclass(frozen=True)
class Descent:
    """The cost `gaps` along updates by `step` times the `estimate` of the `gradient`."""

    gaps: Induction
    step: Term
    gradient: Term
    estimate: Term

    @property
    def after(self) -> Term:
        """The descent lemma's bound on the next gap, for a step of at most 1 / L."""
        g, estimate = self.gradient, self.estimate
        return signed_sum(self.gaps.now, self.step / 2 * (estimate @ estimate) - self.step * (g @ estimate))

    def envelope(self, proof: Argument, rule: str, smooth: Step, dominated: Step, error: Step, *limits: Step) -> Step:
        """Derives last gap <= rate^count first gap + steady-state error.

        The steps say that the next gap is at most `after`, that mu gap <= |g|^2, and that |estimate - g| <= error.
        The `limits` must give step mu <= 2 and error^2 <= mu first gap.
        """
        gaps, g, step, scalars = self.gaps, self.gradient, self.step, proof.scalars()
        completed = gaps.now + step / 2 * fn.norm(self.estimate - g) ** 2 - step / 2 * fn.norm(g) ** 2
        square = proof.deduce(gaps.next, "<=", completed, "complete the square", smooth)
        bounds = {error.statement.left: error.statement.right, fn.norm(g) ** 2: dominated.statement.left}
        after = completed.xreplace(bounds)
        rate = scalars.slope(after, gaps.now)
        forcing = scalars.term(sympy.expand(scalars.expression(after - rate * gaps.now)))
        via = [show(error.statement.left**2, "<=", error.statement.right**2)]
        one = proof.deduce(gaps.next, "<=", rate * gaps.now + forcing, "substitute", square, dominated, error, via=via)
        level, _ = steady_state_error(proof, rate, forcing)
        shrinks = proof.deduce(0, "<=", rate, "the step is short", *limits)
        small = proof.deduce(level, "<=", gaps.first, "the error is small", *limits)
        last = rate**gaps.count * gaps.first + level
        return proof.induct(gaps.last, "<=", last, rule, gaps, one, shrinks, small)
