import json
from dataclasses import dataclass

import pytest
from flint import ctx

from lemmalab.verify.cli.main import execute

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


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process."""

    def run(*arguments):
        code = execute([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture
def bits():
    """The least working precision."""
    with ctx.workprec(128):
        yield 128
