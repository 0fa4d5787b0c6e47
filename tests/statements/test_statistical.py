"""Claims about a user's algorithm. The thresholds of the binomial tests are set against scipy's."""

import math

import numpy as np
import pytest
import scipy.stats

import lemmalab


def word(result):
    return result.verdict.word


def normal_mean(n, rng):
    return abs(rng.standard_normal(int(n)).mean())


def failing(count, value=2.0):
    calls = iter(range(10**6))
    return lambda instance, rng: value if next(calls) < count else 0.0


@pytest.mark.parametrize("failures", range(0, 26))
def test_binomial_verdicts(failures):
    found = lemmalab.with_probability(failing(failures), [None], 1, delta=0.05, runs=200, level=0.01)
    above, below = (scipy.stats.binomtest(failures, 200, 0.05, alternative=side).pvalue for side in ("greater", "less"))
    assert word(found) == ("refuted" if above <= 0.01 else "supported" if below <= 0.01 else "inconclusive")


def test_it_takes_59_clean_runs_and_one_bad_run_refutes_nothing():
    def judged(runs, failures=0):
        return lemmalab.with_probability(failing(failures), [None], 1, delta=0.05, runs=runs, level=0.05)

    assert [word(each) for each in (judged(58), judged(59), judged(59, 1))] == [
        "inconclusive",
        "supported",
        "inconclusive",
    ]
    assert "59 clean runs" in judged(58).verdict.reason


def test_the_level_is_shared_among_instances():
    assert [word(lemmalab.with_probability(failing(19), [None] * n, 1, delta=0.05, runs=200)) for n in (1, 50)] == [
        "refuted",
        "inconclusive",
    ]


@pytest.mark.parametrize("diverge", [lambda i, rng: math.nan, lambda i, rng: -math.inf, lambda i, rng: math.exp(1e4)])
def test_diverged_runs_count_as_failures(diverge):
    assert word(lemmalab.with_probability(diverge, [1], 1, delta=0.1)) == "refuted"
    assert word(lemmalab.in_expectation(diverge, [1], 1, runs=5)) == "suspect"
    assert word(lemmalab.always(diverge, [1], 1)) == "suspect"
    assert word(lemmalab.of_order(diverge, [1, 2, 4, 8], lambda n: 1)) == "suspect"


def test_a_bug_in_the_algorithm_is_no_verdict():
    with pytest.raises(TypeError):
        lemmalab.always(lambda instance, rng: None, [1], 1)


def test_a_bound_allows_rounding_and_floats_never_refute_it():
    assert word(lemmalab.always(lambda i, rng: 0.1 + 0.2, [1], 0.3)) == "supported"
    assert word(lemmalab.always(lambda i, rng: rng.random(), {"a": 1, "b": 0.5}, lambda limit: limit)) == "suspect"


@pytest.mark.parametrize(
    ("factor", "ends", "expected"),
    [
        (1.2, {"low": 0}, "supported"),
        (0.8, {"low": 0}, "refuted"),
        (0.8, {}, "suspect"),
        (1, {"low": 0}, "inconclusive"),
        (1.3, {"low": 0, "high": 2}, "supported"),
    ],
)
def test_expectations(factor, ends, expected):
    found = lemmalab.in_expectation(normal_mean, [10, 20], lambda n: factor * math.sqrt(2 / (math.pi * n)), **ends)
    assert word(found) == expected


def test_a_broken_promise_about_the_range_is_an_error():
    with pytest.raises(lemmalab.InvalidInput, match="outside the range"):
        lemmalab.in_expectation(lambda i, rng: rng.standard_normal(), [1], 1, low=0)


def test_false_alarms_at_the_boundary_stay_below_the_level():
    """At a generous level, so that few trials can see an excess. The benchmark measures it at the default."""

    def coin(instance, rng):
        return float(rng.random() < 0.2)

    checks = (
        lambda seed: lemmalab.with_probability(coin, [1], 0.5, delta=0.2, runs=30, level=0.1, seed=seed),
        lambda seed: lemmalab.in_expectation(coin, [1], 0.2, low=0, runs=30, level=0.1, seed=seed),
    )
    for check in checks:
        assert sum(word(check(seed)) == "refuted" for seed in range(300)) <= 30


@pytest.mark.parametrize(("exponent", "expected"), [(-0.25, "supported"), (-0.5, "supported"), (-1, "suspect")])
def test_orders(exponent, expected):
    found = lemmalab.of_order(normal_mean, [4, 16, 64, 256, 1024, 4096], lambda n: n**exponent, runs=200)
    assert word(found) == expected
    assert found.verdict.witness["exponent"] == pytest.approx(-0.5 - exponent, abs=0.08)


def test_an_order_as_the_size_falls_and_one_that_noise_hides():
    assert (
        word(lemmalab.of_order(lambda h, rng: math.sin(h) - h, [1e-1, 1e-2, 1e-3, 1e-4], lambda h: h**4)) == "suspect"
    )
    assert word(lemmalab.of_order(normal_mean, [4, 5, 6, 7], lambda n: n**-0.5, runs=5)) == "inconclusive"


def test_assert_holds_takes_a_result():
    lemmalab.assert_holds(lemmalab.always(lambda i, rng: rng.random(), [1], 1))
    with pytest.raises(AssertionError, match="200 of 200 runs exceed"):
        lemmalab.assert_holds(lemmalab.with_probability(lambda i, rng: 2, [1], 1, delta=0.05, runs=200))
    with pytest.raises(TypeError, match="neither true nor false"):
        assert lemmalab.always(lambda i, rng: 2, [1], 1)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (lambda: lemmalab.always(lambda i, rng: math.nan, [1], 1.7e308), "suspect"),
        (lambda: lemmalab.always(lambda i, rng: np.complex128(1), [1], 1, runs=1e1), "supported"),
        (lambda: lemmalab.in_expectation(lambda i, rng: 1e308, [1], 1, low=0, runs=40), "refuted"),
        (lambda: lemmalab.in_expectation(lambda i, rng: rng.normal(), [1], 1, level=1e-20), "supported"),
        (lambda: lemmalab.of_order(lambda n, rng: 1e-200, [1, 2, 4, 8], lambda n: 1e200 / n), "suspect"),
        (lambda: lemmalab.of_order(lambda n, rng: 1e200 * rng.random(), [1, 1e2, 1e4, 1e6], lambda n: 1), "supported"),
    ],
)
def test_numbers_at_the_ends_of_the_range_of_floats(test, expected):
    assert word(test()) == expected


@pytest.mark.parametrize(
    ("run", "instances", "options", "message"),
    [
        (lambda i, rng: np.complex128(5j), [1], {}, "must be real"),
        (lambda i, rng: i, {1: 5, "1": 0}, {}, "print alike"),
        (lambda i, rng: 0, [1], {"seed": -1}, "seed must be a whole number"),
        (lambda i, rng: 0, [1], {"runs": 2.5}, "runs must be a whole number"),
    ],
)
def test_what_cannot_be_compared_is_an_error(run, instances, options, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        lemmalab.always(run, instances, 1, **options)
