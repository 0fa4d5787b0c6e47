"""A case: exact data, the claims about it, and the verdicts expected of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Universal
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language import lemma
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.family import Family, Quantity
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.kernel.verdict import Word

Unsolved = Literal["none", "undecided"]
ROUNDED = "the data hold binary floats, which are read exactly, so their rounding may be the cause"


@dataclass(frozen=True)
class Written:
    """A claim that a user wrote, with the quantities that it needs.

    `heading` is its title in a document. Only a claim with `vars` has `proof` and `without`.
    `proof` looks for one. `without` drops the assumption at a position.
    """

    claim: Claim
    heading: str
    quantities: tuple[Quantity, ...]
    statement: Statement
    proof: Callable[[], list[Derivation] | None] | None = None
    without: Callable[[int], "Written"] | None = None

    @property
    def universal(self) -> bool:
        """Whether it is about all values of its variables, so that a search can refute it."""
        return isinstance(self.claim.conclusion, Universal)


@dataclass(frozen=True)
class Case:
    """A model's data, with the claims about them and the verdicts that are expected.

    `written` are the user's own claims, which were read from the keys in `claim_keys`. `notes` go into the scope of
    every verdict. The data are `rounded` if they hold a binary float such as 0.1, which is not exactly what was meant.
    `unsolved` is the value of `solution` under `[expect]`, if there is one.
    """

    name: str
    title: str
    family: Family
    data: Any
    expect: Mapping[str, Word]
    notes: tuple[str, ...]
    written: tuple[Written, ...] = ()
    claim_keys: Mapping[str, Any] = field(default_factory=dict)
    rounded: bool = False
    unsolved: Unsolved | None = None

    @property
    def claims(self) -> tuple[Claim, ...]:
        """The family's claims, then the user's."""
        return (*self.family.claims, *(each.claim for each in self.written))

    @property
    def universal_claims(self) -> tuple[str, ...]:
        """The ids of the user's claims that have variables."""
        return tuple(each.claim.id for each in self.written if each.universal)

    @property
    def precisions(self) -> tuple[int, ...]:
        """The working precisions to try, in bits."""
        return self.family.precisions

    @property
    def usual_claims(self) -> tuple[Claim, ...]:
        """The claims to judge when none is named. Those about a candidate solution need the case to give one."""
        return tuple(claim for claim in self.claims if claim.id not in self.family.candidates or self.asks(claim))

    def asks(self, claim: Claim) -> bool:
        """Whether the case itself asks for the claim: by expecting a verdict, writing it, or offering a candidate."""
        offered = self.family.candidates.get(claim.id)
        return claim.id in self.expect or claim.standing == "yours" or bool(offered and offered(self.data))

    def claim(self, identifier: str) -> Claim:
        """The claim with this id."""
        claims = {claim.id: claim for claim in self.claims}
        if identifier not in claims:
            raise InvalidInput(f"{self.name}: {unknown('claim', identifier, claims)}")
        return claims[identifier]

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """The family's quantities, and those that the user's claims add."""
        return (*self.family.quantities, *(quantity for each in self.written for quantity in each.quantities))

    def _repr_markdown_(self) -> str:
        """For notebooks: the claims that the user wrote."""
        return "\n\n".join(
            [f"**{lemma.as_text(self.title)}**", *(lemma.markdown(each.statement) for each in self.written)]
        )

    def document(self) -> dict[str, Any]:
        """The data as JSON values, which `parse_case` reads back exactly. It refers to no file."""
        data = self.data.model_dump(by_alias=True, exclude_unset=True, mode="json")
        return {"model": self.family.model, **data, **self.claim_keys}
