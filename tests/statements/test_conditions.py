"""Implications, conditional averages, second derivatives of unknown functions, and properties on a set."""

import contextlib
import io
from fractions import Fraction

import numpy as np
import pytest

import lemmalab
from lemmalab.theory.language.lemma import markdown

CHAIN = {
    "vars": ["p: simplex(2)", "P: stochastic(2, 3)", "v: vector(3)"],
    "random": ["s ~ categorical(p)", "t ~ categorical(P[s, :])", "w ~ normal(0, 1)"],
    "assume": ["p > 0"],
}
POINTS = ["n: integer in [1, 2]", "x, y: vector(n)"]
SECOND = {"vars": [*POINTS, "f: function(n)", "M: positive"], "assume": ["lipschitz_hessian(f, M)"]}
ON_A_SET = {
    "vars": [*POINTS, "f: function(n)", "C: convex_set(n)", "G, mu: positive"],
    "assume": ["strongly_convex(f, mu, C)", "lipschitz(f, G, C)", "x in C", "y in C"],
}
PARTLY = {"vars": [*POINTS, "f: function(n)", "C: convex_set(n)"], "assume": ["convex(f, C)", "diameter(C) >= 1"]}
PAIR = {"vars": ["A: matrix(2, 2)", "C: matrix(1, 2)"]}
PROJECTION = {"vars": [*POINTS, "C: convex_set(n)"]}
BREGMAN = {
    "vars": [*POINTS, "f: function(n)"],
    "let": ["D(g, a, b) = g(a) - g(b) - grad(g, b) @ (a - b)"],
    "assume": ["convex(f)", "differentiable(f)"],
}
REMAINDER = "norm(grad(f, y) - grad(f, x) - hessian(f, x) @ (y - x))"
HISTORIES = {"vars": ["m, T: integer in [1, 2]", "c[t, h]: real in [0, 1] for t in 0..T for h in 1..m^t"]}

# Each true statement, and a wrong twin.
TWINS = [
    (CHAIN, "E(v[t] + w^2 | s == 2) == P[2, :] @ v + 1", "E(v[t] + w^2 | s == 2) == E(v[t]) + 1"),
    (CHAIN, "E(v[t] | s) == P[s, :] @ v", "E(v[t] | s) <= E(v[t])"),
    (CHAIN, "Var(v[t]) == E(Var(v[t] | s)) + Var(E(v[t] | s))", "Var(v[t]) <= E(Var(v[t] | s))"),
    (CHAIN, "Pr(t == 1 | s, t >= 1) == P[s, 1]", "Pr(t == 1 | s == 1) <= Pr(t == 1)"),
    (SECOND, f"{REMAINDER} <= M / 2 * norm(y - x)^2", f"{REMAINDER} <= M / 3 * norm(y - x)^2"),
    (ON_A_SET, "norm(x - y) <= 2 * G / mu", "norm(x - y) <= G / mu"),
    (PARTLY, "x in C and y in C implies f(x) + f(y) >= 2 * f((x + y) / 2)", "f(x) + f(y) >= 2 * f((x + y) / 2)"),
    (PAIR, "observable(A, C) implies detectable(A, C)", "detectable(A, C) implies controllable(A.T, C.T)"),
    (PROJECTION, "all((x - proj(C, x)) @ (z - proj(C, x)) <= 0 for z in C)", "all(norm(x - z) <= norm(x) for z in C)"),
    (BREGMAN, "D(f, x, y) >= 0", "D(f, x, y) == D(f, y, x)"),
    (HISTORIES, "sum(c[T, h] for h in 1..m^T) <= 4", "sum(c[T, h] for h in 1..m^T) <= 3"),
    ({"vars": POINTS}, "x == 2 * y implies x @ y >= 0", "x == 2 * y implies x @ y <= 0"),
]


def judged(keys, claim, budget=20_000):
    return lemmalab.check(lemmalab.statement(claim=claim, **keys), budget=budget)[0]


@pytest.mark.parametrize(("keys", "true", "false"), TWINS, ids=[true for _, true, _ in TWINS])
@pytest.mark.usefixtures("search_alone")
def test_a_statement_stands_and_its_twin_falls(keys, true, false):
    assert judged(keys, true, 2000).verdict.word in ("supported", "proved")
    result = judged(keys, false)
    assert result.verdict.word == "refuted"
    with contextlib.redirect_stdout(io.StringIO()) as shown:
        exec(result.rendering.files[".witness.py"], {})
    *hypotheses, claim = (line for line in shown.getvalue().splitlines() if line.endswith(("True", "False")))
    assert claim.endswith("False")
    assert all(line.endswith("True") for line in hypotheses[:1])  # a point may lie on the edge of a later one


def test_a_smooth_witness_has_the_lipschitz_hessian_that_is_assumed():
    witness = judged(SECOND, f"{REMAINDER} <= M / 3 * norm(y - x)^2").witness
    k, m, h = (float(Fraction(witness["f"][name][0])) for name in "kmh")
    s = np.linspace(-3 * h, 3 * h, 2001)
    values = m * s**2 / 2 + (k - m) * h**2 * (np.sqrt(1 + (s / h) ** 2) - 1)
    third = abs(np.diff(values, 3)).max() / (s[1] - s[0]) ** 3
    assert 2 / 3 < third / float(Fraction(witness["M"])) <= 1


def test_an_implication_whose_condition_never_holds_is_not_supported():
    assert judged({"vars": ["x: real"]}, "sin(x) > 1 implies x > 0", 2000).verdict.word == "inconclusive"


@pytest.mark.parametrize(
    ("keys", "claim", "printed"),
    [
        (CHAIN, "E(w | s, t > 1) <= 0", r"\mathbb{E}[w \mid s, t > 1]"),
        (PROJECTION, "all(z @ x <= 1 for z in C)", r"\text{ for all } z \in C"),
        (PROJECTION, "x in C iff proj(C, x) == x", r"x \in C \;\Longleftrightarrow\;"),
        (ON_A_SET, "smooth(f, G, C)", r"G\text{-smooth} \text{ on } C"),
    ],
)
def test_they_are_printed_as_written(keys, claim, printed):
    assert printed in markdown(lemmalab.statement(claim=claim, **keys).written[0].statement)
