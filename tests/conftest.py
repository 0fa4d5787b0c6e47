import gc
import json
from dataclasses import dataclass
from uuid import uuid4

import pytest
from flint import ctx

from lemmalab.theory.core.budget import SECOND
from lemmalab.verify.cli.main import execute
from lemmalab.verify.provers.claims import Attempt

pytest_plugins = ["pytester"]
gc.set_threshold(10_000, 10, 50)  # by default, a tenth of the time goes to scanning formulas that stay alive


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def verdicts(self):
        return {result["claim"]: result["verdict"] for result in self.json["results"]}


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """The folder is made only if it is used. `mktemp` would list those of all earlier tests."""
    monkeypatch.setenv("LEMMALAB_CACHE", str(tmp_path_factory.getbasetemp() / "caches" / uuid4().hex))


@pytest.fixture
def search_alone(monkeypatch):
    """The provers find nothing, so a true statement is `supported` however strong they are."""
    monkeypatch.setattr("lemmalab.verify.provers.claims.attempt", lambda claim: Attempt())


@pytest.fixture
def brief_provers(monkeypatch):
    """The provers still find what takes them a second, and give up early on the rest."""
    for limit in ("_FOR_CLAIM", "_FOR_STEPS"):
        monkeypatch.setattr(f"lemmalab.verify.provers.claims.{limit}", SECOND)


@pytest.fixture(autouse=True)
def supported_is_the_verdict_of_the_search(request):
    """A test that has that word for a parameter is about the search."""
    parameters = getattr(getattr(request.node, "callspec", None), "params", {})
    if any(isinstance(each, str) and each == "supported" for each in parameters.values()):
        request.getfixturevalue("search_alone")


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process, and starts no other unless it says so."""

    def run(*arguments):
        alone = arguments[:1] in {("check",), ("falsify",), ("sweep",), ("run",), ("derive",)} and not {
            "--jobs",
            "-j",
        } & set(arguments)
        code = execute([str(argument) for argument in (*arguments, *["--jobs", 1] * alone)])
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture
def bits():
    """The least working precision."""
    with ctx.workprec(128):
        yield 128
