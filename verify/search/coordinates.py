"""Coordinates for each kind of variable: any real numbers give a value in its domain.

Scales are logarithmic, and a coordinate beyond `EDGE` gives the boundary itself: an end, a zero probability, a lower
rank. The last coordinate of a variable is its overall scale. `heat` says how far from 1 a point's scales are drawn.
A `unit` is the logarithm of a factor that takes a variable to the scale of one of the statement's constants.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np
from numpy.random import Generator

from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import Batch, T

EDGE, LIMIT = 24.0, 26.0  # no coordinate passes the second
PROBABILITIES = ("simplex", "stochastic")
Unit = Batch | float


class Coordinates(Protocol):
    """Arrays of coordinates have one row for each point."""

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        """Random coordinates."""

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        """The variable's values."""


def double(end: Fraction | int) -> float:
    """The nearest finite double."""
    return float(min(max(end, -(10**307)), 10**307))


def _scales(rng: Generator, heat: Batch, count: int = 1) -> Batch:
    return np.clip(heat * rng.standard_normal((len(heat), count)), -EDGE + 1, EDGE - 1)


def _patterns(rng: Generator, heat: Batch, rows: int, columns: int) -> Batch:
    """Matrices with entries of about 1: generic ones, and those on which lemmas tend to break."""
    points = len(heat)
    Z, one = rng.standard_normal((points, rows, columns)), np.eye(rows, columns)
    style, strength = rng.integers(16, size=points), np.exp(rng.uniform(-7, 0, (points, 1, 1)))

    def restyle(number: int, change: Callable[[Batch, Batch], Batch]) -> None:
        chosen = style == number
        Z[chosen] = change(Z[chosen], strength[chosen])

    restyle(0, lambda z, s: np.round(z))
    restyle(1, lambda z, s: z * (rng.random(z.shape) < 0.5))
    restyle(2, lambda z, s: z * np.exp(2 * rng.standard_normal(z.shape) - 2))
    restyle(3, lambda z, s: np.sign(z) * (1 + s * z * (s > 0.02)))
    restyle(4, lambda z, s: np.abs(z))
    restyle(5, lambda z, s: one + s * z)
    restyle(6, lambda z, s: z[:, :, :1] * z[:, ::-1][:, :1] + s * z * (s > 0.02))  # of rank one, or nearly
    restyle(7, lambda z, s: z * one)
    if rows > 3:  # entries that change slowly, as the worst vectors of a long chain do
        wave = np.pi * (np.arange(rows)[:, None] + 0.5) / rows
        restyle(12, lambda z, s: np.cos(wave * np.ceil(np.abs(z[:, :1])) + np.pi / 2 * (z[:, 1:2] > 0.5)))
    if rows == columns > 1:
        restyle(8, lambda z, s: np.triu(z, 1) + s * z * one)  # far from normal
        restyle(9, lambda z, s: z - T(z) + s * (one + z * (s > 0.1)))  # nearly a rotation field
        restyle(10, lambda z, s: np.linalg.qr(z).Q * np.sign(z[:, :1]))
        restyle(11, lambda z, s: z + T(z))
        restyle(13, lambda z, s: one + np.triu(z, 1))  # with one eigenvalue, and mostly one eigenvector
    return np.clip(Z, -LIMIT, LIMIT).reshape(points, -1)


@dataclass(frozen=True)
class _Signed:
    """A pattern times a scale, cut off at the ends of an interval around zero."""

    rows: int
    columns: int
    low: float = -np.inf
    high: float = np.inf
    symmetric: bool = False

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        reach = min(max(-self.low, self.high), 1e10)
        near_ends = np.log(reach) * (rng.random(heat.shape) < (0.5 if reach < 1e10 else 0))
        return np.hstack([_patterns(rng, heat, self.rows, self.columns), _scales(rng, heat) + near_ends])

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        Z = (coordinates[:, :-1] * np.exp(coordinates[:, -1:] + unit)).reshape(-1, self.rows, self.columns)
        return np.triu(Z) + T(np.triu(Z, 1)) if self.symmetric else np.clip(Z, self.low, self.high)


@dataclass(frozen=True)
class _OneSided:
    """Entries in an interval that does not have zero inside it."""

    rows: int
    columns: int
    interval: Interval

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        shape, bounded = (len(heat), self.rows * self.columns), None not in (self.interval.low, self.interval.high)
        entries = rng.logistic(size=shape) * rng.choice([0, 1, 1, 1, 1, 3, 3, 6], (len(heat), 1))
        if not bounded:  # a scalar with one end has only its scale
            entries *= 0.5 if shape[1] > 1 else 0
        edges = rng.random(shape) < rng.choice([0, 0, 0.1, 0.8 if shape[1] > 1 else 0.3], (len(heat), 1))
        entries = np.where(edges, LIMIT * (rng.choice([-1, 1], shape) if bounded else -1), entries)
        shift = _scales(rng, heat if not bounded else heat * (rng.random(heat.shape) < 0.3))
        return np.clip(np.hstack([entries, shift]), -LIMIT, LIMIT)

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        entries, ends = coordinates[:, :-1], self.interval
        t = np.clip(entries + coordinates[:, -1:], -EDGE, EDGE) + unit
        t = np.where((entries < -EDGE) & (not (ends.low_open if ends.low is not None else ends.high_open)), -np.inf, t)
        if ends.low is None or ends.high is None:
            x = double(ends.high or 0) - np.exp(t) if ends.low is None else double(ends.low) + np.exp(t)
        else:
            t = np.where((entries > EDGE) & (not ends.high_open), np.inf, t)
            offset = double(ends.high - ends.low) / (1 + np.exp(np.abs(t)))
            x = np.where(t < 0, double(ends.low) + offset, double(ends.high) - offset)
        return x.reshape(-1, self.rows, self.columns)


@dataclass(frozen=True)
class _Whole:
    """A real number, rounded."""

    real: Coordinates
    low: float
    high: float

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        return self.real.draw(rng, heat + 1)

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        return np.clip(np.round(self.real.value(coordinates, unit)), self.low, self.high)


@dataclass(frozen=True)
class _Semidefinite:
    """Eigenvectors, the logarithms of the eigenvalues, and a scale."""

    size: int
    singular: bool

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        shape = (len(heat), self.size)
        spread = _scales(rng, np.minimum(heat, 1) * rng.choice([0, 1, 1, 2, 4], heat.shape), self.size)
        spread[(rng.random(shape) < rng.choice([0, 0, 0.4], heat.shape)) & self.singular] = -LIMIT
        vectors, graded = _patterns(rng, heat, self.size, self.size), np.flatnonzero(rng.random(len(heat)) < 0.25)
        # A factor whose rows and columns have scales of their own: eigenvalues far apart, on axes nearly aligned.
        sizes = np.exp(rng.uniform(-6, 0, (2, len(graded), self.size, 1)))
        left, singular, _ = np.linalg.svd(sizes[0] * rng.standard_normal(sizes[0].shape[:2] + shape[1:]) * T(sizes[1]))
        vectors[graded] = left.reshape(len(graded), self.size**2)
        spread[graded] = 2 * np.log(singular / singular[:, :1]).clip(-11)
        return np.hstack([vectors, spread, _scales(rng, heat)])

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        n = self.size
        logs = coordinates[:, n * n : -1]
        # Beyond this spread, floats cannot tell a definite matrix from a singular one.
        floor = np.maximum(logs, logs.max(axis=1, keepdims=True) - EDGE)
        values = np.where((logs < -EDGE) & self.singular, 0, np.exp(floor + coordinates[:, -1:] + unit))
        vectors = np.linalg.qr(coordinates[:, : n * n].reshape(-1, n, n)).Q if n > 1 else np.ones((len(logs), 1, 1))
        S = vectors * values[:, None, :] @ T(vectors)
        return (S + T(S)) / 2


@dataclass(frozen=True)
class _Stable:
    """A matrix, shrunk where its spectral radius would pass a drawn limit below 1."""

    size: int

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        limit = np.clip(1 + rng.logistic(size=heat.shape) * rng.choice([1, 3], heat.shape), -EDGE, 18)
        return np.hstack([limit, _Signed(self.size, self.size).draw(rng, heat)])

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        A = _Signed(self.size, self.size).value(coordinates[:, 1:], unit)
        limit = 1 / (1 + np.exp(-coordinates[:, :1, None]))
        return A * np.minimum(1, limit / (linear.spectral_radius(A) + 1e-300))


@dataclass(frozen=True)
class _Hurwitz:
    """A matrix, shifted left where its spectral abscissa would pass a drawn limit below 0."""

    size: int

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        margin = np.clip(rng.logistic(size=heat.shape) * rng.choice([1, 3], heat.shape) - 1, -14, 6)
        return np.hstack([margin, _Signed(self.size, self.size).draw(rng, heat)])

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        A = _Signed(self.size, self.size).value(coordinates[:, 1:], unit)
        margin = np.exp(np.maximum(coordinates[:, :1], -18) + coordinates[:, -1:] + unit)[:, :, None]
        return A - np.maximum(0, linear.spectral_abscissa(A) + margin) * np.eye(self.size)


@dataclass(frozen=True)
class _Stochastic:
    """The softmax of each row's log-weights, at an inverse temperature. A simplex variable is a single row."""

    rows: int
    columns: int
    vector: bool

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        shape = (len(heat), self.rows * self.columns)
        logs = np.log(rng.exponential(size=shape)) * (rng.random(heat.shape) < 0.95)
        logs[rng.random(shape) < rng.choice([0, 0, 0, 0.4], heat.shape)] = -LIMIT
        return np.hstack([logs, rng.choice([-4, -1.5, 0, 0, 0, 0.7, 1.4, 2, 4], heat.shape)])

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        logs = coordinates[:, :-1].reshape(-1, self.rows, self.columns)
        top = logs.max(axis=2, keepdims=True)
        sharp = (logs - top) * np.exp(coordinates[:, -1:, None])
        weights = np.where((sharp < -40) | ((logs < -EDGE) & (logs < top)), 0, np.exp(np.maximum(sharp, -30)))
        weights /= weights.sum(axis=2, keepdims=True)
        return T(weights) if self.vector else weights


@dataclass(frozen=True)
class _InUnits:
    """A first coordinate that, if it is positive, picks one of the units."""

    inner: Coordinates
    units: tuple[float, ...]

    def draw(self, rng: Generator, heat: Batch) -> Batch:
        return np.hstack([rng.uniform(-LIMIT, LIMIT, heat.shape), self.inner.draw(rng, heat)])

    def value(self, coordinates: Batch, unit: Unit = 0) -> Batch:
        place = np.clip(coordinates[:, :1] / LIMIT * len(self.units), 0, len(self.units) - 1).astype(int)
        return self.inner.value(coordinates[:, 1:], np.where(coordinates[:, :1] > 0, np.array(self.units)[place], 0))


def interior(variable: Variable, like: Batch, rng: Generator) -> Batch:
    """Values from a continuous law inside the variable's domain, each about as large as the one that it is `like`."""
    size = np.abs(like).max(axis=(1, 2), keepdims=True)
    size, noise, ends = np.where(size > 0, size, 1), rng.uniform(-1, 1, like.shape), variable.interval
    if variable.kind in PROBABILITIES:
        return (2 + noise) / (2 + noise).sum(axis=1 if variable.kind == "simplex" else 2, keepdims=True)
    if variable.kind == "stable":
        return noise / like.shape[1]
    if variable.kind == "hurwitz":
        return size * (noise / like.shape[1] - np.eye(like.shape[1]))
    if variable.symbol.symmetric:
        shift = 0 if variable.kind == "symmetric" else 2 * like.shape[1]  # which makes it definite
        return size * (noise + T(noise) + shift * np.eye(like.shape[1]))
    low = like - size if ends.low is None else np.maximum(like - size, double(ends.low))
    high = like + size if ends.high is None else np.minimum(like + size, double(ends.high))
    return (low + high) / 2 + noise * (high - low) / 2


def coordinates_of(
    variable: Variable, shape: tuple[int, ...], largest_whole: float, units: tuple[float, ...]
) -> Coordinates:
    """Returns coordinates for a variable of this shape. An integer stays within `largest_whole` of its end nearest
    0."""
    plain = _plain_coordinates(variable, shape, largest_whole)
    return _InUnits(plain, units) if units and not isinstance(plain, _Stochastic) else plain


def _plain_coordinates(variable: Variable, shape: tuple[int, ...], largest_whole: float) -> Coordinates:
    rows, columns = (*shape, 1, 1)[:2]
    kind, ends = variable.kind, variable.interval
    if kind in ("psd", "pd"):
        return _Semidefinite(rows, singular=kind == "psd")
    if kind in PROBABILITIES:
        return _Stochastic(1, rows, vector=True) if kind == "simplex" else _Stochastic(rows, columns, vector=False)
    if kind in ("stable", "hurwitz"):
        return _Stable(rows) if kind == "stable" else _Hurwitz(rows)
    low, high = (sign * np.inf if end is None else double(end) for sign, end in ((-1, ends.low), (1, ends.high)))
    inside = (low * (1 - 1e-10 * ends.low_open), high * (1 - 1e-10 * ends.high_open))
    real = _Signed(rows, columns, *inside, kind == "symmetric") if low < 0 < high else _OneSided(rows, columns, ends)
    if kind != "integer":
        return real
    return _Whole(real, max(low, min(high, 0) - largest_whole), min(high, max(low, 0) + largest_whole))
