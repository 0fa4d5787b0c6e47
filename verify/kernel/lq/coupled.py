"""The coupled Riccati equations of a feedback equilibrium, as equations in the gains alone.

The unknown Z is the joint gain K, and below it the leader's multipliers on the followers' conditions if there is a
leader. With P_i the value of K to player i, the conditions are `constant` Z - `target` + sum U P_i (V Z - A) = 0.
In continuous time there is no leader, V is zero, and the identity takes the place of A.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lemmalab.verify.kernel import continuous, scalars, series
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Array, Matrix, above, beside


@dataclass(frozen=True)
class Coupling:
    """One term U P (V Z - A) in a player's value P. A term in the multipliers has no A."""

    player: int
    U: Matrix
    V: Matrix
    A: Matrix | None


@dataclass(frozen=True)
class Conditions:
    """The first-order conditions of all players."""

    game: DynamicGame
    constant: Matrix
    target: Matrix
    terms: Sequence[Coupling]

    def gain(self, Z: Matrix) -> Matrix:
        """The joint gain."""
        return Z[: self.game.players[0].B.shape[1], :]

    def motions(self, Z: Matrix) -> list[Matrix]:
        """V Z - A for each term. Those that have an A all have the same."""
        first = self.terms[0]
        assert first.A is not None
        shared = first.V @ Z - first.A
        return [term.V @ Z if term.A is None else shared for term in self.terms]

    def curvature(self, values: Sequence[Matrix]) -> Matrix:
        """The matrix that multiplies Z in the conditions, with the values P_i held fixed."""
        return sum((term.U @ values[term.player] @ term.V for term in self.terms), self.constant)

    def residual(self, Z: Matrix, values: Sequence[Matrix]) -> Matrix:
        """The left side of the conditions, which is zero at an equilibrium."""
        parts = (term.U @ values[term.player] @ Y for term, Y in zip(self.terms, self.motions(Z), strict=True))
        return sum(parts, self.constant @ Z - self.target)

    def slopes(self, Z: Matrix, values: Sequence[Matrix]) -> list[Matrix]:
        """Each player's E: a change dK of the gain adds dK'E + E'dK to the equation of its value."""
        K = self.gain(Z)
        stages = (player.stage(P) for player, P in zip(self.game.players, values, strict=True))
        return [G @ K - F for G, F in stages]


def conditions(game: DynamicGame) -> Conditions:
    """The conditions of a Nash equilibrium, or of the leader's problem subject to the followers'."""
    roles, first = game.roles, game.players[0]
    A, B, m = first.A, first.B, first.B.shape[1]
    led, pull = roles.leader is not None, B.T * first.discount
    if first.continuous:
        A, B, pull = A.alike(Matrix.identity(A.shape[0])), Matrix.zeros(*B.shape), B.T
    size = m + (sum(len(roles.blocks[i]) for i in roles.followers) if led else 0)
    one = Matrix.identity(size)
    gains = one.picked(range(m))
    V = B @ gains if led else B
    constant, target, terms, late = Matrix.zeros(size, size), Matrix.zeros(size, A.shape[0]), [], []
    for i, player in enumerate(game.players):
        if i == roles.leader:
            rows = gains.T
        else:
            own = roles.selector([i])
            rows = one.picked(columns=range(m, size)) @ roles.selector(roles.followers) if led else gains.T
            rows = rows @ own.T @ own
        effort = player.R @ gains if led else player.R
        constant, target = constant + rows @ effort, target + rows @ player.N.T
        terms.append(Coupling(i, rows @ pull, V, A))
        if led and i != roles.leader:
            constant += gains.T @ player.R @ rows.T
            late.append(Coupling(i, gains.T @ pull, B @ rows.T, None))
    return Conditions(game, constant, target, [*terms, *late])


def motion(system: Conditions, Z: Matrix) -> tuple[Matrix, Matrix]:
    """(M, S) such that a stage cost X has the value sum_t (M S^t)'X (M S^t) under the gains, if S is stable.

    They are the identity and the loop, or in continuous time come from its Cayley transform.
    """
    player = system.game.players[0]
    F = player.loop(system.gain(Z))
    if not player.continuous:
        return F.alike(Matrix.identity(F.shape[0])), F
    shift, M, S = continuous.cayley(F, continuous.central_shift(F))
    return M * scalars.sqrt(2 * shift), S


def jacobian(system: Conditions, Z: Matrix, values: Sequence[Matrix]) -> Matrix:
    """Encloses the derivative of the left side, on entries read row by row, if `values` enclose those of all of Z."""
    (size, n), (M, S) = Z.shape, motion(system, Z)
    W, slopes, motions = system.curvature(values), [E @ M for E in system.slopes(Z, values)], system.motions(Z)
    units, columns = Matrix.identity(size * n), []
    for place in range(size * n):
        direction = units.picked([place]).reshaped(size, n)
        change, dK = W @ direction, system.gain(direction)
        if not dK.is_zero:
            halves = ((dK @ M).T @ E for E in slopes)
            moved = [series.stein(S.T, half + half.T, S) for half in halves]
            change = sum((t.U @ moved[t.player] @ Y for t, Y in zip(system.terms, motions, strict=True)), change)
        columns.append(change.reshaped(size * n, 1))
    return beside(*columns)


def series_factors(powers: Any, groups: Iterable[tuple[Any, Sequence[tuple[Any, Any]]]]) -> list[Any]:
    """The four stacks that `derivative` takes, from the first `powers` M S^t. All are `Doubles`, or all are arrays.

    A group has a motion Y, and for each term U P Y in it the transpose of U and the player's E.
    """
    stacks: list[list[Any]] = [[], [], [], []]
    for Y, terms in groups:
        moved, reached = powers @ Y, [powers @ U for U, _ in terms]
        stacks[0] += reached
        stacks[1] += [E @ moved for _, E in terms]
        stacks[2].append(reduce(operator.add, (E @ own for (_, E), own in zip(terms, reached, strict=True))))
        stacks[3].append(moved)
    return [reduce(Doubles.joined, each) if isinstance(powers, Doubles) else np.concatenate(each) for each in stacks]


def derivative(W: Array, factors: Sequence[Array]) -> Array:
    """The derivative of the left side in floats, from its curvature W and the `series_factors`.

    The change of P is the value of the stage cost dK'E + E'dK, and each of the two parts is one sum of products over
    the stacks. No player's value depends on the leader's multipliers.
    """
    reached, slopes, pulled, moved = (np.ascontiguousarray(each.transpose(2, 1, 0)) for each in factors)
    size, (n, m, _) = len(W), slopes.shape
    J = (slopes.reshape(n * m, -1) @ reached.mT).reshape(size, n, m, n)
    for rows, own in zip(J, pulled, strict=True):
        rows += (moved.reshape(n * n, -1) @ own.T).reshape(n, n, m).mT
    J = J if m == size else np.pad(J, ((0, 0), (0, 0), (0, size - m), (0, 0)))
    J[:, range(n), :, range(n)] += W
    return J.reshape(size * n, -1)


def packed(Z: Matrix, values: Sequence[Matrix]) -> Matrix:
    """A candidate: the unknown, with each player's value below it."""
    return above(Z, *values)
