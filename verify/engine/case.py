"""A case: exact data, the claims about it, and the verdicts expected of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Universal
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language import lemma
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.latex.claims import Span
from lemmalab.verify.engine.family import Family, Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.kernel.proofs.claims import Provable
from lemmalab.verify.kernel.verdict import Verdict, Word

Unsolved = Literal["none", "undecided"]
SHORT_FORM = "claim"  # the id of a claim whose keys stand at the top of its file
ROUNDED = "the data hold binary floats, which are read exactly, so their rounding may be the cause"


@dataclass(frozen=True)
class Rendering:
    """`markdown` is for a notebook. `files` maps the ending of each witness file to its text.

    A claim about a model's solution has its own `mathematics` for a report. If it is refuted, `derived` has the
    model's equations for the same quantities, as they are typed.
    """

    markdown: str = ""
    files: Mapping[str, str] = field(default_factory=dict)
    mathematics: tuple[Span, ...] = ()
    derived: tuple[str, ...] = ()


@dataclass(frozen=True)
class Written:
    """A claim that a user wrote, with the quantities that it needs.

    `heading` is its title in a document, and `budget` that of its search, if the file sets one. `uses` and `steps` are
    the ids of what its author's proof rests on. Only a claim with `vars` has the other fields.
    `proof` looks for one, as JSON data. `without` drops the assumption at a position. Given a proof, `as_proved` has
    the statement with no upper end to any size that needs none, and `printed` the proof for a reader; that also takes
    the LaTeX by which to cite other claims. `rendered` renders a verdict with its proof, if that is not done as usual.
    A `remark` follows a statement that does not declare all its symbols.
    """

    claim: Claim
    heading: str
    quantities: tuple[Quantity, ...]
    statement: Statement
    source: str = ""
    budget: int | None = None
    uses: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    proof: Callable[[], Any] | None = None
    without: Callable[[int], "Written"] | None = None
    as_proved: Callable[[Any], Statement] | None = None
    printed: Callable[[Any, Mapping[str, str]], Derivation] | None = None
    provable: Provable | None = None
    rendered: Callable[[Verdict, View, Any, Sequence[Span]], Rendering] | None = None
    remark: str = ""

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
    def stated(self) -> tuple[Written, ...]:
        """The user's claims, without the steps of their proofs."""
        steps = {name for each in self.written for name in each.steps}
        return tuple(each for each in self.written if each.claim.id not in steps)

    def own(self, claim: Claim) -> Written | None:
        """The claim as the user wrote it; None for one of the family's."""
        return next((each for each in self.written if each.claim is claim), None)

    @cached_property
    def rests_on(self) -> Mapping[str, tuple[str, ...]]:
        """For each of the user's claims, the ids of all that its author's proof uses, directly or not."""
        found: dict[str, tuple[str, ...]] = {}
        for each in self.written:
            below = (other for name in (*each.uses, *each.steps) for other in (*found.get(name, ()), name))
            found[each.claim.id] = tuple(dict.fromkeys(below))
        return found

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """The family's quantities, and those that the user's claims add. No variable takes a name from the family."""
        taken = {each.symbol.name for each in self.family.quantities}
        added = (quantity for each in self.written for quantity in each.quantities)
        return (*self.family.quantities, *(each for each in added if each.symbol.name not in taken))

    def _repr_markdown_(self) -> str:
        """For notebooks: the claims that the user wrote."""
        parts = [f"**{lemma.as_text(self.title)}**"]
        for each in self.stated:
            heading = [] if each.heading == self.title else [f"*{lemma.as_text(each.heading)}*"]
            parts += [*heading, lemma.markdown(each.statement)]
        return "\n\n".join(parts)

    def document(self) -> dict[str, Any]:
        """The data as JSON values, which `parse_case` reads back exactly. It refers to no file."""
        data = self.data.model_dump(by_alias=True, exclude_unset=True, mode="json")
        return {"model": self.family.model, **data, **self.claim_keys}
