"""Enclosures of the limits of signals: of continuous functions of what converges, and of contractions."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from math import prod
from typing import Any

from flint import arb, ctx

from lemmalab.theory.core.records import operations
from lemmalab.verify.kernel import entries, scalars, spectrum
from lemmalab.verify.kernel.infinite import closed_forms
from lemmalab.verify.kernel.infinite.signals import NoForm, Opaque, Recursion, Signal, Signals, lifted
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import Scalar, Undecided

# Operations that are defined and continuous everywhere.
NORMS = ("norm", "frobenius", "norm_one", "norm_infinity", "nuclear", "sigma_min", "svdvals", "spectral_radius")
EXTREMES = ("min", "max", "min_entry", "max_entry", "rowmax")
EIGENVALUES = ("eigvalsh", "lambda_min", "lambda_max", "spectral_abscissa")
# These are also Lipschitz with constant 1: in both the maximum norm and the Euclidean, or in the Euclidean.
_IN_BOTH = (*EXTREMES, "abs", "pos", "sin", "cos", "tanh", "atan", "logsumexp", "softmax")
_EUCLIDEAN = (*_IN_BOTH, "proj_simplex", "norm", "frobenius")
_ROUNDS, _STEPS = 12, 4


def _lipschitz(signals: Signals, recursion: Recursion, *, euclidean: bool) -> Scalar:
    """A Lipschitz constant of the step on the whole space, in the Euclidean norm or in the maximum norm."""

    @cache
    def of_system(number: int) -> Scalar:
        system = signals.systems[number]
        if system is recursion:
            return scalars.ONE
        names = _EUCLIDEAN if euclidean else _IN_BOTH
        if not isinstance(system, Opaque) or system.operation.removeprefix("entrywise_") not in names:
            raise NoForm
        each = list(map(of, system.operands))
        return Matrix.of([each]).frobenius if euclidean else scalars.maximum(*each)

    def of(value: Any) -> Scalar:
        columns = defaultdict(list)
        for monomial, coefficient in lifted(value).items():
            if monomial[1:] or any(map(signals.is_linear, monomial)):
                raise NoForm
            for number, _, _ in monomial:
                columns[number].append(signals.flat(coefficient) * of_system(number))
        blocks = [beside(*own) for own in columns.values()] or [Matrix.zeros(1)]
        return sum(map(spectrum.norm, blocks)) if euclidean else entries.largest_row_sum(beside(*blocks))

    return scalars.upper(of(recursion.step))


def _fixed_point(signals: Signals, recursion: Recursion) -> Matrix:
    """For a contraction F with constant L, the fixed point is within |F(x) - x| / (1 - L) of any x."""
    constants = []
    for euclidean in (False, True):
        with suppress(NoForm):
            constants.append(arb(_lipschitz(signals, recursion, euclidean=euclidean)).upper())
    if not (constant := min(constants, default=arb(1))) < 1:
        raise NoForm

    def change(x: Matrix) -> Matrix:
        return limit(signals, recursion.step, x) - x

    x, size = recursion.Z.midpoint(), recursion.Z.shape[0]
    for _ in range(_ROUNDS):  # plain steps, and one of Newton's where that does better
        for _ in range(_STEPS):
            x = (x + change(x)).midpoint()
        residual, h = change(x), (arb(x.size) + 1).mid() * arb(2) ** -(ctx.prec // 2)
        if residual.size * 2**60 <= x.size * (1 - constant):
            break
        slopes = beside(*(change(x + Matrix.identity(size)[:, i : i + 1] * h) - residual for i in range(size)))
        with suppress(Undecided):
            guess = (x - slopes.midpoint().inverse() @ residual * h).midpoint()
            x = guess if change(guess).size < residual.size / (1 - constant) else x
    return x.widened(change(x).size / (1 - constant))


def limit(signals: Signals, signal: Signal, state: Matrix | None = None) -> Matrix:
    """The limit, column by column. `state` stands for the limit of a recursion that is not linear."""

    @cache
    def of_system(number: int) -> Matrix:
        system = signals.systems[number]
        if isinstance(system, Recursion):
            return state or _fixed_point(signals, system)
        assert isinstance(system, Opaque)
        name = system.operation.removeprefix("entrywise_")
        total = name in (*_EUCLIDEAN, *NORMS, *EIGENVALUES)
        if not (total or operations()[system.operation].derivative):
            raise NoForm
        # An operation with a derivative is continuous inside its domain, which must hold a whole neighbourhood.
        near = [operand(each, scalars.ZERO if total else arb(2) ** -ctx.prec) for each in system.operands]
        return entries.as_matrix(signals.do(system.operation, *near))

    def operand(value: Any, radius: Scalar) -> Any:
        return shaped(of(value).widened(radius), next(iter(value.values()))) if isinstance(value, Signal) else value

    def of_linear(own: Signal) -> Matrix:
        return closed_forms.limit(signals, signals.modes(own)) if any(own) else signals.flat(own[()])

    def of(value: Signal) -> Matrix:
        parts = signals.cofactors(value).items()
        return signals.do("add", *(of_linear(own) * prod(of_system(k).raw[i, j] for k, i, j in m) for m, own in parts))

    try:
        return of(signal)
    except scalars.Undefined:
        if any(signals.cofactors(signal)):  # a part that has no limit need not take the whole's away
            raise NoForm from None
        raise


def shaped(flat: Matrix, like: Any) -> Any:
    """The value with these entries, column by column, and the shape of another."""
    return flat.reshaped(*like.shape[::-1]).T if isinstance(like, Matrix) else flat.trace()
