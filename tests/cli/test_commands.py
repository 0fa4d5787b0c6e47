"""The commands, as a user runs them."""

import json
import shutil
import subprocess
import sys

import pytest
from games import REFERENCE, SCALAR

from lemmalab.verify.engine import check

CHAIN = REFERENCE / "chain3.toml"
PROP1 = ("--claim", "mfg.prop1")


def imported_by(statement):
    script = f"import sys; {statement}; print(*sys.modules, file=sys.stderr)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return {name.split(".")[0] for name in ran.stderr.split()}


@pytest.mark.parametrize(
    "statement",
    [
        "from lemmalab.verify.cli.main import execute; execute(['--help']); execute(['check', '--help'])",
        "import lemmalab.verify.pytest_plugin",
    ],
)
def test_no_numeric_library_is_imported_until_needed(statement):
    heavy = {"numpy", "scipy", "sympy", "mpmath", "flint", "numba", "matplotlib", "joblib"}
    assert not imported_by(statement) & heavy


def test_check_reports_both_sides_and_the_sample_size(cli):
    ran = cli("check", CHAIN, "--claim", "mfg.lemma1-gap", "--json")
    (result,) = ran.json["results"]
    assert (ran.code, ran.json["schema"], result["case"], result["verdict"]) == (0, 1, "chain3", "certified")
    assert (result["bound"], result["observed_is"], result["vacuous"]) == (0.005, "upper bound", False)
    assert result["simulated"] < result["observed"] == pytest.approx(result["ratio"] * 0.005)
    assert result["parameters"]["k1"] == pytest.approx(8.2e23, rel=0.01)
    assert "cited: the envelope" in result["scope"]
    assert "they are ours" in result["scope"]


@pytest.mark.parametrize(
    ("arguments", "code", "kind"),
    [
        (("check", REFERENCE / "no-equilibrium.toml"), 1, "no-solution"),
        (("check", REFERENCE / "no-equilibrium.toml", *PROP1), 1, "no-solution"),
        (("check", "no-equilibrium", *PROP1), 0, None),  # the bundled case expects its refutation
        (("check", "no-equilibrium", "--claim", "mfg.thm2-exact"), 3, None),
        (("check", CHAIN, "--claim", "mfg.prop"), 2, "invalid-input"),
        (("check", "absent.toml"), 2, "invalid-input"),
        (("check", "--seed", "-1"), 2, "invalid-input"),
        (("chekc",), 2, "invalid-input"),
        (("solve",), 2, "invalid-input"),
        (("solve", REFERENCE), 2, "invalid-input"),
        (("derive", "no-equilibrium"), 1, "no-solution"),
        (("derive", "fixed-pont"), 2, "invalid-input"),
        (("explain", "mfg.thm9"), 2, "invalid-input"),
        (("new", "lq"), 2, "invalid-input"),
        (("run", "no-equilibrium"), 1, "no-solution"),
        *((("sweep", CHAIN, "--vary", vary), 2, "invalid-input") for vary in ("N", "N=1,2", "N=2:9:999", "x=1", "k=a")),
        (("sweep", CHAIN, "--vary", "population.z.A=1", *PROP1), 2, "invalid-input"),
    ],
)
def test_exit_codes_and_json(cli, arguments, code, kind):
    ran = cli(*arguments, "--json")
    assert (ran.code, ran.json["schema"], ran.json.get("error", {}).get("kind")) == (code, 1, kind)
    assert cli(*arguments).code == code


def test_an_empty_folder_is_undecided(cli, tmp_path):
    assert cli("check", tmp_path).code == 3


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_case_stops_no_other(cli, tmp_path, jobs):
    (tmp_path / "a.toml").write_text("model = ")
    for folder in ("x", "y"):
        (tmp_path / folder).mkdir()
        shutil.copy(CHAIN, tmp_path / folder / "same.toml")
    ran = cli("check", tmp_path, *PROP1, "--jobs", jobs, "--out", tmp_path / "out", "--json")
    assert (ran.code, [result["verdict"] for result in ran.json["results"]]) == (2, ["certified"] * 2)
    assert len(list((tmp_path / "out").glob("*.cert.json"))) == 2
    assert json.loads((tmp_path / "out" / "results.json").read_text()) == ran.json
    assert cli("recheck", tmp_path / "out").code == 0


def test_a_crash_is_no_verdict(cli, monkeypatch):
    original = check.check_claim
    monkeypatch.setattr(
        check,
        "check_claim",
        lambda case, claim, *rest: original(case, claim, *rest) if claim.kind == "theorem" else 1 / 0,
    )
    ran = cli("check", CHAIN, *PROP1, "--claim", "mfg.thm2", "--json")
    assert (ran.code, ran.json["error"]["kind"], ran.verdicts) == (4, "internal", {"mfg.thm2": "certified"})


def test_output_fits_80_columns(cli):
    commands = [("check", "no-equilibrium"), ("check", "planar2", "-v", "--claim", "mfg.lemma2"), ("solve", "planar2")]
    for command in [*commands, ("list",), ("explain", "mfg.thm3"), ("sweep", CHAIN, "--vary", "N=2:1e6:3")]:
        assert 40 < max(map(len, cli(*command).out.splitlines())) <= 80


def test_titles_and_names_stay_text_in_the_terminal(cli, tmp_path):
    (path := tmp_path / "a.toml").write_text('title = "[red]x\\u001b[2J"\n' + SCALAR.replace('"a"', '"[/b]\\u0007"'))
    shown = cli("check", path, "--claim", "mfg.lemma1-norm-step").out + cli("solve", path).out
    assert "[red]x\\x1b[2J" in shown
    assert "[/b]\\x07" in shown
    assert not {"\x1b", "\x07"} & set(shown)


def test_the_template_passes_and_replaces_nothing(cli, tmp_path):
    path = tmp_path / "mine.toml"
    assert cli("new", "lq-mean-field", "-o", path).code == 0
    assert cli("check", path, *PROP1, "--claim", "mfg.thm2").code == 0
    assert (cli("new", "lq-mean-field", "-o", path).code, cli("derive", path, "-o", path).code) == (2, 2)
    assert path.read_text() == cli("new", "lq-mean-field").out


def test_a_failed_write_leaves_the_old_file(cli, tmp_path, monkeypatch):
    (path := tmp_path / "a.tex").write_text("old")

    def full(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", full)
    assert cli("derive", "fixed-point", "-o", path).code == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_every_listed_claim_is_explained(cli):
    claims = cli("list", "--json").json["claims"]
    assert len(claims) == len({claim["id"] for claim in claims}) >= 17
    for claim in claims:
        assert cli("explain", claim["id"], "--json").json["claim"] == claim


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_case_adds_its_numbers_to_latex_that_compiles(cli, tmp_path):
    text = (REFERENCE / "planar2.toml").read_text().replace('"lead"', '"Zoë_1 & 50% \\\\input{x} 中"')
    (path := tmp_path / "a.toml").write_text('title = "$x^2$ #1 \\\\end{document}"\n' + text, encoding="utf-8")
    assert cli("derive", path, "-o", tmp_path / "a.tex").code == 0
    assert "0.1417638" in (tmp_path / "a.tex").read_text(encoding="utf-8")
    ran = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert ran.returncode == 0
    assert b"Overfull" not in ran.stdout


def rates(ran):
    return [trend["rates"] for trend in ran.json["trends"]]


def test_sweep_over_N_shows_that_theorem_2_is_loose(cli, tmp_path):
    ran = cli("sweep", CHAIN, "--vary", "N=100:1e6:4", "--out", tmp_path, "--json")
    assert rates(ran)[0] == pytest.approx({"observed": -1, "bound": -0.5, "simulated": None}, abs=0.01)
    assert next(tmp_path.glob("*.png")).read_bytes().startswith(b"\x89PNG")


def test_sweep_over_epsilon_shows_the_missing_square(cli):
    (found,) = rates(cli("sweep", CHAIN, "--vary", "epsilon=1e-2:1e-8:4", "--claim", "mfg.lemma1-norm", "--json"))
    assert found["bound"] == pytest.approx(1)
    assert found["simulated"] == pytest.approx(0.5, abs=0.1)  # the noise floor falls as the root of epsilon
    assert found["observed"] < 0.75


def test_sweep_over_k_shows_the_noise_floor(cli):
    (found,) = rates(cli("sweep", CHAIN, "--vary", "k=100,400,1600", "--json"))
    assert found["observed"] == pytest.approx(found["bound"], abs=0.2)  # ten runs a point


def test_a_sweep_rounds_only_the_inner_values_of_a_whole_number(cli):
    (trend, *_) = cli("sweep", CHAIN, "--vary", "N=10:100:3", "--json").json["trends"]
    assert [point["value"] for point in trend["points"]] == [10, round(1000**0.5), 100]
    for values, named in (("10.5,20", "10.5"), ("10,0.4,20", "0.4")):
        ran = cli("sweep", CHAIN, "--vary", f"N={values}")
        assert (ran.code, f"={named}: " in ran.err) == (2, True)


def test_sweep_over_any_key(cli):
    ran = cli("sweep", CHAIN, "--vary", "population.a.A=0.5:8:2", "--claim", "mfg.lemma1-norm-step", "--json")
    assert [point["verdict"] for point in ran.json["trends"][0]["points"]] == ["refuted", "not-applicable"]


def test_run_is_seeded_and_draws_its_figure(cli, tmp_path):
    (path := tmp_path / "a.toml").write_text(CHAIN.read_text() + "[learning]\nk1 = 200\nR1 = 200\nk2 = 50\nR2 = 200")
    options = ("run", path, "--runs", 2, "--rounds", 3, "--jobs", 1, "--json")
    first, again, other = (cli(*options, "--seed", seed, "--out", tmp_path).json["experiments"] for seed in (1, 1, 2))
    assert first == again != other
    assert (tmp_path / "a.run.png").stat().st_size > 10_000


def test_an_output_folder_does_not_hide_the_bundled_case_of_its_name(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [cli("check", "two-stages", "--out", "two-stages").code for _ in range(2)] == [0, 0]
