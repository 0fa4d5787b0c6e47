"""The gradients of the two parts of the cost, the Hessian in the offset, and the cost gap of a gain."""

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Identity, Symbol, Term
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.mean_field.derivations import decomposition as drifted
from lemmalab.theory.families.mean_field.derivations.decomposition import (
    AK,
    J1,
    J2,
    PK,
    QK,
    Bbar,
    K,
    SigK,
    offset,
    v,
    x,
)
from lemmalab.theory.families.mean_field.derivations.game import SIZES
from lemmalab.theory.families.mean_field.inner_loop import hessian
from lemmalab.theory.families.mean_field.model import CU, l, m, n, p
from lemmalab.theory.lemmas.quadratic import signed_sum, squared
from lemmalab.theory.proof.builder import Proof

dK = Symbol("dK", r"\mathrm{d}K_{#1,1}", "", (p, m + n), [l])
dP = drifted.extended("dP", r"\mathrm{d}P_K", "", symmetric=True)
dSig = drifted.extended("dSig", r"\mathrm{d}\Sigma_K", "", symmetric=True)
d2J = Symbol("bend", r"\mathrm{d}^2 J_{#1}^1", "", indices=[l])
dJ1 = Symbol("dJ1", r"\mathrm{d}J_{#1}^1", "", indices=[l])
EK = Symbol("EK", "E_K", "Riccati residual of a gain", (p, m + n), [l])
gradient1 = Symbol("gradient1", r"\nabla J_{#1}^1", "gradient in the gain", (p, m + n), [l])
d_offset = Symbol("d_offset", r"\mathrm{d}K_{#1,2}", "", (p,), [l])
gradient2 = Symbol("gradient2", r"\nabla J_{#1}^2", "gradient in the offset", (p,), [l])
offset_error = Symbol("offset_error", r"\tilde{K}_{#1,2}", "deviation of an offset from the best one", (p,), [l])
offset_gap = Symbol("gap_of_offset", r"\Delta_{K_2}", "cost gap of an offset", indices=[l])
shift = Symbol("shift", r"\Omega_K", "steady response of the extended state to an input", (m + n, p), [l])


def gradients() -> Derivation:
    """Differentials by the product and inverse rules, and the gradients read off from them."""
    proof, earlier = Proof("Gradients of the two parts", sizes=SIZES), drifted.decomposition()
    proof.heading("The gain")
    *_, covariance, _ = proof.recall(earlier, AK, QK, SigK, PK)
    proof.recall(earlier, J1)
    proof.say("Move the gain by @, and differentiate the equation for the value matrix.", dK)
    collect = proof.collector(AK)
    equation = unfold(earlier.right_side(PK, "=="), proof.definitions)
    forcing = collect.expand(differential(equation, {K: dK}))
    moved = proof.solve(dP, forcing + collect.expand(differential(equation, {PK: dP})), "product rule")
    proof.define(dJ1, differential(proof.definitions[J1], {PK: dP}), "the trace is linear")
    dual = proof.prove(dJ1, fn.trace(forcing @ SigK), "rotate under the trace", covariance, moved, keep=[AK])
    gradient = collect.gradient(dual.statement.right, dK)
    proof.define(EK, collect.coefficient(gradient / 2, SigK), "the factor that the terms share")
    proof.define(gradient1, 2 * EK @ SigK, "gradient")
    proof.prove(dJ1, fn.trace(dK.T @ gradient1), "transpose under the trace", dual, keep=[AK, dJ1])
    proof.say("Differentiating the covariance too gives the second derivative along @.", dK)
    equation = unfold(earlier.right_side(SigK, "=="), proof.definitions)
    changes = (collect.expand(differential(equation, each)) for each in ({K: dK}, {SigK: dSig}))
    spread = proof.solve(dSig, signed_sum(*changes), "product rule")
    change = differential(unfold(gradient1, proof.definitions), {K: dK, PK: dP, SigK: dSig})
    proof.define(d2J, fn.trace(dK.T @ collect.expand(change)), "differentiate the gradient")
    second = 2 * fn.trace(dK.T @ (CU + Bbar.T @ PK @ Bbar) @ dK @ SigK) + 4 * fn.trace(dK.T @ EK @ dSig)
    proof.prove(d2J, second, "second derivative of the cost", moved, spread, keep=[AK])

    proof.heading("The offset")
    proof.recall(earlier, x, v, J2)
    _offset(proof)
    return proof.derivation()


def _offset(proof: Proof) -> None:
    """The gradient and the Hessian of J2 by the chain rule, each checked against the differential of the whole."""
    collect = proof.collector()

    def change(term: Term) -> Term:
        return differential(unfold(term, {each: proof.definitions[each] for each in (x, v, J2)}), {offset: d_offset})

    proof.define(shift, collect.coefficient(-change(x), d_offset), "the mean is affine in the offset")
    slopes = {each: proof.collector(shift).coefficient(change(each), d_offset) for each in (v, x)}
    slopes[v] = Identity(p) + collect.expand(slopes[v] - Identity(p))
    partials = {each: collect.gradient(proof.definitions[J2] / 2, each) for each in slopes}
    proof.say(
        "So @ and @ have the slopes @ and @ in the offset, and the chain rule gives the derivatives. Each is "
        "checked against the differential of the whole of @.",
        v, x, slopes[v], slopes[x], J2,
    )  # fmt: skip
    gradient = 2 * slopes[v].T @ partials[v] - 2 * shift.T @ partials[x]
    whole = proof.collector().gradient(unfold(J2, {each: proof.definitions[each] for each in (x, v, J2)}), offset)
    proof.define(gradient2, whole, "chain rule", equals=gradient)
    weights = {each: collect.coefficient(partials[each], each) for each in slopes}
    second = 2 * shift.T @ weights[x] @ shift + 2 * slopes[v].T @ weights[v] @ slopes[v]
    proof.define(hessian, collect.coefficient(whole, offset), "chain rule again", equals=second)
    proof.say("Write @ for the offset less the best one, and @ for the cost that this adds.", offset_error, offset_gap)
    cost = unfold(J2, {each: proof.definitions[each] for each in (x, v, J2)})
    added = cost - cost.xreplace({offset: offset - offset_error})
    taylor = offset_error @ gradient2 - squared(offset_error, hessian) / 2
    proof.define(offset_gap, added, "the cost is quadratic in the offset", equals=taylor)
