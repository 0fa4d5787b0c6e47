"""The search for the sign of a scalar, by iterative deepening.

It factors the scalar, and gives each factor whose sign is not evident to the `moves`. A move reduces the factor to
simpler scalars, and is tried only if the random samples agree with the signs that these must have.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from math import ceil, inf, lcm, prod
from typing import Any, NamedTuple

from lemmalab.theory.algebra.scalars import Function
from lemmalab.theory.algebra.signs import NONNEGATIVE, NONZERO, POSITIVE
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference, in_order
from lemmalab.theory.deduction.instances import instance
from lemmalab.theory.deduction.replay import undefined
from lemmalab.theory.deduction.scalars import follows_by_algebra, is_whole
from lemmalab.theory.deduction.squares import slack
from lemmalab.theory.rules.table import rules
from lemmalab.verify.provers.prover import Prover, all_proved, is_integrality
from lemmalab.verify.provers.scalars.polynomials import ONE, ZERO, Polynomials, quotient
from lemmalab.verify.provers.scalars.samples import ScalarSamples, is_elementary, scalar_parts, unknowns
from lemmalab.verify.provers.squares.polynomials import product, total

# The search for the sign of a divisor, or of what is under a root or a logarithm, has the first few kinds of move.
_SIDE_DEPTH, _SIDE_MOVES = 2, 4
_HIGHEST_POWER = 32  # that the algebra multiplies out


@dataclass(frozen=True, eq=False)
class Fact:
    """An inequality `0 sign value`, where `term` is the value as a formula. `premises(depth)` proves it on demand."""

    value: Function
    sign: str
    term: Term
    premises: Callable[[float], Sequence[Inference] | None]


class Evidence(NamedTuple):
    """A formula whose sign is evident from the premises."""

    total: Term
    premises: tuple[Inference, ...] = ()


@dataclass(frozen=True)
class Move:
    """A way to show the sign of a polynomial p. `attempt(scale, depth)` gives evidence for p times a positive scale.
    Making the move takes `cost` from the depth that is left."""

    attempt: Callable[[Function, float], Evidence | None]
    cost: float = 1


Moves = Callable[["ScalarSearch", Function, str], Iterable[Move]]


def is_rational(term: Term) -> bool:
    """Whether it is an unknown, or its outermost operation is a sum, a product, a quotient or a low whole power."""
    if is_call(term, "power"):
        return constant(term.operands[1]) in range(-_HIGHEST_POWER, _HIGHEST_POWER + 1)
    return not is_elementary(term) or term.operation in ("add", "negate", "times", "divide")


class ScalarSearch:
    """The search under one list of comparisons of scalars, for goals about the given `terms`."""

    def __init__(
        self, prover: Prover, known: Sequence[Inference], terms: Sequence[Term], moves: Sequence[Moves]
    ) -> None:
        self.prover, self.known, self._terms, self._moves = prover, {x.conclusion: x for x in known}, terms, moves
        self.samples = ScalarSamples(list(self.known), unknowns(*terms, *sides_of(*self.known)), prover.budget)
        self.algebra, self.facts = Polynomials(self.samples, prover.budget), list[Fact]()
        self._statements, self._proved = dict[Function, Proposition](), dict[Proposition, Inference]()
        self.signs, self._examined, self._nesting = list[Inference](), set[Function](), 0
        self._shown, self._failed = dict[tuple[Function, str], Evidence](), dict[tuple[Function, str, bool], float]()
        self._offered = dict[tuple[Moves, Function, str], list[Move]]()
        self.asked = dict[Function, Proposition]()  # for a polynomial, the goal of whose slack it is a factor
        self.calls = dict[Term, Function]()  # the roots, logarithms and so on, as the goal and the facts spell them
        self.read, self.oriented = cache(self._read), cache(self.algebra.oriented)
        self.assuming, self.by_rule = cache(self._assuming), cache(self._by_rule)
        for each in sorted(known, key=lambda x: sum(not is_rational(y) for y in scalar_parts(*sides_of(x.conclusion)))):
            self.learn(each)
        stated = [each for each in self.known if not is_integrality(each)]
        self.calls = {x: self.read(x) for x in scalar_parts(*terms, *sides_of(*stated)) if not is_rational(x)}

    def _assuming(self, *assumptions: Proposition, without: Inference | None = None) -> ScalarSearch:
        """The search under further assumptions, which the caller must discharge."""
        prover = self.prover.assuming(*assumptions)
        known = [*self.known.values(), *self.signs, *(prover.known[each] for each in assumptions)]
        return ScalarSearch(
            prover, [x for x in dict.fromkeys(known) if without not in in_order([x])], self._terms, self._moves
        )

    def learn(self, step: Inference) -> None:
        """Makes a comparison a fact, unless it says only that something is an integer or is not zero."""
        own = step.conclusion
        self.known.setdefault(own, step)
        if is_integrality(own) or (own.left == ZERO and is_call(own.right, "abs")):
            return
        value = self.read(slack(own))
        if value.number is not None or any(x.value == value and x.sign in (own.sign, "<") for x in self.facts):
            return
        self.facts.append(Fact(value, own.sign, slack(own), lambda depth: [step]))
        self._failed.clear()
        self._offered.clear()
        if own.sign == "<" and value.bottom == 1:
            scaled = self.algebra.comparison(value * lcm(*(int(number.q) for _, number in value.terms())), "<")
            whole = next((x for x in (own, scaled) if all(is_whole(side, self.known) for side in sides_of(x))), None)
            if whole and (strict := self.prove(whole, 1)):
                goal = Proposition(Call("add", whole.left, 1), "<=", whole.right)
                if tighter := self._about_integers(goal, strict):
                    self.learn(tighter)

    def _read(self, term: Term) -> Function:
        """The formula as a rational function, after the signs that simplify its roots and logarithms are sought."""
        for part in scalar_parts(term):
            if not is_rational(part) and part.operation in ("log", "sqrt", "abs", "power"):
                for factor, _ in (x for each in part.operands for x in self.oriented(self.algebra.of(each))[1]):
                    self.examine(factor)
        return self.algebra.of(term)

    def examine(self, polynomial: Function) -> None:
        """Tells the algebra that a polynomial is positive or not negative, if that is quickly proved."""
        if polynomial in self._examined or self._nesting >= _SIDE_DEPTH:
            return
        self._examined.add(polynomial)
        self._nesting += 1
        for sign, signs in (("<", POSITIVE), ("<=", NONNEGATIVE)):
            if self.algebra.evident(polynomial) <= signs:
                break
            if self._adopt(polynomial, sign, _SIDE_DEPTH + 1 - self._nesting):
                break
        self._nesting -= 1

    def _adopt(self, polynomial: Function, sign: Any, depth: float) -> bool:
        goal = Proposition(ZERO, sign, self.algebra.term(polynomial))
        found = self.prove(goal, depth) or (self.prover.prove(goal) if self.may_hold(goal) else None)
        if found:
            self.algebra.assume(found.conclusion)
            self.signs.append(found)
            self._failed.clear()
        return bool(found)

    def may_hold(self, goal: Proposition) -> bool:
        """Whether no sample is against it."""
        left, right = self.samples.of(goal.left), self.samples.of(goal.right)
        gap, margin = right - left, 1e-9 * (abs(left) + abs(right)) + 1e-12
        vanishes = goal.sign == "<" and ((left == 0) & (right == 0)).any()
        return not vanishes and not ((abs(gap) if goal.sign == "==" else -gap) > margin).any()

    def prove(self, goal: Proposition, depth: float) -> Inference | None:
        """Proves a comparison of scalars, raising the number of moves in a row up to `depth`."""
        if found := self.known.get(goal) or self._proved.get(goal):
            return found
        if is_integrality(goal) and is_whole(goal.right, self.known):
            return self._about_integers(goal)
        if not self.may_hold(goal):
            return None
        value = self.read(slack(goal))
        self._statements.setdefault(value, goal)
        if goal.sign == "==":
            return self.step(goal, Evidence(ZERO)) if value == 0 else None
        evidence = next(filter(None, (self.show(value, goal.sign, x) for x in (*range(ceil(depth)), depth))), None)
        return evidence and self.step(goal, evidence)

    def _about_integers(self, goal: Proposition, *premises: Inference) -> Inference | None:
        kinds = (self.known.get(Proposition(Call("ceil", each), "==", each)) for each in unknowns(*sides_of(goal)))
        return self.defined(Inference("integers", goal, (*premises, *filter(None, kinds))))

    def step(self, goal: Proposition, evidence: Evidence) -> Inference | None:
        """Turns evidence into an inference, with as few of the known signs as the checker needs."""
        premises, letters = tuple(dict.fromkeys(evidence.premises)), set(unknowns(*sides_of(goal), evidence.total))
        if same := next((each for each in premises if each.conclusion == goal), None):
            return self._proved.setdefault(goal, same)
        signs = [x for x in self.signs if letters.issuperset(unknowns(x.conclusion.right)) and x.conclusion != goal]

        def assuming(own: list[Inference]) -> Inference | None:
            step = Inference("algebra", goal, (*dict.fromkeys((*own, *premises)),), (evidence.total,), len(own))
            return step if follows_by_algebra(step, self.prover.budget) else None

        found = assuming([]) or (assuming(signs) if signs else None)
        for each in [x for x in signs if len(unknowns(x.conclusion.right)) > 1 or x.premises] if found else ():
            if found and found.data > 1 and (shorter := assuming([x for x in signs if x is not each])):
                found, signs = shorter, [x for x in signs if x is not each]
        if found := found and self.defined(found):
            self._proved[goal] = found
        return found

    def condition(self, need: Proposition) -> Inference | None:
        """Proves a domain condition, such as that a divisor is not zero."""
        if need.left.shape or need in self.known or self._nesting > _SIDE_DEPTH:
            return self.known.get(need) or self.prover.prove(need)
        names = ("positive-is-not-zero", "negative-is-not-zero") if is_call(need.right, "abs") else ()
        self._nesting += 1
        proofs = (x.premises(_SIDE_DEPTH) for name in names for x in self.by_rule(name, *need.right.operands))
        found = next((each[0] for each in proofs if each), None) or self.prove(need, _SIDE_DEPTH)
        self._nesting -= 1
        return found or self.prover.prove(need)

    def defined(self, step: Inference, discharged: Sequence[Collection[object]] = ()) -> Inference | None:
        """Adds premises which show that the step's new formulas are defined, as `Prover.infer` does."""
        self.prover.budget.spend(500)
        granted = [own for own, assumed in zip_longest(step.known, discharged) if not assumed]
        try:
            more = all_proved(map(self.condition, undefined(step, self.prover.sequent, granted)))
        except Rejected:
            return None
        return None if more is None else replace(step, premises=(*step.premises, *more))

    def _by_rule(self, name: str, *values: Term) -> list[Fact]:
        """The conclusions of a rule at these values, as facts; none if the samples are against its hypotheses."""
        self.prover.budget.spend(300)
        needed, conclusions = instance(rules()[name], values)
        if not all(map(self.may_hold, needed)):
            return []

        def fact(own: Proposition) -> Fact:
            def premises(depth: float) -> list[Inference] | None:
                proofs = all_proved(self.prove(each, depth) for each in needed)
                found = proofs is not None and self.defined(Inference("rule", own, (*proofs,), values, name))
                return [found] if found else None

            return Fact(self.read(slack(own)), own.sign, slack(own), premises)

        return list(map(fact, conclusions))

    def show(self, value: Function, sign: str, depth: float) -> Evidence | None:
        """Evidence that the value is positive ("<") or not negative ("<=")."""
        key, attempt = (value, sign), (value, sign, bool(self._nesting))
        if key not in self._shown and self._failed.get(attempt, -1) < depth:
            self._failed[attempt] = depth  # so that no move leads back here
            if not self.algebra.may_hold(value, sign):
                self._failed[attempt] = inf
            elif found := self._from_factors(value, sign, depth):
                self._shown[key] = found
        return self._shown.get(key)

    def _examine_atoms(self, value: Function) -> None:
        for number in (x for x in self.algebra.among(value, "", "log") if len(self.algebra.atoms[x].signs) > 1):
            atom, is_log = self.algebra.atoms[number], self.algebra.kind(number) == "log"
            like = (atom.operands[0] - 1).top * atom.operands[0].bottom if is_log else atom.value
            for side in (1, -1) if atom.signs >= NONZERO or not is_log else ():
                self.examine(like * side)
            if is_log:
                self.algebra.resign(number, self.algebra.evident(like))

    def _from_factors(self, value: Function, sign: str, depth: float) -> Evidence | None:
        if value.number is not None:
            return Evidence(Number(value.number)) if value.number > 0 or (value == 0 and sign == "<=") else None
        self._examine_atoms(value)
        number, factors = self.oriented(value)
        top, bottom, premises = list[Term]([Number(number.p)]), list[Term]([Number(number.q)]), list[Inference]()
        hard = list[tuple[Function, int]]()
        for factor, power in factors:
            if power < 0:
                self.examine(factor)
                unsigned = -1 in self.algebra.evident(factor) and power % 2 and self.samples.count
                if (
                    unsigned
                    and self.algebra.may_hold(factor)
                    and not any(self._adopt(factor, x, depth) for x in ("<", "<="))
                ):
                    return None
            vanishes = number < 0 and power == 1 and not self.algebra.sampled(factor).any()
            if own := not vanishes and self._at_once(factor, sign if power > 0 else "<=", power):
                (top if power > 0 else bottom).append(own.total if abs(power) == 1 else own.total ** abs(power))
                premises += own.premises
            else:
                hard.append((factor, power))
        apart = self.samples.count and all(k > 0 and self.algebra.may_hold(x, sign) for x, k in hard)
        if hard and (not apart or [power for _, power in hard] == [1]):
            whole = prod((x ** (2 - k % 2) for x, k in hard), start=value**0 * (1 if number > 0 else -1))
            if value in self._statements:
                self.asked.setdefault(self.algebra.reduced(whole), self._statements[value])
            return self._by_moves(self.algebra.reduced(whole), sign, self.algebra.reduced(value / whole), depth)
        for factor, power in hard:
            evidence, term = self._by_moves(factor, sign, factor**0, depth), self.algebra.term(factor)
            if not (lemma := evidence and self.step(Proposition(ZERO, sign, term), evidence)):  # type: ignore[arg-type]
                return None
            top.append(term if power == 1 else term**power)
            premises.append(lemma)
        return Evidence(quotient(top, bottom), tuple(premises)) if number > 0 else None

    def _at_once(self, factor: Function, sign: str, power: int) -> Evidence | None:
        """Returns evidence that needs no move: the sign of factor^power is evident, or the factor is a fact's slack."""
        known = self.algebra.evident(factor)
        if known <= (POSITIVE if sign == "<" else NONNEGATIVE) or (not power % 2 and sign == "<="):
            return Evidence(self.algebra.term(factor))
        for fact in self.facts:
            if power > 0 and fact.value == factor and fact.sign in (sign, "<") and (proofs := fact.premises(0)):
                return Evidence(fact.term, (*proofs,))
        return None

    def _by_moves(self, polynomial: Function, sign: str, scale: Function, depth: float) -> Evidence | None:
        for source in self._moves[: _SIDE_MOVES if self._nesting else None] if depth > 0 else ():
            if (key := (source, polynomial, sign)) not in self._offered:
                self._offered[key] = []
                self._offered[key] = list(source(self, polynomial, sign))
            for move in self._offered.get(key, ()):
                if move.cost <= depth and (found := move.attempt(scale, depth - move.cost)):
                    return found
        return None

    def combination(
        self, polynomial: Function, sign: str, parts: Sequence[tuple[Function, Fact]], cost: float = 1
    ) -> Move:
        """Returns the move that writes the polynomial as the sum of q g over the parts (q, g), plus a remainder r.
        It shows that each q and r are not negative, and for a strict sign that one term is positive."""
        algebra = self.algebra

        def attempt(scale: Function, depth: float) -> Evidence | None:
            rest = algebra.reduced((polynomial - sum(weight * fact.value for weight, fact in parts)) * scale)
            strict = [i for i, (_, fact) in enumerate(parts) if fact.sign == "<"][:1]
            for positive_term in [*strict, len(parts)] if sign == "<" else [-1]:
                if found := summed(rest, scale, positive_term, depth):
                    return found
            return None

        def summed(rest: Function, scale: Function, positive_term: int, depth: float) -> Evidence | None:
            if (left := self.show(rest, "<" if positive_term == len(parts) else "<=", depth)) is None:
                return None
            terms, premises = list[Term](), list[Inference]()
            for i, (weight, fact) in enumerate(parts):
                own, wanted = algebra.reduced(weight * scale), "<" if i == positive_term else "<="
                shown = Evidence(algebra.factored(own)) if fact.sign == "==" else self.show(own, wanted, depth)
                if shown is None or (proofs := fact.premises(depth)) is None:
                    return None
                terms.append(product([shown.total, fact.term]))
                premises += [*proofs, *shown.premises]
            terms += left.total.operands if is_call(left.total, "add") and len(left.premises) > 1 else [left.total]
            return Evidence(total([x for x in terms if x != ZERO], ONE), (*premises, *left.premises))

        return Move(attempt, cost)

    def restated(
        self, polynomial: Function, sign: str, proof: Callable[[Proposition, float], Any], cost: float
    ) -> Move:
        """Returns the move that hands the polynomial's sign to `proof` as a comparison, in the user's form if
        possible."""

        def attempt(scale: Function, depth: float) -> Evidence | None:
            goal = self._statements.get(self.algebra.reduced(polynomial * scale))
            if goal is None or goal.sign != sign:
                goal, shown = self.algebra.comparison(polynomial, sign), self.show(scale, sign, depth)
            else:
                shown = Evidence(ONE)
            found = shown and proof(goal, depth)
            return Evidence(product([shown.total, slack(goal)]), (found, *shown.premises)) if shown and found else None

        return Move(attempt, cost)
