"""The Boltzmann equilibrium of a tabular mean-field game, and learning it along one path."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import combinations
from typing import Any

import numpy as np
from flint import fmpq
from numpy.random import Generator

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import game as g
from lemmalab.theory.families.markov_games import mean_field as m
from lemmalab.theory.families.markov_games.network import tolerance
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import scalar_at
from lemmalab.verify.families.markov_games import arrays, consensus, mdp
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.learning.sampled import as_evidence, stages
from lemmalab.verify.families.markov_games.learning.schema import Path
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided, Undefined

MODEL = Symbol("the mean-field game", "", "the game, with exact data")
_RESPONSE = Symbol("the response", "", "the policy and the optimal values at the equilibrium")
_MOST_ITERATIONS = 3000
_MOST_LAWS = 8  # at which the Lipschitz constant is tried


@dataclass(frozen=True)
class MeanFieldModel:
    """The data of a tabular mean-field game, exact or in floats."""

    gamma: Any
    temperature: Any
    P: Array
    reward: Array
    coupling: Array

    def converted(self, convert: arrays.Conversion) -> MeanFieldModel:
        return MeanFieldModel(*(convert(getattr(self, each.name)) for each in fields(self)))

    def problem(self, mu: Array) -> mdp.Mdps:
        return mdp.Mdps((self.reward + (self.coupling @ mu)[:, None])[None], self.P[None])

    def response(self, mu: Array) -> tuple[Array, Array]:
        """The softmax of the ordinary optimal action values, and the optimal values."""
        problem = self.problem(mu)
        values = mdp.optimal(problem, self.gamma)[0]
        return arrays.softmax(problem.backed_up(values, self.gamma)[0] / self.temperature)[0], values[0]

    def chain(self, mu: Array) -> Array:
        return self.problem(mu).chain(0, self.response(mu)[0])


def _model(view: View) -> MeanFieldModel:
    return MeanFieldModel(view[g.gamma], view[m.temperature], view.data.P, view.data.reward, view.data.coupling)


def _mixing(view: View) -> fmpq:
    """Dobrushin's coefficient of the transitions, exactly. Floats first rule out pairs of rows far below it."""
    rows = np.array(list(dict.fromkeys(map(tuple, view[MODEL].P.reshape(-1, len(view[MODEL].P))))))
    near = arrays.floats(rows)
    apart = np.triu([np.abs(near - row).sum(1) for row in near])
    largest = fmpq(0)
    for one, other in np.argwhere(np.triu(apart >= apart.max() - 1e-9)):
        if (largest := max(largest, np.abs(rows[one] - rows[other]).sum() / 2)) == 1:
            break
    return largest


def _proposal(game: MeanFieldModel) -> Matrix:
    """Iterates the mean-field map, and jumps to the stationary law of the last response while that converges faster."""
    mu, residual, jumping = np.full(len(game.P), 1 / len(game.P)), np.inf, True
    for _ in range(_MOST_ITERATIONS):
        chain = game.chain(mu)
        before, residual = residual, np.abs(mu @ chain - mu).sum()
        if not residual > 1e-16 or (residual >= before and not jumping):
            break
        jumping = jumping and residual < 0.9 * before
        mu = consensus.stationary(chain) if jumping else mu @ chain
    return Matrix.point(mu)


def _mean_field(view: View) -> Matrix:
    game, q = view[MODEL], view[m.contraction]
    if not q < 1:
        raise Undefined("the contraction constant is not below 1, so the equilibrium may not be unique")

    def enclosure(candidate: Matrix) -> Matrix:
        mu = arrays.entries(candidate.rational_midpoint())
        if mu.shape != (len(game.P), 1) or not mu.max() > 0:
            raise Undecided("the stored law does not fit the game")
        mu = np.maximum(mu[:, 0], fmpq(0))
        mu = mu / mu.sum()
        residual = np.abs(mu @ game.converted(arrays.balls).chain(arrays.balls(mu)) - mu).sum()
        return arrays.matrix(mu).widened(scalars.upper(scalars.finite(residual / (1 - q))))

    return view.checked("law", lambda: _proposal(game.converted(arrays.floats)), enclosure)


def _response(view: View) -> tuple[Array, Any]:
    game, mu = view[MODEL].converted(arrays.balls), arrays.vector(view[m.mean_field])
    (policy, best), problem = game.response(mu), game.problem(mu)
    if policy.shape[1] == 1:
        return policy, scalars.ZERO
    own = mdp.discounted(problem.chain(0, policy), game.gamma, (policy * problem.reward[0]).sum(1))
    return policy, mu @ (best - own)


def _lipschitz_ratio(view: View) -> Any:
    """An observed Lipschitz ratio of the mean-field map, between the uniform law and point masses on the first states.

    It is exact if the transitions do not depend on the action.
    """
    P, game, states = view[MODEL].P, view[MODEL].converted(arrays.balls), len(view[MODEL].P)
    uncontrolled = (P[:, :1] == P).all()
    laws = [arrays.uniform(states), *arrays.pure(range(min(states, _MOST_LAWS) if states > 1 else 0), states)]
    images = [mu @ (P[:, 0] if uncontrolled else game.chain(mu)) for mu in laws]
    pairs = combinations(zip(laws, images, strict=True), 2)
    ratios = [np.abs(x - y).sum() / np.abs(mu - nu).sum() for (mu, x), (nu, y) in pairs]
    return arrays.largest(np.array([scalars.ZERO, *ratios]))


def single_path(game: MeanFieldModel, keys: Path, target: Array, rng: Generator) -> Array:
    """For each stage: its last time, and the distance of the learnt law from the target."""
    from lemmalab.verify.families.markov_games import compiled_loops

    (states, actions), rows = game.reward.shape, []
    learnt = np.zeros((states, actions)), np.zeros((states, actions), np.int64), np.full(states, 1 / states)
    moves, state, rates = game.P.cumsum(-1).reshape(-1, states), np.zeros(1, np.int64), np.empty(keys.steps)
    constants, known = (float(game.gamma), float(1 / game.temperature)), 0
    for stage in stages(keys.steps):
        for times in stage:
            needed = int(learnt[1].max()) + len(times)
            rates[known:needed] = np.arange(known + 1.0, needed + 1) ** -arrays.rounded(keys.p_q)
            known = max(known, needed)
            drawn, steps = rng.random((len(times), 2)), (times + 2) ** -arrays.rounded(keys.p_mu)
            compiled_loops.single_path(moves, game.reward, game.coupling, constants, drawn, steps, rates, state, learnt)
        rows.append([stage[-1][-1] + 1, np.abs(learnt[2] - target).sum()])
    return np.array(rows)


def _path_error(view: View) -> Any:
    target, keys = view[m.mean_field], view.data.learning
    view.instance.work += keys.steps // 1000
    rows = single_path(view[MODEL].converted(arrays.floats), keys, target.floats[:, 0], view.generator())
    return as_evidence(rows[-1, 1] + float(target.radius), view[tolerance])


def _summary(view: View) -> Finding:
    unique = view[m.contraction] < 1
    return Finding(True, "the equilibrium map is " + ("a contraction" if unique else "not shown to be a contraction"))


QUANTITIES = (
    Quantity(MODEL, _model),
    Quantity(g.valid, _summary),
    scalar_at(tolerance, "learning.tolerance"),
    Quantity(m.choices, lambda v: fmpq(v.data.P.shape[1])),
    scalar_at(m.temperature, "temperature"),
    Quantity(m.mixing, _mixing),
    Quantity(m.strength, lambda v: np.abs(v[MODEL].coupling).max()),
    Quantity(m.mean_field, _mean_field, cites=("the Lipschitz constant of the Boltzmann map",), id="mean-field"),
    Quantity(_RESPONSE, _response),
    Quantity(m.policy, lambda v: arrays.matrix(v[_RESPONSE][0])),
    Quantity(m.exploitability, lambda v: v[_RESPONSE][1]),
    Quantity(m.stretch, _lipschitz_ratio),
    Quantity(m.path_error, _path_error, floating=True),
)
