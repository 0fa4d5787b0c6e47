"""Checking many case files, and long searches, as parts that workers share."""

from collections import defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify import errors
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.check import Checked, Request, Result, check_case, with_gaps
from lemmalab.verify.engine.family import NO_MODEL, catalogue
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.files.witness import saved_proofs, saved_witnesses
from lemmalab.verify.runs.workers import Workers

LONGEST_PART = 1_500_000  # evaluations of a search
MOST_PARTS = 10_000
_PRECEDENCE = ("refuted", "suspect", "withheld", "proved", "supported")  # as within one search


@dataclass(frozen=True)
class Loaded:
    """A case file, with the witnesses and proofs that were saved for its claims."""

    path: Path | None
    case: Case
    saved: Mapping[str, Mapping[str, Any]]
    proofs: Mapping[str, Any] = field(default_factory=dict)


def _loaded(name: str, path: Path, out: Path | None) -> Loaded | Checked:
    """A fault in the file is returned, not raised, so that it stops no other."""
    try:
        case = load_case(path, name)
        return Loaded(path, case, saved_witnesses(case, path, out), saved_proofs(case, path, out))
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


def _parts(loaded: Loaded, request: Request) -> list[tuple[Case, Request, tuple[str, ...]]]:
    """The tasks for one case: one for the claims that share its quantities, and one for each search.

    A search with a large budget is split into parts with independent random numbers.
    """
    case, chosen = loaded.case, [claim.id for claim in request.chosen(loaded.case)]
    shared = tuple(name for name in chosen if name not in case.universal_claims)
    tasks = [] if case.family is NO_MODEL else [(case, request, shared)]
    for written in (each for each in case.written if each.universal and each.claim.id in chosen):
        name, budget = written.claim.id, request.options_for(written).budget
        saved, proofs = ({name: each[name]} if name in each else {} for each in (loaded.saved, loaded.proofs))
        own = replace(request, gate=False, saved=saved, proofs=proofs)
        count = min(-(-(budget or 1) // LONGEST_PART), MOST_PARTS)
        for part in range(count):
            options = replace(request.options, budget=budget and budget // count, part=part)
            tasks.append((case, replace(own, options=options), (name,)))
    return tasks


def _is_withheld(result: Result) -> bool:
    """Whether the search found a tie, or that the claim is undefined on more than a thin set."""
    is_undefined = not result.search.get("undefined", {}).get("thin", True)
    return result.verdict.word == "inconclusive" and (is_undefined or "tie" in result.search)


def _strongest(results: Sequence[Result]) -> Result:
    """Merges the parts of a long search: the most decisive or tightest result, with the counts of all parts."""

    def strength(result: Result) -> tuple[int, Any]:
        word, headline = "withheld" if _is_withheld(result) else result.verdict.word, result.verdict.headline
        return (*_PRECEDENCE, word).index(word), -(headline.ratio or 0) if headline and word == "supported" else 0

    best = min(results, key=strength)
    totals = {key: sum(each.search.get(key, 0) for each in results) for key in ("evaluations", "points", "admissible")}
    rows = sorted((row for each in results for row in each.search.get("tightness", ())), key=lambda row: row["ratio"])
    worst = {(row["link"], str(row["sizes"])): row for row in rows}
    search = {**best.search, **totals} if best.search else {}
    if "tightness" in search:
        search["tightness"] = [worst[row["link"], str(row["sizes"])] for row in search["tightness"]]
    note = f"that is one of {len(results)} independent parts, with {totals['evaluations']} evaluations in all"
    return replace(best, search=search, scope=(*best.scope, note))


def _merged(loaded: Loaded, parts: Sequence[Checked]) -> Checked:
    """The results in the order of the case's claims."""
    case, found = loaded.case, defaultdict[str, list[Result]](list)
    for result in (result for part in parts for result in part.results):
        found[result.claim].append(result)
    results = [own[0] if len(own) == 1 else _strongest(own) for claim in case.claims if (own := found[claim.id])]
    failures = {str(failure): failure for part in parts for failure in part.failures}
    return Checked(case.name, case.title, with_gaps(results), tuple(failures.values()), loaded.path)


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
                yield _merged(each, list(islice(finished, len(own))))
            else:
                yield each
