"""Lazy policy gradients, enclosed in balls: an agent sends her exact gradient only when it has changed enough."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import network as n
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import scalar_at
from lemmalab.verify.families.markov_games import arrays, precision
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games.forms import Dense
from lemmalab.verify.families.markov_games.learning.network import CHAIN, Chain, tables_and_laws
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp

_RUN = Symbol("the lazy run", "", "the run")
_COLUMNS = (n.rise, n.slope_along, n.moved, n.moved_before, n.gradient_square)
_MOST_DOUBLINGS = 30


@dataclass(frozen=True)
class Run:
    """`steps` has a row for each step, and the columns of `_COLUMNS`."""

    alpha: fmpq
    smoothness: fmpq
    steps: Array
    uploads: int


def _gradients(chain: Chain) -> Array:
    """[agent m][state][all agents' actions]: the gradient of J_m, her own average reward over N."""
    agents = range(len(chain.laws))
    tables = [chain.relative(reward) / len(agents) for reward in chain.tables.rewards]
    return np.stack([np.hstack([chain.scored(k, q) for k in agents]) for q in tables])


def _square(array: Array) -> Any:
    return scalars.signed_like((array * array).sum())


def _steps(
    tables: Dense, laws: list[Array], alpha: fmpq, xi: fmpq, count: int, watch: precision.Watch
) -> tuple[Array, int]:
    chain = Chain(tables.converted(arrays.balls), list(map(arrays.balls, laws)))
    logits, agents, cuts = np.log(np.hstack(chain.laws)), len(chain.laws), np.cumsum(chain.tables.actions)[:-1]
    held, before, uploads, rows = _gradients(chain), arb(0), agents, []
    for done in range(count):
        fresh = _gradients(chain) if done else held.copy()
        for m in range(agents if done else 0):
            # Where balls cannot tell, she sends, which the guarantee allows.
            if not _square(fresh[m] - held[m]) <= xi * before / (alpha * agents) ** 2:
                held[m], uploads = fresh[m], uploads + 1
        move, gradient = held.sum(0) * alpha, fresh.sum(0)
        logits = logits + move
        watch(done + 1, logits)
        after = Chain(chain.tables, [arrays.softmax(own)[0] for own in np.hsplit(logits, cuts)])
        rise = after.average(after.mean_reward) - chain.average(chain.mean_reward)
        rows.append([rise, (gradient * move).sum(), _square(move), before, _square(gradient)])
        chain, before = after, rows[-1][2]
    return np.array(rows), uploads


def _is_stationary(chain: Chain) -> bool:
    """Whether the gradient is exactly zero. Then no step moves, and only the first gradients are sent."""
    q = chain.relative(chain.mean_reward)
    return all((chain.scored(agent, q) == 0).all() for agent in range(len(chain.laws)))


def _run(view: View) -> Run:
    """Runs the method. If the case gives no smoothness constant, it is doubled until the run does not violate it."""
    keys, chain, xi = view.data.lazy, view[CHAIN], view[n.xi]
    smoothness = scalars.exact(keys.smoothness) if keys.smoothness else (np.ptp(chain.mean_reward) or ONE) / 32
    work = chain.tables.work + 3 * len(chain.laws) * chain.tables.rewards.size
    at_rest = (np.full((keys.K, len(_COLUMNS)), ZERO), len(chain.laws)) if _is_stationary(chain) else None
    for _ in range(_MOST_DOUBLINGS):
        alpha = scalars.exact(keys.alpha) if keys.alpha else (1 - xi if xi < 1 else ONE) / smoothness
        run = partial(_steps, *tables_and_laws(view), alpha, xi, keys.K)
        steps, uploads = at_rest or precision.enclosed(view, run, keys.K, work)
        if keys.smoothness or not (steps[:, 1] - steps[:, 0] > steps[:, 2] * smoothness / 2).any():
            return Run(alpha, smoothness, steps, uploads)
        smoothness *= 2
    raise GaveUp("no bound on the curvature was found; give lazy.smoothness")


def _column(view: View, position: int) -> Any:
    return arrays.matrix(view[_RUN].steps[:, position])


QUANTITIES = (
    Quantity(_RUN, _run),
    scalar_at(n.xi, "lazy.xi"),
    scalar_at(n.lazy_K, "lazy.K"),
    Quantity(n.alpha, lambda v: v[_RUN].alpha),
    Quantity(n.smoothness, lambda v: v[_RUN].smoothness),
    *(Quantity(symbol, partial(_column, position=k)) for k, symbol in enumerate(_COLUMNS)),
    Quantity(n.uploads, lambda v: fmpq(v[_RUN].uploads)),
    Quantity(n.uploads_eager, lambda v: v[n.lazy_K] * len(v.data.agent)),
)
