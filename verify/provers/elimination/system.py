"""The equations that bear on a goal, with each sum and each choice in them brought to a standard form.

Algebra takes a sum for an unknown. So each gets an equation, as a combination of *simple* sums: those of one monomial,
over a whole range. A hypothesis that can be solved for a member, such as R[j] K[j] = B[j]'P[j], gives a simple sum in
that member a further equation.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.generators import Loop, bound_by
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Identity, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call, is_lazy, rebuilt
from lemmalab.theory.deduction.indices import is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.relations import over
from lemmalab.theory.deduction.sequent import abbreviated, evaluated_parts, normal, stated
from lemmalab.theory.deduction.squares import identity_of, is_zero, slack
from lemmalab.theory.deduction.sums import summed, without_one
from lemmalab.theory.proof.identities import IdentitySearch
from lemmalab.verify.provers.averages import termwise
from lemmalab.verify.provers.elimination.entries import as_entry, is_only_entry
from lemmalab.verify.provers.elimination.terms import Summand
from lemmalab.verify.provers.passes import any_pass, instances, replaced
from lemmalab.verify.provers.prover import EVIDENT, Prover
from lemmalab.verify.provers.ranges import prove_conditions
from lemmalab.verify.provers.unfolding import Unfolder, recursion_of


def is_equation(fact: Proposition) -> bool:
    """Whether algebra can use it."""
    return fact.sign == "==" and not is_call(fact.left, "ceil") and not is_local(fact.left)


def inverted(prover: Prover) -> list[Term]:
    """The matrices that are known to have an inverse."""
    sizes = (x.right.operands[0] for x in prover.known if x.sign == "<" and is_zero(x.left) and is_call(x.right, "abs"))
    return [each.operands[0] for each in sizes if is_call(each, "det")]


def learn_instances(prover: Prover, terms: Sequence[Term]) -> None:
    """Makes known what holds for all indices, at those of these formulas and of the equations that this gives."""
    first = instances(prover, terms)
    for fact in (*first, *instances(prover, sides_of(*(x.conclusion for x in first if is_equation(x.conclusion))))):
        prover.learn(fact)


def learn_inverses(prover: Prover, term: Term) -> None:
    """Makes known that the inverses in a formula exist, where a "for all" says so or calls their matrices definite."""
    for (X,) in (each.operands for each in evaluated_parts(term) if is_call(each, "inverse")):
        for fact in instances(prover, [X]):
            if not is_equation(fact.conclusion):
                prover.learn(fact)
        exists = Proposition(Number(0), "<", fn.absolute(Call("det", X)))
        if exists not in prover.known and Proposition(Number(0), "<", fn.lambda_min(X)) in prover.known:
            for fact in prover.conclusions("definite", EVIDENT, (), {"S": X}, exists):
                prover.learn(fact)


class System:
    """`definitions` has the equation of each part that is to be eliminated, and `further` those of simple sums.

    A sum is split to the ranges of those `around`. With `by_entries`, each array of one entry is written as that.
    """

    def __init__(self, prover: Prover, around: Sequence[Term], *, by_entries: bool = False) -> None:
        self.prover, self._around, self._by_entries = prover, around, by_entries
        self.definitions, self.further = dict[Term, Inference](), list[Inference]()
        self._covered, self._simple = set[Term](), list[Term]()
        self._passes = dict[Term, tuple[System, list[Loop], Term, Summand]]()
        equal = (x for x in prover.known.values() if x.conclusion.sign == "==" and is_local(x.conclusion.left))
        self._indices = {x.conclusion.left: x for x in equal}

    def cover(self, *terms: Term) -> None:
        """Finds the equations of the sums and choices in these formulas."""
        for part in evaluated_parts(*terms):
            if part not in self._covered:
                self._covered.add(part)
                with suppress(Rejected):
                    if equation := self._equation(part):
                        self.definitions[part] = equation
                        self.cover(equation.conclusion.right)

    def rewritten(self, term: Term) -> Term:
        """The formula with all definitions put in."""
        if term in self.definitions:
            return self.rewritten(self.definitions[term].conclusion.right)
        return term if is_lazy(term) or is_only_entry(term) else rebuilt(term, list(map(self.rewritten, term.operands)))

    def _equation(self, part: Term) -> Inference | None:
        if is_call(part, "member") and (equal := [self._indices[x] for x in part.operands if x in self._indices]):
            moved = (self._indices[x].conclusion.right if x in self._indices else x for x in part.operands)
            return self.prover.by_substitution(Proposition(part, "==", Call("member", *moved)), *equal)
        if (recursion := recursion_of(part)) and (value := abbreviated(part)):
            learn_inverses(self.prover, normal(value))
            return Unfolder(self.prover, [part]).member(part, recursion)
        if is_call(part, "when"):
            return Unfolder(self.prover, []).chosen(part)
        if is_call(part, "above", "beside") and not part.operands[1:]:
            one = Identity(part.shape[1 if part.operation == "beside" else 0])
            self.further.append(Inference("one block", Proposition(Call("above", one), "==", one)))
        if is_call(part, "sum_of"):
            return self._of_sum(part)
        return as_entry(self.prover, part) if self._by_entries else None

    def _pass(self, whole: Term) -> tuple[System, list[Loop], Term, Summand]:
        """The system for any one term of a sum, the loops with their local variables, and that term."""
        if whole not in self._passes:
            inner, loops, element = any_pass(self.prover, whole.operands[0])
            variables = bound_by(loops)
            summand = Summand(lambda part: not free_symbols(part).isdisjoint(variables), Budget(SECOND))
            self._passes[whole] = System(inner, self._around, by_entries=self._by_entries), loops, element, summand
            learn_inverses(inner, element)
        self._passes[whole][0].prover.budget = self.prover.budget
        return self._passes[whole]

    def _by_terms(self, whole: Term, term: Term, *equations: Inference) -> Inference | None:
        """The sum by linearity, from a formula that its term equals."""
        inner, loops, element, _ = self._pass(whole)
        equal = inner.identity(Proposition(element, "==", term), equations)
        return equal and termwise(self.prover, loops, equal, linear=(False, True))

    def _of_sum(self, whole: Term) -> Inference | None:
        inner, loops, element, summand = self._pass(whole)
        inner.cover(element)
        term = summand.arranged(inner.rewritten(element))
        if summed(loops, term, ordered=len(loops) == 1) != whole:
            found = self._by_terms(whole, term)
            if not found or found.conclusion.right != whole:
                return found
        if loops[1:]:
            return self._without_one(whole)
        for choice in (x for x in evaluated_parts(element) if is_call(x, "when")):
            if found := self._with_one_apart(whole, loops[0], element, choice.operands[0]):
                return found
        if found := Unfolder(self.prover, self._around).split(whole):
            return found
        self._simple.append(whole)
        if summand.is_symmetric(element):  # the factor keeps the transpose from being dropped at once
            self.further += filter(None, [self._by_terms(whole, Call("times", 1, element).T)])
        return None

    def _without_one(self, rest: Term) -> Inference | None:
        """Writes a sum over all indices but one as the whole sum less that term."""
        needed, equation = without_one(rest)
        learn_inverses(self.prover, equation.right)
        premises = prove_conditions(self.prover, needed)
        return self.prover.infer(Inference("one term", equation, tuple(premises))) if premises else None

    def _with_one_apart(self, whole: Term, loop: Loop, element: Term, condition: Term) -> Inference | None:
        """A sum whose term has a choice on `t == v` is its term at v, and the rest."""
        if not (is_call(condition, "==") or is_call(condition, "!=")) or loop.variable not in condition.operands:
            return None
        rest = normal(over("sum", [loop, Loop("if", None, (Call("!=", *condition.operands),))], element))
        if not (lacking := self._without_one(rest)):
            return None
        apart = lacking.conclusion.right.operands[1].operands[0]
        goal = Proposition(whole, "==", Call("add", rest, apart))
        return self.prover.identity(goal.left, goal.right, [lacking])

    def eliminate(self) -> bool:
        """Gives new simple sums further equations, by solving hypotheses for their members. Returns whether it did."""
        count, pending, self._simple = len(self.further), self._simple, []
        for whole in pending:
            inner, loops, element, summand = self._pass(whole)
            members = (x for x in evaluated_parts(element) if (is_call(x, "member") and x.shape) or is_only_entry(x))
            for member in (x for x in members if not free_symbols(x).isdisjoint(bound_by(loops))):
                for value, fact in inner._solutions(member, summand):
                    solved = inner.identity(Proposition(member, "==", value), [fact])
                    new = summand.arranged(_put(element, member, value))
                    if found := solved and self._by_terms(whole, new, solved):
                        self.further.append(found)
                        self.cover(found.conclusion.right)
                        break
        return len(self.further) > count

    def _solutions(self, member: Term, summand: Summand) -> Iterator[tuple[Term, Inference]]:
        learn_instances(self.prover, [member])
        for fact in list(self.prover.known.values()):
            zero = slack(fact.conclusion)
            if is_equation(fact.conclusion) and zero.shape == member.shape and member in evaluated_parts(zero):
                self.cover(zero)
                zero = normal(self.rewritten(zero))
                inverses = (fn.inverse(x) for x in inverted(self.prover) if x.shape[:1] == member.shape[:1])
                for each in (zero, *(Call("matmul", x, zero) for x in inverses)):
                    if (value := summand.solved(member, normal(self.rewritten(each)))) is not None:
                        yield value, fact

    def by_substitution(self, goal: Proposition, equations: Sequence[Inference]) -> Inference | None:
        """`identity`, with the definitions put into the goal first, so that a row times a column becomes a scalar."""

        def once(part: Term) -> Term | None:
            own = self.definitions.get(part)
            return own.conclusion.right if own else part if is_lazy(part) or is_only_entry(part) else None

        left, right = (replaced(side, once) for side in sides_of(goal))
        used = [self.definitions[x] for x in evaluated_parts(*sides_of(goal)) if x in self.definitions]
        if (new := Proposition(left, "==", right)) == goal or new != stated(new):
            return self.identity(goal, equations)
        found = self.identity(new, equations)
        return found and self.prover.by_substitution(goal, found, *used)

    def _weights(self, terms: Iterable[Term]) -> dict[Term, int]:
        """Orders the letters for completion, so that a defined part outweighs its definition and is eliminated."""

        @cache
        def weight(term: Term) -> int:
            if term in self.definitions:
                return 1 + weight(self.definitions[term].conclusion.right)
            if is_call(term, "inverse", "sum_of"):
                return 2
            own = [] if is_lazy(term) or is_only_entry(term) or not term.shape else list(map(weight, term.operands))
            return sum(own) if is_call(term, "matmul") else max(own, default=1)

        return {algebraic(x): weight(x) for x in terms if x.shape}

    def identity(self, goal: Proposition, equations: Sequence[Inference], attempts: int = 5) -> Inference | None:
        """Proves the equation from as few of these equations and of the definitions as will do. More `attempts` let
        the completion of the rewriting rules run for longer."""
        goal, prover, needed = stated(goal), self.prover, list[Inference]()
        parts = list(evaluated_parts(*sides_of(goal, *(x.conclusion for x in equations))))
        for part in parts:
            if (own := self.definitions.get(part)) and own not in needed:
                needed.append(own)
                parts += evaluated_parts(own.conclusion.right)
        signs = (prover.known.get(Proposition(Number(0), "<", x)) for x in dict.fromkeys(parts) if not x.shape)
        positive, weights = list(filter(None, signs)), self._weights(parts)
        zero, premises, found = normal(Zero(*goal.left.shape)), [*reversed(needed), *equations], None
        with suppress(OutOfWork):
            while not found or len(found.premises) > len(premises) + len(positive):
                vanishing = identity_of(goal, zero, [x.conclusion for x in (*premises, *positive)])
                search = IdentitySearch(vanishing.positive, Budget(attempts * SECOND / 10, prover.budget), weights)
                if (data := search.proof(vanishing, attempts)) is None:
                    break
                found = Inference("squares", goal, (*premises, *positive), (zero,), data)
                premises = [x for x, own in zip(premises, vanishing.zeros, strict=True) if search.has_used(own)]
        return found and prover.infer(found)


def _put(term: Term, old: Term, new: Term) -> Term:
    return normal(replaced(term, lambda part: new if part == old else part if is_lazy(part) else None))
