"""By how much the hypotheses and the claim hold or fail at many points, in floating point."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import children, is_call, is_lazy, mentioned, subterms
from lemmalab.theory.language import limits
from lemmalab.theory.language.conditions import premises
from lemmalab.theory.language.statement import Link
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched import PRODUCT, cost
from lemmalab.verify.numerics.batched_linear import Batch
from lemmalab.verify.numerics.values.logic import excess, largest
from lemmalab.verify.search.space import Space, Values

# The largest excess at which a hypothesis counts as met, and the least at which the claim counts as violated.
_MET = {"<": -1e-300, "<=": 1e-15, "<<": 1e-13, "==": 1e-9}
VIOLATED = {"<": -1e-300, "<=": 1e-12, "<<": 1e-12, "==": 1e-11}
_NEWTON_STEPS = 6
LEAST_CALL = 16  # evaluations that a batch counts as, however small


@dataclass
class Margins:
    """One row for each point: the excess of each hypothesis and of each link, and each link's two sides if scalar."""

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


class Probe:
    """Evaluates a statement on one space, and counts the evaluations."""

    def __init__(self, space: Space) -> None:
        statement, self.space, self.evaluations = space.statement, space, 0
        self.allowed = np.inf
        assumed = [link for line in statement.assumptions for link in line]
        self.equations = [
            (link, unknowns[0]) for link in assumed if link.sign == "==" and (unknowns := self.unknowns_of(link))
        ]
        # Meeting an equation can move a variable out of its domain.
        self.hypotheses = premises(statement) if self.equations else assumed
        self._met = np.array([_MET[link.sign] for link in self.hypotheses])
        self._met[: len(self.hypotheses) - len(assumed)] += 1e-13 * (
            self._met[: len(self.hypotheses) - len(assumed)] > 0
        )

    def spend(self, count: int) -> None:
        """Counts evaluations, and refuses any past those `allowed`."""
        if self.evaluations + count > self.allowed:
            raise OutOfWork
        self.evaluations += count

    def unknowns_of(self, link: Link) -> list[Symbol]:
        """The variables to solve an equation for: first one that stands alone on a side, then the freest and latest."""
        present = mentioned(link.left) | mentioned(link.right)
        options = [each for each in self.space.statement.variables if each.symbol in present and each.kind != "integer"]
        ranked = sorted(
            options,
            key=lambda each: (each.symbol in (link.left, link.right), each.kind in ("real", "vector", "matrix")),
        )
        return [each.symbol for each in reversed(ranked)]

    def cost(self) -> float:
        """A rough count of the small matrix products in one evaluation, from the formulas alone."""
        space = self.space
        if any(map(is_lazy, subterms(*space.statement.sides))):
            space.budget = Budget(SECOND / 4)
            with suppress(OutOfWork):
                self(space.values(space.draw(np.random.default_rng(0), 128)), everywhere=True)
            self.evaluations = 0
            return space.budget.spent / 128 / PRODUCT

        def of(terms: Sequence[Term]) -> float:
            total = 0.0
            for part in subterms(*terms):
                entries = max((prod(map(space.size, each.shape)) for each in (part, *children(part))), default=1)
                total += cost(getattr(part, "operation", ""), entries)
                if is_call(part, "gradient"):
                    total += entries * of(children(part)[1:2]) / 2
                elif is_call(part, "iterate"):
                    total += self._steps(children(part)[-1]) * max(of(children(part)[2:3]) / 2, 2)
            return total

        gains = sum(cost("dare", space.size(each.drift.shape[0]) ** 2) for each in space.feedbacks)
        return (
            of(space.statement.sides) * (1 + 2 * _NEWTON_STEPS * len(self.equations)) + gains + space.dimension / 2 + 2
        )

    def _steps(self, count: Term) -> float:
        """An estimate of the largest value of an iteration's count."""
        space = self.space
        if mentioned(count) <= {each.symbol for each in space.statement.variables}:
            space.budget = Budget(SECOND / 100)
            with suppress(OutOfWork):
                walk = space.walker(space.values(space.draw(np.random.default_rng(0), 32)))
                return float(np.clip(np.nan_to_num(walk(count)), 1, limits.MOST_STEPS).max())
        return 100

    def values(self, points: Batch) -> Values:
        """The variables at these points, moved so that the equations among the hypotheses hold."""
        values = self.space.values(points)
        for link, unknown in self.equations:
            for step in range(_NEWTON_STEPS):
                values[unknown] = self._newton(link, unknown, values, scaling=step < 2 and not link.left.shape)
        return values

    def _newton(self, link: Link, unknown: Symbol, values: Values, *, scaling: bool) -> Batch:
        """The least change that meets the linearised equation. Scaling comes first, as it keeps most domains."""
        x = values[unknown]
        units = np.eye(x[0].size).reshape(-1, 1, *x.shape[1:]) * (largest(x) + 1e-9)
        moves = x[None] if scaling else units + units.swapaxes(2, 3) if unknown.symmetric else units

        def residual(at: Batch) -> Batch:
            difference = self.space.walker({**values, unknown: at})(link.left - link.right)
            return np.nan_to_num(difference.reshape(len(at), -1), nan=0, posinf=0, neginf=0)

        base = residual(x)
        slopes = np.stack([(residual(x + 1e-6 * move) - base) / 1e-6 for move in moves], axis=2)
        normal = slopes @ linear.T(slopes)
        damped = normal + (1e-12 * largest(normal) + 1e-300) * np.eye(base.shape[1])
        weights = -(linear.T(slopes) @ linear.inverse(damped) @ base[:, :, None])[:, :, 0]
        return x + np.einsum("pk,kpij->pij", np.maximum(weights, -0.999) if scaling else weights, moves)

    def _hypotheses(
        self, values: Values, walk: Walker, *, counted: bool = True
    ) -> tuple[Batch, np.typing.NDArray[np.bool_]]:
        count = max(map(len, values.values()), default=1)
        self.space.budget.spend(150 + count * (1 + len(values)) / 10)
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
        """The excess and the ratio of each link, less what rounding could account for."""
        # A violation that was seen is looked into even if the evaluations have just run out.
        allowed, self.allowed = self.allowed, np.inf
        try:
            again = [self(values, rng, everywhere=True) for _ in range(2)]
        finally:
            self.allowed, self.evaluations = allowed, int(min(self.evaluations, allowed))
        claim = found.claim - 4 * np.maximum(*(np.abs(each.claim - found.claim) for each in again))
        return claim, found.ratios - 4 * np.maximum(*(np.abs(each.ratios - found.ratios) for each in again))
