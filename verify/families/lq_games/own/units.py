"""Costs in other units, for the solvers in floating point. Dividing a player's cost by a constant changes no policy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from flint import fmpq

from lemmalab.verify.kernel.continuous import scale_above
from lemmalab.verify.kernel.lq.normal_form import Cost, Game, MeanFieldGame, Solution, Stage, Stages, Terminal, Value
from lemmalab.verify.kernel.scalars import ONE, Scalar

_FAR = fmpq(2**100)  # from 1, for the size of a cost that is rescaled
Record = TypeVar("Record", Cost, Terminal, Value)


def in_usual_units(problem: Game | MeanFieldGame, solve: Callable[[Game | MeanFieldGame], Solution]) -> Solution:
    """The problem's solution, from that of the same problem with each huge or tiny cost brought near 1."""
    costs = problem.costs if isinstance(problem, Game) else [each.cost for each in problem.populations]
    units = list(map(_unit, costs))
    if all(unit == 1 for unit in units):
        return solve(problem)
    factors = [1 / unit for unit in units]
    if isinstance(problem, Game):
        found = solve(replace(problem, costs=_each(costs, factors), terminals=_each(problem.terminals, factors)))
    else:
        pairs = zip(problem.populations, factors, strict=True)
        scaled = tuple(replace(x, cost=_times(x.cost, k), terminal=_times(x.terminal, k)) for x, k in pairs)
        found = solve(replace(problem, populations=scaled))

    def stage(time: int) -> Stage:
        own = found.stages[time]
        return replace(own, values=_each(own.values, units), changes=own.changes and _each(own.changes, units))

    def restored(numbers: Sequence[Scalar] | None) -> tuple[Scalar, ...] | None:
        return None if numbers is None else tuple(x * unit for x, unit in zip(numbers, units, strict=True))

    stages = Stages(stage, len(found.stages))
    return replace(found, stages=stages, costs=restored(found.costs), average_costs=restored(found.average_costs))


def _unit(cost: Cost) -> fmpq:
    size = scale_above(cost.Q.size + cost.R.size)
    return ONE if 1 / _FAR < size < _FAR else size


def _times(record: Record, factor: fmpq) -> Record:
    return replace(record, **{key: part * factor for key, part in vars(record).items() if part is not None})


def _each(records: Sequence[Record], factors: Sequence[fmpq]) -> tuple[Record, ...]:
    return tuple(_times(record, factor) for record, factor in zip(records, factors, strict=True))
