"""A game at one product policy: values, best responses and gaps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.markov_games import game as g
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import scalar_at
from lemmalab.verify.families.markov_games import arrays, mdp
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games import forms
from lemmalab.verify.families.markov_games.games.forms import Dense, GameForm, Policy, members
from lemmalab.verify.families.markov_games.games.schema import MarkovGame
from lemmalab.verify.families.markov_games.members import position
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import Undecided

GAME = Symbol("the game", "", "the game, with exact data")
START = Symbol("the policy", "", "the case's policy, exactly")
EVALUATION = Symbol("the play", "", "the game at the case's policy")
_EXACT_STATES, _EXACT_WORK = 24, 3 * 10**9  # past these, rationals grow too long, and balls take over
_MOST_BITS, _MOST_EXACT_WORK = 10**6, 3 * 10**10
_SETTLED = Symbol("the settled play", "", "the same, in a form that decides its gap against epsilon")


class Evaluation:
    """The values and best responses of a game at one product policy. Each list has an array for each block of it."""

    def __init__(self, game: GameForm, policy: Policy) -> None:
        self.game, self.policy, self.problems = game, policy, game.problems(policy)
        self.chain = self.problems[0].chain(0, policy[0][0])
        self.resolvent = mdp.discounted(self.chain, game.gamma, arrays.identity(len(self.chain), self.chain))
        self.values = [
            np.einsum("gsa,gsa->gs", own, problems.reward) @ self.resolvent.T
            for own, problems in zip(policy, self.problems, strict=True)
        ]
        self.q = [each.backed_up(own, game.gamma) for each, own in zip(self.problems, self.values, strict=True)]

    @cached_property
    def responses(self) -> list[tuple[Array, Array]]:
        """The values and the actions of best responses."""
        return [mdp.optimal(problems, self.game.gamma) for problems in self.problems]

    @cached_property
    def gaps(self) -> Array:
        """What each member gains by a best response."""
        pairs = zip(self.responses, self.values, strict=True)
        return np.concatenate([(best - own) @ self.game.rho for (best, _), own in pairs])

    @cached_property
    def nash_gap(self) -> Any:
        return scalars.signed_like(arrays.largest(self.gaps))

    @cached_property
    def worst_values(self) -> list[Array]:
        """Each member's least value over her own policies, with the others' held fixed."""
        return [-mdp.optimal(problems.opposed(), self.game.gamma)[0] for problems in self.problems]


def _length(game: GameForm, policy: Policy) -> int:
    """Roughly the bits of an exact value."""
    heights = [max(entry.height_bits() for entry in own.flat) for own in members(policy)]
    return sum(height * count for height, count in zip(heights, game.counts, strict=True)) * len(game.P)


def affordable(game: GameForm, policy: Policy) -> Evaluation:
    """Evaluates the policy in exact arithmetic, or in balls where that would be slow."""
    bits = _length(game, policy)
    if len(game.P) <= _EXACT_STATES and bits <= 50_000 and bits * game.work <= _EXACT_WORK:
        return Evaluation(game, policy)
    return Evaluation(game.converted(arrays.balls), list(map(arrays.balls, policy)))


def _settled(view: View) -> Evaluation:
    """The evaluation, made exact where balls cannot tell the Nash gap from its bound, as at an exact equilibrium."""
    play, game, epsilon = view[EVALUATION], view[GAME], view[g.epsilon]
    if play.nash_gap > epsilon or play.nash_gap <= epsilon:
        return play
    bits = _length(game, view[START])
    if bits > _MOST_BITS or bits * game.work > _MOST_EXACT_WORK:
        raise Undecided(
            "the Nash gap cannot be told from epsilon, and is too long to find exactly; raise epsilon a little"
        )
    return Evaluation(game, view[START])


def _start(view: View) -> Policy:
    game = view[GAME]
    own = [
        arrays.uniform(len(game.P), count) if member.policy is None else member.policy
        for member, count in zip(view.data.members, game.actions, strict=True)
    ]
    return [each[None] for each in own] if isinstance(game, Dense) else [np.stack(own)]


def _play(view: View) -> Evaluation:
    view.instance.work += view[GAME].work // 200
    return affordable(view[GAME], view[START])


def of_member(view: View, blocks: Sequence[Array]) -> Array:
    """The current member's array, from one block of all populations or from one block for each player."""
    return blocks[0][position(view)] if len(blocks) == 1 else blocks[position(view)][0]


def _table(blocks: Callable[[Evaluation], Sequence[Array]]) -> Callable[[View], Any]:
    return lambda view: arrays.matrix(of_member(view, blocks(view[EVALUATION])))


def best_deviation(view: View, gaps: Array, responses: Sequence[Array]) -> dict[str, Any]:
    """A witness: who gains most, and by which action in each state."""
    worst = int(gaps.argmax())
    return {"player": view[g.i.members][worst], "best response": responses[worst].tolist()}


def _witness(play: Symbol, view: View) -> dict[str, Any]:
    return best_deviation(view, view[play].gaps, members([choice for _, choice in view[play].responses]))


def _printed_epsilon(view: View) -> Any:
    play = view[EVALUATION]
    losses = [(own - worst) @ play.game.rho for own, worst in zip(play.values, play.worst_values, strict=True)]
    return arrays.largest(np.concatenate(losses))


@dataclass(frozen=True)
class _Deviation:
    gain: Any
    visits: Array
    advantage: Array


_DEVIATION = Symbol("the deviation", "", "one member's deviation", (), [g.i])


def _deviation(view: View) -> _Deviation:
    play, k = view[EVALUATION], position(view)
    problems, own = (play.problems[0], k) if len(play.problems) == 1 else (play.problems[k], 0)
    other, gamma, rho = view.data.members[k].deviation, play.game.gamma, play.game.rho
    if other is None:
        other = arrays.pure(of_member(view, [choice for _, choice in play.responses]), problems.reward.shape[2])
    chain, before = problems.chain(own, other), of_member(view, play.values)
    after = mdp.discounted(chain, gamma, (other * problems.reward[own]).sum(1))
    advantage = (other * (of_member(view, play.q) - before[:, None])).sum(1)
    return _Deviation(rho @ (after - before), mdp.discounted(chain.T, gamma, rho) * (1 - gamma), advantage)


def _summary(view: View) -> Finding:
    game = view[GAME]
    return Finding(True, f"players: {sum(game.counts)}, states: {len(game.P)}; evaluated at the case's policy")


QUANTITIES = (
    Quantity(GAME, lambda v: forms.dense(v.data) if isinstance(v.data, MarkovGame) else forms.congestion(v.data)),
    Quantity(START, _start),
    Quantity(EVALUATION, _play),
    Quantity(g.valid, _summary),
    Quantity(g.rho, lambda v: arrays.matrix(v[GAME].rho)),
    scalar_at(g.epsilon, "epsilon"),
    Quantity(g.N, lambda v: fmpq(sum(v[GAME].counts))),
    Quantity(g.actions, lambda v: fmpq(v[GAME].actions[position(v)])),
    Quantity(g.A_sum, lambda v: fmpq(int(np.dot(v[GAME].counts, v[GAME].actions)))),
    Quantity(g.policy, lambda v: arrays.matrix(of_member(v, v[START]))),
    Quantity(g.value, _table(lambda play: play.values)),
    Quantity(g.q_avg, _table(lambda play: play.q)),
    Quantity(g.best_response_value, _table(lambda play: [best for best, _ in play.responses])),
    Quantity(g.gap, lambda v: v[EVALUATION].gaps[position(v)]),
    Quantity(g.nash_gap, lambda v: v[EVALUATION].nash_gap),
    Quantity(_SETTLED, _settled),
    Quantity(g.settled_gap, lambda v: v[_SETTLED].nash_gap),
    Quantity(g.best_deviation, partial(_witness, EVALUATION)),
    Quantity(g.settled_deviation, partial(_witness, _SETTLED)),
    Quantity(g.printed_epsilon, _printed_epsilon),
    Quantity(_DEVIATION, _deviation),
    Quantity(g.deviation_gain, lambda v: v[_DEVIATION].gain),
    Quantity(g.deviation_visits, lambda v: arrays.matrix(v[_DEVIATION].visits)),
    Quantity(g.deviation_advantage, lambda v: arrays.matrix(v[_DEVIATION].advantage)),
)
