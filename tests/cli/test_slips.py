"""Everyday slips lose nothing, and get a message that names the cause."""

import csv

import pytest

import lemmalab

PLANT = 'model = "lq-zero-sum"\nA = {A}\nB = 1\nD = 1\nQ = 1\nR = 1\ngamma = {gamma}\n'
LEMMA = 'model = "statement"\nvars = ["n: integer in [1, 3]", "A, B: psd(n)"]\nclaim = "{}"\n'


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
        return tmp_path / "mine.toml"

    return write


def test_certificates_of_earlier_data_are_set_aside(cli, written, tmp_path):
    out, path = tmp_path / "out", written(PLANT.format(A=0.5, gamma=3))
    cli("check", path, "--claim", "lq.hinf-bound", "--out", out)
    before = (out / "mine.lq.hinf-bound.cert.json").read_bytes()
    assert ".old" not in cli("check", path, "--claim", "lq.saddle-identity", "--out", out).out
    assert len(cli("recheck", out, "--json").json["results"]) == 2

    written(PLANT.format(A=0.5, gamma=1))
    assert ".old" in cli("check", path, "--claim", "lq.saddle-identity", "--out", out).out
    assert [each["claim"] for each in cli("recheck", out, "--json").json["results"]] == ["lq.saddle-identity"]
    assert (out / "mine.lq.hinf-bound.cert.json.old").read_bytes() == before


@pytest.mark.parametrize("mended", ["trace(A @ B) <= trace(A) * trace(B)", "trace(A @ B) == trace(B @ A)"])
def test_a_mended_lemma_keeps_only_the_witness_that_is_replayed(cli, written, tmp_path, mended):
    options = ("--out", tmp_path / "out", "--budget", 2000)
    assert cli("check", written(LEMMA.format("trace(A @ B) <= trace(A) * trace(B) / 2")), *options).code == 1
    assert cli("check", written(LEMMA.format(mended)), *options).code == 0
    witnesses = {path.name.removeprefix("mine.witness.") for path in (tmp_path / "out").glob("*.witness.*")}
    assert witnesses == {"json", "tex.old", "py.old"}
    assert "refuted" not in cli("recheck", tmp_path / "out").out


def test_derive_replaces_only_what_it_wrote(cli, tmp_path):
    (paper := tmp_path / "paper.tex").write_text(r"\documentclass{article}")
    assert cli("derive", "lq-scalar", "-o", paper).code == 2
    assert paper.read_text() == r"\documentclass{article}"
    for options in ((), ("--fragment",), ()):
        assert cli("derive", "lq-scalar", *options, "-o", tmp_path / "appendix.tex").code == 0


@pytest.mark.parametrize("name", ["report.tex", "report.html", "results.json"])
def test_a_report_of_the_user_is_not_replaced(cli, tmp_path, name):
    (own := tmp_path / name).write_bytes("Cher éditeur".encode("latin-1"))
    ran = cli("check", "lqr-two-roots", "--out", tmp_path)
    assert (ran.code, "not written by lemmalab" in ran.err) == (2, True)
    assert own.read_bytes() == "Cher éditeur".encode("latin-1")
    own.unlink()
    assert [cli("check", "lqr-two-roots", "--out", tmp_path).code for _ in range(2)] == [0, 0]


def test_derive_writes_no_latex_under_the_name_of_a_pdf(cli, tmp_path):
    ran = cli("derive", "lq-scalar", "-o", tmp_path / "paper.pdf")
    assert (ran.code, "pdflatex" in ran.err, (tmp_path / "paper.pdf").exists()) == (2, True, False)


def test_explain_suggests_rules_too_and_never_lists_every_claim(cli):
    assert "did you mean 'descent-lemma'" in cli("explain", "decent-lemma").err
    assert "lemmalab list" in cli("explain", "zzzz").err


def test_a_second_key_to_vary_is_refused(cli):
    ran = cli("sweep", "robust-scalar", "--vary", "R=1,2", "--vary", "gamma=2,4")
    assert (ran.code, "one key" in ran.err) == (2, True)


def test_a_sweep_marks_vacuous_bounds(cli, tmp_path):
    ran = cli("sweep", "shaped-team", "--vary", "T=2,3", "--claim", "mpg.regret-kl", "--out", tmp_path)
    assert ran.out.count("vacuous: ") == 2
    with (tmp_path / "shaped-team.sweep-T.csv").open(encoding="utf-8-sig") as file:
        assert [row["vacuous"] for row in csv.DictReader(file)] == ["1", "1"]


def test_a_method_that_diverges_is_reported(cli, written):
    (found,) = cli("run", written(PLANT.format(A=0, gamma=3)), "--runs", 1, "--rounds", 2, "--json").json["experiments"]
    assert found["failures"] == ["plain left the robust set at step 1"]
    assert found["summary"]["plain: greatest norm"] is None


def test_a_quantity_does_not_hide_the_function_of_its_name(cli, written):
    claim = '[[claim]]\nid = "faster"\nclaim = "spectral_radius < spectral_radius(A)"'
    path = written(f'model = "lqr"\nA = 0.9\nB = 1\nQ = 1\nR = 1\n{claim}')
    (result,) = cli("check", path, "--claim", "faster", "--json").json["results"]
    assert (result["verdict"], result["bound"]) == ("certified", pytest.approx(0.9))


def test_a_solution_is_a_mapping():
    solved = lemmalab.solve(lemmalab.case("lqr", A=1, B=1, Q=1, R=1))
    assert ("K" in solved, "L" in solved) == (True, False)
    assert dict(solved)["P"] == pytest.approx((1 + 5**0.5) / 2)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (LEMMA.format("ln(1 + trace(A)) >= 0"), "write log"),
        (LEMMA.format("A^T >> 0"), "A.T"),
        (LEMMA.format("A << B + I"), "eye(n)"),
        (PLANT.format(A='"a.csv"', gamma=3), "{file ="),
        (PLANT.format(A='"eye(1)"', gamma=3), "write its entries"),
        (PLANT.format(A="[1 0; 0 1]", gamma=3), "in quotes"),
        (PLANT.format(A=1, gamma="9/2"), "in quotes"),
    ],
)
def test_advice(cli, written, text, advice):
    ran = cli("check", written(text))
    assert (ran.code, advice in ran.err) == (2, True), ran.err
