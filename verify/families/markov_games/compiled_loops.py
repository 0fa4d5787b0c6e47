"""The compiled loops. They are in one file because numba's cache does not notice a change in another.

Random numbers and step sizes come in as arrays, so a loop is a plain function of its arguments.
"""

from typing import Any

import numpy as np
from numba import njit

from lemmalab.verify.numerics.compiling import compiled

_inlined = njit(inline="always", error_model="numpy")
_NEGLIGIBLE = 1e-150  # products of smaller coefficients would be subnormal, which is very slow
_U = np.uint64  # an unsigned index needs no test for a negative one, so loops over it are vectorised


@_inlined
def _add_multiple(out: Any, start: int, factor: float, values: Any, offset: int, count: int) -> None:
    if factor != 0.0:
        for k in range(_U(max(count, 0))):
            out[_U(start) + k] += factor * values[_U(offset) + k]


@compiled
def others(a: Any, b: Any, weights: Any) -> Any:
    """For each player, the weighted sum of the coefficients of the product of all others' a + b x.

    On level l of a binary tree, node j holds 2^l players or the rest of them, and starts at j (2^l + 1).
    """
    players, length, depth = len(a), len(weights), 1
    while 1 << depth < players:
        depth += 1
    laws = np.zeros((depth, 2 * players + 2))
    for j in range(players):
        laws[0, 2 * j], laws[0, 2 * j + 1] = a[j], b[j]
    for level in range(1, depth):
        half, below, here = 1 << (level - 1), laws[level - 1], laws[level]
        for j in range((players + 2 * half - 1) // (2 * half)):
            left, start, rest = 2 * j * (half + 1), j * (2 * half + 1), players - 2 * j * half
            for k in range(min(half + 1, rest + 1, length)):
                if rest > half:
                    count = min(half + 1, rest - half + 1, length - k)
                    _add_multiple(here, start + k, below[left + k], below, left + half + 1, count)
                else:
                    here[start + k] = below[left + k]
        for k in range(len(here)):
            if here[k] < _NEGLIGIBLE:
                here[k] = 0.0
    seen = np.zeros(2 * players + 2)
    for k in range(min(length, players)):
        seen[k] = weights[k]
    for level in range(depth - 1, -1, -1):
        size, above, seen, here = 1 << level, seen, np.zeros(2 * players + 2), laws[level]
        for j in range((players + size - 1) // size):
            own, other = min(size, players - j * size, length), min(size, players - (j ^ 1) * size)
            start, parent = j * (size + 1), (j >> 1) * (2 * size + 1)
            if other <= 0:
                _add_multiple(seen, start, 1.0, above, parent, own)
            for k in range(min(other + 1, length) if other > 0 else 0):
                _add_multiple(seen, start, here[(j ^ 1) * (size + 1) + k], above, parent + k, min(own, length - k))
    return seen[: 2 * players : 2]


@_inlined
def _drawn(edges: Any, row: int, u: float) -> int:
    """The outcome of a uniform number, by the partial sums of a law. Counting needs no branch."""
    outcome = 0
    for k in range(edges.shape[1] - 1):
        outcome += u >= edges[row, k]
    return outcome


@compiled
def critics(
    edges: Any, X: Any, rewards: Any, C: Any, chances: Any, uniforms: Any, steps: Any, state: Any, omega: Any, mu: Any
) -> Any:
    """Consensus critics at a fixed policy, in place. Returns the sum of their iterates.

    `edges` are the partial sums of the laws of the next state by pair, and of the pair by state. `rewards` is
    [pair][agent]. `uniforms` has three numbers a step. If `chances` has a row, only one coordinate is mixed.
    """
    (agents, size), (moves, acts), pair = omega.shape, edges, state[0]
    local, total = np.empty((agents, size)), np.zeros((agents, size))
    for t in range(len(steps)):
        s = _drawn(moves, pair, uniforms[t, 0])
        following, beta = s * acts.shape[1] + _drawn(acts, s, uniforms[t, 1]), steps[t]
        for i in range(agents):
            delta = rewards[pair, i] - mu[i]
            mu[i] += beta * delta
            for k in range(size):
                delta += (X[following, k] - X[pair, k]) * omega[i, k]
            for k in range(size):
                local[i, k] = omega[i, k] + beta * delta * X[pair, k]
        draw = int(uniforms[t, 2] * len(C))
        only = _drawn(chances, 0, uniforms[t, 2] * len(C) - draw) if len(chances) else -1
        for i in range(agents):
            for k in range(size):
                mixed = local[i, k]
                if only < 0 or k == only:
                    mixed = 0.0
                    for j in range(agents):
                        mixed += C[draw, i, j] * local[j, k]
                omega[i, k] = mixed
                total[i, k] += mixed
        pair = following
    state[0] = pair
    return total


@compiled
def actor_critics(
    moves: Any,
    X: Any,
    rewards: Any,
    C: Any,
    counts: Any,
    uniforms: Any,
    steps: Any,
    state: Any,
    learnt: Any,
    box: float,
) -> None:
    """The coupled loop, in place. `learnt` holds omega, mu and the logits [agent][state][action].

    `uniforms` has a number for the next state, one for C and one for each agent. `steps` has both sizes.
    """
    (omega, mu, theta), pair = learnt, state[0]
    (agents, size), joint = omega.shape, len(X) // moves.shape[1]
    local, laws = np.empty((agents, size)), np.zeros(theta.shape)
    stale = np.ones(moves.shape[1], np.bool_)
    for t in range(len(steps)):
        here, s = pair // joint, _drawn(moves, pair, uniforms[t, 0])
        for visited in (here, s):
            for i in range(agents if stale[visited] else 0):
                mass = 0.0
                for b in range(counts[i]):
                    laws[i, visited, b] = np.exp(theta[i, visited, b] - theta[i, visited, 0]) if b else 1.0
                    mass += laws[i, visited, b]
                for b in range(counts[i]):
                    laws[i, visited, b] /= mass
            stale[visited] = False
        following = s
        for i in range(agents):
            action, edge = 0, 0.0
            for b in range(counts[i] - 1):
                edge += laws[i, s, b]
                action += uniforms[t, 2 + i] >= edge
            following = following * counts[i] + action
        rest, stride = np.uint32(pair), 1
        for i in range(agents - 1, -1, -1):
            own, rest = int(rest % np.uint32(counts[i])), np.uint32(rest // np.uint32(counts[i]))
            delta, advantage = rewards[pair, i] - mu[i], 0.0
            mu[i] += steps[t, 0] * delta
            for k in range(size):
                delta += (X[following, k] - X[pair, k]) * omega[i, k]
                for b in range(counts[i]):
                    advantage += laws[i, here, b] * (X[pair, k] - X[pair + (b - own) * stride, k]) * omega[i, k]
            for k in range(size):
                local[i, k] = omega[i, k] + steps[t, 0] * delta * X[pair, k]
            for b in range(counts[i]):
                moved = theta[i, here, b] + steps[t, 1] * advantage * ((b == own) - laws[i, here, b])
                theta[i, here, b] = min(max(moved, -box), box)
            stride *= counts[i]
        draw, stale[here], pair = int(uniforms[t, 1] * len(C)), True, following
        for i in range(agents):
            for k in range(size):
                mixed = 0.0
                for j in range(agents):
                    mixed += C[draw, i, j] * local[j, k]
                omega[i, k] = mixed
    state[0] = pair


@compiled
def single_path(
    moves: Any, reward: Any, G: Any, constants: Any, uniforms: Any, steps: Any, rates: Any, state: Any, learnt: Any
) -> None:
    """Q-learning and the mean field along one path, in place. `learnt` holds Q, the visits and mu.

    `constants` are gamma and 1 / tau. `rates[n]` is the step after n earlier visits, and `steps[t]` that of mu.
    """
    (gamma, coldness), (q, visits, mu), s, (states, actions) = constants, learnt, state[0], reward.shape
    best, edges = np.empty(states), np.empty((states, actions))
    for t in range(-states, len(steps)):
        changed = t + states  # before the first step, each state's law is worked out once
        if t >= 0:
            a = _drawn(edges, s, uniforms[t, 0] * edges[s, actions - 1])
            following = _drawn(moves, s * actions + a, uniforms[t, 1])
            target = reward[s, a] + gamma * best[following]
            for k in range(states):
                target += G[s, k] * mu[k]
                mu[k] += steps[t] * ((k == following) - mu[k])
            q[s, a] += rates[visits[s, a]] * (target - q[s, a])
            visits[s, a] += 1
            changed, s = s, following
        top, mass = q[changed, 0], 0.0
        for b in range(1, actions):
            top = max(top, q[changed, b])
        for b in range(actions):
            mass += np.exp((q[changed, b] - top) * coldness) if q[changed, b] < top else 1.0
            edges[changed, b] = mass
        best[changed] = top
    state[0] = s
