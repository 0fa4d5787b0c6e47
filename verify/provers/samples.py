"""Random points that meet a sequent's hypotheses. A goal that fails at one is not worth a search for a proof."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np
import sympy

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Bind, Call, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_lazy, subterms, symbols
from lemmalab.theory.deduction.sequent import Sequent
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics.batched import Batched
from lemmalab.verify.numerics.batched_linear import Batch, T

_DRAWN, _KEPT = 240, 24
_LARGEST_SIZE = 8


@dataclass(frozen=True)
class _Points:
    values: Mapping[Symbol, Batch]
    sizes: Mapping[sympy.Expr, int]
    arithmetic: Batched

    def symbol(self, symbol: Symbol) -> Batch:
        return self.values[symbol]

    def size(self, size: sympy.Expr) -> int:
        return int(size.xreplace(self.sizes))

    def each(self, index: object) -> NoReturn:
        raise KeyError(index)

    @cached_property
    def walkers(self) -> tuple[Walker, Walker]:
        """The second disturbs each result, and so shows how far rounding can move the first."""
        disturbed = Batched(np.random.default_rng(0), self.arithmetic.budget)
        return Walker(self), Walker(_Points(self.values, self.sizes, disturbed))

    def margins(self, proposition: Proposition, walk: Walker) -> Batch:
        """At each point, the least entry or eigenvalue of the slack, or NaN."""
        slack = walk(proposition.right) - walk(proposition.left)
        if proposition.sign == "<<":
            finite = np.isfinite(slack).all(axis=(1, 2))
            least = np.linalg.eigvalsh(np.where(finite[:, None, None], slack + T(slack), 0) / 2)[:, 0]
            return np.where(finite, least - np.abs(slack - T(slack)).max(axis=(1, 2)), np.nan)
        return (-np.abs(slack) if proposition.sign == "==" else slack).min(axis=(1, 2))

    def meeting(self, propositions: Iterable[Proposition], most: int) -> _Points | None:
        """Keeps at most so many of the points at which the propositions hold."""
        kept = np.ones(len(next(iter(self.values.values()))), dtype=bool)
        for each in propositions:
            floor = {"<": 1e-9, "<=": 0, "<<": -1e-14, "==": -1e-14}[each.sign]
            kept &= self.margins(each, self.walkers[0]) >= floor
        chosen = np.flatnonzero(kept)[:most]
        values = {symbol: value[chosen] for symbol, value in self.values.items()}
        return _Points(values, self.sizes, self.arithmetic) if len(chosen) else None

    def defeat(self, goal: Proposition) -> bool:
        """Whether the goal fails at one of them by far more than rounding."""
        margins = self.margins(goal, self.walkers[0])
        if not (margins < (1e-300 if goal.sign == "<" else -1e-7)).any():
            return False
        disturbed = self.margins(goal, self.walkers[1])
        # An entry of a vector may be zero by underflow, as in a softmax.
        tied = (margins == 0) & (disturbed == 0) & (goal.sign == "<" and not goal.left.shape)
        return bool((tied | (margins < -1e-7 - 1e3 * np.abs(disturbed - margins))).any())


def _is_evaluable(*propositions: Proposition) -> bool:
    sides = (side for each in propositions for side in (each.left, each.right))
    return not any(is_lazy(part) or isinstance(part, Bind) for part in subterms(*sides))


def as_float(number: Number) -> float:
    """The nearest float that leaves room for sums."""
    return float(number.value) if abs(number.value) < 1e300 else 1e300 if number.value > 0 else -1e300


def _ends(term: Term, known: Collection[Proposition]) -> tuple[float | None, float | None]:
    ordered = [each for each in known if each.sign in ("<", "<=")]
    lows = [as_float(x.left) for x in ordered if x.right == term and isinstance(x.left, Number)]
    highs = [as_float(x.right) for x in ordered if x.left == term and isinstance(x.right, Number)]
    return max(lows, default=None), min(highs, default=None)


def _draw(symbol: Symbol, shape: tuple[int, ...], known: Collection[Proposition], rng: np.random.Generator) -> Batch:
    """Values of moderate size that are of the symbol's kind, some of them on its boundary."""
    scale = 10 ** rng.uniform(-1, 0.7, (_DRAWN, 1, 1)) * (rng.random((_DRAWN, 1, 1)) > 0.04)
    x, zero = rng.standard_normal((_DRAWN, *shape)) * scale, Zero(*symbol.shape)
    if not symbol.shape:
        match _ends(symbol, known):
            case (float(low), float(high)):
                x = low + (high - low) * rng.random(x.shape) * (scale > 0)
            case (float(low), None):
                x = low + np.abs(x)
            case (None, float(high)):
                x = high - np.abs(x)
        return np.ceil(x) if Proposition(Call("ceil", symbol), "==", symbol) in known else x
    if Proposition(zero, "<<", symbol) in known:
        return x @ T(x) + scale * np.eye(shape[0]) * rng.uniform(0.01, 0.3, (_DRAWN, 1, 1))
    if Proposition(zero, "<=", symbol) in known:
        summed = any(each.sign == "==" and symbol in each.left.operands for each in known)
        x = np.abs(x)
        return x / x.sum(axis=len(symbol.shape), keepdims=True) if summed else x
    return (x + T(x)) / 2 if symbol.symmetric else x


@dataclass(frozen=True)
class Samples:
    """Points at a few small sizes. There are none if a hypothesis cannot be evaluated, or is too seldom met."""

    batches: tuple[_Points, ...] = ()

    @staticmethod
    def of(sequent: Sequent, budget: Budget) -> Samples:
        """The points of a sequent, which depend on nothing else."""
        known, variables = sequent.hypotheses.keys(), symbols(*sequent.terms)
        if not variables or not _is_evaluable(*known):
            return Samples()
        parts = subterms(*sequent.terms, *(side for each in known for side in (each.left, each.right)))
        axes = [size for x in parts for size in (x.args if isinstance(x, Size) else x.shape)]
        letters, rng, batches = {x: None for size in axes for x in size.free_symbols}, np.random.default_rng(0), []
        for wanted in (2, 1) if letters else (1,):
            sizes = {x: int(max(wanted, _ends(Size(x), known)[0] or 0)) for x in letters}
            empty = _Points({}, sizes, Batched(budget=budget))
            if all(0 <= empty.size(size) <= _LARGEST_SIZE for size in axes):
                shapes = {x: (*map(empty.size, x.shape), 1, 1)[:2] for x in variables}
                with np.errstate(all="ignore"):
                    values = {x: _draw(x, shape, known, rng) for x, shape in shapes.items()}
                batches.append(_Points(values, sizes, empty.arithmetic))
        return Samples(tuple(batches)).meeting(known)

    def meeting(self, propositions: Collection[Proposition]) -> Samples:
        """The points at which these hold too."""
        if _is_evaluable(*propositions):
            with np.errstate(all="ignore"), suppress(KeyError):
                return Samples(tuple(filter(None, (each.meeting(propositions, _KEPT) for each in self.batches))))
        return Samples()

    def defeat(self, goal: Proposition) -> bool:
        """Whether the goal is false at one of the points."""
        if self.batches and _is_evaluable(goal):
            with np.errstate(all="ignore"), suppress(KeyError):
                return any(each.defeat(goal) for each in self.batches)
        return False
