"""`sweep` and `run`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from flint import ctx

from lemmalab.verify import errors
from lemmalab.verify.cli.reply import Reply, kept_lines, progress
from lemmalab.verify.engine.curves import Panel
from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.engine.judge import AGAINST, FOR
from lemmalab.verify.files.case_files import load_case, locate
from lemmalab.verify.files.output import file_name
from lemmalab.verify.files.ownership import OutputFolder
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.report import records, spreadsheet, tables
from lemmalab.verify.report.text import counted, short, wrapped
from lemmalab.verify.runs import sweep as sweeper
from lemmalab.verify.runs.workers import Workers

_PANELS_IN_A_ROW = 2


def _reserved(out: Path | None, stem: str, *endings: str) -> OutputFolder | None:
    """Opens the output folder, and refuses if a file to be written would replace one of the user's."""
    folder = OutputFolder(out) if out else None
    if folder:
        folder.reserve(*(f"{file_name(stem)}.{ending}" for ending in endings))
    return folder


def _saved(
    reply: Reply, folder: OutputFolder | None, stem: str, rows: Sequence[tuple[str, Sequence[Panel]]], table: str = ""
) -> Reply:
    if folder is None:
        return replace(reply, lines=[*reply.lines, wrapped("Add --out DIR for the figure.", style="dim")])
    from lemmalab.verify.report.figures import figure

    contents = {"png": figure(rows) if rows else "", "json": records.stored(reply.document()), "csv": table}
    written = {ending: folder.path / f"{file_name(stem)}.{ending}" for ending, content in contents.items() if content}
    try:
        for ending, path in written.items():
            folder.write(path.name, contents[ending])
    except errors.InvalidInput as error:
        return replace(reply, failures=[*reply.failures, error])
    lines = [*reply.lines, wrapped(f"Wrote {', '.join(map(str, written.values()))}."), *kept_lines(folder.kept)]
    return replace(reply, record={**reply.record, **({"figure": str(written["png"])} if rows else {})}, lines=lines)


def sweep(path: Path, vary: str, claims: Sequence[str], seed: int, workers: Workers, out: Path | None) -> Reply:
    """Tabulates the claims along a range. It fails only if it compared nothing, or never judged a named claim."""
    key, equals, values = (part.strip() for part in vary.partition("="))
    if not (key and equals):
        raise errors.InvalidInput(f"--vary {vary}: write KEY=RANGE, such as N=10,100,1000")
    points, case = sweeper.parse_range(values), load_case(locate(path))
    stem = f"{case.name}.sweep-{key}"
    folder = _reserved(out, stem, "png", "json", "csv")
    with progress(len(points)) as advance:
        trends = sweeper.sweep(case, key, points, claims, seed, workers, advance)
    compared = any(point.comparison for trend in trends for point in trend.points)
    judged = {
        trend.claim for trend in trends for point in trend.points if point.comparison or point.verdict in FOR + AGAINST
    }
    failures = [
        errors.Unresolved(f"--claim {claim}: is not-applicable or inconclusive at every value, so it was not checked")
        for claim in claims
        if claim not in judged
    ]
    record = {"case": case.name, "seed": seed, **records.trends(key, trends)}
    reply = Reply(
        record, list(tables.sweep_lines(key, trends)), code=0 if compared else errors.UNDECIDED, failures=failures
    )
    panels = [panel for trend in trends if (panel := trend.panel(key)).series]
    rows = [(case.name, panels[i : i + _PANELS_IN_A_ROW]) for i in range(0, len(panels), _PANELS_IN_A_ROW)]
    return _saved(reply, folder, stem, rows, spreadsheet.sweep_table(key, trends))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so the error of a destabilised run is null."""
    if isinstance(value, Mapping):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def run(
    paths: Sequence[Path],
    runs: int,
    rounds: int | None,
    rollout: int | None,
    seed: int,
    workers: Workers,
    out: Path | None,
) -> Reply:
    """Repeats each case's experiment. A case that fails stops no other."""
    folder = _reserved(out, "_".join(path.stem for path in paths) + ".run", "png", "json")
    experiments, rows, lines, failures = [], [], [], list[errors.LemmalabError]()
    with progress(len(paths) * runs) as advance:
        for path in paths:
            try:
                case = load_case(locate(path))
                if case.family.experiment is None:
                    raise errors.InvalidInput(f"{path}: the model {case.family.model} has no algorithm to run")
                advance(case.name)
                options = RunOptions(runs, rounds, rollout, seed, advance, workers)
                with ctx.workprec(case.family.precisions[1]):
                    found = case.family.experiment(Instance(case).view, options)
            except errors.LemmalabError as error:
                failures.append(error)
            except NoValue as error:
                failures.append(errors.Unresolved(f"{path}: {error}"))
            else:
                experiments.append({"case": case.name, **_finite(asdict(found))})
                tally = f"{counted(found.runs, 'run')}, {len(found.failures)} {found.failing}"
                rows.append((f"{case.name}, {tally}", found.panels))
                lines.append(wrapped(f"{case.name}: {tally}", style="bold"))
                lines += [wrapped(f"{name}: {short(value, 3)}", 2) for name, value in found.summary.items()]
                lines += [wrapped(failure, 2, "red", hang=2) for failure in found.failures]
    reply = Reply({"seed": seed, "experiments": experiments}, lines, failures=failures)
    return _saved(reply, folder, "_".join(each["case"] for each in experiments) + ".run", rows) if rows else reply
