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
from lemmalab.theory.core.propositions import Proposition, sides_of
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
ANY_EFFORT, FROM_CHEAP = (EVIDENT, CHEAP, SEARCH, EXHAUSTIVE), (CHEAP, SEARCH, EXHAUSTIVE)
_MOST_OPEN_GOALS = 14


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


def compares_scalars(proposition: Proposition) -> bool:
    """Whether both sides are numbers. A logical formula is stated as holds(...) <= 0, and does not count."""
    return not proposition.left.shape and not is_call(proposition.left, "holds")


def is_integrality(proposition: Proposition) -> bool:
    """Whether it is ceil(x) == x."""
    return (
        proposition.sign == "=="
        and is_call(proposition.left, "ceil")
        and proposition.left.operands[0] == proposition.right
    )


def all_proved(proofs: Iterable[Inference | None]) -> list[Inference] | None:
    """Collects the proofs. Returns None as soon as one is missing, so that the later ones are not sought."""
    found = []
    for each in proofs:
        if each is None:
            return None
        found.append(each)
    return found


class Prover:
    """The search within one sequent. `known` holds its hypotheses, the facts given to `learn`, and open assumptions."""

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
        """Returns a prover with further assumptions, which the caller must discharge. It shares the current budget."""
        other = Prover(self.sequent, self.budget, self.lemmas)
        other.known = self.known | {each: Inference("assumption", each) for each in propositions}
        other._proved, other._open, other._reductions = dict(self._proved), self._open[:-1], [*self._reductions]
        other._outer, other._assumed = self, list(propositions)
        other._derived = {match: facts for match, facts in self._derived.items() if facts}
        return other

    @contextmanager
    def within(self, work: float) -> Iterator[None]:
        """Limits the work of a block. The block is left quietly when that or the enclosing budget runs out, or when
        its arithmetic fails, as on a coefficient that no double holds."""
        outer, self.budget = self.budget, Budget(work, self.budget)
        try:
            with suppress(OutOfWork, Rejected, ArithmeticError, RecursionError):
                yield
        finally:
            self.budget = outer

    @contextmanager
    def inside(self, reduction: str) -> Iterator[None]:
        """Marks a block as working on the subgoals of a reduction, so that the reduction is not applied to them
        again."""
        self._reductions.append(reduction)
        try:
            yield
        finally:
            self._reductions.pop()

    def is_inside(self, reduction: str) -> bool:
        """Whether the present goal is a subgoal of this reduction."""
        return reduction in self._reductions

    def prove(self, goal: Proposition, effort: int = EVIDENT) -> Inference | None:
        """Returns a proof of `stated(goal)`, trying the tactics of each effort up to this one."""
        goal = stated(goal)
        if found := self.known.get(goal) or self._proved.get(goal):
            return found
        if goal in self._open or len(self._open) >= _MOST_OPEN_GOALS:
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
        """Whether the goal fails at a sample, or is a subgoal 0 <= a where a is evidently negative."""
        is_sign = bool(self._open) and not goal.left.shape and is_zero(goal.left)
        return (is_sign and self.root._signs.of(goal.right) == NEGATIVE) or self.samples.defeat(goal)

    def remembered(self, goal: Proposition, attempt: Callable[[], Inference | None]) -> Inference | None:
        """Makes the attempt the first time that it is asked for this goal, and afterwards returns the same result."""
        if goal not in self._attempted:
            self._attempted[goal] = None
            self._attempted[goal] = attempt()
        return self._attempted[goal]

    def _fact_count(self) -> int:
        return len(self.known) + sum(map(len, self._derived.values()))

    def prove_all(self, goals: Iterable[Proposition], effort: int = EVIDENT) -> list[Inference] | None:
        """Proves each goal, or returns None as soon as one fails."""
        return all_proved(self.prove(goal, effort) for goal in goals)

    def infer(self, step: Inference) -> Inference | None:
        """Adds premises which show that the step's new formulas are defined. Returns None if one cannot be proved."""
        self.budget.spend(200)
        # The first premises of these methods rest on assumptions that the step discharges, so they cannot be used.
        granted = step.known[{"cases": 2, "termwise": 1}.get(step.method, 0) :]
        try:
            more = self.prove_all(undefined(step, self.sequent, granted), CHEAP)
        except Rejected:
            return None
        return None if more is None else replace(step, premises=(*step.premises, *more))

    def by_squares(self, goal: Proposition, total: Term, premises: Iterable[Inference] = ()) -> Inference | None:
        """Proves the goal if its slack, right - left, equals the total, and the premises make the total's sign evident.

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
        """Proves left == right by multiplying out, modulo the equations."""
        return self.by_squares(Proposition(left, "==", right), Zero(*left.shape), equations)

    def by_substitution(self, goal: Proposition, *premises: Inference) -> Inference | None:
        """Proves a goal that comes from the first premise, or from x == x, by rewriting with the premises."""
        step = Inference("substitution", stated(goal), premises)
        return replace(step, data=True) if premises and is_rewritten(step.known[0], step) else self.infer(step)

    def by_cases(
        self, goal: Proposition, a: Term, b: Term, attempt: Callable[[Prover], Inference | None]
    ) -> Inference | None:
        """Proves the goal by the two cases a <= b and b < a, in each of which the attempt is made."""
        goal, a, b = stated(goal), normal(a), normal(b)
        first = attempt(self.assuming(Proposition(a, "<=", b)))
        second = first and attempt(self.assuming(Proposition(b, "<", a)))
        return self.infer(Inference("cases", goal, (first, second), (a, b))) if first and second else None

    def rule(self, name: str) -> Rule:
        """A lemma, or a rule of the table."""
        return self.lemmas.get(name) or rules()[name]

    def apply(self, name: str, effort: int = CHEAP, *given: Inference, **values: Term) -> list[Inference]:
        """Returns the conclusions of a rule that are shown to be defined, if its hypotheses are given or proved.

        Sizes are read off the shapes of the values.
        """
        return list(self.conclusions(name, effort, given, values))

    def by_rule(self, name: str, effort: int, *given: Inference, **values: Term) -> Inference | None:
        """Returns the first conclusion that `apply` gives, if the rule applies."""
        return next(iter(self.apply(name, effort, *given, **values)), None)

    def conclusions(
        self,
        name: str,
        effort: int,
        given: Sequence[Inference],
        values: matching.Values,
        only: Proposition | int | None = None,
    ) -> Iterator[Inference]:
        """Yields the results of `apply` lazily. `only` picks one conclusion, by itself or by its position."""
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
        """Returns all that is known, with the instances of rules about parts of these formulas or of known facts."""
        outer, self._deriving = self._deriving, True
        # While a rule's hypothesis is being proved, facts about larger formulas would be tried too early and fail.
        about = terms if outer else (*terms, *sides_of(*self.known))
        try:
            matches = self._derive(about, self.known)
            # A property that a rule gives, such as that a projection lies in its set, can make more rules apply.
            found = (fact for match in matches for fact in self._derived[match])
            if properties := {x.conclusion: x for x in found if is_call(x.conclusion.left, "holds")}:
                self._proved |= properties
                matches = self._derive((*about, *sides_of(*properties)), self.known | properties)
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
