"""One stage of Gaussian signaling: the receiver's gain, and the weight V of the estimate in the sender's cost.

In persuasion, a player pays E|Q x - R u|^2. In the sensor's game, x+ = A x + B u + w and a player pays x+'Q x+ + u'R u.
The checker evaluates these formulas, and the derivations confirm them.
"""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol, Term

p, r, s, t = sympy.symbols("p r s t", integer=True, positive=True)  # states, actions, and rows of the two costs


def covariance(name: str, latex: str, meaning: str) -> Symbol:
    """A symmetric matrix of the state's size."""
    return Symbol(name, latex, meaning, (p, p), symmetric=True)


A = Symbol("A", "A", "state matrix", (p, p))
W = covariance("W", "W", "covariance of the noise")
Sigma = covariance("Sigma", r"\Sigma_1", "covariance of the first state")

QS = Symbol("Q_S", "Q_S", "the sender's target", (s, p))
RS = Symbol("R_S", "R_S", "the action's part in the sender's cost", (s, r))
QR = Symbol("Q_R", "Q_R", "the receiver's target", (t, p))
RR = Symbol("R_R", "R_R", "the action's part in the receiver's cost", (t, r))
K = Symbol("K_k", "K_k", "the receiver's gain on its estimate", (r, p))
Lam = Symbol("Lambda_k", r"\Lambda_k", "the receiver's gain, weighted as in the sender's cost", (s, p))
V = covariance("V_k", "V_k", "weight on the covariance of the estimate")

PERSUASION: dict[Symbol, Term] = {
    K: fn.inverse(RR.T @ RR) @ RR.T @ QR,
    Lam: RS @ K,
    V: Lam.T @ Lam - Lam.T @ QS - QS.T @ Lam,
}

B = Symbol("B", "B", "input matrix", (p, r))
state_S = covariance("QS", "Q_S", "the sensor's weight on the state")
state_R = covariance("QR", "Q_R", "the controller's weight on the state")
input_S = Symbol("RS", "R_S", "the sensor's weight on the input", (r, r), symmetric=True)
input_R = Symbol("RR", "R_R", "the controller's weight on the input", (r, r), symmetric=True)
X_next = covariance("X_next", "X_{k+1}", "the controller's cost-to-go at the next stage")
M_next = covariance("M_next", "M_{k+1}", "the sensor's cost-to-go at the next stage, under full information")
X = covariance("X_k", "X_k", "the controller's cost-to-go at this stage")
M_informed = covariance("M_informed", r"\tilde{M}_k", "the sensor's remaining cost, under full information")
closed = Symbol("F_k", "F_k", "closed loop", (p, p))

SENSOR: dict[Symbol, Term] = {
    K: fn.inverse(input_R + B.T @ X_next @ B) @ B.T @ X_next @ A,
    closed: A - B @ K,
    X: state_R + K.T @ input_R @ K + closed.T @ X_next @ closed,
    M_informed: K.T @ input_S @ K + closed.T @ M_next @ closed,
    V: M_informed - A.T @ M_next @ A,
}
