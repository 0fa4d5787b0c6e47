"""Geometric bounds on signals that hold norms, absolute values and the like, from which their tails follow."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from math import prod
from typing import Any, NamedTuple

from flint import arb

from lemmalab.verify.kernel import continuous, scalars, series, subspaces
from lemmalab.verify.kernel.infinite.closed_forms import minimal
from lemmalab.verify.kernel.infinite.limits import EIGENVALUES, EXTREMES, NORMS
from lemmalab.verify.kernel.infinite.signals import TIME, Mode, Monomial, NoForm, Opaque, Signal, Signals, lifted
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Scalar

_NONNEGATIVE = (*NORMS, "abs", "pos")
# No entry of the result is above the sum of the absolute entries of the operands.
_DOMINATED = (*_NONNEGATIVE, *EXTREMES, *EIGENVALUES, "sin", "tanh", "atan")
_DEFINITE = ("norm", "frobenius", "norm_one", "norm_infinity", "nuclear")  # only 0 has the norm 0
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
            linear = self._of_linear(own)
            parts.append(_product(linear, *(self._entry(system) for system, _, _ in others)))
        return _sum(parts)

    def _modes(self, value: Any) -> list[Mode]:
        """Its modes, with the step as the unit of time."""
        return [mode._replace(A=mode.A * self._step) for mode in self._signals.modes(value)]

    def _of_linear(self, value: Any) -> Envelope:
        """Minimal modes may decay faster. Where they do not, their companion matrix only overshoots more."""
        modes = self._modes(value)
        least = _sum(map(self._of_mode, minimal(self._signals, modes)))
        with suppress(NoValue):
            plain = _sum(map(self._of_mode, modes))
            if plain.size < least.size and plain.ratio < least.ratio + self._slack / 16:
                return plain
        return least

    def _of_mode(self, mode: Mode) -> Envelope:
        A, size = mode.A, mode.C.size * mode.Z.size
        if self._signals.continuous:
            A, size = continuous.expm(A), size * scalars.exp(A.size)
        if A.shape[0] == 1:
            return Envelope(_point(size), _point(A.trace()))
        ratio = _point(self._signals.do("spectral_radius", Matrix(A.balls)) + self._slack)
        B = A * (1 / ratio)
        # No |B^j|^2 is above the sum of them all.
        return Envelope(
            _point(size * min(_point(series.overshoot(B)), _point(arb(series.gramian_gain(B, B)).sqrt()))), ratio
        )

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
        if rising and is_nonnegative(self._signals, first):
            return Envelope(*(_point(scalars.power(each, exponent)) for each in next(sizes)))
        if (
            system.operation == "divide"
            and is_nonnegative(self._signals, others[0])
            and (least := others[0].get((), 0)) > 0
        ):
            top, _ = sizes  # bounding the divisor shows that it is defined
            return _product(top, Envelope(_point(1 / least), arb(1)))
        if system.operation == "divide":
            return _product(next(sizes), self._of_reciprocal(others[0]))
        raise NoForm

    def _of_reciprocal(self, divisor: Any) -> Envelope:
        """1 / (c x^-p + rest) <= x^p / c, if x is a norm that never vanishes, p > 0, and the rest is not negative."""
        for monomial, c in lifted(divisor).items():
            power = self._opaque(monomial)
            if power and power.operation == "power" and not isinstance(exponent := power.operands[1], Signal):
                x, rest = power.operands[0], Signal({key: own for key, own in divisor.items() if key != monomial})
                if c > 0 and exponent < 0 and self._never_vanishes(x) and is_nonnegative(self._signals, rest):
                    if rest:
                        self.of(rest)  # bounding it shows that it is defined
                    size, ratio = (scalars.power(each, -exponent) for each in self.of(x))
                    return Envelope(_point(size / c), _point(ratio))
        raise NoForm

    def _opaque(self, monomial: Monomial) -> Opaque | None:
        """The operation of which the monomial is one entry, if it is that."""
        system = self._signals.systems[monomial[0][0]] if len(monomial) == 1 and monomial[0] != TIME else None
        return system if isinstance(system, Opaque) else None

    def _never_vanishes(self, value: Any) -> bool:
        """Whether it is a positive multiple of a norm of C exp(A k) z, or of C A^k z, with C and A one to one."""
        (monomial, c), *others = lifted(value).items()
        norm = self._opaque(monomial)
        if others or not (norm and norm.operation in _DEFINITE and c > 0):
            return False
        (A, Z, C), *further = minimal(self._signals, self._modes(norm.operands[0]))
        injective = [C] if self._signals.continuous else [C, A]
        return not further and Z.frobenius > 0 and all(M.exact and subspaces.rank(M) == M.shape[1] for M in injective)

    def _of_sum_of_entries(self, value: Any) -> Envelope:
        count = self._signals.flat(next(iter(lifted(value).values()))).shape[0]
        return _product(self.of(value), Envelope(arb(count), arb(1)))


def is_nonnegative(signals: Signals, value: Any) -> bool:
    """Whether all its coefficients and letters are, wherever they are defined."""

    def has_no_negative_entry(system: Any) -> bool:
        name = system.operation.removeprefix("entrywise_") if isinstance(system, Opaque) else ""
        if name in ("power", "divide"):
            return all(is_nonnegative(signals, each) for each in system.operands[: 1 if name == "power" else 2])
        return name in (*_NONNEGATIVE, "sqrt")

    systems = (signals.systems[letter[0]] for monomial in lifted(value) for letter in monomial if letter != TIME)
    numbers = (x for each in lifted(value).values() for x in signals.flat(each).raw.entries())
    return all(map(has_no_negative_entry, systems)) and all(x >= 0 for x in numbers)


def envelope(signals: Signals, signal: Signal, step: Scalar = scalars.ONE) -> Envelope:
    """An envelope whose ratio is below 1."""
    for bits in (6, 10, 16):
        found = _Bounds(signals, arb(2) ** -bits, step).of(signal)
        if found.ratio < 1 - arb(2) ** (2 - bits):
            return found
    raise NoForm
