"""The search for a proof of a statement by one of the routes of `kernel.proofs.statements`."""

from typing import Any

from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.proof.goals import proof_of
from lemmalab.verify.kernel.proofs.boxes import OnBox
from lemmalab.verify.kernel.proofs.statements import check_statement, routes
from lemmalab.verify.provers.boxes import box_proof

_MOST_WORK = 4 * SECOND


def prove(statement: Statement, within: Budget | None = None) -> Any:
    """A proof that `check_statement` accepts, or None. No one route may take all the work."""
    budget, proof = Budget(_MOST_WORK, within), []
    for link in statement.claim:
        for position, route in enumerate(routes(statement, link)):
            goal = route.goal
            own = box_proof(goal, budget) if isinstance(goal, OnBox) else proof_of(goal, Budget(_MOST_WORK / 3, budget))
            if own is not None:
                proof.append([position, own])
                break
        else:
            return None
    try:
        check_statement(statement, proof)
    except Rejected:
        return None
    return proof
