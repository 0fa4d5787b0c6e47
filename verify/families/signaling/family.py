"""The records that the engine finds."""

from collections.abc import Sequence
from typing import Any

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.conclusions import at_most
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.claims import cheap_talk as talk
from lemmalab.theory.families.signaling.claims import finite, online, quadratic
from lemmalab.theory.families.signaling.claims import gaussian as sit
from lemmalab.theory.families.signaling.claims import senders as several
from lemmalab.theory.families.signaling.claims.shared import derivation
from lemmalab.theory.families.signaling.stage import A, Sigma, W
from lemmalab.verify.engine.family import Family, Parameter, reported, template
from lemmalab.verify.engine.solve import Rate
from lemmalab.verify.families.signaling import cheap_talk, senders
from lemmalab.verify.families.signaling.finite import best_responses, bimatrix
from lemmalab.verify.families.signaling.finite import persuasion as finite_persuasion
from lemmalab.verify.families.signaling.finite import schema as finite_schema
from lemmalab.verify.families.signaling.gaussian import noiseless, persuasion, program, rules, sensor, source, static
from lemmalab.verify.families.signaling.gaussian.schema import Persuasion, Sensor
from lemmalab.verify.families.signaling.instances import INSTANCES
from lemmalab.verify.families.signaling.online import game, runs
from lemmalab.verify.families.signaling.quadratic import active_sets, outcomes
from lemmalab.verify.families.signaling.quadratic.schema import StackelbergCase

# An unstable source's costs can span many orders of magnitude.
_WIDE = (128, 512, 2048)
_TOPICS = {
    "costs": "signaling-costs",
    "sensor": "signaling-sensor",
    "duality": "signaling-duality",
    "rule": "signaling-rule",
    "regret": "signaling-regret",
    "senders": "signaling-senders",
    "deviation": "signaling-deviation",
    "partition": "cheap-talk",
    "leader": "quadratic-leader",
}


def _family(model: str, title: str, derivations: Sequence[str] = (), **fields: Any) -> Family:
    return Family(
        model=model,
        title=title,
        template=template(__package__, model),
        topics={_TOPICS[name]: derivation(name) for name in derivations},
        instances=INSTANCES[model],
        **fields,
    )


def _offers(data: Any) -> bool:
    return data.candidate is not None


_COSTS = (
    *reported(g.J_best, essential=True, rough=True),
    *reported(g.J_none, g.J_full),
    *reported(g.K, g.V, listed=True),
)
_RULE = (
    *reported(g.L, g.N, g.P, listed=True),
    *reported(g.receiver_cost, g.candidate_cost),
    *reported(g.shortfall, rough=True),
)
_GAUSSIAN: dict[str, Any] = {
    "solvable": g.reacts,
    "candidates": {sit.CANDIDATE.id: _offers},
    "parameters": {
        "horizon": Parameter(
            ("horizon",),
            comparison=at_most(
                g.least_or_bounds, fn.minimum(g.J_none, g.J_full), "least cost, against disclosing all or nothing"
            ),
        )
    },
    "precisions": _WIDE,
}

FAMILIES = (
    _family(
        "gaussian-signaling",
        "Gaussian persuasion, over one stage or many",
        ("costs", "duality", "rule"),
        schema=Persuasion,
        claims=(
            *(sit.COST_IDENTITY, sit.WEAK_DUALITY, sit.SDP_VALUE, sit.STATIC_EIGENVALUES, sit.NOISY_OPTIMAL),
            *(sit.NOISELESS_OPTIMAL, sit.FULL_DISCLOSURE, sit.ROBUST_MINIMAX, sit.COMMITMENT, sit.RULE_IS_NASH),
            sit.CANDIDATE,
        ),
        quantities=tuple(
            each for part in (source, persuasion, program, rules, static, noiseless) for each in part.QUANTITIES
        ),
        data=(Sigma, A, W, *persuasion.DATA),
        reported=(
            *_COSTS,
            *reported(g.eigenvalues, g.signal_rank, g.S_best, g.receiver_range, g.type_weights),
            *_RULE,
        ),
        **_GAUSSIAN,
    ),
    _family(
        "lqg-signaling",
        "A sensor that informs a controller with another objective",
        ("sensor", "duality", "rule"),
        schema=Sensor,
        claims=(
            *(sit.SENSOR_COST_IDENTITY, sit.WEAK_DUALITY, sit.SDP_VALUE, sit.NOISY_OPTIMAL, sit.SENSOR_OPTIMAL),
            *(sit.FULL_DISCLOSURE, sit.CANDIDATE),
        ),
        quantities=tuple(each for part in (source, sensor, program, rules) for each in part.QUANTITIES),
        data=(Sigma, A, W, *sensor.DATA),
        reported=(*_COSTS, *_RULE),
        **_GAUSSIAN,
    ),
    _family(
        "online-signaling",
        "Signaling to a receiver whose type changes",
        ("costs", "regret"),
        schema=game.OnlineCase,
        claims=(online.FULL, online.BANDIT),
        quantities=(*game.QUANTITIES, *runs.QUANTITIES),
        data=(Sigma, online.N),
        reported=(
            *reported(online.G, online.best_fixed, essential=True),
            *reported(online.regret, rough=True),
            *reported(online.bound, online.eta, online.bandit_bound, online.delta, online.eta_bandit),
        ),
        solvable=g.reacts,
        parameters={"rounds": Parameter(("rounds",), claims=(online.FULL.id, online.BANDIT.id))},
        experiment=runs.experiment,
    ),
    _family(
        "multi-sender-signaling",
        "Several senders before one receiver",
        ("costs", "senders", "deviation"),
        schema=senders.Senders,
        claims=(several.EQUILIBRIUM, several.FULL_DISCLOSURE, several.COMPETITION),
        quantities=tuple(each for part in (source, persuasion, program, rules, senders) for each in part.QUANTITIES),
        data=(Sigma, A, W),
        reported=(
            *reported(several.cost, essential=True),
            Rate(several.gain.name, several.gain, essential=True, rough=True),
            *reported(several.stage_gain),
            *reported(several.receiver_cost, essential=True),
            *reported(several.cooperative, rough=True),
            *reported(several.cooperative_range),
        ),
        solvable=g.reacts,
        precisions=_WIDE,
    ),
    _family(
        "cheap-talk",
        "Cheap talk about a uniform state",
        ("partition",),
        schema=cheap_talk.Talk,
        claims=(talk.PARTITION, talk.COMMITMENT),
        quantities=cheap_talk.QUANTITIES,
        data=(talk.b,),
        reported=reported(
            talk.most, talk.boundaries, talk.actions, talk.receiver_costs, talk.sender_costs, talk.committed
        ),
        solvable=cheap_talk.solvable,
        parameters={"bias": Parameter(("bias",), claims=(talk.COMMITMENT.id,))},
    ),
    _family(
        "bimatrix-stackelberg",
        "A leader who commits to a mixture of rows",
        schema=finite_schema.Bimatrix,
        claims=(
            *(finite.DEFINITION, finite.VALUES_AGREE, finite.ATTAINED, finite.BEATS_NASH, finite.PESSIMIST_BEATS_NASH),
            *(finite.CVXPY_AGREES, finite.LEADER_CANDIDATE),
        ),
        quantities=bimatrix.QUANTITIES,
        data=bimatrix.DATA,
        reported=(
            *reported(finite.optimistic, finite.mixture, finite.pessimistic, finite.attained, essential=True),
            *reported(finite.pure_optimistic, finite.pure_pessimistic, finite.candidate_value, g.shortfall),
        ),
        solvable=best_responses.solvable,
        candidates={finite.LEADER_CANDIDATE.id: _offers},
    ),
    _family(
        "finite-persuasion",
        "Persuasion with finitely many states and actions",
        schema=finite_schema.Persuasion,
        claims=(finite.PERSUASION_VALUE, finite.VALUES_AGREE, finite.COMMITMENT, finite.SENDER_CANDIDATE),
        quantities=finite_persuasion.QUANTITIES,
        data=finite_persuasion.DATA,
        reported=(
            *reported(finite.optimistic, finite.scheme, finite.pessimistic, essential=True),
            *reported(finite.none, finite.full, finite.candidate_value, g.shortfall),
        ),
        solvable=best_responses.solvable,
        candidates={finite.SENDER_CANDIDATE.id: _offers},
    ),
    _family(
        "quadratic-stackelberg",
        "A quadratic leader and its followers",
        ("leader",),
        schema=StackelbergCase,
        claims=(
            *(quadratic.REACTION, quadratic.LEADER_OPTIMAL, quadratic.BEATS_NASH, quadratic.INCENTIVE),
            *(quadratic.CVXPY_AGREES, quadratic.CANDIDATE, quadratic.CANDIDATE_REACTION),
        ),
        quantities=(*active_sets.QUANTITIES, *outcomes.QUANTITIES),
        data=(quadratic.H, quadratic.h, quadratic.c),
        reported=(
            *reported(quadratic.least, essential=True),
            *reported(quadratic.action, quadratic.cost, quadratic.gain, quadratic.offset, quadratic.nash_cost),
            *reported(
                quadratic.team_cost, quadratic.Theta, quadratic.candidate_cost, g.shortfall, quadratic.candidate_saving
            ),
        ),
        solvable=quadratic.solvable,
        candidates={
            quadratic.CANDIDATE.id: _offers,
            quadratic.CANDIDATE_REACTION.id: lambda data: bool(data.candidate and data.candidate.reaction),
        },
    ),
)
