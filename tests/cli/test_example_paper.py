"""The paper's repository in docs/: its workflow passes, and fails once the appendix or a claim goes wrong."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

EXAMPLE = Path(__file__).parents[2] / "docs" / "example-paper"
STEPS = yaml.safe_load((EXAMPLE / ".github" / "workflows" / "claims.yml").read_text())["jobs"]["claims"]["steps"]
DERIVE = next(shlex.split(step["run"])[1:] for step in STEPS if "lemmalab derive" in step.get("run", ""))
RUNS_AFTER_A_FAILURE = {None: False, "${{ !cancelled() }}": True}


@pytest.fixture
def paper(tmp_path, monkeypatch):
    """With a test where the workflow checks lemmalab out, which fails if it is collected."""
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "my paper"))
    install = next(shlex.split(step["run"]) for step in STEPS if step.get("run", "").startswith("pip install"))
    tests = Path(install[2], "tests")
    tests.mkdir(parents=True)
    (tests / "test_own.py").write_text("raise RuntimeError('a test of the submodule was collected')\n")


def run_pytest(*arguments):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST")}
    return subprocess.run([sys.executable, "-m", "pytest", *arguments], env=environment, capture_output=True, text=True)


def job(cli):
    """Runs the steps that GitHub would, after the installation. Gives their exit codes, and the uploaded files."""
    codes, uploaded = [], []
    for step in STEPS:
        if any(codes) and not RUNS_AFTER_A_FAILURE[step.get("if")]:
            continue
        command, *arguments = shlex.split(step.get("run") or step["uses"])
        if command == "lemmalab":
            codes.append(cli(*arguments).code)
        elif command == "pytest":
            codes.append(run_pytest(*arguments).returncode)
        elif command.startswith("actions/upload-artifact"):
            uploaded += [file.name for file in Path(step["with"]["path"]).glob("*")]
    return codes, uploaded


def test_a_bare_pytest_collects_the_papers_tests_only(paper):
    Path("test_mine.py").write_text("def test_mine(): ...\n")
    ran = run_pytest("--collect-only", "-q")
    files = {line.split("::")[0] for line in ran.stdout.splitlines() if "::" in line}
    assert (ran.returncode, files) == (0, {"claims.toml", "test_mine.py"})


def test_the_workflow_passes(paper, cli):
    codes, uploaded = job(cli)
    assert (codes, "report.html" in uploaded) == ([0, 0, 0], True)
    if shutil.which("pdflatex"):
        assert (
            b"Overfull"
            not in subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, check=True).stdout
        )


def test_a_changed_case_fails_it_with_a_report_and_changes_no_file(paper, cli):
    case, before = Path("claims.toml"), Path("appendix.tex").read_bytes()
    case.write_text(case.read_text().split("[[claim]]")[0] + '[[claim]]\nid = "slip"\nclaim = "P(K) << Q"')
    codes, uploaded = job(cli)
    assert (codes, "claims.slip.witness.tex" in uploaded) == ([1, 1], True)
    assert cli(*DERIVE).code == 1
    assert Path("appendix.tex").read_bytes() == before
    assert cli(*DERIVE[:-1]).code == 0
    Path("appendix.tex").write_bytes(Path("appendix.tex").read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*DERIVE).code == 0


def test_the_guide_shows_this_paper():
    assert (EXAMPLE / "claims.toml").read_text() in (EXAMPLE.parent / "check-a-paper.md").read_text("utf-8")
