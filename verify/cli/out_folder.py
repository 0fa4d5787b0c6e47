"""The folder of `--out`: certificates, witnesses and the report."""

import glob
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lemmalab.theory.core.claim import Claim
from lemmalab.verify.cli.reply import Reply
from lemmalab.verify.engine.check import Checked, Request, Result
from lemmalab.verify.engine.rendering import SUFFIX
from lemmalab.verify.errors import InvalidInput, LemmalabError
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.files.certificate_files import read_certificate
from lemmalab.verify.files.output import certificate_name, file_name
from lemmalab.verify.files.ownership import OutputFolder
from lemmalab.verify.files.witness import witness_stem
from lemmalab.verify.report import records
from lemmalab.verify.runs.checkpoints import versions

_REPORTS = ("results.json", "report.html", "report.tex")


def prepare(out: Path, cases: Iterable[tuple[str, Iterable[Claim]]]) -> OutputFolder:
    """Opens the folder, and refuses before any work if a report or a certificate would replace a file of the user's.

    A user's own witness file is not refused here, since it may only be replayed and not written.
    """
    folder = OutputFolder(out)
    folder.reserve(*_REPORTS, *(certificate_name(name, claim.id) for name, claims in cases for claim in claims))
    return folder


def save(folder: OutputFolder, case: str, result: Result, failures: list[LemmalabError]) -> list[str]:
    """Writes a result's certificate and witness, and returns the names of those files that could be written."""
    stem, written = file_name(case) if result.instance else witness_stem(case, result.claim), []
    files = {stem + ending: text for ending, text in (result.rendering.files if result.rendering else {}).items()}
    if result.certificate:
        files[certificate_name(result.case, result.claim)] = records.stored(result.certificate)
    for name, text in files.items():
        try:
            folder.write(name, text)
            written.append(name)
        except InvalidInput as error:
            if not (name.endswith(SUFFIX) and result.search.get("replayed")):  # the user's own witness was used
                failures.append(error)
    return written


def _outdated(certificates: Sequence[Path], case: Checked) -> Iterator[Path]:
    """The certificates of this case whose data differ from the case file's present data."""
    if not (certificates and case.path):
        return
    try:
        current = load_case(case.path).document()
    except InvalidInput:
        return
    for path in certificates:
        with suppress(InvalidInput):
            stored = read_certificate(path)
            if stored["name"] == case.name and stored["case"] != current:
                yield path


def set_aside(folder: OutputFolder, case: Checked, written: Collection[str]) -> None:
    """Renames to `.old` the files about an earlier version of this case. Its JSON witness stays, to be replayed."""
    stem = file_name(case.name)
    left = sorted(
        path for path in folder.path.glob(f"{glob.escape(stem)}.*") if path.name not in written and path.is_file()
    )
    old = list(_outdated([path for path in left if path.match("*.cert.json")], case))
    judged = {witness_stem(case.name, result.claim) for result in case.results}
    old += [path for path in left if path.name in {f"{x}.witness.{end}" for x in judged for end in ("tex", "py")}]
    for path in old:
        folder.set_aside(path.name)


def write_reports(folder: OutputFolder, checked: Sequence[Checked], request: Request, reply: Reply) -> None:
    """Writes the report as JSON, HTML and LaTeX."""
    from lemmalab.verify.report.contents import build_report
    from lemmalab.verify.report.html import to_html
    from lemmalab.verify.report.latex import to_latex

    folder.write("results.json", records.stored(reply.document()))
    report = build_report(checked, request.options.seed, request.options.budget, versions())
    folder.write("report.html", to_html(report))
    folder.write("report.tex", to_latex(report))
