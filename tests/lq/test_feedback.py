"""Feedback solutions of the normal form, against scipy, python-control and the definition of an equilibrium."""

from dataclasses import replace
from fractions import Fraction
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.integrate
import scipy.linalg
from flint import arb, ctx, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.instance import Instance, Quantity, Stored
from lemmalab.verify.kernel.lq import affine, coupled
from lemmalab.verify.kernel.lq.normal_form import Cost, Game, Policy, Terminal, Timing, blocks
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, Undecided, Undefined, exact
from lemmalab.verify.lq.feedback import solve

SOLUTION = Symbol("solution", "", "solution")
DISCRETE, CONTINUOUS = Timing(False, fmpq(9, 10)), Timing(True, fmpq(1, 5))
PLAIN_DISCRETE, PLAIN_CONTINUOUS = Timing(False, fmpq(1)), Timing(True, fmpq(0))
TIMES = pytest.mark.parametrize("timing", [DISCRETE, CONTINUOUS], ids=["discrete", "continuous"])


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(128):
        yield


def instance(game, kind, candidates=None):
    quantities = [Quantity(SOLUTION, lambda view: solve(view, game, kind), id="solution")]
    case = SimpleNamespace(name="case", data=None, quantities=quantities, precisions=(128,))
    return Instance(case, stored=None if candidates is None else Stored(candidates, {}))


def solved(game, kind="optimal", candidates=None):
    found, rigorous = instance(game, kind, candidates).view.read(SOLUTION)
    assert rigorous
    return found


def matrix(value):
    array = np.array(np.asarray(value).tolist(), dtype=object)
    return Matrix.rational(
        [[Fraction(x) for x in row] for row in array.reshape(array.shape[0] if array.ndim else 1, -1)]
    )


def game_of(timing, A, B, weights, sizes=None):
    """A game with no linear terms. `weights` has each player's (Q, R)."""
    A, B, zero = matrix(A), matrix(B), Matrix.zeros
    n, m = B.shape
    costs = tuple(Cost(matrix(Q), zero(n, m), matrix(R), zero(n), zero(m), fmpq(0)) for Q, R in weights)
    ends = (Terminal(zero(n, n), zero(n), fmpq(0)),) * len(costs)
    return Game(timing, A, B, zero(n), zero(n, n), sizes or (m,), costs, ends)


def zero_sum(timing, A, B, Q, R):
    return game_of(timing, A, B, [(Q, R), (-np.array(Q), -np.array(R))], (1, 1))


def drawn(seed, timing, kind, n=3):
    """A well-conditioned game with every term of the normal form. Its entries are eighths."""
    rng, sizes = np.random.default_rng(seed), {"optimal": (2,), "saddle": (2, 1)}.get(kind, (1, 2, 1))
    m = sum(sizes)

    def some(*shape, most=6):
        return rng.integers(-most, most + 1, shape) / 8

    def weight(size):
        root = some(size, size)
        return root @ root.T + np.eye(size)

    costs, ends = [], []
    for own in blocks(sizes):
        R = weight(m) / 8 + np.diag([2.0 * (j in own) for j in range(m)])
        R[-1, -1] -= 60 * (kind == "saddle")
        costs.append((weight(n), some(n, m, most=1), R, some(n), some(m), some()))
        ends.append([part * (timing.horizon is not None) for part in (weight(n), some(n), some())])
    if kind == "saddle":
        costs[1], ends[1] = [-part for part in costs[0]], [-part for part in ends[0]]
    costs = tuple(Cost(*map(matrix, parts[:-1]), exact(float(parts[-1]))) for parts in costs)
    ends = tuple(Terminal(*map(matrix, parts[:-1]), exact(float(parts[-1]))) for parts in ends)
    A, B, d, W, start = map(matrix, (some(n, n), some(n, m, most=8), some(n), weight(n) / 8, some(n)))
    return Game(timing, A, B, d, W, sizes, costs, ends, start)


def joint(stage):
    return np.vstack([np.hstack([policy.K.floats, policy.k.floats]) for policy in stage.policies])


def form(P, p, c):
    return np.block([[P.floats, p.floats], [p.floats.T, float(c)]])


def faced(game, i, gain):
    """Player i's (A, B, Q, N, R) in the state (x, 1), when the others play their rows of the gain."""
    cost, (n, m), own = game.costs[i], game.B.shape, list(blocks(game.sizes)[i])
    cross = np.vstack([cost.N.floats, cost.r.floats.T])
    weights = np.block([[form(cost.Q, cost.q, cost.s), cross], [cross.T, cost.R.floats]])
    motion = np.block([[game.A.floats, game.d.floats, game.B.floats], [np.zeros((1, n + 1 + m))]])
    motion[n, n] = not game.timing.continuous
    others = gain.copy()
    others[own] = 0
    T = np.block([[np.eye(n + 1), np.zeros((n + 1, len(own)))], [-others, np.eye(m)[:, own]]])
    weights, (A, B) = T.T @ weights @ T, np.hsplit(motion @ T, [n + 1])
    weights = (weights + weights.T) / 2
    return A, B, weights[: n + 1, : n + 1], weights[: n + 1, n + 1 :], weights[n + 1 :, n + 1 :]


def best_response(game, i, gain):
    """By scipy, with the constant 1 as a state, which the discount makes stable."""
    (A, B, Q, N, R), discount = faced(game, i, gain), float(game.timing.discount)
    if game.timing.continuous:
        V = scipy.linalg.solve_continuous_are(A - discount / 2 * np.eye(len(A)), B, Q, R, s=N)
        K, lasting = np.linalg.solve(R, N.T + B.T @ V), 1 / discount
    else:
        V = scipy.linalg.solve_discrete_are(A * discount**0.5, B * discount**0.5, Q, R, s=N)
        K = np.linalg.solve(R + discount * B.T @ V @ B, N.T + discount * B.T @ V @ A)
        lasting = discount / (1 - discount)
    V[-1, -1] += lasting * np.trace(V[:-1, :-1] @ game.W.floats)
    return K, V


@TIMES
@pytest.mark.parametrize(("kind", "seed"), list(product(["optimal", "feedback-nash", "saddle"], range(4))))
def test_each_policy_is_scipys_best_response_to_the_others(timing, kind, seed):
    game = drawn(seed, timing, kind)
    found = solved(game, kind)
    gain, start = joint(found.stages[0]), np.append(game.initial.floats, 1)
    for i, (own, value) in enumerate(zip(blocks(game.sizes), found.stages[0].values, strict=True)):
        K, V = best_response(game, i, gain)
        assert gain[own] == pytest.approx(K, abs=1e-9)
        assert form(value.P, value.p, value.c) == pytest.approx(V, abs=1e-8)
        assert float(found.costs[i]) == pytest.approx(start @ V @ start, abs=1e-8)
        assert value.P.radius < 1e-20
        assert value.c.rad() < 1e-18


@pytest.mark.parametrize(("timing", "seed"), list(product([PLAIN_DISCRETE, PLAIN_CONTINUOUS], range(3))))
def test_the_regulator_is_python_controls(timing, seed):
    control = pytest.importorskip("control")
    game = drawn(seed, timing, "optimal", n=5)
    cost, stage = game.costs[0], solved(game).stages[0]
    data = (each.floats for each in (game.A, game.B, cost.Q, cost.R, cost.N))
    K, P, _ = (control.lqr if timing.continuous else control.dlqr)(*data)
    assert stage.policies[0].K.floats == pytest.approx(K, abs=1e-9)
    assert stage.values[0].P.floats == pytest.approx(P, rel=1e-9)


@pytest.mark.parametrize("kind", ["optimal", "feedback-nash", "saddle"])
def test_no_player_gains_by_another_path_over_a_horizon(kind):
    """Each player's whole path is one quadratic program, once the others' policies are put in."""
    game = drawn(1, replace(DISCRETE, horizon=fmpq(4)), kind)
    found, n = solved(game, kind), game.A.shape[0]
    assert len(found.stages) == 4
    for i, (own, end) in enumerate(zip(blocks(game.sizes), game.terminals, strict=True)):
        unknowns, total = np.eye(n + 1 + 4 * len(own)), 0
        state, controls = unknowns[: n + 1], np.split(unknowns[n + 1 :], 4)
        for t, (stage, u) in enumerate(zip(found.stages, controls, strict=True)):
            A, B, Q, N, R = faced(game, i, joint(stage))
            total += 0.9**t * (state.T @ Q @ state + state.T @ N @ u + u.T @ N.T @ state + u.T @ R @ u)
            state = A @ state + B @ u
        total += 0.9**4 * state.T @ form(end.Q, end.q, end.s) @ state
        best = np.linalg.solve(total[n + 1 :, n + 1 :], total[n + 1 :, : n + 1])
        V, value = total[: n + 1, : n + 1] - total[: n + 1, n + 1 :] @ best, found.stages[0].values[i]
        V[n, n] += sum(
            0.9 ** (t + 1) * np.vdot(s.changes[i].P.floats, game.W.floats) for t, s in enumerate(found.stages)
        )
        assert joint(found.stages[0])[own] == pytest.approx(best[: len(own)], abs=1e-10)
        assert form(value.P, value.p, value.c) == pytest.approx(V, abs=1e-10)


@pytest.mark.parametrize("kind", ["feedback-nash", "feedback-stackelberg"])
def test_a_long_horizon_comes_to_the_stationary_equilibrium(kind):
    timing = Timing(False, fmpq(1, 2))
    game = drawn(2, timing, kind)
    far, limit = (
        solved(each, kind).stages[0] for each in (replace(game, timing=replace(timing, horizon=fmpq(50))), game)
    )
    assert joint(far) == pytest.approx(joint(limit), abs=1e-12)
    for one, other in zip(far.values, limit.values, strict=True):
        assert form(one.P, one.p, one.c) == pytest.approx(form(other.P, other.p, other.c), abs=1e-11)


def test_of_three_equilibria_the_limit_of_the_ode_is_chosen_and_no_certificate_may_hold_another():
    game = game_of(PLAIN_CONTINUOUS, 3, [[1, 1]], [(2, np.diag([1, 0])), (3, np.diag([0, 1]))], (1, 1))

    def rate(_, P):
        return [2, 3] + P * P + 2 * (3 - P.sum()) * P

    limit = scipy.integrate.solve_ivp(rate, (0, 200), [0, 0], rtol=1e-12, atol=1e-12).y[:, -1]
    assert joint(solved(game, "feedback-nash").stages[0])[:, 0] == pytest.approx(limit, abs=1e-9)
    P = limit[::-1]
    for _ in range(30):
        P = P - np.linalg.solve(2 * (3 - P.sum()) * np.eye(2) - 2 * np.fliplr(np.diag(P)), rate(0, P))
    assert abs(P - limit).max() > 1
    other = coupled.packed(Matrix.point(P), [Matrix.point([each]) for each in P])
    with pytest.raises(Undecided, match="not the root at which"):
        solved(game, "feedback-nash", {"solution/feedback": other})


@pytest.mark.parametrize(
    ("timing", "nearly"),
    [(PLAIN_DISCRETE, Timing(False, 1 - fmpq(1, 10**12))), (PLAIN_CONTINUOUS, Timing(True, fmpq(1, 10**12)))],
)
@pytest.mark.parametrize("kind", ["optimal", "feedback-nash"])
def test_the_average_cost_is_the_limit_of_small_discounts(timing, nearly, kind):
    found, near = (solved(drawn(3, each, kind), kind) for each in (timing, nearly))
    stage = found.stages[0]
    assert found.costs is stage.values[0].c is near.average_costs is None
    assert list(map(float, found.average_costs)) == pytest.approx([float(c) / 1e12 for c in near.costs], abs=1e-9)
    rest = found.steady_state.floats
    assert stage.F.floats @ rest + stage.f.floats == pytest.approx(rest * (not timing.continuous), abs=1e-12)


@TIMES
def test_the_value_of_a_given_loop_is_its_simulated_cost(timing):
    game = replace(drawn(0, timing, "optimal"), W=Matrix.zeros(3, 3))
    best, discount = solved(game).stages[0].policies[0], float(timing.discount)
    policy = Policy(best.K * fmpq(9, 10), best.k * 2)
    (A, B, Q, N, R), gain = faced(game, 0, np.zeros((2, 4))), np.hstack([policy.K.floats, policy.k.floats])
    F, weight, x = A - B @ gain, Q - 2 * N @ gain + gain.T @ R @ gain, np.append(game.initial.floats, 1)

    def paid(t):
        state = (scipy.linalg.expm(F * t) if timing.continuous else np.linalg.matrix_power(F, t)) @ x
        return state @ weight @ state * (np.exp(-discount * t) if timing.continuous else discount**t)

    total = scipy.integrate.quad(paid, 0, 200, limit=200)[0] if timing.continuous else sum(map(paid, range(400)))
    assert float(affine.cost_from(game.initial, affine.loop_value(game, 0, policy)[0])) == pytest.approx(total)


def test_each_entry_of_a_badly_scaled_root_is_sharp():
    V, eps = np.eye(3, dtype=int) - np.full((3, 3), Fraction(2, 3)), Fraction(10**6)
    A, Q = V @ np.diag([eps, 2 * eps, 3 * eps]) @ V, V @ np.diag([1 / eps, 1, eps]) @ V
    P = solved(game_of(PLAIN_CONTINUOUS, A, np.eye(3), [(Q, np.eye(3) * 10**6)])).stages[0].values[0].P
    with ctx.workprec(300):
        roots = [k * 10**12 + arb(k * k * 10**24 + 10 ** (6 * k - 6)).sqrt() for k in (1, 2, 3)]
        closed = matrix(V) @ Matrix.of([[x * (i == j) for j in range(3)] for i, x in enumerate(roots)]) @ matrix(V)
    for found, true in zip(P.raw.entries(), closed.raw.entries(), strict=True):
        assert found.contains(true)
        assert found.rad() < 1e-12 * abs(true)


@pytest.mark.parametrize(
    ("timing", "A", "Q", "R", "P"),
    [
        (PLAIN_CONTINUOUS, 0, 4, 1, 2),
        (PLAIN_CONTINUOUS, 1, 0, 1, 2),  # the least root, 0, does not stabilise
        (PLAIN_CONTINUOUS, -1, 0, 1, 0),
        (PLAIN_CONTINUOUS, -5, -9, 1, -1),
        (Timing(True, fmpq(4)), 1, 3, 1, 1),
        (PLAIN_DISCRETE, 0, 3, 1, 3),
        (PLAIN_DISCRETE, 2, 0, 1, 3),
        (PLAIN_DISCRETE, 2, 5, 0, 5),
    ],
)
def test_rational_roots_are_exact(timing, A, Q, R, P):
    assert solved(game_of(timing, A, 1, [(Q, R)])).stages[0].values[0].P.rows == [[fmpq(P)]]


def test_a_loop_that_grows_slower_than_the_discount_has_no_steady_state():
    assert solved(game_of(Timing(True, fmpq(4)), 1, 0, [(1, 1)])).steady_state is None


@pytest.mark.parametrize("timing", [DISCRETE, CONTINUOUS, replace(DISCRETE, horizon=fmpq(6))])
@pytest.mark.parametrize("kind", ["optimal", "feedback-nash", "saddle"])
def test_data_may_be_balls(timing, kind):
    game = drawn(0, timing, kind)
    blurred = replace(game, A=game.A.widened(arb(1e-30)), timing=replace(timing, discount=arb(timing.discount, 1e-30)))
    moved = replace(game, A=game.A + Matrix.identity(3) * fmpq(9, 10**31))
    wide, sharp = (solved(each, kind).costs[0] for each in (blurred, moved))
    assert wide.contains(arb(sharp).mid())
    assert wide.rad() < 1e-15


def test_an_unreachable_mode_is_certain_though_the_weights_are_balls():
    game = game_of(CONTINUOUS, 1, 0, [(1, 1)])
    with pytest.raises(Undefined, match="not stabilizable"):
        solved(replace(game, costs=(replace(game.costs[0], Q=Matrix.of([[arb(2).sqrt()]])),)))


NASH = [(1, np.diag([1, 0])), (1, np.diag([0, 1]))]


@pytest.mark.parametrize(
    ("game", "kind", "error", "cause"),
    [
        (game_of(PLAIN_CONTINUOUS, 0, 0, [(1, 1)]), "optimal", Undefined, "not stabilizable"),
        (game_of(CONTINUOUS, Fraction(1, 10), 0, [(1, 1)]), "optimal", Undefined, "not stabilizable"),
        (game_of(PLAIN_CONTINUOUS, 0, 1, [(0, 1)]), "optimal", Undefined, "imaginary axis"),
        (game_of(CONTINUOUS, Fraction(1, 10), 1, [(0, 1)]), "optimal", Undefined, "imaginary axis"),
        (game_of(PLAIN_CONTINUOUS, 0, 1, [(-1, 1)]), "optimal", Undefined, "not convex"),
        (game_of(PLAIN_CONTINUOUS, [[0, 1], [-4, 0]], [0, 1], [(-np.eye(2), 1)]), "optimal", Undefined, "axis"),
        (game_of(PLAIN_CONTINUOUS, -1, 1, [(1, -1)]), "optimal", Undefined, "not strictly convex"),
        (game_of(PLAIN_CONTINUOUS, -1, 1, [(1, 0)]), "optimal", GaveUp, "singular"),
        (game_of(PLAIN_DISCRETE, 1, 1, [(0, 1)]), "optimal", Undefined, "unit circle"),
        (game_of(PLAIN_DISCRETE, 2, 1, [(-1, -1)]), "optimal", Undefined, "not convex"),
        (game_of(Timing(False, fmpq(1), fmpq(5)), 1, 1, [(-0.5, 1)]), "optimal", Undefined, "at t = 2"),
        (game_of(Timing(False, fmpq(1), fmpq(10**9)), 1, 1, [(1, 1)]), "optimal", GaveUp, "the limit is"),
        (zero_sum(PLAIN_CONTINUOUS, 1, [[1, 1]], 1, np.diag([1, -0.64])), "saddle", Undefined, "minimiser alone"),
        (zero_sum(PLAIN_CONTINUOUS, 1, [[1, 1]], 1, np.diag([1, -1])), "saddle", Undefined, "cancel"),
        (zero_sum(PLAIN_CONTINUOUS, -1, [[1, 1]], 1, np.diag([1, -0.25])), "saddle", Undefined, "imaginary axis"),
        (zero_sum(PLAIN_CONTINUOUS, 1, [[0, 1]], 1, np.diag([1, -9])), "saddle", Undefined, "minimiser"),
        (zero_sum(PLAIN_CONTINUOUS, -1, [[1, 1]], 1, np.eye(2)), "saddle", Undefined, "concave"),
        (zero_sum(PLAIN_DISCRETE, 0, [[1, 1]], 1, np.diag([1, -0.25])), "saddle", Undefined, "concave"),
        (game_of(PLAIN_CONTINUOUS, 1, [[0, 0]], NASH, (1, 1)), "feedback-nash", Undefined, "not stabilizable"),
        (game_of(PLAIN_CONTINUOUS, 1, [[1, 1]], [(0, R) for _, R in NASH], (1, 1)), "feedback-nash", GaveUp, "prove"),
        (game_of(PLAIN_CONTINUOUS, 0, [[1, 1]], [(-1, R) for _, R in NASH], (1, 1)), "feedback-nash", GaveUp, "prove"),
        (game_of(PLAIN_CONTINUOUS, 1, [[1, 1]], NASH, (1, 1)), "feedback-stackelberg", GaveUp, "discrete time"),
    ],
)
def test_a_refusal_names_its_cause(game, kind, error, cause):
    with pytest.raises(error, match=cause):
        solved(game, kind)


@TIMES
@pytest.mark.parametrize("kind", ["optimal", "feedback-nash", "saddle"])
def test_only_a_good_stored_candidate_gives_a_value(timing, kind):
    game = drawn(0, timing, kind)
    first = instance(game, kind)
    cost, ((label, good),) = first.view[SOLUTION].costs[0], first.candidates.items()
    assert solved(game, kind, {label: good}).costs[0].overlaps(cost)
    for poor in (good * 0, -good, good * 3, good[1:, :], good[:, 1:], good * arb(10) ** 400):
        with pytest.raises(Undecided):
            solved(game, kind, {label: poor, f"{label}/policy-iteration": poor})


@pytest.mark.parametrize(("timing", "A", "Q", "root"), [(PLAIN_CONTINUOUS, 1, 3, -1), (PLAIN_DISCRETE, 2, 0, 0)])
def test_a_root_that_does_not_stabilise_gives_no_value(timing, A, Q, root):
    for candidate in (matrix(root), Matrix.point([root + 1e-20])):
        with pytest.raises(Undecided):
            solved(game_of(timing, A, 1, [(Q, 1)]), candidates={"solution/feedback": candidate})
