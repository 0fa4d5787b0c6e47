"""Unchecked answers from other libraries, as a user would get them. Each function takes the keys of a case."""

import cvxpy as cp
import numpy as np
import quantecon
import scipy.linalg
import scipy.optimize


def riccati(A, B, Q, R, **_) -> np.ndarray:
    return scipy.linalg.solve_discrete_are(A, B, Q, R)


def saddle(A, B, D, Q, R, gamma) -> np.ndarray:
    return riccati(A, np.hstack([B, D]), Q, scipy.linalg.block_diag(R, -(gamma**2) * np.eye(D.shape[1])))


def feedback_nash(A, player, discount=1.0) -> tuple[np.ndarray, np.ndarray]:
    """The values of two players with equally many inputs."""
    (B1, Q1, R1), (B2, Q2, R2) = ((each["B"], each["Q"], each["R"]) for each in player)
    square, wide = 0 * R1, 0 * B1
    weights = (Q1, Q2, R1, R2, square, square, wide, wide, square, square)
    return quantecon.nnash(A, B1, B2, *weights, beta=discount, tol=1e-13, max_iter=5000)[2:]


def static_nash(player) -> np.ndarray:
    rows = [(each["H"][k], each["h"][k]) for k, each in enumerate(player)]
    return np.linalg.solve([H for H, _ in rows], [-h for _, h in rows])


def best_responses(P, player, gamma) -> list[np.ndarray]:
    """Each of two players' optimal values against the other's uniform policy."""
    shape = (len(P), *(each["actions"] for each in player))
    return [
        quantecon.markov.DiscreteDP(
            each["reward"].reshape(shape).mean(other), P.reshape(*shape, -1).mean(other), gamma
        ).solve("policy_iteration")["v"]
        for each, other in zip(player, (2, 1), strict=True)
    ]


def mean_dynamics(population, coupling) -> np.ndarray:
    """F of scalar populations, from the ordered QZ decomposition of their first-order conditions."""
    A, B, M, CU = (np.diag([float(each[key]) for each in population]) for key in ("A", "B", "Q", "CU"))
    for link in coupling:
        M[int(link["from"]), [int(link["from"]), int(link["to"])]] += link["CZ"], -link["CZ"]
    L, one, zero = len(A), np.eye(len(A)), 0 * A
    G = B @ np.linalg.solve(CU, B)
    Z = scipy.linalg.ordqz(np.block([[A, zero], [-M, one]]), np.block([[one, G], [zero, A]]), sort="iuc")[-1]
    return np.linalg.solve(one + G @ Z[L:, :L] @ np.linalg.inv(Z[:L, :L]), A)


def gaussian_persuasion(A, W, Sigma, QS, QR, horizon, **_) -> float:
    """The sender's cost, where RS = RR = I: one pair of constraints a stage, and the solver that cvxpy picks."""
    V, cost, constraints, least = QR.T @ QR - QR.T @ QS - QS.T @ QR, 0, [], 0 * Sigma
    for _ in range(horizon):
        S = cp.Variable(Sigma.shape, symmetric=True)
        constraints += [S >> least, Sigma >> S]
        cost += np.trace(QS.T @ QS @ Sigma) + cp.trace(V @ S)
        Sigma, least = A @ Sigma @ A.T + W, A @ S @ A.T
    return cp.Problem(cp.Minimize(cost), constraints).solve()


def commitment(leader, follower) -> float:
    """The leader's least cost, by one linear program for each column that is to be the follower's best."""
    rows, columns = leader.shape
    found = (
        scipy.optimize.linprog(leader[:, j], (follower[:, [j]] - follower).T, np.zeros(columns), np.ones((1, rows)), 1)
        for j in range(columns)
    )
    return min(each.fun for each in found if each.success)


def finite_persuasion(prior, sender, receiver) -> float:
    """The sender's least cost over the joint laws of state and recommended action that the receiver obeys."""
    joint = cp.Variable(sender.shape, nonneg=True)
    costs = joint.T @ receiver
    constraints = [cp.sum(joint, axis=1) == prior, cp.diag(costs)[:, None] <= costs]
    return cp.Problem(cp.Minimize(cp.sum(cp.multiply(sender, joint))), constraints).solve(cp.HIGHS)


# For each model that another library solves: that library, the quantity, and the function that gives it.
PEERS = {
    "dynamic-game": ("scipy", "P", lambda data, **_: riccati(**data)),
    "lqr": ("scipy", "P", riccati),
    "lq-game": ("QuantEcon", "P", feedback_nash),
    "lq-zero-sum": ("scipy", "P", saddle),
    "quadratic-game": ("numpy", "u", static_nash),
    "markov-game": ("QuantEcon", "best_response_value", best_responses),
    "lq-mean-field": ("scipy", "F", mean_dynamics),
    "gaussian-signaling": ("cvxpy", "sender_cost", gaussian_persuasion),
    "bimatrix-stackelberg": ("scipy", "optimistic_value", commitment),
    "finite-persuasion": ("cvxpy", "optimistic_value", finite_persuasion),
}
