"""The paper's repository in docs/: its workflow passes, and fails once the appendix or a claim goes wrong."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "docs" / "example-paper"
WORKFLOW = (EXAMPLE / ".github" / "workflows" / "claims.yml").read_text()
STEPS = [shlex.split(line) for line in re.findall(r"- run: (?!pip)(.*)", WORKFLOW)]


@pytest.fixture
def paper(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "my paper"))


def codes(cli):
    """Of the workflow's steps, in order."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST")}
    return [
        cli(*step[1:]).code
        if step[0] == "lemmalab"
        else subprocess.run([sys.executable, "-m", *step], env=environment, capture_output=True).returncode
        for step in STEPS
    ]


def test_the_workflow_passes(paper, cli):
    assert codes(cli) == [0, 0, 0]
    assert Path("report/report.html").exists()
    if shutil.which("pdflatex"):
        assert (
            b"Overfull"
            not in subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, check=True).stdout
        )


def test_a_changed_case_fails_it_and_changes_no_file(paper, cli):
    case, before = Path("cases/two-stages.toml"), Path("appendix.tex").read_bytes()
    case.write_text(case.read_text().replace("RS = 1", "RS = 0.1"))
    assert codes(cli) == [1, 1, 1]
    assert Path("appendix.tex").read_bytes() == before
    assert [cli(*STEPS[1][1:-1]).code, cli(*STEPS[1][1:]).code] == [0, 0]


def test_windows_line_endings_are_not_a_change(paper, cli):
    Path("appendix.tex").write_bytes(Path("appendix.tex").read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*STEPS[1][1:]).code == 0
