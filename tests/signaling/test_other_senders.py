"""Online signaling, several senders and cheap talk."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import lemmalab


def online(rounds, **keys):
    kinds = [{"name": "a", "Q": [[1, 0]], "R": 1}, {"name": "b", "Q": [[0, 3]], "R": 1}]
    keys = {"Sigma": np.eye(2), "QS": [[1, 1]], "RS": 1, "receiver_type": kinds, **keys}
    return lemmalab.case("online-signaling", rounds=rounds, **keys)


def words(case, *claims):
    return [each.verdict.word for each in lemmalab.check(case, claims or None)]


def test_the_online_example():
    solved = lemmalab.solve(online(100))
    found = [solved[name] for name in ("G", "best_fixed_cost", "regret", "regret_bound")]
    assert found == pytest.approx([5.196152423, 26.39320225, 19.93391583, 36.74234614], rel=1e-9)


def test_online_with_a_singular_covariance_against_numpy():
    F, sequence, N = np.array([[1.0], [2]]), ["a", "b", "b"], 50
    C = {
        name: ((K @ F) ** 2 - 2 * (K @ F) * F.sum()).item()
        for name, K in (("a", np.array([[1, 0]])), ("b", np.array([[0, 4]])))
    }
    costs, T, paid = [C[sequence[t % 3]] for t in range(N)], 0.5, 0
    for c in costs:
        paid, T = paid + c * T, np.clip(T - c / (2 * max(map(abs, C.values())) * np.sqrt(N)), 0, 1)
    kinds = [{"name": "a", "Q": [[1, 0]], "R": 1}, {"name": "b", "Q": [[0, 4]], "R": 1}]
    solved = lemmalab.solve(online(N, Sigma=F @ F.T, sequence=sequence, receiver_type=kinds))
    assert solved["regret"] == pytest.approx(paid - min(sum(costs), 0), rel=1e-12)


def test_bandit_feedback_needs_room_to_explore():
    assert [words(online(rounds)) for rounds in (71, 72)] == [
        ["certified", "not-applicable"],
        ["certified", "supported"],
    ]


def test_a_long_run_is_only_supported():
    assert words(online(30_000), "sit.online-full-regret") == ["supported"]


def test_nothing_to_learn():
    assert words(online(10, Sigma=np.zeros((2, 2)))) == ["certified", "supported"]


def test_the_figure_and_the_rate(cli, tmp_path):
    assert cli("run", "alternating-types", "--rounds", 300, "--runs", 3, "--out", tmp_path).code == 0
    assert (tmp_path / "alternating-types.run.png").stat().st_size
    ran = cli("sweep", "alternating-types", "--vary", "rounds=100,400", "--json")
    assert [trend["rates"]["bound"] for trend in ran.json["trends"]] == pytest.approx([0.5, 0.75])


def senders(*signals):
    tables = [{"name": f"s{i}", "Q": [[1, i + 1]], "R": 1, "L": L} for i, L in enumerate(signals)]
    return lemmalab.case("multi-sender-signaling", Sigma=np.eye(2), QR=[[1, 0]], RR=1, sender=tables)


def test_a_deviation_that_is_shown_saves_what_is_claimed():
    silent = [[0, 0]]
    (result,) = lemmalab.check(senders(silent, silent), "sit.senders-equilibrium")
    assert (result.verdict.word, float(result.verdict.headline.observed)) == (
        "refuted",
        pytest.approx((1 + 5**0.5) / 2),
    )
    after = lemmalab.solve(senders(result.witness["L"], silent))
    assert after["sender_cost"]["s0"] == pytest.approx((3 - 5**0.5) / 2)


def test_full_disclosure_needs_two_senders():
    assert words(senders(np.eye(2), np.eye(2))) == ["certified", "proved", "certified"]
    assert words(senders(np.eye(2))) == ["refuted", "not-applicable", "not-applicable"]


@pytest.mark.parametrize(("bias", "most"), [("1/4", 1), ("1/12", 2), ("-1/13", 3), ("0.001", 22), (5, 1)])
def test_cheap_talk(bias, most):
    solved, b = lemmalab.solve(lemmalab.case("cheap-talk", bias=bias)), float(Fraction(bias))
    cuts, actions = solved["boundaries"], solved["actions"]
    assert (solved["max_intervals"], cuts[0], cuts[-1], (np.diff(cuts) > 0).all()) == (most, 0, 1, True)
    assert (actions[:-1] - cuts[1:-1] - b) ** 2 == pytest.approx((actions[1:] - cuts[1:-1] - b) ** 2)
    cost = sum(
        np.mean((u - np.linspace(low, high, 10**5) - b) ** 2) * (high - low)
        for u, (low, high) in zip(actions, pairwise(cuts), strict=True)
    )
    assert solved["sender_costs"][-1] == pytest.approx(cost, rel=1e-4)


@pytest.mark.parametrize("bias", [0, "1e-30"])
def test_a_bias_too_small(bias):
    with pytest.raises(lemmalab.InvalidInput, match="bias: is"):
        lemmalab.case("cheap-talk", bias=bias)
