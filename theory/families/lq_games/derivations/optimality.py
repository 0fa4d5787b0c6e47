"""The identities by which a solution of the first-order conditions is optimal.

Interval arithmetic cannot show that a saving or a residual is exactly zero. These identities do, once a root has been
enclosed. They are written in the forms that the checker evaluates.
"""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Identity, Symbol, Term, Zero
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.derivations.control import P_H, G, H
from lemmalab.theory.families.lq_games.derivations.games import SIZES, rest
from lemmalab.theory.families.lq_games.model import A, B, K, N, P, Q, R, discount, m, n, own_size
from lemmalab.theory.lemmas.quadratic import squared
from lemmalab.theory.proof.builder import Proof


def _bellman(value: Term, gain: Term) -> Term:
    """The Bellman operator of the policy u = -gain x, applied to a value matrix."""
    loop = A - B @ gain
    return Q + gain.T @ R @ gain - N @ gain - gain.T @ N.T + discount * (loop.T @ value @ loop)


def _define_best_gain(proof: Proof, value: Term) -> None:
    proof.define(G, R + discount * (B.T @ value @ B), "curvature")
    proof.define(K, fn.inverse(G) @ (N.T + discount * (B.T @ value @ A)), "the stationary gain")


def one_stage() -> Derivation:
    """The value of the stationary gain is the right side of the Riccati equation, and any other gain adds a square."""
    proof = Proof("One stage of a regulator", positive=[discount], sizes=SIZES)
    proof.say("Let @ be any value of the next stage, and @ any gain.", P, H)
    _define_best_gain(proof, P)
    proof.prove(_bellman(P, K), model.RICCATI, "expand")
    proof.prove(_bellman(P, H) - _bellman(P, K), (H - K).T @ G @ (H - K), "complete the square")
    return proof.derivation()


def policy_step() -> Derivation:
    """The decrease of the value in a step of policy iteration solves a Lyapunov equation whose constant is a square."""
    proof = Proof("A step of policy iteration", positive=[discount], sizes=SIZES)
    P_K, loop = Symbol("P_K", "P_K", "value of the next gain", (n, n), symmetric=True), A - B @ K
    proof.say("Let @ be any symmetric matrix, such as the value of the gain @.", P_H, H)
    _define_best_gain(proof, P_H)
    proof.prove(
        _bellman(P_H, H) - _bellman(P_K, K),
        (H - K).T @ G @ (H - K) + discount * (loop.T @ (P_H - P_K) @ loop),
        "complete the square",
    )
    proof.say("If @ and @ are the values of their gains, the left side is @.", P_H, P_K, P_H - P_K)
    return proof.derivation()


def deviation() -> Derivation:
    """A player whose own rows of the first-order conditions vanish pays a square for any change of its own gain."""
    proof = Proof("One player's deviation", positive=[discount], sizes=SIZES)
    own = Symbol("own", "C_i", "the rows of the identity that pick a player's controls", (own_size, m))
    change = Symbol("change", r"\Delta", "a change of the player's gain", (own_size, n))
    G_own = Symbol("G_own", "G_{ii}", "the player's own curvature", (own_size, own_size), symmetric=True)
    proof.say("The weights are one player's, on the joint control, and @ is its value of the next stage.", P)
    proof.define(G, R + discount * (B.T @ P @ B), "curvature")
    proof.define(G_own, own @ G @ own.T, "its own block")
    slope = N.T + discount * (B.T @ P @ A)
    proof.define(K, H - own.T @ fn.inverse(G_own) @ own @ (G @ H - slope), "any joint gain at which it is stationary")
    proof.prove(own @ (G @ K - slope), Zero(own_size, n), "its first-order condition")
    proof.prove(_bellman(P, K + own.T @ change) - _bellman(P, K), change.T @ G_own @ change, "complete the square")
    return proof.derivation()


def static_step() -> Derivation:
    """The solution of a static game meets the followers' conditions, and is the leader's best among those that do."""
    proof = Proof("The static quadratic game", sizes=SIZES)
    m = own_size + rest
    G_f, f = Symbol("G_f", "G_f", "the followers' own rows", (rest, m)), Symbol("f", "f", "their constants", (rest,))
    G_L, g = Symbol("G_L", "G_L", "the leader's curvature", (m, m), symmetric=True), Symbol("g", "g", "", (m,))
    followers, leader = Symbol("C_f", "C_f", "", (m, rest)), Symbol("C_L", "C_L", "", (m, own_size))
    E, Y = Symbol("E", "E", "reaction to the leader", (m, own_size)), Symbol("y", "y", "the Nash solution", (m,))
    best, move = Symbol("best", "u^*", "the Stackelberg solution", (m,)), Symbol("v", "v", "", (own_size,))
    multiplier, response = Symbol("multiplier", r"\lambda", "", (rest,)), followers @ fn.inverse(G_f @ followers)
    proof.say(
        "The matrices @ and @ embed the followers' and the leader's controls in the joint one.", followers, leader
    )
    proof.define(Y, -(response @ f), "with no leader")
    proof.define(E, leader - response @ G_f @ leader, "the followers' reaction")
    proof.prove(G_f @ (Y + E @ move) + f, Zero(rest), "the followers' conditions hold for every action of the leader")
    proof.prove(E.T @ (G_f.T @ multiplier), Zero(own_size), "their multipliers drop out of the leader's gradient")
    proof.define(best, Y - E @ fn.inverse(E.T @ G_L @ E) @ E.T @ (G_L @ Y + g), "with a leader")
    proof.prove(E.T @ (G_L @ best + g), Zero(own_size), "the leader's gradient vanishes", keep=[E, Y])

    def cost(joint: Term) -> Term:
        return squared(joint, G_L) + 2 * (joint @ g)

    proof.prove(cost(best + E @ move) - cost(best), squared(E @ move, G_L), "complete the square", keep=[E, Y])
    return proof.derivation()


def stacked_paths() -> Derivation:
    """The chain rule along a run gives the gradient of the quadratic form that the static step is applied to."""
    proof = Proof("An open-loop game as a static game", sizes=SIZES)
    U, change, g = (Symbol(name, name, "", (m,)) for name in ("U", "d", "g"))
    free, X = Symbol("free", "f", "the path with no control", (n,)), Symbol("X", "X", "the stacked states", (n,))
    proof.say("Let @ stack the controls of all times. The weights and @ are stacked likewise.", U, B)
    proof.define(X, free + B @ U, "the path")
    proof.define(G, B.T @ Q @ B + N.T @ B + B.T @ N + R, "curvature")
    proof.define(g, B.T @ (Q @ free) + N.T @ free, "slope")

    def cost(controls: Term) -> Term:
        path = free + B @ controls
        return squared(path, Q) + 2 * (path @ (N @ controls)) + squared(controls, R)

    proof.prove(cost(U + change) - cost(U), 2 * (change @ (G @ U + g)) + squared(change, G), "expand")
    proof.prove(R @ U + N.T @ X + B.T @ (Q @ X + N @ U), G @ U + g, "the chain rule")
    return proof.derivation()


def costate_root() -> Derivation:
    """At a root of the costates' Riccati equation, the dynamics and the costate equations have no residual."""
    proof = Proof("A root of the costates' equation", sizes=SIZES)
    S, M = Symbol("reach", "S", "", (n, rest)), Symbol("M", "M", "", (rest, n))
    adjoint = Symbol("back", r"\mathbf{A}^\top", "", (rest, rest))
    Pi = Symbol("Pi", r"\Pi", "the costate map", (rest, n))
    F = Symbol("F", "F", "closed loop", (n, n))
    proof.say("Put the players' $B_i R_{ii}^{-1} B_i^\\top$ side by side in @, and stack their weights in @.", S, M)
    proof.unknown(Pi)
    proof.define(F, fn.inverse(Identity(n) + S @ Pi) @ A, "closed loop")
    root = proof.solve(Pi, M + adjoint @ Pi @ F, "Riccati equation")
    proof.prove(A - S @ Pi @ F - F, Zero(n, n), "residual of the dynamics")
    proof.prove(M + adjoint @ Pi @ F - Pi, Zero(rest, n), "residual of the costates", root)
    return proof.derivation()
