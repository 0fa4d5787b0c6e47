"""Unknown functions, operators and sets: verdicts, the kernel's reading of witnesses, and faults.

Explicit members are compared with differences and with minimisation by scipy, and tables with witnesses worked by hand.
"""

import contextlib
import io
import runpy
from fractions import Fraction
from pathlib import Path

import latex2mathml.converter
import numpy as np
import pytest
from flint import arb, ctx, fmpq
from scipy.optimize import minimize_scalar

import lemmalab
from lemmalab.theory.language.conditions import at_witness
from lemmalab.theory.language.lemma import markdown, witness_formulas
from lemmalab.theory.language.members import Affine, Box, Piecewise, Quadratic
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.statement import StatementError
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.kernel.classes.tables import FunctionTable, Row
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp

N, XY, START = "n: integer in [1, 2]", "x, y: vector(n)", "x0, xs: vector(n)"
FUNCTION, OPERATOR, SET = "f: function(n)", "F: operator(n)", "C: convex_set(n)"
SMOOTH_CONVEX = ["convex(f)", "smooth(f, 1)"]
BREGMAN = "f(y) >= f(x) + grad(f, x) @ (y - x) + norm(grad(f, y) - grad(f, x))^2 / 2"
MOREAU = ["M(z) = f(prox(f, 1, z)) + norm(prox(f, 1, z) - z)^2 / 2"]

# name: variables, definitions, hypotheses, claim
FALSE = {
    "heavy ball with irrational steps": (
        [FUNCTION, START],
        ["r = (sqrt(30) - 1) / (sqrt(30) + 1)", "a = (1 - r)^2", "x1 = x0 - a * grad(f, x0)"],
        ["strongly_convex(f, 1)", "smooth(f, 30)", "minimizes(xs, f)"],
        "norm(x1 - a * grad(f, x1) + r^2 * (x1 - x0) - xs) <= (3 + 2 * r) * r^2 * norm(x0 - xs)",
    ),
    "last subgradient iterate": (
        [FUNCTION, START],
        [],
        ["convex(f)", "lipschitz(f, 1)", "minimizes(xs, f)", "norm(x0 - xs) <= 1"],
        "f(x0 - grad(f, x0) / sqrt(2)) - f(xs) <= 1 / sqrt(2)",
    ),
    "last gradient, not convex": (
        [FUNCTION, START],
        ["x1 = x0 - grad(f, x0)", "x2 = x1 - grad(f, x1)"],
        ["smooth(f, 1)", "minimizes(xs, f)"],
        "norm(grad(f, x2))^2 <= f(x0) - f(xs)",
    ),
    "constrained minimum": (
        [FUNCTION, SET, START],
        [],
        [*SMOOTH_CONVEX, "minimizes(xs, f, C)", "x0 in C"],
        "norm(grad(f, x0))^2 <= 2 * (f(x0) - f(xs))",
    ),
    "subgradient at a minimiser": ([FUNCTION, XY], [], ["convex(f)", "minimizes(x, f)"], "grad(f, x) == 0"),
    "rotation": ([OPERATOR], [], ["monotone(F)", "lipschitz(F, 1)"], "cocoercive(F, 1)"),
    "operator table": ([OPERATOR, XY], [], ["cocoercive(F, 1)"], "norm(F(x) - F(y)) <= 0.9 * norm(x - y)"),
    "reflection in a set": ([SET, XY], [], ["x in C", "y in C"], "2 * x - y in C"),
    "negated hypothesis": ([FUNCTION, XY], [], ["not convex(f)"], "f(y) <= f(x) + grad(f, x) @ (y - x)"),
    "irrational class and a matrix": (
        [FUNCTION, XY, "A: matrix(n, n)"],
        [],
        ["convex(f)", "smooth(f, sqrt(2))"],
        "norm(A.T @ (grad(f, A @ x) - grad(f, A @ y))) <= 2 * norm(A, 2) * norm(x - y)",
    ),
    "sum of a family": (
        ["m: integer in [1, 2]", "f[i]: function(n) for i in 1..m", START],
        ["P(z) = sum(f[i](z) for i in 1..m)"],
        ["convex(f[i]) and smooth(f[i], 1) for i in 1..m", "minimizes(xs, P)"],
        "sum(norm(grad(f[i], x0))^2 for i in 1..m) <= 2 * (P(x0) - P(xs))",
    ),
    "Moreau envelope": ([FUNCTION], MOREAU, ["convex(f)"], "smooth(M, 0.9)"),
    "defined quadratic": (["A: symmetric(n)"], ["q(z) = z @ A @ z / 2"], [], "smooth(q, abs(lambda_max(A)) + 1)"),
    "log-sum-exp": ([], ["q(z) = log(sum(exp(z)))"], [], "smooth(q, 0.4)"),
}
TRUE = {
    "Bregman divergence": ([FUNCTION, XY], [], SMOOTH_CONVEX, BREGMAN),
    "either class": (
        [FUNCTION, XY],
        [],
        ["convex(f) or smooth(f, 1)"],
        "f(y) >= f(x) + grad(f, x) @ (y - x) - norm(y - x)^2 / 2",
    ),
    "projection": ([SET, XY], [], [], "norm(proj(C, x) - proj(C, y))^2 <= (proj(C, x) - proj(C, y)) @ (x - y)"),
    "Moreau envelope": ([FUNCTION], MOREAU, ["convex(f)"], "smooth(M, 1)"),
}


def checked(variables, let, assume, claim, budget=5000, **keys):
    statement = lemmalab.statement(vars=[N, *variables], let=let, assume=assume, claim=claim, **keys)
    (result,) = lemmalab.check(statement, budget=budget)
    return result


@pytest.mark.parametrize("name", FALSE)
def test_a_false_statement_is_refuted_and_its_script_agrees(name):
    result, printed = checked(*FALSE[name], budget=20_000), io.StringIO()
    assert result.verdict.word == "refuted"
    with contextlib.redirect_stdout(printed):
        exec(result.rendering.files[".witness.py"], {})
    assert printed.getvalue().count("is False") == 1
    assert printed.getvalue().splitlines()[-1].startswith("claim")
    assert printed.getvalue().endswith("is False\n")
    text = result.rendering.files[".witness.tex"]
    assert text.count("{") == text.count("}")


@pytest.mark.parametrize("name", TRUE)
@pytest.mark.usefixtures("search_alone")
def test_a_true_statement_is_supported(name):
    assert checked(*TRUE[name]).verdict.word == "supported"


def test_the_scope_cites_the_interpolation_theorem():
    result = checked(*FALSE["last subgradient iterate"])
    assert result.witness["f"]["table"] == "function"
    assert "Taylor, Hendrickx and Glineur" in str(result.verdict)


def test_a_continuous_law_takes_an_explicit_quadratic():
    claim, law = "E(f(x + u)) - f(x) <= 1 / 2", ["u ~ normal(zeros(n), eye(n))"]
    result = checked([FUNCTION, "x: vector(n)"], [], SMOOTH_CONVEX, claim, random=law)
    assert result.verdict.word == "refuted"
    assert sum(Fraction(result.witness["f"]["Q"][i][i]) for i in range(2)) > 1


@pytest.mark.parametrize(
    ("assume", "claim"),
    [
        (["strongly_convex(f, 1)", "lipschitz(f, 1)"], "f(x) <= f(y)"),
        (["strongly_convex(f, 2)", "smooth(f, 1)"], "f(x) <= f(y)"),
        (["smooth(f, 1)"], "f(prox(f, 3, x)) <= f(x)"),
    ],
)
def test_an_empty_class_or_an_undefined_proximal_point_is_inconclusive(assume, claim):
    assert checked([FUNCTION, XY], [], assume, claim).verdict.word == "inconclusive"


def at(variables, let, assume, claim, witness, **keys):
    """The kernel's view at a witness, and the statement."""
    case = lemmalab.statement(vars=[N, *variables], let=let, assume=assume, claim=claim, **keys)
    statement = read_statement([N, *variables], let, assume, claim, **keys)
    point = at_witness(statement, {"n": 1, **witness})
    return Instance(case).view.at_point(point.values, point.classes), point.body, statement


def status(*arguments, **keys):
    try:
        view, body, _ = at(*arguments, **keys)
    except ValueError:
        return "not read"
    with ctx.workprec(128):
        return decide(body, view, Context()).status


def table(mu, L, *rows):
    points, gradients, values = zip(*rows, strict=True)
    columns = {"points": [[x] for x in points], "gradients": [[g] for g in gradients], "values": list(values)}
    return {"table": "function", "mu": mu, "L": L, **columns}


ENDS = {"x": ["0"], "y": ["1"]}
TRAP = (("0", "0", "0"), ("1", "1/2", "1/10"))  # fits a convex function and a 1-smooth one, but none that is both


@pytest.mark.parametrize(
    ("mu", "L", "assume", "expected"),
    [
        ("0", "1", SMOOTH_CONVEX, "not read"),
        ("0", "inf", SMOOTH_CONVEX, "undecided"),
        ("-1", "1", SMOOTH_CONVEX, "undecided"),
        ("0", "5", SMOOTH_CONVEX, "undecided"),
        ("0", "inf", ["convex(f)"], "fails"),
        ("-1", "1", ["smooth(f, 1)"], "fails"),
        ("0", "inf", ["not smooth(f, 100)"], "undecided"),
        ("0", "inf", ["convex(f)", "lipschitz(f, 0.4)"], "undecided"),
        ("-1", "1", ["lipschitz(f, 100)"], "undecided"),
        ("-1", "1", ["minimizes(x, f)"], "undecided"),  # a gradient step from y goes below f(x)
        ("-1", "inf", [], "not read"),
    ],
)
def test_a_table_must_meet_the_joint_condition(mu, L, assume, expected):
    assert status([FUNCTION, XY], [], assume, BREGMAN, {"f": table(mu, L, *TRAP), **ENDS}) == expected


@pytest.mark.parametrize(
    "f",
    [
        table("0", "inf", ("0", "1", "0"), ("0", "-1", "0")),
        {**table("0", "inf", *TRAP), "points": [["0", "0"], ["1", "0"]], "gradients": [["0", "0"], ["1/2", "0"]]},
        {**table("0", "inf", *TRAP), "values": ["0"]},
        {**table("0", "inf", *TRAP), "table": "operator"},
        {"formula": Affine.FORMULA, "z": ["0"], "b": ["0"], "A": [["1"]]},
        {"formula": Piecewise.FORMULA, "c": "0", **{key: ["0"] for key in "zbkmlhj"}},
        {"formula": "x^2"},
        ["1"],
        None,
    ],
)
def test_what_is_no_function_of_the_declared_dimension_is_not_read(f):
    assert status([FUNCTION, XY], [], [], "f(x) < f(x)", {"f": f, **ENDS}) == "not read"


def test_a_table_answers_only_where_its_interpolant_is_known():
    witness = {"f": table("0", "1", ("0", "0", "0"), ("2", "1", "1")), **ENDS}
    # The least interpolant is 0 up to 1/2, then (x - 1/2)^2 / 2, and x - 1 from 3/2 on.
    assert status([FUNCTION, XY], [], [], "f(sqrt(3) * y) <= 0.73", witness) == "fails"
    assert status([FUNCTION, XY], [], [], "f(sqrt(3) * y) <= 0.74", witness) == "holds"
    assert status([FUNCTION, XY], [], [], "f(y) <= -1", witness) == "undecided"
    law = ["u ~ normal(zeros(n), eye(n))"]
    assert status([FUNCTION, XY], [], [], "E(f(x + u / 1000)) <= -1", witness, random=law) == "undecided"


@pytest.mark.parametrize(("mu", "L"), [(0, 3), (1, 3), (-3, 3), (-1, 3), (0, None), (1, None)])
def test_all_answers_of_a_table_fit_one_function(mu, L):
    """The rows of a quadratic, and all that their table says near them, must meet the condition together."""
    rng, rows = np.random.default_rng(0), []
    for point in rng.permutation(np.mgrid[-2:3, -2:3].reshape(2, -1).T)[:5].tolist():
        x = Matrix.rational([[entry] for entry in point])
        gradient = Matrix.rational([[Fraction(5, 4), 0], [0, Fraction(11, 4)]]) @ x
        rows.append(Row(x, x.inner(gradient) / 2, gradient))
    own = FunctionTable(tuple(rows), fmpq(mu), None if L is None else fmpq(L))
    for step in rng.integers(-3000, 3000, (300, 2)).tolist():
        x = rows[step[0] % 5].x + Matrix.rational([[Fraction(entry, 997)] for entry in step])
        with contextlib.suppress(GaveUp):
            rows.append(Row(x, own.value(x), own.subgradient(x)))
            y = own.prox(fmpq(1, 4), x)
            assert (y + own.subgradient(y) * fmpq(1, 4) - x).is_zero
    assert 15 < len(rows) < 305  # it answers at some of the points, and refuses others
    X, f, G = (
        np.array([float(x) if isinstance(x, fmpq) else x.floats.ravel() for x in each])
        for each in zip(*rows, strict=True)
    )
    dX, dG = X[:, None] - X, G[:, None] - G
    squares = (dG - mu * dX) ** 2 / (2 * ((L or np.inf) - mu)) + mu * dX**2 / 2
    assert (f[:, None] - f - np.sum(dX * G + squares, axis=2)).min() > -1e-12


def test_a_monotone_and_lipschitz_table_is_no_witness():
    rows = {"points": [["0", "0"], ["1", "0"]], "images": [["0", "0"], ["0", "1"]]}
    point, assume = {"n": 2, "x": ["0", "0"], "y": ["1", "0"]}, ["monotone(F)", "lipschitz(F, 1)"]
    for mu, expected in (("0", "not read"), ("-1", "undecided")):
        witness = {"F": {"table": "operator", "mu": mu, "L": "1", **rows}, **point}
        assert status([OPERATOR, XY], [], assume, "F(x) == F(y)", witness) == expected


def test_an_empty_box_is_not_read():
    box = {"formula": Box.FORMULA, "l": ["1"], "h": ["0"]}
    assert status([SET, XY], [], [], "proj(C, x) in C", {"C": box, **ENDS}) == "not read"


def piecewise(**parameters):
    return {"formula": Piecewise.FORMULA, "c": "1/3", **{key: [str(value)] for key, value in parameters.items()}}


@pytest.mark.parametrize("x", ["-4", "-1/3", "1/2", "3/5", "2", "7"])
def test_a_piecewise_function_has_the_value_slope_and_proximal_point_of_its_formula(x):
    own = {"z": "1/2", "b": "1/5", "k": "3", "m": "-1/4", "l": "-1", "h": "1/2", "j": "1/2"}
    z, b, k, m, l, h, j = (float(Fraction(value)) for value in own.values())

    def f(y):
        s, u = y - z, np.clip(y - z, l, h)
        return 1 / 3 + b * s + m * s**2 / 2 + (k - m) * u * (s - u / 2) + j * abs(s)

    claim = ["f(x) <= 0", "prox(f, 2, x)[1] <= 0", "grad(f, x + 1/100)[1] <= 0"]
    view, _, statement = at([FUNCTION, "x: vector(n)"], [], [], claim, {"f": piecewise(**own), "x": [x]})
    point = float(Fraction(x))
    nearest = minimize_scalar(lambda y: f(y) + (y - point) ** 2 / 4, bounds=(-20, 20), options={"xatol": 1e-10}).x
    slope = (f(point + 0.01 + 1e-6) - f(point + 0.01 - 1e-6)) / 2e-6
    found = [float(arb(view.read(link.left)[0])) for link in statement.claim]
    assert found == pytest.approx([f(point), nearest, slope], abs=1e-6)


HUBER = piecewise(z=0, b="1/2", k=2, m=0, l=-1, h="1/4", j=0)  # its slope runs from -3/2 to 1
SADDLE = {"formula": Quadratic.FORMULA, "z": ["0", "0"], "c": "0", "b": ["0", "0"], "Q": [["1", "2"], ["2", "1"]]}


@pytest.mark.parametrize(
    ("f", "true", "false"),
    [
        (HUBER, "lipschitz(f, 3/2)", "lipschitz(f, 1.49)"),
        (HUBER, "smooth(f, 2)", "smooth(f, 1.99)"),
        (HUBER, "convex(f)", "strongly_convex(f, 0.01)"),
        (HUBER, "minimizes(-ones(n) / 4, f)", "minimizes(zeros(n), f)"),
        ({**HUBER, "j": ["1"]}, "minimizes(zeros(n), f)", "smooth(f, 1000)"),
        (SADDLE, "smooth(f, 3)", "smooth(f, 2.99)"),
        (SADDLE, "strongly_convex(f, -1)", "minimizes(zeros(n), f)"),
    ],
)
def test_the_properties_of_an_explicit_function_are_exact(f, true, false):
    witness = {"f": f, "n": len(f["z"])}
    assert [status([FUNCTION], [], [], claim, witness) for claim in (true, false)] == ["holds", "fails"]


@pytest.mark.parametrize(
    ("body", "assumed", "expected"),
    [
        ("f(3 * z) + z @ z", "smooth(q, 20)", "fails"),
        ("f(3 * z) + z @ z", "smooth(q, 19)", "undecided"),
        ("z @ z - f(z)", "convex(q)", "fails"),
        ("z @ z / 2 - f(z)", "convex(q)", "undecided"),
        ("f(z) + norm(z, 1)", "convex(q)", "fails"),
        ("f(z) - norm(z, 1)", "convex(q)", "undecided"),
        ("f(z) + norm(z, 1)", "smooth(q, 100)", "undecided"),
        ("f(z)^2", "convex(q)", "undecided"),
        ("f(z) - sum(z) / 2", "minimizes(zeros(n), q)", "fails"),
        ("sum(z) / 2 - f(z)", "minimizes(zeros(n), q)", "undecided"),
        ("norm(2 * z - 1)^2", "strongly_convex(q, 8)", "fails"),
        ("norm(2 * z - 1)^2", "strongly_convex(q, 8.01)", "left out"),
    ],
)
def test_a_property_of_a_defined_function_is_assumed_only_where_it_is_shown(body, assumed, expected):
    outcome = status([FUNCTION], [f"q(z) = {body}"], [assumed], "n < 0", {"f": HUBER})
    assert outcome == expected


def test_the_lemma_and_the_witness_are_printed():
    variables, assume = [N, FUNCTION, OPERATOR, SET, XY], ["smooth(f, 2)", "minimizes(x, f, C)", "monotone(F)"]
    statement = read_statement(variables, [], assume, "prox(f, 3, F(y)) == proj(C, grad(f, x))")
    text = markdown(statement)
    for part in (
        r"f \colon \mathbb{R}^{n} \to \mathbb{R}",
        r"\text{-smooth}",
        r"\operatorname{prox}_{3 f}",
        r"\nabla f(x)",
    ):
        assert part in text
    others = {"F": {"formula": Affine.FORMULA, "z": ["0"], "b": ["0"], "A": [["7"]]}, "n": 1, **ENDS}
    witness = {"f": table("0", "inf", *TRAP), "C": {"table": "convex_set", "points": [["5"]]}, **others}
    formulas = witness_formulas(statement, witness)
    assert "{1}{10}" in formulas[1] or "1/10" in formulas[1]
    assert all("<math" in latex2mathml.converter.convert(formula) for formula in formulas)


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("f <= 1", r"is no value; write f\(x\)"),
        ("g[1] @ x <= 1", r"is no value; write g\[1\]\(x\)"),
        ("g(x) <= 1", "g is a family"),
        ("f(1) <= 1", "expected a vector of length n here, not a scalar"),
        ("f(x, y) <= 1", "f takes one vector"),
        ("C(x) == x", r"C is a set; write proj\(C, x\)"),
        ("convex(F)", r"declared under vars as function\(n\)"),
        ("x in f", r"declared under vars as convex_set\(n\)"),
        ("smooth(f)", r"write it as smooth\(f, L\)"),
        ("grad(trace(hessian(f, x)), x) == y", "no rule for the differential"),
        ("convex(q)", "the dimension of q is unclear"),
        ("all(h(x) <= 1 for h in function(n))", "can only be declared under vars"),
    ],
)
def test_a_misuse_is_refused_with_what_to_write(claim, message):
    variables = [N, FUNCTION, OPERATOR, SET, XY, "g[i]: function(n) for i in 1..2", "w: vector(3)"]
    with pytest.raises(StatementError, match=message):
        read_statement(variables, ["q(z) = norm(z)"], [], claim)


@pytest.mark.parametrize("name", ["gradient descent", "accelerated proximal gradient", "Halpern's iteration"])
@pytest.mark.usefixtures("search_alone")
def test_a_rate_of_pepit_is_tight_and_refuted_when_made_better(name, monkeypatch):
    benchmarks = Path(__file__).parents[2] / "benchmarks"
    monkeypatch.syspath_prepend(benchmarks)
    for threads in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        monkeypatch.setenv(threads, "1")  # the script sets these, and this restores them
    script = runpy.run_path(str(benchmarks / "function_classes.py"))
    rate = next(each for each in script["RATES"] if each.name == name)
    worst, published = rate.solved_by_peer()
    assert worst == pytest.approx(published, rel=1e-3)  # the accuracy of PEPit's default solver
    assert script["verdict"](rate, "0.99") == "refuted"
    if name == "gradient descent":
        assert script["verdict"](rate, "1", budget=5000) == "supported"


def test_an_equation_of_vectors_that_only_affine_operators_meet_is_refuted():
    lines = {"vars": ["F: operator(1)", "x: vector(1)"], "assume": ["monotone(F)", "lipschitz(F, 1)"]}
    (result,) = lemmalab.check(lemmalab.statement(**lines, claim="F(x) + F(-x) == 2 * F(0 * x)"), budget=2000)
    assert result.verdict.word == "refuted"


@pytest.mark.parametrize(
    ("claim", "assume"), [("f(x) <= f(y)", "lipschitz(f, 1e200)"), ("1e200 * norm(x) <= f(x)", "f(y) == 0")]
)
def test_a_number_whose_square_overflows_does_not_stop_the_search(claim, assume):
    case = lemmalab.statement(vars=["f: function(2)", "x, y: vector(2)"], assume=["convex(f)", assume], claim=claim)
    assert lemmalab.check(case, budget=2000)[0].verdict.word in ("refuted", "inconclusive")  # both claims are false
