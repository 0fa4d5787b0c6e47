"""Mirror descent and the structured form, against plain runs and written-out tables."""

from fractions import Fraction

import numpy as np
import pytest
from markov_oracles import Game, bundled, dense_case, laws, numbers, verdict, written_out

import lemmalab
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, KL
from lemmalab.verify.families.markov_games import instances, precision
from lemmalab.verify.families.markov_games.games import load_distributions, runs, volunteers
from lemmalab.verify.files.case_files import parse_case


def volunteer_game(count, policy=None, **keys):
    population = [{"name": "all", "count": count, **({"policy": policy} if policy else {})}]
    keys = {"reward_table": [[[0], [1, -1, 0]]], **keys}
    return lemmalab.case("congestion-game", gamma=0, facilities=2, P=[[1]], population=population, **keys)


@pytest.mark.parametrize("method", ["kl", "euclidean"])
def test_regret_of_three_unequal_players(method):
    rng, actions = np.random.default_rng(4), (2, 3, 2)
    policies = [laws(rng, 2, count) for count in actions]
    pmd = {"T": 6, f"eta_{method}": "0.3"}
    case = dense_case("0.7", laws(rng, 2, 12, 2), rng.integers(-3, 4, (3, 2, 12)), actions, policies, pmd=pmd)
    solved = lemmalab.solve(case)
    assert solved.quantities[f"nash_regret_{method}"] == pytest.approx(Game(case.document()).regret(method, 0.3, 6))
    assert {f"regret_bound_{method}", "nash_regret_kl" if method != "kl" else "nash_regret_euclidean"} <= set(
        solved.absent
    )


@pytest.mark.parametrize(("method", "last_vacuous"), [("kl", 219), ("euclidean", 848)])
def test_where_the_bounds_stop_being_vacuous(method, last_vacuous):
    found = [verdict(bundled("shaped-team", pmd={"T": last_vacuous + k}), f"mpg.regret-{method}") for k in (0, 2)]
    assert [(each.word, each.vacuous) for each in found] == [("certified", True), ("certified", False)]


def test_a_long_step_keeps_the_improvement_and_loses_the_bound():
    case = bundled("shaped-team", pmd={"T": 10, "eta_kl": 1000, "eta_euclidean": 1000})
    for method in ("kl", "euclidean"):
        assert verdict(case, f"mpg.improvement-{method}").word == "certified"
        assert verdict(case, f"mpg.regret-{method}").word == "not-applicable"


def test_a_run_too_long_to_enclose_is_only_supported(monkeypatch):
    case = bundled("shaped-team", pmd={"T": 60})
    enclosed = verdict(case, "mpg.regret-kl")
    monkeypatch.setattr(runs._run, "__defaults__", (precision.MOST_WORK // 10**4,))
    floating = verdict(case, "mpg.regret-kl")
    assert (enclosed.word, floating.word) == ("certified", "supported")
    assert float(floating.headline.ratio) == pytest.approx(float(enclosed.headline.ratio))
    assert {verdict(case, f"mpg.improvement-{method}").word for method in ("kl", "euclidean")} == {"supported"}


def test_ties_count_in_c_and_only_a_proved_mass_in_the_certificate():
    case = dense_case(0, [[[1]] * 3], [[[1, 1, 0]]], (3,), pmd={"T": 1, "eta_kl": 1})
    solved, mass = lemmalab.solve(case), np.e / (2 * np.e + 1)
    assert (solved.quantities["c"], solved.radii["c"]) == (pytest.approx(2 * mass), None)
    assert float(verdict(case, "mpg.regret-kl").headline.bound) == pytest.approx(np.sqrt(2 / mass))


def test_the_structured_form_equals_the_written_out_game():
    rng, decided = np.random.default_rng(7), set()
    documents = (instances.congestion_game(rng, 0.6) for _ in range(60))
    for document in [each for each in documents if sum(own["count"] for own in each["population"]) <= 4]:
        pmd = {"T": 2, "eta_kl": "1/5", "eta_euclidean": "1/50"}
        ours = lemmalab.solve(parse_case({**document, "model": "congestion-game", "pmd": pmd}, "structured")).quantities
        dense = lemmalab.solve(parse_case({**written_out(document), "pmd": pmd}, "dense")).quantities
        for name in {"nash_gap", "is_mpg", "nash_regret_kl", "nash_regret_euclidean"} | (
            {"phi_span", "kappa"} & set(ours)
        ):
            assert ours[name] == pytest.approx(dense[name]), name
        decided.add(("threshold" in document, ours["is_mpg"]))
    assert decided == {(False, 1), (True, 1), (True, 0)}


@pytest.mark.parametrize("counts", [(6,), (1, 2, 3)])
@pytest.mark.parametrize("threshold", range(7))
def test_overload_against_enumeration(counts, threshold):
    policy = np.random.default_rng(0).dirichlet(np.ones(3), len(counts))
    players, expected = np.repeat(policy, counts, axis=0), np.zeros_like(policy)
    for picks in np.ndindex(*[3] * 6):
        for group, own in enumerate(np.cumsum(counts) - 1):
            chance = np.delete(players[range(6), picks], own).prod()
            expected[group, picks[own]] += chance * (np.bincount(picks).max() > threshold)
    np.testing.assert_allclose(load_distributions.overload(policy, counts, threshold), expected, atol=1e-13)


@pytest.mark.parametrize(("groups", "most", "length"), [(70, 1, 70), (65, 1, 3), (49, 3, 40), (7, 4, 50)])
def test_load_laws_against_one_player_at_a_time(groups, most, length):
    rng = np.random.default_rng(groups)
    p, counts, weights = rng.random(groups) ** 4, rng.integers(1, most + 1, groups), rng.normal(size=length)
    p[:2], expected = (0, 1), []
    for own in np.cumsum(counts) - 1:
        law = np.eye(1, length)[0]
        for chance in np.delete(np.repeat(p, counts), own):
            law = (1 - chance) * law + chance * np.append(0, law[:-1])
        expected.append(law @ weights)
    np.testing.assert_allclose(
        load_distributions.of_others(1 - p, p, counts.tolist(), weights), expected, rtol=1e-10, atol=1e-100
    )


def test_the_four_cycle_of_the_distancing_game_is_one_of_the_written_out_game():
    population = [{"name": "all", "count": 5, "policy": [["1/4"] * 4] * 2}]
    case = bundled("distancing-eight", population=population, threshold=[3, 2], reward_table=[[[0]] * 4] * 2)
    witness, game, total = verdict(case, "mpg.is-potential").witness, Game(written_out(case.document())), 0
    crowd = np.eye(4)[np.array([np.repeat(range(4), row) for row in witness["loads of the others, by state"]]).T]
    for first, second in np.ndindex(2, 2):
        pair = zip((first, second), witness["players"], strict=True)
        values = game.values([*(numbers(witness[("policies", "deviations")[k]][name]) for k, name in pair), *crowd])
        total += (-1) ** (first + second) * (values[0] - values[1])[witness["state"]]
    assert total == pytest.approx(float(Fraction(witness["four-cycle sum"])))


def test_a_flat_game_keeps_its_tiny_gap():
    # Staying out leads by (N/2 - 1) 2^-(N - 2), and half the mass is on the other action.
    assert lemmalab.solve(volunteer_game(1000)).quantities["nash_gap"] == pytest.approx(499 / 2**999, rel=1e-12, abs=0)


@pytest.mark.parametrize("N", [2, 4, 64, 1000])
def test_measured_thresholds(N):
    # The start is off the equilibrium by 1e-5 of it, and the measured step by about as much.
    assert volunteers.stable_step(EUCLIDEAN, N) == pytest.approx(4 / N / (1 - 1 / N) ** (N - 2), rel=1e-4)
    assert volunteers.stable_step(KL, N) == pytest.approx(2 / (1 - 1 / N) ** (N - 1), rel=1e-4)


@pytest.mark.parametrize(
    ("key", "eta", "needed"), [("euclidean", "1/1000", 981), ("kl", 1000**-0.5, 146), ("kl", 1, 5)]
)
def test_iterations_at_the_prescribed_steps_only_echo_them(key, eta, needed):
    # One relevant player among 1000 moves as she would alone, at the steps for 1000.
    cases = (
        dense_case(0, [[[1], [1]]], [[[0, 1]]], (2,), pmd={"T": T, f"eta_{key}": eta}) for T in (needed - 2, needed)
    )
    before, after = (lemmalab.solve(case).quantities[f"final_gap_{key}"] for case in cases)
    assert after <= 0.01 < before


def test_sweep_of_the_stable_steps(cli):
    ran = cli("sweep", "distancing-eight", "--vary", "N=100,1000", "--json")
    assert [trend["rates"]["observed"] for trend in ran.json["trends"]] == pytest.approx([0, -1], abs=0.02)


def test_a_known_four_cycle_of_the_distancing_game():
    def lead(first, second):
        picks = {"one": (first, 0, 1), "other": (second, 3, 1), "low": (0, 3, 3), "high": (3, 3, 3)}
        crowds = [
            {"name": name, "count": n, "policy": np.eye(4, dtype=int)[[a, b]].tolist()}
            for name, (a, b, n) in picks.items()
        ]
        value = lemmalab.solve(bundled("distancing-eight", population=crowds, pmd={})).quantities["value"]
        return value["one"][0] - value["other"][0]

    assert abs(lead(2, 2) - lead(3, 2) - lead(2, 3) + lead(3, 3)) == pytest.approx(4059)
