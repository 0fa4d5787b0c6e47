"""The record of `quadratic-game`."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from lemmalab.theory.core.conclusions import up_to
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.verify.engine.family import Family, Instances, Parameter, reported, template
from lemmalab.verify.engine.reduction import one_fewer, without
from lemmalab.verify.engine.solve import Rate, rates
from lemmalab.verify.families.lq_games import sampling
from lemmalab.verify.families.lq_games.quadratic import agreement, best_responses, extremum_seeking, solution
from lemmalab.verify.families.lq_games.quadratic.experiment import experiment
from lemmalab.verify.families.lq_games.quadratic.schema import QuadraticGame
from lemmalab.verify.families.lq_games.sampling import Document


def _draw(rng: Generator, progress: float) -> Document:
    m, most, players = sampling.states(rng, progress) + 1, rng.choice([2, 8]), []
    for k in range(m):
        H = np.zeros((m, m), dtype=int)
        H[k] = H[:, k] = sampling.entries(rng, m)
        H[k, k] = rng.integers(1, most)
        players.append({"name": "abcd"[k], "H": H.tolist(), "h": sampling.entries(rng, m)})
    memory = [[1], ["2/3", "1/3"], ["3/2", "-1/2"]][rng.integers(3)]
    return {"player": players, "relaxation": str(rng.choice(["1", "1/2", "5/4"])), "memory": memory}


def _reduce(case: Document) -> Iterator[Document]:
    return (without(fewer, k, ("H", "h"), ("H",)) for k, fewer in enumerate(one_fewer(case, "player")))


FAMILY = Family(
    model="quadratic-game",
    title="Computing the Nash equilibrium of a static quadratic game",
    schema=QuadraticGame,
    template=template("lemmalab.verify.families.lq_games", "quadratic-game"),
    claims=claims.CLAIMS,
    quantities=tuple(x for each in (solution, best_responses, extremum_seeking, agreement) for x in each.QUANTITIES),
    data=(solution.G, solution.g),
    reported=(
        *reported(model.u_i, model.cost_i, essential=True),
        # The random scheme's matrix is soon so large that only double precision is used, which more bits do not help.
        *(Rate(symbol.name, symbol, rough=scheme == "random") for scheme, symbol in claims.rates.items()),
        *rates(claims.modulus),
        *reported(claims.seeking_residual),
    ),
    solvable=shared.solvable,
    topics=topics("lq-best-responses"),
    parameters={
        "relaxation": Parameter(
            ("relaxation",), comparison=up_to(claims.run_rates["relaxed"], claims.rates["relaxed"], "rate")
        )
    },
    instances=Instances(_draw, _reduce),
    experiment=experiment,
    precisions=(128, 256, 512, 1024),
)
FAMILIES = (FAMILY,)
