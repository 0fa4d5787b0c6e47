"""Scalar inequalities, by the sign of the difference.

A known bound on a symbol is used by writing the symbol as the bound with a slack t >= 0. The difference is then
nonnegative if, over one denominator, every term is, or if it factors into squares and such sums.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import count

from lemmalab.theory.algebra.scalars import ScalarAlgebra, is_arithmetic
from lemmalab.theory.algebra.signs import ANY, NONNEGATIVE, POSITIVE, ZERO, Signs
from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.core.traversal import rebuilt

_SIDES = {"<=": -1, "<": -1, ">=": 1, "==": 0, ":=": 0}
_WANTED = {"<=": NONNEGATIVE, "<": POSITIVE, ">=": NONNEGATIVE, "==": ZERO}


def follows(
    claim: Proposition, known: Sequence[Proposition] = (), positive: Collection[Term] = (), budget: Budget | None = None
) -> bool:
    """True only if the claim holds wherever it is defined and the known bounds hold. False means undecided.

    Each known bound has a symbol on its left, and they are put in in order.
    """
    if claim.left.shape or claim.right.shape or claim.sign not in _WANTED:
        return False
    difference = claim.left - claim.right if claim.sign == ">=" else claim.right - claim.left
    # A compound that is listed as positive is tried first as a letter, and then with its parts in view.
    readings = dict.fromkeys((tuple(positive), tuple(each for each in positive if not is_arithmetic(each))))
    return any(
        has_sign(difference, _WANTED[claim.sign], dict.fromkeys(each, POSITIVE), known, budget) for each in readings
    )


def has_sign(
    term: Term,
    wanted: Signs,
    signs: Mapping[Term, Signs],
    bounds: Sequence[Proposition] = (),
    budget: Budget | None = None,
) -> bool:
    """True only if the scalar has one of the wanted signs, wherever it is defined and the signs and bounds hold."""
    search = _Search(dict(signs), Budget(SECOND / 2, budget))
    try:
        for bound in bounds:
            if bound.sign in _SIDES and search.is_letter(bound.left) and not bound.left.shape:
                term = search.with_bound(term, bound.left, bound.right, _SIDES[bound.sign])
        return search.shows(term, wanted)
    except OutOfWork:
        return False


class _Search:
    def __init__(self, signs: dict[Term, Signs], budget: Budget) -> None:
        self._signs, self._budget, self._slacks = signs, budget, count(1)
        self._algebras = [ScalarAlgebra(signs, budget, expand=expand) for expand in (False, True)]

    def is_letter(self, term: Term) -> bool:
        return term in self._signs or not is_arithmetic(term)

    def _signs_of(self, term: Term) -> Iterator[Signs]:
        for algebra in self._algebras:
            try:
                yield algebra.signs(algebra.of(term))
            except ZeroDivisionError:
                yield ANY

    def _replaced(self, term: Term, old: Term, new: Term) -> Term:
        @cache
        def visit(part: Term) -> Term:
            self._budget.spend(20)
            if part == old:
                return new
            return part if self.is_letter(part) else rebuilt(part, list(map(visit, part.operands)))

        return visit(term)

    def with_bound(self, term: Term, part: Term, bound: Term, side: int) -> Term:
        """The formula with any number on that side of the bound for the part. A squared slack keeps roots rational."""
        slack = Symbol(f"slack #{next(self._slacks)}", "t", "")
        self._signs[slack] = NONNEGATIVE
        if side and POSITIVE in self._signs_of(part) and POSITIVE in self._signs_of(bound):
            return self._replaced(term, part, bound * (1 + slack) ** (2 * side))
        return self._replaced(term, part, bound + side * slack if side else bound)

    def _first_choice(self, term: Term) -> Call | None:
        pending, seen = [term], set()
        while pending:
            part = pending.pop()
            if part not in seen and not self.is_letter(part):
                seen.add(part)
                if isinstance(part, Call) and part.operation in ("min", "max", "ceil", "abs"):
                    return part
                pending += reversed(part.operands)
        return None

    def shows(self, term: Term, wanted: Signs) -> bool:
        if any(signs <= wanted for signs in self._signs_of(term)):
            return True
        choice = self._first_choice(term)
        if choice is None:
            return False
        # A minimum is below each of its operands, and it equals one of them: either fact may do.
        side, first = -1 if choice.operation == "min" else 1, choice.operands[0]
        operands = (first, -first) if choice.operation == "abs" else choice.operands
        if wanted != ZERO and any(self.shows(self.with_bound(term, choice, each, side), wanted) for each in operands):
            return True
        return choice.operation != "ceil" and all(
            self.shows(self._replaced(term, choice, each), wanted) for each in operands
        )
