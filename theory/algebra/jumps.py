"""Integrands that jump where a kink lies, as the slope u / |u| of |u| does.

If the place of the jump moves, the integral changes by more than the integral of the change: the second derivative of
the integral of |s - x| over s is 2, and that of the integrand is 0 almost everywhere.
"""

from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import cache

from lemmalab.theory.core.chance import OUTCOME, is_continuous_draw
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.generators import bound_by, unpacked
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms

_POWERS, _PRODUCTS = ("power", "entrywise_power"), ("times", "entrywise_times", "dot")


def has_moving_jump(term: Term, moving: Collection[Symbol]) -> bool:
    """Whether the formula integrates, or averages over a continuous law, a jump whose place these symbols move."""
    if is_call(term, "integral_over_set"):
        running = bound_by(unpacked(term.operands[0])[0])
    elif is_call(term, "expectation") and any(map(is_continuous_draw, subterms(term))):
        running = [OUTCOME]
    else:
        return False
    # Inside its own clauses, a sequence does not show what it depends on.
    sequences = [x for part in subterms(term) if is_call(part, "recursion") for x in part.variables]
    return any(
        _jumps((part, inner), term)
        for part in subterms(term)
        if (inner := _inside_kink(part)) is not None
        and all(not free_symbols(inner).isdisjoint((*own, *sequences)) for own in (moving, running))
    )


def _inside_kink(term: Term) -> Term | None:
    """The u of |u|, pos(u) or sqrt(u^2); and of a norm, unless u is known to have several entries."""
    if is_call(term, "sqrt", "entrywise_sqrt") and is_call(square := term.operands[0], *_POWERS, *_PRODUCTS):
        first, last = square.operands[0], square.operands[-1]
        inner = first if first == last or (is_call(square, *_POWERS) and constant(last) == 2) else None
        return None if is_call(square, "dot") and _is_long(first) else inner
    if is_call(term, "norm"):
        return None if _is_long(term.operands[0]) else term.operands[0]
    return term.operands[0] if is_call(term, "abs", "pos", "entrywise_abs", "entrywise_pos") else None


def _is_long(vector: Term) -> bool:
    return bool(vector.shape[0].is_number) and vector.shape[0] != 1


def _jumps(vanishing: Collection[Term], term: Term) -> bool:
    """Whether some product in the formula divides by one of these parts, and does not vanish with them."""

    def factors(part: Term, exponent: Fraction) -> Iterator[tuple[Term, Fraction]]:
        if part in vanishing:
            yield part, exponent
        elif is_call(part, "negate", *_PRODUCTS):
            for each in part.operands:
                yield from factors(each, exponent)
        elif is_call(part, "divide", "entrywise_divide"):
            yield from factors(part.operands[0], exponent)
            yield from factors(part.operands[1], -exponent)
        elif is_call(part, *_POWERS) and (power := constant(part.operands[1])) is not None:
            yield from factors(part.operands[0], exponent * power)
        else:
            yield part, exponent

    @cache
    def jumps(part: Term) -> bool:
        found = list(factors(part, Fraction(1)))
        orders = [exponent for base, exponent in found if base in vanishing]
        if any(each < 0 for each in orders) and sum(orders) <= 0:
            return True
        return any(jumps(each) for base, _ in found for each in base.operands)

    return jumps(term)
