"""Convex and concave functions, by linear and semidefinite constraints on new variables.

Each function returns forms that can be anything above a convex function's value, or below a concave one's. A
second-order cone is a set of 2 by 2 blocks, so that the kernel needs no other cone.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from lemmalab.verify.convex.building import HALF, UNIT, Builder
from lemmalab.verify.convex.forms import Forms, bordered, pairs, stack

NOUGHT = Forms.number(0)


def largest(model: Builder, x: Forms, axis: Any) -> Forms:
    """The largest entry along the axes, which stay with a length of 1."""
    if x.is_constant:
        ranked = np.argsort(x.table.column(0), kind="stable")
        return x.at(ranked[np.argsort(ranked).reshape(x.shape).max(axis=axis, keepdims=True)])
    with model.defining(model.new(x.places.sum(axis=axis, keepdims=True).shape)) as top:
        model.require("nonnegative", top - x)
    return top


def maximum(model: Builder, *parts: Forms) -> Forms:
    """The largest of the parts, entry by entry."""
    return largest(model, stack(parts), 0)[0]


def absolute(model: Builder, x: Forms) -> Forms:
    """|x|, entry by entry."""
    return maximum(model, x, -x)


def largest_size(model: Builder, x: Forms, axis: Any) -> Forms:
    """The largest |x| along the axes."""
    return largest(model, stack([x, -x]), None if axis is None else (0, *(np.ravel(axis) % len(x.shape) + 1)))


def plain(model: Builder, x: Forms, side: int) -> Forms:
    """x, or if it holds an atom, a variable above it (side 1) or below it (-1). The caller must be monotone in it."""
    if not model.holds_atom(x):
        return x
    z = model.new(x.shape)
    model.require("nonnegative", z - x if side > 0 else x - z)
    return z


def bound(model: Builder, x: Forms, side: int) -> Forms:
    """An atom that is above x (side 1), or below it (-1), where x is to be optimised over variables of its own."""
    with model.defining(model.new(x.shape), side) as t:
        model.require("nonnegative", t - x if side > 0 else x - t)
    return t


def running_maximum(model: Builder, x: Forms, axis: int) -> Forms:
    """The largest entry so far along the axis."""
    with model.defining(model.new(x.shape)) as top:
        line = np.moveaxis(top.places, axis, 0)
        model.require("nonnegative", top - x)
        model.require("nonnegative", top.at(line[1:]) - top.at(line[:-1]))
    return top


def sum_largest(model: Builder, x: Forms, k: Forms, axis: Any) -> Forms:
    """The sum of the k largest entries is the least value of k q + sum max(x - q, 0), if there are k."""
    level = model.new(x.places.sum(axis=axis, keepdims=True).shape)
    return k * level + maximum(model, x - level, NOUGHT).sum(axis)


def sorted_product(model: Builder, x: Forms, weights: Forms) -> Forms:
    """The largest w'x over the orders of x, by the dual of the assignment problem. Missing weights are 0."""
    padded = weights.at(np.append(np.arange(weights.size), np.full(x.size - weights.size, -1)))
    _, firsts, classes = np.unique(padded.table.column(0), return_index=True, return_inverse=True)
    prices = model.new(firsts.shape)
    return prices[classes].sum() + largest(model, x.reshaped(-1, 1) * padded[firsts] - prices, 1).sum()


def ratios(model: Builder, x: Forms, y: Forms) -> Forms:
    """x^2 / y, entry by entry, with y >= 0."""
    with model.defining(model.new(np.broadcast_shapes(x.shape, y.shape))) as top:
        model.require("semidefinite", pairs(top, x, y))
    return top


def huber(model: Builder, x: Forms, M: Forms, scale: Forms | None) -> Forms:
    """The least value of n^2 / scale + 2 M |x - n|."""
    near = model.new(x.shape if scale is None else np.broadcast_shapes(x.shape, scale.shape))
    squares = model.square(near) if scale is None else ratios(model, near, scale)
    return squares + (M + M) * absolute(model, x - near)


def mean(model: Builder, parts: Sequence[Forms], weights: Sequence[Fraction]) -> Forms:
    """The weighted geometric mean g of parts that must not be negative. The weights are positive, and add up to 1.

    With whole weights that add up to K, g^K <= prod x^k. Factors g on both sides bring K to a power of two, and the
    right side is then a tree of means of two.
    """
    total = math.lcm(*(weight.denominator for weight in weights))
    shape, counts = np.broadcast_shapes(*(part.shape for part in parts)), [int(weight * total) for weight in weights]
    with model.defining(model.new(shape), -1) as g:
        leaves, count = [*parts, g], 2 ** max(1, (total - 1).bit_length())
        ends = np.cumsum([*counts, count - total], dtype=object)

        def node(first: int, end: int, top: Forms | None = None) -> Forms:
            leaf, middle = ends.searchsorted(first, "right"), (first + end) // 2
            if top is None and end <= ends[leaf]:
                return leaves[leaf]
            top = model.new(shape) if top is None else top
            model.require("semidefinite", pairs(node(first, middle), top, node(middle, end)))
            return top

        node(0, count, g)
    return g


def power(model: Builder, x: Forms, p: Fraction) -> Forms:
    """x^p for x >= 0, where p is neither 0 nor 1."""
    if 0 < p < 1:
        return mean(model, [x, UNIT], [p, 1 - p])
    with model.defining(model.new(x.shape)) as top:
        if p > 1:
            model.require("nonnegative", stack([x, mean(model, [top, UNIT], [1 / p, 1 - 1 / p]) - x]))
        else:
            model.require("nonnegative", mean(model, [x, top], [p / (p - 1), 1 / (1 - p)]) - UNIT)
    return top


def norm(model: Builder, x: Forms, p: Fraction, axis: Any) -> Forms:
    """t = (sum x^p)^(1/p) along the axes, for x >= 0 unless p = 2. Each entry has a share r = x^p t^(1-p) of t."""
    with model.defining(model.new(x.places.sum(axis=axis, keepdims=True).shape), 1 if p > 1 else -1) as t:
        shares = ratios(model, x, t) if p == 2 else model.new(x.shape)
        if 0 < p < 1:
            model.require("nonnegative", mean(model, [x, t], [p, 1 - p]) - shares)
        elif p < 0:
            model.require("nonnegative", mean(model, [x, shares], [p / (p - 1), 1 / (1 - p)]) - t)
        elif p != 2:
            model.require("nonnegative", mean(model, [shares, t], [1 / p, 1 - 1 / p]) - x)
        model.require("nonnegative", shares.sum(axis) - t if 0 < p < 1 else t - shares.sum(axis))
    return t


def symmetric(model: Builder, X: Forms) -> Forms:
    """X, which is required to be symmetric."""
    skew = (X - X.T)[np.triu_indices(X.shape[0], 1)]
    model.require("zero", skew.at(np.unique(skew.table.rows)))
    return X


def _scalar_matrix(t: Forms, size: int) -> Forms:
    return t.spread((size,)).diagonal()


def lambda_max(model: Builder, X: Forms) -> Forms:
    """The largest eigenvalue of a symmetric matrix."""
    with model.defining(model.new(())) as top:
        model.require("semidefinite", _scalar_matrix(top, X.shape[0]) - X)
    return top


def lambda_sum_largest(model: Builder, X: Forms, k: Forms) -> Forms:
    """The least value of k lambda_max(X - Z) + tr Z over semidefinite Z, if there are k eigenvalues."""
    Z = model.new(X.shape, "semidefinite")
    return k * lambda_max(model, X - Z) + Z.trace()


def sigma_max(model: Builder, X: Forms) -> Forms:
    """The largest singular value."""
    with model.defining(model.new(())) as top:
        model.require("semidefinite", bordered(_scalar_matrix(top, X.shape[0]), X, _scalar_matrix(top, X.shape[1])))
    return top


def matrix_fraction(model: Builder, X: Forms, P: Forms) -> Forms:
    """tr X' P^-1 X, the least trace of a T with [[P, X], [X', T]] semidefinite."""
    with model.defining(model.symmetric(X.shape[1])) as T:
        model.require("semidefinite", bordered(P, X, T))
    return T.trace()


def trace_of_inverse(model: Builder, P: Forms) -> Forms:
    """tr P^-1."""
    return matrix_fraction(model, _scalar_matrix(UNIT, P.shape[0]), P)


def nuclear_norm(model: Builder, X: Forms) -> Forms:
    """The least value of (tr U + tr X' U^-1 X) / 2."""
    U = model.symmetric(X.shape[0])
    return (U.trace() + matrix_fraction(model, X, U)) * HALF
