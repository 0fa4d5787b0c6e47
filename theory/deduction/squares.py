"""An inequality whose slack equals a formula that is evidently not negative, such as a sum of weighted squares.

The step's one term is that formula, and its data is a proof of the identity for `theory.checkers.identities`. The
formula is built from squares and from the slacks of the premises. The premises that are equations may be used in the
identity. For an equation, the formula must evidently be zero.
"""

from collections.abc import Sequence
from functools import cache

from lemmalab.theory.algebra import signs
from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.algebra.scalars import NEVER_NEGATIVE
from lemmalab.theory.algebra.signs import ANY, NEGATIVE, NONNEGATIVE, OF_SLACK, POSITIVE, ZERO, Signs
from lemmalab.theory.checkers.identities import Vanishes
from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms, symbols
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.replay import Setting
from lemmalab.theory.deduction.sequent import normal

_BILINEAR = ("matmul", "dot", "outer", "entrywise_times")


def is_zero(term: Term) -> bool:
    """Whether the formula is a zero as it stands."""
    return isinstance(term, Zero) or (isinstance(term, Number) and not term.value)


def slack(proposition: Proposition) -> Term:
    """The right side less the left."""
    left, right = proposition.left, proposition.right
    return right if is_zero(left) else -left if is_zero(right) else Call("add", right, -left)


class EvidentSigns:
    """The signs that formulas have by their form, given some propositions."""

    def __init__(self, known: Sequence[Proposition]) -> None:
        self._known = dict[tuple[Term, bool], Signs]()
        for each in known:
            for semidefinite in (False, True) if each.sign == "==" else (each.sign == "<<",):
                key = (slack(each), semidefinite)
                self._known[key] = self._known.get(key, ANY) & OF_SLACK[each.sign] or ANY
        self.of = cache(self._of)

    def _of(self, term: Term, semidefinite: bool = False) -> Signs:
        """The signs of a scalar or of all entries; or those of the eigenvalues of a matrix, which is then symmetric
        unless they may be any."""
        semidefinite = semidefinite and bool(term.shape)
        known, own = self._known.get((term, semidefinite), ANY), self._by_form(term, semidefinite)
        found = known & own or known
        return ANY if found >= signs.NONZERO and semidefinite else found

    def _by_form(self, term: Term, semidefinite: bool) -> Signs:
        if is_zero(term):
            return ZERO
        if isinstance(term, Number):
            return POSITIVE if term.value > 0 else NEGATIVE
        if not isinstance(term, Call):
            return NONNEGATIVE if isinstance(term, Identity) else ANY
        operation, parts = term.operation, term.operands
        if operation in (*_BILINEAR, "trace", "sum") and any(self.of(part) == ZERO for part in parts):
            return ZERO
        match operation:
            case "add":
                return signs.of_sum(self.of(part, semidefinite) for part in parts)
            case "times" | "transpose" | "negate":
                factor = NEGATIVE if operation == "negate" else POSITIVE
                return signs.of_product([(factor, 1), *((self.of(part, semidefinite), 1) for part in parts)])
            case "divide":
                return signs.of_product([(self.of(parts[0], semidefinite), 1), (self.of(parts[1]), -1)])
            case "power" if isinstance(parts[1], Number) and parts[1].value.denominator == 1 and parts[1].value:
                exponent = int(parts[1].value)
                return signs.of_product([(self.of(parts[0]), (2 - exponent % 2) * (1 if exponent > 0 else -1))])
            case "trace":
                (inner,) = parts
                pair = [(self.of(part, True), 1) for part in inner.operands] if is_call(inner, "matmul") else [(ANY, 1)]
                square = len(pair) == 2 and inner.operands[0].shape == inner.operands[1].shape
                return (self.of(inner, True) & (signs.of_product(pair) if square else ANY)) | ZERO
            case "exp" | "ones":
                return POSITIVE
        if operation in (*NEVER_NEGATIVE, "abs", "sqrt"):
            return NONNEGATIVE
        return self._of_product(term, semidefinite) if operation in _BILINEAR else ANY

    def _of_product(self, term: Call, semidefinite: bool) -> Signs:
        """u'u, u u', u'g u with g of one sign, and products of arrays whose entries have one sign."""
        left, right = term.operands
        found = ANY if semidefinite else signs.of_product([(self.of(left), 1), (self.of(right), 1)]) | ZERO
        if term.operation == "dot" or (semidefinite and term.operation == "outer"):
            weighted = term.operation == "dot" and is_call(right, "matmul") and right.operands[1] == left
            found &= NONNEGATIVE if left == right else self.of(right.operands[0], True) | ZERO if weighted else ANY
        elif semidefinite and len(right.shape) == 2:
            mirror = normal(right.T)
            weighted = is_call(left, "matmul") and left.operands[0] == mirror
            found = NONNEGATIVE if left == mirror else self.of(left.operands[1], True) | ZERO if weighted else ANY
        return found


def identity_of(conclusion: Proposition, total: Term, known: Sequence[Proposition]) -> Vanishes:
    """That the slack of the conclusion equals the total."""
    zeros = [algebraic(slack(each)) for each in known if each.sign == "=="]
    difference = algebraic(Call("add", slack(conclusion), -total))
    # With no equation assumed, both sides are rational in each scalar variable, so it suffices that they agree where it
    # is positive. Otherwise a relation may be divided only by what is known to be positive. That the weights of a
    # Riccati equation are symmetric is an equation too.
    parts = [] if zeros else list(subterms(difference))
    weights = [each for x in parts if is_call(x, "dare", "care") for each in x.operands[2:]]
    free = {part for part in parts if isinstance(part, Symbol) and not part.shape}.difference(symbols(*weights))
    positive = [algebraic(each.right) for each in known if each.sign == "<" and is_zero(each.left)]
    return Vanishes(difference, zeros, {*free, *positive})


def has_sign(conclusion: Proposition, total: Term, known: Sequence[Proposition]) -> bool:
    """Whether the total evidently has the sign that the conclusion asks of its slack."""
    return EvidentSigns(known).of(total, conclusion.sign == "<<") <= OF_SLACK[conclusion.sign]


def _squares(step: Inference, setting: Setting) -> None:
    (total,) = step.terms
    require(has_sign(step.conclusion, total, step.known), "a sum in it has no evident sign")
    identity_of(step.conclusion, total, step.known).check(step.data, setting.budget)


METHODS = {"squares": _squares}
