"""Goals that follow from their form: identities, signs of sums and products, and the conclusions of rules."""

from collections.abc import Iterator
from functools import reduce
from itertools import permutations
from operator import matmul

from lemmalab.theory.algebra.signs import NONNEGATIVE
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Bind, Call, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, is_lazy, rebuilt, subterms
from lemmalab.theory.deduction.gradients import gradient_identity
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.logic import ABSURD
from lemmalab.theory.deduction.sequent import evaluated_parts, normal, stated
from lemmalab.theory.deduction.squares import EvidentSigns, is_zero, slack
from lemmalab.theory.proof.identities import identity_proof
from lemmalab.verify.provers import matching
from lemmalab.verify.provers.prover import ANY_EFFORT, CHEAP, EVIDENT, FROM_CHEAP, SEARCH, Prover, Tactic
from lemmalab.verify.provers.squares.search import equations_among


def _equation(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Proves an equation by multiplying out; with more effort from known equations, and then as two inequalities."""
    if goal.sign != "==":
        return None
    if effort == EVIDENT and any(is_call(side, "gradient") for side in sides_of(goal)):
        data = identity_proof(gradient_identity(goal), prover.budget)
        return None if data is None else prover.infer(Inference("gradient", goal, data=data))
    if effort == EVIDENT:
        return prover.identity(goal.left, goal.right)
    if effort == CHEAP:
        equations = equations_among(prover, prover.facts(goal.left, goal.right), sides_of(goal))
        return _with_fewest(prover, goal, equations) if equations else None
    if goal.left.shape:
        return None
    return prover.by_rule("antisymmetry", effort, a=goal.left, b=goal.right)


def _with_fewest(prover: Prover, goal: Proposition, equations: list[Inference]) -> Inference | None:
    """An identity, from as few of the equations as will do."""
    found = prover.identity(goal.left, goal.right, equations)
    for each in equations if found else ():
        with prover.within(SECOND / 20):
            if shorter := prover.identity(goal.left, goal.right, [x for x in equations if x is not each]):
                found, equations = shorter, [x for x in equations if x is not each]
    return found


def matrix_factors(product: Term) -> list[Term]:
    """The factors of a product of matrices, with transposes moved onto them."""
    if is_call(product, "matmul"):
        return [each for part in product.operands for each in matrix_factors(part)]
    if is_call(product, "transpose") and is_call(product.operands[0], "matmul"):
        return [normal(each.T) for each in reversed(matrix_factors(product.operands[0]))]
    return [product]


class _Positivity:
    """Rewrites a formula so that its sign is evident, and proves the signs of the parts that it does not enter."""

    def __init__(self, prover: Prover, effort: int) -> None:
        self._prover, self._effort, self.premises = prover, effort, list[Inference]()

    def _sign_of(self, term: Term, sign: str) -> Term | None:
        found = self._prover.prove(Proposition(Zero(*term.shape), sign, term), self._effort)  # type: ignore[arg-type]
        self.premises += [found] if found else []
        return term if found else None

    def part(self, term: Term, semidefinite: bool) -> Term | None:
        """Proves that a part is not negative, or positive if that is as easy. Returns the part, or None on failure."""
        if EvidentSigns(()).of(term, semidefinite) <= NONNEGATIVE and (term.shape or not term.operands):
            return term
        if semidefinite and term.shape:
            return self._sign_of(term, "<<")
        return self._sign_of(term, "<") or self._sign_of(term, "<=")

    def whole(self, term: Term, semidefinite: bool) -> Term | None:
        """Proves the signs of the formula's parts, and returns it in a form in which they make its own sign evident."""
        operation = term.operation if isinstance(term, Call) else ""
        if operation in ("add", "times", "divide", "transpose") or (
            not semidefinite and operation == "entrywise_times"
        ):
            return term if all(self.part(each, semidefinite) is not None for each in term.operands) else None
        if operation == "power" and isinstance(term.operands[1], Number):
            self.part(term.operands[0], False)
            return term
        if operation == "trace":
            inner = matrix_factors(term.operands[0])
            turns = (inner[start:] + inner[:start] for start in range(len(inner)))
            for head, *rest in (each for each in turns if len(each) > 1 and each[0].shape[0] == each[0].shape[1]):
                if self.part(head, True) and self.part(other := reduce(matmul, rest), True):
                    return fn.trace(Call("matmul", head, other))
            return term if self.part(term.operands[0], True) else None
        if operation == "dot" and term.operands[0] != term.operands[1]:
            left, right = map(matrix_factors, term.operands)
            chain = [*(normal(each.T) for each in reversed(left[:-1])), *right[:-1]]
            if left[-1] == right[-1] and self.part(weight := reduce(matmul, chain), True):
                return right[-1] @ (weight @ right[-1])
        if operation == "matmul" and semidefinite:
            first, *middle, last = matrix_factors(term)
            if first == normal(last.T) and (not middle or self.part(reduce(matmul, middle), True)):
                return reduce(matmul, [first, *([reduce(matmul, middle)] if middle else []), last])
        elif operation in ("matmul", "dot") and all(self.part(each, False) for each in term.operands):
            return term
        return term if EvidentSigns(()).of(term, semidefinite) <= NONNEGATIVE else None


def _from_parts(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Proves the sign of a sum or product of nonnegative parts, or of a congruence X'M X."""
    if goal.sign == "==" or not is_zero(goal.left):
        return None
    parts = _Positivity(prover, effort)
    total = parts.whole(goal.right, goal.sign == "<<")
    return None if total is None else prover.by_squares(goal, total, parts.premises)


def _from_one_fact(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Proves a comparison of numbers or of a formula with itself, or a rearrangement or weakening of one fact."""
    if ABSURD in prover.known:
        return prover.infer(Inference("contradiction", goal, (prover.known[ABSURD],)))
    if goal.sign == "==":
        return None
    if isinstance(goal.left, Number) and isinstance(goal.right, Number):
        return prover.by_squares(goal, Number(goal.right.value - goal.left.value))
    if goal.left == goal.right:
        return prover.by_squares(goal, Zero(*goal.left.shape))
    for fact in prover.known.values():
        if found := next(filter(None, _with_rest(prover, goal, fact)), None):
            return found
    return None


def _with_rest(prover: Prover, goal: Proposition, fact: Inference) -> Iterator[Inference | None]:
    known = fact.conclusion
    if known.left.shape != goal.left.shape or (known.sign == "<<") != (goal.sign == "<<") or known.sign == "==":
        return
    if known.right == goal.right and known.left == goal.left:
        yield prover.by_squares(goal, slack(known), [fact])
    elif known.right == goal.right and not is_zero(known.left) and is_zero(goal.left):
        sign = "<=" if (known.sign, goal.sign) == ("<", "<") else goal.sign
        if lower := prover.prove(Proposition(goal.left, sign, known.left)):
            yield prover.by_squares(goal, Call("add", slack(known), known.left), [fact, lower])
    elif known.left == goal.left and isinstance(known.right, Number) and isinstance(goal.right, Number):
        yield prover.by_squares(goal, Call("add", slack(known), goal.right.value - known.right.value), [fact])
    elif is_zero(goal.left) and goal.right == normal(known.right - known.left):
        yield prover.by_squares(goal, slack(known), [fact])


def _nonzero(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """0 < |a|, from the sign of a; and 0 < a, from 0 <= a where a is a divisor or a factor of one."""
    if goal.sign != "<" or goal.left != Number(0):
        return None
    if is_call(goal.right, "abs"):
        names = ("positive-is-not-zero", "negative-is-not-zero")
        return next((x for name in names for x in prover.apply(name, effort, a=goal.right.operands[0])), None)
    for fact in [each for each in prover.known.values() if is_call(each.conclusion.right, "abs")]:
        if (fact.conclusion.left, fact.conclusion.sign) == (goal.left, "<") and (
            nonzero := _factor_of(prover, goal.right, fact)
        ):
            return prover.by_rule("nonzero-is-positive", effort, nonzero, a=goal.right)
    return None


def _factor_of(prover: Prover, a: Term, nonzero: Inference) -> Inference | None:
    """0 < |a|, from the same for a product or a power of which a is a factor."""
    (product,) = nonzero.conclusion.right.operands
    if product == a:
        return nonzero
    if is_call(product, "power") and isinstance(product.operands[1], Number) and product.operands[1].value > 0:
        splits = [(product.operands[0], product.operands[0] ** (product.operands[1].value - 1))]
    else:
        parts = product.operands if is_call(product, "times") else ()
        splits = [(part, Call("times", 1, *parts[:i], *parts[i + 1 :])) for i, part in enumerate(parts)]
    for factor, rest in splits:
        if a in subterms(factor) and (equal := prover.identity(product, Call("times", factor, rest))):
            for fact in prover.apply("factor-is-not-zero", EVIDENT, nonzero, equal, a=factor, b=rest, c=product):
                return _factor_of(prover, a, fact)
    return None


def _by_formula(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Puts in what is known to equal a part that algebra does not look into, such as a gradient."""
    equations = [each for each in prover.known.values() if each.conclusion.sign == "=="]
    parts = set(evaluated_parts(*sides_of(goal))) if equations else set()
    for fact in equations:
        for old, new in permutations(sides_of(fact.conclusion)):
            opaque = isinstance(old, Bind) or (isinstance(old, Symbol) and effort > CHEAP)
            if opaque and old in parts and old not in subterms(new) and not prover.is_inside(mark := f"without {old}"):
                changed = with_part_replaced(goal, old, new)
                with prover.inside(mark):
                    found = prover.prove(changed, effort) if changed == stated(changed) else None
                return found and prover.by_substitution(goal, found, fact)
    return None


def with_part_replaced(goal: Proposition, old: Term, new: Term) -> Proposition:
    """The goal with a part replaced, except under binders and lazy operations."""

    def replaced(term: Term) -> Term:
        if term == old or not isinstance(term, Call) or is_lazy(term):
            return new if term == old else term
        return rebuilt(term, list(map(replaced, term.operands)))

    return Proposition(replaced(goal.left), goal.sign, replaced(goal.right))


def _by_rule(prover: Prover, goal: Proposition, effort: int) -> Inference | None:
    """Applies a rule whose conclusion matches the goal."""
    for match in matching.backward(goal, prover.known, prover.lemmas):
        for fact in prover.conclusions(match.name, effort, (), dict(match.values), goal):
            return fact
    return None


TACTICS = (
    Tactic(_from_one_fact, [EVIDENT], order=0),
    Tactic(_equation, ANY_EFFORT, order=5, work=6 * SECOND),
    Tactic(_from_parts, [EVIDENT, CHEAP], order=10),
    Tactic(_nonzero, [EVIDENT, CHEAP], order=15),
    Tactic(_by_formula, FROM_CHEAP, order=18, work=5 * SECOND),
    Tactic(_by_rule, [EVIDENT, CHEAP, SEARCH], order=20),
)
