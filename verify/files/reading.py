"""Validating a case whose files may each be read in several ways."""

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
    """The context of validation: where matrix files lie (None forbids them), and notes that go into the scope.

    `files` has the readings of each file met, and `choices` which to take, if not the first. `rounded` is as in a case.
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


def settled(validate: Callable[[Reading], T], first: Reading) -> tuple[T, Reading]:
    """The data under the one choice of readings that the model accepts. If it accepts none, the first one's fault."""
    valid: list[tuple[T, Reading]] = []
    fault = None
    try:
        valid.append((validate(first), first))
    except ValidationError as error:
        fault = error
    doubtful = {file: arrays for file, arrays in first.files.items() if len(arrays) > 1}
    if math.prod(map(len, doubtful.values())) > _MOST_COMBINATIONS:
        raise InvalidInput("\n  ".join(doubts(first)))
    for choice in product(*(range(len(arrays)) for arrays in doubtful.values())):
        if any(choice):
            reading = Reading(first.folder, first.files, dict(zip(doubtful, choice, strict=True)))
            with suppress(ValidationError):
                valid.append((validate(reading), reading))
    if fault and not valid:
        raise fault
    left = {file: sorted({reading.choices.get(file, 0) for _, reading in valid}) for file in doubtful}
    if len(valid) > 1:
        unsettled = (_doubt(file, [doubtful[file][k] for k in own]) for file, own in left.items() if len(own) > 1)
        raise InvalidInput("\n  ".join(unsettled))
    for file, (k,) in left.items():
        if k:
            keys = _keys(doubtful[file][k], doubtful[file])
            valid[0][1].notes.append(f"{file.file} fits the model only with {keys}, and was read so")
    return valid[0]


def doubts(reading: Reading) -> list[str]:
    """A line for each file that may have been meant otherwise, to follow a fault in the case."""
    lines = [_doubt(file, arrays) for file, arrays in reading.files.items() if len(arrays) > 1]
    for file, (array, *_) in reading.files.items():
        pairs = array.keys.get("delimiter") == "," and array.cells.shape[1] == 2 and not file.layout.delimiter
        if pairs and all(a.denominator == b.denominator == 1 and b >= 0 for a, b in array.cells):
            lines.append(f'{file.file}: was read as two columns; if its commas mark decimals, add decimal = ","')
    return lines


def _keys(array: Array, among: Sequence[Array]) -> str:
    """The keys that set one reading apart from the others, as TOML."""
    differing = (key for key, value in array.keys.items() if any(other.keys[key] != value for other in among))
    return ", ".join(f"{key} = {json.dumps(array.keys[key])}" for key in differing)


def _doubt(file: Reference, arrays: Sequence[Array]) -> str:
    causes = {
        "delimiter": "it has two marks that may separate its entries",
        "header": "its first row may be labels or numbers",
        "row_labels": "its first column may be labels or numbers",
    }
    cause = next(text for key, text in causes.items() if len({array.keys[key] for array in arrays}) > 1)
    options = (f"{_keys(each, arrays)} for {' by '.join(map(str, each.cells.shape))}" for each in arrays)
    return f"{file.file}: is ambiguous, since {cause}; beside its key file, add {'; or '.join(options)}"
