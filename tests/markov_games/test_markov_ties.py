"""Ties that an argument certifies, and runs in floats that rounding would mislead."""

from fractions import Fraction

import numpy as np
import pytest
from markov_oracles import bundled, dense_case, laws, verdict

import lemmalab
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.families.markov_games import precision
from lemmalab.verify.families.markov_games.games import runs
from lemmalab.verify.families.markov_games.learning import network


def twin_word(case, name):
    claim = case.claim(name)
    return Judge(case)(claim.altered(claim.twins[0])).verdict.word


def test_lazy_gradients_at_a_stationary_point():
    """The two rewards add up to 1 whatever is played."""
    found = verdict(bundled("lopsided-consensus"), "marl.lazy-gradient")
    assert (found.word, found.headline.shown["uploads"]) == ("certified", 2)


@pytest.mark.parametrize("claim", ["improvement-kl", "improvement-euclidean", "regret-kl", "regret-euclidean"])
def test_a_run_that_nothing_moves(claim):
    case = dense_case("1/3", [[[1]] * 3], [[["1/7"] * 3]], (3,))
    assert verdict(case, f"mpg.{claim}").word == "certified"


def test_a_run_that_is_at_rest_in_one_state_only():
    """State 1 absorbs, and no action matters there."""
    P = [[["1/2", "1/2"]] * 3, [[0, 1]] * 3]
    case = dense_case("1/3", P, [[[0, 1, 2], [1, 1, 1]]], (3,), pmd={"T": 3})
    assert (verdict(case, "mpg.improvement-kl").word, twin_word(case, "mpg.improvement-kl")) == ("certified", "refuted")


def test_a_euclidean_run_that_stops_on_an_edge():
    case = dense_case(0, [[[1]] * 3], [[[1, 1, 0]]], (3,), [[["1/7", "2/7", "4/7"]]])
    assert verdict(case, "mpg.improvement-euclidean").word == "certified"


def test_a_gain_below_every_precision_is_not_certified():
    """The start is no equilibrium, so the run moves, by 1e-400."""
    case = dense_case(0, [[[1]] * 3], [[[1, 1, 1 + Fraction(1, 10**400)]]], (3,), pmd={"T": 1, "eta_kl": 1})
    assert verdict(case, "mpg.improvement-kl").word == "supported"


def test_performance_difference_in_balls():
    rng = np.random.default_rng(0)
    case = dense_case("1/2", laws(rng, 25, 2, 25), rng.integers(0, 5, (1, 25, 2)), (2,))
    found = verdict(case, "mpg.performance-difference")
    assert (found.word, twin_word(case, "mpg.performance-difference")) == ("certified", "refuted")
    assert any("checked by machine" in note for note in found.notes)
    assert any(note.startswith("argument") for note in found.notes)


def test_rest_point_in_balls(monkeypatch):
    monkeypatch.setattr(network, "_EXACT_WORK", 0)
    case = bundled("consensus-critic")
    assert (verdict(case, "marl.rest-point").word, twin_word(case, "marl.rest-point")) == ("certified", "refuted")
    agents = [{"name": "a", "actions": 3, "reward": [[1, 1, 1 + Fraction(1, 10**400)]]}]
    faint = lemmalab.case("networked-mdp", P=[[[1]] * 3], agent=agents)
    assert (verdict(faint, "marl.rest-point").word, twin_word(faint, "marl.rest-point")) == ("certified", "supported")


def test_the_policy_gradient_in_balls_and_then_exactly(monkeypatch):
    monkeypatch.setattr(network, "_EXACT_WORK", 0)
    case = bundled("consensus-critic")
    assert (verdict(case, "marl.policy-gradient").word, twin_word(case, "marl.policy-gradient")) == (
        "certified",
        "refuted",
    )
    monkeypatch.setattr(network, "_MOST_EXACT_WORK", 0)
    assert verdict(case, "marl.policy-gradient").word == "supported"


def test_the_value_at_a_saddle_point_of_many_states():
    """Matching pennies in each state, with a bonus: uniform play is optimal."""
    rng = np.random.default_rng(1)
    reward = np.array([1, -1, -1, 1]) + rng.integers(0, 5, (9, 1))
    case = dense_case("2/3", np.repeat(laws(rng, 9, 1, 9), 4, 1), [reward, -reward], (2, 2))
    assert verdict(case, "marl.shapley-value").word == "certified"


def test_the_bound_that_one_state_attains():
    reward = np.random.default_rng(2).normal(size=(1, 9)) + 3 * np.eye(3).ravel()
    found = verdict(dense_case("2/3", [[[1]] * 9], [reward, -reward], (3, 3)), "marl.shapley-value")
    assert (found.word, found.headline.ratio) == ("certified", 1)


def test_the_stretch_of_a_chain_that_no_action_moves():
    P = [[["2/3", "1/3"]] * 2, [["1/3", "2/3"]] * 2]
    keys = {"gamma": "1/2", "temperature": 1, "reward": [[0, 1], [2, 0]], "coupling": np.zeros((2, 2))}
    found = verdict(lemmalab.case("tabular-mfg", P=P, **keys), "marl.mfg-exploitability")
    assert (found.word, float(found.headline.observed)) == ("certified", pytest.approx(1 / 3))


@pytest.fixture
def only_floats(monkeypatch):
    monkeypatch.setattr(precision, "MOST_WORK", 0)
    monkeypatch.setattr(runs._run, "__defaults__", (0,))


def off_a_saddle():
    """Both start 1e-30 off the mixed equilibrium of a coordination game, which floats round onto it."""
    start = [[Fraction(1, 2) + Fraction(1, 10**30), Fraction(1, 2) - Fraction(1, 10**30)]]
    return dense_case(0, [[[1]] * 4], [[[1, 0, 0, 1]]] * 2, (2, 2), [start] * 2, pmd={"T": 150, "eta_kl": 2})


def test_solve_encloses_a_run_that_floats_cannot_follow(monkeypatch):
    monkeypatch.setattr(precision, "MOST_WORK", 0)
    solved = lemmalab.solve(off_a_saddle())
    assert solved["final_policy_kl"]["p0"][0] == pytest.approx([1, 0])
    assert solved.radii["nash_regret_kl"] is not None


def test_a_sensitive_run_in_floats_gives_no_number(only_floats):
    assert "too sensitive" in lemmalab.solve(off_a_saddle()).absent["final_policy_kl"]


def test_a_discount_near_one_hides_no_gap(only_floats):
    """Values are about 5e14, and floats lose the differences between actions."""
    P = [[["1/3", "2/3"]] * 2] * 2
    case = dense_case(1 - Fraction(1, 10**15), P, [[[0, 1], [1, 0]]], (2,), pmd={"T": 2, "eta_kl": "1/10"})
    assert "too sensitive" in lemmalab.solve(case).absent["nash_regret_kl"]


@pytest.mark.parametrize("unit", [Fraction(1), Fraction(1, 10**12)])
def test_a_steady_run_in_floats_in_any_units(only_floats, unit):
    case = dense_case(0, [[[1]] * 2], [[[0, unit]]], (2,), pmd={"T": 3, "eta_kl": 1 / unit})
    solved = lemmalab.solve(case)
    assert solved["nash_regret_kl"] / float(unit) == pytest.approx(np.mean(1 / (1 + np.exp([1, 2, 3]))))
    assert (solved["c"], solved.radii["c"]) == (pytest.approx(np.e / (1 + np.e)), None)


def test_nearly_dependent_features_give_no_error_of_a_run():
    agents = [{"name": "a", "actions": 3, "reward": [[0, 1, 5]]}]
    features = [[0, 0], [1, 1], [2, 2 + Fraction(1, 10**9)]]
    case = lemmalab.case("networked-mdp", P=[[[1]] * 3], agent=agents, features=features, learning={"steps": 10**4})
    found = verdict(case, "marl.critic-limit")
    assert (found.word, "floating point" in found.reason) == ("inconclusive", True)
