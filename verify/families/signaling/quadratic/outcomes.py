"""Costs and best responses at the optimum, at the user's candidate, under Nash play and under incentives."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.claims import finite
from lemmalab.theory.families.signaling.claims import quadratic as m
from lemmalab.theory.families.signaling.gaussian import allowance, shortfall
from lemmalab.verify.engine.cross_check import BestResponse, disagreement
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, provided, require, required
from lemmalab.verify.families.signaling.quadratic import active_sets, polyhedra
from lemmalab.verify.families.signaling.quadratic.active_sets import best, own, sides
from lemmalab.verify.families.signaling.quadratic.polyhedra import Minimum, Quadratic
from lemmalab.verify.families.signaling.quadratic.schema import MOST_PIECES
from lemmalab.verify.kernel import order, rationals, scalars, subspaces
from lemmalab.verify.kernel.evidence import Bracket, Finding
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Undefined

_at_optimum = Symbol("at optimum", "", "all actions at the leader's best, with the reaction solved afresh")
_nash = Symbol("nash", "", "all actions in each Nash equilibrium that was found")
_team = Symbol("team", "", "the actions that the leader likes best")


_unconstrained = partial(provided, m.unconstrained, otherwise="it needs a game with no constraints")


def _listed(vector: Matrix) -> list[str]:
    return rationals.to_json(vector, (m.size,))


def _moves(view: View) -> Matrix:
    """The matrix that embeds the current player's action in the joint action."""
    return Matrix.identity(len(view.data.player[0].H)).picked(columns=own(view).span)


def _response(view: View, z: Matrix) -> Minimum:
    """The follower's best change of its own action, and its cost after it."""
    found = polyhedra.least(own(view).cost.along(_moves(view), z), own(view).region.along(_moves(view), z))
    assert found is not None
    return found


def _saving(view: View, z: Matrix) -> fmpq:
    if not own(view).region.contains(z):
        raise Undefined("the follower's action breaks its constraints")
    return own(view).cost(z) - _response(view, z).value


def _cvxpy_distance(view: View) -> Bracket:
    z = best(view).point
    action = z.picked(own(view).span)
    others = z - _moves(view) @ action
    cost, region = own(view).cost.along(_moves(view), others), own(view).region.along(_moves(view), others)
    return disagreement(view, BestResponse(cost.M, cost.g, region.C, region.d), action)


def _unique(view: View) -> Matrix:
    if not best(view).unique:
        raise Undefined("the leader has several best actions")
    return best(view).point


def _equilibria(view: View) -> Iterator[Matrix]:
    """Nash equilibria: on each critical region, the points that also meet the leader's KKT conditions."""
    leader = sides(view)[0]
    if not order.is_semidefinite(leader.cost.M.picked(leader.span, leader.span)):
        return
    active = list(islice(leader.active_sets(), MOST_PIECES + 1))
    if len(active) * len(view[active_sets.critical_regions]) > MOST_PIECES:
        raise GaveUp(f"all players' constraints can be active in more than {MOST_PIECES} ways, which is the limit")
    for piece in view[active_sets.critical_regions]:
        slope = (leader.cost.M @ piece.slope).picked(leader.span)
        rest = leader.cost.slope(piece.start).picked(leader.span)
        for rows in active:
            system = polyhedra.kkt_matrix(slope, leader.normals.picked(rows))
            found = subspaces.solution(system, above(-rest, leader.region.d.picked(rows)))
            if (
                found
                and piece.region.contains(found.picked(leader.span))
                and all(x >= 0 for x in found.raw.entries()[len(leader.span) :])
            ):
                yield piece.slope @ found.picked(leader.span) + piece.start


def _nash_cost(view: View) -> fmpq:
    system = active_sets.conditions(list(view[active_sets.players].values()))[0]
    if not view[_nash] or subspaces.rank(system) < system.shape[0]:
        raise Undefined("the simultaneous game has no equilibrium, or several")
    return own(view).cost(view[_nash][0])


def _least_nash(view: View) -> fmpq:
    if not view[_nash]:
        raise Undefined("no Nash equilibrium was found")
    return min(map(sides(view)[0].cost, view[_nash]))


def _team_optimum(view: View) -> Matrix:
    require(view, m.has_team)
    cost = sides(view)[0].cost
    return -(cost.M.inverse() @ cost.g)


def _incentive(view: View) -> Matrix:
    if not view[m.alpha].is_zero:
        return view[m.FORMULAS[m.Theta]]
    if not view[m.beta].is_zero:
        raise Undefined("at the team optimum, the leader's action does not move the follower's cost")
    return view[m.alpha] @ view[m.beta].T


def _unsteerable(view: View) -> list[str]:
    return [each.place[0] for each in view.each(m.follower) if each[m.alpha].is_zero and not each[m.beta].is_zero]


def _shown_incentive(view: View) -> Matrix:
    if names := _unsteerable(view):
        raise Undefined(f"at the team optimum, the leader's action does not move the cost of '{names[0]}'")
    return _incentive(view)


def _steerable(view: View) -> Finding:
    names = _unsteerable(view)
    return (
        Finding(False, f"the leader's action does not move the cost of '{names[0]}' there") if names else Finding(True)
    )


def _induced_moves(view: View) -> Matrix:
    return _moves(view) + above(view[m.Theta], Matrix.zeros(view[m.G].shape[0], len(own(view).span)))


def _induced(view: View) -> Quadratic:
    """The follower's cost as a function of its deviation from the team optimum, under the leader's incentive."""
    return own(view).cost.along(_induced_moves(view), view[_team])


def _curved(view: View) -> Finding:
    for each in view.each(m.follower):
        if not order.is_definite(_induced(each).M):
            return Finding(False, f"that of '{each.place[0]}' is not")
    return Finding(True)


def _induced_saving(view: View) -> fmpq:
    cost = _induced(view)
    if not order.is_definite(cost.M):
        raise Undefined("the follower's cost is not strictly convex under the incentive")
    return cost.c - cost(-(cost.M.inverse() @ cost.g))


def _induced_alone(view: View) -> Finding:
    """Always true. Its note says whether the team optimum is the followers' only equilibrium under the incentive."""
    followers = view.each(m.follower)
    moves = beside(*map(_induced_moves, followers))
    system = above(*(_induced_moves(each).T @ own(each).cost.M @ moves for each in followers))
    alone = subspaces.rank(system) == system.shape[0]
    return Finding(True, f"it is {'their only equilibrium' if alone else 'one of many equilibria of theirs'}")


def _action(view: View) -> Matrix:
    return Matrix.rational(required(view, "[candidate]").action)


def _offered(view: View) -> Matrix:
    action, reaction = _action(view), view.data.candidate.reaction
    if reaction is None:
        raise Undefined("the [candidate] has no reaction")
    return above(action, *(Matrix.rational(reaction[name]) for name in view[m.followers]))


def _best_response(view: View) -> dict[str, Any]:
    z = _offered(view)
    found = _response(view, z)
    action = _listed(z.picked(own(view).span) + found.point)
    return {"follower": view.place[0], "action": action, "cost": str(found.value)}


QUANTITIES = (
    Quantity(m.gain, _unconstrained(m.FORMULAS[m.gain])),
    Quantity(m.offset, _unconstrained(m.FORMULAS[m.offset])),
    Quantity(m.action, lambda view: _unique(view).picked(own(view).span)),
    Quantity(m.cost, lambda view: own(view).cost(_unique(view))),
    Quantity(_at_optimum, lambda view: active_sets.reaction(view, best(view).point.picked(sides(view)[0].span))),
    Quantity(m.played, lambda view: sides(view)[0].cost(view[_at_optimum])),
    Quantity(m.saving, lambda view: _saving(view, best(view).point)),
    Quantity(m.distance, _cvxpy_distance, id="follower"),
    Quantity(_nash, lambda view: list(_equilibria(view))),
    checked_by(m.has_nash, lambda view: bool(view[_nash]), "none was found"),
    Quantity(m.least_nash, _least_nash),
    Quantity(m.nash_cost, _unconstrained(_nash_cost)),
    checked_by(
        m.has_team, lambda view: order.is_definite(sides(view)[0].cost.M), "the leader's H is not positive definite"
    ),
    Quantity(_team, _unconstrained(_team_optimum)),
    Quantity(m.team_cost, lambda view: sides(view)[0].cost(view[_team])),
    Quantity(m.alpha, lambda view: own(view).cost.slope(view[_team]).picked(sides(view)[0].span)),
    Quantity(m.beta, lambda view: own(view).cost.slope(view[_team]).picked(own(view).span)),
    Quantity(m.Theta, _shown_incentive),
    Quantity(m.steerable, _steerable),
    Quantity(m.curved, _curved),
    Quantity(m.induced_saving, _induced_saving),
    Quantity(m.induced_alone, _induced_alone),
    checked_by(m.offers_action, lambda view: view.data.candidate is not None, "the case has no [candidate]"),
    checked_by(
        m.offers_reaction,
        lambda view: bool(view.data.candidate and view.data.candidate.reaction),
        "the [candidate] has no reaction",
    ),
    Quantity(m.candidate_cost, lambda view: sides(view)[0].cost(active_sets.reaction(view, _action(view)))),
    Quantity(shortfall, m.candidate_cost - m.least),
    Quantity(allowance, lambda view: scalars.exact(view.data.candidate.tolerance) if view.data.candidate else ZERO),
    Quantity(m.candidate_saving, lambda view: _saving(view, _offered(view))),
    Quantity(m.best_response, _best_response),
    Quantity(
        finite.better,
        lambda view: {"action": _listed(best(view).point.picked(sides(view)[0].span)), "cost": str(best(view).value)},
    ),
)
