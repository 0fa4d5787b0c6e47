"""What a checked proof gives, and what all checkers share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import InitVar, dataclass
from typing import Any, Protocol, TypeVar

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork

T = TypeVar("T")
CHECKER = object()  # the key that makes a theorem; only the checkers import it
_MOST_WORK = 20 * SECOND
_MALFORMED = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, AssertionError, RecursionError)


class Rejected(Exception):
    """A proof does not show what it is offered for."""


@dataclass(frozen=True)
class Theorem:
    """A checker has accepted a proof, by this `method`. The result holds under the `side_conditions`.

    `rules` names the rules of the table that it cites, and `unused` has the hypotheses that it does not need.
    """

    method: str
    side_conditions: tuple[str, ...]
    maker: InitVar[object]
    rules: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()

    def __post_init__(self, maker: object) -> None:
        if maker is not CHECKER:
            raise TypeError("only a checker makes theorems")


class Goal(Protocol):
    """Something to prove."""

    def check(self, proof: Any, budget: Budget) -> None:
        """Raises unless the proof shows it."""


def require(holds: object, fault: str) -> None:
    """Rejects the proof unless something holds."""
    if not holds:
        raise Rejected(fault)


def picked(items: Sequence[T], position: Any) -> T:
    """The item that a proof names by its position."""
    require(type(position) is int and 0 <= position < len(items), "it names something that does not exist")
    return items[position]


def check_one(goals: Sequence[Goal], proof: Any, budget: Budget) -> None:
    """Checks a proof of one of several goals, any of which will do. It is the goal's position and then its proof."""
    position, own = proof
    picked(goals, position).check(own, budget)


@contextmanager
def checking() -> Iterator[Budget]:
    """The budget of one check. A proof that is malformed, or would pass it, is rejected like any other."""
    try:
        yield Budget(_MOST_WORK)
    except OutOfWork:
        raise Rejected("checking it takes more work than is allowed") from None
    except _MALFORMED as error:
        raise Rejected("it is not laid out as a proof") from error
