"""Reading the witness that an earlier run saved."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lemmalab.verify.engine.rendering import SUFFIX
from lemmalab.verify.files import numbers
from lemmalab.verify.files.case_files import read_json
from lemmalab.verify.files.output import file_name


def saved_witness(name: str, path: Path | None, out: Path | None = None) -> Mapping[str, Any] | None:
    """The witness in the output folder, or else the one beside the case file. The kernel checks it again."""
    places = [*([out / (file_name(name) + SUFFIX)] if out else []), *([path.with_suffix(SUFFIX)] if path else [])]
    found = next((read_json(place, "delete it to search again") for place in places if place.is_file()), None)
    return {key: _as_written(value) for key, value in found.items()} if isinstance(found, dict) else None


def _as_written(value: Any, depth: int = 0) -> Any:
    """Turns each number back into a rational string, in case an editor or a spreadsheet made it a decimal."""
    if isinstance(value, list) and depth < 2:
        return [_as_written(each, depth + 1) for each in value]
    with suppress(ValueError):
        return str(numbers.number(value))
    return value
