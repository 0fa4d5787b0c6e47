"""Values from sympy's `lambdify` against the kernel's enclosures, numpy and scipy."""

import random
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.special
import sympy
from flint import ctx

import lemmalab
from lemmalab.theory.core.functions import power_norms, series, stein
from lemmalab.theory.core.scope import substitute
from lemmalab.theory.core.terms import Call, Symbol
from lemmalab.theory.core.traversal import is_call, rewriter, subterms
from lemmalab.theory.core.traversal import symbols as symbols_in
from lemmalab.verify.engine.family import families
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.operations import Rigorous
from lemmalab.verify.numerics.riccati import stable_root
from lemmalab.verify.sympy_bridge.to_sympy import ToSympy

TOPICS = [name for family in families().values() for name in family.topics]
STATEMENTS = sorted((Path(__file__).parents[1] / "statements" / "reference").glob("*.toml"))
TRACKED = np.array([[2, 0], [2, 1], [1, 0]])  # each population's subset


def size_of(name):
    return {"L": 3, "count": 3, "degree": 2, "n": 3, "m": 2, "k": 2, "pairs": 4}.get(name) or 2 + sum(name.encode()) % 3


@dataclass(frozen=True)
class Point:
    """Random values for the kernel's walker. Matrices are small enough to be stable, and `tame` ones are definite."""

    seed: int
    integers: frozenset
    members: dict = field(default_factory=dict)
    drawn: dict = field(default_factory=dict)
    arithmetic = Rigorous(lambda problem: Candidate(stable_root(problem)))

    def size(self, size):
        return int(size.subs({letter: size_of(letter.name) for letter in size.free_symbols}))

    def family(self, symbol):
        """The symbol's values for all members."""
        key = symbol.name, symbol.shape, len(symbol.indices)
        if key not in self.drawn:
            rng = np.random.default_rng(random.Random(f"{self.seed} {symbol.name}").getrandbits(32))
            shape = (*map(self.size, symbol.shape), 1)[:2] if symbol.shape else ()
            values = rng.uniform(0.05, 0.95, (4,) * len(symbol.indices) + shape)
            if not shape:
                values = values * 10.0 ** rng.integers(-2, 2) if self.seed % 2 else values
            elif len(symbol.shape) == 2:
                values /= 2 * max(shape)
                if symbol.symmetric or (self.seed % 3 == 2 and shape[0] == shape[1]):
                    values = (values + values.swapaxes(-1, -2)) / 4 + np.eye(shape[0]) / 4
            self.drawn[key] = size_of(symbol.name) if not shape and symbol.name in self.integers else values
        return self.drawn[key]

    def symbol(self, symbol):
        value = np.asarray(self.family(symbol))[tuple(self.members.get(x.letter, 1) for x in symbol.indices)]
        return Matrix.rational(value.tolist()) if symbol.shape else scalars.exact(float(value))

    def each(self, index):
        members = TRACKED[self.members.get("l", 1)] if index.members.indices else range(self.size(index.count))
        return [replace(self, members={**self.members, index.letter: member}) for member in members]


def compare(sides, translator, translated, symbols, integers=()):
    """Sets the translated sides against the kernel's, at the first random point where that has a value."""
    free = {each for side in translated for each in side.free_symbols if not isinstance(each, sympy.Indexed)}
    arguments = sorted(free, key=str)
    function = sympy.lambdify(arguments, list(translated), "numpy", docstring_limit=0)
    named = {str(translator.formula(symbol)).split("[")[0]: symbol for symbol in symbols}
    integers = frozenset(integers) | {name for name, x in named.items() if translator.formula(x).is_integer}
    for seed in range(200):
        point = Point(seed, integers)
        try:
            with ctx.workprec(128):
                exact = [Walker(point)(side) for side in sides]
        except scalars.NoValue:
            continue
        given = {"tracked": TRACKED, "degree": [2] * 3, "l": 1, "i": 1, "k": 1, "l_": 1, "k_": 1, "i_": 1}
        values = [
            point.family(named[name]) if name in named else size_of(name.rstrip("_")) if x.is_positive else given[name]
            for x in arguments
            if (name := str(x))
        ]
        for found, wanted in zip(function(*values), exact, strict=True):
            wanted = wanted.floats if isinstance(wanted, Matrix) else float(wanted)
            assert np.shape(found) == np.shape(wanted)
            np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-9 * max(1, np.abs(wanted).max()))
        return
    raise AssertionError(f"{translated} had no value at any point")


def sides_of(proposition):
    return [proposition.left, proposition.right]


def with_sequences_summed(statement):
    """A sequence has no numerical value, so a symbol for one gets a definite sequence, and a definition is summed."""
    if is_call(statement.right, "power_norms"):
        return replace(statement, right=series(statement.right, 1))
    U = Symbol("U", "U", "", (2, 2))
    sums = [
        part for part in subterms(*sides_of(statement)) if is_call(part, "series") or is_call(part, "weighted_series")
    ]
    given = {each.operands[0]: power_norms(U, U, U) for each in sums if isinstance(each.operands[0], Symbol)}
    return replace(statement, left=substitute(statement.left, given), right=substitute(statement.right, given))


def with_unknowns_chosen(statement):
    """An unknown set or function has no numerical value, so the simplex and logsumexp take their places."""
    chosen = {"proj": "proj_simplex", "value": "logsumexp", "subgradient": "softmax"}

    def known(part):
        name = getattr(part, "operation", None)
        return Call(chosen[name], part.operands[1]) if name in chosen else part

    return replace(statement, left=rewriter(known)(statement.left), right=rewriter(known)(statement.right))


@pytest.mark.parametrize("topic", TOPICS)
def test_every_equation_has_the_value_that_the_kernel_finds(topic):
    equations = lemmalab.derive(topic)
    context = [side for each in equations for side in sides_of(each.step.statement)]
    translator = ToSympy(context)
    for equation in equations:
        assert sympy.latex(translator.relation(equation.step.statement))
        statement = with_unknowns_chosen(with_sequences_summed(equation.step.statement))
        sides, relation = sides_of(statement), translator.relation(statement)
        compare(sides, translator, (relation.lhs, relation.rhs), symbols_in(*sides))
    last = lemmalab.to_sympy(equations[-1])
    assert last == relation
    assert sympy.latex(last.lhs) in sympy.latex(last)


@pytest.mark.parametrize("path", STATEMENTS, ids=lambda path: path.stem)
def test_a_statement_keeps_its_value_there_and_back(path):
    keys = tomllib.loads(path.read_text())
    statement = lemmalab.statement(vars=keys["vars"], let=keys.get("let", []), claim=keys["claim"]).written[0].statement
    relation, (link,) = lemmalab.to_sympy(path), statement.claim
    translator, symbols = ToSympy(statement.sides, statement.variables), [x.symbol for x in statement.variables]
    ordered = relation.reversed if relation.rel_op in (">", ">=") else relation
    compare(sides_of(link), translator, (ordered.lhs, ordered.rhs), symbols)
    (back,) = lemmalab.statement(vars=keys["vars"], claim=relation).written[0].statement.claim
    assert back.sign == link.sign
    compare(sides_of(back), translator, (ordered.lhs, ordered.rhs), symbols)


VARS = ["n: integer in [1, 4]", "t: real", "x, y: vector(n)", "A: matrix(n, n)", "S: pd(n)"]
LET = ["f(u, k) = A @ u + k * x", "g(v) = v - grad(v @ S @ v / 2, v) / 9", "h(s) = iterate(f, s * y, 2) @ x"]
x, y, t = np.array([0.3, -1.2, 0.5]), np.array([2.0, 0.1, -0.7]), 0.7
A = np.array([[0.1, 0.4, 0], [-0.3, 0.2, 0.1], [0.2, 0, -0.5]])
S = np.eye(3) + A @ A.T
H = lambda s: (A @ A @ (s * y) + x) @ x  # noqa: E731
FORMULAS = {
    "x @ A @ y / t + det(eye(n) - A / 2)": x @ A @ y / t + np.linalg.det(np.eye(3) - A / 2),
    "trace(A / 3 - t * outer(x, y)) - abs(t - 1)": np.trace(A) / 3 - t * x @ y - 0.3,
    "x * y + 1 - softmax(x)^2": x * y + 1 - scipy.special.softmax(x) ** 2,
    "dlyap(A, S) - mpow(A.T, 3) @ inv(S)": scipy.linalg.solve_discrete_lyapunov(A, S)
    - A.T @ A.T @ A.T @ np.linalg.inv(S),
    "block([[A, S], [zeros(n, n), eye(n)]])": np.block([[A, S], [0 * A, np.eye(3)]]),
    "[[t, 1], [2, x @ y]] @ [1, t]": [2 * t, 2 + t * x @ y],
    "kron(A, S)": np.kron(A, S),
    "rowmax(x, n) + max(t, 1) + norm(A, 'nuc')": [1.5 + np.linalg.norm(A, "nuc")],
    "iterate(f, y, 3)": A @ (A @ A @ y + x) + 2 * x,
    "iterate(g, y, 2)": np.linalg.matrix_power(np.eye(3) - S / 9, 2) @ y,
    "iterate(h, t, 2)": H(H(t)),
    "grad(log(det(A.T @ A)), A)": 2 * np.linalg.inv(A).T,
    "grad(t, t) + grad(t^3, t)": 1 + 3 * t**2,
}


def value_of(expression):
    given = {"n": 3, "t": t, "x": x[:, None], "y": y[:, None], "A": A, "S": S}
    arguments = list(expression.free_symbols)
    return np.ravel(sympy.lambdify(arguments, expression)(*(given[each.name] for each in arguments)))


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_keeps_its_value_when_simplified_and_when_read_back(formula):
    expression = lemmalab.to_sympy(formula, vars=VARS, let=LET)
    back = lemmalab.statement(vars=VARS, claim=sympy.Eq(expression, expression, evaluate=False))
    for each in (expression, sympy.simplify(expression), lemmalab.to_sympy(back).lhs):
        assert sympy.latex(each)
        np.testing.assert_allclose(value_of(each), np.ravel(FORMULAS[formula]), atol=1e-12)


@pytest.mark.parametrize(
    "relation",
    [
        "norm(eye(n) - (A + A.T) / 2, 2)^2 <= 1 + t * trace(A / 2 - S) + 9",
        "log(exp(x) @ exp(y)) >= x @ (y - x) - t",
        "A @ inv(A) @ S == S.T",
        "A.T @ A << 2 * S",
        "-9 < x <= y + 9",
    ],
)
def test_a_relation_can_be_simplified_and_evaluated(relation):
    relation = lemmalab.to_sympy(relation, vars=VARS)
    simpler = sympy.simplify(relation)
    assert simpler is sympy.true or value_of(simpler).all()


@pytest.mark.parametrize("relation", ["S << A.T @ A", "x <= y", "x < x", "zeros(n, n) << S + A", "t > 1"])
def test_a_false_relation_evaluates_to_false(relation):
    assert not value_of(lemmalab.to_sympy(relation, vars=VARS)).any()


def test_the_objects_are_those_of_sympy():
    n = sympy.Symbol("n", integer=True, positive=True)
    M, v = sympy.MatrixSymbol("A", n, n), sympy.MatrixSymbol("x", n, 1)
    wanted = sympy.Trace(v.T * M.I * v) + sympy.Determinant(M + sympy.Identity(n))
    assert sympy.simplify(lemmalab.to_sympy("x @ (inv(A) @ x) + det(A + eye(n))", vars=VARS) - wanted) == 0
    assert lemmalab.to_sympy("S.T", vars=VARS) == lemmalab.to_sympy("S", vars=VARS)
    assert any(lemmalab.to_sympy(each).has(sympy.Sum) for each in lemmalab.derive("fixed-point"))


def test_functions_that_only_derivations_have():
    U, V = (Symbol(name, name, "", (3, 3)) for name in ("A", "S"))
    (found,) = [value_of(lemmalab.to_sympy(stein(U, V, U.T)))]
    np.testing.assert_allclose(found, scipy.linalg.solve_discrete_lyapunov(A, S).ravel())


def test_an_undefined_function_has_no_value():
    assert np.isnan(value_of(lemmalab.to_sympy("lambda_min(A)", vars=VARS))).all()


def test_no_sign_is_taken_from_a_float():
    """sympy takes the positive log(1 + e) - e / 2 for negative."""
    tiny = "(log(1 + 1e-80) - 1e-80 / 2)"
    for formula in (f"abs({tiny})", f"max({tiny}, 0)", f"2 * sqrt({tiny}^2) / 2", f"abs({tiny} * s) / s"):
        (back,) = lemmalab.check(
            lemmalab.statement(
                vars=["s: real in [1, 2]"], claim=lemmalab.to_sympy(f"{formula} > 0", vars=["s: positive"])
            ),
            budget=50,
        )
        assert back.verdict.word in ("proved", "supported"), formula
    assert isinstance(lemmalab.to_sympy(f"{tiny} <= 0"), sympy.Le)


@pytest.mark.parametrize("claim", ["stabilizable(A, S)", "S >> A.T @ A", "0 <= t < 1", "x == y", "norm(x, inf) > t"])
def test_a_claim_comes_back_with_the_same_links(claim):
    def links(case):
        return {(link.left, link.sign, link.right) for link in case.written[0].statement.claim}

    typed = lemmalab.statement(vars=VARS, claim=claim)
    assert links(lemmalab.statement(vars=VARS, claim=lemmalab.to_sympy(typed))) == links(typed)


def test_a_claim_about_a_case_is_chosen_by_its_id():
    claims = [{"id": "low", "claim": "trace(P) >= 1"}, {"id": "high", "claim": "trace(P) <= 2"}]
    case = lemmalab.case("lqr", A="1/2", B=1, Q=1, R=1, claim=claims)
    assert str(lemmalab.to_sympy(case, claim="high")) == "Trace(P) <= 2"
    with pytest.raises(lemmalab.InvalidInput, match="low, high"):
        lemmalab.to_sympy(case)


def test_a_keyword_is_no_name_for_lambdify():
    relation = lemmalab.to_sympy("lambda @ lambda >= 0", vars=["lambda: vector(2)"])
    assert sympy.lambdify(list(relation.free_symbols), relation.lhs)(np.array([[3], [4]])) == 25
    assert lemmalab.statement(claim=relation).document()["claim"] == "lambda @ lambda >= 0"


def test_importing_the_package_loads_no_dependency():
    code = "import sys, lemmalab; assert not {'sympy', 'numpy', 'flint'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("e", "e * exp(1)", 2 * np.e),
        ("less", "less < 3", True),
        ("logical_and", "0 <= logical_and <= 1", False),
        ("value_of_named", "norm([value_of_named, 0])", 2),
    ],
)
def test_a_variable_hides_no_name_in_the_code_of_lambdify(name, text, expected):
    expression = sympy.simplify(lemmalab.to_sympy(text, vars=[f"{name}: real"]))
    assert sympy.lambdify(list(expression.free_symbols), expression)(2.0) == pytest.approx(expected)


def test_a_claim_for_all_indices_does_not_lose_its_range():
    with pytest.raises(lemmalab.InvalidInput, match="for all values of an index"):
        lemmalab.to_sympy(lemmalab.statement(vars=["a: real"], claim="a * t <= 1 for t in 1..3"))


def test_a_formula_with_cases_is_not_taken_for_a_relation():
    assert lemmalab.to_sympy("a if a > 0 else 1", vars=["a: real"]).name == "when"


def test_a_ceiling_comes_back():
    relation = lemmalab.to_sympy("ceil(a) <= a + 1", vars=["a: real"])
    assert lemmalab.statement(claim=relation).document()["claim"].startswith("ceil(a) <= ")
