"""Recognising lemmalab's files by their content, where no ledger lists them: in a copied folder, or an older one."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lemmalab.theory.latex.document import SIGNATURE
from lemmalab.verify.engine.rendering import witness_text

_RESULTS = r'\{\s*"schema": \d+,\s*"versions": \{\s*"lemmalab"'
_EXPERIMENT = r'\{\s*"schema": \d+,\s*("case": ".*",\s*"seed": \d+,\s*"vary"|"seed": \d+,\s*"experiments")'
_SCRIPT = "# A counterexample from lemmalab"
_STARTS = (
    re.escape(SIGNATURE),
    r"(?s).*<title>lemmalab report</title>",
    r'\{\s*"schema": \d+,\s*"lemmalab": ',
    _RESULTS,
    _EXPERIMENT,
    _SCRIPT,
)
# These files have no mark of their own, but are written together with one that has.
_COMPANIONS = {_EXPERIMENT: (".png", ".csv"), _SCRIPT: (".json", ".tex")}


def recognised(folder: Path, listed: Collection[str]) -> Iterator[tuple[str, bytes, bool]]:
    """Yields each such file's name and content, and whether that content is certainly as lemmalab wrote it."""
    found: dict[str, str | None] = {}
    for path in (path for ending in ("tex", "html", "json", "py") for path in folder.glob(f"*.{ending}")):
        if path.name in listed or not os.path.isfile(path):
            continue
        with suppress(OSError, ValueError, LookupError, TypeError):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                head = file.read(4096)
            for start in (start for start in _STARTS if re.match(start, head)):
                for ending in (path.suffix, *_COMPANIONS.get(start, ())):
                    found.setdefault(path.with_suffix(ending).name, None)
                if start == _RESULTS:
                    found.update(_witnesses(json.loads(path.read_bytes())["results"]))
    for name, text in found.items():
        if name not in listed and os.path.isfile(folder / name):
            with suppress(OSError):
                yield name, (folder / name).read_bytes() if text is None else text.encode(), text is not None


def _witnesses(results: list[dict[str, Any]]) -> Iterator[tuple[str, str | None]]:
    """The witness files that `results.json` lists, each with the text that was written if the results hold it."""
    for result in results:
        texts = {}
        if "witness_script" in result:
            texts = {".json": witness_text(result["witness"]), ".tex": result["witness_latex"]}
            texts[".py"] = result["witness_script"]
        for path in map(Path, result["files"]):
            if path.stem.endswith(".witness"):
                yield path.name, texts.get(path.suffix)
