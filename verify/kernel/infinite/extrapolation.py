"""Limits and integrals in floating point, for many points at once. Nothing here is an enclosure.

Values have the axes points, rows and columns. Each function also gives a generous estimate of its error at each
point. Its result is NaN where it has not settled.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

Array = NDArray[Any]
_AIM, _MARGIN, _WORST = 1e-8, 1e-6, 1e-5  # relative errors: that is sought, is always allowed for, and is refused
_MOST_HALVINGS = 36
_RATIO, _NEGLIGIBLE = 8.0, 1e-7
_TIMES = 1.0471975 * _RATIO ** np.arange(-18, 19)  # not round, since a removable singularity may lie at a round time
_DEGREE = legendre.Legendre.basis(6)
_LOBATTO = np.array([-1, *_DEGREE.deriv().roots().round(15), 1])  # with both ends, since a kink may lie next to one
_NODES, _WEIGHTS = (_LOBATTO + 1) / 2, 1 / (42 * _DEGREE(_LOBATTO) ** 2)
_ROUGHNESS = _WEIGHTS * legendre.legvander(_LOBATTO, 6).T[5:]  # gives the last two of Legendre's coefficients


def _largest(values: Array) -> Array:
    return np.abs(values).max(axis=(0, 2, 3))[:, None, None]


def _wynn(values: Array) -> Array:
    """The limit of 2k + 1 values, if they differ from it by k geometric sequences."""
    before = np.zeros_like(values)
    while len(values) > 1:
        before, values = values, before[1 : len(values)] + 1 / np.diff(values, axis=0)
    return values[0]


def _levin(values: Array, places: Array) -> Array:
    """The limit, if the n-th value differs from it by n times its last change times a polynomial in 1 / n."""
    x = 1 / (places + 1)
    weights = x / np.prod(x[:, None] - x + np.eye(len(x)), axis=1)
    weights = weights[:, None, None, None] / (values[places] - values[places - 1])
    estimate = (weights * values[places]).sum(axis=0) / weights.sum(axis=0)
    return np.where((estimate - values[-1]) * (values[-1] - values[-2]) > 0, estimate, np.nan)


def limit(sequence: Iterable[Array]) -> tuple[Array, Array]:
    """The limit, from 32 or more values. Their changes must be dying out, and once have been far above rounding."""
    values = np.array(np.broadcast_arrays(*sequence))
    eighth, spread = len(values) // 8, (len(values) * 2 ** np.linspace(-3, 0, 7)).astype(int) - 1
    early, middle, late = (_largest(np.diff(values[(k - 2) * eighth : k * eighth], axis=0)) for k in (4, 6, 8))
    scale, result = _largest(values), np.full(values.shape[1:], np.nan)
    pairs = [(_wynn(values[-count:]), _wynn(values[: -eighth - 1][-count:])) for count in (1, 3, 5, 7, 9)]
    for first, second in [*pairs, (_levin(values, spread), _levin(values, spread[:-1]))]:
        result = np.where(np.isnan(result) & (np.abs(first - second) <= _AIM * scale), first, result)
    moved = _largest(values - values[0]) >= _AIM * scale
    settles = moved & ((late <= 1e-15 * scale) | ((late <= 0.9 * middle) & (middle <= 0.9 * early)))
    return np.where(settles & np.isfinite(scale), result, np.nan), _MARGIN * scale


def _time_scale(f: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The time s at which s |f(s)| is greatest, and one past which f is negligible where floats give it no value.

    The first is NaN if it may lie outside the times that are tried. The second allows for underflow inside f.
    """

    def weight(s: Array) -> Array:
        return s * _largest(f(s)[None])

    weights = np.array(np.broadcast_arrays(*(weight(np.full((1, 1, 1), s)) for s in _TIMES)))
    known, places = np.isfinite(weights), np.arange(len(_TIMES))[:, None, None, None]
    top, peak = np.where(known, weights, 0).argmax(axis=0), np.where(known, weights, 0).max(axis=0)
    scale = np.where((peak == 0) | (np.abs(np.log2(_TIMES[top])) < 6), 1, _TIMES[top])
    lost = ~known & (places > top)
    end, last = _TIMES[lost.argmax(axis=0) - 1], np.take_along_axis(weights, lost.argmax(axis=0)[None] - 1, 0)[0]
    for halving in range(1, 6):
        if (lost.any(axis=0) & (last > _NEGLIGIBLE * peak)).any():
            value = weight(later := end * _RATIO ** (0.5**halving))
            end, last = np.where(np.isfinite(value), later, end), np.where(np.isfinite(value), value, last)
    inside = (peak == 0) | ((top > 0) & (top < len(_TIMES) - 1))
    return np.where(inside, scale, np.nan), np.where(lost.any(axis=0) & (last <= _NEGLIGIBLE * peak), end, np.inf)


def integral(f: Callable[[Array], Array], length: Array | None) -> tuple[Array, Array]:
    """The integral from 0 to the length, or to infinity. Each point halves its own worst piece in turn.

    The substitution v = 3u^2 - 2u^3 tames an end at which f has no value, and v / (1 - v)^2 reaches infinity, in
    units of the time that matters most.
    """
    zero = np.zeros((1, 1, 1))
    unit, end = _time_scale(f) if length is None else (length, np.inf)
    settles, unit = np.isfinite(unit), np.nan_to_num(unit, nan=1)
    singular = ~np.isfinite(_largest((f(zero) + f(zero if length is None else length))[None]))

    def at(u: Array) -> Array:
        inside = u.clip(1e-6 * singular, 1 - 1e-6 * (singular | (length is None)))
        v, slope = np.where(
            singular, [inside**2 * (3 - 2 * inside), 6 * inside * (1 - inside)], [inside, 1 + 0 * inside]
        )
        s, stretch = (v / (1 - v) ** 2, (1 + v) / (1 - v) ** 3) if length is None else (v, 1)
        value = f(s * unit) * slope * stretch * unit
        return np.where(((inside != u) | (s * unit > end)) & ~np.isfinite(value), 0, value)

    def rule(low: Array, width: Array) -> tuple[Array, Array]:
        """The area of a piece, and how far f is there from a polynomial of low degree."""
        values = np.array(np.broadcast_arrays(*(at(low + width * node) for node in _NODES)))
        return width * np.tensordot(_WEIGHTS, values, 1), _largest(np.tensordot(_ROUGHNESS, values, 1)) + 1e-300

    whole, _ = rule(zero, zero + 1)
    areas = np.zeros((_MOST_HALVINGS + 1, *whole.shape))
    lows, widths, errors = np.zeros((3, _MOST_HALVINGS + 1, len(whole), 1, 1))
    areas[0], widths[0], errors[0] = whole, 1, np.inf
    for new in range(1, _MOST_HALVINGS + 1):
        worst = errors[:, :, 0, 0].argmax(axis=0), np.arange(errors.shape[1])
        low, width = lows[worst], widths[worst] / 2
        (left, first), (right, second) = rule(low, width), rule(low + width, width)
        if (points := len(left + right)) > len(low):  # only now does a case differ from point to point
            areas, lows, widths, errors = (each.repeat(points, axis=1) for each in (areas, lows, widths, errors))
            worst = worst[0], np.arange(points)
        change = _largest((left + right - areas[worst])[None]) if new > 1 else np.inf
        errors[worst], errors[new] = (change * (share / (first + second)) for share in (first, second))
        areas[worst], areas[new], lows[new], widths[worst], widths[new] = left, right, low + width, width, width
        error, scale = errors.sum(axis=0), _largest(np.abs(areas).sum(axis=0)[None])
        if not (error > _AIM * scale).any():
            break
    return np.where(settles & (error <= _WORST * scale), areas.sum(axis=0), np.nan), _MARGIN * scale + 100 * error
