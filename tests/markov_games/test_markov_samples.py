"""The sample bound of fitted Q, and constant-sum games."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from markov_oracles import bundled, verdict
from scipy.optimize import linprog
from scipy.stats import multinomial

import lemmalab
from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.terms import Number
from lemmalab.theory.families.markov_games.claims.competition import FITTED_Q_SAMPLES as CLAIM
from lemmalab.theory.families.markov_games.competition import sample_bound
from lemmalab.verify.engine.judge import Judge

TWIN = CLAIM.altered(CLAIM.twins[0])


def example(**keys):
    return bundled("fitted-q-one-batch", fitted_q=bundled("fitted-q-one-batch").document()["fitted_q"] | keys)


def test_the_worked_example_and_its_twin():
    solved, twin = lemmalab.solve(example()), Judge(example())(TWIN).verdict
    assert solved["shapley_value"][0] == pytest.approx(0.2655644371, abs=1e-10)
    assert solved["sample_bound"] == pytest.approx(0.0233790, abs=1e-7)
    assert solved["failure_chance"] == pytest.approx(2.4e-11, rel=0.02, abs=0)
    assert (twin.word, float(twin.headline.observed)) == ("refuted", pytest.approx(0.4533, abs=1e-4))
    assert float(twin.headline.shown["sample_bound"]) == pytest.approx(0.0027436, abs=1e-7)


def value(game):
    rows, columns = game.shape
    A, bounds = np.c_[-game.T, np.ones(columns)], [(0, 1)] * rows + [(None, None)]
    return -linprog([0] * rows + [-1], A, np.zeros(columns), [[1] * rows + [0]], [1], bounds).fun


def test_fresh_draws_from_three_states_against_a_plain_sum():
    law, gamma, start = [0.5, 0.25, 0.25], 0.5, np.array([[1.5, 0.5, 2, 0, 2, 1.25], [2] * 6, [0] * 6])
    reward, P = np.array([[1, 0, 1, 0, 0.75, 0.5], [1] * 6, [0] * 6]), np.eye(3)[[[2] * 6, [1] * 6, [2] * 6]]
    P[0, 0] = law
    players = [{"name": "a", "actions": 2, "reward": reward}, {"name": "b", "actions": 3, "reward": 1 - reward}]

    def step(q, P):
        return reward + gamma * P @ [value(q[0].reshape(2, 3)), q[1, 0], q[2, 0]]

    best = start
    for _ in range(25):
        best = step(best, P)
    start = best.round(3)
    fit = {"K": 2, "samples": 3, "delta": 0.9, "C": [[1]], "start": start, "mixings": 1}
    case = lemmalab.case("markov-game", gamma=gamma, P=P, player=players, fitted_q=fit)
    reach = gamma**2 * np.abs(start - best).max() + 2 * np.sqrt(np.log(2 * 18 * 2 / 0.9) / 6)
    assert lemmalab.solve(case)["sample_bound"] == pytest.approx(reach, rel=1e-6)

    counts, chance = [each for each in product(range(4), repeat=3) if sum(each) == 3], 0
    for draws in product(counts, repeat=2):
        q, seen = start, P.copy()
        for each in draws:
            seen[0, 0] = np.array(each) / 3
            q = step(q, seen)
        chance += multinomial.pmf(draws, 3, law).prod() * (np.abs(q - best).max() > 0.3)
    tight = CLAIM.altered(Twin("the bound is 0.3", setting={sample_bound: Number(Fraction(3, 10))}))
    assert 0.1 < chance < 0.9
    assert float(Judge(case)(tight).verdict.headline.observed) == pytest.approx(chance, rel=1e-12)


def test_many_counts_go_to_the_binomial_test():
    judge = Judge(example(samples=100_000, K=20, mixings=20))
    claim, twin = judge(CLAIM).verdict, judge(TWIN).verdict
    assert (claim.word, claim.headline.observed_is, twin.word) == ("supported", "failure rate", "suspect")
    assert verdict(example(batch=False), CLAIM.id).word == "supported"


def test_rounding_raises_no_suspicion_where_the_bound_is_tiny():
    players = [{"name": name, "actions": 2, "reward": [[x, 0, 0, x]] * 2} for name, x in (("a", 0.3), ("b", -0.3))]
    fit = {"K": 100, "samples": 50, "C": [[1]]}
    case = lemmalab.case("markov-game", gamma=0.5, P=np.full((2, 4, 2), 0.5), player=players, fitted_q=fit)
    assert "too small to be tested" in verdict(case, CLAIM.id).reason


@pytest.mark.parametrize("keys", [{"samples": 0}, {"features": np.eye(8).tolist()}])
def test_the_bound_needs_samples_and_a_table(keys):
    assert verdict(example(**keys), CLAIM.id).word == "not-applicable"


def test_a_constant_sum_game_has_the_value_of_its_zero_sum_form():
    first, second = bundled("shapley-irrational").document()["player"]
    case = bundled("shapley-irrational", player=[first, second | {"reward": [[2, 3, 3, 2], [3, 3, 3, 3]]}])
    assert lemmalab.solve(case)["shapley_value"] == pytest.approx([(17**0.5 - 3) / 2, 0], rel=1e-14)
    for claim in ("marl.shapley-value", "marl.fitted-q"):
        assert verdict(case, claim).comparisons == verdict(bundled("shapley-irrational"), claim).comparisons
    by_state = bundled("shapley-irrational", player=[first, second | {"reward": [[2, 3, 3, 2], [0, 0, 0, 0]]}])
    assert "varies by 3" in verdict(by_state, "marl.shapley-value").reason
