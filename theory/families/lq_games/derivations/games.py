"""The coupled equations of a game, from one player's cost. All the others' controls are one vector."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Identity, Symbol, Term, Zero
from lemmalab.theory.families.lq_games.derivations.control import F, x
from lemmalab.theory.families.lq_games.model import A, discount, m, n, own_size
from lemmalab.theory.lemmas.quadratic import squared
from lemmalab.theory.proof.builder import Proof

rest = sympy.Symbol("r", integer=True, positive=True)  # the number of the other players' controls
SIZES = (n, own_size, rest, m)
own = Symbol("own", "u_i", "player i's control", (own_size,))
others = Symbol("others", "u_o", "the others' controls", (rest,))
B_i = Symbol("B_i", "B_i", "a player's input matrix", (n, own_size))
B_o = Symbol("B_o", "B_o", "the others' input matrix", (n, rest))
K_i, K_o = Symbol("K_i", "K_i", "a player's gain", (own_size, n)), Symbol("K_o", "K_o", "the others' gains", (rest, n))
Q_i = Symbol("Q_i", "Q_i", "a player's state weight", (n, n), symmetric=True)
P_i = Symbol("P_i", "P_i", "a player's value", (n, n), symmetric=True)
N_ii, N_io = Symbol("N_ii", "N_{ii}", "a player's cross weight", (n, own_size)), Symbol("N_io", "N_{io}", "", (n, rest))
R_ii = Symbol("R_ii", "R_{ii}", "a player's weight on its own control", (own_size, own_size), symmetric=True)
R_io, R_oo = Symbol("R_io", "R_{io}", "", (own_size, rest)), Symbol("R_oo", "R_{oo}", "", (rest, rest), symmetric=True)
G_ii = Symbol("G_ii", "G_{ii}", "a player's curvature", (own_size, own_size), symmetric=True)

DYNAMICS = A @ x + B_i @ own + B_o @ others
OWN_STAGE = squared(x, Q_i) + squared(own, R_ii)
STAGE = OWN_STAGE + 2 * (x @ (N_ii @ own + N_io @ others)) + 2 * (own @ (R_io @ others)) + squared(others, R_oo)


def feedback(stage: Term = STAGE) -> Derivation:
    """The coupled Riccati equations, the identity by which no deviation pays, and a Stackelberg leader's gain."""
    proof = Proof("Feedback equilibria", positive=[discount], sizes=SIZES)
    proof.heading("Nash")
    proof.say("The state moves to @, and player $i$ pays @. The others play @.", DYNAMICS, stage, -(K_o @ x))
    proof.unknown(P_i)
    collect, faced = proof.collector(), {others: -(K_o @ x)}
    total = (stage + discount * squared(DYNAMICS, P_i)).xreplace(faced)
    curvature, slope = collect.quadratic(total, own)
    proof.define(G_ii, curvature, "terms in its own control alone")
    proof.define(K_i, fn.inverse(G_ii) @ collect.coefficient(slope, x), "its gradient vanishes")
    proof.say("These conditions, one for each player, are linear in all the gains together.")
    played = {**faced, own: -(K_i @ x)}
    proof.define(F, collect.coefficient(DYNAMICS.xreplace(played), x), "closed loop")
    equation = proof.solve(
        P_i, proof.collector().weight(stage.xreplace(played), x) + discount * (F.T @ P_i @ F), "a player's value"
    )
    proof.prove(total - squared(x, P_i), squared(own + K_i @ x, G_ii), "complete the square", equation)
    proof.say(
        "So no deviation lowers the cost if @ is positive definite and the loop is stable. With a finite horizon, the "
        "right sides use the value of the next stage.", G_ii,
    )  # fmt: skip
    proof.heading("Stackelberg")
    G, slope = Symbol("G_L", "G_L", "the leader's curvature", (m, m), symmetric=True), Symbol("F_L", "F_L", "", (m, n))
    E = Symbol("E_L", "E", "reaction to the leader", (m, own_size))
    Y = Symbol("Y", "Y", "reaction to the state", (m, n))
    joint, lead = E @ own - Y @ x, Symbol("K_L", "K_L", "the leader's gain", (own_size, n))
    cost = squared(joint, G) + 2 * (joint @ (slope @ x))
    proof.say("If player $i$ leads, the followers' conditions make the joint control @, and it pays @.", joint, cost)
    curvature, linear = collect.quadratic(cost, own)
    proof.define(lead, fn.inverse(curvature) @ collect.coefficient(linear, x), "its gradient vanishes")
    proof.prove(cost - cost.xreplace({own: -(lead @ x)}), squared(own + lead @ x, curvature), "complete the square")
    return proof.derivation()


def open_loop(stage: Term = OWN_STAGE) -> Derivation:
    """The costate equations of a Nash player and of a leader."""
    proof = Proof("Open-loop equilibria", sizes=SIZES)
    collect = proof.collector()

    def vector(name: str, latex: str, meaning: str = "") -> Symbol:
        return Symbol(name, latex, meaning, (n,))

    costate_next, costate = vector("later", r"\lambda_i^+"), vector("costate", r"\lambda_i", "player i's costate")
    S_i, S_o = (Symbol(f"S_{a}", f"S_{a}", "", (n, n), symmetric=True) for a in "io")
    M_i = Symbol("M_i", "M_i", "a player's costate map", (n, n))
    coupling = Symbol("pull", "W", "the sum of all players' S M", (n, n))
    proof.heading("Nash")
    hamiltonian = stage + 2 * (costate_next @ DYNAMICS)
    proof.say(
        "Absorb the discount into the dynamics. Player $i$ takes the others' control sequences as given, and its "
        "Hamiltonian is @.",
        hamiltonian,
    )
    best = Symbol("best", "u_i^*", "a player's best control", (own_size,))
    proof.define(best, collect.solve(collect.gradient(hamiltonian / 2, own), own), "gradient in its control")
    proof.define(S_i, collect.coefficient(-(B_i @ proof.definitions[best]), costate_next), "effect of the costate")
    proof.define(costate, collect.gradient(hamiltonian / 2, x), "gradient in the state")
    proof.say("Let each costate be @, and @ be the sum of @ over all players.", M_i @ x, coupling, S_i @ M_i)
    proof.define(F, fn.inverse(Identity(n) + coupling) @ A, "closed loop")
    proof.prove(F @ x, A @ x - coupling @ F @ x, "it solves the dynamics")
    linear = proof.definitions[costate].xreplace({costate_next: M_i @ F @ x})
    proof.solve(M_i, collect.coefficient(linear, x), "match the costate")
    proof.heading("Stackelberg")
    theirs = vector("theirs", r"\lambda_o^+")
    psi = vector("psi", r"\psi", "multiplier on the follower's costate equation")
    Q_o = Symbol("Q_o", "Q_o", "the follower's state weight", (n, n), symmetric=True)
    moved = A @ x + B_i @ own - S_o @ theirs
    hamiltonian = stage + 2 * (costate_next @ moved) + 2 * (psi @ (Q_o @ x + A.T @ theirs))
    proof.say(
        "A leader takes the follower's costate equation as a constraint, with a multiplier that starts at 0: @.",
        hamiltonian,
    )
    proof.define(
        vector("mu", r"\mu", "the leader's costate"), collect.gradient(hamiltonian / 2, x), "gradient in the state"
    )
    proof.define(
        vector("psi_next", r"\psi^+"), collect.gradient(hamiltonian / 2, theirs), "gradient in the follower's costate"
    )
    proof.prove(
        collect.gradient(hamiltonian / 2, own).xreplace({own: best}), Zero(own_size), "the same control as before"
    )
    proof.say(
        "Each further follower adds one multiplier. These are a regulator's equations in the state and the multipliers."
    )
    return proof.derivation()


def scalar() -> Derivation:
    """The quadratic equation for each player's contribution b k to the closed loop of a scalar game."""
    b, q, r, f, y, p, k = (Symbol(f"scalar {a}", a, "") for a in ("b", "q", "r", "f", "y", "p", "k"))
    sigma = Symbol("sigma", r"\sigma", "a player's weight, normalized")
    h = Symbol("h", "h", "the mean of the two roots")
    proof = Proof("All equilibria of a scalar game", positive=[discount, r])
    proof.say("Let @ be the closed loop, and @ the amount that one player's gain @ subtracts from it.", f, y, k)
    proof.define(k, y / b, "the gain")
    proof.define(p, r * k / (discount * b * f), "a player's first-order condition")
    proof.define(sigma, b**2 * q / r, "normalized weight")
    proof.define(h, (1 / (discount * f) - f) / 2, "the same for all players")
    proof.prove(
        (q + r * k**2 + discount * f**2 * p - p) * b**2 / r, (y - h) ** 2 - h**2 + sigma, "its Lyapunov equation"
    )
    proof.say(
        "So @ is @ plus or minus @, and each pattern of signs gives one equation in @.", y, h, fn.sqrt(h**2 - sigma), h
    )
    return proof.derivation()


def best_responses() -> Derivation:
    """The error of a best response is linear in the errors of the other players' actions."""
    proof = Proof("Best responses in a quadratic game", sizes=SIZES)
    H_ii = Symbol("H_ii", "H_{ii}", "a player's own block", (own_size, own_size), symmetric=True)
    H_io = Symbol("H_io", "H_{io}", "a player's block on the others", (own_size, rest))
    h = Symbol("h_i", "h_i", "", (own_size,))
    response = Symbol("reply", "b_i", "a player's best response", (own_size,))
    M = Symbol("M_io", "M_{io}", "", (own_size, rest))
    star, theirs = Symbol("star", "u_i^*", "", (own_size,)), Symbol("star_o", "u_o^*", "", (rest,))
    cost, collect = squared(own, H_ii) / 2 + own @ (H_io @ others + h), proof.collector()
    proof.say("Up to terms that it cannot change, player $i$ pays @.", cost)
    best = collect.solve(collect.gradient(cost, own), own)
    proof.define(response, best, "its gradient vanishes")
    proof.prove(cost - cost.xreplace({own: response}), squared(own - response, H_ii) / 2, "complete the square")
    proof.define(star, best.xreplace({others: theirs}), "at the equilibrium")
    proof.define(M, collect.coefficient(best, others), "a player's rows of the response map")
    proof.prove(response - star, M @ (others - theirs), "subtract")
    proof.say("So every schedule of responses multiplies the error by a matrix, whose spectral radius is its rate.")
    return proof.derivation()
