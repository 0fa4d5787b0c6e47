"""A derivation: steps, each with its rule and with how it was checked, and the prose and tables between them.

Steps are made by `theory.proof.builder.Proof`, which sets `check`. They are never written by hand.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal

from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.propositions import Proposition, Sign
from lemmalab.theory.core.source import Source
from lemmalab.theory.core.terms import Term

# checked: follows by machine from the definitions and the steps that it uses. definition: names something new.
# rule: follows on paper by the rule named. cited: taken from elsewhere, or assumed. rejected: the check failed.
Check = Literal["checked", "definition", "rule", "cited", "rejected"]


@dataclass(frozen=True)
class Step:
    """One statement. `rule` is plain text, `conditions` are taken for granted, and `uses` numbers earlier steps."""

    number: int
    statement: Proposition
    rule: str
    check: Check
    conditions: tuple["Prose", ...] = ()
    uses: tuple[int, ...] = ()
    assumed: bool = False

    @property
    def side_conditions(self) -> tuple[str, ...]:
        """The conditions in plain text."""
        return tuple(
            each.filled(plain(part) if isinstance(part, Term) else str(part) for part in each.parts)
            for each in self.conditions
        )


@dataclass(frozen=True)
class Prose:
    """A paragraph. The template is our own LaTeX; each `@` in it takes one part, and a `str` part stays plain text."""

    template: str
    parts: tuple[Term | Proposition | Step | Source | str, ...] = ()

    def filled(self, texts: Iterable[str]) -> str:
        """The template with these texts for its parts."""
        first, *others = self.template.split("@")
        return first + "".join(text + after for text, after in zip(texts, others, strict=True))


def condition(template: str, *parts: Term) -> Prose:
    """A side condition. It is also shown as plain text, so its template holds no LaTeX."""
    return Prose(template, parts)


@dataclass(frozen=True)
class Heading:
    """The start of a part of a derivation, in plain text."""

    text: str


@dataclass(frozen=True)
class Table:
    """Formulas side by side. The first column names the rows."""

    header: tuple[str, ...]
    rows: tuple[tuple[Term | str, ...], ...]


Block = Step | Prose | Heading | Table


@dataclass(frozen=True)
class Derivation:
    """Blocks in reading order."""

    title: str
    blocks: tuple[Block, ...]

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(block for block in self.blocks if isinstance(block, Step))

    def right_side(self, left: Term, sign: Sign = ":=") -> Term:
        """The other side of the first step that has this left side and sign."""
        for step in self.steps:
            if (step.statement.left, step.statement.sign) == (left, sign):
                return step.statement.right
        raise KeyError(f"no step of {self.title!r} says {plain(left)} {sign} ...")


def deferred(module: str, function: str, **changes: Any) -> Callable[[], Derivation]:
    """A function of a family's module. The checker of proofs is slow to load, and waits until it is called."""
    return cache(lambda: getattr(import_module(f"lemmalab.theory.families.{module}"), function)(**changes))
