"""The sign of a scalar, from the signs of its terms or its factors, by cases.

A known bound on a symbol is used by writing the symbol as the bound with a slack t >= 0. A proof is one of:

- 0 or 1: the sign is evident as the formula stands, or once it is multiplied out;
- ["bound", i, proof]: the first minimum, maximum, ceiling or absolute value is bounded by its i-th operand;
- ["cases", proofs]: it equals one of its operands, and there is a proof for each.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from lemmalab.theory.algebra.scalars import ScalarAlgebra, is_arithmetic
from lemmalab.theory.algebra.signs import ANY, NONNEGATIVE, POSITIVE, ZERO, Signs
from lemmalab.theory.checkers.theorem import picked, require
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.core.traversal import rebuilt

_SIDES = {"<=": -1, "<": -1, ">=": 1, "==": 0, ":=": 0}
_WANTED = {"<=": NONNEGATIVE, "<": POSITIVE, ">=": NONNEGATIVE, "==": ZERO}


@dataclass(frozen=True)
class HasSign:
    """The scalar has a `wanted` sign wherever it is defined, its parts have the `known` signs, and the `bounds` hold.

    Each bound has a symbol on its left, and they are put in in order.
    """

    term: Term
    wanted: Signs
    known: Mapping[Term, Signs]
    bounds: Sequence[Proposition] = ()

    def check(self, proof: Any, budget: Budget) -> None:
        """Raises unless the sign is evident at every leaf of the proof."""
        rules = SignRules(self, budget)

        def visit(term: Term, node: Any) -> None:
            if isinstance(node, int):
                require(rules.signs(term, node) <= self.wanted, "a sign that it takes for evident is not")
            elif node[0] == "bound":
                visit(rules.bounded(term, node[1]), node[2])
            else:
                cases = rules.cases(term)
                require(node[0] == "cases" and cases, "it takes cases where there are none")
                for case, own in zip(cases, node[1], strict=True):
                    visit(case, own)

        visit(rules.start, proof)


def comparison(claim: Proposition, known: Mapping[Term, Signs], bounds: Sequence[Proposition] = ()) -> list[HasSign]:
    """The goal that gives a comparison of scalars; none for any other proposition."""
    if claim.left.shape or claim.right.shape or claim.sign not in _WANTED:
        return []
    difference = claim.left - claim.right if claim.sign == ">=" else claim.right - claim.left
    return [HasSign(difference, _WANTED[claim.sign], known, bounds)]


class SignRules:
    """The rules of one goal. Each gives formulas whose signs cover those of the formula that it is given."""

    def __init__(self, goal: HasSign, budget: Budget) -> None:
        self._known, self._budget, self._slacks = dict(goal.known), budget, count(1)
        self._algebras = [ScalarAlgebra(self._known, budget, expand=expand) for expand in (False, True)]
        self.start = goal.term
        for bound in goal.bounds:
            if bound.sign in _SIDES and self._is_letter(bound.left) and not bound.left.shape:
                self.start = self._with_bound(self.start, bound.left, bound.right, _SIDES[bound.sign])

    def signs(self, term: Term, reading: int) -> Signs:
        """The signs that the formula evidently may have: as it stands (0), or multiplied out (1)."""
        algebra = picked(self._algebras, reading)
        try:
            return algebra.signs(algebra.of(term))
        except ZeroDivisionError:
            return ANY

    def operands(self, term: Term) -> tuple[Term, ...]:
        """Those of the formula's first minimum, maximum, ceiling or absolute value; |x| has x and -x."""
        choice = self._first_choice(term)
        if choice is None:
            return ()
        return (choice.operands[0], -choice.operands[0]) if choice.operation == "abs" else choice.operands

    def bounded(self, term: Term, position: Any) -> Term:
        """A minimum is below each of its operands, and the others are above theirs."""
        operand, choice = picked(self.operands(term), position), self._first_choice(term)
        assert choice is not None
        return self._with_bound(term, choice, operand, -1 if choice.operation == "min" else 1)

    def cases(self, term: Term) -> list[Term]:
        """All but a ceiling equal one of their operands."""
        choice = self._first_choice(term)
        if choice is None or choice.operation == "ceil":
            return []
        return [self._replaced(term, choice, operand) for operand in self.operands(term)]

    def _is_letter(self, term: Term) -> bool:
        return term in self._known or not is_arithmetic(term)

    def _replaced(self, term: Term, old: Term, new: Term) -> Term:
        @cache
        def visit(part: Term) -> Term:
            self._budget.spend(20)
            if part == old:
                return new
            return part if self._is_letter(part) else rebuilt(part, list(map(visit, part.operands)))

        return visit(term)

    def _with_bound(self, term: Term, part: Term, bound: Term, side: int) -> Term:
        """The formula with any number on that side of the bound for the part. A squared slack keeps roots rational."""
        slack = Symbol(f"slack #{next(self._slacks)}", "t", "")
        self._known[slack] = NONNEGATIVE
        if side and all(any(self.signs(each, reading) == POSITIVE for reading in (0, 1)) for each in (part, bound)):
            return self._replaced(term, part, bound * (1 + slack) ** (2 * side))
        return self._replaced(term, part, bound + side * slack if side else bound)

    def _first_choice(self, term: Term) -> Call | None:
        pending, seen = [term], set()
        while pending:
            part = pending.pop()
            self._budget.spend(2)
            if part not in seen and not self._is_letter(part):
                seen.add(part)
                if isinstance(part, Call) and part.operation in ("min", "max", "ceil", "abs"):
                    return part
                pending += reversed(part.operands)
        return None
