"""Upper bounds on scalars that can be added, multiplied and chained, and then become one step of a proof."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, product

from lemmalab.theory.algebra.signs import NONNEGATIVE
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.squares import EvidentSigns, slack
from lemmalab.verify.provers.prover import CHEAP, Prover
from lemmalab.verify.provers.squares import polynomials

_MOST_BOUNDS = 12  # on one formula
_INCREASING = {"sqrt": "root-is-monotone", "exp": "exp-is-monotone"}


@dataclass(frozen=True)
class Bound:
    """The inequality left <= right, where right - left is the sum of the `gaps`. The `premises` show that no gap is
    negative, provided that none of the `factors` is."""

    left: Term
    right: Term
    gaps: tuple[Term, ...] = ()
    premises: tuple[Inference, ...] = ()
    factors: tuple[Term, ...] = ()

    @staticmethod
    def of(fact: Inference) -> Bound:
        """The bound that a fact states."""
        return Bound(fact.conclusion.left, fact.conclusion.right, (slack(fact.conclusion),), (fact,))

    def then(self, other: Bound) -> Bound:
        """Chains this bound with one whose left side multiplies out to this one's right side."""
        return _gathered(self.left, other.right, [*self.gaps, *other.gaps], [self, other])

    def proof(self, prover: Prover, goal: Proposition | None = None) -> Inference | None:
        """The step that concludes the bound, or a goal with the same slack."""
        goal = goal or Proposition(self.left, "<=", self.right)
        if own := next((each for each in self.premises if each.conclusion == goal), None):
            return own
        unsigned = (x for x in self.factors if not EvidentSigns(()).of(x) <= NONNEGATIVE)
        signs = prover.prove_all((Proposition(Number(0), "<=", each) for each in unsigned), CHEAP)
        total = polynomials.total(self.gaps, self.left)
        return None if signs is None else prover.by_squares(goal, total, [*self.premises, *signs])


def _gathered(left: Term, right: Term, gaps: Sequence[Term], parts: Sequence[Bound], *factors: Term) -> Bound:
    premises = dict.fromkeys(each for part in parts for each in part.premises)
    return Bound(left, right, tuple(gaps), tuple(premises), (*factors, *(x for part in parts for x in part.factors)))


def added(parts: Sequence[Bound]) -> Bound:
    """The sum of bounds."""
    left, right = (polynomials.total([getattr(x, side) for x in parts], Number(0)) for side in ("left", "right"))
    return _gathered(left, right, [gap for part in parts for gap in part.gaps], parts)


def multiplied(parts: Sequence[Bound]) -> Bound:
    """The product of bounds. The factors are raised one at a time, from the last to the first."""
    lefts = [each.left for each in parts]
    raised = [polynomials.total([each.left, *each.gaps], each.left) for each in parts]
    gaps = [polynomials.product([*lefts[:i], gap, *raised[i + 1 :]]) for i, x in enumerate(parts) for gap in x.gaps]
    factors = [own.left for i, own in enumerate(parts) if any(x.gaps for j, x in enumerate(parts) if j != i)]
    right = polynomials.product([each.right for each in parts])
    return _gathered(polynomials.product(lefts), right, gaps, parts, *factors)


def bounds_by_parts(prover: Prover, term: Term, leaf: Callable[[Term], Sequence[Bound] | None]) -> list[Bound]:
    """Bounds a formula that increases with its parts. `leaf` gives the bounds on a part, or None to go inside it."""
    prover.budget.spend(20)
    if (own := leaf(term)) is not None:
        return list(own)
    if is_call(term, "add", "times"):
        choices = islice(product(*(bounds_by_parts(prover, each, leaf) for each in term.operands)), _MOST_BOUNDS)
        found = list(map(added if term.operation == "add" else multiplied, choices))
        return [Bound(term, x.right if x.gaps else term, x.gaps, x.premises, x.factors) for x in found]
    if is_call(term, "divide"):
        top, bottom = term.operands
        pairs = [(x, multiplied([x, Bound(1 / bottom, 1 / bottom)])) for x in bounds_by_parts(prover, top, leaf)]
        return [Bound(term, Call("divide", own.right, bottom), x.gaps, x.premises, x.factors) for own, x in pairs]
    if is_call(term, "power", *_INCREASING):
        return [x for inner in bounds_by_parts(prover, term.operands[0], leaf) for x in _through(prover, term, inner)]
    return [Bound(term, term)]


def _through(prover: Prover, term: Term, inner: Bound) -> list[Bound]:
    """A bound on a power, a root or an exponential, from one on its argument."""
    if not inner.gaps:
        return [Bound(term, term)]
    name, exponent = _INCREASING.get(term.operation, "square-of-upper-bound"), {}
    if term.operation == "power" and term.operands[1] != Number(2):
        name, exponent = "power-is-monotone", {"p": term.operands[1]}
    fact = inner.proof(prover)
    found = prover.apply(name, CHEAP, fact, a=inner.left, b=inner.right, **exponent) if fact else []
    return list(map(Bound.of, found))


def summands(term: Term, *, negated: bool = False) -> list[Term]:
    """The terms of a sum, each with its sign."""
    if is_call(term, "add", "negate"):
        return [x for each in term.operands for x in summands(each, negated=negated ^ (term.operation == "negate"))]
    return [-term if negated else term]


def _affine_in(term: Term, x: Term) -> tuple[list[Term], list[Term]]:
    """Writes the formula as a + b x, where x occurs only as a factor, and returns the summands of a and of b."""
    if is_call(term, "add"):
        parts = [_affine_in(each, x) for each in term.operands]
        return [a for own, _ in parts for a in own], [b for _, own in parts for b in own]
    for place, factor in enumerate(term.operands if is_call(term, "times") else ()):
        if (own := _affine_in(factor, x))[1]:
            others = (*term.operands[:place], *term.operands[place + 1 :])
            a, b = ([polynomials.product([*others, each]) for each in half] for half in own)
            return a, b
    return ([], [Number(1)]) if term == x else ([term], [])


def solved_for_left(prover: Prover, bound: Bound) -> Bound | None:
    """Gets x <= a / (1 - b) from x <= a + b x and b < 1. A bound with no x on its right stays as it is."""
    a, b = (polynomials.total(each, bound.left) for each in _affine_in(bound.right, bound.left))
    if b == Number(0):
        return bound
    room = 1 - b
    positive = prover.prove(Proposition(Number(0), "<", room), CHEAP)
    if not positive or not (fact := bound.proof(prover)):
        return None
    goal = Proposition(bound.left, "<=", Call("divide", a, room))
    step = prover.by_squares(goal, Call("divide", slack(fact.conclusion), room), [fact, positive])
    return Bound.of(step) if step else None
