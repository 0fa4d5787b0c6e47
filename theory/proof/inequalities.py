"""The search for a proof of a scalar's sign; `theory.checkers.signs` says what one is."""

from collections.abc import Mapping
from typing import Any

from lemmalab.theory.algebra.signs import ZERO, Signs
from lemmalab.theory.checkers.signs import HasSign, SignRules
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.terms import Term


def sign_proof(goal: HasSign, budget: Budget | None = None) -> Any:
    """A proof, or None. A minimum or maximum is bounded by one operand if possible, since case splits multiply."""

    def search(term: Term) -> Any:
        for reading in (0, 1):
            if rules.signs(term, reading) <= goal.wanted:
                return reading
        for position in range(0 if goal.wanted == ZERO else len(rules.operands(term))):
            if (proof := search(rules.bounded(term, position))) is not None:
                return ["bound", position, proof]
        proofs = []
        for case in rules.cases(term):
            proofs.append(search(case))
            if proofs[-1] is None:
                return None
        return ["cases", proofs] if proofs else None

    try:
        rules = SignRules(goal, Budget(SECOND / 2, budget))
        return search(rules.start)
    except OutOfWork:
        return None


def has_sign(term: Term, wanted: Signs, known: Mapping[Term, Signs], budget: Budget | None = None) -> bool:
    """Whether a proof is found that the scalar has one of the wanted signs, wherever it is defined."""
    return sign_proof(HasSign(term, wanted, known), budget) is not None
