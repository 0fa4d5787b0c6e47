"""A Gaussian game in which player i sees y_i = C_i x + v_i, and all observations and controls are shared a step later.

Given what is shared, x = m + e, where the error e has a covariance Σ that depends on no policy. The game is one of
full information in z = (m, 1, e, v), in which player i's control is a function of m and its innovation C_i e + v_i.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from lemmalab.verify.kernel import order, scalars
from lemmalab.verify.kernel.definiteness import require_definite
from lemmalab.verify.kernel.lq import affine
from lemmalab.verify.kernel.lq.normal_form import Game, Stage, blocks
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, Roles
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal, kronecker
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undefined

MOST_UNKNOWNS = 400  # entries of all players' gains L at one stage
Gains = Sequence[Sequence[Matrix]]  # L, by stage and player


@dataclass(frozen=True)
class Observed:
    """`stages` solve the game with full information. The V_i are definite, and x starts with the covariance Σ."""

    game: Game
    stages: Sequence[Stage]
    C: Sequence[Matrix]
    V: Sequence[Matrix]
    Sigma: Matrix

    def _kalman(self, Sigma: Matrix, C: Matrix, V: Matrix) -> Matrix:
        return Sigma @ C.T @ (C @ Sigma @ C.T + V).inverse()

    @cached_property
    def covariances(self) -> list[Matrix]:
        """Σ at t = 0, ..., T, by the Kalman predictor on all observations."""
        A, C, V = self.game.A, above(*self.C), diagonal(*self.V)

        def step(Sigma: Matrix) -> Matrix:
            return shortened(A @ (Sigma - self._kalman(Sigma, C, V) @ C @ Sigma) @ A.T + self.game.W)

        return [self.Sigma, *order.monotone(self.Sigma, [step] * len(self.stages))]

    def _own_gains(self, time: int) -> list[Matrix]:
        """Each player's Kalman gain J_i on its own innovation."""
        return [self._kalman(self.covariances[time], C, V) for C, V in zip(self.C, self.V, strict=True)]

    def equivalent_gains(self, time: int) -> list[Matrix]:
        """K_i J_i, by which each player would put its own estimate in place of x."""
        return [policy.K @ J for policy, J in zip(self.stages[time].policies, self._own_gains(time), strict=True)]

    def gains(self, time: int) -> list[Matrix]:
        """Solves G_i[i,i] L_i + sum_(j != i) G_i[i,j] L_j C_j J_i = H_i[i] J_i. Raises `Undefined` if singular."""
        controls, later, left, right = blocks(self.game.sizes), self.stages[time].changes, [], []
        shapes = [(len(own), C.shape[0]) for own, C in zip(controls, self.C, strict=True)]
        if (count := sum(rows * columns for rows, columns in shapes)) > MOST_UNKNOWNS:
            raise GaveUp(f"the gains on the observations have {count} entries, and the limit is {MOST_UNKNOWNS}")
        assert later is not None
        for i, (own, J) in enumerate(zip(controls, self._own_gains(time), strict=True)):
            G, H = affine.regulator(self.game, i).stage(later[i].P)
            seen = (Matrix.identity(J.shape[1]) if j == i else C @ J for j, C in enumerate(self.C))
            left.append(
                beside(*(kronecker(G.picked(own, other), X.T) for other, X in zip(controls, seen, strict=True)))
            )
            right.append((H.picked(own) @ J).reshaped(len(own) * J.shape[1], 1))
        try:
            entries = shortened(above(*left).inverse() @ above(*right))
        except Undefined:
            raise Undefined(
                f"the equations of the gains on the observations are singular at t = {time}, so they have no solution "
                "or infinitely many"
            ) from None
        places = blocks([rows * columns for rows, columns in shapes])
        return [entries.picked(own).reshaped(*shape) for own, shape in zip(places, shapes, strict=True)]

    @cached_property
    def _state(self) -> Matrix:
        """The matrix that takes z to (x, 1)."""
        one, n = Matrix.identity(self.Sigma.shape[0] + 1), self.Sigma.shape[0]
        return beside(one, one[:, :n], Matrix.zeros(n + 1, sum(C.shape[0] for C in self.C)))

    @cached_property
    def _innovations(self) -> Matrix:
        """The matrix that takes (e, v) to all players' innovations."""
        return beside(above(*self.C), Matrix.identity(sum(C.shape[0] for C in self.C)))

    def _unknown(self, time: int) -> Matrix:
        """The covariance of (e, v)."""
        return diagonal(self.covariances[time], *self.V)

    @cached_property
    def _motions(self) -> list[Matrix]:
        """At each stage, the matrix that takes z to the next one, without the control and the new noise."""
        A, C, V = self.game.A, above(*self.C), diagonal(*self.V)
        signals, n = C.shape
        blind = diagonal(affine.augmented(self.game, 0).A, A, V * 0)
        # What the shared observations reveal moves from the error to the mean.
        moved = above(A, Matrix.zeros(1, n), -A, C * 0)
        seen = beside(Matrix.zeros(signals, n + 1), self._innovations)
        return [blind + moved @ shortened(self._kalman(Sigma, C, V)) @ seen for Sigma in self.covariances[:-1]]

    def _regulator(self, player: int, time: int) -> Regulator:
        """The player's problem in z and the joint control."""
        plain, X = affine.augmented(self.game, player), self._state
        B = above(plain.B, Matrix.zeros(X.shape[1] - X.shape[0], plain.B.shape[1]))
        return replace(plain, A=self._motions[time], B=B, Q=X.T @ plain.Q @ X, N=X.T @ plain.N)

    def _terminal(self, player: int) -> Matrix:
        last = self.game.terminals[player]
        return self._state.T @ affine.bordered(last.Q, last.q, last.s) @ self._state

    def _policy(self, gains: Gains, time: int) -> Matrix:
        """The joint gain on z."""
        common = above(*(beside(each.K, each.k) for each in self.stages[time].policies))
        return beside(common, diagonal(*gains[time]) @ self._innovations)

    def _moments(self, gains: Gains) -> Iterator[Matrix]:
        """The second moment of (m, 1) at t = 0, ..., T. It is independent of (e, v)."""
        n = self.Sigma.shape[0]
        start = above(self.game.initial or Matrix.zeros(n), Matrix.identity(1))

        def step(time: int, moment: Matrix) -> Matrix:
            problem = self._regulator(0, time)
            loop = (problem.A - problem.B @ self._policy(gains, time))[: n + 1, :]
            return shortened(loop @ diagonal(moment, self._unknown(time)) @ loop.T)

        yield start @ start.T
        yield from order.monotone(start @ start.T, (partial(step, time) for time in range(len(self.stages))))

    def costs(self, gains: Gains) -> list[Scalar]:
        """Each player's expected cost, from the second moments of z."""
        totals, T = [ZERO] * len(self.C), len(self.stages)
        for time, moment in enumerate(self._moments(gains)):
            whole = diagonal(moment, self._unknown(time)) * self.game.timing.discount**time
            for i in range(len(totals)):
                weight = self._regulator(i, time).weight(self._policy(gains, time)) if time < T else self._terminal(i)
                totals[i] += weight.inner(whole)
        return totals

    def saving(self, gains: Gains, player: int) -> Scalar:
        """What the player saves by the best function of its whole information, while the others keep their policies.

        Its best response is -K E[z | its information], with K from a Riccati recursion in z. Completing the square, its
        own policy costs more by the mean square of the difference, in the curvature G of each stage.
        """
        roles = Roles.numbered(self.game.sizes)
        own = self._innovations.picked(blocks([C.shape[0] for C in self.C])[player])
        P, total = self._terminal(player), ZERO
        for time, moment in reversed(list(enumerate(islice(self._moments(gains), len(self.stages))))):
            policy, unknown = self._policy(gains, time), self._unknown(time)
            problem = DynamicGame([self._regulator(player, time)] * len(self.C), roles).facing(player, policy)
            G, H = problem.stage(P)
            require_definite(G, f"{roles.not_convex(player)} at t = {time}")
            K = shortened(G.inverse() @ H)
            known = diagonal(moment, unknown @ own.T @ (own @ unknown @ own.T).inverse() @ own @ unknown)
            miss = policy.picked(roles.blocks[player]) - K
            total = total * self.game.timing.discount + (miss.T @ G @ miss).inner(known)
            P = shortened(problem.backup(P, K))
        return scalars.maximum(total, ZERO)
