"""Values to try for the unnamed constants of a claim: simple numbers, times powers of what each may depend on."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import islice, product
from math import ceil
from typing import Any

from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Number
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.unnamed import toward_end
from lemmalab.theory.language.variables import Variable

GENEROUS, MODEST = 100, (1, 2, 4, 10)  # how far the values go toward the ends that help
_POWERS, _MOST_SHAPES = (0, 1, -1, 2, 4, -2), 24
# Whether the constants of the claim are to be large, and the power of each variable in them.
Shape = tuple[bool, Mapping[str, int]]


def shapes(statement: Statement) -> Iterator[Shape]:
    """Yields the monomials to try for large constants, the simplest first, and then for small ones."""
    named = {name for each in statement.constants for name in each.may_depend_on or ()}
    usable = [x for x in statement.variables if x.symbol.name in named and x.is_positive_scalar][:3]
    options = [[k for k in _POWERS if k >= 0 or each.kind != "integer"] for each in usable]
    powers = sorted(product(*options), key=lambda own: sum(map(abs, own)))
    found = (
        (large, {x.symbol.name: k for x, k in zip(usable, own, strict=True) if k})
        for large in (True, False)
        for own in powers
    )
    return islice(found, _MOST_SHAPES)


def values(statement: Statement, shape: Shape, effort: int) -> dict[str, Any]:
    """Returns the values as a proof stores them. A constant in a hypothesis is small when the others are large."""
    assumed = {x for line in statement.assumptions for link in line for x in free_symbols(link.left - link.right)}

    def value(each: Variable) -> Any:
        high, real = shape[0] != (each.symbol in assumed), Variable(each.symbol, "real", each.interval)
        number = constant(toward_end(real, Number(effort), high=high)) or Fraction()
        own = {name: k for name, k in shape[1].items() if name in (each.may_depend_on or ())}
        return [str(ceil(number) if each.kind == "integer" else number), own]

    return {each.symbol.name: value(each) for each in statement.constants}
