"""Each function in three arithmetics: the kernel's, the batched floats, and the witness's numpy script.

The expected values come from numpy and scipy directly, and the gradients from central differences.
"""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.special
from flint import ctx

import lemmalab
from lemmalab.theory.language.script import script
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undefined
from lemmalab.verify.search.exact import kernel_values, rounded
from lemmalab.verify.search.space import Space

VARS = ["t: real", "x, y: vector(3)", "p, q: vector(3)", "A: matrix(3, 3)", "B: matrix(3, 2)", "S: pd(3)", "R: pd(2)"]
LET = ["step(u) = A @ u + x", "irrational = exp(1) / 3"]
la = np.linalg


def project(x):
    shift = scipy.optimize.brentq(lambda t: np.maximum(x - t, 0).sum() - 1, x.min() - 2, x.max(), xtol=1e-15)
    return np.maximum(x - shift, 0)


EXPECTED = {
    "abs(x) * exp(y) / sqrt(p) + log(q) - p^t": lambda x, y, p, q, t, **_: (
        abs(x) * np.exp(y) / p**0.5 + np.log(q) - p**t
    ),
    "sum(x) + min(x) * max(y) + min(t, 1, 2) - max(t, 0)": lambda x, y, t, **_: (
        x.sum() + min(x) * max(y) + min(t, 1) - max(t, 0)
    ),
    "[norm(x), norm(x, 1), norm(x, inf)]": lambda x, **_: [la.norm(x, k) for k in (2, 1, np.inf)],
    "[norm(B, 2), norm(B, 1), norm(B, inf), norm(B, 'fro'), norm(B, 'nuc'), sigma_min(B)]": lambda B, **_: [
        la.norm(B, k) for k in (2, 1, np.inf, "fro", "nuc", -2)
    ],
    "outer(x, seq(3)) + diag(y) - mpow(A, 5) / t": lambda x, y, A, t, **_: (
        np.outer(x, [1, 2, 3]) + np.diag(y) - la.matrix_power(A, 5) / t
    ),
    "kron(B, R)": lambda B, R, **_: np.kron(B, R),
    "block([[A, B], [B.T, R]])": lambda A, B, R, **_: np.block([[A, B], [B.T, R]]),
    "det(irrational * A) * inv(S) + trace(A) * sqrtm(S)": lambda A, S, **_: (
        la.det(np.e / 3 * A) * la.inv(S) + np.trace(A) * scipy.linalg.sqrtm(S)
    ),
    "svdvals(B.T) / sigma_max(B)": lambda B, **_: la.svd(B, compute_uv=False) / la.norm(B, 2),
    "eigvalsh(irrational * (A + A.T)) + lambda_min(S) * lambda_max(R)": lambda A, S, R, **_: (
        la.eigvalsh(np.e / 3 * (A + A.T)) + la.eigvalsh(S)[0] * la.eigvalsh(R)[-1]
    ),
    "[spectral_radius(A), spectral_radius(irrational * A)]": lambda A, **_: (
        max(abs(la.eigvals(A))) * np.array([1, np.e / 3])
    ),
    "dlyap(A, B @ B.T) - dlyap(irrational * A.T, A)": lambda A, B, **_: (
        scipy.linalg.solve_discrete_lyapunov(A, B @ B.T) - scipy.linalg.solve_discrete_lyapunov(np.e / 3 * A.T, A)
    ),
    "dare(5 * A, B, S, R)": lambda A, B, S, R, **_: scipy.linalg.solve_discrete_are(5 * A, B, S, R),
    "dare(3 * eye(2), R, zeros(2, 2), eye(2))": lambda R, **_: 8 * la.inv(R @ R),
    "kl(p, q) + entropy(p * [1, 0, 1])": lambda p, q, **_: (
        scipy.special.rel_entr(p, q).sum() + scipy.special.entr(p[::2]).sum()
    ),
    "softmax(x) + proj_simplex(irrational * y)": lambda x, y, **_: scipy.special.softmax(x) + project(np.e / 3 * y),
    "rowmax(x @ policy_matrix(B), 2)": lambda x, B, **_: (x[:, None] * B).max(axis=1),
    "iterate(step, y, 3)": lambda A, x, y, **_: A @ (A @ (A @ y + x) + x) + x,
}


def drawn(seed):
    rng = np.random.default_rng(seed)
    values = {
        "t": 0.7,
        "x": rng.normal(size=3),
        "y": rng.normal(size=3),
        "p": rng.random(3) + 0.1,
        "q": rng.random(3) + 0.1,
    }
    values |= {"A": rng.uniform(-0.3, 0.3, (3, 3)), "B": rng.normal(size=(3, 2))}
    values |= {name: (root := rng.integers(-3, 4, (n, n))) @ root.T + np.eye(n) for name, n in (("S", 3), ("R", 2))}
    return {name: np.round(value, 6) for name, value in values.items()}


def three_ways(expression, values):
    case = lemmalab.statement(vars=VARS, let=LET, claim=f"{expression} == {expression}")
    statement = case.written[0].statement
    term, symbols = statement.claim[0].left, [variable.symbol for variable in statement.variables]
    arrays = {x: np.reshape(values[x.name], (*np.shape(values[x.name]), 1, 1)[:2]) for x in symbols}
    point = {x: rounded(array, 15) for x, array in arrays.items()}
    with ctx.workprec(128):
        exact = Instance(case).view.given(kernel_values(point))[term]
        exact = exact if isinstance(exact, Matrix) else Matrix.of([[exact]])
        assert float(exact.radius) < 1e-9
    with np.errstate(all="ignore"):
        batch = Space(statement, {}, np.random.default_rng(0)).walker({x: np.stack([a, a]) for x, a in arrays.items()})(
            term
        )
    names = {}
    exec(
        script(
            statement,
            {name: np.asarray(value).astype(str).tolist() for name, value in values.items()},
        ),
        names,
    )
    return exact.floats.ravel(), batch[-1].ravel(), np.ravel(names["left"])


@pytest.mark.parametrize("expression", EXPECTED)
@pytest.mark.parametrize("seed", range(2))
def test_values(expression, seed):
    values = drawn(seed)
    for found in three_ways(expression, values):
        np.testing.assert_allclose(found, np.ravel(EXPECTED[expression](**values)), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("t^t + sqrt(t) * log(t) / exp(t) + abs(-t) + sum(p^t)", "t"),
        ("sum(abs(x) * exp(x) / (1 + x^2)) + norm(x) + softmax(x) @ y + trace(diag(x) @ outer(x, y))", "x"),
        (
            "kl(p, q) + kl(q, p) + entropy(p) + sum(sqrt(p) + log(p)) + [sum(p), 1] @ [[sum(p), 2], [3, 4]] @ [1, 2]",
            "p",
        ),
        ("det(A) + trace(inv(S + A) @ mpow(A, 3)) + norm(kron(A, A), 'fro') + trace(dlyap(A, A @ S))", "A"),
        (
            "trace(dare(5 * A, B, S + B @ B.T, R + B.T @ B))"
            " + sum(x @ policy_matrix(B)) + det(block([[S, B], [B.T, R]]))",
            "B",
        ),
        ("sum(grad(sum(exp(x * y) * x), x)^2)", "x"),
    ],
)
def test_gradients(expression, name):
    values = drawn(0)
    moves = 1e-5 * np.eye(np.size(values[name])).reshape(-1, *np.shape(values[name]))
    ends = [
        [three_ways(expression, {**values, name: values[name] + sign * move})[0][0] for sign in (1, -1)]
        for move in moves
    ]
    for found in three_ways(f"grad({expression}, {name})", values):
        np.testing.assert_allclose(found, -np.diff(ends).ravel() / 2e-5, rtol=1e-5, atol=1e-7)  # central differences


@pytest.mark.parametrize(
    "expression",
    [
        *(
            "log(0 * t)",
            "sqrt(-t)",
            "1 / (t - t)",
            "(-t)^t",
            "(0 * t)^-1",
            "sum(log(-p))",
            "kl(p, 0 * q)",
            "entropy(-p)",
        ),
        *(
            "inv(0 * A)",
            "sqrtm(-S)",
            "sqrtm(S + A)",
            "lambda_min(A)",
            "dlyap(eye(3), S)",
            "mpow(A, t)",
            "iterate(step, x, -t)",
        ),
        *(
            "dare(A, B, -S, R)",
            "dare(A, B, S, 0 * R)",
            "dare(2 * eye(3), 0 * B, S, R)",
            "grad(log(-t), t)",
            "grad(trace(A @ S), S)",
        ),
    ],
)
def test_outside_its_conditions_a_function_is_undefined(expression):
    with pytest.raises(Undefined):
        three_ways(expression, drawn(0))
