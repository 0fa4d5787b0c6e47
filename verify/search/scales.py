"""What a statement's own constants tell the search: their values as doubles, and the scales that they point to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np
from flint import arb, ctx, fmpq

from lemmalab.theory.algebra.scalars import is_arithmetic
from lemmalab.theory.core.terms import Number, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.vocabulary import case_values
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import NoValue, Scalar, as_fraction
from lemmalab.verify.numerics.batched_linear import Batch

_UNUSUAL = np.log(9999)  # of a constant's logarithm: the search's usual scales cover the rest
_BEYOND_DOUBLES = np.log(1e7)  # likewise: beside such a constant, doubles may lose a whole effect
_FARTHEST = 680  # the logarithm of a scale that a double still holds
_MOST_SCALES = 6


@dataclass(frozen=True)
class Constants:
    """`values` has each constant formula, rounded only once. `units` are the logarithms of scales worth trying.

    `numbers` are the constants that are rational.
    """

    values: dict[Term, Batch]
    units: tuple[float, ...]
    beyond_doubles: bool
    numbers: tuple[Fraction, ...] = ()


NO_CONSTANTS = Constants({}, (), beyond_doubles=False)


def _scalar_constants(statement: Statement) -> list[Term]:
    @cache
    def is_constant(term: Term) -> bool:
        return isinstance(term, Number) or (is_arithmetic(term) and all(map(is_constant, term.operands)))

    return list(filter(is_constant, subterms(*statement.sides)))


def constants(statement: Statement, walk: Callable[[Term], Scalar]) -> Constants:
    """Evaluates the constants of the formulas and intervals exactly, since in doubles log(1 + 1e-20) would be 0."""
    exact: dict[Term, Scalar] = {}
    with ctx.workprec(2048):
        for term in _scalar_constants(statement):
            try:
                exact[term] = walk(term)
            except NoValue:
                continue
        numbers = list(exact.values())
        for ends in (each.interval for each in statement.variables):
            known = [scalars.exact(end) for end in (ends.low, ends.high) if end is not None]
            numbers += [*known, *(b - a for a, b in combinations(known, 2))]
        logarithms = [
            float(abs(arb(x)).log()) for number in numbers for x in (number, abs(number) - 1) if x > 0 or x < 0
        ]
        if any(is_call(part, "log") for part in subterms(*statement.sides)):
            logarithms += [float(arb(number)) for number in numbers if 20 < abs(number) < _FARTHEST]
        values = {term: np.full((1, 1, 1), float(arb(value))) for term, value in exact.items() if term.operands}
    sizes = sorted({round(abs(each)) for each in logarithms if _UNUSUAL < abs(each) < np.inf})
    sizes = sizes[:: max(1, len(sizes) // _MOST_SCALES)]
    mixed = [size for a, b in combinations(sizes, 2) for size in (a + b, b - a)]
    reach = {min(size, _FARTHEST) for size in (*(k * size for size in sizes for k in (0.5, 1, 2)), *mixed)}
    units = (*sorted(reach), *sizes)  # a constant's own scale is the likeliest
    return Constants(
        {term: np.where(np.isfinite(value), value, np.nan) for term, value in values.items()},
        tuple(sign * min(unit, _FARTHEST) for unit in units for sign in (1, -1)),
        any(size > _BEYOND_DOUBLES for size in sizes),
        tuple(sorted({as_fraction(x) for x in exact.values() if isinstance(x, fmpq)})),
    )


def with_case(constants: Constants, statement: Statement, view: View) -> Constants:
    """Adds the data and quantities of a model's case that the statement mentions, each as a batch of one."""
    values = dict(constants.values)
    values.update((symbol, value[None]) for symbol, value in case_values(statement, view).items())
    return replace(constants, values=values)
