"""Chooses the prover for a goal by its type."""

from collections.abc import Sequence
from typing import Any

from lemmalab.theory.checkers.identities import Vanishes
from lemmalab.theory.checkers.signs import HasSign
from lemmalab.theory.checkers.theorem import Goal
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.proof.identities import identity_proof
from lemmalab.theory.proof.inequalities import sign_proof


def proof_of(goal: Goal, budget: Budget | None = None) -> Any:
    """A proof of an identity or a sign, or None."""
    if isinstance(goal, Vanishes):
        return identity_proof(goal, budget)
    return sign_proof(goal, budget) if isinstance(goal, HasSign) else None


def proof_of_one(goals: Sequence[Goal]) -> Any:
    """The position of the first goal that is proved, and its proof; or None."""
    return next(([i, proof] for i, goal in enumerate(goals) if (proof := proof_of(goal)) is not None), None)
