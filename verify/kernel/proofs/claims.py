"""The theorem that a user's claim holds.

A proof is {"inferences": ..., "lemmas": {id: proof}}: the steps that `theory.deduction` checks, and a proof of each
earlier claim that they cite as a rule.

A claim with unnamed constants has {"constants": {name: [number, {variable: power}]}, "proof": ...}: the value of each
as a monomial, and a proof of the claim with these values.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from flint import fmpq

from lemmalab.theory.checkers.side_conditions import Hypotheses
from lemmalab.theory.checkers.theorem import CHECKER, Rejected, Theorem, checking, require
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.derivation import SideCondition
from lemmalab.theory.core.discovery import gathered
from lemmalab.theory.core.generators import generator
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Size, Symbol, Term
from lemmalab.theory.deduction.inference import Inference, in_order, read
from lemmalab.theory.deduction.replay import Method, Setting, check_sequent
from lemmalab.theory.deduction.sequent import Sequent
from lemmalab.theory.language.conditions import plain_part, premises, signs
from lemmalab.theory.language.regularity import regularity_conditions
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.unnamed import with_values
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.rules.table import Rule, rules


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
    def sequents_of_links(self) -> list[Sequent]:
        """A link must hold wherever it is defined itself, or `dlyap(A, Q)` in one would show A stable in another."""
        return [Sequent.of(self.statement, link) for link in self.statement.claim]

    @cached_property
    def as_rule(self) -> Rule:
        """Its name holds a space, so that it is no name of the table."""
        return Rule(f"claim {self.id}", self.id, "", lambda: self.statement, {})


def _value(statement: Statement, constant: Variable, number: str, powers: Mapping[str, int]) -> Term:
    """A monomial that is of the constant's kind at every point, and depends only on what it may."""
    value, ends = Number(fmpq(number)).value, constant.interval
    above = ends.low is None or value > ends.low or (value == ends.low and not ends.low_open)
    below = ends.high is None or value < ends.high or (value == ends.high and not ends.high_open)
    require(
        above and below and (constant.kind != "integer" or value.denominator == 1), "a constant is out of its range"
    )
    factors: list[Term] = [] if value == 1 and powers else [Number(value)]
    for name, power in powers.items():
        (base,) = (each for each in statement.variables if each.symbol.name == name)
        any_size = constant.kind == "real" and value > 0 and ends.high is None and (ends.low or 0) <= 0
        allowed = name in (constant.may_depend_on or ()) and base.is_positive_scalar and power in range(-8, 9)
        require(any_size and allowed, "a constant depends on what it may not")
        factors.append(base.symbol if power == 1 else base.symbol**power)
    return Call("times", *factors) if factors[1:] else factors[0]


def constants_of(claim: Provable, proof: Any) -> dict[Symbol, Term]:
    """The value that a proof gives each unnamed constant."""
    return {x.symbol: _value(claim.statement, x, *proof["constants"][x.symbol.name]) for x in claim.statement.constants}


def valued(claim: Provable, proof: Any) -> tuple[Provable, Any]:
    """The claim with the proof's values in place of its constants, and the proof of that."""
    if not claim.statement.constants:
        return claim, proof
    values = constants_of(claim, proof)
    steps = tuple(replace(each, statement=with_values(each.statement, values)) for each in claim.steps)
    return replace(claim, statement=with_values(claim.statement, values), steps=steps), proof["proof"]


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


def _reaches(steps: list[Inference], sequent: Sequent, budget: Budget, lemmas: Mapping[str, Rule]) -> bool:
    for last in (step for step in reversed(steps) if (step.conclusion,) == sequent.goals):
        with suppress(Rejected):
            check_sequent(in_order([last]), Setting(sequent, budget, lemmas), ball_methods())
            return True
    return False


def side_conditions(statement: Statement, link: Link) -> list[SideCondition]:
    """What the link needs in order to be defined, and the hypotheses are not seen to give."""
    hypotheses = Hypotheses(premises(plain_part(statement)), signs(statement))
    needed = hypotheses.side_conditions([generator(link.loops, x) for x in (link.left, link.right)])
    return list(dict.fromkeys([*needed, *regularity_conditions(statement, link)]))


def _method(statement: Statement, needed: Iterable[Proposition]) -> str:
    """A proof holds in all dimensions if no size is a number, and it uses no end of a size's range but 1 <= n."""
    sizes = [size for each in statement.variables for size in each.symbol.shape]
    ends = (x for x in needed if {type(x.left), type(x.right)} == {Number, Size})
    if any(size.is_number for size in sizes) or any((x.left, x.sign) != (Number(1), "<=") for x in ends):
        return "a chain of inferences that holds at the declared sizes"
    return "a chain of inferences" + (" that holds in all dimensions" if sizes else "")


def check_claim(claim: Provable, proof: Any) -> Theorem:
    """The theorem that the claim holds wherever it is defined."""
    if claim.statement.constants:
        with checking():
            theorem = check_claim(*valued(claim, proof))
            values = ", ".join(f"{x.name} = {plain(value)}" for x, value in constants_of(claim, proof).items())
        return Theorem(f"{theorem.method}, with {values}", theorem.side_conditions, CHECKER, theorem.rules)
    with checking() as budget:
        used = [each for each in claim.uses if each.id in proof["lemmas"]]
        require(len(used) == len(proof["lemmas"]), "it cites a claim that this one does not use")
        earlier = [check_claim(each, proof["lemmas"][each.id]) for each in used]
        steps, lemmas = steps_of(claim, proof), {each.as_rule.name: each.as_rule for each in used}
        needed = check_sequent(steps, Setting(claim.sequent, budget, lemmas), ball_methods())
        for sequent in claim.sequents_of_links if claim.statement.claim[1:] else ():
            reached = _reaches(steps, sequent, budget, lemmas)
            require(reached, "it does not reach one part of the claim unless another is taken to be defined")
        conditions = [each.text for link in claim.statement.claim for each in side_conditions(claim.statement, link)]
        cited = (*_cited(steps), *(name for theorem in earlier for name in theorem.rules))
    method = _method(claim.statement, needed) + (f", from {', '.join(each.id for each in used)}" if used else "")
    return Theorem(method, (*dict.fromkeys(conditions),), CHECKER, (*dict.fromkeys(cited),))
