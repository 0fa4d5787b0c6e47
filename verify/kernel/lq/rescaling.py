"""A game in other units of its states, controls and costs. Bounds in norms are far sharper in well-chosen ones.

The units are powers of two, so their change is exact. A change of basis is enclosed. So a poor choice
can only make a proof fail.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Arrayed, Matrix, diagonal
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import Undecided

_MOST_SPREAD = 4  # of the exponents of one kind, up to which a game is left as it is


def scaled(matrix: Matrix, rows: ArrayLike, columns: ArrayLike) -> Matrix:
    """Each row and each column times 2 to the power of its exponent."""
    if matrix.exact and matrix.is_zero:
        return matrix
    if isinstance(matrix, Rounded):
        if np.abs(exponents := np.add.outer(rows, columns)).max() > 900:
            raise Undecided("the units are past the range of double precision")
        return Rounded(matrix.value.scaled(np.ldexp(1.0, exponents)))
    left, right = (diagonal(*(Matrix.of([[fmpq(2) ** int(k)]]) for k in np.asarray(each))) for each in (rows, columns))
    return left @ matrix @ right


@dataclass(frozen=True)
class Units:
    """Exponents of two: each old state and control is its unit times the new one, and so is each player's cost."""

    states: np.ndarray
    controls: np.ndarray
    costs: np.ndarray

    @property
    def needed(self) -> bool:
        """Whether the old units are far from these."""
        return any(np.ptp(each) > _MOST_SPREAD for each in (self.states, self.controls, self.costs))

    def game(self, old: DynamicGame) -> DynamicGame:
        """The game in these units."""
        x, u = self.states, self.controls
        A, B = scaled(old.players[0].A, -x, x), scaled(old.players[0].B, -x, u)
        players = [
            replace(own, A=A, B=B, Q=scaled(own.Q, x - c, x), N=scaled(own.N, x - c, u), R=scaled(own.R, u - c, u))
            for own, c in zip(old.players, self.costs, strict=True)
        ]
        return DynamicGame(players, old.roles)

    def values(self, old: Sequence[Matrix]) -> list[Matrix]:
        """Each player's value in these units."""
        return [scaled(P, self.states - c, self.states) for P, c in zip(old, self.costs, strict=True)]

    def restored(self, root: Sequence[Matrix]) -> list[Matrix]:
        """P, G and K of a game of one player in the old units, from those in these."""
        x, u, (c,), (P, G, K) = self.states, self.controls, self.costs, root
        return [scaled(P, c - x, -x), scaled(G, c - u, -u), scaled(K, u, -x)]

    def unknowns(self, old: DynamicGame) -> np.ndarray:
        """The units of the rows of the unknown of `lq.coupled`: the gains, and then any multipliers."""
        roles = old.roles
        led = [] if roles.leader is None else [(i, roles.leader) for i in roles.followers]
        multipliers = [self.controls[list(roles.blocks[i])] + self.costs[head] - self.costs[i] for i, head in led]
        return np.concatenate([self.controls, *multipliers])


@checker
def natural(game: DynamicGame, values: Sequence[Matrix]) -> Units:
    """The units in which the diagonals of the values, and of each player's own curvature, are near 1."""

    def exponents(sizes: np.ndarray) -> np.ndarray:
        return np.round(np.log2(np.where(np.isfinite(sizes) & (sizes > 0), sizes, 1))).astype(int)

    with np.errstate(all="ignore"):
        sizes = np.abs([np.diag(P.floats) for P in values])
        states = -exponents(np.nansum(sizes / sizes.max(axis=1, keepdims=True), axis=0)) // 2
        costs = exponents((sizes * 4.0**states).max(axis=1))
        controls = np.zeros(game.players[0].B.shape[1], dtype=int)
        for own, P, cost, block in zip(game.players, values, costs, game.roles.blocks, strict=True):
            controls[list(block)] = (cost - exponents(np.diag(own.stage(P.coarse)[0].floats)))[list(block)] // 2
    return Units(states, controls, costs)


class Basis:
    """The states x = T z in which a value P in doubles is near the identity, and so its loop is near a contraction.

    For S near the inverse of T and D = I - S T, that inverse is S + (I - D)^-1 D S.
    """

    @checker
    def __init__(self, P: Matrix) -> None:
        sizes, V = np.linalg.eigh(P.floats)
        roots = np.sqrt(np.abs(sizes) + np.abs(sizes).max() * 2.0**-50)
        self.T, S = (Rounded.of_matrix(Arrayed.point_of(each)) for each in (V / roots, (V * roots).T))
        product = S @ self.T
        self.inverse = S + S.alike((product.inverse() @ (Matrix.identity(len(V)) - product).coarse @ S).kept())

    def form(self, P: Matrix) -> Matrix:
        """The quadratic form x'P x, in z."""
        return self.T.T @ P @ self.T

    def regulator(self, old: Regulator) -> Regulator:
        """The problem in z."""
        A, B = self.inverse @ old.A @ self.T, self.inverse @ old.B
        return replace(old, A=A, B=B, Q=self.form(old.Q), N=self.T.T @ old.N)

    def restored(self, root: Sequence[Matrix]) -> list[Matrix]:
        """P, G and K in x, from those in z."""
        P, G, K = root
        return [self.inverse.T @ P @ self.inverse, G, K @ self.inverse]
