"""From a floating-point point to a rational one in the variables' domains, and the kernel's decision there."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from decimal import Context as Rounding
from fractions import Fraction
from functools import partial
from math import isqrt
from typing import Any, Self

import numpy as np
from flint import arb, ctx
from numpy.random import Generator

from lemmalab.theory.core.budget import Budget, OutOfWork
from lemmalab.theory.core.conclusions import Conclusion
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.functions import lambda_min
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, is_lazy, subterms
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes, flattened, nested, size_variables
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import entries, rationals
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.outcome import Outcome
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, as_fraction
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.space import Values

Array = Any  # a numpy array of fractions, with two axes
Point = dict[Symbol, Array]
_EXTREME = 256  # the binary exponent of a value beside which a real gap may be too small to see
_MANY_STEPS = 30
_MOST_UNKNOWNS = 150  # entries of a variable that an equation is solved for exactly


def rounded(array: Any, digits: int) -> Array:
    """Rationals with so many significant digits. Below 13, entries far smaller than the largest become zero."""
    entries, rounding = np.nan_to_num(array), Rounding(prec=digits)
    if digits < 13:
        entries = np.where(abs(entries) * 10 ** (digits + 1) < abs(entries).max(), 0, entries)

    def short(entry: Fraction | float) -> Fraction:
        top, bottom = (Fraction(repr(entry)) if isinstance(entry, float) else entry).as_integer_ratio()
        return Fraction(rounding.divide(top, bottom))

    return np.array([list(map(short, row)) for row in entries.tolist()])


def in_domain(variable: Variable, array: Array) -> Array:
    """The rounded array, moved back into the variable's domain."""
    ends, array = variable.interval, array.copy()
    if variable.kind in ("simplex", "stochastic"):
        for row in array.T if variable.kind == "simplex" else array:
            row[np.argmax(row)] += 1 - row.sum()
    if variable.symbol.symmetric:
        array = np.triu(array) + np.triu(array, 1).T
    return array.clip(ends.low, ends.high) if (ends.low, ends.high) != (None, None) else array


def _small_fractions(array: Any) -> Array:
    """Entries that are close to fractions such as 1/3 become those, and the others keep three digits."""
    exact, short = rounded(array, 17), rounded(array, 3)
    simple = np.array([[entry.limit_denominator(60) for entry in row] for row in exact])
    return np.where(abs(simple - exact) <= abs(exact) / 10**4, simple, short)


_ROUNDINGS: tuple[Callable[[Any], Array], ...] = (
    partial(rounded, digits=3),
    _small_fractions,
    partial(rounded, digits=13),
    partial(rounded, digits=17),
)


def kernel_values(point: Point) -> dict[Symbol, Any]:
    """The point as the kernel's values. A matrix caches its balls, so call this again at each precision."""
    return {x: Matrix.rational(array) if x.shape else Matrix.rational(array).trace() for x, array in point.items()}


def floats(points: list[Point]) -> Values:
    """The points as one batch."""
    return {x: np.array([point[x].clip(-(10**307), 10**307) for point in points], dtype=float) for x in points[0]}


class Examiner:
    """Asks the kernel about exact points, within an allowance of work."""

    def __init__(self, statement: Statement, view: View) -> None:
        self.statement, self._view = statement, replace(view, computing=None)
        self._sizes = [each.symbol for each in size_variables(statement)]
        self._bodies: dict[int, Conclusion] = {}
        self.precisions = view.instance.case.precisions

    def allowing(self, work: float) -> Self:
        """Starts a new allowance. Once it is spent, every point is undecided."""
        self._view = replace(self._view, budget=Budget(work))
        return self

    def __call__(self, point: Point, most_bits: int = 2**20) -> tuple[Outcome, int]:
        """The outcome of the claim under its hypotheses, at the least precision that settles it; and that precision."""
        instance = self.instance(point)
        if id(instance) not in self._bodies:
            self._bodies[id(instance)] = conditions.provided(
                conditions.premises(instance), conditions.conclusion(instance.claim)
            )
        return self.decide(self._bodies[id(instance)], point, most_bits)

    def sizes(self, point: Point) -> dict[str, int]:
        """The values of the integers that serve as sizes."""
        return {symbol.name: int(point[symbol][0, 0]) for symbol in self._sizes}

    def instance(self, point: Point) -> Statement:
        """The statement at the point's sizes."""
        return at_sizes(self.statement, self.sizes(point))

    def decide(self, condition: Conclusion, point: Point, most_bits: int = 2**20) -> tuple[Outcome, int]:
        """The same for any condition."""
        for bits in [each for each in self.precisions if each <= most_bits]:
            with ctx.workprec(bits):
                try:
                    outcome = decide(condition, self._at(point), Context())
                except GaveUp as error:
                    outcome = Outcome("undecided", reason=str(error))
            if not outcome.retry:
                break
        return outcome, bits

    def _at(self, point: Point) -> View:
        try:
            if self._view.budget:
                self._view.budget.spend(sum(100 + 3 * array.size for array in point.values()))
        except OutOfWork:
            raise GaveUp("evaluating the formula takes more work than is allowed") from None
        return self._view.given(kernel_values(point)).sharing()

    def walker(self, point: Point) -> Callable[[Term], Any]:
        """The kernel's value of any formula at the point, at the working precision."""
        return self._at(point).walker()

    def fault(self, point: Point) -> NoValue | None:
        """Why a side of the claim has no value at the point, if that is so."""
        try:
            with ctx.workprec(256):
                walk = self.walker(point)
                for link in self.instance(point).claim:
                    walk(link.left - link.right)
        except NoValue as error:
            return error
        return None

    def is_ordinary(self, link: Link, point: Point) -> bool:
        """Whether all parts of the link have moderate values, so that balls would show any real gap between its sides.

        1 - exp(-x) < 1 is true, though no ball shows it at 1e6; and many steps of a contraction come as close.
        """

        def is_extreme(part: Term) -> bool:
            value = walk(part)
            sizes = [abs(arb(entry)) for entry in (entries.of(value) if isinstance(value, Matrix) else [value])]
            if isinstance(part, Bind) and part.kind == "iterate" and walk(part.range[-1]) > _MANY_STEPS:
                return True
            return any(size > arb(2) ** _EXTREME or 0 < size < arb(2) ** -_EXTREME for size in sizes)

        with ctx.workprec(512), contextlib.suppress(NoValue):
            walk, parts = self.walker(point), subterms(link.left, link.right)
            return not any(
                is_extreme(part) for part in parts if free_symbols(part) <= point.keys() and not is_lazy(part)
            )
        return False

    def json(self, point: Point) -> dict[str, Any]:
        """A point as a witness is written."""
        values = kernel_values(point)
        written = {
            x.symbol.name: int(values[x.symbol])
            if x.kind == "integer"
            else rationals.to_json(values[x.symbol], x.symbol.shape)
            for x in self.instance(point).variables
        }
        return nested(self.statement, self.sizes(point), written)

    def point(self, witness: Mapping[str, Any]) -> Point:
        """The inverse of `json`. Raises ValueError."""
        sizes, written = flattened(self.statement, witness)
        values = {x.symbol: written[x.symbol.name] for x in at_sizes(self.statement, sizes).variables}
        at = self._view.at_point(values)
        rows = {x: at[x].rows if x.shape else [[at[x]]] for x in values}
        return {x: np.array([list(map(as_fraction, row)) for row in each]) for x, each in rows.items()}

    def near(self, probe: Probe, values: Values) -> Iterator[Point]:
        """Rational points near the first of these: short ones first, which also land on ties."""
        earlier, variables = list[Point](), probe.space.statement.variables
        for shorten in _ROUNDINGS:
            point = {x.symbol: in_domain(x, shorten(values[x.symbol][0])) for x in variables}
            if not any(all((point[x] == other[x]).all() for x in point) for other in earlier):
                earlier.append(point)
                yield self.solved(probe, {x.symbol: self._lifted(x, point) for x in variables})

    def _lifted(self, variable: Variable, point: Point) -> Array:
        """A singular matrix that rounding has made indefinite, made semidefinite again."""
        array = point[variable.symbol]
        with contextlib.suppress(NoValue):
            if variable.kind in ("psd", "pd") and not (least := self.walker(point)(lambda_min(variable.symbol))) >= 0:
                return array + np.eye(len(array), dtype=int).astype(object) * rounded([[-2 * float(least)]], 1)[0, 0]
        return array

    def solved(self, probe: Probe, point: Point, rng: Generator | None = None) -> Point:
        """The point, moved onto each equation among the hypotheses where that can be done exactly.

        With a generator, the variable to move is chosen at random.
        """
        for link in (link for line in probe.space.statement.assumptions for link in line if link.sign == "=="):
            unknowns = probe.unknowns_of(link)
            for unknown in [unknowns[i] for i in rng.permutation(len(unknowns))] if rng else unknowns:
                with contextlib.suppress(NoValue, ZeroDivisionError):
                    options = ({**point, unknown: x} for x in self._solutions(link, unknown, point))
                    if met := next((option for option in options if self.residual(link, option).is_zero), None):
                        point = met
                        break
        return point

    def residual(self, link: Link, point: Point) -> Matrix:
        """The difference left - right, as one column."""
        value = self.walker(point)(link.left - link.right)
        return entries.column(entries.of(value) if isinstance(value, Matrix) else [value])

    def _solutions(self, link: Link, unknown: Symbol, point: Point) -> Iterator[Array]:
        """Candidates for the unknown: unchanged, projected on a sphere, scaled, or solved as in an affine equation."""
        x = point[unknown]
        yield x
        for side, other in ((link.left, link.right), (link.right, link.left)):
            if (radius := _radius(side, unknown, constant(other))) and x.any():
                yield radius * _on_sphere(x)
        if x.size > _MOST_UNKNOWNS:
            return
        units = np.eye(x.size, dtype=int).astype(object).reshape(-1, *x.shape)
        units = units + units.swapaxes(1, 2) if unknown.symmetric else units
        base = self.residual(link, point)
        for moves in ([x], list(units)):
            system = beside(*(self.residual(link, {**point, unknown: x + move}) - base for move in moves), -base)
            if system.exact:
                pivots = [
                    (next(j for j, entry in enumerate(row) if entry != 0), row[-1])
                    for row in Matrix(system.raw.rref()[0]).rows
                    if any(entry != 0 for entry in row)
                ]
                yield x + sum(as_fraction(size) * moves[j] for j, size in pivots if j < len(moves))


def _radius(side: Term, unknown: Symbol, value: Fraction | None) -> Fraction | None:
    """The radius, if `side == value` says that the unknown lies on a sphere of rational radius."""

    def is_length(term: Term) -> bool:
        return children(term) == (unknown,) and (is_call(term, "frobenius") or is_call(term, "norm"))

    if value is None or value <= 0 or is_length(side):
        return value
    squared = children(side) == (unknown, unknown) or (is_call(side, "power") and is_length(children(side)[0]))
    return Fraction(isqrt(value.numerator), isqrt(value.denominator) or 1) if squared else None


def _on_sphere(x: Array) -> Array:
    """A rational point of norm 1 near x / |x|, by stereographic projection."""
    scaled = (x / abs(x).max()).astype(float).ravel()
    unit = scaled / np.linalg.norm(scaled)
    pole = int(np.argmax(np.abs(unit)))
    t = np.array([Fraction(entry).limit_denominator(10**6) for entry in unit / (1 + abs(unit[pole]))])
    t[pole] = Fraction(0)
    point = 2 * t
    point[pole] = (1 - t @ t) * int(np.sign(unit[pole]))
    return (point / (1 + t @ t)).reshape(x.shape)
