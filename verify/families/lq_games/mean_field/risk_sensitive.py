"""Risk-sensitive agents against a mean field: their equilibrium, and one agent's deviation among N.

A constant 1 is appended to the state, so that one recursion gives the gains, the offsets and the constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq

from lemmalab.verify.families.lq_games.mean_field.schema import RiskMeanFieldCase
from lemmalab.verify.families.lq_games.tables import matrix
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.definiteness import require_definite
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undefined

_ONE = Matrix.identity(1)


@dataclass(frozen=True)
class Noise:
    """The state gains D xi, where xi is Gaussian with the covariance `precision`^-1."""

    D: Matrix
    precision: Matrix
    theta: fmpq

    def tilted(self, P: Matrix, who: str) -> tuple[Matrix, Scalar]:
        """(P~, c) such that the risk-sensitive mean of the value P over the noise is x'P~ x + c."""
        pushed = P @ self.D
        spread = self.precision.inverse() @ self.D.T @ pushed
        if self.theta == 0:
            return P, spread.trace()
        room = self.precision - self.D.T @ pushed * self.theta
        require_definite(
            room, f"theta is at or past the breakdown level {who}: I - theta D'PD is not positive definite"
        )
        constant = -scalars.log((Matrix.identity(room.shape[0]) - spread * self.theta).raw.det()) / self.theta
        return P + pushed @ room.inverse() @ pushed.T * self.theta, constant


@dataclass(frozen=True)
class Policy:
    """Each stage's gain and the tilted value matrix of the next stage; and the value x'P x + constant at t = 0."""

    gains: Sequence[Matrix]
    tilted: Sequence[Matrix]
    P: Matrix
    constant: Scalar

    def cost(self, start: Matrix) -> Scalar:
        """The policy's risk-sensitive cost from an initial state."""
        return (start.T @ self.P @ start).trace() + self.constant


def backwards(stages: Sequence[Regulator], P: Matrix, noise: Noise, who: str, fixed: Sequence[Matrix] = ()) -> Policy:
    """The best policy, or the value of the fixed gains."""
    gains, values, total = [], [], ZERO
    for t in reversed(range(len(stages))):
        tilted, constant = noise.tilted(P, f"{who} at t = {t}")
        if not fixed:
            require_definite(
                stages[t].stage(tilted)[0], f"the cost {who} is not strictly convex in its control at t = {t}"
            )
        gains.append(fixed[t] if fixed else stages[t].gain(tilted))
        values.append(tilted)
        P, total = shortened(stages[t].backup(tilted, gains[-1])), total + constant
    return Policy(gains[::-1], values[::-1], P, total)


@dataclass(frozen=True)
class Equilibrium:
    """The mean at each time, the linear part of the map whose fixed point it is, and the policy on (x, 1)."""

    means: Sequence[Matrix]
    linear: Matrix
    policy: Policy
    cost: Scalar


class Agents:
    """The exact data. `drifts` are added to the state at each step, as by a leader."""

    def __init__(self, data: RiskMeanFieldCase, drifts: Sequence[Matrix] | None = None) -> None:
        self.A, self.B, self.D, self.Q, self.R = map(matrix, (data.A, data.B, data.D, data.Q, data.R))
        self.n, self.T, self.theta = len(data.A), data.horizon, scalars.exact(data.theta)
        self.Gamma, self.x0, self.eta = matrix(data.Gamma), matrix(data.x0), matrix(data.eta, self.n)
        self.drifts = drifts or [Matrix.zeros(self.n)] * self.T
        self._unit = Matrix.identity(self.D.shape[1])

    def _stage(self, A: Matrix, Q: Matrix) -> Regulator:
        B = self._padded(self.B, A.shape[0])
        return Regulator(A, B, Q, Matrix.zeros(*B.shape), self.R)

    def _padded(self, top: Matrix, rows: int) -> Matrix:
        return top if rows == top.shape[0] else above(top, Matrix.zeros(rows - top.shape[0], top.shape[1]))

    def alone(self) -> Policy:
        """The agent's optimal gains on its own state, which do not depend on the mean field."""
        noise = Noise(self.D, self._unit, self.theta)
        return backwards([self._stage(self.A, self.Q)] * self.T, self.Q, noise, "of an agent")

    def _mean_map(self) -> Matrix:
        """The best response's means at t = 1..T, as an affine function of the field at those times."""
        n, T, alone = self.n, self.T, self.alone()
        one, unit = Matrix.identity(n * T + 1), Matrix.identity(n)
        constant, offsets, s = one[n * T :, :], [], Matrix.zeros(n, n * T + 1)
        for t in reversed(range(T)):
            s -= self.Q @ (self.Gamma @ one[n * t : n * (t + 1), :] + self.eta @ constant)
            tilted = alone.tilted[t]
            s = (unit + tilted @ self.D @ self.D.T * self.theta) @ s + tilted @ self.drifts[t] @ constant
            offsets.append((self.R + self.B.T @ tilted @ self.B).inverse() @ self.B.T @ s)
            s = shortened((self.A - self.B @ alone.gains[t]).T @ s)
        means = [self.x0 @ constant]
        for K, k, drift in zip(alone.gains, reversed(offsets), self.drifts, strict=True):
            means.append(shortened((self.A - self.B @ K) @ means[-1] - self.B @ k + drift @ constant))
        return shortened(above(*means[1:]))

    def equilibrium(self) -> Equilibrium:
        """Raises `Undefined` past the breakdown, or unless exactly one mean field is consistent."""
        n, size, affine = self.n, self.n * self.T, self._mean_map()
        try:
            z = (Matrix.identity(size) - affine[:, :size]).inverse() @ affine[:, size:]
        except Undefined:
            raise Undefined("1 is an eigenvalue of the mean field's map, so it has no fixed point or many") from None
        means = [self.x0, *(z[n * t : n * (t + 1), :] for t in range(self.T))]
        errors = [beside(Matrix.identity(n), -(self.Gamma @ mean + self.eta)) for mean in means]
        weights, last = [each.T @ self.Q @ each for each in errors], beside(Matrix.zeros(1, n), _ONE)
        stages = [self._stage(above(beside(self.A, d), last), Q) for d, Q in zip(self.drifts, weights, strict=False)]
        policy = backwards(
            stages, weights[-1], Noise(self._padded(self.D, n + 1), self._unit, self.theta), "of an agent"
        )
        return Equilibrium(means, affine[:, :size], policy, policy.cost(above(self.x0, _ONE)))

    def deviation(self, policy: Policy, N: int) -> Scalar:
        """What one of N agents saves by its best deviation, on the state (x, the others' mean, 1)."""
        n, zero, share = self.n, Matrix.zeros(self.n, self.n), fmpq(1, N)
        error = beside(Matrix.identity(n) - self.Gamma * share, self.Gamma * (share - 1), -self.eta)
        Q, last, stages, kept = error.T @ self.Q @ error, beside(Matrix.zeros(1, 2 * n), _ONE), [], []
        for gain, drift in zip(policy.gains, self.drifts, strict=True):
            K, k = gain[:, :n], gain[:, n:]
            others = beside(zero, self.A - self.B @ K, drift - self.B @ k)
            stages.append(self._stage(above(beside(self.A, zero, drift), others, last), Q))
            kept.append(beside(K, Matrix.zeros(*K.shape), k))
        D = self._padded(diagonal(self.D, self.D), 2 * n + 1)
        noise, start = Noise(D, diagonal(self._unit, self._unit * (N - 1)), self.theta), above(self.x0, self.x0, _ONE)
        who = f"of one among {N} agents"
        return backwards(stages, Q, noise, who, kept).cost(start) - backwards(stages, Q, noise, who).cost(start)
