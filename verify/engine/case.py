"""A case: exact data, the claims about it, and the verdicts expected of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language import lemma
from lemmalab.verify.engine.family import Family, Quantity, Written
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.kernel.verdict import Word

Unsolved = Literal["none", "undecided"]
ROUNDED = "the data hold binary floats, which are read exactly, so their rounding may be the cause"


@dataclass(frozen=True)
class Case:
    """`notes` go into the scope of every verdict. `written` are the user's own claims, and `added` their tables.

    The data are `rounded` if they hold a binary float such as 0.1, which is not exactly what was meant.
    `unsolved` is what `[expect]` says of the solution, if anything.
    """

    name: str
    title: str
    family: Family
    data: Any
    expect: Mapping[str, Word]
    notes: tuple[str, ...]
    written: tuple[Written, ...] = ()
    added: Mapping[str, Any] = field(default_factory=dict)
    rounded: bool = False
    unsolved: Unsolved | None = None

    @property
    def claims(self) -> tuple[Claim, ...]:
        """The family's, then the user's."""
        return (*self.family.claims, *(each.claim for each in self.written))

    @property
    def usual_claims(self) -> tuple[Claim, ...]:
        """Those that are judged when none is named: all but the ones about a candidate that the case does not offer."""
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
        """All that those claims can read."""
        return (*self.family.quantities, *(quantity for each in self.written for quantity in each.quantities))

    def _repr_markdown_(self) -> str:
        """For notebooks: the claims that the user wrote."""
        return "\n\n".join(
            [f"**{lemma.as_text(self.title)}**", *(lemma.markdown(each.shown()) for each in self.written)]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the data, and reads them again."""
        expect = {**self.expect, **({"solution": self.unsolved} if self.unsolved else {})}
        document = {**self.document(), "title": self.title, "expect": expect}
        return _rebuilt, (document, self.name, self.notes, self.rounded)

    def document(self) -> dict[str, Any]:
        """The data as JSON values, which `parse_case` reads back exactly. It refers to no file."""
        data = self.data.model_dump(by_alias=True, exclude_unset=True, mode="json")
        return {"model": self.family.model, **data, **self.added}


def _rebuilt(document: Mapping[str, Any], name: str, notes: tuple[str, ...], rounded: bool) -> Case:
    from lemmalab.verify.files.case_files import parse_case

    return replace(parse_case(document, name), notes=notes, rounded=rounded)
