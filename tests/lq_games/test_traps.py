"""Data on which solvers go wrong without a word. Expected values are closed forms, or long plain recursions."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest

import lemmalab
from lemmalab.verify.errors import InvalidInput, NoSolution, Unresolved
from lemmalab.verify.files.case_files import BUNDLED, load_case

ONES = {"A": 1, "B": 1, "D": 1, "Q": 1, "R": 1}


def solved(model, **keys):
    return lemmalab.solve(lemmalab.case(model, **keys))


def players(*tables):
    return [{"name": name, **table} for name, table in zip("abcdefgh", tables, strict=False)]


def scalar_root(a, b, q, r):
    with mpmath.workdps(150):
        a, b, q, r = map(mpmath.mpf, (a, b, q, r))
        c = r * (1 - a * a) - q * b * b
        return float((-c + mpmath.sqrt(c * c + 4 * b * b * q * r)) / (2 * b * b))


@pytest.mark.parametrize(
    "data",
    [
        ("2", "1", "0", "1"),
        ("0", "1", "1", "0"),
        ("3", "1", "1", "0"),
        ("0.5", "1", "-0.1", "1"),
        ("0.5", "1", "10", "-1"),
        ("1", "1e-12", "1", "1"),
        ("1", "1", "1e-40", "1"),
        ("0.99999999999999999999", "1e-20", "1", "1"),
        ("1e8", "1e-8", "1e20", "1e-20"),
    ],
)
def test_scalar_regulators(data):
    found = solved("lqr", **dict(zip("ABQR", data, strict=True)))
    assert found["P"].item() == pytest.approx(scalar_root(*data), rel=1e-12, abs=0)


@pytest.mark.parametrize("unit", [10**6, 10**15])
def test_units_of_the_state_do_not_matter(unit):
    def data(s):
        return {"A": [[1, Fraction(1, s)], [0, 1]]}, {"B": [[0], [s]], "Q": [[1, 0], [0, Fraction(1, s * s)]], "R": 1}

    def gains(s):
        A, own = data(s)
        game = solved("lq-game", **A, player=players(own, {**own, "R": 2}))
        robust = solved("lq-zero-sum", **A, **own, D=[[1], [0]], gamma=9)
        return np.vstack([solved("lqr", **A, **own)["K"], game["K"]["a"], robust["K"]]) * [1, s], robust["gamma_star"]

    for scaled, plain in zip(gains(unit), gains(1), strict=True):
        np.testing.assert_allclose(scaled, plain, rtol=1e-9)


def test_a_long_chain_of_integrators():
    n = 16
    A, B = np.eye(n) + np.eye(n, k=1), np.eye(n)[:, -1:]
    found = solved("lqr", A=A, B=B, Q=np.eye(n), R=1)
    np.testing.assert_allclose(found["P"], solved("lqr", A=A, B=B, Q=np.eye(n), R=1, horizon=300)["P"], rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "keys", "cause"),
    [
        ("lqr", {"A": 1, "B": 1, "Q": 0, "R": 1}, "unit circle"),
        ("lqr", {"A": [[0, 1], [-1, 0]], "B": [[0], [1]], "Q": [[0, 0], [0, 0]], "R": 1}, "unit circle"),
        ("lqr", {"A": 2, "B": 0, "Q": 1, "R": 1}, "not stabilizable"),
        ("lqr", {"A": 2, "B": 0, "Q": 1, "R": 1, "discount": "1/4"}, "not stabilizable"),
        ("lqr", {"A": "0.9", "B": 1, "Q": 1, "R": -1}, "not convex"),
        ("lqr", {"A": "0.5", "B": 1, "Q": -1, "R": -1}, "not convex"),
        ("lqr", {"A": 1, "B": 1, "Q": -1, "R": 1, "horizon": 3}, "convex in the control at t = 1"),
        ("lq-game", {"A": 2, "player": players(*[{"B": 0, "Q": 1, "R": 1}] * 2)}, "not stabilizable"),
        ("lq-game", {"A": 1, "horizon": 2, "player": players({"B": 1, "Q": 1, "R": -1})}, "'a' is not strictly convex"),
        ("lq-game", {"A": 1, "horizon": 1, "player": players(*[{"B": 1, "Q": 1, "QT": 1, "R": 0}] * 2)}, "singular"),
        ("lq-zero-sum", {**ONES, "gamma": "1.2"}, "gamma_star = 1.41421"),
        ("lq-zero-sum", {**ONES, "gamma": 1}, "breakdown"),
        ("lq-zero-sum", {**ONES, "R": 3, "gamma": 2}, "breakdown"),
        ("lq-zero-sum", {**ONES, "A": "0.5", "B": 0, "gamma": 2}, "unit circle"),
        ("quadratic-game", {"player": players(*[{"H": [[1, 1], [1, 1]], "h": [0, 1]}] * 2)}, "singular"),
        ("risk-mfg", {**ONES, "horizon": 3, "Gamma": 0, "x0": 1, "theta": 1}, "breakdown"),
        ("risk-mfg", {**ONES, "horizon": 1, "Gamma": 2, "x0": 1}, "1 is an eigenvalue"),
    ],
)
def test_a_refusal_names_its_cause(model, keys, cause):
    with pytest.raises(NoSolution, match=cause):
        solved(model, **keys)


def test_malformed_weights_are_invalid():
    with pytest.raises(InvalidInput, match="symmetric"):
        solved("lqr", A=np.eye(2), B=np.eye(2), Q=[[1, 1], [0, 1]], R=np.eye(2))
    with pytest.raises(InvalidInput, match="detectable"):
        solved("lq-zero-sum", **{**ONES, "Q": 0}, gamma=2)


def test_the_gains_stand_still_behind_a_delay():
    own = {"B": [[0], [0], [1]], "Q": np.diag([1, 0, 0]), "R": 1}
    found = solved("lq-game", A=[[0, 1, 0], [0, 0, 1], [0, 0, 0.5]], player=players(own, own))
    np.testing.assert_allclose(found["K"]["b"], [[0, 0, 0.169668226233]], atol=1e-12)


def test_a_wandering_recursion_is_no_proof():
    one, two = {"B": [[1], [2]], "Q": np.diag([2, 0]), "R": 1}, {"B": [[2], [1]], "Q": np.diag([0, 2]), "R": 1}
    with pytest.raises(Unresolved, match="does not prove"):
        solved("lq-game", A=np.eye(2) / 2, player=players(one, two))


def test_a_game_with_a_slow_pole_agrees_with_the_exact_list():
    own = {"B": "1e-8", "Q": 1, "R": 1}
    found = solved("lq-game", A="0.99999999", player=players(own, {**own, "R": 3}))
    np.testing.assert_allclose([[found["K"][name].item() for name in "ab"]], found["equilibria_K"], rtol=1e-12)


@pytest.mark.parametrize(("a", "count"), [("0", 1), ("1.99999999", 1), ("2", 1), ("2.00000001", 3), ("-5", 3)])
def test_three_equilibria_appear_past_the_threshold(a, count):
    """With sigma = 9/16, it is 3/4 + 5/4."""
    assert solved("lq-game", A=a, player=players(*[{"B": 1, "Q": "9/16", "R": 1}] * 2))["equilibrium_count"] == count


@pytest.mark.parametrize("weights", [(1, 1, 1), (1, 2, 3, 5), (1, 1, 2, 2, 3)])
def test_a_very_unstable_game_has_one_equilibrium_for_each_set_of_players(weights):
    found = solved("lq-game", A=40, player=players(*({"B": 1, "Q": q, "R": 1} for q in weights)))
    assert found["equilibrium_count"] == len(found["equilibria_K"]) == 2 ** len(weights) - 1


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.25), (-0.75, 0.125), (0.5, 1), (3, 2), (0, 1)])
def test_both_causes_of_breakdown(a, b):
    pole = b * b <= abs(a) * (1 - abs(a))
    square = 1 / ((1 - abs(a)) ** 2 + b * b) if pole else 1 + a * a / b / b
    assert solved("lq-zero-sum", **{**ONES, "A": a, "B": b}, gamma=50)["gamma_star"] == pytest.approx(
        square**0.5, 1e-10
    )


def test_a_defective_rate_is_exact():
    """At the best damping of a real spectrum the rate is 1/2, and M itself is nilpotent in the second game."""
    pair = players({"H": [[2, 1], [1, 0]], "h": [1, 0]}, {"H": [[0, 1], [1, 2]], "h": [0, 1]})
    assert solved("quadratic-game", player=pair)["rate_relaxed"] == 0.5
    assert lemmalab.solve("order-matters")["rate_synchronous"] == 0


def test_the_breakdown_of_risk():
    keys = {"horizon": 5, "A": "0.9", "B": 1, "D": "0.5", "Q": 1, "R": 2, "Gamma": "0.6", "x0": 0}
    assert solved("risk-mfg", **keys, theta="1.565149")["cost"] > 0
    with pytest.raises(NoSolution):
        solved("risk-mfg", **keys, theta="1.565151")


@pytest.mark.parametrize("solution", ["feedback-nash", "feedback-stackelberg"])
def test_a_large_game_in_wild_units_has_the_same_costs(solution):
    rng, n = np.random.default_rng(0), 24
    A, inputs = rng.standard_normal((n, n)) / n**0.5, rng.standard_normal((2, n, 7)) / n**0.5

    def costs(x, controls, coins):
        players = [
            {"name": name, "B": B * u / x[:, None], "Q": np.diag(x * x) * coin, "R": np.diag(u * u) * coin}
            for name, B, u, coin in zip("ab", inputs, controls, coins, strict=True)
        ]
        game = {"A": A * x / x[:, None], "x0": 1 / x, "player": players, "solution": solution, "leader": "a"}
        return np.array(list(lemmalab.solve(lemmalab.case("lq-game", **game))["cost"].values())) / coins

    wild = costs(2.0 ** rng.integers(-15, 15, n), 2.0 ** rng.integers(-15, 15, (2, 7)), [2.0**20, 2.0**-10])
    np.testing.assert_allclose(wild, costs(np.ones(n), np.ones((2, 7)), [1, 1]), rtol=1e-14)


@pytest.mark.parametrize(
    "plant",
    [
        {"A": [[1, 1], [0, 1]], "B": [[1, 1], [1, "1.0000000001"]], "Q": np.eye(2), "R": np.zeros((2, 2))},
        {"A": [[0.5, 0], [0.75, -1.5]], "B": [[4, 4], [2, "2.0000000001"]], "Q": np.eye(2), "R": np.zeros((2, 2))},
        {"A": "1e50", "B": 1, "Q": 1, "R": 1},
    ],
)
def test_rounding_a_gain_does_not_refute_policy_iteration(plant):
    assert lemmalab.check(lemmalab.case("lqr", **plant), "lq.policy-iteration-monotone")[0].verdict.word == "certified"


def test_a_cost_that_can_be_zero():
    A, N = [["0.3", "0.7"], ["-0.2", "0.1"]], np.array([[0.25], [0.5]])
    for cross in (0 * N, N):
        assert not solved("lqr", A=A, B=[[0.5], [0.25]], Q=cross @ cross.T, N=cross, R=1)["P"].any()


def test_the_edge_of_convexity_is_not_called_nonconvex():
    """With A = 1/2, the cost at frequency 0 is 1 + 4 Q."""

    def open_loop(Q):
        tables = players({"B": 1, "Q": Q, "R": 1}, {"B": 1, "Q": 1, "R": 1})
        return solved("lq-game", A=0.5, x0=1, solution="open-loop-nash", player=tables)

    with pytest.raises(Unresolved, match="edge of convexity"):
        open_loop("-1/4")
    with pytest.raises(NoSolution, match="not strictly convex"):
        open_loop("-0.2500001")


@pytest.mark.parametrize("horizon", [2, 3, 4, 5])
@pytest.mark.parametrize("QT", [-0.5, -2, -3.5])
def test_an_open_loop_leader_is_convex_as_its_hessian_is(horizon, QT):
    """Only x_T is weighed. The follower leaves it at (x0 + the sum of the plan) / (1 + T)."""
    tables = players({"B": 1, "Q": 0, "QT": 3 * QT, "R": 1}, {"B": 1, "Q": 0, "QT": 1, "R": 1})
    keys = {"A": 1, "x0": 1, "horizon": horizon, "solution": "open-loop-stackelberg", "leader": "a", "player": tables}
    weight = 3 * QT / (1 + horizon) ** 2
    if 1 + horizon * weight > 0:
        assert solved("lq-game", **keys)["cost"]["a"] == pytest.approx(weight / (1 + horizon * weight))
    else:
        with pytest.raises(NoSolution, match="leader 'a' is not strictly convex"):
            solved("lq-game", **keys)


def test_open_loop_passes_a_stage_that_is_singular_alone():
    """Each u_t is -QT x_T, so x_T = 1 / (1 + T sum QT), which is infinite for T = 1."""
    tables = [{"name": name, "B": 1, "Q": 0, "QT": "-1/5", "R": 1} for name in "abcde"]
    keys = {"A": 1, "x0": 1, "solution": "open-loop-nash", "player": tables}
    assert solved("lq-game", **keys, horizon=3)["cost"]["a"] == pytest.approx((3 / 25 - 1 / 5) / 4)
    with pytest.raises(NoSolution, match="singular"):
        solved("lq-game", **keys, horizon=1)


def test_a_patient_leader_of_the_duopoly_agrees_with_a_long_horizon():
    game = load_case(BUNDLED / "lq-games" / "duopoly.toml").document()
    game = {key: game[key] for key in ("A", "x0", "player")} | {
        "solution": "open-loop-stackelberg",
        "discount": "0.999",
    }
    endless, long = (solved("lq-game", **game, leader=game["player"][0]["name"], **T) for T in ({}, {"horizon": 100}))
    np.testing.assert_allclose(list(endless["u0"].values()), list(long["u0"].values()), rtol=1e-6)


def test_a_leaders_own_gains_are_not_judged_as_nash():
    tables = players({"B": 1, "Q": 1, "R": 1, "K": "0.15850582"}, {"B": 1, "Q": 1, "R": 1, "K": "0.42077947"})
    case = lemmalab.case("lq-game", A="0.9", solution="feedback-stackelberg", leader="a", player=tables)
    assert lemmalab.check(case, "nash.given-gains")[0].verdict.word == "inconclusive"


def test_breakdown_by_a_pole_in_many_states():
    """Turned copies of scalar games, whose level is d^2 q / ((1 - |a|)^2 + b^2 q / r) when b is small."""
    a, one = np.linspace(0.25, 0.75, 24).round(3), np.eye(24)
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((24, 24)))[0]
    plant = {"A": turn @ np.diag(a) @ turn.T, "B": one / 8, "D": one, "Q": one, "R": one}
    level = (0.25**2 + 1 / 64) ** -0.5
    assert solved("lq-zero-sum", **plant, gamma=5)["gamma_star"] == pytest.approx(level, rel=1e-10)
    with pytest.raises(NoSolution, match="breakdown"):
        solved("lq-zero-sum", **plant, gamma=0.99 * level)


def test_a_value_past_the_floats_is_absent_from_python():
    found = solved("lqr", A=10, B=0, Q=1, R=1, horizon=400)
    assert "too large for a float" in found.absent["P"]
