"""The search for a proof of a user's claim, through its author's steps and the claims that it uses."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind
from lemmalab.theory.core.traversal import subterms, symbols
from lemmalab.theory.deduction.inference import Inference, in_order, written
from lemmalab.theory.deduction.sequent import Sequent
from lemmalab.verify.kernel.proofs.claims import Provable, check_claim, valued
from lemmalab.verify.provers import constants
from lemmalab.verify.provers.prover import EXHAUSTIVE, Prover

_FOR_CLAIM, _FOR_STEPS, _FOR_ONE_STEP = 6 * SECOND, 9 * SECOND, 4 * SECOND


@dataclass(frozen=True)
class Attempt:
    """A proof that `check_claim` accepts, or None with a `note` on how far the search got."""

    proof: Any = None
    note: str = ""
    inferences: Sequence[Inference] = ()


_attempts = WeakKeyDictionary[Provable, Attempt]()


def attempt(claim: Provable) -> Attempt:
    """The search is made once for each claim."""
    if claim not in _attempts:
        _attempts[claim] = _with_constants(claim) if claim.statement.constants else _attempt(claim, Budget())
    return _attempts[claim]


def _with_constants(claim: Provable) -> Attempt:
    """Tries each shape of the constants with generous values, then proves the claim with the smallest that serve."""
    budget = Budget(_FOR_CLAIM + _FOR_STEPS if claim.steps else _FOR_CLAIM)

    def tried(shape: constants.Shape, effort: int, work: float) -> Attempt:
        stored = {"constants": constants.values(claim.statement, shape, effort), "proof": None}
        with suppress(Rejected):
            found = _attempt(valued(claim, stored)[0], Budget(work, budget))
            return found if found.proof is None else replace(found, proof=stored | {"proof": found.proof})
        return Attempt()

    for shape in constants.shapes(claim.statement):
        before = budget.spent
        if (generous := tried(shape, constants.GENEROUS, budget.limit / 4)).proof is not None:
            work = 1.2 * (budget.spent - before)
            modest = (tried(shape, effort, work) for effort in constants.MODEST)
            return next((each for each in modest if each.proof is not None), generous)
    return Attempt()


def _attempt(claim: Provable, budget: Budget) -> Attempt:
    """Proves all links of the claim in one sequent. If the checker rejects that, each link gets its own."""
    try:
        attempts = [[claim.sequent], claim.sequents_of_links] if claim.statement.claim[1:] else [[claim.sequent]]
    except ValueError:
        return Attempt()
    for sequents in attempts:
        try:
            return _in_sequents(claim, sequents, budget)
        except Rejected as error:
            note = f"a proof was found and not accepted: {error}"
    return Attempt(note=note)


def _in_sequents(claim: Provable, sequents: Sequence[Sequent], budget: Budget) -> Attempt:
    found: list[Inference] = []
    for sequent in sequents:
        prover = Prover(sequent, budget, {each.as_rule.name: each.as_rule for each in claim.uses if _is_rule(each)})
        with prover.within(_FOR_STEPS):
            # A claim that cannot serve as a rule is proved again here, at the variables that it shares with this one.
            for step in (*(each for each in claim.uses if not _is_rule(each)), *claim.steps):
                _learn(prover, step)
        wanted = len(found) + len(sequent.goals)
        with prover.within(_FOR_CLAIM):
            for goal in sequent.goals:
                if not (own := prover.prove(goal, EXHAUSTIVE)):
                    break
                prover.learn(own)
                found.append(own)
        if len(found) < wanted:
            return Attempt(note=_steps_note(claim, prover))
    names = {step.data for step in in_order(found) if step.method == "rule"}
    lemmas = {each.id: attempt(each).proof for each in claim.uses if each.as_rule.name in names}
    if unproved := [name for name, own in lemmas.items() if own is None]:
        return Attempt(note=f"it follows from {' and '.join(unproved)}, which the provers could not prove")
    proof = {"inferences": written(found), "lemmas": lemmas}
    check_claim(claim, proof)
    return Attempt(proof, inferences=found)


def _is_rule(claim: Provable) -> bool:
    """Whether the claim is about nothing but its own variables, and has no loop."""
    statement = claim.statement
    single = all(x.members is None and x.may_depend_on is None for x in statement.variables)
    closed = {x for side in statement.sides for x in free_symbols(side)} <= {x.symbol for x in statement.variables}
    bound = any(isinstance(x, Bind) for x in subterms(*statement.sides)) or any(x.loops for x in statement.links)
    return single and closed and not bound


def _goals_of(step: Provable, prover: Prover) -> tuple[Proposition, ...]:
    """Returns a step's goals, or none if it has an unnamed constant or a variable that the claim lacks."""
    with suppress(ValueError):
        goals = step.sequent.goals
        if {x for side in sides_of(*goals) for x in free_symbols(side)} <= set(symbols(*prover.sequent.terms)):
            return goals
    return ()


def _learn(prover: Prover, step: Provable) -> None:
    """Proves a step from the claim's hypotheses. It is no fact unless its own formulas are shown to be defined."""
    for goal in _goals_of(step, prover):
        with prover.within(_FOR_ONE_STEP):
            if found := prover.prove(goal, EXHAUSTIVE):
                prover.learn(found)


def _steps_note(claim: Provable, prover: Prover) -> str:
    usable = {str(number): own for number, step in enumerate(claim.steps, 1) if (own := _goals_of(step, prover))}
    proved = [number for number, goals in usable.items() if all(goal in prover.known for goal in goals)]
    if others := [number for number in usable if number not in proved]:
        return f"steps proved: {', '.join(proved) or 'none'}; add a step before step {others[0]}"
    return "it was not reached from its steps, which were all proved; add one after the last" if usable else ""
