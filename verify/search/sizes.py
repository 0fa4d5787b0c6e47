"""The values of its sizes at which a statement is searched."""

from collections.abc import Collection
from itertools import product
from math import prod

import sympy

from lemmalab.theory.core.terms import Number, Symbol
from lemmalab.theory.core.traversal import subterms
from lemmalab.theory.language.instances import Sizes, size_variables
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.variables import Interval

_MOST_CHOICES = 24
_SMALLEST = 6  # choices that are taken for being small
_FURTHEST_DIMENSION, _FURTHEST_HORIZON = 16, 64  # how many values are within reach, of a size with no upper end
_MOST_ENTRIES = 1024  # of any value, at any sizes but the smallest
Choice = tuple[int, ...]


def _values(ends: Interval, reach: int, named: set[int]) -> list[int]:
    """Returns the values to try for one size: all if they are few, or else the first six, a geometric spread, the
    last two, and the `named` ones. With no lower end, the spread goes downward too."""
    low = int(min(ends.high or 0, 0) - 3 if ends.low is None else ends.low)
    high = low + reach - 1 if ends.high is None else int(ends.high)
    spread = {*range(low, low + 6), *(low - 1 + int(2 ** (k / 2)) for k in range(6, 19)), high - 1, high}
    spread |= set(range(low, high)) if high - low < _FURTHEST_DIMENSION - 1 else named
    below = [low + 3 - 2**k for k in range(2, reach.bit_length())] if ends.low is None else []
    return sorted({*below, *(value for value in spread if low <= value <= high)})


def total_size(values: Collection[int]) -> tuple[int, ...]:
    """The key by which choices of sizes are sorted, smallest first."""
    return sum(map(abs, values)), max(map(abs, values), default=0), *values


def _by_priority(choices: list[Choice]) -> list[Choice]:
    """Orders the choices: small ones, then each size at its largest, then those that add a new value of some size."""
    axes, chosen = [sorted(set(values)) for values in zip(*choices, strict=True)], dict[Choice, None]()

    def take(ranks: list[int]) -> None:
        limit = [axis[min(rank, len(axis) - 1)] for axis, rank in zip(axes, ranks, strict=True)]
        below = (x for x in reversed(choices) if all(map(int.__le__, x, limit)))
        chosen[max(below, key=sum, default=choices[0])] = None

    last = len(choices)
    for rank in (0, 1, 2):
        take([rank] * len(axes))
    for rank in (1, 0, last, 2):
        for largest in range(len(axes)):
            take([last if place == largest else rank for place in range(len(axes))])
    chosen |= dict.fromkeys(choices[:_SMALLEST])
    while len(chosen) < min(_MOST_CHOICES, len(choices)):
        seen = {pair for choice in chosen for pair in enumerate(choice)}
        chosen[max((x for x in choices if x not in chosen), key=lambda x: len(set(enumerate(x)) - seen))] = None
    return list(chosen)[:_MOST_CHOICES]


def choices_by_priority(statement: Statement) -> list[dict[str, int]]:
    """Returns values of the integers that serve as sizes, with the most important choices first."""
    shapes = {term.shape for term in subterms(*statement.sides, *(each.symbol for each in statement.variables))}
    sizes = {size for shape in shapes for size in shape}
    dimensions = {letter.name for size in sizes for letter in size.free_symbols}
    named = {int(part.value) for part in subterms(*statement.sides) if isinstance(part, Number)}
    ranges = {
        (name := x.symbol.name): _values(
            x.interval, _FURTHEST_DIMENSION if name in dimensions else _FURTHEST_HORIZON, named
        )
        for x in size_variables(statement)
    }
    while prod(map(len, ranges.values())) > 1024:
        longest = max(ranges.values(), key=len)
        del longest[-2 if len(longest) > 2 else -1]

    def fits(values: Choice, most: float) -> bool:
        known = {size: size_at(size, dict(zip(ranges, values, strict=True))) for size in sizes}
        return all(size >= 1 for size in known.values()) and all(
            prod(known[size] for size in shape) <= most for shape in shapes
        )

    choices = sorted(product(*ranges.values()), key=total_size)
    choices = [each for place, each in enumerate(choices) if fits(each, _MOST_ENTRIES if place else float("inf"))]
    return [dict(zip(ranges, values, strict=True)) for values in (_by_priority(choices) if choices else [])]


def size_choices(statement: Statement) -> list[dict[str, int]]:
    """Returns the choices of `choices_by_priority`, smallest first."""
    return sorted(choices_by_priority(statement), key=lambda sizes: total_size(sizes.values()))


def size_at(size: sympy.Expr, sizes: Sizes) -> int:
    """Evaluates a size, such as n + 1, at these values of its letters."""
    return int(size.xreplace({letter: sympy.Integer(sizes[letter.name]) for letter in size.free_symbols}))


def shape_at(symbol: Symbol, sizes: Sizes) -> tuple[int, ...]:
    """The rows and columns of the array that holds a variable. A vector is a column, and a scalar is 1 by 1."""
    return (*(size_at(size, sizes) for size in symbol.shape), 1, 1)[:2]
