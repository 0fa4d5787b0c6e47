"""The keys of a `quadratic-stackelberg` case file."""

import math
from collections import Counter
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Self

from pydantic import Field, model_validator

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify.families.signaling.quadratic.polyhedra import Polyhedron
from lemmalab.verify.files.fields import (
    AnyMatrix,
    FieldError,
    Name,
    NotNegative,
    Real,
    Symmetric,
    Table,
    Vector,
    check_names,
    check_shape,
    whole,
)
from lemmalab.verify.files.numbers import rounding_caveat
from lemmalab.verify.kernel import order, subspaces
from lemmalab.verify.kernel.matrix import Matrix

MOST_ACTIONS, MOST_CONSTRAINTS, MOST_PIECES = 200, 200, 10_000


class Player(Table):
    """One `[[player]]`, who pays z'H z / 2 + h'z + c and must keep C z <= d."""

    name: Name
    size: Annotated[int, whole(1, MOST_ACTIONS)] = 1
    H: Symmetric
    h: Vector
    c: Real = Fraction(0)
    C: AnyMatrix | None = None
    d: Vector | None = None


class Candidate(Table):
    """`[candidate]`: the user's own action of the leader, and perhaps the followers' reaction to it, by name."""

    action: Vector
    reaction: dict[Name, Vector] | None = None
    tolerance: NotNegative = Fraction(0)


def count_active_sets(rows: Matrix) -> int:
    """An upper bound on the number of linearly independent sets of these rows."""
    directions = Counter[str]()
    for i in range(rows.shape[0]):
        basis, pivots = subspaces.range_basis(rows.picked([i]).T)
        if pivots:
            directions[str(basis.raw)] += 1
    by_size = [1] + [0] * rows.shape[1]
    for count in directions.values():
        by_size = [same + count * fewer for same, fewer in zip(by_size, [0, *by_size], strict=False)]
    return sum(by_size)


class StackelbergCase(Table):
    """A whole case. The first player leads."""

    player: list[Player] = Field(max_length=MOST_ACTIONS)
    candidate: Candidate | None = None

    @cached_property
    def spans(self) -> dict[str, range]:
        """Where each player's action lies in z."""
        ends = accumulate(one.size for one in self.player)
        return {one.name: range(end - one.size, end) for one, end in zip(self.player, ends, strict=True)}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        total, rows = sum(one.size for one in self.player), sum(len(one.C or ()) for one in self.player)
        if len(self.player) < 2:
            raise FieldError(("player",), "there must be a leader, and after it at least one follower")
        if total > MOST_ACTIONS or rows > MOST_CONSTRAINTS:
            limits = f"the limits are {MOST_ACTIONS} and {MOST_CONSTRAINTS}"
            raise FieldError(("player",), f"there are {total} actions and {rows} constraints in all; {limits}")
        check_names("player", self.player)
        for i, one in enumerate(self.player):
            self._check(i, one, total)
        own = (Matrix.rational(one.C).picked(columns=self.spans[one.name]) for one in self.player[1:] if one.C)
        if (pieces := math.prod(map(count_active_sets, own))) > MOST_PIECES:
            raise FieldError(
                ("player",),
                f"the followers' constraints can be active in {pieces:.3g} ways, and the limit on enumerating them is "
                f"{MOST_PIECES}; drop those that cannot bind",
            )
        return self

    def _check(self, i: int, one: Player, total: int) -> None:
        spanning = "since it spans all players' actions"
        check_shape(("player", i, "H"), one.H, (total, total), spanning)
        check_shape(("player", i, "h"), one.h, (total, 1), spanning)
        own = self.spans[one.name]
        if i and not order.is_definite(Matrix.rational(one.H[k][own.start : own.stop] for k in own)):
            raise FieldError(
                ("player", i, "H"), "must be positive definite in the follower's own action; raise that block"
            )
        if (one.C is None) != (one.d is None):
            raise FieldError(("player", i, "C" if one.C is None else "d"), "is missing; C and d go together")
        check_shape(("player", i, "C"), one.C, (len(one.C or ()), total), spanning)
        check_shape(("player", i, "d"), one.d, (len(one.C or ()), 1), "with one entry for each row of C")
        for number, row in enumerate(one.C or (), start=1):
            if any(entry for k, entry in enumerate(row) if k >= self.player[0].size and k not in own):
                message = (
                    f"row {number} involves another follower's action; it may involve only this player's and the "
                    "leader's"
                )
                raise FieldError(("player", i, "C"), message)

    @model_validator(mode="after")
    def _feasible_candidate(self) -> Self:
        if self.candidate is None:
            return self
        leader, *followers = self.player
        action, reaction = self.candidate.action, self.candidate.reaction
        check_shape(("candidate", "action"), action, (leader.size, 1), "like the leader's size")
        for name in (reaction or {}).keys() - {one.name for one in followers}:
            raise FieldError(("candidate", "reaction"), unknown("follower", name, [one.name for one in followers]))
        z = [entry for (entry,) in action]
        for one in followers if reaction is not None else ():
            if one.name not in (reaction or {}):
                raise FieldError(
                    ("candidate", "reaction"), f"has no action for '{one.name}'; give one for each follower"
                )
            assert reaction is not None
            check_shape(
                ("candidate", "reaction", one.name), reaction[one.name], (one.size, 1), "like that follower's size"
            )
            z += [entry for (entry,) in reaction[one.name]]
        for one in self.player if reaction is not None else [leader]:
            for number, (row, (limit,)) in enumerate(zip(one.C or (), one.d or (), strict=True), start=1):
                if (excess := sum(a * b for a, b in zip(row, z, strict=False)) - limit) > 0:
                    amount = f"{float(excess):.3g}{rounding_caveat(excess, max(map(abs, (limit, *z))))}"
                    message = f"breaks constraint {number} of '{one.name}' by {amount}; move it inside"
                    raise FieldError(("candidate", "action" if one is leader else "reaction"), message)
        for one in (one for one in followers if one.C and one.d):
            C = Matrix.rational(one.C or ())
            room = Matrix.rational(one.d or ()) - C.picked(columns=range(leader.size)) @ Matrix.rational(action)
            if Polyhedron(C.picked(columns=self.spans[one.name]), room).point() is None:
                raise FieldError(("candidate", "action"), f"leaves '{one.name}' no action that meets its constraints")
        return self
