"""Private observations and costly sensing, against plain computations in floats."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import quad_vec
from scipy.linalg import block_diag, expm, solve_discrete_lyapunov
from scipy.optimize import minimize_scalar

import lemmalab
from lemmalab.theory.families.lq_games.claims.information import COMMON_INFORMATION, SENSING_PERIOD
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files.case_files import BUNDLED, load_case, parse_case


def bundled(name, **changes):
    document = load_case(BUNDLED / "lq-games" / f"{name}.toml").document() | changes
    return parse_case({key: value for key, value in document.items() if value is not None}, name)


def twin(case, claim):
    return Judge(case)(claim.altered(claim.twins[0])).verdict


def test_the_worked_example_with_observations():
    solved, wrong = lemmalab.solve("delayed-sharing"), twin(bundled("delayed-sharing"), COMMON_INFORMATION)
    assert [solved["L"][i].item() for i in "12"] == pytest.approx([62 / 287, 475 / 2583], rel=1e-14)
    assert [solved["cost"][i] for i in "12"] == pytest.approx([5.4011972505, 10.7841359431], abs=1e-10)
    assert wrong.word == "refuted"
    assert [float(row.observed) for row in wrong.comparisons] == pytest.approx([0.07219, 0.01704], abs=1e-5)


A, B, d = np.array([[1, 0.5], [-0.25, 0.75]]), np.array([[1, 0, 0.5], [0.5, 1, 0]]), np.array([1, -0.5])
C, V = [np.array([[1.0, 2]]), np.eye(2)], [np.array([[0.5]]), np.array([[2, 1], [1, 1]])]
W, S, x0, delta = np.diag([1, 0]), np.array([[2, 1], [1, 3]]), np.array([1, -2]), 0.75


def uneven(T):
    """The players differ in the sizes of their controls and of their observations."""
    return lemmalab.case(
        "dynamic-game",
        time="discrete",
        solution="feedback-nash",
        vars=["A: matrix(2, 2)", "B: matrix(2, 3)", "d, x0: vector(2)", "W, S, V: psd(2)"],
        let=["seen = [1, 2] @ x"],
        state="x: vector(2)",
        control=["u: vector(2)", "w: real"],
        dynamics="A @ x + B @ stack(u, [w]) + d",
        cost=["(x[1] - 1)^2 + u @ u + u[1] * w / 2", "x @ x + w^2 + w * x[2] - w"],
        terminal=["x @ x", "(x[2] + 1)^2"],
        observation=["seen", "x"],
        observation_noise=["1/2", "V"],
        data={"A": A, "B": B, "d": d, "x0": x0, "W": W, "S": S, "V": V[1]},
        **{"noise": "W", "initial": "x0", "initial_covariance": "S", "discount": delta, "horizon": T},
    )


def played(policies, deviation=None):
    """Both costs. Each variable is a matrix on (1, white noises), and conditioning on the past is a projection.

    `deviation(t, information)` is added to the control that the second player would take on its actual information.
    """
    T = len(policies)
    one, *rest = np.split(np.eye(1 + 2 + 5 * T), np.cumsum([1, 2, *[3, 2] * T])[:-1])
    x, past, totals = x0[:, None] @ one + np.linalg.cholesky(S) @ rest[0], one, np.zeros(2)
    for t, (K, k, L) in enumerate(policies):
        m = x @ np.linalg.pinv(past) @ past
        y = np.vstack(C) @ x + np.linalg.cholesky(block_diag(*V)) @ rest[1 + 2 * t]
        u = -K @ m - k[:, None] @ one - L @ (y - np.vstack(C) @ m)
        u[2] += deviation(t, np.vstack([past, y[1:]])) if deviation else 0
        first = ((x[0] - one) ** 2).sum() + (u[:2] ** 2).sum() + u[0] @ u[2] / 2
        totals += delta**t * np.array([first, (x**2).sum() + u[2] @ (u[2] + x[1] - one[0])])
        x, past = A @ x + B @ u + d[:, None] @ one + W @ rest[2 + 2 * t], np.vstack([past, y])
    return totals + delta**T * np.array([(x**2).sum(), ((x[1] + one) ** 2).sum()])


def test_no_affine_function_of_a_players_whole_information_does_better():
    """A later stage is the first one of a shorter game, which starts from that stage's covariance."""
    policies, Sigma, whole = [], S, np.vstack(C)
    for left in (3, 2, 1):
        document = uneven(left).document()
        document["data"] |= {"S": [[str(Fraction(x)) for x in row] for row in (Sigma + Sigma.T) / 2]}
        found = lemmalab.solve(parse_case(document, "later"))
        K, k, L = ([found[name][i] for i in "12"] for name in ("K", "k", "L"))
        policies.append((np.vstack(K), np.concatenate(k), block_diag(*L)))
        gain = Sigma @ whole.T @ np.linalg.inv(whole @ Sigma @ whole.T + block_diag(*V))
        Sigma = A @ (Sigma - gain @ whole @ Sigma) @ A.T + W
    costs = played(policies)
    assert list(lemmalab.solve(uneven(3))["cost"].values()) == pytest.approx(costs, rel=1e-10)
    for time, entry in ((t, j) for t in range(3) for j in range(3 + 3 * t)):
        up, down = (
            played(
                policies, lambda t, seen, step=step, at=(time, entry): step * (t == at[0]) * seen[at[1] % len(seen)]
            )[1]
            for step in (0.1, -0.1)
        )
        assert up == pytest.approx(down, rel=1e-10)
        assert up > costs[1]
    assert lemmalab.check(uneven(3))[0].verdict.word == "certified"
    assert twin(uneven(3), COMMON_INFORMATION).word == "refuted"


def test_a_long_horizon_is_supported():
    assert lemmalab.check(bundled("delayed-sharing", horizon=40))[0].verdict.word == "supported"


def test_singular_equations_of_the_gains_are_refused():
    """Each player's estimate of the other's innovation is half its own, and the cross term is twice the own weight."""
    costs = "u[i]^2 + 4 * u[1] * u[2] + u[i] * x for i in 1..2"
    with pytest.raises(lemmalab.NoSolution, match="singular at t = 0"):
        lemmalab.solve(bundled("delayed-sharing", cost=costs, terminal=None, horizon=1, observation_noise=1))


def test_the_worked_example_with_sensing():
    solved, wrong = lemmalab.solve("costly-sensing"), twin(bundled("costly-sensing"), SENSING_PERIOD)
    assert (solved["sensing_period"], solved["sensing_cost"]) == pytest.approx((0.2405653152, 6.7416980550), abs=1e-10)
    assert wrong.word == "refuted"
    assert float(wrong.comparisons[0].observed) == pytest.approx(6.77634 - 6.51225, abs=1e-5)


def test_the_period_minimises_the_cost_of_the_periodic_covariance():
    A, b, g, Q, zero = np.array([[0, 1], [1, -0.5]]), np.array([[0], [1]]), np.array([[0.5], [0]]), np.eye(2), 0 * W
    case = bundled(
        "costly-sensing",
        **{"state": "x: vector(2)", "noise": "[[1, 0], [0, 0]]", "sensing_price": 2},
        dynamics="[x[2] + w / 2, x[1] - x[2] / 2 + u]",
        cost="x @ x + u^2 + u * w - 9 * w^2",
    )
    solved, R = lemmalab.solve(case), np.array([[1, 0.5], [0.5, -9]])
    K1, K2 = solved["K"]["1"], solved["K"]["2"]
    loop, K = np.block([[A - g @ K2, -b @ K1], [zero, solved["F"]]]), np.block([[0 * K1, K1], [K2, 0 * K2]])

    def cost(h):
        def area(f):
            return quad_vec(f, 0, h, epsrel=1e-12)[0]

        def moved(S, t):
            return expm(loop * t) @ S @ expm(loop * t).T

        noise, flow = block_diag(W, zero), expm(loop * h)[:2]
        start = solve_discrete_lyapunov(flow[:, :2] + flow[:, 2:], area(lambda t: moved(noise, t))[:2, :2])
        total = area(lambda t: moved(np.tile(start, (2, 2)), t) + (h - t) * moved(noise, t))
        return (2 + np.sum((block_diag(Q, zero) + K.T @ R @ K) * total)) / h

    best = minimize_scalar(cost, bounds=(0.05, 3), options={"xatol": 1e-7})
    assert solved["sensing_period"] == pytest.approx(best.x, rel=1e-5)
    assert solved["sensing_cost"] == pytest.approx(best.fun, rel=1e-9)
    assert lemmalab.check(case)[0].verdict.word == "certified"


def test_a_drift_adds_to_the_cost_and_leaves_the_period():
    drifting = bundled("costly-sensing", dynamics="x + u + w + 3", cost="(x - 1)^2 + u^2 - 4 * w^2")
    assert lemmalab.solve(drifting)["sensing_period"] == pytest.approx(0.2405653152, abs=1e-10)
    assert lemmalab.check(drifting)[0].verdict.word == "certified"


def test_it_may_be_best_never_to_sense():
    """The prediction then rests at 0, so the minimiser does nothing against the maximiser's policy."""
    case = bundled("costly-sensing", dynamics="-2 * x + u + w")
    solved = lemmalab.solve(case)
    K = solved["K"]["2"].item()
    assert solved["sensing_cost"] == pytest.approx((1 - 4 * K**2) / (2 * (2 + K)), rel=1e-12)
    assert "never to sense" in lemmalab.check(case)[0].verdict.reason


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("delayed-sharing", {"horizon": None, "terminal": None}, "observation: belongs to feedback-nash"),
        ("delayed-sharing", {"observation_noise": None}, "observation_noise: is missing"),
        ("delayed-sharing", {"observation": "x^2"}, "must be affine"),
        ("delayed-sharing", {"observation": "x + u[1]"}, "with no control"),
        ("delayed-sharing", {"observation": ["x"] * 3}, "given for 3 players"),
        ("delayed-sharing", {"observation_noise": "i for i in 1..3"}, "given for 3 players"),
        ("delayed-sharing", {"observation_noise": "i - 1 for i in 1..2"}, "positive definite"),
        ("delayed-sharing", {"observation_noise": "eye(2)"}, "must be 1 by 1"),
        ("delayed-sharing", {"initial_covariance": -1}, "positive semidefinite"),
        ("delayed-sharing", {"claim": [{"id": "a", "claim": "cost[1] >= 0"}]}, "cannot name it"),
        ("costly-sensing", {"discount_rate": 1}, "no discount"),
        ("costly-sensing", {"noise": None}, "noise: is missing"),
        ("costly-sensing", {"sensing_price": 0}, "must be positive"),
        ("costly-sensing", {"sensing_price": "x"}, "in vars alone"),
    ],
)
def test_bad_options(name, changes, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        lemmalab.solve(bundled(name, **changes))


def test_a_price_with_no_meaning_is_bad_input_to_check_too(cli, tmp_path):
    text = (BUNDLED / "lq-games" / "costly-sensing.toml").read_text(encoding="utf-8")
    (tmp_path / "free.toml").write_text(text.replace("sensing_price = 0.5", "sensing_price = 0"), encoding="utf-8")
    assert cli("check", tmp_path / "free.toml").code == 2
