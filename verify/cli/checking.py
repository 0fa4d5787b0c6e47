"""`check` and `recheck`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from rich.text import Text

from lemmalab import __version__
from lemmalab.verify.cli.reply import Reply, progress
from lemmalab.verify.engine import certificate, errors
from lemmalab.verify.engine.case import BUNDLED, find_cases
from lemmalab.verify.engine.check import Checked, Request, check_files, exit_code
from lemmalab.verify.engine.family import claim_named
from lemmalab.verify.engine.output import file_name, make_folder, write_whole
from lemmalab.verify.report import records, verdicts
from lemmalab.verify.report.text import wrapped


def check(
    paths: Sequence[Path], claims: Sequence[str], seed: int, jobs: int | None, out: Path | None, *, verbose: bool
) -> Reply:
    """Judges the claims, and writes the certificates of each case as soon as it is done."""
    request = Request(tuple(claim_named(claim)[1].id for claim in claims), seed, certify=out is not None)
    files = find_cases(paths or [BUNDLED])
    if out:
        make_folder(out)
    checked, written = [], []
    with progress(len(files)) as advance:
        for each in check_files(files, request, jobs or os.cpu_count() or 1, advance):
            checked.append(each)
            written += [_save(out, result.case, result.claim, result.certificate) for result in each.results]
            advance()
    results = [records.result(result) for each in checked for result in each.results]
    reply = Reply(
        {
            "lemmalab": __version__,
            "seed": seed,
            "results": [{**result, "certificate": name} for result, name in zip(results, written, strict=True)],
        },
        list(_lines(checked, verbose=verbose)),
        code=exit_code(checked),
        failures=[failure for each in checked for failure in each.failures],
    )
    if out is None or not results:
        return reply
    write_whole(out / "results.json", records.stored(reply.document()))
    write_whole(out / "report.txt", "".join(f"{line.plain}\n" for line in _lines(checked, verbose=True)))
    note = wrapped(f"Wrote {sum(map(bool, written))} certificates, report.txt and results.json to {out}.")
    return replace(reply, lines=[*reply.lines, note])


def _save(out: Path | None, case: str, claim: str, document: object) -> str | None:
    if out is None or not isinstance(document, dict):
        return None
    name = f"{file_name(case)}.{file_name(claim)}.cert.json"
    write_whole(out / name, records.stored(document))
    return name


def _lines(checked: Sequence[Checked], *, verbose: bool) -> Iterator[Text]:
    for each in checked:
        if each.results:
            yield from verdicts.case_table(each, verbose=verbose)
    if any(each.results for each in checked) or not any(each.failures for each in checked):
        yield from verdicts.summary(checked)


def recheck(paths: Sequence[Path]) -> Reply:
    """Rechecks each certificate. One that cannot be read stops no other."""
    files = [file for path in paths for file in (sorted(path.rglob("*.cert.json")) if path.is_dir() else [path])]
    results, lines, failures = [], [], list[errors.LemmalabError]()
    with progress(len(files)) as advance:
        for file in files:
            advance(file.name)
            try:
                found = certificate.recheck(certificate.read_certificate(file))
            except errors.InvalidInput as error:
                failures.append(error)
            except Exception as error:
                failures.append(errors.internal(error, str(file)))
            else:
                results.append({"file": str(file), **asdict(found), "scope": "; ".join(found.scope)})
                what = f"{found.claim} is {found.verdict} on {found.case}"
                line = (
                    f"accepted  {what}" if found.accepted else f"REJECTED  {file} says that {what}, but {found.reason}"
                )
                lines.append(wrapped(line, style="" if found.accepted else "red", hang=10))
            advance()
    accepted = sum(result["accepted"] for result in results)
    lines.append(Text(f"{accepted} of {len(files)} certificates accepted.", "bold"))
    code = errors.CONTRADICTED if accepted < len(results) else 0 if results else errors.UNDECIDED
    return Reply({"results": results}, lines, code=code, failures=failures)
