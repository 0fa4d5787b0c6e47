"""A networked MDP at one policy: the average reward, its gradient, and the critics' limits."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games import network as n
from lemmalab.theory.lemmas import step_sizes
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, finding, require
from lemmalab.verify.families.markov_games import arrays, consensus
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games.forms import Dense
from lemmalab.verify.families.markov_games.learning.schema import MOST_FEATURES
from lemmalab.verify.families.markov_games.members import position
from lemmalab.verify.kernel import subspaces
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import ONE, GaveUp, Undefined

CHAIN = Symbol("the chain", "", "the MDP at the case's policy")
MIXING = Symbol("the mixing matrices", "", "the matrices from which C is drawn")
FEATURES = Symbol("the features", "", "the features, by state and joint action")
_MOST_TABULAR = 32  # pairs
_EXACT_WORK = 2 * 10**6  # past this, rationals grow too long, and balls take over
_MOST_EXACT_WORK = 6 * 10**7  # up to this, rationals settle an equality that balls leave open
_EXACT_CHAIN = Symbol("the exact chain", "", "the MDP at the case's policy, in rationals")


class Chain:
    """`laws` are the agents' policies [state][action]. Tables are [state][joint action]."""

    def __init__(self, tables: Dense, laws: list[Array]) -> None:
        self.tables, self.laws, self.joint = tables, laws, arrays.product_law(laws)
        self.moves = (self.joint[:, None, :] @ tables.P)[:, 0]
        self.d = consensus.stationary(self.moves)
        self.z = self.d[:, None] * self.joint

    @cached_property
    def mean_reward(self) -> Array:
        return self.tables.rewards.sum(0) / len(self.laws)

    def average(self, table: Array) -> Any:
        return (self.z * table).sum()

    def relative(self, reward: Array) -> Array:
        """Q, from Poisson's equation. Its average is 0, and the chain may be periodic."""
        excess = reward - self.average(reward)
        system = arrays.identity(len(self.d), self.d) - self.moves + self.d
        value = arrays.solve(system, (self.joint * excess).sum(1))
        return excess + arrays.product(self.tables.P.reshape(excess.size, -1), value[:, None]).reshape(excess.shape)

    def scored(self, agent: int, table: Array) -> Array:
        """[state][action]: the mean of the table times the gradient of log pi in the agent's logits."""
        by_action = self.tables.split(self.z * table, agent).sum(-1)
        return by_action - self.laws[agent] * by_action.sum(1, keepdims=True)

    def local_advantage(self, agent: int, q: Array) -> Array:
        actions, axis = self.tables.actions, agent + 1
        grid = q.reshape(len(q), *actions)
        law = np.expand_dims(self.laws[agent], [k for k in range(1, len(actions) + 1) if k != axis])
        return (grid - (grid * law).sum(axis, keepdims=True)).reshape(q.shape)

    def derivative(self, agent: int) -> Array:
        """The policy gradient of J = d'r, by the chain rule through d'(I - P + 11') = 1'. It uses no action value."""
        tables, law = self.tables, self.laws[agent]
        system = arrays.identity(len(self.d), self.d) - self.moves + 1
        through_d = arrays.solve(system, (self.joint * self.mean_reward).sum(1))
        others = tables.split(self.joint, agent).sum(1)[:, None]
        moves = (others[:, :, None, :] @ tables.split(tables.P, agent))[:, :, 0]
        by_probability = self.d[:, None] * (
            (tables.split(self.mean_reward, agent) * others).sum(-1) + moves @ through_d
        )
        return law * (by_probability - (law * by_probability).sum(1, keepdims=True))

    def rest_point(self, features: Array, reward: Array) -> Array:
        """The TD fixed point, where the feature times the temporal difference has mean 0 over (s, a, s', a')."""
        weighted = (features * self.z[..., None]).reshape(self.z.size, -1)
        arriving = arrays.product(weighted.T, self.tables.P.reshape(self.z.size, -1))
        following = arrays.product(arriving, (self.joint[:, None, :] @ features)[:, 0])
        present = arrays.product(weighted.T, features.reshape(weighted.shape))
        return arrays.solve(present - following, weighted.T @ (reward - self.average(reward)).ravel())


def tables_and_laws(view: View) -> tuple[Dense, list[Array]]:
    """The MDP and the case's policy, in rationals."""
    data = view.data
    actions, rewards = tuple(each.actions for each in data.agent), np.stack([each.reward for each in data.agent])
    laws = [arrays.uniform(len(data.P), each.actions) if each.policy is None else each.policy for each in data.agent]
    tables = Dense(ONE, arrays.uniform(len(data.P)), actions, data.P, rewards)  # no discount or start is read
    return tables, laws


def _chain(view: View, *, exactly: bool = False) -> Chain:
    data, (tables, laws) = view.data, tables_and_laws(view)
    view.instance.work += tables.work // 100
    bits = len(data.P) * sum(max(entry.height_bits() for entry in table.flat) for table in (data.P, *laws))
    if exactly and bits * data.P.size > _MOST_EXACT_WORK:
        raise GaveUp("the exact values are too long")
    return Chain(tables, laws if exactly or bits * data.P.size <= _EXACT_WORK else list(map(arrays.balls, laws)))


def _exactly(symbol: Symbol, view: View) -> Any:
    return view.given({CHAIN: _EXACT_CHAIN})[symbol]


def _mixing(view: View) -> Array:
    C, agents = view.data.C, len(view.data.agent)
    return (arrays.uniform(agents, agents) if C is None else C).reshape(-1, agents, agents)


def _features(view: View) -> Array:
    """The case's features, or indicators: of all pairs but the likeliest, or in a large MDP, of states and actions."""
    chain, table = view[CHAIN], view.data.features
    if table is None and chain.z.size <= _MOST_TABULAR:
        table = np.delete(arrays.identity(chain.z.size, chain.z), chain.z.argmax(), 1)
    elif table is None:
        sizes = (len(chain.d), *chain.tables.actions)
        if sum(sizes) - len(sizes) > MOST_FEATURES:
            raise GaveUp(f"the default features would be more than {MOST_FEATURES}; give `features`")
        digits = np.unravel_index(np.arange(chain.z.size), sizes)
        table = np.hstack([arrays.pure(digit, size)[:, 1:] for digit, size in zip(digits, sizes, strict=True)])
    if not table.size:
        raise Undefined("one state and one joint action leave nothing to learn")
    return table.reshape(*chain.z.shape, -1)


def _independent(view: View) -> Finding:
    if view[CHAIN].z.size == 1:
        return Finding(False, "there is only one pair of a state and a joint action")
    table = view[FEATURES].reshape(view[CHAIN].z.size, -1)
    kept = subspaces.independent_columns(arrays.matrix(np.hstack([arrays.filled((len(table), 1), 1, table), table])))
    lost = [k for k in range(table.shape[1]) if k + 1 not in kept]
    return finding(
        not lost, f"column {min(lost, default=0)} is a combination of a constant and the columns before it; drop it"
    )


def learnable(view: View) -> Array:
    """The features, provided that the critic has a unique limit with them."""
    require(view, n.independent, "the features and the constant are linearly dependent")
    return view[FEATURES]


def agreed_reward(view: View) -> Array:
    """The mean of the agents' rewards under the stationary law of the mean mixing matrix."""
    if (weights := consensus.weights(view[MIXING])) is None:
        raise Undefined("the powers of C do not tend to a matrix of equal rows")
    return np.tensordot(weights, view[CHAIN].tables.rewards, 1)


def _scored(view: View, table: Callable[[Chain, int, Array], Array]) -> Any:
    chain, agent = view[CHAIN], position(view)
    return arrays.matrix(chain.scored(agent, table(chain, agent, arrays.entries(view[n.relative_q]))))


_TABLES: tuple[Callable[[Chain, int, Array], Array], ...] = (
    lambda chain, agent, q: q,
    lambda chain, agent, q: q - (chain.joint * q).sum(1, keepdims=True),
    Chain.local_advantage,
    lambda chain, agent, q: chain.relative(chain.tables.rewards[agent]),
)


def _drift(view: View) -> Any:
    q = view[FEATURES] @ arrays.vector(view[n.critic_limit])
    return arrays.matrix(view[CHAIN].scored(position(view), view[CHAIN].local_advantage(position(view), q)))


def _by_pair(table: Callable[[Chain, Array], Array]) -> Callable[[View], Any]:
    return lambda view: arrays.matrix(table(view[CHAIN], learnable(view)).reshape(view[CHAIN].z.size, -1))


def _columns(view: View) -> Finding:
    sums = view[MIXING].sum((0, 1)) / len(view[MIXING])
    off = int((sums != 1).argmax())
    return finding((sums == 1).all(), f"column {off} sums to {sums[off]}")


def _decay(view: View, name: str) -> step_sizes.Decay:
    return getattr(view.data.learning, f"p_{name}"), getattr(view.data.learning, f"q_{name}")


def _robbins_monro(view: View, name: str) -> Finding:
    decay = _decay(view, name)
    pair = f"(p_{name}, q_{name}) = ({decay[0]}, {decay[1]})"
    if not step_sizes.sum_diverges(decay):
        return Finding(False, f"the steps have a finite sum, since {pair} is above (1, 1)")
    return finding(
        step_sizes.squares_converge(decay), f"the squares sum to infinity, since {pair} is not above (1/2, 1/2)"
    )


def _slower(view: View, slow: str, fast: str) -> Finding:
    holds = step_sizes.is_negligible(_decay(view, slow), _decay(view, fast))
    return finding(holds, f"the time scales are not separated: (p_{slow}, q_{slow}) is not above (p_{fast}, q_{fast})")


_BERTRAND = ("Bertrand's series",)
QUANTITIES = (
    Quantity(CHAIN, _chain),
    Quantity(_EXACT_CHAIN, partial(_chain, exactly=True)),
    *(Quantity(exact, partial(_exactly, symbol)) for symbol, exact in n.EXACT.items()),
    Quantity(MIXING, _mixing),
    Quantity(FEATURES, _features),
    Quantity(g.valid, lambda v: Finding(True, f"agents: {len(v.data.agent)}, states: {len(v.data.P)}; irreducible")),
    Quantity(g.N, lambda v: fmpq(len(v.data.agent))),
    Quantity(g.actions, lambda v: fmpq(v.data.agent[position(v)].actions)),
    Quantity(g.policy, lambda v: arrays.matrix(v[CHAIN].laws[position(v)])),
    Quantity(n.joint_actions, lambda v: fmpq(v.data.P.shape[1])),
    Quantity(n.feature_count, lambda v: fmpq(v[FEATURES].shape[2])),
    Quantity(n.stationary, lambda v: arrays.matrix(v[CHAIN].d)),
    Quantity(n.average_reward, lambda v: v[CHAIN].average(v[CHAIN].mean_reward)),
    Quantity(n.relative_q, lambda v: arrays.matrix(v[CHAIN].relative(v[CHAIN].mean_reward))),
    Quantity(n.policy_gradient, lambda v: arrays.matrix(v[CHAIN].derivative(position(v)))),
    *(
        Quantity(symbol, partial(_scored, table=table))
        for symbol, table in zip(n.SCORED.values(), _TABLES, strict=True)
    ),
    Quantity(n.X, _by_pair(lambda chain, X: X)),
    Quantity(n.ZX, _by_pair(lambda chain, X: X * chain.z[..., None])),
    Quantity(n.MX, _by_pair(lambda chain, X: chain.tables.P @ (X * chain.joint[..., None]).sum(1))),
    Quantity(n.excess, _by_pair(lambda chain, X: chain.mean_reward - chain.average(chain.mean_reward))),
    Quantity(n.central_rest, lambda v: arrays.matrix(v[CHAIN].rest_point(learnable(v), v[CHAIN].mean_reward))),
    Quantity(
        n.critic_limit,
        lambda v: arrays.matrix(v[CHAIN].rest_point(learnable(v), agreed_reward(v))),
        cites=("the limit of the consensus critic is the rest point of its weighted mean",),
    ),
    Quantity(n.actor_drift, _drift),
    Quantity(n.consensus_rate, lambda v: consensus.rate(v[MIXING])),
    Quantity(n.independent, _independent),
    checked_by(n.agreeing, lambda v: consensus.weights(v[MIXING]) is not None, "the agents need not agree"),
    Quantity(n.column_stochastic, _columns),
    Quantity(n.critic_steps, partial(_robbins_monro, name="omega"), cites=_BERTRAND),
    Quantity(n.actor_steps, partial(_robbins_monro, name="theta"), cites=_BERTRAND),
    Quantity(n.actor_slower, partial(_slower, slow="theta", fast="omega")),
    Quantity(n.critic_slower, partial(_slower, slow="omega", fast="theta")),
)
