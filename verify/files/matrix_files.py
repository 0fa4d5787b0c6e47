"""Arrays in `.npy`, `.npz`, `.mat` and CSV files beside a case. Nothing is ever unpickled."""

import io
import math
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify.files import csv_files
from lemmalab.verify.files.csv_files import Layout
from lemmalab.verify.files.numbers import TooLarge

LARGEST_FILE = 32 * 2**20
_TEXT = (".csv", ".tsv", ".txt")
_KEYS = ("file", "name", *(each.name for each in fields(Layout)))
Check = Callable[[int], None]  # refuses a count of entries


@dataclass(frozen=True)
class Reference:
    """A table such as `{file = "m.npz", name = "A"}`."""

    file: str
    name: str | None
    layout: Layout


@dataclass(frozen=True)
class Array:
    """An array in the file's own type of number. If it is one reading of a CSV file, `keys` choose it."""

    cells: Any
    keys: Mapping[str, Any] = field(default_factory=dict)


def reference(table: Mapping[str, Any]) -> Reference:
    """Raises ValueError for a key or a value that has no meaning."""
    for key in table.keys() - set(_KEYS):
        raise ValueError(unknown("key", key, _KEYS))
    if not isinstance(table.get("file"), str) or not isinstance(table.get("name", ""), str):
        raise ValueError('write a reference to a file as {file = "m.npz", name = "A"}')
    for key in ("header", "row_labels"):
        if not isinstance(table.get(key, False), bool):
            raise ValueError(f"{key} must be true or false, with no quotes")
    if table.get("delimiter", ",") not in csv_files.DELIMITERS:
        raise ValueError(r'delimiter must be ",", ";", "\t" or " "')
    if table.get("decimal", ".") not in (".", ","):
        raise ValueError('decimal must be "." or ","')
    layout = Layout(**{key: value for key, value in table.items() if key not in ("file", "name")})
    return Reference(table["file"], table.get("name"), layout)


def read_arrays(folder: Path, reference: Reference, check: Check) -> list[Array]:
    """The array, or each that a CSV file may stand for. Raises ValueError."""
    file = reference.file
    path = folder / file.replace("\\", "/")
    try:
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError("is outside the case's folder; put it beside the case or in a folder below")
        if path.suffix.lower() not in (*_BINARY, *_TEXT):
            raise ValueError(f"must be one of {', '.join((*_BINARY, *_TEXT))}")
        if not path.is_file():
            raise ValueError("does not exist; its path starts from the case file's folder")
        if path.stat().st_size > LARGEST_FILE:
            raise TooLarge(f"is larger than the limit of {LARGEST_FILE >> 20} MB")
        if path.suffix.lower() in _TEXT:
            found = csv_files.readings(path.read_text(encoding="utf-8-sig"), reference.layout, check)
            return [Array(np.array(rows, dtype=object), keys) for rows, keys in found.items()]
        if reference.layout != Layout():
            raise ValueError("is not a CSV file, so it takes only the keys file and name")
        array = _BINARY[path.suffix.lower()](path, reference.name, check)
        if array.dtype.kind not in "iuf":
            raise ValueError(f"holds an array of {array.dtype}, not of real numbers")
        check(array.size)
        return [Array(np.array(array))]
    except UnicodeDecodeError:
        raise ValueError(f"{file}: is not UTF-8 text; save it as CSV UTF-8") from None
    except TooLarge as error:
        raise TooLarge(f"{file}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    except ImportError:
        raise
    except Exception as error:  # numpy and scipy meet a damaged file with errors of many types
        raise ValueError(f"{file}: cannot be read ({error}); save it again") from None


def _choose(name: str | None, names: Iterable[str]) -> str:
    options = list(names)
    if not options:
        raise ValueError("holds no array of numbers")
    if name is None and len(options) != 1:
        raise ValueError(f'holds {len(options)} arrays ({", ".join(options[:10])}); add name = "..." to choose one')
    if name is not None and name not in options:
        raise ValueError(unknown("array", name, options))
    return name or options[0]


def _npy(path: Path, name: str | None, check: Check) -> Any:
    return np.lib.format.open_memmap(path, mode="r")


def _npz(path: Path, name: str | None, check: Check) -> Any:
    with zipfile.ZipFile(path) as archive:
        member = archive.getinfo(_choose(name, (each.removesuffix(".npy") for each in archive.namelist())) + ".npy")
        if member.file_size > LARGEST_FILE:
            raise TooLarge(f"unpacks to more than the limit of {LARGEST_FILE >> 20} MB")
        return np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)


def _mat(path: Path, name: str | None, check: Check) -> Any:
    import scipy.io
    import scipy.sparse

    content = path.read_bytes()
    if content and b"\0" not in content[:128]:  # every binary header has a zero byte
        if b"# name:" in content[:1024]:
            raise ValueError("is in Octave's text format; save it with the option -v7")
        raise ValueError("is text, as from MATLAB's save -ascii; give it the ending .txt, or save it with -v7")
    version, _ = scipy.io.matlab.matfile_version(io.BytesIO(content))
    if version == 2:
        raise ValueError("is in MATLAB's v7.3 format; save it with the option -v7")
    if version == 1:
        # scipy cannot list a file that holds an object, but it can split it. It calls each object "None".
        parts = scipy.io.matlab.varmats_from_mat(io.BytesIO(content))
        variables = {key: part for key, part in parts if key not in ("", "None")}
        if name not in (None, *variables) and any(key == "None" for key, _ in parts):
            raise ValueError(f"{unknown('array', name, variables)} (of an object, save the matrices themselves)")
    else:
        variables = {key: io.BytesIO(content) for key, _, _ in scipy.io.whosmat(path)}
    chosen = _choose(name, variables)
    check(next(math.prod(shape) for key, shape, _ in scipy.io.whosmat(variables[chosen]) if key == chosen))
    array = scipy.io.loadmat(variables[chosen], variable_names=[chosen])[chosen]
    if array.dtype.hasobject:
        raise ValueError("holds a cell array, a structure or an object, not a real matrix")
    return array.toarray() if scipy.sparse.issparse(array) else array


_BINARY: dict[str, Callable[[Path, str | None, Check], Any]] = {".npy": _npy, ".npz": _npz, ".mat": _mat}
