"""The regulator's solution, and the loss of a gain that the user gives."""

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import regulator as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.verify.engine.arguments import premises
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, matrix_at, number, provided, required, scalar_at
from lemmalab.verify.families.lq_games import findings, optimal_control, tables
from lemmalab.verify.kernel import definiteness, square
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq import affine, existence
from lemmalab.verify.kernel.lq.normal_form import Game
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar
from lemmalab.verify.lq import feedback

problem, solution = tables.record("problem"), tables.record("solution")
OPTIMAL = "a stabilizing solution with R + B'PB positive definite is unique, and optimal among stabilizing controls"


def _first_stage(view: View, game: Game) -> tuple[Matrix, Matrix]:
    K, (P,) = feedback.quadratic_terms(view, game, "optimal", "riccati")
    return P, K


def _solvable(view: View) -> Finding:
    data = view.data
    if data.horizon:
        stages = f"every one of the {data.horizon} stages is strictly convex"
        summary = "the Riccati equation has no pole within the horizon" if data.continuous else stages
        return findings.existence(view, solution, f"{summary}; P and K are those of t = 0")
    curvature = "R" if data.continuous else "R + B'PB"
    found = findings.existence(view, solution, f"the stabilizing solution, with {curvature} positive definite")
    return found if found.holds or view[claims.stabilisable].holds else view[claims.stabilisable]


def _radius(view: View) -> Scalar:
    findings.require_time(view)
    if view.data.horizon:
        return square.sharp_radius(view[problem].loop(view[model.K]))
    return feedback.spectral_radius(DynamicGame.alone(view[problem]), view[model.K], [view[model.P]])


def _given(view: View) -> Matrix:
    return tables.matrix(required(view, "K"))


def _given_value(view: View) -> Matrix:
    """With a horizon, that is the optimal value of the closed loop, on which a control has no effect."""
    data, own, K, (n, _) = view.data, view[problem], _given(view), view[model.B].shape
    if data.horizon is None:
        return own.value(K)
    weights = (own.weight(K), Matrix.zeros(n), Matrix.identity(1), data.terminal())
    return _first_stage(view, data.game_of(own.A - own.B @ K, Matrix.zeros(n), [1], [weights]))[0]


def _exactly_best(view: View) -> bool:
    faced = view[problem], _given(view)
    return optimal_control.is_exactly_best(lambda time: faced, view.data.terminal(), view.data.horizon)


def _root_enclosed(view: View) -> bool:
    """With no horizon, P has a value only once the kernel has shown that its enclosure holds a root."""
    return view[shared.infinite].holds and view[claims.is_stabilising].holds


QUANTITIES = (
    *map(matrix_at, (model.A, model.B, model.Q, model.R, model.N, model.x0)),
    number(model.n, lambda view: len(view.data.A)),
    number(model.m, lambda view: len(view.data.R)),
    *findings.DISCOUNTS,
    scalar_at(shared.tolerance),
    checked_by(shared.infinite, lambda view: view.data.horizon is None, "the case has a horizon"),
    Quantity(problem, lambda view: affine.regulator(view.data.normal_form(), 0)),
    Quantity(solution, lambda view: _first_stage(view, view.data.normal_form()), cites=(OPTIMAL,), id="solution"),
    Quantity(shared.solvable, _solvable),
    Quantity(claims.is_stabilising, _solvable),
    checked_by(
        claims.stabilisable,
        lambda view: existence.is_stabilisable(view[problem]),
        existence.UNSTABILISABLE,
    ),
    Quantity(model.P, lambda view: view[solution][0]),
    Quantity(model.K, lambda view: view[solution][1]),
    Quantity(model.cost, provided("x0", model.x0 @ (model.P @ model.x0))),
    Quantity(model.spectral_radius, _radius),
    checked_by(shared.offered, lambda view: view.data.K is not None, "it has no key K"),
    checked_by(
        shared.offer_stabilises,
        lambda view: bool(view.data.horizon) or view[problem].stabilises(_given(view)),
        "the given gain does not stabilize the system",
    ),
    Quantity(model.epsilon, lambda view: definiteness.excess(_given_value(view) - view[model.P])),
    premises(claims.root_enclosed, (model.RICCATI,), _root_enclosed),
    premises(claims.exactly_best, (model.epsilon, shared.tolerance), _exactly_best),
    Quantity(shared.better_gain, lambda view: {"K": findings.shown(view[model.K])}),
)
