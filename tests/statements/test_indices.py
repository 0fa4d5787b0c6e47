"""Families, sequences, generators, entries, logic and cases: their values in three arithmetics, and their faults.

The expected values are plain Python on the same numbers.
"""

import contextlib
import json
import math
import random

import numpy as np
import pytest
from flint import ctx
from scipy.linalg import block_diag
from scipy.special import softmax

import lemmalab
from lemmalab.theory.language.instances import at_sizes, flattened
from lemmalab.theory.language.lemma import markdown
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.script import script
from lemmalab.theory.language.statement import StatementError
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undefined
from lemmalab.verify.search.space import Space

VARS = [
    "N: integer in [1, 4]",
    "T: integer in [0, 9]",
    "a: real",
    "v: vector(N)",
    "M: matrix(N, N)",
    "g[i]: vector(2) for i in 1..N",
    "c[i, j]: real for i in 1..N for j in 1..N if i != j",
]
LET = [
    "m[t] = sum(x[i, t] for i in 1..N) / N for t in 0..T",
    "x[i, 0] = v[i] for i in 1..N",
    "x[i, t+1] = a * x[i, t] + m[t] for i in 1..N for t in 0..T-1",
    "back[T] = 1",
    "back[t] = a * back[t+1] + t for t in 0..T-1",
    "fib[-1] = 0",
    "fib[0] = 1",
    "fib[t+1] = fib[t] + fib[t-1] for t in 0..inf",
    "p[t] = v + sum(M @ p[s] for s in 0..t-1) for t in 0..T",
    "clip(u) = u if norm(u) <= 1 else u / norm(u)",
    "best = argmax(v[i] for i in 1..N)",
    "above(u) = u > a",
    "total(y) = sum(y[i] for i in 1..N)",
]
SIZES = {"N": 3, "T": 4}


def drawn(seed):
    rng = np.random.default_rng(seed)

    def numbers(*shape):
        return np.round(rng.normal(size=shape), 4)

    pairs = [(i, j) for i in (1, 2, 3) for j in (1, 2, 3) if i != j]
    families = {"g": {i: numbers(2) for i in (1, 2, 3)}, "c": {pair: numbers() for pair in pairs}}
    return {**SIZES, "a": numbers(), "v": numbers(3), "M": numbers(3, 3), **families}


def agents(a, v, T, **_):
    for _ in range(T):
        v = a * v + v.mean()
    return v


def history(v, M, T, **_):
    members = []
    for _ in range(T + 1):
        members.append(v + sum(M @ each for each in members))
    return members[-1]


EXPECTED = {
    "[x[i, T] for i in 1..N]": agents,
    "back[0] + fib[2 * T] + fib[-1]": lambda a, **_: a**4 + sum(t * a**t for t in range(4)) + 34,
    "p[T]": history,
    "sum(c[i, j] * g[j] for i in 1..N for j in 1..N if i != j)": lambda c, g, **_: sum(
        weight * g[j] for (_, j), weight in c.items()
    ),
    "sum(g[i] for i in 2..1) + prod(v[i] for i in 2..1) + prod(v[i] for i in 1..N)": lambda v, **_: [1 + v.prod()] * 2,
    "max(g[i] for i in 1..N) - min(g[i] for i in 1..N)": lambda g, **_: np.ptp(list(g.values()), axis=0),
    "min(M[i, j] for i in 1..N for j in i+1..N)": lambda M, **_: M[np.triu_indices(3, 1)].min(),
    "kron(g[i] for i in 1..N)": lambda g, **_: np.kron(np.kron(g[1], g[2]), g[3]),
    "[[M[j, i] * i for j in 1..N] for i in 1..2]": lambda M, **_: M.T[:2] * [[1], [2]],
    "M[best, :] + M[:, argmin(v)] + g[best][2]": lambda M, v, g, **_: (
        M[v.argmax()] + M[:, v.argmin()] + g[v.argmax() + 1][1]
    ),
    "sum(v[i] for i in 1..best) + sum(i for i in best+1..N)": lambda v, **_: (
        v[: v.argmax() + 1].sum() + sum(range(v.argmax() + 2, 4))
    ),
    "sum(log(v[i]) for i in 1..N if v[i] > 0)": lambda v, **_: sum(math.log(x) for x in v if x > 0),
    "max(M[i, j] for i in 1..N for j in 1..N if i == j or above(M[j, i]))": lambda M, a, **_: M[
        np.eye(3, dtype=bool) | (a < M.T)
    ].max(),
    "argmin(v[i] for i in 1..N if i == 2 or M[i, 1] > 0)": lambda v, M, **_: (
        np.where((M[:, 0] > 0) | [False, True, False], v, np.inf).argmin() + 1
    ),
    "sum(clip(g[i]) for i in 1..N)": lambda g, **_: sum(u / max(1, np.linalg.norm(u)) for u in g.values()),
    "sqrt(a) if a > 0 else 2 if not v[1] >= 0 and v[2] != 0 else 3": lambda a, v, **_: (
        a**0.5 if a > 0 else 2 if v[0] < 0 else 3
    ),
    "1 if any(all(M[i, j] > 0 for j in 1..N if j != i) for i in 1..N) else 0": lambda M, **_: any(
        np.delete(row, i).min() > 0 for i, row in enumerate(M)
    ),
    "1 if M + M.T << 2 * eye(N) or v in vector(N) in [0, 1] else 0": lambda M, v, **_: (
        np.linalg.eigvalsh(M + M.T)[-1] <= 2 or ((v >= 0) & (v <= 1)).all()
    ),
    "grad(back[0] + x[1, 1], a)": lambda a, v, **_: 4 * a**3 + sum(t * t * a ** (t - 1) for t in range(1, 4)) + v[0],
    "stack(a, v, kron(g[1], v), stack(g[i] for i in 2..3))": lambda a, v, g, **_: [
        *(a, *v, *np.kron(g[1], v), *g[2], *g[3])
    ],
    "stack(i * M for i in 0..1)": lambda M, **_: np.vstack([0 * M, M]),
    "blockdiag(outer(g[i], v) for i in 1..N)": lambda g, v, **_: block_diag(*(np.outer(x, v) for x in g.values())),
    "blockdiag(M, outer(g[1], v))": lambda M, g, v, **_: block_diag(M, np.outer(g[1], v)),
    "block([[outer(g[i], v) * j for j in 1..2] for i in 1..N])": lambda g, v, **_: np.block(
        [[np.outer(x, v) * j for j in (1, 2)] for x in g.values()]
    ),
    "stationary([softmax(M[i, :]) for i in 1..N])": lambda M, **_: np.linalg.matrix_power(softmax(M, axis=1), 4096)[0],
    "hessian(sum(exp(M @ v)), v)": lambda M, v, **_: M.T @ np.diag(np.exp(M @ v)) @ M,
    "hessian(back[0], a)": lambda a, **_: 12 * a**2 + 4 + 18 * a,
    "jacobian(stack(M @ v^2, a * v[1]), v)": lambda M, v, a, **_: np.vstack([2 * M * v, [a, 0, 0]]),
    "grad(norm(total(g))^2 + g[best] @ g[1], g[2])": lambda g, v, **_: 2 * sum(g.values()) + (v.argmax() == 1) * g[1],
    "total(p)": lambda v, M, **_: sum(history(v, M, t) for t in (1, 2, 3)),
    "(1 if a > 0 implies v[1] > 0 else 0) + (2 if a > 0 iff v[2] > 0 or v[3] > 1 else 0)": lambda a, v, **_: (
        (a <= 0 or v[0] > 0) + 2 * ((a > 0) == (v[1] > 0 or v[2] > 1))
    ),
    "1 if M + M.T + 2 * eye(N) >> 0 else 0": lambda M, **_: np.linalg.eigvalsh(M + M.T)[0] >= -2,
    "sum(s for t in 0..T for s in max(0, t - 2)..t)": lambda **_: sum(
        sum(range(max(0, t - 2), t + 1)) for t in range(5)
    ),
}


def as_json(values):
    def text(value):
        if isinstance(value, dict):
            return {str(key).strip("()").replace(" ", ""): text(each) for key, each in value.items()}
        return value if isinstance(value, int) else json.loads(json.dumps(np.vectorize(fraction)(value).tolist()))

    def fraction(x):
        return f"{round(x * 10**4)}/10000"

    return {name: text(value) for name, value in values.items()}


def prepared(expression):
    case = lemmalab.statement(vars=VARS, let=LET, claim=f"({expression}) == ({expression})")
    statement = case.written[0].statement
    return case, statement, at_sizes(statement, SIZES)


def in_kernel(case, statement, instance, values):
    flat = flattened(statement, as_json(values))[1]
    with ctx.workprec(128):
        view = Instance(case).view.at_point({x.symbol: flat[x.symbol.name] for x in instance.variables})
        value = view[instance.claim[0].left]
        return value.floats if isinstance(value, Matrix) else float(value)


def in_floats(statement, instance, points):
    """All the points are one batch, in which indices and conditions differ from point to point."""
    flats = [flattened(statement, as_json(values))[1] for values in points]

    def batch(x):
        numbers = np.vectorize(lambda text: eval(str(text)), otypes=[float])([flat[x.name] for flat in flats])
        return numbers.reshape(*numbers.shape, 1, 1)[(...,) + (0,) * (numbers.ndim - 1)]

    with np.errstate(all="ignore"):
        space = Space(instance, SIZES, np.random.default_rng(0))
        found = space.walker({x.symbol: batch(x.symbol) for x in instance.variables})(instance.claim[0].left)
    return np.broadcast_to(found, (len(points), *found.shape[1:]))


@pytest.mark.parametrize("expression", EXPECTED)
def test_values_in_the_kernel_in_floats_and_in_the_script(expression):
    case, statement, instance = prepared(expression)
    points = [drawn(seed) for seed in range(8)]
    for values, batched in zip(points, in_floats(statement, instance, points), strict=True):
        names = {}
        exec(script(statement, as_json(values)), names)
        for found in (in_kernel(case, statement, instance, values), batched, names["left"]):
            np.testing.assert_allclose(np.ravel(found), np.ravel(EXPECTED[expression](**values)), 1e-10, 1e-12)


@pytest.mark.parametrize(
    "expression",
    [
        "v[best + 3]",
        "g[best + 3][1]",
        "c[best, best]",
        "v[a]",
        "max(v[i] for i in 1..N if v[i] > 100)",
        "argmax(a for i in 1..N)",
        "log(-1) if a < 100 else 0",
        "1 if log(-1) > 0 or a > 100 else 0",
    ],
)
def test_what_has_no_value_is_undefined(expression):
    case, statement, instance = prepared(expression)
    with pytest.raises(Undefined):
        in_kernel(case, statement, instance, drawn(0))
    assert np.isnan(in_floats(statement, instance, [drawn(0), drawn(1)])).all()


def test_a_long_sequence_takes_no_depth_of_the_interpreter():
    let = ["z[0] = 0", "z[t+1] = z[t] + 1 for t in 0..inf"]
    case = lemmalab.statement(vars=[], let=let, claim="z[5000] == 5000")
    assert Instance(case).view[case.written[0].statement.claim[0].left] == 5000


def verdict(claim, *variables, **keys):
    return lemmalab.check(lemmalab.statement(vars=list(variables), claim=claim, **keys), budget=4000)[0].verdict


@pytest.mark.parametrize(
    ("claim", "word"),
    [
        ("x > 0 or x <= 0", "supported"),
        ("x > 0 or x < 0", "refuted"),
        ("x <= 0 or log(x) < x", "supported"),
        ("not (x > 1 and x < 3)", "refuted"),
        ("exp(x^2 + 1) < exp(x^2 + 1) or x > x", "inconclusive"),
        ("x > 0 or log(x) < x", "inconclusive"),
        ("w[T - 1] <= max(w[t] for t in 0..T)", "inconclusive"),
        ("w[t] <= x for t in 1..0", "inconclusive"),
        ("w[t] <= max(w[s] for s in 0..T) for t in 0..T", "supported"),
        ("w[t] <= w[0] for t in 0..T if w[t] < 0", "refuted"),
        ("(inv(0 * eye(2))[1, 1] if x > x else x) == x + 1", "refuted"),
    ],
)
def test_verdicts(claim, word):
    assert verdict(claim, "x: real", "T: integer in [0, 2]", "w[t]: real for t in 0..T").word == word


def test_a_hypothesis_over_an_empty_range_proves_nothing():
    found = verdict("x == 0", "x: real", "T: integer in [0, 2]", assume=["x == 0 for t in 1..T"])
    assert (found.word, found.witness["T"]) == ("refuted", 0)


def test_a_riccati_recursion_is_known_to_be_symmetric():
    variables = ["T: integer in [1, 3]", "A, B: matrix(2, 2)", "Q: pd(2)"]
    let = [
        "P[T] = sqrtm(Q)",
        "K[t] = inv(Q + B.T @ P[t+1] @ B) @ B.T @ P[t+1] @ A for t in 0..T-1",
        "P[t] = Q + A.T @ P[t+1] @ (A - B @ K[t]) for t in 0..T-1",
    ]
    assert verdict("P[0] << 2 * Q", *variables, let=let).word == "refuted"
    assert verdict("z[1] << z[1].T", *variables, let=["z[0] = Q", "z[1] = A @ z[0]"]).word != "supported"


@pytest.mark.parametrize(
    ("claim", "let", "cause"),
    [
        ("forall a: a <= 1", [], "for t in 0..T"),
        ("exists C: a <= C", [], 'exists = ["C: positive"]'),
        ("v[0] <= 1", [], "counted from 1"),
        ("sum(v[i] for i in 0..N-1) <= 1", [], "counted from 1"),
        ("sum(a for t in range(T)) <= 1", [], "0..T-1"),
        (r"\sum_t a <= 1", [], "sum(e for i in 1..N)"),
        ("M' == M", [], "A.T"),
        ("M ≻ M", [], "lambda_min"),
        ("a > 0 => a > 1", [], "A implies B"),
        ("a > 0 <=> a > 1", [], "A iff B"),
        ("a > 0 implies a > 1 implies a > 2", [], "add brackets"),
        ("|a| >= 0", [], "abs"),
        ("sin(a | a > 0) >= 0", [], "only in E"),
        ("limsup(fib[t] for t in 0..inf) >= 0", [], "write limit"),
        ("kron(v, M) == 0", [], "all vectors or all matrices"),
        ("hessian(trace(M @ M), M) == 0", [], "at a scalar or a vector"),
        ("sum(g[i] for i in 0..N) <= 1", [], "no member g[0]"),
        ("g <= 1", [], "g is a family"),
        ("a <= 1 if a > 0 else 2", [], "add brackets"),
        ("a == O(a)", [], "larger side"),
        ("conj(a) == a", [], "complex numbers are not covered"),
        ("z[T] <= 1", ["z[t+1] = z[t] + a for t in 0..T-1"], "no member z[0]"),
        ("z[T] <= 1", ["z[0] = a", "z[t+1] = z[t] for t in 0..T-2"], "no member z["),
        ("z[T] <= 1", ["z[0] = a", "z[t] = z[t] for t in 1..T"], "depends on itself"),
        ("z[T] <= 1", ["z[0] = a", "z[t] = a for t in 0..T"], "z[0] is defined twice"),
        ("z[0] <= 1", ["z[0] = t for t in 0..T"], "defined again for each t"),
        ("z[1] <= 1", ["z[0] = 0", "z[1] = v"], "share a shape"),
        ("z[1] <= 1", ["z[0] = a", "z[t+1] = z[t]"], "give it a loop"),
        ("q <= 1", ["q = r", "r = q"], "depends on itself"),
        ("sum(a for i in 1..10^9) <= 1", [], "at most 100000"),
        ("sum(i * j for i in 1..999 for j in 1..999) <= 1", [], "at most 100000"),
        ("a * i <= j for i in 1..9999 for j in 1..9999", [], "more than 2000"),
    ],
)
def test_faults_say_what_works(claim, let, cause):
    with pytest.raises(StatementError) as raised:
        read_statement(VARS, let, (), claim)
    assert cause in str(raised.value)


@pytest.mark.parametrize("name", ["lyapunov", "clyap", "expn", "logit", "F", "sinc", "dcare", "std"])
def test_no_other_function_is_suggested(name):
    with pytest.raises(StatementError, match="unknown function") as raised:
        read_statement(VARS, (), (), f"{name}(M) == M")
    assert "did you mean" not in str(raised.value)


def test_keywords_are_names_where_a_name_can_stand():
    case = lemmalab.statement(vars=[], let=["for = 2", "if = 3", "not = 4"], claim="(for if not > if else 0) == 0")
    assert Instance(case).view[case.written[0].statement.claim[0].left] == 2


def test_sums_and_lines_are_printed_as_in_a_paper():
    printed = markdown(read_statement(VARS, (), (), "sum(c[i, j] for j in 1..N if j != i) <= g[i][1] for i in 1..N"))
    assert r"\sum_{j=1,\ j \ne i}^{N} c_{i,j} \le [g_{i}]_{1}" in printed
    assert r"1 \le i \le N" in printed


def random_formula(rng, depth):
    leaves = ["a", "v", "M", "i", "t", "N", "T", "0", "1", "1/2", "inf", "g", "x", "best", "w"]
    forms = [
        *("@ + @", "@ * @", "@ <= @", "@ == @", "@ << @", "@ and @", "@ or @", "not @", "(@ if @ else @)", "@ in @"),
        *("@[@]", "@[@, @]", "M[@, :]", "g[@]", "x[@, @]", "fib[@]", "[@, @]", "[@ for i in @..@]", "clip(@)", "O(@)"),
        *("F(@ for i in @..@)", "F(@ for t in 0..@ if @)", "F(@ for i in vector(@))", "F(@ for t in [@, @])"),
        *("F(@)", "F(@, @)", "F()", "@ for t in @..@", "(@)"),
    ]
    names = ["sum", "max", "argmin", "all", "any", "kron", "prod", "limit", "integral", "E", "Pr", "grad", "norm"]
    if not depth or rng.random() < 0.25:
        return rng.choice(leaves)
    first, *others = rng.choice(forms).replace("F(", f"{rng.choice(names)}(").split("@")
    return first + "".join(random_formula(rng, depth - 1) + each for each in others)


def test_random_formulas_give_a_statement_or_a_marked_fault():
    rng, accepted = random.Random(0), 0
    for _ in range(150):
        claim = f"{random_formula(rng, 2)} <= {random_formula(rng, 1)}"
        with contextlib.suppress(StatementError):
            markdown(read_statement(VARS, LET[:3] + LET[5:8] + LET[9:], (), claim, random=["w ~ uniform(0, 1)"]))
            accepted += 1
    assert accepted > 5
