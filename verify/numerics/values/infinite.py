"""Infinite sums, limits and integrals: by doubling where they have a closed form, and otherwise by extrapolation."""

from functools import reduce
from itertools import islice
from typing import Any

import numpy as np

from lemmalab.verify.kernel.infinite import extrapolation
from lemmalab.verify.kernel.infinite.problems import Integrand, Terms, rule
from lemmalab.verify.kernel.infinite.signals import Mode, NoForm, Signals
from lemmalab.verify.numerics.batched_linear import Batch, T, frobenius, only
from lemmalab.verify.numerics.values.control import cayley_shift, doubled
from lemmalab.verify.numerics.values.logic import largest

_ROUNDING = 2.0**-43  # the relative error that one step may add, jitter included


def _output(Cs: Any, states: Any) -> Batch:
    return sum(C @ T(Z).reshape(len(Z), -1, 1) for C, Z in zip(Cs, states, strict=True))  # type: ignore[return-value]


def _total(signals: Signals, modes: list[Mode], scale: Batch | None = None) -> Batch:
    """The sum of the modes over all times. Differences of values of a given `scale` are no more exact than those.

    The horizon N doubles until the terms are negligible, or are lost in the rounding of modes that cancel.
    """
    As, Zs, Cs = zip(*modes, strict=True)
    first = largest(_output(map(np.abs, Cs), map(np.abs, Zs)))
    floor, scale = (0 * first, first) if scale is None else (_ROUNDING * scale, scale)
    probes = [Z + 0.618 * A @ Z for A, Z in zip(As, Zs, strict=True)]  # an oscillation may be zero at every N

    def step(_: Batch, N: Batch, floor: Batch, scale: Batch, *parts: Batch) -> tuple[Batch, ...]:
        powers, sums, probes, Cs = (parts[k:-1:4] for k in range(4))
        work = sum(P.size * P.shape[1] / 1500 + P.size / 300 + 2 for P in powers)
        signals.pay_for_passes(int(2 + work))
        sums = tuple(S + P @ S for P, S in zip(powers, sums, strict=True))
        powers, N = tuple(P @ P for P in powers), 2 * N
        later = [P @ Z for P, Z in zip(powers, probes, strict=True)]
        total, term = _output(Cs, sums), largest(_output(Cs, later))
        noise = floor + _ROUNDING * N * largest(_output(map(np.abs, Cs), map(np.abs, later)))
        settled = (N >= 16) & (term <= noise + 1e-14 * largest(total) / N)
        sound = N * (noise - floor) <= 1e-5 * np.maximum(largest(total), scale)
        left = only(sound, 1.0 - settled + 0 * largest(total))
        return left, N, floor, scale, *_interleaved(powers, sums, probes, Cs), total

    one = np.ones((1, 1, 1))
    return doubled(step, one, one, floor, scale, *_interleaved(As, Zs, probes, Cs), _output(Cs, Zs))


def _interleaved(*lists: Any) -> list[Batch]:
    return [part for own in zip(*lists, strict=True) for part in own]


def _shaped(flat: Batch, problem: Terms | Integrand) -> Batch:
    return T(flat.reshape(len(flat), *problem.walk.zero(problem.body).shape[:0:-1]))


def _sum(terms: Terms) -> Batch:
    try:
        signals, signal, skipped = terms.read()
        return next(islice(terms.sums(), skipped, None)) + _shaped(_total(signals, signals.modes(signal)), terms)
    except NoForm:
        return extrapolation.limit(islice(terms.sums(), terms.affordable))[0]


def _limit(terms: Terms) -> Batch:
    """The first value, plus the sum of all changes."""
    try:
        signals, signal, _ = terms.read()
        _, Zs, Cs = zip(*(modes := signals.modes(signal)), strict=True)
    except NoForm:
        return extrapolation.limit(islice(terms.values(), terms.affordable))[0]
    changes = [mode._replace(Z=mode.A @ mode.Z - mode.Z) for mode in modes]
    scale = largest(_output(map(np.abs, Cs), map(np.abs, Zs)))
    return _shaped(_output(Cs, Zs) + _total(signals, changes, scale), terms)


def _integral(f: Integrand) -> Batch:
    try:
        signals, signal = f.read()
        modes = signals.modes(signal)
    except NoForm:
        return extrapolation.integral(f.at, f.length)[0]
    if f.length is not None:
        return _shaped(signals.do("add", *(signals.area(mode, f.length) for mode in modes)), f)
    size = reduce(np.maximum, (frobenius(mode.A) for mode in modes))
    return _shaped(_total(signals, [signals.summable(mode, cayley_shift(size)) for mode in modes]), f)


LAZY = {"sum_to_infinity": rule(_sum), "limit_to_infinity": rule(_limit), "integral_over_set": rule(_integral)}
