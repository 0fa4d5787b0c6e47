"""The least span of a stage potential, and the mismatch coefficients."""

import math
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import game as g
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.programs import optimum
from lemmalab.verify.families.markov_games import arrays, mdp
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games import forms
from lemmalab.verify.families.markov_games.games.evaluation import GAME
from lemmalab.verify.families.markov_games.games.potential import TABLE, potential_of, uncontrolled
from lemmalab.verify.kernel.conic import linear_program
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undefined

_VISITS = Symbol("most visits", "D", "the largest visitation of each state under any policy")
_EXACT_STATES = 10
_MOST_PROGRAM_ENTRIES = 10**6
_MOST_LOADS = 5 * 10**6
_MOST_VISIT_WORK = 10**8
_MOST_MAX_PLUS = {np.int64: 10**10, object: 10**8}


def _best_split(sums: Array) -> int:
    """The maximum of sum_f sums[f, k_f] over loads k_f that add up to all the players, by max-plus products."""

    def joined(best: Array, own: Array) -> Array:
        return np.array([(best[: k + 1] + own[k::-1]).max() for k in range(len(own))], dtype=own.dtype)

    return int(sums[0, -1] if len(sums) == 1 else (reduce(joined, sums[:-1]) + sums[-1, ::-1]).max())


def _rosenthal_span(rewards: Array) -> fmpq:
    """The largest span of Rosenthal's potential in a state, computed in integers over a common denominator."""
    states, facilities, players = rewards.shape
    scale = math.lcm(*{int(entry.q) for entry in rewards.flat})
    sums = np.frompyfunc(int, 1, 1)(np.concatenate([rewards[..., :1] * 0, rewards * scale], axis=2)).cumsum(2)
    kind = np.int64 if np.abs(sums).max() * facilities < 2**62 else object
    if states * (facilities - 2) * players**2 > _MOST_MAX_PLUS[kind]:
        raise GaveUp("the span of Rosenthal's potential is past the limit on work, with so many players")
    return fmpq(max(_best_split(own) + _best_split(-own) for own in sums.astype(kind)), scale)


def _phi_span(view: View) -> Scalar:
    stage = potential_of(view).stage
    if stage is None:
        if view[g.N] * view[g.states] * view.data.facilities > _MOST_LOADS:
            raise GaveUp(f"phi_span would need the rewards at more than {_MOST_LOADS} loads")
        return _rosenthal_span(forms.by_load(view.data, np.arange(int(view[g.N])) + 1))
    game, states = view[TABLE], len(stage)
    if uncontrolled(game):
        return (stage.max(1) - stage.min(1)).max()
    # Shaping by a constant shifts the potential, so its least value can be taken as 0: 0 <= phi + B h <= t.
    shaping = (arrays.identity(states, stage)[:, None] - game.P * game.gamma).reshape(-1, states)
    ends: dict[tuple[Any, ...], list[fmpq]] = {}
    for row, entry in zip(shaping, stage.flat, strict=True):
        ends.setdefault(tuple(row), []).append(entry)
    if len(ends) * states > _MOST_PROGRAM_ENTRIES:
        raise GaveUp(f"the program for phi_span would have more than {_MOST_PROGRAM_ENTRIES} entries")
    A = np.array([[*row, ZERO] for row in ends] + [[*(-x for x in row), ONE] for row in ends])
    b = np.array([min(each) for each in ends.values()] + [-max(each) for each in ends.values()])
    cost = arrays.matrix(arrays.pure(states, states + 1))
    program = linear_program(cost, ("nonnegative", arrays.matrix(A), arrays.matrix(b)), signed=False)
    return optimum(view, "program", program).value


def _visits(view: View) -> Array:
    game = view[GAME]
    states = len(game.P)
    if isinstance(game, forms.Dense):
        moves = game.P[:, :1] if uncontrolled(game) else game.P
    elif game.threshold is None:
        moves = game.P[:, None]
    else:
        potential_of(view)
        moves = np.stack([game.P, game.P_over], axis=1)
    moves = moves if states <= _EXACT_STATES else arrays.balls(moves)
    if moves.shape[1] == 1:
        return mdp.discounted(moves[:, 0].T, game.gamma, game.rho) * (1 - game.gamma)
    if states * (moves.size + states**3 // 8) > _MOST_VISIT_WORK:
        raise GaveUp("one decision problem for each state is past the limit on work")
    rewards = (np.broadcast_to(row[None, :, None], (1, *moves.shape[:2])) for row in arrays.identity(states, moves))
    rough, best = arrays.floats(moves[None]), []
    for reward in rewards:
        guess = None
        with suppress(GaveUp):
            guess = mdp.optimal(mdp.Mdps(arrays.floats(reward), rough), float(game.gamma))[1]
        best.append(mdp.optimal(mdp.Mdps(reward, moves[None]), game.gamma, guess)[0][0] @ game.rho)
    return np.array(best) * (1 - game.gamma)


def _kappa(view: View) -> Scalar:
    if not min(view[GAME].rho) > 0:
        raise Undefined("rho has a zero")
    return arrays.largest(view[_VISITS] / view[GAME].rho)


QUANTITIES = (
    Quantity(g.phi_span, _phi_span, id="potential-span"),
    Quantity(_VISITS, _visits),
    Quantity(g.kappa_tilde, lambda v: v[_VISITS].sum()),
    Quantity(g.kappa, _kappa),
)
