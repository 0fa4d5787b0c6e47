"""A model's solution and constants, with the radii of their enclosures."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cached_property
from itertools import takewhile

import numpy as np
from flint import arb, ctx, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.case import ROUNDED, Case
from lemmalab.verify.engine.family import Reported
from lemmalab.verify.engine.instance import IN_DOUBLES, Instance, Options, View
from lemmalab.verify.errors import InvalidInput, NoSolution, Unresolved
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.entries import as_matrix
from lemmalab.verify.kernel.matrix import Array, Arrayed, Matrix
from lemmalab.verify.kernel.scalars import NoValue, Scalar, Undecided, Undefined

# Radii, relative to a value's size: the precision is raised until the first is met, and past the second the midpoint
# would mislead.
_TIGHT, _USABLE = 1e-9, 1e-4
# A rate is sought again with more bits while the solution's entries times those bits are within a limit: the first for
# a rate that is usable, and the second for one that is not.
_CHEAP, _AFFORDABLE = 2 * 10**5, 3 * 10**6
_MOST_DECIMALS = 16  # rows or columns, above which an enclosure is rounded to doubles as a whole


class Rate(Reported):
    """A number, never negative, that is reported however wide its enclosure is. It may be ill-conditioned, as the
    spectral radius is at a Jordan block, so that no precision in reach would make it tight."""


def rates(*symbols: Symbol) -> tuple[Rate, ...]:
    """Reports each symbol as a `Rate`, under its own name."""
    return tuple(Rate(symbol.name, symbol) for symbol in symbols)


@dataclass(frozen=True)
class Value:
    """The rounded midpoints, as rows of decimals or an array of doubles. The true entries are within `radius` of them.

    The radius is None for a float. `ends` are those of a rate that is too wide for its midpoint to be quoted.
    """

    name: str
    symbol: Symbol
    member: str | None
    entries: tuple[tuple[Decimal, ...], ...] | Array
    radius: Decimal | None
    listed: bool = False
    ends: tuple[Decimal, Decimal] | None = None

    @cached_property
    def rows(self) -> tuple[tuple[Decimal, ...], ...]:
        """The entries as decimals."""
        if isinstance(self.entries, tuple):
            return self.entries
        return tuple(tuple(Decimal(f"{x:.16e}") if x else Decimal(0) for x in row) for row in self.entries.tolist())


class _TooWide(Undecided):
    """A value was found, but not to the accuracy wanted."""


class Solution:
    """A case that is certified to have a solution. A quantity that is not essential is computed when first read.

    `views` are the case's at rising precisions, in bits. The first may rest on doubles.
    """

    def __init__(self, case: Case, views: Sequence[tuple[int, View]], solvable: Symbol) -> None:
        (bits, view), *finer = views
        with view.instance.recording() as reads:
            finding = view[solvable]
        if not finding.holds:
            warning = f" ({ROUNDED})" if case.rounded else ""
            raise NoSolution(f"{case.name}: {finding.reason}{warning}", finding.witness)
        self.case, self.summary, self._in_doubles = case, finding.reason, IN_DOUBLES in reads
        self._views = [(bits, view), *([(bits, Instance(case).view)] if self._in_doubles else []), *finer]
        self._found: dict[int, tuple[list[Value], dict[tuple[str, ...], str]]] = {}
        self._first = 0  # the position of the view from which the last quantity came
        for item in case.family.reported:
            if item.essential:
                self._of(item)

    def named(self, name: str) -> list[Value]:
        """The values of one quantity, by member."""
        return [value for item in self.case.family.reported if item.name == name for value in self._of(item)[0]]

    @property
    def values(self) -> tuple[Value, ...]:
        """The values of all quantities."""
        return tuple(value for item in self.case.family.reported for value in self._of(item)[0])

    def confirm(self, check: Symbol) -> None:
        """Computes a quantity that tests the solution, at rising precision. Raises `NoValue` if it has no value."""
        *coarser, finest = self._views[self._first :]
        for bits, view in coarser:
            with ctx.workprec(bits), suppress(Undecided):
                view[check]
                return
        with ctx.workprec(finest[0]):
            finest[1][check]

    def why_absent(self, name: str) -> str | None:
        """Why a quantity, or one of its members, has no value."""
        own = (self._of(item)[1] for item in self.case.family.reported if item.name == name)
        causes = {place: why for each in own for place, why in each.items()}
        for place, why in causes.items():
            return f"for {place[0]}: {why}" if place and (self.named(name) or len(set(causes.values())) > 1) else why
        return None

    @property
    def absent(self) -> Mapping[str, str]:
        """That reason, for each quantity that has one."""
        return {item.name: why for item in self.case.family.reported if (why := self.why_absent(item.name))}

    def _of(self, item: Reported) -> tuple[list[Value], dict[tuple[str, ...], str]]:
        """The values of the members that have one, and the reasons of the others, at the first view that suffices."""
        position = self._first
        while id(item) not in self._found:
            with ctx.workprec(self._views[position][0]), suppress(_TooWide):
                self._found[id(item)] = self._at(position, item)
                self._first = position if item.essential else self._first
            position += 1
        return self._found[id(item)]

    def _at(self, position: int, item: Reported) -> tuple[list[Value], dict[tuple[str, ...], str]]:
        (_, view), *finer = self._views[position:]
        values, absent = [], dict[tuple[str, ...], str]()

        @contextmanager
        def noting(place: tuple[str, ...]) -> Iterator[None]:
            try:
                yield
            except NoValue as error:
                doubtful = self._in_doubles and position == 0 and not isinstance(error, Undefined)
                # If an essential quantity is undecided, `solve` starts again with more bits.
                if finer and (doubtful or isinstance(error, _TooWide if item.essential else Undecided)):
                    raise _TooWide(str(error)) from None
                if item.essential:
                    raise (Undecided(str(error)) if isinstance(error, _TooWide) else error) from None
                absent[place] = str(error)

        members = []
        with noting(()):
            members = item.views(view)
        for member in members:
            with noting(member.place):
                if isinstance(item, Rate):
                    values.append(_rate(item, _narrowed(item, member, finer, self._entries_before(item)), member))
                else:
                    values.append(_value(item, member, _TIGHT if finer and not item.rough else _USABLE))
        return [] if item.listed and absent else values, absent

    def _entries_before(self, item: Reported) -> int:
        earlier = takewhile(lambda each: each is not item, self.case.family.reported)
        return sum(len(value.entries) * len(value.entries[0]) for each in earlier for value in self._of(each)[0])


def solve(case: Case) -> Solution:
    """Raises `NoSolution` if it is certified that there is none or several, and `Unresolved` if that is undecided."""
    if case.family.solvable is None:
        reason = f"the model {case.family.model} has nothing to solve; use `lemmalab check`"
        if case.family.in_formulas:
            reason = "there are no numbers to solve with; add [data], with a value for each of vars"
        raise InvalidInput(f"{case.name}: {reason}")
    views = [(bits, Instance(case, Options(doubles=not i)).view) for i, bits in enumerate(case.family.precisions)]
    for position, (bits, _) in enumerate(views):
        with ctx.workprec(bits):
            try:
                return Solution(case, views[position:], case.family.solvable)
            except Undecided as error:
                doubt = f"{error}, even with {bits} bits; rescale the data if they span many orders of magnitude"
            except NoValue as error:
                doubt = str(error)
                break
    raise Unresolved(f"{case.name}: could not be solved with a certificate: {doubt}")


def _prints_exactly(entry: fmpq) -> bool:
    """Whether the entry is exactly representable both as a double and as a short decimal."""
    return abs(entry) < 2**53 if entry.q == 1 else 2**10 % entry.q == 0 and abs(entry) < 10**6


def _is_within(value: Matrix | Scalar, accuracy: float) -> bool:
    """Whether the radius is within the accuracy: relatively, or absolutely if the enclosure contains zero."""
    matrix = as_matrix(value)
    if isinstance(matrix, Arrayed) and arb(matrix.radius) <= accuracy * float(np.abs(matrix.mid).max()):
        return True
    return bool(matrix.radius <= (matrix.size if matrix.frobenius > 0 else arb(accuracy)) * arb(accuracy))


def is_usable(value: Matrix | Scalar) -> bool:
    """Whether the enclosure is narrow enough for its midpoint to be quoted."""
    return _is_within(value, _USABLE)


def _narrowed(item: Rate, view: View, finer: Sequence[tuple[int, View]], entries: int) -> Scalar:
    """Recomputes the rate at higher precisions, until it is tight, stops narrowing or would cost too much.

    Balls in place of doubles are always worth their cost.
    """
    ball = view[item.symbol]
    for bits, other in finer:
        limit = _CHEAP if _is_within(ball, _USABLE) else _AFFORDABLE
        if item.rough or _is_within(ball, _TIGHT) or (bits > ctx.prec and entries * bits > limit):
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
    value = _rounded(item, as_matrix(ball), view)
    if scalars.radius(ball) <= ball * arb(_USABLE):
        return value
    low, high = max(scalars.decimal(scalars.lower(ball)), Decimal(0)), scalars.decimal(scalars.upper(ball))
    step = Decimal(1).scaleb((high - low).adjusted() - 1)
    low, high = low.quantize(step, ROUND_FLOOR), high.quantize(step, ROUND_CEILING)
    return replace(value, entries=(((low + high) / 2,),), radius=(high - low) * Decimal("0.55"), ends=(low, high))


def _value(item: Reported, view: View, accuracy: float) -> Value:
    value, rigorous = view.read(item.symbol)
    matrix = as_matrix(value)
    if not _is_within(matrix, accuracy):
        raise _TooWide(f"the enclosure of {item.name} is too wide to quote")
    rounded = _rounded(item, matrix, view)
    return rounded if rigorous else replace(rounded, radius=None)


def _rounded(item: Reported, matrix: Matrix, view: View) -> Value:
    # Printing rounds the midpoints, and the radius that is reported covers that too.
    entries: tuple[tuple[Decimal, ...], ...] | Array
    doubles = None if matrix.exact or max(matrix.shape) <= _MOST_DECIMALS else Doubles.of(matrix)
    if doubles is not None and 1e-80 < (largest := float(np.abs(doubles.mid).max())) < 1e300:
        entries, error = doubles.mid, float(doubles.rad.max()) + largest * arb(2) ** -52
    else:
        entries = tuple(tuple(map(scalars.decimal, row)) for row in matrix.rows)
        whole = matrix.exact and all(map(_prints_exactly, matrix.raw.entries()))
        error = arb(0) if whole else matrix.radius + matrix.size * arb(2) ** -52
    radius = scalars.decimal(scalars.finite(error) * 1.1)
    return Value(item.name, item.shown, view.place[0] if view.place else None, entries, radius, item.listed)
