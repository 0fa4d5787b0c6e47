"""From a floating-point point to a rational one in the variables' domains, and the kernel's decision there."""

import contextlib
from collections.abc import Iterator
from decimal import Context as Rounding
from fractions import Fraction
from math import isqrt
from typing import Any

import numpy as np
from flint import ctx

from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import children, is_call
from lemmalab.theory.language import conditions, limits
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.statement.search.margins import Probe
from lemmalab.verify.families.statement.search.space import Values
from lemmalab.verify.kernel import entries, spectrum
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.outcome import Outcome
from lemmalab.verify.kernel.scalars import NoValue

Array = Any  # a numpy array of fractions, with two axes
Point = dict[Symbol, Array]


def rounded(array: Any, digits: int) -> Array:
    """To so many significant digits. Entries that many digits below the largest become zero, unless all are kept."""
    floats, rounding = np.asarray(array, dtype=float), Rounding(prec=digits)
    if digits < 13:
        floats = np.where(np.abs(floats) < np.abs(floats).max() * 10.0 ** -(digits + 1), 0, floats)
    return np.array([[Fraction(rounding.create_decimal(repr(entry))) for entry in row] for row in floats.tolist()])


def in_domain(variable: Variable, array: Array) -> Array:
    """The array with the small changes that rounding makes necessary."""
    ends, array = variable.interval, array.copy()
    if variable.kind in ("simplex", "stochastic"):
        for row in array.T if variable.kind == "simplex" else array:
            row[np.argmax(row)] += 1 - row.sum()
    if variable.symbol.symmetric:
        array = np.triu(array) + np.triu(array, 1).T
    return array.clip(ends.low, ends.high) if (ends.low, ends.high) != (None, None) else array


def _lifted(variable: Variable, array: Array) -> Array:
    """A singular matrix that rounding has made indefinite, made semidefinite again."""
    if variable.kind not in ("psd", "pd") or (least := spectrum.lambda_min(Matrix.rational(array))) >= 0:
        return array
    return array + np.eye(len(array), dtype=int).astype(object) * rounded([[-2 * float(least)]], 1)[0, 0]


def kernel_values(point: Point) -> dict[Symbol, Any]:
    """Made afresh for each precision, since a matrix keeps its balls."""
    return {x: Matrix.rational(array) if x.shape else Matrix.rational(array).trace() for x, array in point.items()}


def floats(points: list[Point]) -> Values:
    """The points as one batch."""
    return {symbol: np.array([point[symbol] for point in points], dtype=float) for symbol in points[0]}


class Examiner:
    """Asks the kernel about exact points."""

    def __init__(self, statement: Statement, view: View) -> None:
        self.statement, self._view = statement, view
        self._conclusion = conditions.conclusion(statement.claim)
        self._body = conditions.provided(conditions.premises(statement), self._conclusion)
        self.precisions = view.instance.case.family.precisions

    def __call__(self, point: Point, most_bits: int = 2**20, *, claim_alone: bool = False) -> tuple[Outcome, int]:
        """The outcome at the least precision that settles it, and that precision."""
        for bits in [each for each in self.precisions if each <= most_bits]:
            with ctx.workprec(bits):
                outcome = decide(
                    self._conclusion if claim_alone else self._body, self._view.given(kernel_values(point)), Context()
                )
            if not outcome.retry:
                break
        return outcome, bits

    def near(self, probe: Probe, values: Values) -> Iterator[Point]:
        """Rational points near the first of these: short ones first, which also land on ties."""
        for digits in (3, 13, 17):
            point = {
                each.symbol: _lifted(each, in_domain(each, rounded(values[each.symbol][0], digits)))
                for each in self.statement.variables
            }
            yield self.solved(probe, point)

    def solved(self, probe: Probe, point: Point) -> Point:
        """The point, moved onto each equation among the hypotheses where that can be done exactly."""
        for link in (link for line in self.statement.assumptions for link in line if link.sign == "=="):
            if unknown := probe.unknown_of(link):
                with contextlib.suppress(NoValue, ZeroDivisionError):
                    options = self._solutions(link, unknown, point)
                    met = (x for x in options if self._residual(link, {**point, unknown: x}).is_zero)
                    point = {**point, unknown: next(met, point[unknown])}
        return point

    def _value(self, term: Term, point: Point) -> Matrix:
        value = self._view.given(kernel_values(point))[term]
        return entries.column(entries.of(value) if isinstance(value, Matrix) else [value])

    def _residual(self, link: Link, point: Point) -> Matrix:
        return self._value(link.left - link.right, point)

    def _solutions(self, link: Link, unknown: Symbol, point: Point) -> Iterator[Array]:
        """The value as it is; on a sphere; scaled; and with a few entries changed, as if the equation were affine."""
        x = point[unknown]
        yield x
        for side, other in ((link.left, link.right), (link.right, link.left)):
            if (radius := _radius(side, unknown, limits.constant(other))) and x.any():
                yield radius * _on_sphere(x)
        units = np.eye(x.size, dtype=int).astype(object).reshape(-1, *x.shape)
        units = units + units.swapaxes(1, 2) if unknown.symmetric else units
        base = self._residual(link, point)
        for moves in ([x], list(units)):
            system = beside(*(self._residual(link, {**point, unknown: x + move}) - base for move in moves), -base)
            if system.exact:
                pivots = [
                    (next(j for j, entry in enumerate(row) if entry != 0), row[-1])
                    for row in Matrix(system.raw.rref()[0]).rows
                    if any(entry != 0 for entry in row)
                ]
                yield x + sum(Fraction(int(size.p), int(size.q)) * moves[j] for j, size in pivots if j < len(moves))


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
    unit = x.astype(float).ravel() / np.linalg.norm(x.astype(float))
    pole = int(np.argmax(np.abs(unit)))
    t = np.array([Fraction(entry).limit_denominator(10**6) for entry in unit / (1 + abs(unit[pole]))])
    t[pole] = Fraction(0)
    point = 2 * t
    point[pole] = (1 - t @ t) * int(np.sign(unit[pole]))
    return (point / (1 + t @ t)).reshape(x.shape)
