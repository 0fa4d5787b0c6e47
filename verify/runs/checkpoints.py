"""Checkpoints: the results of a command's finished tasks, from which it resumes after an interruption.

They are pickles, and so are kept only in the user's own cache folder, and never beside a case or a report.
"""

import hashlib
import os
import sys
import time
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import platformdirs

from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.output import write_whole
from lemmalab.verify.version import __version__

_LIBRARIES = ("numpy", "scipy", "sympy", "mpmath", "python-flint", "cvxpy", "clarabel", "highspy", "numba")
_KEPT_FOR = 30 * 24 * 3600  # seconds


@cache
def versions() -> dict[str, str]:
    """The versions of lemmalab, Python and the libraries that a result depends on."""
    python = ".".join(map(str, sys.version_info[:3]))
    return {"lemmalab": __version__, "python": python, **{name: metadata.version(name) for name in _LIBRARIES}}


@cache
def source_digest() -> str:
    """A hash of lemmalab's source files, which also tells apart two states of one version."""
    root, digest = Path(__file__).parents[2], hashlib.sha256(__version__.encode())
    for path in sorted(
        path.relative_to(root).as_posix() for part in ("theory", "verify") for path in (root / part).rglob("*.py")
    ):
        digest.update(path.encode() + (root / path).read_text(encoding="utf-8").encode())
    return digest.hexdigest()


class Checkpoints:
    """One file for each finished task, named by a hash of the task, the source and the libraries' versions."""

    def __init__(self) -> None:
        self._folder = Path(os.environ.get("LEMMALAB_CACHE") or platformdirs.user_cache_dir("lemmalab")) / "unfinished"
        self.kept: set[Path] = set()

    def path(self, task: object) -> Path:
        """Where the task's result belongs."""
        import joblib

        plugins = [(each.value, each.dist and each.dist.version) for each in _plugins()]
        return self._folder / f"{joblib.hash((source_digest(), versions(), plugins, task), 'sha1')}.part-done"

    def read(self, path: Path) -> bytes | None:
        """The result, unless it is absent or damaged."""
        with suppress(OSError):
            stored = path.read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                self.kept.add(path)
                return stored[32:]
        return None

    def write(self, path: Path, result: bytes) -> None:
        """Stores the result with its checksum. If the cache cannot be written, the command just cannot resume."""
        with suppress(OSError, InvalidInput):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(path, hashlib.sha256(result).digest() + result)
            self.kept.add(path)

    def clear(self) -> None:
        """Deletes this command's checkpoints, and any that are older than 30 days."""
        for path in self._folder.glob("*.part-done") if self.kept else ():
            with suppress(OSError):
                if path in self.kept or path.stat().st_mtime < time.time() - _KEPT_FOR:
                    path.unlink()


@cache
def _plugins() -> tuple[metadata.EntryPoint, ...]:
    return tuple(metadata.entry_points(group="lemmalab.families"))
