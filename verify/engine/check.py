"""Checking case files: the work behind `lemmalab check`, the pytest plugin and `assert_holds`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lemmalab.theory.core.claim import Claim, Kind
from lemmalab.verify.engine import certificate, errors
from lemmalab.verify.engine.case import Case, load_case
from lemmalab.verify.engine.errors import InvalidInput, LemmalabError
from lemmalab.verify.engine.judge import Judge, miss, scope
from lemmalab.verify.kernel.verdict import Verdict, Word


@dataclass(frozen=True)
class Result:
    """One claim on one case. `miss` is the exit code that it calls for, and `gaps` the false steps that it rests on."""

    case: str
    claim: str
    title: str
    kind: Kind
    verdict: Verdict
    scope: tuple[str, ...]
    gaps: tuple[str, ...]
    asked: bool
    expected: Word | None
    miss: int
    certificate: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Checked:
    """All that came of one case file."""

    name: str
    title: str
    results: tuple[Result, ...]
    failures: tuple[LemmalabError, ...]


@dataclass(frozen=True)
class Request:
    """Which claims to judge (all, if none is named), the seed, and whether to make certificates."""

    claims: tuple[str, ...] = ()
    seed: int = 0
    certify: bool = False


def check_claim(case: Case, claim: Claim, judge: Judge, request: Request) -> Result:
    """Judges one claim."""
    judgement = judge(claim)
    expected = case.expect.get(claim.id)
    asked = expected is not None or claim.id in request.claims
    return Result(
        case=case.name,
        claim=claim.id,
        title=claim.title,
        kind=claim.kind,
        verdict=judgement.verdict,
        scope=scope(case, claim, judgement),
        gaps=tuple(step.id for step in claim.rests_on if step.kind == "false in general"),
        asked=asked,
        expected=expected,
        miss=miss(judgement.verdict, claim.kind, asked=asked, expected=expected),
        certificate=certificate.issue(case, claim, judgement) if request.certify else None,
    )


def check_case(case: Case, request: Request, starting: Callable[[str], None] | None = None) -> Checked:
    """Judges the requested claims. A crash in one is reported, and the others go on."""
    judge, results, failures = Judge(case, request.seed), [], []
    for claim in case.family.claims:
        if not request.claims or claim.id in request.claims:
            if starting:
                starting(f"{case.name}: {claim.id}")
            try:
                results.append(check_claim(case, claim, judge, request))
            except Exception as error:
                failures.append(errors.internal(error, f"{case.name}, {claim.id}"))
    return Checked(case.name, case.title, tuple(results), tuple(failures))


def check_file(name: str, path: Path, request: Request, starting: Callable[[str], None] | None = None) -> Checked:
    """Loads and checks one file. A fault in it is returned, not raised, so that it stops no other."""
    try:
        case = load_case(path, name)
    except InvalidInput as error:
        return Checked(name, name, (), (error,))
    except Exception as error:
        return Checked(name, name, (), (errors.internal(error, str(path)),))
    return check_case(case, request, starting)


def check_files(
    files: Mapping[str, Path], request: Request, jobs: int, starting: Callable[[str], None]
) -> Iterator[Checked]:
    """Checks files in order. Processes, never threads: FLINT's working precision is shared by all threads."""
    if jobs == 1 or len(files) <= 1:
        return (check_file(name, path, request, starting) for name, path in files.items())
    from joblib import Parallel, delayed

    tasks = (delayed(check_file)(name, path, request) for name, path in files.items())
    return Parallel(n_jobs=min(jobs, len(files)), return_as="generator")(tasks)


def exit_code(checked: Sequence[Checked]) -> int:
    """The exit code of a whole run. One that checked nothing is undecided."""
    codes = [result.miss for each in checked for result in each.results] or [errors.UNDECIDED]
    return errors.worst(codes + [failure.exit_code for each in checked for failure in each.failures])
