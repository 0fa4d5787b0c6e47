"""cvxpy's transforms, cones and variable attributes through `lemmalab.enclose`, against closed forms."""

import math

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


KINDS = perspectives, support_functions, inner_problems, cones, quadratic_forms, attributes


@pytest.mark.parametrize(
    ("objective", "constraints", "value"),
    [pytest.param(*each, id=f"{kind.__name__}-{k}") for kind in KINDS for k, each in enumerate(kind())],
)
def test_closed_forms(objective, constraints, value):
    found = lemmalab.enclose(cp.Problem(cp.Minimize(objective), constraints))
    assert found.verdict.word == "certified", found
    assert found.lower <= value <= found.upper


def test_copies_of_a_partial_optimum_do_not_share_a_minimiser():
    inner = partial_optimize(cp.Problem(cp.Minimize(cp.norm1(x - y))), [y])
    ends = [partial_optimize(cp.Problem(cp.Minimize(inner), [x == end]), [x]) for end in (0, 1)]
    found = lemmalab.enclose(cp.Problem(cp.Minimize(sum(ends))))
    assert found.lower <= 0 <= found.upper
