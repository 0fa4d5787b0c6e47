"""Algorithm 1 as a whole: the rounds, accuracies and constants of Theorem 3.

The tutorial names T1, T2 and D2 to D5 but does not define them, so their formulas are ours. It starts from F = 0 and
C = 0, and the simulator is taken as exact.
"""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Identity, Size, Symbol, Term
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.equilibrium import T2, B_all, C, CZ_all, F, F_ball, H, Lam, Y, b, c
from lemmalab.theory.families.mean_field.model import CU, B, CZ_row, L, delta, epsilon, l, m, p

f = Symbol("f", "f", "radius of the ball in which the learnt F stays")
T1_wide = Symbol("T1_wide", "T_1", "contraction modulus of the map on F, on that ball")
back = Symbol("back", r"\zeta", "bound on the norm of the inverse of I - F")
w = Symbol("w", "w^{#1}", "factor from a cost gap to a squared gain error", indices=[l])
S1 = Symbol("S1", "S_1", "rounds on the gains")
S2 = Symbol("S2", "S_2", "rounds on the offsets")
eps1_outer = Symbol("eps1_outer", r"\epsilon_1", "accuracy that Theorem 3 asks of each run on a gain")
eps1_repaired = Symbol("eps1_repaired", r"\epsilon_1", "accuracy that a run on a gain needs")
eps2_outer = Symbol("eps2_outer", r"\epsilon_2", "accuracy that Theorem 3 asks of each run on an offset")
skip1 = Symbol("skip1", r"\underline{\Delta}_1", "gap up to which a run on a gain makes no update")
skip2 = Symbol("skip2", r"\underline{\Delta}_2", "gap up to which a run on an offset makes no update")

gain_terms = Symbol("gain_terms", "c_j^{#1}", "norm of the j-th coefficient of the best gain", indices=[l])
Nn = Symbol("Nn", r"\Theta^{#1}", "map from a constant linear cost term to the best offset", (p, m), [l])
Zs = Symbol("Zs", r"\Xi^{#1}", "map from a constant linear cost term to the steady state", (m, m), [l])
Db = Symbol("Db", r"\bar{D}", "Euclidean norm of the populations' constants D2")
rest = Symbol("rest", r"\chi_0", "error of the learnt offsets at C = 0, over epsilon")
push = Symbol("push", r"\chi_1", "error of the learnt offsets, over epsilon")
D2 = Symbol("D2", "D_{#1}^2", "constant of the gain's error", indices=[l])
D3 = Symbol("D3", "D^3", "constant of the cap on epsilon")
D4 = Symbol("D4", "D^4", "constant of the drift's error")
D5 = Symbol("D5", "D_{#1}^5", "constant of the offset's error", indices=[l])

_steady_gain = fn.inverse(Identity(m) - H) @ B
_offset_slope = fn.stack_over(l, Nn @ CZ_row - fn.inverse(Lam) @ B.T @ Y @ F)

CONSTANTS: dict[Symbol, Term] = {
    f: F_ball + epsilon / 2,
    T1_wide: fn.weighted_series(c, f),
    back: 1 / (1 - f),
    w: 1 / (inner.sigma * fn.lambda_min(CU)),
    eps1_repaired: (1 - T1_wide) ** 2 * epsilon**2 / (4 * fn.sum_over(l, w * fn.norm(B) ** 2)),
    gain_terms: fn.power_norms(fn.inverse(Lam) @ B.T, H.T, CZ_row),
    D2: fn.sqrt(w * eps1_repaired / 2) / epsilon + fn.weighted_series(gain_terms, f),
    Db: fn.sqrt(fn.sum_over(l, D2**2)),
    Nn: fn.inverse(Lam) @ B.T @ fn.inverse(Identity(m) - H.T),
    Zs: _steady_gain @ Nn,
    D3: fn.norm(_offset_slope) * back**2 + Db * back * (1 + fn.norm(fn.diagonal_over(l, Zs) @ CZ_all)),
    rest: Db * fn.norm(fn.stack_over(l, Zs @ b))
    + fn.sqrt(fn.sum_over(l, (1 + D2 * fn.norm(_steady_gain)) ** 2 / (2 * fn.lambda_min(Lam)))),
    push: 2 * D3 * fn.norm(C) + 2 * rest,
    D4: fn.exp(1) / 2 + fn.norm(B_all) * push / (1 - T2),
    D5: fn.norm(Nn @ Y) * D4 + push,
}

PRINTED: dict[Symbol, Term] = {
    S1: fn.ceil(1 / (1 - T1_wide) * fn.log(2 * fn.frobenius(F) / epsilon)),
    S2: fn.ceil(1 / (1 - T2) * fn.log(2 * fn.norm(C) / epsilon)),
    eps1_outer: (1 - T1_wide) * epsilon / (fn.frobenius(B_all) * fn.sum_over(l, w)),
    eps2_outer: epsilon**2,
    skip1: eps1_outer / 2,
    skip2: eps2_outer / 4,
}

# The accuracies and failure probabilities at which Theorem 3 applies Lemmas 1 and 2.
PRINTED_RUNS: dict[Symbol, Term] = {
    inner.eps1: eps1_outer,
    inner.eps2: eps2_outer,
    inner.delta1: delta / (S1 * inner.R1),
    inner.delta2: delta / (S2 * inner.R2),
}

REPAIRED: dict[Symbol, Term] = {
    **inner.REPAIRED,
    S1: fn.ceil(1 / (1 - T1_wide) * fn.log(fn.maximum(1, 2 * fn.frobenius(F) / epsilon))) + 2,
    S2: fn.maximum(1, fn.ceil(1 / (1 - T2) * fn.log(fn.maximum(1, 2 * fn.norm(C) / epsilon)))),
    eps1_outer: eps1_repaired,
    skip2: eps2_outer / 2,
    inner.eps1: fn.minimum(eps1_outer, 1, inner.Gap1),
    inner.eps2: fn.minimum(eps2_outer, 1, inner.Gap2),
    inner.delta1: delta / (2 * Size(L) * S1 * inner.R1),
    inner.delta2: delta / (2 * Size(L) * S2 * inner.R2),
}

# The second half of the theorem is stated for epsilon up to this.
EPSILON_CAP = fn.minimum(1, (1 - T2) / (2 * D3 * fn.norm(B_all)))
