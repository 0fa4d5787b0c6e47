"""A user's claim about their own model. It is for all data that meet the hypotheses and have a solution.

A proof starts from the derived equations, and is accepted only beside data with a certified solution. A counterexample
is such data, whose solution was enclosed without those equations.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from flint import ctx

from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import conclusions as form
from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.core.traversal import is_call, subterms, symbols
from lemmalab.theory.deduction.sequent import Sequent, stated
from lemmalab.theory.families.lq_games.own.equations import Equations
from lemmalab.theory.families.lq_games.own.names import Names
from lemmalab.theory.families.lq_games.own.writer import Derived
from lemmalab.theory.language import paper
from lemmalab.theory.language.statement import Link, Statement, StatementError
from lemmalab.theory.language.variables import CLASS_KINDS
from lemmalab.verify import statements
from lemmalab.verify.engine.case import Case, Written
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.families.lq_games.own.at_data import POINT, SOLVABLE, AtData, Witness
from lemmalab.verify.families.lq_games.own.beside import Beside
from lemmalab.verify.families.lq_games.own.solution import derived
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.proofs.claims import Provable, check_claim, steps_of
from lemmalab.verify.statements import ClaimText, Proofs

_AT_THE_START = "it was checked at t = 0, and there is no proof for all times"


@dataclass(frozen=True)
class _Written(Written):
    about: _ModelClaim | None = None


@dataclass(frozen=True, eq=False)
class _ModelClaim:
    """`data` are those of the case, if it has any. The equations are derived only when a proof is wanted."""

    text: ClaimText
    at: AtData
    data: Witness | None
    steps: tuple[_ModelClaim, ...] = ()
    uses: tuple[_ModelClaim, ...] = ()

    @cached_property
    def _equations(self) -> Equations | None:
        with suppress(TooLarge):
            found = derived(self.at.names.model)
            return found if self.at.names.padded else replace(found, names=self.at.names)
        return None

    def in_force(self) -> list[tuple[Derived, Link]]:
        """The equations of every solution that has what the claim mentions."""
        return self._equations.in_force(self.at.roles.values()) if self._equations else []

    @cached_property
    def provable(self) -> Provable:
        """The claim as a statement in which the solution's names are variables, and their equations hypotheses."""
        own, known = self.at.statement, Sequent.of(self.at.setting).hypotheses
        lines = ((link,) for _, link in self.in_force() if link.loops or stated(link) not in known)
        variables = (*own.variables, *(self._equations.auxiliary if self._equations else ()))
        statement = replace(own, variables=variables, assumptions=(*own.assumptions, *lines))
        return Provable(self.text.id, statement, *(tuple(x.provable for x in each) for each in (self.steps, self.uses)))

    @cached_property
    def _proofs(self) -> Proofs:
        return Proofs(self.provable, check_claim)

    def _as_needed(self, proof: Any) -> Provable:
        """The same with only those equations, and those names of the solution, that the proof needs."""
        whole, count = self.provable.statement, len(self.at.statement.assumptions)
        steps, hypotheses = steps_of(self.provable, proof), self.provable.sequent.hypotheses
        cited = {hypotheses.get(step.conclusion) for step in steps if step.method == "assumption"}
        lines = (*whole.assumptions[:count], *(line for line in whole.assumptions[count:] if line[0].text in cited))
        kept = {*symbols(*replace(whole, assumptions=lines).sides), *(x.symbol for x in self.at.stated.variables)}
        variables = tuple(x for x in whole.variables if x.symbol in kept)
        with suppress(Rejected):
            shorter = replace(self.provable, statement=replace(whole, variables=variables, assumptions=lines))
            check_claim(shorter, proof)
            return shorter
        return self.provable

    def as_proved(self, proof: Any) -> Statement:
        """The lemma that the proof shows, which needs no model."""
        return statements.as_proved(self._as_needed(proof), proof)

    def _search(self, view: View) -> Trials:
        from lemmalab.verify.search.data import DataSearch

        searches = view.instance.searches
        if self.text.id not in searches:
            trial = partial(self._trial, replace(view, computing=None))
            search = DataSearch(self.at.setting, trial, view, self.data, fixed=self.text.instance)
            trials = search.run(lambda: self._proofs.found(view) is not None)
            searches[self.text.id] = self._proofs.noted(trials, view) if "_proofs" in vars(self) else trials
        return searches[self.text.id]

    def _trial(self, view: View, witness: Witness) -> Any:
        """What the verdict would find at the point. A tie gets no more precision, unless it is to be strict."""
        from lemmalab.verify.search.data import Trial

        parts = self.at.parts(witness := self._with_data(witness))
        if not parts.links:
            return Trial("left out", reason="the claim's range is empty")
        for bits in view.instance.case.precisions[:2]:
            with ctx.workprec(bits):
                where = view.at_point(parts.values).given({POINT: witness}).sharing()
                for word, condition in (("left out", parts.admissible), ("unsolved", form.Fact(SOLVABLE))):
                    if (outcome := decide(condition, where, Context())).status != "holds":
                        return Trial(word, bits, outcome.reason)  # type: ignore[arg-type]
                outcome = decide(parts.body, where, Context())
            if outcome.status == "fails" and outcome.rigorous:
                return Trial("refutes", bits)
            if outcome.status == "left out":
                return Trial("unsolved", bits, "; ".join(outcome.notes[:1]).removeprefix("left out "))
            if outcome.status == "holds" or (outcome.is_tie and not outcome.has_open_strict_comparison):
                return Trial("passes", bits)
            if not outcome.retry:
                break
        return Trial("undecided" if outcome.headline else "undefined", bits, outcome.reason)

    def _with_data(self, witness: Witness) -> Witness:
        return {**witness, **self.data} if self.text.instance and self.data else witness

    def _conclusion(self, theorem: Symbol) -> tuple[form.Conclusion, Quantity]:
        """With the quantity that it reads: the search, or the values of the case's data."""
        at, data, model = self.at, self.data, self.at.names.model
        if data is None or not self.text.instance or len(at.stated.variables) > len(data):
            searched = Symbol(f"the search of {self.text.id}", "", "points that a search found")
            universal = form.Universal(lambda witness: at.at_witness(self._with_data(witness)), searched, theorem)
            return universal, Quantity(searched, self._search, floating=True)
        point, values = at.at_witness(data, width_allowed=True), Symbol(f"the data of {self.text.id}", "", "")
        gap = _AT_THE_START if model.continuous and model.horizon is not None else ""
        exact = Quantity(values, lambda _: {x: rationals.from_json(value) for x, value in point.values.items()})
        return form.Instantiated(form.Given(values, point.body), theorem, gap), exact

    def _without(self, position: int) -> Written:
        lines = self.at.statement.assumptions
        weaker = replace(self.at.statement, assumptions=lines[:position] + lines[position + 1 :])
        return replace(self, at=replace(self.at, statement=weaker), steps=(), uses=()).written()

    def written(self) -> Written:
        """The claim as the engine judges it."""
        text, theorem = self.text, Symbol(f"the proof of {self.text.id}", "", "the claim is proved")
        conclusion, quantity = self._conclusion(theorem)
        universal = isinstance(conclusion, form.Universal)
        reading = ("for the data of this case" if text.instance else "for all data that have a solution",)
        title, kind = text.title or "your claim about the model", "theorem" if universal else "property"
        claim = Claim(text.id, title, statements.wording(text.claim), kind, "yours", None, (), conclusion, ())  # type: ignore[arg-type]
        beside = Beside(self.at, self.in_force, self.as_proved, self.data, text.instance)
        return _Written(
            replace(claim, reading=reading if universal else ()),
            text.heading,
            (*self.at.quantities(), quantity, Quantity(theorem, lambda view: self._proofs.proved(view))),
            beside.statement,
            *(text.source, text.budget, text.uses, tuple(each.text.id for each in self.steps)),
            proof=lambda: self._proofs.attempt.proof,
            without=None if text.instance else self._without,
            as_proved=self.as_proved,
            printed=lambda proof, citations: statements.printed(self._as_needed(proof), proof, citations),
            rendered=beside,
            remark=beside.remark,
            about=self,
        )


def _read(case: Case, text: ClaimText, *, padded: bool) -> AtData:
    """A name that the claim declares hides one of the solution's, as a name of the model does."""
    keys, names = case.data, Names(case.data.model, padded)
    lines = [
        paper.PlacedLine(key, line, (key, position), key != "let")
        for key in ("vars", "let", "assume")
        for position, line in enumerate(getattr(keys, key))
    ]
    own = {name for line in text.lines if not line.pack for name in paper.names(line.key, line.text)[0]}
    if not own.isdisjoint(map(names.name, (*names.roles, "reaction"))):
        names = replace(names, model=replace(names.model, declared=names.model.declared | own))
    statement = paper.read_lines([*lines, *text.lines], text.claim, text.location, prepare=names.declare)
    if statement.variants or statement.constants or any(x.kind in CLASS_KINDS for x in statement.variables):
        why = "unnamed constants, unknown functions and families of sizes are for statements"
        raise StatementError(text.location, f"{why}, and not for a claim about a model's solution")
    return AtData(text.id, names, statement)


def _matrix_norms(statement: Statement) -> int:
    """The number of its norms of matrices that differ from the same norm of the entries as one vector."""
    norms = (x for x in subterms(*statement.sides) if is_call(x, "norm", "norm_one", "norm_infinity"))
    shapes = ((x.operands[0].shape, is_call(x, "norm")) for x in norms)
    return sum(len(shape) == 2 and shape[1] != 1 and not (spectral and shape[0] == 1) for shape, spectral in shapes)


def _refuse_two_meanings(case: Case, text: ClaimText, at: AtData) -> None:
    """The gain of a `real` control is a row or a vector, and the 1-norm of the row is the vector's maximum norm."""
    if at.names.model.state.symbols[0].shape and not all(x.shape for x in at.names.model.control.symbols):
        try:
            other = _read(case, text, padded=not at.names.padded)
        except StatementError:
            return
        if _matrix_norms(other.statement) != _matrix_norms(at.statement):
            why = "the gain of a real control may be a row or a vector, and this norm differs between the two"
            raise StatementError(text.location, f"{why}; write norm(K), sum(abs(K)) or max(abs(K)) for the vector's")


def _in_reading(case: Case, claim: _ModelClaim, padded: bool, done: dict[_ModelClaim, _ModelClaim]) -> _ModelClaim:
    """A claim that was read before, with its steps and the claims that it uses, in this reading. Each is read once."""
    if claim.at.names.padded == padded:
        return claim
    if claim not in done:
        steps, uses = (tuple(_in_reading(case, x, padded, done) for x in each) for each in (claim.steps, claim.uses))
        done[claim] = replace(claim, at=_read(case, claim.text, padded=padded), steps=steps, uses=uses)
    return done[claim]


def _read_alike(
    case: Case, texts: Sequence[ClaimText], used: Sequence[_ModelClaim]
) -> tuple[list[AtData], tuple[_ModelClaim, ...]]:
    """A `real` state or control has size 1 in the solution's names, or no axis if all these only make sense so.

    If they make sense in neither way, the fault is that of the reading that got further.
    """
    faults = []
    for padded in (True, False):
        found, done = list[AtData](), dict[_ModelClaim, _ModelClaim]()
        try:
            for text in texts:
                found.append(_read(case, text, padded=padded))
            return found, tuple(_in_reading(case, each, padded, done) for each in used)
        except StatementError as fault:
            faults.append(((len(found), fault.progress), fault))
    (count, _), furthest = max(faults, key=lambda pair: pair[0])
    if count < len(texts):
        raise furthest
    why = "of this claim and those that it uses, one gives a real state or control an axis of size 1 and another none"
    raise StatementError((*texts[0].location[:-1], "uses"), f"{why}; write them alike, with K[1, 1] or with K")


def read_claim(case: Case, text: ClaimText, steps: Sequence[ClaimText], earlier: Sequence[Written]) -> list[Written]:
    """The steps of a claim, and then the claim. Raises `StatementError` at the first fault."""
    data, variables = case.data.point, case.data.model.setting.variables
    if text.instance and data is None:
        raise StatementError((*text.location[:-1], "instance"), "the case has no [data]; add it, or leave this key out")
    if data is not None:
        data = data | {x.symbol.name: int(data[x.symbol.name]) for x in variables if x.can_be_size}
    used = [x.about for x in earlier if isinstance(x, _Written) and x.about and x.claim.id in text.uses]
    (own, *lines), uses = _read_alike(case, [text, *steps], used)
    for each, at in zip((text, *steps), (own, *lines), strict=True):
        _refuse_two_meanings(case, each, at)
    whole, found = _ModelClaim(text, own, data, uses=uses), list[_ModelClaim]()
    for step, at in zip(steps, lines, strict=True):
        found.append(replace(whole, text=step, at=at, steps=tuple(found)))
    written = [replace(each.written(), steps=()) for each in found]
    return [*written, replace(whole, steps=tuple(found)).written()]
