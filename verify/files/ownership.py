"""Replacing only the files that lemmalab wrote, and that nobody has changed since.

Each folder that it writes in has a ledger, with a line for the digest and the name of each file. Lines are only added,
and before the file is written, so neither a crash nor a second run in the folder loses one.
"""

import hashlib
import os
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote

from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.output import make_folder, write_whole
from lemmalab.verify.files.signatures import recognised

LEDGER = ".lemmalab-written"
_LISTED, _FOUND = "wrote", "found"  # a file that was found may have been edited before that


def _digest(content: bytes) -> str:
    """A SHA-256 digest that ignores line endings, which git may change."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read(path: Path) -> bytes:
    """The file's content, which is empty if the file does not exist."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInput(f"{path}: is not a regular file; name a file to write")
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be read ({error.strerror}); choose another place") from None


class OutputFolder:
    """A folder to write in. `kept` has the new names of the files that were moved out of the way."""

    def __init__(self, path: Path) -> None:
        make_folder(path)
        if not os.access(path, os.W_OK):
            raise InvalidInput(f"{path}: cannot be written in; choose another place")
        self.path, self.kept = path, list[str]()
        lines = (line.split() for line in _read(path / LEDGER).decode(errors="replace").splitlines())
        self._entries = {(how, digest, unquote(name)) for how, digest, name in (x for x in lines if len(x) == 3)}
        self._unsaved: list[str] = []
        for name, content, certain in recognised(path, {name for _, _, name in self._entries}):
            self._enter(_LISTED if certain else _FOUND, content, name)

    def _enter(self, how: str, content: bytes, name: str) -> None:
        if (entry := (how, _digest(content), name)) not in self._entries:
            self._entries.add(entry)
            self._unsaved.append(f"{how} {entry[1]} {quote(name, errors='replace')}\n")

    def _origin(self, name: str) -> str | None:
        """`_LISTED` or `_FOUND` if the ledger has this content, and None for a user's file.

        A file that is absent or empty counts as listed, since replacing it loses nothing.
        """
        content = _read(self.path / name)
        if not content.strip():
            return _LISTED
        digest = _digest(content)
        return next((how for how in (_LISTED, _FOUND) if (how, digest, name) in self._entries), None)

    def reserve(self, *names: str) -> None:
        """Raises if one of these files is the user's."""
        for name in names:
            if self._origin(name) is None:
                edited = any(name == listed for _, _, listed in self._entries)
                what = "was changed after lemmalab wrote it" if edited else "was not written by lemmalab"
                raise InvalidInput(f"{self.path / name}: {what}; choose another place, or move it first")

    def write(self, name: str, content: str | bytes) -> None:
        """Raises if the file is the user's. A file that was only recognised by its signature is kept as a copy."""
        data = content.encode() if isinstance(content, str) else content
        if _digest(_read(self.path / name)) != _digest(data):
            self.reserve(name)
            if self._origin(name) == _FOUND:
                self._keep(name, _FOUND)
        self._put(_LISTED, data, name)

    def set_aside(self, name: str) -> None:
        """Gives the file the ending `.old`, unless it is the user's."""
        if how := self._origin(name):
            self._keep(name, how)
            (self.path / name).unlink()

    def _keep(self, name: str, how: str) -> None:
        names = (f"{name}.{number}.old" if number > 1 else f"{name}.old" for number in count(1))
        new = next(each for each in names if not os.path.isdir(self.path / each) and self._origin(each) == _LISTED)
        self._put(how, _read(self.path / name), new)
        self.kept.append(new)

    def _put(self, how: str, content: bytes, name: str) -> None:
        self._enter(how, content, name)
        try:
            with (self.path / LEDGER).open("a", encoding="ascii") as ledger:
                ledger.write("".join(self._unsaved))
        except OSError as error:
            raise InvalidInput(f"{self.path}: cannot be written ({error.strerror}); choose another place") from None
        self._unsaved.clear()
        write_whole(self.path / name, content)
