"""The forms that a hypothesis or a conclusion can take. The kernel decides each by its type."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Index, Operand, Symbol, Term, term


@dataclass(frozen=True)
class Relation(Proposition):
    """A comparison to decide, entry by entry. Its left side is observed in the model, and its right is the bound.

    `simulated` is a floating-point run of the observed side: it is shown, and can raise suspicion but nothing more.
    `trivial` is a bound that holds with no theory; a bound at or above it is vacuous.
    `attained` says that the two sides may be equal, which balls cannot show: narrow balls that overlap then support it.
    `because` is an argument that implies the relation, such as an enclosed root and a checked identity; `argued` sets
    it. Where the balls overlap, it certifies the relation if it is itself certified.
    A `minor` relation heads the verdict only if it decides it.
    `witness` is a quantity whose JSON values show why it fails, such as a better strategy.
    """

    sign: Literal["<", "<=", "=="]
    label: str = ""
    simulated: Term | None = None
    trivial: Term | None = None
    attained: bool = False
    minor: bool = False
    witness: Symbol | None = None
    because: Argument | None = None


@dataclass(frozen=True)
class Fact:
    """A yes-or-no quantity is true. Its symbol's meaning is the statement."""

    symbol: Symbol


@dataclass(frozen=True)
class AllOf:
    """Every part holds. If they are read `in_order`, none is looked at after one that does not."""

    parts: tuple[Conclusion, ...]
    in_order: bool = False


@dataclass(frozen=True, kw_only=True)
class Argument(AllOf):
    """Premises and checked identities that together imply the relation with these `sides`, and no other.

    `summary` goes into the scope of a verdict that rests on it.
    """

    sides: tuple[Term, str, Term]
    summary: str


@dataclass(frozen=True)
class AnyOf:
    """Some part holds."""

    parts: tuple[Conclusion, ...]


@dataclass(frozen=True)
class Provided:
    """The body holds if the condition does. Where the condition is false, the body is left out."""

    condition: Conclusion
    body: Conclusion


@dataclass(frozen=True)
class ForEach:
    """The body holds for each member of an index."""

    index: Index
    body: Conclusion


@dataclass(frozen=True)
class ForAll:
    """The body holds for all values of the variables. It is tried at the exact points that `trials` lists."""

    variables: tuple[Symbol, ...]
    trials: Symbol
    body: Conclusion


@dataclass(frozen=True)
class AtWitness:
    """A statement's body at the sizes of one witness, with the JSON value of each variable there.

    If there are unnamed constants, the witness has values for them too, and only a failure of `refuting` counts.
    `classes` has the kind of each variable that is a function, an operator or a set.
    """

    values: Mapping[Symbol, Any]
    body: Conclusion
    witness: Mapping[str, Any]
    classes: Mapping[Symbol, str]
    refuting: Conclusion | None = None


@dataclass(frozen=True)
class Universal:
    """A user's statement holds at every point. It is tried at the JSON witnesses that `trials` lists.

    `at` raises ValueError for one that is not a point. The value of `proof` is a checker's theorem, or None.
    """

    at: Callable[[Mapping[str, Any]], AtWitness]
    trials: Symbol
    proof: Symbol


@dataclass(frozen=True)
class Given:
    """The body holds where some symbols have these values, or those in the mapping that a quantity gives."""

    values: Mapping[Symbol, Any] | Symbol
    body: Conclusion


@dataclass(frozen=True)
class Instantiated:
    """The body is a user's statement on one instance, where the statement's `proof` settles sides that balls cannot.

    If the body leaves out a part of the instance, `gap` says which, and only the proof can certify it.
    """

    body: Conclusion
    proof: Symbol
    gap: str = ""


@dataclass(frozen=True)
class WithProbability:
    """The body, whose observed sides are random, holds with probability at least 1 - `failure`."""

    failure: Term
    body: Conclusion


@dataclass(frozen=True)
class InExpectation:
    """The mean of the relation's random observed side obeys its bound."""

    relation: Relation


@dataclass(frozen=True)
class Derived:
    """The derivation that `build` computes is right, on every instance."""

    build: Callable[[], Derivation]


Conclusion: TypeAlias = (
    Relation
    | Fact
    | AllOf
    | AnyOf
    | Provided
    | ForEach
    | ForAll
    | Universal
    | Given
    | Instantiated
    | WithProbability
    | InExpectation
    | Derived
)


def below(left: Operand, right: Operand, label: str = "") -> Relation:
    """left < right."""
    return Relation(term(left), "<", term(right), label)


def at_most(left: Operand, right: Operand, label: str = "") -> Relation:
    """left <= right."""
    return Relation(term(left), "<=", term(right), label)


def up_to(left: Operand, right: Operand, label: str = "", witness: Symbol | None = None) -> Relation:
    """left <= right, where the two may be equal."""
    return Relation(term(left), "<=", term(right), label, attained=True, witness=witness)


def equal(left: Operand, right: Operand, label: str = "") -> Relation:
    """left = right."""
    return Relation(term(left), "==", term(right), label, attained=True)


def argued(relation: Relation, summary: str, *parts: Conclusion) -> Relation:
    """The relation, with an argument for a tie. Its parts are read in order, so cheap premises come first."""
    sides = relation.left, relation.sign, relation.right
    return replace(relation, because=Argument(parts, in_order=True, sides=sides, summary=summary))


def all_of(*parts: Conclusion) -> AllOf:
    """Every part holds."""
    return AllOf(parts)
