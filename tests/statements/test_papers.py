"""A paper as one file: claims that share notation, the steps of their proofs, and claims with variables on a case."""

import json
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest

import lemmalab
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import locate
from lemmalab.verify.files.certificate_files import recheck_certificate

PAPER = """
model = "statement"
budget = 1500
vars = ["n, m: integer in [1, 2]", "x, y: vector(n)", "B: matrix(n, m)"]
let = ["gap = x - y", "G = B @ B.T"]

[[claim]]
id = "square"
title = "Expanding a square"
source = "Lemma 1 of the draft"
claim = "gap @ gap == x @ x - 2 * x @ y + y @ y"

[[claim]]
id = "young"
uses = ["square"]
vars = ["c: real in [2, 3]"]
steps = ["x @ y >= 0", "x @ x >= 0"]
claim = ["gap @ gap <= c * (x @ x + y @ y)", "gap @ gap >= 0"]

[[claim]]
id = "triangle"
uses = ["young"]
vars = ["c: integer in [2, 3]", "z[i]: vector(n) for i in 1..c"]
claim = "norm(sum(z[i] for i in 1..c))^2 >= 0"

[[claim]]
id = "wrong"
budget = 2500
claim = "G << eye(n)"
"""
VERDICTS = {
    "square": "proved",
    "young.step1": "refuted",
    "young.step2": "proved",
    "young": "proved",
    "triangle": "proved",
    "wrong": "refuted",
}
LQR = {"A": [[2]], "B": [[1]], "Q": [[1]], "R": [[1]]}  # P = 2 + sqrt(5) = 4.236...


@pytest.fixture
def paper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("paper.toml").write_text(PAPER)
    return "paper.toml"


def test_each_claim_has_its_verdict_its_files_and_only_the_variables_that_it_uses(paper, cli):
    ran = cli("check", paper, "--out", "out", "--json")
    results = {each["claim"]: each for each in ran.json["results"]}
    assert (ran.code, list(ran.verdicts.items())) == (1, list(VERDICTS.items()))
    assert [list(results[name]["witness"]) for name in ("young.step1", "wrong")] == [["n", "x", "y"], ["n", "m", "B"]]
    point = results["young.step1"]["witness"]
    assert sum(Fraction(a) * Fraction(b) for a, b in zip(point["x"], point["y"], strict=True)) < 0
    assert {name: each["gaps"] for name, each in results.items() if each["gaps"]} == {
        "young": ["young.step1"],
        "triangle": ["young.step1"],
    }
    assert "Lemma 1 of the draft" in results["square"]["scope"]
    assert "triangle has a gap in its proof here" in Path("out/report.html").read_text()
    assert [each["claim"] for each in cli("recheck", "out", "--json").json["results"] if each["accepted"]] == [
        "square",
        "triangle",
        "wrong",
        "young",
        "young.step1",
        "young.step2",
    ]
    again = cli("check", paper, "--out", "out", "--json", "--claim", "wrong", "--claim", "young.step1").json["results"]
    assert [each["search"]["replayed"] for each in again] == [True, True]


def test_a_claim_alone_or_in_a_worker_has_the_same_result(paper, cli):
    picked = ("--claim", "young.step2", "--claim", "wrong", "--json")
    alone = [cli("check", paper, "--claim", name, "--json").json["results"][0] for name in ("young.step2", "wrong")]
    assert cli("check", paper, *picked, "--jobs", 2).json["results"] == alone


def test_a_refuted_step_fails_the_run_unless_it_is_expected(tmp_path, cli):
    text = 'model = "statement"\nvars = ["x: real"]\nsteps = ["x >= 0"]\nclaim = "x^2 >= 0"\nbudget = 500\n'
    for expect, code in (("", 1), ('[expect]\nclaim.step1 = "refuted"', 0)):
        (tmp_path / "short.toml").write_text(text + expect)
        ran = cli("check", tmp_path / "short.toml", "--json")
        assert (ran.code, ran.verdicts) == (code, {"claim.step1": "refuted", "claim": "proved"})


@pytest.mark.usefixtures("search_alone")
def test_the_budget_is_the_runs_then_the_claims_then_the_files():
    def spent(own, asked):
        case = lemmalab.statement(
            vars=["x: vector(2)"], budget=300, claim=[{"id": "a", "claim": "norm(x) >= 0", **own}]
        )
        return lemmalab.check(case, budget=asked)[0].search["evaluations"]

    assert spent({}, None) == spent({"budget": 9000}, 300) < spent({"budget": 9000}, None)


def test_pytest_has_a_test_for_each_claim_and_takes_a_budget(paper, pytester):
    pytester.makefile(".toml", paper=PAPER + '[expect]\nwrong = "refuted"')
    arguments = ("--lemmalab", "paper.toml", "-p", "no:cacheprovider", "--lemmalab-budget")
    pytester.runpytest_inprocess(*arguments, "300", "-k", "step or wrong").assert_outcomes(2, failed=1, deselected=3)
    assert pytester.runpytest_inprocess(*arguments, "0").ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.usefixtures("search_alone")
def test_a_hypothesis_about_other_variables_is_kept():
    """With y <= 1, the shared hypothesis leaves only x <= 1."""
    claims = [{"id": "a", "claim": "x <= 1"}, {"id": "b", "claim": "x <= 1/2"}]
    case = lemmalab.statement(vars=["x, idle: real", "y: real in [0, 1]"], assume=["x <= y"], claim=claims)
    kept, refuted = lemmalab.check(case, budget=1000)
    assert (kept.verdict.word, list(refuted.witness)) == ("supported", ["x", "y"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"claim": [{"id": "a", "claim": ["x > 0", "x > y"]}]}, r"claim 1 \('a'\), key claim 2: unknown name 'y'"),
        ({"claim": [{"id": "a", "claim": "x > 0", "steps": ["x > 0", "x >"]}]}, r"\('a'\), key steps 2: "),
        ({"claim": [{"id": "a", "claim": "x > 0", "let": ["b = 1", "c = y"]}]}, r"\('a'\), key let 2: unknown"),
        ({"claim": [{"id": "a", "claim": "x > 0"}], "let": ["unused = y"]}, "^let 1: unknown name 'y'"),
        ({"claim": [{"id": "a", "claim": "x > 0", "vars": ["x: real"]}]}, "key vars 1: 'x' already has a meaning"),
        ({"claim": [{"id": "a", "claim": "b > 0", "vars": ["b: real"]}], "let": ["b = 1"]}, r"\('a'\): .* let 1"),
        ({"claim": [{"id": "a", "claim": "x > 0", "uses": ["b"]}, {"id": "b", "claim": "x > 0"}]}, "only earlier"),
        ({"claim": [{"id": "a.step1", "claim": "x > 0"}, {"id": "a", "claim": "x > 0", "steps": ["x > 0"]}]}, "alre"),
        ({"claim": [{"id": "a", "claim": "x > 0"}], "steps": ["x > 0"]}, "steps: belongs to one claim"),
        ({"claim": []}, "a relation, or a list of one or more"),
        ({"claim": "x > 0", "budget": 0}, "budget: must be a whole number"),
    ],
)
def test_a_fault_is_placed_in_the_file(keys, message):
    with pytest.raises(InvalidInput, match=message):
        lemmalab.statement(vars=["x: real"], **keys)


def test_a_proved_step_is_a_fact_and_goes_into_the_certificate(tmp_path, cli):
    """The solution of a Lyapunov equation is unique, which algebra sees only where it is one whole side."""
    text = """
        model = "statement"
        budget = 500
        vars = ["n: integer in [1, 2]", "A: stable(n)", "Q, W: matrix(n, n)"]
        claim = "trace(dlyap(A, Q + W)) == trace(dlyap(A, Q)) + trace(dlyap(A, W))"
    """
    for steps, word in (("", "supported"), ('steps = ["dlyap(A, Q + W) == dlyap(A, Q) + dlyap(A, W)"]', "proved")):
        (tmp_path / "sum.toml").write_text(text + steps)
        assert cli("check", tmp_path / "sum.toml", "--out", tmp_path, "--json").verdicts["claim"] == word
    certificate = json.loads((tmp_path / "sum.claim.cert.json").read_text())
    assert recheck_certificate(certificate).accepted
    certificate["case"]["claim"] = "trace(dlyap(A, Q + W)) == trace(dlyap(A, Q)) - trace(dlyap(A, W))"
    assert not recheck_certificate(certificate).accepted


def test_a_step_that_is_defined_in_fewer_places_is_no_fact():
    lines = {"vars": ["x: real"], "steps": ["0 <= log(x) - log(x) + x"], "claim": "0 <= x"}
    step, claim = lemmalab.statement(**lines).written
    assert (step.proof() is None, claim.proof() is None) == (False, True)


def test_a_claim_on_a_case_may_have_variables_even_of_names_that_the_model_uses_inside(capsys):
    claims = [
        {"id": name, "vars": ["n: integer in [2, 3]", "x: vector(n)"], "claim": f"trace(P) * x @ x <= {bound} * x @ x"}
        for name, bound in (("above", "4.24"), ("below", "4.23"))
    ]
    case = lemmalab.case("lqr", **LQR, claim=[*claims, {"id": "here", "claim": "trace(P) > 5"}], budget=1000)
    results = lemmalab.check(case, ["above", "below", "here"])
    assert [each.verdict.word for each in results] == ["supported", "refuted", "refuted"]
    exec(results[1].rendering.files[".witness.py"], {})
    assert capsys.readouterr().out.endswith("is False\n")
    with pytest.raises(AssertionError, match="here on lqr"):
        lemmalab.assert_holds(case)


def test_a_relation_with_no_two_sides_shows_no_numbers(tmp_path, cli):
    (tmp_path / "or.toml").write_text('model = "statement"\nvars = ["x: real"]\nclaim = "x < 0 or x > 1"')
    (result,) = cli("check", tmp_path / "or.toml", "--out", tmp_path / "out", "--json").json["results"]
    assert (result["verdict"], result["observed"], result["bound"]) == ("refuted", None, None)
    assert "claim                 refuted\n" in cli("check", tmp_path / "or.toml").out
    assert cli("recheck", tmp_path / "out").code == 0


def test_derive_sets_only_what_holds_as_a_lemma(paper, cli):
    assert cli("derive", ".", "-o", "all.tex", "--budget", 500, "--jobs", 1).code == 0
    text = Path("all.tex").read_text()
    lemmas = [part.split(r"\end{lemma}")[0] for part in text.split(r"\begin{lemma}")[1:]]
    assert (len(lemmas), r"\section" in text, text.count(r"\textbf{False statement} \textup{(wrong")) == (3, False, 1)
    assert [r"\{1, 2, \dots\}" in each for each in lemmas] == [True, True, True]
    assert not any(r"\preceq" in each for each in lemmas)
    if shutil.which("pdflatex"):
        run = subprocess.run(["pdflatex", "-halt-on-error", "all"], capture_output=True, check=True)
        assert b"Overfull" not in run.stdout


@pytest.mark.parametrize(
    ("variables", "claim"),
    [
        (["n: integer in [1, 3]", "x: vector(n)"], "n^2 <= 9"),
        (["n: integer in [1, 3]", "x: vector(4 - n)"], "x + x == 2 * x"),
    ],
)
def test_a_proof_that_needs_the_largest_size_keeps_it(variables, claim):
    derived = lemmalab.derive(lemmalab.statement(vars=variables, claim=claim), budget=300)
    assert (derived.checked[0].results[0].verdict.word, r"\dots\}" in derived.latex()) == ("proved", False)


def test_a_counterexample_gives_both_sides_in_their_written_order():
    case = lemmalab.statement(vars=["x: integer in [2, 2]"], claim="x + 9 >= x / 3 >= t for t in 0..1")
    (result,) = lemmalab.check(case, budget=300)
    text = re.sub(r"\\penalty\d+ ", "", result.rendering.files[".witness.tex"])
    assert "There, for $t = 1$, the sides are $x/3 = 2/3$ and $t = 1$." in text


def test_a_name_looks_like_a_member_only_if_it_is_that_member():
    def printed(first):
        let = [f"x[0] = {first}", "x[t+1] = x[t] / 2 for t in 0..3"]
        return lemmalab.statement(vars=["x0: real"], let=let, claim="x[t] <= x0 for t in 0..4")._repr_markdown_()

    assert ("x_{0} :=" in printed("x0"), r"\mathtt" in printed("x0")) == (False, False)
    assert r"x_{0} := 2 \mathtt{x0}" in printed("2 * x0")
    assert r"\text{ for all } 0" in printed("x0")


def test_a_quantity_of_a_case_is_no_side_of_a_box():
    claim = {"id": "a", "vars": ["x: real in [0, 1]"], "claim": "x * cost['a'] <= cost['a']"}
    case = lemmalab.case(
        "lq-mean-field", population=[{"name": "a", "A": 0.5, "B": 1, "Q": 1, "CU": 1, "W": 1, "CZ": 0.5}], claim=[claim]
    )
    assert lemmalab.check(case, "a", budget=300)[0].verdict.word == "supported"


@pytest.mark.parametrize(
    ("name", "claim", "right", "wrong"),
    [
        ("learning-in-mean-field-games", "sphere-mean", "E(n / r", "E(1 / r"),
        ("learning-in-mean-field-games", "sphere-second-moment", "+ n * b @ b", "+ b @ b"),
        ("learning-in-mean-field-games", "gap-to-gain", "'fro')^2", "'fro')"),
        ("learning-in-mean-field-games", "empirical-mean", "W)) / N", "W)) / N^2"),
        ("independent-mirror-descent", "performance-difference", "d(tau)[s] * (q", "d(pi)[s] * (q"),
        ("independent-mirror-descent", "improvement-euclidean", "(1 / eta - L * N", "(2 / eta - L * N"),
        ("independent-mirror-descent", "improvement-kl", "(1 / eta - L) * kl", "(2 / eta - L) * kl"),
    ],
)
def test_a_wrong_twin_of_each_bundled_claim_is_refuted(tmp_path, name, claim, right, wrong):
    (twin := tmp_path / "twin.toml").write_text(locate(Path(name)).read_text("utf-8").replace(right, wrong), "utf-8")
    assert lemmalab.check(twin, claim)[0].verdict.word == "refuted"


def test_a_shared_line_cannot_use_a_name_of_one_claim():
    with pytest.raises(lemmalab.InvalidInput, match="'z' belongs to the claim first, and a shared line"):
        lemmalab.statement(let=["y = z^2"], claim=[{"id": "first", "vars": ["z: real"], "claim": "y >= 0"}])
