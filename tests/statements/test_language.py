"""What the language accepts, what it means, and what it refuses."""

import contextlib
import random
from fractions import Fraction

import pytest

import lemmalab
from lemmalab.theory.language.lemma import markdown
from lemmalab.theory.language.limits import Meter
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.statement import StatementError
from lemmalab.theory.language.unfolding import Unfolder
from lemmalab.verify.engine.instance import Instance

VARS = [
    "n, m: integer in [1, 3]",
    "a, b: real",
    "x, y: vector(n)",
    "z: vector(m)",
    "A: matrix(n, n)",
    "B: matrix(n, m)",
]


def read(claim, let=(), assume=(), variables=VARS):
    return read_statement(variables, let, assume, claim)


def value(expression, let=()):
    case = lemmalab.statement(vars=[], let=let, claim=f"{expression} == {expression}")
    found = Instance(case).view[case.written[0].statement.claim[0].left]
    return [[Fraction(str(x)) for x in row] for row in found.rows] if hasattr(found, "rows") else Fraction(str(found))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 + 0.2", Fraction(3, 10)),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", Fraction(1, 2)),
        ("2^-1^2 * 3", Fraction(3, 2)),
        ("8 / 4 / 2 - 1 - 1", -1),
        ("0^0 + (-2)^3 + 1e-3 + .5", Fraction(-6499, 1000)),
        ("3² − 2⁻¹ × 4", 7),
        ("[1, 2] @ [[1, 2], [3, 4]]", [[7], [10]]),
        ("[[1, 2], [3, 4]] @ [1, 2]", [[5], [11]]),
        ("2 * [1, 2] @ [3, 4]", 22),
        ("[1, 2] * [3, 4] + 1", [[4], [9]]),
        ("6 / [2, 3] - [1, 2]^2", [[2], [-2]]),
        ("norm([[1, -2], [3, 4]], 1) + 10 * norm([[1, -2], [3, 4]], inf)", 76),
        ("rowmax([1, 5, 7, 2, 0, 3], 3)", [[7], [3]]),
        ("policy_matrix([[1, 2], [3, 4]])", [[1, 2, 0, 0], [0, 0, 3, 4]]),
        ("proj_simplex([1, 0.5, -1])", [[Fraction(3, 4)], [Fraction(1, 4)], [0]]),
        ("block([[eye(1), zeros(1, 2)], [[[2, 3, 4]]]])", [[1, 0, 0], [2, 3, 4]]),
        ("eigvalsh([[2, 1], [1, 2]]) + seq(2)", [[2], [5]]),
        ("svdvals([[0, 2], [-3, 0]])", [[3], [2]]),
        ("spectral_radius([[0, 1], [-1, 0]]) + spectral_radius([[0, 9], [0, 0]])", 1),
        ("dlyap([[0, 1], [0, 0]], eye(2))", [[2, 0], [0, 1]]),
    ],
)
def test_values(expression, expected):
    assert value(expression) == expected


def test_definitions_hide_functions_and_parameters_hide_names():
    assert value("f(3) + sum", ["sum = 10", "a = 100", "f(a) = a + sum"]) == 23
    assert value("trace(unit(2))", ["unit(k) = eye(k + 1)"]) == 3
    assert value("1", ["unused = 1 / 0"]) == 1


def test_iterate_counts_its_steps_from_zero():
    assert value("iterate(f, 1, 4)", ["f(x, t) = x * (t + 1)"]) == 24
    assert value("iterate(f, [1, 0], 0)", ["f(x) = x / 0"]) == [[1], [0]]
    assert value("iterate(g, 0, 3)", ["f(x) = x + 1", "g(x) = iterate(f, x, 2)"]) == 6


def test_grad_in_a_parameter_holds_other_uses_of_its_argument_fixed():
    assert value("g(c)", ["c = 3", "g(u) = grad(u^2 * c, u)"]) == 18
    assert value("h(2)", ["g(u) = grad(u^3, u)", "h(v) = grad(g(v^2), v)"]) == 96


def test_pasted_signs_and_names():
    pasted = read("λ · ‐ϵ ⩽ ε − μ_1²", variables=["λ, ϵ, ε, µ_1: real ∈ (−∞, ∞)"]).claim[0]
    typed = read("λ * -ϵ <= ε - μ_1^2", variables=["λ, ϵ, ε, μ_1: real"]).claim[0]
    assert (pasted.left, pasted.sign, pasted.right) == (typed.left, typed.sign, typed.right)
    assert read("Aᵀ @ A ⪰ A^⊤ @ A").claim[0].left == read("A.T @ A << A").claim[0].left
    assert len(read("lambda + pi + I + E <= gamma", variables=["lambda, pi, I, E, gamma: real"]).variables) == 5


@pytest.mark.parametrize(
    ("claim", "marked", "cause"),
    [
        ("A * A == A", "A * A", "write the matrix product as @"),
        ("A^2 == A", "A^2", "mpow"),
        ("A + 1 == A", "1", "eye(n)"),
        ("A == 1", "A == 1", "zeros"),
        ("A <= A", "A <= A", "X << Y"),
        ("A << 1", "A << 1", "square matrices"),
        ("A << A == A", "A << A == A", "chain only"),
        ("a / A == A", "a / A", "inv(A)"),
        ("exp(A) == A", "exp(A)", "ambiguous"),
        ("norm(A) <= 1", "norm(A)", "norm(A, 2)"),
        ("norm(x, 'fro') <= 1", "norm(x, 'fro')", "one of 1, 2, inf"),
        ("x.T @ x <= 1", "x.T", "x @ y"),
        ("A' @ A == A", "'", "A.T"),
        ("a <= 1 + trace(B @ A)", "B @ A", "inner sizes"),
        ("x + z == x", "z", "length m"),
        ("a <= trace(B)", "B", "square"),
        ("trace(A) * eye(1) <= a", "trace(A) * eye(1) <= a", "on a matrix"),
        ("2 a <= b", "a", "product with *"),
        ("a (b + 1) <= b", "a (b + 1)", "not a function"),
        ("a = b", "=", "=="),
        ("a + b", "a + b", "a relation"),
        ("a < b and b", "b", "a relation"),
        ("a <= tarce(A)", "tarce(A)", "did you mean 'trace'"),
        ("a <= zz", "zz", "declare it under vars"),
        ("a <= inf", "inf", "not a number"),
        ("x[0] <= a", "0", "counted from 1"),
        ("eye(a) == A", "a", "a size"),
        ("eye(n - 1) == A", "n - 1", "at least 1"),
        ("mpow(A, -1) == A", "mpow(A, -1)", "whole number"),
        ("grad(x, x) == x", "x", "a scalar"),
        ("grad(a, n) == a", "grad(a, n)", "real variable"),
        ("grad(lambda_max(A), A) == A", "grad(lambda_max(A), A)", "lambda_max"),
        ("iterate(exp, a, 3) <= a", "iterate(exp, a, 3)", "under let"),
        ("__import__('os') <= 1", "__import__('os')", "unknown function"),
        ("a.__class__ <= 1", ".", "cannot read"),
        ("stack(A, B) == A", "stack(A, B)", "stack needs rows of one width, but was given an n by n matrix and an n"),
        ("block([[A, B.T]]) == A", "block([[A, B.T]])", "block needs matrices of one height"),
        ("block([[A], [B]]) == A", "block([[A], [B]])", "block needs rows of one width"),
        ("prod(A for i in 1..n) == A", "prod(A for i in 1..n)", "prod needs scalars"),
        ("kron(a for i in 1..n) == x", "kron(a for i in 1..n)", "given a scalar"),
        ("kron(A, x) == A", "kron(A, x)", "kron needs"),
        ("[B for i in 1..n] == A", "[B for i in 1..n]", "a list needs"),
        ("hadamard(a, x) == x", "hadamard(a, x)", "hadamard needs operands of one shape"),
        ("dare(A, B, A, A) == A", "dare(A, B, A, A)", "R square with its columns"),
        ("grad(norm(x, 1), x) == x", "grad(norm(x, 1), x)", "of this norm; write"),
        ("grad(max(x), x) == x", "grad(max(x), x)", "of max; write"),
        ("grad(max(a * u for u in [0, 1]), a) == a", "grad(max(a * u for u in [0, 1]), a)", "of max; write"),
        ("a - eye(1) == a", "a", "M[1, 1]"),
        ("eye(1)^2 == a", "eye(1)^2", "M[1, 1]"),
        ("a / eye(1) == a", "a / eye(1)", "M[1, 1]"),
        ("sum(A) <= a", "A", "vec(A)"),
        ("abs(A) <= a", "abs(A)", "abs(vec(A))"),
        ("diag(A) == x", "A", "diagonal(A)"),
        ("ones(n, n) == A", "ones(n, n)", "outer(ones"),
        ("<x, y> <= a", "<", "x @ y"),
        ("norm(x)_2 <= a", "_2", "norm(x, 2)"),
        ("x @ x >= 0 for all x", "x", "for all their values"),
        ("\frac{a}{2} <= a", " ", "not LaTeX"),
        ("a <= 9^9^9", "9^9^9", "limit"),
        ("a <= (9^999)^999", "(9^999)^999", "limit"),
        ("a <= 1e999", "1e999", "exponent"),
        ("trace(eye(10^9)) <= a", "10^9", "at most 500"),
    ],
)
def test_faults_are_marked(claim, marked, cause):
    with pytest.raises(StatementError) as caught:
        read(claim)
    message, line, marks = str(caught.value).split("\n")
    assert cause in message
    assert f"{line} "[marks.index("^") : len(marks)] == marked


DOUBLING = ["f0(u) = u * u", *(f"f{i + 1}(u) = f{i}(f{i}(u))" for i in range(40))]
SHARING = ["c0 = a + b", *(f"c{i + 1} = c{i} * c{i}" for i in range(60))]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"claim": "(" * 1000 + "a" + ")" * 1000 + " <= 1"}, "nested"),
        ({"claim": "-" * 1000 + "a <= 1"}, "nested"),
        ({"claim": "a" + " + a" * 10**5 + " <= 1"}, "limit is 4000"),
        ({"claim": "A" + " @ A" * 500 + " == A"}, "levels"),
        ({"claim": "f40(a) <= 1", "let": DOUBLING}, "limits"),
        ({"claim": "a <= 1", "let": SHARING}, "operations"),
        ({"claim": "a <= 1", "let": [f"c{i} = 1" for i in range(300)]}, "200 names"),
        ({"claim": "a <= 1", "let": ["f(u) = f(u)"]}, "depends on itself"),
        ({"claim": "a <= 1", "let": ["f(u) = u + typo"]}, "unknown name"),
        ({"claim": "a <= 1", "let": ["a = 1"]}, "already has a meaning"),
        ({"claim": "1 <= 2", "variables": ["n: integer in [1, 1000000]", "x: vector(n)"]}, "at most 500"),
        ({"claim": "1 <= 2", "variables": ["X: matrix(500, 500)"]}, "10000 entries"),
        ({"claim": "trace(kron(kron(X, X), kron(X, X))) <= 2", "variables": ["X: matrix(4, 4)"]}, "10000 entries"),
        ({"claim": "1 <= 2", "variables": ["n: integer", "x: vector(n)"]}, "an interval"),
        ({"claim": "1 <= 2", "variables": ["x: vector(n)", "n: integer in [1, 2]"]}, "unknown name"),
        ({"claim": "1 <= 2", "variables": ["t: real in (1, 1]"]}, "empty"),
        ({"claim": "1 <= 2", "variables": ["t: integer in (1, 2)"]}, "empty"),
        ({"claim": "1 <= 2", "variables": ["X: psd(2) in [0, 1]"]}, "take an interval"),
        ({"claim": "1 <= 2", "variables": ["X: matrix(2)"]}, r"matrix\(m, n\)"),
        *(
            ({"claim": "1 <= 2", "variables": [line]}, "one kind in each line")
            for line in ("t: real > 0", "t: positive integer", "s: real, t: real", "t: integer in 1..5")
        ),
        ({"claim": "1 <= 2", "variables": ["t: postive"]}, "did you mean 'positive'"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(StatementError, match=cause):
        read(**arguments)


PIECES = [
    *["a", "b", "x", "y", "z", "A", "B", "n", "m", "0", "1", "2", "0.5", "1e3", "inf", "'fro'", "f", "g"],
    *[
        "+",
        "-",
        "*",
        "/",
        "@",
        "^",
        "**",
        ".T",
        "(",
        ")",
        "(",
        ")",
        "[",
        "]",
        ",",
        ",",
        "<=",
        "==",
        "<<",
        ">",
        "=",
        ":",
        "in",
        "'",
        "²",
        "≤",
        "⊤",
        "\\",
        "\x00",
        "é",
    ],
    *(
        f"{name}("
        for name in [
            "norm",
            "trace",
            "inv",
            "eye",
            "zeros",
            "block",
            "grad",
            "iterate",
            "dare",
            "dlyap",
            "min",
            "kl",
            "rowmax",
            "mpow",
            "kron",
            "f",
            "g",
        ]
    ),
]


def test_random_text_gives_a_statement_or_a_marked_fault():
    rng, accepted = random.Random(0), 0
    valid = ["norm( A @ x - y , 2 ) <= f( a ) * trace( inv( A ) )", "grad( x @ A @ x , x ) == iterate( g , x , n )"]
    for _ in range(4000):
        words = rng.choice(valid).split()
        for _ in range(rng.choice([1, 1, 2, 8])):
            start = rng.randrange(len(words) + 1)
            words[start : start + rng.randrange(3)] = rng.choices(PIECES, k=rng.randrange(3))
        with contextlib.suppress(StatementError):
            read(" ".join(words), let=["f(u) = u + 1", "g(u) = A @ u"])
            accepted += 1
    assert 200 < accepted < 3000


def test_a_file_names_its_key_and_line(cli, tmp_path):
    (path := tmp_path / "a.toml").write_text(
        'model = "statement"\nvars = ["a: real"]\nassume = ["a > 0", "a > c"]\nclaim = "a > 0"'
    )
    ran = cli("check", path)
    assert ran.code == 2
    assert "a.toml: assume 2: unknown name 'c'" in ran.err
    assert ran.err.endswith("    a > c\n        ^\n")


@pytest.mark.parametrize(
    ("claim", "let", "cause"),
    [
        ("norm([a -b]) <= 1", (), "one entry or two"),
        ("a²^3 <= 1", (), "two ways"),
        ("f(a) <= 1", ["f(u) = grad(a * u, a)"], "unclear whether the gradient"),
    ],
)
def test_forms_with_two_readings_are_refused(claim, let, cause):
    with pytest.raises(StatementError, match=cause):
        read(claim, let)


def test_a_difference_in_a_list_is_one_entry():
    assert value("[3 - 1, 3-1, -1]") == [[2], [2], [-1]]


def test_a_recursion_on_vectors_inside_a_semidefinite_order():
    lines = {"let": ["f(v) = A @ v"], "claim": "outer(iterate(f, x, 2), iterate(f, x, 2)) >> zeros(n, n)"}
    assert lemmalab.check(lemmalab.statement(vars=VARS, **lines), budget=500)[0].verdict.word in ("supported", "proved")


def test_what_is_judged_is_the_printed_tree_unfolded():
    let = ["c = 0.50", "f(u) = c * u^2", "step(v) = v - grad(f(v), v)"]
    statement = read("iterate(step, a, 2) >= f(b)", let)
    (link,) = statement.claim
    assert markdown(statement).split("\n\n")[2:] == [
        "$$c := 0.50$$",
        "$$f(u) := c u^{2}$$",
        r"$$\mathop{\mathit{step}}\nolimits(v) := v - \nabla_{v} f(v)$$",
        "Then",
        r"$${\mathop{\mathit{step}}\nolimits}^{\circ 2}(a) \ge f(b)$$",
    ]
    unfolded = Unfolder(Meter())
    assert tuple(map(unfolded, link.written.operands[0].operands)) == (link.right, link.left)
    assert value("f(3) + iterate(step, 5, 2)", let) == Fraction(9, 2)


def test_rows_that_have_names_are_printed_as_rows():
    statement = read("det([r, [b, a]]) == 0", ["r = [a, b]"])
    assert r"\end{bmatrix}^{\top}" in markdown(statement)
    assert value("[r, [3, 4]]", ["r = [1, 2]"]) == [[1, 2], [3, 4]]


def test_a_function_of_a_recursion_is_not_taken_for_a_part_of_its_steps():
    lines = {"let": ["f(u) = u / 2"], "claim": "sqrt(iterate(f, a, 2)) >= 0"}
    verdict = lemmalab.check(lemmalab.statement(vars=["a: real"], **lines), budget=500)[0].verdict
    assert verdict.word not in ("supported", "proved")
    assert "at every step" not in repr(verdict)


def printed(claim, let=(), variables=VARS):
    return [each[2:-2] for each in markdown(read(claim, let, (), variables)).split("\n\n") if each.startswith("$$")]


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("A @ (x*y) == (A@x) * y", r"A (x \odot y) = (A x) \odot y"),
        ("x @ (x/y) == a", r"x^{\top} (x \oslash y) = a"),
        ("a * kron(A, A) == kron(A, A) - kron(A, A)", r"a (A \otimes A) = A \otimes A - A \otimes A"),
        ("trace(eye(n)) == trace(eye(m))", r"\operatorname{tr}(I_{n}) = \operatorname{tr}(I_{m})"),
        ("ones(n) @ seq(n) == x @ ones(n)", r"\mathbf{1}_{n}^{\top} (1, \dots, n) = x^{\top} \mathbf{1}"),
        ("A + 2 * eye(n) >> zeros(n, n)", r"A + 2 I \succeq 0"),
        ("A @ zeros(n, m) == B", r"A \cdot 0_{n \times m} = B"),
        ("rowmax(x, 1) <= max(rowmax(x, n))", r"\operatorname{rowmax}(x, 1) \le"),
        ("rowmax(x, n) == [a]", r"\operatorname{rowmax}(x, n) ="),
    ],
)
def test_the_lemma_shows_grouping_and_sizes(claim, expected):
    assert printed(claim)[0].startswith(expected)


def test_each_body_of_a_function_is_printed_with_its_arguments():
    assert printed("f(x, y) * f(A, A) == f(y, x) * A", ["f(P, Q) = P @ Q"])[:-1] == [
        r"f(P, Q) := P^{\top} Q \quad \text{for } P \in \mathbb{R}^{n},\ Q \in \mathbb{R}^{n}",
        r"f(P, Q) := P Q \quad \text{for } P \in \mathbb{R}^{n \times n},\ Q \in \mathbb{R}^{n \times n}",
    ]
    assert printed("f(n) == f(m)", ["f(k) = trace(eye(k))"])[:-1] == [
        r"f(k) := \operatorname{tr}(I_{n}) \quad \text{for } k = n",
        r"f(k) := \operatorname{tr}(I_{m}) \quad \text{for } k = m",
    ]
    assert printed("f(a) * f(x) == x", ["f(p) = 2 * p"])[:-1] == ["f(p) := 2 p"]


def test_the_ends_of_an_interval_are_printed_exactly():
    assert "[-0.05, 12345678901234567.1]" in markdown(
        read("x <= 1", variables=["x: real in [-0.05, 12345678901234567.1]"])
    )


@pytest.mark.parametrize(
    ("variables", "let", "claim", "expected"),
    [
        (["alpha, α: real"], [], "alpha == α", r"\mathtt{alpha} = \alpha"),
        (["x1, x_1: real"], [], "x1 == x_1", r"x_{1} = \mathtt{x\_1}"),
        (["α1, α_1: real"], [], "α1 == α_1", r"\alpha_{1} = {\alpha_{1}}^{(2)}"),
        (["α: real"], ["f(alpha) = alpha - α"], "f(1) == 0", r"f(\mathtt{alpha}) := \mathtt{alpha} - \alpha"),
        (["I: matrix(2, 2)"], [], "I == eye(2)", r"I = \operatorname{eye}(2)"),
    ],
)
def test_different_names_are_printed_differently(variables, let, claim, expected):
    assert printed(claim, let, variables)[0] == expected


@pytest.mark.parametrize(
    ("size", "interval", "accepted"),
    [
        ("(n-3)*(n-3)", "[1, 5]", False),
        ("(n-30)*(n-30)", "[20, inf)", False),
        ("10 - n", "[1, inf)", False),
        ("n*n - n", "[1, inf)", False),
        ("n*n", "[-2, 2]", False),
        ("n - m + 1", "[1, inf)", False),
        ("0", "[1, 2]", False),
        ("(n-3)*(n-3) + 1", "[1, inf)", True),
        ("n*(6 - n)", "[1, 5]", True),
        ("10 - n", "[1, 9]", True),
        ("n*n", "[1, inf)", True),
        ("n*n - n", "[2, inf)", True),
        ("n*m - n - m + 2", "[1, inf)", True),
        ("n - m + 5", "[1, 5]", True),
    ],
)
def test_a_size_is_at_least_one_for_all_values_of_its_integers(size, interval, accepted):
    variables = [f"n, m: integer in {interval}", f"P: pd({size})"]
    if accepted:
        assert read("P == P", variables=variables).variables[-1].kind == "pd"
    else:
        with pytest.raises(StatementError, match="must be at least 1"):
            read("P == P", variables=variables)
