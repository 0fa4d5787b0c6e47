"""Solving a model at its data, and the value of each name there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from flint import fmpq

from lemmalab.theory.core.generators import Key, passes
from lemmalab.theory.core.terms import Member, Symbol, Term
from lemmalab.theory.families.lq_games.own.equations import Equations, derive
from lemmalab.theory.families.lq_games.own.model import Model
from lemmalab.theory.families.lq_games.own.names import Names
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.own.normal_form import Evaluated
from lemmalab.verify.families.lq_games.own.units import in_usual_units
from lemmalab.verify.kernel import entries
from lemmalab.verify.kernel.lq import coupled_flow
from lemmalab.verify.kernel.lq.normal_form import Game, MeanFieldGame, Solution, blocks
from lemmalab.verify.kernel.lq.stage_game import Roles
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import GaveUp, Undefined
from lemmalab.verify.lq import costates, feedback

_ABSENT = {
    "c": "there is no discount and no horizon, so the total cost is not finite; see average_cost",
    "cost": "there is no discount and no horizon, so the total cost is not finite; see average_cost",
    "average_cost": "there is a discount",
    "steady_state": "the closed loop is not stable without the discount",
}

_MOST_FLOW_WORK = 10**4
SHORT_REACH = (
    "the enclosures of a Nash game widen along its interval; shorten the horizon, drop it, or use discrete time"
)

derived = lru_cache(maxsize=8)(derive)


def has_coupled_flow(model: Model) -> bool:
    """Whether the values obey coupled Riccati differential equations, whose enclosures widen along the interval."""
    return model.solution == "feedback-nash" and model.continuous and model.horizon is not None


def solve(model: Model, view: View, problem: Game | MeanFieldGame, step: str = "equilibrium") -> Solution:
    """Raises `Undefined` only if there is certainly no solution. A certificate keeps the candidates of this `step`."""
    return in_usual_units(problem, partial(_solve, model, view, step))


def _solve(model: Model, view: View, step: str, problem: Game | MeanFieldGame) -> Solution:
    if isinstance(problem, MeanFieldGame):
        return costates.mean_field(view, problem, step)
    if model.solution == "open-loop-nash":
        return costates.open_loop(view, problem, step)
    if has_coupled_flow(model) and len(problem.sizes) > 1:
        return _on_an_interval(problem)
    return feedback.solve(view, problem, model.solution, step)  # type: ignore[arg-type]


def _on_an_interval(game: Game) -> Solution:
    if (work := len(game.sizes) * (game.A.shape[0] + 1) ** 3) > _MOST_FLOW_WORK:
        raise GaveUp(
            "the coupled Riccati differential equations are only followed while the players times (states + 1)^3 "
            f"are at most {_MOST_FLOW_WORK}, and here they are {work}; drop the horizon, or use discrete time"
        )
    feedback.require_instant_equilibrium(game, Roles.numbered(game.sizes))
    try:
        return coupled_flow.at_both_ends(game)
    except GaveUp as error:
        raise GaveUp(f"{error}, though they may have one: {SHORT_REACH}") from None


@dataclass(frozen=True)
class Solved:
    """A model with its normal form and its solution."""

    names: Names
    problem: Game | MeanFieldGame
    solution: Solution

    def members(self, role: str, time: int = 0) -> dict[Key, Any]:
        """A quantity at a stage, by the indices of its members; () is the key of one with no index.

        Raises `Undefined` if the solution lacks it. Only the first stage has a `cost`.
        """
        stage, solution, base = self.solution.stages[time], self.solution, role.removesuffix(self.names.suffix)
        values: list[Any]
        if self.names.record(role).owner == "loop":
            flag = None if solution.unique is None else fmpq(int(solution.unique))
            whole = {"F": stage.F, "f": stage.f, "steady_state": solution.steady_state, "unique": flag}[role]
            values = [whole] if whole is None or not self.names.index_count(role) else self._rows(whole)
        elif role in ("cost", "average_cost"):
            values = list(
                (solution.average_costs if role == "average_cost" else None if time else solution.costs) or [None]
            )
        elif role == "reaction":
            values = self._reactions(time)
        else:
            records = stage.policies if base in ("K", "k", "KZ") else stage.values if base == role else stage.changes
            values = [getattr(each, base) for each in records or ()]
        if None in values:
            raise Undefined(_ABSENT.get(base, f"the solution has no {role}"))
        if not (count := self.names.index_count(role)):
            return {(): values[0]}
        if count == 1:
            return {(i,): value for i, value in enumerate(values, start=1)}
        return {
            (i, j): x.T for i, value in enumerate(values, start=1) for j, x in enumerate(self._rows(value.T), start=1)
        }

    def _rows(self, whole: Matrix) -> list[Matrix]:
        assert isinstance(self.problem, MeanFieldGame)
        return [whole.picked(own) for own in blocks([each.A.shape[0] for each in self.problem.populations])]

    def _reactions(self, time: int) -> list[Matrix]:
        """The derivative of each control in the leader's, from the followers' first-order conditions."""
        game, stage = self.problem, self.solution.stages[time]
        assert isinstance(game, Game)
        lead, *others = blocks(game.sizes)
        weights = zip(game.costs[1:], (stage.changes or stage.values)[1:], others, strict=True)
        rows = [
            (cost.R + game.B.T @ later.P @ game.B * game.timing.discount).picked(own) for cost, later, own in weights
        ]
        E = Matrix.identity(len(lead))
        if rows:
            G = above(*rows)
            E = above(E, -G.picked(None, range(len(lead), sum(game.sizes))).inverse() @ G.picked(None, lead))
        return [E.picked(own) for own in (lead, *others)]

    def values(self, role: str, time: int = 0) -> Iterator[tuple[Symbol, Any]]:
        """The same by the symbols that a statement at these sizes has for `Names.variables`."""
        symbols = self.names.symbols(role)
        for key, value in self.members(role, time).items():
            is_member = key and self.names.model.control.is_family
            symbol = symbols[key[0] - 1 if key and not is_member else 0]
            if isinstance(value, Matrix) and not symbol.shape:
                value = entries.of(value)[0]
            elif isinstance(value, Matrix) and len(symbol.shape) == 1 and value.shape[1] > 1:  # a real control's gain
                value = value.T
            yield Member(symbol, key) if is_member else symbol, value


def check_equations(equations: Equations, solved: Solved, view: View, point: Mapping[str, Any], time: int = 0) -> int:
    """Sets the derived equations against the solution, which was enclosed without them. Returns how many it has tried.

    Raises `AssertionError` if one is false there, since that is a fault of the derivation or of the solver.
    """
    names, values, roles = equations.names, dict[Term, Any](), []
    for role in (*names.roles, *(["reaction"] if equations.auxiliary else [])):
        try:
            values |= solved.values(role, time)
        except Undefined:
            continue
        roles.append(role)
    at = Evaluated(names.model, view, point, [each for role in roles for each in names.variables(role)])
    walker, tried = at.walker.given(values), 0
    for _, link in equations.in_force(roles):
        for bound in passes(link.loops, walker.whole) if link.sign == "==" else ():
            if bound is not None:
                here, tried = walker.at(bound), tried + 1
                if entries.differ(here(at.ground(link.left)), here(at.ground(link.right))):
                    raise AssertionError(f"the solution does not satisfy the derived equation {link.text}")
    return tried
