"""The folder of `--out`: certificates, witnesses and the report."""

import glob
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lemmalab.theory.latex.document import SIGNATURE
from lemmalab.verify.cli.reply import Reply
from lemmalab.verify.engine import certificate
from lemmalab.verify.engine.case_files import load_case
from lemmalab.verify.engine.check import Checked, Request, Result
from lemmalab.verify.engine.errors import InvalidInput
from lemmalab.verify.engine.journal import versions
from lemmalab.verify.engine.output import certificate_name, file_name, make_folder, refuse_foreign, write_whole
from lemmalab.verify.report import records

_STARTS = {
    "report.tex": re.escape(SIGNATURE),
    "report.html": r"(?s).*<title>lemmalab report</title>",
    "results.json": r'\{\s*"schema": \d+,\s*"versions": \{\s*"lemmalab"',
}


def prepare(out: Path) -> None:
    """Makes the folder. A referee's own report may have the name of ours, so that is refused before the work."""
    make_folder(out)
    for name, start in _STARTS.items():
        refuse_foreign(out / name, start)


def save(out: Path, case: str, result: Result) -> list[str]:
    """Writes a result's certificate and witness, and returns the files' names."""
    files = {
        file_name(case) + ending: text for ending, text in (result.exhibit.files if result.exhibit else {}).items()
    }
    if result.certificate:
        files[certificate_name(result.case, result.claim)] = records.stored(result.certificate)
    for name, text in files.items():
        write_whole(out / name, text)
    return list(files)


def _outdated(certificates: Sequence[Path], case: Checked) -> Iterator[Path]:
    if not (certificates and case.path):
        return
    try:
        current = load_case(case.path).document()
    except InvalidInput:
        return
    for path in certificates:
        with suppress(InvalidInput):
            stored = certificate.read_certificate(path)
            if stored["name"] == case.name and stored["case"] != current:
                yield path


def set_aside(out: Path, case: Checked, written: Collection[str]) -> list[str]:
    """Adds `.old` to the names of what speaks of this case's earlier data. The witness that is replayed stays."""
    stem = file_name(case.name)
    left = sorted(path for path in out.glob(f"{glob.escape(stem)}.*") if path.name not in written)
    old = list(_outdated([path for path in left if path.match("*.cert.json")], case))
    old += [path for path in left if case.results and path.name in (f"{stem}.witness.tex", f"{stem}.witness.py")]
    for path in old:
        path.replace(f"{path}.old")
    return [path.name for path in old]


def write_reports(out: Path, checked: Sequence[Checked], request: Request, reply: Reply) -> None:
    """In JSON, HTML and LaTeX."""
    from lemmalab.verify.report import dossier, page, paper

    write_whole(out / "results.json", records.stored(reply.document()))
    report = dossier.dossier(checked, request.options.seed, request.options.budget, versions())
    write_whole(out / "report.html", page.page(report))
    write_whole(out / "report.tex", paper.paper(report))
