"""Infinite sums, limits and integrals: an enclosure where one is known, and otherwise a floating-point result."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import continuous, entries, scalars
from lemmalab.verify.kernel.candidates import APPROXIMATE, is_noting_approximations, note
from lemmalab.verify.kernel.draws import NotPolynomial
from lemmalab.verify.kernel.evaluate import Lazy
from lemmalab.verify.kernel.infinite import closed_forms, extrapolation, limits, quadrature, tails
from lemmalab.verify.kernel.infinite.extrapolation import Array
from lemmalab.verify.kernel.infinite.problems import Integrand, Terms, rule
from lemmalab.verify.kernel.infinite.random_series import AT_NODES
from lemmalab.verify.kernel.infinite.signals import Linear, NoForm
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Scalar, Undecided

Problem = TypeVar("Problem", Terms, Integrand)
_MOST_TERMS = 400
_LATE = 10**15  # a time, far past those from which floats extrapolate
_FEWEST_FINAL = 8  # terms after the last change of their rule
_UNDERFLOW = 1e-290
_SHARP_ABOVE = 256  # bits. Past these, an enclosure that the precision does not narrow gives way to floats.


class Unsettled(GaveUp):
    """There is no enclosure, and floats do not settle. The cause is divergence, or slow convergence."""


def _steps(bound: tails.Envelope, bits: int) -> int:
    """After which the envelope has fallen by so many bits."""
    return int(bits * np.log(2) / -float(bound.ratio.max(arb(2) ** -bits).log())) + 1


def _tail(bound: tails.Envelope, steps: int) -> arb:
    return bound.size * bound.ratio**steps / (1 - bound.ratio)


def _sum(terms: Terms) -> Matrix:
    signals, signal, skipped = terms.read()
    try:
        modes = signals.modes(signal)
    except NoForm:
        if terms.uniform:
            raise
        bound = tails.envelope(signals, signal)
        steps = min(_steps(bound, 50), _MOST_TERMS)
        return signals.flat(next(islice(terms.sums(), skipped + steps, None))).widened(_tail(bound, steps))
    head = signals.flat(next(islice(terms.sums(), skipped, None)))
    return head + closed_forms.total(signals, modes, "an infinite sum", uniform=terms.uniform)


def _limit(terms: Terms) -> Matrix:
    return limits.limit(*terms.read()[:2])


def _integral(f: Integrand) -> Matrix:
    def over(length: Scalar, crude: quadrature.Crude | None = None) -> Matrix:
        return quadrature.integral(f.walk, f.time, f.body, f.start, f.start + f.pace * length, crude) * f.pace

    if f.length is not None:
        with suppress(NoForm):
            signals, signal = f.read()
            return signals.do("add", *(signals.area(mode, f.length) for mode in signals.modes(signal)))
        return over(f.length)
    signals, signal = f.read()
    if not any(signals.cofactors(signal)):
        modes = signals.modes(signal)
        shift = continuous.scale_above(scalars.maximum(*(mode.A.size for mode in modes)))
        summable = [signals.summable(mode, shift) for mode in modes]
        return closed_forms.total(signals, summable, "an integral", uniform=f.uniform)
    if f.uniform:
        raise NoForm
    step = 1 / continuous.scale_above(sum(each.A.size for each in signals.systems if isinstance(each, Linear)))
    bound = tails.envelope(signals, signal, step)
    steps = _steps(bound, 50)
    signed, size = tails.is_nonnegative(signals, signal), signals.flat(f.walk.zero(f.body)).shape[0]

    def crude(a: Scalar, _: Scalar) -> Matrix:
        """The pieces run outwards from the start, so the envelope at the first end holds on all of one."""
        reach = bound.size * bound.ratio ** max(int(arb((a - f.start) * f.pace / step).lower().floor().fmpq()), 0)
        return entries.column([scalars.hull(0 if signed else -reach, reach)] * size)

    return over(steps * step, crude).widened(step * _tail(bound, steps))


def _floats(value: Any) -> Array:
    """One point of a batch. A ball that has grown wide has no digits to offer."""
    value = entries.as_matrix(value)
    if not value.radius * 2**40 <= value.size + arb(2) ** -30:
        raise Undecided("an enclosure grew wide")
    return value.floats[None]


def _late(terms: Terms, *times: int) -> Matrix | None:
    """The sum of the values at these times, if they can be had without the earlier ones."""
    with suppress(Undecided, GaveUp):
        if terms.is_explicit:
            values = (terms.walk.at({terms.time: terms.low + time})(terms.body) for time in times)
            return entries.as_matrix(terms.walk.arithmetic.apply("add", list(values)))
    return None


def _extrapolated(terms: Terms, sequence: Iterable[Any]) -> tuple[Array, Array]:
    """The limit of the sequence and its error, from early values. They must include some under the final rule."""
    if not all(time < terms.low + terms.affordable - _FEWEST_FINAL for time in terms.switching_times()):
        raise Undecided("the rule for the terms changes after those that are computed")
    return extrapolation.limit(map(_floats, islice(sequence, terms.affordable)))


def _sum_in_floats(terms: Terms) -> tuple[Array, Array]:
    """The terms near a late time t add about t times their size, which must be small and falling."""
    value, error = _extrapolated(terms, terms.sums())
    late, later = (_late(terms, time, time + 1) for time in (_LATE, _LATE**2))
    if late and later and (later.size * _LATE**2 > arb(error.item()) or 2 * later.size * _LATE > late.size):
        raise Undecided("late terms do not die out")
    return value, error


def _limit_in_floats(terms: Terms) -> tuple[Array, Array]:
    value, error = _extrapolated(terms, terms.values())
    if (late := _late(terms, _LATE**2)) and not late.widened(arb(error.item())).balls.overlaps(
        Matrix.point(value[0]).balls
    ):
        raise Undecided("a late value is far from where the early ones lead")
    return value, error


def _integral_in_floats(f: Integrand) -> tuple[Array, Array]:
    length = None if f.length is None else _floats(f.length)

    def at(k: Array) -> Array:
        """An end need not have a value."""
        with suppress(NoValue if k in (0, length) else Undecided):
            return _floats(f.at(arb(k.item())))
        return np.nan * _floats(f.walk.zero(f.body))

    return extrapolation.integral(at, length)


def _either(what: str, enclose: Callable[[Problem], Matrix], guess: Callable[[Problem], tuple[Array, Array]]) -> Lazy:
    def solve(problem: Problem) -> Any:
        found = None
        with suppress(NoForm, Undecided):
            found = entries.column(entries.of(enclose(problem)))
        wide = found is None or (ctx.prec > _SHARP_ABOVE and not found.radius * 10**5 <= found.size)
        if wide and is_noting_approximations():
            note(APPROXIMATE)
            with np.errstate(all="ignore"), suppress(Undecided):
                value, error = guess(problem)
                near = Matrix.point(value[0].ravel("F")).widened(arb(error.item() + _UNDERFLOW))
                found = near if found is None or near.balls.overlaps(found.balls) else found
        if found is None:
            raise Unsettled(f"{what} may not converge: it has no known enclosure, and does not settle in floats")
        return limits.shaped(found, problem.walk.zero(problem.body))

    def at_a_node(problem: Problem) -> Any:
        """Floats could settle at the nodes of a cubature rule, and yet diverge between them."""
        with suppress(NoForm, Undecided):
            return limits.shaped(entries.column(entries.of(enclose(problem))), problem.walk.zero(problem.body))
        raise NotPolynomial

    return lambda walk, term: rule(at_a_node if term.operands[1:] == (AT_NODES,) else solve)(walk, term)


LAZY: Mapping[str, Lazy] = {
    "sum_to_infinity": _either("an infinite sum", _sum, _sum_in_floats),
    "limit_to_infinity": _either("a limit", _limit, _limit_in_floats),
    "integral_over_set": _either("an integral", _integral, _integral_in_floats),
}
