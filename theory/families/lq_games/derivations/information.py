"""The gains on private observations, and the best period of sensing."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.proof.builder import Proof

n, m, r, q = sympy.symbols("n m r q", integer=True, positive=True)
_A = Symbol("A", "A", "state matrix", (n, n))
_SIDES = ((1, "minimiser", m), (2, "maximiser", q))


def common_information() -> Derivation:
    """Player i's first-order condition, given its own innovation."""
    proof = Proof("Asymmetric information, lifted to common information")
    Sigma = Symbol("Sigma", r"\Sigma", "covariance of the state, given the common information", (n, n), symmetric=True)
    mean = Symbol("common mean", r"\mu", "mean of the state, given the common information", (n,))
    C = Symbol("C_i", "C_i", "a player's matrix of observation", (r, n))
    V = Symbol("V_i", "V_i", "covariance of the noise of its observation", (r, r), symmetric=True)
    news = Symbol("innovation", r"\nu_i", "its observation, less what the common information predicts", (r,))
    J = Symbol("J_i", r"\Gamma_i", "its Kalman gain", (n, r))
    L = Symbol("L_i", "L_i", "its gain on that innovation", (m, r))
    own = Symbol("G_ii", "G_{ii}", "its curvature in its own control", (m, m), symmetric=True)
    cross = Symbol("G_ij", "G_{i,-i}", "its cross term with the others' controls", (m, q))
    H = Symbol("H_i", "H_i", "its cross term with the state", (m, n))
    h = Symbol("h_i", "h_i", "its linear term", (m,))
    K, k = Symbol("K_i", "K_i", "its gain with full information", (m, n)), Symbol("k_i", "k_i", "its offset", (m,))
    Ko, ko = Symbol("K_j", "K_{-i}", "the others' gains", (q, n)), Symbol("k_j", "k_{-i}", "their offsets", (q,))
    LC = Symbol("LC_j", "(LC)_{-i}", "the products of their gains on innovations and their observations", (q, n))
    u, others = Symbol("u_i", "u_i", "its control", (m,)), Symbol("u_j", r"\hat u_{-i}", "its estimate of theirs", (q,))
    estimate = Symbol("estimate", r"\hat x_i", "its estimate of the state", (n,))
    proof.say(
        "These equations are ours, and no published theorem. Observations and controls are shared one step later, so "
        "the common belief is the Kalman predictor, whose covariance @ depends on no policy. The gains, the offsets "
        "and the quadratic and linear parts of the costs are those of the game with full information. Its constants "
        "and total costs do not carry over, since they leave out the error of estimation.",
        Sigma,
    )
    proof.define(J, Sigma @ C.T @ fn.inverse(C @ Sigma @ C.T + V), "Kalman gain")
    proof.define(estimate, mean + J @ news, "conditional mean")
    proof.define(u, -(K @ mean) - k - L @ news, "the policy")
    proof.define(others, -(Ko @ mean) - ko - LC @ J @ news, "their noises are independent of its own")
    proof.say("Half the gradient of the player's expected cost in its own control is")
    proof.prove(
        own @ u + cross @ others + H @ estimate + h,
        (H - own @ K - cross @ Ko) @ mean + (h - own @ k - cross @ ko) + (H @ J - own @ L - cross @ LC @ J) @ news,
        "substitute",
    )
    proof.say(
        "The first two terms vanish by the conditions of the game with full information. So the gains solve the linear "
        "equations @ $=$ @, one for each player.",
        own @ L + cross @ LC @ J, H @ J,
    )  # fmt: skip
    return proof.derivation()


def sensing() -> Derivation:
    """The error of prediction, and the cost that it adds to the saddle point's."""
    proof = Proof("Intermittent, costly sensing")
    B1, B2 = (Symbol(f"B_{k}", f"B_{k}", f"the {who}'s input matrix", (n, size)) for k, who, size in _SIDES)
    K1, K2 = (Symbol(f"K_{k}", f"K_{k}", f"the {who}'s saddle gain", (size, n)) for k, who, size in _SIDES)
    x, prediction = Symbol("x", "x", "state", (n,)), Symbol("prediction", r"\hat x", "its prediction", (n,))
    dx, dp = (
        Symbol("dx", r"\dot x", "drift of the state", (n,)),
        Symbol("dp", r"\dot{\hat x}", "that of its prediction", (n,)),
    )
    E = Symbol("E", "E", "matrix by which the error moves", (n, n))
    R = Symbol("R_11", "R_{11}", "the minimiser's weight on its own control", (m, m), symmetric=True)
    proof.say(
        "These equations are ours, and no published theorem. The maximiser sees the state and "
        "keeps its saddle policy. The minimiser samples the state every $h$, at the price $\\lambda$, and in between "
        "applies its saddle policy to a prediction. Offsets and drifts cancel in the error, and are left out."
    )
    proof.define(dx, _A @ x - B1 @ K1 @ prediction - B2 @ K2 @ x, "the dynamics, less the noise")
    proof.define(dp, (_A - B1 @ K1 - B2 @ K2) @ prediction, "the saddle loop")
    proof.define(E, _A - B2 @ K2)
    proof.prove(dx - dp, E @ (x - prediction), "substitute")
    proof.say(
        r"Completing the square, an error $e$ adds $e^\top M e$ to the rate of cost, where $M$ is @. At the time $s$ "
        r"after a sample, its mean is \[\varphi(s) = \operatorname{tr}\Bigl(M \int_0^s e^{Et} W e^{E^\top t}\,dt"
        r"\Bigr).\] So sensing adds $(\lambda + \int_0^h \varphi)/h$ to the average cost. The derivative in $h$ has "
        r"the sign of $h\varphi(h) - \int_0^h \varphi - \lambda$, which increases because $\varphi$ does. Its one root "
        r"is the best period, and there sensing adds $\varphi(h)$. If it has no root, it is best never to sense. This "
        "is a best response among periodic schedules, and not an equilibrium.",
        K1.T @ R @ K1,
    )
    return proof.derivation()
