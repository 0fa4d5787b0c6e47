import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from lemmalab.verify.families.mean_field.algorithms import zso
from lemmalab.verify.families.mean_field.algorithms.game import Parameters, Schedule
from lemmalab.verify.families.mean_field.algorithms.learn import learn

QUICK = Schedule(Parameters(0.2, 3e-3, 300, 100, 3), Parameters(1.0, 3e-3, 300, 100, 3), 3, 2)


def test_a_batch_of_one_moves_by_exactly_one_sample(drawn, rng):
    case = drawn(3, 1, 1, drift=True)
    given = Parameters(r=0.5, eta=1e-2, k=1, R=1, Dim=3)
    moves = [-given.eta * given.Dim / 0.25 * case.cost(case.K, np.array([e])) * e for e in (0.5, -0.5)]
    found = [zso.learn_offset(case.problem, case.K, given, rng).item() for _ in range(30)]
    assert (min(found), max(found)) == pytest.approx(moves, rel=1e-9)


@pytest.mark.parametrize("horizon", [None, 5])
def test_a_seed_fixes_the_run(reference, horizon):
    first, again, other = (learn(reference("chain3"), QUICK, np.random.default_rng(s), horizon) for s in (1, 1, 2))
    assert first.failure is None
    assert np.array_equal(first.F, again.F)
    assert np.array_equal(first.C, again.C)
    assert not np.array_equal(first.F, other.F)


@pytest.mark.parametrize("name", ["planar2", "wide-input"])
def test_gains_are_learnt_in_other_dimensions(first_round, rng, name):
    problem = first_round(name)
    learnt = zso.learn_gain(problem, Parameters(0.15, 5e-3, 2000, 300, problem.start.size), rng)
    assert problem.gap(learnt) < 0.1 * problem.gap(problem.start)


def test_probing_an_unstable_gain_fails_the_run_and_says_where(reference, rng):
    # Population c, with A = 0.7 and B = 0.8, is the only one within 0.39 of instability.
    run = learn(reference("chain3"), replace(QUICK, gain=Parameters(0.39, 1e-6, 20000, 1, 3)), rng)
    assert run.failure.startswith("gain round 1, population 'c'")
    assert len(run.F) == len(run.C) == 1


@pytest.mark.parametrize("horizon", [None, 5])
@pytest.mark.parametrize("phase", ["gain", "offset"])
def test_too_long_a_step_fails_the_run(reference, rng, phase, horizon):
    plan = replace(QUICK, **{phase: replace(getattr(QUICK, phase), eta=50.0)})
    assert learn(reference("chain3"), plan, rng, horizon).failure.startswith(f"{phase} round 1, population 'a'")


def test_memory_does_not_grow_with_the_batch_or_the_updates(first_round, rng):
    problem, peaks = first_round("chain3"), []
    zso.learn_gain(problem, QUICK.gain, rng)
    for k, R in ((1000, 2), (10**6, 2), (1000, 2000)):
        tracemalloc.start()
        zso.learn_gain(problem, Parameters(0.2, 1e-3, k, R, 3), rng)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert max(peaks) < peaks[0] + 8000  # less than one number for each update
