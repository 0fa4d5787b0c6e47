"""Tables from files, and the messages for bad data."""

import json

import numpy as np
import pytest
from markov_oracles import bundled, numbers

import lemmalab

_ONE_PLAYER = 'model = "markov-game"\ngamma = 0.5\nP = {P}\n[[player]]\nname = "a"\nactions = 2\nreward = {reward}\n'


def player(**keys):
    return [
        {**bundled("shapley-irrational").document()["player"][0], **keys},
        {"name": "b", "actions": 2, "reward": [[0] * 4] * 2},
    ]


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        (
            "shapley-cycle",
            {"player": [{"name": "a", "actions": 9, "reward": [[0] * 9], "policy": [["0.111"] * 9]}]},
            '["1/9", "1/9"',
        ),
        (
            "crowd-averse-mfg",
            {"P": [[["0.333"] * 3] * 2] * 3},
            "row [0][0] sums to 0.999, not to 1; decimals are read exactly, "
            'so write fractions in quotes: ["1/3", "1/3", "1/3"]',
        ),
        ("shapley-irrational", {"rho": ["0.3333333333333333", "0.6666666666666666"]}, "rho: sums to 1 - 1e-16"),
        ("shapley-irrational", {"P": [[[1, 0]] * 4, [[1, 0]] * 3 + [[2, -1]]]}, "P: row [1][3] has a negative entry"),
        ("shapley-irrational", {"P": [[[1, 0]] * 4, [[1, 0]] * 3 + [[1]]]}, "row [1][3] must be a list of 2 entries"),
        ("shapley-irrational", {"P": [[[1, 0]] * 3] * 2}, "has the shape 2 by 3 by 2, but must have 2 by 4 by 2"),
        ("shapley-irrational", {"P": [[1, 0]] * 2}, "[state][joint action][next state]"),
        ("shapley-irrational", {"P": []}, "is empty"),
        ("shapley-irrational", {"player": []}, "add a [[player]]"),
        ("shapley-irrational", {"gamma": 1}, "gamma: must be at least 0 and below 1"),
        (
            "shapley-irrational",
            {"player": player(reward=[[0, 0, "x", 0], [0] * 4])},
            "entry [0][2]: 'x' is not a number",
        ),
        (
            "shapley-irrational",
            {"player": player(policy=[["1/2", "1/2"], [1, 0]]), "pmd": {"eta_kl": 1}},
            "action 1 the probability 0 in state 1",
        ),
        ("shapley-irrational", {"fitted_q": {"C": [[1, 0], [1, 0]]}}, "column 0 does not sum to 1"),
        ("shapley-irrational", {"fitted_q": {"rewards": [[[0] * 4] * 2]}}, "exact mean"),
        (
            "shapley-irrational",
            {"player": [{"name": str(k), "actions": 2, "reward": 0} for k in range(1000)]},
            "congestion-game",
        ),
        (
            "shapley-irrational",
            {"player": [{"name": str(k), "actions": 1000, "reward": 0} for k in range(3)]},
            "congestion-game",
        ),
        ("consensus-critic", {"P": [[["1/2", "1/2"]] * 8, [[0, 1]] * 8]}, "state 0 cannot be reached from state 1"),
        (
            "lopsided-consensus",
            {"agent": [{"name": "a", "actions": 2, "reward": [[0, 1]], "policy": [[0, 1]]}]},
            "in state 0",
        ),
        ("consensus-critic", {"learning": {"entry_chances": [1, 0, 0]}}, "a positive entry for each column"),
        ("thousand-volunteers", {"threshold": [1, 1]}, "P_over: is missing"),
        ("thousand-volunteers", {"threshold": [400, 400], "P_over": [[0, 1]] * 2}, "in state 0, the joint law"),
        ("thousand-volunteers", {"facilities": 2}, "a list for each state and facility"),
        ("distancing-eight", {"threshold": 4}, "one for each state"),
    ],
)
def test_messages(name, changes, words):
    with pytest.raises(lemmalab.InvalidInput) as raised:
        bundled(name, **changes)
    assert words in str(raised.value)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_rounded_rows_of_a_binary_file_are_normalised(kind, cli, tmp_path):
    P, reward = np.random.default_rng(0).dirichlet(np.ones(3), (3, 2)).astype(kind), np.arange(6).reshape(3, 2)
    np.savez(tmp_path / "game.npz", P=P, r=reward)
    text = _ONE_PLAYER.format(P='{file = "game.npz", name = "P"}', reward='{file = "game.npz", name = "r"}')
    (tmp_path / "case.toml").write_text(text)
    expected = np.linalg.solve(np.eye(3) - P.mean(1) / 2, reward.mean(1))
    np.testing.assert_allclose(lemmalab.solve(tmp_path / "case.toml").quantities["value"]["a"], expected, rtol=1e-6)
    ran = cli("check", tmp_path / "case.toml", "--claim", "mpg.regret-kl", "--json", "--out", tmp_path / "out")
    assert "normalised" in json.dumps(ran.json["results"][0]["scope"])
    assert cli("recheck", tmp_path / "out").code == 0


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (np.full((1, 2, 1), 0.999), "row [0][0] sums to 0.999"),
        (np.full((1, 2, 1), np.nan), "entry [0][0][0]: nan is not a finite number"),
        (np.ones((1, 2, 1), complex), "not of real numbers"),
        (np.ones((1, 2, 1), object), "P.npy"),
        (np.ones((1500, 1, 1500), np.int8), "congestion-game"),
    ],
)
def test_bad_binary_files(table, words, cli, tmp_path):
    np.save(tmp_path / "P.npy", table)
    (tmp_path / "case.toml").write_text(_ONE_PLAYER.format(P='{file = "P.npy"}', reward="[[0, 1]]"))
    ran = cli("solve", tmp_path / "case.toml")
    assert ran.code == 2
    assert words in " ".join(ran.err.split())


def test_weights_in_floats_stay_doubly_stochastic():
    rng = np.random.default_rng(0)
    mixture = sum(weight * np.eye(3)[rng.permutation(3)] for weight in rng.dirichlet(np.ones(5)))
    for C in (np.array([[2, 1, 0], [1, 1, 1], [0, 1, 2]]) / 3, mixture):
        keys = {key: value for key, value in bundled("consensus-critic").document().items() if key != "model"}
        case = lemmalab.case("networked-mdp", **{**keys, "C": C})
        assert [*case.data.C.sum(0), *case.data.C.sum(1)] == [1] * 6
        assert np.abs(numbers(case.document()["C"]) - C).max() < 1e-15
        (result,) = lemmalab.check(case, "marl.rest-point")
        assert result.verdict.word == "certified"
        assert "binary rounding alone" in " ".join(result.scope)


def test_a_run_with_no_regret_at_all_has_a_figure(cli, tmp_path):
    (path := tmp_path / "flat.toml").write_text(_ONE_PLAYER.format(P="[[[1], [1]]]", reward="[[1, 1]]"))
    assert cli("run", path, "--runs", 1, "--out", tmp_path).code == 0
