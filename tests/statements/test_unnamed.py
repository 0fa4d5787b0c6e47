"""Unnamed constants. Each statement's status is worked out by hand in its comment."""

import json
import tomllib
from pathlib import Path

import pytest

import lemmalab

ANY = "integer in [1, inf)"
RESULTS = tomllib.loads(Path(__file__).with_name("constants.toml").read_text(encoding="utf-8"))


def judged(claim, *variables, **keys):
    return lemmalab.check(lemmalab.statement(vars=list(variables), claim=claim, **keys), budget=40_000)[0]


@pytest.mark.parametrize(
    ("claim", "variables", "keys", "variable", "rate"),
    [
        ("norm(x, 1) <= O(norm(x))", [f"n: {ANY}", "x: vector(n)"], {}, "n", "like n^0.5"),  # equal entries
        ("sum(1 / t for t in 1..T) <= O(1)", [f"T: {ANY}"], {}, "T", "like log(T)"),
        ("sum(1 for t in T..0) <= O(1)", ["T: integer"], {}, "T", "like abs(T)"),  # 1 - T terms
        ("e * log(1 / e) <= O(e)", ["e: real in (0, 1)"], {}, "e", "like log(1 / e)"),
        ("1 / (1 - g)^3 <= O(1 / (1 - g))", ["g: real in [0, 1)"], {}, "g", "like (1 - g)^-2"),
        ("x >= c * x^3", ["x: real in [1, inf)"], {"exists": ["c: positive"]}, "x", "like x^2"),
    ],
)
def test_a_value_that_grows_is_suspect_and_its_driver_is_named(claim, variables, keys, variable, rate):
    result = judged(claim, *variables, **keys)
    assert result.verdict.word == "suspect"
    assert (result.search["growth"]["variable"], result.search["growth"]["rate"]) == (variable, rate)


@pytest.mark.parametrize(
    ("claim", "variables", "keys", "name", "least"),
    [
        ("abs(exp(x) - 1 - x) <= O(x^2)", ["x: real in [-1, 1]"], {}, "O_1", 0.71828),  # at x = 1
        ("sqrt(2) <= C", [], {"exists": ["C: positive"]}, "C", 1.41421),
        ("x^10 <= O(x)", ["x: real in [0, 100]"], {}, "O_1", 1e18),  # huge, but bounded
        ("norm(x, 1) <= C * norm(x)", ["n: integer in [1, 4]", "x: vector(n)"], {"exists": ["C: positive"]}, "C", 2),
        (
            "abs(1 - eta * L) <= 1",  # for eta L <= 2
            ["L, eta: positive"],
            {"exists": ["c: positive"], "assume": ["eta <= c / L"]},
            "c",
            2,
        ),
    ],
)
@pytest.mark.usefixtures("search_alone")
def test_a_bounded_value_is_supported_and_reported(claim, variables, keys, name, least):
    result = judged(claim, *variables, **keys)
    assert result.verdict.word == "supported"
    assert eval(result.search["needed"][name]) == pytest.approx(least, rel=0.03)


@pytest.mark.parametrize(
    "name",
    [
        *("burn-in-of-a-sum", "burn-in-of-a-larger-sum", "mixing-time", "mixing-time-for-every-rate", "euler-step"),
        *("small-step", "linear-rate-accelerated", "steady-error-up-to-the-edge", "chain-of-first-order"),
    ],
)
@pytest.mark.usefixtures("search_alone")
def test_thresholds_and_rates_stand_and_their_twins_do_not(name):
    lines = {key: value for key, value in RESULTS[name].items() if key not in ("true", "best", "why")}
    (result,) = lemmalab.check(lemmalab.statement(**lines), budget=40_000)
    assert result.verdict.word == RESULTS[name].get("best", "supported")


def test_a_threshold_that_leaves_no_admissible_point_is_no_support():
    result = judged("x >= T + 1", "T: integer in [1, 9]", "x: real in [0, 1]", exists=["T0: real"], assume=["T >= T0"])
    assert result.verdict.word == "inconclusive"


@pytest.mark.usefixtures("search_alone")
def test_growth_in_what_the_constant_may_depend_on_is_no_fault():
    variables, claim = ["L: positive", "x: real in [0, 1]"], "L * x^2 <= C * x"
    assert judged(claim, *variables, exists=["C(L): positive"]).verdict.word == "supported"
    assert judged(claim, *variables, exists=["C(x): positive"]).verdict.word == "suspect"


@pytest.mark.parametrize(
    ("claim", "exists", "word"),
    [
        ("abs(x + 1) <= O(x)", [], "refuted"),  # at x = 0
        ("x + x^2 <= r * x", ["r: real in (0, 1)"], "refuted"),
        ("2 * x == C * x", ["C: real"], "inconclusive"),  # C = 2 serves
        ("C * x <= 3 * x <= 2 * C * x", ["C: positive"], "inconclusive"),  # C = 2 serves
    ],
)
def test_only_a_point_that_defeats_every_value_refutes(claim, exists, word):
    assert judged(claim, "x: real in [0, 5]", exists=exists).verdict.word == word


def test_a_certificate_for_one_value_of_the_constant_is_rejected(cli, tmp_path):
    path = tmp_path / "bound.toml"
    path.write_text('model = "statement"\nvars = ["x: real"]\nexists = ["C: positive"]\nclaim = "1 <= C * abs(x)"\n')
    assert cli("check", path, "--out", tmp_path / "out").code == 1
    (certificate,) = (tmp_path / "out").rglob("*.cert.json")
    assert cli("recheck", certificate).code == 0
    document = json.loads(certificate.read_text())
    certificate.write_text(json.dumps(document | {"witness": {"x": "1/10", "C": "1"}, "bound": "0.1"}))
    assert cli("recheck", certificate).code == 1


@pytest.mark.usefixtures("search_alone")
def test_a_size_with_no_lower_end_is_searched_downward():
    assert judged("sum(1 for t in T..0) <= 20", "T: integer in (-inf, 0]").verdict.word == "refuted"  # from T = -20
    assert judged("sum(1 for t in T..S) <= 100", "T, S: integer").verdict.word == "refuted"


@pytest.mark.usefixtures("search_alone")
def test_an_end_that_no_double_holds_does_not_hide_the_growth():
    assert judged("x <= O(y)", "x, y: real in (0, 1e400)").search["growth"]["variable"] in ("x", "y")
