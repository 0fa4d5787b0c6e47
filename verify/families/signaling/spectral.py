"""The one-stage problem: the least of <V, S> over 0 <= S <= Sigma, from the eigenvalues of Sigma V.

They are the roots of a rational polynomial, so their signs and their ties are decided exactly.
"""

from fractions import Fraction
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np
from flint import acb_poly, arb, fmpq, fmpq_poly

from lemmalab.verify.families.signaling.players import Player
from lemmalab.verify.kernel import scalars, spectrum, subspaces
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undecided

CITED = "the eigenvalue formula for one stage"
DIGITS = 12  # of the entries of a rule that is shown


def _roots(factor: fmpq_poly) -> list[Scalar]:
    """The roots of an irreducible factor of the characteristic polynomial, all of which are real."""
    if factor.degree() == 1:
        return [-factor[0] / factor[1]]
    roots = [root.real for root, _ in factor.complex_roots()]
    if not all(root < 0 or root > 0 for root in roots):
        raise Undecided("an eigenvalue cannot be told from zero")
    return roots


def _disclosed(roots: list[Scalar], *, ties: bool) -> list[Scalar]:
    return [root for root in roots if root < 0 or (ties and root == 0)]


class OneStage:
    """Sigma and V are exact, and Sigma may be singular. With `most`, only that many signals are allowed."""

    def __init__(self, Sigma: Matrix, V: Matrix, most: int | None = None) -> None:
        self.Sigma, self.V, self.size = Sigma, V, Sigma.shape[0]
        self._factors = [(factor, count, _roots(factor)) for factor, count in (Sigma @ V).raw.charpoly().factor()[1]]
        everyone = [root for _, count, roots in self._factors for root in roots * count]
        self.eigenvalues = scalars.ordered(everyone)
        self._negative = sum(root < 0 for root in everyone)
        self.signals = self._negative if most is None else min(most, self._negative)

    @cached_property
    def least(self) -> Scalar:
        """The optimal value: the sum of the disclosed eigenvalues.

        Where all roots of an irreducible factor are disclosed, their sum is rational and is added exactly.
        """
        cut = self.eigenvalues[self.signals] if self.signals < self._negative else ZERO
        total, left, others = ZERO, self.signals, list[Scalar]()
        for factor, count, roots in self._factors:
            if all(root < cut for root in roots):
                total -= count * factor[factor.degree() - 1] / factor.leading_coefficient()
                left -= count * len(roots)
            else:
                others += roots * count
        return sum(scalars.ordered(others)[:left], total) if left else total

    @cached_property
    def _minimal(self) -> fmpq_poly:
        return prod(factor for factor, _, _ in self._factors)

    def cost_range(self, receiver: Player, gain: Matrix) -> Matrix:
        """The receiver's least and greatest cost over all optima."""
        miss, target = receiver.Q - receiver.R @ gain, receiver.Q.T @ receiver.Q
        uninformed = target.inner(self.Sigma)
        return column(
            uninformed + self._inner_with_optimum(miss.T @ miss - target, ties=ties) for ties in (True, False)
        )

    def _inner_with_optimum(self, M: Matrix, *, ties: bool) -> Scalar:
        """<M, S> for the S of `estimate`. It is exact also where S is not, if conjugate eigenvalues weigh alike.

        With m the minimal polynomial, an eigenvalue x adds <M, p(Sigma V) Sigma> for p(t) = m(t) / ((t - x) m'(x)).
        That is a polynomial in x, which is reduced by the factor of x.
        """
        S = self.estimate(ties=ties)
        if S.exact:
            return M.inner(S)
        numerator, power, product = fmpq_poly([]), self.Sigma, self.Sigma @ self.V
        for j in range(self._minimal.degree()):
            numerator, power = numerator + self._minimal.right_shift(j + 1) * M.inner(power), product @ power
        total = ZERO
        for factor, _, roots in self._factors:
            if chosen := _disclosed(roots, ties=ties):
                divisor, inverse, _ = self._minimal.derivative().xgcd(factor)
                weight = numerator * inverse / divisor[0] % factor
                if weight.degree() > 0:
                    return M.inner(S)
                total += len(chosen) * weight[0]
        return total

    def estimate(self, *, ties: bool = False) -> Matrix:
        """The optimal S that discloses none of the directions that cost nothing; with `ties`, all of them.

        It is h(Sigma V) Sigma, where h is 1 at the eigenvalues disclosed and 0 at the others. On the range of Sigma,
        the matrix is diagonalisable.
        """
        minimal, exact, inexact = self._minimal, fmpq_poly([]), acb_poly([])
        for factor, _, roots in self._factors:
            chosen, others = _disclosed(roots, ties=ties), minimal // factor
            if len(chosen) == len(roots):
                divisor, inverse, _ = others.xgcd(factor)
                exact += inverse * others / divisor[0]
            else:
                for root in chosen:
                    inexact += acb_poly(minimal) // acb_poly([-root, 1]) * (1 / acb_poly(minimal.derivative())(root))
        coefficients = (
            [each.real for each in (inexact + acb_poly(exact)).coeffs()] if inexact.length() else exact.coeffs()
        )
        product = self.Sigma @ self.V
        zero = Matrix.zeros(self.size, self.size)
        return reduce(lambda total, each: product @ total + self.Sigma * each, reversed(coefficients), zero)

    def rule(self) -> Matrix:
        """Rounded rows that send the directions of the most negative eigenvalues. It is only a proposal."""
        if not self.signals:
            return Matrix.zeros(1, self.size)
        whiten, colour = whitening(self.Sigma)
        weight = colour.T @ self.V @ colour
        vectors = np.linalg.eigh((weight * (1 / arb(weight.size))).floats)[1][:, : self.signals]
        return Matrix.of([signal_row(vector, whiten, self.Sigma, DIGITS)[0] for vector in vectors.T])


def whitening(covariance: Matrix) -> tuple[Matrix, Matrix]:
    """(U, C), with C C' the exact covariance, which is not zero, and U C = I. Both have its rank."""
    basis, rows = subspaces.range_basis(covariance)
    factor = spectrum.cholesky(Matrix(covariance.picked(rows, rows).balls))
    return factor.inverse() @ Matrix.identity(covariance.shape[0]).picked(rows), basis @ factor


def short(value: Scalar, digits: int) -> fmpq:
    """A decimal of so many digits."""
    return scalars.exact(Fraction(f"{scalars.decimal(value):.{digits - 1}e}"))


def signal_row(direction: Any, whiten: Matrix, covariance: Matrix, digits: int) -> tuple[list[fmpq], arb]:
    """The row L of the signal along a unit direction in white coordinates, with its main entry 1, and its variance."""
    row = (column(map(scalars.exact, direction)).T @ whiten).balls.mid().entries()
    shares = [(abs(entry) * arb(covariance.raw[j, j]).sqrt()).mid() for j, entry in enumerate(row)]
    main = row[shares.index(max(shares))]
    negligible = min(max(shares), arb(1)) * arb(10) ** -digits
    kept = [short(x / main, digits) if share > negligible else ZERO for x, share in zip(row, shares, strict=True)]
    return kept, 1 / main**2


def as_text(matrix: Matrix) -> list[list[str]]:
    """A rule's entries, which are short decimals."""
    return [[scalars.rounded(entry, 20, up=True) for entry in row] for row in matrix.rows]
