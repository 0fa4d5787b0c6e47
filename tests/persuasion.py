"""Gaussian persuasion by routes that share nothing with the package."""

import math

import cvxpy as cp
import numpy as np

BIASED = {"QS": [[1, 1]], "RS": [[1]], "QR": [[1, 0]], "RR": [[1]]}
_GOLDEN = (3 - math.sqrt(5)) / 2
_UNSTABLE = {"Sigma": np.eye(2), "A": np.diag([2, 0.5]), "W": np.eye(2)}
# Data on which cvxpy's "optimal" is wrong: the keys, the true value, and how far that figure may be off.
FAILURES = {
    "small": ({"Sigma": 1e-6 * np.eye(2)}, 1e-6 * _GOLDEN, 1e-21),
    "tiny": ({"Sigma": 1e-10 * np.eye(2)}, 1e-10 * _GOLDEN, 1e-25),
    "units": ({"Sigma": np.diag([1e6, 1e-6]), "QS": [[1e-3, 1e3]], "QR": [[1e-3, 0]]}, _GOLDEN, 1e-15),
    "singular": ({"Sigma": np.diag([1, 0]), "QS": [[0.5, 100]]}, 0.25, 0),
    "unstable-10": ({**_UNSTABLE, "horizon": 10}, 0.7182455, 5e-8),
    "unstable-14": ({**_UNSTABLE, "horizon": 14}, 0.7182475, 5e-8),
}


def usual_problem(Sigma, horizon=1, A=None, W=None, **weights):
    """The program in the covariances of the estimates, with one constraint a stage."""
    QS, RS, QR, RR = (np.array(each, dtype=float) for each in {**BIASED, **weights}.values())
    gain = RS @ np.linalg.solve(RR.T @ RR, RR.T @ QR)
    V, cost, constraints, least = gain.T @ gain - gain.T @ QS - QS.T @ gain, 0, [], 0 * Sigma
    for _ in range(horizon):
        S = cp.Variable(Sigma.shape, symmetric=True)
        constraints += [S >> least, Sigma >> S]
        cost += np.trace(QS.T @ QS @ Sigma) + cp.trace(V @ S)
        if horizon > 1:
            Sigma, least = A @ Sigma @ A.T + W, A @ S @ A.T
    return cp.Problem(cp.Minimize(cost), constraints)
