"""`check`, `falsify` and `recheck`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from rich.text import Text

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify.cli import evidence
from lemmalab.verify.cli.reply import Reply, progress
from lemmalab.verify.engine import certificate, errors
from lemmalab.verify.engine.batch import check_files
from lemmalab.verify.engine.case_files import BUNDLED, find_cases, load_case, locate
from lemmalab.verify.engine.check import Checked, Request, exit_code
from lemmalab.verify.engine.falsify import falsify as falsify_claim
from lemmalab.verify.engine.family import catalogue, claims_named
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.journal import versions
from lemmalab.verify.engine.witness import saved_witness
from lemmalab.verify.engine.workers import Workers
from lemmalab.verify.report import overview, records
from lemmalab.verify.report.text import wrapped


def requested(claims: Sequence[str], seed: int, budget: int | None, out: Path | None, *, drop: bool = False) -> Request:
    """What the options ask for."""
    return Request(tuple(claims), Options(seed, budget), certify=out is not None, out=out, drop=drop)


def check(paths: Sequence[Path], request: Request, workers: Workers, *, verbose: bool) -> Reply:
    """Judges the claims, and writes the files of each case as soon as it is done."""
    files, brief = find_cases(paths or [BUNDLED]), not (paths or verbose or request.claims)
    with ExitStack() as stack:
        checked = check_files(files, request, workers, lambda parts: stack.enter_context(progress(parts)))
        return _reply(checked, request, verbose=verbose, brief=brief)


def falsify(subject: str, request: Request, workers: Workers, *, verbose: bool) -> Reply:
    """Searches the statements at a path, or the instances of a bundled claim's family."""
    path = locate(Path(subject))
    if os.path.exists(path) or path.suffix.lower() == ".toml" or path.name != subject:
        if os.path.isfile(path) and not load_case(path).family.written:
            raise errors.InvalidInput(
                f"{path}: is one instance, so `lemmalab check` judges it; falsify takes a statement or a claim's id"
            )
        return check([path], replace(request, claims=("claim",)), workers, verbose=verbose)
    if request.drop:
        raise errors.InvalidInput("--drop leaves out the lines of a statement's `assume`; name a statement file")
    forms = claims_named(subject)
    request = replace(request, options=replace(request.options, saved=saved_witness(subject, None, request.out)))

    def searched() -> Iterator[Checked]:
        for family, claim in forms:
            result = falsify_claim(family, claim, request, workers, advance)
            yield Checked(claim.id, f"a search over instances of {family.model}", (result,), ())
            if result.verdict.word == "refuted":
                break

    with progress(None) as advance:
        return _reply(searched(), request, verbose=verbose)


def _reply(pending: Iterator[Checked], request: Request, *, verbose: bool, brief: bool = False) -> Reply:
    checked, written, outdated, out = [], [], [], request.out
    if out:
        evidence.prepare(out)
    for each in pending:
        checked.append(each)
        saved = [evidence.save(out, each.name, result) if out else [] for result in each.results]
        outdated += evidence.set_aside(out, each, {name for names in saved for name in names}) if out else []
        written += saved
    failures = [failure for each in checked for failure in each.failures]
    met = [claim for each in checked for claim in each.claims]
    failures += [
        errors.InvalidInput(unknown("claim", claim, dict.fromkeys([*catalogue(), *met])))
        for claim in request.claims
        if claim not in met and not failures and claim not in catalogue()
    ]
    results = [records.result(result) for each in checked for result in each.results]
    record = {
        "versions": versions(),
        "seed": request.options.seed,
        "results": [{**result, "files": names} for result, names in zip(results, written, strict=True)],
    }
    reply = Reply(
        record,
        list(overview.lines(checked, verbose=verbose, brief=brief)) if results or not failures else [],
        code=exit_code(checked),
        failures=failures,
    )
    if out is None or not results:
        return reply
    evidence.write_reports(out, checked, request, reply)
    names = [name for each in written for name in each]
    count = sum(name.endswith(".cert.json") for name in names)
    listed = [
        f"{count} certificate{'s' * (count != 1)}",
        *(name for name in names if not name.endswith(".cert.json")),
        "report.html",
        "report.tex",
    ]
    lines = [*reply.lines, wrapped(f"Wrote {', '.join(listed)} and results.json to {out}.")]
    lines += [wrapped(f"These were about earlier data, and now end in .old: {', '.join(outdated)}")] * bool(outdated)
    return replace(reply, lines=lines)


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
