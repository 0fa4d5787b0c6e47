"""The record of `lq-game`."""

from numpy.random import Generator

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import game as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims.followers import CVXPY_AGREES
from lemmalab.theory.families.lq_games.derivations import normal_forms
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.verify.engine.family import Family, Instances, Parameter, reported, template
from lemmalab.verify.engine.solve import rates
from lemmalab.verify.families.lq_games import findings, sampling
from lemmalab.verify.families.lq_games.game import followers, gradient_play, multiple_equilibria, solution
from lemmalab.verify.families.lq_games.game.schema import LqGame
from lemmalab.verify.families.lq_games.sampling import Document


def _draw(rng: Generator, progress: float) -> Document:
    n, finite, players = sampling.states(rng, progress), rng.random() < 0.5, []
    for name in "abc"[: 2 + (rng.random() < progress / 2)]:
        own = {"B": sampling.inputs(rng, n, 1), "Q": sampling.weight(rng, n, int(n == 1)), "R": int(rng.integers(1, 4))}
        ending = {"QT": own["Q"]} if finite else {}
        players.append({"name": name, **own, **ending, "K": sampling.entries(rng, 1, n, most=1, unit=0.25)})
    case = {"A": sampling.entries(rng, n, n, most=8 if n == 1 else 2, unit=0.5), "x0": sampling.inputs(rng, n, 1)}
    case |= {"solution": str(rng.choice(claims.CONCEPTS)), "leader": "a", "player": players}
    return {**case, "horizon": int(rng.integers(1, 5))} if finite else case


_COMPARED = (claims.ADVANTAGE_OPEN_LOOP.id, claims.ADVANTAGE_FEEDBACK.id, claims.SAME_COSTS.id)
_REPORTED = (
    *reported(model.K_i, model.P_i, model.u0_i, model.cost_i),
    *rates(model.spectral_radius),
    *reported(model.equilibrium_count, model.equilibria_K, model.epsilon_i, model.epsilon_x0_i),
)


def written(case: LqGame) -> normal_forms.Written:
    """The case's model as a `dynamic-game`, which has no leader in open loop."""
    return normal_forms.game(case.solution, **case.timing, joint=not case.own_weights)


def _for_case(case: LqGame) -> Family:
    if case.solution == claims.OPEN_LED:
        return findings.with_own_equations(FAMILY, None, ["lq-feedback"])
    return findings.with_own_equations(FAMILY, written(case), ["lq-open-loop"])


FAMILY: Family = Family(
    model="lq-game",
    title="Linear-quadratic games of N players",
    schema=LqGame,
    template=template("lemmalab.verify.families.lq_games", "lq-game"),
    claims=(*claims.CLAIMS, CVXPY_AGREES),
    quantities=(*solution.QUANTITIES, *multiple_equilibria.QUANTITIES, *followers.QUANTITIES),
    data=(model.A, model.B_i, model.Q_i, model.R_i, model.N_i, model.x0, model.discount, model.discount_rate),
    reported=_REPORTED,
    solvable=shared.solvable,
    topics=topics(
        *("lq-feedback", "lq-open-loop", "lq-scalar"),
        *("lq-deviation", "lq-static-step", "lq-stacked-paths", "lq-costate-root"),
    ),
    parameters={key: Parameter((key,), claims=_COMPARED) for key in ("horizon", "discount")},
    instances=Instances(_draw, sampling.smaller),
    experiment=gradient_play.experiment,
    candidates={claims.GIVEN.id: lambda data: data.player[0].K is not None},
    out_of_scope=findings.discrete_but_for(claims.FEEDBACK, claims.GIVEN),
    precisions=(128, 256, 512, 1024),
    for_case=_for_case,
)
FAMILIES = (FAMILY,)
