"""The claims that a case file states: `[[claim]]` tables that share the file's notation, or one claim at the top."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainValidator, StrictBool

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language.paper import PlacedLine, names, placed, read_lines
from lemmalab.theory.language.statement import StatementError
from lemmalab.verify.engine.case import SHORT_FORM, Case, Written
from lemmalab.verify.engine.family import NO_MODEL, Family
from lemmalab.verify.engine.vocabulary import CaseVocabulary
from lemmalab.verify.files.fields import Name, Table, whole
from lemmalab.verify.files.packs import Pack
from lemmalab.verify.statements import ClaimText, read_claim

MOST_CLAIMS = 200
MOST_STEPS = 50
_MOST_PACKS = 20


def _relations(value: Any) -> str | list[str]:
    if isinstance(value, list | tuple) and value and all(isinstance(each, str) for each in value):
        return list(value)
    if not isinstance(value, str):
        raise ValueError("must be text in quotes: a relation, or a list of one or more")
    return value


class _Shared(Table):
    """The keys that a file may set for all its claims, and each claim for itself."""

    vars: tuple[str, ...] = ()
    random: tuple[str, ...] = ()
    exists: tuple[str, ...] = ()
    let: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    source: str = ""
    budget: Annotated[int | None, whole(1)] = None


class _File(_Shared):
    """The keys that stand only at the top of a file, with the shared ones."""

    notation: tuple[Pack, ...] = Field((), max_length=_MOST_PACKS)

    @property
    def pack_lines(self) -> list[PlacedLine]:
        return [line for position, pack in enumerate(self.notation) for line in pack.lines(position)]


class _Claim(_Shared):
    """The keys of one claim."""

    claim: Annotated[str | list[str], PlainValidator(_relations)]
    steps: tuple[str, ...] = Field((), max_length=MOST_STEPS)
    uses: tuple[str, ...] = ()
    instance: StrictBool = False


class _ClaimTable(_Claim):
    """One `[[claim]]`."""

    id: Name
    title: str = ""


class _ShortForm(_File, _Claim):
    """A file with one claim, whose keys stand at the top."""


class _Paper(_File):
    """A file with `[[claim]]` tables."""

    claim: list[_ClaimTable] = Field(default_factory=list, max_length=MOST_CLAIMS)


def claim_keys(family: Family) -> list[str]:
    """The top-level keys in which a file of this model states its own claims."""
    return [key for key in _ShortForm.model_fields if key not in family.schema.model_fields]


def with_own_claims(case: Case, document: Mapping[str, Any], folder: Path | None) -> Case:
    """The case with the claims that the document states, whose own notation packs are in `folder`.

    Raises `ValidationError` or `StatementError`.
    """
    keys = {key: document[key] for key in claim_keys(case.family) if key in document}
    claims = keys.get("claim")
    stated: _Paper | _ShortForm
    if isinstance(claims, dict) or (isinstance(claims, list | tuple) and any(isinstance(x, dict) for x in claims)):
        for key in keys.keys() - _Paper.model_fields.keys():
            raise StatementError((key,), "belongs to one claim; move it into that claim's [[claim]] table")
        stated = _Paper.model_validate(keys, context=folder)
        written = _of_paper(case, stated)
    elif case.family is not NO_MODEL and keys in ({}, {"claim": []}):
        stated, written = _Paper.model_validate(keys), []
    else:
        stated = _ShortForm.model_validate(keys, context=folder)
        written = _with_steps(case, _text(stated, SHORT_FORM, case.title, (), stated.pack_lines), stated.steps, [])
    return replace(case, written=tuple(written), claim_keys=stated.model_dump(exclude_unset=True, mode="json"))


def _text(table: _Claim, name: str, heading: str, place: tuple[str | int, ...], shared: list[PlacedLine]) -> ClaimText:
    lines = (*shared, *placed(dict(table), *place, required=True))
    others = table.source, table.budget, table.uses, table.instance
    return ClaimText(name, heading, "", table.claim, (*place, "claim"), lines, *others)


def _with_owner(error: StatementError, paper: _Paper) -> StatementError:
    """The fault of a shared line, which may be that it uses a name of one claim."""
    first, _, marked = str(error).partition("\n")
    for table in paper.claim:
        for name in (name for line in placed(dict(table), required=True) for name in names(line.key, line.text)[0]):
            if re.match(rf"unknown \w+ '{re.escape(name)}'", first):
                advice = f"declare {name} at the top, or move this line into the claim"
                first = f"'{name}' belongs to the claim {table.id}, and a shared line cannot use it; {advice}"
    return error if first in str(error) else StatementError(error.location, f"{first}\n{marked}")


def _of_paper(case: Case, paper: _Paper) -> list[Written]:
    # A fault in a shared line is one even if no claim uses the line.
    try:
        if not case.family.in_formulas:
            lines = [*paper.pack_lines, *placed(dict(paper), required=True)]
            read_lines(lines, "0 == 0", ("claim",), CaseVocabulary(case))
    except StatementError as error:
        raise _with_owner(error, paper) from None
    shared, found = [*paper.pack_lines, *placed(dict(paper), required=False)], list[Written]()
    for position, table in enumerate(paper.claim):
        text = _text(table, table.id, table.title or table.id, ("claim", position), shared)
        text = replace(
            text, title=table.title, source=table.source or paper.source, budget=table.budget or paper.budget
        )
        try:
            found += _with_steps(case, text, table.steps, found)
        except StatementError as error:
            if error.location[0] == "claim":
                raise
            where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in error.location)
            raise StatementError(("claim", position), f"as it uses the file's {where}: {error}") from None
    return found


def _with_steps(case: Case, text: ClaimText, steps: Sequence[str], earlier: Sequence[Written]) -> list[Written]:
    """The steps of the claim's proof, and then the claim."""
    place, known = text.location[:-1], [claim.id for claim in (*case.family.claims, *(x.claim for x in earlier))]
    for position, name in enumerate(text.uses):
        if name not in known:
            advice = unknown("claim", name, known) if known else f"unknown claim '{name[:40]}'"
            raise StatementError((*place, "uses", position), f"a claim may use only earlier ones: {advice}")
    step_texts = list(_steps(text, steps))
    for each in (text, *step_texts):
        if each.id in known:
            raise StatementError((*place, "id"), f"'{each.id}' is already a claim's id; choose another")
    if text.instance and not case.family.in_formulas:
        raise StatementError((*place, "instance"), "is for a model with a [data] table, such as dynamic-game")
    return (case.family.read_claim or read_claim)(case, text, step_texts, earlier)


def _steps(text: ClaimText, steps: Sequence[str]) -> Iterator[ClaimText]:
    """A step has the claim's hypotheses, and only those of its other lines that it uses."""
    lines = tuple(replace(line, required=line.key == "assume") for line in text.lines)
    for number, step in enumerate(steps, start=1):
        title, location = f"step {number} of the proof of {text.id}", (*text.location[:-1], "steps", number - 1)
        name = f"{text.id}.step{number}"
        yield replace(text, id=name, heading=name, title=title, claim=step, location=location, lines=lines, uses=())
