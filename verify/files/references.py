"""References from a case to matrix files. A CSV file may have several readings, of which the model must accept one."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files import numbers
from lemmalab.verify.files.matrix_files import Array, Check, Reference, read_arrays, reference

T = TypeVar("T")
_MOST_COMBINATIONS = 1024


@dataclass
class Reading:
    """pydantic's context while a case is validated. Matrix files are looked for in `folder`; None forbids them.

    `files` caches the possible readings of each file, and `choices` selects one of them (by default the first).
    Validators add `notes` for the verdicts' scope, and set `rounded` on meeting a rounded binary float.
    """

    folder: Path | None
    files: dict[Reference, list[Array]] = field(default_factory=dict)
    choices: Mapping[Reference, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    rounded: bool = False


def array_in(table: Mapping[str, Any], reading: Reading | None, check: Check) -> Any:
    """The array that a table such as `{file = "m.csv"}` refers to. Raises ValueError."""
    wanted = reference(table)
    if reading is None or reading.folder is None:
        raise ValueError("a file cannot be referred to here; give the numbers themselves")
    if wanted not in reading.files:
        reading.files[wanted] = read_arrays(reading.folder, wanted, check)
    cells = reading.files[wanted][reading.choices.get(wanted, 0)].cells
    check(cells.size)
    reading.rounded = reading.rounded or (cells.dtype.kind == "f" and any(map(numbers.is_rounded, cells.flat)))
    return cells


def validate_unambiguously(validate: Callable[[Reading], T], first: Reading) -> tuple[T, Reading]:
    """Validates under every combination of the files' readings, and returns the data of the only valid one.

    If none is valid, it raises the first combination's error. If several are, it names the keys that would choose.
    """
    valid: list[tuple[T, Reading]] = []
    fault = None
    try:
        valid.append((validate(first), first))
    except ValidationError as error:
        fault = error
    ambiguous = {file: arrays for file, arrays in first.files.items() if len(arrays) > 1}
    if math.prod(map(len, ambiguous.values())) > _MOST_COMBINATIONS:
        raise InvalidInput("\n  ".join(ambiguities(first)))
    for choice in product(*(range(len(arrays)) for arrays in ambiguous.values())):
        if any(choice):
            reading = Reading(first.folder, first.files, dict(zip(ambiguous, choice, strict=True)))
            with suppress(ValidationError):
                valid.append((validate(reading), reading))
    if fault and not valid:
        raise fault
    left = {file: sorted({reading.choices.get(file, 0) for _, reading in valid}) for file in ambiguous}
    if len(valid) > 1:
        unsettled = (_ambiguity(file, [ambiguous[file][k] for k in own]) for file, own in left.items() if len(own) > 1)
        raise InvalidInput("\n  ".join(unsettled))
    for file, (k,) in left.items():
        if k:
            keys = _keys(ambiguous[file][k], ambiguous[file])
            valid[0][1].notes.append(f"{file.file} fits the model only with {keys}, and was read so")
    return valid[0]


def ambiguities(reading: Reading) -> list[str]:
    """A hint for each file that has another possible reading, to print after a validation error."""
    lines = [_ambiguity(file, arrays) for file, arrays in reading.files.items() if len(arrays) > 1]
    for file, (array, *_) in reading.files.items():
        pairs = array.keys.get("delimiter") == "," and array.cells.shape[1] == 2 and not file.layout.delimiter
        if pairs and all(a.denominator == b.denominator == 1 and b >= 0 for a, b in array.cells):
            lines.append(f'{file.file}: was read as two columns; if its commas mark decimals, add decimal = ","')
    return lines


def _keys(array: Array, among: Sequence[Array]) -> str:
    """The keys that set one reading apart from the others, as TOML."""
    differing = (key for key, value in array.keys.items() if any(other.keys[key] != value for other in among))
    return ", ".join(f"{key} = {json.dumps(array.keys[key])}" for key in differing)


def _ambiguity(file: Reference, arrays: Sequence[Array]) -> str:
    causes = {
        "delimiter": "it has two marks that may separate its entries",
        "header": "its first row may be labels or numbers",
        "row_labels": "its first column may be labels or numbers",
    }
    cause = next(text for key, text in causes.items() if len({array.keys[key] for array in arrays}) > 1)
    options = (f"{_keys(each, arrays)} for {' by '.join(map(str, each.cells.shape))}" for each in arrays)
    return f"{file.file}: is ambiguous, since {cause}; beside its key file, add {'; or '.join(options)}"
