"""Speed of mirror descent with many players, and of the sampled loops, against plain baselines in the same run.

Run it as `python benchmarks/markov_games.py`. Times are process CPU time, the least of several repeats, with the
compiled code loaded. Each baseline is given the same inputs, and must give the same result.
"""

from timing import seconds

# isort: split
import math
import resource
from statistics import linear_regression

import numpy as np

from lemmalab.theory.families.markov_games.descent import KL
from lemmalab.verify.families.markov_games import compiled_loops
from lemmalab.verify.families.markov_games.games import mirror
from lemmalab.verify.families.markov_games.games.forms import Congestion

STATES, FACILITIES, GAMMA, ETA, STEPS = 2, 3, 0.5, 0.01, 2**15


def recursion(p, w):
    """Backward for the reward, forward for the load of the players before. Leading axes are done together."""
    players = p.shape[-1]
    backward = [w]
    for j in range(players - 1, 0, -1):
        H, chance = backward[-1], p[..., j, None]
        backward.append((1 - chance) * H[..., :-1] + chance * H[..., 1:])
    law, means = np.zeros((*p.shape[:-1], players + 1)), np.empty(p.shape)
    law[..., 0] = 1
    for j in range(players):
        means[..., j] = np.vecdot(law[..., : j + 1], backward.pop())
        moved = law[..., : j + 1] * p[..., j, None]
        law[..., : j + 1] -= moved
        law[..., 1 : j + 2] += moved
    return means


def descent(players, rng):
    """One KL step and the new Nash gap. Every load has its own reward, so no law can be cut short."""
    policy, P = rng.dirichlet(np.ones(FACILITIES), (players, STATES)), rng.dirichlet(np.ones(STATES), STATES)
    w, rho = rng.random((STATES, FACILITIES, players)), np.full(STATES, 1 / STATES)
    game = Congestion(GAMMA, rho, (1,) * players, P, np.zeros((STATES, FACILITIES, 1)), w, None, P)
    start = mirror.first(game, [policy], KL)

    def plain(together):
        weights = policy * np.exp(ETA * start.play.q[0])
        new = weights / weights.sum(-1, keepdims=True)
        p = np.ascontiguousarray(new.transpose(1, 2, 0))
        means = recursion(p, w) if together else [list(map(recursion, *state)) for state in zip(p, w, strict=True)]
        reward = np.transpose(means, (2, 0, 1))
        return (rho @ np.linalg.solve(np.eye(STATES) - GAMMA * P, (reward.max(-1) - (new * reward).sum(-1)).T)).max()

    return lambda: mirror.step(start, ETA).play.nash_gap, plain


def draw(edges, u):
    k = 0
    while k < len(edges) - 1 and u >= edges[k]:
        k += 1
    return k


def plain_mix(C, local):
    return [[sum(c * own[k] for c, own in zip(row, local, strict=True)) for k in range(len(local[0]))] for row in C]


def plain_update(omega, mu, i, reward, x, x_next, beta):
    delta = reward - mu[i] + sum((b - a) * w for a, b, w in zip(x, x_next, omega[i], strict=True))
    mu[i] += beta * (reward - mu[i])
    return [w + beta * delta * a for w, a in zip(omega[i], x, strict=True)]


def plain_critics(moves, acts, X, rewards, C, uniforms, steps):
    omega, mu, pair = [[0.0] * len(X[0]) for _ in C], [0.0] * len(C), 0
    for (u, v, _), beta in zip(uniforms, steps, strict=True):
        s = draw(moves[pair], u)
        following = s * len(acts[0]) + draw(acts[s], v)
        local = [plain_update(omega, mu, i, rewards[pair][i], X[pair], X[following], beta) for i in range(len(C))]
        omega, pair = plain_mix(C, local), following
    return omega


def plain_softmax(logits):
    weights = [math.exp(each - max(logits)) for each in logits]
    return [each / sum(weights) for each in weights]


def plain_actor_critics(moves, X, rewards, C, counts, uniforms, steps):
    omega, mu, pair, joint = [[0.0] * len(X[0]) for _ in C], [0.0] * len(C), 0, math.prod(counts)
    theta = [[[0.0] * count for _ in moves[0]] for count in counts]
    for u, (beta, slow) in zip(uniforms, steps, strict=True):
        following = s = draw(moves[pair], u[0])
        for i, count in enumerate(counts):
            law = plain_softmax(theta[i][s])
            following = following * count + draw([sum(law[: b + 1]) for b in range(count)], u[2 + i])
        stride, here, local = joint, pair // joint, []
        for i, count in enumerate(counts):
            stride //= count
            own, law = pair // stride % count, plain_softmax(theta[i][here])
            q = [sum(x * w for x, w in zip(X[pair + (b - own) * stride], omega[i], strict=True)) for b in range(count)]
            advantage = q[own] - sum(p * each for p, each in zip(law, q, strict=True))
            for b in range(count):
                theta[i][here][b] = min(max(theta[i][here][b] + slow * advantage * ((b == own) - law[b]), -8), 8)
            local.append(plain_update(omega, mu, i, rewards[pair][i], X[pair], X[following], beta))
        omega, pair = plain_mix(C, local), following
    return theta


def plain_path(moves, reward, G, uniforms, steps, rates):
    (states, actions), s = (len(reward), len(reward[0])), 0
    q, visits, mu = [[0.0] * actions for _ in reward], [[0] * actions for _ in reward], [1 / states] * states
    for (u, v), step in zip(uniforms, steps, strict=True):
        law = plain_softmax([2 * each for each in q[s]])
        a = draw([sum(law[: b + 1]) for b in range(actions)], u)
        following = draw(moves[s * actions + a], v)
        target = reward[s][a] + sum(g * m for g, m in zip(G[s], mu, strict=True)) + GAMMA * max(q[following])
        q[s][a] += rates[visits[s][a]] * (target - q[s][a])
        visits[s][a] += 1
        mu, s = [m + step * ((k == following) - m) for k, m in enumerate(mu)], following
    return mu


def loops(rng):
    """By name: a compiled loop, and the same in plain Python on lists. Both are handed their random numbers."""
    moves, acts = rng.dirichlet(np.ones(2), 16).cumsum(1), rng.dirichlet(np.ones(8), 2).cumsum(1)
    X, rewards, C = rng.uniform(-0.5, 0.5, (16, 3)), rng.random((16, 3)), rng.dirichlet(np.ones(3), (1, 3))
    times, counts = np.arange(STEPS) + 2.0, np.array([2, 2, 2])
    fast, slow, both = times**-0.65, times**-0.9, np.stack([times**-0.65, times**-0.85], axis=1)
    two, three, five = (rng.random((STEPS, count)) for count in (2, 3, 5))
    sites, reward, G = rng.dirichlet(np.ones(3), 6).cumsum(1), rng.random((3, 2)), -0.3 * np.eye(3)

    def critics():
        omega, start = np.zeros((3, 3)), np.zeros(1, np.int64)
        compiled_loops.critics((moves, acts), X, rewards, C, np.zeros((0, 3)), three, fast, start, omega, np.zeros(3))
        return omega

    def coupled():
        learnt = np.zeros((3, 3)), np.zeros(3), np.zeros((3, 2, 2))
        compiled_loops.actor_critics(moves, X, rewards, C, counts, five, both, np.zeros(1, np.int64), learnt, 8.0)
        return learnt[2]

    def path():
        learnt = np.zeros((3, 2)), np.zeros((3, 2), np.int64), np.full(3, 1 / 3)
        compiled_loops.single_path(sites, reward, G, (GAMMA, 2.0), two, slow, fast, np.zeros(1, np.int64), learnt)
        return learnt[2]

    def on_lists(function, *arrays):
        lists = [each.tolist() for each in arrays]
        return lambda: function(*lists)

    return {
        "consensus critics": (critics, on_lists(plain_critics, moves, acts, X, rewards, C[0], three, fast)),
        "coupled actor-critic": (coupled, on_lists(plain_actor_critics, moves, X, rewards, C[0], counts, five, both)),
        "single path": (path, on_lists(plain_path, sites, reward, G, two, slow, fast)),
    }


def main():
    rng = np.random.default_rng(0)
    ours, plain = descent(1000, rng)
    gap, peak = ours(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    np.testing.assert_allclose([plain(False), plain(True)], gap, rtol=1e-9)
    quick, *slow = seconds(ours, lambda: plain(False), lambda: plain(True), tries=15)
    print(f"a step with Nash gaps, 1000 unequal players: {quick * 1e3:.2f} ms, peak memory {peak:.0f} MB")
    for each, name in zip(slow, ("for each state and facility", "for all of them at once"), strict=True):
        print(f"  the recursion in numpy, {name}: {each * 1e3:.1f} ms, {each / quick:.1f} times as long")
    sizes = (250, 500, 1000, 2000, 4000)
    times = seconds(*(descent(size, rng)[0] for size in sizes))
    slope = linear_regression(np.log(sizes), np.log(times)).slope
    print(f"  N = {sizes}: {', '.join(f'{t * 1e3:.2f}' for t in times)} ms; exponent {slope:.2f}")
    for name, (compiled, python) in loops(rng).items():
        np.testing.assert_allclose(compiled(), python(), rtol=1e-7, atol=1e-10)
        quick, slow = seconds(compiled, python, tries=5)
        print(f"{name}: {quick / STEPS * 1e9:.0f} ns a step; plain Python takes {slow / quick:.0f} times as long")


if __name__ == "__main__":
    main()
