"""The records of `risk-mfg` and `stackelberg-mfg`."""

from dataclasses import replace

from numpy.random import Generator

from lemmalab.theory.core.conclusions import all_of, at_most
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import mean_field as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims.followers import CVXPY_AGREES
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.verify.engine.family import Family, Instances, Parameter, Reported, reported, template
from lemmalab.verify.engine.solve import rates
from lemmalab.verify.families.lq_games import sampling
from lemmalab.verify.families.lq_games.mean_field import followers, solution
from lemmalab.verify.families.lq_games.mean_field.schema import RiskMeanFieldCase, StackelbergMeanFieldCase
from lemmalab.verify.families.lq_games.sampling import Document


def _draw_agents(rng: Generator, progress: float) -> Document:
    n = sampling.states(rng, progress)
    return {
        **{key: sampling.entries(rng, n, n, unit=0.5) for key in ("A", "Gamma")},
        **{key: sampling.inputs(rng, n, 1) for key in ("B", "D", "x0", "eta")},
        **{"Q": sampling.weight(rng, n, 0), "R": int(rng.integers(1, 4)), "horizon": int(rng.integers(1, 5))},
        **{"agents": int(rng.choice([2, 5, 50])), "theta": str(rng.choice(["0", "1/200", "1/40", "-1/4"]))},
    }


def _draw_with_leader(rng: Generator, progress: float) -> Document:
    case = _draw_agents(rng, progress)
    n = len(case["A"])
    leader = {"B": sampling.inputs(rng, n, 1), "Q": sampling.weight(rng, n, 0), "R": 1}
    return {**case, "theta": 0, "leader": {**leader, "target": sampling.inputs(rng, n, 1)}}


# The gains of deviating against c / N and c / N^2, with each c fitted at 1e9 agents.
_FOLLOWER = at_most(model.eps_F, 10**9 * claims.far_F[-1] / model.agents, "eps_F")
_LEADER = at_most(model.eps_S, 10**18 * claims.far_S[-1] / model.agents**2, "eps_S")

RISK = Family(
    model="risk-mfg",
    title="Risk-sensitive mean-field games",
    schema=RiskMeanFieldCase,
    template=template("lemmalab.verify.families.lq_games", "risk-mfg"),
    claims=(claims.RISK_GAIN, claims.RISK_ORDER),
    quantities=solution.AGENTS,
    data=(model.A, model.B, model.D, model.Q, model.R, model.Gamma, model.x0, model.eta, model.theta, model.agents),
    reported=(
        *reported(model.mean_field, model.K, model.offset, model.cost, essential=True),
        *rates(model.contraction),
        Reported("eps_F", solution.asked[model.eps_F].symbol),
    ),
    solvable=shared.solvable,
    topics=topics("lq-risk-mfg"),
    parameters={
        "N": Parameter(("agents",), comparison=_FOLLOWER),
        "theta": Parameter(("theta",), comparison=_FOLLOWER),
    },
    instances=Instances(_draw_agents, sampling.smaller),
    precisions=(128, 256, 512, 1024),
)

STACKELBERG = replace(
    RISK,
    model="stackelberg-mfg",
    title="Stackelberg mean-field games",
    schema=StackelbergMeanFieldCase,
    template=template("lemmalab.verify.families.lq_games", "stackelberg-mfg"),
    claims=(claims.LED_GAIN, claims.LED_ORDER, CVXPY_AGREES),
    quantities=(*solution.AGENTS, *solution.LEADER, *followers.QUANTITIES),
    reported=(
        *RISK.reported,
        *reported(model.plan, model.leader_cost, essential=True),
        Reported("eps_S", solution.asked[model.eps_S].symbol),
    ),
    topics=topics("lq-risk-mfg", "lq-stackelberg-mfg"),
    parameters={"N": Parameter(("agents",), comparison=all_of(_FOLLOWER, _LEADER))},
    instances=Instances(_draw_with_leader, sampling.smaller),
)
FAMILIES = (RISK, STACKELBERG)
