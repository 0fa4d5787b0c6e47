"""Witnesses outside a run: the one that was saved before, and the forms in which one is handed over."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.language import lemma
from lemmalab.theory.language.script import script
from lemmalab.verify.engine.case import Case
from lemmalab.verify.files import numbers
from lemmalab.verify.files.case_files import read_json
from lemmalab.verify.files.output import file_name
from lemmalab.verify.kernel.verdict import Verdict

SUFFIX = ".witness.json"


@dataclass(frozen=True)
class Exhibit:
    """The claim and its witness for a notebook, and the text of the witness's files by their endings."""

    markdown: str = ""
    files: Mapping[str, str] = field(default_factory=dict)


def saved_witness(name: str, path: Path | None, out: Path | None = None) -> Mapping[str, Any] | None:
    """The witness in the output folder, or else the one beside the case file. It is never trusted."""
    places = [*([out / (file_name(name) + SUFFIX)] if out else []), *([path.with_suffix(SUFFIX)] if path else [])]
    found = next((read_json(place, "delete it to search again") for place in places if place.is_file()), None)
    return {key: _as_written(value) for key, value in found.items()} if isinstance(found, dict) else None


def _as_written(value: Any, depth: int = 0) -> Any:
    """A number that an editor or a spreadsheet has turned into a decimal is a rational string again."""
    if isinstance(value, list) and depth < 2:
        return [_as_written(each, depth + 1) for each in value]
    with suppress(ValueError):
        return str(numbers.number(value))
    return value


def witness_text(witness: Mapping[str, Any]) -> str:
    """JSON, with a line for each variable."""
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in witness.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def exhibit(case: Case, claim: Claim, verdict: Verdict) -> Exhibit | None:
    """For a claim that the user wrote."""
    written = next((each for each in case.written if each.claim is claim), None)
    if written is None:
        return None
    shown, witness = written.shown(), dict(verdict.witness)
    if verdict.word != "refuted" or not case.family.written:
        return Exhibit(lemma.markdown(shown))
    values = r",\quad ".join(lemma.witness_formulas(shown, witness))
    files = {
        SUFFIX: witness_text(witness),
        ".witness.tex": lemma.counterexample(shown, witness),
        ".witness.py": script(written.statement, witness),
    }
    return Exhibit(f"{lemma.markdown(shown)}\n\nIt fails at\n\n$${values}$$", files)
