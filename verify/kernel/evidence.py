"""Values that are not numbers: established facts, and what is proved about a random quantity."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lemmalab.verify.kernel.scalars import Scalar


@dataclass(frozen=True)
class Finding:
    """A yes or a no, with the reason in words and, as JSON values, what shows it."""

    holds: bool
    reason: str = ""
    witness: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Chance:
    """What is proved about a random number X that is never negative.

    Each of `events` is named, and fails with at most the probability given. Where all of them occur, `floor` <= X <=
    `ceiling`. With `cap` = (a, b), the probability of X <= t is at most a + b t for every t >= 0. Any of the three
    may be missing; `why` then says what stood in the way.
    """

    events: Mapping[str, Scalar]
    ceiling: Scalar | None = None
    floor: Scalar | None = None
    cap: tuple[Scalar, Scalar] | None = None
    why: str = ""
