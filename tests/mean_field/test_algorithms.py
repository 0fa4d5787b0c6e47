"""The learning code, against dense linear algebra, numpy's generator and plain stepping."""

import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
from games import REFERENCE, arrays, case, dense_cost, extended, random_document

from lemmalab.verify.engine.family import RunOptions
from lemmalab.verify.families.mean_field.algorithms import gaussian_limit, noise_floor, zso
from lemmalab.verify.families.mean_field.algorithms.drifted import Means, Problem
from lemmalab.verify.families.mean_field.algorithms.experiment import Target, experiment
from lemmalab.verify.families.mean_field.algorithms.game import Agent, NotAllowed, Parameters, Schedule
from lemmalab.verify.families.mean_field.algorithms.learn import exact_update, learn
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.numerics import zso_kernels as kernels
from lemmalab.verify.runs.workers import Workers

LANES = kernels.LANES


def game_of(loaded):
    return tuple(
        Agent(a.name, a.A, a.B, a.Q, a.CU, a.W, a.omega, 0 * a.B.T, np.array(a.CZ), np.array(a.beta))
        for a in arrays(loaded)
    )


def setting(m, inputs, drift=0.0):
    """The second of three random populations, as a problem and as a dense system."""
    rng = np.random.default_rng(m)
    loaded = parse_case(random_document(rng, m=m, inputs=inputs), "random")
    F, C = rng.uniform(-0.6, 0.6, (3 * m, 3 * m)) / m, drift * rng.standard_normal(3 * m)
    game = game_of(loaded)
    return Problem(game[1], Means(game, F, C)), extended(arrays(loaded), 1, F), rng


def chain():
    game = game_of(case("chain3"))
    return Problem(game[0], Means(game, np.zeros((3, 3)), np.zeros(3)))


SHAPES = [(1, (1,)), (1, (2,)), (2, (3,)), (3, (2,))]


def next_words(state):
    halves = np.empty((2, LANES), np.int32)
    kernels.next_words(state, halves)
    high, low = halves.view(np.uint32).astype(np.uint64)
    return high << 32 | low


def test_each_lane_is_numpys_sfc64():
    state = kernels.seeded(np.random.default_rng(0))
    reference = np.random.SFC64()
    reference.state = {**reference.state, "state": {"state": state[:, 7].copy()}}
    for expected in reference.random_raw(200):
        assert next_words(state)[7] == expected


def test_normals_are_box_mullers_to_single_precision_and_pass_for_normal():
    state, out = kernels.seeded(np.random.default_rng(1)), np.empty((2, LANES), np.float32)
    drawn, exact = [], []
    for _ in range(4000):
        words = next_words(state.copy())
        kernels.normals(state, out)
        radius = np.sqrt(-2 * np.log(((words >> 33) + 0.5) / 2**31))
        angle = (((words & 0x7FFFFFFF) >> 1) + 0.5) * np.pi / 2**31
        drawn.append(out.astype(float))
        exact.append(radius * [np.cos(angle), np.sin(angle)])
    drawn, exact = np.hstack(drawn), np.hstack(exact)
    error, radius = np.abs(np.abs(drawn) - exact), np.hypot(*exact)
    assert error[:, radius > 0.1].max() < 2e-6  # near radius 0, the square root magnifies the logarithm's rounding
    assert error.max() < 5e-4
    assert scipy.stats.kstest(drawn.ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef([*drawn, np.roll(drawn[0], 1), np.roll(drawn[0], LANES)]) - np.eye(4)).max() < 4e-3


@pytest.mark.parametrize(("m", "inputs"), SHAPES)
def test_compiled_exact_costs(m, inputs):
    problem, system, rng = setting(m, inputs)
    gains = rng.uniform(-0.15, 0.15, (LANES, *problem.start.shape))
    gains[5, :, :m] = 30 * np.linalg.pinv(problem.agent.B)
    found = kernels.costs(zso.gain_cost(problem), gains.reshape(LANES, -1).T.copy(), kernels.seeded(rng))
    assert found[5] == np.inf
    for lane in (0, 6, LANES - 1):
        assert found[lane] == pytest.approx(
            dense_cost(system, gains[lane], np.zeros(inputs[0]), np.zeros(3 * m)), rel=1e-12
        )


@pytest.mark.parametrize("kind", ["complex pairs", "a Jordan block", "zero"])
def test_the_compiled_cost_of_many_scalar_populations(kind):
    rng, L = np.random.default_rng(7), 7
    loaded = parse_case(random_document(rng, L=L, m=1, inputs=(1,)), "random")
    cycle, chain = np.roll(np.eye(L), 1, 0), np.eye(L) + np.eye(L, k=-1)
    F = {"complex pairs": 0.7 * cycle + rng.uniform(-0.05, 0.05, (L, L)), "a Jordan block": 0.45 * chain}
    F, game = F.get(kind, np.zeros((L, L))), game_of(loaded)
    problem, system = Problem(game[1], Means(game, F, np.zeros(L))), extended(arrays(loaded), 1, F)
    gains = rng.uniform(-0.3, 0.3, (LANES, 1, L + 1))
    gains[5, 0, 0] = 30 / problem.agent.B.item()
    found = kernels.costs(zso.gain_cost(problem), gains.reshape(LANES, -1).T.copy(), kernels.seeded(rng))
    assert found[5] == np.inf
    for lane in (0, 6, LANES - 1):
        assert found[lane] == pytest.approx(dense_cost(system, gains[lane], np.zeros(1), np.zeros(L)), rel=1e-12)


@pytest.mark.parametrize(("m", "inputs"), SHAPES)
def test_a_rollout_is_the_plain_simulation_on_the_same_normals(m, inputs):
    problem, _, rng = setting(m, inputs, drift=1.0)
    agent, means, size = problem.agent, problem.means, 4 * m
    gains, offsets = rng.uniform(-0.15, 0.15, (LANES, *problem.start.shape)), rng.standard_normal((LANES, inputs[0]))
    for held, x, K, offset in ((None, gains, gains[9], 0), (gains[0], offsets, gains[0], offsets[9])):
        state, shocks, z, Z, total = (
            kernels.seeded(rng),
            np.empty((size, LANES), np.float32),
            np.zeros(m),
            0 * means.C,
            0,
        )
        found = kernels.costs(zso.rollout_cost(problem, held, 6), x.reshape(LANES, -1).T.copy(), state.copy())
        for _ in range(6):
            kernels.normals(state, shocks)
            u, errors = -K @ np.r_[z, Z] - offset, z - Z.reshape(3, m) - agent.beta
            total += z @ agent.Q @ z + u @ agent.CU @ u + np.einsum("ki,kij,kj->", errors, agent.CZ, errors)
            z = agent.A @ z + agent.B @ u + np.linalg.cholesky(agent.W) @ shocks[:m, 9]
            Z = means.F @ Z + means.C + np.linalg.cholesky(means.noise) @ shocks[m:, 9]
        assert found[9] == pytest.approx(total / 6, rel=1e-12)


@pytest.mark.parametrize(("m", "inputs"), SHAPES[:3])
def test_rollouts_average_to_the_exact_cost(m, inputs):
    problem, system, rng = setting(m, inputs, drift=1.0)
    K, offset = rng.uniform(-0.15, 0.15, problem.start.shape), rng.standard_normal(inputs[0])
    for held, x, expected in ((None, K, 0 * offset), (K, offset, offset)):
        found = kernels.costs(
            zso.rollout_cost(problem, held, 4000), np.tile(x.reshape(-1, 1), LANES), kernels.seeded(rng)
        )
        assert found.mean() == pytest.approx(dense_cost(system, K, expected, problem.means.C), rel=0.01)  # 1e6 steps


@pytest.mark.parametrize(("m", "inputs"), SHAPES)
def test_floating_point_costs_and_gradients(m, inputs):
    problem, system, rng = setting(m, inputs, drift=1.0)
    K, offset, zero = rng.uniform(-0.15, 0.15, problem.start.shape), rng.standard_normal(inputs[0]), np.zeros(3 * m)
    quadratic, move = problem.offset_cost(K), 1e-4 * rng.standard_normal(K.shape)
    rise = (offset - quadratic.best) @ quadratic.hessian @ (offset - quadratic.best) / 2
    assert quadratic.least + rise == pytest.approx(dense_cost(system, K, offset, problem.means.C), rel=1e-11)
    low, middle, high, best = (
        dense_cost(system, x, 0 * offset, zero) for x in (K - move, K, K + move, problem.best_gain)
    )
    cost, slope, hessian = problem.expansion(K)
    assert cost + problem.offsets_cost == pytest.approx(middle, rel=1e-11)
    assert slope @ move.ravel() == pytest.approx((high - low) / 2, rel=1e-4)  # central differences
    assert move.ravel() @ hessian @ move.ravel() == pytest.approx(high + low - 2 * middle, rel=1e-4)
    assert problem.gap(K) == pytest.approx(middle - best, rel=1e-9)


def test_the_estimator_has_the_mean_dim_over_d_times_the_gradient():
    """A batch that is no multiple of the lanes; the sampling error is about 0.02 an entry."""
    problem = chain()
    moved = zso.learn_gain(problem, Parameters(r=0.05, eta=1e-3, k=40_000_001, R=1, Dim=3), np.random.default_rng(0))
    np.testing.assert_allclose(-moved / 1e-3 * 4 / 3, problem.gradient(problem.start), atol=0.08)


@pytest.mark.parametrize("name", ["chain3", "planar2"])
def test_the_exact_update_reaches_the_reference_equilibrium(name):
    expected = json.loads((REFERENCE / f"{name}.expected.json").read_text())["quantities"]
    run = exact_update(game_of(case(name)), 30, 30)
    np.testing.assert_allclose(run.F[-1], expected["F"], atol=1e-10)
    np.testing.assert_allclose(run.C[-1], expected["C"], atol=1e-10)


@pytest.mark.parametrize("horizon", [None, 30])
def test_learning_in_the_plane(horizon):
    game, given = game_of(case("planar2")), Parameters(0.2, 4e-3, 768, 150, 4)
    run, exact = (
        learn(game, Schedule(given, replace(given, r=1), 3, 2), np.random.default_rng(0), horizon),
        exact_update(game, 3, 2),
    )
    assert run.failure is None
    assert np.linalg.norm(run.F[-1] - exact.F[-1]) < 0.25 * np.linalg.norm(exact.F[-1])
    assert np.linalg.norm(run.C[-1] - exact.C[-1]) < 0.4 * np.linalg.norm(exact.C[-1])


def test_blocks_of_steps_follow_plain_stepping():
    problem, given = setting(2, (3,))[0], Parameters(1e-6, 2e-3, 1e30, 600, 6)
    K = problem.start
    for _ in range(given.R):
        K = K - given.eta * given.Dim / K.size * problem.gradient(K)
    error = np.linalg.norm(gaussian_limit.follow_gain(problem, given, None) - K)
    assert error < 0.01 * np.linalg.norm(K - problem.best_gain)


def test_the_gaussian_limit_and_the_prediction_match_sampled_runs():
    problem, given, rng = chain(), Parameters(0.05, 2e-3, 2048, 1000, 3), np.random.default_rng(0)
    sampled = noise_floor.observed_error(problem, given, 40, rng)
    limit = np.sqrt(np.mean([gaussian_limit.gain_run(problem, given, rng).distance ** 2 for _ in range(40)]))
    assert limit == pytest.approx(sampled, rel=0.25)  # each is a root mean square of 160 normals, so good to 6%
    assert noise_floor.predicted_error(problem, given) == pytest.approx(sampled, rel=0.2)


@pytest.mark.parametrize("change", [{"R": 2 * 10**6}, {"k": 1e60}])
def test_the_limit_is_refused_where_it_would_mislead(change):
    with pytest.raises(NotAllowed):
        gaussian_limit.gain_run(
            chain(), replace(Parameters(1e-7, 3e-4, 1e24, 10**4, 3), **change), np.random.default_rng(0)
        )


def test_experiments_do_not_depend_on_the_jobs_and_list_every_failure():
    game, given = game_of(case("chain3")), Parameters(0.2, 1e-3, 256, 100, 3)
    exact = exact_update(game, 30, 30)

    def repeated(gain, jobs):
        targets = Target("F", exact.F[-1], 0.32), Target("C", exact.C[-1], 0.36)
        return experiment(
            game, Schedule(gain, given, 3, 2), *targets, RunOptions(3, None, None, 5, lambda: None, Workers(jobs))
        )

    assert repeated(given, 1) == repeated(given, 2)
    failed = repeated(replace(given, r=0.6), 1)
    assert [failure.split(":")[0] for failure in failed.failures] == [
        f"run {i}, gain round 1, population 'a'" for i in (1, 2, 3)
    ]
