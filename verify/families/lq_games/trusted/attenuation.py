"""The zero-sum game of a control against a disturbance: whether a level of attenuation can be met.

With no control and a closed loop as A, the same test says whether the loop's H-infinity norm is below the level.
"""

from __future__ import annotations

from dataclasses import dataclass

from flint import arb, fmpq

from lemmalab.verify.kernel import order, riccati, scalars, series, spectrum
from lemmalab.verify.kernel.definiteness import definite, require_definite
from lemmalab.verify.kernel.lq import existence
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import Scalar, Undecided, Undefined

_MOST_STAGES = 60


@dataclass(frozen=True)
class Plant:
    """x+ = A x + B u + D w, with the output x'Q x + u'R u for semidefinite Q and definite R. A level is gamma^2."""

    A: Matrix
    B: Matrix
    D: Matrix
    Q: Matrix
    R: Matrix

    def reach(self, level: fmpq) -> Matrix:
        """The G of P = Q + A'P (I + G P)^-1 A."""
        return self.B @ self.R.inverse() @ self.B.T - self.D @ self.D.T * (1 / level)

    def joint(self, level: fmpq) -> Regulator:
        """The regulator in the joint input (u, w), whose weight on w is negative."""
        B, R = beside(self.B, self.D), diagonal(self.R, Matrix.identity(self.D.shape[1]) * -level)
        return Regulator(self.A, B, self.Q, Matrix.zeros(*B.shape), R)

    def concavity(self, level: fmpq, P: Matrix) -> Matrix:
        """V = level I - D'PD, which is positive definite if the cost is strictly concave in the disturbance."""
        return Matrix.identity(self.D.shape[1]) * level - self.D.T @ P @ self.D

    def under(self, K: Matrix) -> Plant:
        """The loop of a gain, with no control left."""
        return Plant(self.A - self.B @ K, Matrix.zeros(*self.B.shape), self.D, self.Q + K.T @ self.R @ K, self.R)


@dataclass(frozen=True)
class Root:
    """Encloses the one root P whose loop F = A - B K + D L is stable, and the gains u = -K x and w = L x."""

    P: Matrix
    F: Matrix
    K: Matrix
    L: Matrix


def enclose_root(plant: Plant, level: fmpq, candidate: Matrix) -> Root:
    """The root near the candidate. It is exact if the data are, and the candidate solves the equation exactly."""
    if candidate.shape != plant.A.shape:
        raise Undecided("the approximate solution has the wrong shape")
    G, P = plant.reach(level), order.symmetrised(candidate)
    try:
        found, residual = riccati.linearise(plant.A, G, plant.Q, P) if P.exact else (None, P)
    except Undefined:
        raise Undecided("the approximate solution has no closed loop") from None
    if not (found and residual.is_zero and series.is_stable(found.F)):
        found = riccati.enclose_dichotomy(plant.A, G, plant.Q, P)
    pushed = found.Pi @ found.F
    return Root(found.Pi, found.F, plant.R.inverse() @ plant.B.T @ pushed, plant.D.T @ pushed * (1 / level))


def require_admissible(plant: Plant, level: fmpq, root: Root) -> None:
    """Raises `Undefined` unless V is definite and A - B K stable. P then solves a Lyapunov equation, and is >= 0."""
    require_definite(
        plant.concavity(level, root.P), "gamma^2 I - D'PD is not positive definite at the stabilizing root"
    )
    if not series.is_stable(plant.A - plant.B @ root.K):
        raise Undefined("the stabilizing root is not semidefinite, and its gain leaves the system unstable")


def obstacle(plant: Plant, level: fmpq) -> str | None:
    """Why no root is admissible, if that can be shown without one. Finite horizons' values lie below such a root."""
    joint = plant.joint(level)
    if joint.exact and existence.meets_the_boundary(joint):
        return "a pole of the worst-case loop lies on the unit circle"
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


def gain_at(plant: Plant, angle: Scalar) -> Scalar:
    """The greatest gain from w to the output at exp(i angle) that no control can lessen, in real numbers.

    Every stable loop has at least this norm, so an admissible gamma is above it.
    """
    one, (sine, cosine) = Matrix.identity(plant.A.shape[0]), arb(angle).sin_cos()
    real, imaginary = one * cosine - plant.A, one * sine
    resolvent = above(beside(real, -imaginary), beside(imaginary, real)).inverse()
    B, D, Q, R = (diagonal(each, each) for each in (plant.B, plant.D, plant.Q, plant.R))
    by_control, by_disturbance = resolvent @ B, resolvent @ D
    cross = by_control.T @ Q @ by_disturbance
    saved = cross.T @ (R + by_control.T @ Q @ by_control).inverse() @ cross
    return scalars.root_of_nonnegative(spectrum.lambda_max(by_disturbance.T @ Q @ by_disturbance - saved))
