"""A polynomial in commuting scalars as a sum of multiples of others."""

from collections.abc import Callable, Iterator, Sequence

from lemmalab.theory.algebra.rational_functions import RationalFunction

Function = RationalFunction
Row = list[Function]  # a function, and then the q_j for which it is the target, or zero, less the sum of q_j z_j


def _divided(polynomial: Function, divisors: Sequence[Function]) -> list[Function] | None:
    quotients, before = [polynomial.field.constant(0)] * len(divisors), None
    while polynomial not in (0, before):
        before = polynomial
        for j, divisor in enumerate(divisors):
            if divisor.number is None:
                quotient, polynomial = polynomial.divided(divisor)
                quotients[j] = quotients[j] + quotient
    return quotients if polynomial == 0 else None


def _pivots(rows: Sequence[Row], may_divide: Callable[[Function], bool]) -> Iterator[tuple[Row, int]]:
    """Each row with a generator for which it can be solved, those with a number for a factor first."""
    linear = [(row, x, row[0].top.coefficient(x)) for row in rows for x, k in row[0].top.degrees().items() if k == 1]
    yield from ((row, x) for row, x, factor in linear if factor.number is not None)
    yield from ((row, x) for row, x, factor in linear if may_divide(factor))


def _without(row: Row, pivot: Row, x: int) -> Row:
    """The row less a multiple of the pivot, such that the generator x is gone from it."""
    if x not in row[0].degrees():
        return row
    field, zero = row[0].field, pivot[0].top
    root = field.monomial(((x, 1),)) - zero / zero.coefficient(x)
    value = row[0].evaluated(lambda i, k: root**k if i == x else field.monomial(((i, k),)), field.constant(1))
    factor = (row[0] - value) / pivot[0]
    return [value, *(own - factor * other for own, other in zip(row[1:], pivot[1:], strict=True))]


def combination(
    target: Function, zeros: Sequence[Function], may_divide: Callable[[Function], bool]
) -> list[Function] | None:
    """The q_j for which the target is the sum of q_j z_j, if division finds them, or else elimination and division.

    The denominator of each q_j is a product of factors by which one `may_divide`.
    """
    if (quotients := _divided(target, zeros)) is not None or not zeros:
        return quotients
    constant = target.field.constant
    goal = [target, *(constant(0) for _ in zeros)]
    rows = [[zero, *(constant(-int(i == j)) for j in range(len(zeros)))] for i, zero in enumerate(zeros)]
    while goal[0] != 0:
        # A generator in a denominator stays, or the next denominator might be zero.
        below = {x for row in (goal, *rows) for each in row for x in each.bottom.degrees()}
        pivot, x = next(((row, x) for row, x in _pivots(rows, may_divide) if x not in below), (None, 0))
        if pivot is None:
            break
        goal, *rows = (_without(row, pivot, x) for row in (goal, *rows) if row is not pivot)
    if (quotients := _divided(goal[0].top, [row[0].top for row in rows])) is None:
        return None
    for row, quotient in zip(rows, quotients, strict=True):
        factor = quotient * row[0].bottom / goal[0].bottom
        goal = [goal[0], *(own - factor * other for own, other in zip(goal[1:], row[1:], strict=True))]
    return goal[1:]
