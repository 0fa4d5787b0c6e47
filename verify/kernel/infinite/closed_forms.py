"""Enclosures of the sums and limits of modes. With exact data, modes that cancel are found and left out."""

from contextlib import suppress
from functools import reduce

from flint import fmpq_poly

from lemmalab.verify.kernel import entries, series
from lemmalab.verify.kernel.infinite.signals import Mode, NoForm, Signals
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import ONE, ZERO, Undecided, Undefined, is_zero

_MOST_SOLVED, _MOST_REDUCED = 30, 81  # states, in exact arithmetic


def output(signals: Signals, modes: list[Mode]) -> Matrix:
    """The sum of the modes at time 0."""
    return signals.do("add", *(signals.do("matmul", mode.C, signals.flat(mode.Z)) for mode in modes))


def _reached(mode: Mode) -> Mode:
    """The mode without the states that its zeros keep at zero. One that is zero throughout is given A = 0."""
    kept = [i for i, row in enumerate(mode.Z.rows) if not all(map(is_zero, row))]
    for j in kept:
        kept += [i for i, row in enumerate(mode.A.rows) if i not in kept and not is_zero(row[j])]
    if not kept or mode.C.is_zero:
        return Mode(Matrix.zeros(1), Matrix.zeros(1), Matrix.zeros(mode.C.shape[0]))
    places = [column * mode.A.shape[0] + i for column in range(mode.Z.shape[1]) for i in kept]
    return Mode(mode.A.picked(kept, kept), mode.Z.picked(kept), mode.C.picked(columns=places))


def _is_exact(modes: list[Mode]) -> bool:
    return all(part.exact for mode in modes for part in mode) and max(m.A.shape[0] for m in modes) <= _MOST_REDUCED


def minimal(signals: Signals, modes: list[Mode]) -> list[Mode]:
    """Modes with the same sum. For exact ones it is a single mode, each eigenvalue of which shows in that sum.

    If p(A) = 0 for every A, the generating function of the sum is N / p. Cancelling gives the least recurrence q, and
    the k-th value is the combination of the first ones that has the coefficients of x^k mod q.
    """
    modes = list(map(_reached, modes))
    if not _is_exact(modes):
        return modes
    for mode in modes:
        signals.pay_for_passes(mode.A.shape[0] ** 4 * max(x.height_bits() for x in entries.of(mode.A)) // 10**4)
    p = reduce(lambda a, b: a * b // a.gcd(b), (mode.A.raw.minpoly() for mode in modes))
    columns = []
    for _ in range(p.degree()):
        columns.append(output(signals, modes))
        modes = [mode._replace(Z=signals.do("matmul", mode.A, mode.Z)) for mode in modes]
    values = beside(*columns)
    numerators = (fmpq_poly((p * fmpq_poly(row[::-1])).coeffs()[p.degree() :]) for row in values.rows)
    q = p // reduce(fmpq_poly.gcd, numerators, p)
    q = q if q.degree() else fmpq_poly([0, 1])
    order = q.degree()
    rows = [[ONE if i == j + 1 else ZERO for j in range(order - 1)] + [-q[i] / q[order]] for i in range(order)]
    return [Mode(Matrix.of(rows), Matrix.identity(order)[:, :1], values[:, :order])]


def _are_stable(modes: list[Mode]) -> bool:
    with suppress(Undecided):
        return all(series.is_stable(Matrix(mode.A.balls)) for mode in modes)
    return False


def total(signals: Signals, modes: list[Mode], what: str, *, uniform: bool = False) -> Matrix:
    """The sum of the modes over all times. If it must converge `uniform`ly near the data, nothing may cancel."""
    signals.pay_for_passes(sum(20 + mode.A.shape[0] ** 3 // 20 for mode in modes))
    if not _are_stable(modes):
        modes = modes if uniform else minimal(signals, modes)
        if uniform or not (_is_exact(modes) or _are_stable(modes)):
            raise NoForm
        if not all(series.is_stable(mode.A) for mode in modes):
            raise Undefined(f"{what} that does not converge")

    def summed(mode: Mode) -> Mode:
        size = mode.A.shape[0]
        A = mode.A if size <= _MOST_SOLVED else Matrix(mode.A.balls)
        return mode._replace(Z=signals.do("inverse", Matrix.identity(size) - A) @ mode.Z)

    return output(signals, list(map(summed, modes)))


def limit(signals: Signals, modes: list[Mode]) -> Matrix:
    """The first value, plus the sum of all changes."""
    changes = [mode._replace(Z=(mode.A - Matrix.identity(mode.A.shape[0])) @ mode.Z) for mode in modes]
    return output(signals, modes) + total(signals, list(map(_reached, changes)), "a limit")
