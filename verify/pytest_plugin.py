"""The pytest plugin: one test for each claim of each case in the listed folders.

pytest loads this module in every project, so it imports nothing more of lemmalab until a folder is listed.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable

    from lemmalab.verify.engine.case import Case
    from lemmalab.verify.engine.check import Request
    from lemmalab.verify.engine.instance import Options

_FILES = pytest.StashKey[frozenset[Path]]()  # the identities of the listed cases
_FOLDERS = pytest.StashKey[frozenset[Path]]()  # all that lie on the way to one
_NAMED = pytest.StashKey[frozenset[Path]]()  # the cases that are all there is at a listed path
_OPTIONS = pytest.StashKey["Options"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    """The options and the settings."""
    meaning = "lemmalab case files, or folders of them, whose claims become tests"
    group = parser.getgroup("lemmalab")
    group.addoption("--lemmalab", action="append", default=[], metavar="PATH", type=Path, help=meaning)
    group.addoption("--lemmalab-seed", default=0, metavar="SEED", type=int, help="seed of lemmalab's random numbers")
    budget = "evaluations in each of lemmalab's searches, in place of the budgets in the files"
    group.addoption("--lemmalab-budget", metavar="COUNT", help=budget)
    parser.addini("lemmalab_budget", budget)
    parser.addini("lemmalab_cases", meaning, type="paths", default=[])


def pytest_configure(config: pytest.Config) -> None:
    """Adds the listed cases to what pytest collects, unless its command line asks for particular tests."""
    asked = [config.invocation_params.dir / path for path in config.getoption("lemmalab")]
    configured = config.getini("lemmalab_cases")
    if not asked and not configured:
        return
    from lemmalab.verify.engine.instance import Options
    from lemmalab.verify.errors import InvalidInput
    from lemmalab.verify.files.case_files import find_cases
    from lemmalab.verify.files.folders import identity

    config.addinivalue_line("markers", "lemmalab: a claim judged on a lemmalab case")
    budget = str(config.getoption("lemmalab_budget") or config.getini("lemmalab_budget"))
    if budget and not (budget.isdecimal() and int(budget)):
        raise pytest.UsageError(f"lemmalab: the budget must be a whole number from 1 up, but is {budget}")
    if (seed := config.getoption("lemmalab_seed")) < 0:
        raise pytest.UsageError(f"lemmalab: the seed must be a whole number from 0 up, but is {seed}")
    config.stash[_OPTIONS] = Options(seed, int(budget) if budget else None)
    files, named = list[Path](), list[Path]()
    for path in (*asked, *configured):
        try:
            found = find_cases([path]).values()
        except InvalidInput as error:
            raise pytest.UsageError(f"lemmalab: {error}") from None
        for each in found or [path]:
            if not each.is_file():
                raise pytest.UsageError(f"lemmalab: {each} holds no case file; check the path")
        files += found
        named += found if len(found) == 1 else []
    config.stash[_NAMED] = frozenset(map(identity, named))
    config.stash[_FILES] = frozenset(map(identity, files))
    config.stash[_FOLDERS] = frozenset(folder.resolve() for file in files for folder in file.parents)
    wanted = asked if config.args_source == pytest.Config.ArgsSource.ARGS else [*asked, *configured]
    roots = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    config.args += [str(path) for path in wanted if not any(path.resolve().is_relative_to(root) for root in roots)]


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Among the cases, pytest must not go round a loop of links, nor pass over a folder with a name such as `build`."""
    if _FOLDERS not in config.stash or not collection_path.is_dir():
        return None
    folder = collection_path.resolve()
    if folder not in config.stash[_FOLDERS]:
        return None
    if folder in map(Path.resolve, collection_path.parents):
        return True
    return False if any(fnmatch(collection_path.name, each) for each in config.getini("norecursedirs")) else None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> CaseFile | None:
    """Collects a file only if it was listed."""
    if _FILES not in parent.config.stash:
        return None
    from lemmalab.verify.files.folders import identity

    return CaseFile.from_parent(parent, path=file_path) if identity(file_path) in parent.config.stash[_FILES] else None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Keeps one test of a claim whose case was reached by several paths."""
    if _FILES not in config.stash:
        return
    from lemmalab.verify.files.folders import identity

    first: dict[object, pytest.Item] = {}
    for item in items:
        first.setdefault((identity(item.path), item.name) if isinstance(item, ClaimItem) else id(item), item)
    items[:] = first.values()


class CaseFile(pytest.File):
    """A case. Its claims share their quantities."""

    def collect(self) -> Iterator[ClaimItem]:
        from lemmalab.verify.engine.check import Request
        from lemmalab.verify.errors import InvalidInput
        from lemmalab.verify.files.case_files import load_case
        from lemmalab.verify.files.witness import saved_proofs, saved_witnesses

        try:
            case = load_case(self.path)
            saved = saved_witnesses(case, self.path)
        except InvalidInput as error:
            message = str(error)
            # A failing test, where a collection error would stop the other cases too.
            yield ClaimItem.from_parent(self, name="case-file", test=lambda _: pytest.fail(message, pytrace=False))
            return
        options = self.config.stash[_OPTIONS]
        if not case.usual_claims:
            yield ClaimItem.from_parent(self, name="case-file", test=partial(_test_without_claims, case, options))
        test = _claim_test(case, Request(options=options, saved=saved, proofs=saved_proofs(case, self.path)))
        for claim in case.usual_claims:
            yield ClaimItem.from_parent(self, name=claim.id, test=test)


def _test_without_claims(case: Case, options: Options, item: pytest.Item) -> None:
    """The case must have the solution that it expects. It is then skipped, or fails if it is alone at a listed path."""
    from lemmalab.verify.engine.judge import Judge
    from lemmalab.verify.engine.solvability import solvability_failure
    from lemmalab.verify.files.folders import identity
    from lemmalab.verify.report.text import plain

    failure = solvability_failure(case, Judge(case, options), whole=True)
    reason = plain(str(failure or f"{case.name}: has no [[claim]], so nothing was checked"))
    if failure or identity(item.path) in item.config.stash[_NAMED]:
        pytest.fail(reason, pytrace=False)
    raise pytest.skip.Exception(reason, _use_item_location=True)


def _claim_test(case: Case, request: Request) -> Callable[[pytest.Item], None]:
    """Fails where `lemmalab check` would. A claim that was not asked for and does not hold is skipped, not passed."""
    from lemmalab.verify.assertions import explanation
    from lemmalab.verify.engine.check import check_claim, nothing_checked
    from lemmalab.verify.engine.judge import FOR, Judge
    from lemmalab.verify.engine.solvability import solvability_failure
    from lemmalab.verify.report.text import plain

    judge = Judge(case, request.options)
    judged = cache(lambda name: check_claim(case, case.claim(name), judge, request))
    unsolved = cache(partial(solvability_failure, case, judge, whole=True))

    def test(item: pytest.Item) -> None:
        result = judged(item.name)
        item.user_properties.append(("verdict", result.verdict.word))
        if result.miss:
            pytest.fail(explanation(result), pytrace=False)
        everything = chain([result], (judged(claim.id) for claim in case.usual_claims))
        if failure := unsolved() or nothing_checked(case, everything):
            pytest.fail(plain(str(failure)), pytrace=False)
        if not result.asked and (result.verdict.word not in FOR or result.verdict.vacuous):
            reason = (
                f"{result.claim} is {result.verdict.word}, and was not asked for: {result.verdict.reason or 'vacuous'}"
            )
            raise pytest.skip.Exception(reason, _use_item_location=True)

    return test


class ClaimItem(pytest.Item):
    """One claim on one case."""

    def __init__(self, *, test: Callable[[pytest.Item], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.test = test
        self.add_marker("lemmalab")

    def runtest(self) -> None:
        self.test(self)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"
