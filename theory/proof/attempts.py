"""Proving one step of a derivation: a test on random matrices, then the provers, then the checker."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from lemmalab.theory.checkers.derivations import Context, Obligation, check_step
from lemmalab.theory.checkers.identities import Vanishes
from lemmalab.theory.checkers.side_conditions import step_conditions
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core.derivation import SideCondition, Step
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.proof.goals import proof_of_one
from lemmalab.theory.proof.sampling import CrossCheck


class StepAttempt:
    """The proof of the step that is about to be appended to `steps`. The search runs when a result is first read."""

    def __init__(self, steps: Sequence[Step], positive: Sequence[Term]) -> None:
        self._steps, self._position, self._positive = steps, len(steps), positive
        self._obligations: list[Obligation] = []
        self._refusal = ""

    def prepare(self, context: Context, cross_check: CrossCheck) -> CrossCheck:
        """Adds the step to the context, and returns the cross-check for the steps after it."""
        step, self._before = self._steps[self._position], cross_check
        left, right = step.statement.left, step.statement.right
        in_use = isinstance(left, Symbol) and left.name in context.mentioned
        try:
            self._obligations = context.admit(step)
            if isinstance(step.justification, form.Definition) and isinstance(left, Symbol):
                cross_check = cross_check.defining(left, step.justification.formula, in_use=in_use)
        except Rejected as error:
            self._refusal = str(error)
        if step.statement.sign == "==" and (step.assumed or (step.only_names and not self._refusal)):
            cross_check = cross_check.assuming(left - right)
        self._after = cross_check
        return cross_check

    def _uses_rejected(self) -> bool:
        earlier = (self._steps[number - 1] for number in self._steps[self._position].premises)
        return any(not isinstance(x.justification, form.Unchecked) and x.attempt.proofs is None for x in earlier)

    def _check(self) -> None:
        check_step(self._obligations, self.proofs)

    @cached_property
    def _found(self) -> tuple[Any, str]:
        """A proof of each obligation and an empty string, or None and the reason for the failure."""
        step = self._steps[self._position]
        if self._refusal:
            return None, self._refusal
        if self._uses_rejected():
            return None, "it uses a rejected step"
        proofs = []
        for obligation in self._obligations:
            identities = [goal for goal in obligation if isinstance(goal, Vanishes)]
            if len(identities) == len(obligation) == 1 and (fault := self._before.fault(identities[0].term)):
                return None, fault
            proofs.append(proof_of_one(obligation))
            if proofs[-1] is None:
                return None, "no proof was found" if identities else "the sign of the difference is unknown"
        if isinstance(step.justification, form.Solution) and isinstance(symbol := step.statement.left, Symbol):
            fault = self._after.solvability_fault(symbol, step.statement.right)
            return None if fault else proofs, fault
        return proofs, ""

    @property
    def proofs(self) -> Any:
        """What the provers found, as JSON data; None if they failed."""
        return self._found[0]

    @cached_property
    def fault(self) -> str:
        """Why the provers failed or the checker refused; empty if the step is accepted."""
        if self.proofs is None:
            return self._found[1]
        try:
            self._check()
        except Rejected as error:
            return f"the checker refused its proof, since {error}"
        return ""

    @cached_property
    def conditions(self) -> tuple[SideCondition, ...]:
        """The side conditions of the step."""
        return tuple(step_conditions(self._steps[self._position], self._steps, self._positive))
