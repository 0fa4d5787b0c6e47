"""Where constructs meet: no verdict may be stronger than what was checked. Each statement's truth is known by hand."""

import json

import pytest

import lemmalab
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import FOR
from lemmalab.verify.files.certificate_files import recheck_certificate

NORMAL = {"random": ["u ~ normal(0, 1)"]}


def judged(case, budget=1000):
    ids = tuple(written.claim.id for written in case.written)
    checked = check_case(case, Request(ids, Options(budget=budget), certify=True))
    assert checked.failures == ()
    return checked.results[-1]


def stated(claim, *variables, **lines):
    return judged(lemmalab.statement(vars=list(variables), claim=claim, **lines))


def on_a_case(claim, **lines):
    return judged(lemmalab.case("lqr", A="1/2", B=1, Q=1, R=1, claim=[{"id": "own", "claim": claim, **lines}]))


def script_output(result, capsys):
    exec(result.rendering.files[".witness.py"], {})
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("claim", "word"),
    [
        ("max(sin(y) * E(abs(u)) for y in real) >= 0.5", "supported"),
        ("max(sin(y) * E(abs(u)) for y in real) <= 0.5", "suspect"),
        ("any(sin(y) * Pr(u > 0) >= 0.1 for y in real)", "supported"),
        ("max(sin(y) * sum(1 / t^2 for t in 1..inf) for y in real) >= 1.5", "supported"),
    ],
)
def test_a_float_that_a_solver_reads_first_stays_a_float(claim, word):
    assert on_a_case(claim, **NORMAL).verdict.word == word


def test_a_statistical_test_certifies_nothing():
    stored = json.loads(json.dumps(on_a_case("trace(A) <= 1", **NORMAL).certificate))
    stored["case"]["claim"][0]["claim"] = "trace(A) <= (1 if Pr(u <= 1) >= 1/2 else 0)"
    found = recheck_certificate(stored)
    assert (found.accepted, "statistical test" in found.reason) == (False, True)


def test_an_empty_range_is_not_certified_on_a_case():
    result = on_a_case("trace(A) <= 0 for t in 1..0")
    assert (result.verdict.word, result.miss) == ("not-applicable", 3)


def test_a_line_that_is_always_empty_is_not_hidden_by_another():
    result = stated(["exp(t) <= 0 for t in T+1..T", "exp(T) >= 1"], "T: integer in [0, 5]")
    assert (result.verdict.word, "exp(t) <= 0 is empty" in result.verdict.reason) == ("inconclusive", True)


def test_a_witness_shows_what_its_inner_point_gives():
    text = stated("1/2 >= max(sin(y) for y in [0, 1] if y >= 1)").rendering.files[".witness.tex"]
    assert "that inner point gives about $0.5$ and $0.841471$." in text
    text = stated("x <= 1/2", "x: integer in [0, 1]").rendering.files[".witness.tex"]
    assert "the sides are $x = 1$ and $1/2$." in text.replace("\\penalty700 ", "")


@pytest.mark.parametrize("claim", ["max(sin(y) for y in [0, x]) <= 1", "max(sin(y) for y in real if y^2 <= x) <= 1"])
@pytest.mark.usefixtures("search_alone")
def test_an_optimum_that_is_often_over_nothing_is_no_support(claim):
    assert "an optimum over an empty set" in stated(claim, "x: real").verdict.reason
    assert stated(claim, "x: real in [0, 5]").verdict.word == "supported"


@pytest.mark.parametrize(
    ("claim", "word"),
    [
        ("min(exp(y) for y in real) > 0", "inconclusive"),
        ("min(1 / y for y in positive) > 0", "inconclusive"),
        ("min(1 / t for t in 1..inf) > 0", "inconclusive"),
        ("max(y^3 for y in (0, 1)) < 1", "inconclusive"),
        ("not max(y^3 for y in (0, 1)) >= 1", "inconclusive"),
        ("min(exp(y) for y in real) >= 0", "supported"),
        ("max(y^3 for y in [0, 1]) < 2", "supported"),
        ("min(1 / t for t in 1..inf) > 1/9", "refuted"),
    ],
)
def test_points_do_not_show_a_strict_bound_on_an_optimum_that_is_not_attained(claim, word):
    assert stated(claim).verdict.word == word


@pytest.mark.parametrize(
    "claim",
    [
        "sum(1 / t^2 + 1e-9 / t for t in 1..inf) <= 2",
        "sum(1 / 2^t + pos(t - 1000) for t in 1..inf) <= 2",
        "limit(tanh(t - 1000) + 1 / 2^t for t in 1..inf) <= 0",
    ],
)
def test_early_terms_do_not_settle_what_late_ones_contradict(claim):
    assert stated(claim).verdict.word == "inconclusive"


def test_a_series_has_no_closed_form_if_a_late_member_is_defined_twice():
    result = stated("sum(c[t] for t in 0..inf) <= 1", let=["c[t] = 1 / 2^t for t in 0..inf", "c[57] = 5"])
    assert (result.verdict.word, "c[57] is defined twice" in result.verdict.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("claim", "lines"),
    [
        ("u < 20", NORMAL),
        ("max(1e6 * y for y in [-1, 2]) <= 1.99e6", {}),
        ("u < 0.999999", {"random": ["u ~ uniform(0, 1)"]}),
        ("sum(1 / 2^t for t in 1..inf if 1 > 2) >= 1", {}),
    ],
)
def test_the_script_shows_the_violation(claim, lines, capsys):
    assert script_output(stated(claim, **lines), capsys).endswith("is False\n")


@pytest.mark.parametrize(
    ("mean", "value"),
    [
        ("E(sum(x[t]^2 for t in 0..inf))", 4 / 3),
        ("Var(sum(x[t]^2 for t in 0..inf))", 2 * (4 / 3) ** 2),
        ("E(sum(v^2 * (b / 2)^t for t in 0..inf))", (3 + 3) * (1 + 2) / 2),
        ("E(integral((exp(-s) * u)^2 for s in [0, inf)))", 1 / 2),
    ],
)
def test_a_series_in_a_random_start_has_an_exact_mean(mean, value):
    random = ["u ~ normal(0, 1)", "v ~ normal(u^2, 3)", "b ~ bernoulli(1/2)"]
    result = on_a_case(f"{mean} <= 0", random=random, let=["x[0] = u", "x[t+1] = x[t] / 2 for t in 0..inf"])
    assert (result.verdict.word, float(result.verdict.headline.observed)) == ("refuted", pytest.approx(value))


@pytest.mark.parametrize(
    "series",
    [
        "sum(u for t in 0..inf)",
        "integral(u / s for s in [0, 1])",
        "sum(limit(u * (-1)^k for k in 0..inf) / 2^t for t in 0..inf)",
    ],
)
def test_a_series_that_converges_only_at_the_nodes_has_no_mean(series):
    assert on_a_case(f"E({series}) <= 1", **NORMAL).verdict.word == "inconclusive"


@pytest.mark.parametrize(
    ("A", "cone", "word"),
    [
        ("[[1, 1], [0, 1]]", "pd(2)", "refuted"),
        ("[[1, 1], [0, 1]]", "psd(2) if trace(P) == 1", "certified"),  # P = diag(0, 1)
        ("[[1, 0], [0, 1/2]]", "pd(2)", "certified"),  # P = I
    ],
)
def test_a_jordan_block_on_the_unit_circle_has_no_lyapunov_matrix(A, cone, word):
    assert on_a_case(f"any(M.T @ P @ M << P for P in {cone})", let=[f"M = {A}"]).verdict.word == word


def test_the_search_tries_a_jordan_block():
    lines = {"assume": ["spectral_radius(A) <= 1"], "claim": "any(A.T @ P @ A << P for P in pd(2))"}
    assert judged(lemmalab.statement(vars=["A: matrix(2, 2)"], **lines), 100_000).verdict.word == "refuted"


def test_a_constant_may_take_a_closed_end():
    assert stated("x <= C", "x: integer in [0, 1]", exists=["C: real in [0, 1]"]).verdict.word in FOR


def test_a_constant_needs_no_variable():
    assert on_a_case("trace(A) <= C", exists=["C: positive"]).verdict.word in FOR


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"x": {"1": "1", "2": "1"}}, "x does not have the members that are declared"),
        ({"x": {"1": "1", "2": "1", "3": "2"}}, "x[3] is in its domain"),
        ({"N": 4, "x": dict.fromkeys("1234", "1")}, "N is in its domain"),
    ],
)
def test_recheck_says_what_is_wrong_with_a_witness(edit, cause):
    result = stated("sum(x[i] for i in 1..N) <= 2", "N: integer in [1, 3]", "x[i]: real in [0, 1] for i in 1..N")
    found = recheck_certificate({**result.certificate, "witness": {"N": 3, **edit}})
    assert (found.accepted, cause in found.reason) == (False, True)
