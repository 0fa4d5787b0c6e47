"""The compiled loop of ZSO, with its random numbers and its costs.

Samples go through in blocks of `LANES`, and that axis is innermost, so the processor works on several at once whatever
the dimensions are. All of it is in one file because numba's cache does not notice a change in another.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from lemmalab.verify.kernel.doubles import Array
from lemmalab.verify.numerics.compiling import OPTIONS, compiled

LANES = 256
_U, _F = np.uint64, np.float32


def seeded(rng: np.random.Generator) -> Any:
    """The state of one SFC64 generator for each lane: three random words and a counter, in rows."""
    return np.vstack([rng.integers(2**64, size=(3, LANES), dtype=_U), np.ones((1, LANES), dtype=_U)])


@compiled
def next_words(state: Any, words: Any) -> None:
    """One step of each lane's SFC64."""
    for s in range(LANES):
        a, b, c = state[0, s], state[1, s], state[2, s]
        word = a + b + state[3, s]
        state[0, s], state[1, s] = b ^ (b >> _U(11)), c + (c << _U(3))
        state[2, s], state[3, s] = ((c << _U(24)) | (c >> _U(40))) + word, state[3, s] + _U(1)
        words[s] = word


@compiled
def normals(state: Any, words: Any, out: Any) -> None:
    """Fills an even number of rows with standard normals, a pair from each word, by Box and Muller's method.

    The logarithm and the sines are polynomials in single precision. Two bits give the signs, so the law is exactly
    symmetric; 31 give the radius, so it is at most 6.7.
    """
    for row in range(0, len(out), 2):
        next_words(state, words)
        for s in range(LANES):
            high, low = np.int32(words[s] >> _U(33)), np.int32(words[s] & _U(0x7FFFFFFF))
            bits = np.int32(_F((_F(high) + _F(0.5)) * _F(2.0**-31)).view(np.int32) + np.int32(0x004AFB0D))
            mantissa = np.int32((bits & np.int32(0x007FFFFF)) + np.int32(0x3F3504F3)).view(_F)  # in [0.707, 1.414)
            t = (mantissa - _F(1)) / (mantissa + _F(1))
            w = t * t
            series = t * (_F(4) + w * (_F(4 / 3) + w * (_F(4 / 5) + w * _F(4 / 7))))
            radius = np.sqrt(abs(_F(np.int32(np.int32(127) - (bits >> 23))) * _F(1.3862943611198906) - series))
            # With the angle a within 45 degrees of 0, (cos a - sin a, cos a + sin a) / sqrt 2 covers one quadrant.
            a = (_F(np.int32(low >> 1)) + _F(0.5)) * _F(np.pi / 2**31) - _F(np.pi / 4)
            w = a * a
            sine = a * (_F(1) + w * (_F(-1 / 6) + w * (_F(1 / 120) + w * _F(-1 / 5040))))
            cosine = _F(1) + w * (_F(-1 / 2) + w * (_F(1 / 24) + w * (_F(-1 / 720) + w * _F(1 / 40320))))
            radius *= _F(0.5**0.5)
            out[row, s] = (cosine - sine) * (radius if low & 1 else -radius)
            out[row + 1, s] = (cosine + sine) * (radius if words[s] & _U(0x80000000) else -radius)


class OffsetCost(NamedTuple):
    """least + (x - best)' hessian (x - best) / 2."""

    best: Array
    hessian: Array
    least: float


class ScalarCost(NamedTuple):
    """For m = p = 1, with the closed loop c, the covariance of the state with the means is -B K_Z sum_j c^j terms[j]
    over sum_j c^j q[j]. Tuples fix the sizes when it is compiled, so that all loops but that over the lanes unroll."""

    A: float
    B: float
    CU: float
    W: float
    S: float
    CZ: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    terms: tuple[tuple[tuple[float, ...], ...], ...]
    q: tuple[float, ...]
    constant: float


class GainCost(NamedTuple):
    """`powers` holds F', its square, its fourth power and so on, until they are negligible."""

    A: Array
    B: Array
    CU: Array
    W: Array
    S: Array
    CZ: Array
    covariance: Array
    powers: Array
    constant: float


class RolloutCost(NamedTuple):
    """X+ = dynamics X + B u + drift + noise xi, at the cost X'Q X + pull'X + u'CU u + constant; Q and CU triangular."""

    dynamics: Array
    B: Array
    noise: Array
    drift: Array
    Q: Array
    CU: Array
    pull: Array
    held: Array
    constant: float
    horizon: int
    of_gain: bool


class RobustCost(NamedTuple):
    """tr(P start) less a baseline, for the value P of a gain against the worst w in x+ = A x + B u + D w, at the
    stage cost x'Q x + u'R u - level w'w."""

    A: Array
    B: Array
    D: Array
    Q: Array
    R: Array
    start: Array
    level: float
    baseline: float


Cost = OffsetCost | ScalarCost | GainCost | RolloutCost | RobustCost


@compiled
def _add_mapped(out: Any, first: int, M: Any, X: Any, start: int, stride: int, sign: float) -> None:
    """Rows of `out` from `first` get sign M x, where x is the rows of X from `start`, `stride` apart."""
    last = M.shape[1] - 1
    for i in range(M.shape[0]):
        row, j = _U(first + i), 0
        while j <= last:
            # Three columns in one pass over the lanes; past the last, a column counts with the factor 0.
            a, b, c = M[i, j], M[i, j + 1] if j < last else 0.0, M[i, j + 2] if j + 1 < last else 0.0
            u, v, w = (
                _U(start + j * stride),
                _U(start + min(j + 1, last) * stride),
                _U(start + min(j + 2, last) * stride),
            )
            if a != 0 and b == 0 and c == 0:
                for s in range(LANES):
                    out[row, s] += sign * a * X[u, s]
            elif a != 0:
                for s in range(LANES):
                    out[row, s] += sign * a * X[u, s] + sign * b * X[v, s] + sign * c * X[w, s]
            j += 3 if a != 0 else 1


@compiled
def _add_product(target: Any, x: Any, y: Any) -> None:
    for s in range(LANES):
        target[s] += x[s] * y[s]


@compiled
def _fill(target: Any, value: float) -> None:
    for s in range(LANES):
        target[s] = value


def _offset_cost(cost: Any, x: Any, out: Any, state: Any, words: Any) -> None:
    _fill(out, cost.least)
    for i in range(len(cost.best)):
        for j in range(len(cost.best)):
            weight, first, second = cost.hessian[i, j] / 2, cost.best[i], cost.best[j]
            for s in range(LANES):
                out[s] += weight * (x[i, s] - first) * (x[j, s] - second)


def _scalar_cost(cost: Any, K: Any, out: Any, state: Any, words: Any) -> None:
    n, B = len(cost.CZ), cost.B
    for s in range(LANES):
        c, denominator = cost.A - B * K[0, s], cost.q[n]
        for degree in range(n):
            denominator = denominator * c + cost.q[n - 1 - degree]
        mixed = tracked = power = 0.0
        for j in range(n):
            cross = spread = 0.0
            for degree in range(n):
                cross *= c
                for i in range(n):
                    cross += K[1 + i, s] * cost.terms[n - 1 - degree][i][j]
            for i in range(n):
                spread += K[1 + i, s] * cost.covariance[i][j]
            mixed, tracked, power = (
                mixed + K[1 + j, s] * cross,
                tracked + cost.CZ[j] * cross,
                power + K[1 + j, s] * spread,
            )
        mixed, tracked = -B * mixed / denominator, -B * tracked / denominator
        zz = (cost.W - 2 * B * c * mixed + B * B * power) / (1 - c * c)
        value = cost.S * zz - 2 * tracked + cost.CU * (K[0, s] * (K[0, s] * zz + 2 * mixed) + power) + cost.constant
        out[s] = value if abs(c) < 1 else np.inf


@compiled
def _times(X: Any, Y: Any, transposed: bool) -> Any:
    """X Y or X Y', for a matrix in each lane."""
    out = np.zeros((len(X), len(Y) if transposed else Y.shape[1], LANES))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(X.shape[1]):
                _add_product(out[i, j], X[i, k], Y[j, k] if transposed else Y[k, j])
    return out


@compiled
def _times_shared(X: Any, M: Any) -> Any:
    """X M, for one M in all lanes."""
    out = np.zeros((len(X), M.shape[1], LANES))
    for i in range(len(X)):
        _add_mapped(out[i], 0, M.T, X[i], 0, 1, 1.0)
    return out


@compiled
def _in_lanes(M: Any) -> Any:
    out = np.empty((M.shape[0], M.shape[1], LANES))
    for i in range(M.shape[0]):
        for j in range(M.shape[1]):
            _fill(out[i, j], M[i, j])
    return out


@compiled
def _add(X: Any, Y: Any, factor: float) -> None:
    target, source = X.reshape(-1), Y.reshape(-1)
    for s in range(len(target)):
        target[s] += factor * source[s]


@compiled
def _add_inner(out: Any, X: Any, Y: Any) -> None:
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            _add_product(out, X[i, j], Y[i, j])


def _gain_cost(cost: Any, K: Any, out: Any, state: Any, words: Any) -> None:
    """Both covariances by doubling. Where the powers of the closed loop do not die out, the cost is infinite."""
    p, m, n = len(cost.CU), len(cost.A), len(cost.covariance)
    own, tracking = np.zeros((p, m, LANES)), np.zeros((p, n, LANES))
    for i in range(p):
        _add(own[i : i + 1], K.reshape(p, m + n, LANES)[i][:m].reshape(1, m, LANES), 1.0)
        _add(tracking[i : i + 1], K.reshape(p, m + n, LANES)[i][m:].reshape(1, n, LANES), 1.0)
    inputs, closed, zz = _in_lanes(-cost.B), _in_lanes(cost.A), _in_lanes(cost.W)
    _add(closed, _times(inputs, own, False), 1.0)
    push = _times(inputs, tracking, False)
    pushed = _times_shared(push, cost.covariance)
    cross, power = _times_shared(pushed, cost.powers[0]), closed
    for i in range(len(cost.powers)):
        _add(cross, _times(power, _times_shared(cross, cost.powers[i]), False), 1.0)
        power = _times(power, power, False)
    moved = _times(closed, cross, False)
    _add(pushed, moved, 1.0)
    _add(zz, _times(pushed, push, True), 1.0)
    _add(zz, _times(push, moved, True), 1.0)
    power, left = closed, np.empty(LANES)
    for _ in range(40):
        _add(zz, _times(_times(power, zz, False), power, True), 1.0)
        power = _times(power, power, False)
        _fill(left, 0.0)
        _add_inner(left, power, power)
        if not 1e-16 < left.sum() < 1e100:
            break
    weight, on_state = _in_lanes(cost.CU), _times(own, zz, False)
    _add(on_state, _times(tracking, cross, True), 2.0)
    _fill(out, cost.constant)
    _add_inner(out, _in_lanes(cost.S), zz)
    _add_inner(out, _in_lanes(-2 * cost.CZ), cross)
    _add_inner(out, _times(weight, own, False), on_state)
    _add_inner(out, _times(weight, tracking, False), _times_shared(tracking, cost.covariance))
    for s in range(LANES):
        out[s] = out[s] if left[s] <= 1e-16 else np.inf


def _rollout_cost(cost: Any, x: Any, out: Any, state: Any, words: Any) -> None:
    p, size = cost.held.shape
    X, following, u = np.zeros((size, LANES)), np.zeros((size, LANES)), np.zeros((p, LANES))  # u holds minus the input
    shocks, row = np.empty((size + size % 2, LANES)), np.empty((1, LANES))
    _fill(out, 0.0)
    for _ in range(cost.horizon):
        normals(state, words, shocks)
        for i in range(size):
            _fill(following[i], cost.drift[i])
        _add_mapped(following, 0, cost.dynamics, X, 0, 1, 1.0)
        _add_mapped(following, 0, cost.noise, shocks, 0, 1, 1.0)
        for i in range(p):
            for s in range(LANES):
                u[i, s] = 0.0 if cost.of_gain else x[i, s]
            for j in range(size if cost.of_gain else 0):
                _add_product(u[i], x[i * size + j], X[j])
        if not cost.of_gain:
            _add_mapped(u, 0, cost.held, X, 0, 1, 1.0)
        _add_mapped(following, 0, cost.B, u, 0, 1, -1.0)
        for i in range(size + p):
            form, values, j = (cost.Q, X, i) if i < size else (cost.CU, u, i - size)
            _fill(row[0], cost.pull[i] if i < size else 0.0)
            _add_mapped(row, 0, form[j : j + 1], values, 0, 1, 1.0)
            _add_product(out, row[0], values[j])
        X, following = following, X
    for s in range(LANES):
        out[s] = out[s] / cost.horizon + cost.constant


def _robust_cost(cost: Any, K: Any, out: Any, state: Any, words: Any) -> None:
    """By value iteration, with one entry of w maximised at a time. Where it does not settle, the cost is infinite."""
    n, m = cost.B.shape
    gain, closed, weight = K.reshape(m, n, LANES), _in_lanes(cost.A), _in_lanes(cost.Q)
    _add(closed, _times(_in_lanes(cost.B), gain, False), -1.0)
    turned, back = np.ascontiguousarray(gain.transpose(1, 0, 2)), np.ascontiguousarray(closed.transpose(1, 0, 2))
    _add(weight, _times(_times_shared(turned, cost.R), gain, False), 1.0)
    P, start, before = weight.copy(), _in_lanes(cost.start), np.zeros(LANES)
    _fill(out, -1.0)
    for _ in range(5000):
        for j in range(cost.D.shape[1]):
            pushed, room = _times_shared(P, cost.D[:, j : j + 1].copy()), np.full(LANES, cost.level)
            _add_inner(room, _in_lanes(-cost.D[:, j : j + 1]), pushed)
            _add(P, _times(pushed / np.where(room > 0, room, np.nan), pushed, True), 1.0)
        P = _times(_times(back, P, False), closed, False)
        _add(P, weight, 1.0)
        before[:] = out
        _fill(out, 0.0)
        _add_inner(out, P, start)
        if not (np.abs(out - before) > 1e-10 * out).any():
            break
    for s in range(LANES):
        out[s] = out[s] - cost.baseline if abs(out[s] - before[s]) <= 1e-10 * out[s] else np.inf


def _evaluate(cost: Cost, x: Array, out: Array, state: Any, words: Any) -> None:
    """Stands for the function of the cost's type, so that only the kinds in use are compiled."""
    raise NotImplementedError("only compiled code can call this")


@overload(_evaluate, jit_options=OPTIONS, strict=False)
def _by_type(cost: Any, x: Any, out: Any, state: Any, words: Any) -> Any:
    kinds = {OffsetCost: _offset_cost, ScalarCost: _scalar_cost, GainCost: _gain_cost, RolloutCost: _rollout_cost}
    return {**kinds, RobustCost: _robust_cost}[cost.instance_class]


@compiled
def costs(cost: Any, points: Any, state: Any) -> Any:
    """The costs at `LANES` points, given as columns."""
    out = np.empty(LANES)
    _evaluate(cost, points, out, state, np.empty(LANES, _U))
    return out


@compiled
def descend(cost: Any, x: Any, state: Any, r: float, rate: float, k: int, R: int) -> int:
    """Makes R updates x -= rate / (k r^2) sum_i f(x + e_i) e_i, in place. Returns how many had finite costs."""
    d, words = len(x), np.empty(LANES, _U)
    directions, points = np.empty((d + d % 2, LANES)), np.empty((d, LANES))
    scale, totals = np.empty(LANES), np.empty((d, LANES))
    for update in range(R):
        for i in range(d):
            _fill(totals[i], 0.0)
        for first in range(0, k, LANES):
            normals(state, words, directions)
            _fill(scale, 1e-300)
            for i in range(d):
                for s in range(LANES):
                    scale[s] += directions[i, s] * directions[i, s]
            for s in range(LANES):
                scale[s] = r / np.sqrt(scale[s]) if s < k - first else 0.0  # lanes past the batch's end stay at x
            for i in range(d):
                centre = x[i]
                for s in range(LANES):
                    directions[i, s] *= scale[s]
                    points[i, s] = centre + directions[i, s]
            values = costs(cost, points, state)
            for i in range(d):
                for s in range(LANES):
                    totals[i, s] += values[s] * directions[i, s]
        for i in range(d):
            total = totals[i].sum()
            if not np.isfinite(total):
                return update
            x[i] -= rate / (k * r * r) * total
    return R
