"""Every rule of every operation's record, and each function in three arithmetics.

The arithmetics are the kernel's, the batched floats, and the witness's numpy script. The expected values come from
numpy and scipy directly, and the derivatives from central differences.
"""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import latex2mathml.converter
import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.special
from flint import ctx

import lemmalab
from lemmalab.theory.algebra.calculus import NotDifferentiable, differential
from lemmalab.theory.core.records import operations
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Call, Zero, term
from lemmalab.theory.core.traversal import subterms
from lemmalab.theory.language import builtins, conditions
from lemmalab.theory.language.domains import requirements
from lemmalab.theory.language.limits import Meter
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.script import script
from lemmalab.theory.language.spelled import spelled
from lemmalab.theory.language.statement import Link
from lemmalab.theory.language.unfolding import Unfolder
from lemmalab.theory.latex.printer import latex
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Undefined
from lemmalab.verify.search.points import kernel_values, rounded
from lemmalab.verify.search.space import Space

# The operands that a record's sample may name. A is stable, and t, u, p and q are positive.
VARS = [
    "t, u: real",
    "x, y, p, q: vector(3)",
    "z: vector(6)",
    "A: matrix(3, 3)",
    "B: matrix(3, 2)",
    "S: pd(3)",
    "R: pd(2)",
]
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
    "sign(x) * pos(abs(x) - t) + floor(3 * y) - ceil(irrational * x) + max(-1, min(x, y, t))": lambda x, y, t, **_: (
        x - np.clip(x, -t, t) + 3 * y // 1 + -np.e / 3 * x // 1 + np.clip(np.minimum(x, y), -1, t)
    ),
    "[prod(x), logsumexp(y), mod(-u, t), factorial(5), binomial(7, 3), binomial(2, 3), binomial(t, 4)]": (
        lambda x, y, t, u, **_: [
            x[0] * x[1] * x[2],
            np.log(np.exp(y).sum()),
            -u % t,
            120,
            35,
            0,
            scipy.special.binom(t, 4),
        ]
    ),
    "[norm(x, 3), norm(y, 1 + t), logdet(S), cond(B)]": lambda x, y, t, B, S, **_: [
        sum(abs(x) ** 3) ** (1 / 3),
        sum(abs(y) ** (1 + t)) ** (1 / (1 + t)),
        np.log(la.eigvalsh(S)).sum(),
        la.norm(B, 2) * la.norm(la.pinv(B), 2),
    ],
    "vec(hadamard(B, A @ B)) + sum(diagonal(A))": lambda A, B, **_: np.concatenate((B * (A @ B)).T) + np.trace(A),
    "pinv(B @ B.T) * rank(B @ B.T) + B @ pinv(irrational * B) * rank(irrational * B.T)": lambda B, **_: (
        2 * B @ la.inv(B.T @ B @ B.T @ B) @ B.T + 6 / np.e * B @ la.inv(B.T @ B) @ B.T
    ),
    "[spectral_abscissa(A), spectral_abscissa(irrational * A), spectral_abscissa([[0, t], [-u, 0]])]": lambda A, **_: (
        max(la.eigvals(A).real) * np.array([1, np.e / 3, 0])
    ),
    "expm(9 * A) + logm(irrational * S)": lambda A, S, **_: scipy.linalg.expm(9 * A) + scipy.linalg.logm(np.e / 3 * S),
    "lyap(A - S, A) + lyap(irrational * (A - S), S)": lambda A, S, **_: scipy.linalg.solve_continuous_lyapunov(
        A - S, -A - 3 / np.e * S
    ),
    "care(5 * A, B, S, irrational * R)": lambda A, B, S, R, **_: scipy.linalg.solve_continuous_are(
        5 * A, B, S, np.e / 3 * R
    ),
    "care(3 * eye(2), R, zeros(2, 2), eye(2))": lambda R, **_: 6 * la.inv(R @ R),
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
    values |= {"u": 1.3, "z": rng.normal(size=6)}
    return {name: np.round(value, 6) for name, value in values.items()}


CASE = lemmalab.statement(vars=VARS, claim="t == t")
STATEMENT = CASE.written[0].statement
SYMBOLS = {each.symbol.name: each.symbol for each in STATEMENT.variables}


def read(expression):
    return conditions.prepared(read_statement(VARS, LET, (), f"{expression} == {expression}")).claim[0].left


def as_matrices(values):
    return {x: np.reshape(values[name], (*np.shape(values[name]), 1, 1)[:2]) for name, x in SYMBOLS.items()}


def in_balls(formula, values):
    point = {x: rounded(array, 15) for x, array in as_matrices(values).items()}
    with ctx.workprec(128):
        exact = Instance(CASE).view.given(kernel_values(point))[formula]
        exact = exact if isinstance(exact, Matrix) else Matrix.of([[exact]])
        assert float(exact.radius) < 1e-9
    return exact.floats


def in_floats(formula, values):
    batch = {x: np.stack([array, array]) for x, array in as_matrices(values).items()}
    with np.errstate(all="ignore"):
        return Space(STATEMENT, {}, np.random.default_rng(0)).walker(batch)(formula)[-1]


def in_script(formula, values):
    names, witness = {}, {name: np.asarray(value).astype(str).tolist() for name, value in values.items()}
    exec(script(replace(STATEMENT, claim=(Link(formula, "==", formula, ""),)), witness), names)
    return names["left"]


def three_ways(expression, values):
    return [np.ravel(way(read(expression), values)) for way in (in_balls, in_floats, in_script)]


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
        [in_balls(read(expression), {**values, name: values[name] + sign * move}).item() for sign in (1, -1)]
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
            "lyap(A + S, S)",
            "lyap([[0, 1], [-1, 0]], R)",
            "care(eye(3), 0 * B, S, R)",
            "care(0 * R, R, 0 * R, R)",
            "logm(-S)",
            "mod(t, 0 * t)",
            "factorial(t)",
            "grad(log(-t), t)",
            "grad(trace(A @ S), S)",
        ),
    ],
)
def test_outside_its_conditions_a_function_is_undefined(expression):
    with pytest.raises(Undefined):
        three_ways(expression, drawn(0))


def powers(A):
    return [la.matrix_power(A, j) for j in range(200)]


# Only models use these, so they have no floats and no numpy text to be compared with.
MODELS_ONLY = {
    "diagonal": lambda A, R, **_: scipy.linalg.block_diag(A, R),
    "cholesky": lambda S, **_: la.cholesky(S),
    "stein": lambda A, S, **_: sum(P @ S @ P for P in powers(A)),
    "series": lambda A, B, S, t, **_: sum(t**j * la.norm(S @ P @ B, 2) for j, P in enumerate(powers(A))),
    "weighted_series": lambda A, B, S, t, **_: sum(
        (j + 1) * t**j * la.norm(S @ P @ B, 2) for j, P in enumerate(powers(A))
    ),
}
BOUND = {"iterate": 2, "gradient": 1, "nabla": 1}  # how many variables each binds
# These are never typed as they are spelled: they are implied, or part of `block`, or refer to a line of `let`.
UNTYPED = {*BOUND, *MODELS_ONLY, "power_norms", "beside", "stabilizable"}


def sample(record):
    """The operation on its sample, under the guards that the language would add."""
    names = {**{name: partial(Call, name) for name in operations()}, **SYMBOLS, "zeros": Zero(3)}
    names["norms"] = Call("power_norms", *(SYMBOLS[name] for name in "SAB"))
    operands = [term(eval(text, names)) for text in record.sample.split()]
    if count := BOUND.get(record.name):
        return Bind(record.name, operands[:count], operands[count + 1 :], operands[count])
    sorts = (record.function and record.function.takes) or ["any"] * len(operands)
    return Call(record.name, *map(builtins.guarded, operands, sorts))


def holds(link, values):
    gap = in_balls(link.right - link.left, values)
    if link.sign == "<<":
        return la.eigvalsh(gap)[0] >= 0
    return {"<": gap > 0, "<=": gap >= 0, "==": gap == 0}[link.sign].all()


def is_in_domain(formula, values):
    parts = sorted(subterms(formula), key=lambda part: len(list(subterms(part))))  # operands first
    return all(holds(each.link, values) for part in parts for each in requirements(part))


def check_value(record, formula, values):
    exact = in_balls(formula, values)
    assert exact.shape == (*formula.shape, 1, 1)[:2]
    if record.name in MODELS_ONLY:
        others = [MODELS_ONLY[record.name](**values)]
    else:
        others = [in_floats(formula, values), in_script(formula, values)]
    for other in others:
        np.testing.assert_allclose(exact.ravel(), np.ravel(other), rtol=1e-9, atol=1e-11)


def check_derivative(record, formula, values):
    if formula.record.derivative is None and free_symbols(formula):
        with pytest.raises(NotDifferentiable):
            differential(formula, {x: x for x in free_symbols(formula)})
        return
    for x in free_symbols(formula):
        # Symmetric variables stay symmetric along this direction, which is no multiple of the variable.
        direction = x @ x.T @ x if len(x.shape) == 2 else builtins.times(x, x)
        moved = [substitute(formula, {x: x + Fraction(sign, 10**12) * direction}) for sign in (1, -1)]
        expected = in_balls((moved[0] - moved[1]) * Fraction(10**12, 2), values)
        np.testing.assert_allclose(in_balls(differential(formula, {x: direction}), values), expected, 1e-9, 1e-12)


def check_domain(record, formula, values):
    """Wherever the propositions hold, there is a value. If there are any, one of these points is outside."""
    assert is_in_domain(formula, values)
    if record.name in ("mpow", "iterate", "factorial", "binomial"):  # the count must be free to vary
        formula, values = formula.with_operands([*formula.operands[:-1], SYMBOLS["u"]]), {**values, "u": 2.0}
    undefined = False
    for x in free_symbols(formula):
        value = values[x.name]
        for changed in (-value, 0 * value, 10.25 * value, np.triu(value) if x.symmetric else value):
            at = {**values, x.name: changed}
            try:
                in_balls(formula, at)
            except NoValue:
                undefined = True
                assert not is_in_domain(formula, at)
    assert undefined or not requirements(formula)


def check_algebra(record, formula, values):
    exact = in_balls(formula, values)
    if record.equation:
        np.testing.assert_allclose(in_balls(record.equation(formula, *formula.operands), values), exact, 1e-12)
    np.testing.assert_allclose(in_balls(conditions.algebraic(formula), values), exact, 1e-12)
    for each in (formula, substitute(formula, {SYMBOLS["A"]: SYMBOLS["S"] / 100})):
        if (
            record.symmetric
            and len(each.shape) == 2
            and record.symmetric(partial(is_symmetric, values), *each.operands)
        ):
            assert is_symmetric(values, each)


def is_symmetric(values, formula):
    value = in_balls(formula, values)
    return np.allclose(value, value.T, rtol=1e-12, atol=0)


def check_texts(record, written, formula, values):
    printed = latex(written)
    assert printed.count("{") == printed.count("}")
    assert "<math" in latex2mathml.converter.convert(printed)
    assert all(x.latex in printed for x in free_symbols(written))
    text = spelled(formula, {})
    if record.name not in UNTYPED:
        np.testing.assert_array_equal(in_balls(read(text), values), in_balls(formula, values))


@pytest.mark.parametrize("name", [name for name, record in operations().items() if record.sample])
def test_every_rule_of_every_record(name):
    record, values = operations()[name], drawn(0)
    written = sample(record)
    formula = Unfolder(Meter())(written)
    check_texts(record, written, formula, values)
    if name == "power_norms":  # a sequence, which has a value only inside a series
        record, formula = operations()["series"], Call("series", formula, SYMBOLS["t"])
    for check in (check_value, check_derivative, check_domain, check_algebra):
        check(record, formula, values)
