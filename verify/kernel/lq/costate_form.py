"""The conditions that open-loop and mean-field equilibria share, in the stacked states X and controls U.

Both freeze the others' paths, and not their policies. With U = -K X - k, the costates are Π X + π.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from flint import fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.continuous import scale_above
from lemmalab.verify.kernel.lq import affine
from lemmalab.verify.kernel.lq.normal_form import Cost, Game, MeanFieldGame, Terminal, Timing, blocks
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.lq.segments import Flow, Segment
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Undefined


@dataclass(frozen=True)
class Linearised:
    """The equation at a point Π: its gain K = G^-1 H, the loop F, and what a change of Π needs.

    `inverse` is G^-1 and `response` is the effect L of the control's conditions on the costates'.
    """

    K: Matrix
    F: Matrix
    residual: Matrix
    adjoint: Matrix
    reach: Matrix
    inverse: Matrix
    response: Matrix


@dataclass(frozen=True)
class Costates:
    """X moves by A X + B U + d. Half the gradient of each cost is Q X + N U + q in its own state, and S X + R U + r in
    its own control. `own_A` and `own_B` are block diagonal: the derivatives of each one's dynamics in those two.
    """

    timing: Timing
    A: Matrix
    B: Matrix
    d: Matrix
    Q: Matrix
    N: Matrix
    q: Matrix
    S: Matrix
    R: Matrix
    r: Matrix
    own_A: Matrix
    own_B: Matrix

    @property
    def augmented(self) -> Costates:
        """The same conditions on the state (X, 1), with the gain [K k] and the costates [Π π]."""
        n, m = self.B.shape
        constant = Matrix.of([[ZERO] * n + [ZERO if self.timing.continuous else ONE]])
        A, B = above(beside(self.A, self.d), constant), above(self.B, Matrix.zeros(1, m))
        Q, S = beside(self.Q, self.q), beside(self.S, self.r)
        return replace(self, A=A, B=B, d=Matrix.zeros(n + 1), Q=Q, q=self.q * 0, S=S, r=self.r * 0)

    def linearised(self, Pi: Matrix) -> Linearised:
        """The residual is Q - N K + δ own_A'Π F - Π, or in continuous time Q - N K + own_A'Π + Π F - ρ Π."""
        discount = self.timing.discount
        if self.timing.continuous:
            try:
                inverse = self.R.inverse()
            except Undefined:
                raise GaveUp("the conditions on the controls are singular, which continuous time excludes") from None
            back, pull = self.own_A.T - Matrix.identity(Pi.shape[0]) * discount, self.own_B.T
            K, response = inverse @ (self.S + pull @ Pi), (self.N + Pi @ self.B) @ inverse
            F = self.A - self.B @ K
            rest = back @ Pi + Pi @ F
        else:
            back, pull = self.own_A.T * discount, self.own_B.T * discount
            pulled, carried = pull @ Pi, back @ Pi
            inverse = (self.R + pulled @ self.B).inverse()
            K, response = inverse @ (self.S + pulled @ self.A), (self.N + carried @ self.B) @ inverse
            F = self.A - self.B @ K
            rest = carried @ F - Pi
        reach = self.B @ inverse @ pull
        return Linearised(K, F, self.Q - self.N @ K + rest, back - response @ pull, reach, inverse, response)

    def flow(self, near: Linearised) -> Flow:
        """In continuous time, the flow of X and of the costates less Π X, both times exp(-ρt/2)."""
        ahead, behind = (Matrix.identity(size) * (self.timing.discount / 2) for size in near.reach.shape)
        return Flow(near.F - ahead, near.reach, near.residual, near.adjoint + behind)

    def step(self, Pi: Matrix) -> Segment:
        """One stage, or a short time h, of the discounted X and costates less Π X. A root λ becomes e^(hλ)."""
        near = self.linearised(Pi)
        if self.timing.continuous:
            flow = self.flow(near)
            return flow.briefly(1 / scale_above(flow.generator.size))
        root = scalars.sqrt(self.timing.discount)
        return Segment(near.F * root, near.reach, near.residual, near.adjoint * (1 / root))

    def generic(self) -> Matrix:
        """An exact Π of a fitting size that has no relation to the data, so that no matrix is singular at it."""
        draw, (rows, columns) = Random(0).randrange, self.Q.shape
        size = self.Q.size if self.Q.size > 0 or not self.B.size > 0 else self.R.size / self.B.size**2
        return Matrix.of([[fmpq(draw(1, 1009), 1009) for _ in range(columns)] for _ in range(rows)]) * scale_above(size)


def of_players(players: Sequence[Regulator], owns: Sequence[Sequence[int]] = ()) -> Costates:
    """The conditions of open-loop Nash play with no linear terms and no horizon.

    `owns` has each player's entries of the control. By default one player has them all.
    """
    first, (n, m) = players[0], players[0].B.shape
    owns = owns or [range(m)]
    pairs = list(zip(players, owns, strict=True))
    return Costates(
        *(Timing(first.continuous, first.discount), first.A, first.B, Matrix.zeros(n)),
        Q=above(*(each.Q for each in players)),
        N=above(*(each.N for each in players)),
        q=Matrix.zeros(n * len(players)),
        S=above(*(each.N.T.picked(rows) for each, rows in pairs)),
        R=above(*(each.R.picked(rows) for each, rows in pairs)),
        r=Matrix.zeros(m),
        own_A=diagonal(*[first.A] * len(players)),
        own_B=diagonal(*(first.B.picked(columns=rows) for rows in owns)),
    )


def reduced(A: Matrix, G: Matrix, M: Matrix) -> Costates:
    """X+ = A X - G y+ and y = M X + A'y+, from which the controls have been eliminated."""
    one, zero, vector = Matrix.identity(A.shape[0]), Matrix.zeros(*A.shape), Matrix.zeros(A.shape[0])
    return Costates(Timing(False, ONE), A, G, vector, M, zero, vector, zero, one, vector, A, one)


def open_loop(game: Game) -> tuple[Costates, Matrix]:
    """The conditions of an open-loop Nash equilibrium, and [Π π] at the horizon."""
    owns = blocks(game.sizes)
    form = of_players([affine.regulator(game, i) for i in range(len(owns))], owns)
    q = above(*(cost.q for cost in game.costs))
    r = above(*(cost.r.picked(rows) for cost, rows in zip(game.costs, owns, strict=True)))
    return replace(form, timing=game.timing, d=game.d, q=q, r=r), above(*(beside(e.Q, e.q) for e in game.terminals))


def lifts(game: MeanFieldGame) -> list[tuple[Matrix, Matrix]]:
    """For each population, the maps from Z to (x, Z) and from U to (u, U), for an agent that is at its mean."""

    def lifted(sizes: list[int]) -> list[Matrix]:
        one = Matrix.identity(sum(sizes))
        return [one.picked([*rows, *range(sum(sizes))]) for rows in blocks(sizes)]

    states, controls = zip(*(each.B.shape for each in game.populations), strict=True)
    return list(zip(lifted(list(states)), lifted(list(controls)), strict=True))


def mean_field(game: MeanFieldGame) -> tuple[Costates, Matrix]:
    """The conditions of a mean-field equilibrium, and [Π π] at the horizon.

    Each cost is differentiated with the means fixed, and only then is the agent set to its mean.
    """
    rows, populations = [], game.populations
    for each, (X, U) in zip(populations, lifts(game), strict=True):
        (n, m), cost, end = each.B.shape, each.cost, each.terminal
        in_state = cost.Q[:n, :] @ X, cost.N[:n, :] @ U, cost.q[:n, :]
        in_control = cost.N[:, :m].T @ X, cost.R[:m, :] @ U, cost.r[:m, :]
        rows.append((each.AZ, each.BU, each.d, *in_state, *in_control, beside(end.Q[:n, :] @ X, end.q[:n, :])))
    AZ, BU, d, Q, N, q, S, R, r, last = (above(*parts) for parts in zip(*rows, strict=True))
    A, B = diagonal(*(each.A for each in populations)), diagonal(*(each.B for each in populations))
    return Costates(game.timing, A + AZ, B + BU, d, Q, N, q, S, R, r, A, B), last


def mean_game(game: MeanFieldGame, form: Costates) -> Game:
    """The motion of the means, with each population's cost along them, and no noise."""
    costs, ends = [], []
    for each, (X, U) in zip(game.populations, lifts(game), strict=True):
        cost, end = each.cost, each.terminal
        costs.append(Cost(X.T @ cost.Q @ X, X.T @ cost.N @ U, U.T @ cost.R @ U, X.T @ cost.q, U.T @ cost.r, cost.s))
        ends.append(Terminal(X.T @ end.Q @ X, X.T @ end.q, end.s))
    sizes = tuple(each.B.shape[1] for each in game.populations)
    return Game(game.timing, form.A, form.B, form.d, Matrix.zeros(*form.A.shape), sizes, tuple(costs), tuple(ends))
