"""The records that the engine finds."""

from typing import Any

from lemmalab.theory.core.conclusions import all_of, at_most
from lemmalab.theory.families.markov_games import competition as c
from lemmalab.theory.families.markov_games import descent as d
from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games import mean_field as m
from lemmalab.theory.families.markov_games import network as n
from lemmalab.theory.families.markov_games.claims import competition, descent, games, network
from lemmalab.theory.families.markov_games.claims import mean_field as crowds
from lemmalab.theory.families.markov_games.derivations.topics import TOPICS
from lemmalab.verify.engine.family import Family, Instances, Parameter, Reported, reported, template
from lemmalab.verify.engine.quantities import by_formula, on_request
from lemmalab.verify.families.markov_games import experiments, instances, members
from lemmalab.verify.families.markov_games.games import (
    constants,
    correlated,
    evaluation,
    fitted_q,
    potential,
    runs,
    sample_bound,
    volunteers,
    zero_sum,
)
from lemmalab.verify.families.markov_games.games.schema import CongestionGame, MarkovGame
from lemmalab.verify.families.markov_games.learning import lazy, mean_field, sampled
from lemmalab.verify.families.markov_games.learning import network as chains
from lemmalab.verify.families.markov_games.learning.schema import MeanFieldGame, NetworkedMdp


def _family(model: str, *topics: str, **fields: Any) -> Family:
    derivations = {name: TOPICS[name] for name in (f"markov-{topic}" for topic in topics)}
    return Family(model, template=template(__package__, model), solvable=g.valid, topics=derivations, **fields)


_OF_RUNS = {
    name: on_request(symbol, f"pmd.{method.eta.name}")
    for method in d.METHODS
    for name, symbol in (
        *((each.name, each) for each in (method.regret, method.final_gap, method.final_policy)),
        (method.bound.name, runs.BOUND[method]),
        *([(d.c.name, d.c), ("c_lower", d.c_proved)] if method is d.KL else []),
    )
}
_QUICKLY = {runs.RUN[method]: runs.QUICK_RUN[method] for method in d.METHODS}
_OF_CRITICS = {symbol.name: on_request(symbol, "features") for symbol in (n.critic_limit, n.actor_drift)}

_GAME_TOPICS = ("values", "improvement", "regret", "orders", "thresholds")
_GAME_QUANTITIES = (
    *by_formula(g.FORMULAS, d.FORMULAS),
    *(each for module in (members, evaluation, potential, constants, runs, volunteers) for each in module.QUANTITIES),
    *_OF_RUNS.values(),
)
_GAME_REPORTED = (
    *reported(g.value, g.q_avg, g.best_response_value, g.gap, g.nash_gap, essential=True),
    *reported(g.is_mpg, g.stage_games_potential, g.phi_span, g.kappa_tilde, g.kappa),
    *(Reported(name, quantity.symbol, setting=_QUICKLY) for name, quantity in _OF_RUNS.items()),
)
_GAME_DATA = (g.gamma, g.rho, g.policy, g.epsilon, g.N, g.A_sum, g.L, d.T, d.KL.eta, d.EUCLIDEAN.eta)
_GAME_CLAIMS = (
    games.NASH,
    games.PERFORMANCE_DIFFERENCE,
    games.NASH_AS_PRINTED,
    games.IS_POTENTIAL,
    games.STAGES_SUFFICE,
)
_DESCENT_CLAIMS = (*descent.IMPROVEMENT, *descent.REGRET, descent.TABLE_ORDERS, descent.STEP_THRESHOLD)
_GAME_PARAMETERS = {
    "T": Parameter(("pmd.T",), claims=tuple(claim.id for claim in descent.REGRET)),
    **{
        method.eta.name: Parameter((f"pmd.{method.eta.name}",), claims=(claim.id,))
        for method, claim in zip(d.METHODS, descent.REGRET, strict=True)
    },
}
_STABLE_STEPS = all_of(*(at_most(x.stable_step, x.threshold, f"largest stable {x.title} step") for x in d.METHODS))

_MARKOV = _family(
    "markov-game",
    *_GAME_TOPICS,
    "fitted-q",
    "samples",
    title="Discounted Markov games, with a table over joint actions",
    schema=MarkovGame,
    claims=(
        *_GAME_CLAIMS,
        games.PURE_CYCLES_SUFFICE,
        *_DESCENT_CLAIMS,
        competition.SHAPLEY,
        competition.FITTED_Q,
        competition.FITTED_Q_SAMPLES,
        competition.NO_REGRET_CCE,
        competition.NO_REGRET_CE,
        competition.JOINT,
    ),
    quantities=(
        *_GAME_QUANTITIES,
        *by_formula(c.FORMULAS),
        *(each for module in (zero_sum, fitted_q, sample_bound, correlated) for each in module.QUANTITIES),
    ),
    reported=(
        *_GAME_REPORTED,
        *reported(c.shapley_value, c.sample_bound, c.failure_chance, rough=True),
        *reported(c.ce_welfare, c.cce_welfare),
    ),
    data=_GAME_DATA,
    parameters={
        **_GAME_PARAMETERS,
        "K": Parameter(("fitted_q.K",), claims=(competition.FITTED_Q.id,)),
        "samples": Parameter(("fitted_q.samples",), claims=(competition.FITTED_Q_SAMPLES.id,)),
    },
    instances=Instances(instances.markov_game, instances.smaller_dense),
    experiment=experiments.mirror_descent,
    candidates={
        games.NASH.id: lambda data: "epsilon" in data.model_fields_set and data.joint_policy is None,
        competition.JOINT.id: lambda data: data.joint_policy is not None,
    },
)

_CONGESTION = _family(
    "congestion-game",
    *_GAME_TOPICS,
    title="Congestion games with many players, in structured form",
    schema=CongestionGame,
    claims=(*_GAME_CLAIMS, games.STRUCTURED, *_DESCENT_CLAIMS, descent.STEP_SLOPES),
    quantities=_GAME_QUANTITIES,
    reported=_GAME_REPORTED,
    data=_GAME_DATA,
    parameters={**_GAME_PARAMETERS, "N": Parameter(("population.*.count",), comparison=_STABLE_STEPS)},
    instances=Instances(instances.congestion_game, instances.smaller_congestion),
    experiment=experiments.mirror_descent,
    candidates={games.NASH.id: lambda data: "epsilon" in data.model_fields_set},
)

_NETWORKED = _family(
    "networked-mdp",
    "critic",
    "lazy",
    title="Networked MDPs under the average reward",
    schema=NetworkedMdp,
    claims=(
        network.POLICY_GRADIENT,
        network.STEP_SIZES,
        network.REST_POINT,
        network.CRITIC,
        network.CONSENSUS,
        network.ONE_ENTRY,
        network.ROW_STOCHASTIC,
        network.ACTOR_UNBIASED,
        network.COUPLED,
        network.LAZY,
    ),
    quantities=(
        *by_formula(n.FORMULAS),
        *(each for module in (members, chains, sampled, lazy) for each in module.QUANTITIES),
        *_OF_CRITICS.values(),
    ),
    reported=(
        *reported(n.stationary, n.average_reward, n.relative_q, n.policy_gradient, essential=True),
        *reported(n.consensus_rate),
        *(Reported(name, quantity.symbol) for name, quantity in _OF_CRITICS.items()),
    ),
    data=(g.N, g.policy),
    parameters={"steps": Parameter(("learning.steps",), claims=(network.CONSENSUS.id, network.ONE_ENTRY.id))},
    instances=Instances(instances.networked_mdp, instances.smaller_dense),
    experiment=experiments.actor_critic,
)

_MEAN_FIELD = _family(
    "tabular-mfg",
    "mean-field",
    title="Tabular mean-field games with Boltzmann policies",
    schema=MeanFieldGame,
    claims=(crowds.CONTRACTION, crowds.BOUNDS, crowds.SINGLE_PATH),
    quantities=(*by_formula(m.FORMULAS), *members.QUANTITIES, *mean_field.QUANTITIES),
    reported=(
        *reported(m.contraction, essential=True),
        *reported(m.mean_field, m.policy, m.exploitability, rough=True),
    ),
    data=(g.gamma, m.temperature, m.mixing),
    parameters={
        "steps": Parameter(("learning.steps",), claims=(crowds.SINGLE_PATH.id,)),
        "temperature": Parameter(("temperature",), claims=(crowds.BOUNDS.id,)),
    },
    instances=Instances(instances.mean_field_game, instances.smaller_mean_field),
    experiment=experiments.single_path,
)

FAMILIES = (_MARKOV, _CONGESTION, _NETWORKED, _MEAN_FIELD)
