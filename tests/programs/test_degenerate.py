"""Semidefinite programs with no interior, or with no rational proof of infeasibility, and near misses of those."""

import math

import cvxpy as cp
import numpy as np
import pytest

import lemmalab
from lemmalab.verify.convex import instability
from lemmalab.verify.convex.translate import Translation


def has_value(problem, value, close=0):
    found = lemmalab.enclose(problem)
    assert found.verdict.word == "certified", found
    assert found.lower - close <= value <= found.upper + close
    return found


@pytest.mark.parametrize(("written", "n"), [("sum", 100), ("rows", 40), ("inequality", 12), ("shifted", 12)])
def test_the_bisection_bound_of_a_cycle(written, n):
    """The vertices lie evenly on a circle."""
    W, X = np.roll(np.eye(n), 1, axis=0), cp.Variable((n, n), symmetric=True)
    Y = 2 * X - 1 if written == "shifted" else X
    balance = {"rows": Y @ np.ones(n) == 0, "inequality": cp.sum(Y) <= 0}.get(written, cp.sum(Y) == 0)
    problem = cp.Problem(cp.Minimize(cp.vdot(2 * np.eye(n) - W - W.T, Y) / 4), [Y >> 0, balance, cp.diag(Y) == 1])
    point = has_value(problem, n / 2 * (1 - math.cos(2 * math.pi / n)), 1e-13).exact_point[X]
    point = 2 * point - 1 if written == "shifted" else point
    assert (point.sum(), set(point.diagonal())) == (0, {1})
    assert np.linalg.eigvalsh(point.astype(float))[0] > -1e-12


def faces_and_near_misses():
    X, a = cp.Variable((3, 3), PSD=True), np.array([1, -2, 3])
    S, unit = cp.Variable((3, 3), symmetric=True), cp.trace(X) == 1
    yield 0, [X[0, 0] == 0, X[0, 1] == 1], math.inf
    yield X[0, 0], [X[1, 1] == 0, X[0, 0] + 2 * X[1, 2] == 1], 1  # as it is written, the dual's value is 0
    yield -X[2, 2], [X[0, 0] == 0, X[1, 1] + 2 * X[0, 2] == 0, unit], -1  # one face shows the next
    yield -X[0, 0], [a @ X @ a == 0, unit], -13 / 14
    yield -X[0, 0], [a @ X @ a == 0, cp.sum(X) == 0, unit], -25 / 38
    yield S[0, 0], [S << np.eye(3), a @ S @ a >= 14, cp.sum(S) == 3, cp.trace(S) == 2], 13 / 38
    yield cp.trace(X), [cp.sum(X) == 0], 0
    yield X[0, 1] + 1, [cp.trace(X) <= 0], 1
    yield S[0, 1], [S >> np.eye(3), cp.trace(S) <= 3], 0
    yield -cp.sum(X), [cp.sum(X) >= 0, unit], -3
    yield -cp.sum(X), [cp.sum(X) <= 1, unit], -1
    yield -X[0, 0], [X[0, 0] + X[1, 1] + 4 * X[0, 1] == 0, unit], -(2 + math.sqrt(3)) / 4
    yield -X[0, 0], [X[0, 0] + S[0, 0] == 0, unit], -1


@pytest.mark.parametrize(("objective", "constraints", "value"), list(faces_and_near_misses()))
def test_faces(objective, constraints, value):
    has_value(cp.Problem(cp.Minimize(objective), constraints), value, 1e-15)


@pytest.mark.parametrize("a", [[0.1, 0.7, 0.8], [0.1, 0.2, 0.3]])
def test_a_face_that_rounding_has_turned_or_removed(a):
    """In decimals, X = v v' is feasible for v = (1, 1, -1), and no other X with a unit diagonal is."""
    X, a = cp.Variable((3, 3), PSD=True), np.array(a)
    for balance in (X @ a == 0, cp.vdot(np.outer(a, a), X) == 0):
        has_value(cp.Problem(cp.Minimize(X[0, 1]), [balance, cp.diag(X) == 1]), 1, 1e-6)
    equal = [X @ a == 0, X[:2, :2] == X[2, 2], X[0, 0] <= 1]
    has_value(cp.Problem(cp.Maximize(cp.trace(X)), equal), 3, 1e-6)


def inequalities(A, discrete):
    n = len(A)
    one, P, Q = np.eye(n), cp.Variable((n, n), symmetric=True), cp.Variable((n, n), PSD=True)
    if discrete:
        yield [P >> 0, A.T @ P @ A - P << -one]
        yield [2 * P >> one, A @ P @ A.T / 4 << P / 4]
        yield [P >> one, cp.bmat([[P, A.T @ P], [P @ A, P]]) >> 0]
        yield [cp.bmat([[P, P @ A], [A.T @ P, P]]) >> 1e-3 * np.eye(2 * n)]
    else:
        yield [P >> one, A.T @ P + P @ A << 0]
        yield [A @ Q + Q @ A.T << -one]
        yield [cp.bmat([[A.T @ Q + Q @ A + one, Q[:, :1]], [Q[:1], -cp.Variable((1, 1))]]) << 0]


def with_margin(A, margin, discrete):
    roots = np.linalg.eigvals(A)
    return A * (1 + margin) / abs(roots).max() if discrete else A + (margin - roots.real.max()) * np.eye(len(A))


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("n", [2, 3, 6])
def test_an_unstable_matrix_has_no_lyapunov_matrix(n, discrete):
    A = with_margin(np.random.default_rng(n).normal(size=(n, n)), 0.01, discrete)
    for constraints in inequalities(A, discrete):
        has_value(cp.Problem(cp.Minimize(0), constraints), math.inf)


def is_refuted(constraints):
    return instability.infeasible(Translation(cp.Problem(cp.Minimize(0), constraints), wary=False).system) is not None


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("margin", [-1e-9, 1e-9])
@pytest.mark.parametrize("seed", range(4))
def test_the_eigenvector_argument_is_sharp(seed, margin, discrete):
    A = with_margin(np.random.default_rng(seed).normal(size=(3, 3)), margin, discrete)
    assert all(is_refuted(constraints) == (margin > 0) for constraints in inequalities(A, discrete))


def test_feasible_problems_that_look_like_unstable_lyapunov_inequalities():
    A, P, one = np.array([[1, 2], [1, -1]]), cp.Variable((2, 2), symmetric=True), np.eye(2)
    assert not is_refuted([P >> 0, A.T @ P + P @ A << 0])
    assert not is_refuted([P >> one, A.T @ P + P @ A << 5 * one])
    assert not is_refuted([P >> one, A.T @ P + P @ A << cp.Variable() * one])
    assert not is_refuted([P << -one, A.T @ P + P @ A + 4 * P << -one])
    assert not is_refuted([P >> one, A.T @ P + P @ A << 9 * cp.diag(cp.diag(P)) - 3 * P])
    assert not is_refuted([P >> 0, np.diag([1, -1]) @ P + P @ np.diag([1, -1]) << -np.diag([0, 1])])


def test_instability_that_is_only_rounding_is_not_certified():
    """The rows of the chain add up to just over 1."""
    A, P = np.array([[0.1, 0.9], [0.2, 0.8]]), cp.Variable((2, 2), symmetric=True)
    problem = cp.Problem(cp.Minimize(0), [P >> np.eye(2), A.T @ P @ A << P])
    assert lemmalab.enclose(problem, rounding="none").lower == math.inf
    assert lemmalab.enclose(problem).lower <= 0
