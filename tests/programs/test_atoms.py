"""cvxpy's atoms and first examples through `lemmalab.enclose`, against cvxpy's own evaluation and solvers."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms import indicator

import lemmalab

pytestmark = pytest.mark.filterwarnings("ignore:.*(approximated|inaccurate|backend)")

M = np.array([[1.0, -2, 0.5], [3, 0.25, -1], [0, 2, -4]])
ATOMS = {
    "abs": lambda X: cp.sum(cp.abs(X - 1)),
    "norms": lambda X: cp.norm1(X[0]) + cp.norm_inf(X[:, 1]) + cp.sum(cp.norm1(X, axis=1)),
    "axes": lambda X: np.arange(3) @ cp.max(X, axis=0) - np.arange(3) @ cp.min(X, axis=1) + cp.max(X),
    "entrywise": lambda X: cp.sum(cp.maximum(X, X.T, 0.5)) - cp.sum(cp.minimum(X, 1)) + cp.sum(cp.pos(X)),
    "constant": lambda X: X[0, 0] - cp.sum(cp.abs(cp.Constant(M))) * cp.max(cp.Constant(M), axis=1)[2],
    "moves": lambda X: np.arange(9) @ cp.hstack([cp.diag(X), X[[2, 0], [1, 1]], cp.vec(X[::-2, 1:], order="F")]),
    "stacks": lambda X: cp.sum(cp.multiply(np.arange(12).reshape(4, 3), cp.vstack([X / 3, cp.cumsum(X[1])]))),
    "products": lambda X: cp.trace(cp.kron(M, X)) + cp.sum(M @ cp.diag(X[0]) @ M) + cp.sum(cp.upper_tri(X)),
    "shapes": lambda X: cp.reshape(X, (9,), order="F")[1] + cp.sum(X + X[0], axis=0, keepdims=True)[0, 2],
    "squares": lambda X: cp.sum_squares(X - 1) + np.arange(3) @ cp.square(X[0]) + cp.norm(X[1]) ** 2,
    "squared atoms": lambda X: cp.sum_squares(cp.pos(X)) + cp.norm1(X[2]) ** 2 + cp.sum_squares(X, axis=0)[1],
    "quadratic forms": lambda X: cp.quad_form(X[0], M @ M.T) - 3 * cp.quad_form(X[1], -M.T @ M),
    "epigraphs": lambda X: cp.maximum(cp.quad_form(X[0], M @ M.T), cp.sum_squares(X[1])) + cp.norm(X[2]),
    "spectral": lambda X: cp.lambda_max(X + X.T) - cp.lambda_min(X + X.T) + cp.sigma_max(X[:2]),
    "convolve": lambda X: np.arange(7) @ cp.convolve(np.array([1, -2, 4, 0.5, 3]), X[0]),
    "differences": lambda X: cp.sum(cp.diff(X, 2)) + cp.mean(cp.outer(M[0], X[1])) + cp.cumsum(X, axis=1)[1, 1],
    "partial trace": lambda X: cp.partial_trace(cp.kron(M, X), (3, 3), 0)[0, 1] + cp.vdot(M, X),
    "sum_largest": lambda X: cp.sum_largest(X, 4) + cp.sum_largest(X[0], 1.5) - cp.sum_smallest(X[1], 5),
    "cvar and ptp": lambda X: cp.cvar(X[0], 0.4) + cp.ptp(X) + cp.norm1(cp.ptp(X, axis=1)),
    "dotsort": lambda X: cp.dotsort(X, np.array([2, -1, 2, 0.5])) + cp.dotsort(cp.abs(X[0]), [1, 3]),
    "cummax": lambda X: cp.sum(cp.multiply(abs(M), cp.cummax(X, axis=1))) + cp.sum(cp.cummax(X[:, 1])),
    "scalene": lambda X: cp.sum(cp.scalene(X, 2, 3)) + cp.sum(cp.neg(X)) + cp.tv(X[0]),
    "induced norms": lambda X: cp.norm(X, 1) + 2 * cp.norm(X, "inf") + cp.norm_inf(X, axis=0)[1],
    "huber": lambda X: cp.sum(cp.huber(X, 1.5)) + cp.sum(cp.huber(cp.pos(X[1]))),
    "frobenius": lambda X: cp.norm(X, "fro") + np.arange(3) @ cp.norm(X, axis=0) + cp.mixed_norm(X, 2, 1),
    "norms of atoms": lambda X: cp.norm(cp.pos(X[0])) + cp.norm(cp.minimum(X[2], 0)) + cp.mixed_norm(X, 1, 2) + 1,
    "p-norms": lambda X: cp.norm(X[0], 3) + cp.pnorm(X, 1.6) + cp.norm(X[1], 4),
    "concave norms": lambda X: -cp.pnorm(X[0] + 6, 0.5) - cp.pnorm(X[1] + 6, -2) - cp.harmonic_mean(X + 6),
    "powers": lambda X: cp.sum(X[0] ** 4) + (X[1, 0] + 6) ** 3 / 99 + cp.sum(cp.abs(X[2]) ** 1.5) + X[0, 0] ** 1,
    "roots": lambda X: -cp.sum(cp.sqrt(X[0] + 6)) - cp.minimum(X[1, 0] + 6, 8) ** (1 / 3),
    "inverses": lambda X: cp.sum(cp.inv_pos(X[0] + 6)) + (X[1, 1] + 6) ** -2.5 + cp.inv_prod(X[2] + 6),
    "geo_mean": lambda X: -cp.geo_mean(X + 6) - cp.geo_mean(X[0] + 6, [2, 0, 0.5]) - cp.geo_mean(X[1, :1] + 6),
    "weights of a matrix": lambda X: -cp.geo_mean(X[:2, :2] + 6, [1, 2, 3, 4]),
    "quad_over_lin": lambda X: cp.quad_over_lin(X[0], X[1, 0] + 6) + cp.quad_over_lin(X, cp.sqrt(X[0, 0] + 6)),
    "statistics": lambda X: cp.std(X) + cp.var(X[0]) + cp.tv(X),
    "nuclear": lambda X: cp.norm(X, "nuc") + cp.normNuc(X[:2]) + cp.norm(X[:, 1:], 2),
    "eigenvalues": lambda X: cp.lambda_sum_largest(X + X.T, 2) - cp.lambda_sum_smallest(X + X.T, 3) / 2,
    "matrix inverses": lambda X: (
        cp.tr_inv(X + X.T + 12 * np.eye(3)) + cp.matrix_frac(X[:, :2], X + X.T + 12 * np.eye(3))
    ),
    "functions of constants": lambda X: cp.sqrt(2) * X[0, 0] - cp.norm(M[0]) + cp.log(3),
}
# Before 1.10, cvxpy has no geo_mean of a matrix, and its solvers find a sum of more entries than there are unbounded.
IS_OLD = tuple(map(int, cp.__version__.split(".")[:2])) < (1, 10)
NAMES = [name for name in ATOMS if not (IS_OLD and name in ("geo_mean", "weights of a matrix", "sum_largest"))]


def has_value(problem, value, close):
    found = lemmalab.enclose(problem)
    assert found.verdict.word == "certified", found
    assert found.lower - close <= value <= found.upper + close
    return found


@pytest.mark.parametrize("name", NAMES)
def test_atoms_mean_what_cvxpy_evaluates(name):
    X = cp.Variable((3, 3))
    objective, X.value = ATOMS[name](X), M
    found = has_value(cp.Problem(cp.Minimize(objective), [X == M]), float(objective.value), 1e-12)
    assert any("function of constants" in line for line in found.scope) == (name == "functions of constants")


@pytest.mark.parametrize("name", NAMES)
def test_atoms_have_the_least_value_that_cvxpy_finds(name):
    X = cp.Variable((3, 3), bounds=[M - 1, M + 1])
    problem = cp.Problem(cp.Minimize(ATOMS[name](X) + cp.sum(cp.multiply(M.T, X))))
    found = has_value(problem, problem.solve(solver="CLARABEL"), 1e-5)
    X.value = found.point[X]
    assert found.lower - 1e-11 <= problem.objective.value <= found.upper + 1e-11


def first_examples():
    rng, x = np.random.default_rng(1), cp.Variable(10)
    A, F, inside = rng.normal(size=(15, 10)), rng.normal(size=(5, 10)), rng.normal(size=10)
    c, b = rng.normal(size=10), A @ inside + rng.random(15)
    yield cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b)))
    yield cp.Problem(cp.Minimize(-rng.random(15) @ A @ x), [A @ x <= b])
    yield cp.Problem(cp.Minimize(cp.quad_form(x, A.T @ A) / 2 + c @ x), [A @ x <= b, F @ x == F @ inside])
    cones = [
        cp.SOC(g @ (x - inside) + np.linalg.norm(B @ inside), B @ x)
        for B, g in zip(np.split(A, 3), F / 2, strict=False)
    ]
    yield cp.Problem(cp.Minimize(c @ x), [*cones, F[3:] @ x == F[3:] @ inside])
    X, (C, *sides) = cp.Variable((3, 3), symmetric=True), rng.normal(size=(4, 3, 3))
    yield cp.Problem(
        cp.Minimize(cp.trace((C + 3 * np.eye(3)) @ X)), [X >> 0, *(cp.trace(B @ X) == B.trace() for B in sides)]
    )
    Y = cp.reshape(x[:6], (2, 3), order="C")
    yield cp.Problem(cp.Minimize(c[:6] @ x[:6]), [cp.SOC(np.array([1, 2]), Y, axis=1), cp.SOC(np.arange(1, 4) / 2, Y)])


@pytest.mark.parametrize("problem", list(first_examples()))
def test_the_first_examples_of_each_kind(problem):
    has_value(problem, problem.solve(solver="CLARABEL"), 1e-6)


@pytest.mark.parametrize(
    "atom", [lambda x: x**3, lambda x: -cp.sqrt(x), cp.inv_pos, lambda x: cp.quad_over_lin(1, x), cp.geo_mean]
)
def test_an_atom_brings_its_domain(atom):
    x = cp.Variable()
    assert lemmalab.enclose(cp.Problem(cp.Minimize(atom(x)), [x <= -1])).lower == math.inf


def refusals():
    x, X, almost = cp.Variable(2), cp.Variable((2, 2), PSD=True), cp.Parameter(nonneg=True, value=-1e-11)
    yield cp.norm(x, math.pi), "a norm has the exponent 3.14159"
    yield x[0] ** math.e, "a power has the exponent 2.718"
    yield cp.sum(cp.cummax(X, axis=None)), "needs an axis"
    yield -cp.log_det(X), "uses log_det"
    yield cp.sum(cp.exp(x)), "uses exp"
    yield cp.suppfunc(x, [x <= 1, x >= 2])(cp.Variable(2)), "suppfunc is not shown to have a point"
    yield cp.suppfunc(x, [cp.exp(x) <= 1])(cp.Variable(2)), "uses exp"
    yield cp.perspective(cp.square(cp.Variable(bounds=[1, 2])), cp.Variable(nonneg=True)), "perspective has bounds"
    yield indicator([cp.ExpCone(x[0], x[1], 1)]), "of the kind ExpCone"
    yield indicator([cp.PowCone3D(x[0], x[1], 1, 1 / math.pi)]), "a PowCone3D has the exponent 0.318"
    yield indicator([cp.PowConeND(x, 1, np.array([1 / 1023, 1023 / 1024]))]), "do not add up"
    yield cp.Variable(bounds=[cp.Parameter(name="low"), 1]), "low has no value"
    yield almost * indicator([x >= 0]), "wrong sign"
    yield almost * cp.perspective(cp.norm1(x), cp.Variable(nonneg=True)), "wrong sign"
    yield almost * cp.suppfunc(x, [x <= 1])(x), "wrong sign"
    yield cp.square(cp.perspective(cp.norm1(x) + almost, cp.Variable(nonneg=True))), "wrong sign"
    yield cp.sqrt(x[0]), "not convex by cvxpy's rules, in its objective"
    for atom in (cp.sum_largest(x, 1), cp.norm(x), -cp.geo_mean(x), cp.huber(x[0]), cp.normNuc(X), cp.dotsort(x, [1])):
        yield almost * atom, "wrong sign"
    # The argument is said not to be negative, and is.
    yield cp.norm(cp.abs(x) + almost), "wrong sign"
    yield cp.square(cp.atoms.affine.wraps.nonneg_wrap(cp.abs(x[0]) - 1)), "wrong sign"
    indefinite, below = cp.psd_wrap(np.diag([1, -2])), cp.Parameter(value=-2)
    for term in (cp.trace(indefinite), cp.diag(cp.psd_wrap(-X)), below**3, cp.inv_pos(below)):
        yield cp.sum_squares(cp.abs(x) + term), "wrong sign"
    yield cp.square(cp.abs(x[0]) + cp.QuadForm(np.ones(2), indefinite)), "wrong sign"


@pytest.mark.parametrize(("objective", "cause"), list(refusals()))
def test_a_refusal_names_what_was_typed(objective, cause):
    found = lemmalab.enclose(cp.Problem(cp.Minimize(objective)))
    assert (found.verdict.word, found.lower, found.upper) == ("inconclusive", -math.inf, math.inf)
    assert cause in found.verdict.reason


def test_the_exact_point_is_feasible_where_the_rounded_one_is_not():
    x, t = cp.Variable(2), cp.Variable()
    found = lemmalab.enclose(cp.Problem(cp.Maximize(t), [10 * x <= 1, t <= cp.sum(x)]))
    assert found.exact_point[x].tolist() == [Fraction(1, 10)] * 2
    assert found.exact_point[t].item() == found.lower == Fraction(1, 5)
    assert 10 * Fraction(found.point[x][0]) > 1


@pytest.mark.parametrize("off", [0, np.False_])
@pytest.mark.parametrize("attribute", ["nonneg", "nonpos", "diag", "PSD", "NSD"])
def test_an_attribute_that_is_false_in_any_type_restricts_nothing(attribute, off):
    X = cp.Variable((2, 2), **{attribute: off})
    found = lemmalab.enclose(cp.Problem(cp.Minimize(X[0, 0] - X[1, 1] + X[0, 1]), [cp.abs(X) <= 1]))
    assert found.lower == found.upper == -3


def test_a_running_maximum_with_no_axis():
    x = cp.Variable(3)
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.sum(cp.cummax(x, axis=None))), [x == np.array([1, 3, 2])]))
    assert found.lower == found.upper == 7


def test_signs_that_hold_are_used():
    X, y = cp.Variable((2, 2), PSD=True), cp.Variable()
    objective = cp.square(cp.abs(y) + cp.trace(X) + cp.geo_mean(cp.abs(y)) + cp.sqrt(4))
    has_value(cp.Problem(cp.Minimize(objective), [X >> np.eye(2), y <= -1]), 36, 1e-9)
