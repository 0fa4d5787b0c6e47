"""Zero-sum games, correlated equilibria, networked learning and mean-field games."""

from fractions import Fraction

import numpy as np
import pytest
from flint import ctx
from markov_oracles import Game, bundled, dense_case, laws, numbers, verdict
from scipy.optimize import fsolve, linprog

import lemmalab
from lemmalab.theory.families.markov_games import competition
from lemmalab.verify.engine.instance import Instance


def matrix_game(first, second, **keys):
    return dense_case(
        0, [[[1]] * np.size(first)], [np.reshape(each, (1, -1)) for each in (first, second)], np.shape(first), **keys
    )


def matrix_value(payoff):
    rows, columns = payoff.shape
    constraints = {"A_eq": [[1] * rows + [0]], "b_eq": [1], "bounds": [(0, None)] * rows + [(None, None)]}
    return -linprog(
        [0] * rows + [-1], np.hstack([-payoff.T, np.ones((columns, 1))]), np.zeros(columns), **constraints
    ).fun


def test_shapley_value_against_value_iteration():
    rng = np.random.default_rng(0)
    reward = rng.integers(-5, 6, (3, 12))
    case = dense_case("1/4", laws(rng, 3, 12, 3), [reward, -reward], (3, 4))
    game, values = Game(case.document()), np.zeros(3)
    for _ in range(18):
        values = np.array([matrix_value(q.reshape(3, 4)) for q in reward + game.P @ values / 4])
    np.testing.assert_allclose(lemmalab.solve(case).quantities["shapley_value"], values, atol=1e-8)


def test_an_optimal_policy_attains_the_enclosure():
    payoff = np.array([[0, -5, 10], [5, 0, -1], [-10, 1, 0]], dtype=object) * Fraction(1, 20)
    case = matrix_game(payoff, -payoff, policies=[[["1/16", "10/16", "5/16"]]] * 2)
    solved = lemmalab.solve(case).quantities
    assert (solved["shapley_value"].tolist(), solved["ce_welfare"].tolist(), solved["nash_gap"]) == ([0], [0, 0], 0)
    assert verdict(case, "marl.shapley-value").word == "certified"


def test_least_squares_can_diverge_and_the_bound_follows_it():
    fit = {"K": 20, "features": [[1], [2]], "start": [[1], [2]]}
    found = verdict(dense_case("0.9", [[[0, 1]]] * 2, np.zeros((2, 2, 1), int), (1, 1), fitted_q=fit), "marl.fitted-q")
    assert (found.word, float(found.comparisons[0].observed)) == ("certified", pytest.approx(2 * (6 * 0.9 / 5) ** 20))


def test_more_mixing_and_samples_bring_fitted_q_nearer():
    P = [[["1/2", "1/2"]] * 4] * 2
    errors = [
        verdict(bundled("shapley-irrational", P=P, fitted_q=fit), "marl.fitted-q").comparisons[0].observed
        for fit in ({"mixings": 1}, {"mixings": 40, "samples": 4}, {"mixings": 40, "K": 30})
    ]
    assert errors[0] > errors[1] > 1e-3 > 1e-6 > errors[2]


@pytest.mark.parametrize(
    ("payoff", "ends"), [([[0, 4], [1, 3]], [10 / 3, 16 / 3]), ([[0, 0, 1], [1, 0, 0], [0, 1, 0]], [2 / 3, 1])]
)
def test_welfare_ranges(payoff, ends):
    solved = lemmalab.solve(matrix_game(payoff, np.transpose(payoff))).quantities
    np.testing.assert_allclose([solved["ce_welfare"], solved["cce_welfare"]], [ends, ends])


def test_a_coarse_equilibrium_need_not_be_correlated():
    # Rock, paper, scissors, where a tie pays both a half. Whoever is told to tie would rather win.
    payoff = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) + np.eye(3, dtype=int) * Fraction(1, 2)
    solved = lemmalab.solve(matrix_game(payoff, payoff.T)).quantities
    assert solved["cce_welfare"][1] == 1 > solved["ce_welfare"][1]
    diagonal = [[Fraction(int(k % 4 == 0), 3) for k in range(9)]]
    assert verdict(matrix_game(payoff, payoff.T, joint_policy=diagonal), "marl.coarse-correlated").word == "certified"


def test_hedge_in_shapleys_game():
    case = bundled("shapley-cycle", pmd={"T": 20000, "eta_kl": "0.05"})
    coarse, fine = (each.verdict for each in lemmalab.check(case, ["marl.no-regret-cce", "marl.no-regret-ce"]))
    assert (coarse.word, fine.word) == ("certified", "refuted")
    assert (round(float(coarse.headline.observed), 3), round(float(fine.headline.observed), 2)) == (0.002, 0.10)
    assert verdict(bundled("shapley-cycle", pmd={}), "marl.no-regret-ce").word == "refuted"


def test_the_cce_violation_is_the_external_regret():
    rng, actions = np.random.default_rng(1), (2, 3, 2)
    case = dense_case(0, [[[1]] * 12], rng.integers(5, size=(3, 1, 12)), actions, pmd={"T": 30, "eta_kl": "0.2"})
    game = Game(case.document())
    policy, regrets = game.policy, [0, 0, 0]
    for _ in range(30):
        q = [game.q(policy, k) for k in range(3)]
        regrets = [total + own - (law * own).sum() for total, own, law in zip(regrets, q, policy, strict=True)]
        policy = [law * np.exp(0.2 * own) / (law * np.exp(0.2 * own)).sum() for law, own in zip(policy, q, strict=True)]
    with ctx.workprec(128):
        assert float(Instance(case).view[competition.cce_violation]) == pytest.approx(max(map(np.max, regrets)) / 30)


def test_the_gradient_on_a_periodic_chain_against_differences():
    rng, P = np.random.default_rng(2), np.zeros((3, 6, 3), dtype=object)
    P[0, :, 1:], P[1:, :, 0] = laws(rng, 6, 2), 1
    agents = [
        {"name": name, "actions": n, "reward": rng.integers(9, size=(3, 6)), "policy": laws(rng, 3, n)}
        for name, n in (("a", 3), ("b", 2))
    ]
    case = lemmalab.case("networked-mdp", P=P, agent=agents)
    game = Game({**case.document(), "gamma": 0, "player": case.document()["agent"]})

    def average(shift):
        tilted = game.policy[0] * np.exp(shift)
        law = game.law([tilted / tilted.sum(1, keepdims=True), game.policy[1]])
        lazy = np.linalg.matrix_power((np.eye(3) + np.einsum("sa,sat->st", law, game.P)) / 2, 200)
        return lazy[0] @ (law * game.rewards.mean(0)).sum(1)

    slopes = [(average(1e-5 * unit) - average(-1e-5 * unit)) / 2e-5 for unit in np.eye(9).reshape(9, 3, 3)]
    np.testing.assert_allclose(lemmalab.solve(case).quantities["policy_gradient"]["a"].ravel(), slopes, atol=1e-8)
    assert {verdict(case, claim).word for claim in ("marl.policy-gradient", "marl.actor-unbiased")} == {"certified"}


@pytest.mark.parametrize(
    ("steps", "word"),
    [
        (("0.65", 0, "0.85", 0), "certified"),
        (("0.5", 0, "0.85", 0), "refuted"),
        (("0.85", 0, "0.65", 0), "refuted"),
        (("0.5", "0.6", 1, 1), "certified"),
        (("0.5", "0.5", 1, 1), "refuted"),
        ((1, 0, 1, "1.1"), "refuted"),
        ((1, 0, 1, 0), "refuted"),
    ],
)
def test_step_sizes(steps, word):
    learning = dict(zip(("p_omega", "q_omega", "p_theta", "q_theta"), steps, strict=True))
    assert verdict(bundled("consensus-critic", learning=learning), "marl.step-sizes").word == word


def test_lopsided_critics_really_reach_the_weighted_limit(cli):
    # The weights are (2/3, 1/3), so action 1 leads by 2/3 - 1/3; for the mean reward it leads by nothing.
    assert lemmalab.solve(bundled("lopsided-consensus")).quantities["critic_limit"] == pytest.approx([1 / 3])
    summary = cli("run", "lopsided-consensus", "--runs", 1, "--json").json["experiments"][0]["summary"]
    assert summary["consensus error"] < 0.01


def test_gossip_needs_only_its_mean_to_mix():
    half = Fraction(1, 2)
    pairs = [[[half, half, 0], [half, half, 0], [0, 0, 1]], [[1, 0, 0], [0, half, half], [0, half, half]]]
    case = bundled("consensus-critic", C=pairs)
    rate = np.linalg.norm(np.mean([C.T @ (np.eye(3) - 1 / 3) @ C for C in numbers(pairs)], axis=0), 2)
    assert lemmalab.solve(case).quantities["consensus_rate"] == pytest.approx(rate)
    assert verdict(case, "marl.consensus-critic").word == "supported"
    assert verdict(bundled("consensus-critic", C=pairs[0]), "marl.consensus-critic").word == "not-applicable"


@pytest.mark.parametrize(
    "changes", [{"features": np.eye(16, dtype=int).tolist()}, {"C": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}]
)
def test_no_limit_with_full_features_or_periodic_mixing(changes):
    case = bundled("consensus-critic", **changes)
    assert {"critic_limit", "actor_drift"} <= set(lemmalab.solve(case).absent)
    assert verdict(case, "marl.one-entry").word == "not-applicable"


@pytest.mark.parametrize(("step", "claim"), [("a_omega", "marl.critic-limit"), ("a_theta", "marl.actor-critic")])
def test_a_run_that_has_not_arrived_shows_nothing(step, claim):
    assert verdict(bundled("consensus-critic", learning={step: "1e-6", "steps": 10**6}), claim).word == "inconclusive"


def test_a_run_goes_on_only_if_its_length_is_left_open():
    def judged(**keys):
        return verdict(bundled("consensus-critic", learning={"a_omega": "0.055", **keys}), "marl.critic-limit")

    assert (judged().word, judged(steps=10**6).word) == ("supported", "inconclusive")


def test_lazy_gradients_are_enclosed_on_a_chain_too_large_for_rationals():
    rng = np.random.default_rng(0)
    agents = [{"name": name, "actions": 3, "reward": rng.random((20, 9))} for name in "ab"]
    case = lemmalab.case("networked-mdp", P=rng.dirichlet(np.ones(20), (20, 9)), agent=agents, lazy={"K": 3})
    assert verdict(case, "marl.lazy-gradient").word == "certified"


def test_messages_are_counted():
    shown = verdict(bundled("consensus-critic", learning={"steps": 200_000}), "marl.one-entry").headline.shown
    assert (shown["numbers_sent_one_entry"], shown["numbers_sent_consensus"]) == (4 * 200_000, 4 * 3 * 200_000)
    eager, lazy = (verdict(bundled("consensus-critic", lazy={"xi": xi}), "marl.lazy-gradient") for xi in (0, "1/2"))
    assert eager.headline.shown["uploads"] == 3 * 30 > lazy.headline.shown["uploads"]


@pytest.mark.parametrize("lazy", [{"smoothness": "1e-4"}, {"smoothness": 1, "alpha": "0.6"}])
def test_lazy_gradients_need_their_hypotheses(lazy):
    assert verdict(bundled("consensus-critic", lazy=lazy), "marl.lazy-gradient").word == "not-applicable"


def test_the_mean_field_against_a_root_finder():
    rng = np.random.default_rng(3)
    P, reward, G = (laws(rng, 4, 3, 4) + Fraction(1, 4)) / 2, rng.random((4, 3)), rng.uniform(-0.2, 0.2, (4, 4))
    solved = lemmalab.solve(
        lemmalab.case("tabular-mfg", gamma="0.6", temperature="0.4", P=P, reward=reward, coupling=G)
    )
    P = P.astype(float)

    def residual(mu):
        q = reward
        for _ in range(80):
            q = reward + (G @ mu)[:, None] + 0.6 * P @ q.max(1)
        policy = np.exp(q / 0.4) / np.exp(q / 0.4).sum(1, keepdims=True)
        return np.einsum("s,sa,sat->t", mu / mu.sum(), policy, P) - mu

    np.testing.assert_allclose(solved.quantities["mean_field"], fsolve(residual, np.full(4, 0.25)), atol=1e-9)


def test_with_no_contraction_there_is_only_q():
    case = bundled("crowd-averse-mfg", temperature="0.4")
    assert lemmalab.solve(case).quantities == {"contraction": 1}
    assert [each.verdict.word for each in lemmalab.check(case)] == ["refuted", "not-applicable", "not-applicable"]
