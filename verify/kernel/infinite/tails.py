"""Geometric bounds on signals that hold norms, absolute values and the like, from which their tails follow."""

from collections.abc import Iterable
from functools import cache
from math import prod
from typing import Any, NamedTuple

from flint import arb

from lemmalab.verify.kernel import continuous, scalars, series
from lemmalab.verify.kernel.infinite.closed_forms import minimal
from lemmalab.verify.kernel.infinite.limits import EIGENVALUES, EXTREMES, NORMS
from lemmalab.verify.kernel.infinite.signals import TIME, Mode, NoForm, Opaque, Signal, Signals, lifted
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar

_NONNEGATIVE = (*NORMS, "abs", "pos")
# No entry of the result is above the sum of the absolute entries of the operands.
_DOMINATED = (*_NONNEGATIVE, *EXTREMES, *EIGENVALUES, "sin", "tanh", "atan")
_BELOW_TWO = ("sin", "cos", "tanh", "atan", "sign", "softmax", "proj_simplex")


class Envelope(NamedTuple):
    """At each time k, the Frobenius norm is at most size * ratio^floor(k / step). Both are points."""

    size: arb
    ratio: arb


def _point(x: Scalar) -> arb:
    return scalars.finite(arb(x)).abs_upper()


def _sum(parts: Iterable[Envelope]) -> Envelope:
    parts = [each for each in parts if each.size > 0]
    return Envelope(_point(sum(each.size for each in parts)), max((each.ratio for each in parts), default=arb(0)))


def _product(*parts: Envelope) -> Envelope:
    return Envelope(*(_point(prod(own)) for own in zip(*parts, strict=True)))


class _Bounds:
    """The ratio of a mode is its spectral radius plus the `slack`. A step is 1 in discrete time."""

    def __init__(self, signals: Signals, slack: arb, step: Scalar) -> None:
        self._signals, self._slack, self._step, self._entry = signals, slack, step, cache(self._of_system)

    def of(self, value: Any) -> Envelope:
        signals, parts = self._signals, []
        for others, own in signals.cofactors(value).items():
            linear = _sum(map(self._of_mode, minimal(signals, signals.modes(own))))
            parts.append(_product(linear, *(self._entry(system) for system, _, _ in others)))
        return _sum(parts)

    def _of_mode(self, mode: Mode) -> Envelope:
        A, size = mode.A, mode.C.size * mode.Z.size
        if self._signals.continuous:
            A, size = continuous.expm(A * self._step), size * scalars.exp(A.size * self._step)
        if A.shape[0] == 1:
            return Envelope(_point(size), _point(A.trace()))
        ratio = _point(self._signals.do("spectral_radius", Matrix(A.balls)) + self._slack)
        return Envelope(_point(size * series.overshoot(A * (1 / ratio))), ratio)

    def _of_system(self, number: int) -> Envelope:
        """A bound on each entry of the result of an operation, which is shown to be defined at all times."""
        system = self._signals.systems[number]
        if not isinstance(system, Opaque):
            raise NoForm
        name, (first, *others) = system.operation.removeprefix("entrywise_"), system.operands
        sizes = map(self._of_sum_of_entries, system.operands)
        if name in _DOMINATED or name in _BELOW_TWO:
            bound = _sum(sizes)
            if name in _BELOW_TWO and (name not in _DOMINATED or bound.ratio >= 1):
                return Envelope(arb(2), arb(1))
            return bound
        exponent = others[0] if name == "power" else scalars.exact(0.5)
        rising = name in ("power", "sqrt") and not isinstance(exponent, Signal) and exponent > 0
        if rising and self._is_nonnegative(first):
            return Envelope(*(_point(scalars.power(each, exponent)) for each in next(sizes)))
        if system.operation == "divide" and self._is_nonnegative(others[0]) and (least := others[0].get((), 0)) > 0:
            top, _ = sizes  # bounding the divisor shows that it is defined
            return _product(top, Envelope(_point(1 / least), arb(1)))
        raise NoForm

    def _of_sum_of_entries(self, value: Any) -> Envelope:
        count = self._signals.flat(next(iter(lifted(value).values()))).shape[0]
        return _product(self.of(value), Envelope(arb(count), arb(1)))

    def _is_nonnegative(self, value: Any) -> bool:
        """Whether all its coefficients and letters are."""
        letters = (letter for monomial in lifted(value) for letter in monomial if letter != TIME)
        names = (getattr(self._signals.systems[letter[0]], "operation", "") for letter in letters)
        numbers = (x for each in lifted(value).values() for x in self._signals.flat(each).raw.entries())
        return all(name.removeprefix("entrywise_") in _NONNEGATIVE for name in names) and all(x >= 0 for x in numbers)


def envelope(signals: Signals, signal: Signal, step: Scalar = scalars.ONE) -> Envelope:
    """An envelope whose ratio is below 1."""
    for bits in (6, 10, 16):
        found = _Bounds(signals, arb(2) ** -bits, step).of(signal)
        if found.ratio < 1 - arb(2) ** (2 - bits):
            return found
    raise NoForm
