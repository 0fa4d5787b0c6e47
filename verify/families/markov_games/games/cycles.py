"""Four-cycles: two players change their policies in turn and back, and their own changes of value must sum to zero.

The points tried come from a generator with a fixed seed, so a certificate's witness is found again on any machine.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, product
from random import Random

import numpy as np
from flint import fmpq

from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games import forms
from lemmalab.verify.families.markov_games.games.forms import Dense
from lemmalab.verify.families.markov_games.games.schema import CongestionGame
from lemmalab.verify.files.tensors import texts
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding

PURE, COARSE, FINE = 0, 4, 2**30  # how many weights an action may be given
MOST_PURE_PROFILES = 20_000
_MOST_LOADS_TRIED, _MOST_PAIR_ENTRIES = 24, 2 * 10**6


def random_policy(rng: Random, states: int, actions: int, grain: int) -> Array:
    """An exact policy, which is deterministic if the grain is `PURE`."""
    if grain == PURE:
        return arrays.pure([int(rng.random() * actions) for _ in range(states)], actions)
    weights = np.array([[fmpq(1 + int(rng.random() * grain)) for _ in range(actions)] for _ in range(states)])
    return weights / weights.sum(1, keepdims=True)


def _nonzero_cycle(game: Dense, names: list[str], first: list[Array], changes: dict[int, Array]) -> Finding | None:
    """The four-cycle through `first` and the two players' changes, if its changes of value do not sum to zero."""
    (i, j), total = changes, 0
    for moved in ((), (i,), (j,), (i, j)):
        found = game.values(arrays.product_law([changes[k] if k in moved else own for k, own in enumerate(first)]))
        total = (found[i] - found[j]) * (-1) ** len(moved) + total
    for state, amount in enumerate(np.asarray(total)):
        if amount != 0:
            shown = str(amount) if amount.height_bits() < 200 else f"{scalars.decimal(amount):.6g}"
            witness = {
                "players": [names[i], names[j]],
                "state": state,
                "policies": {name: texts(own) for name, own in zip(names, first, strict=True)},
                "deviations": {names[k]: texts(own) for k, own in changes.items()},
                "four-cycle sum": shown,
            }
            size = f"{scalars.decimal(amount).normalize() + 0:.6g}"
            reason = f"a four-cycle of {names[i]} and {names[j]} sums to {size} in state {state}, not to 0"
            if abs(amount) * 10**12 < np.abs(game.rewards).max():
                reason += "; floats are read exactly, so if that is rounding, give the rewards as fractions"
            return Finding(False, reason, witness)
    return None


def in_dense(game: Dense, names: list[str], grains: Iterable[int], pairs: int | None = None) -> Finding | None:
    """Tries one random cycle of each grain for each of the first pairs of players."""
    rng, states = Random(0), len(game.P)
    choosing = [k for k, count in enumerate(game.actions) if count > 1]
    for grain, pair in product(grains, list(combinations(choosing, 2))[:pairs]):
        first = [random_policy(rng, states, count, grain) for count in game.actions]
        changes = {k: random_policy(rng, states, game.actions[k], grain) for k in pair}
        if found := _nonzero_cycle(game, names, first, changes):
            return found
    return None


def _other_loads(rng: Random, players: int, facilities: int, threshold: int) -> list[int]:
    """Random loads of the other players, mostly at or just below the threshold, where two more players can cross it."""
    order = sorted(range(facilities), key=lambda _: rng.random())
    if rng.random() < 0.2:
        return [players if place == 0 else 0 for place in order]
    edge = min(players, max(0, threshold - (rng.random() < 0.5)))
    share, extra = divmod(players - edge, facilities - 1)
    return [share + (place <= extra) if place else edge for place in order]


def in_congestion(data: CongestionGame) -> Finding | None:
    """Tries the dense game of two players, while all others keep to one facility in each state."""
    rng, others = Random(0), sum(each.count for each in data.population) - 2
    size = (len(data.P) * data.facilities) ** 2
    for _ in range(min(_MOST_LOADS_TRIED, _MOST_PAIR_ENTRIES // size) if others >= 0 else 0):
        loads = [_other_loads(rng, others, data.facilities, limit) for limit in data.threshold or ()]
        pair = forms.tabulated(data, 2, np.array(loads))
        if found := in_dense(pair, ["one player", "another"], (PURE, PURE, COARSE, FINE)):
            return replace(found, witness={**found.witness, "loads of the others, by state": loads})
    return None


def pure_profiles(game: Dense) -> int:
    """The number of deterministic product policies."""
    return math.prod(game.actions) ** len(game.P)


def among_pure(game: Dense, names: list[str]) -> Iterator[Finding]:
    """The deterministic four-cycles with a nonzero sum, among those through two players' first policies.

    Every other deterministic four-cycle is a sum of cycles through those.
    """
    states = len(game.P)
    own = [arrays.pure(list(product(range(count), repeat=states)), count) for count in game.actions]
    table = np.array([game.values(arrays.product_law(policy)) for policy in product(*own)]).reshape(
        *map(len, own), len(own), states
    )
    for i, j in combinations(range(len(own)), 2):
        second = table[..., i, :] - table[..., j, :]
        for axis in (i, j):
            second = second - second.take([0], axis)
        for place in np.argwhere(second != 0):
            first = [own[k][0 if k in (i, j) else place[k]] for k in range(len(own))]
            if found := _nonzero_cycle(game, names, first, {k: own[k][place[k]] for k in (i, j)}):
                yield found
