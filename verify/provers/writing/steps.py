"""What a reader needs of one inference: whether it is routine, and what a sum of squares says and rests on."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from lemmalab.theory.algebra.signs import ZERO
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rewriter, subterms
from lemmalab.theory.deduction.indices import constant_value
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.replay import Setting, methods, undefined
from lemmalab.theory.deduction.sequent import Sequent, normal
from lemmalab.theory.deduction.squares import EvidentSigns, has_sign, identity_of, is_zero, slack
from lemmalab.theory.proof.identities import identity_proof
from lemmalab.verify.kernel.proofs.claims import ball_methods
from lemmalab.verify.provers.writing.formulas import Product, Tidier, net, summands, width
from lemmalab.verify.provers.writing.names import Names, is_solution
from lemmalab.verify.provers.writing.wording import BY_SIGNS, SILENT, in_words, is_marked

_NORMS = ("norm", "frobenius", "norm_one", "norm_infinity", "nuclear")
_SHORT = 20  # characters of a formula whose sign, or whose expansion, a reader sees at once


@dataclass(frozen=True)
class Squares:
    """A step by squares: the `terms` of its total without the multiples of equations, their common `divisors`, and the
    `premises` that a reader needs.

    `solutions` are those whose defining equations it uses. It is `linear` if it only adds up multiples of premises.
    """

    terms: Sequence[Term]
    divisors: Sequence[Term]
    premises: Sequence[Inference]
    solutions: Sequence[Term]
    linear: bool


def _merged(terms: Sequence[Term], tidier: Tidier) -> list[Term]:
    """One term for all those of a sum that differ only in a scalar factor."""
    groups = dict[Term, list[Term]]()
    for product in map(tidier.product, terms):
        widest = sorted(product.scalars.items(), key=lambda each: (each[1] > 0, each[1] == 1, width(each[0])))[-1:]
        core = {} if product.arrays else {base: k for base, k in widest if k > 0 and base.operands}
        rest = Product(product.number, {base: k for base, k in product.scalars.items() if base not in core})
        groups.setdefault(Product(scalars=core, arrays=product.arrays).term(), []).append(rest.term())
    factors = {core: Call("add", *scalars) for core, scalars in groups.items()}
    numbers = {core: constant_value(factor) for core, factor in factors.items()}
    return [Call("times", numbers[core] or factor, core) for core, factor in factors.items()]


def _has_factor(term: Term, factors: Collection[Term]) -> bool:
    """Whether the formula is a multiple of one of the factors, with no square of a sum beside it; or a sum of such."""
    if term in factors or not isinstance(term, Call) or term.operation not in ("add", "times", "divide"):
        return term in factors
    parts = term.operands[:1] if term.operation == "divide" else term.operands
    has_square = any(is_call(each, "power") and is_call(each.operands[0], "add") for each in parts)
    return not has_square and (all if term.operation == "add" else any)(_has_factor(each, factors) for each in parts)


class Reader:
    """Analyses the inferences of one proof. `assumed` has the open assumptions of each, and `discharged` those that
    it discharges from each premise, as its checker reports them."""

    def __init__(self, sequent: Sequent, names: Names, steps: Sequence[Inference]) -> None:
        self._sequent, self._names, self.squares = sequent, names, cache(self._squares)
        setting, checkers = Setting(sequent, Budget()), {**methods(), **ball_methods()}
        self.assumed, self.discharged = setting.assumed, dict[Inference, list[list[Proposition]]]()
        for step in steps:
            check = checkers.get(step.method) if step.premises and step.method not in (*BY_SIGNS, "rule") else None
            found = (check and check(step, setting)) or ()
            self.discharged[step] = own = [*map(list, found), *[[]] * len(step.premises)]
            below = (self.assumed[premise].difference(x) for premise, x in zip(step.premises, own, strict=False))
            self.assumed[step] = frozenset([step.conclusion] if step.method == "assumption" else []).union(*below)

    def is_on_indices(self, fact: Proposition) -> bool:
        """Whether it only compares whole numbers, such as an index with the end of its range."""
        return all(self._sequent.is_whole(x) and width(x) <= _SHORT / 2 for x in (fact.left, fact.right))

    def _holds_without(self, step: Inference, is_hidden: Callable[[Term], bool]) -> bool:
        """Whether the step's identity holds with a letter for each hidden part, and so without that part's equation."""
        letters = dict[Term, Term]()

        def hidden(part: Term) -> Term:
            if not is_hidden(part):
                return part.with_operands(list(map(hidden, part.operands))) if isinstance(part, Call) else part
            symmetric = self._names.is_symmetric(part)
            return letters.setdefault(part, Symbol(f"hidden {len(letters)}", "", "", part.shape, symmetric=symmetric))

        own, *known = (Proposition(hidden(x.left), x.sign, hidden(x.right)) for x in (step.conclusion, *step.known))
        identity = identity_of(own, hidden(step.terms[0]), known)
        return not letters or identity_proof(identity, Budget(SECOND / 20)) is not None

    def _squares(self, step: Inference) -> Squares:
        (whole,), goal = step.terms, step.conclusion
        signs, slacks = EvidentSigns(step.known), set(map(slack, step.known))
        top, *divisor = whole.operands if is_call(whole, "divide") and whole not in slacks else (whole,)
        parts = [x for x in ([top] if top in slacks else summands(top)) if signs.of(x, goal.sign == "<<") != ZERO]
        premises = list(step.premises)
        for premise in (each for each in step.premises if each.conclusion.sign != "=="):
            known = [each.conclusion for each in premises if each is not premise]
            if has_sign(goal, whole, known) and not undefined(step, self._sequent, known):
                premises = [each for each in premises if each is not premise]
        solutions = filter(is_solution, subterms(goal.left, goal.right, whole))
        used = [x for x in solutions if not self._holds_without(step, x.__eq__)]

        cores = set(map(self._core, _merged(parts, self._names.tidier)))
        linear = not divisor and cores <= {Number(1), *map(self._core, slacks)}
        # One line, scaled; or a chain of bounds on norms, each put into the next.
        is_run = len(parts) == 1 or any(is_marked(x, "chain") for each in premises for x in (each, *each.premises))
        is_run = is_run or is_call(goal.left, *_NORMS)
        bounds = {slack(x) for x in step.known if not is_zero(x.left) or width(x.right) > _SHORT / 2}
        is_scaled = all(_has_factor(each, bounds) or isinstance(each, Number) for each in parts)
        linear = linear or (is_run and is_scaled and not goal.left.shape and bool(premises))
        return Squares(parts, divisor, premises, used, linear)

    def total(self, step: Inference, letters: Mapping[Term, Term] | None = None) -> Term:
        """What the difference of the step's sides equals, with letters for the slacks of some premises."""
        own, put_in = self.squares(step), rewriter(lambda part: (letters or {}).get(part, part))
        terms = _merged(list(map(put_in, own.terms)), self._names.tidier)
        whole = Call("add", *(terms or [Zero(*step.terms[0].shape)]))
        return Call("times", *(1 / each for each in own.divisors), whole) if own.divisors else whole

    def _core(self, term: Term) -> Term:
        """The formula without its numerical factor."""
        product = self._names.tidier.product(term)
        return Product(scalars=product.scalars, arrays=product.arrays).term()

    def rearranged(self, step: Inference) -> Inference | None:
        """The one premise of which the step is another way of writing, if that is all that it is."""
        if step.method not in BY_SIGNS or not (own := self.squares(step)).linear or own.solutions:
            return None
        premises = [each for each in own.premises if not _is_side_fact(each.conclusion)]
        alike = len(premises) == 1 and step.terms[0] == slack(premises[0].conclusion)
        return premises[0] if alike and self._holds_without(step, lambda x: is_call(x, "inverse")) else None

    def is_trivial(self, fact: Proposition) -> bool:
        """Whether its sides are printed alike."""
        return fact.sign != "<" and self._names.tidy(fact.left) == self._names.tidy(fact.right)

    def is_routine(self, step: Inference) -> bool:
        """Whether a reader who has its premises would not ask for it."""
        goal = step.conclusion
        left, right = map(self._names.tidy, (goal.left, goal.right))
        if any(self.discharged[step]):
            return False
        if _is_side_fact(goal) or self.rearranged(step):
            return True
        if self.is_on_indices(goal) and all(map(self.is_on_indices, step.known)):
            return True
        if step.method in SILENT or in_words(step) or is_marked(step, "routine"):
            return True
        if step.method not in BY_SIGNS:
            return step.method == "substitution" and all(map(self.is_routine, step.premises[1:]))
        own, short = self.squares(step), width(left) + width(right) <= _SHORT
        if goal.sign == "==":
            short = width(goal.left) + width(goal.right) <= _SHORT  # without names, which may hide a long formula
            return short and not own.solutions and not any(x.conclusion.sign == "==" for x in own.premises)
        is_sign = is_zero(goal.left) and not is_zero(goal.right)
        return self.is_evident(step) or (short and own.linear and not own.solutions and (is_sign or not own.premises))

    def is_evident(self, step: Inference) -> bool:
        """Whether the total of a step by squares is no more than the difference of its sides, as they stand."""
        return net(self._names.tidy(self.total(step))) == net(self._names.tidy(slack(step.conclusion)))


def _is_side_fact(fact: Proposition) -> bool:
    """Whether it is of symmetry, invertibility, wholeness, membership, convexity, or the sign of a power."""
    left, right = fact.left, fact.right
    if is_call(left, "holds"):
        return is_call(left.operands[0], "contains", "convex")
    if fact.sign == "==":
        return is_call(left, "ceil") or (len(left.shape) == 2 and (normal(left.T) == right or normal(right.T) == left))
    return is_zero(left) and is_call(right, "abs", "power", "exp")
