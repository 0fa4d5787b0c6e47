"""Reading the witnesses and proofs that an earlier run saved."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lemmalab.verify.engine.case import SHORT_FORM, Case
from lemmalab.verify.engine.rendering import SUFFIX
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files import numbers
from lemmalab.verify.files.output import certificate_name, file_name
from lemmalab.verify.files.text import read_json

_DEEPEST = 8  # levels of lists and objects in a witness


def witness_stem(case: str, claim: str) -> str:
    """What the names of a claim's witness files start with."""
    return file_name(case) if claim == SHORT_FORM else f"{file_name(case)}.{file_name(claim)}"


def saved_witnesses(case: Case, path: Path, out: Path | None = None) -> dict[str, Mapping[str, Any]]:
    """By claim: the witness in the output folder, or else the one beside the case file. The kernel checks it again."""
    found = {}
    for claim in case.universal_claims:
        beside = path.with_suffix(SUFFIX if claim == SHORT_FORM else f".{file_name(claim)}{SUFFIX}")
        if witness := saved_witness(*([out / (witness_stem(case.name, claim) + SUFFIX)] if out else []), beside):
            found[claim] = witness
    return found


def saved_proofs(case: Case, path: Path, out: Path | None = None) -> dict[str, Any]:
    """By claim: the proof in its certificate in the output folder, or else beside the case file.

    The kernel checks it again. A file that holds none is passed over.
    """
    found: dict[str, Any] = {}
    for claim in case.universal_claims:
        beside = path.with_name(certificate_name(path.stem, claim))
        for place in filter(Path.is_file, [*([out / certificate_name(case.name, claim)] if out else []), beside]):
            with suppress(InvalidInput, LookupError, TypeError):
                found.setdefault(claim, read_json(place, "")["proofs"][-1])
    return found


def saved_witness(*places: Path) -> Mapping[str, Any] | None:
    """The witness in the first of these files that exists."""
    found = next((read_json(place, "delete it to search again") for place in places if place.is_file()), None)
    return _as_written(found) if isinstance(found, dict) else None


def _as_written(value: Any, depth: int = 0) -> Any:
    """Turns each number back into a rational string, in case an editor or a spreadsheet made it a decimal."""
    if isinstance(value, dict) and depth < _DEEPEST:
        return {key: _as_written(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list) and depth < _DEEPEST:
        return [_as_written(each, depth + 1) for each in value]
    with suppress(ValueError):
        return str(numbers.number(value))
    return value
