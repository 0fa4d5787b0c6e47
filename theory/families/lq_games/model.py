"""The data and the solutions of the dynamic models. Everyone minimises, and a gain K means u = -K x."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Index, Symbol

n, m, q, own_size, T, m0 = sympy.symbols("n m q m_i T m_0", integer=True, positive=True)

A = Symbol("A", "A", "state matrix", (n, n))
B = Symbol("B", "B", "input matrix", (n, m))
D = Symbol("D", "D", "matrix of the disturbance", (n, q))
Q = Symbol("Q", "Q", "weight on the state", (n, n), symmetric=True)
R = Symbol("R", "R", "weight on the control", (m, m), symmetric=True)
N = Symbol("N", "N", "cross weight", (n, m))
x0 = Symbol("x0", "x_0", "initial state", (n,))
discount = Symbol("discount", r"\delta", "discount factor")
discount_rate = Symbol("discount_rate", r"\rho", "discount rate, in continuous time")
gamma = Symbol("gamma", r"\gamma", "level of attenuation")
theta = Symbol("theta", r"\theta", "sensitivity to risk")
Gamma = Symbol("Gamma", r"\Gamma", "weight of the mean field in the target", (n, n))
eta = Symbol("eta", r"\eta", "offset of the target", (n,))
agents = Symbol("agents", "N", "number of agents")

P = Symbol("P", "P", "value matrix", (n, n), symmetric=True)
K = Symbol("K", "K", "gain", (m, n))
L = Symbol("L", "L", "gain of the worst disturbance, w = L x", (q, n))
cost = Symbol("cost", "J", "cost from x0")
spectral_radius = Symbol("spectral_radius", r"\rho", "spectral radius of the discounted closed loop")
risk_cost = Symbol("risk_cost", r"J_\theta", "risk-sensitive average cost")
gamma_star = Symbol("gamma_star", r"\gamma_*", "breakdown level")
epsilon = Symbol("epsilon", r"\varepsilon", "the most that the given gain loses from a unit state")

# The right side of the Riccati equation, as the checker evaluates it.
CURVATURE = R + discount * (B.T @ P @ B)
_COUPLING = N.T + discount * (B.T @ P @ A)
GAIN = fn.inverse(CURVATURE) @ _COUPLING
RICCATI = Q + discount * (A.T @ P @ A) - _COUPLING.T @ GAIN

players = Symbol("players", "[p]", "the players")
i = Index("i", players, sympy.Symbol("p", integer=True, positive=True))
B_i = Symbol("B", "B_{#1}", "a player's input matrix", (n, own_size), [i])
Q_i = Symbol("Q", "Q_{#1}", "a player's weight on the state", (n, n), [i], symmetric=True)
R_i = Symbol("R", "R_{#1}", "a player's weight on the joint control", (m, m), [i], symmetric=True)
N_i = Symbol("N", "N_{#1}", "a player's cross weight", (n, m), [i])
P_i = Symbol("P", "P_{#1}", "a player's value matrix", (n, n), [i], symmetric=True)
K_i = Symbol("K", "K_{#1}", "a player's gain", (own_size, n), [i])
u0_i = Symbol("u0", "u_{#1,0}", "a player's first control", (own_size,), [i])
u_i = Symbol("u", "u_{#1}^*", "a player's equilibrium action", (own_size,), [i])
cost_i = Symbol("cost", "J_{#1}", "a player's cost", indices=[i])
epsilon_i = Symbol(
    "epsilon", r"\varepsilon_{#1}", "the most saved by leaving the given gains, from a unit state", (), [i]
)
epsilon_x0_i = Symbol("epsilon_x0", r"\varepsilon_{#1}(x_0)", "the most saved by leaving them, from x0", (), [i])
equilibrium_count = Symbol("equilibrium_count", r"\#", "number of stabilizing feedback Nash equilibria")
listed = sympy.Symbol("listed", integer=True, positive=True)
equilibria_K = Symbol("equilibria_K", r"\mathcal{K}", "their gains, one equilibrium a row", (listed, i.count))

mean_field = Symbol("mean_field", "z", "mean field, one time a row", (T + 1, n))
offset = Symbol("k", "k", "offset of the policy at t = 0", (m,))
contraction = Symbol("contraction", r"\rho_z", "rate of repeated best responses to the mean field")
eps_F = Symbol("eps_F", r"\varepsilon_F", "what one of N agents saves by deviating, seeing all states")
eps_S = Symbol("eps_S", r"\varepsilon_S", "what the leader of N agents saves by deviating")
plan = Symbol("v", "v^*", "the leader's plan, one time a row", (T, m0))
leader_cost = Symbol("leader_cost", "J_0", "the leader's cost in the mean-field limit")
