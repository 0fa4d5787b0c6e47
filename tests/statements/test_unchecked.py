"""Statements that doubles, a float sign test or an endless method would get wrong, or pass unchecked."""

import json
from fractions import Fraction

import pytest

import lemmalab
from lemmalab.verify.files.certificate_files import recheck_certificate

SIZE = "n: integer in [1, 3]"


def judged(claim, *variables, budget=20_000, **lines):
    (result,) = lemmalab.check(lemmalab.statement(vars=list(variables), claim=claim, **lines), budget=budget)
    return result


@pytest.mark.parametrize(
    ("claim", "variable"),
    [
        ("log(1 + 1e-80) <= 1e-81", "x: real in [0, 1]"),
        ("exp(1e-80) - 1 <= 1e-81 * x", "x: real in [0, 1]"),
        ("x * abs(log(1 + 1e-10) - 5e-11) <= 0", "x: real in [0, 1]"),
        ("x * (sqrt(1 + 1e-200) - 1) <= x * 1e-201", "x: positive"),
        ("T * log(1 + 1e-20) <= 1 + T * 1e-20 / 2", "T: integer in [1, inf)"),  # from T = 2e20 on
        ("(1 + 1e-20)^T <= 100", "T: integer in [1, inf)"),
        ("1e-30 * x^2 <= x + 1", "x: positive"),
        ("x <= 1e25 * x^2", "x: real in [0, 1]"),
        ("log(x) <= 100", "x: positive"),
        ("log(1 + x) <= x / 2", "x: real in [0, 1e-20]"),
        ("1e-20 * trace(A) <= 1", "A: pd(2)"),
        ("1 / (1 - g) <= 1e20", "g: real in (0, 1)"),
        ("lambda_max(A) <= 1e12 * lambda_min(A)", "A: pd(2)"),
        ("spectral_radius(A) <= 1 - 1e-20", "A: stable(2)"),
        ("kl([1, 0], q) <= 100", "q: simplex(2)"),
        ("abs(x - 0.3) >= 1e-20", "x: real in [0, 1]"),
        ("log(x) <= x / exp(1) - 1e-20", "x: positive"),
        ("(x - 1e20)^2 > 0", "x: real"),
        ("x^0.1 <= 1000", "x: positive"),
        ("x >= 1e-350", "x: positive"),
        ("x <= 1e350", "x: positive"),
    ],
)
def test_what_is_false_at_the_scale_of_its_constants_is_refuted_and_has_no_proof(claim, variable):
    assert judged(claim, variable).verdict.word == "refuted"
    assert lemmalab.statement(vars=[variable], claim=claim).written[0].proof() is None


@pytest.mark.parametrize(
    "claim", ["x * abs(log(1 + 1e-10) - 5e-11) <= 1", "x <= 1e400", "x * exp(1e7 * log(0.99)) <= 1"]
)
def test_extreme_constants_do_not_stop_a_proof(claim):
    assert judged(claim, "x: real in [0, 1]", budget=3000).verdict.word == "proved"


def test_a_stored_proof_of_something_false_is_rejected():
    case = {
        "model": "statement",
        "vars": ["T: integer in [1, inf)"],
        "claim": "T * log(1 + 1e-20) <= 1 + T * 1e-20 / 2",
    }
    stored = {"name": "", "claim": "claim", "verdict": "proved", "bits": 256, "case": case, "witness": {"T": 1}}
    found = recheck_certificate({**stored, "observed": "1e-20", "bound": "1"})
    assert (found.accepted, "the verdict supported" in found.reason) == (False, True)


@pytest.mark.parametrize(
    ("claim", "variables", "hypothesis"),
    [
        ("A @ B >> zeros(n, n)", ["n: integer in [2, 3]", "A, B: pd(n)"], "A @ B == (A @ B).T"),
        ("x^2 <= sqrt(-x^2)^2 + 2 * x^2", ["x: real"], "-x^2 >= 0"),
        ("log(x) <= x - 1", ["x: real"], "x > 0"),
        ("sqrt(x) <= 1 + x", ["x: real in [-1e-9, 5]"], "x >= 0"),
        ("sqrt((x - 3)^2 - 1e-6) <= abs(x - 3)", ["x: real"], "(x - 3)^2 - 1/1000000 >= 0"),
        ("dlyap(A, Q) == Q + A @ dlyap(A, Q) @ A.T", [SIZE, "A: matrix(n, n)", "Q: pd(n)"], "spectral_radius(A) < 1"),
        ("sqrtm(S) @ sqrtm(S) == S", [SIZE, "S: symmetric(n)"], "S >> zeros(n, n)"),
        ("inv(B @ B.T) @ B @ B.T == eye(n)", [SIZE, "B: matrix(n, 2)"], "abs(det(B @ B.T)) > 0"),
        ("1 / max(x, 0) >= 0", ["x: real"], "abs(max(x, 0)) > 0"),
        ("1 / (max(exp(x), 2) - exp(x)) > 0", ["x: real"], "abs(max(exp(x), 2) - exp(x)) > 0"),
        ("norm(x) / (n - 7)^2 <= norm(x)", ["n: integer in [1, 10]", "x: vector(n)"], "abs((n - 7)^2) > 0"),
        ("x @ x / (n - 1) >= 0", [SIZE, "x: vector(n)"], "abs(n - 1) > 0"),
    ],
)
@pytest.mark.usefixtures("brief_provers")
def test_a_claim_that_is_often_undefined_is_inconclusive_and_the_hypothesis_mends_it(claim, variables, hypothesis):
    result = judged(claim, *variables, budget=100_000 if "1e-6" in claim else 5000)
    assert (result.verdict.word, result.miss) == ("inconclusive", 3)
    assert result.verdict.reason.endswith(f"assume {hypothesis}")
    assert result.search["undefined"]["point"]
    assert judged(claim, *variables, assume=[hypothesis], budget=2000).search.get("undefined", {"thin": True})["thin"]


@pytest.mark.parametrize(
    ("word", "claim", "equation"),
    [
        ("inconclusive", "sqrt(x) >= 0", "x^2 + y^2 == 1"),
        ("inconclusive", "sqrt(y - 1) >= 0", "y == exp(x)"),
        ("inconclusive", "x / x == 1", "x * y == 0"),
        ("inconclusive", "1 / (x - 1)^2 > 0", "x^2 == 1"),
        ("inconclusive", "x + y < sqrt(2)", "x^2 + y^2 == 1"),
        ("inconclusive", "x + y < sqrt(2)", "x^2 + y^2 <= 1"),
        ("supported", "x + y < sqrt(2)", "x^2 + y^2 < 1"),
        ("supported", "x + y < 1.4143", "x^2 + y^2 <= 1"),
        ("supported", "x^2 / z^2 <= 1 / z^2", "x^2 + y^2 == 1"),
    ],
)
@pytest.mark.usefixtures("brief_provers")
def test_undefined_points_and_ties_on_a_curve(word, claim, equation):
    assert judged(claim, "x, y, z: real" if "z" in claim else "x, y: real", assume=[equation]).verdict.word == word


def test_every_size_is_looked_at_for_undefined_points_on_any_budget():
    result = judged("lambda_max(A) == lambda_max(A)", SIZE, "A: matrix(n, n)", budget=100)
    assert result.verdict.reason.endswith("assume A == A.T")


def test_an_iteration_that_leaves_its_domain_is_inconclusive():
    result = judged("iterate(f, x, T) <= 5", "x: real in [0, 1]", "T: integer in [0, 9]", let=["f(u) = sqrt(u) - 0.3"])
    assert (result.verdict.word, result.search["undefined"]["thin"]) == ("inconclusive", False)


@pytest.mark.parametrize(
    ("word", "claim", "variables"),
    [
        ("proved", "inv(A @ B) == inv(B) @ inv(A)", [SIZE, "A, B: matrix(n, n)"]),
        ("supported", "kl(p, q) >= 0", [SIZE, "p, q: simplex(n)"]),
        ("supported", "trace(inv(S)) >= 0", [SIZE, "S: psd(n)"]),
        ("supported", "log(x) <= x - 1", ["x: real in [0, 5]"]),
    ],
)
def test_a_thin_set_stays_a_side_condition(word, claim, variables):
    result = judged(claim, *variables)
    assert (result.verdict.word, result.search["undefined"]["thin"]) == (word, True)
    assert any("thin set" in note for note in result.scope)


@pytest.mark.parametrize(
    ("claim", "variables"),
    [
        ("exp(x) * exp(x) < exp(2 * x)", ["x: real in [1, 2]"]),
        ("exp(x) * exp(x) < exp(2 * x)", ["x: real in [300, 320]"]),
        ("sqrt(2)^2 < 2", []),
        ("entropy(p) < log(n)", ["n: integer in [2, 3]", "p: simplex(n)"]),
        ("entropy(p) < log(3)", ["p: simplex(3)"]),
        ("log(x) < x / exp(1)", ["x: positive"]),  # at x = e
        ("abs(x^2 - 2) > 0", ["x: real"]),
        ("sqrt(abs(x^2 - 2)) > 0", ["x: real"]),
        ("norm(x - [sqrt(2), sqrt(3)]) > 0", ["x: vector(2)"]),
        ("(x - sqrt(2))^2 + 3 * (y - exp(1))^2 > 0", ["x, y: positive"]),
    ],
)
@pytest.mark.usefixtures("brief_provers")
def test_a_strict_inequality_whose_sides_tie_does_not_pass(claim, variables):
    assert judged(claim, *variables, budget=60_000).verdict.word == "inconclusive"


@pytest.mark.parametrize(
    ("claim", "variables", "assume"),
    [
        ("log(1 + x) < x", ["x: positive"], []),
        ("softmax(x) < 1", ["x: vector(3)"], []),
        ("1 / (1 + exp(-x)) < 1", ["x: real"], []),
        ("abs(x^2 - 2) + log(1 + 1e-30 * exp(x)) > 0", ["x: real in [0, 2]"], []),
        ("sqrt(x * y) < (x + y) / 2", ["x, y: positive"], ["x < y"]),
        ("exp(x) > 1 + x", ["x: real"], ["abs(x) > 0"]),
    ],
)
@pytest.mark.usefixtures("brief_provers")
def test_a_true_strict_inequality_passes_though_its_sides_meet_in_a_limit(claim, variables, assume):
    assert judged(claim, *variables, assume=assume).verdict.word in ("supported", "proved")


def test_a_contraction_that_balls_cannot_tell_from_its_limit_is_not_called_a_tie():
    result = judged("iterate(f, x, 700) < 1", "x: real in [0, 1/2]", let=["f(u) = 0.9 + u / 10"], budget=50)
    assert (result.verdict.word, "tie" in result.search) == ("inconclusive", False)


@pytest.mark.parametrize(
    "square", ["norm(x - b)^2", "3 * norm(x - b) * norm(x - b)", "(norm(x - b) / 2)^3", "sum(abs(x - b)^2)"]
)
def test_the_gradient_of_a_squared_norm_is_zero_at_its_centre(square):
    result = judged(f"norm(grad({square}, x)) > 0", SIZE, "x, b: vector(n)")
    assert (result.verdict.word, result.witness["x"]) == ("refuted", result.witness["b"])


@pytest.mark.usefixtures("search_alone")
def test_the_gradient_of_a_norm_has_no_value_at_its_centre():
    assert judged("norm(grad(norm(x), x)) > 0", "x: vector(2)").verdict.word == "supported"


@pytest.mark.usefixtures("brief_provers")
def test_a_sharp_bound_has_the_ratio_one_at_each_size_in_the_table_and_in_the_text():
    result = judged(
        "norm(after) - norm(c * x) <= sqrt(m - 1) * (after / norm(after, 1) - x) @ u",
        *("m: integer in [2, 3]", "x: simplex(m)", "c: real in [0, inf)", "u: vector(m)"),
        let=["z = c * x + u - x @ u", "after = (z + abs(z)) / 2"],
        budget=400_000,
    )
    ratios = [row["ratio"] for row in result.search["tightness"]]
    assert len(ratios) == 2
    assert 0.99 <= min(ratios) <= max(ratios) <= 1
    assert float(result.verdict.headline.ratio) == pytest.approx(max(ratios), rel=1e-9)


@pytest.mark.usefixtures("search_alone")
def test_cancellation_in_an_assumed_equation_raises_no_suspicion():
    assume = ["c^2 > 0", "s == w + a^2 * s - (a * c * s)^2 / (v + c^2 * s)"]
    variables = "a, c: real", "s, w, v: positive"
    assert judged("s <= w + v * a^2 / c^2", *variables, assume=assume, budget=150_000).verdict.word == "supported"
    wrong = judged("s <= w + v * a^2 / c^2 / 2", *variables, assume=assume)
    a, c, s, w, v = map(Fraction, wrong.witness.values())
    assert s == w + a**2 * s - (a * c * s) ** 2 / (v + c**2 * s) > w + v * a**2 / c**2 / 2


@pytest.mark.parametrize("budget", [50, 200, 500])
def test_a_plainly_false_claim_is_refuted_on_any_budget(budget):
    assert judged("x >= 1", "x: real in [0, 9]", budget=budget).verdict.word == "refuted"


def test_a_long_sum_of_fractions_is_an_identity():
    letters = "abcdefgh"
    triples = [(letters * 2)[i : i + 3] for i in range(7)]
    left = " + ".join(f"{a} / ({a} + {b} + {c})" for a, b, c in triples)
    right = " - ".join(f"({b} + {c}) / ({a} + {b} + {c})" for a, b, c in triples)
    assert judged(f"{left} == 7 - {right}", f"{', '.join(letters)}: positive", budget=3000).verdict.word == "proved"


def test_a_prover_that_runs_out_of_work_leaves_the_claim_to_the_search_and_runs_repeat():
    claim = "max(a,b,c,d,e,f) + min(a,b,c) + min(d,e,f) + min(a,d) <= max(a,b,c) + max(d,e,f) + max(c,f,a,b) + "
    claim += " + ".join(f"abs({letter})" for letter in "abcdef")
    first, again = (judged(claim, "a, b, c, d, e, f: real", budget=3000) for _ in range(2))
    assert first.verdict.word == again.verdict.word != "inconclusive"
    assert json.dumps(first.search) == json.dumps(again.search)


def test_nested_iterations_are_refused_or_run_out_of_work(monkeypatch):
    with pytest.raises(lemmalab.InvalidInput, match="1000000 steps in all"):
        judged("iterate(g, 0, 10000) <= 1", let=["f(u) = u / 2 + 1/4", "g(u) = iterate(f, u, 10000)"])
    monkeypatch.setattr("lemmalab.verify.search.stages._FLOAT_WORK", 1e5)
    result = judged(
        "iterate(g, 0, T) <= 1", "T: integer in [900, 1000]", let=["f(u) = u / 2", "g(u) = iterate(f, u, T)"]
    )
    assert (result.verdict.word, "more work than" in result.verdict.reason) == ("inconclusive", True)


def test_a_number_too_large_to_write_down_is_no_crash():
    assert judged("x <= exp(exp(exp(exp(10))))", "x: real in [0, 1]", budget=500).verdict.word == "inconclusive"
    assert judged("max(proj_simplex([exp(exp(exp(x))), 0])) <= 1", "x: real in [5, 6]", budget=500).miss == 3


@pytest.mark.parametrize(("claim", "word"), [("<=", "proved"), (">=", "refuted")])
def test_sides_too_large_to_show_have_no_ratio(claim, word):
    result = judged(f"exp(10^7) {claim} exp(10^7 + 1)", "x: real", budget=500)
    assert (result.verdict.word, result.verdict.headline.ratio) == (word, None)


UNKNOWNS = ("n: integer in [1, 2]", "f, g: function(n)", "C: convex_set(n)", "x: vector(n)")


@pytest.mark.parametrize(
    ("part", "assume", "advice"),
    [
        ("trace(hessian(f, x))", [], "twice_differentiable(f)"),
        ("trace(hessian(f, x))", ["differentiable(f)", "twice_differentiable(g)"], "twice_differentiable(f)"),
        ("norm(grad(f, x))", [], "differentiable(f)"),
        ("norm(grad(f(2 * x), x))", ["smooth(g, 1)"], "differentiable(f)"),
    ],
)
def test_a_derivative_that_no_hypothesis_gives_is_not_passed(part, assume, advice):
    verdict = judged(f"{part}^2 >= 0", *UNKNOWNS, assume=assume, budget=500).verdict
    assert (verdict.word, verdict.reason.split("; ")[-1]) == ("inconclusive", f"assume {advice}")


@pytest.mark.parametrize(
    ("part", "hypothesis", "conditions"),
    [
        ("trace(hessian(f, x))", "twice_differentiable(f)", []),
        ("trace(hessian(f, x))", "smooth(f, 1)", ["f is twice differentiable"]),
        ("norm(grad(f, x))", "convex(f)", []),
        ("norm(grad(f, x))", "lipschitz(f, 1)", ["f is differentiable"]),
        ("diameter(C)", "diameter(C) <= 1", []),
    ],
)
def test_the_hypothesis_that_gives_a_value_is_needed(part, hypothesis, conditions):
    result = judged(f"{part}^2 >= 0", *UNKNOWNS, assume=[hypothesis], budget=500)
    listed = [each for each in result.scope if each.startswith(("side condition", "not needed"))]
    assert (result.verdict.word, listed) == ("proved", [f"side condition: {each}" for each in conditions])


@pytest.mark.parametrize(
    ("P", "Q", "word"),
    [("psd", "pd", "proved"), ("symmetric", "pd", "refuted"), ("pd", "psd", "refuted")],
)
@pytest.mark.parametrize(
    ("hypothesis", "claim"),
    [
        ("A @ P @ A.T + Q << P", "spectral_radius(A) < 1"),
        ("A @ P + P @ A.T + Q << zeros(n, n)", "spectral_abscissa(A) < 0"),
    ],
)
def test_a_lyapunov_inequality_shows_stability_only_with_definite_matrices(hypothesis, claim, P, Q, word):
    result = judged(claim, SIZE, "A: matrix(n, n)", f"P: {P}(n)", f"Q: {Q}(n)", assume=[hypothesis], budget=1500)
    assert result.verdict.word == word


@pytest.mark.parametrize(
    ("left", "sign", "word"), [("x @ y", "+", "proved"), ("x @ y", "-", "refuted"), ("norm(x)", "+", "suspect")]
)
def test_an_order_of_two_squares(left, sign, word):
    claim = f"{left} <= O(norm(x)^2 {sign} norm(y)^2)"
    assert judged(claim, "n: integer in [1, 2]", "x, y: vector(n)", budget=1500).verdict.word == word


@pytest.mark.parametrize(
    ("variables", "bound", "is_general"),
    [
        (["n: integer in [1, 2]", "x: vector(n)"], "n * norm(x)^2", True),
        (["n: integer in [1, 2]", "x: vector(n)"], "2 * norm(x)^2", False),
        (["n: integer in [1, 2]", "x: vector(n)"], "O(norm(x)^2)", False),
        (["x: vector(2)"], "2 * norm(x)^2", False),
    ],
)
def test_a_proof_that_needs_small_sizes_is_not_said_to_hold_in_all_dimensions(variables, bound, is_general):
    verdict = judged(f"norm(x, 1)^2 <= {bound}", *variables, budget=500).verdict
    assert (verdict.word, "in all dimensions" in verdict.reason) == ("proved", is_general)


@pytest.mark.parametrize(
    "second",
    [
        "hessian(E(abs(w - x) + (x * w)^2), x)",  # 2 + 2/3, and 2/3 under the expectation
        "hessian(E(pos(w - x)), x)",
        "hessian(E(sqrt((w - x)^2)), x)",
        "hessian(E(sqrt((w - x) * (w - x))), x)",
        "hessian(E(norm(w * ones(n) - x)), x)",
        "hessian(E(sum(abs(w * ones(2) - x))), x)",
        "hessian(E(y[2]), x)",
        "hessian(integral(abs(s - x) for s in [0, 1]), x)",
        "grad(integral(abs(s - x) / (s - x) for s in [0, 1]), x)",
    ],
)
def test_a_moving_jump_is_not_differentiated_under_an_integral(second):
    let = ["y[0] = x", "y[t+1] = abs(y[t] - w) for t in 0..1"]
    with pytest.raises(lemmalab.InvalidInput, match="the integrand jumps"):
        judged(f"{second} <= 1", SIZE, "x: real in [0.2, 0.8]", random=["w ~ uniform(0, 1)"], let=let)


@pytest.mark.parametrize(
    "derivative",
    [
        "grad(E(abs(w - x)), x)",
        "hessian(E(pos(w - x)^2), x)",
        "hessian(E(sqrt(1 + (w - x)^2)), x)",
        "hessian(E((w - x) * abs(w - x)), x)",
        "hessian(E(abs(w - 1/2) * x^2), x)",
        "hessian(E(abs(k - x)), x)",
    ],
)
def test_a_continuous_integrand_or_a_finite_law_is_differentiated(derivative):
    random = ["w ~ uniform(0, 1)", "k ~ bernoulli(1/2)"]
    assert lemmalab.statement(vars=["x: real in [0.2, 0.8]"], random=random, claim=f"{derivative} <= 3").written


@pytest.mark.parametrize(
    ("variable", "let"),
    [
        ("k: integer in [70, 70]", ["y[t] = 1 for t in 2^k..2^k + 1"]),
        ("k: integer in [3000, 3000]", ["y[t] = 1 for t in 2^k..2^k + 1"]),
        ("y[2^t]: real for t in 60..66", []),
        ("y[2^t]: real for t in -1..1", []),
    ],
)
def test_a_power_that_is_large_or_not_whole_makes_no_member_at_zero(variable, let):
    with pytest.raises(lemmalab.InvalidInput, match=r"there is no member y\[0\]"):
        judged("y[0] == 2", variable, let=let)


def test_a_condition_with_a_negative_power_selects_members():
    let = ["y[t] = 1 for t in 1..3 if 2^(-t) > 1/5", "y[t] = 10 for t in 1..3 if 2^(-t) <= 1/5"]
    assert judged("y[1] + y[2] + y[3] < 12", let=let).verdict.word == "refuted"
