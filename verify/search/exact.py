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
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, is_lazy, subterms
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes, flattened, nested, size_variables
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import entries, rationals
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.matrix import Matrix, above, beside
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


_ROUNDINGS: tuple[tuple[int, Callable[[Any], Array]], ...] = (  # each with the digits for a variable at its bound
    (3, partial(rounded, digits=3)),
    (0, _small_fractions),
    (11, partial(rounded, digits=13)),
    (0, partial(rounded, digits=17)),
)


def kernel_values(point: Point) -> dict[Symbol, Any]:
    """The point as the kernel's values. A matrix caches its balls, so call this again at each precision."""
    return {x: Matrix.rational(array) if x.shape else Matrix.rational(array).trace() for x, array in point.items()}


def floats(points: list[Point]) -> Values:
    """The points as one batch."""
    return {x: np.array([point[x].clip(-(10**307), 10**307) for point in points], dtype=float) for x in points[0]}


def within_bounds(probe: Probe, point: Point, before: Values, after: Values, row: int) -> Point:
    """The point, with the new values of those variables that `Probe.settled` has moved to meet an inequality."""
    variables = {each.variable for each in probe.bounds.values() if each.link.sign != "=="}
    moved = (each for each in variables if (after[each.symbol][row] != before[each.symbol][row]).any())
    return point | {each.symbol: in_domain(each, rounded(after[each.symbol][row], 15)) for each in moved}


class Examiner:
    """Asks the kernel about exact points, within an allowance of work."""

    def __init__(self, statement: Statement, view: View) -> None:
        self.statement, self._view = statement, replace(view, computing=None)
        self._sizes = [each.symbol for each in size_variables(statement)]
        self._bodies: dict[int, Conclusion] = {}
        self.precisions = view.instance.case.precisions

    def allowing(self, work: float, within: Budget | None = None) -> Self:
        """Starts a new allowance. Once it is spent, every point is undecided."""
        self._view = replace(self._view, budget=Budget(work, within))
        return self

    @property
    def is_spent(self) -> bool:
        """Whether too little of the allowance is left for a decision."""
        return self._view.budget is not None and self._view.budget.left < self._view.budget.limit / 50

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
                self._view.budget.spend(sum(120 + 8 * array.size for array in point.values()))
        except OutOfWork:
            raise GaveUp("evaluating the formula takes more work than is allowed") from None
        return self._view.given(kernel_values(point)).sharing()

    def walker(self, point: Point) -> Callable[[Term], Any]:
        """The kernel's value of any formula at the point, at the working precision."""
        return self._at(point).walker()

    def _value(self, term: Term, point: Point) -> Any:
        return self.walker({x: point[x] for x in (*self._sizes, *free_symbols(term)) if x in point})(term)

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

    def near(self, probe: Probe, values: Values, *, longest_first: bool = False) -> Iterator[Point]:
        """Rational points near the first of these. Short ones, which also land on ties, come first by default."""
        earlier, variables = list[Point](), probe.space.statement.variables
        for digits, shorten in reversed(_ROUNDINGS) if longest_first else _ROUNDINGS:
            point = {x.symbol: in_domain(x, shorten(values[x.symbol][0])) for x in variables}
            if digits and any(link.sign != "==" for link in probe.bounds):
                point = self._kept_within(probe, point, values, digits)
            if not any(all((point[x] == other[x]).all() for x in point) for other in earlier):
                earlier.append(point)
                yield self.solved(probe, {x.symbol: self._lifted(x, point) for x in variables})

    def _kept_within(self, probe: Probe, point: Point, unrounded: Values, digits: int) -> Point:
        """The rounded point, with each variable that was at its bound or has now passed it put at the new bound."""
        budget, probe.space.budget, before = probe.space.budget, Budget(within=self._view.budget), floats([point])
        walk = probe.space.walker(unrounded)
        with contextlib.suppress(OutOfWork):
            after = probe.settled(before, lambda bound: bound.mode_at(walk), digits)
            point = within_bounds(probe, point, before, after, 0)
        probe.space.budget = budget
        return point

    def _lifted(self, variable: Variable, point: Point) -> Array:
        """A singular matrix that rounding has made indefinite, made semidefinite again."""
        array = point[variable.symbol]
        with contextlib.suppress(NoValue):
            if variable.kind in ("psd", "pd") and not (least := self._value(lambda_min(variable.symbol), point)) >= 0:
                return array + np.eye(len(array), dtype=int).astype(object) * rounded([[-2 * float(least)]], 1)[0, 0]
        return array

    def solved(self, probe: Probe, point: Point, rng: Generator | None = None) -> Point:
        """The point, moved onto each equation among the hypotheses where that can be done exactly.

        With a generator, the variable to move is chosen at random.
        """
        for link, _ in probe.equations:
            unknowns = probe.unknowns_of(link)
            for unknown in [unknowns[i] for i in rng.permutation(len(unknowns))] if rng else unknowns:
                links = probe.with_earlier(link, unknown)
                with contextlib.suppress(NoValue, ZeroDivisionError):
                    options = ({**point, unknown: x} for x in self._solutions(probe, links, unknown, point))
                    if met := next((option for option in options if self._residuals(links, option).is_zero), None):
                        point = met
                        break
        return point

    def _residuals(self, links: list[Link], point: Point) -> Matrix:
        return above(*(self.residual(link, point) for link in links))

    def residual(self, link: Link, point: Point) -> Matrix:
        """The difference left - right, as one column."""
        value = self._value(link.left - link.right, point)
        return entries.column(entries.of(value) if isinstance(value, Matrix) else [value])

    def _solutions(self, probe: Probe, links: list[Link], unknown: Symbol, point: Point) -> Iterator[Array]:
        """Candidates for the unknown: unchanged, its root, on a sphere, scaled, or solved as in affine equations."""
        x, link = point[unknown], links[-1]
        yield x
        if (bound := probe.bounds.get(link)) and bound.variable.symbol == unknown:
            with contextlib.suppress(NoValue):
                root = self._value(substitute(bound.root, {bound.before: unknown, bound.target: bound.other}), point)
                if (root := root if isinstance(root, Matrix) else Matrix.of([[root]])).exact:
                    yield np.array([list(map(as_fraction, row)) for row in root.rows])
        for side, other in ((link.left, link.right), (link.right, link.left)):
            if (radius := _radius(side, unknown, constant(other))) and x.any():
                yield radius * _on_sphere(x)
        if x.size > _MOST_UNKNOWNS:
            return
        units = np.eye(x.size, dtype=int).astype(object).reshape(-1, *x.shape)
        units = units + units.swapaxes(1, 2) if unknown.symmetric else units
        kind = next(each.kind for each in probe.space.statement.variables if each.symbol == unknown)
        probabilities = kind in ("simplex", "stochastic")
        if probabilities:  # these keep the sums and the zeros, and the largest entries are the first to be moved
            along = units.sum(axis=1 if kind == "simplex" else 2, keepdims=True)
            units = (units - along * x)[[i for i in np.argsort(-x.ravel()) if x.flat[i]]]
        base = self._residuals(links, point)
        for moves in [list(units)] if probabilities else [[x], list(units)]:
            system = beside(*(self._residuals(links, {**point, unknown: x + move}) - base for move in moves), -base)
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
