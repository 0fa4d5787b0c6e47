"""The distribution of the number of players on a facility, as one member of each population sees it.

It comes from products of generating polynomials. No factor is ever divided out, since that would widen the balls.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.verify.families.markov_games import arrays
from lemmalab.verify.families.markov_games.arrays import Array
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.scalars import ONE

MOST_JOINT_WORK = 10**8
_COMPILED_FROM = 48  # populations
_BY_FORMULA_FROM = 64  # coefficients


def _binomial_terms(a: Any, b: Any, n: int, count: int) -> Array:
    if isinstance(a, float):
        from scipy.stats import binom

        return binom.pmf(np.arange(count), n, np.clip(b / (a + b), 0, 1)) * (a + b) ** n
    rising = accumulate(range(1, count), lambda term, k: term * b * (n - k + 1) / k, initial=ONE)
    least = a ** (n - count + 1) if isinstance(a, fmpq) else scalars.power(a, fmpq(n - count + 1))
    falling = list(accumulate([a] * (count - 1), mul, initial=least))
    return np.array(list(map(mul, rising, reversed(falling))))


def _power(factor: Array, exponent: int, length: int) -> Array:
    """The first coefficients of (a + b x)^exponent."""
    if (count := min(exponent + 1, length)) > _BY_FORMULA_FROM:
        return _binomial_terms(factor[0], factor[1], exponent, count)
    result = arrays.filled(1, 1, factor)
    for bit in f"{exponent:b}" if exponent else "":
        result = arrays.convolve(result, result)[:length]
        result = arrays.convolve(result, factor)[:length] if bit == "1" else result
    return result


def _correlated(weights: Array, law: Array, length: int) -> Array:
    """The first entries of the cross-correlation k -> sum_j law[j] weights[k + j]."""
    return arrays.convolve(weights, law[::-1])[len(law) - 1 :][:length]


def of_all(a: Array, b: Array, counts: Sequence[int], weights: Array) -> Array:
    """The weighted sum of the coefficients of the product of (a_h + b_h x)^(n_h)."""
    laws = [_power(np.array([x, y]), n, len(weights)) for x, y, n in zip(a, b, counts, strict=True)]
    while len(laws) > 1:
        laws = [reduce(arrays.convolve, laws[k : k + 2])[: len(weights)] for k in range(0, len(laws), 2)]
    return laws[0] @ weights[: len(laws[0])]


def of_others(a: Array, b: Array, counts: Sequence[int], weights: Array) -> Array:
    """For each population g, the same sum with n_g - 1 in place of n_g.

    With a = 1 - p and b = p the coefficients are the law of the others' load K. With a = 1 they are the means of the
    binomial coefficients C(K, j). Products go up a binary tree, and the weights come down it.
    """
    length = len(weights)
    if not length:
        return arrays.filled(len(counts), 0, b)
    if arrays.is_float(b) and len(counts) >= _COMPILED_FROM:
        from lemmalab.verify.families.markov_games.compiled_loops import others

        if sum(counts) == len(counts):
            return others(np.ascontiguousarray(a), np.ascontiguousarray(b), weights)
        return others(np.repeat(a, counts), np.repeat(b, counts), weights)[np.cumsum(counts) - 1]
    factors = [np.array(pair) for pair in zip(a, b, strict=True)]
    rest = [_power(factor, n - 1, length) for factor, n in zip(factors, counts, strict=True)]
    levels = [[arrays.convolve(*pair)[:length] for pair in zip(rest, factors, strict=True)]]
    while len(levels[-1]) > 2:
        below = levels[-1]
        levels.append([reduce(arrays.convolve, below[k : k + 2])[:length] for k in range(0, len(below), 2)])
    passed_down = [weights]
    for laws in reversed(levels):
        passed_down = [
            _correlated(passed_down[k // 2], laws[k ^ 1], len(law)) if k ^ 1 < len(laws) else passed_down[k // 2]
            for k, law in enumerate(laws)
        ]
    return np.array([law @ own[: len(law)] for law, own in zip(rest, passed_down, strict=True)])


def joint_work(counts: Sequence[int], facilities: int, threshold: int) -> int:
    """The operations that `overload` spends on a joint law of loads; 0 if it needs none."""
    players = sum(counts)
    if len(counts) == 1 or threshold >= players // 2 or threshold * facilities < players:
        return 0
    return players * len(counts).bit_length() * facilities * (threshold + 1) ** (facilities - 1)


def overload(policy: Array, counts: Sequence[int], threshold: int) -> Array:
    """[population][facility]: the chance that some load exceeds the threshold, if one member picks that facility."""
    players, facilities = sum(counts), policy.shape[1]
    if threshold >= players or threshold * facilities < players:
        return arrays.filled(policy.shape, int(threshold < players), policy)
    if threshold >= players // 2:  # no two loads can exceed it at once
        elsewhere, here = (
            np.stack([1 - of_others(1 - p, p, counts, arrays.filled(room, 1, p)) for p in policy.T], axis=1)
            for room in (threshold + 1, threshold)
        )
        return elsewhere.sum(1, keepdims=True) - elsewhere + here
    if len(counts) == 1:
        own = arrays.balls(policy[0]) if arrays.is_float(policy) else policy[0]
        over = 1 - _multinomial_no_overload(own, players, threshold)
        return (arrays.floats(over) if arrays.is_float(policy) else over)[None]
    nobody = arrays.filled((threshold + 1,) * (facilities - 1), 0, policy)
    nobody[(0,) * nobody.ndim] += 1
    return 1 - np.array(_no_overload(nobody, policy, counts, players))


def _multinomial_no_overload(policy: Array, players: int, threshold: int) -> Array:
    """By facility, the chance of no overload in one population: (N - 1)! [x^(N-1)] prod_f exp(p_f x), truncated."""
    series = [
        np.array(list(accumulate(range(1, threshold + 1), lambda term, k, p=p: term * p / k, initial=ONE)))  # type: ignore[misc]
        for p in policy
    ]
    cut = ([each[: len(each) - (f == g)] for g, each in enumerate(series)] for f in range(len(policy)))
    products = (reduce(lambda x, y: arrays.convolve(x, y)[:players], factors) for factors in cut)
    return np.array([product[players - 1] for product in products]) * math.factorial(players - 1)


def _joined(law: Array, policy: Array, counts: Sequence[int]) -> Array:
    """The joint law of all loads but the last, with these players added and the overloaded outcomes dropped."""
    for own in np.repeat(policy, counts, axis=0):
        before, law = law, law * own[-1]
        for axis in range(law.ndim):
            law.swapaxes(0, axis)[1:] += before.swapaxes(0, axis)[:-1] * own[axis]
    return law


def _no_overload(law: Array, policy: Array, counts: Sequence[int], players: int) -> list[Array]:
    """For each population, by facility, the chance of no overload. `law` is that of all other populations' loads."""
    if len(counts) > 1:
        halves = slice(len(counts) // 2), slice(len(counts) // 2, None)
        return [
            row
            for own, other in (halves, halves[::-1])
            for row in _no_overload(_joined(law, policy[other], counts[other]), policy[own], counts[own], players)
        ]
    law, loads = _joined(law, policy, [counts[0] - 1]), np.indices(law.shape)
    last, limit = players - 1 - loads.sum(0), len(law) - 1
    return [np.array([law[(load < limit) & (last <= limit)].sum() for load in (*loads, last)])]
