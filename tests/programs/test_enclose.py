"""`lemmalab.enclose` on cvxpy problems whose values are known by another route."""

import math
import pickle
from fractions import Fraction

import cvxpy as cp
import mpmath
import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from persuasion import FAILURES, usual_problem

import lemmalab
from lemmalab.verify.numerics.programs import floating, refining


def certified(problem, value, slack=0.0, **options):
    found = lemmalab.enclose(problem, **options)
    assert found.verdict.word == "certified", found
    assert found.lower - slack <= value <= found.upper + slack
    assert found.upper - found.lower <= 1e-6 * abs(value) + 1e-30
    return found


@pytest.mark.parametrize("name", FAILURES)
def test_the_usual_script_where_solvers_fail(name):
    keys, value, slack = FAILURES[name]
    certified(usual_problem(**keys), value, slack)


@pytest.mark.parametrize("seed", range(12))
def test_linear_programs_are_solved_exactly(seed):
    rng, (m, n) = np.random.default_rng(seed), ((4, 3), (9, 12), (50, 40))[seed % 3]
    A, E = rng.integers(-3, 4, (m, n)), rng.integers(-2, 3, (2, n))
    inside, c = rng.integers(0, 2, n), rng.integers(-3, 4, n) if seed % 2 else rng.normal(size=n)
    b, x = A @ inside + rng.integers(0, 2, m), cp.Variable(n, bounds=[-1, 2])
    expected = scipy.optimize.linprog(c, A, b, E, E @ inside, bounds=(-1, 2), method="highs-ipm").fun
    found = certified(cp.Problem(cp.Minimize(c @ x), [A @ x <= b, E @ x == E @ inside]), expected, 1e-8)
    assert found.lower == found.upper
    assert (A @ found.point[x] <= b + 1e-12).all()
    assert x.value is None


def test_constants_are_not_multiplied_in_floating_point():
    x = cp.Variable()
    found = lemmalab.enclose(cp.Problem(cp.Maximize(x), [0.1 * (0.3 * x) + (cp.Constant(1e20) + 1 - 1e20) <= 2]))
    assert found.lower == found.upper == 1 / (Fraction(0.1) * Fraction(0.3))


def test_infeasible_and_unbounded_by_a_hair():
    x = cp.Variable(2)
    empty = lemmalab.enclose(cp.Problem(cp.Minimize(x[0]), [x >= 0, cp.sum(x) <= -1e-14]))
    endless = lemmalab.enclose(cp.Problem(cp.Maximize(1e-14 * x[0]), [x >= 0, x[1] <= 1]))
    assert (empty.lower, empty.verdict.reason) == (math.inf, "the problem is infeasible")
    assert (endless.lower, endless.verdict.reason) == (math.inf, "the problem is unbounded")


@pytest.mark.parametrize("size", [2, 5, 12])
@pytest.mark.parametrize("declared", ["PSD", "symmetric"])
def test_least_eigenvalue(size, declared):
    C = np.random.default_rng(size).normal(size=(size, size))
    C, X = C + C.T, cp.Variable((size, size), **{declared: True})
    with mpmath.workdps(40):
        value = Fraction(str(min(mpmath.eigsy(mpmath.matrix(C.tolist()), eigvals_only=True))))
    certified(cp.Problem(cp.Minimize(cp.trace(C @ X)), [cp.trace(X) == 1, X >> 0]), value)


def test_lovasz_number_of_the_pentagon_to_thirty_digits():
    X = cp.Variable((5, 5), PSD=True)
    problem = cp.Problem(cp.Maximize(cp.sum(X)), [cp.trace(X) == 1, *(X[i, (i + 1) % 5] == 0 for i in range(5))])
    found = lemmalab.enclose(problem, width=1e-30)
    assert found.lower**2 < 5 < found.upper**2 < 5 + Fraction(1, 10**28)


def test_riccati_inequality():
    rng = np.random.default_rng(0)
    A, B, P = rng.normal(size=(4, 4)), rng.normal(size=(4, 2)), cp.Variable((4, 4), symmetric=True)
    block = cp.bmat([[np.eye(4) + A.T @ P @ A - P, A.T @ P @ B], [B.T @ P @ A, np.eye(2) + B.T @ P @ B]])
    value = np.trace(scipy.linalg.solve_discrete_are(A, B, np.eye(4), np.eye(2)))
    certified(cp.Problem(cp.Maximize(cp.trace(P)), [block >> 0]), value, 1e-10)


@pytest.mark.parametrize(("attribute"), ["nonneg", "nonpos", "symmetric", "diag", "NSD", "PSD"])
def test_attributes(attribute):
    X, target = cp.Variable((2, 2), **{attribute: True}), np.array([[2, 4], [-1, 3]])
    problem = cp.Problem(cp.Minimize(cp.sum(cp.abs(X - target))))
    expected = problem.solve(solver="CLARABEL")
    certified(problem, expected, 1e-6)


def problems_out_of_reach():
    x = cp.Variable(2)
    yield cp.Problem(cp.Minimize(cp.log_sum_exp(x))), "log_sum_exp"
    yield cp.Problem(cp.Maximize(cp.norm1(x))), "not convex"
    yield cp.Problem(cp.Minimize(cp.Variable(integer=True))), "integer"
    yield cp.Problem(cp.Minimize(cp.Parameter() * x[0])), "has no value"
    yield cp.Problem(cp.Minimize(cp.sum(cp.Variable(10**6)))), "the limits are"
    yield cp.Problem(cp.Minimize(cp.Parameter(nonneg=True, value=-1e-11) * cp.abs(x[0])), [x <= 1]), "wrong sign"
    yield cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(np.array([[1, 2], [2, 1]]))))), "not semidefinite"
    yield cp.Problem(cp.Minimize(cp.Parameter(nonneg=True, value=-1e-11) * cp.sum_squares(x))), "wrong sign"
    # It is infeasible, but an arbitrarily small change makes it feasible.
    yield cp.Problem(cp.Minimize(0), [cp.bmat([[0, 1], [1, x[0]]]) >> 0]), "may be infeasible"
    # The value is 1 and the dual's is 0, so no pair of solutions can close the gap.
    yield cp.Problem(cp.Minimize(1 + x[0]), [cp.bmat([[0, x[0], 0], [x[0], x[1], 0], [0, 0, 1 + x[0]]]) >> 0]), ""


@pytest.mark.parametrize(("problem", "cause"), list(problems_out_of_reach()))
def test_inconclusive_with_the_reason(problem, cause):
    found = lemmalab.enclose(problem)
    assert (found.verdict.word, cause in found.verdict.reason) == ("inconclusive", True), found
    assert cause or found.lower <= 0 < 1 <= found.upper


def test_a_lying_solver_proves_nothing_false(monkeypatch):
    honest = floating.solution

    def lying(program, margin=0):
        found = honest(program, margin)
        return type(found)([X * 2 for X in found.point], [Z * 3 for Z in found.multipliers])

    monkeypatch.setattr(floating, "solution", lying)
    monkeypatch.setattr(refining, "proposals", lambda *_: ())
    found = lemmalab.enclose(usual_problem(Sigma=np.eye(2)))
    assert found.verdict.word == "inconclusive"
    assert found.lower <= (3 - math.sqrt(5)) / 2 <= found.upper


def test_a_copy_of_a_variable_is_that_variable():
    x = cp.Variable()
    certified(cp.Problem(cp.Minimize(x), [*pickle.loads(pickle.dumps([x >= 1])), x >= 0]), 1)


def test_an_empty_sum_and_a_value_beyond_floats():
    v = cp.Variable(2)
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.sum(v) + cp.sum(v[0:0])), [1e-300 * v >= 1e300]))
    assert found.lower == found.upper == 2 * Fraction(1e300) / Fraction(1e-300)


def test_a_lyapunov_inequality_is_shown_feasible():
    A, W = np.array([[-1, 5], [0, -2]]), cp.Variable((2, 2), symmetric=True)
    found = certified(cp.Problem(cp.Minimize(0), [np.eye(2) << W, A.T @ W + W @ A << 0]), 0)
    assert np.linalg.eigvalsh(A.T @ found.point[W] + found.point[W] @ A)[-1] <= 0


def test_a_panic_of_the_solver_is_a_failure_like_any_other(monkeypatch):
    def panic(*_, **__):
        raise type("PanicException", (BaseException,), {})

    monkeypatch.setattr(cp.Problem, "solve", panic)
    certified(usual_problem(Sigma=np.eye(2)), (3 - math.sqrt(5)) / 2, 1e-15)
