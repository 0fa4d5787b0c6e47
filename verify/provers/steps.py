"""The search for a proof of a statement through the steps that its author gives."""

from collections.abc import Sequence
from typing import Any

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.kernel.proofs.steps import given, needs
from lemmalab.verify.provers.statements import derivations, prove

_MOST_WORK = 6 * SECOND


def _has_equation(statement: Statement) -> bool:
    return any(link.sign == "==" for link in statement.claim)


def prove_with_steps(statement: Statement, steps: Sequence[Statement]) -> Any:
    """A proof that `check_with_steps` accepts, or None. The provers gain from a fact only in going from equations to
    an equation, so other steps are passed over."""
    if (proof := prove(statement)) is not None or not steps or not _has_equation(statement):
        return proof
    budget, facts, proofs, allowed = Budget(_MOST_WORK), list[Statement](), [], needs(statement)
    for position, step in enumerate(steps):
        usable = _has_equation(step) and step.assumptions == statement.assumptions
        if usable and needs(step).keys() <= allowed.keys() and (own := prove(given(step, facts), budget)) is not None:
            facts.append(step)
            proofs.append([position, own])
    proof = prove(given(statement, facts), budget) if facts else None
    return None if proof is None else {"steps": proofs, "claim": proof}


def derivations_with_steps(statement: Statement, steps: Sequence[Statement], proof: Any) -> list[Derivation]:
    """The derivations of the steps that the proof uses, and then those of the claim."""
    if not isinstance(proof, dict) or "steps" not in proof:
        return derivations(statement, proof)
    parts = [*((steps[position], own) for position, own in proof["steps"]), (statement, proof["claim"])]
    facts = [part for part, _ in parts]
    return [each for i, (part, own) in enumerate(parts) for each in derivations(given(part, facts[:i]), own)]
