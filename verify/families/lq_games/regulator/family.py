"""The record of `lqr`."""

from numpy.random import Generator

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import regulator as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.derivations import normal_forms
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.verify.engine.family import Family, Instances, Parameter, reported, template
from lemmalab.verify.engine.solve import rates
from lemmalab.verify.families.lq_games import findings, sampling
from lemmalab.verify.families.lq_games.regulator import cross_checks, solution
from lemmalab.verify.families.lq_games.regulator.schema import Lqr


def _draw(rng: Generator, progress: float) -> sampling.Document:
    n = sampling.states(rng, progress)
    m = int(rng.integers(1, n + 1))
    case = {"A": sampling.entries(rng, n, n, most=4, unit=0.5), "B": sampling.inputs(rng, n, m)}
    case |= {"Q": sampling.weight(rng, n, int(rng.integers(2))), "R": sampling.weight(rng, m, 1)}
    if rng.random() < 0.3:
        case |= {"N": sampling.entries(rng, n, m, most=1, unit=0.25), "discount": "9/10"}
    return {**case, "K": sampling.entries(rng, m, n, unit=0.5)}


def written(case: Lqr) -> normal_forms.Written:
    """The case's model as a `dynamic-game`."""
    return normal_forms.regulator(**case.timing, crossed=case.N is not None)


FAMILY: Family = Family(
    model="lqr",
    title="The linear-quadratic regulator",
    schema=Lqr,
    template=template("lemmalab.verify.families.lq_games", "lqr"),
    claims=claims.CLAIMS,
    quantities=(*solution.QUANTITIES, *cross_checks.QUANTITIES),
    data=(model.A, model.B, model.Q, model.R, model.N, model.x0, model.discount, model.discount_rate),
    reported=(
        *reported(model.P, model.K, essential=True),
        *rates(model.spectral_radius),
        *reported(model.cost, model.epsilon),
    ),
    solvable=shared.solvable,
    topics=topics("lq-regulator", "lq-one-stage", "lq-policy-step"),
    parameters={"discount": Parameter(("discount",), claims=(claims.POLICY_ITERATION.id,))},
    instances=Instances(_draw, sampling.smaller),
    candidates={claims.GIVEN.id: lambda data: data.K is not None},
    out_of_scope=findings.discrete_but_for(claims.GIVEN),
    precisions=(128, 256, 512, 1024),
    for_case=lambda case: findings.with_own_equations(FAMILY, written(case)),
)
FAMILIES = (FAMILY,)
