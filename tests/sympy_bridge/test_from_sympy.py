"""sympy relations as claims."""

import numpy as np
import pytest
import sympy
from sympy import Eq, Le, MatrixSymbol, Rational, Symbol, Trace

import lemmalab

n, m = sympy.symbols("n m")
x, y = sympy.symbols("x y", real=True)
eps, w = Symbol("eps", positive=True), Symbol("w", complex=True)
A, B, C = MatrixSymbol("A", n, n), MatrixSymbol("B", n, m), MatrixSymbol("C", n, n)
u, v = MatrixSymbol("u", n, 1), MatrixSymbol("v", n, 1)


def word(**keys):
    return lemmalab.check(lemmalab.statement(**keys), budget=2000)[0].verdict.word


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (2 * x * y <= eps * x**2 + y**2 / eps, "proved"),
        (2 * x * y <= eps * x**2 + y**2 / (2 * eps), "refuted"),
        (Eq(Trace(A * C), Trace(C * A)), "proved"),
        (Eq(A * C, C * A), "refuted"),
        (Eq(u.T * A * v, v.T * A.T * u), "proved"),
        (Eq(u.T * A * v, v.T * A * u), "refuted"),
        (Eq((A + B * B.T).I * (A + B * B.T) * u, u, evaluate=False), "proved"),
        (Eq(sympy.Abs(sympy.exp(m)), sympy.exp(m)), "proved"),
        (sympy.Ne(x**2, 1), "refuted"),
    ],
)
def test_verdicts(claim, expected):
    assert word(claim=claim) == expected


def test_the_variables_come_from_the_symbols():
    k = Symbol("k", integer=True, nonnegative=True)
    case = lemmalab.statement(claim=Trace(B.T * u * u.T * B) >= -k * eps * x, assume=[x >= 1])
    assert case.document()["vars"] == [
        "eps: real in (0, inf)",
        "k: integer in [0, inf)",
        "m: integer in [1, inf)",
        "n: integer in [1, inf)",
        "x: real",
        "B: matrix(n, m)",
        "u: vector(n)",
    ]


def test_a_nonnegative_size_keeps_zero_where_the_matrix_exists():
    k = Symbol("k", integer=True, nonnegative=True)
    assert word(claim=Trace(MatrixSymbol("M", k + 1, k + 1)) ** 2 + k >= 1) == "refuted"
    assert word(claim=Trace(MatrixSymbol("M", k, k)) ** 2 + k >= 1) in ("proved", "supported")


@pytest.mark.parametrize("order", [1, -1])
def test_a_name_with_an_underscore_is_not_taken_for_the_reserved_one(order):
    declared = ["range: real in [0, 1]", "range_: real in [0, 2]"][::order]
    assert word(claim=Symbol("range_", real=True) <= 1, vars=declared) == "refuted"
    for text in ("range <= 1", "range_ <= 1", "range <= range_"):
        there_and_back = lemmalab.statement(claim=lemmalab.to_sympy(text, vars=declared), vars=declared)
        assert there_and_back.document()["claim"] == text


def test_semidefinite_orders_that_join_in_any_direction_are_refused():
    declared = ["A, B, C, D: symmetric(2)"]
    links = (lemmalab.to_sympy(text, vars=declared) for text in ("A << B", "C << B", "D << C"))
    with pytest.raises(lemmalab.InvalidInput, match="chain only with themselves"):
        lemmalab.statement(claim=sympy.And(*links), vars=declared)


def test_hypotheses_and_chains():
    chain = sympy.And(x**2 <= x, x <= sympy.sqrt(x))
    assert word(claim=chain, assume=[(x >= 0) & (x <= 1)]) in ("proved", "supported")
    assert word(claim=chain, assume=[x >= 0, "x <= 2"]) == "refuted"
    assert word(claim=Trace(A) > 0, vars=["n: integer in [1, 3]", "A: pd(n)"]) in ("proved", "supported")


@pytest.mark.parametrize(
    "expression",
    [
        -(x**2) - (-y) ** 3 / (x * (1 + y)) + 2**-x - sympy.E ** Rational(-1, 3) * sympy.Max(x, y) ** (y - 1),
        x ** Rational(-3, 2) - 1 / sympy.sqrt(y) + sympy.log(x, 2) * sympy.Abs(x - y) - (x**y) ** y,
        (u.T - 2 * v.T) * A * B,
        u * (u.T * v) * v.T * A**-2 - x * (A - C).T / 3,
        -u.T * A,
        (u.T * v).I * u.T - (v.T * A * u) ** 2 * v.T,
        sympy.BlockMatrix([[A, u], [v.T, u.T * v]]),
        sympy.HadamardProduct(u, A * v) + sympy.OneMatrix(n, 1),
        sympy.HadamardProduct(sympy.BlockMatrix([[u], [v]]), sympy.BlockMatrix([[A * v], [u]])),
        sympy.Matrix([[x, -1], [y, Rational(1, 3)]]).T * sympy.Matrix([1, x]),
    ],
    ids=str,
)
def test_the_text_has_the_value_that_sympy_gives(expression):
    """The text is read again and evaluated, against sympy's own value in explicit matrices."""
    rng = np.random.default_rng(0)
    shapes = {"A": (3, 3), "C": (3, 3), "B": (3, 2), "u": (3, 1), "v": (3, 1)}
    given = {name: rng.integers(-5, 6, shape) for name, shape in shapes.items()} | {"x": 0.75, "y": 1.5, "n": 3, "m": 2}
    wanted = expression.subs({n: 3, m: 2, x: given["x"], y: given["y"]})
    wanted = wanted.xreplace({z: sympy.ImmutableMatrix(given[z.name]) for z in wanted.free_symbols}).doit()
    wanted = sympy.Matrix(wanted if wanted.is_Matrix else [wanted])
    read = lemmalab.to_sympy(lemmalab.statement(claim=Eq(expression, expression, evaluate=False))).lhs
    arguments = list(read.free_symbols)
    found = sympy.lambdify(arguments, read, "numpy")(*(given[each.name] for each in arguments))
    np.testing.assert_allclose(np.ravel(found), np.array(wanted.evalf(), float).ravel())


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"claim": x**2 >= 0}, "already True"),
        ({"claim": x + y == y}, "already False"),
        ({"claim": x <= y, "assume": [eps > 0]}, "assume: is already True"),
        ({"claim": x / 3.0 <= y}, "Float"),
        ({"claim": x + y}, "needs a relation"),
        ({"claim": 1}, "needs text or a sympy relation"),
        ({"claim": (x < 0) | (x > 1)}, "needs a relation"),
        ({"claim": (x < 0) & (y > 1)}, "chain"),
        ({"claim": sympy.sin(x) <= x}, "no sin"),
        ({"claim": x <= sympy.pi}, "no Pi"),
        ({"claim": sympy.Function("sqrt")(x) <= x}, "no sqrt"),
        ({"claim": Symbol("x + y") <= x + y}, "needs a name"),
        ({"claim": Symbol("x") <= x}, "two different symbols"),
        ({"claim": Symbol("k", even=True) <= x}, "even=True"),
        ({"claim": Symbol("k", real=True, nonzero=True) <= x}, "sympy assumes"),
        ({"claim": sympy.Abs(eps) <= 1, "vars": ["eps: real"]}, "positive=True"),
        ({"claim": x <= y, "vars": ["x: real"]}, "y is not under vars"),
        ({"claim": x <= 1, "vars": ["x: vector(2)"]}, "a scalar in sympy"),
        ({"claim": Trace(A) <= 1, "vars": ["n: integer in [1, 2]", "A: matrix(2, 2)"]}, "n by n matrix in sympy"),
        ({"claim": Le(A, C, evaluate=False)}, "ambiguous"),
        ({"claim": Le(A, 0, evaluate=False)}, "ambiguous"),
        ({"claim": (u.T * A * u)[0, 0] >= 0}, "Trace"),
        ({"claim": sympy.sqrt(x) <= 1, "let": ["sqrt(z) = 0"]}, "may not hide"),
        ({"claim": Eq(sympy.Abs(w) ** 2, w**2)}, "w is complex"),
        ({"claim": Eq(MatrixSymbol("S", 1, 1)[m, m], x)}, "no entry at a symbolic place"),
        ({"claim": Eq(sympy.Matrix([]), sympy.Matrix([]), evaluate=False)}, "no empty matrices"),
        ({"claim": x <= Rational(10**5000 + 1, 10**5000)}, "digits"),
        ({"claim": x <= 1, "vars": [x]}, "lines of text"),
        ({"claim": x <= 1, "assume": x <= 0}, "list"),
    ],
)
def test_what_is_ambiguous_is_refused(keys, cause):
    with pytest.raises(lemmalab.InvalidInput, match=cause):
        lemmalab.statement(**keys)
