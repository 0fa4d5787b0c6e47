"""The Riccati equation of one quadratic cost, in discrete or continuous time, and the enclosure of its stable root.

Nothing is assumed of the weights but symmetry. A is never inverted, and neither is R in discrete time.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from flint import fmpq

from lemmalab.verify.kernel import continuous, order, riccati, scalars, series
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar, Undecided, Undefined

_MOST_EXACT_CONTROLS = 12


@dataclass(frozen=True)
class Regulator:
    """x+, or dx/dt, is A x + B u, at the stage cost x'Q x + 2 x'N u + u'R u. A gain K means u = -K x.

    `discount` is the factor δ in discrete time, and the rate ρ in continuous time.
    """

    A: Matrix
    B: Matrix
    Q: Matrix
    N: Matrix
    R: Matrix
    discount: Scalar = ONE
    continuous: bool = False

    @staticmethod
    def plain(A: Matrix, B: Matrix, Q: Matrix, R: Matrix, *, continuous: bool = False) -> Regulator:
        """The problem with no cross term and no discount."""
        return Regulator(A, B, Q, Matrix.zeros(*B.shape), R, ZERO if continuous else ONE, continuous)

    @property
    def exact(self) -> bool:
        """Whether all the data are."""
        return isinstance(self.discount, fmpq) and all(each.exact for each in (self.A, self.B, self.Q, self.N, self.R))

    @property
    def weights(self) -> Matrix:
        """The stage cost as one form in (x, u)."""
        return above(beside(self.Q, self.N), beside(self.N.T, self.R))

    def fresh(self) -> Regulator:
        """The same problem, with exact data that have not yet been rounded to balls at any precision."""
        return replace(self, **{key: Matrix(getattr(self, key).raw) for key in "ABQNR"})  # type: ignore[arg-type]

    def in_doubles(self) -> Regulator:
        """The same problem, on which all arithmetic is in doubles with bounds on the rounding."""
        return replace(self, **{key: Rounded.of_matrix(getattr(self, key)) for key in "ABQNR"})  # type: ignore[arg-type]

    def damped(self, matrix: Matrix) -> Matrix:
        """Folds the discount into A, (A, B) or a closed loop: √δ times it, or it less ρ/2 on the diagonal."""
        if not self.continuous:
            return matrix if self.discount == 1 else matrix * scalars.sqrt(self.discount)
        rows, columns = matrix.shape
        if self.discount == 0:
            return matrix
        one = Matrix.identity(columns).picked(range(rows))
        return matrix - matrix.alike(one) * (self.discount / 2)

    def stage(self, P: Matrix) -> tuple[Matrix, Matrix]:
        """(G, H) such that the stage cost and the change of the value P add up to u'G u + 2 u'H x and terms in x.

        They are R + δ B'P B and N' + δ B'P A, or in continuous time R and N' + B'P.
        """
        if self.continuous:
            return self.R, self.N.T + self.B.T @ P
        pulled = self.B.T @ P * self.discount
        return self.R + pulled @ self.B, self.N.T + pulled @ self.A

    def gain(self, P: Matrix) -> Matrix:
        """The stationary gain G^-1 H."""
        G, H = self.stage(P)
        return (G.inverse() if H.exact else _inverse(G)) @ H

    def loop(self, K: Matrix) -> Matrix:
        """The closed loop F = A - B K, with the discount folded in."""
        return self.damped(self.A - self.B @ K)

    def is_stable(self, loop: Matrix) -> bool:
        """Whether a matrix has spectral radius below 1, or in continuous time is Hurwitz."""
        return series.is_stable(continuous.cayley(loop)[2] if self.continuous else loop)

    def stabilises(self, K: Matrix) -> bool:
        """Whether the discounted path under the gain is square summable from every start."""
        return self.is_stable(self.loop(K))

    def weight(self, K: Matrix) -> Matrix:
        """The stage cost under a gain, Q° = Q - N K - K'N' + K'R K."""
        half = K.T @ (self.R @ K * fmpq(1, 2) - self.N.T)
        return self.Q + half + half.T

    def backup(self, P: Matrix, K: Matrix) -> Matrix:
        """Q° + δ F'P F, which is the value one step earlier; in continuous time Q° + F'P + P F, which is ρP - dP/dt."""
        closed = self.A - self.B @ K
        if self.continuous:
            pushed = P @ closed
            return self.weight(K) + pushed + pushed.T
        return self.weight(K) + (closed.T * self.discount) @ (P @ closed)

    def residual(self, P: Matrix, K: Matrix) -> Matrix:
        """How the value changes in one step backwards, or -dP/dt. It is zero at the value of the gain."""
        return self.backup(P, K) - (P * self.discount if self.continuous else P)

    def value(self, K: Matrix) -> Matrix:
        """The infinite-horizon value matrix of a gain. Raises `Undefined` unless the gain stabilises."""
        return (continuous.lyap if self.continuous else series.dlyap)(self.loop(K).T, self.weight(K))


def _inverse(G: Matrix) -> Matrix:
    """For a result in balls. Exact elimination would take seconds on a large weight."""
    return (Matrix(G.balls) if G.exact and G.shape[0] > _MOST_EXACT_CONTROLS else G).inverse()


class Expansion:
    """The Riccati equation around a symmetric point P near a candidate.

    K is a point near its gain, and E = G K - H is how far it misses.
    The true gain is K - G^-1 E. It has the loop F, and its `residual` is that of K less E'G^-1 E.
    `reach` is δ B G^-1 B'.
    """

    def __init__(self, problem: Regulator, P: Matrix) -> None:
        self.problem, self.P = problem, (P := order.symmetrised(P).midpoint())
        self.G, H = problem.stage(P)
        self.inverse = _inverse(self.G)
        self.K = (self.inverse @ H).midpoint()
        self.E = (self.G @ self.K - H).coarse
        miss = self.inverse @ self.E
        self.F, self.reach = problem.loop(self.K - miss), problem.B @ self.inverse @ problem.B.T
        self.reach = self.reach if problem.continuous else self.reach * problem.discount
        self.residual = (problem.residual(P, self.K) - self.E.T @ miss).coarse

    def correction(self) -> tuple[Matrix, Matrix, Matrix]:
        """(F, G, M) such that P + X is a root if X = M + F'X (I + G X)^-1 F, in either time."""
        parts = self.F, self.reach, self.residual
        return continuous.discrete_riccati(*parts) if self.problem.continuous else parts

    def root(self) -> Stabilising:
        """The root P + X. Its gain is K + G^-1 (δ B'X (A - B K) - E), with G at the root; in continuous time B'X takes
        the place of the first term."""
        problem, G, inverse, pull = self.problem, self.G, self.inverse, self.problem.B.T.coarse
        try:
            X = riccati.symmetric_correction(self.F, self.reach, self.residual, continuous=problem.continuous)
        except Undecided:
            F, reach, residual = self.correction()
            near = riccati.Dichotomy(Matrix.zeros(*F.shape), F, F.T, reach)
            X = partial(riccati.between, riccati.enclose_near(near, residual).Pi)
        closed = None
        if not problem.continuous:
            pull, closed = pull * problem.discount, problem.A - problem.B @ self.K.coarse
            inverse = (G := G + X(pull, problem.B)).inverse()
        change = X(inverse @ pull, closed) - inverse @ self.E
        return Stabilising(problem, self.P + self.P.alike(X().kept()), G, self.K + self.K.alike(change.kept()))


@dataclass(frozen=True)
class Stabilising:
    """Encloses the one symmetric root P at which G is invertible and the loop is stable, with that G and the gain K.

    It is the only one, since the difference of two solves a homogeneous Sylvester equation in their stable loops.
    """

    problem: Regulator
    P: Matrix
    G: Matrix
    K: Matrix


def enclose(problem: Regulator, candidate: Matrix) -> Stabilising:
    """The root near the candidate. It is exact if the data are, and the candidate solves the equation exactly."""
    if candidate.shape != problem.A.shape:
        raise Undecided("the approximate Riccati solution has the wrong shape")
    P = order.symmetrised(candidate)
    try:
        if not (problem.exact and P.exact and problem.residual(P, K := problem.gain(P)).is_zero):
            return Expansion(problem, P).root()
    except Undefined:  # of this candidate, which says nothing of the root
        raise Undecided("the approximate Riccati solution leaves a control without a cost") from None
    if not problem.stabilises(K):
        raise Undecided("the approximate Riccati solution is not the stabilizing one")
    return Stabilising(problem, P, problem.stage(P)[0], K)
