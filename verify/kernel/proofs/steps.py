"""A proof of a statement that goes through steps of its author's: each is proved, and is then a fact for the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lemmalab.theory.checkers.theorem import CHECKER, Theorem, checking, picked, require
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.kernel.proofs.statements import check_statement, side_conditions


def given(statement: Statement, facts: Sequence[Statement]) -> Statement:
    """The statement with the claims of these steps as further hypotheses."""
    return replace(statement, assumptions=(*statement.assumptions, *(fact.claim for fact in facts)))


def needs(statement: Statement) -> dict[str, None]:
    """The side conditions under which the claim has a value."""
    return {each.text: None for link in statement.claim for each in side_conditions(statement, link)}


def check_with_steps(statement: Statement, steps: Sequence[Statement], proof: Any) -> Theorem:
    """The theorem that the claim holds. Each step must be a statement with the same hypotheses.

    The proof is one for `check_statement`, or `{"steps": [[position, proof], ...], "claim": proof}`, in which each
    proof may use the steps before it. A step may have no side condition that the claim lacks, since the search sees
    only whether the claim's own fail on more than a thin set.
    """
    if not isinstance(proof, dict) or "steps" not in proof:
        return check_statement(statement, proof)
    facts, allowed = list[Statement](), needs(statement)
    with checking():
        for position, own in proof["steps"]:
            step = picked(steps, position)
            require(step.assumptions == statement.assumptions, "a step has other hypotheses than the claim")
            require(needs(step).keys() <= allowed.keys(), "a step has a side condition that the claim lacks")
            check_statement(given(step, facts), own)
            facts.append(step)
        method = check_statement(given(statement, facts), proof["claim"]).method
        numbers = ", ".join(f"step {position + 1}" for position, _ in proof["steps"])
    return Theorem(f"{method}, from {numbers}", tuple(allowed), CHECKER)
