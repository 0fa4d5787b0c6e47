"""The exact decision whether a game is a Markov potential game."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement, product, takewhile
from random import Random

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import game as g
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by
from lemmalab.verify.families.markov_games import arrays, mdp
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games import cycles, forms
from lemmalab.verify.families.markov_games.games.cycles import COARSE, FINE, PURE
from lemmalab.verify.families.markov_games.games.evaluation import GAME, START, Evaluation
from lemmalab.verify.families.markov_games.games.forms import Congestion, Dense
from lemmalab.verify.files.tensors import texts
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import GaveUp, Undefined

DECISION = Symbol("the decision", "", "whether the game has a potential, and which")
TABLE = Symbol("the table", "", "the game with a table over joint actions")
_SAMPLED = Symbol("sampled test", "", "marks a test that passed at random points only")
_EXACTLY = Symbol("finite test", "", "marks a use of the finite test")
MOST_TESTS = 5_000_000  # operations of the exact test, for one player
_MOST_TABULATED = 300_000  # entries of P


@dataclass(frozen=True)
class Decision:
    """`stage` is a stage potential [state][joint action]. It is None if there is none, or if it is Rosenthal's."""

    finding: Finding
    stage: Array | None = None


def _along_path(game: Dense, payoffs: Array) -> Array:
    """The sum of each player's change of payoff, as the players leave action 0 in turn."""
    joint, total, after = np.arange(payoffs.shape[2]), payoffs[0] * 0, payoffs.shape[2]
    for own, count in zip(payoffs, game.actions, strict=True):
        before, after = after, after // count
        total = total + own[:, joint - joint % after] - own[:, joint - joint % before]
    return total


def _ignores(game: Dense, table: Array, player: int) -> bool:
    split = game.split(table, player)
    return bool((split == split[:, :1]).all())


def stage_potential(game: Dense) -> Array | None:
    """A potential of every stage game, if each has one."""
    stage = _along_path(game, game.rewards)
    return stage if all(_ignores(game, own - stage, k) for k, own in enumerate(game.rewards)) else None


def uncontrolled(game: Dense) -> bool:
    """Whether no action matters to the value of what follows."""
    return game.gamma == 0 or bool((game.P[:, :1] == game.P).all())


def _candidate(game: Dense) -> Array:
    """The only possible stage potential, up to shaping. It is read off the values of the constant pure policies."""
    values = [mdp.discounted(game.P[:, a], game.gamma, game.rewards[:, :, a].T).T for a in range(game.P.shape[1])]
    potential = _along_path(game, np.stack(values, axis=-1))
    return potential - (game.P * potential.T).sum(-1) * game.gamma


def _tests(game: Dense, player: int, rest: Array) -> tuple[int, Iterator[bool]]:
    """The work of the finite test, and whether each of its parts finds the player indifferent under the reward `rest`.

    In each part the opponents are deterministic in all states but one, and there mix at most two actions evenly.
    """
    states, others = len(game.P), [count for k, count in enumerate(game.actions) if k != player]
    table = game.split(np.concatenate([game.P * game.gamma, rest[..., None]], axis=-1), player)
    rows = [list(dict.fromkeys(map(tuple, state[0]))) for state in table]
    mixtures = math.prod(count * (count + 1) // 2 for count in others)
    each = (states + 1) * (mixtures * table.shape[1] * 2 + states**2) + 200
    work = sum(math.prod(map(len, rows[:s] + rows[s + 1 :])) + len(others) for s in range(states)) * each

    def results() -> Iterator[bool]:
        for s in range(states):
            mixed = table[s].reshape(table.shape[1], *others, -1)
            for axis, count in enumerate(others, start=1):
                one, other = zip(*combinations_with_replacement(range(count), 2), strict=True)
                mixed = (mixed.take(one, axis) + mixed.take(other, axis)) / 2
            for chosen in product(*rows[:s], [(fmpq(0),) * (states + 1)], *rows[s + 1 :]):
                # Off s the value is alpha + beta V(s), so at s an action is worth x + y V(s).
                off, unit = np.array(chosen), arrays.pure(s, states)
                alpha, beta = mdp.discounted(off[:, :-1], 1, np.stack([off[:, -1], unit], axis=1)).T
                x, y = mixed[..., -1] + mixed[..., :-1] @ alpha, mixed[..., :-1] @ beta
                yield bool((x * (1 - y[:1]) == x[:1] * (1 - y)).all())

    return work, results()


def _indifferent(view: View, game: Dense, stage: Array, player: int) -> bool | None:
    """Whether a player's value of her reward less `stage` ignores her policy; None if it does at random points."""
    rest = game.rewards[player] - stage
    if _ignores(game, game.P, player):
        return _ignores(game, rest, player)
    level = mdp.discounted(game.P[:, 0], game.gamma, rest[:, 0])
    if (rest + game.P @ level * game.gamma == level[:, None]).all():  # it is pure shaping
        return True
    work, results = _tests(game, player, rest)
    if work <= MOST_TESTS:
        view.instance.work += work // 200
        return all(results)
    rng, alone = Random(player), replace(game, rewards=np.broadcast_to(rest, game.rewards.shape))
    for _ in range(3):
        play = Evaluation(alone, [cycles.random_policy(rng, len(rest), count, FINE)[None] for count in game.actions])
        if (play.q[player] != play.values[player][..., None]).any():
            return False
    return None


def _with_potential(stage: Array, reason: str) -> Decision:
    return Decision(Finding(True, reason, {"potential": texts(stage)}), stage)


def _decide(view: View, game: Dense, names: list[str]) -> Decision:
    if (game.rewards == game.rewards[0]).all():
        return _with_potential(game.rewards[0], "all players have one reward")
    if uncontrolled(game):
        if (stage := stage_potential(game)) is not None:
            return _with_potential(stage, "no action moves the state's value, and each stage game has a potential")
    elif cycle := cycles.in_dense(game, names, (PURE, PURE, PURE, COARSE), pairs=1):
        return Decision(cycle)
    else:
        stage = _candidate(game)
        results = list(
            takewhile(lambda x: x is not False, map(partial(_indifferent, view, game, stage), range(len(names))))
        )
        if len(results) == len(names):
            where = view[_EXACTLY if all(results) else _SAMPLED]
            return _with_potential(stage, f"each reward less the potential leaves its player indifferent, {where}")
    if cycle := cycles.in_dense(game, names, (PURE, PURE, COARSE, FINE, FINE, FINE)):
        return Decision(cycle)
    raise GaveUp("the test for a potential failed, but no four-cycle was found to show it")


def _fits(view: View) -> bool:
    game = view[GAME]
    players = sum(game.counts)
    return players <= 24 and game.actions[0] ** players * game.P.size <= _MOST_TABULATED


def _table(view: View) -> Dense:
    if isinstance(view[GAME], Dense):
        return view[GAME]
    if not _fits(view):
        raise GaveUp(f"the dense table would have more than {_MOST_TABULATED} entries")
    return forms.tabulated(view.data, int(view[g.N]), np.zeros((len(view.data.P), view.data.facilities), int))


def _decision(view: View) -> Decision:
    game = view[GAME]
    view.instance.work += game.work // 100
    if isinstance(game, Dense):
        return _decide(view, game, list(view[g.i.members]))
    if game.threshold is None or game.gamma == 0:
        reason = "no action moves the state's value, so Rosenthal's sum is a potential"
        return Decision(Finding(True, reason, {"potential": "the sum over facilities of w(1) + ... + w(load)"}))
    if cycle := cycles.in_congestion(view.data):
        return Decision(cycle)
    if not _fits(view):
        raise GaveUp("no four-cycle was found, and the dense table that would decide the question is too large")
    return _decide(view, view[TABLE], [f"player {k}" for k in range(sum(game.counts))])


def potential_of(view: View) -> Decision:
    """The decision, if there is a potential."""
    if not view[DECISION].finding.holds:
        raise Undefined("the game is not a Markov potential game")
    return view[DECISION]


def _has_stage_potential(view: View) -> bool:
    return isinstance(view[GAME], Congestion) or stage_potential(view[GAME]) is not None


def _pure_cycles(view: View) -> Finding:
    game, names = view[GAME], list(view[g.i.members])
    if cycle := cycles.in_dense(game, names, [PURE] * 8, pairs=6):
        return cycle
    if cycles.pure_profiles(game) <= cycles.MOST_PURE_PROFILES // 20 or not view[DECISION].finding.holds:
        if cycles.pure_profiles(game) > cycles.MOST_PURE_PROFILES:
            raise GaveUp(f"there are more than {cycles.MOST_PURE_PROFILES} deterministic policies to go through")
        view.instance.work += cycles.pure_profiles(game)
        return next(cycles.among_pure(game, names), Finding(True))
    return Finding(True)


def _averages(view: View, *, dense: bool) -> object:
    game, table = view[GAME], view[TABLE]
    if dense:
        policy = forms.one_by_one(view[START], game.counts)
        found = [table.problem(int(last) - 1, policy) for last in np.cumsum(game.counts)]
    else:
        found = game.problems(view[START])
    rewards = np.concatenate([each.reward for each in found])
    moves = np.broadcast_to(np.concatenate([each.moves for each in found]), (*rewards.shape, len(game.P)))
    return arrays.matrix(np.concatenate([rewards.ravel(), moves.ravel()]))


QUANTITIES = (
    Quantity(TABLE, _table),
    Quantity(DECISION, _decision),
    Quantity(_SAMPLED, lambda v: "at random points; the exact test is past its limit", floating=True),
    Quantity(_EXACTLY, lambda v: "exactly", cites=("the finite test for a Markov potential",)),
    Quantity(g.is_potential, lambda v: v[DECISION].finding),
    Quantity(g.is_mpg, lambda v: fmpq(int(v[g.is_potential].holds))),
    checked_by(g.stages_potential, _has_stage_potential, "the rewards of some stage game have no exact potential"),
    Quantity(g.stage_games_potential, lambda v: fmpq(int(v[g.stages_potential].holds))),
    Quantity(g.pure_cycles_vanish, _pure_cycles),
    checked_by(g.small, _fits, f"it would have more than {_MOST_TABULATED} entries"),
    Quantity(g.structured_averages, lambda v: _averages(v, dense=False)),
    Quantity(g.dense_averages, lambda v: _averages(v, dense=True)),
)
