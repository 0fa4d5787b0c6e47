"""The Riccati equations of the regulator and of the zero-sum game, and the policy gradient of the robust cost."""

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, condition
from lemmalab.theory.core.terms import Identity, Symbol, Term, Zero
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.model import A, B, D, K, L, N, P, Q, R, discount, gamma, m, n, q
from lemmalab.theory.lemmas.quadratic import signed_sum, square_in, squared
from lemmalab.theory.proof.builder import Proof

SIZES = (n, m, q)
x, u, w = Symbol("x", "x", "state", (n,)), Symbol("u", "u", "control", (m,)), Symbol("w", "w", "disturbance", (q,))
y = Symbol("y", "y", "next state before the disturbance", (n,))
G = Symbol("G", "G", "curvature in the control", (m, m), symmetric=True)
V = Symbol("V", "V", "curvature in the disturbance, negated", (q, q), symmetric=True)
tilted = Symbol("tilted", r"\tilde{P}", "value before the disturbance", (n, n), symmetric=True)
H, F = Symbol("H", "H", "any gain", (m, n)), Symbol("F", "F", "closed loop", (n, n))
P_H = Symbol("P_H", "P_H", "value of that gain", (n, n), symmetric=True)
E = Symbol("E", "E", "Riccati residual of a gain", (m, n))
Sigma0 = Symbol("Sigma0", r"\Sigma_0", "second moment of the start", (n, n), symmetric=True)
Sigma = Symbol("Sigma", r"\Sigma", "summed second moments along the loop", (n, n), symmetric=True)
step = Symbol("step", r"\eta", "step size")

STAGE = squared(x, Q) + 2 * (x @ (N @ u)) + squared(u, R)
GAME_STAGE = squared(x, Q) + squared(u, R) - gamma**2 * (w @ w)


def regulator(stage: Term = STAGE, sign: int = 1) -> Derivation:
    """The Riccati equation of a stage cost, the identity that makes it optimal, and the gap of any other gain."""
    proof = Proof("The regulator", positive=[discount], sizes=SIZES)
    total = stage + discount * squared(A @ x + B @ u, P)
    proof.say("For the value @, the stage cost plus the next state's value is @.", squared(x, P), total)
    proof.unknown(P)
    square = square_in(proof.collector(), total, u, x)
    proof.define(G, square.curvature, "terms in the control alone")
    proof.define(K, fn.inverse(G) @ square.slope, "cross terms")
    right = proof.collector().weight(total.xreplace({u: Zero(m)}), x) - K.T @ G @ K
    equation = proof.solve(P, right, "Riccati equation")
    if stage == STAGE:
        proof.prove(P, model.RICCATI, "the form that the checker evaluates", equation)
    proof.prove(
        total - squared(x, P), squared(u + K @ x if sign > 0 else u - K @ x, G), "complete the square", equation
    )
    proof.say("If @ is positive definite, summing along a stable path shows that @ is the best gain.", G, K)
    proof.heading("The gap of any gain")
    proof.define(F, A - B @ H, "closed loop")
    given = [condition("@ is stable once discounted", F)]
    own = proof.solve(
        P_H,
        proof.collector().weight(stage.xreplace({u: -(H @ x)}), x) + discount * (F.T @ P_H @ F),
        "its value",
        given=given,
    )
    excess = (H - K).T @ G @ (H - K) + discount * (F.T @ (P_H - P) @ F)
    proof.prove(P_H - P, excess, "subtract the two equations", equation, own)
    proof.say("So the gap is the discounted sum of @ along the loop.", (H - K).T @ G @ (H - K))
    return proof.derivation()


def saddle(stage: Term = GAME_STAGE, sign: int = 1) -> Derivation:
    """The saddle point, by completing the square in the disturbance and then in the control."""
    proof = Proof("The zero-sum game", positive=[gamma], sizes=SIZES)
    proof.unknown(P)
    inner = stage + squared(y + D @ w, P)
    proof.say("With @ for @, the stage cost plus the next state's value is @.", y, A @ x + B @ u, inner)
    square = square_in(proof.collector(), -inner, w, y)
    proof.define(V, square.curvature, "terms in the disturbance alone")
    coupling = proof.collector().expand(-square.slope)
    proof.define(tilted, P + proof.collector().expand(coupling.T) @ fn.inverse(V) @ coupling, "maximize")
    outer = signed_sum(*(part for part in stage.operands if w not in symbols(part)), squared(A @ x + B @ u, tilted))
    square = square_in(proof.collector(), outer, u, x)
    proof.define(G, square.curvature, "terms in the control alone")
    proof.define(K, fn.inverse(G) @ square.slope, "cross terms")
    proof.define(L, fn.inverse(V) @ coupling @ (A - B @ K), "the worst disturbance")
    equation = proof.solve(
        P, proof.collector().weight(outer.xreplace({u: Zero(m)}), x) - K.T @ G @ K, "Riccati equation"
    )
    moved, worst = {y: A @ x + B @ u}, squared(w - fn.inverse(V) @ coupling @ y, V)
    both = (outer - worst if sign > 0 else outer + worst).xreplace(moved)
    first = proof.prove(inner.xreplace(moved), both, "complete the square in the disturbance")
    second = proof.prove(
        outer - squared(x, P), squared(u + K @ x, G), "likewise in the control", equation, keep=[tilted]
    )
    right = squared(u + K @ x, G) - worst.xreplace(moved)
    proof.prove(inner.xreplace(moved) - squared(x, P), right, "add", first, second, equation)
    return proof.derivation()


def policy_gradient() -> Derivation:
    """The gradient of a gain's cost, and the decrease of its value in a natural-gradient step."""
    proof = Proof("Policy gradient", positive=[step, gamma], sizes=SIZES)
    dK, dP = Symbol("dK", r"\mathrm{d}K", "", (m, n)), Symbol("dP", r"\mathrm{d}P", "", (n, n), symmetric=True)
    proof.heading("The gradient")
    proof.say("By the envelope theorem, we may fix the worst disturbance @ while @ changes by @.", L @ x, K, dK)
    proof.define(F, A - B @ K + D @ L, "worst-case loop")
    weight = proof.collector().weight(GAME_STAGE.xreplace({u: -(K @ x), w: L @ x}), x)
    proof.solve(P, weight + F.T @ P @ F, "value of the two gains")
    moments = proof.solve(Sigma, Sigma0 + F @ Sigma @ F.T, "second moments")
    loop = proof.definitions[F]
    forcing = proof.collector(F).expand(differential(weight + loop.T @ P @ loop, {K: dK}))
    moved = proof.solve(dP, forcing + F.T @ dP @ F, "product rule")
    gradient = proof.collector().gradient(fn.trace(forcing @ Sigma), dK)
    proof.define(E, proof.collector().coefficient(gradient / 2, Sigma), "the factor that the terms share")
    proof.prove(
        fn.trace(dP @ Sigma0), 2 * fn.trace(dK.T @ E @ Sigma), "rotate under the trace", moments, moved, keep=[F]
    )
    proof.heading("Implicit regularization")
    proof.say("Fix @, and substitute a natural-gradient step into the Lyapunov equation of the value.", tilted)
    residual = Symbol("residual", "E_H", "residual of that gain", (m, n))
    outer = GAME_STAGE.xreplace({w: Zero(q)}) + squared(A @ x + B @ u, tilted)
    square = square_in(proof.collector(), outer, u, x)
    proof.define(G, square.curvature, "curvature")
    proof.define(residual, G @ H - square.slope, "residual")

    def right(gain: Term) -> Term:
        return Q + gain.T @ R @ gain + (A - B @ gain).T @ tilted @ (A - B @ gain)

    after = Symbol("after", "H^+", "the next gain", (m, n))
    proof.define(after, H - 2 * step * residual, "natural step")
    proof.prove(right(H) - right(after), 4 * step * (residual.T @ (Identity(m) - step * G) @ residual), "expand")
    proof.say(
        "If @ is at most 1/2, this is at least @: the old value matrix satisfies the Riccati inequality of the new "
        "gain.",
        step * fn.norm(G),
        2 * step * (residual.T @ residual),
    )
    return proof.derivation()
