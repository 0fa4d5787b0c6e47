"""The keys of an `lq-game` case file."""

from functools import cached_property
from typing import Annotated, Self

from pydantic import model_validator

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.families.lq_games.claims.game import (
    CONCEPTS,
    FEEDBACK_NASH,
    OPEN_LED,
    OPEN_LOOP_CONCEPTS,
    STACKELBERG_CONCEPTS,
)
from lemmalab.verify.families.lq_games import tables
from lemmalab.verify.files import fields
from lemmalab.verify.files.fields import AnyMatrix, FieldError, Name, Symmetric, Table, check_shape
from lemmalab.verify.kernel.lq import affine
from lemmalab.verify.kernel.lq.normal_form import Game, blocks
from lemmalab.verify.kernel.lq.stage_game import DynamicGame, Roles
from lemmalab.verify.kernel.matrix import Matrix, beside


class Player(Table):
    """One `[[player]]`."""

    name: Name
    B: AnyMatrix
    Q: Symmetric
    R: Symmetric
    N: AnyMatrix | None = None
    QT: Symmetric | None = None
    K: fields.Matrices | None = None


class LqGame(tables.Discounted):
    """A whole case."""

    A: AnyMatrix
    player: list[Player]
    x0: fields.Vector | None = None
    solution: Annotated[str, fields.one_of(*CONCEPTS)] = FEEDBACK_NASH
    leader: Name | None = None
    tolerance: fields.NotNegative = tables.TOLERANCE
    Sigma0: fields.Definite | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        n, m = tables.check_states(self.A), sum(len(each.B[0]) for each in self.player)
        if not 1 <= m <= tables.MOST_STATES:
            raise FieldError(("player",), f"there are {m} controls, but there must be from 1 to {tables.MOST_STATES}")
        fields.check_names("player", self.player)
        for i, player in enumerate(self.player):
            self._check_player(("player", i), player, n, m)
        check_shape(("x0",), self.x0, (n, 1), "with one entry for each state")
        check_shape(("Sigma0",), self.Sigma0, (n, n), "like A")
        if self.leader is not None and self.leader not in self.names:
            raise FieldError(("leader",), unknown("player", self.leader, self.names))
        if self.continuous and self.solution != FEEDBACK_NASH:
            raise FieldError(("solution",), "must be feedback-nash in continuous time; dynamic-game has open loop too")
        if self.leader is None and self.solution in STACKELBERG_CONCEPTS:
            raise FieldError(("leader",), f"is missing, and {self.solution} needs it; name one of the players")
        if self.solution in OPEN_LOOP_CONCEPTS and self.x0 is None:
            raise FieldError(("x0",), f"is missing, and {self.solution} needs it; add the initial state")
        if self.solution == OPEN_LED and self.horizon is None and not self.own_weights:
            raise FieldError(
                ("horizon",), "is missing, and an open-loop leader's game with N or a joint R needs one; add it"
            )
        return self

    def _check_player(self, place: tuple[str, int], player: Player, n: int, m: int) -> None:
        own = tables.check_input((*place, "B"), player.B, n)
        for key in ("Q", "QT"):
            check_shape((*place, key), getattr(player, key), (n, n), "like A")
        if len(player.R) != m:
            check_shape((*place, "R"), player.R, (own, own), f"for its own control, or {m} by {m} for all")
        if player.N is not None:
            wide = len(player.N[0]) == m
            check_shape((*place, "N"), player.N, (n, m if wide else own), f"like its B, or {n} by {m} for all controls")
        if (player.K is None) != (self.player[0].K is None):
            raise FieldError((*place, "K"), "is given for some players only; give every player's gain, or none")
        if player.K is not None and len(player.K) not in (1, None if self.continuous else self.horizon):
            raise FieldError((*place, "K"), f"has {len(player.K)} gains; give one, or one for each stage of a horizon")
        for gain in player.K or ():
            check_shape((*place, "K"), gain, (own, n), "like the transpose of its B")

    @cached_property
    def names(self) -> list[str]:
        """The players' names, in the order of the file."""
        return [each.name for each in self.player]

    @property
    def lead(self) -> int:
        """The position of the leader, or 0."""
        return self.names.index(self.leader) if self.leader else 0

    @cached_property
    def own_weights(self) -> bool:
        """Whether no player has a cross weight, or a weight on another's control."""
        if all(each.N is None and len(each.R) == len(own) for each, own in zip(self.player, self.blocks, strict=True)):
            return True
        game = self.game()
        owns = (game.roles.selector([i]).T @ game.roles.selector([i]) for i in range(len(self.player)))
        return all(
            each.N.is_zero and (each.R - own @ each.R @ own).is_zero
            for each, own in zip(game.players, owns, strict=True)
        )

    @cached_property
    def blocks(self) -> list[range]:
        """Each player's entries of the joint control."""
        return blocks([len(each.B[0]) for each in self.player])

    def roles(self, *, led: bool = False) -> Roles:
        """The players, with the leader if the game is `led`."""
        return Roles(self.names, self.blocks, self.lead if led else None)

    def normal_form(self) -> Game:
        """The exact data, with every weight on the joint control."""
        A, B, weights = tables.matrix(self.A), beside(*(tables.matrix(each.B) for each in self.player)), []
        for i, (each, QT) in enumerate(zip(self.player, self.terminal(), strict=True)):
            own, R, N = self.roles().selector([i]), tables.matrix(each.R), tables.matrix(each.N, *B.shape)
            R, N = R if R.shape[0] == B.shape[1] else own.T @ R @ own, N if N.shape == B.shape else N @ own
            weights.append((tables.matrix(each.Q), N, R, QT))
        return self.game_of(A, B, list(map(len, self.blocks)), weights)

    def game(self, *, led: bool = False) -> DynamicGame:
        """The same, as one regulator for each player."""
        return affine.quadratic_part(self.normal_form(), self.roles(led=led))

    def terminal(self) -> list[Matrix]:
        """Each player's QT."""
        return [tables.matrix(each.QT, len(self.A), len(self.A)) for each in self.player]

    def start(self) -> Matrix:
        """The initial state x0, which is all ones by default."""
        return Matrix.rational(self.x0 or [[1]] * len(self.A))
