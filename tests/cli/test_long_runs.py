"""The same results in turn, on local cores and on a cluster; and resuming after an interruption."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import distributed
import psutil
import pytest

import lemmalab
from lemmalab.verify.files.case_files import BUNDLED
from lemmalab.verify.numerics.compiling import compiled
from lemmalab.verify.runs import batch, checkpoints, workers

SWEEP = ("sweep", "alternating-types", "--vary", "rounds=200:1000:12", "--json")
COMMANDS = [
    ("check", "two-stage-needs-noise", "alternating-types", "gain-error", "entry-deterrence-kink"),
    ("sweep", "alternating-types", "--vary", "rounds=80,160,320"),
    ("falsify", "sit.competition-helps-receiver", "--budget", 400),
    ("run", "alternating-types", "--runs", 3),
]


@pytest.fixture(scope="module")
def scheduler():
    """One worker has two threads, which must not share FLINT's precision."""
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_identical_results(cli, scheduler, command):
    serial, *others = (
        cli(*command, "--seed", 3, "--json", *how) for how in (("-j", 1), ("-j", 2), ("--scheduler", scheduler))
    )
    assert "error" not in serial.json
    assert [(each.code, each.json) for each in others] == [(serial.code, serial.json)] * 2


def test_a_cluster_with_other_code_is_refused(cli, scheduler, monkeypatch):
    monkeypatch.setattr(workers, "source_digest", lambda: "another")
    ran = cli("check", "prosecutor", "--scheduler", scheduler)
    assert (ran.code, "another version of lemmalab" in ran.err) == (2, True)


def test_an_address_that_is_none(cli):
    ran = cli("check", "prosecutor", "--scheduler", "no-such-scheme://127.0.0.1:1")
    assert (ran.code, "--scheduler" in ran.err) == (2, True)


@pytest.mark.usefixtures("search_alone")
def test_a_long_search_is_made_in_parts(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "LONGEST_PART", 3000)
    (path := tmp_path / "s.toml").write_text(
        'model = "statement"\nvars = ["x: vector(2)"]\nclaim = "norm(x, 2) <= norm(x, 1)"'
    )
    (one,), (three,) = (cli("falsify", path, "--budget", budget, "--json").json["results"] for budget in (3000, 9000))
    assert (three["verdict"], "one of 3 independent parts" in three["scope"]) == ("supported", True)
    assert 2 * one["search"]["evaluations"] < three["search"]["evaluations"] <= 9000
    assert three["search"]["admissible"] != 3 * one["search"]["admissible"]


@pytest.mark.usefixtures("search_alone")
@pytest.mark.parametrize("claim", ["sqrt(x) >= 0", "(x^2 - 1/2)^2 > 0"])
def test_a_part_that_finds_no_value_or_a_tie_withholds_support(claim):
    """The part on the narrower domain stands for one that has missed the points at fault."""
    parts = [
        lemmalab.check(lemmalab.statement(vars=[f"x: real in [{low}, 2]"], claim=claim), budget=3000)[0]
        for low in (1, -1)
    ]
    words = [each.verdict.word for each in (*parts, batch._strongest(parts))]
    assert words == ["supported", "inconclusive", "inconclusive"]


def test_a_loop_is_compiled_where_it_cannot_be_cached():
    """numba finds no folder for a function that has no file, as for one in a read-only install with no home."""
    assert compiled(eval("lambda x: x + 1"))(1) == 2


def kept():
    return list(Path(os.environ["LEMMALAB_CACHE"]).rglob("*.part-done"))


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("how", "code"), [("interrupt", 130), ("terminate", 143), ("kill a worker", 3)])
def test_a_stopped_command_resumes(cli, monkeypatch, how, code):
    heeded = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job ignores it
    command = [sys.executable, "-c", f"{heeded}; from lemmalab.verify.cli.main import main; main()", *SWEEP, "-j", "2"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as started:
        while not kept() and started.poll() is None:
            time.sleep(0.01)
        children = psutil.Process(started.pid).children()
        if how == "interrupt":
            os.killpg(started.pid, signal.SIGINT)
        elif how == "terminate":
            started.terminate()
        else:
            next(each for each in children if "LokyProcess" in " ".join(each.cmdline())).kill()
        out, err = started.communicate(timeout=120)  # an orphan would hold the pipes open
    assert (started.returncode, "the same command resumes" in json.loads(out)["error"]["message"]) == (code, True)
    assert "Traceback" not in err
    finished, written, write = len(kept()), [], checkpoints.Checkpoints.write
    monkeypatch.setattr(checkpoints.Checkpoints, "write", lambda *arguments: (written.append(1), write(*arguments)))
    resumed = cli(*SWEEP, "-j", 2)
    assert (resumed.code, len(written), kept()) == (0, 12 - finished, [])
    assert [point["verdict"] for point in resumed.json["trends"][0]["points"]] == ["certified"] * 12


@pytest.mark.parametrize("change", ["nothing", "case", "matrix file", "seed", "code", "library", "damage"])
def test_nothing_stale_is_served(cli, tmp_path, monkeypatch, change):
    (tmp_path / "costs.csv").write_text("0,1")
    (tmp_path / "a.toml").write_text(
        'model = "bimatrix-stackelberg"\nleader = {file = "costs.csv"}\nfollower = [[0, 0]]'
    )
    shutil.copy(BUNDLED / "signaling" / "prosecutor.toml", tmp_path / "b.toml")
    judged, check_case = [], batch.check_case

    def counted(case, *others):
        judged.append(case.name)
        if judged == ["a", "b"]:
            raise KeyboardInterrupt
        return check_case(case, *others)

    monkeypatch.setattr(batch, "check_case", counted)
    assert cli("check", tmp_path).code == 130
    if change == "case":
        (tmp_path / "a.toml").write_text((tmp_path / "a.toml").read_text() + '\nsense = "max"')
    elif change == "matrix file":
        (tmp_path / "costs.csv").write_text("1,1")
    elif change in ("code", "library"):
        monkeypatch.setattr(checkpoints, "source_digest" if change == "code" else "versions", lambda: "newer")
    elif change == "damage":
        kept()[0].write_bytes(kept()[0].read_bytes()[:-1])
    assert cli("check", tmp_path, "--seed", int(change == "seed")).code == 0
    assert judged[2:] == (["b"] if change == "nothing" else ["a", "b"])
