"""The record of `lq-zero-sum`."""

from numpy.random import Generator

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.claims import zero_sum as claims
from lemmalab.theory.families.lq_games.derivations import normal_forms
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.verify.engine.family import Family, Instances, Parameter, Reported, reported, template
from lemmalab.verify.families.lq_games import findings, sampling
from lemmalab.verify.families.lq_games.zero_sum import cross_checks, gradient, solution
from lemmalab.verify.families.lq_games.zero_sum.experiment import experiment
from lemmalab.verify.families.lq_games.zero_sum.schema import ZeroSum


def _draw(rng: Generator, progress: float) -> sampling.Document:
    n = sampling.states(rng, progress)
    case = {"A": sampling.entries(rng, n, n, unit=0.5), "Q": sampling.weight(rng, n, 1), "R": int(rng.integers(1, 3))}
    return {**case, **{key: sampling.inputs(rng, n, 1) for key in "BD"}, "gamma": int(rng.choice([1, 2, 3, 5, 9, 20]))}


FAMILY: Family = Family(
    model="lq-zero-sum",
    title="Zero-sum, H-infinity and risk-sensitive control",
    schema=ZeroSum,
    template=template("lemmalab.verify.families.lq_games", "lq-zero-sum"),
    claims=claims.CLAIMS,
    quantities=(*solution.QUANTITIES, *cross_checks.QUANTITIES, *gradient.QUANTITIES),
    data=(model.A, model.B, model.D, model.Q, model.R, model.gamma, model.x0),
    reported=(
        *reported(model.P, model.K, model.L, model.risk_cost, essential=True),
        Reported("gamma_star", model.gamma_star, rough=True),
        Reported("cost", model.cost),
    ),
    solvable=shared.solvable,
    topics=topics("lq-saddle", "lq-policy-gradient"),
    parameters={"gamma": Parameter(("gamma",), claims=(claims.HINF.id,))},
    instances=Instances(_draw, sampling.smaller),
    experiment=experiment,
    out_of_scope=findings.discrete_but_for(claims.HINF),
    precisions=(128, 256, 512, 1024),
    for_case=lambda case: findings.with_own_equations(FAMILY, normal_forms.zero_sum(continuous=case.continuous)),
)
FAMILIES = (FAMILY,)
