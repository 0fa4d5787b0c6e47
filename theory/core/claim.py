"""A claim: what a paper says, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from lemmalab.theory.core.conclusions import Conclusion, Fact
from lemmalab.theory.core.source import Source, Standing
from lemmalab.theory.core.terms import Symbol, Term

Kind = Literal["theorem", "false in general", "property"]


@dataclass(frozen=True)
class Hypothesis:
    """A condition of a claim, with its statement in words."""

    text: str
    condition: Conclusion


def given(*facts: Symbol) -> tuple[Hypothesis, ...]:
    """The hypotheses that these yes-or-no quantities are true."""
    return tuple(Hypothesis(each.meaning, Fact(each)) for each in facts)


@dataclass(frozen=True)
class Twin:
    """A deliberately wrong variant of a claim, which the same check must catch: another conclusion or setting."""

    change: str
    conclusion: Conclusion | None = None
    setting: Mapping[Symbol, Term] = field(default_factory=dict)


@dataclass(frozen=True)
class Claim:
    """Under the hypotheses, read in order, the conclusion holds.

    `setting` replaces the formulas of some symbols, as a repaired lemma replaces a parameter.
    `reading` lists what we fixed where the source is silent or departs from; it goes into every verdict's scope.
    `shown` are reported beside the verdict, such as a prescribed sample size.
    """

    id: str
    title: str
    statement: str
    kind: Kind
    standing: Standing
    source: Source | None
    hypotheses: tuple[Hypothesis, ...]
    conclusion: Conclusion
    twins: tuple[Twin, ...]
    setting: Mapping[Symbol, Term] = field(default_factory=dict)
    reading: tuple[str, ...] = ()
    shown: tuple[Symbol, ...] = ()
    rests_on: tuple["Claim", ...] = ()

    def altered(self, twin: Twin) -> "Claim":
        """The wrong twin, as a claim of its own."""
        return replace(
            self,
            title=f"{self.title}, but {twin.change}",
            conclusion=twin.conclusion or self.conclusion,
            setting={**self.setting, **twin.setting},
            twins=(),
        )
