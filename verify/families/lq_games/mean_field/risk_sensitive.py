"""Risk-sensitive agents against a mean field: their equilibrium, and one agent's deviation among N.

A constant 1 is appended to the state, so that one recursion gives the gains, the offsets and the constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from flint import fmpq

from lemmalab.verify.families.lq_games.mean_field.schema import RiskMeanFieldCase
from lemmalab.verify.families.lq_games.tables import matrix
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.definiteness import require_definite
from lemmalab.verify.kernel.lq import boundary
from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.normal_form import Timing
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar

_ONE = Matrix.identity(1)


@dataclass(frozen=True)
class Noise:
    """The state gains D xi, where xi is Gaussian with the covariance `precision`^-1."""

    D: Matrix
    precision: Matrix
    theta: fmpq

    @cached_property
    def _covariance(self) -> Matrix:
        return self.precision.inverse()

    def tilted(self, P: Matrix, who: str) -> tuple[Matrix, Scalar]:
        """(P~, c) such that the risk-sensitive mean of the value P over the noise is x'P~ x + c."""
        pushed = P @ self.D
        spread = self.D.T @ pushed
        if self.theta == 0:
            return P, (self._covariance @ spread).trace()
        room = self.precision - spread * self.theta
        require_definite(
            room, f"theta is at or past the breakdown level {who}: I - theta D'PD is not positive definite"
        )
        constant = -scalars.log((self._covariance @ room).raw.det()) / self.theta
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
    """The best policy, or the value of the fixed gains.

    The best value is that of a point C near the best gain K, less (K - C)'G (K - C), so that balls swell far less.
    """
    gains, values, total = [], [], ZERO
    for t in reversed(range(len(stages))):
        tilted, constant = noise.tilted(P, f"{who} at t = {t}")
        if fixed:
            K, P = fixed[t], stages[t].backup(tilted, fixed[t])
        else:
            G, H = stages[t].stage(tilted)
            require_definite(G, f"the cost {who} is not strictly convex in its control at t = {t}")
            K = (G if H.exact else Matrix(G.balls)).inverse() @ H
            miss = K - (centre := K if K.exact else K.midpoint())
            P = stages[t].backup(tilted, centre) - miss.T @ G @ miss
        gains.append(K)
        values.append(tilted)
        P, total = shortened(P), total + constant
    return Policy(gains[::-1], values[::-1], P, total)


@dataclass(frozen=True)
class Equilibrium:
    """The mean at each time, and the policy on (x, 1)."""

    means: Sequence[Matrix]
    policy: Policy
    cost: Scalar


class Agents:
    """The exact data. `drifts` are added to the state at each step, as by a leader."""

    def __init__(self, data: RiskMeanFieldCase, drifts: Sequence[Matrix] = ()) -> None:
        self.A, self.B, self.D, self.Q, self.R = map(matrix, (data.A, data.B, data.D, data.Q, data.R))
        self.n, self.T, self.theta = len(data.A), data.horizon, scalars.exact(data.theta)
        self.Gamma, self.x0, self.eta = matrix(data.Gamma), matrix(data.x0), matrix(data.eta, self.n)
        self.start, self._one, self._unit = (
            above(self.x0, _ONE),
            Matrix.identity(self.n),
            Matrix.identity(len(data.D[0])),
        )
        # A state x is `_lift` x plus the constant in (x, 1), and `_constant` picks that constant.
        self._lift, self._constant = self._padded(self._one, self.n + 1), beside(Matrix.zeros(1, self.n), _ONE)
        still = diagonal(self.A, _ONE)
        self._motions = [still + self._lift @ drift @ self._constant for drift in drifts] or [still] * self.T

    def _stage(self, A: Matrix, Q: Matrix) -> Regulator:
        return Regulator.plain(A, self._padded(self.B, A.shape[0]), Q, self.R)

    def _padded(self, top: Matrix, rows: int) -> Matrix:
        return top if rows == top.shape[0] else above(top, Matrix.zeros(rows - top.shape[0], top.shape[1]))

    def alone(self, share: fmpq = ZERO) -> Policy:
        """The optimal gains on its own state, of an agent with this weight in the mean. The others do not matter."""
        effect = self._one - self.Gamma * share
        Q = effect.T @ self.Q @ effect
        return backwards([self._stage(self.A, Q)] * self.T, Q, Noise(self.D, self._unit, self.theta), "of an agent")

    def _tilts(self, alone: Policy) -> list[Matrix]:
        """At each stage, the factor I + theta P~ D D' that the noise puts on the slope of the next value."""
        spread = self.D @ self.D.T * self.theta
        return [self._one + tilted @ spread for tilted in alone.tilted]

    def conditions(self, share: fmpq = ZERO) -> tuple[list[Costates], Matrix]:
        """The stages of the first-order conditions of risk-neutral agents on (z, 1), and the last costate.

        Each agent differentiates with its own weight `share` in the mean, and is then set to the mean z.
        """
        (n, m), zeros = self.B.shape, Matrix.zeros
        Q = (self._one - self.Gamma * share).T @ self.Q @ beside(self._one - self.Gamma, -self.eta)
        form = Costates(
            *(Timing(False, ONE), self._motions[0], self._lift @ self.B, zeros(n + 1), Q, zeros(n, m), zeros(n)),
            *(zeros(m, n + 1), self.R, zeros(m), self.A, self.B),
        )
        return [replace(form, A=A) for A in self._motions], Q

    def mean_map(self, *, exactly: bool) -> Matrix:
        """A matrix with the spectral radius of the map from a field to the means of the best response.

        That map takes the field to the offsets k of the policy, and those to the means. With fewer controls than
        states, the two factors are multiplied in the other order. Unless `exactly`, the products are in balls.
        """
        alone, (n, m), weight = self.alone(), self.B.shape, self.Q @ self.Gamma
        loops, size = [self.A - self.B @ K for K in alone.gains], min(n, m)

        def offsets(field: Sequence[Matrix]) -> list[Matrix]:
            slope, found = weight @ field[0] * 0, []
            for z, F, P, tilt in reversed(list(zip(field, loops, alone.tilted, self._tilts(alone), strict=True))):
                slope = tilt @ (slope - weight @ z)
                found.append((self.R + self.B.T @ P @ self.B).inverse() @ self.B.T @ slope)
                slope = shortened(F.T @ slope)
            return found[::-1]

        def means(shifts: Sequence[Matrix]) -> list[Matrix]:
            found = [self.B @ shifts[0] * 0]
            for F, k in zip(loops, shifts, strict=True):
                found.append(shortened(F @ found[-1] - self.B @ k))
            return found[1:]

        one = Matrix.identity(size * self.T)
        one = one if exactly else Matrix(one.balls)
        units = [one[size * t : size * (t + 1), :] for t in range(self.T)]
        return shortened(above(*(offsets(means(units)) if m < n else means(offsets(units)))))

    def equilibrium(self) -> Equilibrium:
        """Raises `Undefined` past the breakdown, or unless exactly one mean field is consistent."""
        alone, (stages, last) = self.alone(), self.conditions()
        if self.theta != 0:
            pairs = zip(stages, self._tilts(alone), strict=True)
            stages = [replace(each, own_A=tilt.T @ self.A, own_B=tilt.T @ self.B) for each, tilt in pairs]
        failure = "1 is an eigenvalue of the mean field's map, so it has no fixed point or many"
        states, target = boundary.eliminate(stages, last, failure).path(self.start)[0], beside(self.Gamma, self.eta)
        errors = [self._lift.T - target @ state @ self._constant for state in states]
        weights, each = [error.T @ self.Q @ error for error in errors], self._stage(self._motions[0], self.Q)
        problems = [replace(each, A=A, Q=Q) for A, Q in zip(self._motions, weights, strict=False)]
        policy = backwards(problems, weights[-1], Noise(self._lift @ self.D, self._unit, self.theta), "of an agent")
        return Equilibrium([self._lift.T @ state for state in states], policy, policy.cost(self.start))

    def deviation(self, policy: Policy, N: int) -> Scalar:
        """What one of N agents saves by its best deviation, on the state (x, the others' mean, 1)."""
        n, share, one = self.n, fmpq(1, N), Matrix.identity(2 * self.n + 1)
        own, others, inputs = one.picked([*range(n), 2 * n]), one[n:, :], self._lift @ self.B
        error, into_others = beside(self._one - self.Gamma * share, self.Gamma * (share - 1), -self.eta), one[:, n:]
        each, into_own = self._stage(one, error.T @ self.Q @ error), one[:, :n] @ self._lift.T
        stages = [
            replace(each, A=into_own @ A @ own + into_others @ (A - inputs @ K) @ others)
            for A, K in zip(self._motions, policy.gains, strict=True)
        ]
        D = self._padded(diagonal(self.D, self.D), 2 * n + 1)
        noise, start = Noise(D, diagonal(self._unit, self._unit * (N - 1)), self.theta), above(self.x0, self.start)
        who, kept = f"of one among {N} agents", [K @ own for K in policy.gains]
        loyal, best = backwards(stages, each.Q, noise, who, kept), backwards(stages, each.Q, noise, who)
        return loyal.cost(start) - best.cost(start)
