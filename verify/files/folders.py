"""Finding files below a folder, through links."""

import os
from pathlib import Path

from lemmalab.verify.errors import InvalidInput


def identity(file: Path) -> Path:
    """A canonical path, with links to folders resolved. A link to a file is kept, as other data may lie beside it."""
    return Path(os.path.realpath(file.parent), file.name)


def files_below(root: Path, ending: str, *, hidden: bool) -> list[Path]:
    """The files with this ending, in any letter case. Each folder is entered once, and through no link if possible.

    A broken link with no ending is listed too. It may have been a folder, so its reader should report it.
    """
    files, seen, waiting = [], set(), [root]
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            paths = sorted(path for path in folder.iterdir() if hidden or not path.name.startswith("."))
        except OSError as error:
            raise InvalidInput(f"{folder}: cannot be read ({error.strerror})") from None
        for path in paths:
            if os.path.isdir(path):
                waiting.insert(0 if path.is_symlink() else len(waiting), path)
            elif path.name.lower().endswith(ending) or not (path.suffix or os.path.exists(path)):
                files.append(path)
    return sorted(files)
