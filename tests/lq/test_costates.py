"""Open-loop and mean-field equilibria, against the definition: no change of one's own path lowers the cost."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from flint import arb, ctx, fmpq
from numpy.polynomial import chebyshev
from poor_candidates import for_matrix
from scipy.integrate import solve_ivp

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.instance import Instance, Quantity, Stored
from lemmalab.verify.kernel.lq.normal_form import Cost, Game, MeanFieldGame, Population, Terminal, Timing, blocks
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Undecided, Undefined
from lemmalab.verify.lq.costates import mean_field, open_loop

SOLUTION = Symbol("solution", "", "solution")
DISCRETE, CONTINUOUS = Timing(False, fmpq(3, 4)), Timing(True, fmpq(1, 2))
PLAIN, PLAIN_CONTINUOUS = Timing(False, fmpq(1)), Timing(True, fmpq(0))
KINDS = pytest.mark.parametrize("crowd", [False, True], ids=["open-loop", "mean-field"])
TIMES = pytest.mark.parametrize("timing", [DISCRETE, CONTINUOUS], ids=["discrete", "continuous"])


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(128):
        yield


def instance(game, candidates=None):
    solver = open_loop if isinstance(game, Game) else mean_field
    quantities = [Quantity(SOLUTION, lambda view: solver(view, game), id="solution")]
    case = SimpleNamespace(name="case", data=None, quantities=quantities, precisions=(128,))
    return Instance(case, stored=None if candidates is None else Stored(candidates, {}))


def solved(game, candidates=None):
    found, rigorous = instance(game, candidates).view.read(SOLUTION)
    assert rigorous
    return found


def matrix(value):
    return Matrix.rational([map(Fraction, row) for row in np.atleast_2d(np.array(value, dtype=object))])


def until(game, horizon):
    return replace(game, timing=replace(game.timing, horizon=horizon))


def drawn(seed, timing, crowd):
    """A game with every term of the normal form, and unequal sizes."""
    rng = np.random.default_rng(seed)

    def some(rows, columns=1, unit=8):
        return matrix(rng.integers(-4, 5, (rows, columns)) / unit)

    def weight(size):
        root = some(size, size)
        return root @ root.T + Matrix.identity(size)

    def costs(n, m):
        end = Terminal(weight(n), some(n), fmpq(2)) if timing.horizon else Terminal(some(n, n) * 0, some(n) * 0, fmpq())
        return Cost(weight(n), some(n, m, 16), weight(m), some(n), some(m), fmpq(1)), end

    def motion(n):
        return some(n, n) - Matrix.identity(n) * int(timing.continuous)

    if not crowd:
        running, ends = zip(costs(2, 3), costs(2, 3), strict=True)
        return Game(timing, motion(2), some(2, 3, 4), some(2), Matrix.zeros(2, 2), (1, 2), running, ends, some(2))
    populations = [
        Population(
            motion(n),
            some(n, m, 4),
            some(n, 3, 32),
            some(n, 3, 32),
            some(n),
            Matrix.zeros(n, n),
            *costs(n + 3, m + 3),
            some(n),
        )
        for n, m in ((2, 1), (1, 2))
    ]
    return MeanFieldGame(timing, tuple(populations))


def quadratic(form, x, u=None):
    total = x @ form.Q.floats @ x + 2 * form.q.floats[:, 0] @ x + float(form.s)
    return (
        total if u is None else total + 2 * x @ form.N.floats @ u + u @ form.R.floats @ u + 2 * form.r.floats[:, 0] @ u
    )


def deviators(game):
    """For each player: its part of X and of U, and its motion and costs if its control is changed by v."""
    if isinstance(game, Game):
        for cost, end, own in zip(game.costs, game.terminals, blocks(game.sizes), strict=True):
            put = np.eye(sum(game.sizes))[:, own]
            yield SimpleNamespace(
                rows=range(game.A.shape[0]),
                size=len(own),
                motion=lambda x, v, _, U, put=put: (
                    game.A.floats @ x + game.B.floats @ (U + put @ v) + game.d.floats[:, 0]
                ),
                cost=lambda x, v, _, U, put=put, cost=cost: quadratic(cost, x, U + put @ v),
                end=lambda x, _, end=end: quadratic(end, x),
            )
        return
    states, controls = map(blocks, zip(*(each.B.shape for each in game.populations), strict=True))
    for each, rows, own in zip(game.populations, states, controls, strict=True):
        whole = np.hstack([part.floats for part in (each.A, each.B, each.AZ, each.BU, each.d)])
        yield SimpleNamespace(
            rows=rows,
            size=len(own),
            motion=lambda x, v, X, U, whole=whole, own=own: whole @ np.r_[x, U[own] + v, X, U, 1],
            cost=lambda x, v, X, U, each=each, own=own: quadratic(each.cost, np.r_[x, X], np.r_[U[own] + v, U]),
            end=lambda x, X, each=each: quadratic(each.terminal, np.r_[x, X]),
        )


def start(game):
    parts = [game] if isinstance(game, Game) else game.populations
    return np.concatenate([each.initial.floats[:, 0] for each in parts])


def table(stage):
    """The map from (X, 1) to the motion of X and to U."""
    K = [each.K.floats for each in stage.policies]
    if stage.policies[0].KZ is not None:
        K = [scipy.linalg.block_diag(*K) + np.vstack([each.KZ.floats for each in stage.policies])]
    k = np.vstack([each.k.floats for each in stage.policies])
    return np.block([[stage.F.floats, stage.f.floats], [-np.vstack(K), -k]])


def played(game, player, tables, change, length, shift=0):
    """A player's cost by simulation or by integration, while the others keep their paths."""
    X, discount = start(game), float(game.timing.discount)
    n, x, total = len(X), X[player.rows] + shift, 0
    if not game.timing.continuous:
        for t in range(length):
            following, U = np.split(tables(t) @ np.r_[X, 1], [n])
            total += discount**t * player.cost(x, change(t), X, U)
            x, X = player.motion(x, change(t), X, U), following
        return total + discount**length * player.end(x, X)

    def slope(t, y):
        (moving, U), at = np.split(tables(t) @ np.r_[y[:n], 1], [n]), (y[n:-1], change(t), y[:n])
        return np.r_[moving, player.motion(*at, U), np.exp(-discount * t) * player.cost(*at, U)]

    y = solve_ivp(slope, (0, length), np.r_[X, x, 0], "DOP853", rtol=1e-11, atol=1e-12).y[:, -1]
    return y[-1] + np.exp(-discount * length) * player.end(y[n:-1], y[:n])


def assert_equilibrium(game, found, tables, length):
    """The cost is as stated, its slope in the own path is 0, and its slope in the own start is twice the costate."""
    rng, X = np.random.default_rng(0), start(game)
    for player, cost, value in zip(deviators(game), found.costs, found.stages[0].values, strict=True):
        waves, shift = rng.normal(size=(2, player.size)), rng.normal(size=len(player.rows))

        def run(size, moved=0, player=player, waves=waves):
            return played(
                game, player, tables, lambda t: size * np.cos(waves[0] * t + waves[1]) / (1 + t), length, moved
            )

        assert run(0) == pytest.approx(float(cost), rel=1e-8)
        assert run(1) == pytest.approx(run(-1), rel=1e-8)
        assert run(1) > run(0)
        if value.PZ is None:
            costate = value.Pi.floats @ X + value.pi.floats[:, 0]
        else:
            costate = value.P.floats @ X[player.rows] + value.PZ.floats @ X + value.p.floats[:, 0]
        assert (run(0, shift) - run(0, -shift)) / 4 == pytest.approx(costate @ shift, abs=1e-7)


def entries(values):
    parts = (getattr(value, name) for value in values for name in ("P", "p", "c", "Pi", "pi", "PZ"))
    return np.concatenate([np.ravel(x.floats if isinstance(x, Matrix) else float(x)) for x in parts if x is not None])


@KINDS
@TIMES
def test_no_deviation_pays_without_a_horizon(timing, crowd):
    game = drawn(1, timing, crowd)
    found = solved(game)
    (stage,), n = found.stages, len(start(game))
    steady = table(stage)
    assert_equilibrium(game, found, lambda _: steady, 45 if timing.continuous else 90)
    assert stage.F.radius < 1e-25
    rest = found.steady_state.floats[:, 0]
    assert steady[:n] @ np.r_[rest, 1] == pytest.approx(rest * (not timing.continuous), abs=1e-12)


@KINDS
def test_no_deviation_pays_over_some_stages(crowd):
    game = drawn(2, replace(DISCRETE, horizon=fmpq(6)), crowd)
    found = solved(game)
    assert_equilibrium(game, found, lambda t: table(found.stages[t]), 6)
    assert len(found.stages) == 6
    assert entries(found.stages[0].changes) == pytest.approx(entries(solved(until(game, fmpq(5))).stages[0].values))


@KINDS
def test_no_deviation_pays_over_an_interval(crowd):
    """The solution at t is that of the horizon T - t."""
    game, times = drawn(3, replace(CONTINUOUS, horizon=fmpq(1, 2)), crowd), (chebyshev.chebpts1(14) + 1) / 4
    found, stages = solved(game), [solved(until(game, arb(0.5 - t))).stages[0] for t in times]
    gains = chebyshev.chebfit(4 * times - 1, [table(each).ravel() for each in stages], 13)
    assert_equilibrium(game, found, lambda t: chebyshev.chebval(4 * t - 1, gains).reshape(table(stages[0]).shape), 0.5)
    later, earlier = (entries(solved(until(game, arb(0.5 + h))).stages[0].values) for h in (-(2**-18), 2**-18))
    assert entries(found.stages[0].changes) == pytest.approx((later - earlier) * 2**17, abs=1e-8)


@KINDS
@pytest.mark.parametrize(("timing", "horizon"), [(DISCRETE, 200), (CONTINUOUS, 10**6)])
def test_a_long_horizon_keeps_its_digits_and_tends_to_none(timing, horizon, crowd):
    game = drawn(4, timing, crowd)
    found, limit = solved(until(game, fmpq(horizon))), solved(game)
    assert entries(found.stages[0].values) == pytest.approx(entries(limit.stages[0].values), rel=1e-13)
    assert all(abs(a - b) < 1e-20 for a, b in zip(found.costs, limit.costs, strict=True))


@KINDS
@pytest.mark.parametrize("timing", [PLAIN, PLAIN_CONTINUOUS])
def test_an_average_cost_is_the_limit_of_small_discounts(timing, crowd):
    game, small = drawn(5, timing, crowd), fmpq(1, 10**12)
    if crowd:
        noisy = (replace(each, W=Matrix.identity(each.A.shape[0])) for each in game.populations)
        game = replace(game, populations=tuple(noisy))
    found = solved(game)
    near = solved(replace(game, timing=replace(timing, discount=small if timing.continuous else 1 - small)))
    assert found.costs is None
    assert list(map(float, found.average_costs)) == pytest.approx([float(c * small) for c in near.costs], rel=1e-9)


def crowd_of(timing, A=1, B=1, Q=1, QZ=0, R=1, end=0, endZ=0, W=0, AZ=0):
    """Scalar agents with the costs Q x² + 2 QZ x Z + R u², and end x² + 2 endZ x Z."""
    zero, pair = Matrix.zeros(1), Matrix.zeros(2)
    cost = Cost(matrix([[Q, QZ], [QZ, 0]]), Matrix.zeros(2, 2), matrix([[R, 0], [0, 0]]), pair, pair, fmpq())
    last = Terminal(matrix([[end, endZ], [endZ, 0]]), pair, fmpq())
    return MeanFieldGame(timing, (Population(*map(matrix, (A, B, AZ)), zero, zero, matrix(W), cost, last, matrix(1)),))


def duel(timing, A, B, Qs, d=None):
    """Each player has one control, of weight 1."""
    A, B = matrix(A), matrix(B)
    (n, m), zeros = B.shape, Matrix.zeros
    owns = (Matrix.identity(m).picked([i]) for i in range(m))
    costs = [
        Cost(matrix(Q), zeros(n, m), own.T @ own, zeros(n), zeros(m), fmpq()) for Q, own in zip(Qs, owns, strict=True)
    ]
    ends = (Terminal(zeros(n, n), zeros(n), fmpq()),) * m
    return Game(timing, A, B, zeros(n) if d is None else matrix(d), zeros(n, n), (1,) * m, tuple(costs), ends)


def test_noise_adds_the_cost_of_the_own_regulator():
    """P = tanh τ, and the mean's cost is that of dx/dt = u from 1."""
    found = solved(crowd_of(Timing(True, fmpq(), fmpq(2)), A=0, W=3))
    assert found.costs[0].overlaps(arb(2).tanh() + 3 * arb(2).cosh().log())


def test_the_costates_may_pass_through_infinity_in_continuous_time():
    """Π = -tan τ has a pole at half of the horizon π, and the mean is cos τ / cos T."""
    for T in (arb(3), arb.pi()):
        found = solved(crowd_of(Timing(True, fmpq(), T), A=0, QZ=-2))
        (value,) = found.stages[0].values
        assert (value.P + value.PZ).trace().overlaps(-T.tan())
        assert found.costs[0].overlaps(-(T + (2 * T).sin()) / T.cos() ** 2)
        assert found.costs[0].rad() < 1e-30


def test_the_costates_may_pass_through_infinity_in_discrete_time():
    """The last stage alone is singular, as 1 + Π = 0. Over two, u_0 = u_1 = x_2, so both are -x_0."""
    found = solved(crowd_of(Timing(False, fmpq(1), fmpq(2)), Q=0, endZ=-1))
    assert found.stages[0].F.trace() == 0
    assert found.costs == (0,)
    with pytest.raises(GaveUp, match="at t = 1"):
        found.stages[1]


@pytest.mark.parametrize("continuous", [False, True])
def test_a_singular_boundary_problem_has_no_solution(continuous):
    with pytest.raises(Undefined, match="boundary problem is singular"):
        solved(crowd_of(Timing(continuous, fmpq(not continuous), fmpq(1)), A=int(not continuous), Q=0, endZ=-1))


@pytest.mark.parametrize(
    ("game", "error", "cause"),
    [
        (crowd_of(PLAIN, QZ=-1), Undefined, "2 lie on the unit circle"),
        (crowd_of(PLAIN_CONTINUOUS, A=0, QZ=-2), Undefined, "2 lie on the imaginary axis"),
        (crowd_of(PLAIN_CONTINUOUS, A=1, AZ=-3, QZ=-1), Undefined, "several equilibria.*2 roots are stable"),
        (crowd_of(PLAIN_CONTINUOUS, A=-1, AZ=3, QZ=-1), Undefined, "0 roots are stable"),
        (crowd_of(PLAIN, A=2, B=0), Undefined, "not stabilizable"),
        (crowd_of(PLAIN, A=0.5, Q=-2), Undefined, "no minimum"),
        (crowd_of(PLAIN_CONTINUOUS, R=-1), Undefined, "no minimum"),
        (crowd_of(Timing(True, fmpq(), fmpq(2)), A=0, Q=-1), Undefined, "no minimum.*t = 0.4292"),
        (crowd_of(Timing(False, fmpq(1), fmpq(2)), end=-2), Undefined, "no minimum.*t = 1"),
        (crowd_of(Timing(False, fmpq(1), fmpq(1)), end=-1), GaveUp, "edge of convexity"),
        (crowd_of(PLAIN, Q=0), GaveUp, "edge of convexity"),
        (duel(PLAIN, 2, [[0, 0]], [1, 1]), Undefined, "not stabilizable"),
        (duel(PLAIN, 0.5, [[1, 1]], [1, -2]), Undefined, "player 2 has no minimum"),
        (duel(PLAIN, 1, [[1, 1]], [1, 1], d=1), GaveUp, "offsets are singular"),
    ],
)
def test_the_cause_of_a_failure_is_named(game, error, cause):
    with pytest.raises(error, match=cause):
        solved(game)


@pytest.mark.parametrize(
    ("timing", "A", "unique"),
    [(PLAIN, 0.5, True), (PLAIN, 1, False), (PLAIN, 1.25, False), (PLAIN, 0, True), (DISCRETE, 1, True)]
    + [(PLAIN_CONTINUOUS, A, A < 0) for A in (-1, 0, 0.5)],
)
def test_open_loop_is_unique_only_if_the_other_roots_are_unstable(timing, A, unique):
    """Two like players act as one with twice the state cost, and their difference has the root 1 / A, or -A."""
    found, root = solved(duel(timing, A, [[1, 1]], [1, 1])), float(timing.discount) ** 0.5
    if timing.continuous:
        P = scipy.linalg.solve_continuous_are(A, 1, 2, 1)
    else:
        P = scipy.linalg.solve_discrete_are(A * root, root, 2, 1)
    assert found.unique is unique
    assert found.stages[0].values[0].Pi.floats == pytest.approx(P / 2)


def test_roots_that_are_close_to_the_rest_keep_double_precision():
    A, B = np.array([[1.0, 0.0], [-0.5, -1.0]]), np.array([[-1.0, 0.5], [-2.0, 0.0]])
    Qs = [[[2.5, -1.5], [-1.5, 4.5]], [[3.25, 1.5], [1.5, 6.25]]]
    pushes = np.hstack([np.outer(b, b) for b in B.T])
    roots = np.linalg.eigvals(np.block([[A, -pushes], [-np.vstack(Qs), -np.kron(np.eye(2), A.T)]]))
    F = solved(duel(PLAIN_CONTINUOUS, A, B, Qs)).stages[0].F
    assert sorted(np.linalg.eigvals(F.floats)) == pytest.approx(sorted(roots)[:2])
    assert F.radius < 1e-15


def test_a_player_need_not_stabilise_alone():
    found = solved(duel(PLAIN, np.diag([1.25, 1.25]), np.eye(2), [np.diag([1, -9]), np.diag([0, 1])]))
    P = scipy.linalg.solve_discrete_are(1.25, 1, 1, 1)
    assert found.stages[0].F.floats == pytest.approx(np.eye(2) * 1.25 / (1 + P))


def test_a_free_control_and_a_singular_motion_give_an_exact_solution():
    """With R = 0 an agent goes to 0 in one step."""
    (stage,) = solved(crowd_of(PLAIN, A=0, AZ=0.5, R=0, QZ=0.25)).stages
    assert (stage.F.trace(), stage.policies[0].KZ.trace(), stage.values[0].PZ.trace()) == (0, fmpq(1, 2), fmpq(1, 4))


def test_a_mode_that_no_cost_sees_is_stabilised():
    assert solved(crowd_of(PLAIN, A=2, Q=0)).stages[0].F.floats == pytest.approx(0.5)


@pytest.mark.parametrize("R", [Fraction(1, 10**20), 10**20])
def test_badly_scaled_weights_keep_their_digits(R):
    """F = -√((Q + QZ) / R)."""
    F = solved(crowd_of(PLAIN_CONTINUOUS, A=0, QZ=1, R=R)).stages[0].F.trace()
    assert abs(F * F * fmpq(*R.as_integer_ratio()) - 2) < 1e-12


@KINDS
@TIMES
def test_a_poor_candidate_gives_the_same_solution_or_none(timing, crowd):
    game = drawn(6, timing, crowd)
    honest = instance(game)
    F, label = honest.view[SOLUTION].stages[0].F, f"solution/{'mean-field' if crowd else 'open-loop'}"
    assert (solved(game, honest.candidates).stages[0].F - F).size < 1e-25
    for poor in for_matrix(honest.candidates[label], np.random.default_rng(0)):
        with suppress(Undecided):
            other = solved(game, honest.candidates | {label: poor}).stages[0].F
            assert all(a.overlaps(b) for a, b in zip(other.balls.entries(), F.balls.entries(), strict=True))


def test_another_root_of_the_equation_is_refused():
    """Each Π solves its equation exactly. The last has a stable loop, whose root is double."""
    for game, label, Pi in (
        (crowd_of(PLAIN_CONTINUOUS, A=0, QZ=3), "mean-field", -2),
        (duel(PLAIN_CONTINUOUS, 3, [[1, 1]], [8, 8]), "open-loop", [[-1], [-1]]),
        (duel(PLAIN_CONTINUOUS, 1, [[1, 1]], [0, 0]), "open-loop", [[3], [-1]]),
    ):
        honest = instance(game)
        honest.view.aside(SOLUTION)
        with pytest.raises(Undecided):
            solved(game, honest.candidates | {f"solution/{label}": matrix(Pi), f"solution/{label}/precise": matrix(Pi)})


@KINDS
def test_data_may_be_balls(crowd):
    for timing, horizon in product((DISCRETE, CONTINUOUS), (None, fmpq(8))):
        game = drawn(7, replace(timing, horizon=horizon), crowd)
        blurred = replace(game, timing=replace(game.timing, discount=arb(timing.discount) + arb(0, 1e-35)))
        for wide, sharp in zip(solved(blurred).costs, solved(game).costs, strict=True):
            assert wide.overlaps(arb(sharp))
            assert wide.rad() < 1e-20
