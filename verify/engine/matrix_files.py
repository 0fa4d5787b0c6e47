"""Matrices in `.npy`, `.npz`, `.mat` and `.csv` files beside a case. Nothing is ever unpickled."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify.engine import numbers
from lemmalab.verify.engine.numbers import Rows

T = TypeVar("T")
LARGEST_FILE = 32 * 2**20
_STARTS_A_NUMBER = re.compile(r"[+\-−]?([0-9]|[.,][0-9]|nan$|inf$)|#[A-Z/0]+[!?]?$", re.IGNORECASE)


def read_matrix(folder: Path, file: str, name: str | None) -> tuple[Rows, bool]:
    """The rows, and whether the file held a flat list, which is given as a column. Raises ValueError."""
    return _read(folder, file, name, _from_array)


def read_array(folder: Path, file: str, name: str | None, check: Callable[[int], None]) -> Any:
    """The array with all its axes, in the file's own type of number. `check` is first given the count of entries."""

    def copied(array: Any) -> Any:
        if not _is_real(array):
            raise ValueError(f"holds an array of {array.dtype}, not of real numbers")
        check(array.size)
        return np.array(array)

    return _read(folder, file, name, copied)


def _read(folder: Path, file: str, name: str | None, convert: Callable[[Any], T]) -> T:
    path = folder / file.replace("\\", "/")
    try:
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError("is outside the case's folder; put it beside the case or in a folder below")
        reader = _READERS.get(path.suffix.lower())
        if reader is None:
            raise ValueError(f"must be one of {', '.join(_READERS)}")
        if not path.is_file():
            raise ValueError("does not exist; its path starts from the case file's folder")
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"is larger than the limit of {LARGEST_FILE >> 20} MB")
        return convert(reader(path, name))
    except UnicodeDecodeError:
        raise ValueError(f"{file}: is not UTF-8 text; save it as CSV UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    except ImportError:
        raise
    except Exception as error:  # numpy and scipy meet a damaged file with errors of many types
        raise ValueError(f"{file}: cannot be read ({error}); save it again") from None


def _choose(name: str | None, names: Iterable[str]) -> str:
    options = list(names)
    if name is None and len(options) != 1:
        raise ValueError(f'holds {len(options)} arrays ({", ".join(options[:10])}); add name = "..." to choose one')
    if name is not None and name not in options:
        raise ValueError(unknown("array", name, options))
    return name or options[0]


def _is_real(array: Any) -> bool:
    """A CSV file gives fractions as objects. No other reader lets an array of objects through."""
    return array.dtype.kind in "iufO" and array.dtype.itemsize <= 8


def _from_array(array: Any) -> tuple[Rows, bool]:
    if not _is_real(array) or array.ndim > 2:
        raise ValueError(f"holds a {array.ndim}-dimensional array of {array.dtype}, not a real matrix")
    numbers.check_entries(array.size)
    return numbers.rows_of((array if array.ndim == 2 else array.reshape(-1, 1)).tolist()), array.ndim == 1


def _npy(path: Path, name: str | None) -> Any:
    return np.lib.format.open_memmap(path, mode="r")


def _npz(path: Path, name: str | None) -> Any:
    with zipfile.ZipFile(path) as archive:
        member = archive.getinfo(_choose(name, (each.removesuffix(".npy") for each in archive.namelist())) + ".npy")
        if member.file_size > LARGEST_FILE:
            raise ValueError(f"unpacks to more than the limit of {LARGEST_FILE >> 20} MB")
        return np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)


def _mat(path: Path, name: str | None) -> Any:
    import scipy.io
    import scipy.sparse

    try:
        shapes = {key: shape for key, shape, _ in scipy.io.whosmat(path)}
    except NotImplementedError:
        raise ValueError("is in MATLAB's v7.3 format; save it with the option -v7") from None
    chosen = _choose(name, shapes)
    numbers.check_entries(math.prod(shapes[chosen]))
    array = scipy.io.loadmat(path, variable_names=[chosen])[chosen]
    if array.dtype.hasobject:
        raise ValueError("holds a cell array or a structure, not a real matrix")
    return array.toarray() if scipy.sparse.issparse(array) else array


def _csv(path: Path, name: str | None) -> Any:
    """Rows of text above the numbers, empty rows and empty columns are skipped. Semicolons allow decimal commas."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    last = next((line for line in reversed(lines) if re.search("[0-9]", line)), "")
    delimiter = next((mark for mark in ";\t," if mark in last), " ")
    table = [
        (position, [cell.strip() for cell in row])
        for position, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), start=1)
        if any(map(str.strip, row))
    ]
    while table and _is_heading(table[0][1], delimiter):
        del table[0]
    numbers.check_entries(sum(len(row) for _, row in table))
    columns = sorted({j for _, row in table for j, cell in enumerate(row) if cell})
    decimal_commas = delimiter in ";\t" and not any("." in cell for _, row in table for cell in row)
    cells = []
    for position, row in table:
        try:
            cells.append([_cell(row[j] if j < len(row) else "", decimal_commas) for j in columns])
        except ValueError as error:
            raise ValueError(f"line {position}: {error}") from None
    return np.array(numbers.rows_of(cells), dtype=object)


def _is_heading(row: list[str], delimiter: str) -> bool:
    if delimiter == " ":
        return not _STARTS_A_NUMBER.match(row[0])
    return not any(_STARTS_A_NUMBER.match(cell) for cell in row)


def _cell(text: str, decimal_commas: bool) -> Any:
    if not text:
        raise ValueError("a cell is empty; write 0 if that is meant")
    return numbers.number(text.replace(",", ".") if decimal_commas else text)


_READERS: dict[str, Callable[[Path, str | None], Any]] = {
    ".npy": _npy,
    ".npz": _npz,
    ".mat": _mat,
    ".csv": _csv,
}
