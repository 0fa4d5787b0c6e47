"""The search for a table of function values that violates a statement, by performance-estimation problems."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.budget import Budget, OutOfWork
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.language.conditions import premises
from lemmalab.theory.language.instances import Sizes, at_sizes, nested
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.variables import Interval
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics.batched import Batched
from lemmalab.verify.numerics.gram import Array
from lemmalab.verify.numerics.values.logic import excess
from lemmalab.verify.search.classes.combinations import NotLinear
from lemmalab.verify.search.classes.oracles import short_fraction
from lemmalab.verify.search.classes.problems import Problem, is_free_vector
from lemmalab.verify.search.classes.properties import unknowns
from lemmalab.verify.search.sizes import size_at, size_choices
from lemmalab.verify.search.space import Floats

_CANDIDATES = 400  # values of the parameters that are drawn for one problem
_MOST_ROUNDS, _MOST_DIMENSIONS = 60, 8
_FARTHEST = Fraction(10**300)
_SIMPLE = (1, 1, 1, 1, 2, 2, 0.5, 0.5, 0.25, 4, 0.1, 10, 1.5, 3, 0.01, 25, 0)


def _drawn(ends: Interval, rng: Generator) -> Array:
    """Short numbers of moderate size. Many are simple, so that they often lie on the edge of a hypothesis."""
    low, high = (None if end is None else float(min(max(end, -_FARTHEST), _FARTHEST)) for end in (ends.low, ends.high))
    if low is not None and high is not None:
        return low + (high - low) * rng.integers(-10, 111, _CANDIDATES).clip(0, 100) / 100
    spread = rng.integers(10, 100, _CANDIDATES) * 10.0 ** np.round(rng.normal(-1.6, 0.7, _CANDIDATES))
    sizes = np.where(rng.random(_CANDIDATES) < 0.5, rng.choice(_SIMPLE, _CANDIDATES), spread)
    if low is None:
        return sizes * rng.choice([-1, 1], _CANDIDATES) if high is None else high - sizes
    return low + sizes


def _parameters(
    statement: Statement, sizes: Sizes, rng: Generator, budget: Budget, *, plain: bool
) -> dict[Term, float]:
    """Draws scalars that meet the hypotheses on them alone: the nearest to 1 if `plain`, and else often on an edge."""
    values, firsts, alike = dict[Symbol, Array](), dict[str, Array](), rng.random(_CANDIDATES) < 0.4
    for variable in (each for each in statement.variables if not each.symbol.shape):
        name, own = variable.symbol.name, _drawn(variable.interval, rng)
        own = np.where(alike, firsts.setdefault(name.partition("[")[0], own), own)
        values[variable.symbol] = np.full(_CANDIDATES, sizes[name]) if name in sizes else own
        values[variable.symbol] = values[variable.symbol].round(0 if variable.kind == "integer" else 12).astype(float)
    budget.spend(150 * len(values))
    floats = Batched(None, budget)

    def walker() -> Walker:
        return Walker(
            Floats(partial(size_at, sizes=sizes), {x: own[:, None, None] for x, own in values.items()}, floats)
        )

    links = [link for link in premises(statement) if free_symbols(link.left - link.right) <= values.keys()]
    for link in (link for link in links if link.sign == "=="):
        for side, other in ((link.left, link.right), (link.right, link.left)):
            if isinstance(side, Symbol) and side in values and side.name not in sizes:
                values[side] = np.broadcast_to(walker()(other).ravel(), _CANDIDATES)
                break
    walk, worst = walker(), np.full(_CANDIDATES, -1.0)
    for link in links:
        margin = excess(link, walk)
        worst = np.where(margin < (-1e-12 if link.sign == "<" else 1e-14), worst, np.nan)
        worst = np.maximum(worst, margin if link.sign == "<=" and len(free_symbols(link.left - link.right)) > 1 else -1)
    admissible = np.flatnonzero(np.isfinite(worst))[: None if plain else rng.choice([1, 1, 3, 10])]
    if plain:
        worst = -sum((np.abs(np.log(np.abs(own) + 1e-3)) + (4 * own % 1 > 0) for own in values.values()), 0 * worst)
    if not admissible.size:
        raise NotLinear
    return {x: float(own[admissible[worst[admissible].argmax()]]) for x, own in values.items()}


class Estimation:
    """Proposes JSON witnesses. `solved` counts the semidefinite programs so far."""

    def __init__(self, statement: Statement, rng: Generator, budget: Budget) -> None:
        self._statement, self._rng, self._budget, self.solved = statement, rng, budget, 0
        self._dimensions = [each.symbol.shape[0] for each in unknowns(statement)]
        self._letters = {letter.name for size in self._dimensions for letter in size.free_symbols}
        self._choices, self._tried_sizes = size_choices(statement), set[Any]()
        self._exhausted = set[Any]()  # the parameters whose problems had no cases to choose from

    def witnesses(self) -> Iterator[dict[str, Any]]:
        """In each round, one problem at each choice of sizes, in the largest dimension. Costly ones skip rounds."""
        arrays = [each for each in self._statement.variables if each.symbol.shape and not is_free_vector(each)]
        if len(arrays) > len(self._dimensions) or self._statement.constants or not self._choices:
            return
        widest = {name: max(sizes[name] for sizes in self._choices) for name in self._letters}
        spent = dict.fromkeys((tuple({**sizes, **widest}.items()) for sizes in self._choices), 0.0)
        share = 2 * self._budget.left / len(spent)
        most = self._budget.left / min(len(spent), 3)  # so that one long horizon leaves work for the others
        for number in range(_MOST_ROUNDS):
            for sizes in (each for each in spent if spent[each] <= share * (number + 1) / _MOST_ROUNDS):
                budget = Budget(most, self._budget)
                with suppress(NotLinear, OutOfWork, TooLarge, OverflowError):  # a constant's square may overflow
                    yield from self._at(dict(sizes), budget)
                spent[sizes] += budget.spent

    def _at(self, sizes: Sizes, budget: Budget) -> Iterator[dict[str, Any]]:
        """Solves one problem at these sizes, and yields its solution in ever more dimensions."""
        instance = at_sizes(self._statement, sizes)
        is_first = tuple(sizes.items()) not in self._tried_sizes
        self._tried_sizes.add(tuple(sizes.items()))
        parameters = _parameters(instance, sizes, self._rng, budget, plain=is_first)
        if (key := frozenset(parameters.items())) in self._exhausted or not instance.claim:
            return
        problem = Problem(instance, sizes, parameters, None if is_first else self._rng, budget)
        if not is_first and not problem.arithmetic.has_chosen:
            self._exhausted.add(key)
        relaxed = problem.program.relaxed(budget)
        self.solved += 1
        if relaxed is None:
            return
        most = min(_MOST_DIMENSIONS, *(size_at(size, sizes) for size in self._dimensions))
        for dimension in range(1, most + 1):
            for V, F in problem.program.flattened(*relaxed, dimension, budget):
                for own in dict.fromkeys(tuple(each.items()) for each in (self._narrowest(sizes, dimension), sizes)):
                    integers = {x.symbol for x in instance.variables if x.kind == "integer"}
                    scalars = {
                        x.name: round(value) if x in integers else short_fraction(value)
                        for x, value in parameters.items()
                    }
                    with suppress(KeyError):  # a family that has other members in another dimension
                        yield nested(self._statement, dict(own), scalars | dict(own) | problem.values(V, F, dict(own)))

    def _narrowest(self, sizes: Sizes, dimension: int) -> Mapping[str, int]:
        """The sizes with the least dimensions that hold a solution."""
        options = ({**sizes, **{name: each[name] for name in self._letters}} for each in self._choices)
        return next((x for x in options if all(size_at(size, x) >= dimension for size in self._dimensions)), sizes)
