import numpy as np
import pytest

from lemmalab.verify.families.mean_field.algorithms import gaussian_limit, noise_floor, zso
from lemmalab.verify.families.mean_field.algorithms.game import Destabilised, Parameters
from lemmalab.verify.families.mean_field.algorithms.learn import exact_update


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


def test_the_limit_on_the_offset_matches_sampled_runs(drawn, rng):
    case = drawn(2, 2, 3, drift=True)
    cost = case.problem.offset_cost(case.K)
    values = np.linalg.eigvalsh(cost.hessian)
    given = Parameters(0.05, 0.5 / values[-1], 5000, int(20 * values[-1] / values[0]), 3)
    sampled = [np.linalg.norm(zso.learn_offset(case.problem, case.K, given, rng) - cost.best) for _ in range(150)]
    limit = [gaussian_limit.offset_run(case.problem, case.K, given, rng).distance for _ in range(150)]
    assert root_mean_square(limit) == pytest.approx(root_mean_square(sampled), rel=0.25)


def test_a_run_that_forgets_its_start_ends_at_the_noise_floor(first_round, rng):
    # Near the best gain, x+ = (1 - step h) x + noise has the variance noise^2 / (1 - (1 - step h)^2).
    problem, given = first_round("chain3"), Parameters(1e-4, 1e-3, 1e20, 10**5, 4)
    cost, _, hessian = problem.expansion(problem.best_gain)
    noise = 1e-3 * 2 * (cost + problem.offsets_cost) / (1e-4 * 1e10)
    floor = noise * np.sqrt(np.sum(1 / (1 - (1 - 1e-3 * np.linalg.eigvalsh(hessian)) ** 2)))
    limit = [gaussian_limit.gain_run(problem, given, rng).distance for _ in range(40)]
    assert root_mean_square(limit) == pytest.approx(floor, rel=0.2)


def test_the_printed_step_is_too_short_on_wide_input(first_round, rng):
    # The second row of the gain obeys x+ = (1 - eta / 5) x, from 1, and its square is the gap.
    errors = gaussian_limit.gain_run(first_round("wide-input"), Parameters(1e-7, 1e-3, 1e28, 10_000, 1), rng)
    assert errors.gap == pytest.approx((1 - 1e-3 / 5) ** 20_000, rel=1e-4)


def test_divergence_has_infinite_errors(first_round, rng):
    problem, given = first_round("chain3"), Parameters(1e-3, 5.0, 1e20, 200, 3)
    assert gaussian_limit.gain_run(problem, given, rng).gap == np.inf
    assert gaussian_limit.offset_run(problem, problem.best_gain, given, rng).gap == np.inf


def test_the_whole_algorithm_follows_the_exact_update(reference, rng):
    game, gain, offset = (
        reference("chain3"),
        Parameters(1e-7, 3e-4, 1e26, 10**5, 3),
        Parameters(1e-4, 0.05, 1e22, 80, 3),
    )
    run = gaussian_limit.algorithm_run(game, [[gain] * 3] * 3, [[offset] * 3, [offset, None, offset]], rng)
    exact = exact_update(game, 4, 2)
    assert np.array(run.F) == pytest.approx(np.array(exact.F), abs=1e-6)
    assert run.C[-1] == pytest.approx(exact.C[-1] * [1, 0, 1], abs=1e-6)


@pytest.mark.parametrize(("r", "k", "R"), [(0.1, 200, 300), (0.1, 3200, 300), (0.3, 20000, 150), (0.1, 20000, 10)])
def test_the_predicted_error_matches_sampled_runs(first_round, rng, r, k, R):
    """In turn the noise (twice), the smoothing and the unfinished descent dominate."""
    problem, given = first_round("chain3"), Parameters(r, 5e-3, k, R, 3)
    observed = noise_floor.observed_error(problem, given, 60 if k < 10**4 else 15, rng)
    assert observed == pytest.approx(noise_floor.predicted_error(problem, given), rel=0.2)


def test_a_last_update_that_destabilises_is_not_counted_as_an_error(first_round, rng):
    with pytest.raises(Destabilised):
        noise_floor.observed_error(first_round("chain3"), Parameters(0.2, 50.0, 1000, 1, 3), 3, rng)
