"""Verdicts on statements: the reference set, fresh ones, and the corners of the search."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

import lemmalab
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.files.case_files import load_case
from lemmalab.verify.files.certificate_files import recheck_certificate

HERE = Path(__file__).parent
LABELS = json.loads((HERE / "reference" / "labels.json").read_text())
FRESH = tomllib.loads((HERE / "fresh.toml").read_text(encoding="utf-8"))
BEYOND_THE_SEARCH = ("s26", "symmetric-word")
PROVED = {"s01", "s09", "s17", "s22", *(name for name, entry in FRESH.items() if entry.get("proved"))}
TRUTH = {name: entry["true"] for name, entry in {**LABELS, **FRESH}.items()}


def stated(name):
    if name in FRESH:
        return lemmalab.statement(
            **{key: FRESH[name][key] for key in FRESH[name].keys() & {"vars", "let", "assume", "claim"}}
        )
    return load_case(HERE / "reference" / f"{name}.toml")


def judged(case, saved=None, **options):
    witnesses = {} if saved is None else {"claim": saved}
    checked = check_case(case, Request(options=Options(**options), saved=witnesses, certify=True))
    assert checked.failures == ()
    return checked.results[0]


def quick(claim, variables, budget=6000, **lines):
    return judged(lemmalab.statement(vars=variables, claim=claim, **lines), budget=budget)


@pytest.mark.parametrize("name", [name for name, true in TRUTH.items() if not true and name not in BEYOND_THE_SEARCH])
def test_false_statements_are_refuted_and_numpy_agrees(name, capsys):
    result = judged(stated(name))
    assert result.verdict.word == "refuted"
    assert recheck_certificate(json.loads(json.dumps(result.certificate))).accepted
    exec(result.rendering.files[".witness.py"], {})
    outcomes = re.findall(r"(?s)(hypothesis|claim).*? is (True|False)", capsys.readouterr().out)
    assert ("claim", "False") in outcomes


@pytest.mark.parametrize("name", [name for name, true in TRUTH.items() if true])
def test_true_statements_stand(name, request):
    if name not in PROVED:
        request.getfixturevalue("search_alone")
    result = judged(stated(name), budget=5000)
    assert result.verdict.word == ("proved" if name in PROVED else "supported")
    assert all(row["ratio"] <= 1 + 1e-12 for row in result.search["tightness"])


@pytest.mark.parametrize("name", [name for name, entry in LABELS.items() if entry["witness"]])
def test_the_reference_witnesses_are_certified(name):
    result = judged(stated(name), saved=LABELS[name]["witness"], budget=1)
    assert (result.verdict.word, result.search["replayed"]) == ("refuted", True)


@pytest.mark.parametrize("name", sorted(PROVED & FRESH.keys()))
def test_a_wrong_twin_of_a_proved_statement_has_no_proof(name):
    lines = {key: FRESH[name][key] for key in FRESH[name].keys() & {"vars", "let", "assume"}}
    twin = re.sub(
        r"^(.*?) (==|<=|>=) ",
        lambda match: f"{'0.999' if match[2] == '>=' else '1.001'} * ({match[1]}) {match[2]} ",
        FRESH[name]["claim"],
    )
    assert lemmalab.statement(claim=twin, **lines).written[0].proof() is None


@pytest.mark.parametrize(
    ("word", "claim", "variables", "assume"),
    [
        ("refuted", "1 + 1e-30 <= 1", [], []),
        ("proved", "sqrt(2)^2 <= 2", [], []),
        ("supported", "norm(x)^2 <= x @ x", ["x: vector(2)"], []),  # a tie is no violation
        ("refuted", "x^2 > 0", ["x: real"], []),
        ("refuted", "x < 1", ["x: real in [0, 1]"], []),
        ("refuted", "spectral_radius(P) < 1", ["P: stochastic(3, 3)"], []),
        ("supported", "x < 1", ["x: real in [0, 1)"], []),
        ("refuted", "k^2 - 7 * k + 12 > 0", ["k: integer"], []),
        ("refuted", "A @ B == B @ A", ["n: integer in [1, inf)", "A, B: matrix(n, n)"], []),
        ("supported", "A @ B == B @ A", ["A, B: matrix(1, 1)"], []),
        ("proved", "trace(eye(n) + A) == n + trace(A.T)", ["n: integer in [1, inf)", "A: matrix(n, n)"], []),
        ("proved", "x * y <= (x^2 + y^2) / 2", ["x, y: real"], []),
        ("proved", "x^2 <= 2", ["x: real in [0, 2]"], ["x <= 1"]),
        ("proved", "A.T @ y == A.T @ A @ x", ["A: matrix(2, 3)", "x: vector(3)", "y: vector(2)"], ["y == A @ x"]),
        ("refuted", "norm(y) <= norm(x)", ["A: matrix(2, 2)", "x, y: vector(2)"], ["y == A @ x"]),
        ("suspect", "x <= 1", ["x: positive"], ["x^2 == 2"]),  # no rational witness exists
        ("inconclusive", "x == x", ["x: real"], ["x > 1", "x < 0"]),
        ("inconclusive", "log(-x) <= 0", ["x: positive"], []),
        ("supported", "log(x) <= x", ["x: real"], ["log(x) > 0"]),
    ],
)
def test_corners(word, claim, variables, assume):
    assert quick(claim, variables, assume=assume).verdict.word == word


def test_a_witness_is_small_and_lies_in_the_least_dimension():
    witness = judged(stated("s04")).witness
    assert witness["n"] == 3
    assert max(Fraction(entry).denominator for entry in [*witness["p"], *witness["q"], *sum(witness["P"], [])]) <= 10  # noqa: RUF017


@pytest.mark.usefixtures("search_alone")
def test_the_search_is_seeded_and_keeps_to_its_budget():
    first, again, other = (judged(stated("s28"), seed=seed, budget=3000).search for seed in (1, 1, 2))
    assert first == again != other
    assert 1500 < first["evaluations"] <= 3000


@pytest.mark.usefixtures("search_alone")
def test_the_worst_ratio_by_dimension_bounds_the_best_constant():
    rows = quick(
        "norm(x, 1) <= 2 * norm(x) <= 8 * norm(x, inf)", ["n: integer in [1, 3]", "x: vector(n)"], 20_000
    ).search["tightness"]
    for row in rows:
        assert row["ratio"] == pytest.approx(
            row["sizes"]["n"] ** 0.5 / (2 if row["link"].startswith("link 1") else 4), rel=1e-3
        )
    assert len(rows) == 6


def test_the_failing_link_is_named():
    assert quick("x <= 2 * x <= x^2", ["x: positive"]).verdict.headline.label == "link 2: 2 * x <= x^2"


@pytest.mark.parametrize("witness", [{"x": "5"}, {"x": "1/2", "y": "1"}, {"x": [["2"]]}, {"x": "1e9"}, {}])
def test_a_stale_witness_is_passed_over(witness):
    result = judged(lemmalab.statement(vars=["x: real in [0, 2]"], claim="x^2 <= 2 * x"), saved=witness, budget=500)
    assert (result.verdict.word, result.search["replayed"]) == ("proved", False)


@pytest.mark.parametrize(
    "change",
    [{"n": 2}, {"n": "3/2"}, {"p": ["1", "1", "0"]}, {"P": [["1", "0", "0"], ["0", "1", "0"], ["0", "0", "1"]]}],
)
def test_a_witness_outside_its_domain_or_with_no_violation_is_rejected(change):
    issued = judged(stated("s04"), saved=LABELS["s04"]["witness"]).certificate
    assert not recheck_certificate({**issued, "witness": {**issued["witness"], **change}}).accepted
    assert not recheck_certificate({**issued, "verdict": "proved"}).accepted


def test_a_witness_typed_in_decimals_is_replayed(cli, tmp_path):
    (tmp_path / "mine.toml").write_text('model = "statement"\nvars = ["x: vector(2)"]\nclaim = "sum(x) <= 2"')
    (tmp_path / "mine.witness.json").write_text('{"x": [2.0, "0.25"]}')
    (result,) = cli("falsify", tmp_path / "mine.toml", "--json").json["results"]
    assert (result["search"]["replayed"], result["witness"]) == (True, {"x": ["2", "1/4"]})


def test_falsify_writes_a_witness_and_replays_it(cli, tmp_path):
    first, again = (cli("falsify", HERE / "reference" / "s16.toml", "--out", tmp_path, "--json") for _ in range(2))
    (result,), (replayed,) = first.json["results"], again.json["results"]
    assert (first.code, again.code, result["search"]["replayed"], replayed["search"]["replayed"]) == (1, 1, False, True)
    assert json.loads((tmp_path / "s16.witness.json").read_text()) == result["witness"] == replayed["witness"]
    ran = subprocess.run(
        [sys.executable, "-I", tmp_path / "s16.witness.py"], capture_output=True, text=True, check=True
    )
    assert ran.stdout.endswith("is False\n")
    assert cli("recheck", tmp_path).code == 0


@pytest.mark.usefixtures("search_alone")
def test_drop_says_which_hypotheses_are_needed(cli, tmp_path):
    (path := tmp_path / "a.toml").write_text(
        'model = "statement"\nvars = ["x: real"]\nassume = ["x > 0", "x < 9"]\nclaim = "x + 1 / x >= 2"'
    )
    (result,) = cli("falsify", path, "--drop", "--budget", 3000, "--json").json["results"]
    assert {each["hypothesis"]: each["verdict"] for each in result["dropped"]} == {
        "x > 0": "refuted",
        "x < 9": "supported",
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_lemmas_proofs_and_witnesses_compile(cli, tmp_path, request):
    (odd := tmp_path / "odd.toml").write_text(
        "model = \"statement\"\ntitle = '50% \\input{x} $ & 中'\n"
        'vars = ["ν: integer in [1, 2]", "a_b_c, é, 数: vector(ν)"]\n'
        'let = ["f_1(λ) = 1e-3 * λ"]\nclaim = "iterate(f_1, a_b_c, ν) + é <= 数"',
        encoding="utf-8",
    )
    assert cli("falsify", odd, "--out", tmp_path / "found").code == 1
    for path in (tmp_path / "found").glob("*.witness.tex"):
        path.rename(tmp_path / path.name)
    for path in [odd, *sorted((HERE / "reference").glob("*.toml"))]:
        if path.stem == "s10":  # the proofs of some are enough, and false statements keep the provers long
            request.getfixturevalue("search_alone")
        assert cli("derive", path, "--fragment", "--budget", 500, "-o", tmp_path / f"{path.stem}.tex").code == 0
    assert "multiplying out" in (tmp_path / "s09.tex").read_text()
    inputs = "".join(f"\\input{{{path.name}}}\n" for path in sorted(tmp_path.glob("*.tex")))
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb,array,booktabs,longtable}"
    (tmp_path / "all.tex").write_text(f"{preamble}\\begin{{document}}\n{inputs}\\end{{document}}")
    ran = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert ran.returncode == 0
    assert b"Overfull" not in ran.stdout


def test_notebooks_show_mathematics_and_keep_titles_as_text():
    statement = lemmalab.statement(title="<b>$x$</b>", vars=["eps: positive"], claim="eps <= 1 / eps")
    assert r"$$\varepsilon \le \frac{1}{\varepsilon}$$" in statement._repr_markdown_()
    assert "<b>" not in statement._repr_markdown_()
    assert "It fails at" in lemmalab.check(statement)[0]._repr_markdown_()


@pytest.mark.parametrize(
    ("variable", "claim"),
    [
        ("x: real in [0, 1]", "0.9 * abs(x - 0.37) < abs(x - 0.37)"),
        ("n: integer in [1, 1000000]", "((n - 371234)^2 - 1/2) * n <= ((n - 371234)^2 - 1/2) * n^2"),
        ("x: real in [-1, 1]", "x <= 2 * x"),
        ("x: real in [1, 2]", "-x <= -x^2"),
        ("x: real in [0, 1]", "x < 2 * x"),
        ("x: real in [0, 1]", "-1 <= -2"),
    ],
)
def test_a_common_factor_of_unknown_sign_is_not_cancelled(variable, claim):
    assert lemmalab.statement(vars=[variable], claim=claim).written[0].proof() is None


@pytest.mark.parametrize(
    ("variables", "assume", "claim"),
    [
        (["x: real"], "x^2 == 0", "x == 0"),
        (["x: real"], "(x - 1)^2 == 0", "x == 1"),
        (["x: real", "A: matrix(2, 2)"], "x^2 * A == zeros(2, 2)", "x * A == zeros(2, 2)"),
    ],
)
def test_a_multiple_root_raises_no_suspicion(variables, assume, claim):
    result = judged(lemmalab.statement(vars=variables, assume=[assume], claim=claim), budget=20_000)
    assert result.verdict.word not in ("suspect", "refuted")


@pytest.mark.parametrize(
    ("variable", "claim"),
    [
        ("k: integer in [90, 100]", "trace(mpow([[2, 0], [0, 1]], k)) <= 1e20"),
        ("x: real in [0, 1]", "log(1e20) * x <= 1"),
    ],
)
def test_scripts_do_not_overflow_integers(variable, claim, capsys):
    exec(judged(lemmalab.statement(vars=[variable], claim=claim), budget=2000).rendering.files[".witness.py"], {})
    assert capsys.readouterr().out.endswith("is False\n")


@pytest.mark.parametrize(
    ("variables", "claim"),
    [
        (["x: real in [0, 1]"], "2^(1e6 * x) <= 5"),
        (["x: real in [1/2, 1]", "y: integer in [0, 3]"], "1 <= abs(x / y)"),
        (["x: real in [0, 1]", "g: real in [0, 1/2]"], "g * x < x"),
    ],
)
def test_huge_exponents_poles_and_strict_ties(variables, claim):
    case = lemmalab.statement(vars=variables, claim=claim)
    assert (case.written[0].proof(), judged(case).verdict.word) == (None, "refuted")
