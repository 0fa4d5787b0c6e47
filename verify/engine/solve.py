"""A model's solution and constants, with the radii of their enclosures."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

from flint import arb, ctx, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.errors import InvalidInput, NoSolution, Unresolved
from lemmalab.verify.engine.family import Reported
from lemmalab.verify.engine.instance import Instance, View
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Undecided

# Radii, relative to a value's size: the precision is raised until the first is met, and past the second the midpoint
# would mislead.
_TIGHT, _USABLE = 1e-9, 1e-4


@dataclass(frozen=True)
class Value:
    """The rounded midpoints, as rows. The true entries are within `radius` of them; it is None for a float."""

    name: str
    symbol: Symbol
    member: str | None
    rows: tuple[tuple[Decimal, ...], ...]
    radius: Decimal | None
    listed: bool = False


@dataclass(frozen=True)
class Solution:
    """The values, and why each of the others is absent."""

    case: Case
    summary: str
    values: tuple[Value, ...]
    absent: Mapping[str, str]


def solve(case: Case) -> Solution:
    """Raises `NoSolution` if it is certified that there is none or several, and `Unresolved` if nothing is."""
    if case.family.solvable is None:
        raise InvalidInput(f"{case.name}: the model {case.family.model} has nothing to solve; use `lemmalab check`")
    for bits in case.family.precisions:
        with ctx.workprec(bits):
            try:
                return _solution(Instance(case).view, case.family.solvable, final=bits == case.family.precisions[-1])
            except Undecided as error:
                doubt = f"{error}, even with {bits} bits; rescale the data if they span many orders of magnitude"
            except NoValue as error:
                doubt = str(error)
                break
    raise Unresolved(f"{case.name}: could not be solved with a certificate: {doubt}")


class _TooWide(Undecided):
    """A value was found, but not to the accuracy wanted."""


def _solution(view: View, solvable: Symbol, *, final: bool) -> Solution:
    case = view.instance.case
    finding = view[solvable]
    if not finding.holds:
        raise NoSolution(f"{case.name}: {finding.reason}", finding.witness)
    values, absent = [], dict[str, dict[tuple[str, ...], str]]()
    for item in case.family.reported:
        where = view.given(item.setting or {})
        own = []
        for member in where.each(item.symbol.indices[0]) if item.symbol.indices else [where]:
            try:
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
    """Both as a double and as a decimal."""
    return abs(entry) < 2**53 if entry.q == 1 else 2**10 % entry.q == 0 and abs(entry) < 10**6


def _value(item: Reported, view: View, accuracy: float) -> Value:
    value, rigorous = view.read(item.symbol)
    matrix = value if isinstance(value, Matrix) else Matrix.of([[scalars.finite(value)]])
    # A value that cannot be told from zero has no relative accuracy, so there the radius itself must be small.
    scale = matrix.size if matrix.frobenius > 0 else arb(accuracy)
    if not matrix.radius <= scale * arb(accuracy):
        raise _TooWide(f"the enclosure of {item.name} is too wide to quote")
    rows = tuple(tuple(map(scalars.decimal, row)) for row in matrix.rows)
    # Printing rounds the midpoints, and the radius that is reported covers that too.
    whole = matrix.exact and all(map(_prints_exactly, matrix.raw.entries()))
    radius = Decimal(0) if whole else scalars.decimal((matrix.radius + matrix.size * arb(2) ** -52) * 1.1)
    member = view.place[0] if view.place else None
    return Value(item.name, item.shown, member, rows, radius if rigorous else None, item.listed)
