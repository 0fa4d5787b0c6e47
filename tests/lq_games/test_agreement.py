"""Other libraries, exact fractions and long horizons give the same answers."""

import control
import numpy as np
import pytest
import quantecon

import lemmalab

CONCEPTS = ("feedback-nash", "open-loop-nash", "feedback-stackelberg", "open-loop-stackelberg")


def solved(model, **keys):
    return lemmalab.solve(lemmalab.case(model, **keys))


def weight(rng, size):
    root = rng.standard_normal((size, size))
    return (root @ root.T + (root @ root.T).T) / (2 * size) + np.eye(size)


def game(rng, n, sizes):
    A = rng.standard_normal((n, n))
    own = [{"B": rng.standard_normal((n, m)) / 2, "Q": weight(rng, n), "R": weight(rng, m)} for m in sizes]
    tables = [{"name": name, **each} for name, each in zip("abc", own, strict=False)]
    return {"A": 0.8 * A / max(abs(np.linalg.eigvals(A))), "player": tables}


@pytest.mark.parametrize("seed", range(4))
def test_the_regulator_agrees_with_both_libraries(seed):
    rng, n, m = np.random.default_rng(seed), 2 + 3 * seed, 1 + seed
    A, B, N = rng.standard_normal((n, n)) / 2, rng.standard_normal((n, m)), rng.standard_normal((n, m)) / 10
    Q, R = weight(rng, n), weight(rng, m)
    K, P, _ = control.dlqr(A, B, Q, R, N)
    found = solved("lqr", system=control.ss(A, B, np.eye(n), 0, dt=True), Q=Q, R=R, N=N)
    np.testing.assert_allclose(found["P"], P, rtol=1e-7)
    np.testing.assert_allclose(found["K"], K, rtol=1e-7)
    P, K, _ = quantecon.LQ(R, Q, A, B, N=N.T, beta=0.9).stationary_values()
    np.testing.assert_allclose(solved("lqr", A=A, B=B, Q=Q, R=R, N=N, discount=0.9)["K"], K, rtol=1e-6)


@pytest.mark.parametrize("n", [2, 5, 20])
def test_feedback_nash_agrees_with_quantecon(n):
    keys = game(np.random.default_rng(n), n, (2, 2))
    (one, two), square, wide = keys["player"], np.zeros((2, 2)), np.zeros((n, 2))
    pairs = [each[key] for key in "BQR" for each in (one, two)]
    expected = quantecon.nnash(keys["A"], *pairs, square, square, wide, wide, square, square, beta=0.95, tol=1e-14)
    found = solved("lq-game", **keys, discount=0.95)
    for got, wanted in zip([found[key][name] for key in "KP" for name in "ab"], expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-9)


def test_a_system_is_shared_out():
    system, own = control.ss(1, [[1, 1]], 1, 0, dt=0.1), {"Q": 1, "R": 1}
    assert solved("lq-zero-sum", system=system, disturbances=1, **own, gamma=2)["gamma_star"] == pytest.approx(2**0.5)
    found = solved("lq-game", system=system, player=[{"name": "a", **own}, {"name": "b", **own}])
    assert found["equilibrium_count"] == 1


@pytest.mark.parametrize(
    ("concept", "costs"),
    list(
        zip(
            CONCEPTS, [[1181 / 961] * 2, [148 / 121] * 2, [2432 / 2057, 530993 / 384659], [7 / 6, 17 / 12]], strict=True
        )
    ),
)
def test_the_four_costs_of_two_stages(concept, costs):
    tables = [{"name": name, "B": 1, "Q": 1, "QT": 1, "R": 1} for name in "ab"]
    found = solved("lq-game", A=1, x0=1, horizon=2, leader="a", solution=concept, player=tables)
    assert list(found["cost"].values()) == pytest.approx(costs, rel=1e-15)


@pytest.mark.parametrize("concept", CONCEPTS)
def test_no_horizon_is_the_limit_of_long_ones(concept):
    keys = {**game(np.random.default_rng(1), 2, (1, 1, 1)), "x0": [1, -2], "discount": "0.8", "leader": "b"}
    endless, long = (solved("lq-game", **keys, solution=concept, **more) for more in ({}, {"horizon": 30}))
    assert endless["cost"] == pytest.approx(long["cost"], rel=1e-8)


@pytest.mark.parametrize("concept", CONCEPTS)
def test_cross_and_joint_weights(concept):
    """Best responses and gradients along the run are computed apart from the static step."""
    rng = np.random.default_rng(2)
    keys = {**game(rng, 3, (1, 2, 1)), "x0": [1, 0, 2], "leader": "b", "solution": concept, "discount": "0.9"}
    for each in keys["player"]:
        each |= {"R": weight(rng, 4), "N": rng.standard_normal((3, 4)) / 10}
    claim = "nash.feedback-equilibrium" if "feedback" in concept else "nash.open-loop-equilibrium"
    for more in [{"horizon": 4}, {}][: 1 + (concept != "open-loop-stackelberg")]:
        lemmalab.assert_holds(lemmalab.case("lq-game", **keys, **more), claim, at_least="certified")


def test_the_epsilon_of_given_gains():
    """Against k = 1/4, player a faces the scalar regulator with a = 3/4."""
    tables = [{"name": name, "B": 1, "Q": 1, "R": 1, "K": k} for name, k in (("a", 0.5), ("b", 0.25))]
    case = lemmalab.case("lq-game", A=1, x0=2, player=tables)
    epsilon = 1.25 / (1 - 0.25**2) - control.dlqr(0.75, 1, 1, 1)[1].item()
    found, (result,) = lemmalab.solve(case), lemmalab.check(case, "nash.given-gains")
    assert (found["epsilon"]["a"], found["epsilon_x0"]["a"]) == pytest.approx((epsilon, 4 * epsilon))
    assert (result.verdict.word, result.witness["player"]) == ("refuted", "a")


def test_a_neutral_crowd_that_ignores_its_mean_is_a_regulator():
    rng = np.random.default_rng(3)
    keys = {
        "A": rng.standard_normal((3, 3)),
        "B": rng.standard_normal((3, 2)),
        "Q": weight(rng, 3),
        "R": weight(rng, 2),
    }
    keys |= {"horizon": 6, "x0": [1, 2, 3]}
    crowd, alone = (
        solved("risk-mfg", **keys, D=np.zeros((3, 1)), Gamma=np.zeros((3, 3)), agents=5),
        solved("lqr", **keys, QT=keys["Q"]),
    )
    assert (crowd["cost"], crowd["eps_F"]) == pytest.approx((alone["cost"], 0))


def test_the_mean_field_is_what_its_policy_produces():
    rng = np.random.default_rng(4)
    A, B, D, Gamma = (rng.standard_normal(shape) / 2 for shape in ((3, 3), (3, 2), (3, 2), (3, 3)))
    keys = {"A": A, "B": B, "D": D, "Gamma": Gamma, "Q": weight(rng, 3), "R": weight(rng, 2), "horizon": 4}
    found = solved("risk-mfg", **keys, x0=[1, 2, 3], eta=[1, 0, -1], theta=0.05)
    z = found["mean_field"]
    np.testing.assert_allclose(z[1], A @ z[0] - B @ (found["K"] @ z[0] + found["k"]), rtol=1e-12)
