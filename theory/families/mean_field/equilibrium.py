"""The equilibrium and what follows from it: gains, finite-population costs and the moduli of the two iterations.

A letter without an index is the block diagonal, or the stack, of the populations' letters.
"""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Identity, Symbol, Term
from lemmalab.theory.families.mean_field.model import CU, CZ, A, B, CZ_row, L, N, Q, W, beta, k, l, m, n, p

S = Symbol("S", "S^{#1}", "total weight on the own state", (m, m), [l], symmetric=True)
b = Symbol("b", "b^{#1}", "linear term of the stage cost, from the tracking offsets", (m,), [l])
P = Symbol("P", "P^{#1}", "stabilising solution of the population's Riccati equation", (m, m), [l], symmetric=True)
Lam = Symbol("Lam", r"\Lambda^{#1}", "curvature of the cost in the input", (p, p), [l], symmetric=True)
Kz = Symbol("Kz", "K_{#1,1}^{1*}", "gain on the own state", (p, m), [l])
H = Symbol("H", "H^{#1}", "closed loop of one agent", (m, m), [l])
E = Symbol("E", "E^{#1}", "effect of the costate on the next state", (m, m), [l], symmetric=True)
G = Symbol("G", "G^{#1}", "input matrix weighted by the inverse of the input cost", (m, m), [l], symmetric=True)

A_all = Symbol("A_all", "A", "state matrices, block diagonal", (n, n))
B_all = Symbol("B_all", "B", "input matrices, block diagonal", (n, p * L))
CZ_all = Symbol("CZ_all", "C_Z", "tracking weights of all populations", (n, n))
b_all = Symbol("b_all", "b", "those linear terms, stacked", (n,))
P_all = Symbol("P_all", "P", "Riccati solutions, block diagonal", (n, n), symmetric=True)
H_all = Symbol("H_all", "H", "closed loops, block diagonal", (n, n))
E_all = Symbol("E_all", "E", "the matrices E, block diagonal", (n, n), symmetric=True)
G_all = Symbol("G_all", "G", "the matrices G, block diagonal", (n, n), symmetric=True)
M = Symbol("M", "M", "net weight on the means", (n, n))

F = Symbol("F", "F^*", "equilibrium dynamics of the means: Z+ = F Z + C", (n, n))
C = Symbol("C", "C^*", "equilibrium drift of the means", (n,))
mean_limit = Symbol("mean_limit", r"\bar{Z}_\infty", "limit of the means", (n,))
Y_all = Symbol("Y_all", "Y", "slope of all costates in the means", (n, n))
Y = Symbol("Y", "Y^{#1}", "slope of the costate in the means: block row l of Y", (m, n), [l])
h = Symbol("h", "h^{#1}", "constant part of the costate", (m,), [l])
K1 = Symbol("K1", "K_{#1,1}^*", "equilibrium gain on the own state and the means", (p, m + n), [l])
K2 = Symbol("K2", "K_{#1,2}^*", "equilibrium offset: u = -K1 (z, Z) - K2", (p,), [l])

cost = Symbol("cost", "J_{#1}^*", "equilibrium cost of the generic agent", indices=[l])
V = Symbol("V", "V^{#1}", "stationary covariance of one agent", (m, m), [l], symmetric=True)
others = Symbol("others", "n_{#1#2}", "agents in the mean that l tracks: N_k, less one if k = l", indices=[l, k])
D = Symbol("D", "D^{#1#2}", "gain of an informed deviator on the sampling error of a mean", (p, m), [l, k])
saving = Symbol("saving", "s_{#1#2}", "saving from feedback on one other agent's noise", indices=[l, k])
cost_finite = Symbol("cost_finite", "J_{n,#1}^{(N)}", "cost of an agent among finitely many", indices=[l])
gain_local = Symbol("gain_local", r"g_{#1}^{\mathrm{loc}}", "best saving with local information", indices=[l])
gain_informed = Symbol("gain_informed", r"g_{#1}^{\mathrm{inf}}", "best saving with all states observed", indices=[l])
gain_bound = Symbol("gain_bound", r"\bar{g}_{#1}", "Theorem 2's bound, with our constant", indices=[l])

c = Symbol("c", "c_j", "norm of the j-th coefficient of the map on F")
radius = Symbol("radius", "f", "radius of a ball of matrices F, in the spectral norm")
psi = Symbol("psi", r"\psi(f)", "radius of that ball's image under the map on F")
psi_slope = Symbol("psi_slope", r"\psi'(f)", "Lipschitz constant of the map on F, on that ball")
F_ball = Symbol("F_ball", "f_0", "radius of the least invariant ball of the map on F")
T1 = Symbol("T1", "T_{1,0}", "contraction modulus of the map on F, on its least invariant ball")
offset_map = Symbol("offset_map", r"\Gamma", "linear part of the map on C", (n, n))
T2 = Symbol("T2", "T_2", "Lipschitz constant of the map on C")

_slope = fn.weighted_series(c, radius)

FORMULAS: dict[Symbol, Term] = {
    S: Q + fn.sum_over(k, CZ),
    b: fn.sum_over(k, CZ @ beta),
    P: fn.dare(A, B, S, CU),
    Lam: CU + B.T @ P @ B,
    Kz: fn.inverse(Lam) @ B.T @ P @ A,
    H: A - B @ Kz,
    E: B @ fn.inverse(Lam) @ B.T,
    G: B @ fn.inverse(CU) @ B.T,
    A_all: fn.diagonal_over(l, A),
    B_all: fn.diagonal_over(l, B),
    CZ_all: fn.stack_over(l, CZ_row),
    b_all: fn.stack_over(l, b),
    P_all: fn.diagonal_over(l, P),
    H_all: fn.diagonal_over(l, H),
    E_all: fn.diagonal_over(l, E),
    G_all: fn.diagonal_over(l, G),
    M: fn.diagonal_over(l, S) - CZ_all,
    h: fn.inverse(Identity(m) - H.T) @ (Y @ C + b),
    K1: fn.beside(Kz, -(fn.inverse(Lam) @ B.T @ Y @ F)),
    K2: -(fn.inverse(Lam) @ B.T @ h),
    V: fn.dlyap(H, W),
    D: fn.inverse(Lam) @ B.T @ fn.stein(H.T, CZ, H.at(k)) @ H.at(k),
    saving: fn.trace(D.T @ Lam @ D @ V.at(k)),
    cost_finite: cost + fn.sum_over(k, fn.trace(CZ @ V.at(k)) / others),
    gain_informed: fn.sum_over(k, saving / others),
    gain_bound: fn.sqrt(2) * fn.sum_over(k, saving) / fn.sqrt(fn.min_over(k, N.at(k))),
    c: fn.power_norms(E_all, H_all.T, CZ_all),
    psi: fn.norm(H_all) + radius * fn.series(c, radius),
    psi_slope: _slope,
    T1: _slope.xreplace({radius: F_ball}),
    offset_map: fn.diagonal_over(l, E @ fn.inverse(Identity(m) - H.T)) @ Y_all,
    T2: fn.norm(offset_map),
}
