"""Quadratic objectives, data in balls, and programs that have no value."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.optimize
from flint import arb, ctx, fmpq

import lemmalab
from lemmalab.verify.kernel.conic import Cone, Constraint, Linear, Program, Proposal, verified
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.numerics.programs import feasibility
from lemmalab.verify.numerics.programs.enclosing import Goal, enclosed


@pytest.mark.parametrize(("m", "n"), [(3, 2), (4, 7), (40, 25)])
def test_nonnegative_least_squares_is_exact(m, n):
    rng, x = np.random.default_rng(m), cp.Variable(n, nonneg=True)
    A, b = rng.normal(size=(m, n)), rng.normal(size=m)
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) + 1), []))
    assert (found.verdict.word, found.lower) == ("certified", found.upper)
    assert float(found.lower) == pytest.approx(scipy.optimize.nnls(A, b)[1] ** 2 + 1, rel=1e-12)


def test_least_variance_portfolio():
    x, P = cp.Variable(3), np.array([[2, 1, 0], [1, 2, 0], [0, 0, 5]])
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.quad_form(x, P)), [cp.sum(x) == 1]))
    assert found.lower == found.upper == 1 / (Fraction(2, 3) + Fraction(1, 5))


def test_equations_that_are_dependent_up_to_rounding():
    X = cp.Variable((2, 2), nonneg=True)
    masses = [cp.sum(X, axis=1) == np.array([0.1, 0.9]), cp.sum(X, axis=0) == 0.5]
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.sum_squares(X)), masses))
    assert found.verdict.word == "certified"
    assert float(found.lower) == pytest.approx(2 * 0.05**2 + 2 * 0.45**2)


def test_a_solution_that_only_rounding_makes_is_not_certified():
    x, A = cp.Variable(2), np.array([[0.1, 0.3], [0.7, 2.1]])
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.sum_squares(A @ x) + x[0])))
    assert found.verdict.word == "inconclusive" or found.upper == -math.inf


@pytest.mark.parametrize("bounded", [True, False])
def test_a_covariance_of_low_rank(bounded):
    """Rounding makes it indefinite. Without bounds, the value is finite only because of rounding."""
    rng, w = np.random.default_rng(0), cp.Variable(5)
    F, gain, bounds = rng.normal(size=(2, 5)), rng.random(5), [w >= 0, cp.sum(w) == 1] * bounded
    found = lemmalab.enclose(cp.Problem(cp.Maximize(gain @ w - cp.quad_form(w, F.T @ F)), bounds))
    value = cp.Problem(cp.Maximize(gain @ w - cp.sum_squares(F @ w)), bounds).solve(solver="CLARABEL")
    assert found.lower - 1e-7 <= value <= found.upper + 1e-7
    assert found.verdict.word == ("certified" if bounded else "inconclusive")
    assert "up to rounding of the data" in found.verdict.reason
    assert "quad_form" in found.scope[1]


def without_value():
    x, X, S = cp.Variable(2), cp.Variable((3, 3), PSD=True), cp.Variable((2, 2), symmetric=True)
    one, two = np.array([[0, 2], [0, 0]]), np.array([[0, 0], [2, 0]])
    yield cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1, cp.sum(x) <= 1]), "infeasible"
    yield cp.Problem(cp.Minimize(cp.square(x[0] - x[1]) + x[0])), "unbounded"
    yield cp.Problem(cp.Minimize(X[0, 0]), [cp.trace(X) <= -1]), "infeasible"
    yield cp.Problem(cp.Minimize(X[0, 0]), [X[0, 1] == 1, X[1, 0] == 2]), "infeasible"
    yield cp.Problem(cp.Minimize(x[0]), [cp.sum_squares(x) <= 1, cp.sum(x) >= 1.5]), "infeasible"
    yield cp.Problem(cp.Minimize(0), [S >> np.eye(2), one.T @ S @ one << S, two.T @ S @ two << S]), "infeasible"
    yield cp.Problem(cp.Minimize(0), [S >> np.eye(2), 1.1 * S[0, 0] + 0.3 * S[1, 1] <= 1.3]), "infeasible"
    yield cp.Problem(cp.Maximize(X[0, 0])), "unbounded"
    yield cp.Problem(cp.Maximize(cp.trace(cp.Variable((9, 9), PSD=True)) + x[0])), "unbounded"
    yield cp.Problem(cp.Maximize(X[0, 1]), [X[2, 2] == 1]), "unbounded"


@pytest.mark.parametrize(("problem", "why"), list(without_value()))
def test_certificates_that_there_is_no_value(problem, why):
    found = lemmalab.enclose(problem)
    assert (found.verdict.word, found.verdict.reason) == ("certified", f"the problem is {why}")


def test_data_in_balls():
    """The squared distance from 0 to the line sqrt(2) x + y = pi is pi^2 / 3."""
    with ctx.workprec(128):
        line = Constraint(Cone("zero", 1), Matrix.of([[-arb.pi()]]), {0: Linear(Matrix.of([[arb(2).sqrt(), arb(1)]]))})
        program = Program([Cone("nonnegative", 2)], [Matrix.zeros(2)], [line], hessian=Matrix.identity(2) * 2)
        value = enclosed(program, Goal(fmpq(0)))[0].value
        assert value.overlaps(arb.pi() ** 2 / 3)
        assert value.rad() < 1e-30


def test_a_tangent_bounds_only_a_convex_objective():
    saddle = Program([Cone("free", 2)], [Matrix.zeros(2)], [], hessian=Matrix.rational([[1, 2], [2, 1]]))
    assert verified(saddle, Proposal([Matrix.zeros(2)], [])).lower is None


@pytest.mark.parametrize(("slope", "strict", "feasible"), [(1, True, True), (-1, True, False), (-1, False, True)])
def test_the_open_cone(slope, strict, feasible):
    cone, one = Cone("semidefinite", 2), Matrix.identity(4)
    definite = Constraint(cone, Matrix.zeros(2, 2), {0: Linear(one)}, strict)
    program = Program(
        [cone], [Matrix.zeros(2, 2)], [definite, Constraint(cone, Matrix.zeros(2, 2), {0: Linear(one * slope)})]
    )
    found = verified(program, feasibility.decided(program))
    assert (found.upper is not None, found.infeasible) == (feasible, not feasible)
