"""cvxpy's transforms, cones and variable attributes through `lemmalab.enclose`, against closed forms."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize

import lemmalab

x, y, t, s = cp.Variable(2), cp.Variable(2), cp.Variable(), cp.Variable(nonneg=True)
X, S = cp.Variable((2, 3)), cp.Variable((2, 2), symmetric=True)
a, M, C = np.array([3, -4]), np.array([[1, 2, 3], [4, 5, 7]]), np.array([[2, 1], [1, 2]])


def perspectives():
    yield cp.perspective(cp.sum_squares(x), s) + s, [x == a], 10  # 25 / s + s
    yield cp.perspective(cp.norm1(x - 1) + 3, s), [x == a, s == 2], 13
    yield cp.perspective(cp.quad_form(x, C), s) + cp.sum_squares(x), [x == a, s == 2], 13 + 25
    yield -cp.perspective(cp.sqrt(t), s), [t <= 9, s <= 4], -6
    yield cp.perspective(cp.lambda_max(S + np.eye(2)), s), [S == C, s >= 2], 5
    yield t, [cp.perspective(t + 2, s) == 7, s == 2], 3
    yield cp.perspective(cp.huber(t, 2), s), [t == 3, s == 0], 12  # the slope at infinity is 4
    square = cp.square(t)
    yield square + cp.perspective(square, s), [t == 3, s == 9], 10


def support_functions():
    yield cp.suppfunc(x, [cp.norm(x - 1) <= 2])(y), [y == a], 9
    yield cp.suppfunc(x, [x >= -1, x <= 2])(x) + t, [x == a, t >= 1], 11
    yield cp.suppfunc(x, [x >= 0, cp.sum(x) == 1])(y), [cp.sum(y) == 6], 3
    yield cp.suppfunc(x, [cp.sum_squares(x) <= 4])(a) + t, [t >= 0], 10
    yield -a @ y, [cp.suppfunc(x, [cp.norm1(x) <= 1])(y) <= 2], -14
    yield cp.suppfunc(X, [X <= M, X >= 0])(X), [X == M - 2], 3 + 8 + 15 + 35
    Z = cp.Variable((2, 2))
    yield cp.suppfunc(Z, [Z >> 0, Z == Z.T, cp.trace(Z) == 1])(S), [S == C], 3
    yield cp.suppfunc(x, [x == cp.diag(S), S >> 0, S << C])(y), [y == 1], 4
    yield cp.suppfunc(x, [x >= 0])(y), [y == a], math.inf


def inner_problems():
    yield cp.norm1(x) + indicator([x >= a, cp.norm_inf(x) <= 5]), [], 3
    yield t + indicator([cp.Constant(1e-5) <= 0]), [t >= 0], math.inf  # cvxpy's own value has a tolerance
    distance = partial_optimize(cp.Problem(cp.Minimize(cp.norm1(x - y)), [cp.abs(y) <= 1]), [y])
    yield cp.square(distance) + y[0], [x == a, y >= 7], 25 + 7
    most = partial_optimize(cp.Problem(cp.Maximize(cp.sum(y)), [y <= x]), [y])
    yield cp.max(x), [most >= 6], 3


def cones():
    yield -t, [cp.PowCone3D(8, 27, t, 1 / 3)], -18
    yield cp.sum(x), [cp.PowCone3D(np.array([16, 16]), np.array([81, 81]), x, np.array([0.25, 0.5]))], -54 - 36
    yield t, [cp.PowCone3D(t, 1, -8, 0.3)], 1024
    yield -t, [cp.PowConeND(np.array([4, 16, 81]), t, np.array([0.5, 0.25, 0.25]))], -12
    W, alpha = np.array([[4, 16, 81], [8, 27, 1]]), np.array([[0.5, 0.25, 0.25], [1 / 3] * 3])
    yield -x[0] - 2 * x[1], [cp.PowConeND(W, x, alpha, axis=1)], -24
    yield -x[0] - 2 * x[1], [cp.PowConeND(W.T, x, alpha.T)], -24
    if hasattr(cp, "RSOC"):
        yield t + 2 * s, [cp.RSOC(t, s, a)], 10
        yield x[0] + 2 * x[1], [cp.RSOC(x, np.array([1, 5]), M, axis=1)], 7 + 18
        yield x[0] + 2 * x[1], [cp.RSOC(x, np.array([1, 5]), M.T)], 7 + 18
        yield t, [cp.RSOC(t, -1, np.zeros(2))], math.inf


def quadratic_forms():
    yield cp.quad_form(cp.abs(x), C), [x == a], 74
    yield cp.quad_form(cp.pos(x), C) - a @ x, [x >= -1], -9 / 8 - 4
    yield t, [cp.quad_form(cp.abs(x), C) <= t, x == a], 74


def attributes():
    pattern = ([0, 1], [2, 0])
    yield cp.sum(cp.abs(cp.Variable((2, 3), sparsity=pattern) - M)), [], M.sum() - 3 - 4
    yield cp.sum(cp.abs(cp.Variable((2, 3), sparsity=pattern, nonpos=True) + M - 3.5)), [], 10 - 0.5
    top = scipy.sparse.coo_array(([2.0, 5.0], pattern), shape=(2, 3))
    yield -cp.vdot(M, cp.Variable((2, 3), sparsity=pattern, bounds=[0, top])), [], -26
    yield a @ cp.Variable(2, bounds=[cp.Parameter(value=1) / 3, cp.Parameter(2, value=np.array([1, 2]))]), [], -7
    yield a @ x, [x >= np.array([1, -np.inf]), x <= cp.Parameter(2, value=np.array([np.inf, 2]))], -5
    yield t, [t >= -np.inf, cp.abs(t) <= np.inf], -math.inf


def complex_numbers():
    z, H, Z = cp.Variable(2, complex=True), cp.Variable((2, 2), hermitian=True), cp.Variable((2, 2), complex=True)
    w, K = np.array([3 + 4j, 12j]), np.array([[3, 1 + 2j], [1 - 2j, -1]])  # its eigenvalues are 4 and -2
    yield cp.norm1(z) + 2 * cp.norm_inf(z) + 3 * cp.norm(z), [z == w], 17 + 24 + 39
    yield cp.sum_squares(z - w) + cp.sum(cp.abs(z)), [], 17 - 0.5
    yield cp.pnorm(z, 3), [z == np.array([9j, 10])], 1729 ** (1 / 3)
    yield cp.imag(cp.conj(w) @ z / (1 + 2j)), [z == np.array([1, 1j])], Fraction(-34, 5)
    yield cp.abs(cp.Variable(imag=True) - w[0]) + cp.abs(cp.Constant(w[0])) * s, [s >= 1], 8
    yield t, [(1e-7j + 1) * t == 1], math.inf
    yield t, [1000 * np.exp(11j * np.pi) * t == 1000], -1  # the imaginary part is only rounding
    yield t, [np.exp(0.5j * np.pi) * t == 1j], 1
    yield cp.real(cp.trace(K @ H)), [H >> 0, cp.trace(H) == 1], -2
    yield t, [t * np.eye(2) >> K], 4
    yield cp.lambda_max(H) + 10 * cp.lambda_sum_largest(H, 2) - cp.lambda_min(H), [H == K], 4 + 20 + 2
    yield cp.lambda_sum_largest(H, 1) + cp.sigma_max(Z) + cp.normNuc(Z), [H == K, Z == 1j * K], 4 + 4 + 6
    yield cp.quad_form(z, K + 3 * np.eye(2)), [z == np.array([1, 1j])], 8 - 4
    yield cp.matrix_frac(z, H), [z == np.array([1, 1j]), K + 3 * np.eye(2) == H], Fraction(8 + 4, 7)


KINDS = complex_numbers, perspectives, support_functions, inner_problems, cones, quadratic_forms, attributes


@pytest.mark.parametrize(
    ("objective", "constraints", "value"),
    [pytest.param(*each, id=f"{kind.__name__}-{k}") for kind in KINDS for k, each in enumerate(kind())],
)
def test_closed_forms(objective, constraints, value):
    found = lemmalab.enclose(cp.Problem(cp.Minimize(objective), constraints))
    assert found.verdict.word == "certified", found
    assert found.lower <= value <= found.upper


def epigraphs_that_are_not_closed():
    gap = cp.suppfunc(x, [cp.bmat([[0, x[0], 0], [x[0], x[1], 0], [0, 0, x[0] + 1]]) >> 0])  # x[0] is 0 on the set
    yield gap(np.array([-1, 0])) + s, [], 0
    yield t, [gap(cp.hstack([t, 0])) <= 0.5, t == -1], -1
    yield cp.perspective(0 * cp.square(t), s), [t == 1, s == 0], 0
    yield cp.perspective(indicator([t >= 1, t <= 0]), s) + s, [], math.inf


@pytest.mark.parametrize(("objective", "constraints", "value"), list(epigraphs_that_are_not_closed()))
def test_bounds_hold_where_a_nested_program_is_degenerate(objective, constraints, value):
    found = lemmalab.enclose(cp.Problem(cp.Minimize(objective), constraints))
    assert found.lower <= value <= found.upper


def test_what_is_missing_or_unsupported_is_named():
    for objective, words in (
        (cp.perspective(cp.Parameter(name="p") + 1, s), "the parameter p has no value"),
        (cp.real(cp.sum(cp.Variable((2, 3, 3), hermitian=True))), "a variable with 3 axes is hermitian"),
    ):
        assert words in lemmalab.enclose(cp.Problem(cp.Minimize(objective))).verdict.reason


def test_the_point_of_a_complex_variable():
    z = cp.Variable(2, complex=True)
    found = lemmalab.enclose(cp.Problem(cp.Minimize(cp.sum_squares(2j * z - np.array([1, 2j])))))
    assert (found.point[z].tolist(), found.exact_point[z].tolist()) == ([-0.5j, 1], [[0, 1], [-0.5, 0]])


def test_copies_of_a_partial_optimum_do_not_share_a_minimiser():
    inner = partial_optimize(cp.Problem(cp.Minimize(cp.norm1(x - y))), [y])
    ends = [partial_optimize(cp.Problem(cp.Minimize(inner), [x == end]), [x]) for end in (0, 1)]
    found = lemmalab.enclose(cp.Problem(cp.Minimize(sum(ends))))
    assert found.lower <= 0 <= found.upper
