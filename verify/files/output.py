"""Writing files whole or not at all."""

import os
import re
import zlib
from pathlib import Path
from uuid import uuid4

from lemmalab.verify.errors import InvalidInput


def write_whole(path: Path, content: str | bytes) -> None:
    """Writes atomically, through a temporary file and a rename, so that a failure leaves the old content."""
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


def make_folder(path: Path) -> None:
    """Makes the folder for a command's output, so that a bad path is refused before the work and not after it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be made a folder ({error.strerror}); choose another place") from None


def file_name(text: str) -> str:
    """A safe file name for the text. If characters had to be replaced, a checksum keeps it distinct."""
    safe = re.sub(r"[^\w.-]+", "_", text).lstrip(".")[-100:]
    return safe if safe == text else f"{safe}-{zlib.crc32(text.encode(errors='replace')):08x}"


def certificate_name(case: str, claim: str) -> str:
    """The name of the file that holds a claim's certificate on a case."""
    return f"{file_name(case)}.{file_name(claim)}.cert.json"
