"""The zero-sum game of a control against a disturbance: whether a level of attenuation can be met.

With no control and a closed loop as A, the same test says whether the loop's H-infinity norm is below the level.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from flint import arb, fmpq

from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.definiteness import definite, require_definite
from lemmalab.verify.kernel.lq import existence
from lemmalab.verify.kernel.lq.regulator import Regulator, Stabilising
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import Scalar, Undecided

_MOST_STAGES = 60


@dataclass(frozen=True)
class Plant:
    """x+, or dx/dt, is A x + B u + D w. The output is x'Q x + u'R u, for semidefinite Q and definite R.

    A level is gamma^2.
    """

    A: Matrix
    B: Matrix
    D: Matrix
    Q: Matrix
    R: Matrix
    continuous: bool = False

    @property
    def control(self) -> Regulator:
        """The regulator with no disturbance."""
        return Regulator.plain(self.A, self.B, self.Q, self.R, continuous=self.continuous)

    def joint(self, level: fmpq) -> Regulator:
        """The regulator in the joint input (u, w), whose weight on w is negative."""
        B, R = beside(self.B, self.D), diagonal(self.R, Matrix.identity(self.D.shape[1]) * -level)
        return Regulator.plain(self.A, B, self.Q, R, continuous=self.continuous)

    def concavity(self, level: fmpq, P: Matrix) -> Matrix:
        """V = level I - D'PD, which is positive definite if the cost is strictly concave in the disturbance."""
        return Matrix.identity(self.D.shape[1]) * level - self.D.T @ P @ self.D

    def under(self, K: Matrix) -> Plant:
        """The loop of a gain, with no control left."""
        return replace(self, A=self.control.loop(K), B=Matrix.zeros(*self.B.shape), Q=self.Q + K.T @ self.R @ K)


@dataclass(frozen=True)
class Root:
    """Encloses the one root P whose loop F = A - B K + D L is stable, and the gains u = -K x and w = L x."""

    P: Matrix
    F: Matrix
    K: Matrix
    L: Matrix


def admissible(plant: Plant, root: Stabilising) -> Root:
    """Raises `Undefined` unless the root is a saddle point. P then solves a Lyapunov equation, and is >= 0."""
    m = plant.B.shape[1]
    existence.require_solution(root.problem, root, plant.D.shape[1])
    return Root(root.P, root.problem.loop(root.K), root.K[:m, :], -root.K[m:, :])


def admissible_by_inverse(plant: Plant, level: fmpq, enclosed: Callable[[Regulator], Stabilising]) -> Root:
    """The same in continuous time, for a definite Q, from the inverse X of P. That stays finite where P escapes.

    With G = B R^-1 B' - D D' / level, X solves G - A X - X A' - X Q X = 0, whose loop is similar to A - G P.
    Under the minimiser alone x'P x falls by at least x'Q x, so that loop is stable exactly if P is positive definite.
    """
    joint, (n, m) = plant.joint(level), plant.B.shape
    G = joint.B @ joint.R.inverse() @ joint.B.T
    X = enclosed(Regulator.plain(-plant.A.T, Matrix.identity(n), G, plant.Q.inverse(), continuous=True)).P
    K = joint.gain(P := Matrix(X.balls).inverse())
    require_definite(X, "the stabilizing root leaves the loop unstable under the minimiser alone")
    return Root(P, joint.loop(K), K[:m, :], -K[m:, :])


def obstacle(plant: Plant, level: fmpq) -> str | None:
    """Why no root is admissible, if that can be shown without one. Finite horizons' values lie below such a root."""
    joint = plant.joint(level)
    if (cause := existence.obstacle(joint, plant.D.shape[1])) or plant.continuous:
        return cause
    P = plant.Q
    for stages in range(1, _MOST_STAGES):
        concavity = definite(plant.concavity(level, P))
        if not concavity:
            return None if concavity is None else f"the disturbance gains without bound within {stages} steps"
        try:
            P = joint.backup(P, joint.gain(P))
        except Undecided:
            return None
        P = Matrix(P.balls) if stages > 4 else P
    return None


def gain_at(plant: Plant, frequency: Scalar) -> Scalar:
    """The greatest gain from w to the output at a frequency that no control can lessen, in real numbers.

    Every stable loop has at least this norm, so an admissible gamma is above it.
    """
    one, (y, x) = Matrix.identity(plant.A.shape[0]), (frequency, 0) if plant.continuous else arb(frequency).sin_cos()
    real, imaginary = one * x - plant.A, one * y
    resolvent = above(beside(real, -imaginary), beside(imaginary, real)).inverse()
    B, D, Q, R = (diagonal(each, each) for each in (plant.B, plant.D, plant.Q, plant.R))
    by_control, by_disturbance = resolvent @ B, resolvent @ D
    cross = by_control.T @ Q @ by_disturbance
    saved = cross.T @ (R + by_control.T @ Q @ by_control).inverse() @ cross
    return scalars.root_of_nonnegative(spectrum.lambda_max(by_disturbance.T @ Q @ by_disturbance - saved))
