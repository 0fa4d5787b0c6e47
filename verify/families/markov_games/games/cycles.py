"""Four-cycles: two players change their policies in turn and back, and their own changes of value must sum to zero.

The points tried come from a generator with a fixed seed, so a certificate's witness is found again on any machine.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import combinations, product
from random import Random

import numpy as np
from flint import fmpq

from lemmalab.verify.engine.tensors import texts
from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.families.markov_games.games.forms import Congestion, Dense
from lemmalab.verify.families.markov_games.games.play import affordable
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding

PURE, COARSE, FINE = 0, 4, 2**30  # how many weights an action may be given
MOST_PURE_PROFILES = 20_000


def random_policy(rng: Random, states: int, actions: int, grain: int) -> Array:
    """An exact policy, which is deterministic if the grain is `PURE`."""
    if grain == PURE:
        return arrays.pure([int(rng.random() * actions) for _ in range(states)], actions)
    weights = np.array([[fmpq(1 + int(rng.random() * grain)) for _ in range(actions)] for _ in range(states)])
    return weights / weights.sum(1, keepdims=True)


def _broken(
    values: Callable[[list[Array]], Array], names: list[str], first: list[Array], changes: dict[int, Array]
) -> Finding | None:
    """The cycle through `first` and the two players' changes, if its sum is certainly not zero in some state."""
    (i, j), total = changes, 0
    for moved in ((), (i,), (j,), (i, j)):
        found = values([changes[k] if k in moved else own for k, own in enumerate(first)])
        total = (found[i] - found[j]) * (-1) ** len(moved) + total
    for state, amount in enumerate(np.asarray(total)):
        if amount > 0 or amount < 0:
            shown = (
                str(amount)
                if isinstance(amount, fmpq) and amount.height_bits() < 200
                else f"{scalars.decimal(amount):.6g}"
            )
            witness = {
                "players": [names[i], names[j]],
                "state": state,
                "policies": {name: texts(own) for name, own in zip(names, first, strict=True)},
                "deviations": {names[k]: texts(own) for k, own in changes.items()},
                "four-cycle sum": shown,
            }
            size = f"{scalars.decimal(amount).normalize():.6g}"
            reason = f"a four-cycle of {names[i]} and {names[j]} sums to {size} in state {state}, not to 0"
            return Finding(False, reason, witness)
    return None


def _dense_values(game: Dense) -> Callable[[list[Array]], Array]:
    return lambda policy: game.values(arrays.product_law(policy))


def in_dense(game: Dense, names: list[str], grains: Iterable[int], pairs: int | None = None) -> Finding | None:
    """Tries one random cycle of each grain for each of the first pairs of players."""
    rng, states = Random(0), len(game.P)
    choosing = [k for k, count in enumerate(game.actions) if count > 1]
    for grain, pair in product(grains, list(combinations(choosing, 2))[:pairs]):
        first = [random_policy(rng, states, count, grain) for count in game.actions]
        changes = {k: random_policy(rng, states, game.actions[k], grain) for k in pair}
        if found := _broken(_dense_values(game), names, first, changes):
            return found
    return None


def in_congestion(game: Congestion) -> Finding | None:
    """Tries two single players against one crowd, whose policy is now uniform and now skewed."""
    rng, (states, facilities, _), crowd = Random(0), game.smooth.shape, sum(game.counts) - 2
    if crowd < 0:
        return None
    split = replace(game, counts=(1, 1, crowd) if crowd else (1, 1))
    names = ["one player", "another", "all others"][: len(split.counts)]
    # Two players move an overload only if some load is near its threshold.
    edge = np.array([fmpq(min(max(limit, 1), crowd + 1), crowd + 2) for limit in game.threshold or ()])[:, None]
    near = np.hstack([edge, np.repeat((1 - edge) / (facilities - 1), facilities - 1, axis=1)])
    for grain, others in product((PURE, COARSE, FINE), (arrays.uniform(states, facilities), near)):
        *first, one, other = (random_policy(rng, states, facilities, grain) for _ in range(4))
        start = [*first, others][: len(names)]
        if found := _broken(lambda own: affordable(split, [np.stack(own)]).values[0], names, start, {0: one, 1: other}):
            return found
    return None


def pure_profiles(game: Dense) -> int:
    """The number of deterministic product policies."""
    return math.prod(game.actions) ** len(game.P)


def among_pure(game: Dense, names: list[str]) -> Iterator[Finding]:
    """The broken deterministic cycles through two players' first policies. If there is none, no such cycle is broken."""
    states, values = len(game.P), _dense_values(game)
    own = [arrays.pure(list(product(range(count), repeat=states)), count) for count in game.actions]
    table = np.array([values(list(policy)) for policy in product(*own)]).reshape(*map(len, own), len(own), states)
    for i, j in combinations(range(len(own)), 2):
        second = table[..., i, :] - table[..., j, :]
        for axis in (i, j):
            second = second - second.take([0], axis)
        for place in np.argwhere(second != 0):
            first = [own[k][0 if k in (i, j) else place[k]] for k in range(len(own))]
            if found := _broken(values, names, first, {k: own[k][place[k]] for k in (i, j)}):
                yield found
