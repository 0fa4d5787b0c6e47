"""The data of the game, in the tutorial's notation.

An agent of population l moves by z+ = A z + B u + w and pays, on average over time,

    z'Q z + u'CU u + sum_k (z - Z_k - beta_lk)' CZ_lk (z - Z_k - beta_lk),

where Z_k is the mean of population k, and k runs over l itself and the populations that l tracks.
"""

import sympy

from lemmalab.theory.core.terms import Index, Symbol

m, L = sympy.symbols("m L", integer=True, positive=True)
p = sympy.Symbol("p", integer=True, positive=True)  # may differ between populations
n = m * L

populations = Symbol("populations", "[L]", "the populations")
l = Index("l", populations, L)
tracked = Symbol("tracked", r"\mathcal{L}_{#1}", "population l and those that it tracks", indices=[l])
k = Index("k", tracked, sympy.Symbol("degree", integer=True, positive=True))


def indexed(name: str, latex: str, meaning: str = "") -> Symbol:
    """A scalar with one value for each population."""
    return Symbol(name, latex, meaning, indices=[l])


A = Symbol("A", "A^{#1}", "state matrix", (m, m), [l])
B = Symbol("B", "B^{#1}", "input matrix", (m, p), [l])
Q = Symbol("Q", "Q^{#1}", "weight on the state", (m, m), [l], symmetric=True)
CU = Symbol("CU", "C_U^{#1}", "weight on the input", (p, p), [l], symmetric=True)
W = Symbol("W", r"\Sigma_W^{#1}", "covariance of an agent's noise", (m, m), [l], symmetric=True)
omega = Symbol("omega", r"\Sigma_\omega^{#1}", "covariance of the simulator's noise", (m, m), [l], symmetric=True)
K0 = Symbol("K0", "K_{#1,1}^{(1,1)}", "initial gain on the own state", (p, m), [l])
N = Symbol("N", "N_{#1}", "number of agents", indices=[l])

CZ = Symbol("CZ", "C_Z^{#1#2}", "weight on the distance to a tracked mean", (m, m), [l, k], symmetric=True)
beta = Symbol("beta", r"\beta^{#1#2}", "wanted offset from a tracked mean", (m,), [l, k])
CZ_row = Symbol("CZ_row", r"C_Z^{#1\bullet}", "the tracking weights side by side, zero off the graph", (m, n), [l])

epsilon = Symbol("epsilon", r"\epsilon", "accuracy asked of the learning")
delta = Symbol("delta", r"\delta", "permitted probability of failure")
