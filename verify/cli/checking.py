"""`check`, `falsify` and `recheck`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path

from rich.text import Text

from lemmalab.verify import errors
from lemmalab.verify.cli import out_folder
from lemmalab.verify.cli.reply import Reply, kept_lines, progress
from lemmalab.verify.engine.check import Checked, Request, exit_code
from lemmalab.verify.engine.family import claims_named
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.rendering import SUFFIX
from lemmalab.verify.files.case_files import BUNDLED, find_cases, locate
from lemmalab.verify.files.certificate_files import read_certificate, recheck_certificate
from lemmalab.verify.files.folders import files_below, identity
from lemmalab.verify.files.output import file_name
from lemmalab.verify.files.ownership import OutputFolder
from lemmalab.verify.files.witness import saved_witness
from lemmalab.verify.report import overview, records
from lemmalab.verify.report.text import counted, wrapped
from lemmalab.verify.runs.batch import Loaded, check_files, load_files
from lemmalab.verify.runs.checkpoints import versions
from lemmalab.verify.runs.falsify import FOUND
from lemmalab.verify.runs.falsify import falsify as falsify_claim
from lemmalab.verify.runs.workers import Workers


def requested(claims: Sequence[str], seed: int, budget: int | None, out: Path | None, *, drop: bool = False) -> Request:
    """The request that the command's options describe."""
    return Request(tuple(claims), Options(seed, budget), certify=out is not None, out=out, drop=drop, gate=True)


def check(paths: Sequence[Path], request: Request, workers: Workers, *, verbose: bool) -> Reply:
    """Judges the claims, and writes the files of each case as soon as it is done."""
    loaded = load_files(find_cases(paths or [BUNDLED]), request)
    cases = [each for each in loaded if isinstance(each, Loaded)]
    chosen = [(each.case.name, request.chosen(each.case)) for each in cases]
    folder = out_folder.prepare(request.out, chosen) if request.out else None
    loaded += _unchecked_paths(paths, cases, request)
    with ExitStack() as stack:
        checked = check_files(loaded, request, workers, lambda parts: stack.enter_context(progress(parts)))
        brief = not (paths or verbose or request.claims)
        return _reply(stack.enter_context(closing(checked)), request, folder, verbose=verbose, brief=brief)


def _unchecked_paths(paths: Sequence[Path], cases: Sequence[Loaded], request: Request) -> Iterator[Checked]:
    """An error for each path at which nothing will be judged. Within a folder, `--claim` may leave cases out."""
    idle = {identity(each.path) for each in cases if each.path and not request.chosen(each.case)}
    for path in paths:
        files = find_cases([path]).values()
        if idle.issuperset(map(identity, files)):
            lacks = "has none of the claims that were asked for" if request.claims else "has no [[claim]]"
            why = lacks if files else "holds no case file"
            yield Checked(str(path), str(path), (), (errors.Unresolved(f"{path}: {why}, so nothing was checked"),))


def falsify(subject: str, request: Request, workers: Workers, *, verbose: bool) -> Reply:
    """Searches the statements at a path, or the instances of a bundled claim's family."""
    path = locate(Path(subject))
    if os.path.exists(path) or path.suffix.lower() == ".toml" or path.name != subject:
        loaded = load_files(find_cases([path]), Request())
        if all(isinstance(each, Loaded) and not each.case.universal_claims for each in loaded):
            raise errors.InvalidInput(
                f"{path}: holds no statement; falsify takes one or a claim's id, and `lemmalab check` judges instances"
            )
        claims = {claim: None for each in loaded if isinstance(each, Loaded) for claim in each.case.universal_claims}
        return check([path], replace(request, claims=tuple(claims)), workers, verbose=verbose)
    if request.drop:
        raise errors.InvalidInput("--drop leaves out the lines of a statement's `assume`; name a statement file")
    forms = claims_named(subject)
    saved = saved_witness(request.out / (file_name(subject) + SUFFIX)) if request.out else None
    request = replace(request, options=replace(request.options, saved=saved))

    def searched() -> Iterator[Checked]:
        for family, claim in forms:
            result = falsify_claim(family, claim, request, workers, advance)
            yield Checked(claim.id, f"a search over instances of {family.model}", (result,), ())
            if result.verdict.word == "refuted":
                break

    certified = [(name, [claim]) for family, claim in forms for name in (FOUND, family.model)]
    folder = out_folder.prepare(request.out, certified) if request.out else None
    with progress(None) as advance:
        return _reply(searched(), request, folder, verbose=verbose)


def _reply(
    pending: Iterator[Checked],
    request: Request,
    folder: OutputFolder | None,
    *,
    verbose: bool,
    brief: bool = False,
) -> Reply:
    checked, written, faults = [], [], list[errors.LemmalabError]()
    for each in pending:
        checked.append(each)
        saved = [out_folder.save(folder, each.name, result, faults) if folder else [] for result in each.results]
        if folder:
            out_folder.set_aside(folder, each, {name for names in saved for name in names})
        written += saved
    failures = [*(failure for each in checked for failure in each.failures), *faults]
    results = [records.result(result) for each in checked for result in each.results]
    record = {
        "versions": versions(),
        "seed": request.options.seed,
        "results": [{**result, "files": names} for result, names in zip(results, written, strict=True)],
    }
    reply = Reply(
        record,
        list(overview.lines(checked, verbose=verbose, brief=brief)) if results else [],
        code=exit_code(checked),
        failures=failures,
    )
    if folder is None or not results:
        return reply
    out_folder.write_reports(folder, checked, request, reply)
    names = [name for each in written for name in each]
    count = sum(name.endswith(".cert.json") for name in names)
    listed = [
        counted(count, "certificate"),
        *(name for name in names if not name.endswith(".cert.json")),
        "report.html",
        "report.tex",
    ]
    lines = [*reply.lines, wrapped(f"Wrote {', '.join(listed)} and results.json to {folder.path}.")]
    return replace(reply, lines=[*lines, *kept_lines(folder.kept)])


def recheck(paths: Sequence[Path]) -> Reply:
    """Rechecks each certificate. One that cannot be read stops no other."""
    below = {path: files_below(path, ".cert.json", hidden=True) if path.is_dir() else [path] for path in paths}
    files = list({identity(file): file for own in below.values() for file in own}.values())
    results, lines = [], []
    failures: list[errors.LemmalabError] = [
        errors.Unresolved(f"{path}: holds no certificate, so nothing was checked")
        for path, own in below.items()
        if not own
    ]
    with progress(len(files)) as advance:
        for file in files:
            advance(file.name)
            try:
                found = recheck_certificate(read_certificate(file))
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
