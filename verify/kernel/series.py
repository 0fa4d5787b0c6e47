"""Series in the powers of stable matrices, each with a proved bound on its tail.

Powers come from repeated squaring. Multiplying a ball by a rotation again and again would blow up its radius.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from math import prod

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel import discs, roots, scalars, spectrum
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.matrix import Matrix, kronecker
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar, Undecided, Undefined

_MOST_EXACT_UNKNOWNS = 16
_TAIL = arb(2) ** -46  # a sequence of norms is cut where its tail is this small a part of its sum
_MOST_TERMS = 5000
_MOST_IN_BALLS, _DOUBLES_UP_TO = 24, 256  # rows and bits; see `_norm`
_MOST_WORK = 10**8  # terms times the multiplications in one


def _squarings(U: Matrix, V: Matrix) -> Iterator[tuple[Matrix, Matrix, Scalar]]:
    """U^(2^i), V^(2^i) and a bound on the product of their norms, for as long as they may yet become small."""
    for _ in range(ctx.prec):
        product = scalars.upper(U.stretch * V.stretch)
        if not product < arb(2) ** (4 * ctx.prec):
            break
        yield U, V, product
        U, V = U.squared, V.squared
    raise Undecided("a series of matrix powers could not be shown to converge")


def stein_gain(U: Matrix, V: Matrix) -> Scalar:
    """A bound on sum_j |U^j| |V^j|, and so on the solution of Y = X + U Y V for |X| = 1."""
    gain = ONE
    for _, _, product in _squarings(U, V):
        if 2 * product < 1:
            break
        gain *= 1 + product
    return scalars.upper(gain / (1 - product))


def overshoot(A: Matrix) -> Scalar:
    """A bound on every |A^j|, for stable A. Each is a product of distinct A^(2^i), and the late ones only shrink it."""
    norms = (norm for _, _, norm in _squarings(A, Matrix.identity(1)))
    return scalars.upper(prod(takewhile(lambda norm: not norm <= 1, norms), start=ONE))


def gramian_gain(U: Matrix, V: Matrix) -> Scalar:
    """Another bound on sum_j |U^j| |V^j|, by Cauchy and Schwarz. It costs more, and is far lower if powers swell."""
    left, right = Matrix.identity(U.shape[0]), Matrix.identity(V.shape[0])
    for first, second, product in _squarings(U, V):
        if 2 * product < 1:
            break
        left, right = left + first.T @ left @ first, right + second.T @ right @ second
    return scalars.upper(scalars.root_of_nonnegative(left.trace() * right.trace()) / (1 - product))


def is_stable(A: Matrix) -> bool:
    """Whether the spectral radius is below 1. Exact matrices are always decided."""
    if A.shape[0] > _MOST_IN_BALLS and not isinstance(A, Rounded):
        with suppress(Undecided), np.errstate(all="ignore"):
            return _has_small_power(Rounded(Doubles.of(A)))
    try:
        return _has_small_power(A)
    except Undecided:
        if A.exact:
            return roots.count_roots(A.raw.charpoly()).inside == A.shape[0]
        if _trace_shows_growth(A):
            return False
        raise


def _has_small_power(A: Matrix) -> bool:
    """True if some power has a norm below 1. It raises `Undecided` otherwise."""
    return any(bound < 1 for _, _, bound in _squarings(A, Matrix.identity(1)))


def _trace_shows_growth(A: Matrix) -> bool:
    """The trace of a power of a stable matrix is below its number of rows."""
    for _ in range(ctx.prec // 2):
        if abs(A.trace()) >= A.shape[0]:
            return True
        A = A.squared
    return False


def stein(U: Matrix, X: Matrix, V: Matrix) -> Matrix:
    """Encloses sum_j U^j X V^j, the solution of Y = X + U Y V, having shown that the series converges."""
    rows, columns = X.shape
    if U.exact and X.exact and V.exact and rows * columns <= _MOST_EXACT_UNKNOWNS:
        stein_gain(U, V)
        operator = Matrix.identity(rows * columns) - kronecker(U, V.T)
        solution = operator.raw.solve(type(X.raw)(rows * columns, 1, X.raw.entries()))
        return Matrix(type(X.raw)(rows, columns, solution.entries())).tamed()
    Y, small = X, scalars.maximum(arb(2) ** -ctx.prec, scalars.minimum(_blur(U, V), _TAIL))
    for left, right, product in _squarings(U, V):
        if product < small:
            break
        Y = Y + left @ Y @ right
    # The whole sum Z obeys Z = Y + left Z right.
    return Y.widened(Y.size * product / (1 - product))


def _blur(U: Matrix, V: Matrix) -> Scalar:
    """Roughly the relative width that the sum has anyway, below which its tail need not be pushed."""
    return scalars.upper((U.radius * V.stretch + V.radius * U.stretch) / 16)


def dlyap(A: Matrix, Q: Matrix) -> Matrix:
    """Encloses the X with X = A X A' + Q, for stable A."""
    if not is_stable(A):
        raise Undefined("a Lyapunov equation whose matrix is not stable")
    return stein(A, Q, A.T)


@dataclass(frozen=True)
class PowerNorms:
    """The sequence c_j = |U H^j V|: its first terms, and bounds on the sums of c_j and (j + 1) c_j beyond them."""

    head: tuple[Scalar, ...]
    tail: Scalar
    weighted_tail: Scalar

    def series(self, f: Scalar) -> Scalar:
        """Encloses sum_j f^j c_j, for f in [0, 1]."""
        return self._sum(self.head, self.tail, f)

    def weighted_series(self, f: Scalar) -> Scalar:
        """Encloses sum_j (j + 1) f^j c_j, for f in [0, 1]."""
        return self._sum(tuple((j + 1) * term for j, term in enumerate(self.head)), self.weighted_tail, f)

    @staticmethod
    def _sum(head: tuple[Scalar, ...], tail: Scalar, f: Scalar) -> Scalar:
        if not abs(f) <= 1:
            raise Undecided("a series was bounded only for arguments up to 1")
        total = ZERO
        for term in reversed(head):
            total = total * arb(f) + term
        return scalars.around(total, tail * scalars.power(arb(abs(f)), scalars.exact(len(head))))


def _norm(M: Matrix) -> Scalar:
    """The spectral norm. That of a large matrix is taken in doubles at the lower precisions, if it is tight there."""
    if min(M.shape) > _MOST_IN_BALLS and ctx.prec <= _DOUBLES_UP_TO and M.frobenius > 0:
        with suppress(Undecided):
            if discs.is_tight(found := discs.norm(Doubles.of(M * (1 / M.size)))):
                return scalars.multiply(M.size, found)
    return spectrum.norm(M)


def power_norms(U: Matrix, H: Matrix, V: Matrix) -> PowerNorms:
    """The sequence |U H^j V|, for stable H.

    With G >= sum_i |H^i|, also G^2 >= sum_i (i + 1) |H^i|; these bound the tails from |U H^J| |V|.
    """
    G = stein_gain(H, Matrix.identity(1))
    most = min(_MOST_TERMS, max(64, _MOST_WORK // (U.shape[0] * H.shape[0] * V.shape[1])))
    head: list[Scalar] = []
    products, leap, total = [U], H, ZERO  # products[j] = U H^j; leap = H^(2^i) for the top bit of j
    while True:
        J = len(head)
        first = products[J].size * V.size
        tail, weighted_tail = scalars.upper(first * G), scalars.upper(first * G * (J + G))
        if most == J or (J > 0 and weighted_tail <= _TAIL * scalars.upper(total + _TAIL * U.size * V.size)):
            return PowerNorms(tuple(head), tail, weighted_tail)
        head.append(_norm(products[J] @ V))
        total += head[J]
        top = 1 << ((J + 1).bit_length() - 1)
        if top == J + 1 and J > 0:
            leap = leap.squared
        products.append(products[J + 1 - top] @ leap)
