"""The chance that tabular fitted Q misses its sample bound.

Where the samples have few possible counts, the algorithm is run in balls on each, and their probabilities are added.
Otherwise it is run in floats on random counts, for a binomial test.
"""

import math
from collections.abc import Iterable
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import competition as c
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, require, scalar_at
from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games.evaluation import GAME
from lemmalab.verify.families.markov_games.games.fitted_q import TEAM, first_q, optimal_q
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.evidence import Sample
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar
from lemmalab.verify.numerics.batched_programs import pivoted

_OUTCOMES = Symbol("outcomes of the samples", "", "the probability of all possible counts, and the error under each")
_MOST_IN_BALLS, _MOST_IN_FLOATS = 2 * 10**6, 10**8  # operations, as `_work` counts them
_LEVEL, _FEWEST_RUNS = fmpq(1, 100), 200
_ACCURACY = 1e-10  # of a round in floats, relative to the size of Q


def _maximin(games: Array) -> Array:
    """Proposes the rows' weights in a stack of matrix games, by the linear program of `zero_sum.maximin`."""
    low, span = games.min((1, 2), keepdims=True), np.ptp(games, (1, 2), keepdims=True)
    A = ((games - low) / np.where(span > 0, span, 1) + 1).swapaxes(1, 2)
    columns, rows = A.shape[1:]
    program = np.zeros((1, rows, rows)), np.ones((1, rows, 1)), A, -np.ones((1, columns, 1))
    weights = pivoted(*program, np.zeros(rows, dtype=bool), Budget())[0].clip(0)
    return np.where(np.isfinite(weights.sum(1, keepdims=True)) & weights.any(1, keepdims=True), weights, 1.0)


@checker
def _values(games: Array) -> Array:
    """Encloses each matrix game's value between what a mixture of rows secures and what one of columns concedes."""

    def secured(payoffs: Array, near: Array) -> Array:
        weights = _maximin(near) if arrays.is_float(games) else arrays.balls(_maximin(near))
        return arrays.least((weights * payoffs).sum(1), 1) / weights.sum((1, 2))

    near = games if arrays.is_float(games) else games.astype(float)
    low, high = secured(games, near), -secured(-games.swapaxes(1, 2), -near.swapaxes(1, 2))
    if not arrays.is_float(games):
        return np.frompyfunc(arb.union, 2, 1)(low, high)
    if not (high - low).max() <= _ACCURACY * np.abs(games).max():
        raise GaveUp("a matrix game was not solved in floating point")
    return low


def _errors(view: View, laws: Iterable[Array], convert: arrays.Conversion) -> Array:
    """Each run's last error. A round's empirical laws are [run][state][joint action][next state]."""
    game, (rewards, C) = view[GAME], view[TEAM]
    mixing = convert(np.linalg.matrix_power(C, view.data.fitted_q.mixings))
    rewards, gamma = convert(rewards), convert(game.gamma)
    q = convert(np.stack([first_q(view)] * len(C)))[None]
    for P in laws:
        values = _values(q.reshape(-1, *game.actions)).reshape(len(q), len(C), 1, -1, 1)
        targets = rewards + (P[:, None] @ (values * gamma))[..., 0]
        q = (mixing @ targets.reshape(len(P), len(C), -1)).reshape(targets.shape)
    return arrays.largest(np.abs(q - convert(optimal_q(view))).reshape(len(q), -1), 1)


def _work(view: View) -> int:
    """The operations of one run, roughly."""
    game, agents = view[GAME], len(view[TEAM][1])
    return view.data.fitted_q.K * agents * game.rewards[0].size * (len(game.P) + agents + sum(game.actions))


def _batches(view: View) -> int:
    return 1 if view.data.fitted_q.batch else view.data.fitted_q.K


def _are_few(view: View) -> bool:
    samples, supports = view.data.fitted_q.samples, (view[GAME].P != 0).sum(-1).ravel().tolist()
    outcomes = _batches(view) * sum(math.log(math.comb(samples + size - 1, samples)) for size in supports)
    return outcomes + math.log(_work(view)) <= math.log(_MOST_IN_BALLS)


def _multinomial(law: Array, samples: int) -> tuple[Array, Array]:
    """Every empirical law of so many draws, and the probability of each."""
    support = np.flatnonzero(law != 0)
    cuts = list(combinations_with_replacement(range(samples + 1), len(support) - 1))
    counts = np.zeros((len(cuts), len(law)), dtype=object)
    counts[:, support] = np.diff([(0, *each, samples) for each in cuts]).astype(object)
    terms = np.frompyfunc(lambda p, count: arb(p) ** count / arb.fac_ui(count), 2, 1)(law[support], counts[:, support])
    return arrays.balls(counts) / samples, terms.prod(1) * arb.fac_ui(samples)


def _outcomes(view: View) -> tuple[Array, Array]:
    require(view, c.few_counts)
    P, keys = view[GAME].P, view.data.fitted_q
    rows = [_multinomial(law, keys.samples) for law in P.reshape(-1, len(P))] * _batches(view)
    runs, stride, chances, laws = np.arange(math.prod(len(own) for own, _ in rows)), 1, arb(1), []
    for empirical, chance in rows:
        chosen = runs // stride % len(chance)
        chances, stride = chance[chosen] * chances, stride * len(chance)
        laws.append(empirical[chosen])
    batches = np.stack(laws, 1).reshape(len(runs), -1, *P.shape)
    return chances, _errors(view, (batches[:, k % _batches(view)] for k in range(keys.K)), arrays.balls)


def _failure_chance(view: View) -> Scalar:
    """Counts whose error cannot be told from the bound are in the upper end of the enclosure only."""
    bound, (chances, errors) = view[c.sample_bound], view[_OUTCOMES]
    low, high = (sum(chances[failed], ZERO) for failed in (errors > bound, ~(errors <= bound)))
    return high if low == high else scalars.hull(low, high)


def _sampled_errors(view: View) -> Sample:
    """The errors, less what rounding may add. There are three times as many runs as the test needs if none fails."""
    size = max(np.abs(view[TEAM][0]).max() / (1 - view[GAME].gamma), np.abs(first_q(view)).max())
    rounding = _ACCURACY * arrays.floats(size / (1 - view[GAME].gamma))
    if view[c.sample_bound] < 100 * rounding:
        raise GaveUp("the bound is too small to be tested in floating point")
    P, keys, rng = arrays.floats(view[GAME].P), view.data.fitted_q, view.generator()
    needed = math.ceil(math.log(float(_LEVEL)) / math.log1p(-min(max(float(keys.delta), 1e-12), 0.5)))
    affordable = _MOST_IN_FLOATS // max(_work(view), 10 * P.size)
    # If no affordable test can pass, a short one may still reject.
    runs = min(max(_FEWEST_RUNS, 3 * needed if needed <= affordable else 0), affordable)
    if not runs:
        raise GaveUp("fitted Q is past the limit on work; lower fitted_q.K")

    def drawn() -> Array:
        return rng.multinomial(keys.samples, P, (runs, *P.shape[:2])) / keys.samples

    laws = [drawn()] * keys.K if keys.batch else (drawn() for _ in range(keys.K))
    return Sample((_errors(view, laws, arrays.floats) - rounding).tolist(), _LEVEL)


def _reward_range(view: View) -> Scalar:
    ends = np.concatenate([view[TEAM][0].ravel(), first_q(view).ravel() * (1 - view[GAME].gamma)])
    return ends.max() - ends.min()


def _span(values: Array) -> Any:
    return scalars.maximum(arrays.largest(values) - arrays.least(values), ZERO)


def _samples(view: View) -> fmpq:
    for fact in (c.sampled, c.tabular):
        require(view, fact)
    return fmpq(view.data.fitted_q.samples)


QUANTITIES = (
    checked_by(c.sampled, lambda v: v.data.fitted_q.samples, "the case has no fitted_q.samples"),
    checked_by(
        c.tabular,
        lambda v: v.data.fitted_q.features is None,
        "the case has fitted_q.features, and least squares can expand the largest error",
    ),
    checked_by(c.few_counts, _are_few, "the sum over all counts, since they are too many"),
    checked_by(c.many_counts, lambda v: not _are_few(v), "the binomial test, since all counts are summed"),
    scalar_at(c.delta, "fitted_q.delta"),
    Quantity(c.samples, _samples),
    Quantity(c.batches, lambda v: fmpq(_batches(v))),
    Quantity(c.entries, lambda v: fmpq(v[GAME].rewards[0].size)),
    Quantity(c.agents, lambda v: fmpq(len(v[TEAM][1]))),
    Quantity(c.reward_range, _reward_range),
    Quantity(c.value_span, lambda v: _span(arrays.vector(v[c.shapley_value]))),
    Quantity(_OUTCOMES, _outcomes),
    Quantity(c.failure_chance, _failure_chance),
    Quantity(c.sampled_errors, _sampled_errors, floating=True),
)
