"""The pytest plugin: one test for each claim of each case in the listed folders.

pytest loads this module in every project, so it imports nothing more of lemmalab until a folder is listed.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable

    from lemmalab.verify.engine.check import Result

_FILES = pytest.StashKey[frozenset[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    """The option and the setting that list cases."""
    meaning = "lemmalab case files, or folders of them, whose claims become tests"
    group = parser.getgroup("lemmalab")
    group.addoption("--lemmalab", action="append", default=[], metavar="PATH", type=Path, help=meaning)
    group.addoption("--lemmalab-seed", default=0, metavar="SEED", type=int, help="seed of lemmalab's random numbers")
    parser.addini("lemmalab_cases", meaning, type="paths", default=[])


def pytest_configure(config: pytest.Config) -> None:
    """Adds the listed cases to what pytest collects, unless its command line asks for particular tests."""
    asked = [config.invocation_params.dir / path for path in config.getoption("lemmalab")]
    configured = config.getini("lemmalab_cases")
    if not asked and not configured:
        return
    from lemmalab.verify.engine.case_files import find_cases

    config.addinivalue_line("markers", "lemmalab: a claim judged on a lemmalab case")
    for path in (*asked, *configured):
        if not (path.exists() and find_cases([path])):
            raise pytest.UsageError(f"lemmalab: {path} holds no case file; check the path")
    config.stash[_FILES] = frozenset(file.resolve() for file in find_cases([*asked, *configured]).values())
    wanted = asked if config.args_source == pytest.Config.ArgsSource.ARGS else [*asked, *configured]
    roots = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    config.args += [str(path) for path in wanted if not any(path.resolve().is_relative_to(root) for root in roots)]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> CaseFile | None:
    """Collects a file only if it was listed."""
    listed = parent.config.stash.get(_FILES, None)
    return CaseFile.from_parent(parent, path=file_path) if listed and file_path.resolve() in listed else None


class CaseFile(pytest.File):
    """A case. Its claims share their quantities."""

    def collect(self) -> Iterator[ClaimItem]:
        from functools import partial

        from lemmalab.verify.engine.case_files import load_case
        from lemmalab.verify.engine.check import Request, check_claim
        from lemmalab.verify.engine.errors import InvalidInput
        from lemmalab.verify.engine.instance import Options
        from lemmalab.verify.engine.judge import Judge
        from lemmalab.verify.engine.witness import saved_witness

        try:
            case, saved = load_case(self.path), saved_witness(self.path.stem, self.path)
        except InvalidInput as error:
            # A failing test, where a collection error would stop the other cases too.
            yield ClaimItem.from_parent(self, name="case-file", judge=partial(pytest.fail, str(error), pytrace=False))
            return
        judge = Judge(case, Options(self.config.getoption("lemmalab_seed"), saved=saved))
        for claim in case.usual_claims:
            yield ClaimItem.from_parent(self, name=claim.id, judge=partial(check_claim, case, claim, judge, Request()))


class ClaimItem(pytest.Item):
    """Fails where `lemmalab check` would. A claim that was not asked for and does not hold is skipped, not passed."""

    def __init__(self, *, judge: Callable[[], Result], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.judge = judge
        self.add_marker("lemmalab")

    def runtest(self) -> None:
        from lemmalab.verify.assertions import explanation
        from lemmalab.verify.engine.judge import FOR

        result = self.judge()
        self.user_properties.append(("verdict", result.verdict.word))
        if result.miss:
            pytest.fail(explanation(result), pytrace=False)
        if not result.asked and (result.verdict.word not in FOR or result.verdict.vacuous):
            reason = (
                f"{result.claim} is {result.verdict.word}, and was not asked for: {result.verdict.reason or 'vacuous'}"
            )
            raise pytest.skip.Exception(reason, _use_item_location=True)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"
