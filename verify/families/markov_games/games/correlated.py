"""Correlated and coarse correlated equilibria: their range of welfare, and how near Hedge comes to them."""

import math
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import competition as c
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.programs import optimum
from lemmalab.verify.engine.quantities import finding, require
from lemmalab.verify.families.markov_games import arrays, mdp, precision
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games.evaluation import GAME, START, best_deviation
from lemmalab.verify.families.markov_games.games.forms import Dense, members
from lemmalab.verify.families.markov_games.members import position
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.conic import linear_program
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, GaveUp, Scalar

_AVERAGE = Symbol("average play", "", "the time average of Hedge's product laws")
_FLOAT_AVERAGE = Symbol("average play in floats", "", "the same in floating point")
_JOINT = Symbol("the joint policy's gaps", "", "each player's gain from leaving the joint policy, and how")
_MOST_VARIABLES, _MOST_DEVIATIONS = 256, 300  # of a linear program
_MOST_SWAPS = 2 * 10**7
_MOST_FLOAT_WORK = 10**10
_ROUNDS = 1000


def _swaps(game: Dense, player: int) -> tuple[Array, Array]:
    """The gain of each swap deviation, and the joint action that it starts from.

    The gains are indexed [recommended][played][others], and the joint actions [recommended][others].
    """
    reward = game.split(game.rewards[player], player)[0]
    return reward[None] - reward[:, None], game.split(np.arange(game.P.shape[1])[None], player)[0]


def _gains(game: Dense, *, coarse: bool) -> Array:
    """A row for each deviation, whose product with a law of joint actions is the gain from it."""
    rows = []
    for player, count in enumerate(game.actions):
        gains, joint = _swaps(game, player)
        own = arrays.filled((1 if coarse else count, count, joint.size), 0, gains)
        for recommended in range(count):
            own[0 if coarse else recommended][:, joint[recommended]] = gains[recommended]
        rows += [row for row in own.reshape(-1, joint.size) if (row > 0).any()]
    return np.array(rows).reshape(len(rows), game.P.shape[1])


def _welfare(view: View, *, coarse: bool) -> Matrix:
    require(view, c.one_state, "the game has several states")
    game = view[GAME]
    welfare = game.rewards.sum(0)[0]
    if not np.ptp(welfare):  # an equilibrium exists, and the program would be as degenerate as can be
        return arrays.matrix(welfare[[0, 0]])
    deviations = sum(count if coarse else count**2 for count in game.actions)
    if game.P.shape[1] > _MOST_VARIABLES or deviations > _MOST_DEVIATIONS:
        raise GaveUp(
            f"the exact program is limited to {_MOST_VARIABLES} joint actions and {_MOST_DEVIATIONS} deviations"
        )
    gains = _gains(game, coarse=coarse)
    rows: list[Any] = [("zero", arrays.matrix(arrays.filled((1, len(welfare)), 1, welfare)), Matrix.of([[-ONE]]))]
    rows += [("nonnegative", arrays.matrix(-gains), Matrix.zeros(len(gains)))] if len(gains) else []
    cost = arrays.matrix(welfare)
    least = optimum(view, "min", linear_program(cost, *rows)).value
    return Matrix.of([[least], [-optimum(view, "max", linear_program(-cost, *rows)).value]])


def hedge(game: Dense, start: list[Array], eta: Any, rounds: int, watch: precision.Watch | None = None) -> Array:
    """The time average of Hedge's product laws over the rounds, with the start as the first."""
    tables = [game.split(own, k)[0] * eta for k, own in enumerate(game.rewards)]
    laws, logits, total = start, [np.log(law[0]) for law in start], 0
    nobody = [arrays.filled((1, 1), 1, start[0])]
    for done in range(1, rounds + 1):
        total = arrays.product_law(laws)[0] + total
        for k, table in enumerate(tables):
            logits[k] = logits[k] + table @ arrays.product_law(laws[:k] + laws[k + 1 :] or nobody)[0]
        laws = []
        for own in logits:
            top = own.argmax()
            own -= own[top]
            own[top] = 0 if arrays.is_float(own) else arb(0)
            weights = np.exp(own)
            laws.append((weights / weights.sum())[None])
        if watch and (done % 8 == 0 or done == rounds):
            watch(done, np.concatenate(logits))
    return np.asarray(total) / rounds


def _hedge_in_balls(view: View, watch: precision.Watch) -> Array:
    start = [arrays.balls(own) for own in members(view[START])]
    return hedge(view[GAME].converted(arrays.balls), start, arb(view[c.hedge_eta]), int(view[c.hedge_T]), watch)


def _hedge_in_floats(view: View) -> Array:
    game, start = view[GAME].converted(arrays.floats), [arrays.floats(own) for own in members(view[START])]
    eta, rounds = arrays.floats(view[c.hedge_eta]), int(view[c.hedge_T])
    average, other = (hedge(game, own, eta, rounds) for own in (start, precision.nudged(start)))
    if not np.abs(average - other).sum() <= precision.AGREEMENT:
        raise GaveUp(f"{precision.SENSITIVE}; lower pmd.T or pmd.eta_kl")
    return arrays.balls(average)


def _average(view: View) -> Array:
    require(view, c.one_state, "the game has several states")
    require(view, c.interior, "Hedge needs a policy with no zero probability")
    game = view[GAME]
    rounds, work = int(view[c.hedge_T]), 4 * game.rewards.size + 40 * sum(game.actions)
    if game.P.shape[1] * max(game.actions) > _MOST_SWAPS:
        raise GaveUp("the table of all swaps of actions is past the limit")
    view[c.hedge_eta]
    try:
        return precision.enclosed(view, partial(_hedge_in_balls, view), rounds, work)
    except GaveUp:
        if rounds * work > _MOST_FLOAT_WORK:
            raise
        return view[_FLOAT_AVERAGE]


def _violation(view: View, *, coarse: bool) -> Scalar:
    game, law, worst = view[GAME], view[_AVERAGE], []
    for player in range(len(game.actions)):
        gains, joint = _swaps(game, player)
        mean = (gains * law[joint][:, None]).sum(-1)
        worst.append(arrays.largest(mean.sum(0) if coarse else mean))
    return arrays.largest(np.array(worst))


def _eta(view: View) -> Scalar:
    """pmd.eta_kl, or by default the step that minimises the regret bound from a uniform start, to three digits."""
    if view.data.pmd.eta_kl is not None:
        return scalars.exact(view.data.pmd.eta_kl)
    game = view[GAME]
    best = math.sqrt(8 * math.log(max(2, *game.actions)) / int(view[c.hedge_T]))
    return scalars.exact(Fraction(f"{best:.3g}")) / (max(map(np.ptp, game.rewards)) or ONE)


def _joint(view: View) -> tuple[Array, list[Array]]:
    """Each player's gain from a best response to the others' marginal of the joint policy."""
    game, joint = view[GAME], view.data.joint_policy
    joint = arrays.product_law(members(view[START])) if joint is None else joint
    facing = (game.against(k, game.split(joint, k).sum(1)) for k in range(len(game.actions)))
    values, choices = zip(*(mdp.optimal(problem, game.gamma) for problem in facing), strict=True)
    return (np.concatenate(values) - game.values(joint)) @ game.rho, members(choices)


QUANTITIES = (
    Quantity(c.one_state, lambda v: finding(len(v[GAME].P) == 1, f"it has {len(v[GAME].P)}")),
    Quantity(c.ce_welfare, partial(_welfare, coarse=False), id="ce-welfare"),
    Quantity(c.cce_welfare, partial(_welfare, coarse=True), id="cce-welfare"),
    Quantity(c.hedge_T, lambda v: fmpq(v.data.pmd.T if "T" in v.data.pmd.model_fields_set else _ROUNDS)),
    Quantity(c.hedge_eta, _eta),
    Quantity(c.least_mass, lambda v: v[START][position(v)].min()),
    Quantity(c.reward_span, lambda v: np.ptp(v[GAME].rewards[position(v)])),
    Quantity(_AVERAGE, _average),
    Quantity(_FLOAT_AVERAGE, _hedge_in_floats, floating=True),
    Quantity(c.cce_violation, partial(_violation, coarse=True)),
    Quantity(c.ce_violation, partial(_violation, coarse=False)),
    Quantity(_JOINT, _joint),
    Quantity(c.joint_gap, lambda v: arrays.largest(v[_JOINT][0])),
    Quantity(c.joint_deviation, lambda v: best_deviation(v, *v[_JOINT])),
)
