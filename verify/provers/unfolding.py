"""Rewrites a goal and its facts until they have the same members, sums, powers and moments."""

from collections.abc import Iterable
from contextlib import suppress

from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.generators import Clause, bound_by
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call, is_lazy, rebuilt
from lemmalab.theory.deduction.indices import ONE, affine, collected, constant_value, is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.logic import OF_VALUES
from lemmalab.theory.deduction.quantifiers import branch
from lemmalab.theory.deduction.sequences import last_step, time_of, unfolded
from lemmalab.theory.deduction.sequent import normal, stated
from lemmalab.theory.deduction.sums import split
from lemmalab.verify.provers.averages import Averages, Rounds
from lemmalab.verify.provers.passes import index_solved, is_closed, parts_of
from lemmalab.verify.provers.prover import CHEAP, EVIDENT, Prover
from lemmalab.verify.provers.ranges import in_range, prove_conditions

_MOST_ROUNDS = 24
_MOST_TERMS = 8  # of a sum that is written out, and steps of a sequence
_ENTRYWISE = ("add", "negate", "times", "divide", "entrywise_times", "ones")
_POWERS = {"power": "whole-power", "mpow": "matrix-power"}


def recursion_of(term: Term) -> Term | None:
    """The recursion that defines a member."""
    return term.operands[0].operands[0] if is_call(term, "member") and is_call(term.operands[0], "family") else None


def _gives_value(prover: Prover, equation: Proposition) -> bool:
    """Whether it says which number an integer is."""
    integer = not equation.left.operands and not isinstance(equation.left, Number)
    return integer and isinstance(equation.right, Number) and prover.sequent.is_whole(equation.left)


class Unfolder:
    """Rewrites propositions by the equations of sequences, sums, powers and expectations.

    The parts of `terms` say how far to go: a sequence is unfolded back to the earliest of its members among them, and a
    sum is split until it has the range of the shortest. With `in_sums`, sums are also expanded by linearity.
    """

    def __init__(
        self, prover: Prover, terms: Iterable[Term], averages: Averages | None = None, *, in_sums: bool = False
    ) -> None:
        self.prover, self.parts, self.in_sums = prover, [each for each in parts_of(*terms) if is_closed(each)], in_sums
        self._averages, self._equations = averages or Averages(prover), dict[Term, Inference | None]()
        equations = (x for x in prover.known.values() if x.conclusion.sign == "==" and x.method != "assumption")
        self._values = {x.conclusion.left: x for x in equations if _gives_value(prover, x.conclusion)}
        self._may_go_back = not prover.is_inside("unfolded")
        self._outer: Unfolder | None = None
        self._own = set[Term]()  # the local variables that the outer one does not have

    def inside(self, prover: Prover, *terms: Term) -> "Unfolder":
        """Returns an unfolder for the element of a sum, with the prover of one pass."""
        inner = Unfolder(prover, (*self.parts, *terms), self._averages, in_sums=self.in_sums)
        inner._outer, inner._own = self, {x for x in parts_of(*terms) if is_local(x)}.difference(self.parts)
        return inner

    def chain(self, proposition: Proposition) -> tuple[Rounds, Proposition]:
        """Rewrites the proposition until nothing changes. Returns the rounds and the result."""
        rounds: Rounds = []
        for _ in range(_MOST_ROUNDS):
            used = dict[Inference, None]()
            new = Proposition(self._once(proposition.left, used), proposition.sign, self._once(proposition.right, used))
            if not used or new != stated(new):
                break
            rounds.append((proposition, list(used)))
            proposition = new
        return rounds, proposition

    def back(self, rounds: Rounds, proof: Inference | None) -> Inference | None:
        """Turns a proof of the result of `chain` into one of the proposition that it began with."""
        for proposition, equations in reversed(rounds):
            proof = proof and self.prover.by_substitution(proposition, proof, *equations)
        return proof

    def fact(self, fact: Inference) -> Inference:
        """The fact, as far as it can be rewritten."""
        rounds, last = self.chain(fact.conclusion)
        for (_, equations), new in zip(rounds, [*(each for each, _ in rounds[1:]), last], strict=False):
            if (step := self.prover.by_substitution(new, fact, *equations)) is None:
                break
            fact = step
        return fact

    def _once(self, term: Term, used: dict[Inference, None]) -> Term:
        if value := self._values.get(term):
            used[value] = None
            return value.conclusion.right
        if not term.operands:
            return term
        if self._outer and self._own.isdisjoint(free_symbols(term)):
            return self._outer._once(term, used)
        if term not in self._equations:
            self._equations[term] = None
            self.prover.budget.spend(10)
            with suppress(Rejected):
                self._equations[term] = self._equation(term)
        if equation := self._equations[term]:
            used[equation] = None
            return equation.conclusion.right
        if not isinstance(term, Call) or (is_lazy(term) and term.operation not in OF_VALUES):
            return term
        own = dict[Inference, None]()
        new = rebuilt(term, [self._once(each, own) for each in term.operands])
        if own and (simpler := normal(new)) != new:  # as the transpose of a transpose, which substitution cannot drop
            if (equal := self.prover.identity(term, simpler, own)) is None:
                return term
            own, new = {equal: None}, simpler
        used |= own
        return new

    def _equation(self, term: Term) -> Inference | None:
        if recursion := recursion_of(term):
            return self.member(term, recursion)
        if term.operation in ("sum_of", "prod_of"):
            found = self.split(term) or self._over_entries(term)
            return found or (self._averages.of_sum(term, self) if self.in_sums else None)
        if term.operation == "entry":
            return self._entry(term)
        if term.operation == "when":
            return self.chosen(term)
        if term.operation == "expectation":
            return self._averages.of_expectation(term, self)
        return self._power(term) if term.operation in (*_POWERS, "iterate") else None

    def _about(self, term: Term, name: str, **values: Term) -> Inference | None:
        """The equation of a rule that has this left side."""
        return next((x for x in self.prover.apply(name, CHEAP, **values) if x.conclusion.left == term), None)

    def _entry(self, entry: Term) -> Inference | None:
        vector, i = entry.operands
        arrays, scalars = ([x for x in vector.operands if bool(x.shape) == own] for own in (True, False))
        if not isinstance(vector, Zero) and getattr(vector, "operation", "") not in _ENTRYWISE:
            return None
        x, y, c = [*arrays, vector][0], [vector, *arrays][-1], [*scalars, ONE][0]
        if is_call(vector, "divide"):
            return self._about(entry, "one-entry-of-quotient", i=i, x=x, c=c)
        return self._about(entry, "one-entry", i=i, x=x, y=y, c=c)

    def _over_entries(self, whole: Term) -> Inference | None:
        vectors = [x.operands[0] for x in parts_of(whole) if is_call(x, "entry") and is_closed(x.operands[0])]
        return self._about(whole, "sum-over-entries", x=vectors[0], y=vectors[-1]) if vectors else None

    def chosen(self, choice: Term) -> Inference | None:
        """The value of `a if c else b`, if its condition is evidently true or evidently false."""
        return self._branch(choice, taken=True) or self._branch(choice, taken=False)

    def _branch(self, choice: Term, *, taken: bool) -> Inference | None:
        needed, equation = branch(choice, taken=taken)
        premises = prove_conditions(self.prover, [needed], EVIDENT)
        return (premises and self.prover.infer(Inference("branch taken", equation, (*premises,), data=taken))) or None

    def member(self, member: Term, recursion: Term) -> Inference | None:
        """The equation of a member of a sequence, by its clause."""
        prover, (family, *indices) = self.prover, member.operands
        for position, clause in enumerate(map(Clause.of, recursion.body.operands) if time_of(recursion) else ()):
            if clause.family != recursion.variables[int(family.operands[2].value)]:
                continue
            variables, pairs = bound_by(clause.loops), list(zip(clause.indices, indices, strict=True))
            options = ([index_solved(own, x, index, variables) for own, index in pairs] for x in variables)
            values = [each for own in options for each in [x for x in own if x is not None][:1]]
            if len(values) < len(variables):
                continue
            conditions, equation = unfolded(recursion, position, values, prover.sequent)
            if equation.left != member:
                other = zip(indices, equation.left.operands[1:], strict=True)
                if equal := prove_conditions(prover, [Proposition(a, "==", b) for a, b in other if a != b]):
                    return prover.by_substitution(Proposition(member, "==", equation.left), *equal)
            elif (
                not self._passes_earliest(equation, recursion)
                and (premises := prove_conditions(prover, conditions)) is not None
            ):
                return prover.infer(Inference("clause", equation, tuple(premises), tuple(values), position))
        return None

    def _passes_earliest(self, equation: Proposition, recursion: Term) -> bool:
        """Whether unfolding would go too far: to a member before the earliest at hand, or more than one step back if
        all at hand are of one time."""
        axis, direction = time_of(recursion) or (0, 1)

        def times(parts: Iterable[Term]) -> set[int]:
            members = (each.operands[1:][axis] for each in parts if recursion_of(each) == recursion)
            lags = (constant_value(each - equation.left.operands[1:][axis]) for each in members)
            return {int(direction * lag) for lag in lags if lag is not None}

        at_hand, read = times(self.parts) or {0}, times(parts_of(equation.right))
        if not self._own.isdisjoint(free_symbols(equation.left)) and min(read, default=0) < 0:  # it telescopes instead
            return True
        fixed = constant_value(equation.left.operands[1:][axis])
        if fixed is not None and abs(fixed) <= _MOST_TERMS and direction > 0:
            return False
        earliest = min(at_hand) - 1 if len(at_hand) == 1 and self._may_go_back else min(at_hand)
        return min(read, default=0) < min(0, earliest)

    def split(self, whole: Term) -> Inference | None:
        """Takes the first or last term out of a sum or product, if that is short or a shorter one is at hand."""
        if not is_call(loop := whole.operands[0], "for"):
            return None
        (low, high), ends = loop.range, ["none"]
        for other in (each.range for each in self.parts if is_call(each, "for")):
            ends += ["last"] if (constant_value(high - other[1]) or 0) > 0 and constant_value(high) is None else []
            ends += ["first"] if (constant_value(other[0] - low) or 0) > 0 and high == other[1] else []
        longest = Proposition(high, "<", collected(low + _MOST_TERMS))
        few = constant_value(high - low) is not None or not self._values.keys().isdisjoint(affine(high - low))
        ends += ["last"] if few and in_range(self.prover, longest) else []
        for end in dict.fromkeys(ends):
            needed, equation = split(whole, end)
            if premise := in_range(self.prover, needed):
                return self.prover.infer(Inference("splitting", equation, (premise,), data=end))
        return None

    def _power(self, term: Term) -> Inference | None:
        """A power or an iteration with one factor or step less, or with none."""
        prover, base, count = self.prover, term.operands[0], term.operands[-1]
        if term.operation == "power" and is_call(base, "norm") and count == Number(4):
            return prover.by_rule("fourth-power-of-norm", EVIDENT, x=base.operands[0])
        if not prover.sequent.is_whole(count) or (isinstance(count, Number) and term.operation != "iterate"):
            return None
        if term.operation != "iterate" and (plain := collected(count)) != count:
            equal = prover.identity(count, plain)
            return equal and prover.by_substitution(Proposition(term, "==", Call(term.operation, base, plain)), equal)
        if term.operation == "mpow" and is_call(base, "transpose"):
            return prover.by_rule("transposed-power", EVIDENT, A=base.operands[0], k=count)
        if term.operation == "iterate" and not -2 <= affine(count).get(ONE, 0) <= _MOST_TERMS:
            return None
        peers = (x.operands[-1] for x in self.parts if is_call(x, term.operation) and x.operands[0] == base)
        shorter = any((constant_value(count - each) or 0) > 0 for each in peers)
        none = prover.identity(count, Number(0)) if not affine(count) else None
        some = not none and (shorter or affine(count).get(ONE, 0) > 0 or len(affine(count).keys() - {ONE}) > 1)
        if not (premise := none or (some and in_range(prover, Proposition(ONE, "<=", count)))):
            return None
        if term.operation == "iterate":
            equation = last_step(term, none=bool(none))[1]
            return prover.infer(Inference("iteration", equation, (premise,), data=bool(none)))
        return prover.by_rule(_POWERS[term.operation], CHEAP, premise, x=base, k=count)
