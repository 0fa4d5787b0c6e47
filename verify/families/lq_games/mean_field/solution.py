"""The quantities of both mean-field models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from flint import ctx

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import mean_field as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.verify.engine.arguments import premises
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import matrix_at, number, on_request, scalar_at
from lemmalab.verify.families.lq_games import findings, tables
from lemmalab.verify.families.lq_games.mean_field.leader import Leader
from lemmalab.verify.families.lq_games.mean_field.risk_sensitive import Agents, Equilibrium
from lemmalab.verify.families.lq_games.mean_field.schema import RiskMeanFieldCase, StackelbergMeanFieldCase
from lemmalab.verify.kernel import discs, scalars, square
from lemmalab.verify.kernel.candidates import note_approximation
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq.precision import sharpened
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undecided

limit, answer = tables.record("mean-field solution"), tables.record("all that the case asks for")
asked = {symbol: on_request(symbol, "agents") for symbol in (model.eps_F, model.eps_S)}
_DEFAULT_AGENTS = 10
# Rows of the map behind `contraction`, up to which it is exact, balls may follow doubles, and it is made.
_MOST_EXACT, _MOST_IN_BALLS, _MOST_ROWS = 40, 200, 600
_EXCHANGEABLE = "the others' mean is all that a deviating agent needs to know of them"
_MONOTONE = "below breakdown, the risk-sensitive value of the noise rises with the value after it"


@dataclass(frozen=True)
class _Solved:
    agents: Agents
    equilibrium: Equilibrium
    plan: Sequence[Matrix]
    leader_cost: Scalar
    bits: int = field(default_factory=lambda: ctx.prec)


def _solve(data: RiskMeanFieldCase) -> _Solved:
    if not isinstance(data, StackelbergMeanFieldCase):
        agents = Agents(data)
        return _Solved(agents, agents.equilibrium(), [Matrix.zeros(1)], ZERO)
    leader = Leader(data, None)
    leader.require_one_response()
    plan, cost = leader.best()
    agents = Agents(data, [leader.B @ v for v in plan])
    return _Solved(agents, agents.equilibrium(), plan, cost)


def _solved(view: View) -> _Solved:
    """The mean-field solution, kept for each working precision, since every number of agents starts from it."""
    key, kept = f"mean field in {ctx.prec} bits", view.instance.searches
    if key not in kept:
        kept[key] = _solve(view.data)
    return kept[key]


def _work(view: View) -> int:
    view.instance.work += 200
    return 16 * view.data.horizon * max(len(view.data.A), len(view.data.R)) ** 3


def _limit(view: View) -> _Solved:
    def parts(found: _Solved) -> list[Matrix]:
        own = found.equilibrium
        costs = Matrix.of([[own.cost, found.leader_cost]])
        return [above(*own.means), own.policy.gains[0], above(*found.plan), costs]

    return sharpened(lambda: _solved(view), parts, _work(view))


def _follower_gain(view: View, N: int) -> Scalar:
    found = _solved(view)
    return found.agents.deviation(found.equilibrium.policy, N)


def _leader_gain(view: View, N: int) -> Scalar:
    leader = Leader(view.data, N)
    return leader.cost(_solved(view).plan) - leader.best()[1]


def _contraction(view: View) -> Scalar:
    view[limit]
    if (rows := view.data.horizon * min(len(view.data.A), len(view.data.R))) > _MOST_ROWS:
        raise GaveUp(f"it is the spectral radius of a full matrix with {rows} rows, and the limit is {_MOST_ROWS}")
    small = rows <= _MOST_EXACT
    M = sharpened(lambda: Agents(view.data).mean_map(exactly=small), lambda found: [found], _work(view))
    if small or M.is_zero:
        return square.sharp_radius(M)
    # The eigenvectors of a long map are nearly dependent, which spoils Gershgorin's discs but not the powers.
    found = discs.from_powers(Doubles.of(M))
    if rows > _MOST_IN_BALLS or scalars.radius(found) * 10**6 < found:
        return found
    return discs.common_part(found, square.spectral_radius(M))


def _with_agents(gain: Callable[..., Scalar], N: int | None, view: View) -> Scalar:
    count, bits = N or int(view[model.agents]), view[limit].bits

    def compute() -> Scalar:
        if ctx.prec < bits:
            raise Undecided("the mean field itself needs more bits")
        return gain(view, count)

    return sharpened(compute, lambda value: [Matrix.of([[value]])], _work(view))


def _answer(view: View) -> _Solved:
    found = view[limit]
    if view.data.agents is not None:
        view[model.eps_F]
        if isinstance(view.data, StackelbergMeanFieldCase):
            view[model.eps_S]
    return found


def _has_value(gain: Symbol, view: View) -> bool:
    """A gain has a value only once every curvature in its best deviation is shown to be definite."""
    return findings.existence(view, gain, "").holds


def _on_a_range(view: View) -> Finding:
    note_approximation()
    return Finding(True, "the values are enclosed, and the order is tried on a range")


AGENTS = (
    *map(matrix_at, (model.A, model.B, model.D, model.Q, model.R, model.Gamma, model.x0, model.eta)),
    number(model.n, lambda view: len(view.data.A)),
    number(model.m, lambda view: len(view.data.R)),
    number(model.q, lambda view: len(view.data.D[0])),
    number(model.T, lambda view: view.data.horizon),
    scalar_at(model.theta),
    Quantity(model.agents, lambda view: scalars.exact(view.data.agents or _DEFAULT_AGENTS)),
    Quantity(limit, _limit),
    Quantity(answer, _answer),
    Quantity(shared.solvable, lambda view: findings.existence(view, answer, "the one mean-field equilibrium")),
    Quantity(model.mean_field, lambda view: above(*(mean.T for mean in view[limit].equilibrium.means))),
    Quantity(model.K, lambda view: view[limit].equilibrium.policy.gains[0][:, :-1]),
    Quantity(model.offset, lambda view: view[limit].equilibrium.policy.gains[0][:, -1:]),
    Quantity(model.cost, lambda view: view[limit].equilibrium.cost),
    Quantity(model.contraction, _contraction),
    Quantity(model.eps_F, partial(_with_agents, _follower_gain, None), cites=(_EXCHANGEABLE,)),
    *(Quantity(each, partial(_with_agents, _follower_gain, 1000**k)) for k, each in enumerate(claims.far_F, start=1)),
    *asked.values(),
    Quantity(claims.on_a_range, _on_a_range),
    premises(claims.deviator_convex, (), partial(_has_value, model.eps_F), _MONOTONE),
)

LEADER = (
    number(model.m0, lambda view: len(view.data.leader.R)),
    Quantity(model.plan, lambda view: above(*(v.T for v in view[limit].plan))),
    Quantity(model.leader_cost, lambda view: view[limit].leader_cost),
    Quantity(model.eps_S, partial(_with_agents, _leader_gain, None)),
    premises(claims.leader_convex, (), partial(_has_value, model.eps_S)),
    *(Quantity(each, partial(_with_agents, _leader_gain, 1000**k)) for k, each in enumerate(claims.far_S, start=1)),
)
