"""Values that are not numbers: established facts, points to try, and what is known of a random quantity."""

from collections.abc import Mapping, Sequence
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
class Trials:
    """Exact points from a search that is not trusted, which take `bits` of precision to decide.

    For a `ForAll` a point lists the variables' values, and for a user's statement it is a JSON witness.

    `doubt` is why the search cannot support the claim even if the points pass; `suspicion` is a violation that it saw
    but could not make exact. `report` holds JSON values about the search.
    """

    points: Sequence[Any]
    bits: int = 0
    notes: tuple[str, ...] = ()
    doubt: str = ""
    suspicion: str = ""
    report: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sample:
    """Independent draws of a random number, as many as was fixed beforehand. A run that diverged is infinite.

    A test may wrongly support with probability `level`, and wrongly reject with `level` over the number of `tests`.
    Every possible draw is promised to lie between `low` and `high`, where they are given.
    """

    draws: Sequence[float]
    level: Scalar
    tests: int = 1
    low: Scalar | None = None
    high: Scalar | None = None


@dataclass(frozen=True)
class Bracket:
    """A number that is only known to lie from `low` to `high`. If they do not decide a bound, `why` is the reason."""

    low: Scalar | None
    high: Scalar | None
    why: str


@dataclass(frozen=True)
class Chance:
    """What is proved about a random number X that is never negative.

    Each of `events` is named, and fails with at most the probability given. Where all of them occur, `floor` <= X <=
    `ceiling`. With `cap` = (a, b), the probability of X <= t is at most a + b t for every t >= 0. Any of the three
    may be missing; `why` then says what stood in the way, and `retry` whether more precision may remove it.
    """

    events: Mapping[str, Scalar]
    ceiling: Scalar | None = None
    floor: Scalar | None = None
    cap: tuple[Scalar, Scalar] | None = None
    why: str = ""
    retry: bool = False
