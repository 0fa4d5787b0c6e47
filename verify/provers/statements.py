"""The search for a proof of a statement, and that proof as a derivation to print."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.derivation import Block, Derivation, Prose, SideCondition, Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, rebuilt
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.proof.goals import proof_of
from lemmalab.verify.kernel.proofs.boxes import OnBox
from lemmalab.verify.kernel.proofs.statements import Route, check_statement, for_algebra, routes, side_conditions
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


def derivations(statement: Statement, proof: Any) -> list[Derivation]:
    """One for each link, with its method as the title. Raises `Rejected` unless the checker accepts the proof."""
    check_statement(statement, proof)
    chosen = [
        (link, routes(statement, link)[position], own)
        for link, (position, own) in zip(statement.claim, proof, strict=True)
    ]
    return [Derivation(route.method, tuple(_Writer(statement).blocks(link, route, own))) for link, route, own in chosen]


@dataclass(frozen=True)
class _Accepted:
    """The attempt at a step of a proof that was checked as a whole."""

    conditions: tuple[SideCondition, ...]
    proofs: Any = None
    fault: str = ""


class _Writer:
    """Puts the user's names into formulas, and a name for each solution of an equation, and defines them as it goes."""

    def __init__(self, statement: Statement) -> None:
        self._statement, self._steps, self._done = statement, list[Step](), dict[Term, Term]()
        self._given = {for_algebra(statement, term): name for term, name in statement.names.items()}

    def blocks(self, link: Link, route: Route, proof: Any) -> Sequence[Block]:
        if isinstance(route.goal, OnBox):
            relation = "below" if link.sign == "<" else "at most"
            count = sum(node[0] != "split" for node in proof)
            template = (
                "The box of the variables was divided into @. On each, either a hypothesis fails throughout, or ball "
                f"arithmetic shows that @ is {relation} @, directly or from derivatives."
            )
            return [Prose(template, ("1 part" if count == 1 else f"{count} parts", link.left, link.right))]
        used = [self._step(self._folded(each), "hypothesis", form.Unchecked("assumed")) for each in route.equations]
        needed = [
            SideCondition(each.template, tuple(map(self._part, each.parts)), each.proposition)
            for each in side_conditions(self._statement, link)
        ]
        self._step(self._folded(route.shown), route.reason, form.Identity(), used, needed)
        return self._steps

    def _step(
        self,
        statement: Proposition,
        reason: str,
        kind: form.Justification,
        used: Sequence[int] = (),
        needed: Sequence[SideCondition] = (),
    ) -> int:
        self._steps.append(Step(len(self._steps) + 1, statement, reason, kind, _Accepted(tuple(needed)), tuple(used)))
        return len(self._steps)

    def _part(self, part: Any) -> Term:
        return self._named(for_algebra(self._statement, part))

    def _folded(self, proposition: Proposition) -> Proposition:
        return Proposition(self._part(proposition.left), proposition.sign, self._part(proposition.right))

    def _named(self, part: Term) -> Term:
        if part not in self._done:
            value = rebuilt(part, list(map(self._named, children(part)))) if isinstance(part, Call) else part
            if children(part) and (part in self._given or is_call(part, "dlyap") or is_call(part, "dare")):
                number, name = len(self._steps) + 1, self._given.get(part)
                latex = latex_name(name) if name else rf"\mathcal{{X}}_{{{number}}}"
                symbol = Symbol(name or f"X({number})", latex, "", part.shape)
                self._step(Proposition(symbol, ":=", value), "definition", form.Definition(value))
                value = symbol
            self._done[part] = value
        return self._done[part]
