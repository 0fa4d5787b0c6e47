"""Large and sparse programs, and forged candidates for the checks that they need."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from flint import ctx, fmpq, fmpq_mat

import lemmalab
from lemmalab.verify.convex.translate import Translation
from lemmalab.verify.kernel import corrected
from lemmalab.verify.kernel.conic import Cone
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, exact
from lemmalab.verify.kernel.sparse import Sparse, objects
from lemmalab.verify.numerics.programs import interior, sparse_programs, vertices
from lemmalab.verify.numerics.programs.elimination import Elimination


@pytest.fixture(autouse=True)
def in_doubles_alone(monkeypatch):
    """The slower attempts would hide a failure of the first, and find the truth behind a forgery."""

    def nothing(program, *_, **__):
        return sparse_programs.verified(program, sparse_programs.Proposal()), "no other attempt"

    monkeypatch.setattr(sparse_programs, "enclosed", nothing)


def certified(problem, value, close=0.0):
    found = lemmalab.enclose(problem)
    assert found.verdict.word == "certified", found
    assert found.lower - close <= value <= found.upper + close
    return found


def rational(array):
    return Matrix.of([[exact(entry) for entry in row] for row in np.asarray(array).tolist()])


def cycle(n, side):
    W = np.roll(np.eye(n), 1, axis=0)
    L, y, X = (2 * np.eye(n) - W - W.T) / 4, cp.Variable(n), cp.Variable((n, n), symmetric=True)
    if side == "vector":
        return cp.Problem(cp.Minimize(cp.sum(y)), [cp.diag(y) >> L]), n / 2 * (1 + math.cos(math.pi / n))
    return cp.Problem(cp.Maximize(cp.trace(L @ X)), [X >> 0, cp.diag(X) == 1]), n / 2 * (1 + math.cos(math.pi / n))


def lyapunov(n, shift=0.5):
    A, P = np.random.default_rng(n).normal(size=(n, n)), cp.Variable((n, n), symmetric=True)
    A -= (np.linalg.eigvals(A).real.max() + shift) * np.eye(n)
    problem = cp.Problem(cp.Minimize(cp.trace(P)), [A.T @ P + P @ A << -np.eye(n)])
    return problem, A, scipy.linalg.solve_continuous_lyapunov(A.T, -np.eye(n)).trace()


@pytest.mark.parametrize("side", ["vector", "matrix"])
def test_the_cut_bound_of_a_long_odd_cycle(side):
    certified(*cycle(101, side))


def test_a_lyapunov_matrix_that_a_user_can_check():
    problem, A, value = lyapunov(12)
    found = certified(problem, value, 1e-12)
    P, A = found.exact_point[problem.variables()[0]], np.vectorize(Fraction)(A)
    assert P.trace() == found.upper
    slack = -A.T @ P - P @ A - np.eye(12, dtype=int)
    while slack.size:  # Gaussian elimination in fractions
        assert slack[0, 0] > 0
        slack = slack[1:, 1:] - np.outer(slack[1:, 0], slack[0, 1:]) / slack[0, 0]


def test_a_chain_of_many_small_blocks():
    """The shortest path through 400 points between two given ones is straight."""
    x = cp.Variable((400, 2))
    certified(cp.Problem(cp.Minimize(cp.sum(cp.norm(cp.diff(x), axis=1))), [x[0] == 0, x[-1] == np.array([3, 4])]), 5)


@pytest.mark.parametrize("why", ["infeasible", "unbounded"])
def test_a_large_block_with_no_value(why):
    rng, x = np.random.default_rng(0), cp.Variable(6)
    F = [B + B.T for B in rng.normal(size=(6, 25, 25))]
    if why == "infeasible":  # no matrix but the constant has a trace
        F = [B - np.diag(B.diagonal()) for B in F]
    else:
        F[0] = F[0] @ F[0] + np.eye(25)
    found = lemmalab.enclose(
        cp.Problem(cp.Maximize(x[0]), [sum(x[i] * B for i, B in enumerate(F)) >> 0.3 * np.eye(25)])
    )
    assert (found.verdict.word, found.verdict.reason) == ("certified", f"the problem is {why}")


@pytest.mark.parametrize("seed", range(4))
def test_degenerate_programs_with_decimal_data(seed):
    """The optimal pair is built in, with far more zeros than a vertex needs."""
    rng, x = np.random.default_rng(seed), cp.Variable(150)
    A = rng.integers(-9, 10, (90, 150)) * (rng.random((90, 150)) < 0.08) / 10
    point, prices = (rng.integers(0, 3, size) * (rng.random(size) < 0.4) / 10 for size in (150, 90))
    b, c = np.round(A @ point, 2), np.round(A.T @ prices + (point == 0) * rng.integers(0, 2, 150) / 10, 2)
    certified(cp.Problem(cp.Minimize(c @ x), [A @ x == b if seed % 2 else A @ x >= b, x >= 0]), c @ point, 1e-11)


def test_a_ray_with_a_tiny_slope_needs_no_pivoting(monkeypatch):
    """Along x = 3 y the cost is 3 * 0.7 - 2.1, which is -2e-16 for those doubles."""
    monkeypatch.setattr(vertices, "lemke", None)
    x, y = cp.Variable(40), cp.Variable(40, nonneg=True)
    assert 3 * Fraction(0.7) < Fraction(2.1)
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.sum(0.7 * x - 2.1 * y)), [x >= 3 * y]), rounding="none")
    assert found.verdict.reason == "the problem is unbounded"


def test_a_linear_program_with_no_exact_solution_is_still_enclosed(monkeypatch):
    def fail(*_, **__):
        raise GaveUp("too large")

    monkeypatch.setattr(vertices, "quick_optimum", fail)
    monkeypatch.setattr(vertices, "optimum", fail)
    A, x = np.random.default_rng(0).integers(1, 9, (20, 30)), cp.Variable(30, nonneg=True)
    value = -scipy.optimize.linprog(-np.ones(30), A, np.ones(20)).fun
    certified(cp.Problem(cp.Maximize(cp.sum(x)), [A @ x <= 1]), value, 1e-12)


@pytest.mark.parametrize("problem", [cycle(21, "vector"), cycle(21, "matrix"), lyapunov(8)[::2]])
@pytest.mark.parametrize("size", [1, 1e-3, 1e-6, 1e-9])
def test_forged_iterates_prove_nothing_false(monkeypatch, problem, size):
    honest, rng = interior.solutions, np.random.default_rng(0)

    def forged(program, *_):
        *_, (x, y) = honest(program, 1e-10, 0)
        yield from ((x * (1 + sign * size), y * (1 - sign * size)) for sign in (1, -1))
        yield x + size * rng.normal(size=x.shape), y + size * rng.normal(size=y.shape)

    monkeypatch.setattr(interior, "solutions", forged)
    found = lemmalab.enclose(problem[0])
    assert found.lower - 1e-13 <= problem[1] <= found.upper + 1e-13


def test_multipliers_count_only_as_they_are_corrected():
    """One multiplier alone is feasible. It is definite if A is stable, and otherwise the value is minus infinity."""
    for shift, guess in ((0.5, np.eye(6)), (0.5, 100 * np.triu(np.ones((6, 6)))), (-0.5, np.eye(6))):
        problem, _, value = lyapunov(6, shift)
        with ctx.workprec(128):
            bound = corrected.lower_bound(Translation(problem, wary=False).system.program, [rational(guess)])
        assert bound is None if shift < 0 else value - 1e-6 < float(bound) <= value + 1e-13


def test_dependent_equations_are_not_corrected():
    """No multipliers meet both equations, and the value is minus infinity."""
    x = cp.Variable(2)
    program = Translation(cp.Problem(cp.Minimize(x[0]), [cp.sum(x) >= np.array([1, 2])]), wary=False).system.program
    for guess in ([[1], [1]], [[0], [0]], [[0.25], [0]]):
        assert corrected.lower_bound(program, [rational(guess)]) is None


@pytest.mark.parametrize("unit", [fmpq(1), fmpq(1, 10**200), fmpq(10**400)])
@pytest.mark.parametrize("digits", [3, 11, 14, 16, 18, 40])
def test_semidefiniteness_within_a_hair(unit, digits):
    F = rational(np.random.default_rng(digits).normal(size=(12, 11)))
    singular, hair, cone = F @ F.T * unit, Matrix.identity(12) * (unit / 10**digits), Cone("semidefinite", 12)
    assert [cone.holds(S) for S in (singular + hair, singular, singular - hair)] == [True, True, False]


@pytest.mark.parametrize("density", [0.02, 0.08, 0.3, 1])
@pytest.mark.parametrize("shape", [(60, 60), (40, 70), (70, 40)])
def test_sparse_products_and_solutions_against_dense_ones(shape, density):
    rng = np.random.default_rng(0)
    dense = fmpq_mat((rng.integers(-2, 3, shape) * (rng.random(shape) < density)).tolist())
    A = Sparse.dense(Matrix(dense))
    x = objects(fmpq(int(k), 3**700) for k in rng.integers(-5, 5, shape[1]))
    image = dense * fmpq_mat(shape[1], 1, x.tolist())
    assert A.times(x).tolist() == image.entries()
    assert (A @ A.adjoint).table.raw == dense * dense.transpose()
    assert dense * fmpq_mat(shape[1], 1, Elimination(A).solved(objects(image.entries())).tolist()) == image


def program_of(objective, constraints):
    return Translation(cp.Problem(cp.Minimize(objective), constraints), wary=False).system.program


@pytest.mark.parametrize("hair", [2.0**-20, 2.0**-52, -(2.0**-52), -(2.0**-20)])
def test_only_an_optimal_vertex_passes_in_doubles(hair):
    """The vertices of the polygon are (0, 0), (2, 0), (1, 1) and (0, 4/3), and the hair decides between two of them."""
    x = cp.Variable(2, nonneg=True)
    program = program_of(-x[0] - (1 + hair) * x[1], [x[0] + x[1] <= 2, x[0] + 3 * x[1] <= 4])
    points = [(0, 0), (2, 0), (1, 1), (0, Fraction(4, 3)), (4, 0), (0, 2), (1.5, 0.5), (-1, 3), (1, 0)]
    passed = {
        point: found.upper for point in points if (found := corrected.at_vertex(program, [rational(np.c_[[*point]])]))
    }
    best = {(1, 1): -2 - exact(hair)} if hair > 0 else {(2, 0): -2}
    assert passed == best or (not passed and abs(hair) < 1e-15)


def test_a_dense_program_has_one_exact_value_by_both_routes():
    rng, x = np.random.default_rng(0), cp.Variable(40)
    A, E = rng.normal(size=(50, 40)), rng.normal(size=(5, 40))
    program = program_of(-rng.random(50) @ A @ x, [A @ x <= 1, E @ x == 0])
    found = vertices.optimum(program)
    assert corrected.at_vertex(program, found.proof.point).lower == found.lower == found.upper


@pytest.mark.parametrize("digits", [3, 12, 15, 17, 30])
def test_a_matrix_inequality_within_a_hair(digits):
    F, x = np.random.default_rng(0).integers(-9, 9, (10, 9)), cp.Variable(2)
    program = program_of(x[1], [x[0] * (F @ F.T) + x[1] * np.eye(10) >> 0])
    points = (Matrix.of([[fmpq(1, 3)], [fmpq(sign, 10**digits)]]) for sign in (1, 0, -1))
    assert [corrected.at_point(program, [point]).upper for point in points] == [fmpq(1, 10**digits), 0, None]


@pytest.mark.parametrize("seed", [17, 51])
def test_a_badly_scaled_infeasible_program_needs_no_exact_pivoting(seed):
    """HiGHS's dual simplex method stops with an error on the first phase of these."""
    rng, x = np.random.default_rng(seed), cp.Variable(30, nonneg=True)
    A = rng.normal(size=(53, 31)) * 10.0 ** rng.integers(-4, 5, (53, 31))
    rows = [A[1:41, 1:] @ x <= abs(A[1:41, 0]), A[41:, 1:] @ x == A[41:, 0] / 64, x <= 3]
    problem = cp.Problem(cp.Maximize(A[0, 1:] @ x), rows)
    assert vertices.quick_optimum(Translation(problem, "none", wary=False).system.program).infeasible
    assert problem.solve(solver="CLARABEL") == -math.inf
