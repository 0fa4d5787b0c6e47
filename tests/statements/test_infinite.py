"""Infinite sums, limits and integrals in the kernel, in batched floats and in the witness's script.

The expected values come from long loops in numpy, from scipy's quadrature, and from the classical constants.
"""

from contextlib import suppress
from dataclasses import replace
from math import e, log, pi, sqrt

import numpy as np
import pytest
from flint import ctx
from scipy.integrate import quad, quad_vec, solve_ivp
from scipy.linalg import expm

import lemmalab
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language import conditions
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.script import script
from lemmalab.theory.language.statement import Link
from lemmalab.theory.latex.printer import latex
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, NoValue, Undefined
from lemmalab.verify.search.points import kernel_values, rounded
from lemmalab.verify.search.space import Space

la = np.linalg
g, v, b = 0.8, np.array([1.0, -2.0]), np.array([0.5, 0.25])
A, H, W = np.array([[0.5, -0.7], [0.6, 0.4]]), np.array([[-1, 3], [-0.5, -0.25]]), np.array([[0.7, 0.3], [0.2, 0.8]])
VALUES = {"g": g, "v": v, "b": b, "A": A, "H": H, "W": W}
VARS = ["g: real", "v, b: vector(2)", "A, H, W: matrix(2, 2)"]
LET = [
    "x[0] = v",
    "x[t+1] = A @ x[t] for t in 0..inf",
    "y[0] = v",
    "y[t+1] = sqrt(g) * A @ y[t] + b for t in 0..inf",
    "w[0] = v",
    "w[t+1] = W @ w[t] for t in 0..inf",
    "h[0] = v",
    "h[1] = b",
    "h[t+1] = A @ h[t] / 2 + h[t-1] / 4 + t * g^t * x[t] for t in 1..inf",
    "a[i, 0] = v[i] for i in 1..2",
    "a[i, t+1] = sum(W[i, j] * a[j, t] for j in 1..2) for i in 1..2 for t in 0..inf",
    "S[0] = eye(2)",
    "S[t+1] = A @ S[t] @ A.T + outer(b, b) for t in 0..inf",
    "V[0] = v",
    "q[t] = max(b + g * W @ V[t], v + g * V[t]) for t in 0..inf",
    "V[t+1] = q[t] for t in 0..inf",
    "z[0] = v",
    "z[t+1] = tanh(A @ z[t]) + b for t in 0..inf",
    "f(u) = u @ W @ u / 2 - b @ u",
    "d[0] = v",
    "d[t+1] = d[t] - g * grad(f, d[t]) for t in 0..inf",
    "r[0] = 3",
    "r[t+1] = r[t] / 2 + 1 / r[t] for t in 0..inf",
]
CASE = lemmalab.statement(vars=VARS, claim="g == g")
STATEMENT = CASE.written[0].statement
POINT = {
    each.symbol: np.reshape(VALUES[each.symbol.name], (*np.shape(VALUES[each.symbol.name]), 1, 1)[:2])
    for each in STATEMENT.variables
}


def orbit(step, *first):
    states = list(first)
    for t in range(len(first) - 1, 600):
        states.append(step(t, *states[-len(first) :]))
    return np.array(states)


T = np.arange(601)
x, w = orbit(lambda t, u: A @ u, v), orbit(lambda t, u: W @ u, v)
y = orbit(lambda t, u: sqrt(g) * A @ u + b, v)
h = orbit(lambda t, before, u: A @ u / 2 + before / 4 + t * g**t * x[t], v, b)
powers = orbit(lambda t, M: A @ M, np.eye(2))


def area(f, low, high):
    return quad_vec(f, low, high, epsabs=1e-13, epsrel=1e-12)[0]


# Each with the width that its enclosure may have. None: there is no enclosure, only a floating-point result.
EXPECTED = {
    "sum(t^2 * g^t + 1 / 2^t for t in 2..inf)": (sum(T[2:] ** 2 * g ** T[2:]) + 0.5, 0),
    "sum(b^(2 * t + 1) * exp(-g * t) * cos(t) for t in 0..inf)": (
        sum(b ** (2 * t + 1) * e ** (-g * t) * np.cos(t) for t in T),
        1e-30,
    ),
    "sum(mpow(A, t) @ W @ mpow(A.T, t) for t in 0..inf)": (sum(M @ W @ M.T for M in powers), 0),
    "sum(x[t + 1] @ W @ x[t] for t in 0..inf)": (sum(x[t + 1] @ W @ x[t] for t in T[:-1]), 0),
    "sum(g^t * outer(y[t], h[t]) for t in 0..inf)": (sum(g**t * np.outer(y[t], h[t]) for t in T), 1e-30),
    "sum(norm(w[t] - [2, 3] @ v / 5)^2 for t in 0..inf)": (((w + 0.8) ** 2).sum(), 1e-30),
    "sum(i * (a[i, t] + 0.8) for i in 1..2 for t in i..inf)": (sum(w[1:, 0] + 0.8) + 2 * sum(w[2:, 1] + 0.8), 0),
    "sum(g^t * a[i, t] for t in 0..inf for i in 1..2 if i > 1)": (g**T @ w[:, 1], 0),
    "sum(norm(x[t]) + norm(mpow(A, t), 2)^1.5 for t in 0..inf)": (
        la.norm(x, axis=1).sum() + (la.norm(powers, 2, axis=(1, 2)) ** 1.5).sum(),
        1e-9,
    ),
    "sum(abs(w[t] + 0.8) + g^t * max(w[t], y[t]) / (t + 1) for t in 0..inf)": (
        abs(w + 0.8).sum(axis=0) + g**T / (T + 1) @ np.maximum(w, y),
        1e-9,
    ),
    "grad(sum(g^t * w[t] @ b for t in 0..inf), g)": (T * g ** (T - 1.0) @ w @ b, 0),
    "sum(1 / t^2 for t in 1..inf)": (pi**2 / 6, None),
    "sum(g^t / factorial(t) for t in 0..inf)": (e**g, None),
    "limit(y[t] for t in 0..inf)": (y[-1], 1e-30),
    "limit(mpow(W, t) + S[t] + t * g^t * A for t in 0..inf)": (
        la.matrix_power(W, 600) + sum(M @ np.outer(b, b) @ M.T for M in powers),
        0,
    ),
    "limit(w[t] / norm(w[t]) for t in 0..inf)": (-np.sqrt([0.5, 0.5]), 1e-30),
    "limit(d[t] for t in 0..inf)": (la.solve(W + W.T, 2 * b), 0),
    "limit(q[t] for t in 0..inf)": (orbit(lambda t, u: np.maximum(b + g * W @ u, v + g * u), v)[-1], 1e-15),
    "limit(z[t] for t in 0..inf)": (orbit(lambda t, u: np.tanh(A @ u) + b, v)[-1], 1e-15),
    "limit(r[t] for t in 0..inf)": (sqrt(2), None),
    "integral(expm(H * s) @ W @ expm(H.T * s) for s in [0, inf])": (
        area(lambda s: expm(H * s) @ W @ expm(H.T * s), 0, 60),
        0,
    ),
    "integral(s * expm((2 - s) * H) @ v * sin(s) for s in [g, 3])": (
        area(lambda s: s * expm((2 - s) * H) @ v * np.sin(s), g, 3),
        1e-25,
    ),
    "integral(expm((W - eye(2)) * s) @ v + 0.8 for s in [1, inf))": (
        area(lambda s: expm((W - np.eye(2)) * s) @ v + 0.8, 1, 60),
        None,
    ),
    "integral(s^2 * exp(g * s) + 2^s for s in (-inf, 0])": (2 / g**3 + 1 / log(2), 1e-30),
    "integral(s^3 * u for s in [0, g] for u in [0, s])": (g**6 / 12, 1e-3),
    "integral(inv(eye(2) + s * W) for s in [0, 1])": (area(lambda s: la.inv(np.eye(2) + s * W), 0, 1), 1e-7),
    "integral(sqrt(s) + abs(s - g) for s in [0, 2])": (2 / 3 * 2**1.5 + (g**2 + (2 - g) ** 2) / 2, 1e-4),
    "integral(norm(expm(H * s) @ v) for s in [0, inf])": (area(lambda s: la.norm(expm(H * s) @ v), 0, 70), 0.2),
    "integral(1 / (1 / 2 * norm(expm(H * s) @ v)^-1.5 + norm(expm(H * s) @ b)) for s in [0, inf])": (
        area(lambda s: 1 / (la.norm(expm(H * s) @ v) ** -1.5 / 2 + la.norm(expm(H * s) @ b)), 0, 70),
        0.5,
    ),
    "integral(1 if s < 1.249 * g else 0 for s in [0, 1])": (1.249 * g, None),
    "integral(exp(-s^2) for s in real)": (sqrt(pi), None),
    "integral(log(s) + 1 / sqrt(1 - s) for s in [0, 1])": (quad(log, 0, 1)[0] + 2, None),
}


def read(expression):
    return conditions.prepared(read_statement(VARS, LET, (), f"{expression} == {expression}")).claim[0].left


def view():
    return Instance(CASE).view.given(kernel_values({symbol: rounded(array, 15) for symbol, array in POINT.items()}))


def in_balls(formula):
    with ctx.workprec(256):
        value, rigorous = view().read(formula)
    return value if isinstance(value, Matrix) else Matrix.of([[value]]), rigorous


def in_floats(formula):
    batch = {symbol: np.stack([0.9 * array, array]) for symbol, array in POINT.items()}
    with np.errstate(all="ignore"):
        return Space(STATEMENT, {}, np.random.default_rng(0)).walker(batch)(formula)[-1]


def in_script(formula):
    names, witness = {}, {name: np.asarray(value).astype(str).tolist() for name, value in VALUES.items()}
    exec(script(replace(STATEMENT, claim=(Link(formula, "<=", 0 * formula, ""),)), witness), names)
    return names["left"]


@pytest.mark.parametrize("expression", EXPECTED)
def test_values(expression):
    formula, (expected, width) = read(expression), EXPECTED[expression]
    value, rigorous = in_balls(formula)
    assert rigorous == (width is not None)
    assert float(value.radius) <= (1e-4 if width is None else width)
    np.testing.assert_allclose(value.floats.ravel(), np.ravel(expected), rtol=1e-11, atol=float(value.radius) + 1e-12)
    np.testing.assert_allclose(in_floats(formula).ravel(), np.ravel(expected), rtol=2e-7)
    if "for u in" not in expression and "1 / t^2" not in expression:  # which take the script's plain loops long
        np.testing.assert_allclose(np.ravel(in_script(formula)), np.ravel(expected), rtol=1e-5)


@pytest.mark.parametrize("rate", ["1e-13", "1e13"])
def test_floats_find_the_time_scale_of_an_integral_and_allow_for_underflow(rate):
    """With y = r^(1/10), the integral is ten times that of 1 / (1 + y^2) from 0 to 1, over the rate."""
    r = f"exp(-{rate} * s)"
    formula, expected = read(f"integral(1 / ({r}^0.1 + {r}^-0.1) for s in [0, inf])"), 2.5 * pi / float(rate)
    assert in_floats(formula).item() == pytest.approx(expected, rel=1e-6, abs=0)
    assert in_balls(formula)[0].floats.item() == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    "x",
    [
        "norm([[1, 0], [2, 0]] @ expm(H * s) @ v)",
        "sigma_min(expm(H * s) @ outer(v, b))",
        "abs(exp(-s) - 3 * exp(-2 * s))",
    ],
)
def test_a_negative_power_of_what_may_vanish_is_not_enclosed(x):
    with suppress(NoValue):
        assert not in_balls(read(f"integral(1 / (norm(expm(H * s) @ b) + {x}^-0.5) for s in [0, inf])"))[1]


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        ("sum((-1)^t for t in 0..inf)", Undefined),
        ("sum(w[t] for t in 0..inf)", Undefined),
        ("sum((1 / g)^t for t in 0..inf)", Undefined),
        ("limit(mpow([[0, 1], [-1, 0]], t) @ v for t in 0..inf)", Undefined),
        ("limit(t * w[t] for t in 0..inf)", Undefined),
        ("integral(sin(s) for s in [0, inf])", Undefined),
        ("integral(expm(-H * s) for s in [0, inf])", Undefined),
        ("integral(log(s - 1) for s in [0, 2])", Undefined),
        ("sum(g^t / (t - 3) for t in 0..inf)", Undefined),
        ("sum(1 / t for t in 1..inf)", GaveUp),
        ("sum(1 / sqrt(t) for t in 1..inf)", GaveUp),
        ("sum(norm(w[t]) for t in 0..inf)", GaveUp),
        ("limit(sign(x[t]) for t in 0..inf)", GaveUp),
        ("limit(log(t) for t in 1..inf)", GaveUp),
        ("integral(1 / s for s in [0, 1])", GaveUp),
        ("integral(1 / s for s in [1, inf])", GaveUp),
        ("integral(1 / (1 + 1e-30 * s) for s in [0, inf])", GaveUp),
    ],
)
def test_what_does_not_converge_has_no_value(expression, fault):
    with pytest.raises(fault):
        in_balls(read(expression))
    assert np.isnan(in_floats(read(expression))).any()


def test_a_series_is_not_differentiated_where_it_converges_only_by_cancelling():
    """The sum is g - 0.8, but at 0.8 each of its terms has the derivative 0."""
    assert not in_balls(read("grad(sum((g - 0.8)^3 * (1 - (g - 0.8)^2)^t for t in 0..inf), g)"))[1]


def test_a_checker_gets_no_floating_point_result():
    with ctx.workprec(128), pytest.raises(GaveUp):
        checker(view().walker())(read("sum(1 / t^2 for t in 1..inf)"))


SYSTEM = ["n: integer in [1, 2]", "A: hurwitz(n)"]
ITERATION = {
    "vars": ["g: real in [0, 1)", "P: stochastic(4, 2)", "r: vector(4) in [0, 1]"],
    "let": ["V[0] = zeros(2)", "V[t+1] = rowmax(r + g * P @ V[t], 2) for t in 0..inf"],
}


@pytest.mark.parametrize(
    ("verdict", "claim", "keys"),
    [
        ("refuted", "integral(expm(A * s) @ expm(A.T * s) for s in [0, inf]) << lyap(A.T, eye(n))", {"vars": SYSTEM}),
        ("refuted", "limit(V[t] for t in 0..inf) <= 1 / (1 - g^2)", ITERATION),
        ("supported", "sum(t * g^t for t in 0..inf) == g / (1 - g)^2", {"vars": ["g: real in (-1, 1)"]}),
        ("suspect", "sum(1 / t^p for t in 1..inf) <= 1 / (p - 1) + 1 / 2", {"vars": ["p: real in [2, 4]"]}),
        ("inconclusive", "sum(g^t for t in 0..inf) >= 1", {"vars": ["g: real in [0, 2]"]}),
        ("inconclusive", "sum(1 / t^p for t in 1..inf) >= 1", {"vars": ["p: real in [0, 2]"]}),
    ],
)
def test_verdicts(verdict, claim, keys):
    assert lemmalab.check(lemmalab.statement(claim=claim, **keys), budget=1000)[0].verdict.word == verdict


@pytest.mark.parametrize(
    ("expression", "printed"),
    [
        ("sum(g^t for t in 1..inf)", r"\sum_{t=1}^{\infty}"),
        ("limit(g^t for t in 0..inf)", r"\lim_{t \to \infty}"),
        ("(1 if g > 1 and any(g < t for t in 0..inf) else 0)", r"\text{ and }\ (g < t"),
        ("integral(s for s in [g, inf))", r"\int_{g}^{\infty} s\,\mathrm{d}s"),
    ],
)
def test_printing(expression, printed):
    assert printed in latex(read(expression))


@pytest.mark.parametrize(
    ("gramian", "is_symmetric"),
    [
        ("integral(expm(A.T * s) @ Q @ expm(A * s) for s in [0, inf])", True),
        ("sum(mpow(A, t) @ Q @ mpow(A.T, t) for t in 0..3)", True),
        ("integral(expm(A.T * s) @ Q @ expm(2 * A * s) for s in [0, inf])", False),
        ("sum(mpow(A, t) @ Q @ mpow(A.T, t + 1) for t in 0..3)", False),
    ],
)
def test_a_gramian_is_known_to_be_symmetric(gramian, is_symmetric):
    case = lemmalab.statement(vars=["A: hurwitz(2)", "Q: pd(2)"], claim=f"Q << {gramian}")
    (link,) = case.written[0].statement.claim
    assert is_call(link.left, "symmetric") != is_symmetric


def test_the_settling_time_of_fixed_time_seeking_is_that_of_the_flow_itself():
    """The flow is followed down to |g| = 1e-14, from where it takes 2 sqrt|g| more, to within a part in 10."""
    M, r = np.array([[1, 1.5], [0, 1]]), "norm(expm(-s * [[1, 3/2], [0, 1]]) @ [0, 100])"
    formula = read(f"integral(1 / ({r}^(1/2) + {r}^(-1/2)) for s in [0, inf])")

    def settled(_, g):
        return la.norm(g) - 1e-14

    settled.terminal = True
    flow = solve_ivp(
        lambda _, g: -M @ g * (la.norm(g) ** 0.5 + la.norm(g) ** -0.5),
        (0, 5),
        [0, 100],
        "DOP853",
        events=settled,
        rtol=1e-11,
        atol=1e-20,
    )
    value, rigorous = in_balls(formula)
    assert flow.t[-1] + 2e-7 == pytest.approx(3.6215806226, abs=2e-8)
    assert in_floats(formula).item() == pytest.approx(3.6215806226, abs=1e-7)
    assert rigorous
    assert abs(value.floats.item() - 3.6215806226) <= value.radius < 0.02


@pytest.mark.parametrize(
    ("kind", "later", "word"),
    [
        ("limit", ["x[t+1] = x[t] / 2 for t in 0..200", "x[t+1] = 9 for t in 201..inf"], "inconclusive"),
        ("sum", ["x[t+1] = (x[t] / 2 if t != 500 else 9) for t in 0..inf"], "inconclusive"),
        ("sum", ["x[t+1] = (x[t] / 2 if t != 20 else x[t]) for t in 0..inf"], "supported"),
    ],
)
def test_floats_do_not_extrapolate_past_a_change_of_rule(kind, later, word):
    """The first two claims are false, though the first 200 terms suggest otherwise."""
    case = lemmalab.statement(let=["x[0] = 1", *later], claim=f"{kind}(x[t] for t in 0..inf) <= 3")
    assert lemmalab.check(case, budget=200)[0].verdict.word == word
