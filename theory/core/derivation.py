"""A derivation: steps, each with its justification, and the prose and tables between them.

Steps are written by `theory.proof.builder.Proof`. Nothing here is trusted: `theory.checkers` reads what a step says and
how it is justified, and checks its proofs again.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Literal, Protocol

from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.propositions import Proposition, Sign
from lemmalab.theory.core.source import Source
from lemmalab.theory.core.terms import Index, Symbol, Term
from lemmalab.theory.core.traversal import is_call

# checked: follows by machine from the definitions and the steps that it uses. definition: names something new.
# rule: follows on paper by the rule named. cited: taken from elsewhere, or assumed. rejected: the check failed.
Check = Literal["checked", "definition", "rule", "cited", "rejected"]
_SIGN_WORDS = {"<": "positive", "<=": "not negative", "<<": "positive semidefinite"}


@dataclass(frozen=True)
class Definition:
    """The left side names this formula, which equals the right side. If that is to be shown, it is `derived`.

    A `stated` formula is the one that is evaluated, taken as it stands.
    """

    formula: Term
    derived: bool = False
    stated: bool = False


@dataclass(frozen=True)
class Solution:
    """The left side names a solution of the step's equation."""


@dataclass(frozen=True)
class Identification:
    """The equation that defined the left side is the one that the right side, such as a `dare`, solves."""


@dataclass(frozen=True)
class Identity:
    """The sides are equal by the equations used, and by the definitions of all symbols but those in `keep`."""

    keep: Collection[Symbol] = ()


@dataclass(frozen=True)
class Stacking:
    """The equation used, for all members of an index at once: stacked ("above") or on a block "diagonal"."""

    index: Index
    operation: str


@dataclass(frozen=True)
class Bound:
    """The difference of two scalars has its sign, once the bounds used are put in, in their order."""


@dataclass(frozen=True)
class Square:
    """The right side less the left is the square of `root`, in a semidefinite `weight`."""

    root: Term
    weight: Term


@dataclass(frozen=True)
class Growth:
    """The left side, with these `formulas` put in, is of the order of the right as the `small` ones vanish."""

    formulas: Mapping[Symbol, Term]
    small: Sequence[Symbol]


@dataclass(frozen=True)
class Deduction:
    """It follows from the steps used by a proof that `theory.deduction` checks; with an index, term by term."""

    termwise: Index | None = None


@dataclass(frozen=True)
class Induction:
    """A sequence starts at `first`, each update takes `now` to `next`, and `count` updates lead to `last`.

    The steps used hold at every update, and symbols that they do not define keep their values throughout.
    """

    first: Term
    now: Symbol
    next: Symbol
    last: Symbol
    count: Symbol


@dataclass(frozen=True)
class Unchecked:
    """No machine checks it here: it follows on paper by a "rule", or is "cited" or "assumed".

    A citation may repeat its `source`, a step of another derivation.
    """

    kind: Literal["rule", "cited", "assumed"]
    source: "Step | None" = None


Justification = (
    Definition | Solution | Identification | Identity | Stacking | Bound | Square | Growth | Deduction | Induction
) | Unchecked


@dataclass(frozen=True)
class Prose:
    """A paragraph. The template is our own LaTeX; each `@` in it takes one part, and a `str` part stays plain text."""

    template: str
    parts: tuple["Term | Proposition | Step | Source | str", ...] = ()

    def filled(self, texts: Iterable[str]) -> str:
        """The template with these texts for its parts."""
        first, *others = self.template.split("@")
        return first + "".join(text + after for text, after in zip(texts, others, strict=True))


@dataclass(frozen=True)
class SideCondition(Prose):
    """Something that is taken for granted, in words with no LaTeX; and as a proposition, if it can be one."""

    proposition: Proposition | None = None

    @property
    def text(self) -> str:
        """In plain text."""
        return self.filled(plain(part) if isinstance(part, Term) else str(part) for part in self.parts)


def condition(template: str, *parts: Term) -> SideCondition:
    """A side condition that only words can state."""
    return SideCondition(template, parts)


def in_words(needed: Proposition) -> SideCondition:
    """A proposition from an operation's domain, as a paper says it: "A is stable" for spectral_radius(A) < 1."""
    if needed.sign == "<=" and is_call(needed.left, "abs"):
        return SideCondition("@ is at most @ in size", (needed.left.operands[0], needed.right), needed)
    subject, words = needed.right, _SIGN_WORDS.get(needed.sign, "a whole number")
    if needed.sign == "==" and needed.left.shape:
        subject, words = needed.left, "symmetric"
    elif is_call(needed.left, "spectral_radius"):
        subject, words = needed.left.operands[0], "stable"
    elif needed.sign == "<" and is_call(subject, "lambda_min"):
        subject, words = subject.operands[0], "positive definite"
    elif needed.sign == "<" and is_call(subject, "abs", "entrywise_abs"):
        subject, words = subject.operands[0], "not zero"
        if is_call(subject, "det"):
            subject, words = subject.operands[0], "invertible"
    return SideCondition(f"@ is {words}", (subject,), needed)


class Attempt(Protocol):
    """The work on one step. It is done when first asked for, so that a stored proof is replayed with no prover."""

    @property
    def proofs(self) -> Any:
        """What the provers found, as JSON data; None if they failed."""

    @property
    def fault(self) -> str:
        """Why the provers failed or the checker refused; empty if the step stands."""

    @property
    def conditions(self) -> tuple[SideCondition, ...]:
        """All that the step takes for granted."""


@dataclass(frozen=True, eq=False)
class Step:
    """One proposition. `reason` is plain text, and `premises` number the earlier steps that it uses, in their order.

    `unknowns` are new symbols that stay arbitrary until this step or a later one fixes them. The equation may be the
    one that `gives` a quantity, whose name is not alone on its left.
    """

    number: int
    statement: Proposition
    reason: str
    justification: Justification
    attempt: Attempt
    premises: tuple[int, ...] = ()
    given: tuple[SideCondition, ...] = ()
    unknowns: tuple[Symbol, ...] = ()
    gives: str = ""

    @property
    def only_names(self) -> bool:
        """Whether it is a definition and nothing more."""
        kind = self.justification
        return isinstance(kind, Solution) or (isinstance(kind, Definition) and not kind.derived)

    @property
    def assumed(self) -> bool:
        """Whether it is a hypothesis."""
        return self.justification == Unchecked("assumed")

    @property
    def check(self) -> Check:
        """How it was checked."""
        if isinstance(self.justification, Unchecked):
            return "rule" if self.justification.kind == "rule" else "cited"
        if self.attempt.fault:
            return "rejected"
        return "definition" if self.only_names else "checked"

    @property
    def rule(self) -> str:
        """The reason, with the fault if the step was rejected."""
        return f"{self.reason}: {self.attempt.fault}" if self.check == "rejected" else self.reason

    @property
    def uses(self) -> tuple[int, ...]:
        """The premises in ascending order."""
        return tuple(sorted(set(self.premises)))

    @property
    def conditions(self) -> tuple[SideCondition, ...]:
        """All that it takes for granted."""
        return self.attempt.conditions

    @property
    def side_conditions(self) -> tuple[str, ...]:
        """The conditions in plain text."""
        return tuple(each.text for each in self.conditions)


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


@dataclass(frozen=True, eq=False)
class Derivation:
    """Blocks in reading order. The scalars in `positive` are taken to be so, wherever they occur.

    `legend` explains its marks in LaTeX, if the usual words would not be true of it.
    """

    title: str
    blocks: tuple[Block, ...]
    positive: tuple[Term, ...] = ()
    legend: str = ""

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return tuple(block for block in self.blocks if isinstance(block, Step))

    def right_side(self, left: Term, sign: Sign = ":=") -> Term:
        """The other side of the first step that has this left side and sign."""
        for step in self.steps:
            if (step.statement.left, step.statement.sign) == (left, sign):
                return step.statement.right
        raise KeyError(f"no step of {self.title!r} says {plain(left)} {sign} ...")


def deferred(module: str, function: str, **changes: Any) -> Callable[[], Derivation]:
    """A function of a family's module, which is not imported until it is called."""
    return cache(lambda: getattr(import_module(f"lemmalab.theory.families.{module}"), function)(**changes))
