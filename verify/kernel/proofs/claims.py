"""The theorem that a user's claim holds.

A proof is {"inferences": ..., "lemmas": {id: proof}}: the steps that `theory.deduction` checks, and a proof of each
earlier claim that they cite as a rule.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lemmalab.theory.checkers.side_conditions import Hypotheses
from lemmalab.theory.checkers.theorem import CHECKER, Theorem, checking, require
from lemmalab.theory.core.derivation import SideCondition
from lemmalab.theory.core.discovery import gathered
from lemmalab.theory.deduction.inference import Inference, read
from lemmalab.theory.deduction.replay import Method, Setting, check_sequent
from lemmalab.theory.deduction.sequent import Sequent
from lemmalab.theory.language.conditions import plain_part, premises, signs
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.rules.table import Rule, rules

METHOD = "a chain of inferences that holds in all dimensions"


@dataclass(frozen=True, eq=False)
class Provable:
    """A claim with the `steps` of its author's proof, and the earlier claims that it `uses`."""

    id: str
    statement: Statement
    steps: tuple[Provable, ...] = ()
    uses: tuple[Provable, ...] = ()

    @cached_property
    def sequent(self) -> Sequent:
        return Sequent.of(self.statement)

    @cached_property
    def as_rule(self) -> Rule:
        """Its name holds a space, so that it is no name of the table."""
        return Rule(f"claim {self.id}", self.id, "", lambda: self.statement, {})


def ball_methods() -> Mapping[str, Method]:
    """The methods of inference that need ball arithmetic: the `METHODS` of each module of this package."""
    return gathered("lemmalab.verify.kernel.proofs", "METHODS")


def steps_of(claim: Provable, proof: Any) -> list[Inference]:
    """The inferences of a proof."""
    return read(proof["inferences"], claim.sequent.terms)


def _cited(steps: list[Inference]) -> Iterator[str]:
    for step in steps:
        if step.method == "rule" and step.data in rules():
            yield step.data


def side_conditions(statement: Statement, link: Link) -> list[SideCondition]:
    """What the link needs in order to be defined, and the hypotheses are not seen to give."""
    hypotheses = Hypotheses(premises(plain_part(statement)), signs(statement))
    return list(dict.fromkeys(hypotheses.side_conditions([link.left, link.right])))


def check_claim(claim: Provable, proof: Any) -> Theorem:
    """The theorem that the claim holds wherever it is defined."""
    with checking() as budget:
        used = [each for each in claim.uses if each.id in proof["lemmas"]]
        require(len(used) == len(proof["lemmas"]), "it cites a claim that this one does not use")
        earlier = [check_claim(each, proof["lemmas"][each.id]) for each in used]
        steps, lemmas = steps_of(claim, proof), {each.as_rule.name: each.as_rule for each in used}
        check_sequent(steps, Setting(claim.sequent, budget, lemmas), ball_methods())
        conditions = [each.text for link in claim.statement.claim for each in side_conditions(claim.statement, link)]
        cited = (*_cited(steps), *(name for theorem in earlier for name in theorem.rules))
    method = METHOD + (f", from {', '.join(each.id for each in used)}" if used else "")
    return Theorem(method, (*dict.fromkeys(conditions),), CHECKER, (*dict.fromkeys(cited),))
