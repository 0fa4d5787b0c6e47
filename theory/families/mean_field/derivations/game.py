"""An agent's dynamics and stage cost, from which the derivations are computed."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field.model import CU, CZ, A, B, L, Q, beta, k, l, m, n, p
from lemmalab.theory.lemmas.quadratic import squared

z = Symbol("z", "Z_t^{#1}", "state of the generic agent", (m,), [l])
u = Symbol("u", "U_t^{#1}", "input of the generic agent", (p,), [l])
Z = Symbol("Z", r"\bar{Z}_t", "means of all populations, stacked", (n,))
Z_tracked = Symbol("Z_tracked", r"\bar{Z}_t^{#1}", "mean of a tracked population", (m,), [k])
block = Symbol("block", "I_{#1}", "block row k of the identity, which picks out population k", (m, n), [k])

stage = Symbol("stage", "c_t^{#1}", "stage cost", indices=[l])

# The order in which the cross-check sizes its matrices; it keeps the extended state, of size m + m L, small.
SIZES = (m, L, p)

DYNAMICS = A @ z + B @ u  # the next state, before the noise
STAGE_COST = squared(z, Q) + squared(u, CU) + fn.sum_over(k, squared(z - (beta + Z_tracked), CZ))
