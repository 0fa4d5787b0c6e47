"""Sampled runs of the critics and of the coupled actor-critic, set against their exact limits.

A run that is still far from its limit shows nothing against convergence, so it leaves a claim undecided.
"""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb
from numpy.random import Generator

from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.markov_games import network as n
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import scalar_at
from lemmalab.verify.families.markov_games import arrays, consensus
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.learning.network import CHAIN, MIXING, Chain, agreed_reward, learnable
from lemmalab.verify.families.markov_games.learning.schema import Learning
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.scalars import GaveUp, Scalar

NETWORK = Symbol("the network in floats", "", "the data of a sampled run")
_RUNS = {name: Symbol(f"the {name} run", "", "the run") for name in (*n.VARIANTS, "coupled")}
_ALLOWED: dict[str, tuple[Term, ...]] = {  # for the errors of a stage, as far as a claim reads them
    **dict.fromkeys(n.VARIANTS, (n.tolerance,)),
    "consensus": (n.tolerance, n.tolerance),
    "coupled": (n.ALLOWED[n.tracking_error], n.ALLOWED[n.drift_left]),
}
_CHUNK = 2**15  # steps; their random numbers stay in the cache
_MOST_WORK = 5 * 10**10
_MOST_DOUBLINGS, _MOST_UNASKED_WORK = 3, 15 * 10**8  # of a run whose length the case leaves open
_RATE_ROUNDING = 1e-9
_LIMIT_ROUNDING = 1e-6  # relative; errors are measured from a limit in floats, which must be this near the true one


def as_evidence(error: float, allowed: Scalar) -> arb | Bracket:
    """A finite run's error if it is within the tolerance, and otherwise an empty bracket, which decides nothing."""
    if arb(float(error)) <= allowed:
        return arb(float(error))
    why = f"the run ended at {error:.3g}, which is too far to tell; try more learning.steps, or other step sizes"
    return Bracket(None, None, why)


def stages(steps: int, more: int = 0) -> Iterator[list[Array]]:
    """The times of a run in chunks, in stages that double in length: up to `steps`, and then so many `more`."""
    marks = [0, *((steps << more) >> k for k in range(max(1, steps.bit_length() - 9) + more, -1, -1))]
    for first, last in pairwise(marks):
        yield [np.arange(start, min(start + _CHUNK, last), dtype=float) for start in range(first, last, _CHUNK)]


@dataclass(frozen=True)
class Network:
    """The features [state][joint action][k] are scaled to a largest norm of 1, and the rewards to a span of 1."""

    chain: Chain
    X: Array
    C: Array
    agreed: Array
    keys: Learning
    doublings: int  # of its length, that a run may take to come within the tolerance

    def steps(self, name: str, times: Array) -> Array:
        a, p, q = (arrays.rounded(getattr(self.keys, f"{letter}_{name}")) for letter in "apq")
        logarithms = np.log(times + self.keys.t0)
        return a * np.exp(-p * logarithms - (q * np.log(logarithms) if q else 0))

    def error(self, chain: Chain, omega: Array, reward: Array) -> float:
        """The worst agent's root mean square error of Q, over the limit's own plus the rewards' standard deviation."""

        def size(table: Array) -> float:
            return float(np.sqrt(chain.average(table**2)))

        limit = self.X @ chain.rest_point(self.X, reward)
        scale = size(limit) + max(size(own - chain.average(own)) for own in chain.tables.rewards)
        return float(np.max([size(self.X @ own - limit) for own in omega])) / (scale if scale > 1e-9 else 1)

    def arguments(self, rewards: Array) -> tuple[Array, Array, Array]:
        """By pair: the partial sums of the next state's law, the features and the rewards."""
        tables = (self.chain.tables.P.cumsum(-1), self.X, np.moveaxis(rewards, 0, -1))
        moves, X, paid = (np.ascontiguousarray(table.reshape(self.chain.z.size, -1)) for table in tables)
        return moves, X, paid


def _network(view: View) -> Network:
    exact, X, keys = view[CHAIN], learnable(view), view.data.learning
    agents, low, span = len(exact.laws), exact.tables.rewards.min(), np.ptp(exact.tables.rewards) or 1
    if (work := keys.steps * (agents**2 * X.shape[2] + sum(X.shape[:2]))) > _MOST_WORK:
        raise GaveUp("the sampled run is past the limit on work; lower learning.steps")
    view.instance.work += keys.steps // 500
    tables = exact.tables.converted(arrays.floats)
    tables.rewards[:] = arrays.floats((exact.tables.rewards - low) / span)
    limit = arrays.floats(X @ arrays.vector(view[n.central_rest]) / span)
    X = arrays.floats(X / np.abs(X).max())
    agreed = tables.rewards.mean(0) if not view[n.agreeing].holds else arrays.floats((agreed_reward(view) - low) / span)
    chain = Chain(tables, list(map(arrays.floats, exact.laws)))
    errors = np.append(X @ chain.rest_point(X, chain.mean_reward) - limit, chain.d - arrays.floats(exact.d))
    if not np.abs(errors).max() <= _LIMIT_ROUNDING * (1 + np.abs(limit).max()):
        raise GaveUp(
            "floating point misses the critics' limit: the features are nearly dependent, or the chain nearly reducible"
        )
    most = 0 if "steps" in keys.model_fields_set else _MOST_DOUBLINGS
    doublings = sum(work << k <= _MOST_UNASKED_WORK for k in range(1, most + 1))
    return Network(chain, X / np.linalg.norm(X, axis=-1).max(), arrays.floats(view[MIXING]), agreed, keys, doublings)


def chances(network: Network) -> Array:
    """The probability that each coordinate is the one that is mixed."""
    given = network.keys.entry_chances
    return arrays.floats(arrays.uniform(network.X.shape[2]) if given is None else given)


def critics(network: Network, variant: str, rng: Generator) -> Iterator[list[float]]:
    """For each stage: its last time, the error of the critics' average over it, and that of the average rewards."""
    from lemmalab.verify.families.markov_games import compiled_loops

    chain, central = network.chain, variant == "central"
    rewards, C = (chain.mean_reward[None], np.ones((1, 1, 1))) if central else (chain.tables.rewards, network.C)
    moves, X, paid = network.arguments(rewards)
    mixed = chances(network).cumsum()[None] if variant == "one-entry" else np.empty((0, X.shape[1]))
    state, omega, mu = np.zeros(1, np.int64), np.zeros((len(rewards), X.shape[1])), np.zeros(len(rewards))
    for stage in stages(network.keys.steps, network.doublings):
        total, means, count = 0, [], sum(map(len, stage))
        for times in stage:
            drawn, steps = rng.random((len(times), 3)), network.steps("omega", times)
            total += compiled_loops.critics(
                (moves, chain.joint.cumsum(1)), X, paid, C, mixed, drawn, steps, state, omega, mu
            )
            means.append(mu.copy())
        error = network.error(chain, np.asarray(total) / count, chain.mean_reward if central else network.agreed)
        yield [stage[-1][-1] + 1, error, np.abs(np.mean(means, 0) - list(map(chain.average, rewards))).max()]


def coupled(network: Network, rng: Generator) -> Iterator[list[float]]:
    """For each stage: its last time, the critics' error, the largest exact drift of a logit, and the average reward."""
    from lemmalab.verify.families.markov_games import compiled_loops

    tables, laws, box = network.chain.tables, network.chain.laws, arrays.rounded(network.keys.box)
    moves, X, paid = network.arguments(tables.rewards)
    theta, counts = np.zeros((len(laws), len(tables.P), max(tables.actions))), np.array(tables.actions)
    for own, law in zip(theta, laws, strict=True):
        own[:, : law.shape[1]] = np.clip(np.log(law) - np.log(law).mean(1, keepdims=True), -box, box)
    state, learnt = np.zeros(1, np.int64), (np.zeros((len(laws), X.shape[1])), np.zeros(len(laws)), theta)
    for stage in stages(network.keys.steps, network.doublings):
        critics = []
        for times in stage:
            steps = np.stack([network.steps(name, times) for name in ("omega", "theta")], axis=1)
            drawn = rng.random((len(times), 2 + len(laws)))
            compiled_loops.actor_critics(moves, X, paid, network.C, counts, drawn, steps, state, learnt, box)
            critics.append(learnt[0].copy())
        logits = [own[:, :count] for own, count in zip(theta, counts, strict=True)]
        chain = Chain(tables, [arrays.softmax(own)[0] for own in logits])
        q = network.X @ chain.rest_point(network.X, network.agreed)
        drift = max(np.abs(np.clip(own + chain.scored(k, q), -box, box) - own).max() for k, own in enumerate(logits))
        error = network.error(chain, np.mean(critics, 0), network.agreed)
        yield [stage[-1][-1] + 1, error, drift, chain.average(chain.mean_reward)]


def run(network: Network, name: str, rng: Generator, allowed: Sequence[float] = ()) -> Array:
    """The stages of a variant of the critic, or of the coupled loop.

    They go on past `steps`, as far as the network's doublings, while an error is above what is `allowed` for it.
    """
    rows = []
    try:
        with np.errstate(all="ignore"):
            for row in coupled(network, rng) if name == "coupled" else critics(network, name, rng):
                rows.append(row)
                if row[0] >= network.keys.steps and not any(map(operator.gt, row[1:], allowed)):
                    break
    except np.linalg.LinAlgError:
        raise GaveUp("the limit cannot be computed in floating point; rescale the features") from None
    return np.array(rows)


def _sent(view: View, name: str) -> Any:
    """How many scalars are sent in `steps` steps, on average if C is random. A central critic is sent each reward."""
    C, steps = view[MIXING], view.data.learning.steps
    links = scalars.exact(int(((C != 0) & ~np.eye(C.shape[1], dtype=bool)).sum())) / len(C)
    each_step = {"central": scalars.exact(C.shape[1]), "consensus": links * view[n.feature_count], "one-entry": links}
    return steps * each_step[name]


def _entry_rates(view: View) -> Any:
    C = view[NETWORK].C
    mixed, kept = consensus.disagreement(C), consensus.disagreement(np.eye(C.shape[1])[None])
    rates = [np.linalg.norm(q * mixed + (1 - q) * kept, 2) for q in chances(view[NETWORK])]
    return arrays.matrix(np.array(rates) - _RATE_ROUNDING)


def _last(view: View, name: str, column: int) -> arb | Bracket:
    return as_evidence(view[_RUNS[name]][-1, column], view[_ALLOWED[name][column - 1]])


def _run(view: View, name: str) -> Array:
    return run(view[NETWORK], name, view.generator(), [float(arb(view[each])) for each in _ALLOWED[name]])


QUANTITIES = (
    Quantity(NETWORK, _network, floating=True),
    scalar_at(n.tolerance, "learning.tolerance"),
    *(Quantity(symbol, partial(_run, name=name)) for name, symbol in _RUNS.items()),
    *(Quantity(symbol, partial(_last, name=name, column=1)) for name, symbol in n.ERROR.items()),
    *(Quantity(symbol, partial(_sent, name=name)) for name, symbol in n.SENT.items()),
    Quantity(n.own_average_error, partial(_last, name="consensus", column=2)),
    Quantity(n.tracking_error, partial(_last, name="coupled", column=1)),
    Quantity(n.drift_left, partial(_last, name="coupled", column=2)),
    Quantity(n.entry_rates, _entry_rates),
    Quantity(n.entry_chances, lambda v: arrays.matrix(chances(v[NETWORK]))),
    Quantity(n.every_entry, lambda v: arrays.matrix(np.ones(v[NETWORK].X.shape[2]))),
)
