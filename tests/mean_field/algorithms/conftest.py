from fractions import Fraction
from types import SimpleNamespace

import games
import numpy as np
import pytest

from lemmalab.verify.families.mean_field.algorithms.drifted import Means, Problem
from lemmalab.verify.families.mean_field.algorithms.game import Agent
from lemmalab.verify.files.case_files import parse_case


def floats(case):
    agents = []
    for given, own in zip(case.data.population, games.arrays(case), strict=True):
        K0 = np.array([[float(Fraction(x)) for x in row] for row in given.K0]) if given.K0 else 0 * own.B.T
        data = (own.A, own.B, own.Q, own.CU, own.W, own.omega, K0, np.array(own.CZ), np.array(own.beta))
        agents.append(Agent(own.name, *data))
    return tuple(agents)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def reference():
    """A reference case's game, by name."""
    return lambda name: floats(games.case(name))


@pytest.fixture
def first_round(reference):
    """A population's problem in a reference case, against F = 0 and C = 0."""

    def build(name, l=0):
        game = reference(name)
        n = len(game) * len(game[0].A)
        return Problem(game[l], Means(game, np.zeros((n, n)), np.zeros(n)))

    return build


@pytest.fixture
def drawn(rng):
    """A random problem of given sizes, a stabilising gain, and the cost from a dense Lyapunov equation."""

    def build(L, m, p, drift=False):
        game = floats(parse_case(games.random_document(rng, L, m, inputs=(p, 1, 2)), "random"))
        F, C = rng.standard_normal((m * L, m * L)), drift * rng.standard_normal(m * L)
        F *= 0.7 / np.abs(np.linalg.eigvals(F)).max()
        K = rng.standard_normal((p, m * (L + 1)))
        K *= 0.2 / np.linalg.norm(game[0].B @ K, 2)
        system = games.extended(game, 0, F)

        def cost(gain, offset=None):
            return games.dense_cost(system, gain, np.zeros(p) if offset is None else offset, C)

        return SimpleNamespace(problem=Problem(game[0], Means(game, F, C)), K=K, system=system, C=C, cost=cost)

    return build
