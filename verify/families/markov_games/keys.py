"""The field types and checks that the four models' case files share."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import model_validator

from lemmalab.verify.files import numbers
from lemmalab.verify.files.fields import FieldError, Name, Real, Table, check_count, check_names, satisfying, whole
from lemmalab.verify.files.tensors import AS_TEXTS, MOST_ENTRIES, check_axes, tensor

MOST_STATES = 200
MOST_PLAYERS = 24  # of a dense table
_STRUCTURED = '; if rewards depend only on how many players pick each action, use model = "congestion-game"'


Discount = Annotated[Real, satisfying(lambda value: 0 <= value < 1, "be at least 0 and below 1")]
Law = Annotated[Any, tensor("[state]", laws=True), AS_TEXTS]
Policy = Annotated[Any, tensor("[state][action]", laws=True), AS_TEXTS]
Moves = Annotated[Any, tensor("[state][joint action][next state]", laws=True, advice=_STRUCTURED), AS_TEXTS]
Rewards = Annotated[Any, tensor("[state][joint action]", advice=_STRUCTURED), AS_TEXTS]
Features = Annotated[Any, tensor("[state and joint action][feature]"), AS_TEXTS]


class Agent(Table):
    """One `[[agent]]`, and the main keys of a `[[player]]`."""

    name: Name
    actions: Annotated[int, whole(1, MOST_ENTRIES)]
    reward: Rewards
    policy: Policy | None = None


class Tabulated(Table):
    """A model with a table over joint actions. One that is too large is refused before any table is read."""

    @model_validator(mode="before")
    @classmethod
    def _fits(cls, data: Any) -> Any:
        key, counts = "player" if "player" in cls.model_fields else "agent", []
        with suppress(KeyError, TypeError, ValueError):
            counts = [max(1, int(numbers.number(table["actions"]))) for table in data[key][:1000]]
        if len(counts) > MOST_PLAYERS or math.prod(counts) * len(counts) > MOST_ENTRIES:
            size = math.log10(math.prod(counts) * len(counts))
            raise FieldError(
                (key,),
                f"a dense game is limited to {MOST_PLAYERS} players and {MOST_ENTRIES} rewards, but this one has "
                f"{len(data[key])} players and at least 1e{int(size)} rewards{_STRUCTURED}",
            )
        return data


def check_members(key: str, members: Sequence[Any]) -> None:
    if not members:
        raise FieldError((key,), f"is empty; add a [[{key}]] table")
    check_names(key, members)


def check_tables(key: str, members: Sequence[Agent], P: Any) -> tuple[int, int]:
    """The numbers of states and of joint actions, if all shapes agree with them."""
    check_members(key, members)
    states, joint = len(P), math.prod(member.actions for member in members)
    check_count(("P",), states, MOST_STATES, "states")
    check_axes(("P",), P, (states, joint, states), "states, joint actions, next states")
    for k, member in enumerate(members):
        check_axes((key, k, "reward"), member.reward, (states, joint), "states by joint actions")
        check_axes((key, k, "policy"), member.policy, (states, member.actions), "states by its own actions")
    return states, joint


def check_interior(key: str, members: Sequence[Any], why: str) -> None:
    """Refuses a policy with a zero."""
    for k, member in enumerate(members):
        for state, row in enumerate(() if member.policy is None else member.policy):
            if not min(row) > 0:
                raise FieldError(
                    (key, k, "policy"),
                    f"row [{state}] gives action {row.argmin()} the probability 0 in state {state}, but {why}; "
                    "make every entry positive",
                )
