"""By how much the hypotheses and the claim hold or fail at many points, in floating point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import SECOND, OutOfWork
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.language.statement import Link, domain
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.values.logic import excess, largest
from lemmalab.verify.search.bounds import Bound, bounds
from lemmalab.verify.search.coordinates import PROBABILITIES
from lemmalab.verify.search.space import Space, Values

# The largest excess at which a hypothesis counts as met, and the least at which the claim counts as violated.
_MET = {"<": -1e-300, "<=": 1e-15, "<<": 1e-13, "==": 1e-9}
VIOLATED = {"<": -1e-300, "<=": 1e-12, "<<": 1e-12, "==": 1e-11}
_NEWTON_STEPS = 6
_FOR_A_LINK = 50  # the work of one excess, beside that of its sides
LEAST_CALL = 16  # evaluations that a batch counts as, however small


@dataclass
class Margins:
    """One row for each point. It has the `excess` of each hypothesis and each link, and the sides of scalar links."""

    hypotheses: Batch
    admissible: np.typing.NDArray[np.bool_]
    claim: Batch
    left: Batch
    right: Batch

    @property
    def ratios(self) -> Batch:
        """left / right, where the right side is positive; elsewhere NaN."""
        return np.where(self.right > 0, self.left / self.right, np.nan)

    def at(self, chosen: Any) -> "Margins":
        """The rows of some points."""
        return Margins(*(part[chosen] for part in vars(self).values()))


def _directions(variable: Variable, x: Batch) -> Batch:
    """Changes of each entry that keep a matrix symmetric, and keep the sums and the zeros of probabilities."""
    units = np.eye(x[0].size).reshape(-1, 1, *x.shape[1:])
    if variable.kind in PROBABILITIES:
        along = units.sum(axis=2 if variable.kind == "simplex" else 3, keepdims=True)
        return (units - along * x) * np.sqrt((units * np.abs(x)).sum(axis=(2, 3), keepdims=True))
    return (units + units.swapaxes(2, 3) if variable.symbol.symmetric else units) * (largest(x) + 1e-9)


class Probe:
    """Evaluates a statement on one space, and counts the evaluations.

    `equations` has each assumed equation with the variable that is moved to meet it.
    """

    def __init__(self, space: Space) -> None:
        statement, self.space, self.evaluations = space.statement, space, 0
        self.allowed = np.inf
        self._variables = {each.symbol: each for each in statement.variables}
        self._reads = cache(lambda link: space.reads(link.left) | space.reads(link.right))
        self._steps = list(bounds(statement, space.reads))
        self.bounds = {each.link: each for each in self._steps if isinstance(each, Bound)}
        self.equations: list[tuple[Link, Symbol]] = []
        for link in (each.link if isinstance(each, Bound) else each for each in self._steps):
            if link.sign == "==":
                self.equations += [(link, unknown) for unknown in self.unknowns_of(link)[:1]]
        # Meeting a hypothesis can move a variable out of its domain. A bound keeps to the interval.
        moved = {x for link, x in self.equations if link not in self.bounds}
        moved |= {
            x.variable.symbol for x in self.bounds.values() if x.variable.kind not in ("real", "vector", "matrix")
        }
        domains = [link for each in statement.variables if each.symbol in moved for link in domain(each)]
        self.hypotheses = [*domains, *(link for line in statement.assumptions for link in line)]
        self._met = np.array([_MET[link.sign] for link in self.hypotheses])
        self._met[: len(domains)] += 1e-13 * (self._met[: len(domains)] > 0)

    def spend(self, count: int) -> None:
        """Counts evaluations, and refuses any past those `allowed`."""
        if self.evaluations + count > self.allowed:
            raise OutOfWork
        self.evaluations += count

    def unknowns_of(self, link: Link) -> list[Symbol]:
        """The variables to solve an equation for: first one that stands alone, then the freest and latest."""
        present, alone = self._reads(link), [self.bounds[link].variable.symbol] if link in self.bounds else []
        options = [each for each in self.space.statement.variables if each.symbol in present and each.kind != "integer"]
        ranked = sorted(
            options,
            key=lambda x: (x.symbol in (alone or (link.left, link.right)), x.kind in ("real", "vector", "matrix")),
        )
        return [each.symbol for each in reversed(ranked)]

    def with_earlier(self, link: Link, unknown: Symbol) -> list[Link]:
        """The equation, after those before it that moving the unknown could break."""
        earlier = takewhile(lambda each: each is not link, (each for each, _ in self.equations))
        return [*(each for each in earlier if unknown in self._reads(each)), link]

    def measured(self, rng: Generator) -> tuple[float, float]:
        """Measures the fixed work of a batch and the work for each point, by running two small batches."""

        def work(points: Batch) -> float:
            before = self.space.budget.spent
            self(self.values(points), everywhere=True)
            self.evaluations = 0
            return self.space.budget.spent - before

        points = self.space.draw(rng, 16)
        points = points[: int(np.clip(SECOND / 100 / work(points[:1]), 1, 16))]  # the first walk records the tape
        once, twice = work(points), work(np.vstack([points, points]))
        return max(2 * once - twice, 0), max((twice - once) / len(points), 0.1)

    def values(self, points: Batch) -> Values:
        """The variables at these points, moved onto the equations, and to their bounds as the points' modes say."""
        modes = points[:, self.space.smooth :, None, None]
        return self.settled(self.space.values(points), lambda bound: modes[:, bound.line])

    def settled(self, values: Values, modes: Callable[[Bound], Batch], digits: int | None = None) -> Values:
        """Moves the points onto their bounds, and onto the other equations by Newton's method."""
        values, unknowns = dict(values), dict(self.equations)
        walk = self.space.walker(values)
        for step in self._steps:
            if isinstance(step, Bound):
                self.space.budget.spend(80 + values[step.variable.symbol].size / 10)
                step.meet(values, walk, modes(step), digits)
            elif step in unknowns:
                self._solve(step, unknowns[step], values)
                walk = self.space.walker(values)
        return {symbol: values[symbol] for symbol in self._variables}

    def _solve(self, link: Link, unknown: Symbol, values: Values) -> None:
        """Newton's method. Scaling comes first, as it keeps most domains."""
        variable, links = self._variables[unknown], self.with_earlier(link, unknown)
        scalable = not link.left.shape and len(links) == 1 and variable.kind not in PROBABILITIES
        for step in range(_NEWTON_STEPS):
            x, scaling = values[unknown], scalable and step < 2
            moves = x[None] if scaling else _directions(variable, x)
            weights = self._newton(links, unknown, values, moves)
            values[unknown] = x + np.einsum("pk,kpij->pij", np.maximum(weights, -0.999) if scaling else weights, moves)
            if not scaling and np.mean(np.abs(weights).max(axis=1) < 1e-8) > 0.95:
                return

    def _newton(self, links: Sequence[Link], unknown: Symbol, values: Values, moves: Batch) -> Batch:
        """The least multiples of the moves that meet the linearised equations."""
        x, count = values[unknown], len(moves) + 1
        self.space.budget.spend(150 + 8 * len(self._variables) + count * (x.size + len(x) * len(self._variables)) / 30)
        tiled = {symbol: np.tile(values[symbol], (count, 1, 1)) for symbol in self._variables}
        walk = self.space.walker(tiled | {unknown: np.concatenate([x, *(x + 1e-6 * moves)])})
        parts = [(walk(link.left) - walk(link.right)).reshape(count, len(x), -1) for link in links]
        base, *moved = np.nan_to_num(np.concatenate(parts, axis=2), nan=0, posinf=0, neginf=0)
        slopes = np.stack([(each - base) / 1e-6 for each in moved], axis=2)
        normal = slopes @ linear.T(slopes)
        damped = normal + (1e-12 * largest(normal) + 1e-300) * np.eye(base.shape[1])
        return -(linear.T(slopes) @ linear.inverse(damped) @ base[:, :, None])[:, :, 0]

    def _hypotheses(
        self, values: Values, walk: Walker, *, counted: bool = True
    ) -> tuple[Batch, np.typing.NDArray[np.bool_]]:
        count = max(map(len, values.values()), default=1)
        links = len(self.hypotheses) + len(self.space.statement.claim)
        self.space.budget.spend(100 + _FOR_A_LINK * links + 5 * len(values) + count * (links + len(values)) / 10)
        if counted:
            self.spend(max(count, LEAST_CALL))
        hypotheses = np.zeros((count, len(self.hypotheses)))
        for i, link in enumerate(self.hypotheses):
            hypotheses[:, i] = excess(link, walk)
        admissible = np.asarray((hypotheses <= self._met).all(axis=1))
        for value in values.values():
            admissible &= np.isfinite(value).all(axis=(1, 2))
        return hypotheses, admissible

    def admissible(self, values: Values, *, counted: bool = True) -> np.typing.NDArray[np.bool_]:
        """Which points meet the hypotheses."""
        return self._hypotheses(values, self.space.walker(values), counted=counted)[1]

    def __call__(self, values: Values, jitter: Generator | None = None, *, everywhere: bool = False) -> Margins:
        """The claim is evaluated only at the admissible points, unless it is wanted `everywhere`."""
        walk, links = self.space.walker(values, jitter), self.space.statement.claim
        hypotheses, admissible = self._hypotheses(values, walk)
        count = len(admissible)
        found = Margins(hypotheses, admissible, *np.full((3, count, len(links)), np.nan))
        wanted = np.ones(count, bool) if everywhere or admissible.mean() > 0.8 else admissible
        if wanted.any():
            walk = (
                walk if wanted.all() else self.space.walker({x: value[wanted] for x, value in values.items()}, jitter)
            )
            for i, link in enumerate(links):
                found.claim[wanted, i] = excess(link, walk)
                if not link.left.shape:
                    found.left[wanted, i], found.right[wanted, i] = walk(link.left).ravel(), walk(link.right).ravel()
        return found

    def firm(self, values: Values, found: Margins, rng: Generator) -> tuple[Batch, Batch]:
        """Returns each link's excess and ratio, less four times the change that random rounding errors make to it."""
        # A violation that was seen is looked into even if the evaluations have just run out.
        allowed, self.allowed = self.allowed, np.inf
        try:
            again = [self(values, rng, everywhere=True) for _ in range(2)]
        finally:
            self.allowed, self.evaluations = allowed, int(min(self.evaluations, allowed))
        claim = found.claim - 4 * np.maximum(*(np.abs(each.claim - found.claim) for each in again))
        return claim, found.ratios - 4 * np.maximum(*(np.abs(each.ratios - found.ratios) for each in again))
