"""A model's solution and constants, with the radii of their enclosures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import islice

from flint import arb, ctx, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.case import ROUNDED, Case
from lemmalab.verify.engine.family import Reported
from lemmalab.verify.engine.instance import Instance, View
from lemmalab.verify.errors import InvalidInput, NoSolution, Unresolved
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Scalar, Undecided

# Radii, relative to a value's size: the precision is raised until the first is met, and past the second the midpoint
# would mislead.
_TIGHT, _USABLE = 1e-9, 1e-4
# A rate is sought again with more bits while the solution's entries times those bits are within a limit: the first for
# a rate that is usable, and the second for one that is not.
_CHEAP, _AFFORDABLE = 2 * 10**5, 3 * 10**6


class Rate(Reported):
    """A number, never negative, that is reported however wide its enclosure is. It may be ill-conditioned, as the
    spectral radius is at a Jordan block, so that no precision in reach would make it tight."""


def rates(*symbols: Symbol) -> tuple[Rate, ...]:
    """Reports each symbol as a `Rate`, under its own name."""
    return tuple(Rate(symbol.name, symbol) for symbol in symbols)


@dataclass(frozen=True)
class Value:
    """The rounded midpoints, as rows. The true entries are within `radius` of them; it is None for a float.

    `ends` are those of a rate whose enclosure is too wide for its midpoint to be quoted.
    """

    name: str
    symbol: Symbol
    member: str | None
    rows: tuple[tuple[Decimal, ...], ...]
    radius: Decimal | None
    listed: bool = False
    ends: tuple[Decimal, Decimal] | None = None


@dataclass(frozen=True)
class Solution:
    """The values, and why each of the others is absent."""

    case: Case
    summary: str
    values: tuple[Value, ...]
    absent: Mapping[str, str]


def solve(case: Case) -> Solution:
    """Raises `NoSolution` if it is certified that there is none or several, and `Unresolved` if that is undecided."""
    if case.family.solvable is None:
        usual = f"the model {case.family.model} has nothing to solve; use `lemmalab check`"
        raise InvalidInput(f"{case.name}: {case.family.unsolvable or usual}")
    for bits in case.family.precisions:
        with ctx.workprec(bits):
            try:
                return _solution(case, case.family.solvable, final=bits == case.family.precisions[-1])
            except Undecided as error:
                doubt = f"{error}, even with {bits} bits; rescale the data if they span many orders of magnitude"
            except NoValue as error:
                doubt = str(error)
                break
    raise Unresolved(f"{case.name}: could not be solved with a certificate: {doubt}")


class _TooWide(Undecided):
    """A value was found, but not to the accuracy wanted."""


def _solution(case: Case, solvable: Symbol, *, final: bool) -> Solution:
    view = Instance(case).view
    finding = view[solvable]
    if not finding.holds:
        warning = f" ({ROUNDED})" if case.rounded else ""
        raise NoSolution(f"{case.name}: {finding.reason}{warning}", finding.witness)
    values, absent = list[Value](), dict[str, dict[tuple[str, ...], str]]()
    finer = {bits: Instance(case).view for bits in case.family.precisions if bits > ctx.prec}
    for item in case.family.reported:
        own = []
        for member in item.views(view):
            try:
                if isinstance(item, Rate):
                    entries = sum(len(row) for value in values for row in value.rows)
                    own.append(_rate(item, _narrowed(item, member, finer, entries), member))
                else:
                    own.append(_value(item, member, _USABLE if final or item.rough else _TIGHT))
            except NoValue as error:
                if item.essential or (isinstance(error, _TooWide) and not final):
                    raise
                absent.setdefault(item.name, {})[member.place] = str(error)
        values += [] if item.listed and item.name in absent else own
    found = {value.name for value in values}
    reasons = {
        name: f"for {place[0]}: {why}" if name in found or len(set(causes.values())) > 1 else why
        for name, causes in absent.items()
        for place, why in islice(causes.items(), 1)
    }
    return Solution(case, finding.reason, tuple(values), reasons)


def _prints_exactly(entry: fmpq) -> bool:
    """Whether the entry is exactly representable both as a double and as a short decimal."""
    return abs(entry) < 2**53 if entry.q == 1 else 2**10 % entry.q == 0 and abs(entry) < 10**6


def _as_matrix(value: Matrix | Scalar) -> Matrix:
    return value if isinstance(value, Matrix) else Matrix.of([[scalars.finite(value)]])


def _is_within(value: Matrix | Scalar, accuracy: float) -> bool:
    """Whether the radius is within the accuracy: relatively, or absolutely if the enclosure contains zero."""
    matrix = _as_matrix(value)
    return bool(matrix.radius <= (matrix.size if matrix.frobenius > 0 else arb(accuracy)) * arb(accuracy))


def _narrowed(item: Rate, view: View, finer: Mapping[int, View], entries: int) -> Scalar:
    """Recomputes the rate at higher precisions, until it is tight, stops narrowing or would cost too much."""
    ball = view[item.symbol]
    for bits, other in finer.items():
        limit = _CHEAP if _is_within(ball, _USABLE) else _AFFORDABLE
        if item.rough or _is_within(ball, _TIGHT) or entries * bits > limit:
            break
        with ctx.workprec(bits):
            before, again = scalars.radius(ball), replace(other, members=view.members).aside(item.symbol)
        if again is None or not scalars.radius(again) < before:
            break
        ball = again
        if not 10 * scalars.radius(ball) < 9 * before:
            break
    return ball


def _rate(item: Rate, ball: Scalar, view: View) -> Value:
    """The rate to report. If its enclosure is wide, the ends are rounded outwards to two digits of the width."""
    value = _rounded(item, _as_matrix(ball), view)
    if scalars.radius(ball) <= ball * arb(_USABLE):
        return value
    low, high = max(scalars.decimal(scalars.lower(ball)), Decimal(0)), scalars.decimal(scalars.upper(ball))
    step = Decimal(1).scaleb((high - low).adjusted() - 1)
    low, high = low.quantize(step, ROUND_FLOOR), high.quantize(step, ROUND_CEILING)
    return replace(value, rows=(((low + high) / 2,),), radius=(high - low) * Decimal("0.55"), ends=(low, high))


def _value(item: Reported, view: View, accuracy: float) -> Value:
    value, rigorous = view.read(item.symbol)
    matrix = _as_matrix(value)
    if not _is_within(matrix, accuracy):
        raise _TooWide(f"the enclosure of {item.name} is too wide to quote")
    rounded = _rounded(item, matrix, view)
    return rounded if rigorous else replace(rounded, radius=None)


def _rounded(item: Reported, matrix: Matrix, view: View) -> Value:
    rows = tuple(tuple(map(scalars.decimal, row)) for row in matrix.rows)
    # Printing rounds the midpoints, and the radius that is reported covers that too.
    whole = matrix.exact and all(map(_prints_exactly, matrix.raw.entries()))
    radius = Decimal(0) if whole else scalars.decimal((matrix.radius + matrix.size * arb(2) ** -52) * 1.1)
    return Value(item.name, item.shown, view.place[0] if view.place else None, rows, radius, item.listed)
