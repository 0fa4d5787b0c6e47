"""`lqr`, `lq-game` and `lq-zero-sum` in continuous time."""

import json

import carex
import control
import numpy as np
import pytest
import scipy.linalg

import lemmalab
from lemmalab.verify.errors import InvalidInput, NoSolution, Unresolved

ONES = {"time": "continuous", "A": 1, "B": 1, "Q": 1, "R": 1}
PLAYERS = [{"name": name, "B": 1, "Q": 1, "R": 3} for name in "ab"]
GAME = {"time": "continuous", "A": 1, "player": PLAYERS}
ZERO_SUM = {**ONES, "D": 1, "gamma": 2}


def solved(model, **keys):
    return lemmalab.solve(lemmalab.case(model, **keys))


def words(model, **keys):
    return {each.claim: each.verdict.word for each in lemmalab.check(lemmalab.case(model, **keys))}


def plant(seed, inputs):
    rng = np.random.default_rng(seed)
    return control.ss(rng.standard_normal((4, 4)), rng.standard_normal((4, inputs)), np.eye(4), 0)


@pytest.mark.parametrize("rate", [0, 0.5])
def test_the_regulator_is_python_controls(rate):
    system, N = plant(0, 2), np.full((4, 2), 0.1)
    K, P, _ = control.lqr(system.A - rate / 2 * np.eye(4), system.B, np.eye(4), np.eye(2), N)
    found = solved("lqr", system=system, Q=np.eye(4), R=np.eye(2), N=N, discount_rate=rate, K=1.1 * K)
    np.testing.assert_allclose(found["K"], K, rtol=1e-9)
    np.testing.assert_allclose(found["P"], P, rtol=1e-9)
    loss = control.lyap((system.A - rate / 2 * np.eye(4) - 1.1 * system.B @ K).T, K.T @ K / 100)
    assert found["epsilon"] == pytest.approx(np.linalg.eigvalsh(loss)[-1])
    assert "spectral_radius" not in found


def test_a_horizon_is_a_length():
    """For dx/dt = u at the cost x^2 + u^2, P is tanh T, and the gain 0 costs T."""
    found = solved("lqr", **{**ONES, "A": 0}, horizon="3/2", K=0)
    assert found["P"] == pytest.approx(np.tanh(1.5))
    assert found["epsilon"] == pytest.approx(1.5 - np.tanh(1.5))


@pytest.mark.parametrize("fastest", [0, 1e8])
def test_each_player_of_a_game_responds_best(fastest):
    system = plant(1, 2)
    system.A[0, 0] -= fastest
    players = [{"name": "a", "Q": np.eye(4), "R": 1}, {"name": "b", "Q": np.diag([1, 2, 3, 4]), "R": 2}]
    found = solved("lq-game", system=system, player=players)
    for i, (own, other) in enumerate((players, players[::-1])):
        A = system.A - system.B[:, [1 - i]] @ found["K"][other["name"]]
        best = carex.by_the_sign_function((A, system.B[:, [i]], own["Q"], [[own["R"]]]))
        np.testing.assert_allclose(found["P"][own["name"]], best, rtol=1e-8)


def test_a_rational_equilibrium_may_be_a_multiple_root():
    """With all data 1, the symmetric root of 2 P + 1 = 3 P^2 is where two other equilibria branch off."""
    keys = {**GAME, "player": [{**each, "R": 1} for each in PLAYERS]}
    assert solved("lq-game", **keys)["P"] == {"a": 1, "b": 1}
    assert words("lq-game", **keys)["nash.feedback-equilibrium"] == "certified"


def test_the_zero_sum_game_of_one_state():
    """P solves 2 P + 1 = (1 - 1 / gamma^2) P^2, and escapes to infinity at gamma = 1."""
    found, P = solved("lq-zero-sum", **ZERO_SUM), (1 + 1.75**0.5) / 0.75
    assert [found[key] for key in ("P", "K", "L", "risk_cost")] == pytest.approx([P, P, P / 4, P])
    assert found["gamma_star"] == pytest.approx(1, rel=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_with_no_control_the_breakdown_level_is_the_norm(seed):
    system = plant(seed, 2)
    A = system.A - (np.linalg.eigvals(system.A).real.max() + 0.1) * np.eye(4)
    found = solved("lq-zero-sum", time="continuous", A=A, B=np.zeros((4, 1)), D=system.B, Q=np.eye(4), R=1, gamma=1000)
    gains = np.linalg.solve(1j * np.linspace(0, 4, 20001)[:, None, None] * np.eye(4) - A, system.B[None])
    assert found["gamma_star"] == pytest.approx(np.linalg.norm(gains, 2, axis=(1, 2)).max(), rel=1e-6)


def test_a_system_with_disturbances_agrees_with_scipy():
    system = plant(2, 3)
    found = solved("lq-zero-sum", system=system, disturbances=1, Q=np.eye(4), R=np.eye(2), gamma=9)

    def root(gamma):
        return scipy.linalg.solve_continuous_are(system.A, system.B, np.eye(4), np.diag([1, 1, -(gamma**2)]))

    np.testing.assert_allclose(found["P"], root(9), rtol=1e-8)
    above, below = (np.linalg.eigvalsh(root(found["gamma_star"] * each))[0] for each in (1.0001, 0.9999))
    assert below < 0 < above


@pytest.mark.parametrize(
    ("model", "keys", "judged"),
    [
        ("lqr", {**ONES, "K": "2.4142"}, {"lq.given-gain": "certified"}),
        ("lqr", {**ONES, "K": 3}, {"lq.given-gain": "refuted"}),
        # This is the optimal gain of the same data in discrete time.
        ("lqr", {**ONES, "A": 2, "Q": 0, "K": 1.5, "tolerance": 0}, {"lq.given-gain": "refuted"}),
        ("lq-game", GAME, {"nash.feedback-equilibrium": "supported"}),
        (
            "lq-game",
            {**GAME, "player": [{**each, "K": 1.5} for each in PLAYERS]},
            {"nash.feedback-equilibrium": "supported", "nash.given-gains": "refuted"},
        ),
        ("lq-zero-sum", ZERO_SUM, {"lq.hinf-bound": "certified"}),
    ],
)
def test_claims_about_discrete_time_do_not_apply(model, keys, judged):
    found = words(model, **keys)
    assert len(found) > len(judged)
    assert {claim: word for claim, word in found.items() if word != "not-applicable"} == judged


def test_an_own_claim_is_judged_and_its_certificate_cannot_change_its_time(cli, tmp_path):
    claims = {"ours": "abs(trace(2 * P + 1 * Q - P @ P - discount_rate * P)) <= 1e-20", "theirs": "discount <= 1"}
    tables = "".join(f'[[claim]]\nid = "{name}"\nclaim = "{text}"\n' for name, text in claims.items())
    case = tmp_path / "case.toml"
    case.write_text(f'model = "lqr"\ntime = "continuous"\ndiscount_rate = 0.3\nA = 1\nB = 1\nQ = 1\nR = 1\n{tables}')
    verdicts = cli("check", case, "--json", "--out", tmp_path).verdicts
    assert (verdicts["ours"], verdicts["theirs"]) == ("certified", "inconclusive")
    assert cli("recheck", tmp_path / "case.ours.cert.json").code == 0

    cli("check", "lqr-slow-pole", "--claim", "lq.stabilizing-solution", "--out", tmp_path)
    path = tmp_path / "lqr-slow-pole.lq.stabilizing-solution.cert.json"
    forged = json.loads(path.read_text())
    path.write_text(json.dumps({**forged, "case": {**forged["case"], "time": "continuous"}}))
    assert "not-applicable" in cli("recheck", path).out


@pytest.mark.parametrize(
    ("model", "keys", "error", "cause"),
    [
        ("lqr", {**ONES, "discount": 0.9}, InvalidInput, "write discount_rate"),
        ("lqr", {**ONES, "time": "discrete", "discount_rate": 0.1}, InvalidInput, "write discount,"),
        ("lqr", {**ONES, "time": "discrete", "horizon": 1.5}, InvalidInput, "whole number"),
        ("lqr", {**ONES, "horizon": 0}, InvalidInput, "positive"),
        ("lqr", {"system": control.ss(1, 1, 1, 0), "time": "discrete"}, InvalidInput, "is in continuous time"),
        ("lqr", {"system": control.ss(1, 1, 1, 0, dt=None)}, InvalidInput, "does not say"),
        ("risk-mfg", {"system": control.ss(1, 1, 1, 0)}, InvalidInput, "c2d"),
        ("lq-game", {**GAME, "solution": "feedback-stackelberg", "leader": "a"}, InvalidInput, "feedback-nash"),
        ("lq-zero-sum", {**ZERO_SUM, "A": 0.5, "Q": 0}, InvalidInput, "detectable"),
        ("lq-zero-sum", {**ZERO_SUM, "gradient": {"steps": 2}}, InvalidInput, "discrete time"),
        ("lqr", {**ONES, "A": 0.5, "B": 0}, NoSolution, "not stabilizable"),
        ("lqr", {**ONES, "A": 0, "Q": -1, "horizon": 3}, NoSolution, "1.57"),
        ("lq-zero-sum", {**ZERO_SUM, "gamma": 0.8}, NoSolution, "minimiser alone.*gamma_star = 1.0000"),
        ("lq-zero-sum", {**ZERO_SUM, "gamma": 1}, NoSolution, "cancel"),
        ("lq-zero-sum", {**ZERO_SUM, "A": -1, "gamma": 0.5}, NoSolution, "gamma_star = 0.7071"),
        ("lqr", {**ONES, "R": 0}, Unresolved, "singular"),
        ("lq-game", {**GAME, "horizon": 1}, Unresolved, "drop the horizon"),
    ],
)
def test_a_refusal_names_its_cause(model, keys, error, cause):
    with pytest.raises(error, match=cause):
        solved(model, **keys)
