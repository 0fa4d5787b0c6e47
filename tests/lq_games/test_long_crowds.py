"""The mean-field models are solved stage by stage, and agree with their whole horizons written out in floats."""

import numpy as np
import pytest

import lemmalab
from lemmalab import NoSolution

SCALAR = {"A": 1, "B": 1, "D": 1, "Q": 1, "R": 1, "x0": 1}


def crowd(seed, n, m, T):
    rng = np.random.default_rng(seed)
    A, B, Gamma, B0 = (rng.standard_normal(shape) for shape in ((n, n), (n, m), (n, n), (n, 1)))
    A *= 0.95 / max(abs(np.linalg.eigvals(A)))
    keys = {"A": A, "B": B, "D": np.eye(n) / 4, "Q": np.eye(n), "R": np.eye(m), "Gamma": Gamma / 3, "horizon": T}
    leader = {"B": B0, "Q": np.eye(n), "R": 2, "target": np.ones(n)}
    return {**keys, "x0": np.arange(1, n + 1), "eta": np.ones(n), "agents": 5}, leader


class Stacked:
    """The path of the mean is free + led v + forced u."""

    def __init__(self, keys, leader):
        A, B, Q, R, Gamma, B0, Q0, R0 = map(
            np.atleast_2d, [*map(keys.get, ("A", "B", "Q", "R", "Gamma")), *map(leader.get, "BQR")]
        )
        T, n = keys["horizon"], len(A)
        powers = [np.linalg.matrix_power(A, t) for t in range(T + 1)]
        self.forced, self.led = (
            np.block([[powers[t - 1 - s] @ M if s < t else M * 0 for s in range(T)] for t in range(T + 1)])
            for M in (B, B0)
        )
        self.free = np.concatenate([power @ np.atleast_1d(keys["x0"]) for power in powers])
        self.Q, self.Gamma, self.Q0 = (np.kron(np.eye(T + 1), M) for M in (Q, Gamma, Q0))
        self.R, self.R0, self.one = np.kron(np.eye(T), R), np.kron(np.eye(T), R0), np.eye(n * (T + 1))
        self.eta, self.target = np.tile(keys.get("eta", [0] * n), T + 1), np.tile(leader.get("target", [0] * n), T + 1)

    def response(self, share):
        """(M, c) such that the path is M v + c."""
        pull = self.forced.T @ (self.one - share * self.Gamma).T @ self.Q
        gain = self.forced @ np.linalg.solve(self.R + pull @ (self.one - self.Gamma) @ self.forced, pull)
        left = self.one - gain @ (self.one - self.Gamma)
        return left @ self.led, left @ self.free + gain @ self.eta

    def curvature(self, share):
        M = self.response(share)[0]
        return self.R0 + M.T @ self.Q0 @ M

    def plan(self, share):
        M, c = self.response(share)
        return -np.linalg.solve(self.curvature(share), M.T @ self.Q0 @ (c - self.target))

    def contraction(self):
        pull = self.forced.T @ self.Q
        best = self.forced @ np.linalg.solve(self.R + pull @ self.forced, pull @ self.Gamma)
        return max(abs(np.linalg.eigvals(best)))


def assert_agrees(keys, leader):
    found, whole = lemmalab.solve(lemmalab.case("stackelberg-mfg", **keys, leader=leader)), Stacked(keys, leader)
    (M, c), v, share = whole.response(0), whole.plan(0), 1 / keys["agents"]
    miss, error = v - whole.plan(share), M @ v + c - whole.target
    np.testing.assert_allclose(np.ravel(found["v"]), v, atol=1e-9)
    np.testing.assert_allclose(np.ravel(found["mean_field"]), M @ v + c, atol=1e-9)
    assert found["leader_cost"] == pytest.approx(error @ whole.Q0 @ error + v @ whole.R0 @ v)
    assert found["eps_S"] == pytest.approx(miss @ whole.curvature(share) @ miss)
    assert found["contraction"] == pytest.approx(whole.contraction())


@pytest.mark.parametrize(("n", "m", "T"), [(3, 1, 60), (2, 3, 25), (1, 1, 7)])
def test_the_stages_agree_with_the_whole_horizon(n, m, T):
    assert_agrees(*crowd(T, n, m, T))


def test_a_singular_last_stage_does_not_matter():
    """With one stage left, R + B'Q (1 - Gamma) B is 0."""
    assert_agrees({**SCALAR, "Gamma": 2, "horizon": 3, "agents": 5}, {"B": 1, "Q": 1, "R": 1, "target": 2})


def test_stages_that_are_all_singular_have_no_solution():
    with pytest.raises(NoSolution, match="1 is an eigenvalue"):
        lemmalab.solve(lemmalab.case("risk-mfg", **{**SCALAR, "A": 0}, Gamma=2, horizon=100))


def test_a_leader_is_convex_up_to_the_edge_of_its_whole_curvature():
    keys, leader = crowd(1, 2, 1, 12)
    leader = {**leader, "Q": np.diag([1, -1]), "R": 0}
    edge = max(-np.linalg.eigvalsh(Stacked(keys, leader).curvature(share))[0] for share in (0, 1 / 5))
    assert_agrees(keys, {**leader, "R": 1.01 * edge})
    with pytest.raises(NoSolution, match="not strictly convex in its plan"):
        lemmalab.solve(lemmalab.case("stackelberg-mfg", **keys, leader={**leader, "R": 0.99 * edge}))


def test_a_long_horizon_is_decided_and_names_what_it_leaves_out():
    keys, leader = crowd(2, 2, 2, 301)
    case = lemmalab.case("stackelberg-mfg", **keys, leader=leader)
    results = lemmalab.check(case, ["nash.stackelberg-mfg-gain", "stackelberg.cvxpy-agrees"])
    assert [each.verdict.word for each in results] == ["certified"] * 2
    assert "602 rows" in lemmalab.solve(lemmalab.case("risk-mfg", **keys)).absent["contraction"]
