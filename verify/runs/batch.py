"""Checking many case files, and long searches, as parts that workers share."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify import errors
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.check import Checked, Request, Result, check_case
from lemmalab.verify.engine.family import catalogue
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.files.witness import saved_witness
from lemmalab.verify.runs.workers import Workers

LONGEST_PART = 1_500_000  # evaluations of a search
MOST_PARTS = 10_000
_DECISIVE = ("refuted", "proved", "suspect", "supported")


@dataclass(frozen=True)
class Loaded:
    """A case file, with the witness that was saved for it."""

    path: Path
    case: Case
    saved: Mapping[str, Any] | None


def _loaded(name: str, path: Path, out: Path | None) -> Loaded | Checked:
    """A fault in the file is returned, not raised, so that it stops no other."""
    try:
        return Loaded(path, load_case(path, name), saved_witness(name, path, out))
    except InvalidInput as error:
        return Checked(name, name, (), (error,), path)
    except Exception as error:
        return Checked(name, name, (), (errors.internal(error, str(path)),), path)


def load_files(files: Mapping[str, Path], request: Request) -> list[Loaded | Checked]:
    """Loads the files. If all are valid, it raises `InvalidInput` for a requested claim that no case has."""
    loaded = [_loaded(name, path, request.out) for name, path in files.items()]
    cases = [each.case for each in loaded if isinstance(each, Loaded)]
    known = dict.fromkeys(claim.id for case in cases for claim in case.claims)
    for claim in request.claims:
        if claim not in known and len(cases) == len(loaded):
            if claim not in catalogue():
                raise InvalidInput(unknown("claim", claim, {**known, **catalogue()}))
            models = ", ".join(family.model for family, _ in catalogue()[claim])
            raise InvalidInput(f"--claim {claim}: no case here has this claim, which belongs to {models}")
    return loaded


def _parts(loaded: Loaded, request: Request) -> list[tuple[Case, Request]]:
    """The tasks for one case. A search with a large budget is split into parts with independent random numbers."""
    case, options = loaded.case, replace(request.options, saved=loaded.saved)
    if not case.universal_claims or not options.budget or options.budget <= LONGEST_PART:
        return [(case, replace(request, options=options))]
    count = min(-(-options.budget // LONGEST_PART), MOST_PARTS)
    return [
        (case, replace(request, options=replace(options, budget=options.budget // count, part=i))) for i in range(count)
    ]


def _strongest(results: Sequence[Result]) -> Result:
    """Merges the parts of a long search: the most decisive or tightest result, with the counts of all parts."""

    def strength(result: Result) -> tuple[int, Any]:
        word, headline = result.verdict.word, result.verdict.headline
        return (*_DECISIVE, word).index(word), -(headline.ratio or 0) if headline and word == "supported" else 0

    best = min(results, key=strength)
    totals = {key: sum(each.search.get(key, 0) for each in results) for key in ("evaluations", "points", "admissible")}
    rows = sorted((row for each in results for row in each.search.get("tightness", ())), key=lambda row: row["ratio"])
    worst = {(row["link"], str(row["sizes"])): row for row in rows}
    tightness = (
        {"tightness": [worst[row["link"], str(row["sizes"])] for row in best.search["tightness"]]}
        if "tightness" in best.search
        else {}
    )
    note = f"that is one of {len(results)} independent parts, with {totals['evaluations']} evaluations in all"
    return replace(best, search=best.search and {**best.search, **totals, **tightness}, scope=(*best.scope, note))


def _merged(parts: Sequence[Checked]) -> Checked:
    whole = next((each for each in parts if each.failures), None)
    if whole or len(parts) == 1:
        return whole or parts[0]
    return replace(parts[0], results=tuple(map(_strongest, zip(*(each.results for each in parts), strict=True))))


def check_files(
    loaded: Sequence[Loaded | Checked],
    request: Request,
    workers: Workers,
    progress: Callable[[int], Callable[[], None]],
) -> Generator[Checked, None, None]:
    """Yields each file's results in order. `progress(number of tasks)` returns a callback for each finished task."""
    parts = [_parts(each, request) if isinstance(each, Loaded) else [] for each in loaded]
    tasks = [task for own in parts for task in own]
    with closing(workers.each(check_case, tasks, progress(len(tasks)))) as finished:
        for each, own in zip(loaded, parts, strict=True):
            if isinstance(each, Loaded):
                yield replace(_merged(list(islice(finished, len(own)))), path=each.path)
            else:
                yield each
