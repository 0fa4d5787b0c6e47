"""Writing a derivation whose inequalities follow from the steps that they use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lemmalab.theory.arguments import stored
from lemmalab.theory.arguments.sequents import Task, changed, open_hypotheses, tasks
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, SideCondition, Step, in_words
from lemmalab.theory.core.propositions import Proposition, Sign, sides_of
from lemmalab.theory.core.terms import Call, Index, Number, Operand, Term, Zero, term
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.proof.attempts import StepAttempt
from lemmalab.theory.proof.builder import Proof


class Hint:
    """What the search for a step's proof should establish first. Hints are not printed, and nothing trusts them."""


@dataclass(frozen=True)
class Instance(Hint):
    """A rule of the table, at these values of its variables."""

    rule: str
    values: Mapping[str, Term]


@dataclass(frozen=True)
class Subgoal(Hint):
    """A relation; and its slack as a `total` of evident sign, if the search needs that."""

    relation: Proposition
    total: Term | None


def by(rule: str, **values: Operand) -> Hint:
    """The hint to apply a rule."""
    return Instance(rule, {name: term(value) for name, value in values.items()})


def show(left: Operand, sign: Sign, right: Operand, total: Term | None = None) -> Hint:
    """The hint to prove a relation."""
    return Subgoal(Proposition(term(left), sign, term(right)), total)


def stable(matrix: Term) -> Proposition:
    """That the spectral radius is below 1."""
    return Proposition(Call("spectral_radius", matrix), "<", Number(1))


def semidefinite(matrix: Term) -> Proposition:
    """That the matrix is positive semidefinite."""
    return Proposition(Zero(*matrix.shape), "<<", matrix)


def definite(matrix: Term) -> Proposition:
    """That the symmetric matrix is positive definite."""
    return Proposition(Number(0), "<", fn.lambda_min(matrix))


def not_negative(*scalars: Term) -> list[Proposition]:
    """That none of these is negative."""
    return [Proposition(Number(0), "<=", each) for each in scalars]


def that(truth: Term, template: str) -> SideCondition:
    """That a property of a function or a set holds. Each `@` in its words stands for the next operand."""
    return SideCondition(template, truth.operands, Proposition(Call("holds", truth), "<=", Number(0)))


class Replay(StepAttempt):
    """The work on a deduced step: its stored proofs are looked up and checked."""

    hints: Sequence[Hint] = ()

    @cached_property
    def tasks(self) -> list[Task]:
        """What the step must show."""
        return tasks(self._steps[self._position], self._steps)

    @cached_property
    def _found(self) -> tuple[Any, str]:
        if self._uses_rejected():
            return None, "it uses a rejected step"
        try:
            found = [stored.proofs().get(stored.key(each.sequent)) for each in self.tasks]
        except Rejected as error:
            return None, str(error)
        return (None, "no proof is stored") if None in found else (found, "")

    def _check(self) -> None:
        for task, proof in zip(self.tasks, self.proofs, strict=True):
            stored.check(task.sequent, proof)


class Argument(Proof):
    """A derivation that may also deduce. A step's `given` propositions become side conditions."""

    def deduce(
        self,
        left: Operand,
        sign: Sign,
        right: Operand,
        rule: str,
        *using: Step,
        given: Sequence[Proposition | SideCondition] = (),
        via: Sequence[Hint] = (),
        termwise: Index | None = None,
    ) -> Step:
        """Check a relation from the steps in `using`, with those that are definitions put in.

        With `termwise`, both sides are sums or block diagonals over that index, and their terms are compared.
        """
        statement = Proposition(term(left), sign, term(right))
        return self._deduced(statement, rule, form.Deduction(termwise), using, given, via)

    def induct(
        self,
        left: Term,
        sign: Sign,
        right: Term,
        rule: str,
        induction: form.Induction,
        *using: Step,
        given: Sequence[Proposition | SideCondition] = (),
        via: Sequence[Hint] = (),
    ) -> Step:
        """Check a bound on the last member of a sequence, at the first member and from each to the next."""
        return self._deduced(Proposition(left, sign, right), rule, induction, using, given, via)

    def quote(self, earlier: Derivation, result: str, *using: Step, at: Mapping[Term, Term] = {}) -> Step:
        """Cite the step of another derivation whose reason is `result`, with `at` put in.

        Each hypothesis on which it rests there must be one of the steps in `using`.
        """
        (source,) = (each for each in earlier.steps if each.reason == result)
        shown = {changed(each.statement, lambda x: x) for each in using}
        for each in open_hypotheses(source, earlier.steps):
            if changed(each.statement, lambda x: x.xreplace(at)) not in shown:
                raise ValueError(f"the result needs step {each.number} of {earlier.title!r}, which is not shown here")
        return self._step(
            changed(source.statement, lambda x: x.xreplace(at)), result, form.Unchecked("cited", source), using
        )

    def _deduced(
        self,
        statement: Proposition,
        rule: str,
        justification: form.Justification,
        using: Sequence[Step],
        given: Sequence[Proposition | SideCondition],
        via: Sequence[Hint],
    ) -> Step:
        named = set(symbols(*sides_of(statement, *(each.statement for each in using))))
        signs = [Proposition(Number(0), "<", each) for each in self.positive if named.issuperset(symbols(each))]
        attempt = Replay(self._steps, self.positive)
        attempt.hints = via
        conditions = [x if isinstance(x, SideCondition) else in_words(x) for x in (*signs, *given)]
        return self._step(statement, rule, justification, using, conditions, attempt)
