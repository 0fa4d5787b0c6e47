"""The claims that a case file states: `[[claim]]` tables, or one claim whose keys stand at the top of a statement."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field

from lemmalab.theory.language.statement import StatementError
from lemmalab.verify.engine.case import Case, Written
from lemmalab.verify.engine.family import NO_MODEL, Family
from lemmalab.verify.files.fields import Name, Table
from lemmalab.verify.statements import ClaimText, read_claim

MOST_CLAIMS = 200


class _TopLevelClaim(Table):
    """The keys of a statement file. Its claim has the id `claim`."""

    vars: tuple[str, ...]
    let: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    claim: str

    def read(self, case: Case) -> tuple[Written, ...]:
        return (read_claim(case, ClaimText("claim", case.title, **dict(self))),)


class _ClaimTable(Table):
    """One `[[claim]]`."""

    id: Name
    claim: str
    let: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()


class _ClaimTables(Table):
    """All the `[[claim]]` tables of a case."""

    claim: list[_ClaimTable] = Field(default_factory=list, max_length=MOST_CLAIMS)

    def read(self, case: Case) -> tuple[Written, ...]:
        found: dict[str, Written] = {}
        for position, table in enumerate(self.claim):
            if table.id in found or any(table.id == claim.id for claim in case.family.claims):
                raise StatementError(("claim", position, "id"), f"'{table.id}' is already a claim's id; choose another")
            try:
                found[table.id] = read_claim(case, ClaimText(heading=table.id, **dict(table)))
            except StatementError as error:
                raise StatementError(("claim", position, *error.location), str(error)) from None
        return tuple(found.values())


def _layout(family: Family) -> type[_TopLevelClaim | _ClaimTables]:
    return _TopLevelClaim if family is NO_MODEL else _ClaimTables


def claim_keys(family: Family) -> list[str]:
    """The top-level keys in which a file of this model states its own claims."""
    return list(_layout(family).model_fields)


def with_own_claims(case: Case, document: Mapping[str, Any]) -> Case:
    """The case with the claims that the document states. Raises `ValidationError` or `StatementError`."""
    keys = {key: document[key] for key in claim_keys(case.family) if key in document}
    stated = _layout(case.family).model_validate(keys)
    return replace(case, written=stated.read(case), claim_keys=stated.model_dump(exclude_unset=True, mode="json"))
