"""A linear-quadratic game, and the static step that serves every solution concept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lemmalab.verify.kernel.definiteness import require_definite
from lemmalab.verify.kernel.lq.normal_form import blocks
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import Undefined


@dataclass(frozen=True)
class Roles:
    """Each player's name and entries of the joint control, and the positions of any leader and any maximiser."""

    names: Sequence[str]
    blocks: Sequence[Sequence[int]]
    leader: int | None = None
    maximiser: int | None = None

    @staticmethod
    def numbered(sizes: Sequence[int], leader: int | None = None, maximiser: int | None = None) -> Roles:
        """Players named 1, 2, ..., whose controls have these sizes."""
        return Roles([str(i + 1) for i in range(len(sizes))], blocks(sizes), leader, maximiser)

    @property
    def followers(self) -> list[int]:
        """The positions of the players other than the leader. They play a Nash game among themselves."""
        return [i for i in range(len(self.names)) if i != self.leader]

    def not_convex(self, i: int) -> str:
        """Says that a player's own block of G is not positive definite."""
        if self.maximiser is not None:
            shape, who = ("concave", "maximiser") if i == self.maximiser else ("convex", "minimiser")
            return f"the cost is not strictly {shape} in the {who}'s control"
        if list(self.names) == ["1"]:
            return "the cost is not strictly convex in the control"
        return f"the cost of player '{self.names[i]}' is not strictly convex in its own control"

    def selector(self, players: Sequence[int]) -> Matrix:
        """The selection matrix of these players' entries of the joint control: those rows of the identity."""
        one = Matrix.identity(sum(map(len, self.blocks)))
        return one.picked([row for i in players for row in self.blocks[i]])


@dataclass(frozen=True)
class DynamicGame:
    """Each player's cost, as a regulator in the joint control. All have the same dynamics and discount."""

    players: Sequence[Regulator]
    roles: Roles

    @staticmethod
    def alone(problem: Regulator) -> DynamicGame:
        """The game of one player."""
        return DynamicGame([problem], Roles.numbered([problem.B.shape[1]]))

    def in_doubles(self) -> DynamicGame:
        """The same game, on which all arithmetic is in doubles with bounds on the rounding."""
        first = self.players[0].in_doubles()
        return DynamicGame([replace(each, A=first.A, B=first.B).in_doubles() for each in self.players], self.roles)

    def facing(self, i: int, K: Matrix) -> Regulator:
        """Player i's best-response problem, when the others play their rows of the joint gain K."""
        player, own = self.players[i], self.roles.selector([i])
        others = (Matrix.identity(K.shape[0]) - own.T @ own) @ K
        cross, effort = (player.N - others.T @ player.R) @ own.T, own @ player.R @ own.T
        A, B = player.A - player.B @ others, player.B @ own.T
        return replace(player, A=A, B=B, Q=player.weight(others), N=cross, R=effort)


Forms = Sequence[tuple[Matrix, Matrix]]


def reaction(forms: Forms, roles: Roles, when: str = "") -> tuple[Matrix, Matrix]:
    """(E, Y) such that the followers' equilibrium makes the joint control E v - Y x, if the leader plays v.

    Player i minimises u'G u + 2 u'F x, for the pair (G, F) in its place. With no leader, E is zero.
    """
    size, followers = forms[0][0].shape[0], roles.followers
    lead = Matrix.zeros(size) if roles.leader is None else roles.selector([roles.leader]).T
    if not followers:
        return lead, Matrix.zeros(*forms[0][1].shape)
    for i in followers:
        require_definite(forms[i][0].picked(roles.blocks[i], roles.blocks[i]), roles.not_convex(i) + when)
    G, F = (above(*(forms[i][part].picked(roles.blocks[i]) for i in followers)) for part in (0, 1))
    place = roles.selector(followers).T
    try:
        response = place @ (G @ place).inverse()
    except Undefined:
        raise Undefined(
            f"the players' first-order conditions are singular{when}, so they have no solution or infinitely many"
        ) from None
    return lead - response @ (G @ lead), response @ F


def static_step(forms: Forms, roles: Roles, when: str = "") -> Matrix:
    """The K for which u = -K x is the one equilibrium. Raises `Undefined`, with the cause, unless there is one."""
    E, Y = reaction(forms, roles, when)
    if roles.leader is None:
        return Y
    G, F = forms[roles.leader]
    curvature = E.T @ G @ E
    name = roles.names[roles.leader]
    require_definite(curvature, f"the cost of the leader '{name}' is not strictly convex, given the response{when}")
    return Y + E @ (curvature.inverse() @ (E.T @ (F - G @ Y)))
