"""Independent policy mirror descent: all players step at once, in all states, with no weight on a state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lemmalab.theory.families.markov_games.descent import KL, Method
from lemmalab.verify.families.markov_games import arrays, consensus
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games.evaluation import Evaluation
from lemmalab.verify.families.markov_games.games.forms import GameForm, Policy
from lemmalab.verify.kernel import entries
from lemmalab.verify.kernel.scalars import ONE, ZERO
from lemmalab.verify.kernel.values.probability import projection_on_simplex

_TIE = 1e-11  # in floats, relative to the size of the action values


@dataclass(frozen=True)
class Iterate:
    """`logs` are the logarithms of the policy, which a KL run keeps so that no probability underflows for good."""

    play: Evaluation
    logs: Policy | None


def _projected_floats(point: Array) -> Array:
    point = point - point.max(-1, keepdims=True)
    levels = (np.cumsum(-np.sort(-point), -1) - 1) / np.arange(1, point.shape[-1] + 1)
    return np.maximum(point - levels.max(-1, keepdims=True), 0)


def _projected_row(law: Array, push: Array, support: Array) -> Array:
    """The projection of law + push. If the guessed support is certainly right, a vertex comes out exactly."""
    point = law + push
    if size := int(support.sum()):
        level = (push[support].sum() - law[~support].sum()) / size  # the law's entries sum to 1
        if (point[~support] <= level).all() and (size == 1 or (point[support] >= level).all()):
            return np.where(support, ONE if size == 1 else point - level, ZERO)
    return arrays.vector(projection_on_simplex(entries.column(point)))


def projected(laws: Array, push: Array) -> Array:
    """The projection of each law plus its push on the simplex."""
    if arrays.is_float(laws):
        return _projected_floats(laws + push)
    supports, result = _projected_floats(arrays.floats(laws + push)) > 0, np.empty_like(laws)
    for row in np.ndindex(laws.shape[:-1]):
        result[row] = _projected_row(laws[row], push[row], supports[row])
    return result


def first(game: GameForm, policy: Policy, method: Method) -> Iterate:
    """The start of a run, in floats or in balls."""
    return Iterate(Evaluation(game, policy), [np.log(block) for block in policy] if method is KL else None)


def step(now: Iterate, eta: Any) -> Iterate:
    """The next iterate."""
    play = now.play
    if now.logs is None:
        policy = [projected(own, q * eta) for own, q in zip(play.policy, play.q, strict=True)]
        return Iterate(Evaluation(play.game, policy), None)
    laws, logs = zip(*(arrays.softmax(own + q * eta) for own, q in zip(now.logs, play.q, strict=True)), strict=True)
    return Iterate(Evaluation(play.game, list(laws)), list(logs))


def iterates(now: Iterate, eta: Any, count: int) -> Iterator[Iterate]:
    """The iterates after this one."""
    for _ in range(count):
        now = step(now, eta)
        yield now


def divergence(new: Iterate, old: Iterate) -> Array:
    """By state, summed over all players: KL(new, old), or the squared distance."""
    if new.logs is None or old.logs is None:
        terms = [(a - b) * (a - b) for a, b in zip(new.play.policy, old.play.policy, strict=True)]
    else:
        terms = [law * (a - b) for law, a, b in zip(new.play.policy, new.logs, old.logs, strict=True)]
    return np.array(new.play.game.counts) @ np.concatenate([block.sum(-1) for block in terms])


def _confined(states: Array, edges: Array) -> Array:
    """Those of the states from which no path along the edges leaves them."""
    if states.all() or not states.any():
        return states
    return ~(consensus.reachable(edges | np.eye(len(states), dtype=bool)) @ ~states)


def at_rest(play: Evaluation) -> Array:
    """By state, whether the policy is certainly a fixed point of the step there and in every state reachable from it.

    Both steps fix a law whose mass is on greedy actions alone. The action values are then fixed too, if that holds in
    every state that a player can reach.
    """
    greedy = [(law == 0) | (q >= arrays.largest(q, -1)[..., None]) for law, q in zip(play.policy, play.q, strict=True)]
    barred = [(problems.moves == 0).all((0, 2)) for problems in play.problems]
    return _confined(np.all([own.all((0, 2)) for own in greedy], 0), ~np.all(barred, 0))


def unchanged(old: Evaluation, new: Evaluation, resting: Array) -> Array:
    """By start state, whether both policies are certainly the same in every state that is visited.

    They are known to be the same in the `resting` states.
    """
    same = np.all([(one == other).all((0, 2)) for one, other in zip(old.policy, new.policy, strict=True)], 0)
    return _confined(same | resting, np.logical_not(new.chain == 0))


def greedy_mass(play: Evaluation) -> tuple[Any, Any]:
    """Two values of c, the least mass on the greedy actions of any player and state.

    The first is a lower bound, since one of the actions that balls cannot separate from the best is greedy. The second
    counts all of those actions as greedy. In floats, actions within rounding of the best are treated alike.
    """
    lows, highs = [], []
    for law, q in zip(play.policy, play.q, strict=True):
        floating = arrays.is_float(q)
        beaten = q < arrays.picked(q, q.argmax(-1))[..., None] - (_TIE * np.abs(q).max() if floating else 0)
        highs.append(arrays.least(np.where(beaten, 0 if floating else ZERO, law).sum(-1)))
        lows.append(arrays.least(law[~beaten]))
    return arrays.least(np.array(lows)), arrays.least(np.array(highs))
