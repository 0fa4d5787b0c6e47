"""Gaps and the decision on a potential, against enumeration in floats."""

from fractions import Fraction

import numpy as np
import pytest
from markov_oracles import Game, bundled, dense_case, laws, numbers, verdict
from scipy.optimize import linprog

import lemmalab
from lemmalab.verify.families.markov_games import instances
from lemmalab.verify.families.markov_games.games import potential
from lemmalab.verify.files.case_files import parse_case


def drawn(count, seed=1):
    rng = np.random.default_rng(seed)
    return [parse_case({"model": "markov-game", **instances.markov_game(rng, 0.9)}, "random") for _ in range(count)]


def cycle_sum(game, witness, names):
    (i, j), total = map(names.index, witness["players"]), 0
    for moved, sign in (((), 1), ((i,), -1), ((j,), -1), ((i, j), 1)):
        policy = [numbers(witness["deviations" if k in moved else "policies"][name]) for k, name in enumerate(names)]
        total += sign * (game.values(policy)[i] - game.values(policy)[j])[witness["state"]]
    return total


def test_gaps_decisions_and_their_witnesses():
    rng, seen = np.random.default_rng(0), set()
    for case in drawn(30):
        game, found = Game(case.document()), verdict(case, "mpg.is-potential")
        gap = verdict(case, "mpg.nash").headline.observed
        assert float(gap) == pytest.approx(game.nash_gap(game.policy), abs=1e-10)
        assert found.word == ("certified" if game.largest_cycle(rng) < 1e-10 else "refuted")
        seen.add(found.word)
        if found.word == "refuted":
            total = cycle_sum(game, found.witness, [player.name for player in case.data.player])
            assert total == pytest.approx(float(Fraction(found.witness["four-cycle sum"])), rel=1e-5)
        else:
            game.rewards = game.rewards - numbers(found.witness["potential"])
            assert game.nash_gap([rng.dirichlet(np.ones(count), game.S) for count in game.actions]) < 1e-10
    assert seen == {"certified", "refuted"}


def test_span_and_mismatch():
    rng = np.random.default_rng(2)
    P, reward = laws(rng, 3, 6, 3), rng.integers(-5, 5, (3, 6))
    case = dense_case("0.9", P, [reward] * 2, (3, 2))
    game, solved = Game(case.document()), lemmalab.solve(case).quantities
    shaping, one = (np.eye(3)[:, None] - 0.9 * game.P).reshape(18, 3), np.ones((18, 1))
    rows = np.block([[shaping, -one, 0 * one], [-shaping, 0 * one, one]])
    least = linprog([0, 0, 0, 1, -1], rows, np.concatenate([-reward.ravel(), reward.ravel()]), bounds=(None, None))
    assert solved["phi_span"] == pytest.approx(least.fun)
    chains = (game.P[range(3), choice] for choice in np.ndindex(6, 6, 6))
    visits = np.max([0.1 * game.rho @ np.linalg.inv(np.eye(3) - 0.9 * chain) for chain in chains], axis=0)
    assert (solved["kappa_tilde"], solved["kappa"]) == pytest.approx((visits.sum(), 3 * visits.max()))


def two_worlds(flaw=0):
    """A team in states 0 and 1, and in the closed state 2 a potential game whose rewards differ."""
    rng, P = np.random.default_rng(3), np.zeros((3, 8, 3), dtype=object)
    P[:2, :, :2], P[2, :, 2] = laws(rng, 2, 8, 2), 1
    rewards = np.stack([rng.integers(-3, 4, (3, 8))] * 3).astype(object)
    rewards[0, 2] += np.arange(8) % 4
    rewards[2, 0, 7] += flaw
    return dense_case("1/2", P, rewards, (2, 2, 2))


def test_the_finite_test_passes_and_fails_exactly():
    assert "exactly" in verdict(two_worlds(), "mpg.is-potential").reason
    assert verdict(two_worlds(), "mpg.is-potential").word == "certified"
    assert verdict(two_worlds(Fraction(1, 10**60)), "mpg.is-potential").word == "refuted"


def test_past_its_limit_the_test_only_supports(monkeypatch):
    monkeypatch.setattr(potential, "MOST_TESTS", 0)
    for claim in ("mpg.is-potential", "mpg.regret-kl", "mpg.improvement-euclidean"):
        assert verdict(two_worlds(), claim).word == "supported"
    assert verdict(two_worlds(1), "mpg.is-potential").word == "refuted"


def test_a_flaw_that_only_mixed_opponents_show_is_found_among_three_players():
    document = bundled("pure-cycles-miss").document()
    # A bystander comes first, so the quick search for a cycle, which takes the first pair, finds none.
    P, rewards = np.tile(document["P"], (1, 2, 1)), [np.tile(each["reward"], 2) for each in document["player"]]
    case = dense_case("1/2", P, [rewards[1], *rewards], (2, 2, 2))
    assert verdict(case, "mpg.pure-cycles-suffice").word == "refuted"


def test_the_printed_test_has_its_terms_swapped():
    wrong = verdict(bundled("nash-sign-slip"), "mpg.nash-as-printed")
    assert (wrong.word, wrong.headline.observed, wrong.headline.bound) == ("refuted", 1, 0)
    players = [{**each, "policy": [[0, 1]]} for each in bundled("nash-sign-slip").document()["player"]]
    equilibrium = verdict(bundled("nash-sign-slip", player=players), "mpg.nash-as-printed").headline
    assert (equilibrium.observed, equilibrium.bound) == (0, 1)


def test_a_policy_of_ones_own_is_asked_for_by_epsilon():
    assert "mpg.nash" not in [result.claim for result in lemmalab.check(bundled("potential-stages-not-mpg"))]
    exact, short = (lemmalab.check(bundled("potential-stages-not-mpg", epsilon=x))[0] for x in ("1.8", "1.799"))
    assert (exact.claim, exact.verdict.word, short.verdict.word, short.miss) == ("mpg.nash", "certified", "refuted", 1)
    assert (short.witness["player"], short.witness["best response"][0]) == ("avoider", 1)
