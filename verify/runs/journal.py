"""The finished parts of a command that has not finished, so that it can resume.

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

from lemmalab import __version__
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.output import write_whole

_LIBRARIES = ("numpy", "scipy", "sympy", "mpmath", "python-flint", "cvxpy", "clarabel", "highspy", "numba")
_KEPT_FOR = 30 * 24 * 3600  # seconds


@cache
def versions() -> dict[str, str]:
    """Of all that a result depends on."""
    python = ".".join(map(str, sys.version_info[:3]))
    return {"lemmalab": __version__, "python": python, **{name: metadata.version(name) for name in _LIBRARIES}}


@cache
def source_digest() -> str:
    """Differs between any two states of lemmalab's code, also within one version."""
    root, digest = Path(__file__).parents[2], hashlib.sha256(__version__.encode())
    for path in sorted(
        path.relative_to(root).as_posix() for part in ("theory", "verify") for path in (root / part).rglob("*.py")
    ):
        digest.update(path.encode() + (root / path).read_text(encoding="utf-8").encode())
    return digest.hexdigest()


class Journal:
    """A part is found again only if its task, the code and the libraries' versions are all the same."""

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
        """With no folder to write in, the command still runs, but cannot resume."""
        with suppress(OSError, InvalidInput):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(path, hashlib.sha256(result).digest() + result)
            self.kept.add(path)

    def clear(self) -> None:
        """Forgets this command's parts, and those of commands that were given up long ago."""
        for path in self._folder.glob("*.part-done") if self.kept else ():
            with suppress(OSError):
                if path in self.kept or path.stat().st_mtime < time.time() - _KEPT_FOR:
                    path.unlink()


@cache
def _plugins() -> tuple[metadata.EntryPoint, ...]:
    return tuple(metadata.entry_points(group="lemmalab.families"))
