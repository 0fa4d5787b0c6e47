"""The kernel's decision at an exact point, and the rational points near one in floats that are given to it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from flint import arb, ctx
from numpy.random import Generator

from lemmalab.theory.core.budget import Budget, OutOfWork
from lemmalab.theory.core.conclusions import Conclusion
from lemmalab.theory.core.functions import lambda_min
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Symbol, Term
from lemmalab.theory.core.traversal import is_lazy, subterms
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes, flattened, nested, size_variables
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import entries, rationals
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.entries import as_matrix
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.outcome import Outcome
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, as_fraction
from lemmalab.verify.search.equations import affine_solutions, on_spheres
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.points import (
    ROUNDINGS,
    Array,
    Point,
    exact_identity,
    floats,
    in_domain,
    kernel_values,
    rounded,
)
from lemmalab.verify.search.space import Values

_EXTREME = 256  # the binary exponent of a value beside which a real gap may be too small to see
_MANY_STEPS = 30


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
        """Decides the claim under its hypotheses. Returns the outcome and the least precision that settles it."""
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
        """Decides any condition at the point, and returns the outcome and the precision."""
        for bits in [each for each in self.precisions if each <= most_bits]:
            with ctx.workprec(bits):
                try:
                    outcome = decide(condition, self._at(point), Context())
                except GaveUp as error:
                    outcome = Outcome("undecided", reason=str(error))
            if not outcome.retry:
                break
        return outcome, bits

    def fails(self, link: Link, point: Point, most_bits: int = 2**20) -> bool:
        """Whether the kernel finds this one comparison false at the point."""
        return self.decide(conditions.relation(link), point, most_bits)[0].status == "fails"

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

        For example 1 - exp(-x) < 1 is true, but no ball shows it at x = 1e6. Many steps of a contraction do the same.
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
        """Writes a point as a JSON witness."""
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
        for digits, shorten in reversed(ROUNDINGS) if longest_first else ROUNDINGS:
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
                return array + exact_identity(len(array)) * rounded([[-2 * float(least)]], 1)[0, 0]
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
                    if met := next((option for option in options if self.residual(links, option).is_zero), None):
                        point = met
                        break
        return point

    def residual(self, links: Sequence[Link], point: Point) -> Matrix:
        """The entries of left - right for all the links, as one column."""
        values = (self._value(link.left - link.right, point) for link in links)
        return above(*(entries.column(entries.of(as_matrix(x))) for x in values))

    def _solutions(self, probe: Probe, links: list[Link], unknown: Symbol, point: Point) -> Iterator[Array]:
        """Yields values of the unknown that may meet the equations, starting with its present one."""
        x, link = point[unknown], links[-1]
        yield x
        if (bound := probe.bounds.get(link)) and bound.variable.symbol == unknown:
            with contextlib.suppress(NoValue):
                root = self._value(substitute(bound.root, {bound.before: unknown, bound.target: bound.other}), point)
                if (root := as_matrix(root)).exact:
                    yield np.array([list(map(as_fraction, row)) for row in root.rows])
        yield from on_spheres(link, unknown, x)
        variable = next(each for each in probe.space.statement.variables if each.symbol == unknown)
        yield from affine_solutions(variable, x, lambda value: self.residual(links, {**point, unknown: value}))
