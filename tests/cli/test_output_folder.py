"""`--out` and `derive -o` lose none of the user's files."""

import pytest

from lemmalab.verify.files.ownership import LEDGER
from lemmalab.verify.runs import batch

LEMMA = 'model = "statement"\nvars = ["x: real in [0, 9]"]\nclaim = "{}"\n'
SWEEP = ("sweep", "uniform-bias-one-twentieth", "--vary", "bias=0.1,0.2")


@pytest.fixture
def check(cli, tmp_path):
    def run(claim):
        (tmp_path / "a.toml").write_text(LEMMA.format(claim))
        return cli("check", tmp_path / "a.toml", "--budget", 3000, "--out", tmp_path / "out")

    (tmp_path / "out").mkdir()
    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LEDGER}


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("name", ["a.witness.json", "a.witness.tex", "a.witness.py", "a.claim.cert.json", "report.tex"])
def test_a_file_of_the_user_is_neither_replaced_nor_moved(check, tmp_path, name, edited):
    own = tmp_path / "out" / name
    if edited:
        assert check("x >= 1").code == 1
    own.write_text(text := own.read_text() + " \n" if edited else '{"mine": 1}')
    ran = check("x <= 8")
    assert (ran.code, ("was changed after" if edited else "not written by") in ran.err) == (2, True)
    check("x <= 9")
    assert own.read_text() == text


def test_a_witness_of_the_user_is_replayed_and_left_alone(check, tmp_path):
    (own := tmp_path / "out" / "a.witness.json").write_text('{"x": 8.5}')
    assert (check("x <= 8").code, own.read_text()) == (1, '{"x": 8.5}')


def test_a_certificate_is_refused_before_the_work(check, tmp_path, monkeypatch):
    (tmp_path / "out" / "a.claim.cert.json").write_text("mine")
    monkeypatch.setattr(batch, "check_case", None)
    assert check("x <= 8").code == 2


def test_setting_aside_replaces_no_file_of_the_user(check, tmp_path):
    check("x <= 8")
    before = contents(tmp_path / "out")["a.witness.tex"]
    (tmp_path / "out" / "a.witness.tex.old").write_text("mine")
    assert check("x <= 9").code == 0
    after = contents(tmp_path / "out")
    assert (after["a.witness.tex.old"], after["a.witness.tex.2.old"]) == (b"mine", before)


def test_a_folder_with_no_ledger_is_written_again_and_loses_nothing(check, cli, tmp_path):
    check("x >= 1")
    cli(*SWEEP, "--out", out := tmp_path / "out")
    (out / LEDGER).unlink()
    (out / "report.tex").write_text((out / "report.tex").read_text() + "% a remark")
    before = contents(out)
    assert (check("x <= 8").code, cli(*SWEEP[:-1], "bias=0.1,0.3", "--out", out).code) == (1, 0)
    after = contents(out)
    assert all(after[name] != content for name, content in before.items())
    assert {name for name, content in before.items() if after.get(f"{name}.old") != content} == {
        "a.witness.json",
        "a.witness.tex",  # results.json quotes the witness, so it is known that nobody edited it
        "a.witness.py",
    }


@pytest.mark.parametrize("ending", ["png", "csv", "json"])
def test_a_sweep_replaces_no_file_of_the_user(cli, tmp_path, ending):
    (own := tmp_path / f"{SWEEP[1]}.sweep-bias.{ending}").write_text("mine")
    assert (cli(*SWEEP, "--out", tmp_path).code, contents(tmp_path)) == (2, {own.name: b"mine"})


def test_derive_keeps_an_edit_but_not_other_line_endings(cli, tmp_path):
    path = tmp_path / "appendix.tex"
    cli("derive", "lq-scalar", "-o", path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert (cli("derive", "lq-scalar", "--fragment", "-o", path).code, list(contents(tmp_path))) == (0, [path.name])
    path.write_text(text := path.read_text() + "A remark.")
    assert (cli("derive", "lq-scalar", "-o", path).code, path.read_text()) == (2, text)
