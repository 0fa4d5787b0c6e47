"""Checking many case files, and long searches, as parts that workers share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from lemmalab.verify.engine import errors
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.case_files import load_case
from lemmalab.verify.engine.check import Checked, Request, Result, check_case
from lemmalab.verify.engine.errors import InvalidInput
from lemmalab.verify.engine.witness import saved_witness
from lemmalab.verify.engine.workers import Workers

LONGEST_PART = 1_500_000  # evaluations of a search
MOST_PARTS = 10_000
_DECISIVE = ("refuted", "proved", "suspect", "supported")


def _parts(name: str, path: Path, request: Request) -> list[tuple[Case, Request]] | Checked:
    """A fault in the file is returned, not raised, so that it stops no other."""
    try:
        case = load_case(path, name)
        options = replace(request.options, saved=saved_witness(name, path, request.out))
    except InvalidInput as error:
        return Checked(name, name, (), (error,))
    except Exception as error:
        return Checked(name, name, (), (errors.internal(error, str(path)),))
    if not case.family.written or not options.budget or options.budget <= LONGEST_PART:
        return [(case, replace(request, options=options))]
    count = min(-(-options.budget // LONGEST_PART), MOST_PARTS)
    return [
        (case, replace(request, options=replace(options, budget=options.budget // count, part=i))) for i in range(count)
    ]


def _strongest(results: Sequence[Result]) -> Result:
    """The result of the part that decides a search or comes nearest to a violation, with the counts of all parts."""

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
    files: Mapping[str, Path], request: Request, workers: Workers, progress: Callable[[int], Callable[[], None]]
) -> Iterator[Checked]:
    """In order. `progress` is told the number of parts, and gives what to call after each."""
    loaded = [_parts(name, path, request) for name, path in files.items()]
    tasks = [task for each in loaded if isinstance(each, list) for task in each]
    finished = workers.each(check_case, tasks, progress(len(tasks)))
    for path, each in zip(files.values(), loaded, strict=True):
        yield replace(_merged(list(islice(finished, len(each)))) if isinstance(each, list) else each, path=path)
