"""Writing files whole or not at all."""

import os
import re
import zlib
from pathlib import Path
from uuid import uuid4

from lemmalab.verify.engine.errors import InvalidInput


def write_whole(path: Path, content: str | bytes) -> None:
    """Writes beside the target and renames, so that a failure leaves what was there before."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid4().hex}.part"
    try:
        if target.exists() and not target.is_file():
            raise InvalidInput(f"{path}: is not a regular file; name a file to write")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be written ({error.strerror}); choose another place") from None


def refuse_foreign(path: Path, start: str) -> None:
    """Raises if the file holds something, and does not begin as the pattern says that ours do."""
    if not os.path.isfile(path):
        return
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(4096)
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be read ({error.strerror}); choose another place") from None
    if head.strip() and not re.match(start, head):
        raise InvalidInput(f"{path}: was not written by lemmalab; choose another place, or move it first")


def make_folder(path: Path) -> None:
    """Makes the folder for a command's output, so that a bad path is refused before the work and not after it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be made a folder ({error.strerror}); choose another place") from None


def file_name(text: str) -> str:
    """A name that is safe as a file's, and differs whenever the text does."""
    safe = re.sub(r"[^\w.-]+", "_", text).lstrip(".")[-100:]
    return safe if safe == text else f"{safe}-{zlib.crc32(text.encode(errors='replace')):08x}"


def certificate_name(case: str, claim: str) -> str:
    """That of its file."""
    return f"{file_name(case)}.{file_name(claim)}.cert.json"
