"""Gaussian persuasion and the sensor's game, against closed forms, plain cvxpy and conditioning on all signals."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg
from persuasion import BIASED, FAILURES, usual_problem

import lemmalab
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.numerics.programs import floating, refining

NOISY = {"horizon": 2, "Sigma": np.eye(2), "A": [[0, 0], [1, 1]], "W": np.eye(2), "QS": [[0, 1]]}


def game(**keys):
    return lemmalab.case("gaussian-signaling", **{**BIASED, "Sigma": np.eye(2), **keys})


def result(case, claim):
    return lemmalab.check(case, claim)[0]


def random_game(seed, p=3, horizon=4):
    rng = np.random.default_rng(seed)
    roots = rng.integers(-2, 3, (2, p, p - seed % 2))
    Sigma, W = roots @ roots.swapaxes(1, 2)
    weights = {"QS": rng.normal(size=(2, p)), "RS": rng.normal(size=(2, 2)), "QR": rng.normal(size=(3, p))}
    return {
        "Sigma": Sigma,
        "horizon": horizon,
        "A": rng.normal(size=(p, p)) / 2,
        "W": W,
        **weights,
        "RR": rng.normal(size=(3, 2)),
    }


def conditioned(keys, L, N):
    """Both costs, by conditioning each state on all signals so far at once."""
    p, n = len(keys["Sigma"]), len(L)
    lift = np.block([[np.linalg.matrix_power(keys["A"], max(k - j, 0)) * (j <= k) for j in range(n)] for k in range(n)])
    X = lift @ scipy.linalg.block_diag(keys["Sigma"], *[keys["W"]] * (n - 1)) @ lift.T
    gain, costs = np.linalg.lstsq(keys["RR"], keys["QR"])[0], np.zeros(2)
    for k in range(n):
        seen, own = scipy.linalg.block_diag(*L[: k + 1], np.zeros((0, p * (n - k - 1)))), slice(p * k, p * (k + 1))
        S = (
            X[own]
            @ seen.T
            @ np.linalg.pinv(seen @ X @ seen.T + scipy.linalg.block_diag(*N[: k + 1]))
            @ seen
            @ X[:, own]
        )
        for i, (Q, R) in enumerate(((keys["QS"], keys["RS"]), (keys["QR"], keys["RR"]))):
            costs[i] += np.trace(Q @ X[own, own] @ Q.T - 2 * R @ gain @ S @ Q.T + R @ gain @ S @ gain.T @ R.T)
    return costs


@pytest.mark.parametrize("name", FAILURES)
def test_where_solvers_fail(name):
    keys, value, slack = FAILURES[name]
    solved, verdict = lemmalab.solve(game(**keys)), result(game(**keys), "sit.sdp-value").verdict
    assert abs(solved["sender_cost"] - value) <= solved.radii["sender_cost"] + slack
    assert 2 * solved.radii["sender_cost"] <= 1e-6 * value
    assert (verdict.word, verdict.headline.observed <= 1e-6 * value) == ("certified", True)


@pytest.mark.parametrize("A", [np.diag([2, 0.5]), np.array([[1.25, 0.75], [0.75, 1.25]])])
def test_an_unstable_source_over_a_long_horizon(A):
    case = game(A=A, W=np.eye(2), horizon=60)
    for claim in ("sit.sdp-value", "sit.linear-noisy-optimal"):
        assert result(case, claim).verdict.word == "certified"


@pytest.mark.parametrize(("r", "rho"), [(1, 0), (2, 0.5), (0.25, -0.125)])
def test_closed_form(r, rho):
    solved, a = lemmalab.solve(game(Sigma=[[1, rho], [rho, r]])), math.sqrt(1 + 4 * (r + rho))
    assert solved["sender_cost"] == pytest.approx((a - 1) ** 2 / 4, rel=1e-14)
    assert solved["L"][0, 0, 1] / solved["L"][0, 0, 0] == pytest.approx(2 / (1 + a), rel=1e-10)


def test_a_tie_leaves_the_receivers_cost_open():
    solved = lemmalab.solve(game(Sigma=1, QS=0.5, QR=1))
    assert (solved["receiver_cost_range"].tolist(), solved["signal_rank"], solved["sender_cost"]) == ([0, 1], 0, 0.25)


@pytest.mark.parametrize("seed", range(4))
def test_random_games(seed):
    keys = random_game(seed)
    solved = lemmalab.solve(game(**keys))
    assert solved["sender_cost"] == pytest.approx(usual_problem(**keys).solve(solver="CLARABEL"), rel=1e-4)
    costs = conditioned(keys, solved["L"], solved["N"])
    assert costs == pytest.approx([solved["sender_cost"], solved["receiver_cost"]], rel=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_one_stage_against_numpy(seed):
    keys = random_game(seed, p=5, horizon=1)
    solved, root = lemmalab.solve(game(**keys)), np.linalg.svd(keys["Sigma"])
    F = root.U * np.sqrt(root.S * (root.S > 1e-9))
    values, vectors = np.linalg.eigh(F.T @ solved["V"][0] @ F)
    kept = F @ vectors[:, values < -1e-9]
    assert solved["eigenvalues"] == pytest.approx(values, abs=1e-9)
    assert solved["estimate_covariance"] == pytest.approx(kept @ kept.T, abs=1e-9)
    capped = game(**keys, max_rank=1)
    assert lemmalab.solve(capped)["sender_cost"] == pytest.approx(solved["no_information_cost"] + values[0])
    assert result(capped, "sit.static-eigenvalues").verdict.word == "certified"


def test_stages_may_differ():
    """With A = 0 they do not interact."""
    targets = [[[1, 1]], [[1, 2]], [[0, 1]]]
    together = lemmalab.solve(game(horizon=3, A=np.zeros((2, 2)), W=np.eye(2), QS=targets, RS=[1, 2, 1]))
    apart = [lemmalab.solve(game(QS=Q, RS=R))["sender_cost"] for Q, R in zip(targets, [1, 2, 1], strict=True)]
    assert together["sender_cost"] == pytest.approx(sum(apart), rel=1e-9)


def test_a_state_that_dies_out():
    solved = lemmalab.solve(game(horizon=4, A=[[0, 1], [0, 0]]))
    assert solved["sender_cost"] == pytest.approx((3 - math.sqrt(5)) / 2, rel=1e-9)
    assert lemmalab.solve(game(horizon=2, Sigma=np.zeros((2, 2)), A=np.eye(2)))["sender_cost"] == 0


def test_several_receivers_play_nash():
    receivers = [{"name": "a", "Q": [[1, 0]], "R": [[1, 0.5]]}, {"name": "b", "Q": [[0, 1]], "R": [[-0.25, 1]]}]
    keys = {"Sigma": np.eye(2), "QS": [[1, 1]], "RS": [[1, -1]]}
    solved = lemmalab.solve(lemmalab.case("gaussian-signaling", **keys, receiver=receivers))
    assert solved["K"][0] == pytest.approx(np.linalg.inv([[1, 0.5], [-0.25, 1]]))
    receivers[1]["R"] = [[2, 1]]
    with pytest.raises(lemmalab.NoSolution, match="no Nash reaction"):
        lemmalab.solve(lemmalab.case("gaussian-signaling", **keys, receiver=receivers))


def test_robust_over_stages_against_cvxpy():
    kinds, A = {"a": [[1.0, 0]], "b": [[0.5, 2]], "c": [[3.0, 1]]}, np.array([[0.9, 0.3], [0, 0.5]])
    S, worst, priors = (
        [cp.Variable((2, 2), PSD=True) for _ in range(2)],
        cp.Variable(),
        [np.eye(2), A @ A.T + np.eye(2)],
    )
    constraints = [priors[0] >> S[0], priors[1] >> S[1], S[1] >> A @ S[0] @ A.T]
    for K in map(np.array, kinds.values()):
        V = K.T @ K - 2 * K.T @ np.ones((1, 2))
        constraints.append(sum(prior.sum() + cp.trace(V @ X) for prior, X in zip(priors, S, strict=True)) <= worst)
    types = [{"name": name, "Q": Q, "R": 1} for name, Q in kinds.items()]
    case = lemmalab.case(
        "gaussian-signaling", Sigma=np.eye(2), horizon=2, A=A, W=np.eye(2), QS=[[1, 1]], RS=1, receiver_type=types
    )
    expected = cp.Problem(cp.Minimize(worst), constraints).solve(solver="CLARABEL")
    assert lemmalab.solve(case)["sender_cost"] == pytest.approx(expected, rel=1e-6)
    assert result(case, "sit.robust-minimax").verdict.word == "certified"


def test_the_noiseless_bound_is_below_the_true_noiseless_optimum():
    verdict = result(game(**NOISY), "sit.linear-noiseless-optimal").verdict
    assert verdict.word == "refuted"
    assert 8 / 3 < verdict.headline.observed < 2.694375


def test_own_rules():
    best = {"L": [[[1, 2]], [[1, 1]]], "N": [4, 0]}
    assert lemmalab.solve(game(**NOISY, candidate=best))["candidate_cost"] == pytest.approx(8 / 3, rel=1e-15)
    assert result(game(**NOISY, candidate=best), "sit.candidate-optimal").verdict.word == "certified"
    poor = result(game(**NOISY, candidate={"L": np.eye(2)}), "sit.candidate-optimal")
    assert (poor.verdict.word, float(poor.verdict.headline.observed)) == ("refuted", pytest.approx(6 - 8 / 3))
    better = {key: poor.witness[key] for key in ("L", "N")}
    assert result(game(**NOISY, candidate=better), "sit.candidate-optimal").verdict.word == "certified"
    lenient = game(**NOISY, candidate={"L": np.eye(2), "tolerance": 3.4})
    assert result(lenient, "sit.candidate-optimal").verdict.word == "certified"


def test_aligned_interests_need_no_commitment():
    case = game(Sigma=[[1, -0.5], [-0.5, 0.5]], candidate={"L": [[1, 1], [2, 2]]})
    for claim in ("sit.optimal-rule-is-nash", "sit.candidate-optimal"):
        assert result(case, claim).verdict.word == "certified"


def test_the_sensors_worked_example():
    solved = lemmalab.solve("cautious-sensor")
    assert solved["K"].ravel().tolist() == [0.6, 0.5]
    assert solved["V"].ravel().tolist() == [float(Fraction(-27, 40)), -0.125]
    assert (solved["sender_cost"], solved["full_information_cost"], solved["no_information_cost"]) == (4.075, 4.075, 5)


def test_the_sensors_rule_in_simulation():
    A, B, QS, QR = np.array([[1, 0.5], [0, 0.8]]), np.ones((2, 1)), np.diag([0.0, 1]), np.diag([1.0, 0])
    keys = {"Sigma": np.eye(2), "W": np.eye(2), "A": A, "B": B, "QS": QS, "QR": QR, "RS": 1, "RR": 1}
    solved, rng, runs = (
        lemmalab.solve(lemmalab.case("lqg-signaling", horizon=4, **keys)),
        np.random.default_rng(0),
        200_000,
    )
    x, estimate, D, cost = rng.normal(size=(2, runs)), np.zeros((2, runs)), np.eye(2), np.zeros(runs)
    for K, L, N in zip(solved["K"], solved["L"], solved["N"], strict=True):
        gain = D @ L.T @ np.linalg.pinv(L @ D @ L.T + N)
        estimate += gain @ (L @ (x - estimate) + np.sqrt(N) @ rng.normal(size=(len(L), runs)))
        u = -K @ estimate
        x, estimate = A @ x + B @ u + rng.normal(size=x.shape), A @ estimate + B @ u
        D, cost = A @ (D - gain @ L @ D) @ A.T + np.eye(2), cost + x[1] ** 2 + u[0] ** 2
    assert abs(cost.mean() - solved["sender_cost"]) < 4 * cost.std() / math.sqrt(runs)
    assert solved["sender_cost"] < 0.95 * min(solved["no_information_cost"], solved["full_information_cost"])


def test_a_long_sensor_game_settles_on_the_riccati_gain():
    keys = random_game(0)
    A, B = 2 * keys["A"], keys["QS"].T
    weights = {"QS": np.diag([1, 0, 2]), "QR": np.eye(3), "RS": np.eye(2), "RR": np.eye(2)}
    case = lemmalab.case("lqg-signaling", horizon=80, Sigma=np.eye(3), W=np.eye(3), A=A, B=B, **weights)
    X = scipy.linalg.solve_discrete_are(A, B, np.eye(3), np.eye(2))
    assert lemmalab.solve(case)["K"][0] == pytest.approx(np.linalg.solve(np.eye(2) + B.T @ X @ B, B.T @ X @ A))
    assert result(case, "sit.lqg-linear-optimal").verdict.word == "certified"


def test_a_solver_failure_gives_no_number(monkeypatch):
    def fail(*_):
        raise GaveUp("the solver CLARABEL failed")

    monkeypatch.setattr(floating, "solution", fail)
    monkeypatch.setattr(refining, "proposals", lambda *_: ())
    with pytest.raises(lemmalab.Unresolved, match="solver"):
        lemmalab.solve(game(**NOISY))
    assert result(game(**NOISY), "sit.sdp-value").verdict.word == "inconclusive"


def test_a_rank_deficient_receiver():
    case = game(RS=[[1, 1]], QR=np.eye(2), RR=[[1, 2], [2, 4]])
    with pytest.raises(lemmalab.NoSolution, match="RR is rank-deficient"):
        lemmalab.solve(case)
    assert result(case, "sit.sdp-value").verdict.word == "not-applicable"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"Sigma": [[1, 2], [2, 1]]}, "Sigma: must be positive semidefinite"),
        ({"horizon": 2}, "A: is missing"),
        ({"QS": [1, 1]}, "QS: is a list of 2 matrices"),
        ({"QR": [[1, 0, 0]]}, "QR: is 1 by 3"),
        ({"horizon": 2, "A": np.eye(2), "max_rank": 1}, "max_rank: is not a convex bound"),
        ({"receiver_type": [{"name": "a", "Q": 1, "R": 1}]}, "exactly one way"),
        ({"candidate": {"L": [[1, 1]], "N": -1}}, "N: must be positive semidefinite"),
        ({"Sigma": np.eye(12), "horizon": 5000}, "may be at most"),
    ],
)
def test_bad_input(keys, cause):
    with pytest.raises(lemmalab.InvalidInput, match=cause):
        game(**keys)


def test_own_claims_name_a_stage():
    claims = [{"id": "mine", "claim": "P[1] << Sigma"}, {"id": "wrong", "claim": "V[2] << zeros(2, 2)"}]
    results = lemmalab.check(game(**NOISY, claim=claims), ["mine", "wrong"])
    assert [each.verdict.word for each in results] == ["certified", "refuted"]


def test_a_sender_who_wants_no_action():
    types = [{"name": "a", "Q": [[1, 0]], "R": 1}, {"name": "b", "Q": [[1, 3]], "R": 1}]
    keys = {"horizon": 2, "Sigma": np.eye(2), "A": [[0.5, 0.1], [0, 0.7]], "W": np.eye(2), "QS": [[0, 0]], "RS": 1}
    assert (
        result(lemmalab.case("gaussian-signaling", **keys, receiver_type=types), "sit.sdp-value").verdict.word
        == "certified"
    )


def test_no_signal_at_all():
    """That program has no strictly feasible point."""
    case = game(Sigma=np.eye(5), QS=[[1, 2, -2, -1, 1]], QR=[[-2, 0, 1, 1, 2]], max_rank=0)
    assert (lemmalab.solve(case)["sender_cost"], result(case, "sit.sdp-value").verdict.word) == (11, "certified")
