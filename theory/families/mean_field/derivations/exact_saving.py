"""Why the costs and best responses among N agents equal Theorem 2's formulas. A machine checks every step."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.terms import Identity, Symbol, Term, Zero
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.game import SIZES, u, z
from lemmalab.theory.families.mean_field.equilibrium import D, H, Kz, Lam, P, S, V, Y, b, h, others, saving
from lemmalab.theory.families.mean_field.model import CU, CZ, A, B, N, W, k, l, m
from lemmalab.theory.lemmas.quadratic import squared
from lemmalab.theory.proof.builder import Proof

r = sympy.Symbol("r", integer=True, positive=True)
_SMALLEST_SIZE = fn.min_over(k, N.at(k))


def _array(name: str, latex: str, *shape: sympy.Expr, symmetric: bool = False) -> Symbol:
    return Symbol(name, latex, "", shape, [l], symmetric=symmetric)


def _regulator(proof: Proof) -> Step:
    """Defines an agent's own gain and loop as the checker does, and returns the Riccati equation."""
    proof.unknown(P)
    for symbol in (Lam, Kz, H):
        proof.define(symbol, EVALUATED[symbol], "as before")
    return proof.solve(P, S + Kz.T @ CU @ Kz + H.T @ P @ H, "Riccati equation")


def noise_cost() -> Derivation:
    """The cost due to the noise, and the value function of an agent who observes the sampling errors of the means."""
    title = "The cost of the noise among finitely many agents"
    proof = Proof(title, positive=[others, _SMALLEST_SIZE], sizes=(*SIZES, r), formulas=EVALUATED)
    riccati = _regulator(proof)
    covariance = proof.solve(V, W + H @ V @ H.T, "covariance of one agent")
    played = fn.trace((S + Kz.T @ CU @ Kz) @ V)
    proof.prove(played, fn.trace(P @ W), "rotate under the trace", riccati, covariance, keep=[H, Kz])

    e, H_e, cross = _array("e", "e", r), _array("H_e", "H_e", r, r), _array("C_ze", "C_{ze}", m, r)
    Y_e, D_e = _array("Y_e", "Y_e", m, r), _array("D_e", "D_e", B.shape[1], r)
    C_e, W_e, V_e, X = (_array(name, name, r, r, symmetric=True) for name in ("C_e", "W_e", "V_e", "X"))
    proof.say(
        "Stack the errors of the tracked means in @, with the block diagonal dynamics @, noise @ and weight @, and "
        "the cross weight @.", e, H_e, W_e, C_e, cross,
    )  # fmt: skip
    stein = proof.solve(Y_e, cross + H.T @ Y_e @ H_e, "cross block of the value")
    gain = fn.inverse(Lam) @ B.T @ Y_e @ H_e
    proof.define(D_e, gain, "gain on the errors")
    lyapunov = proof.solve(X, C_e - D_e.T @ Lam @ D_e + H_e.T @ X @ H_e, "the errors' block of the value")

    def value(state: Term, error: Term) -> Term:
        return squared(state, P) - 2 * (state @ (Y_e @ error)) + squared(error, X)

    stage = squared(z, S) - 2 * (z @ (cross @ e)) + squared(e, C_e) + squared(u, CU)
    proof.prove(
        stage + value(A @ z + B @ u, H_e @ e) - value(z, e),
        squared(u + Kz @ z - D_e @ e, Lam),
        "complete the square",
        riccati, stein, lyapunov,
    )  # fmt: skip
    proof.say("The closed loop is block triangular in @ and @, so this is the stabilising solution.", H, H_e)
    errors = proof.solve(V_e, W_e + H_e @ V_e @ H_e.T, "covariance of the errors")
    paid, saved = fn.trace(C_e @ V_e), fn.trace(D_e.T @ Lam @ D_e @ V_e)
    proof.prove(paid - fn.trace(X @ W_e), saved, "rotate under the trace", lyapunov, errors, keep=[D_e, Lam])

    proof.say("The traces add up over the blocks, and block $k$ of @ is @.", V_e, V.at(k) / others)
    proof.confirm(D, gain.xreplace({Y_e: fn.stein(H.T, CZ, H.at(k)), H_e: H.at(k)}), "one block of the gain")
    proof.confirm(saving, saved.xreplace({D_e: D, V_e: V.at(k)}), "one block of the saving")
    proof.state(eq.gain_informed, "add up", fn.sum_over(k, saving / others))
    added = fn.sum_over(k, paid.xreplace({C_e: CZ, V_e: V.at(k)}) / others)
    proof.confirm(eq.cost_finite, eq.cost + added, "add up")
    share = fn.sqrt(2) / fn.sqrt(_SMALLEST_SIZE)
    proof.say("No saving is negative, so an inequality between @ and @ carries over to the sum.", 1 / others, share)
    proof.state(eq.gain_bound, "Theorem 2's bound", share * fn.sum_over(k, saving))
    return proof.derivation()


def steady_state() -> Derivation:
    """At the root of the means' Riccati equation, the policy keeps the means at their limit, at the least cost."""
    proof = Proof("The steady state of the equilibrium", sizes=SIZES)
    proof.say("Read each letter as the block diagonal, or the stack, of the populations' letters.")
    Pi, F, effect, adjoint, weight, slope = (
        _array(name, latex, m, m)
        for name, latex in (("Pi", r"\Pi"), ("F", "F"), ("N", "N"), ("D", "D"), ("C_Z", "C_Z"), ("Y", "Y"))
    )
    s, C, Z, q, g = (_array(name, name, m) for name in "sCZqg")
    one, G = Identity(m), eq.G
    riccati = _regulator(proof)
    proof.define(G, EVALUATED[G], "as before")
    proof.unknown(Pi)
    proof.define(F, fn.inverse(one + G @ Pi) @ A, "dynamics of the means")
    root = proof.solve(Pi, S - weight + A.T @ Pi @ F, "the equation whose root is enclosed")
    proof.define(effect, fn.inverse(one + G @ Pi) @ G, "effect of the costate on the means")
    proof.define(adjoint, A.T - A.T @ Pi @ effect, "dynamics of the costate")
    proof.define(s, fn.inverse(one - adjoint) @ b, "its constant part")
    proof.define(C, effect @ s, "drift of the means")
    proof.define(Z, fn.inverse(one - F) @ C, "their limit")
    proof.define(q, Pi @ Z - s, "the costate at that limit")
    proof.define(slope, P - Pi, "slope of the costate in the means")
    proof.define(h, EVALUATED[h].xreplace({Y: slope, eq.C: C}), "constant part of the value")
    proof.define(g, P @ Z - q, "linear part of the value")

    def substituted(left: Term, right: Term, unfolded: tuple[Symbol, ...], *using: Step) -> Step:
        return proof.prove(left, right, "substitute", *using, keep=set(proof.definitions) - set(unfolded))

    at_limit, constant = substituted(Z, F @ Z + C, (Z,)), substituted(s, b + adjoint @ s, (s,))
    loop, effect_equation = substituted(F, A - G @ Pi @ F, (F,)), substituted(effect, G - G @ Pi @ effect, (effect,))
    forward = substituted(Z, A @ Z - G @ q, (q, C), at_limit, loop, effect_equation)
    backward = substituted(q, (S - weight) @ Z - b + A.T @ q, (q, C, adjoint), at_limit, root, constant)
    push_through = substituted(H.T @ (one + P @ G), A.T, (H, Kz, Lam, G))
    value = substituted(P, S + H.T @ P @ A, (H, Kz, Lam), riccati)
    stein = substituted(slope, weight + H.T @ slope @ F, (slope,), push_through, value, root, loop)
    linear_part = substituted(g, H.T @ g + weight @ Z + b, (g,), push_through, value, forward, backward)
    affine_part = substituted((one - H.T) @ (slope @ F @ Z + h), weight @ Z + b, (h,), stein, at_limit)
    solution = fn.inverse(one - H.T) @ (weight @ Z + b)
    one_way = substituted(g, solution, (), linear_part)
    other_way = substituted(slope @ F @ Z + h, solution, (), affine_part)
    policy = -(Kz @ Z) + fn.inverse(Lam) @ B.T @ (slope @ F @ Z + h)
    simple = substituted(policy, -(Kz @ Z) + fn.inverse(Lam) @ B.T @ g, (), one_way, other_way)
    best = substituted(simple.statement.right, -(fn.inverse(CU) @ B.T @ q), (g, Kz, Lam, G), forward)
    substituted(A @ Z + B @ policy, Z, (G,), simple, best, forward)
    substituted(CU @ policy + B.T @ q, Zero(B.shape[1]), (), simple, best)
    proof.say(
        "So the limit is the policy's own steady state. By the last step and @, the costate is a Lagrange multiplier "
        "for minimising the stage cost over steady states, which is a convex problem. So no other offset saves "
        "anything.", backward,
    )  # fmt: skip
    return proof.derivation()
