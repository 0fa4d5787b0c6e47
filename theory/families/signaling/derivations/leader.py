"""The unconstrained quadratic leader: the reaction, the best action, and affine incentives."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Identity, Symbol, Term, Zero
from lemmalab.theory.families.signaling.claims import quadratic
from lemmalab.theory.families.signaling.claims.quadratic import FORMULAS, E, G, Theta, following, g, leading
from lemmalab.theory.families.stackelberg import STACKELBERG
from lemmalab.theory.lemmas.quadratic import squared
from lemmalab.theory.proof.builder import Proof

both = leading + following
u = Symbol("leader's action", "u_0", "the leader's action", (leading,))
v = Symbol("followers' actions", "v", "the followers' actions, stacked", (following,))
H = Symbol("leader's H", "H_0", "the leader's weight on all actions", (both, both), symmetric=True)
h = Symbol("leader's h", "h_0", "its linear term", (both,))
Z = Symbol("slope of all", "Z", "derivative of all actions in the leader's action", (both, leading))
z = Symbol("all at zero", "z_0", "all actions when the leader's is zero", (both,))
M = Symbol(
    "reduced weight", "M", "curvature of the leader's cost along the reaction", (leading, leading), symmetric=True
)
best = Symbol("best action", r"u_0^\star", "the leader's best action", (leading,))
move = Symbol(
    "move", r"\Delta_{#1}", "a follower's move from the team optimum", (quadratic.size,), [quadratic.follower]
)


def leader() -> Derivation:
    """The followers' first-order conditions, solved and put into the leader's cost."""
    proof = Proof("A quadratic leader and its followers", formulas=FORMULAS)
    collect = proof.collector()
    proof.heading("The reaction")
    conditions = E @ u + G @ v + g
    proof.say(
        "Under @, the followers play a Nash equilibrium among themselves. Each one's cost is strictly convex in its "
        "own action, so the equilibrium is the zero of their stacked gradients, @. The matrix @ need not be symmetric.",
        STACKELBERG, conditions, G,
    )  # fmt: skip
    slope, rest = collect.split(collect.solve(conditions, v), u)
    proof.confirm(quadratic.gain, slope, "solve")
    proof.confirm(quadratic.offset, rest, "likewise")
    proof.prove(conditions.xreplace({v: quadratic.gain @ u + quadratic.offset}), Zero(following), "substitute")

    proof.heading("The leader")
    proof.define(Z, fn.above(Identity(leading), quadratic.gain))
    proof.define(z, fn.above(Zero(leading), quadratic.offset))

    def cost(action: Term) -> Term:
        return squared(Z @ action + z, H) / 2 + h @ (Z @ action + z)

    curvature, rest = collect.split(collect.gradient(cost(u), u), u)
    proof.define(M, curvature, "second derivative")
    proof.define(best, -(fn.inverse(M) @ rest), "zero gradient")
    proof.prove(cost(u), cost(best) + squared(u - best, M) / 2, "complete the square", keep=[Z, z])
    proof.say(
        "So this action is best if @ is definite, whether or not @ is. With constraints, each active set gives "
        "such an affine reaction on a polyhedron of its own.",
        M, H,
    )  # fmt: skip

    proof.heading("Incentives")
    change = quadratic.alpha @ (Theta @ move) + quadratic.beta @ move
    proof.say(
        "If a follower leaves the team optimum by @, the leader moves by @, and to first order the follower's cost "
        "changes by @. The matrix of least norm that makes this vanish has rank one.",
        move, Theta @ move, change,
    )  # fmt: skip
    proof.define(Theta, FORMULAS[Theta])
    proof.prove(change, 0, "substitute")
    return proof.derivation()
