"""What deciding one condition gives, and how the outcomes of several combine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal

from lemmalab.theory.checkers.theorem import Theorem
from lemmalab.verify.kernel.scalars import Scalar

Status = Literal["holds", "fails", "undecided", "left out"]
Observed = Literal[
    "value", "upper bound", "lower bound", "simulated", "failure probability, at least", "failure rate", "mean", "truth"
]


@dataclass(frozen=True)
class Comparison:
    """One relation at one place, rounded for display. `observed_is` says what kind of number `observed` is.

    `enclosure` holds the ends of an observed side whose ball is too wide for its midpoint to be shown. A relation
    with no two sides, such as "a or b", is a "truth": nothing is observed, and its bound means nothing.
    """

    label: str
    place: tuple[str, ...]
    status: Status
    sign: str
    observed: Decimal | None
    observed_is: Observed
    bound: Decimal
    simulated: Decimal | None = None
    vacuous: bool = False
    shown: Mapping[str, Decimal] = field(default_factory=dict)
    enclosure: tuple[Decimal, Decimal] | None = None

    @property
    def shown_bound(self) -> Decimal | None:
        """The bound, if the relation has one."""
        return None if self.observed_is == "truth" else self.bound

    @property
    def ratio(self) -> Decimal | None:
        """observed / bound, where the bound is positive and small enough to be shown."""
        divides = self.bound > 0 and self.bound.is_finite()
        return self.observed / self.bound if self.observed is not None and divides else None


@dataclass(frozen=True)
class Outcome:
    """`rigorous` is false if a float or a search had a part in the status, and `universal` if no data had.

    `events` must all occur for a status of "holds" to be true; each fails with at most the probability given.
    `retry` says that more precision may change an undecided or unproved status, and `undefined` that a formula
    certainly has no value. `report` holds JSON values about a search. `width` bounds the difference of sides that
    were taken as equal because balls could not separate them.
    """

    status: Status
    rigorous: bool = True
    universal: bool = False
    reason: str = ""
    headline: Comparison | None = None
    comparisons: tuple[Comparison, ...] = ()
    witness: Mapping[str, Any] = field(default_factory=dict)
    events: Mapping[str, Scalar] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    retry: bool = False
    undefined: bool = False
    report: Mapping[str, Any] = field(default_factory=dict)
    width: Scalar | None = None
    side_conditions: tuple[str, ...] = ()
    theorem: Theorem | None = None  # that of a user's claim, if it is proved

    @property
    def is_tie(self) -> bool:
        """Whether it is undecided only because the enclosures of two sides overlap. A conjunction is so if all are."""
        return self.status == "undecided" and self.headline is not None

    @property
    def has_open_strict_comparison(self) -> bool:
        """Whether the sides of a strict inequality could not be separated."""
        return any(row.sign == "<" and row.status == "undecided" for row in self.comparisons)


def conjunction(parts: Sequence[Outcome]) -> Outcome:
    """The outcome of "all of these". One proved failure settles it, and otherwise the weakest part does."""
    shared: dict[str, Any] = {
        "comparisons": tuple(comparison for part in parts for comparison in part.comparisons),
        "side_conditions": tuple(dict.fromkeys(each for part in parts for each in part.side_conditions)),
        "notes": tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    }
    judged = [part for part in parts if part.status != "left out"]
    if not judged:
        return Outcome("left out", rigorous=all(part.rigorous for part in parts), **shared)
    open_parts = [part for part in judged if part.status != "holds"]
    if open_parts:
        worst = min(open_parts, key=lambda x: (x.status != "fails", not x.rigorous, not x.undefined, x.is_tie))
        settled = worst.status == "fails" and worst.rigorous
        return replace(worst, retry=not settled and any(part.retry for part in open_parts), **shared)
    headlines = [part.headline for part in judged if part.headline]
    return Outcome(
        "holds",
        rigorous=all(part.rigorous for part in parts),
        universal=all(part.universal for part in parts),
        reason="; ".join(dict.fromkeys(part.reason for part in judged if part.reason)),
        headline=max(headlines, key=_tightness, default=None),
        witness={key: value for part in judged for key, value in part.witness.items()},
        events={name: failure for part in judged for name, failure in part.events.items()},
        retry=any(part.retry for part in judged),
        width=max((part.width for part in judged if part.width is not None), default=None),
        **shared,
    )


def _tightness(comparison: Comparison) -> tuple[bool, float]:
    """Rounded, so that the first of several equal ratios is chosen on every machine."""
    return not comparison.vacuous, float(f"{comparison.ratio or 0:.6g}")


def disjunction(parts: Sequence[Outcome]) -> Outcome:
    """The outcome of "one of these". A part that is left out holds vacuously, and so is not a reason to hold."""
    holding = [part for part in parts if part.status == "holds"]
    if holding:
        return min(holding, key=lambda part: not part.rigorous)
    reason = "; ".join(part.reason for part in parts if part.reason)
    if all(part.status == "fails" for part in parts):
        witness = {key: value for part in parts for key, value in part.witness.items()}
        return Outcome("fails", rigorous=all(part.rigorous for part in parts), reason=reason, witness=witness)
    return Outcome("undecided", reason=reason, retry=any(part.retry for part in parts))
