"""The hypotheses that a proof does not need, found by checking it again on the statement without them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lemmalab.theory.checkers.theorem import CHECKER, Rejected, Theorem
from lemmalab.theory.core.terms import Compound, Symbol, Term
from lemmalab.theory.core.traversal import mentioned, subterms
from lemmalab.theory.language.regularity import missing_regularity
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.kernel.proofs.claims import Provable, check_claim, side_conditions, steps_of, valued

# For each kind, the wider ones to try, widest first, with what they give up.
_WIDER = {
    "pd": {"symmetric": "{} is definite (symmetric will do)", "psd": "{} is definite (semidefinite will do)"},
    "psd": {"symmetric": "{} is semidefinite (symmetric will do)"},
    "stable": {"matrix": "{} is stable"},
    "hurwitz": {"matrix": "{} is Hurwitz"},
}
# The endings of the names of operations that may have no value, though they record no domain.
_MAY_NOT_EXIST = ("_to_infinity", "_over_set", "prox", "expectation")


def _for_definedness(statement: Statement) -> set[Symbol]:
    """The variables whose hypotheses may be what makes the claim defined, in a way that was not seen."""
    parts = subterms(*(side for link in statement.claim for side in (link.left, link.right)))
    needs: list[Any] = [x for x in parts if isinstance(x, Compound) and x.operation.endswith(_MAY_NOT_EXIST)]
    needs += [x for link in statement.claim for each in side_conditions(statement, link) for x in each.parts]
    found = {symbol for part in needs if isinstance(part, Term) for symbol in mentioned(part)}
    groups = [mentioned(link.left) | mentioned(link.right) for line in statement.assumptions for link in line]
    while more := {symbol for group in groups if group & found for symbol in group} - found:
        found |= more
    return found


def _weakenings(statement: Statement, kept: set[Symbol]) -> Iterator[tuple[str, Statement]]:
    """Each statement with one hypothesis fewer or one wider kind, and what it gives up."""
    for link in (link for line in statement.assumptions for link in line):
        if kept.isdisjoint(mentioned(link.left) | mentioned(link.right)):
            lines = (tuple(each for each in line if each.text != link.text) for line in statement.assumptions)
            yield link.text, replace(statement, assumptions=tuple(filter(None, lines)))
    for variable in (each for each in statement.variables if each.symbol not in kept):
        for kind, text in _WIDER.get(variable.kind, {}).items():
            wider = (replace(each, kind=kind) if each is variable else each for each in statement.variables)
            yield text.format(variable.symbol.name), replace(statement, variables=tuple(wider))


def with_unused(claim: Provable, proof: Any) -> Theorem:
    """The theorem of `check_claim`. Its `unused` hypotheses can all go at once, and the claim stays as well defined."""
    theorem = check_claim(claim, proof)
    claim, proof = valued(claim, proof)
    assumed = {each.conclusion for each in steps_of(claim, proof) if each.method == "assumption"}

    def is_proved(weaker: Provable) -> bool:
        with suppress(Rejected):
            has_all = assumed & claim.sequent.hypotheses.keys() <= weaker.sequent.hypotheses.keys()
            has_all = has_all and not missing_regularity(weaker.statement)
            return has_all and check_claim(weaker, proof).side_conditions == theorem.side_conditions
        return False

    statement, kept, tried, unused = claim.statement, _for_definedness(claim.statement), set[str](), list[str]()
    while untried := next((each for each in _weakenings(statement, kept) if each[0] not in tried), None):
        text, weaker = untried
        tried.add(text)
        if is_proved(replace(claim, statement=weaker)):
            statement, unused = weaker, [*unused, text]
    return Theorem(theorem.method, theorem.side_conditions, CHECKER, theorem.rules, tuple(unused))
