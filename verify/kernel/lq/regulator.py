"""The linear-quadratic regulator with a cross term and a discount: its solution, or the proof that it has none.

Nothing is assumed of the weights but symmetry, and neither A nor R is ever inverted.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from flint import fmpq

from lemmalab.verify.kernel import control, order, pencil, riccati, roots, scalars, series, spectrum
from lemmalab.verify.kernel.definiteness import definite, require_definite
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ONE, Undecided

UNSTABILISABLE = "the system is not stabilizable: A has an unstable mode that B cannot move"
_MOST_PENCIL_WORK = 3 * 10**8  # the rows to the fourth power, times the bits of an entry


@dataclass(frozen=True)
class Regulator:
    """x+ = A x + B u, at the cost of the sum of discount^t (x'Q x + 2 x'N u + u'R u). A gain K means u = -K x."""

    A: Matrix
    B: Matrix
    Q: Matrix
    N: Matrix
    R: Matrix
    discount: fmpq = ONE

    @property
    def exact(self) -> bool:
        """Whether all the data are."""
        return all(each.exact for each in (self.A, self.B, self.Q, self.N, self.R))

    @property
    def weights(self) -> Matrix:
        """The stage cost as one form in (x, u)."""
        return above(beside(self.Q, self.N), beside(self.N.T, self.R))

    def damped(self, matrix: Matrix) -> Matrix:
        """The matrix times the square root of the discount."""
        return matrix if self.discount == 1 else matrix * scalars.sqrt(self.discount)

    def stage(self, P: Matrix) -> tuple[Matrix, Matrix]:
        """(G, F) such that the stage cost and the next value P add up to u'G u + 2 u'F x and terms in x alone."""
        pulled = self.B.T @ P * self.discount
        return self.R + pulled @ self.B, self.N.T + pulled @ self.A

    def gain(self, P: Matrix) -> Matrix:
        """The stationary gain against the next value P."""
        G, F = self.stage(P)
        return G.inverse() @ F

    def loop(self, K: Matrix) -> Matrix:
        """The closed loop, with the discount folded in."""
        return self.damped(self.A - self.B @ K)

    def weight(self, K: Matrix) -> Matrix:
        """The stage cost under a gain."""
        half = K.T @ (self.R @ K * fmpq(1, 2) - self.N.T)
        return self.Q + half + half.T

    def backup(self, P: Matrix, K: Matrix) -> Matrix:
        """The value of one step under the gain, with P after it."""
        closed = self.A - self.B @ K
        return self.weight(K) + (closed.T * self.discount) @ (P @ closed)

    def value(self, K: Matrix) -> Matrix:
        """The infinite-horizon value matrix of a gain. Raises `Undefined` unless the gain stabilises."""
        return series.dlyap(self.loop(K).T, self.weight(K))


@dataclass(frozen=True)
class Stabilising:
    """Encloses the one solution P with a stable loop and a definite curvature, and its gain."""

    P: Matrix
    K: Matrix


def enclose(problem: Regulator, candidate: Matrix) -> Stabilising:
    """The solution near the candidate. It is exact if the data are, and the candidate solves the equation exactly."""
    if candidate.shape != problem.A.shape:
        raise Undecided("the approximate Riccati solution has the wrong shape")
    P = order.symmetrised(candidate)
    if not (problem.exact and P.exact and definite(problem.stage(P)[0]) and _residual(problem, P).is_zero):
        P = P.midpoint()
        G, slope = problem.stage(P)
        inverse = G.inverse()
        K = inverse @ slope
        F, reach = problem.loop(K), problem.B @ inverse @ problem.B.T * problem.discount
        P = riccati.enclose_near(riccati.Dichotomy(P, F, F.T, reach), problem.backup(P, K) - P).Pi
    K = problem.gain(P)
    if not (definite(problem.stage(P)[0]) and series.is_stable(problem.loop(K))):
        raise Undecided("the approximate Riccati solution is not shown to be the stabilizing one")
    return Stabilising(P, K)


def _residual(problem: Regulator, P: Matrix) -> Matrix:
    return problem.backup(P, problem.gain(P)) - P


def meets_the_circle(problem: Regulator) -> bool:
    """True only if the optimality conditions have a mode on the unit circle, or at every point. The data are exact.

    If a stabilising solution exists, their modes are the poles of its loop and the inverses of those.
    """
    A, B, delta = problem.A, problem.B, problem.discount
    n, m = B.shape
    one, zero = Matrix.identity(n), Matrix.zeros
    left = above(beside(A, B, zero(n, n)), beside(problem.weights, above(-one, zero(m, n))))
    right = diagonal(one, beside(zero(n + m, m), above(A.T, B.T) * -delta))
    if (2 * n + m) ** 4 * max(entry.height_bits() for entry in left.raw.entries()) > _MOST_PENCIL_WORK:
        return False
    polynomial = pencil.pencil_polynomial(left, right)
    return polynomial == 0 or roots.count_discounted(polynomial, delta).on > 0


def obstacle(problem: Regulator) -> str | None:
    """Why there is certainly no stabilising solution with a definite curvature, if that can be shown.

    With one, the stage cost is (u + K x)'(R + B'PB)(u + K x) wherever x+ = x or x+ = -x. So the KKT matrix of the
    weights under either constraint has at most n negative eigenvalues.
    """
    n, m = problem.B.shape
    if problem.exact and not control.is_stabilisable(problem.A, problem.B, problem.discount):
        return UNSTABILISABLE
    for sign in (1, -1):
        steady = problem.damped(beside(problem.A, problem.B)) - beside(Matrix.identity(n) * sign, Matrix.zeros(n, m))
        kkt = above(beside(problem.weights, steady.T), beside(steady, Matrix.zeros(n, n)))
        if spectrum.eigenvalues(kkt if n <= 12 else Matrix(kkt.balls))[n] < 0:
            return "the cost is not convex in the control: no stabilizing solution has R + B'PB positive definite"
    if problem.exact and meets_the_circle(problem):
        return (
            "there is no stabilizing solution: at some frequency the cost is not strictly convex in the control, so a "
            "solution of the Riccati equation leaves a pole on the unit circle or R + B'PB not positive definite"
        )
    return None


def backwards(problem: Regulator, terminal: Matrix, horizon: int) -> Iterator[Matrix]:
    """Encloses the least costs P_T, ..., P_0. Raises `Undefined` at a stage that is not strictly convex."""

    def step(P: Matrix) -> Matrix:
        # Above a point with a definite curvature, the step preserves the semidefinite order.
        if not definite(problem.stage(P)[0]):
            raise Undecided("a stage's curvature R + B'PB cannot be told from a singular one")
        return problem.backup(P, problem.gain(P))

    values, P = order.monotone(terminal, [step] * horizon), terminal
    for time in reversed(range(horizon)):
        yield P
        failure = f"the cost is not strictly convex in the control at t = {time}: R + B'PB is not positive definite"
        require_definite(problem.stage(P)[0], failure)
        P = next(values)
    yield P
