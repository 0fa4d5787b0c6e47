"""The largest stable step in the volunteer game, measured by running mirror descent on it."""

import math
from functools import cache, partial
from statistics import linear_regression

import numpy as np

from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games.descent import METHODS, Method
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.markov_games.games import mirror
from lemmalab.verify.families.markov_games.games.forms import Congestion
from lemmalab.verify.kernel.scalars import Undefined

_NUDGE = 1e-5  # of the start, relative to the equilibrium
_HALVINGS = 24


def _volunteers(players: int) -> Congestion:
    """Staying out pays 0. Volunteering pays 1 alone, -1 with one other and 0 with more."""
    one, local = np.ones((1, 1)), np.array([[[0.0, 0.0], [1.0, -1.0]]])
    return Congestion(0.0, one[0], (players,), one, np.zeros((1, 2, 1)), local, None, one)


@cache
def stable_step(method: Method, players: int) -> float:
    """The largest step at which two iterations bring a symmetric start near p = 1/N nearer to it, by bisection."""
    if players < 2:
        raise Undefined("the volunteer game needs two players")
    p, low, high = (1 + _NUDGE) / players, 1e-3 / players, 100.0
    start = mirror.first(_volunteers(players), [np.array([[[1 - p, p]]])], method)
    for _ in range(_HALVINGS):
        eta = math.sqrt(low * high)
        later = [each.play.policy[0][0, 0, 1] for each in mirror.iterates(start, eta, 2)]
        nearer = max(abs(players * each - 1) for each in later) < _NUDGE
        low, high = (eta, high) if nearer else (low, eta)
    return low


def _slope(view: View, method: Method) -> float:
    points = [(math.log(size), math.log(stable_step(method, size))) for size in view.data.pmd.sizes]
    return linear_regression(*zip(*points, strict=True)).slope


def _at_case(view: View, method: Method) -> float:
    return stable_step(method, int(view[g.N]))


QUANTITIES = (
    *(Quantity(method.slope, partial(_slope, method=method), floating=True) for method in METHODS),
    *(Quantity(method.stable_step, partial(_at_case, method=method), floating=True) for method in METHODS),
)
