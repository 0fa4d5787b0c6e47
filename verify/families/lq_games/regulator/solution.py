"""The regulator's solution, and the loss of a gain that the user gives."""

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import regulator as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.verify.engine.arguments import premises
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, matrix_at, number, provided, required, scalar_at
from lemmalab.verify.families.lq_games import findings, optimal_control, tables
from lemmalab.verify.kernel import control, definiteness, series, square
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq import existence
from lemmalab.verify.kernel.lq.precision import sharpened
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.lq.feedback import stabilising

problem, solution = tables.record("problem"), tables.record("solution")
OPTIMAL = "a stabilizing solution with R + B'PB positive definite is unique, and optimal among stabilizing controls"


def _solution(view: View) -> tuple[Matrix, Matrix]:
    data = view.data
    if data.horizon is None:
        found = stabilising(view, "riccati", view[problem])
        return found.P, found.K
    work = 8 * data.horizon * (len(data.A) + len(data.R)) ** 3
    return sharpened(lambda: optimal_control.first_stage(data.problem(), data.terminal(), data.horizon), tuple, work)


def _solvable(view: View) -> Finding:
    if view.data.horizon:
        summary = f"every one of the {view.data.horizon} stages is strictly convex; P and K are those of t = 0"
        return findings.existence(view, solution, summary)
    found = findings.existence(view, solution, "the stabilizing solution, with R + B'PB positive definite")
    return found if found.holds or view[claims.stabilisable].holds else view[claims.stabilisable]


def _given(view: View) -> Matrix:
    return tables.matrix(required(view, "K"))


def _given_value(view: View) -> Matrix:
    data = view.data
    if data.horizon is None:
        return view[problem].value(_given(view))

    def run() -> Matrix:
        own, K, P = data.problem(), _given(view), data.terminal()
        for _ in range(data.horizon):
            P = Matrix(own.backup(P, K).balls)
        return P

    return sharpened(run, lambda P: [P], 4 * data.horizon * len(data.A) ** 3)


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
    *map(scalar_at, (model.discount, shared.tolerance)),
    checked_by(shared.infinite, lambda view: view.data.horizon is None, "the case has a horizon"),
    Quantity(problem, lambda view: view.data.problem()),
    Quantity(solution, _solution, cites=(OPTIMAL,), id="solution"),
    Quantity(shared.solvable, _solvable),
    Quantity(claims.is_stabilising, _solvable),
    checked_by(
        claims.stabilisable,
        lambda view: control.is_stabilisable(view[model.A], view[model.B], view[model.discount]),
        existence.UNSTABILISABLE,
    ),
    Quantity(model.P, lambda view: view[solution][0]),
    Quantity(model.K, lambda view: view[solution][1]),
    Quantity(model.cost, provided("x0", model.x0 @ (model.P @ model.x0))),
    Quantity(model.spectral_radius, lambda view: square.sharp_radius(view[problem].loop(view[model.K]))),
    checked_by(shared.offered, lambda view: view.data.K is not None, "it has no key K"),
    checked_by(
        shared.offer_stabilises,
        lambda view: bool(view.data.horizon) or series.is_stable(view[problem].loop(_given(view))),
        "the given gain does not stabilize the system",
    ),
    Quantity(model.epsilon, lambda view: definiteness.excess(_given_value(view) - view[model.P])),
    premises(claims.root_enclosed, (model.RICCATI,), _root_enclosed),
    premises(claims.exactly_best, (model.epsilon, shared.tolerance), _exactly_best),
    Quantity(shared.better_gain, lambda view: {"K": findings.shown(view[model.K])}),
)
