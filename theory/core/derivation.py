"""A derivation: steps, each with its rule and with how it was checked."""

from dataclasses import dataclass
from typing import Literal

Check = Literal["checked", "definition", "cited", "rejected"]


@dataclass(frozen=True)
class Step:
    """One step. `check` is set by the checker that made the step, never by hand."""

    rule: str
    check: Check
    side_conditions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Derivation:
    """Steps in order."""

    title: str
    steps: tuple[Step, ...]
