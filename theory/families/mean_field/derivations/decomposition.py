"""The drifted LQR: the agent's problem on the extended state, and the two parts of the cost of an affine policy."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, condition
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol, Term, Zero
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.mean_field.derivations.game import (
    DYNAMICS,
    SIZES,
    STAGE_COST,
    Z,
    Z_tracked,
    block,
    stage,
    u,
    z,
)
from lemmalab.theory.families.mean_field.equilibrium import S
from lemmalab.theory.families.mean_field.inner_loop import C_faced, F_faced
from lemmalab.theory.families.mean_field.model import CU, CZ_row, W, beta, l, m, n, omega, p
from lemmalab.theory.lemmas.quadratic import signed_sum, squared, twice_product
from lemmalab.theory.proof.builder import Proof


def extended(name: str, latex: str, meaning: str, *, symmetric: bool = False) -> Symbol:
    """A square matrix on the extended state."""
    return Symbol(name, latex, meaning, (m + n, m + n), [l], symmetric=symmetric)


X = Symbol("X", "X_t^{#1}", "extended state: the agent's own, then the means", (m + n,), [l])
X_next = Symbol("X_next", r"\hat{X}_{t+1}^{#1}", "next extended state, before the noise", (m + n,), [l])
Abar = extended("Abar", r"\bar{A}^{#1}", "extended state matrix")
Bbar = Symbol("Bbar", r"\bar{B}^{#1}", "extended input matrix", (m + n, p), [l])
Cbar = Symbol("Cbar", r"\bar{C}", "extended drift", (m + n,), [l])
Qbar = extended("Qbar", r"\bar{Q}^{#1}", "extended weight on the state", symmetric=True)
Sig = extended("Sig", r"\bar{\Sigma}^{#1}", "covariance of the extended noise", symmetric=True)
beta_row = Symbol("beta_row", r"\beta^{#1\bullet}", "wanted offsets from all means, stacked", (n,), [l])
betabar = Symbol("betabar", r"\bar{\beta}^{#1}", "extended target", (m + n,), [l])

K = Symbol("K", "K_{#1,1}", "gain of an affine policy", (p, m + n), [l])
offset = Symbol("offset", "K_{#1,2}", "offset of an affine policy", (p,), [l])
AK = extended("AK", "A_K", "closed loop under that gain")
QK = extended("QK", "Q_K", "weight on the state under that gain", symmetric=True)
PK = extended("PK", "P_K", "value matrix of that gain", symmetric=True)
SigK = extended("SigK", r"\Sigma_K", "stationary covariance under that gain", symmetric=True)
x = Symbol("x", "x_K", "stationary mean of the extended state", (m + n,), [l])
v = Symbol("v", "v_K", "stationary mean of the input, negated", (p,), [l])
xi = Symbol("xi", r"\xi_t", "deviation of the extended state from its mean", (m + n,), [l])
stage_mean = Symbol("stage_mean", "c_K", "stage cost at the stationary mean", indices=[l])
J = Symbol("J", "J_{#1}", "average cost of the affine policy", indices=[l])
J1 = Symbol("J1", "J_{#1}^1", "part of that cost due to the noise", indices=[l])
J2 = Symbol("J2", "J_{#1}^2", "part of that cost due to the offsets", indices=[l])

_NAMED = (X, Abar, Bbar, Cbar, Qbar, Sig, betabar)
_STATIONARY = (
    condition("@ is stable", AK),
    condition("the average cost is the mean of the stage cost under the stationary law"),
)


def decomposition(*, sign: int = 1) -> Derivation:
    """The cost as J1 + J2 + the tutorial's constant. The wrong twin has `sign` = -1, which subtracts the constant."""
    proof = Proof("The drifted LQR and the two parts of its cost", sizes=SIZES)
    dynamics, cost = _extend(proof)
    _split_cost(proof, dynamics, cost, betabar @ Qbar @ betabar if sign > 0 else -squared(betabar, Qbar))
    return proof.derivation()


def _extend(proof: Proof) -> tuple[Term, Term]:
    proof.heading("The extended state")
    proof.say(
        "As in @, the means move by $\\bar{Z}_{t+1} = F\\bar{Z}_t + C + \\omega_t$ and join the agent's state. Block "
        "$k$ of a stacked vector is picked out by @. The blocks of the dynamics are its coefficients, and those of "
        "the weight are half the Hessian of the stage cost.",
        Source(BASAR_TUTORIAL, "Formulation as Drifted-LQR"), block,
    )  # fmt: skip
    collect = proof.collector()
    proof.define(Z_tracked, block @ Z, "a tracked population")
    proof.define(beta, block @ beta_row, "a tracked population")
    proof.define(stage, STAGE_COST, "stage cost")
    cost = unfold(STAGE_COST, proof.definitions)
    moves = [DYNAMICS, F_faced @ Z + C_faced]
    slopes = [collect.gradient(cost / 2, each) for each in (z, Z)]

    def blocks(rows: list[Term], *columns: Symbol) -> Term:
        found = [[proof.collector(S, CZ_row).coefficient(row, column) for column in columns] for row in rows]
        return fn.above(*(fn.beside(*row) if len(row) > 1 else row[0] for row in found))

    proof.define(S, collect.coefficient(slopes[0], z), "as in the best response")
    proof.define(CZ_row, collect.coefficient(-slopes[0], Z), "as in the best response")
    proof.define(X, fn.above(z, Z), "extended state")
    proof.define(X_next, fn.above(*moves), "dynamics")
    proof.define(Abar, blocks(moves, z, Z), "coefficients")
    proof.define(Bbar, blocks(moves, u), "coefficients")
    at_zero: dict[Term, Term] = {z: Zero(m), Z: Zero(n), u: Zero(p)}
    proof.define(Cbar, fn.above(*(collect.expand(row.xreplace(at_zero)) for row in moves)), "coefficients")
    proof.define(Qbar, blocks(slopes, z, Z), "half the Hessian")
    proof.define(betabar, fn.above(Zero(m), -beta_row), "target")
    noise = fn.above(fn.beside(W, Zero(m, n)), fn.beside(Zero(n, m), fn.diagonal_over(l, omega)))
    proof.define(Sig, noise, "independent noises")
    dynamics = Abar @ X + Bbar @ u + Cbar
    proof.prove(X_next, dynamics, "multiply out the blocks")
    total = signed_sum(squared(X - betabar, Qbar), squared(u, collect.weight(cost, u)))
    proof.prove(stage, total, "multiply out the blocks")
    return dynamics, total


def _split_cost(proof: Proof, dynamics: Term, cost: Term, constant: Term) -> None:
    proof.heading("The cost of an affine policy")
    policy, collect = -(K @ X) - offset, proof.collector()
    proof.say(
        "Take a policy @ whose closed loop is stable. The extended state settles to a law with mean @ and covariance "
        "@, and we write @ for its deviation from that mean.",
        Proposition(u, "==", policy), x, SigK, xi,
    )  # fmt: skip
    loop, drift = collect.split(dynamics.xreplace({u: policy}), X)
    proof.define(AK, loop, "closed loop")
    proof.define(x, collect.solve(x - AK @ x - drift, x), "solve for the stationary mean")
    proof.define(v, K @ x + offset, "the input there, negated")
    displaced = {X: x + xi, u: -(K @ xi) - v}
    proof.prove(dynamics.xreplace(displaced), x + AK @ xi, "the deviation has no drift", keep=_NAMED)
    covariance = proof.solve(SigK, Sig + AK @ SigK @ AK.T, "covariance of the deviation")
    moved = cost.xreplace(displaced)
    weight, linear = collect.quadratic(moved, xi)
    proof.define(QK, weight, "quadratic term in the deviation")
    proof.define(
        stage_mean, cost.xreplace({X: x, u: -v}).xreplace({squared(-v, CU): squared(v, CU)}), "stage cost at the mean"
    )
    right = stage_mean + twice_product(collect, xi, linear) + squared(xi, QK)
    proof.prove(moved, right, "expand", keep=(*_NAMED, x, v))
    proof.say("The deviation has mean zero, so the middle term averages out, and the last becomes a trace.")
    total = proof.define(J, stage_mean + fn.trace(QK @ SigK), "mean of the stage cost", given=_STATIONARY)
    value = proof.solve(PK, QK + AK.T @ PK @ AK, "value matrix")
    proof.define(J1, fn.trace(PK @ Sig), "part without the offsets")
    keep = (*_NAMED, AK, QK, x, v)
    dual = proof.prove(fn.trace(QK @ SigK), J1, "rotate under the trace", covariance, value, keep=keep)
    at_mean = proof.definitions[stage_mean]
    parts = []
    for variable, others in ((x, ()), (v, (x,))):
        weight, linear = collect.quadratic(at_mean, variable)
        for other in others:
            linear = collect.split(linear, other)[1]
        parts += [squared(variable, weight), twice_product(collect, variable, linear)]
    proof.define(J2, signed_sum(*parts), "terms in the stationary mean")
    proof.prove(J, J1 + J2 + constant, "as printed", total, dual, keep=keep)
    proof.say(
        "The first part does not depend on the offsets, and the second vanishes when @ and $C$ do. The best offset "
        "does depend on the gain, so the two are learnt one after the other.",
        offset,
    )
