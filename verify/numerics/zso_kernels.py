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


@compiled
def _rows(count: int, kind: Any) -> Any:
    """Room for so many rows of lanes. It starts on a cache line, which nearly doubles the speed of wide loads."""
    room = np.empty(count * LANES + 16, kind)
    start = -np.int64(room.ctypes.data) % 64 // room.itemsize
    return room[start : start + count * LANES].reshape(count, LANES)


def seeded(rng: np.random.Generator) -> Any:
    """The state of one SFC64 generator for each lane: three random words and a counter, in rows."""
    state = _rows(4, _U)
    state[:3], state[3] = rng.integers(2**64, size=(3, LANES), dtype=_U), 1
    return state


@compiled
def next_words(state: Any, halves: Any) -> None:
    """A step of each lane's SFC64 for each pair of rows, which get the high and the low 32 bits of its word."""
    words, out = state.reshape(-1), halves.reshape(-1)
    for first in range(_U(0), _U(len(out)), _U(2 * LANES)):
        for s in range(LANES):
            a, b, c, count = words[s], words[LANES + s], words[2 * LANES + s], words[3 * LANES + s]
            word = a + b + count
            words[s], words[LANES + s] = b ^ (b >> _U(11)), c + (c << _U(3))
            words[2 * LANES + s], words[3 * LANES + s] = ((c << _U(24)) | (c >> _U(40))) + word, count + _U(1)
            out[first + _U(s)], out[first + _U(LANES + s)] = word >> _U(32), word


@compiled
def normals(state: Any, out: Any) -> None:
    """Fills an even number of float32 rows with standard normals, a pair from each word, by Box and Muller's method.

    The logarithm and the sines are polynomials. Two bits give the signs, so the law is exactly symmetric; 31 give the
    radius, so it is at most 6.7. The loop loads and stores nothing wider than 32 bits, so more lanes fit a register.
    """
    halves = out.reshape(-1).view(np.int32)
    next_words(state, halves)
    for first in range(_U(0), _U(len(halves)), _U(2 * LANES)):
        for s in range(LANES):
            i, j = first + _U(s), first + _U(LANES + s)
            high, low = np.int32(np.uint32(halves[i]) >> np.uint32(1)), np.int32(halves[j] & 0x7FFFFFFF)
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
            halves[i] = _F((cosine - sine) * (radius if low & 1 else -radius)).view(np.int32)
            halves[j] = _F((cosine + sine) * (radius if halves[j] < 0 else -radius)).view(np.int32)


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


class SchurCost(NamedTuple):
    """For m = p = 1 and any number of means, in coordinates in which their covariance is the identity and F is in real
    Schur form. The gain on those is `basis` K_Z, and `CZ` weighs them."""

    A: float
    B: float
    CU: float
    W: float
    S: float
    CZ: Array
    basis: Array
    F: Array
    constant: float


class GainCost(NamedTuple):
    """`powers` holds F, its square, its fourth power and so on, until they are negligible."""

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
    """With Y = (X, -u) and standard normal xi, X+ = dynamics (Y, xi) + drift, at the cost Y'(form Y + pull) + constant.

    -u is the gain times X, or `held` X plus the offset."""

    dynamics: Array
    drift: Array
    form: Array
    pull: Array
    held: Array
    constant: float
    horizon: int
    of_gain: bool


class ScalarRollout(NamedTuple):
    """The same for m = p = 1, in tuples, so that a whole step unrolls into one pass over the lanes."""

    dynamics: tuple[tuple[float, ...], ...]
    drift: tuple[float, ...]
    form: tuple[tuple[float, ...], ...]
    pull: tuple[float, ...]
    held: tuple[tuple[float, ...]]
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


Cost = OffsetCost | ScalarCost | SchurCost | GainCost | RolloutCost | ScalarRollout | RobustCost


@compiled
def _next_term(M: Any, i: int, j: int) -> tuple[float, Any, int]:
    """The first entry of row i from column j on that is not zero, its column, and the next; past the last, zero."""
    while j < M.shape[1] - 1 and M[i, j] == 0:
        j += 1
    return (M[i, j], _U(j), j + 1) if j < M.shape[1] else (0.0, _U(0), j)


@compiled
def _mapped(out: Any, M: Any, X: Any, constants: Any) -> None:
    """The first rows of `out` become M X + constants. One pass over the lanes takes four entries that are not zero."""
    for i in range(len(M)):
        j, constant = 0, constants[i]
        while j < M.shape[1]:
            fresh = j == 0
            a, u, j = _next_term(M, i, j)
            b, v, j = _next_term(M, i, j)
            c, w, j = _next_term(M, i, j)
            d, x, j = _next_term(M, i, j)
            if fresh:
                for s in range(LANES):
                    out[i, s] = constant + (a * X[u, s] + b * X[v, s]) + (c * X[w, s] + d * X[x, s])
            elif a != 0:
                for s in range(LANES):
                    out[i, s] += (a * X[u, s] + b * X[v, s]) + (c * X[w, s] + d * X[x, s])


@compiled
def _dot(out: Any, row: int, fresh: bool, X: Any, i: int, Y: Any, j: int, stride: int, count: int) -> None:
    """Adds sum_k X[i + k] Y[j + k stride] to a row of `out`, or sets it to that if it is `fresh`."""
    target = _U(row)
    for k in range(0, count, 2):
        a, b, c, d = _U(i + k), _U(j + k * stride), _U(i + k + 1), _U(j + (k + 1) * stride)
        if k + 1 < count:
            for s in range(LANES):
                out[target, s] = (0.0 if fresh else out[target, s]) + X[a, s] * Y[b, s] + X[c, s] * Y[d, s]
        else:
            for s in range(LANES):
                out[target, s] = (0.0 if fresh else out[target, s]) + X[a, s] * Y[b, s]
        fresh = False


@compiled
def _fill(target: Any, value: float) -> None:
    for s in range(LANES):
        target[s] = value


def _offset_cost(cost: Any, x: Any, out: Any, state: Any) -> None:
    _fill(out, cost.least)
    for i in range(len(cost.best)):
        for j in range(len(cost.best)):
            weight, first, second = cost.hessian[i, j] / 2, cost.best[i], cost.best[j]
            for s in range(LANES):
                out[s] += weight * (x[i, s] - first) * (x[j, s] - second)


@compiled
def _from_moments(cost: Any, own: float, mixed: float, tracked: float, power: float) -> float:
    """The cost of u = -own z - v for m = p = 1. The variance of v is `power`, and the covariances of z with v and
    with CZ Z are -B `mixed` and -B `tracked`."""
    B, c = cost.B, cost.A - cost.B * own
    zz = (cost.W + B * B * (2 * c * mixed + power)) / (1 - c * c)
    value = cost.S * zz + 2 * B * tracked + cost.CU * (own * (own * zz - 2 * B * mixed) + power) + cost.constant
    return value if abs(c) < 1 else np.inf


def _scalar_cost(cost: Any, K: Any, out: Any, state: Any) -> None:
    n = len(cost.CZ)
    for s in range(LANES):
        c, denominator = cost.A - cost.B * K[0, s], cost.q[n]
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
        out[s] = _from_moments(cost, K[0, s], mixed / denominator, tracked / denominator, power)


def _schur_cost(cost: Any, K: Any, out: Any, state: Any) -> None:
    """Solves y = F (x + c y) by back substitution, for the gain x on the means and the closed loop c."""
    n, F = len(cost.F), cost.F
    x, y, sums, zeros = _rows(n, np.float64), _rows(2, np.float64), _rows(3, np.float64), np.zeros(2)
    np.dot(cost.basis, K[1:], x)
    sums[:], last = 0.0, n - 1
    while last >= 0:
        first = last - 1 if last > 0 and F[last, last - 1] != 0 else last
        _mapped(y, F[first : last + 1], x, zeros)  # the rows of x past this block already hold x + c y
        if first < last:
            a, b, g, d = F[first, first], F[first, last], F[last, first], F[last, last]
            for s in range(LANES):
                c, upper, lower = cost.A - cost.B * K[0, s], y[0, s], y[1, s]
                scale = 1 / ((1 - c * a) * (1 - c * d) - c * c * b * g)
                y[0, s] = ((1 - c * d) * upper + c * b * lower) * scale
                y[1, s] = ((1 - c * a) * lower + c * g * upper) * scale
        else:
            a = F[last, last]
            for s in range(LANES):
                y[0, s] /= 1 - (cost.A - cost.B * K[0, s]) * a
        for i in range(first, last + 1):
            gain, solved, weight = x[i], y[i - first], cost.CZ[i]
            for s in range(LANES):
                sums[0, s] += gain[s] * solved[s]
                sums[1, s] += weight * solved[s]
                sums[2, s] += gain[s] * gain[s]
                gain[s] += (cost.A - cost.B * K[0, s]) * solved[s]
        last = first - 1
    for s in range(LANES):
        out[s] = _from_moments(cost, K[0, s], sums[0, s], sums[1, s], sums[2, s])


@compiled
def _matrices(rows: int, columns: int) -> Any:
    """Room for a matrix in each lane."""
    return _rows(rows * columns, np.float64).reshape(rows, columns, LANES)


@compiled
def _add_times(out: Any, X: Any, Y: Any, transposed: bool, fresh: bool = False) -> Any:
    """Adds X Y or X Y' to `out` in each lane, or sets it to that if it is `fresh`."""
    (rows, columns, _), inner = out.shape, X.shape[1]
    target, left, right = out.reshape(-1, LANES), X.reshape(-1, LANES), Y.reshape(-1, LANES)
    for i in range(rows):
        for j in range(columns):
            first, stride = (j * inner, 1) if transposed else (j, columns)
            _dot(target, i * columns + j, fresh, left, i * inner, right, first, stride, inner)
    return out


@compiled
def _times(X: Any, Y: Any, transposed: bool) -> Any:
    """X Y or X Y', for a matrix in each lane."""
    return _add_times(_matrices(len(X), len(Y) if transposed else Y.shape[1]), X, Y, transposed, True)


@compiled
def _times_shared(X: Any, M: Any) -> Any:
    """X M', for one M in all lanes."""
    out, zeros = _matrices(len(X), len(M)), np.zeros(len(M))
    for i in range(len(X)):
        _mapped(out[i], M, X[i], zeros)
    return out


@compiled
def _in_lanes(M: Any) -> Any:
    out = _matrices(*M.shape)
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
    _dot(out.reshape(1, LANES), 0, False, X.reshape(-1, LANES), 0, Y.reshape(-1, LANES), 0, 1, X.size // LANES)


@compiled
def _columns(X: Any, first: int, count: int) -> Any:
    out = _matrices(len(X), count)
    for i in range(len(X)):
        for j in range(count):
            for s in range(LANES):
                out[i, j, s] = X[i, _U(first + j), s]
    return out


def _gain_cost(cost: Any, K: Any, out: Any, state: Any) -> None:
    """Both covariances by doubling. Where the powers of the closed loop do not die out, the cost is infinite."""
    p, m, n = len(cost.CU), len(cost.A), len(cost.covariance)
    own, tracking = _columns(K.reshape(p, m + n, LANES), 0, m), _columns(K.reshape(p, m + n, LANES), m, n)
    inputs, spread = _in_lanes(-cost.B), _times_shared(tracking, cost.covariance)
    powers, left = [_add_times(_in_lanes(cost.A), inputs, own, False)], _rows(1, np.float64)[0]
    for _ in range(40):
        powers.append(_times(powers[-1], powers[-1], False))
        _fill(left, 0.0)
        _add_inner(left, powers[-1], powers[-1])
        if not 1e-16 < left.sum() < 1e100:
            break
    cross = _times(inputs, _times_shared(spread, cost.powers[0]), False)
    for i in range(min(len(powers), len(cost.powers))):
        _add_times(cross, powers[i], _times_shared(cross, cost.powers[i]), False)
    # With u = -own z - v: `mixed` is the covariance of z with v, and `power` that of v.
    mixed, power = _times(cross, tracking, True), _times(spread, tracking, True)
    moved = _times(powers[0], mixed, False)
    zz = _add_times(_in_lanes(cost.W), inputs, moved, True)
    _add_times(zz, _add_times(moved, inputs, power, False), inputs, True)
    for each in powers[:-1]:
        _add_times(zz, _times(each, zz, False), each, True)
    _add_times(power, _times(own, zz, False), own, True)
    _add(power, _times(own, mixed, False), 2.0)
    _fill(out, cost.constant)
    for weight, moment in ((cost.S, zz), (-2 * cost.CZ, cross), (cost.CU, power)):
        _add(out, _times_shared(moment.reshape(1, -1, LANES), weight.reshape(1, -1)), 1.0)
    for s in range(LANES):
        out[s] = out[s] if left[s] <= 1e-16 else np.inf


def _rollout_cost(cost: Any, x: Any, out: Any, state: Any) -> None:
    p, size = cost.held.shape
    now, following, shocks = (
        _rows(2 * size + p, np.float64),
        _rows(2 * size + p, np.float64),
        _rows(size + size % 2, _F),
    )
    weighted, total, zeros = _rows(size + p, np.float64), _rows(1, np.float64), np.zeros(p)
    now[:size], total[:] = 0.0, 0.0
    for _ in range(cost.horizon):
        normals(state, shocks)
        for i in range(size):
            for s in range(LANES):
                now[_U(size + p + i), s] = shocks[i, s]
        if cost.of_gain:
            for i in range(p):
                _dot(now, size + i, True, x, i * size, now, 0, 1, size)
        else:
            _mapped(now[size:], cost.held, now, zeros)
            _add(now[size : size + p], x, 1.0)
        _mapped(weighted, cost.form, now, cost.pull)
        _dot(total, 0, False, weighted, 0, now, 0, 1, size + p)
        _mapped(following, cost.dynamics, now, cost.drift)
        now, following = following, now
    for s in range(LANES):
        out[s] = total[0, s] / cost.horizon + cost.constant


def _scalar_rollout(cost: Any, x: Any, out: Any, state: Any) -> None:
    size = len(cost.drift)
    # One array holds the rows of X, X+, the gain, the offset and the total, so the compiler sees that none overlap.
    rows, shocks = _rows(3 * size + 2, np.float64), _rows(size + size % 2, _F)
    rows[:], flat, xi = 0.0, rows.reshape(-1), shocks.reshape(-1)
    following, gain, offset, total = size * LANES, 2 * size * LANES, 3 * size * LANES, (3 * size + 1) * LANES
    for s in range(LANES):
        for i in range(size):
            flat[gain + i * LANES + s] = x[i, s] if cost.of_gain else cost.held[0][i]
        flat[offset + s] = 0.0 if cost.of_gain else x[0, s]
    for _ in range(cost.horizon):
        normals(state, shocks)
        for s in range(LANES):
            u = flat[offset + s]
            for i in range(size):
                u += flat[gain + i * LANES + s] * flat[i * LANES + s]
            paid = cost.form[size][size] * u * u
            for i in range(size):
                weighted, moved = cost.pull[i], cost.drift[i] + cost.dynamics[i][size + 1 + i] * xi[i * LANES + s]
                for j in range(size):
                    if j <= i:
                        weighted += cost.form[i][j] * flat[j * LANES + s]
                    if (i == 0) == (j == 0):
                        moved += cost.dynamics[i][j] * flat[j * LANES + s]
                paid += weighted * flat[i * LANES + s]
                flat[following + i * LANES + s] = moved if i else moved + cost.dynamics[0][size] * u
            for i in range(size):
                flat[i * LANES + s] = flat[following + i * LANES + s]
            flat[total + s] += paid
    for s in range(LANES):
        out[s] = flat[total + s] / cost.horizon + cost.constant


def _robust_cost(cost: Any, K: Any, out: Any, state: Any) -> None:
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
            pushed, room = _times_shared(P, cost.D.T[j : j + 1].copy()), np.full(LANES, cost.level)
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


def _evaluate(cost: Cost, x: Array, out: Array, state: Any) -> None:
    """Stands for the function of the cost's type, so that only the kinds in use are compiled."""
    raise NotImplementedError("only compiled code can call this")


@overload(_evaluate, jit_options=OPTIONS, strict=False)
def _by_type(cost: Any, x: Any, out: Any, state: Any) -> Any:
    return {
        OffsetCost: _offset_cost,
        ScalarCost: _scalar_cost,
        SchurCost: _schur_cost,
        GainCost: _gain_cost,
        RolloutCost: _rollout_cost,
        ScalarRollout: _scalar_rollout,
        RobustCost: _robust_cost,
    }[cost.instance_class]


@compiled
def costs(cost: Any, points: Any, state: Any) -> Any:
    """The costs at `LANES` points, given as columns."""
    out = _rows(1, np.float64)[0]
    _evaluate(cost, points, out, state)
    return out


@compiled
def descend(cost: Any, x: Any, state: Any, r: float, rate: float, k: int, R: int) -> int:
    """Makes R updates x -= rate / (k r^2) sum_i f(x + e_i) e_i, in place. Returns how many had finite costs."""
    d, scale = len(x), _rows(1, np.float64)[0]
    directions, points, totals = _rows(d + d % 2, _F), _rows(d, np.float64), _rows(d, np.float64)
    for update in range(R):
        for i in range(d):
            _fill(totals[i], 0.0)
        for first in range(0, k, LANES):
            normals(state, directions)
            _fill(scale, 1e-300)
            for i in range(d):
                for s in range(LANES):
                    scale[s] += np.float64(directions[i, s]) * directions[i, s]
            for s in range(LANES):
                scale[s] = r / np.sqrt(scale[s]) if s < k - first else 0.0  # lanes past the batch's end stay at x
            for i in range(d):
                centre = x[i]
                for s in range(LANES):
                    points[i, s] = centre + directions[i, s] * scale[s]
            values = costs(cost, points, state)
            for i in range(d):
                for s in range(LANES):
                    totals[i, s] += values[s] * (directions[i, s] * scale[s])
        for i in range(d):
            total = totals[i].sum()
            if not np.isfinite(total):
                return update
            x[i] -= rate / (k * r * r) * total
    return R
