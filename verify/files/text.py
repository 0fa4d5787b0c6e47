"""Reading a user's file as text or as JSON."""

import json
from pathlib import Path
from typing import Any

from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files import numbers
from lemmalab.verify.files.matrix_files import LARGEST_FILE


def read_text(path: Path) -> str:
    """The text of a user's file."""
    try:
        if path.is_dir():
            raise InvalidInput(f"{path}: is a folder; name one file in it")
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        raise InvalidInput(f"{path}: no such file or folder; check the path") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path}: is not UTF-8 text; save it with the encoding UTF-8") from None
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be read ({error.strerror})") from None
    if len(text) > LARGEST_FILE:
        raise InvalidInput(f"{path}: is larger than the limit of {LARGEST_FILE >> 20} MB")
    return text


def read_json(path: Path, advice: str) -> Any:
    """The JSON in a user's file."""
    try:
        return json.loads(read_text(path), parse_float=numbers.decimal)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path}: is not valid JSON ({error}); {advice}") from None
