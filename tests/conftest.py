import json
from dataclasses import dataclass

import pytest
from flint import ctx

from lemmalab.verify.cli.main import execute
from lemmalab.verify.provers.claims import Attempt

pytest_plugins = ["pytester"]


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
    monkeypatch.setenv("LEMMALAB_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def search_alone(monkeypatch):
    """The provers find nothing, so a true statement is `supported` however strong they are."""
    monkeypatch.setattr("lemmalab.verify.provers.claims.attempt", lambda claim: Attempt())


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
