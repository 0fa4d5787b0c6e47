"""The record of `quadratic-game`."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.theory.families.lq_games.claims import stating
from lemmalab.theory.families.lq_games.derivations.contents import topics
from lemmalab.verify.engine.family import Family, Instances, Parameter, Reported
from lemmalab.verify.families.lq_games import findings, sampling, tables
from lemmalab.verify.families.lq_games.quadratic import agreement, responses, seeking, solution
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
    players = case["player"]
    for k in range(len(players)) if len(players) > 1 else ():
        kept = [each for each in players if each is not players[k]]
        cut = [
            {"H": np.delete(np.delete(x["H"], k, 0), k, 1).tolist(), "h": np.delete(x["h"], k, 0).tolist()}
            for x in kept
        ]
        yield {**case, "player": [{**each, **own} for each, own in zip(kept, cut, strict=True)]}


FAMILY = Family(
    model="quadratic-game",
    title="Computing the Nash equilibrium of a static quadratic game",
    schema=QuadraticGame,
    template=tables.template("quadratic-game"),
    claims=claims.CLAIMS,
    quantities=(findings.FLOATING, *(x for each in (solution, responses, seeking, agreement) for x in each.QUANTITIES)),
    data=(solution.G, solution.g),
    reported=(
        *(Reported(symbol.name, symbol, essential=True) for symbol in (model.u_i, model.cost_i)),
        *(Reported(each.name, each) for each in (*claims.rates.values(), claims.modulus, claims.seeking_residual)),
    ),
    solvable=stating.solvable,
    topics=topics("lq-best-responses"),
    parameters={
        "relaxation": Parameter(
            ("relaxation",), comparison=stating.up_to(claims.run_rates["relaxed"], claims.rates["relaxed"], "rate")
        )
    },
    instances=Instances(_draw, _reduce),
    experiment=experiment,
    precisions=(128, 256, 512, 1024),
)
