"""A user's statement: for all values of the variables that satisfy every assumption, the claim holds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from lemmalab.theory.core.generators import Loop
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.definitions import SplitFamily, Use
from lemmalab.theory.language.variables import Variable, membership

Sign = Literal["<", "<=", "==", "<<"]


class StatementError(ValueError):
    """A fault in one line. `location` is its key, and its position if the key holds a list.

    `progress` says how far the reading got, so that of two attempts the one that got further can be reported.
    """

    def __init__(self, location: tuple[str | int, ...], message: str, progress: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.location, self.progress = location, progress


@dataclass(frozen=True)
class Link(Proposition):
    """One comparison, with its smaller side on the left and its definitions unfolded.

    Any other relation is the comparison `holds(relation) <= 0`. A link with `loops` is required of each pass;
    at given sizes it becomes one link for each, whose `origin` it is. `written` is the whole part of the line that it
    was read from, and is what gets printed: the links of one chain share it. `flipped` says that the larger side was
    written first.
    """

    sign: Sign
    text: str
    flipped: bool = False
    written: Term | None = field(default=None, compare=False, repr=False)
    loops: tuple[Loop, ...] = ()
    origin: Link | None = field(default=None, compare=False, repr=False)

    @property
    def is_logical(self) -> bool:
        """Whether it is a relation with no two sides."""
        return is_call(self.left, "holds")

    @property
    def relation(self) -> Term:
        """What it says of one pass of its loops, as a formula that is true or false."""
        if self.is_logical:
            return self.left.operands[0]
        difference = [self.right - self.left] if self.sign == "<<" else []
        return Call(self.sign, self.left, self.right, *difference)


Line = tuple[Link, ...]


@dataclass(frozen=True)
class Variant:
    """A statement as it reads where some integers are `fixed`, and each member of these families has its own name."""

    fixed: Mapping[str, int]
    families: tuple[SplitFamily, ...]
    statement: Statement


@dataclass(frozen=True)
class Statement:
    """`names` maps each unfolded formula of `let` to its name.

    `definitions` holds, in the order of their lines, each reading of a definition and each clause as it was written.
    If the members of a family differ in size, the statement itself is only printed, and its `variants` are judged.
    """

    variables: tuple[Variable, ...]
    assumptions: tuple[Line, ...]
    claim: Line
    names: Mapping[Term, str]
    definitions: tuple[Use | Term, ...]
    variants: tuple[Variant, ...] = ()
    instances: dict[Hashable, Statement] = field(default_factory=dict, init=False, compare=False, repr=False)

    def in_each_variant(self, change: Callable[[Statement], Statement]) -> Statement:
        """The statement with each of its variants changed."""
        return replace(self, variants=tuple(replace(each, statement=change(each.statement)) for each in self.variants))

    @property
    def constants(self) -> list[Variable]:
        """The variables that are unnamed constants."""
        return [each for each in self.variables if each.may_depend_on is not None]

    @property
    def links(self) -> list[Link]:
        """The links of the assumptions, and then those of the claim."""
        return [link for line in (*self.assumptions, self.claim) for link in line]

    @property
    def sides(self) -> list[Term]:
        """Both sides of every link."""
        return sides_of(*self.links)


def domain(variable: Variable) -> Iterator[Link]:
    """The comparisons that say that a value of the right shape belongs to the variable's kind and interval."""
    for each in membership(variable.symbol, variable.domain):
        yield Link(each.left, each.sign, each.right, f"{variable.symbol.name} is in its domain")  # type: ignore[arg-type]
