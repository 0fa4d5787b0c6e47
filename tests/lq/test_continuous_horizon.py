"""The Riccati differential equation, against closed forms and scipy's integrators."""

import re
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from scipy.integrate import solve_ivp

from lemmalab.verify.kernel.lq.normal_form import Cost, Game, Terminal, Timing
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Undefined, exact
from lemmalab.verify.lq import feedback


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(128):
        yield


def rational(array):
    array = np.atleast_1d(np.asarray(array, dtype=float))
    return Matrix.rational([map(Fraction, row) for row in array.reshape(len(array), -1)])


def game(A, B, Q, R, T, sizes=None, rate=0, s=0, sT=0, **more):
    A, B, Q, R = map(rational, (A, B, Q, R))
    n, m = B.shape
    shapes = {"d": (n, 1), "W": (n, n), "N": (n, m), "q": (n, 1), "r": (m, 1), "QT": (n, n), "qT": (n, 1), "x": (n, 1)}
    d, W, N, q, r, QT, qT, x = (rational(more.get(name, np.zeros(shape))) for name, shape in shapes.items())
    signs = (1, -1) if sizes else (1,)
    costs = tuple(Cost(Q * k, N * k, R * k, q * k, r * k, exact(s) * k) for k in signs)
    ends = tuple(Terminal(QT * k, qT * k, exact(sT) * k) for k in signs)
    timing = Timing(True, exact(rate), T if isinstance(T, arb) else exact(T))
    return Game(timing, A, B, d, W, sizes or (m,), costs, ends, x)


def solve(problem, kind):
    return feedback.solve(None, problem, kind)


def value(problem):
    return solve(problem, "saddle" if len(problem.sizes) > 1 else "optimal").stages[0].values[0]


def integrated(problem):
    """(P, p, c) at t = 0 and their derivatives in t, from the three equations as a textbook has them."""
    cost, end, rate, n = problem.costs[0], problem.terminals[0], float(problem.timing.discount), problem.A.shape[0]
    A, B, d, W = (each.floats for each in (problem.A, problem.B, problem.d, problem.W))
    Q, N, R, q, r = (each.floats for each in (cost.Q, cost.N, cost.R, cost.q, cost.r))

    def slope(_, y):
        P, p = y[: n * n].reshape(n, n), y[n * n : -1, None]
        H, h = N.T + B.T @ P, r + B.T @ p
        K, k = np.linalg.solve(R, H), np.linalg.solve(R, h)
        parts = Q + A.T @ P + P @ A - H.T @ K, q + A.T @ p + P @ d - H.T @ k, 2 * p.T @ d - h.T @ k + np.trace(P @ W)
        return rate * y - np.concatenate([*map(np.ravel, parts[:2]), parts[2][0] + float(cost.s)])

    start = [*end.Q.floats.ravel(), *end.q.floats.ravel(), float(end.s)]
    y = solve_ivp(slope, (float(problem.timing.horizon), 0), start, "DOP853", rtol=1e-12, atol=1e-13).y[:, -1]
    return y, slope(0, y)


def flat(found):
    return [*found.P.floats.ravel(), *found.p.floats.ravel(), float(found.c)]


@pytest.mark.parametrize("seed", range(6))
def test_every_field_agrees_with_integration(seed):
    draw = np.random.default_rng(seed).normal
    root, saddle, x = draw(size=(3, 3)), seed % 2, draw(size=3)
    R = [[1, 0.25], [0.25, -40 if saddle else 2]]
    S = root @ root.T
    S = (S + S.T) / 2
    vectors = {name: draw(size=size) for name, size in (("d", 3), ("q", 3), ("qT", 3), ("r", 2))}
    more = {"N": draw(size=(3, 2)) / 8, "W": S, "QT": S / 4, "x": x, **vectors}
    problem = game(root / 2, draw(size=(3, 2)), np.eye(3), R, 1.25, (1, 1) * saddle, 0.25, 1, 2, **more)
    found = solve(problem, "saddle" if saddle else "optimal")
    (stage,), (y, slope) = found.stages, integrated(problem)
    assert flat(stage.values[0]) == pytest.approx(y, rel=1e-9)
    assert flat(stage.changes[0]) == pytest.approx(slope, rel=1e-8, abs=1e-9)
    assert stage.values[0].P.radius < 1e-30
    assert stage.values[0].c.rad() < 1e-12
    P, p = y[:9].reshape(3, 3), y[9:12]
    assert float(found.costs[0]) == pytest.approx(x @ P @ x + 2 * p @ x + y[-1], rel=1e-9)
    K = np.linalg.solve(R, more["N"].T + problem.B.floats.T @ P)
    assert np.vstack([policy.K.floats for policy in stage.policies]) == pytest.approx(K, rel=1e-8)
    assert stage.F.floats == pytest.approx(root / 2 - problem.B.floats @ K, rel=1e-8)


@pytest.mark.parametrize(("R", "T"), [(1, 1), (1, 2**20), (2.0**-40, 3), (1, arb.pi)])
def test_stiff_data_and_long_horizons_keep_their_digits(R, T):
    """P = √R tanh(τ / √R), and its integral is R log cosh(T / √R)."""
    T = T() if callable(T) else T
    found, root = value(game(0, 1, 1, R, T, W=1)), arb(R).sqrt()
    for ours, true in ((found.P.trace(), root * (T / root).tanh()), (found.c, R * (T / root).cosh().log())):
        assert ours.overlaps(true)
        assert ours.rad() < true * 1e-13


def test_a_state_that_grows_does_not_blur_the_noise_of_another():
    found = value(game(np.diag([0, 1]), [[1], [0]], np.eye(2), 1, 25, W=np.diag([1, 0])))
    assert found.c.overlaps(arb(25).cosh().log())
    assert found.c.rad() < 1e-12


def test_a_fast_mode_does_not_slow_the_steps_of_a_slow_one():
    found = value(game(np.zeros((2, 2)), np.eye(2), np.diag([1, -1]), np.diag([2.0**-60, 1]), 1.5))
    assert found.P.rows[1][1].overlaps(-arb(1.5).tan())
    assert found.P.radius < 1e-25


@pytest.mark.parametrize(("n", "T"), [(1, 3), (2, 3), (2, 2 * np.pi), (1, 1.5708), (3, 1000)])
def test_the_first_pole_is_found_though_the_exponential_jumps_it(n, T):
    """P = -tan τ in each state, so with two states the determinant does not change its sign."""
    one = np.eye(n)
    with pytest.raises(Undefined, match=re.escape(f"at t = {round(T - np.pi / 2, 5):.12g}, which is 1.5708 before")):
        value(game(0 * one, one, -one, one, T))


def test_a_horizon_just_short_of_the_pole_has_a_solution():
    found = value(game(0, 1, -1, 1, fmpq(15707963, 10**7) + arb(0), W=1))
    T = arb(fmpq(15707963, 10**7))
    assert found.P.trace().overlaps(-T.tan())
    assert found.c.overlaps(T.cos().log())


def test_a_strong_maximiser_makes_the_value_escape_upwards():
    """dP/dτ = 1 + 3 P², with its pole at π / (2 √3)."""
    with pytest.raises(Undefined, match=r"0\.9069 before"):
        value(game(0, [[1, 2]], 1, np.diag([1, -1]), 2, (1, 1)))


def test_a_terminal_cost_can_avert_the_pole():
    assert value(game(0, 1, -1, 1, 2.5, QT=4)).P.trace().overlaps((arb(4).atan() - 2.5).tan())


@pytest.mark.parametrize(
    ("R", "sizes", "error", "cause"),
    [
        ([1, -1], None, Undefined, "not strictly convex"),
        ([1, 1], (1, 1), Undefined, "not strictly concave in the maximiser"),
        ([1, 0], None, GaveUp, "singular"),
    ],
)
def test_the_own_weights_need_their_signs(R, sizes, error, cause):
    with pytest.raises(error, match=cause):
        value(game(0, [[1, 1]], 1, np.diag(R), 1, sizes))


def test_a_nash_game_is_not_solved():
    with pytest.raises(GaveUp, match="several players"):
        solve(game(0, [[1, 1]], 1, np.diag([1, -1]), 1, (1, 1)), "feedback-nash")
