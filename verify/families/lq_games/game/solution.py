"""The quantities of a game under each solution concept."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import game as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims.game import FEEDBACK_LED, FEEDBACK_NASH, OPEN_LED, OPEN_NASH
from lemmalab.theory.families.lq_games.model import i
from lemmalab.verify.engine.arguments import premises
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, matrix_at, number, provided, required, scalar_at
from lemmalab.verify.families.lq_games import findings, optimal_control, tables
from lemmalab.verify.families.lq_games.findings import position
from lemmalab.verify.families.lq_games.game import coincidence, feedback, open_loop
from lemmalab.verify.families.lq_games.game.multiple_equilibria import listed_limit, listing, solutions
from lemmalab.verify.kernel.definiteness import excess
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import GaveUp, Scalar, Undecided, Undefined
from lemmalab.verify.lq.feedback import spectral_radius

game, response = tables.record("game"), tables.record("response to the given gains", indices=[i])
_KRAWCZYK = "a stabilizing root of the coupled equations at which every player is strictly convex is an equilibrium"
_COSTATES = "a path that meets a player's costate equations is its best, if its cost is convex in its own path"


def _own(view: View, joint: Matrix) -> Matrix:
    return joint.picked(view.data.blocks[position(view)])


def _solve(concept: str, view: View) -> feedback.Feedback | open_loop.OpenLoop:
    led = concept in claims.STACKELBERG_CONCEPTS
    if concept in claims.FEEDBACK_CONCEPTS:
        try:
            return feedback.solution(view, led=led)
        except (GaveUp, Undecided):
            if led or view.aside(listing) is None or (K := listed_limit(view)) is None:
                raise
        return feedback.Feedback(K, [player.value(K) for player in view[game].players])
    view.instance.work += 100
    return open_loop.solution(view, led=led)


def _exists(concept: str, view: View) -> Finding:
    how = "the only one" if view.data.horizon else "the stabilizing limit of the backward recursion"
    return findings.existence(view, solutions[concept], f"{concept} equilibrium: {how}")


def _solvable(view: View) -> Finding:
    """Whether the requested solution exists. If the recursion fails, a scalar game's list of equilibria will do."""
    try:
        return view[claims.exists[view.data.solution]]
    except (GaveUp, Undecided):
        if view.data.solution != FEEDBACK_NASH or view.aside(listing) is None:
            raise
    count = len(view[listing])
    return Finding(count > 0, f"the game has {count} stabilizing equilibria, and the recursion reaches none")


def _cost(concept: str, player: int, view: View) -> Scalar:
    found = view[solutions[concept]]
    if isinstance(found, open_loop.OpenLoop):
        return found.costs[player]
    x0 = view.data.start()
    return (x0.T @ found.values[player] @ x0).trace()


def _requested_solution(view: View, concepts: Sequence[str]) -> Any:
    if view.data.solution not in concepts:
        raise Undefined(f"it belongs to the solutions {' and '.join(concepts)}")
    return view[solutions[view.data.solution]]


def _radius(view: View) -> Scalar:
    findings.require_time(view)
    if view.data.horizon:
        raise Undefined("the horizon is finite")
    found = _requested_solution(view, claims.FEEDBACK_CONCEPTS)
    return spectral_radius(view[game], found.K, found.values)


def _concept(view: View, nash: str, led: str) -> str:
    """The concept that a claim is judged under: Stackelberg if the case asks for it, and otherwise Nash."""
    return led if view.data.solution == led else nash


def _saving(view: View) -> Scalar:
    data, player, concept = view.data, position(view), _concept(view, FEEDBACK_NASH, FEEDBACK_LED)
    found, led = view[solutions[concept]], concept == FEEDBACK_LED
    if led and player == data.lead:
        return excess(feedback.leader_saving(data, found))
    if data.horizon:
        return excess(feedback.finite_response(data, player, lambda: feedback.backwards(data, led=led)[0])[0])
    return excess(feedback.infinite_horizon_response(view, view[game], player, found.K, found.values[player])[0])


def _feedback_root(view: View) -> bool:
    """Whether the gains meet the player's first-order conditions, and its cost is strictly convex in its control.

    The identities that make this an argument are those of discrete time.
    """
    if view.data.continuous:
        return False
    concept, player = _concept(view, FEEDBACK_NASH, FEEDBACK_LED), position(view)
    if view.data.horizon or (concept == FEEDBACK_LED and player == view.data.lead):
        return view[claims.exists[concept]].holds
    found = view[solutions[concept]]
    return feedback.stable_and_convex(view[game], player, found.K, found.values[player])


def _coincide(feedback_concepts: Sequence[str], view: View) -> bool:
    terminal = view.data.terminal()
    gains = [] if view.data.horizon else [view[solutions[concept]].K for concept in feedback_concepts]
    return coincidence.have_one_objective(view[game], terminal) or coincidence.decouples(view[game], terminal, gains)


def _nash_is_a_plan(view: View) -> bool:
    """Whether both open-loop solutions exist, so that the leader could have committed to its Nash controls.

    The Stackelberg solution has a value only once the leader's cost is shown to be convex in its plan.
    """
    return view[claims.exists[OPEN_NASH]].holds and view[claims.exists[OPEN_LED]].holds


def _given(view: View, time: int = 0) -> Matrix:
    if view.data.player[0].K is None:
        raise Undefined("the players have no gains K")
    return above(*(tables.matrix(each.K[time % len(each.K)]) for each in view.data.player))


def _response(view: View) -> tuple[Matrix, Matrix]:
    data, player, K = view.data, position(view), _given(view)
    if data.solution == FEEDBACK_LED and player == data.lead:
        raise GaveUp("given gains are judged with the others' held fixed, which a leader's are not; remove `solution`")
    if data.horizon:
        return feedback.finite_response(data, player, lambda: [_given(view, t) for t in range(data.horizon)])
    return feedback.infinite_horizon_response(view, view[game], player, K, view[game].players[player].value(K))


def _exactly_best(view: View) -> bool:
    def faced(time: int) -> tuple[Regulator, Matrix]:
        return view[game].facing(position(view), _given(view, time)), _own(view, _given(view, time))

    return optimal_control.is_exactly_best(faced, view.data.terminal()[position(view)], view.data.horizon)


def _saving_from_start(view: View) -> Scalar:
    saving, x0 = view[response][0], tables.matrix(required(view, "x0"))
    return (x0.T @ saving @ x0).trace()


def _better(view: View) -> Mapping[str, Any]:
    return {"player": view.member(i), "K": findings.shown(view[response][1])}


def _given_stabilise(view: View) -> bool:
    return bool(view.data.horizon) or view[game].players[0].stabilises(_given(view))


def _by_concept(concept: str) -> tuple[Quantity, ...]:
    return (
        Quantity(
            solutions[concept],
            partial(_solve, concept),
            cites=(_COSTATES if concept in claims.OPEN_LOOP_CONCEPTS else _KRAWCZYK,),
            id=concept,
        ),
        Quantity(claims.exists[concept], partial(_exists, concept)),
        Quantity(claims.costs[concept], lambda view: _cost(concept, position(view), view)),
        Quantity(claims.leader_costs[concept], lambda view: _cost(concept, view.data.lead, view)),
    )


QUANTITIES = (
    *feedback.QUANTITIES,
    *map(matrix_at, (model.A, model.x0)),
    number(model.n, lambda view: len(view.data.A)),
    number(model.m, lambda view: view.data.blocks[-1].stop),
    number(model.own_size, lambda view: len(view.data.player[position(view)].B[0]), i),
    number(i.count, lambda view: len(view.data.player)),
    Quantity(model.players, lambda view: view.data.names),
    *findings.DISCOUNTS,
    scalar_at(shared.tolerance),
    checked_by(shared.infinite, lambda view: view.data.horizon is None, "the case has a horizon"),
    Quantity(game, lambda view: view.data.game()),
    Quantity(model.B_i, lambda view: tables.matrix(view.data.player[position(view)].B)),
    Quantity(model.Q_i, lambda view: view[game].players[position(view)].Q),
    Quantity(model.R_i, lambda view: view[game].players[position(view)].R),
    Quantity(model.N_i, lambda view: view[game].players[position(view)].N),
    *(quantity for concept in claims.CONCEPTS for quantity in _by_concept(concept)),
    Quantity(shared.solvable, _solvable),
    Quantity(model.K_i, lambda view: _own(view, _requested_solution(view, claims.FEEDBACK_CONCEPTS).K)),
    Quantity(model.P_i, lambda view: _requested_solution(view, claims.FEEDBACK_CONCEPTS).values[position(view)]),
    Quantity(model.u0_i, lambda view: _own(view, _requested_solution(view, claims.OPEN_LOOP_CONCEPTS).u0)),
    Quantity(model.cost_i, provided("x0", lambda view: _cost(view.data.solution, position(view), view))),
    Quantity(model.spectral_radius, _radius),
    Quantity(claims.has_feedback, lambda view: view[claims.exists[_concept(view, FEEDBACK_NASH, FEEDBACK_LED)]]),
    Quantity(claims.has_open_loop, lambda view: view[claims.exists[_concept(view, OPEN_NASH, OPEN_LED)]]),
    Quantity(claims.saving, _saving, id="saving"),
    Quantity(
        claims.slope, lambda view: view[solutions[_concept(view, OPEN_NASH, OPEN_LED)]].slopes[position(view)].frobenius
    ),
    checked_by(shared.offered, lambda view: view.data.player[0].K is not None, "no player has a key K"),
    checked_by(shared.offer_stabilises, _given_stabilise, "the given gains do not stabilize the system"),
    Quantity(response, _response, id="given-gains"),
    Quantity(model.epsilon_i, lambda view: excess(view[response][0])),
    Quantity(model.epsilon_x0_i, _saving_from_start),
    Quantity(shared.better_gain.at(i), _better),
    premises(claims.feedback_root, (claims.saving,), _feedback_root),
    premises(claims.open_loop_root, (claims.slope,), lambda view: view[claims.has_open_loop].holds),
    premises(claims.nash_is_a_plan, [claims.leader_costs[each] for each in (OPEN_NASH, OPEN_LED)], _nash_is_a_plan),
    premises(
        claims.costs_coincide,
        [claims.costs[each] for each in (OPEN_NASH, FEEDBACK_NASH)],
        partial(_coincide, [FEEDBACK_NASH]),
    ),
    premises(
        claims.leader_costs_coincide,
        [claims.leader_costs[each] for each in (FEEDBACK_NASH, FEEDBACK_LED)],
        partial(_coincide, [FEEDBACK_NASH, FEEDBACK_LED]),
    ),
    premises(claims.exactly_best, (model.epsilon_i, shared.tolerance), _exactly_best),
)
