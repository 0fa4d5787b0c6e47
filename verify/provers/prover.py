"""The search for inferences that reach a goal. Nothing here is trusted: `theory.deduction` checks what it finds.

Each module of `provers.tactics` lists its `TACTICS`. A goal is given to all tactics of one effort before any of the
next: 0 looks only at the form of the goal, 1 may solve a small linear program, 2 a semidefinite one, and 3 may do
anything within the budget. A tactic proves its own subgoals with `Prover.prove`, usually with less effort.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from lemmalab.theory.algebra.signs import NEGATIVE
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.discovery import parts_of
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.instances import instance
from lemmalab.theory.deduction.logic import is_rewritten
from lemmalab.theory.deduction.replay import undefined
from lemmalab.theory.deduction.sequent import Sequent, normal, stated
from lemmalab.theory.deduction.squares import EvidentSigns, has_sign, identity_of, is_zero, slack
from lemmalab.theory.proof.identities import identity_proof
from lemmalab.theory.rules.table import Rule, rules
from lemmalab.verify.provers import matching
from lemmalab.verify.provers.samples import Samples

EVIDENT, CHEAP, SEARCH, EXHAUSTIVE = range(4)
_DEEPEST = 14


@dataclass(frozen=True)
class Tactic:
    """`attempt(prover, goal, effort)` gives a proof or None. It is tried at its `efforts`, the lowest `order` first,
    and may spend up to `work` each time."""

    attempt: Callable[[Prover, Proposition, int], Inference | None]
    efforts: Sequence[int]
    order: int = 50
    work: float = 2 * SECOND


@cache
def _tactics() -> list[Tactic]:
    found = [each for own in parts_of("lemmalab.verify.provers.tactics", "TACTICS") for each in own]
    return sorted(found, key=lambda each: each.order)


def sides(*propositions: Proposition) -> list[Term]:
    """Both sides of each."""
    return [side for each in propositions for side in (each.left, each.right)]


class Prover:
    """The search within one sequent. `known` holds its hypotheses, and what has been `learnt` or is being assumed."""

    def __init__(self, sequent: Sequent, budget: Budget, lemmas: Mapping[str, Rule] | None = None) -> None:
        self.sequent, self.budget, self.lemmas = sequent, budget, dict(lemmas or {})
        self.known = {each: Inference("assumption", each) for each in sequent.hypotheses}
        self._proved = dict[Proposition, Inference]()
        self._attempted = dict[Proposition, Inference | None]()
        self._outer: Prover | None = None
        self._failed = dict[tuple[Proposition, int], int]()  # by a goal and the number of facts, the effort made
        self._open, self._reductions = list[Proposition](), list[str]()
        self._derived = dict[matching.Match, list[Inference]]()
        self._deriving, self._assumed = False, list[Proposition]()
        self.notes = dict[tuple[Any, ...], Any]()  # what tactics keep between their attempts

    @property
    def root(self) -> Prover:
        """The prover that assumes nothing, from which this one came."""
        return self._outer.root if self._outer else self

    @property
    def depth(self) -> int:
        """The number of goals that are open."""
        return len(self._open)

    @cached_property
    def samples(self) -> Samples:
        """Points at which all that is known holds."""
        if self._outer is None:
            return Samples.of(self.sequent, Budget())
        return self._outer.samples.meeting(self._assumed)

    def learn(self, fact: Inference) -> None:
        """Makes a result as available as a hypothesis."""
        self.known.setdefault(fact.conclusion, fact)

    def assuming(self, *propositions: Proposition) -> Prover:
        """A prover with further assumptions, which the caller must discharge. It shares this one's current budget."""
        other = Prover(self.sequent, self.budget, self.lemmas)
        other.known = self.known | {each: Inference("assumption", each) for each in propositions}
        other._proved, other._open, other._reductions = dict(self._proved), self._open[:-1], [*self._reductions]
        other._outer, other._assumed = self, list(propositions)
        other._derived = {match: facts for match, facts in self._derived.items() if facts}
        return other

    @contextmanager
    def within(self, work: float) -> Iterator[None]:
        """Limits the work of a block, and leaves it quietly when that or the enclosing budget runs out."""
        outer, self.budget = self.budget, Budget(work, self.budget)
        try:
            with suppress(OutOfWork, Rejected, ZeroDivisionError, RecursionError):
                yield
        finally:
            self.budget = outer

    @contextmanager
    def inside(self, reduction: str) -> Iterator[None]:
        """Marks a block as working on what a reduction left, so that the reduction is not applied again there."""
        self._reductions.append(reduction)
        try:
            yield
        finally:
            self._reductions.pop()

    def is_inside(self, reduction: str) -> bool:
        """Whether the present goal was left by this reduction."""
        return reduction in self._reductions

    def prove(self, goal: Proposition, effort: int = EVIDENT) -> Inference | None:
        """A proof of the goal, as `stated` writes it."""
        goal = stated(goal)
        if found := self.known.get(goal) or self._proved.get(goal):
            return found
        if goal in self._open or len(self._open) >= _DEEPEST:
            return None
        self.budget.spend(150)
        if (goal, self._fact_count()) not in self._failed and self._is_hopeless(goal):
            self._failed[goal, self._fact_count()] = EXHAUSTIVE
        self._open.append(goal)
        try:
            for level in range(self._failed.get((goal, self._fact_count()), -1) + 1, effort + 1):
                for tactic in (each for each in _tactics() if level in each.efforts):
                    self.budget.spend(30)
                    with self.within(tactic.work):
                        found = tactic.attempt(self, goal, level)
                    if found:
                        self._proved[goal] = found
                        return found
                self._failed[goal, self._fact_count()] = level
        finally:
            self._open.pop()
        return None

    @cached_property
    def _signs(self) -> EvidentSigns:
        return EvidentSigns(list(self.sequent.hypotheses))

    def _is_hopeless(self, goal: Proposition) -> bool:
        """Whether it fails at a sample; or is a side goal, of the wrong sign by its form."""
        is_sign = bool(self._open) and not goal.left.shape and is_zero(goal.left)
        return (is_sign and self.root._signs.of(goal.right) == NEGATIVE) or self.samples.defeat(goal)

    def remembered(self, goal: Proposition, attempt: Callable[[], Inference | None]) -> Inference | None:
        """The result of one particular attempt at a goal, which is made only once."""
        if goal not in self._attempted:
            self._attempted[goal] = None
            self._attempted[goal] = attempt()
        return self._attempted[goal]

    def _fact_count(self) -> int:
        return len(self.known) + sum(map(len, self._derived.values()))

    def prove_all(self, goals: Iterable[Proposition], effort: int = EVIDENT) -> list[Inference] | None:
        """A proof of each; or None, as soon as one fails."""
        found = []
        for goal in goals:
            if (proof := self.prove(goal, effort)) is None:
                return None
            found.append(proof)
        return found

    def infer(self, step: Inference) -> Inference | None:
        """The step with further premises that show its new formulas to be defined, if these can be proved."""
        self.budget.spend(200)
        granted = step.known[{"cases": 2, "termwise": 1}.get(step.method, 0) :]  # the others rest on what it discharges
        try:
            more = self.prove_all(undefined(step, self.sequent, granted), CHEAP)
        except Rejected:
            return None
        return None if more is None else replace(step, premises=(*step.premises, *more))

    def by_squares(self, goal: Proposition, total: Term, premises: Iterable[Inference] = ()) -> Inference | None:
        """The goal, if its slack equals the total, and the premises give that an evident sign.

        Write the slack of a premise exactly as `slack` gives it, and use `Call("add", ...)` and `Call("times", ...)`,
        since `+` and `*` merge with a sum or product on their left.
        """
        goal, total, premises = stated(goal), normal(total), tuple(dict.fromkeys(premises))
        known = [each.conclusion for each in premises]
        if not has_sign(goal, total, known):
            return None
        data = identity_proof(identity_of(goal, total, known), Budget(SECOND, self.budget))
        if data is not None:
            return self.infer(Inference("squares", goal, premises, (total,), data))
        has_inverse = any(is_call(part, "inverse") for part in subterms(total, goal.left, goal.right))
        if not has_inverse or all(x.sign != "==" for x in known) or is_zero(total) or total in map(slack, known):
            return None
        # Beside an assumed equation, algebra cannot cancel an inverse that holds a scalar which may be zero.
        zero = normal(Zero(*total.shape))
        if total == goal.right or not (equation := self.identity(total, slack(goal))):
            return None
        signed = self.by_squares(Proposition(zero, goal.sign, total), total, premises)
        found = signed and self.by_substitution(Proposition(zero, goal.sign, slack(goal)), signed, equation)
        return found if not found or found.conclusion == goal else self.by_squares(goal, slack(goal), [found])

    def identity(self, left: Term, right: Term, equations: Iterable[Inference] = ()) -> Inference | None:
        """That the two are equal, by multiplying out and using the equations."""
        return self.by_squares(Proposition(left, "==", right), Zero(*left.shape), equations)

    def by_substitution(self, goal: Proposition, *premises: Inference) -> Inference | None:
        """The goal, which must be the first premise, or x == x, with equals put for equals by the premises."""
        step = Inference("substitution", stated(goal), premises)
        return replace(step, data=True) if premises and is_rewritten(step.known[0], step) else self.infer(step)

    def by_cases(
        self, goal: Proposition, a: Term, b: Term, attempt: Callable[[Prover], Inference | None]
    ) -> Inference | None:
        """The goal, if the attempt proves it both where a <= b and where b < a."""
        goal, a, b = stated(goal), normal(a), normal(b)
        first = attempt(self.assuming(Proposition(a, "<=", b)))
        second = first and attempt(self.assuming(Proposition(b, "<", a)))
        return self.infer(Inference("cases", goal, (first, second), (a, b))) if first and second else None

    def rule(self, name: str) -> Rule:
        """A lemma, or a rule of the table."""
        return self.lemmas.get(name) or rules()[name]

    def apply(self, name: str, effort: int = CHEAP, *given: Inference, **values: Term) -> list[Inference]:
        """Each conclusion of a rule that is shown to be defined; none unless its hypotheses are given or proved.

        Sizes are read off the shapes of the values.
        """
        return list(self.conclusions(name, effort, given, values))

    def conclusions(
        self,
        name: str,
        effort: int,
        given: Sequence[Inference],
        values: matching.Values,
        only: Proposition | int | None = None,
    ) -> Iterator[Inference]:
        """Those of `apply` one at a time, or `only` one of them, which may be given by its position."""
        rule = self.rule(name)
        ordered = matching.completed(rule, {key: normal(value) for key, value in values.items()})
        if ordered is None:
            return
        self.budget.spend(400)
        needed, conclusions = instance(rule, ordered)
        at_hand = {each.conclusion: each for each in given}
        if any(each not in at_hand and each not in self.known and self.samples.defeat(each) for each in needed):
            return
        proved = self.prove_all((each for each in needed if each not in at_hand), effort)
        if proved is None:
            return
        premises = tuple(dict.fromkeys((*(at_hand[each] for each in needed if each in at_hand), *proved)))
        for position, each in enumerate(conclusions):
            if only in (None, each, position) and (
                step := self.infer(Inference("rule", each, premises, ordered, name))
            ):
                yield step

    def facts(self, *terms: Term) -> list[Inference]:
        """All that is known, and what the rules give about the parts of these formulas and of what is known."""
        outer, self._deriving = self._deriving, True
        # While a rule's hypothesis is being proved, facts about larger formulas would be tried too early and fail.
        about = terms if outer else (*terms, *sides(*self.known))
        try:
            matches = self._derive(about, self.known)
            # A property that a rule gives, such as that a projection lies in its set, can make more rules apply.
            found = (fact for match in matches for fact in self._derived[match])
            if properties := {x.conclusion: x for x in found if is_call(x.conclusion.left, "holds")}:
                self._proved |= properties
                matches = self._derive((*about, *sides(*properties)), self.known | properties)
        finally:
            self._deriving = outer
        derived = (fact for match in matches for fact in self._derived[match])
        return list(({fact.conclusion: fact for fact in derived} | self.known).values())

    def _derive(self, about: Sequence[Term], known: Collection[Proposition]) -> list[matching.Match]:
        matches = matching.forward(about, known, self.lemmas, self.budget)
        for match in matches:
            if match not in self._derived:
                self._derived[match] = []
                with self.within(SECOND / 2):
                    for fact in self.conclusions(match.name, CHEAP, (), dict(match.values)):
                        self._derived[match].append(fact)
        return matches
